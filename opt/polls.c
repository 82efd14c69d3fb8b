/* Makes the loops that may run long look for an interrupt now and then. */
#include "opt/passes.h"

static bool in_scope(void *scope, pl_value *v)
{
    return pl_varies(scope, v);
}

/* Such a loop ends soon enough, as memory does. */
static bool walks_through_memory(pl_ir *ir, const pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    PL_WALK (inst, loop) {
        bool access = (inst->op == PL_OP_READ || inst->op == PL_OP_WRITE) && pl_arg(inst, 1)->lanes == 1;
        const pl_value *slope = access ? pl_slope(ir, pl_arg(inst, 1), loop->params.items[0], in_scope, &scope) : NULL;
        if (slope && !pl_is(slope, 0))
            return true;
    }
    return false;
}

/* Whether an element moves on with a counter, even if that counts from the array's end. */
static bool follows(pl_scope *scope, pl_value *element, const pl_value *counter)
{
    pl_linear sum = pl_linear_of(scope->ir, element);
    pl_value *moving = NULL;
    for (const pl_term *term = sum.terms.items; term < sum.terms.items + sum.terms.count; term++) {
        if (pl_varies(scope, term->atom) && moving)
            return false;
        moving = pl_varies(scope, term->atom) ? term->atom : moving;
    }
    bool wraps = moving && moving->op == PL_OP_WRAP && !pl_varies(scope, pl_arg(moving, 1));
    return wraps ? follows(scope, pl_arg(moving, 0), counter) : moving == counter;
}

/* The same for a while loop that adds a constant to a counter in each iteration. */
static bool steps_through_memory(pl_ir *ir, pl_value *loop)
{
    const pl_value *again = loop->regions[0]->last;
    pl_scope scope = {.ir = ir, .root = loop};
    pl_index_exits(ir, loop);
    for (int k = 0; loop->exits.count == 1 && loop->exits.items[0] == again && k < pl_carried_count(loop); k++) {
        pl_value *counter = pl_carried(loop, k);
        if (counter->type != PL_I64 || counter->lanes > 1)
            continue;
        pl_linear step = pl_linear_of(ir, pl_sub(ir, pl_arg(again, k), counter));
        PL_EACH (inst, loop->regions[0]) {
            bool access = (inst->op == PL_OP_READ || inst->op == PL_OP_WRITE) && pl_arg(inst, 1)->lanes == 1;
            if (access && !step.terms.count && step.constant && !pl_varies(&scope, pl_arg(inst, 0)) &&
                follows(&scope, pl_arg(inst, 1), counter))
                return true;
        }
    }
    return false;
}

static bool may_take_long(pl_ir *ir, pl_value *loop, int depth)
{
    bool is_leaf = !pl_contains_loop(loop) && !pl_contains_op(loop, PL_OP_CALL) && !pl_contains_op(loop, PL_OP_SERVICE);
    if (loop->op == PL_OP_LOOP && is_leaf && !pl_contains_op(loop, PL_OP_LAUNCH) && steps_through_memory(ir, loop))
        return false;
    if (loop->op == PL_OP_LOOP || pl_contains_op(loop, PL_OP_LAUNCH))
        return true;
    if (depth < 2 && (pl_contains_loop(loop) || pl_contains_op(loop, PL_OP_CALL)))
        return true;
    const pl_value *high = pl_loop_high(loop, 0);
    return !(pl_is_const(high) && high->imm < 1 << 24) && !pl_contains_loop(loop) && !walks_through_memory(ir, loop);
}

/* Returns whether every outermost loop of the region has a poll. All of a function's polls count down together, so a
 * loop around such loops need not allow for their iterations. */
static bool poll_in(pl_ir *ir, pl_region *region, int depth)
{
    pl_guard_stack(ir->cx);
    bool all_count = true;
    PL_EACH (inst, region) {
        bool polls = pl_is_loop(inst) && may_take_long(ir, inst, depth), inner_count = true;
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            inner_count &= poll_in(ir, inst->regions[k], depth + (pl_is_loop(inst) && !(inst->flags & PL_FLAG_SOLO)));
        if (polls) {
            pl_at(ir, inst->regions[0]->first);
            bool brief = inner_count && !pl_contains_op(inst, PL_OP_LAUNCH) && !pl_contains_op(inst, PL_OP_CALL);
            pl_emit(ir, PL_OP_POLL, PL_VOID, brief ? 1 : PL_POLL_INTERVAL / 16, 0, NULL);
        }
        all_count &= pl_is_loop(inst) ? polls : inner_count;
    }
    return all_count;
}

void pl_pass_add_polls(pl_ir *ir, pl_value *func)
{
    poll_in(ir, func->regions[0], 0);
}
