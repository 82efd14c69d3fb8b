/* A libOpenCL.so.1 for tests, which passes calls on to the real one at STAND_IN_LOADER and changes some answers.
 *
 *   STAND_IN_SPLIT=1        each device is shown as sub-devices of one core
 *   STAND_IN_GPU=1          CPUs are shown as GPUs
 *   STAND_IN_HIDE=name      an extension is left out
 *   STAND_IN_IDLE=1         the first device's kernels do nothing
 *   STAND_IN_FAIL=name      this function fails, from its call number STAND_IN_FAIL_FROM on
 *   STAND_IN_FOLDER=path    each SPIR-V module is saved there */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0                                                                                             \
                 : (fprintf(stderr, "stand-in OpenCL: %s: %s does not hold\n", __func__, #condition), abort()))
enum { MAX_PARTS = 1024 };

static cl_platform_id memory_platform;
static cl_device_id first_device;

static void *real_function(const char *name)
{
    static void *_Atomic library;
    library = library ?: dlopen(getenv("STAND_IN_LOADER"), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    REQUIRE(library);
    void *(*extension)(cl_platform_id, const char *) = dlsym(library, "clGetExtensionFunctionAddressForPlatform");
    return strstr(name, "INTEL") ? extension(memory_platform, name) : dlsym(library, name);
}

static int must_fail(const char *name)
{
    static _Atomic long calls;
    const char *failing = getenv("STAND_IN_FAIL");
    return failing && !strcmp(failing, name) && calls++ >= atol(getenv("STAND_IN_FAIL_FROM") ?: "0");
}

#define REAL(name, ...) ((__typeof__(&name))real_function(#name))(__VA_ARGS__)
/* For a function that returns its status, and for one that leaves it in `status`. */
#define PASS(name, ...) (must_fail(#name) ? CL_OUT_OF_RESOURCES : REAL(name, __VA_ARGS__))
#define MAKE(name, ...) (must_fail(#name) ? (*status = CL_OUT_OF_RESOURCES, NULL) : REAL(name, __VA_ARGS__, status))
#define EVENTS cl_uint waits, const cl_event *before, cl_event *event

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    return PASS(clGetPlatformIDs, room, platforms, count);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count)
{
    if (getenv("STAND_IN_GPU"))
        type ^= CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
    cl_int status = PASS(clGetDeviceIDs, platform, type, room, devices, count);
    if (!status && getenv("STAND_IN_SPLIT")) {
        const cl_device_partition_property single_cores[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
        cl_device_id parts[MAX_PARTS];
        REQUIRE(!REAL(clCreateSubDevices, devices[0], single_cores, MAX_PARTS, parts, count));
        *count = *count < room ? *count : room;
        memcpy(devices, parts, *count * sizeof *parts);
    }
    first_device = first_device || status ? first_device : devices[0];
    return status;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *answer, size_t *bytes)
{
    cl_int status = PASS(clGetDeviceInfo, device, what, room, answer, bytes);
    if (status || !answer)
        return status;
    const char *hidden = getenv("STAND_IN_HIDE");
    for (char *at = answer; hidden && what == CL_DEVICE_EXTENSIONS && (at = strstr(at, hidden));)
        memset(at, ' ', strlen(hidden));
    if (what == CL_DEVICE_TYPE && getenv("STAND_IN_GPU"))
        *(cl_device_type *)answer = CL_DEVICE_TYPE_GPU;
    return status;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    memory_platform = platform;
    return must_fail(__func__) ? NULL : dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status)
{
    return MAKE(clCreateContext, properties, count, devices, notify, data);
}

cl_int clRetainContext(cl_context context)
{
    return PASS(clRetainContext, context);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties, cl_int *status)
{
    return MAKE(clCreateCommandQueueWithProperties, context, device, properties);
}

cl_program clCreateProgramWithIL(cl_context context, const void *module, size_t bytes, cl_int *status)
{
    static _Atomic int count;
    if (getenv("STAND_IN_FOLDER")) {
        char path[FILENAME_MAX];
        snprintf(path, sizeof path, "%s/%d-%d.spv", getenv("STAND_IN_FOLDER"), getpid(), count++);
        FILE *file = fopen(path, "we");
        REQUIRE(file && fwrite(module, bytes, 1, file) && !fclose(file));
    }
    return MAKE(clCreateProgramWithIL, context, module, bytes);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data)
{
    return PASS(clBuildProgram, program, count, devices, options, notify, data);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info what, size_t room,
                             void *answer, size_t *bytes)
{
    return PASS(clGetProgramBuildInfo, program, device, what, room, answer, bytes);
}

cl_int clReleaseProgram(cl_program program)
{
    return PASS(clReleaseProgram, program);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status)
{
    return MAKE(clCreateKernel, program, name);
}

cl_int clReleaseKernel(cl_kernel kernel)
{
    return PASS(clReleaseKernel, kernel);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint number, size_t bytes, const void *value)
{
    return PASS(clSetKernelArg, kernel, number, bytes, value);
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info what, size_t bytes, const void *value)
{
    return PASS(clSetKernelExecInfo, kernel, what, bytes, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                              const size_t *all, const size_t *group, EVENTS)
{
    cl_device_id device;
    REQUIRE(!REAL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
    if (getenv("STAND_IN_IDLE") && device == first_device)
        return CL_SUCCESS;
    return PASS(clEnqueueNDRangeKernel, queue, kernel, rank, offset, all, group, waits, before, event);
}

cl_int clFlush(cl_command_queue queue)
{
    return PASS(clFlush, queue);
}

cl_int clFinish(cl_command_queue queue)
{
    return PASS(clFinish, queue);
}

void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device, const cl_mem_properties_intel *properties,
                            size_t bytes, cl_uint alignment, cl_int *status)
{
    return MAKE(clDeviceMemAllocINTEL, context, device, properties, bytes, alignment);
}

cl_int clMemBlockingFreeINTEL(cl_context context, void *memory)
{
    return PASS(clMemBlockingFreeINTEL, context, memory);
}

cl_int clGetMemAllocInfoINTEL(cl_context context, const void *memory, cl_mem_info_intel what, size_t room, void *answer,
                              size_t *bytes)
{
    return PASS(clGetMemAllocInfoINTEL, context, memory, what, room, answer, bytes);
}

cl_int clEnqueueMemFillINTEL(cl_command_queue queue, void *memory, const void *pattern, size_t pattern_bytes,
                             size_t bytes, EVENTS)
{
    return PASS(clEnqueueMemFillINTEL, queue, memory, pattern, pattern_bytes, bytes, waits, before, event);
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t bytes, EVENTS)
{
    return PASS(clEnqueueMemcpyINTEL, queue, blocking, to, from, bytes, waits, before, event);
}
