/* AMD's GPUs, through the HIP runtime. */
#pragma once
#include "device/device.h"

extern const pl_driver pl_hip_driver;
