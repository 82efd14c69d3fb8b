/* Finds and runs libNVVM. A machine may have several: CUDA 13's no longer knows the older GPUs, and a driver reads only
 * the PTX of its own major release or an earlier one. Each is loaded only if those before it do not suit. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "device/cuda/cuda.h"
#include "device/toolkit.h"
#include "lower/nvvm/nvvm.h"

enum { MAX_LIBRARIES = 16, MAX_CHOICES = 16 };

static pl_nvvm_library libraries[MAX_LIBRARIES];
static int library_count, folders_searched;

/* Which library suits each kind of GPU that has been asked about. */
typedef struct {
    int capability, driver_release;
    const pl_nvvm_library *library;
} choice;
static choice choices[MAX_CHOICES];
static int choice_count;

/* Opens the first of some files that a toolkit folder has, and gives its path and size. NULL if it has none. */
static FILE *open_first(int folder, const char *const *files, int count, char *path, long *size)
{
    FILE *file = NULL;
    for (int k = 0; k < count && !file; k++)
        file = fopen(pl_toolkit_path(folder, files[k], path), "rbe");
    *size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : 0;
    return file;
}

static bool read_libdevice(int folder, pl_nvvm_library *l)
{
    static const char *const files[] = {"nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"};
    char path[PL_PATH_BYTES];
    long size;
    FILE *file = open_first(folder, files, PL_COUNT(files), path, &size);
    if (!file)
        return false;
    l->libdevice = size > 0 && !fseek(file, 0, SEEK_SET) ? pl_memory_alloc((size_t)size) : NULL;
    l->libdevice_bytes = l->libdevice ? fread(l->libdevice, 1, (size_t)size, file) : 0;
    fclose(file);
    return l->libdevice_bytes > 0;
}

static bool load_functions(void *library, pl_nvvm_library *l)
{
#define LOAD(name, ...)                                                                                                \
    if (!(*(void **)&l->name = pl_os_symbol(library, #name)))                                                          \
        return false;
    PL_NVVM_FUNCTIONS(LOAD)
    return true;
}

/* The library calls itself 2.0 in every release, so its size stands for a version. */
static void load_from(int folder)
{
    static const char *const files[] = {"nvvm/lib64/libnvvm.so.4", "nvvm/lib/libnvvm.so.4", "lib/libnvvm.so.4",
                                        "lib64/libnvvm.so.4", "nvvm/lib64/libnvvm.so"};
    char path[PL_PATH_BYTES];
    long size;
    FILE *file = open_first(folder, files, PL_COUNT(files), path, &size);
    if (!file)
        return;
    fclose(file);
    pl_nvvm_library l = {.description = pl_lasting_message("%s (%ld bytes)", path, size)};
    void *library = read_libdevice(folder, &l) ? pl_os_load(path) : NULL;
    if (library && load_functions(library, &l))
        libraries[library_count++] = l;
    else
        pl_memory_free(l.libdevice);
}

/* The libraries in order of preference, and NULL after the last. */
static const pl_nvvm_library *library_at(int k)
{
    while (library_count <= k && library_count < MAX_LIBRARIES && folders_searched < pl_toolkit_folder_count())
        load_from(folders_searched++);
    return k < library_count ? &libraries[k] : NULL;
}

int pl_nvvm_run(const pl_nvvm_library *l, const char *text, int count, const char **options, char **output,
                size_t *bytes)
{
    void *program = NULL;
    int status = l->nvvmCreateProgram(&program);
    status = status ?: l->nvvmAddModuleToProgram(program, text, strlen(text), "kernel");
    status = status ?: l->nvvmLazyAddModuleToProgram(program, l->libdevice, l->libdevice_bytes, "libdevice");
    status = status ?: l->nvvmCompileProgram(program, count, options);
    bool sized = !(status ? l->nvvmGetProgramLogSize : l->nvvmGetCompiledResultSize)(program, bytes);
    *output = sized ? pl_memory_zeroed(*bytes + 1) : NULL;
    if (*output)
        (status ? l->nvvmGetProgramLog : l->nvvmGetCompiledResult)(program, *output);
    l->nvvmDestroyProgram(&program);
    return status;
}

/* The library's major release, or 0 if it does not know the GPU. It tells both only by compiling something. */
static int release_for(const pl_nvvm_library *library, int capability)
{
    static const char empty[] = PL_NVVM_TARGET "define void @probe(i64 %unused) {\n  ret void\n}\n"
                                               "!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n";
    static const char mark[] = ", release "; /* in the comment that opens the PTX */
    char option[32], *ptx;
    size_t bytes;
    snprintf(option, sizeof option, "-arch=compute_%d", capability);
    int status = pl_nvvm_run(library, empty, 1, (const char *[]){option}, &ptx, &bytes);
    const char *found = !status && ptx ? strstr(ptx, mark) : NULL;
    int release = found ? atoi(found + strlen(mark)) : 0;
    pl_memory_free(ptx);
    return release;
}

/* A device without a driver's release is one that is only compiled for. */
static bool suits(const pl_nvvm_library *library, const pl_device *device)
{
    int release = release_for(library, pl_cuda_capability(device));
    return release >= PL_CUDA_OLDEST_RELEASE && (!device->driver_release || release <= device->driver_release);
}

static const char *advice(const pl_device *device)
{
    bool needs_12 = pl_cuda_latest_release(device) == 12;
    const char *cure = pl_lasting_message(
        "pip install 'parloop[%s]'%s", needs_12 ? "cuda12" : "cuda",
        getenv("CUDA_HOME") ? " and unset CUDA_HOME, or point that at a toolkit that has one" : ", or set CUDA_HOME");
    if (pl_cuda_capability(device) < PL_CUDA_12_OLDEST_GPU)
        return pl_lasting_message("the GPU's architecture, %s, is too old: sm_50 or later is needed",
                                  device->architecture);
    if (!library_count)
        return pl_lasting_message("libNVVM was not found: install it with %s", cure);
    const char *driver =
        device->driver_release ? pl_lasting_message(" on a CUDA %d driver", device->driver_release) : "";
    return pl_lasting_message("no libNVVM that was found suits %s%s: install %s with %s", device->architecture, driver,
                              needs_12 ? "CUDA 12's" : "a newer one", cure);
}

const char *pl_nvvm_choose(const pl_device *device, const pl_nvvm_library **library)
{
    int capability = pl_cuda_capability(device);
    for (int k = 0; k < PL_MIN(choice_count, MAX_CHOICES); k++) {
        if (choices[k].capability == capability && choices[k].driver_release == device->driver_release) {
            *library = choices[k].library;
            return NULL;
        }
    }
    for (int k = 0; (*library = library_at(k)); k++) {
        if (suits(*library, device)) {
            choices[choice_count++ % MAX_CHOICES] = (choice){capability, device->driver_release, *library};
            return NULL;
        }
    }
    return advice(device);
}
