/* The passes that know nothing of threads. Each file's header says what its pass needs, what it leaves and why that
 * is safe. engine/pipeline.c gives their order. */
#pragma once
#include "analysis/cost/cost.h"
#include "ir/kernel.h"

void pl_pass_drop_overflow_checks(pl_ir *ir, pl_value *func);
void pl_pass_merge_cases(pl_ir *ir, pl_value *func);
void pl_pass_free_extremes(pl_ir *ir, pl_value *func);
void pl_pass_simplify(pl_ir *ir, pl_value *func);
void pl_pass_remove_dead(pl_ir *ir, pl_value *func);
void pl_pass_reuse_loads(pl_ir *ir, pl_value *func);
void pl_pass_forward_stores(pl_ir *ir, pl_value *func);
void pl_pass_version_loops(pl_ir *ir, pl_value *func);
void pl_pass_drop_guarded_checks(pl_ir *ir, pl_value *func);
void pl_pass_count_references(pl_ir *ir, pl_value *func);
void pl_pass_flatten(pl_ir *ir, pl_value *func);
void pl_pass_unnest(pl_ir *ir, pl_value *func);
void pl_pass_unroll(pl_ir *ir, pl_value *func);
void pl_pass_sink_updates(pl_ir *ir, pl_value *func);
void pl_pass_hoist_reads(pl_ir *ir, pl_value *func);
void pl_pass_keep_in_registers(pl_ir *ir, pl_value *func);
void pl_pass_narrow(pl_ir *ir, pl_value *func);
void pl_pass_add_polls(pl_ir *ir, pl_value *func);

/* Rewrites of one loop, which several passes share. */

/* Makes a new loop over the first axis, and leaves the others to `loop` inside it. Returns the new loop. */
pl_value *pl_peel_axis(pl_ir *ir, pl_value *loop);
/* Moves the last axis of a parfor without carried values into a new one inside it, which it returns. */
pl_value *pl_split_last_axis(pl_ir *ir, pl_value *loop);
/* Puts a plain loop with so many trips around an instruction that has no results, and returns it. */
pl_value *pl_wrap_in_loop(pl_ir *ir, pl_value *inst, pl_value *trips);
/* Keeps a loop's first axis within these bounds too. */
void pl_clip_loop(pl_ir *ir, pl_value *loop, pl_value *low, pl_value *high);
/* Replaces a loop that has a constant trip count by copies of its body. The caller resolves the uses. */
void pl_unroll_loop(pl_ir *ir, pl_value *loop);
/* Removes from a loop the checks that a test before it can cover, and returns that test. */
pl_value *pl_remove_checks(pl_ir *ir, pl_value *loop);
