/* Reshapes the pranges that the contract wants parallel but that are not plain accumulations as they stand.
 *
 * Needs:  what forming parfors does, just before which it runs.
 * Leaves: the same results from a prange that can be parallel, perhaps followed by a plain copy with little to do. */
#include "parfor/conflicts.h"

pl_value *pl_plain_copy_after(pl_ir *ir, pl_value *loop)
{
    pl_cloner cloner = {.ir = ir};
    pl_after(ir, loop);
    pl_value *copy = pl_clone_inst(&cloner, loop);
    for (pl_value *inst = copy; inst; inst = pl_walk_next(copy, inst))
        if (pl_is_loop(inst))
            inst->flags = (inst->flags & PL_FLAG_LIBRARY) | PL_FLAG_COLD;
    pl_swap_results(loop, copy);
    return copy;
}

static bool is_overwritten_array(const pl_uses *uses, const pl_value *carried)
{
    return carried->type == PL_BUF && !pl_users(uses, carried).count;
}

/* An array that every iteration assigns to a name is that of the last one, which therefore runs apart. */
static void peel_last_iteration(pl_ir *ir, pl_value *loop, const pl_uses *uses)
{
    bool wanted = false;
    for (int k = 0; k < pl_carried_count(loop); k++)
        wanted |= is_overwritten_array(uses, pl_carried(loop, k));
    if (!wanted || loop->rank != 1)
        return;
    pl_value *tail = pl_plain_copy_after(ir, loop), *low = pl_loop_low(loop, 0), *high = pl_loop_high(loop, 0);
    pl_value *last = pl_select(ir, pl_binary(ir, PL_OP_LT, low, high), pl_sub(ir, high, pl_int(ir, 1)), high);
    loop->args.items[1] = tail->args.items[0] = last;
    for (int k = pl_carried_count(loop) - 1; k >= 0; k--) {
        if (is_overwritten_array(uses, pl_carried(loop, k)))
            pl_remove_phi(loop, k);
        else
            tail->args.items[2 + k] = loop->results.items[k];
    }
}

static bool can_run_again(pl_aliases *aliases, pl_value *loop)
{
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    for (int k = 0; k < accesses.count; k++)
        if (accesses.items[k].reads && pl_may_write(aliases, &accesses, accesses.items[k].buffer))
            return false;
    return !pl_acts_outside(loop);
}

static pl_value *letting_nans_win(pl_cloner *cloner, const pl_values *web, pl_value *v)
{
    if (!pl_is_pure(v) || pl_values_find(web, v) < 0 || pl_map_get(&cloner->map, v))
        return pl_clone_value(cloner, v);
    pl_guard_stack(cloner->ir->cx);
    pl_value *a = letting_nans_win(cloner, web, pl_arg(v, v->args.count - 2));
    pl_value *b = letting_nans_win(cloner, web, pl_last_arg(v));
    if (v->op != PL_OP_SELECT)
        pl_clone_bind(cloner, v, pl_binary(cloner->ir, v->op == PL_OP_LESSER ? PL_OP_MIN : PL_OP_MAX, a, b));
    return pl_clone_value(cloner, v);
}

/* Without NaNs, m = max(x, m) is NumPy's maximum. That tells whether there was one, and then the loop runs again. */
static bool replay_after_nans(pl_aliases *aliases, pl_value *loop, const pl_uses *uses)
{
    pl_ir *ir = aliases->ir;
    pl_cloner cloner = {.ir = ir};
    pl_ints restarting = {0};
    for (int k = 0; k < pl_carried_count(loop); k++) {
        pl_values web = {0};
        if (!pl_carried_combiner(uses, loop, k, &web) || !pl_restarts_at_nans(&web))
            continue;
        PL_PUSH(ir->cx, restarting, k);
        for (int m = 0; m < web.count; m++)
            letting_nans_win(&cloner, &web, web.items[m]);
    }
    if (!restarting.count || !can_run_again(aliases, loop))
        return false;
    pl_value *replay = pl_plain_copy_after(ir, loop), *met_one = pl_bool(ir, false);
    pl_substitute(&cloner, loop);
    for (int k = 0; k < restarting.count; k++) {
        pl_value *result = loop->results.items[restarting.items[k]];
        met_one = pl_or(ir, met_one, pl_binary(ir, PL_OP_NE, result, result));
    }
    pl_wrap_in_if(ir, replay, met_one, loop->results.items);
    return true;
}

static bool only_loads(const pl_region *arm)
{
    const pl_value *inst = arm->first;
    while (inst->op == PL_OP_LOAD)
        inst = inst->next;
    return inst->op == PL_OP_EXIT && inst->owner == arm->owner;
}

/* `ok = ok and a[i] > 0` branches on the running value. Loading either way makes it `ok &= ...`. */
static bool evaluate_both_sides(pl_ir *ir, const pl_value *loop, pl_value *choice)
{
    pl_value *flag = pl_arg(choice, 0);
    if (pl_values_find(&loop->params, flag) < 0 || choice->results.count != 1 ||
        choice->results.items[0]->type != PL_BOOL || !only_loads(choice->regions[0]) || !only_loads(choice->regions[1]))
        return false;
    pl_at(ir, choice);
    for (int arm = 0; arm < 2; arm++)
        pl_move_body(ir, choice->regions[arm]);
    choice->results.items[0]->forward =
        pl_select(ir, flag, pl_arg(choice->regions[0]->last, 0), pl_arg(choice->regions[1]->last, 0));
    pl_unlink(choice);
    return true;
}

/* `if x > best[k]: best[k] = x` is `best[k] = max(best[k], x)`, where nothing else looks at the old element. */
static void store_the_extreme(pl_ir *ir, const pl_uses *uses, pl_value *choice)
{
    pl_value *test = pl_arg(choice, 0), *store = choice->regions[0]->first;
    if (test->op != PL_OP_LT || choice->results.count || store->op != PL_OP_STORE || store->next->op != PL_OP_EXIT ||
        store->next->owner != choice || choice->regions[1]->first->op != PL_OP_EXIT ||
        choice->regions[1]->first->owner != choice || pl_values_find(&test->args, pl_last_arg(store)) < 0)
        return;
    pl_value *value = pl_last_arg(store), *old = pl_arg(test, pl_arg(test, 0) == value);
    if (old->op != PL_OP_LOAD || old->parent != choice->parent || !pl_same_element(old, store) ||
        pl_users(uses, old).count != 1 || pl_users(uses, test).count != 1)
        return;
    for (const pl_value *between = old; between != choice; between = between->next)
        if (pl_effects(between) & PL_FX_WRITE)
            return;
    store->args.items[store->args.count - 1] = pl_select(ir, test, value, old);
    pl_at(ir, choice);
    pl_move_body(ir, choice->regions[0]);
    pl_unlink(choice);
}

static void straighten_branches(pl_ir *ir, pl_value *loop)
{
    pl_values choices = pl_collect(ir, loop, PL_OP_IF);
    pl_uses uses = choices.count ? pl_uses_within(ir, loop) : (pl_uses){0};
    for (int k = 0; k < choices.count; k++)
        if (!evaluate_both_sides(ir, loop, choices.items[k]))
            store_the_extreme(ir, &uses, choices.items[k]);
    pl_resolve_all(ir, loop);
}

static bool is_outermost_prange(const pl_value *loop)
{
    for (const pl_value *at = pl_enclosing(loop); at; at = pl_enclosing(at))
        if (at->op == PL_OP_PARFOR || at->flags & PL_FLAG_PROMISED)
            return false;
    return pl_is_users_prange(loop);
}

void pl_pass_prepare_pranges(pl_ir *ir, pl_value *func)
{
    if (func->imm != 0) /* a recursive helper starts no threads */
        return;
    pl_values loops = pl_collect(ir, func, PL_OP_FOR);
    for (int k = 0; k < loops.count; k++) {
        pl_value *loop = loops.items[k];
        if (!is_outermost_prange(loop) || pl_effects(loop) & PL_FX_ESCAPE)
            continue;
        straighten_branches(ir, loop);
        if (!pl_carried_count(loop))
            continue;
        pl_aliases aliases = pl_aliases_of(ir, func);
        pl_index_exits(ir, loop);
        pl_uses uses = pl_uses_within(ir, loop);
        if (!replay_after_nans(&aliases, loop, &uses))
            peel_last_iteration(ir, loop, &uses);
    }
}
