/* Sequences: a sequential loop of short parfors becomes one kernel, which a single group of a device's threads runs.
 * Its scalars stay on the device, and barriers take the place of launches and waits.
 *
 *     for i: s = parfor ...; x[i] = s    ->    if the call is on a device, and the steps are short:
 *                                                  for each part: parfor of one iteration: for i in part: ...
 *                                              otherwise: the loop as it was
 *
 * Needs:  optimised IR, just before outlining.
 * Safe because the steps keep their order. No parfor inside may raise, so all threads meet an error at the same place,
 * after the same writes as Python. */
#include "parfor/gpu/passes.h"

enum { MAX_BODY_COST = 1000, LEAST_STEPS = 4, INDEX_BITS = 52 };
enum { PART_STEPS = 4096 }; /* the host looks for an interrupt between parts */
/* The work that one group gets through in the time that a launch takes, and that a wait for an answer does. */
enum { LAUNCH_WORK = 15000, WAIT_WORK = 60000 };

static bool suits_a_team(const pl_value *parfor)
{
    for (int k = 0; k < pl_carried_count(parfor); k++)
        if (pl_carried(parfor, k)->partner)
            return false;
    PL_WALK (inst, parfor)
        if (inst->op == PL_OP_ALLOC)
            return false;
    return (parfor->flags & (PL_FLAG_THREADED | PL_FLAG_TILES | PL_FLAG_WAVEFRONT | PL_FLAG_COLD)) ==
               PL_FLAG_THREADED &&
           pl_is(*pl_parfor_contended(parfor), 0);
}

/* The most work in a step for which a sequence is the faster way, or 0 if the loop cannot be one. */
static int repaying_work(pl_ir *ir, const pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    int launches = 0, waits = 0;
    for (const pl_value *inst = pl_walk_next(loop, loop); inst;) {
        bool is_parfor = inst->op == PL_OP_PARFOR;
        if (is_parfor ? !suits_a_team(inst) || pl_varies(&scope, *pl_parfor_ordered(inst)) : pl_is_loop(inst))
            return 0;
        launches += is_parfor;
        waits += is_parfor ? pl_carried_count(inst) > 0 : inst->op == PL_OP_LOAD;
        inst = is_parfor ? pl_walk_skip(loop, inst) : pl_walk_next(loop, inst);
    }
    return launches ? launches * LAUNCH_WORK + PL_MIN(waits, launches) * WAIT_WORK : 0;
}

static bool can_be_a_kernel(pl_aliases *aliases, pl_value *loop)
{
    if (pl_effects(loop) & PL_FX_ESCAPE || pl_contains_op(loop, PL_OP_SERVICE) || pl_contains_op(loop, PL_OP_CALL) ||
        pl_body_cost(aliases->ir, loop) > MAX_BODY_COST)
        return false;
    for (int k = 0; k < pl_carried_count(loop); k++)
        if (pl_carried(loop, k)->type == PL_BUF)
            return false;
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    for (const pl_access *a = accesses.items; a < accesses.items + accesses.count; a++)
        if (!a->array || pl_is_list_item(a->inst) || pl_is_off_heap(aliases, a->buffer))
            return false;
    return true;
}

static pl_value *wrap_in_parts(pl_ir *ir, pl_value *kernel, pl_value *steps)
{
    int count = pl_carried_count(steps);
    pl_value *length = pl_int(ir, PART_STEPS), *trips = pl_divide_up(ir, pl_loop_trips(ir, steps, 0), length);
    pl_value *parts = pl_put_loop_around(ir, kernel, PL_OP_FOR, trips, steps->args.items + 2, count);
    pl_value *first = pl_add(ir, pl_loop_low(steps, 0), pl_mul(ir, parts->params.items[0], length));
    pl_clip_loop(ir, steps, first, pl_add(ir, first, length));
    for (int k = 0; k < count; k++)
        steps->args.items[2 + k] = kernel->args.items[2 + k] = pl_carried(parts, k);
    return parts;
}

/* Inside a kernel, a parfor can neither fall back on running in order nor have checks. Returns the test for that. */
static pl_value *settle(pl_ir *ir, pl_value *steps)
{
    pl_value *test = pl_remove_checks(ir, steps);
    PL_WALK (inst, steps) {
        if (inst->op == PL_OP_PARFOR) {
            test = pl_and(ir, test, pl_not(ir, *pl_parfor_ordered(inst)));
            *pl_parfor_ordered(inst) = pl_bool(ir, false);
            inst->reason = NULL;
        }
    }
    steps->reason = NULL;
    return pl_and(ir, test, pl_bool(ir, pl_group_can_share(steps)));
}

static pl_value *is_worth_it(pl_ir *ir, pl_value *loop, int most_work)
{
    bool guessed;
    pl_ranger ranger = pl_ranger_for(ir, loop);
    pl_value *trips = pl_loop_trips(ir, loop, 0), *work = pl_work_estimate(ir, loop, &guessed);
    if (guessed || !pl_require_size(&ranger, loop->params.items[0], INDEX_BITS))
        return pl_bool(ir, false);
    pl_value *most = pl_mul(ir, pl_convert(ir, trips, PL_F64), pl_real(ir, PL_F64, most_work));
    return pl_and(ir, pl_and(ir, ranger.valid, pl_binary(ir, PL_OP_LE, pl_int(ir, LEAST_STEPS), trips)),
                  pl_binary(ir, PL_OP_LE, work, most));
}

/* Whether the loop now has a sequence beside it. */
static bool try_loop(pl_aliases *aliases, pl_value *loop)
{
    pl_ir *ir = aliases->ir;
    int most_work = loop->rank == 1 ? repaying_work(ir, loop) : 0;
    if (!most_work || !can_be_a_kernel(aliases, loop))
        return false;
    ir->loc = loop->loc;
    pl_at(ir, loop);
    pl_value *steps = pl_clone_inst(&(pl_cloner){.ir = ir}, loop);
    pl_value *test = pl_and(ir, is_worth_it(ir, loop, most_work), settle(ir, steps));
    pl_value *kernel = pl_wrap_in_kernel(ir, steps, PL_FLAG_THREADED | PL_FLAG_SEQUENCE);
    if (pl_contains_op(kernel, PL_OP_ALLOC)) { /* outlining will do the same to the kernel itself */
        pl_at(ir, kernel);
        pl_value *copy = pl_clone_inst(&(pl_cloner){.ir = ir}, kernel), *slab = pl_hoist_scratch(ir, copy);
        test = pl_and(ir, test, pl_hoist_bounded_scratch(ir, copy, &slab));
        test = pl_and(ir, test, pl_bool(ir, !pl_contains_op(copy, PL_OP_ALLOC)));
        pl_unlink(copy);
    }
    pl_value *parts = wrap_in_parts(ir, kernel, steps);
    pl_unlink(parts);
    if (pl_is(test, 0))
        return false;
    pl_at(ir, loop);
    pl_value *side = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_SIDE, 0, NULL);
    test = pl_and(ir, test, pl_binary(ir, PL_OP_EQ, side, pl_int(ir, PL_SIDE_DEVICE)));
    pl_value *branch = pl_wrap_in_if(ir, loop, pl_not(ir, test), parts->results.items);
    pl_at(ir, branch->regions[1]->last);
    pl_insert(ir, parts);
    return true;
}

static void form_in(pl_aliases *aliases, pl_region *region)
{
    pl_guard_stack(aliases->ir->cx);
    PL_EACH_SAFE (inst, region) {
        bool is_candidate = inst->op == PL_OP_FOR && !(inst->flags & PL_FLAG_COLD);
        if (inst->op == PL_OP_PARFOR || (is_candidate && try_loop(aliases, inst)))
            continue;
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            form_in(aliases, inst->regions[k]);
    }
}

void pl_pass_form_sequences(pl_ir *ir, pl_value *func)
{
    pl_aliases aliases = pl_aliases_of(ir, func);
    form_in(&aliases, func->regions[0]);
    pl_resolve_all(ir, func);
}
