/* From flattened IR to LLVM text, and from that to machine code for the host or a device. */
#pragma once
#include "analysis/cost/cost.h"
#include "ir/kernel.h"
#include "runtime/buffer.h"

/* The fastmath flags, named as in LLVM. */
enum { PL_FAST_NSZ = 1, PL_FAST_ARCP = 2, PL_FAST_CONTRACT = 4, PL_FAST_AFN = 8, PL_FAST_REASSOC = 16 };
/* How much LLVM optimises host code. */
typedef enum { PL_EFFORT_NONE, PL_EFFORT_LIGHT, PL_EFFORT_FULL } pl_effort;

/* The entry point is named PL_ENTRY_NAME; recursive helpers are the module's other functions that it calls. */
#define PL_ENTRY_NAME "parloop_entry"
const char *pl_emit_for_host(pl_ir *ir, pl_value *entry, int fastmath);

/* What the cost model takes a trip count to be that is fixed but not constant. */
enum { PL_ASSUMED_TRIPS = 1000 };

/* host/processor.c */
/* The names of the x86-64 levels that this machine can run, by number from 0; NULL after the last. */
const char *pl_host_level(int number);
/* Has code compiled for one of those levels, or returns false. It has no effect once the next two have been used. */
bool pl_host_choose_level(const char *name);
const pl_machine *pl_host_machine(void);
/* A line for people, then all else about the compiler and the processor that affects the code. */
const char *pl_host_description(void);

/* host/llvm.c. Callers hold one lock around these. Failures go through pl_fail, once LLVM has been left. */
bool pl_host_has_symbol(const char *name);
/* Gives the entry point `name`. With `assembly`, the result is text. */
pl_bytes pl_host_compile(pl_ctx *cx, const char *text, const char *name, pl_effort effort, bool assembly);
const char *pl_host_optimised_text(pl_ctx *cx, const char *text, pl_effort effort);
typedef struct {
    pl_entry *entry;
    void *tracker; /* LLVM's record of the memory that it takes */
} pl_host_code;
pl_host_code pl_host_load(pl_ctx *cx, pl_bytes object, const char *name);
/* Gives perf a title for the code that was loaded from `object`, whose entry point is `symbol`. */
void pl_host_name_code(pl_host_code code, pl_bytes object, const char *symbol, const char *title);
/* No thread may be running it. */
void pl_host_unload(pl_host_code code);
/* Lets compiled code call a function of the engine. */
void pl_host_export(const char *name, void *function);

/* What makes code for one vendor's devices. Callers hold the same lock around `open` and `compile`. */
typedef struct {
    const pl_driver *driver; /* whose devices run the code */
    pl_machine machine;      /* its `warp_lanes` are the usual ones; a device has the last word */
    const char *comment;     /* what starts one in its assembly language */
    const char *(*emit)(pl_ir *ir, pl_value *entry, const pl_device *device, int fastmath);
    /* Finds a compiler for the device. Returns NULL, or why there is none. `description` tells its versions apart. */
    const char *(*open)(const pl_device *device, const char **description);
    /* Compiles what `emit` wrote, into what the driver loads or into text. A zero byte follows the result. */
    pl_bytes (*compile)(pl_ctx *cx, const char *text, const pl_device *device, int fastmath, bool assembly);
} pl_backend;

/* backends.c. To compile for a device that is not there, fill in only its driver and architecture. */
const pl_backend *pl_backend_for(const pl_device *device);
pl_machine pl_device_machine(const pl_device *device);
