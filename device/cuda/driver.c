/* The CUDA Driver API, loaded at first need. Work goes to the default stream of the device's primary context,
 * which is where CuPy and PyTorch put theirs. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/messages.h"
#include "device/driver.h"

enum {
    NO_DEVICE = 100,
    OUT_OF_MEMORY = 2,
    UNSUPPORTED_PTX_VERSION = 222,
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    POINTER_MEMORY_TYPE = 2,
    POINTER_DEVICE_ORDINAL = 9,
    EVENT_WITHOUT_TIMING = 2,
};

#define FUNCTIONS(X)                                                                                                   \
    X(cuInit, unsigned)                                                                                                \
    X(cuGetErrorString, int, const char **)                                                                            \
    X(cuDeviceGet, int *, int)                                                                                         \
    X(cuDeviceGetName, char *, int, int)                                                                               \
    X(cuDeviceGetAttribute, int *, int, int)                                                                           \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                                              \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                                          \
    X(cuCtxGetCurrent, void **)                                                                                        \
    X(cuCtxGetDevice, int *)                                                                                           \
    X(cuCtxPushCurrent_v2, void *)                                                                                     \
    X(cuCtxPopCurrent_v2, void **)                                                                                     \
    X(cuModuleLoadData, void **, const void *)                                                                         \
    X(cuModuleGetFunction, void **, void *, const char *)                                                              \
    X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,   \
      void **)                                                                                                         \
    X(cuMemAlloc_v2, pl_device_address *, size_t)                                                                      \
    X(cuMemFree_v2, pl_device_address)                                                                                 \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                                       \
    X(cuMemsetD8Async, pl_device_address, unsigned char, size_t, void *)                                               \
    X(cuMemcpyHtoD_v2, pl_device_address, const void *, size_t)                                                        \
    X(cuMemcpyDtoH_v2, void *, pl_device_address, size_t)                                                              \
    X(cuMemcpyHtoDAsync_v2, pl_device_address, const void *, size_t, void *)                                           \
    X(cuMemcpyDtoHAsync_v2, void *, pl_device_address, size_t, void *)                                                 \
    X(cuEventCreate, void **, unsigned)                                                                                \
    X(cuEventRecord, void *, void *)                                                                                   \
    X(cuEventSynchronize, void *)                                                                                      \
    X(cuStreamSynchronize, void *)                                                                                     \
    X(cuPointerGetAttributes, unsigned, int *, void **, pl_device_address)

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
    FUNCTIONS(DECLARE)
} cuda;

static pl_device device;
static void *context;
static const char *unusable, *search_path = "";
static _Atomic bool tried;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static const char *describe(int status, const char *call)
{
    const char *text = NULL;
    if (!status)
        return NULL;
    if (status == OUT_OF_MEMORY)
        return "the GPU is out of memory";
    cuda.cuGetErrorString(status, &text);
    return pl_lasting_message("the CUDA driver failed in %s: %s (error %d)", call, text ? text : "unknown error",
                              status);
}

const char *pl_driver_enter(void)
{
    return unusable ? unusable : describe(cuda.cuCtxPushCurrent_v2(context), "cuCtxPushCurrent");
}

void pl_driver_leave(void)
{
    void *left;
    cuda.cuCtxPopCurrent_v2(&left);
}

static const char *leave_context(int status, const char *call)
{
    pl_driver_leave();
    return describe(status, call);
}

void pl_device_set_search_path(const char *folders)
{
    const char *copy = pl_memory_copy_text(folders);
    search_path = copy ? copy : search_path;
}

const char *pl_device_search_path(void)
{
    return search_path;
}

#define PLAIN(name, ...) describe(cuda.name(__VA_ARGS__), #name)
#define CALL(name, ...) (pl_driver_enter() ?: leave_context(cuda.name(__VA_ARGS__), #name))

static const char *load_functions(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return pl_lasting_message("no NVIDIA driver was found (%s)", dlerror());
#define LOAD(name, ...)                                                                                                \
    if (!(*(void **)&cuda.name = dlsym(library, #name)))                                                               \
        return "the NVIDIA driver is too old: it lacks " #name;
    FUNCTIONS(LOAD)
    device.emulated = dlsym(library, "plStandIn") != NULL;
    return NULL;
}

static const char *start_driver(void)
{
    int status = cuda.cuInit(0);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (status == NO_DEVICE && visible)
        return pl_lasting_message("no GPU is visible, as CUDA_VISIBLE_DEVICES is '%s'", visible);
    return status == NO_DEVICE ? "the NVIDIA driver found no GPU" : describe(status, "cuInit");
}

static const char *read_device(void)
{
    int handle = 0, major = 0, minor = 0;
    /* If another library has already chosen a device, share it. */
    void *current = NULL;
    bool chosen = !cuda.cuCtxGetCurrent(&current) && current && !cuda.cuCtxGetDevice(&handle);
    const char *why = chosen ? NULL : PLAIN(cuDeviceGet, &handle, 0);
    why = why ?: PLAIN(cuDeviceGetName, device.name, sizeof device.name, handle);
    why = why ?: PLAIN(cuDeviceGetAttribute, &major, ATTRIBUTE_MAJOR, handle);
    why = why ?: PLAIN(cuDeviceGetAttribute, &minor, ATTRIBUTE_MINOR, handle);
    why = why ?: PLAIN(cuDeviceGetAttribute, &device.units, ATTRIBUTE_MULTIPROCESSORS, handle);
    why = why ?: PLAIN(cuDeviceTotalMem_v2, &device.memory, handle);
    device.architecture = major * 10 + minor;
    device.ordinal = handle;
    return why ?: PLAIN(cuDevicePrimaryCtxRetain, &context, handle);
}

static void in_child(void)
{
    if (!unusable)
        unusable = "CUDA does not survive a fork: start worker processes with the 'spawn' method";
}

static void open_once(void)
{
    const char *why = load_functions();
    why = why ?: start_driver();
    unusable = why ?: read_device();
    pthread_atfork(NULL, NULL, in_child);
    tried = true;
}

const char *pl_device_open(const pl_device **opened)
{
    pthread_once(&once, open_once);
    *opened = &device;
    return unusable;
}

bool pl_device_was_tried(void)
{
    return tried;
}

bool pl_device_is_started(void)
{
    void *library = tried ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*state)(int, unsigned *, int *) = NULL, active = 0;
    unsigned flags;
    if (library) {
        *(void **)&state = dlsym(library, "cuDevicePrimaryCtxGetState");
        active = state && !state(0, &flags, &active) && active;
        dlclose(library);
    }
    return tried || active;
}

bool pl_device_may_exist(void)
{
    static _Atomic int known;
    if (tried)
        return !unusable;
    if (!known) /* the second is Windows' subsystem for Linux */
        known = !access("/dev/nvidiactl", F_OK) || !access("/dev/dxg", F_OK) ? 1 : -1;
    return known > 0;
}

/* A newer libNVVM stamps its PTX with a version that an older driver refuses, though we use nothing new. */
static int load_as_older(void **module, const char *code)
{
    char *copy = pl_memory_copy_text(code), *version = copy ? strstr(copy, ".version ") : NULL;
    char *minor = version ? strchr(version + 1, '.') : NULL;
    if (minor)
        minor[1] = '0';
    int status = minor ? cuda.cuModuleLoadData(module, copy) : UNSUPPORTED_PTX_VERSION;
    pl_memory_free(copy);
    return status;
}

const char *pl_device_load(const char *code, const char *name, void **kernel)
{
    void *module;
    const char *why = pl_driver_enter();
    if (why)
        return why;
    int status = cuda.cuModuleLoadData(&module, code);
    why = leave_context(status == UNSUPPORTED_PTX_VERSION ? load_as_older(&module, code) : status, "cuModuleLoadData");
    return why ?: CALL(cuModuleGetFunction, kernel, module, name);
}

const char *pl_device_launch(void *kernel, int groups, int group_size, int shared_bytes, void **arguments)
{
    return CALL(cuLaunchKernel, kernel, (unsigned)groups, 1, 1, (unsigned)group_size, 1, 1, (unsigned)shared_bytes,
                NULL, arguments, NULL);
}

const char *pl_device_zero(pl_device_address address, size_t bytes)
{
    return CALL(cuMemsetD8Async, address, 0, bytes, NULL);
}

const char *pl_device_finish(void)
{
    return CALL(cuStreamSynchronize, NULL);
}

const char *pl_device_wait_for(uintptr_t queue)
{
    return CALL(cuStreamSynchronize, (void *)queue);
}

bool pl_device_owns(pl_device_address address)
{
    int ordinal = -1, memory_type = 0, wanted[] = {POINTER_DEVICE_ORDINAL, POINTER_MEMORY_TYPE};
    void *answers[] = {&ordinal, &memory_type};
    return !CALL(cuPointerGetAttributes, 2, wanted, answers, address) && memory_type && ordinal == device.ordinal;
}

const char *pl_driver_alloc(size_t bytes, pl_device_address *address)
{
    return CALL(cuMemAlloc_v2, address, bytes);
}

void pl_driver_free(pl_device_address address)
{
    (void)CALL(cuMemFree_v2, address);
}

const char *pl_driver_make_staging(size_t bytes, pl_staging *staging)
{
    const char *why = staging->marker ? NULL : CALL(cuEventCreate, &staging->marker, EVENT_WITHOUT_TIMING);
    return why ?: CALL(cuMemHostAlloc, &staging->memory, bytes, 0);
}

const char *pl_driver_upload(pl_device_address to, const void *from, size_t bytes, const pl_staging *staging)
{
    if (!staging)
        return CALL(cuMemcpyHtoD_v2, to, from, bytes);
    return CALL(cuMemcpyHtoDAsync_v2, to, from, bytes, NULL) ?: CALL(cuEventRecord, staging->marker, NULL);
}

const char *pl_driver_download(void *to, pl_device_address from, size_t bytes, const pl_staging *staging)
{
    if (!staging)
        return CALL(cuMemcpyDtoH_v2, to, from, bytes);
    return CALL(cuMemcpyDtoHAsync_v2, to, from, bytes, NULL) ?: CALL(cuEventRecord, staging->marker, NULL);
}

const char *pl_driver_wait(const pl_staging *staging)
{
    return CALL(cuEventSynchronize, staging->marker);
}
