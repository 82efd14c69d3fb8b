/* The LLVM C API: text to an object file, and object files into the process. */
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

#include "base/messages.h"
#include "base/os.h"
#include "lower/host/processor.h"

enum { MAX_EXPORTS = 64 };

static struct {
    LLVMTargetMachineRef generators[2]; /* without and with optimisation */
    LLVMOrcLLJITRef jit;
    struct {
        const char *name;
        void *function;
    } exports[MAX_EXPORTS];
    int export_count;
} host;

void pl_host_export(const char *name, void *function)
{
    if (host.export_count == MAX_EXPORTS) /* code that calls it then fails to load, with its name in the message */
        return;
    host.exports[host.export_count].name = name;
    host.exports[host.export_count++].function = function;
}

/* LLVM lowers some operations to calls of the C library, and others, such as a float's integer power or a division of
 * 128 bits, to calls of the compiler's support library. */
static void *find_symbol(const char *name)
{
    static const char VECTOR_PREFIX[] = "_ZGV"; /* of the vector function ABI */
    for (int k = 0; k < host.export_count; k++)
        if (!strcmp(host.exports[k].name, name))
            return host.exports[k].function;
    if (!strncmp(name, VECTOR_PREFIX, strlen(VECTOR_PREFIX)))
        return pl_host_processor()->vector_math ? pl_os_symbol(pl_host_processor()->vector_math, name) : NULL;
    return pl_os_loaded_symbol("libm.so.6", name) ?: pl_os_loaded_symbol("libgcc_s.so.1", name);
}

bool pl_host_has_symbol(const char *name)
{
    return find_symbol(name) != NULL;
}

/* It does no harm to repeat this. */
static void start_llvm(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

/* These two free LLVM's message, and return a lasting copy. */
static const char *take_message(char *message)
{
    const char *kept = pl_lasting_message("%s", message ? message : "unknown error");
    LLVMDisposeMessage(message);
    return kept;
}

static const char *take_error(LLVMErrorRef error)
{
    if (!error)
        return NULL;
    char *message = LLVMGetErrorMessage(error);
    const char *kept = pl_lasting_message("%s", message);
    LLVMDisposeErrorMessage(message);
    return kept;
}

static LLVMTargetMachineRef new_generator(bool optimising)
{
    const pl_processor *processor = pl_host_processor();
    LLVMTargetRef target;
    char *message = NULL;
    start_llvm();
    if (LLVMGetTargetFromTriple(processor->triple, &target, &message)) {
        LLVMDisposeMessage(message);
        return NULL;
    }
    return LLVMCreateTargetMachine(target, processor->triple, processor->name, processor->features,
                                   optimising ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone, LLVMRelocPIC,
                                   LLVMCodeModelSmall);
}

/* What one compilation holds of LLVM's. Its steps return NULL or a message, since a jump would lose these. */
typedef struct {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef generator;
} job;

static const char *parse(job *j, const char *text)
{
    char *message = NULL;
    j->context = LLVMContextCreate();
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "parloop", true);
    bool unreadable = LLVMParseIRInContext2(j->context, buffer, &j->module, &message);
    LLVMDisposeMemoryBuffer(buffer);
    if (unreadable || LLVMVerifyModule(j->module, LLVMReturnStatusAction, &message))
        return take_message(message);
    LLVMDisposeMessage(message);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(j->generator);
    LLVMSetModuleDataLayout(j->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(j->module, pl_host_processor()->triple);
    return NULL;
}

static const char *optimise(job *j, const char *text, pl_effort effort)
{
    /* Loops that our own passes have already put in lanes need only tidying. */
    static const char light[] =
        "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
        "loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>)";
    LLVMTargetMachineRef *generator = &host.generators[effort != PL_EFFORT_NONE];
    j->generator = *generator = *generator ? *generator : new_generator(effort != PL_EFFORT_NONE);
    const char *why = j->generator ? parse(j, text) : "LLVM does not know this machine";
    if (why || effort == PL_EFFORT_NONE)
        return why;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetSLPVectorization(options, false);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, false); /* it leaves long scalar remainders */
    why = take_error(LLVMRunPasses(j->module, effort == PL_EFFORT_FULL ? "default<O2>" : light, j->generator, options));
    LLVMDisposePassBuilderOptions(options);
    return why;
}

/* Frees the job, and then fails if there is a reason or no result. */
static void end_job(pl_ctx *cx, job *j, const char *why, const void *result)
{
    if (j->module)
        LLVMDisposeModule(j->module);
    if (j->context)
        LLVMContextDispose(j->context);
    if (why)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "LLVM failed: %s", why);
    if (!result)
        pl_fail_memory(cx);
}

pl_bytes pl_host_compile(pl_ctx *cx, const char *text, const char *name, pl_effort effort, bool assembly)
{
    job j = {0};
    pl_bytes bytes = {0};
    const char *why = optimise(&j, text, effort);
    if (!why) {
        char *message = NULL;
        LLVMMemoryBufferRef buffer;
        LLVMSetValueName2(LLVMGetNamedFunction(j.module, PL_ENTRY_NAME), name, strlen(name));
        if (LLVMTargetMachineEmitToMemoryBuffer(j.generator, j.module, assembly ? LLVMAssemblyFile : LLVMObjectFile,
                                                &message, &buffer)) {
            why = take_message(message);
        } else {
            bytes.size = LLVMGetBufferSize(buffer);
            bytes.data = pl_try_copy(cx, LLVMGetBufferStart(buffer), bytes.size);
            LLVMDisposeMemoryBuffer(buffer);
        }
    }
    end_job(cx, &j, why, bytes.data);
    return bytes;
}

const char *pl_host_optimised_text(pl_ctx *cx, const char *text, pl_effort effort)
{
    job j = {0};
    const char *why = optimise(&j, text, effort);
    char *printed = why ? NULL : LLVMPrintModuleToString(j.module);
    const char *copy = printed ? pl_try_copy(cx, printed, strlen(printed)) : NULL;
    LLVMDisposeMessage(printed);
    end_job(cx, &j, why, copy);
    return copy;
}

/* Gives the linker the runtime's and the C library's functions, and nothing else of the process. */
static LLVMErrorRef supply_symbols(LLVMOrcDefinitionGeneratorRef generator, void *data, LLVMOrcLookupStateRef *state,
                                   LLVMOrcLookupKind kind, LLVMOrcJITDylibRef library, LLVMOrcJITDylibLookupFlags flags,
                                   LLVMOrcCLookupSet wanted, size_t count)
{
    (void)generator, (void)data, (void)state, (void)kind, (void)flags;
    for (size_t k = 0; k < count; k++) {
        void *address = find_symbol(LLVMOrcSymbolStringPoolEntryStr(wanted[k].Name));
        if (!address)
            continue;
        LLVMOrcRetainSymbolStringPoolEntry(wanted[k].Name);
        LLVMOrcCSymbolMapPair pair = {
            wanted[k].Name,
            {(uintptr_t)address, {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}}};
        LLVMErrorRef error = LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(&pair, 1));
        if (error)
            return error;
    }
    return NULL;
}

static const char *start_jit(void)
{
    start_llvm();
    const char *why = take_error(LLVMOrcCreateLLJIT(&host.jit, NULL));
    if (!why)
        LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(host.jit),
                                    LLVMOrcCreateCustomCAPIDefinitionGenerator(supply_symbols, NULL, NULL));
    return why;
}

void pl_host_unload(pl_host_code code)
{
    enum { UNLOADS_PER_SWEEP = 256 };
    static unsigned unloads;
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(code.tracker));
    LLVMOrcReleaseResourceTracker(code.tracker);
    if (++unloads % UNLOADS_PER_SWEEP == 0) /* LLVM keeps the symbols' names until it is asked */
        LLVMOrcSymbolStringPoolClearDeadEntries(
            LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(host.jit)));
}

pl_host_code pl_host_load(pl_ctx *cx, pl_bytes object, const char *name)
{
    pl_host_code code = {0};
    LLVMOrcExecutorAddress address = 0;
    const char *why = host.jit ? NULL : start_jit();
    if (!why) {
        LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data, object.size, name);
        code.tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(host.jit));
        why = take_error(LLVMOrcLLJITAddObjectFileWithRT(host.jit, code.tracker, buffer))
                  ?: take_error(LLVMOrcLLJITLookup(host.jit, &address, name));
    }
    if (why && code.tracker)
        pl_host_unload(code);
    if (why)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "LLVM could not load the code: %s", why);
    code.entry = (pl_entry *)(uintptr_t)address;
    return code;
}
