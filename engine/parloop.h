/* parloop's C API: compile a function for some argument types, then call it. */
#pragma once
#include "frontend/frontend.h"
#include "gufunc/launch.h"
#include "threading/threads.h"

typedef struct {
    pl_thread_settings threads;
    double min_work;             /* below this a loop stays on the calling thread; negative for the default */
    const char *cpu;             /* the x86-64 level to compile for, or NULL for this machine's processor */
    const char *cache_folder;    /* NULL for no disk cache */
    const char *version;         /* cache entries of other versions are never found */
    const char *toolkit_folders; /* where a device's compiler and libraries may be, separated by newlines */
    int vendor, ordinal;         /* of the device that the user prefers; either may be -1 */
    int names_code;              /* whether perf is told which function each piece of machine code is */
} pl_settings;

/* Must come before anything else. Returns NULL, or what is wrong. */
const char *pl_engine_configure(const pl_settings *settings);
/* The x86-64 levels that this machine can run, by number from 0; NULL after the last. */
const char *pl_engine_cpu_level(int number);
/* What the engine found: the host's compiler, and the device's or why there is none. */
const char *pl_engine_host_description(void);
const char *pl_engine_device_compiler(const pl_device *device, const char **description);

typedef PL_VEC(const pl_loc *) pl_places;

/* Work that a function does outside its kernels, and that is timed by itself: see host_loops.c. */
typedef struct {
    const pl_loc *loc;
    pl_places places; /* of it and of the loops inside it */
    bool launches, calls_numpy;
} pl_host_loop;
typedef PL_VEC(pl_host_loop) pl_host_loops;

/* One function, compiled for one set of argument types. */
typedef struct {
    pl_ctx memory; /* holds all that follows */
    pl_unit unit;  /* without its IR */
    pl_plan plan;
    pl_host_loops host_loops;
    pl_kernel *kernels;
    pl_entry *entry;
    pl_code *code;
    int result_slots;
    pl_ints result_buffers; /* the results that hold a reference */
    pl_routine_kind *routines;
    pl_history history;
} pl_program;

static inline int pl_program_account_count(const pl_program *program)
{
    return PL_ACCOUNT_FIRST_KERNEL + program->plan.kernels.count + program->host_loops.count;
}

typedef struct pl_request {
    pl_host *host;
    pl_handle function;
    const pl_sig *arguments;
    int fastmath;
    const char *title; /* names its code for perf */
    /* Called between the front end and the passes. It must call pl_unit_set_groups, and may call pl_fail. */
    void (*review)(const struct pl_request *, pl_unit *);
} pl_request;

/* Gives each array its alias class. `sigs` has the types of the arguments, followed by those of the inputs. */
void pl_unit_set_groups(pl_unit *unit, const pl_sig *sigs, int count);
/* Whether the code may change an input's elements or items. The groups must be set. */
bool pl_unit_may_write(pl_unit *unit, const pl_input *input);

typedef enum { PL_STAGE_IR, PL_STAGE_LLVM, PL_STAGE_ASM, PL_STAGE_DEVICE_LLVM, PL_STAGE_DEVICE_ASM } pl_stage;

/* These return NULL on failure, with the error in `cx`, which the caller initialises and frees. */
pl_program *pl_program_compile(pl_ctx *cx, const pl_request *request);
/* For a device's stages, `device` needs only a driver and an architecture. */
const char *pl_program_inspect(pl_ctx *cx, const pl_request *request, pl_stage stage, pl_device *device);
void pl_program_free(pl_program *program);

typedef enum {
    PL_FOUND_PARALLEL,      /* a loop whose iterations could run on threads */
    PL_FOUND_UNPROVED,      /* one that could as a prange, on the user's word */
    PL_FOUND_DEPENDENCE,    /* one that could not, and why */
    PL_FOUND_RECURRENCE,    /* the same for an inner loop, which therefore gets no lanes */
    PL_FOUND_CALL,          /* something that lanes cannot do, and what */
    PL_FOUND_TEMPORARY,     /* an expression that needs memory, and why */
    PL_FOUND_STRIDE,        /* an innermost loop that jumps through all its arrays, and the name of one */
    PL_FOUND_MIXED_STRIDES, /* one that jumps through some */
    PL_FOUND_COLUMNS,       /* one that only reads down columns, which lanes over an outer loop do well */
} pl_finding_kind;

/* Something that may keep a loop slow. */
typedef struct {
    pl_finding_kind kind;
    const pl_loc *loc;
    const char *text;         /* or NULL */
    int depth;                /* how many loops are around the loop */
    pl_places places, around; /* of the loop, and of those */
} pl_finding;
typedef PL_VEC(pl_finding) pl_findings;

/* findings.c. It needs no `review`. `argument_types` counts the request's. False with the error in `cx`. */
bool pl_program_examine(pl_ctx *cx, const pl_request *request, int argument_types, pl_findings *findings);

/* A call in progress. It lives on the caller's stack. */
typedef struct {
    pl_launcher launcher;
    pl_frame frame;
    pl_program *program;
} pl_invocation;

void pl_invocation_begin(pl_invocation *invocation, const pl_callbacks *callbacks, pl_target target);
/* Prepares another run, perhaps on another thread, that finds the buffers which the last one has kept. */
void pl_invocation_resume(pl_invocation *invocation);
/* `outcomes` has a zeroed entry for each kernel. Returns 0, or 1 with the error in the frame. */
int pl_invocation_run(pl_invocation *invocation, pl_program *program, pl_slot *arguments, pl_slot *results,
                      pl_outcome *outcomes);
/* Waits for the device, once results and arguments are where they belong. Returns as above. */
int pl_invocation_finish(pl_invocation *invocation, bool succeeded);
/* Frees what the call still owns, and returns how many buffers that was. */
int pl_invocation_end(pl_invocation *invocation);
