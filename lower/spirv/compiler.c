/* LLVM text to SPIR-V. The driver's own compiler optimises it, so LLVM only translates. */
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>

#include "device/opencl/opencl.h"
#include "lower/llvm.h"
#include "lower/spirv/spirv.h"

/* The latest version that all of Intel's drivers read. */
static const char TRIPLE[] = "spirv64v1.2-unknown-unknown";

/* The back end keeps a module's types in its generator, so each module gets a new one. The extensions that it may use
 * are an option of the whole of LLVM, which linking for another device resets. */
static LLVMTargetMachineRef new_generator(void)
{
    static const char *const options[] = {"parloop", "--spirv-ext=+SPV_INTEL_subgroups"};
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
    LLVMParseCommandLineOptions(PL_COUNT(options), options, "");
    return pl_llvm_generator(TRIPLE, "", "", false);
}

static const char *open_compiler(__attribute__((unused)) const pl_device *device, const char **description)
{
    *description = "LLVM " LLVM_VERSION_STRING ", to SPIR-V 1.2";
    return NULL;
}

static pl_bytes compile(pl_ctx *cx, const char *text, __attribute__((unused)) const pl_device *device,
                        __attribute__((unused)) int fastmath, bool assembly)
{
    pl_llvm_job job = {new_generator(), .owns_generator = true};
    pl_bytes code = {0};
    const char *why = pl_llvm_parse(&job, text);
    why = why ?: pl_llvm_generate(&job, cx, assembly, &code);
    pl_llvm_end(&job, cx, why, code.data);
    return code;
}

const pl_backend pl_spirv_backend = {
    .driver = &pl_opencl_driver,
    .machine = {.gather = 0.3,
                .long_trips = PL_ASSUMED_TRIPS,
                .warp_lanes = PL_OPENCL_LANES,
                .needs_whole_warps = true},
    .comment = ";",
    .emit = pl_spirv_emit,
    .open = open_compiler,
    .compile = compile,
};
