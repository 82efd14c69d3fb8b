/* Kernels at run time: an outlined loop, the variants compiled from it so far, and the launcher.
 *
 * On the CPU a variant is a pl_entry that runs iterations BEGIN to END from the carried values in its slots. On a
 * device it takes the address of an error record, then one 64-bit word for each slot. */
#pragma once
#include "ir/kernel.h"
#include "runtime/runtime.h"

/* A small size is kept in a key with PL_SIZE_ZERO added. Of a larger one only the class is kept. */
enum { PL_SIZE_UNKNOWN = 0, PL_SIZE_ZERO = 64, PL_SIZE_MEDIUM = 254, PL_SIZE_LONG = 255 };
enum { PL_MAX_EXACT_SIZE = 32, PL_MAX_MEDIUM_SIZE = 128 };

typedef struct {
    bool device;
    bool fast;      /* without the checks that the launch has tested for */
    bool ordered;   /* its own loop must run in order */
    bool atomic;    /* contended accums need atomic updates */
    bool shared;    /* on a device, contended buffers have a copy in each group's shared memory */
    bool large;     /* its work repays a longer compilation */
    bool streaming; /* its results are far larger than the caches */
    uint8_t trips;  /* a rounded logarithm of the first axis's trip count, or 0 if the work is small */
    uint8_t sizes[PL_MAX_SIZED];
} pl_variant_key;

typedef struct pl_variant {
    pl_variant_key key;
    struct pl_variant *next;
    const char *failure; /* why it could not be compiled */
    pl_entry *entry;
    pl_lane_outcome lanes;
    int unit; /* pieces are multiples of this many iterations */
    void *device_code;
    pl_grid grid;
    bool raises;
} pl_variant;

typedef struct pl_kernel {
    pl_kernel_plan plan;
    pl_variant *_Atomic variants;
    /* Adds the variant to the list and returns it, or NULL if out of memory. Runs without the host's locks. */
    const pl_variant *(*compile)(struct pl_kernel *, pl_variant_key);
    int fastmath;
    const pl_variant *_Atomic brief; /* see pl_launch_briefly */
} pl_kernel;

/* Loops estimated below this much work stay on the calling thread. */
extern double pl_min_parallel_work;

int pl_rt_launch(pl_frame *frame, int64_t kernel, pl_slot *slots, pl_slot *results);

const pl_variant *pl_kernel_find(const pl_kernel *kernel, pl_variant_key key);
/* These find or compile a variant: the one with this key, and the one that suits a launch. */
const pl_variant *pl_kernel_exact_variant(pl_call *call, pl_kernel *kernel, pl_variant_key key);
const pl_variant *pl_kernel_variant(pl_call *call, pl_kernel *kernel, const pl_slot *slots, pl_variant_key general);
/* The bytes that one private copy of each contended buffer takes, or -1 if some cannot have one. */
int64_t pl_private_bytes(const pl_kernel_plan *plan, const pl_slot *slots);
int pl_launch_on_cpu(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results, pl_outcome *outcome);
/* Runs a few iterations on the calling thread, in the variant that the last such launch found. */
int pl_launch_briefly(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results);
/* Sets the outcome's `fallback`, and changes nothing that matters, if the loop must run on the CPU instead. */
int pl_launch_on_device(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results, pl_outcome *outcome);

/* combine.c */
pl_slot pl_combine_identity(pl_op op, pl_type type);
void pl_combine_elements(pl_op op, pl_type type, void *into, const void *from, int64_t count);
/* Combines rows of carried values pairwise, in an order that depends on their number alone, then with `starts`. */
void pl_combine_rows(const pl_kernel_plan *plan, pl_slot *rows, int64_t count, const pl_slot *starts, pl_slot *results);
