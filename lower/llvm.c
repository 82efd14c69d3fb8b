#include "lower/llvm.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Support.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "base/messages.h"
#include "base/os.h"

static const char *take_message(char *message)
{
    const char *kept = pl_lasting_message("%s", message ? message : "unknown error");
    LLVMDisposeMessage(message);
    return kept;
}

const char *pl_llvm_take_error(LLVMErrorRef error)
{
    if (!error)
        return NULL;
    char *message = LLVMGetErrorMessage(error);
    const char *kept = pl_lasting_message("%s", message);
    LLVMDisposeErrorMessage(message);
    return kept;
}

/* By default, scheduling compares each access in a block with up to a thousand before it. */
static void bound_quadratic_work(void)
{
    static const char *const options[] = {"parloop", "-dag-maps-huge-region=100"};
    LLVMParseCommandLineOptions(PL_COUNT(options), options, "");
}

LLVMTargetMachineRef pl_llvm_generator(const char *triple, const char *processor, const char *features, bool optimising)
{
    static pl_once once = PL_ONCE_INIT;
    pl_os_once(&once, bound_quadratic_work);
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        LLVMDisposeMessage(message);
        return NULL;
    }
    return LLVMCreateTargetMachine(target, triple, processor, features,
                                   optimising ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone, LLVMRelocPIC,
                                   LLVMCodeModelSmall);
}

/* Without this, LLVM would print an error such as a stack frame too large for the device, and end the process. */
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data)
{
    pl_llvm_job *job = data;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && !job->complaint)
        job->complaint = take_message(LLVMGetDiagInfoDescription(diagnostic));
}

static void set_target(const pl_llvm_job *job, LLVMModuleRef module)
{
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->generator);
    char *triple = LLVMGetTargetMachineTriple(job->generator);
    LLVMSetModuleDataLayout(module, layout);
    LLVMSetTarget(module, triple);
    LLVMDisposeMessage(triple);
    LLVMDisposeTargetData(layout);
}

const char *pl_llvm_parse(pl_llvm_job *job, const char *text)
{
    char *message = NULL;
    if (!job->generator)
        return "it does not know this machine";
    job->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(job->context, note_diagnostic, job);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "parloop", true);
    bool unreadable = LLVMParseIRInContext2(job->context, buffer, &job->module, &message);
    LLVMDisposeMemoryBuffer(buffer);
    if (unreadable || LLVMVerifyModule(job->module, LLVMReturnStatusAction, &message))
        return take_message(message);
    LLVMDisposeMessage(message);
    set_target(job, job->module);
    return NULL;
}

/* The library is read lazily, so its unused functions cost nothing. Each of the two calls frees what it is given. */
const char *pl_llvm_link(pl_llvm_job *job, pl_bytes bitcode)
{
    LLVMModuleRef library;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "library", false);
    if (LLVMGetBitcodeModuleInContext2(job->context, buffer, &library))
        return job->complaint ?: "it could not read a library";
    set_target(job, library);
    return LLVMLinkModules2(job->module, library) ? job->complaint ?: "it could not link a library" : NULL;
}

const char *pl_llvm_run_passes(pl_llvm_job *job, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetSLPVectorization(options, false);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, false); /* it leaves long scalar remainders */
    const char *why = pl_llvm_take_error(LLVMRunPasses(job->module, passes, job->generator, options));
    LLVMDisposePassBuilderOptions(options);
    return why ?: job->complaint;
}

const char *pl_llvm_generate(pl_llvm_job *job, pl_ctx *cx, bool assembly, pl_bytes *code)
{
    char *message = NULL;
    LLVMMemoryBufferRef buffer;
    if (LLVMTargetMachineEmitToMemoryBuffer(job->generator, job->module, assembly ? LLVMAssemblyFile : LLVMObjectFile,
                                            &message, &buffer))
        return take_message(message);
    code->size = LLVMGetBufferSize(buffer);
    code->data = pl_try_copy(cx, LLVMGetBufferStart(buffer), code->size);
    LLVMDisposeMemoryBuffer(buffer);
    return job->complaint;
}

void pl_llvm_end(pl_llvm_job *job, pl_ctx *cx, const char *why, const void *result)
{
    if (job->module)
        LLVMDisposeModule(job->module);
    if (job->owns_generator && job->generator)
        LLVMDisposeTargetMachine(job->generator);
    if (job->context)
        LLVMContextDispose(job->context);
    if (why)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "LLVM failed: %s", why);
    if (!result)
        pl_fail_memory(cx);
}
