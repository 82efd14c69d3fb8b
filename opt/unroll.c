/* Unrolling: a short loop with a constant trip count becomes copies of its body. The cost model says which.
 *
 * Safe because the copies run in the order of the iterations. */
#include "opt/passes.h"

void pl_unroll_loop(pl_ir *ir, pl_value *loop)
{
    int count = pl_carried_count(loop);
    pl_value **running = pl_copy(ir->cx, loop->args.items + 2 * loop->rank, sizeof *running * (size_t)count);
    int64_t trips = 1;
    for (int axis = 0; axis < loop->rank; axis++) {
        PL_ASSERT(ir->cx, pl_is_const(pl_loop_trips(ir, loop, axis)));
        trips *= pl_loop_trips(ir, loop, axis)->imm;
    }
    for (int64_t trip = 0; trip < trips; trip++) {
        pl_cloner cloner = {.ir = ir};
        int64_t rest = trip;
        for (int axis = loop->rank - 1; axis >= 0; axis--) {
            int64_t extent = pl_loop_trips(ir, loop, axis)->imm;
            pl_clone_bind(&cloner, loop->params.items[axis],
                          pl_add(ir, pl_loop_low(loop, axis), pl_int(ir, rest % extent)));
            rest /= extent;
        }
        for (int k = 0; k < count; k++)
            pl_clone_bind(&cloner, pl_carried(loop, k), running[k]);
        pl_at(ir, loop);
        running = pl_clone_body(&cloner, loop).items;
    }
    for (int k = 0; k < count; k++)
        loop->results.items[k]->forward = running[k];
    pl_unlink(loop);
}

static void unroll_in(pl_ir *ir, pl_region *region)
{
    pl_guard_stack(ir->cx);
    PL_EACH_SAFE (inst, region) {
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            unroll_in(ir, inst->regions[k]);
        if (!pl_is_loop(inst) || inst->flags & PL_FLAG_KERNEL)
            continue;
        pl_resolve_all(ir, inst);
        if (pl_unrolls(ir, inst))
            pl_unroll_loop(ir, inst);
    }
}

void pl_pass_unroll(pl_ir *ir, pl_value *func)
{
    unroll_in(ir, func->regions[0]);
    pl_resolve_all(ir, func);
}
