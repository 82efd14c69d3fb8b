/* Code for AMD's GPUs: dialect.c writes LLVM text, and compiler.c has LLVM and lld turn that into a code object. */
#pragma once
#include "lower/lower.h"

extern const pl_backend pl_amdgpu_backend;

const char *pl_amdgpu_emit(pl_ir *ir, pl_value *entry, const pl_device *device, int fastmath);
