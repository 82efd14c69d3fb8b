/* Intel's GPUs, and its runtime for CPUs, through OpenCL. */
#pragma once
#include "device/device.h"
#include "device/opencl/api.h"

extern const pl_driver pl_opencl_driver;

/* The size of our sub-groups. It is the only one that all of Intel's devices have. */
enum { PL_OPENCL_LANES = 16 };

#define PL_OPENCL_CONSTANT(name, value) PL_CL_##name = value,
enum { PL_OPENCL_CONSTANTS(PL_OPENCL_CONSTANT) };
#define PL_OPENCL_DECLARE(result, name, ...) result (*name)(__VA_ARGS__);

typedef struct {
    PL_OPENCL_FUNCTIONS(PL_OPENCL_DECLARE)
} pl_opencl_functions;
extern pl_opencl_functions pl_cl;

typedef struct {
    pl_device device; /* first, so that the driver's functions can find the rest */
    void *handle, *context, *queue;
    const char *extensions; /* their names, each between two spaces */
    bool is_adopted;        /* its context is another library's */
    bool rounds_division;   /* it can round float32 quotients and square roots correctly */
    pl_mutex launch_lock;   /* a kernel's arguments are set one by one, in an object that threads share */
    PL_OPENCL_MEMORY_FUNCTIONS(PL_OPENCL_DECLARE)
} pl_opencl_device;

/* devices.c */
/* NULL for success, or else what failed. */
const char *pl_opencl_describe(int status, const char *call);
#define PL_OPENCL_CALL(name, ...) pl_opencl_describe(pl_cl.name(__VA_ARGS__), #name)
bool pl_opencl_has(const pl_opencl_device *device, const char *extension);
const char *pl_opencl_start(void);
const char *pl_opencl_open(pl_device *device);
const char *pl_opencl_adopt(int vendor, uintptr_t context, uintptr_t handle, pl_device **device);

/* programs.c */
const char *pl_opencl_load(pl_device *device, pl_bytes code, const char *name, void **kernel);
