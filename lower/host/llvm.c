/* Text to an object file for the host, and object files into the process. */
#include "lower/llvm.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <string.h>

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
        return pl_host_vector_function(name);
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

static LLVMTargetMachineRef generator_for(pl_effort effort)
{
    const pl_processor *processor = pl_host_processor();
    bool optimising = effort != PL_EFFORT_NONE;
    if (!host.generators[optimising]) {
        start_llvm();
        host.generators[optimising] =
            pl_llvm_generator(processor->triple, processor->name, processor->features, optimising);
    }
    return host.generators[optimising];
}

static const char *optimise(pl_llvm_job *job, const char *text, pl_effort effort)
{
    /* Loops that our own passes have already put in lanes need only tidying. */
    static const char light[] =
        "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
        "loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>)";
    const char *why = pl_llvm_parse(job, text);
    return why || effort == PL_EFFORT_NONE ? why
                                           : pl_llvm_run_passes(job, effort == PL_EFFORT_FULL ? "default<O2>" : light);
}

pl_bytes pl_host_compile(pl_ctx *cx, const char *text, const char *name, pl_effort effort, bool assembly)
{
    pl_llvm_job job = {generator_for(effort)};
    pl_bytes code = {0};
    const char *why = optimise(&job, text, effort);
    if (!why) {
        LLVMSetValueName2(LLVMGetNamedFunction(job.module, PL_ENTRY_NAME), name, strlen(name));
        why = pl_llvm_generate(&job, cx, assembly, &code);
    }
    pl_llvm_end(&job, cx, why, code.data);
    return code;
}

const char *pl_host_optimised_text(pl_ctx *cx, const char *text, pl_effort effort)
{
    pl_llvm_job job = {generator_for(effort)};
    const char *why = optimise(&job, text, effort);
    char *printed = why ? NULL : LLVMPrintModuleToString(job.module);
    const char *copy = printed ? pl_try_copy(cx, printed, strlen(printed)) : NULL;
    LLVMDisposeMessage(printed);
    pl_llvm_end(&job, cx, why, copy);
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
    const char *why = pl_llvm_take_error(LLVMOrcCreateLLJIT(&host.jit, NULL));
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
        why = pl_llvm_take_error(LLVMOrcLLJITAddObjectFileWithRT(host.jit, code.tracker, buffer))
                  ?: pl_llvm_take_error(LLVMOrcLLJITLookup(host.jit, &address, name));
    }
    if (why && code.tracker)
        pl_host_unload(code);
    if (why)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "LLVM could not load the code: %s", why);
    code.entry = (pl_entry *)(uintptr_t)address;
    return code;
}

void pl_host_name_code(pl_host_code code, pl_bytes object, const char *symbol, const char *title)
{
    char *message = NULL;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(object.data, object.size, symbol, false);
    LLVMBinaryRef binary = LLVMCreateBinary(buffer, NULL, &message);
    LLVMDisposeMessage(message);
    if (binary) {
        LLVMSymbolIteratorRef at = LLVMObjectFileCopySymbolIterator(binary);
        LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
        while (!LLVMObjectFileIsSymbolIteratorAtEnd(binary, at) && strcmp(LLVMGetSymbolName(at), symbol) != 0)
            LLVMMoveToNextSymbol(at);
        LLVMMoveToContainingSection(section, at); /* which holds the recursive helpers too */
        pl_os_name_code((uintptr_t)code.entry - LLVMGetSymbolAddress(at), LLVMGetSectionSize(section), title);
        LLVMDisposeSectionIterator(section);
        LLVMDisposeSymbolIterator(at);
        LLVMDisposeBinary(binary);
    }
    LLVMDisposeMemoryBuffer(buffer);
}
