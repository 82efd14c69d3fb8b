/* libNVVM, loaded at first need. It takes NVVM text and libdevice, NVIDIA's library of mathematics, and gives PTX. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "base/os.h"
#include "device/toolkit.h"
#include "lower/nvvm/nvvm.h"

enum { INVALID_OPTION = 7 }; /* a status of libNVVM's */

#define FUNCTIONS(X)                                                                                                   \
    X(nvvmCreateProgram, void **)                                                                                      \
    X(nvvmDestroyProgram, void **)                                                                                     \
    X(nvvmAddModuleToProgram, void *, const char *, size_t, const char *)                                              \
    X(nvvmLazyAddModuleToProgram, void *, const char *, size_t, const char *)                                          \
    X(nvvmCompileProgram, void *, int, const char **)                                                                  \
    X(nvvmGetCompiledResultSize, void *, size_t *)                                                                     \
    X(nvvmGetCompiledResult, void *, char *)                                                                           \
    X(nvvmGetProgramLogSize, void *, size_t *)                                                                         \
    X(nvvmGetProgramLog, void *, char *)

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
    FUNCTIONS(DECLARE)
} nvvm;

static const char *found; /* the library's description, once it is loaded */
static char *libdevice;
static size_t libdevice_size;

/* Opens the first of some files that a toolkit folder has, and gives its path and size. NULL if it has none. */
static FILE *open_first(int folder, const char *const *files, int count, char *path, long *size)
{
    FILE *file = NULL;
    for (int k = 0; k < count && !file; k++)
        file = fopen(pl_toolkit_path(folder, files[k], path), "rbe");
    *size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : 0;
    return file;
}

static bool read_libdevice(int folder)
{
    static const char *const files[] = {"nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"};
    char path[PL_PATH_BYTES];
    long size;
    FILE *file = open_first(folder, files, PL_COUNT(files), path, &size);
    if (!file)
        return false;
    pl_memory_free(libdevice);
    libdevice = size > 0 && !fseek(file, 0, SEEK_SET) ? pl_memory_alloc((size_t)size) : NULL;
    libdevice_size = libdevice ? fread(libdevice, 1, (size_t)size, file) : 0;
    fclose(file);
    return libdevice_size > 0;
}

static bool load_functions(void *library)
{
#define LOAD(name, ...)                                                                                                \
    if (!(*(void **)&nvvm.name = pl_os_symbol(library, #name)))                                                        \
        return false;
    FUNCTIONS(LOAD)
    return true;
}

/* Returns the description, or NULL. The library calls itself 2.0 in every release, so its size stands for a version. */
static const char *load_from(int folder)
{
    static const char *const files[] = {"nvvm/lib64/libnvvm.so.4", "nvvm/lib/libnvvm.so.4", "lib/libnvvm.so.4",
                                        "lib64/libnvvm.so.4", "nvvm/lib64/libnvvm.so"};
    char path[PL_PATH_BYTES];
    long size;
    FILE *file = open_first(folder, files, PL_COUNT(files), path, &size);
    if (!file)
        return NULL;
    fclose(file);
    void *library = read_libdevice(folder) ? pl_os_load(path) : NULL;
    return library && load_functions(library) ? pl_lasting_message("%s (%ld bytes)", path, size) : NULL;
}

static const char *open_compiler(const char **description)
{
    for (int folder = 0; !found && folder < pl_toolkit_folder_count(); folder++)
        found = load_from(folder);
    *description = found;
    return found ? NULL : "libNVVM was not found: install it with pip install 'parloop[cuda]', or set CUDA_HOME";
}

/* A program's result or log, copied into the arena. Its data is NULL if memory ran out. */
static pl_bytes fetch(pl_ctx *cx, void *program, int (*size_of)(void *, size_t *), int (*get)(void *, char *))
{
    size_t size = 0;
    char *output = size_of(program, &size) ? NULL : pl_memory_zeroed(size + 1);
    if (!output)
        return (pl_bytes){0};
    get(program, output);
    pl_bytes copy = {pl_try_copy(cx, output, size), size};
    pl_memory_free(output);
    return copy;
}

static pl_bytes compile(pl_ctx *cx, const char *text, int architecture, int fastmath)
{
    const char *description, *why = open_compiler(&description);
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
    const char *options[] = {pl_format(cx, "-arch=compute_%d", architecture), "-opt=3",
                             fastmath & PL_FAST_CONTRACT ? "-fma=1" : "-fma=0",
                             fastmath & PL_FAST_ARCP ? "-prec-div=0" : "-prec-div=1",
                             fastmath & PL_FAST_AFN ? "-prec-sqrt=0" : "-prec-sqrt=1"};
    void *program = NULL; /* nothing may jump while it exists */
    int status = nvvm.nvvmCreateProgram(&program);
    status = status ?: nvvm.nvvmAddModuleToProgram(program, text, strlen(text), "kernel");
    status = status ?: nvvm.nvvmLazyAddModuleToProgram(program, libdevice, libdevice_size, "libdevice");
    status = status ?: nvvm.nvvmCompileProgram(program, PL_COUNT(options), options);
    pl_bytes output = status ? fetch(cx, program, nvvm.nvvmGetProgramLogSize, nvvm.nvvmGetProgramLog)
                             : fetch(cx, program, nvvm.nvvmGetCompiledResultSize, nvvm.nvvmGetCompiledResult);
    nvvm.nvvmDestroyProgram(&program);
    if (status == INVALID_OPTION)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "this libNVVM does not know the GPU's architecture, sm_%d", architecture);
    if (!output.data)
        pl_fail_memory(cx);
    if (status)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "libNVVM could not compile the kernel: %s", (const char *)output.data);
    return output;
}

const pl_backend pl_nvvm_backend = {
    .target = "cuda",
    .machine = {.gather = 0.3, .long_trips = PL_ASSUMED_TRIPS, .warp_lanes = 32},
    .emit = pl_nvvm_emit,
    .open = open_compiler,
    .compile = compile,
};
