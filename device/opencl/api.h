/* What we use of OpenCL's interface, so that the build does not need its headers. A test compares it with them. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* OpenCL's name without its CL_, and the value. */
#define PL_OPENCL_CONSTANTS(X)                                                                                         \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                                               \
    X(INVALID_BUFFER_SIZE, -61)                                                                                        \
    X(PLATFORM_NOT_FOUND_KHR, -1001)                                                                                   \
    X(DEVICE_TYPE_CPU, 2)                                                                                              \
    X(DEVICE_TYPE_GPU, 4)                                                                                              \
    X(DEVICE_TYPE, 0x1000)                                                                                             \
    X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                                                \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                                              \
    X(DEVICE_MAX_PARAMETER_SIZE, 0x1017)                                                                               \
    X(DEVICE_SINGLE_FP_CONFIG, 0x101B)                                                                                 \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                                                                  \
    X(DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                                                   \
    X(DEVICE_NAME, 0x102B)                                                                                             \
    X(DEVICE_EXTENSIONS, 0x1030)                                                                                       \
    X(DEVICE_PLATFORM, 0x1031)                                                                                         \
    X(FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 0x80)                                                                          \
    X(PROGRAM_BUILD_LOG, 0x1183)                                                                                       \
    X(MEM_TYPE_UNKNOWN_INTEL, 0x4196)                                                                                  \
    X(MEM_ALLOC_TYPE_INTEL, 0x419A)                                                                                    \
    X(KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, 0x4200)                                                             \
    X(KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 0x4201)                                                           \
    X(KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, 0x4202)

/* The loader's functions: the result, the name, and the parameters. One that gives a handle leaves its status in the
 * last. */
#define PL_OPENCL_FUNCTIONS(X)                                                                                         \
    X(int, clGetPlatformIDs, unsigned, void **, unsigned *)                                                            \
    X(int, clGetDeviceIDs, void *, uint64_t, unsigned, void **, unsigned *)                                            \
    X(int, clGetDeviceInfo, void *, unsigned, size_t, void *, size_t *)                                                \
    X(void *, clGetExtensionFunctionAddressForPlatform, void *, const char *)                                          \
    X(void *, clCreateContext, const intptr_t *, unsigned, void *const *, void *, void *, int *)                       \
    X(int, clRetainContext, void *)                                                                                    \
    X(void *, clCreateCommandQueueWithProperties, void *, void *, const uint64_t *, int *)                             \
    X(void *, clCreateProgramWithIL, void *, const void *, size_t, int *)                                              \
    X(int, clBuildProgram, void *, unsigned, void *const *, const char *, void *, void *)                              \
    X(int, clGetProgramBuildInfo, void *, void *, unsigned, size_t, void *, size_t *)                                  \
    X(int, clReleaseProgram, void *)                                                                                   \
    X(void *, clCreateKernel, void *, const char *, int *)                                                             \
    X(int, clReleaseKernel, void *)                                                                                    \
    X(int, clSetKernelArg, void *, unsigned, size_t, const void *)                                                     \
    X(int, clSetKernelExecInfo, void *, unsigned, size_t, const void *)                                                \
    X(int, clEnqueueNDRangeKernel, void *, void *, unsigned, const size_t *, const size_t *, const size_t *, unsigned, \
      void *const *, void **)                                                                                          \
    X(int, clFlush, void *)                                                                                            \
    X(int, clFinish, void *)

/* Those of Intel's extension for unified shared memory, which gives memory plain addresses. Each platform has its own.
 */
#define PL_OPENCL_MEMORY_FUNCTIONS(X)                                                                                  \
    X(void *, clDeviceMemAllocINTEL, void *, void *, const uint64_t *, size_t, unsigned, int *)                        \
    X(int, clMemBlockingFreeINTEL, void *, void *)                                                                     \
    X(int, clGetMemAllocInfoINTEL, void *, const void *, unsigned, size_t, void *, size_t *)                           \
    X(int, clEnqueueMemFillINTEL, void *, void *, const void *, size_t, size_t, unsigned, void *const *, void **)      \
    X(int, clEnqueueMemcpyINTEL, void *, unsigned, void *, const void *, size_t, unsigned, void *const *, void **)
