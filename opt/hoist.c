/* Moves memory accesses that are the same in every iteration out of their loop.
 *
 * Needs:  flattened IR.
 * Leaves: a read of memory that the kernel never writes before the loop, and one atomic update after it in place of
 *         one in each iteration.
 * Safe because nothing in the loop can change the first or observe the second, and both run only if the loop does. */
#include "opt/passes.h"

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
        if (update->op != PL_OP_UPDATE || !(update->flags & PL_FLAG_CONTENDED) || update->combine == PL_OP_DIV ||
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

static void for_hot_loops_from_inside(pl_ir *ir, pl_value *func, void (*rewrite)(pl_ir *, pl_value *))
{
    pl_values loops = {0};
    PL_WALK (inst, func)
        if (pl_is_loop(inst) && !(inst->flags & PL_FLAG_COLD))
            PL_PUSH(ir->cx, loops, inst);
    for (int k = loops.count - 1; k >= 0; k--)
        rewrite(ir, loops.items[k]);
}

void pl_pass_sink_updates(pl_ir *ir, pl_value *func)
{
    for_hot_loops_from_inside(ir, func, sink_updates_from);
}

void pl_pass_hoist_reads(pl_ir *ir, pl_value *func)
{
    for_hot_loops_from_inside(ir, func, hoist_reads_from);
}
