/* LLVM text to a code object: LLVM adds the mathematics and makes an object file, and lld links that. */
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "base/messages.h"
#include "base/os.h"
#include "device/hip/hip.h"
#include "lower/amdgpu/amdgpu.h"
#include "lower/amdgpu/cxx.h"
#include "lower/llvm.h"

enum { OLDEST_VERSION = 8000 }; /* gfx8 brought shuffles, and pointers that may lead to any kind of memory */

/* ocml's bitcode is part of the extension. */
__asm__(".pushsection .rodata\n.balign 8\n"
        "pl_ocml_start: .incbin \"" PL_OCML_PATH "\"\npl_ocml_end:\n"
        ".globl pl_ocml_start, pl_ocml_end\n.hidden pl_ocml_start, pl_ocml_end\n.popsection");
extern const char pl_ocml_start[], pl_ocml_end[];

/* Given an architecture that it does not know, LLVM would end the process. So it is never given one. */
static const char *open_compiler(const pl_device *device, const char **description)
{
    int version = pl_amdgpu_version(device->architecture);
    *description = NULL;
    if (!version)
        return pl_lasting_message("LLVM %s does not know the GPU's architecture, %s", LLVM_VERSION_STRING,
                                  device->architecture);
    if (version < OLDEST_VERSION)
        return pl_lasting_message("the GPU's architecture, %s, is too old: gfx8 or later is needed",
                                  device->architecture);
    *description =
        pl_lasting_message("LLVM %s, with ocml (%td bytes)", LLVM_VERSION_STRING, pl_ocml_end - pl_ocml_start);
    return NULL;
}

static LLVMTargetMachineRef new_generator(const pl_device *device)
{
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    return pl_llvm_generator("amdgcn-amd-amdhsa", device->architecture, "", true);
}

/* lld writes to a pipe, because for a file it would make a temporary one, and install signal handlers to remove that.
 * Returns NULL or a message, since a jump would leave the files open. */
static const char *link_file(const pl_memory_file *object, void *result, size_t room, size_t *bytes)
{
    pl_memory_file pipe;
    char message[400];
    if (!pl_os_open_pipe(room, &pipe))
        return "the system has no pipe that is large enough for it";
    bool succeeded = pl_amdgpu_link(object->path, pipe.path, message, sizeof message);
    *bytes = pl_os_drain_pipe(&pipe, result, room);
    pl_os_close_memory_file(&pipe);
    return succeeded ? NULL : pl_lasting_message("%s", message);
}

static pl_bytes link_object(pl_ctx *cx, pl_bytes object)
{
    enum { GROWTH_BYTES = 48 << 10 }; /* linking adds a few small tables, and pads three segments to pages of 4 KB */
    pl_memory_file file;
    size_t room = object.size + GROWTH_BYTES, bytes = 0;
    void *result = pl_alloc(cx, room + 1);
    const char *why = "the system gave no file for it";
    if (pl_os_open_memory_file(object.data, object.size, &file)) {
        why = link_file(&file, result, room, &bytes);
        pl_os_close_memory_file(&file);
    }
    if (why)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "lld could not link the kernel: %s", why);
    return (pl_bytes){result, bytes};
}

static pl_bytes compile(pl_ctx *cx, const char *text, const pl_device *device, __attribute__((unused)) int fastmath,
                        bool assembly)
{
    const char *description, *why = open_compiler(device, &description);
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
    pl_llvm_job job = {new_generator(device), .owns_generator = true};
    pl_bytes code = {0};
    why = pl_llvm_parse(&job, text);
    if (!why && strstr(text, "@__ocml_"))
        why = pl_llvm_link(&job, (pl_bytes){pl_ocml_start, (size_t)(pl_ocml_end - pl_ocml_start)});
    why = why ?: pl_llvm_run_passes(&job, "internalize<preserve-gv=" PL_ENTRY_NAME ">,default<O2>");
    why = why ?: pl_llvm_generate(&job, cx, assembly, &code);
    pl_llvm_end(&job, cx, why, code.data);
    return assembly ? code : link_object(cx, code);
}

const pl_backend pl_amdgpu_backend = {
    .driver = &pl_hip_driver,
    .machine = {.gather = 0.3, .long_trips = PL_ASSUMED_TRIPS, .warp_lanes = 32},
    .comment = ";",
    .emit = pl_amdgpu_emit,
    .open = open_compiler,
    .compile = compile,
};
