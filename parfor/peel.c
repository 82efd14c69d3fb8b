/* Runs the first iterations of a prange in order, until its variables have their final types.
 *
 * After `best = -math.inf`, `best = max(best, a[i])` on integers compares floats at first and integers from then on.
 * That is no reduction, but the rest of the loop is one:
 *     while i < n and best is still a float: the body; i += 1
 *     for i in prange(i, n): the body, with best an integer
 *
 * Needs:  simplified IR, before parfors are formed.
 * Leaves: a cold loop before each prange that this makes parallel.
 * Safe because the second loop is used only if its body, given the final types, keeps them. */
#include "parfor/conflicts.h"

static bool is_tag(const pl_value *loop, int k)
{
    return k < pl_carried_count(loop) && pl_carried(loop, k)->flags & PL_FLAG_TAG;
}

/* Of a variable's tags, the last stands for the type that the others turn into. */
static pl_value *final_tag(pl_ir *ir, const pl_value *loop, int k)
{
    return pl_bool(ir, !is_tag(loop, k + 1));
}

/* The tags of the variables that have a part which is no reduction. `all_reduce` says that there is no such part. */
static pl_ints troubled_tags(pl_ir *ir, pl_value *loop, bool *all_reduce)
{
    pl_index_exits(ir, loop);
    pl_uses uses = pl_unchecked_uses_within(ir, loop);
    pl_ints tags = {0};
    pl_map troubled = {0};
    *all_reduce = true;
    for (int k = 0; k < pl_carried_count(loop); k++) {
        pl_values web;
        if (pl_carried_combiner(&uses, loop, k, &web))
            continue;
        *all_reduce = false;
        if (pl_carried(loop, k)->name)
            pl_map_put(ir->cx, &troubled, pl_carried(loop, k)->name, loop);
    }
    for (int k = 0; k < pl_carried_count(loop); k++)
        if (is_tag(loop, k) && pl_map_get(&troubled, pl_carried(loop, k)->name))
            PL_PUSH(ir->cx, tags, k);
    return tags;
}

/* Simplifies a loop for the final types, and returns whether it keeps them. */
static bool assume_final_types(pl_ir *ir, pl_value *loop, const pl_ints *tags)
{
    pl_cloner cloner = {.ir = ir};
    for (int n = 0; n < tags->count; n++)
        pl_clone_bind(&cloner, pl_carried(loop, tags->items[n]), final_tag(ir, loop, tags->items[n]));
    pl_substitute(&cloner, loop);
    pl_pass_simplify(ir, loop);
    pl_resolve_all(ir, loop);
    pl_index_exits(ir, loop);
    for (int e = 0; e < loop->exits.count; e++)
        for (int n = 0; n < tags->count; n++)
            if (pl_arg(loop->exits.items[e], tags->items[n]) != final_tag(ir, loop, tags->items[n]))
                return false;
    return true;
}

/* Makes `first` stop once the types are final, and `rest` go on from there. */
static void hand_over(pl_ir *ir, pl_value *first, pl_value *rest, const pl_ints *tags)
{
    pl_value *final = pl_bool(ir, true), *low = pl_loop_low(first, 0), *high = pl_loop_high(first, 0);
    for (int n = 0; n < tags->count; n++)
        if (!is_tag(first, tags->items[n] + 1))
            final = pl_and(ir, final, pl_carried(first, tags->items[n]));
    pl_swap_results(first, rest);
    pl_at(ir, first);
    pl_value *block = pl_emit(ir, PL_OP_BLOCK, PL_VOID, 0, 0, NULL);
    pl_unlink(first);
    pl_at_end(ir, block->regions[0]);
    pl_insert(ir, first);
    pl_value *finished = pl_emit_exit(ir, block, 1, &high);
    rest->args.items[0] = pl_binary(ir, PL_OP_MAX, pl_add_result(ir, block, PL_I64), low);
    for (int k = 0; k < pl_carried_count(first); k++) {
        PL_PUSH(ir->cx, finished->args, first->results.items[k]);
        rest->args.items[2 + k] = pl_add_result(ir, block, pl_carried(first, k)->type);
    }
    pl_at(ir, first->regions[0]->first);
    pl_open_if(ir, final);
    pl_emit_exit(ir, block, first->params.count, first->params.items);
    for (pl_value *inst = first; inst; inst = pl_walk_next(first, inst))
        if (pl_is_loop(inst))
            inst->flags = (inst->flags & PL_FLAG_LIBRARY) | PL_FLAG_COLD;
}

static void peel(pl_ir *ir, pl_value *loop)
{
    bool all_reduce, has_tags = false;
    for (int k = 0; k < pl_carried_count(loop); k++)
        has_tags |= is_tag(loop, k);
    pl_ints tags = has_tags ? troubled_tags(ir, loop, &all_reduce) : (pl_ints){0};
    if (!tags.count)
        return;
    pl_after(ir, loop);
    pl_value *rest = pl_clone_inst(&(pl_cloner){.ir = ir}, loop);
    if (assume_final_types(ir, rest, &tags))
        troubled_tags(ir, rest, &all_reduce);
    if (all_reduce)
        hand_over(ir, loop, rest, &tags);
    else
        pl_unlink(rest);
}

void pl_pass_peel_until_typed(pl_ir *ir, pl_value *func)
{
    pl_values loops = pl_collect(ir, func, PL_OP_FOR);
    for (int k = 0; k < loops.count; k++) {
        pl_value *loop = loops.items[k];
        if (pl_is_users_prange(loop) && loop->rank == 1 && !(pl_effects(loop) & PL_FX_ESCAPE))
            peel(ir, loop);
    }
}
