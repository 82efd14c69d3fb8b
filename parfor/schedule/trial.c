/* What all schedules do to a trial. */
#include "parfor/schedule/schedule.h"

pl_value *pl_trial_emit_loop(pl_trial *trial, int rank, pl_value *const *lows, pl_value *const *highs)
{
    pl_value *loop = pl_emit_loop(trial->ir, PL_OP_FOR, rank, lows, highs);
    loop->flags = trial->loop->flags;
    loop->loc = trial->loop->loc;
    pl_story_merge(trial->ir, loop, trial->loop);
    return loop;
}

pl_value *pl_trial_wrap(pl_trial *trial, pl_value *inner, pl_value *low, pl_value *high)
{
    pl_ir *ir = trial->ir;
    pl_at(ir, inner);
    pl_value *outer = pl_trial_emit_loop(trial, 1, &low, &high);
    for (int k = 0; k < pl_carried_count(inner); k++) {
        pl_value *running = pl_add_carried(ir, outer, pl_carried_start(inner, k));
        running->name = pl_carried(inner, k)->name;
        inner->args.items[2 * inner->rank + k] = running;
    }
    pl_swap_results(outer, inner);
    pl_unlink(inner);
    pl_at_end(ir, outer->regions[0]);
    pl_insert(ir, inner);
    pl_close(ir, outer, inner->results.count, inner->results.items);
    return outer;
}

pl_value *pl_trial_size(const pl_trial *trial, int usual)
{
    enum { TINY = 5 };
    return pl_select(trial->ir, trial->is_eager, pl_int(trial->ir, TINY), pl_int(trial->ir, usual));
}

void pl_trial_replace(pl_trial *trial, pl_value *by)
{
    pl_unlink(trial->loop);
    trial->loop = by;
}

void pl_trial_take_order_test(pl_trial *trial, pl_value *parfor)
{
    trial->condition = pl_and(trial->ir, trial->condition, pl_not(trial->ir, *pl_parfor_ordered(parfor)));
    *pl_parfor_ordered(parfor) = pl_bool(trial->ir, false);
    parfor->reason = NULL;
}

const char *pl_trial_form(pl_trial *trial, pl_value *loop, pl_form_mode mode)
{
    const pl_region *region = loop->parent;
    const char *why = pl_form_parfor(trial->ir, loop, mode);
    if (!why)
        pl_trial_take_order_test(trial, loop);
    if (loop == trial->loop) /* it may now run in parts, inside a loop over those */
        trial->loop = pl_ancestor_in(loop, region);
    return why;
}

void pl_trial_tidy(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_pass_simplify(ir, trial->loop);
    pl_resolve_all(ir, trial->loop);
    if (pl_contains_op(trial->loop, PL_OP_ALLOC)) {
        pl_pass_fuse(ir, trial->loop);
        pl_pass_forward_stores(ir, trial->loop);
        pl_resolve_all(ir, trial->loop);
    }
    pl_pass_remove_dead(ir, trial->loop);
}

/* Whether two iterations bring all that the loop carries back to its start, as `old, new = new, old` does. */
static bool only_swaps(const pl_value *loop)
{
    const pl_value *exit = loop->regions[0]->last;
    bool swaps = loop->rank == 1 && pl_carried_count(loop) && loop->exits.count == 1 && loop->exits.items[0] == exit;
    for (int k = 0; swaps && k < pl_carried_count(loop); k++) {
        int from = pl_values_find(&loop->params, pl_arg(exit, k)) - 1;
        swaps = from >= 0 && pl_arg(exit, from) == pl_carried(loop, k);
    }
    return swaps;
}

void pl_trial_pair_swaps(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_value *loop = trial->loop, *two = pl_int(ir, 2);
    pl_ranger ranger = pl_ranger_for(ir, loop);
    pl_index_exits(ir, loop);
    if (!only_swaps(loop) || !pl_contains_loop(loop) || !pl_require_size(&ranger, loop->params.items[0], 52))
        return;
    pl_value *count = pl_binary(ir, PL_OP_DIV, pl_loop_trips(ir, loop, 0), two), **running = loop->args.items + 2;
    pl_at(ir, loop);
    pl_value *pairs = pl_trial_emit_loop(trial, 1, NULL, &count);
    pl_value *first = pl_add(ir, pl_loop_low(loop, 0), pl_mul(ir, pairs->params.items[0], two));
    pl_at_end(ir, pairs->regions[0]);
    for (int step = 0; step < 2; step++) {
        pl_cloner cloner = {.ir = ir};
        pl_clone_bind(&cloner, loop->params.items[0], pl_add(ir, first, pl_int(ir, step)));
        for (int k = 0; k < pl_carried_count(loop); k++)
            pl_clone_bind(&cloner, pl_carried(loop, k), running[k]);
        running = pl_clone_body(&cloner, loop).items;
    }
    pl_close(ir, pairs, 0, NULL);
    trial->condition = pl_and(ir, trial->condition, ranger.valid);
    trial->leaves_from = pl_add(ir, pl_loop_low(loop, 0), pl_mul(ir, count, two));
    pl_trial_replace(trial, pairs);
}

bool pl_is_short_loop(pl_ir *ir, const pl_value *loop)
{
    int64_t trips = 1;
    for (int axis = 0; axis < loop->rank && trips < PL_FEW_TRIPS; axis++)
        trips *= PL_MIN(pl_interval_of(pl_loop_trips(ir, loop, axis)).high, PL_FEW_TRIPS);
    return trips < PL_FEW_TRIPS;
}

pl_value *pl_has_trips(pl_ir *ir, const pl_value *loop, int least)
{
    pl_value *trips = pl_real(ir, PL_F64, 1);
    for (int axis = 0; axis < loop->rank; axis++)
        trips = pl_mul(ir, trips, pl_convert(ir, pl_loop_trips(ir, loop, axis), PL_F64));
    return pl_binary(ir, PL_OP_LE, pl_real(ir, PL_F64, least), trips);
}
