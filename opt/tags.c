/* Keeps the types of variables from costing time. Where a variable has one of several numeric types, the front end
 * carries a tag beside it, and writes some code once for each type.
 *
 * Needs:  simplified IR.
 * Leaves: code that came out the same for two types only once, and running extremes that are reductions again.
 *
 * After m = 0.0, the statement m = max(m, x) sets m's tag if x > m. That reads the running value, so the loop would be
 * no reduction. But some x exceeds the running maximum exactly if some x exceeds its start, so the tag can test that.
 */
#include "opt/passes.h"

static bool do_the_same(pl_ir *ir, pl_value *a, pl_value *b)
{
    pl_resolve_all(ir, a);
    pl_resolve_all(ir, b);
    return !(pl_effects(a) & (PL_FX_ESCAPE | PL_FX_ENDS)) && pl_same_code(&(pl_cloner){.ir = ir}, a, b);
}

static void merge_arms(pl_ir *ir, pl_value *choice)
{
    for (pl_value *a, *b; do_the_same(ir, a = choice->regions[0]->first, b = choice->regions[1]->first);) {
        b->forward = a;
        for (int k = 0; k < a->results.count; k++)
            b->results.items[k]->forward = a->results.items[k];
        pl_unlink(a);
        pl_unlink(b);
        pl_at(ir, choice);
        pl_insert(ir, a);
    }
}

static bool is_extreme(pl_op op)
{
    return op == PL_OP_MIN || op == PL_OP_MAX || op == PL_OP_LESSER || op == PL_OP_GREATER;
}

/* The values that a carried one flows into through phis, selects, extremes, `and` and `or`, whatever else uses them. */
static pl_values flow_of(const pl_uses *uses, pl_value *start)
{
    pl_values found = {0};
    PL_PUSH(uses->ir->cx, found, start);
    for (int m = 0; m < found.count; m++) {
        pl_values users = pl_users(uses, found.items[m]);
        for (int u = 0; u < users.count; u++) {
            pl_value *user = users.items[u], *phi = pl_receiver(user, pl_values_find(&user->args, found.items[m]));
            bool passes =
                is_extreme(user->op) || user->op == PL_OP_SELECT || user->op == PL_OP_OR || user->op == PL_OP_AND;
            bool leaves = phi && phi != start && pl_is_loop(phi->owner) && phi->owner->op != PL_OP_LOOP;
            pl_value *next[] = {passes ? user : phi,
                                leaves ? phi->owner->results.items[phi->imm - phi->owner->rank] : NULL};
            for (int k = 0; k < PL_COUNT(next); k++)
                if (next[k] && next[k]->type == start->type && pl_values_find(&found, next[k]) < 0)
                    PL_PUSH(uses->ir->cx, found, next[k]);
        }
    }
    return found;
}

static pl_cloner comparisons_with_start(const pl_uses *uses, pl_value *running, pl_value *start)
{
    pl_ir *ir = uses->ir;
    pl_cloner cloner = {.ir = ir};
    pl_values values = flow_of(uses, running);
    for (int m = 0; m < values.count; m++) {
        pl_values users = pl_users(uses, values.items[m]);
        for (int u = 0; u < users.count; u++) {
            pl_value *test = users.items[u];
            bool first = test->op == PL_OP_LT && pl_arg(test, 0) == values.items[m];
            if (test->op == PL_OP_LT)
                pl_clone_bind(
                    &cloner, test,
                    pl_binary(ir, PL_OP_LT, first ? start : pl_arg(test, 0), first ? pl_arg(test, 1) : start));
        }
    }
    return cloner;
}

/* The loop carries a value at position k, and its tag after it. The change stands only if it gives reductions. */
static void free_extreme(pl_ir *ir, pl_value *loop, int k)
{
    pl_uses uses = pl_uses_within(ir, loop);
    pl_cloner cloner = comparisons_with_start(&uses, pl_carried(loop, k), pl_carried_start(loop, k));
    PL_VEC(pl_value **) changed = {0};
    pl_values before = {0}, web;
    if (!cloner.map.count)
        return;
    pl_values of_tag = flow_of(&uses, pl_carried(loop, k + 1));
    PL_WALK (inst, loop) {
        for (int a = 0; a < inst->args.count; a++) {
            if (pl_values_find(&of_tag, pl_receiver(inst, a)) < 0)
                continue;
            PL_PUSH(ir->cx, changed, &inst->args.items[a]);
            PL_PUSH(ir->cx, before, pl_arg(inst, a));
            inst->args.items[a] = pl_clone_value(&cloner, pl_arg(inst, a));
        }
    }
    uses = pl_uses_within(ir, loop);
    bool reduces = is_extreme(pl_carried_combiner(&uses, loop, k, &web)) && !pl_restarts_at_nans(&web);
    pl_op of_flags = pl_carried_combiner(&uses, loop, k + 1, &web);
    reduces &= of_flags == PL_OP_OR || of_flags == PL_OP_AND;
    for (int n = 0; !reduces && n < changed.count; n++)
        *changed.items[n] = before.items[n];
}

static void free_extremes(pl_ir *ir, pl_value *loop)
{
    for (int k = 0; k + 1 < pl_carried_count(loop); k++) {
        const pl_value *value = pl_carried(loop, k), *tag = pl_carried(loop, k + 1);
        if (tag->flags & PL_FLAG_TAG && value->type != PL_BOOL && value->name == tag->name) {
            pl_index_exits(ir, loop);
            free_extreme(ir, loop, k);
        }
    }
}

void pl_pass_merge_cases(pl_ir *ir, pl_value *func)
{
    pl_values choices = pl_collect(ir, func, PL_OP_IF);
    for (int k = choices.count - 1; k >= 0; k--)
        if (choices.items[k]->flags & PL_FLAG_BY_TYPE)
            merge_arms(ir, choices.items[k]);
    pl_resolve_all(ir, func);
}

void pl_pass_free_extremes(pl_ir *ir, pl_value *func)
{
    PL_WALK (inst, func)
        if (pl_is_loop(inst))
            free_extremes(ir, inst);
}
