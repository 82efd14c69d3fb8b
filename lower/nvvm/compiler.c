/* libNVVM, loaded at first need: NVVM text and libdevice in, PTX out. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "lower/lower.h"

enum { INVALID_OPTION = 7 };

const pl_machine pl_device_machine = {.gather = 0.3, .long_trips = 1000};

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

static const char *found;
static char *libdevice;
static size_t libdevice_size;

static FILE *open_in(const char *folder, int length, const char *const *names, int count, char *path, size_t room)
{
    FILE *file = NULL;
    for (int k = 0; k < count && !file; k++) {
        snprintf(path, room, "%.*s/%s", length, folder, names[k]);
        file = fopen(path, "rbe");
    }
    return file;
}

static bool read_libdevice(const char *folder, int length)
{
    static const char *const names[] = {"nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"};
    char path[4096];
    FILE *file = open_in(folder, length, names, PL_COUNT(names), path, sizeof path);
    if (!file)
        return false;
    long size = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    pl_memory_free(libdevice);
    libdevice = size > 0 && !fseek(file, 0, SEEK_SET) ? pl_memory_alloc((size_t)size) : NULL;
    libdevice_size = libdevice ? fread(libdevice, 1, (size_t)size, file) : 0;
    fclose(file);
    return libdevice_size > 0;
}

static bool load_from(const char *folder, int length)
{
    static const char *const names[] = {"nvvm/lib64/libnvvm.so.4", "nvvm/lib/libnvvm.so.4", "lib/libnvvm.so.4",
                                        "lib64/libnvvm.so.4", "nvvm/lib64/libnvvm.so"};
    char path[4096];
    FILE *file = open_in(folder, length, names, PL_COUNT(names), path, sizeof path);
    long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : 0;
    if (file)
        fclose(file);
    void *library = file && read_libdevice(folder, length) ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
#define LOAD(name, ...)                                                                                                \
    if (!library || !(*(void **)&nvvm.name = dlsym(library, #name)))                                                   \
        return false;
    FUNCTIONS(LOAD)
    found = pl_lasting_message("%s (%ld bytes)", path, size); /* its own version is 2.0 in every release */
    return true;
}

const char *pl_device_compiler_open(const char **description)
{
    for (const char *folder = pl_device_search_path(); !found && *folder;) {
        size_t length = strcspn(folder, "\n");
        load_from(folder, (int)length);
        folder += length + (folder[length] != 0);
    }
    *description = found;
    return found ? NULL : "libNVVM was not found: install it with pip install 'parloop[cuda]', or set CUDA_HOME";
}

static char *fetch(void *program, int (*size_of)(void *, size_t *), int (*get)(void *, char *))
{
    size_t size = 0;
    char *text = size_of(program, &size) ? NULL : pl_memory_zeroed(size + 1);
    if (text)
        get(program, text);
    return text;
}

const char *pl_device_compile(pl_ctx *cx, const char *text, int architecture, int fastmath)
{
    const char *description, *why = pl_device_compiler_open(&description);
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
    const char *options[] = {pl_format(cx, "-arch=compute_%d", architecture), "-opt=3",
                             fastmath & PL_FAST_CONTRACT ? "-fma=1" : "-fma=0",
                             fastmath & PL_FAST_ARCP ? "-prec-div=0" : "-prec-div=1",
                             fastmath & PL_FAST_AFN ? "-prec-sqrt=0" : "-prec-sqrt=1"};
    void *program = NULL;
    int status = nvvm.nvvmCreateProgram(&program);
    status = status ?: nvvm.nvvmAddModuleToProgram(program, text, strlen(text), "kernel");
    status = status ?: nvvm.nvvmLazyAddModuleToProgram(program, libdevice, libdevice_size, "libdevice");
    status = status ?: nvvm.nvvmCompileProgram(program, PL_COUNT(options), options);
    char *output = status ? fetch(program, nvvm.nvvmGetProgramLogSize, nvvm.nvvmGetProgramLog)
                          : fetch(program, nvvm.nvvmGetCompiledResultSize, nvvm.nvvmGetCompiledResult);
    nvvm.nvvmDestroyProgram(&program);
    const char *copied = output ? pl_try_copy(cx, output, strlen(output)) : NULL;
    pl_memory_free(output);
    if (status == INVALID_OPTION)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "this libNVVM does not know the GPU's architecture, sm_%d", architecture);
    if (!copied)
        pl_fail_memory(cx);
    if (status)
        pl_fail(cx, NULL, PL_ERR_INTERNAL, "libNVVM could not compile the kernel: %s", copied);
    return copied;
}
