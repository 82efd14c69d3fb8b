/* Collapses a kernel's nest of parfors into one loop over several axes, so that a device has enough threads.
 *
 * Safe because the iterations of a parfor may run in any order, once its accums are atomic. */
#include "parfor/gpu/passes.h"

static bool is_known_at_launch(const pl_value *v)
{
    return pl_is_const(v) || (v->op == PL_OP_PARAM && v->owner->op == PL_OP_FUNC);
}

/* The parfor that makes up the rest of the loop's body after some loads, if it can become more axes of the loop. */
static pl_value *collapsible(pl_aliases *aliases, pl_value *loop)
{
    pl_value *exit = loop->regions[0]->last, *inner = exit->prev;
    int count = pl_carried_count(loop);
    if (!inner || inner->op != PL_OP_PARFOR || exit->op != PL_OP_EXIT || pl_carried_count(inner) != count ||
        loop->rank + inner->rank > 8)
        return NULL;
    for (int k = 0; k < 2 * inner->rank; k++)
        if (!is_known_at_launch(pl_arg(inner, k)))
            return NULL;
    for (int k = 0; k < count; k++)
        if (pl_carried_start(inner, k) != pl_carried(loop, k) || pl_arg(exit, k) != inner->results.items[k] ||
            pl_carried(loop, k)->partner)
            return NULL;
    pl_accesses accesses = pl_accesses_of(aliases, inner);
    for (const pl_value *inst = inner->prev; inst; inst = inst->prev)
        if (inst->op != PL_OP_LOAD || pl_may_write(aliases, &accesses, pl_arg(pl_arg(inst, 0), 0)))
            return NULL;
    return inner;
}

void pl_mark_contended(pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_ACCUM || inst->op == PL_OP_UPDATE)
            inst->flags |= PL_FLAG_CONTENDED;
}

static pl_value *absorb(pl_ir *ir, pl_value *loop, pl_value *inner)
{
    pl_value *lows[PL_MAX_RANK], *highs[PL_MAX_RANK];
    int rank = loop->rank + inner->rank;
    for (int axis = 0; axis < rank; axis++) {
        lows[axis] = axis < loop->rank ? pl_loop_low(loop, axis) : pl_loop_low(inner, axis - loop->rank);
        highs[axis] = axis < loop->rank ? pl_loop_high(loop, axis) : pl_loop_high(inner, axis - loop->rank);
    }
    pl_at(ir, loop);
    pl_value *whole = pl_emit_loop(ir, PL_OP_PARFOR, rank, lows, highs);
    whole->flags = loop->flags;
    pl_cloner cloner = {.ir = ir};
    for (int axis = 0; axis < rank; axis++)
        pl_clone_bind(&cloner, axis < loop->rank ? loop->params.items[axis] : inner->params.items[axis - loop->rank],
                      whole->params.items[axis]);
    for (int k = 0; k < pl_carried_count(loop); k++) {
        pl_value *param = pl_add_carried_like(ir, whole, pl_carried_start(loop, k), pl_carried(loop, k));
        pl_clone_bind(&cloner, pl_carried(inner, k), param);
        loop->results.items[k]->forward = whole->results.items[k];
    }
    pl_mark_contended(inner);
    pl_at_end(ir, whole->regions[0]);
    for (pl_value *inst = loop->regions[0]->first; inst != inner; inst = inst->next)
        pl_clone_inst(&cloner, inst);
    pl_values next = pl_clone_body(&cloner, inner);
    pl_close(ir, whole, next.count, next.items);
    pl_unlink(loop);
    return whole;
}

/* Whether all that a loop writes are accums, at elements that this index does not choose. */
static bool sums_over(pl_ir *ir, const pl_value *loop, const pl_value *index)
{
    PL_WALK (inst, loop) {
        if (pl_own_effects(inst) & PL_FX_WRITE && inst->op != PL_OP_ACCUM)
            return false;
        for (int k = 0; inst->op == PL_OP_ACCUM && k < inst->args.count - 1; k++)
            if (pl_mentions(ir, pl_arg(inst, k), index))
                return false;
    }
    return pl_contains_op(loop, PL_OP_ACCUM);
}

/* In a matrix product's i, k, j order, a thread for each k would update memory atomically. So k goes inside. */
static void move_sum_inwards(pl_aliases *aliases, pl_value *func, pl_value *loop)
{
    pl_ir *ir = aliases->ir;
    pl_value *inner = loop->rank == 1 ? collapsible(aliases, loop) : NULL;
    if (!inner || inner->rank != 1 || !sums_over(ir, inner, loop->params.items[0]))
        return;
    pl_value *both = absorb(ir, loop, inner), **bounds = both->args.items, **indices = both->params.items;
    pl_resolve_all(ir, func);
    pl_set_args(ir, both, both->args.count, bounds);
    both->params.items = pl_copy(ir->cx, indices, sizeof *indices * (size_t)both->params.count);
    for (int axis = 0; axis < 2; axis++) {
        both->args.items[axis] = bounds[1 - axis];
        both->args.items[2 + axis] = bounds[3 - axis];
        both->params.items[axis] = indices[1 - axis];
        both->params.items[axis]->imm = axis;
    }
    pl_peel_axis(ir, both);
    pl_resolve_all(ir, func);
    pl_promote_accums(ir, both);
}

void pl_pass_collapse(pl_ir *ir, pl_value *func)
{
    pl_aliases aliases = pl_aliases_of(ir, func);
    for (pl_value *inner; (inner = collapsible(&aliases, pl_kernel_loop(func)));) {
        move_sum_inwards(&aliases, func, inner);
        inner = collapsible(&aliases, pl_kernel_loop(func));
        if (inner)
            absorb(ir, pl_kernel_loop(func), inner);
        pl_resolve_all(ir, func);
    }
}
