/* Plain loop transformations: splitting a loop over several axes into a nest, unrolling, and taking out the reads
 * and updates that do not change. None reorders effects on different elements in a way that can be seen. */
#include "parfor/passes.h"

pl_value *pl_peel_axis(pl_ir *ir, pl_value *loop)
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
            inst = pl_peel_axis(ir, inst);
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
