/* Unnesting: a loop over several axes becomes a nest of loops over one axis each.
 *
 * Leaves: no such loop, except a kernel's own, which the launcher divides.
 * Safe because the iterations keep their row-major order. */
#include "opt/passes.h"

pl_value *pl_peel_axis(pl_ir *ir, pl_value *loop)
{
    PL_ASSERT(ir->cx, loop->rank > 1);
    pl_at(ir, loop);
    pl_value *outer = pl_emit_loop(ir, loop->op, 1, loop->args.items, loop->args.items + loop->rank);
    outer->flags = loop->flags;
    loop->flags &= ~PL_FLAG_KERNEL;
    loop->params.items[0]->forward = outer->params.items[0];
    pl_values args = {0};
    for (int k = 1; k < loop->args.count; k++) {
        int carried = k - 2 * loop->rank;
        pl_value *arg = pl_arg(loop, k);
        if (carried >= 0 && carried < pl_carried_count(loop))
            arg = pl_add_carried_like(ir, outer, arg, pl_carried(loop, carried));
        if (k != loop->rank)
            PL_PUSH(ir->cx, args, arg);
    }
    loop->args = args;
    loop->rank--;
    loop->params = (pl_values){loop->params.items + 1, loop->params.count - 1, loop->params.count - 1};
    for (int k = 0; k < loop->params.count; k++)
        loop->params.items[k]->imm = k;
    pl_swap_results(outer, loop);
    pl_unlink(loop);
    pl_at_end(ir, outer->regions[0]);
    pl_insert(ir, loop);
    pl_close(ir, outer, loop->results.count, loop->results.items);
    return outer;
}

void pl_pass_unnest(pl_ir *ir, pl_value *func)
{
    PL_WALK (inst, func)
        if (pl_is_loop(inst) && inst->rank > 1 && !(inst->flags & PL_FLAG_KERNEL))
            inst = pl_peel_axis(ir, inst);
    pl_resolve_all(ir, func);
}

void pl_clip_loop(pl_ir *ir, pl_value *loop, pl_value *low, pl_value *high)
{
    PL_ASSERT(ir->cx, pl_is_loop(loop) && loop->rank > 0);
    loop->args.items[0] = pl_binary(ir, PL_OP_MAX, pl_loop_low(loop, 0), low);
    loop->args.items[loop->rank] = pl_binary(ir, PL_OP_MIN, pl_loop_high(loop, 0), high);
}

pl_value *pl_split_last_axis(pl_ir *ir, pl_value *loop)
{
    PL_ASSERT(ir->cx, loop->op == PL_OP_PARFOR && loop->rank > 1 && !pl_carried_count(loop));
    int last = loop->rank - 1;
    pl_value *low = pl_loop_low(loop, last), *high = pl_loop_high(loop, last);
    pl_index_exits(ir, loop);
    pl_at(ir, loop);
    pl_value *inner = pl_emit_loop(ir, PL_OP_PARFOR, 1, &low, &high);
    pl_region *body = loop->regions[0];
    pl_unlink(inner);
    inner->flags = loop->flags & ~PL_FLAG_KERNEL;
    (loop->regions[0] = inner->regions[0])->owner = loop;
    (inner->regions[0] = body)->owner = inner;
    for (int e = 0; e < loop->exits.count; e++)
        loop->exits.items[e]->owner = inner;
    loop->params.items[last]->forward = inner->params.items[0];
    pl_values args = {0};
    for (int k = 0; k < loop->args.count; k++)
        if (k != last && k != loop->rank + last)
            PL_PUSH(ir->cx, args, pl_arg(loop, k));
    loop->args = args;
    loop->params.count = loop->rank = last;
    pl_at_end(ir, loop->regions[0]);
    pl_insert(ir, inner);
    pl_close(ir, loop, 0, NULL);
    pl_resolve_all(ir, loop);
    return inner;
}

pl_value *pl_wrap_in_loop(pl_ir *ir, pl_value *inst, pl_value *trips)
{
    PL_ASSERT(ir->cx, !inst->results.count && inst->type == PL_VOID);
    pl_at(ir, inst);
    pl_value *loop = pl_emit_loop(ir, PL_OP_FOR, 1, NULL, &trips);
    pl_unlink(inst);
    pl_at_end(ir, loop->regions[0]);
    pl_insert(ir, inst);
    pl_close(ir, loop, 0, NULL);
    return loop;
}
