/* The passes that make parfors, join them and turn them into kernels. Each file's header says what its pass needs,
 * what it leaves and why that is safe. engine/pipeline.c gives their order. */
#pragma once
#include "analysis/dependence.h"
#include "opt/passes.h"

void pl_pass_fuse_selections(pl_ir *ir, pl_value *func);
void pl_pass_inline_maps(pl_ir *ir, pl_value *func);
void pl_pass_peel_until_typed(pl_ir *ir, pl_value *func);
void pl_pass_hoist_items(pl_ir *ir, pl_value *func);
void pl_pass_privatise(pl_ir *ir, pl_value *func);
void pl_pass_shadow_sums(pl_ir *ir, pl_value *func);
void pl_pass_prepare_pranges(pl_ir *ir, pl_value *func);
void pl_pass_form_parfors(pl_ir *ir, pl_value *func);
void pl_pass_form_inner_parfors(pl_ir *ir, pl_value *func);
void pl_pass_promote_accums(pl_ir *ir, pl_value *func);
void pl_pass_fuse(pl_ir *ir, pl_value *func);
void pl_pass_schedule_nests(pl_ir *ir, pl_value *func, const pl_machine *machine);
void pl_pass_rotate_buffers(pl_ir *ir, pl_value *func);
void pl_pass_use_stack(pl_ir *ir, pl_value *func);
pl_plan pl_pass_outline(pl_ir *ir, pl_value *func);

/* Rewrites of one loop, which several passes share. */

typedef enum {
    PL_FORM_ANYHOW,
    PL_FORM_IN_ONE_PART,    /* with no replay after it */
    PL_FORM_WITHOUT_ACCUMS, /* the same, and its iterations never meet in memory */
    PL_FORM_MEMORY_PROVED,  /* the caller has shown that they do not, though perhaps in another order than the user's */
    PL_FORM_ONLY_ASK,       /* as in one part, but the loop stays as it is */
} pl_form_mode;
/* Makes a parfor of a loop that is inside no other parfor. Returns NULL, or why it must run in order. */
const char *pl_form_parfor(pl_ir *ir, pl_value *loop, pl_form_mode mode);
void pl_make_sequential(pl_value *parfor);
/* Turns each accum that always reaches one element into a carried value. */
void pl_promote_accums(pl_ir *ir, pl_value *loop);
/* Fuses a parfor into a later one of its region, if that is safe and likely to pay. */
bool pl_fuse_forward(pl_aliases *aliases, pl_value *loop);
/* Moves a loop's allocations into a slab for each worker, and returns the slab's size. */
pl_value *pl_hoist_scratch(pl_ir *ir, pl_value *loop);
/* Adds to the slab those whose size varies up to a small bound, and returns a test before the loop that it does. */
pl_value *pl_hoist_bounded_scratch(pl_ir *ir, pl_value *loop, pl_value **slab);

/* wrap.c. Puts a loop around another, which then yields the new loop's carried values. */
pl_value *pl_put_loop_around(pl_ir *ir, pl_value *inner, pl_op op, pl_value *trips, pl_value **starts, int count);
/* Its first results are those of `steps`. */
pl_value *pl_wrap_in_kernel(pl_ir *ir, pl_value *steps, int flags);

/* Whether a parfor becomes a kernel, rather than staying in its function. */
bool pl_is_outlined(const pl_value *loop);
/* The slots, from `first` on, that are worth compiling in where their values are small. */
pl_ints pl_find_sizes(pl_ir *ir, const pl_value *loop, const pl_values *slots, int first);
