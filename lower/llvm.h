/* One compilation by our own LLVM, for the host or a device. Callers hold one lock around it.
 *
 * A jump would lose what a job holds, so each step returns NULL or a message, and pl_llvm_end fails afterwards. */
#pragma once
#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

#include "base/context.h"

/* The caller sets the generator, and the rest starts out as zero. */
typedef struct {
    LLVMTargetMachineRef generator; /* NULL if LLVM does not know the target, which the first step then reports */
    bool owns_generator;
    LLVMContextRef context;
    LLVMModuleRef module;
    const char *complaint; /* the first error that LLVM has reported through its diagnostics */
} pl_llvm_job;

/* NULL if LLVM does not know the triple. */
LLVMTargetMachineRef pl_llvm_generator(const char *triple, const char *processor, const char *features,
                                       bool optimising);
const char *pl_llvm_parse(pl_llvm_job *job, const char *text);
/* Adds what the module uses of a library. */
const char *pl_llvm_link(pl_llvm_job *job, pl_bytes bitcode);
const char *pl_llvm_run_passes(pl_llvm_job *job, const char *passes);
/* Copies the object file or assembly text into the arena. Its data is NULL if memory ran out. */
const char *pl_llvm_generate(pl_llvm_job *job, pl_ctx *cx, bool assembly, pl_bytes *code);
/* Frees the job, and then fails if there is a reason or no result. */
void pl_llvm_end(pl_llvm_job *job, pl_ctx *cx, const char *why, const void *result);
/* Frees an error of LLVM's, and returns a lasting copy of its message. NULL gives NULL. */
const char *pl_llvm_take_error(LLVMErrorRef error);
