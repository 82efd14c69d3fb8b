/* Puts a sequential loop inside a parfor of one iteration, so that outlining makes a kernel of it. */
#include "parfor/passes.h"

pl_value *pl_put_loop_around(pl_ir *ir, pl_value *inner, pl_op op, pl_value *trips, pl_value **starts, int count)
{
    pl_at(ir, inner);
    pl_value *outer = pl_emit_loop(ir, op, 1, NULL, &trips);
    for (int k = 0; k < count; k++)
        pl_add_carried(ir, outer, starts[k]);
    pl_unlink(inner);
    pl_at_end(ir, outer->regions[0]);
    pl_insert(ir, inner);
    pl_close(ir, outer, count, inner->results.items);
    return outer;
}

/* The parfor hands the loop's results on as "last values", which need a stamp. */
pl_value *pl_wrap_in_kernel(pl_ir *ir, pl_value *steps, int flags)
{
    int count = pl_carried_count(steps), starts = 2 * steps->rank;
    pl_value *kernel = pl_put_loop_around(ir, steps, PL_OP_PARFOR, pl_int(ir, 1), steps->args.items + starts, count);
    for (int k = 0; k < count; k++) {
        pl_carried(kernel, k)->combine = PL_OP_SELECT;
        pl_carried(kernel, k)->partner = count - k;
    }
    if (count) {
        pl_add_carried(ir, kernel, pl_int(ir, -1))->combine = PL_OP_MAX;
        PL_PUSH(ir->cx, kernel->regions[0]->last->args, pl_int(ir, 0));
    }
    kernel->flags = PL_FLAG_PLAIN | flags;
    PL_WALK (inst, kernel)
        if (inst->op == PL_OP_PARFOR)
            pl_story_merge(ir, kernel, inst);
    pl_story_note(ir, kernel, "a sequential loop of short steps, as one kernel");
    return kernel;
}
