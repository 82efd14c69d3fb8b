/* Outlining, and what a launcher must know about each outlined loop. */
#pragma once
#include "parfor/passes.h"

typedef struct {
    int slot;
    bool reads, writes, contended;
    int covered; /* a slot with the number of bytes that the kernel overwrites without reading any, or -1 */
    /* If all that the kernel does to the buffer is accumulate, workers may use private copies. */
    pl_op combine;
    pl_type type;
    int span; /* two slots: the first byte that may be touched, and the byte after the last */
} pl_buffer_use;

typedef struct {
    pl_type type;
    pl_op combine;
    int stamp;
} pl_carried_use;

enum { PL_MAX_SIZED = 16 };

typedef struct {
    const char *ir; /* the general version, any recursive helpers, then the version without checks */
    int slot_count;
    PL_VEC(pl_carried_use) carried;
    PL_VEC(pl_buffer_use) buffers;
    pl_ints sized;         /* see sizes.c */
    bool threaded;         /* it may use more than the calling thread */
    bool heavy;            /* it has inner loops or calls */
    bool guessed;          /* its estimate of work guesses some trip counts */
    bool contended;        /* it has contended accums */
    bool replayable;       /* it reads nothing that it writes, so running it again finds the same first error */
    const char *host_only; /* why it cannot run on a device, or NULL */
    const char *host_only_unless_fast;
    const char *why_ordered;
} pl_kernel_plan;

/* A loop of the report: a kernel, or a prange that must run in order. */
typedef struct {
    int kernel; /* or -1 */
    const char *serial;
    bool library; /* made for an array expression, rather than written as a prange */
    const pl_loc *loc;
    pl_story story;
} pl_loop_plan;

typedef struct {
    PL_VEC(pl_kernel_plan) kernels;
    PL_VEC(pl_loop_plan) loops;
    int temporaries;
    pl_strings notes;
} pl_plan;

pl_ints pl_find_sizes(pl_ir *ir, const pl_value *loop, const pl_values *slots, int first);
pl_plan pl_pass_outline(pl_ir *ir, pl_value *func);
