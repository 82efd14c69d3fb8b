/* Interchange: the loops in a loop's body, which all cover one space, become a single loop around it.
 *
 *     for k:                              parfor i:
 *         for i: c[i, k] = ...      ->        for k:
 *         for i: x[i, k] = ...                    c[i, k] = ...; x[i, k] = ...
 *
 * Safe because each i still sees its statements in their old order, and different ones are proved never to meet. */
#include "parfor/schedule/schedule.h"

static bool same_space(const pl_value *a, const pl_value *b)
{
    bool same = a->rank == b->rank;
    for (int k = 0; same && k < 2 * a->rank; k++)
        same = pl_arg(a, k) == pl_arg(b, k);
    return same;
}

/* The first of the inner loops, if all else in the body only reads and could be repeated for each of their indices. */
static pl_value *inner_space(pl_ir *ir, pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    pl_value *first = NULL;
    PL_EACH (inst, loop->regions[0]) {
        bool counts = (inst->op == PL_OP_FOR || inst->op == PL_OP_PARFOR) && !pl_carried_count(inst);
        first = first ?: counts ? inst : NULL;
        if (counts ? !same_space(first, inst) || pl_effects(inst) & PL_FX_ESCAPE : inst->op != PL_OP_LOAD && inst->next)
            return NULL;
    }
    for (int k = 0; first && k < 2 * first->rank; k++)
        if (pl_varies(&scope, pl_arg(first, k)))
            return NULL;
    return pl_carried_count(loop) ? NULL : first;
}

bool pl_walks_across_rows(pl_ir *ir, pl_value *loop)
{
    const pl_value *inner = inner_space(ir, loop);
    return inner && !pl_contains_loop(inner) &&
           pl_walks_better(ir, loop, loop->params.items[loop->rank - 1], inner->params.items[inner->rank - 1]);
}

bool pl_schedule_inner_outermost(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_value *loop = trial->loop, *space = inner_space(ir, loop);
    if (!space || pl_is_short_loop(ir, space))
        return false;
    pl_at(ir, loop);
    pl_value *outer = pl_trial_emit_loop(trial, space->rank, space->args.items, space->args.items + space->rank);
    pl_at_end(ir, outer->regions[0]);
    pl_value *inner = pl_trial_emit_loop(trial, loop->rank, loop->args.items, loop->args.items + loop->rank);
    pl_cloner cloner = {.ir = ir};
    for (int axis = 0; axis < loop->rank; axis++)
        pl_clone_bind(&cloner, loop->params.items[axis], inner->params.items[axis]);
    pl_at_end(ir, inner->regions[0]);
    for (pl_value *inst = loop->regions[0]->first; inst->next; inst = inst->next) {
        for (int axis = 0; axis < inst->rank; axis++)
            pl_clone_bind(&cloner, inst->params.items[axis], outer->params.items[axis]);
        if (!pl_is_loop(inst)) {
            pl_clone_inst(&cloner, inst);
            continue;
        }
        pl_clone_body(&cloner, inst);
        pl_story_merge(ir, outer, inst);
        outer->flags |= inst->flags & PL_FLAG_THREADED;
    }
    pl_close(ir, inner, 0, NULL);
    pl_close(ir, outer, 0, NULL);
    if (pl_trial_form(trial, outer, PL_FORM_WITHOUT_ACCUMS)) {
        pl_unlink(outer);
        return false;
    }
    trial->condition = pl_and(ir, trial->condition, pl_has_trips(ir, outer, PL_FEW_TRIPS));
    pl_story_note(ir, outer, "interchanged: the inner loop became the outer, parallel one");
    pl_trial_replace(trial, outer);
    return true;
}
