/* Lets the stopwatch time the work that a function does outside its kernels.
 *
 * Needs:  the entry point, after outlining.
 * Leaves: an enter_loop service before each *host loop*: an outermost loop, a call of NumPy or a recursive call. The
 *         time until the next one is counted as its own, less that of the kernels which it launches.
 * Safe because the service touches nothing that compiled code can see. It is never put inside a loop, where it would
 * cost time and keep the loop out of vector lanes. */
#include <math.h>

#include "engine/internal.h"

/* A loop of less work than this is not worth the service. */
static const double LEAST_WORK = 1e3;

static bool is_on_one_line(const pl_loc *a, const pl_loc *b)
{
    a = pl_loc_user(a);
    b = pl_loc_user(b);
    while (a && b && a->line == b->line && a->source == b->source) {
        a = a->caller;
        b = b->caller;
    }
    return a == b;
}

static void add_place(pl_ctx *cx, pl_host_loop *loop, const pl_loc *place)
{
    if (place && (!loop->places.count || !is_on_one_line(loop->places.items[loop->places.count - 1], place)))
        PL_PUSH(cx, loop->places, place);
}

static void add_places(pl_ctx *cx, pl_host_loop *loop, const pl_value *root)
{
    for (const pl_value *inst = root; inst; inst = pl_walk_next(root, inst)) {
        if (inst == root || pl_is_loop(inst))
            add_place(cx, loop, inst->loc);
        for (int k = 0; inst->story && k < inst->story->places.count; k++)
            add_place(cx, loop, inst->story->places.items[k]);
    }
}

/* The loops of one line, such as those of a sort, share an entry. Returns its position. */
static int describe(pl_ctx *cx, pl_host_loops *loops, const pl_value *inst)
{
    if (!loops->count || !is_on_one_line(loops->items[loops->count - 1].loc, inst->loc))
        PL_PUSH(cx, *loops, (pl_host_loop){inst->loc});
    pl_host_loop *loop = &loops->items[loops->count - 1];
    loop->launches |= pl_contains_op(inst, PL_OP_LAUNCH);
    loop->calls_numpy |= inst->op == PL_OP_SERVICE;
    add_places(cx, loop, inst);
    return loops->count - 1;
}

static bool is_host_loop(const pl_value *inst)
{
    bool calls_numpy = inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_FOREIGN;
    return inst->loc && (pl_is_loop(inst) || inst->op == PL_OP_CALL || calls_numpy);
}

/* NULL if it is unknown. Such a loop or call polls once it has run for a while, which starts the stopwatch. */
static pl_value *work_of(pl_ir *ir, pl_value *inst)
{
    if (inst->op == PL_OP_SERVICE)
        return pl_real(ir, PL_F64, INFINITY);
    bool guessed = !pl_is_loop(inst) || pl_contains_op(inst, PL_OP_LAUNCH);
    pl_value *work = guessed ? NULL : pl_work_estimate(ir, inst, &guessed);
    return guessed ? NULL : work;
}

static void time_loop(pl_ir *ir, pl_value *inst, pl_host_loops *loops, int first_account)
{
    pl_value *work = work_of(ir, inst);
    pl_value *is_worth_it = work ? pl_binary(ir, PL_OP_LE, pl_real(ir, PL_F64, LEAST_WORK), work) : pl_bool(ir, true);
    if (pl_is(is_worth_it, 0))
        return;
    pl_value *account = pl_int(ir, first_account + describe(ir->cx, loops, inst));
    pl_value *trips = pl_is_loop(inst) && inst->rank ? pl_loop_trips(ir, inst, 0) : pl_int(ir, 0);
    pl_at(ir, inst);
    pl_value *branch = pl_open_if(ir, is_worth_it);
    pl_emit(ir, PL_OP_SERVICE, PL_VOID, PL_SERVICE_ENTER_LOOP, PL_ARGS(account, work ?: pl_real(ir, PL_F64, 0), trips));
    pl_close(ir, branch, 0, NULL);
}

pl_host_loops pl_pass_time_host_loops(pl_ir *ir, pl_value *func, int first_account)
{
    pl_host_loops loops = {0};
    for (pl_value *inst = pl_walk_next(func, func); inst;
         inst = pl_is_loop(inst) ? pl_walk_skip(func, inst) : pl_walk_next(func, inst))
        if (is_host_loop(inst))
            time_loop(ir, inst, &loops, first_account);
    return loops;
}
