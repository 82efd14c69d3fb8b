/* A *workspace* is an array that is made before a loop, so that each iteration need not make its own. Sharing it would
 * keep the iterations in order, so in the trial each allocates one after all. A kernel then takes it from its slab.
 *
 * Safe because each iteration writes every element that it reads beforehand, and nothing outside the loop reads any. */
#include "parfor/schedule/schedule.h"

enum { MAX_WORKSPACE_BYTES = 4 << 20 }; /* each thread gets one */

static bool is_read_outside(const pl_uses *uses, const pl_value *buffer, const pl_value *original, const pl_value *copy)
{
    pl_values arrays = pl_users(uses, buffer);
    for (int k = 0; k < arrays.count; k++) {
        if (arrays.items[k]->op != PL_OP_ARRAY)
            return true;
        pl_values users = pl_users(uses, arrays.items[k]);
        for (int u = 0; u < users.count; u++) {
            const pl_value *user = users.items[u];
            bool is_inside = pl_is_access(user) && (pl_is_within(user, original) || pl_is_within(user, copy));
            if (!is_inside && user->op != PL_OP_STORE)
                return true;
        }
    }
    return false;
}

/* The accesses to a buffer, if all go through one array at indices that are the same in each iteration. Else none. */
static pl_values accesses_to(pl_nest *nest, const pl_accesses *all, const pl_access *first)
{
    pl_values found = {0};
    for (const pl_access *a = all->items; a < all->items + all->count; a++) {
        if (a->buffer != first->buffer)
            continue;
        if (!a->array || a->array != first->array || pl_varies(&nest->scope, a->array) || (a < first && a->writes))
            return (pl_values){0};
        PL_PUSH(nest->ir->cx, found, a->inst);
    }
    return found;
}

static bool may_be_a_workspace(pl_nest *nest, const pl_access *a)
{
    if (a->inst->op != PL_OP_STORE || a->buffer->op != PL_OP_ALLOC || pl_may_overlap_itself(a->array))
        return false;
    for (int axis = 0; axis < pl_array_rank(a->array); axis++)
        if (pl_mentions(nest->ir, pl_arg(a->inst, 1 + axis), nest->loop->params.items[0]))
            return false;
    return true;
}

void pl_give_own_workspaces(pl_trial *trial, pl_value *original)
{
    pl_ir *ir = trial->ir;
    pl_value *loop = trial->loop, *func = pl_enclosing_op(loop, PL_OP_FUNC);
    pl_aliases aliases = pl_aliases_of(ir, loop);
    pl_accesses all = pl_accesses_of(&aliases, loop);
    pl_nest nest = pl_nest_of(ir, loop, false);
    pl_uses uses = {0};
    pl_values shared = {0};
    for (const pl_access *a = all.items; a < all.items + all.count && !trial->leaves_from; a++) {
        pl_values accesses = may_be_a_workspace(&nest, a) ? accesses_to(&nest, &all, a) : (pl_values){0};
        if (accesses.count && !uses.ir) {
            pl_resolve_all(ir, func);
            uses = pl_uses_within(ir, func);
        }
        if (!accesses.count || is_read_outside(&uses, a->buffer, original, loop))
            continue;
        pl_value *own = pl_written_first_when(&nest, &accesses);
        if (pl_is(own, 0))
            continue;
        own = pl_and(ir, own, pl_binary(ir, PL_OP_LE, pl_arg(a->buffer, 0), pl_int(ir, MAX_WORKSPACE_BYTES)));
        trial->condition = pl_and(ir, trial->condition, own);
        PL_PUSH(ir->cx, shared, a->buffer);
    }
    if (!shared.count)
        return;
    pl_cloner cloner = {.ir = ir};
    pl_at(ir, loop->regions[0]->first);
    for (int k = 0; k < shared.count; k++)
        pl_clone_bind(&cloner, shared.items[k], pl_emit(ir, PL_OP_ALLOC, PL_BUF, 0, 1, shared.items[k]->args.items));
    pl_substitute(&cloner, loop);
    pl_trial_tidy(trial);
}
