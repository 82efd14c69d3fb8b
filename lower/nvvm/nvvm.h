/* Code for NVIDIA's GPUs: dialect.c writes NVVM text, libraries.c finds a libNVVM that suits the GPU, and compiler.c
 * has it turn the text into PTX. */
#pragma once
#include "lower/emitter.h"
#include "lower/lower.h"

extern const pl_backend pl_nvvm_backend;

#define PL_NVVM_FUNCTIONS(X)                                                                                           \
    X(nvvmCreateProgram, void **)                                                                                      \
    X(nvvmDestroyProgram, void **)                                                                                     \
    X(nvvmAddModuleToProgram, void *, const char *, size_t, const char *)                                              \
    X(nvvmLazyAddModuleToProgram, void *, const char *, size_t, const char *)                                          \
    X(nvvmCompileProgram, void *, int, const char **)                                                                  \
    X(nvvmGetCompiledResultSize, void *, size_t *)                                                                     \
    X(nvvmGetCompiledResult, void *, char *)                                                                           \
    X(nvvmGetProgramLogSize, void *, size_t *)                                                                         \
    X(nvvmGetProgramLog, void *, char *)

/* One libNVVM, with the libdevice that came with it: NVIDIA's library of mathematics. */
typedef struct {
#define PL_NVVM_DECLARE(name, ...) int (*name)(__VA_ARGS__);
    PL_NVVM_FUNCTIONS(PL_NVVM_DECLARE)
    char *libdevice;
    size_t libdevice_bytes;
    const char *description;
} pl_nvvm_library;

#define PL_NVVM_TARGET                                                                                                 \
    "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-"           \
    "f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n"                                               \
    "target triple = \"nvptx64-nvidia-cuda\"\n"

const char *pl_nvvm_emit_quick(pl_emitter *e, const pl_value *v);
const char *pl_nvvm_emit(pl_ir *ir, pl_value *entry, const pl_device *device, int fastmath);

/* libraries.c */
/* Finds the first libNVVM that knows the GPU, and whose PTX its driver reads. Returns NULL, or what to install. */
const char *pl_nvvm_choose(const pl_device *device, const pl_nvvm_library **library);
/* Compiles a module, and returns libNVVM's status. `output` is the PTX or else the log, from pl_memory_alloc, and is
 * NULL if memory ran out. A zero byte follows its `bytes`. */
int pl_nvvm_run(const pl_nvvm_library *library, const char *text, int count, const char **options, char **output,
                size_t *bytes);
