/* Plain loop transformations: splitting a loop over several axes into a nest, unrolling, lifting reads that do not
 * change, giving a kernel its range of iterations, and polling for interrupts. None reorders an effect. */
#include "parfor/passes.h"

/* Makes a new loop over the first axis, and leaves the others to `loop` inside it. Returns the new loop. */
static pl_value *peel_axis(pl_ir *ir, pl_value *loop)
{
    pl_at(ir, loop);
    pl_value *outer = pl_emit_loop(ir, loop->op, 1, loop->args.items, loop->args.items + loop->rank);
    outer->flags = loop->flags;
    loop->flags &= ~PL_FLAG_KERNEL;
    loop->params.items[0]->forward = outer->params.items[0];
    pl_values args = {0};
    for (int k = 1; k < loop->args.count; k++) {
        int carried = k - 2 * loop->rank;
        pl_value *arg = pl_arg(loop, k);
        if (carried >= 0 && carried < pl_carried_count(loop)) {
            arg = pl_add_carried(ir, outer, arg);
            arg->combine = pl_carried(loop, carried)->combine;
            arg->rank = pl_carried(loop, carried)->rank;
        }
        if (k != loop->rank)
            PL_PUSH(ir->cx, args, arg);
    }
    loop->args = args;
    loop->rank--;
    loop->params = (pl_values){loop->params.items + 1, loop->params.count - 1, loop->params.count - 1};
    for (int k = 0; k < loop->params.count; k++)
        loop->params.items[k]->imm = k;
    pl_values results = outer->results;
    outer->results = loop->results;
    loop->results = results;
    for (int k = 0; k < results.count; k++) {
        outer->results.items[k]->owner = outer;
        loop->results.items[k]->owner = loop;
    }
    pl_unlink(loop);
    pl_at_end(ir, outer->regions[0]);
    pl_insert(ir, loop);
    pl_close(ir, outer, results.count, results.items);
    return outer;
}

void pl_pass_unnest(pl_ir *ir, pl_value *func)
{
    PL_WALK (inst, func)
        if (pl_is_loop(inst) && inst->rank > 1 && !(inst->flags & PL_FLAG_KERNEL))
            inst = peel_axis(ir, inst);
    pl_resolve_all(ir, func);
}

void pl_unroll_loop(pl_ir *ir, pl_value *loop)
{
    int count = pl_carried_count(loop);
    pl_value **running = pl_copy(ir->cx, loop->args.items + 2 * loop->rank, sizeof *running * (size_t)count);
    int64_t trips = 1;
    for (int axis = 0; axis < loop->rank; axis++)
        trips *= pl_loop_trips(ir, loop, axis)->imm;
    for (int64_t trip = 0; trip < trips; trip++) {
        pl_cloner cloner = {.ir = ir};
        int64_t rest = trip;
        for (int axis = loop->rank - 1; axis >= 0; axis--) {
            int64_t extent = pl_loop_trips(ir, loop, axis)->imm;
            pl_clone_bind(&cloner, loop->params.items[axis],
                          pl_add(ir, pl_loop_low(loop, axis), pl_int(ir, rest % extent)));
            rest /= extent;
        }
        for (int k = 0; k < count; k++)
            pl_clone_bind(&cloner, pl_carried(loop, k), running[k]);
        pl_at(ir, loop);
        running = pl_clone_body(&cloner, loop).items;
    }
    for (int k = 0; k < count; k++)
        loop->results.items[k]->forward = running[k];
    pl_unlink(loop);
}

static void unroll_in(pl_ir *ir, pl_region *region)
{
    pl_guard_stack(ir->cx);
    PL_EACH_SAFE (inst, region) {
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            unroll_in(ir, inst->regions[k]);
        if (!pl_is_loop(inst) || inst->flags & PL_FLAG_KERNEL)
            continue;
        pl_resolve_all(ir, inst);
        if (pl_unrolls(ir, inst))
            pl_unroll_loop(ir, inst);
    }
}

void pl_pass_unroll(pl_ir *ir, pl_value *func)
{
    unroll_in(ir, func->regions[0]);
    pl_resolve_all(ir, func);
}

static bool is_fixed_read(pl_scope *scope, const pl_value *inst)
{
    bool fixed = inst->op == PL_OP_READ && inst->flags & PL_FLAG_STABLE;
    for (int k = 0; fixed && k < inst->args.count; k++)
        fixed = !pl_varies(scope, pl_arg(inst, k));
    return fixed;
}

/* A read may be out of bounds if the loop never runs, so the reads and the loop go under a test of that. */
static void hoist_reads_from(pl_ir *ir, pl_value *loop)
{
    pl_value *runs =
        loop->rank ? pl_binary(ir, PL_OP_LT, pl_loop_low(loop, 0), pl_loop_high(loop, 0)) : pl_bool(ir, true);
    pl_scope scope = {.ir = ir, .root = loop};
    PL_EACH_SAFE (inst, loop->regions[0]) {
        if (pl_effects(inst) & (PL_FX_RAISE | PL_FX_ESCAPE))
            return;
        if (!is_fixed_read(&scope, inst))
            continue;
        if (!pl_is(runs, 1))
            pl_wrap_in_if(ir, loop, runs, loop->args.items + 2 * loop->rank);
        runs = pl_bool(ir, true);
        pl_unlink(inst);
        pl_at(ir, loop);
        pl_insert(ir, inst);
    }
}

/* Whether a loop does nothing to an update's memory but combine into it in the same way. */
static bool only_combines(const pl_value *loop, const pl_value *update)
{
    PL_WALK (inst, loop) {
        bool access = inst->op == PL_OP_READ || inst->op == PL_OP_WRITE || inst->op == PL_OP_UPDATE;
        if (access && inst->imm == update->imm && (inst->op != PL_OP_UPDATE || inst->combine != update->combine))
            return false;
    }
    return true;
}

/* An update of one element in every iteration becomes a carried value, and one update afterwards. */
static void sink_updates_from(pl_ir *ir, pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    pl_index_exits(ir, loop);
    pl_value *exit = loop->regions[0]->last, *ran = NULL;
    if (loop->op != PL_OP_FOR || loop->exits.count != 1 || loop->exits.items[0] != exit ||
        pl_effects(loop) & PL_FX_ESCAPE)
        return;
    PL_EACH_SAFE (update, loop->regions[0]) {
        if (update->op != PL_OP_UPDATE || !(update->flags & PL_FLAG_CONTENDED) ||
            pl_varies(&scope, pl_arg(update, 0)) || pl_varies(&scope, pl_arg(update, 1)) ||
            !only_combines(loop, update))
            continue;
        pl_value *total = pl_add_carried(ir, loop, pl_identity(ir, update->combine, pl_arg(update, 2)->type));
        PL_PUSH(ir->cx, exit->args, pl_binary(ir, update->combine, total, pl_arg(update, 2)));
        update->args.items[2] = loop->results.items[loop->results.count - 1];
        pl_unlink(update);
        if (!ran) {
            pl_after(ir, loop);
            ran = pl_open_if(ir, pl_binary(ir, PL_OP_LT, pl_loop_low(loop, 0), pl_loop_high(loop, 0)));
            pl_close(ir, ran, 0, NULL);
        }
        pl_at(ir, ran->regions[0]->last);
        pl_insert(ir, update);
    }
}

void pl_pass_hoist_reads(pl_ir *ir, pl_value *func)
{
    pl_values loops = {0};
    PL_WALK (inst, func)
        if (pl_is_loop(inst) && !(inst->flags & PL_FLAG_COLD))
            PL_PUSH(ir->cx, loops, inst);
    for (int k = loops.count - 1; k >= 0; k--) {
        sink_updates_from(ir, loops.items[k]);
        hoist_reads_from(ir, loops.items[k]);
    }
}

/* Iterations are numbered in row-major order. The outer axes become one loop over rows, of which the first and the
 * last may be partial. */
static void chunk_rows(pl_ir *ir, pl_value *loop, pl_value *begin, pl_value *end)
{
    int last = loop->rank - 1;
    pl_value *one = pl_int(ir, 1), *width = pl_loop_trips(ir, loop, last), *low = pl_loop_low(loop, last);
    pl_value *lows[PL_MAX_RANK], *extents[PL_MAX_RANK], *indices[PL_MAX_RANK];
    for (int axis = 0; axis < last; axis++) {
        lows[axis] = pl_loop_low(loop, axis);
        extents[axis] = pl_loop_trips(ir, loop, axis);
        indices[axis] = loop->params.items[axis];
    }
    pl_value *rows = peel_axis(ir, loop), *row = rows->params.items[0], *rest = row;
    while (loop->rank > 1) {
        pl_value *extra = peel_axis(ir, loop);
        extra->args.items[0] = pl_int(ir, 0);
        extra->args.items[1] = one; /* simplification removes it */
        extra->flags = 0;
    }
    rows->args.items[0] = pl_binary(ir, PL_OP_DIV, begin, width);
    rows->args.items[1] = pl_add(ir, pl_binary(ir, PL_OP_DIV, pl_sub(ir, end, one), width), one);
    for (int axis = last - 1; axis >= 0; axis--) {
        indices[axis]->forward = pl_add(ir, lows[axis], axis ? pl_binary(ir, PL_OP_MOD, rest, extents[axis]) : rest);
        rest = pl_binary(ir, PL_OP_DIV, rest, extents[axis]);
    }
    pl_value *skipped = pl_mul(ir, row, width);
    loop->args.items[0] = pl_add(ir, low, pl_binary(ir, PL_OP_MAX, pl_sub(ir, begin, skipped), pl_int(ir, 0)));
    loop->args.items[1] = pl_add(ir, low, pl_binary(ir, PL_OP_MIN, pl_sub(ir, end, skipped), width));
}

void pl_pass_chunk(pl_ir *ir, pl_value *func)
{
    pl_value *loop = pl_kernel_loop(func), *begin = func->params.items[PL_SLOT_BEGIN],
             *end = func->params.items[PL_SLOT_END];
    begin->flags = end->flags = PL_FLAG_NATURAL;
    if (loop->rank > 1) {
        chunk_rows(ir, loop, begin, end);
    } else {
        loop->args.items[1] = pl_add(ir, pl_loop_low(loop, 0), end);
        loop->args.items[0] = pl_add(ir, pl_loop_low(loop, 0), begin);
    }
    pl_resolve_all(ir, func);
}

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

static bool may_take_long(pl_ir *ir, const pl_value *loop, int depth)
{
    if (loop->op == PL_OP_LOOP || pl_contains_op(loop, PL_OP_LAUNCH))
        return true;
    if (depth < 2 && (pl_contains_loop(loop) || pl_contains_op(loop, PL_OP_CALL)))
        return true;
    const pl_value *high = pl_loop_high(loop, 0);
    return !(pl_is_const(high) && high->imm < 1 << 24) && !pl_contains_loop(loop) && !walks_through_memory(ir, loop);
}

static void poll_in(pl_ir *ir, pl_region *region, int depth)
{
    pl_guard_stack(ir->cx);
    PL_EACH (inst, region) {
        if (pl_is_loop(inst) && may_take_long(ir, inst, depth)) {
            pl_at(ir, inst->regions[0]->first);
            bool brief =
                !pl_contains_loop(inst) && !pl_contains_op(inst, PL_OP_LAUNCH) && !pl_contains_op(inst, PL_OP_CALL);
            pl_emit(ir, PL_OP_POLL, PL_VOID, brief ? 1 : PL_POLL_INTERVAL / 16, 0, NULL);
        }
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            poll_in(ir, inst->regions[k], depth + pl_is_loop(inst));
    }
}

void pl_pass_add_polls(pl_ir *ir, pl_value *func)
{
    poll_in(ir, func->regions[0], 0);
}
