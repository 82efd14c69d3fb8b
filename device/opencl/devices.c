/* Finds the OpenCL devices that can run our kernels, through the system's loader, and opens them. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "device/opencl/opencl.h"

enum { MAX_PLATFORMS = 32, MAX_PLATFORM_DEVICES = 64, LEAST_GROUP_SIZE = 256 };

pl_opencl_functions pl_cl;
static bool has_loader;

const char *pl_opencl_describe(int status, const char *call)
{
    if (status == PL_CL_MEM_OBJECT_ALLOCATION_FAILURE || status == PL_CL_INVALID_BUFFER_SIZE)
        return "the GPU is out of memory";
    return status ? pl_lasting_message("OpenCL failed in %s (error %d)", call, status) : NULL;
}

bool pl_opencl_has(const pl_opencl_device *device, const char *extension)
{
    char word[96];
    snprintf(word, sizeof word, " %s ", extension);
    return strstr(device->extensions, word) != NULL;
}

static const char *load_functions(void)
{
    void *library = pl_os_load("libOpenCL.so.1");
    if (!library)
        return pl_lasting_message("no OpenCL loader was found (%s)", pl_os_load_error());
#define LOAD(result, name, ...)                                                                                        \
    if (!(*(void **)&pl_cl.name = pl_os_symbol(library, #name)))                                                       \
        return "the OpenCL loader is too old: it lacks " #name;
    PL_OPENCL_FUNCTIONS(LOAD)
    has_loader = true;
    return NULL;
}

#define ASK(d, what, answer) PL_OPENCL_CALL(clGetDeviceInfo, (d)->handle, what, sizeof(answer), &(answer), NULL)

/* A text of any length, with a space added at each end. The caller frees it. */
static const char *ask_text(const pl_opencl_device *d, unsigned what, char **text)
{
    size_t bytes = 0;
    const char *why = PL_OPENCL_CALL(clGetDeviceInfo, d->handle, what, 0, NULL, &bytes);
    *text = why ? NULL : pl_memory_zeroed(bytes + sizeof "  ");
    if (!*text)
        return why ?: "the host ran out of memory while listing devices";
    why = PL_OPENCL_CALL(clGetDeviceInfo, d->handle, what, bytes, *text + 1, NULL);
    (*text)[0] = ' ';
    (*text)[strlen(*text)] = ' ';
    return why;
}

static const char *read_texts(pl_opencl_device *d)
{
    char *name, *extensions = NULL;
    const char *why = ask_text(d, PL_CL_DEVICE_NAME, &name);
    why = why ?: ask_text(d, PL_CL_DEVICE_EXTENSIONS, &extensions);
    if (!why)
        snprintf(d->device.name, sizeof d->device.name, "%.*s", (int)strlen(name) - 2, name + 1);
    d->extensions = extensions;
    pl_memory_free(name);
    return why;
}

/* What every kernel needs. What only some need is checked when they are loaded. */
static const char *check_extensions(const pl_opencl_device *d)
{
    static const char *const needed[] = {"cl_khr_il_program", "cl_intel_unified_shared_memory",
                                         "cl_intel_required_subgroup_size"};
    for (int k = 0; k < PL_COUNT(needed); k++)
        if (!pl_opencl_has(d, needed[k]))
            return pl_lasting_message("the OpenCL device '%s' lacks %s", d->device.name, needed[k]);
    return NULL;
}

static const char *read_limits(pl_opencl_device *d)
{
    uint64_t type = 0, shared_bytes = 0, floats = 0;
    size_t parameter_bytes = 0, group_size = 0;
    const char *why = ASK(d, PL_CL_DEVICE_TYPE, type);
    why = why ?: ASK(d, PL_CL_DEVICE_MAX_COMPUTE_UNITS, d->device.units);
    why = why ?: ASK(d, PL_CL_DEVICE_GLOBAL_MEM_SIZE, d->device.memory);
    why = why ?: ASK(d, PL_CL_DEVICE_LOCAL_MEM_SIZE, shared_bytes);
    why = why ?: ASK(d, PL_CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size);
    why = why ?: ASK(d, PL_CL_DEVICE_MAX_PARAMETER_SIZE, parameter_bytes);
    why = why ?: ASK(d, PL_CL_DEVICE_SINGLE_FP_CONFIG, floats);
    d->device.is_cpu = type & PL_CL_DEVICE_TYPE_CPU;
    /* One more parameter stands for the shared memory. */
    d->device.max_words = PL_MIN((int)(parameter_bytes / sizeof(uint64_t)) - 1, PL_MAX_KERNEL_WORDS);
    d->rounds_division = floats & PL_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (!why && (shared_bytes < PL_MAX_SHARED_BYTES || group_size < LEAST_GROUP_SIZE))
        return pl_lasting_message("the OpenCL device '%s' has too little local memory, or too small work-groups",
                                  d->device.name);
    return why;
}

static const char *find_memory_functions(pl_opencl_device *d)
{
    void *platform = NULL;
    const char *why = ASK(d, PL_CL_DEVICE_PLATFORM, platform);
#define FIND(result, name, ...)                                                                                        \
    if (!why && !(*(void **)&d->name = pl_cl.clGetExtensionFunctionAddressForPlatform(platform, #name)))               \
        why = "the OpenCL driver is too old: it lacks " #name;
    PL_OPENCL_MEMORY_FUNCTIONS(FIND)
    return why;
}

/* Lists a device if it can run our kernels. `context` is another library's, or NULL for one of our own. */
static const char *list_device(void *handle, void *context, pl_device **listed)
{
    pl_opencl_device d = {PL_DEVICE_INIT(&pl_opencl_driver), handle, context, .launch_lock = PL_MUTEX_INIT};
    snprintf(d.device.architecture, sizeof d.device.architecture, "spirv64");
    d.is_adopted = context != NULL;
    d.device.lanes = PL_OPENCL_LANES;
    const char *why = read_texts(&d);
    why = why ?: check_extensions(&d);
    why = why ?: read_limits(&d);
    why = why ?: find_memory_functions(&d);
    if (!why && !(*listed = pl_device_add(&d.device, sizeof d)))
        why = "there is no room for another device";
    if (why)
        pl_memory_free((char *)d.extensions);
    return why;
}

/* Returns why the first device that was left out cannot be used, or NULL. */
static const char *list_platform(void *platform, uint64_t type)
{
    void *handles[MAX_PLATFORM_DEVICES];
    unsigned count = 0;
    const char *first = NULL;
    if (pl_cl.clGetDeviceIDs(platform, type, MAX_PLATFORM_DEVICES, handles, &count)) /* as when it has none */
        return NULL;
    for (unsigned k = 0; k < PL_MIN(count, MAX_PLATFORM_DEVICES); k++) {
        pl_device *listed;
        const char *why = list_device(handles[k], NULL, &listed);
        first = first ?: why;
    }
    return first;
}

/* GPUs come first. The result counts only if no device was listed. */
const char *pl_opencl_start(void)
{
    static const uint64_t types[] = {PL_CL_DEVICE_TYPE_GPU, PL_CL_DEVICE_TYPE_CPU};
    void *platforms[MAX_PLATFORMS];
    unsigned count = 0;
    const char *why = load_functions();
    if (why)
        return why;
    int status = pl_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (status && status != PL_CL_PLATFORM_NOT_FOUND_KHR)
        return pl_opencl_describe(status, "clGetPlatformIDs");
    for (int t = 0; !status && t < PL_COUNT(types); t++) {
        for (unsigned k = 0; k < PL_MIN(count, MAX_PLATFORMS); k++) {
            const char *left_out = list_platform(platforms[k], types[t]);
            why = why ?: left_out;
        }
    }
    return why ?: "OpenCL found no device: install Intel's compute runtime (intel-opencl-icd on Debian and Ubuntu)";
}

const char *pl_opencl_open(pl_device *device)
{
    pl_opencl_device *d = (pl_opencl_device *)device;
    int status = 0;
    if (!d->is_adopted)
        d->context = pl_cl.clCreateContext(NULL, 1, &d->handle, NULL, NULL, &status);
    if (status)
        return pl_opencl_describe(status, "clCreateContext");
    d->queue = pl_cl.clCreateCommandQueueWithProperties(d->context, d->handle, NULL, &status);
    return pl_opencl_describe(status, "clCreateCommandQueueWithProperties");
}

static pl_device *find_adopted(int vendor, const void *context, const void *handle)
{
    for (int k = 0; k < pl_device_count(vendor); k++) {
        pl_opencl_device *d = (pl_opencl_device *)pl_device_at(vendor, k);
        if (d->is_adopted && d->context == context && d->handle == handle)
            return &d->device;
    }
    return NULL;
}

/* An address is valid only in the context that allocated it. So another library's context counts as a further device,
 * though it is on the same hardware as one of ours. */
const char *pl_opencl_adopt(int vendor, uintptr_t context, uintptr_t handle, pl_device **device)
{
    if (!pl_device_count(vendor) && !has_loader)
        return pl_device_at(vendor, 0)->unusable;
    if ((*device = find_adopted(vendor, (void *)context, (void *)handle)))
        return NULL;
    return PL_OPENCL_CALL(clRetainContext, (void *)context) ?: list_device((void *)handle, (void *)context, device);
}
