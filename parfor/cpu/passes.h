/* The passes that shape a kernel for the CPU: its chunks, the edges of its rows, and its lanes. */
#pragma once
#include "parfor/passes.h"

/* Returns the number of iterations that every piece must be a multiple of. */
int pl_pass_chunk(pl_ir *ir, pl_value *func);
void pl_pass_split_edges(pl_ir *ir, pl_value *func);

enum { PL_MAX_LANES = 64 };

typedef struct {
    int outermost;   /* the most lanes that the kernel's own loop may get */
    bool replayable; /* errors may be found in any order */
    bool streaming;  /* the results are too large for the caches, so they may bypass them */
} pl_lane_options;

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

void pl_pass_delay_writes(pl_ir *ir, pl_value *func);
