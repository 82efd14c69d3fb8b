/* Code for NVIDIA's GPUs: dialect.c writes NVVM text, and compiler.c has libNVVM turn that into PTX. */
#pragma once
#include "lower/lower.h"

extern const pl_backend pl_nvvm_backend;

const char *pl_nvvm_emit(pl_ir *ir, pl_value *entry, int fastmath);
