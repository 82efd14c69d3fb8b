/* Has the OpenCL driver compile a SPIR-V module, once the device is known to have all that the module asks for. */
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "device/opencl/opencl.h"

/* From the SPIR-V specification. A module's header is followed by its capabilities, each an instruction of two words.
 */
enum { HEADER_WORDS = 5, OP_CAPABILITY = 2 << 16 | 17, OP_CONTROL_BARRIER = 224, OP_SHUFFLE_XOR = 5574 };
enum { FLOAT64 = 10, INT64_ATOMICS = 12, SUBGROUP_SHUFFLE = 5568 };

static const struct {
    uint32_t capability;
    const char *extension, *meaning;
} requirements[] = {
    {FLOAT64, "cl_khr_fp64", "float64"},
    {INT64_ATOMICS, "cl_khr_int64_base_atomics", "64-bit atomic updates"},
    {INT64_ATOMICS, "cl_khr_int64_extended_atomics", "64-bit atomic updates"},
    {SUBGROUP_SHUFFLE, "cl_intel_subgroups", "shuffles within a sub-group"},
};

static const char *check_capabilities(const pl_opencl_device *d, pl_bytes code)
{
    uint32_t words[2];
    for (size_t at = HEADER_WORDS * sizeof *words; at + sizeof words <= code.size; at += sizeof words) {
        memcpy(words, (const char *)code.data + at, sizeof words);
        if (words[0] != OP_CAPABILITY)
            break;
        for (int k = 0; k < PL_COUNT(requirements); k++)
            if (requirements[k].capability == words[1] && !pl_opencl_has(d, requirements[k].extension))
                return pl_lasting_message("it needs %s, which the device lacks (%s)", requirements[k].meaning,
                                          requirements[k].extension);
    }
    return NULL;
}

static bool has_teams(pl_bytes code)
{
    uint32_t word;
    for (size_t at = HEADER_WORDS * sizeof word; at + sizeof word <= code.size;
         at += PL_MAX(word >> 16, 1) * sizeof word) {
        memcpy(&word, (const char *)code.data + at, sizeof word);
        if ((uint16_t)word == OP_CONTROL_BARRIER || (uint16_t)word == OP_SHUFFLE_XOR)
            return true;
    }
    return false;
}

/* The caller frees it. NULL if there is none. */
static char *build_log(const pl_opencl_device *d, void *program)
{
    size_t bytes = 0;
    if (pl_cl.clGetProgramBuildInfo(program, d->handle, PL_CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes))
        return NULL;
    char *log = pl_memory_zeroed(bytes + 1);
    if (log)
        pl_cl.clGetProgramBuildInfo(program, d->handle, PL_CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    return log;
}

/* Where Intel's runtime for CPUs cannot vectorise a kernel, it gives each thread a sub-group of its own. Only its log
 * says so. */
static const char *build(pl_opencl_device *d, void *program, pl_bytes code)
{
    const char *options = d->rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
    const char *why = PL_OPENCL_CALL(clBuildProgram, program, 1, &d->handle, options, NULL, NULL);
    char *log = build_log(d, program);
    if (why && log)
        why = pl_lasting_message("%s: %.400s", why, log);
    else if (log && strstr(log, "was not vectorized") && has_teams(code))
        why = "the OpenCL driver could not give the kernel its sub-groups";
    pl_memory_free(log);
    return why;
}

/* Addresses reach a kernel as plain numbers, so the driver cannot tell which memory it will use. */
static const char *allow_all_memory(void *kernel)
{
    static const unsigned kinds[] = {PL_CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                                     PL_CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                     PL_CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL};
    const unsigned yes = 1;
    const char *why = NULL;
    for (int k = 0; k < PL_COUNT(kinds) && !why; k++)
        why = PL_OPENCL_CALL(clSetKernelExecInfo, kernel, kinds[k], sizeof yes, &yes);
    return why;
}

static const char *make_kernel(void *program, const char *name, void **kernel)
{
    int status = 0;
    *kernel = pl_cl.clCreateKernel(program, name, &status);
    if (status)
        return pl_opencl_describe(status, "clCreateKernel");
    const char *why = allow_all_memory(*kernel);
    if (why)
        pl_cl.clReleaseKernel(*kernel);
    return why;
}

const char *pl_opencl_load(pl_device *device, pl_bytes code, const char *name, void **kernel)
{
    pl_opencl_device *d = (pl_opencl_device *)device;
    const char *why = device->unusable ?: check_capabilities(d, code);
    if (why)
        return why;
    int status = 0;
    void *program = pl_cl.clCreateProgramWithIL(d->context, code.data, code.size, &status);
    if (status)
        return pl_opencl_describe(status, "clCreateProgramWithIL");
    why = build(d, program, code) ?: make_kernel(program, name, kernel);
    pl_cl.clReleaseProgram(program); /* the kernel keeps it */
    return why;
}
