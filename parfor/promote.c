/* An accum at one element for all iterations of an inner parfor becomes a carried value, and one accum afterwards.
 *
 * Safe because a parfor does nothing to that element but accumulate. If no iteration reached the accum its indices
 * may be out of range, so a total that is still the identity is left out. */
#include "parfor/passes.h"

typedef struct {
    pl_ir *ir;
    pl_value *loop, *accum;
} promotion;

static bool is_on_the_way(const promotion *p, const pl_value *construct)
{
    return construct == p->loop || pl_is_within(p->accum, construct);
}

/* Passes the total through a region. The branches around the accum each get one more result. */
static void thread_through(const promotion *p, const pl_region *region, pl_value *total)
{
    pl_guard_stack(p->ir->cx);
    PL_EACH (inst, region) {
        if (inst == p->accum)
            total = pl_binary(p->ir, inst->combine, total, pl_last_arg(inst));
        if (inst->op == PL_OP_EXIT && is_on_the_way(p, inst->owner))
            PL_PUSH(p->ir->cx, inst->args, total);
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            thread_through(p, inst->regions[k], total);
        if (inst->regions[0] && is_on_the_way(p, inst))
            total = pl_add_result(p->ir, inst, total->type);
    }
}

static pl_value *differs(pl_ir *ir, pl_value *a, pl_value *b)
{
    if (pl_is_complex(a->type))
        return pl_or(ir, differs(ir, pl_unary(ir, PL_OP_REAL, a), pl_unary(ir, PL_OP_REAL, b)),
                     differs(ir, pl_unary(ir, PL_OP_IMAG, a), pl_unary(ir, PL_OP_IMAG, b)));
    pl_type bits = a->type == PL_F32 ? PL_U32 : a->type == PL_F64 ? PL_U64 : a->type;
    return pl_binary(ir, PL_OP_NE, pl_bitcast(ir, a, bits), pl_bitcast(ir, b, bits));
}

static void promote(pl_ir *ir, pl_value *loop, pl_value *accum)
{
    pl_value *identity = pl_identity(ir, accum->combine, pl_last_arg(accum)->type);
    pl_value *running = pl_add_carried(ir, loop, identity), *total = loop->results.items[loop->results.count - 1];
    running->combine = accum->combine;
    thread_through(&(promotion){ir, loop, accum}, loop->regions[0], running);
    accum->args.items[accum->args.count - 1] = total;
    pl_unlink(accum);
    pl_after(ir, loop);
    pl_value *reached = pl_open_if(ir, differs(ir, total, identity));
    pl_insert(ir, accum);
    pl_close(ir, reached, 0, NULL);
}

void pl_promote_accums(pl_ir *ir, pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    pl_values accums = pl_collect(ir, loop, PL_OP_ACCUM);
    for (int k = 0; k < accums.count; k++) {
        pl_value *accum = accums.items[k];
        bool fixed = accum->combine != PL_OP_DIV;
        for (const pl_value *at = pl_enclosing(accum); at != loop; at = pl_enclosing(at))
            fixed &= !pl_is_loop(at);
        for (int a = 0; fixed && a < accum->args.count - 1; a++)
            fixed = !pl_varies(&scope, pl_arg(accum, a));
        if (fixed)
            promote(ir, loop, accum);
    }
}

void pl_pass_promote_accums(pl_ir *ir, pl_value *func)
{
    pl_values loops = pl_collect(ir, func, PL_OP_PARFOR);
    for (int k = loops.count - 1; k >= 0; k--) /* inner loops first, so that an accum moves out step by step */
        if (!(loops.items[k]->flags & PL_FLAG_KERNEL))
            pl_promote_accums(ir, loops.items[k]);
}
