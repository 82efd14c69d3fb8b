/* The rewriting passes. Each file's header says what its pass needs, what it leaves and why that is safe. */
#pragma once
#include "analysis/analysis.h"

void pl_pass_simplify(pl_ir *ir, pl_value *func);
void pl_pass_remove_dead(pl_ir *ir, pl_value *func);
void pl_pass_reuse_loads(pl_ir *ir, pl_value *func);
void pl_pass_forward_stores(pl_ir *ir, pl_value *func);
void pl_pass_inline_maps(pl_ir *ir, pl_value *func);
void pl_pass_form_parfors(pl_ir *ir, pl_value *func);
void pl_pass_form_inner_parfors(pl_ir *ir, pl_value *func);
void pl_pass_fuse(pl_ir *ir, pl_value *func);
void pl_pass_rotate_buffers(pl_ir *ir, pl_value *func);
void pl_pass_use_stack(pl_ir *ir, pl_value *func);
void pl_pass_version_loops(pl_ir *ir, pl_value *func);
void pl_pass_count_references(pl_ir *ir, pl_value *func);
void pl_pass_flatten(pl_ir *ir, pl_value *func);
void pl_pass_unnest(pl_ir *ir, pl_value *func);
void pl_pass_unroll(pl_ir *ir, pl_value *func);
void pl_pass_hoist_reads(pl_ir *ir, pl_value *func);
void pl_pass_delay_writes(pl_ir *ir, pl_value *func);
void pl_pass_add_polls(pl_ir *ir, pl_value *func);

/* Parts of passes that others use. */
void pl_prepare_pranges(pl_ir *ir, pl_value *func);
void pl_promote_accums(pl_ir *ir, pl_value *loop);
/* Fuses a parfor into a later one of its region, if that is safe and likely to pay. */
bool pl_fuse_forward(pl_aliases *aliases, pl_value *loop);
/* Makes a new loop over the first axis, and leaves the others to `loop` inside it. Returns the new loop. */
pl_value *pl_peel_axis(pl_ir *ir, pl_value *loop);
/* Replaces a loop that has a constant trip count by copies of its body. The caller resolves the uses. */
void pl_unroll_loop(pl_ir *ir, pl_value *loop);
/* Removes from a loop the checks that a test before it can cover, and returns that test. */
pl_value *pl_remove_checks(pl_ir *ir, pl_value *loop);
/* Moves a loop's allocations into a slab for each worker, and returns the slab's size. */
pl_value *pl_hoist_scratch(pl_ir *ir, pl_value *loop);
/* Adds to the slab those whose size varies up to a small bound, and returns a test before the loop that it does. */
pl_value *pl_hoist_bounded_scratch(pl_ir *ir, pl_value *loop, pl_value **slab);
/* Whether a parfor becomes a kernel, rather than staying in its function. */
bool pl_is_outlined(const pl_value *loop);

/* The first parameters of every kernel. The starts of its carried values come next, then what it captures. */
enum {
    PL_SLOT_FAST,    /* whether the version without checks may run */
    PL_SLOT_ORDERED, /* whether the iterations must run in order */
    PL_SLOT_WORK,    /* an estimate, in additions */
    PL_SLOT_TRIPS,
    PL_SLOT_SCRATCH, /* bytes for each worker */
    /* Set by the launcher. */
    PL_SLOT_SLAB,
    PL_SLOT_BEGIN, /* CPU: the iterations to run. Device: how the first axis is dealt out; see grid.c */
    PL_SLOT_END,
    PL_SLOT_PARTIALS, /* device: where each group leaves its carried values */
    PL_SLOT_CARRIED,
};

/* Returns the number of iterations that every piece must be a multiple of. */
int pl_pass_chunk(pl_ir *ir, pl_value *func);
void pl_pass_split_edges(pl_ir *ir, pl_value *func);

enum { PL_MAX_LANES = 64 };

typedef struct {
    int outermost;   /* the most lanes that the kernel's own loop may get */
    bool replayable; /* errors may be found in any order */
    bool streaming;  /* the results are too large for the caches, so they may bypass them */
} pl_lane_options;

typedef struct {
    int lanes; /* the most that any loop got */
    int grain; /* those of the kernel's own loop, or 1 */
} pl_lane_outcome;

pl_lane_outcome pl_pass_vectorize(pl_ir *ir, pl_value *func, const pl_machine *machine, pl_lane_options options);

typedef struct {
    const pl_machine *machine;
    const pl_lane_plan *plan;
    bool streaming;
} pl_widening;

/* The caller resolves the uses. */
void pl_widen_loop(pl_ir *ir, pl_value *loop, int lanes, const pl_widening *how);

/* One step of a loop: the lanes under `mask`, from iteration `first` on. */
typedef struct {
    pl_value *first, *mask;
    const pl_value *streamed;
} pl_step;

/* Emits the loop's body for one step, and updates the vectors of its carried values. */
void pl_widen_step(pl_divergence *divergence, const pl_widening *how, const pl_step *step, pl_value **running);

/* A kernel's shape on a device. An extent is high - low, each a slot or, if that is negative, a constant. */
typedef struct {
    int slot;
    int64_t constant;
} pl_operand;

typedef struct {
    int team; /* threads that share one iteration */
    int shared_bytes;
    int rank;
    pl_operand lows[PL_MAX_RANK], highs[PL_MAX_RANK];
} pl_grid;

enum { PL_GROUP_SIZE = 256, PL_WARP_SIZE = 32 };
/* Scratch memory with this immediate lies in the team's part of the group's shared memory. */
enum { PL_SCRATCH_SHARED = 1, PL_TEAM_SHARED_BYTES = 3072 };
void pl_pass_share_rows(pl_ir *ir, pl_value *func);
void pl_pass_collapse(pl_ir *ir, pl_value *func);
void pl_mark_contended(pl_value *loop);
/* A buffer into which each group accumulates through a copy in its shared memory. */
typedef struct {
    int slot, span; /* as in pl_buffer_use */
    pl_op combine;
    pl_type type;
} pl_shared_copy;

typedef struct {
    double trips; /* of the first axis */
    int copy_count;
    const pl_shared_copy *copies;
} pl_grid_options;

/* Bytes of shared memory that a copy takes. */
static inline int64_t pl_shared_copy_bytes(int64_t span)
{
    return (span + 15) & -16;
}

pl_grid pl_pass_grid(pl_ir *ir, pl_value *func, const pl_machine *machine, pl_grid_options options);
pl_value *pl_kernel_loop(pl_value *func);
