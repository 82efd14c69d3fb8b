/* The list of drivers. It is the only place in device/ outside a vendor's folder that names the vendor. */
#include "device/cuda/cuda.h"
#include "device/hip/hip.h"
#include "device/opencl/opencl.h"

const pl_driver *const pl_drivers[PL_VENDORS] = {&pl_cuda_driver, &pl_hip_driver, &pl_opencl_driver};
