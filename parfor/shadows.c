/* Lets a sum or product of Python ints be a reduction, though each step is checked for overflow.
 *
 * The steps wrap unchecked, which leaves the low 64 bits of the total right. A float, the shadow, takes the same steps.
 * If the total fits, the two agree but for rounding; if not, they differ by a multiple of 2 ** 64.
 *
 * Needs:  simplified IR, before parfors are formed.
 * Leaves: one check after the loop in place of those on the running value.
 * Safe because nothing else in the loop reads the running value. The shadow's rounding could hide 2 ** 63 only if more
 * than 2 ** 26 terms near 2 ** 63 first added up and then cancelled again. */
#include "parfor/conflicts.h"

static void step_shadow(pl_ir *ir, const pl_value *operation, pl_value *operand, pl_value **twins)
{
    twins[0] = pl_binary(ir, operation->op, twins[0], pl_convert(ir, operand, PL_F64));
}

static pl_values checks_on(pl_ir *ir, const pl_value *loop, const pl_values *web)
{
    pl_values checks = {0};
    PL_WALK (inst, loop) {
        bool reads = false;
        for (int m = 0; inst->flags & PL_FLAG_OVERFLOW && !reads && m < web->count; m++)
            reads = !pl_is_pure(web->items[m]) && pl_mentions(ir, pl_arg(inst, 0), web->items[m]);
        if (reads)
            PL_PUSH(ir->cx, checks, inst);
    }
    return checks;
}

static void add_shadow(pl_ir *ir, pl_value *loop, int k, const pl_values *web, const pl_values *checks)
{
    pl_twins twins = {1, {pl_convert(ir, pl_carried_start(loop, k), PL_F64)}, .step = step_shadow};
    int shadow = pl_add_twins(ir, loop, web, &twins);
    pl_value *gap = pl_sub(ir, loop->results.items[shadow], pl_convert(ir, loop->results.items[k], PL_F64));
    pl_value *agree = pl_and(ir, pl_binary(ir, PL_OP_LT, gap, pl_real(ir, PL_F64, 0x1p63)),
                             pl_binary(ir, PL_OP_LT, pl_real(ir, PL_F64, -0x1p63), gap));
    for (int n = 0; n < checks->count; n++)
        pl_unlink(checks->items[n]);
    pl_after(ir, loop);
    pl_insert(ir, checks->items[0]);
    checks->items[0]->args.items[0] = agree;
}

static void shadow_in(pl_ir *ir, pl_value *loop)
{
    bool checked = false;
    PL_WALK (inst, loop)
        checked |= (inst->flags & PL_FLAG_OVERFLOW) != 0;
    if (!checked || pl_effects(loop) & PL_FX_ESCAPE)
        return;
    pl_index_exits(ir, loop);
    pl_uses uses = pl_unchecked_uses_within(ir, loop);
    int count = pl_carried_count(loop);
    pl_values *webs = PL_NEW(ir->cx, pl_values, count);
    for (int k = 0; k < count; k++) {
        pl_op combine =
            pl_carried(loop, k)->type == PL_I64 ? pl_carried_combiner(&uses, loop, k, &webs[k]) : PL_OP_CONST;
        webs[k].count = combine == PL_OP_ADD || combine == PL_OP_MUL ? webs[k].count : 0;
    }
    for (int k = 0; k < count; k++) {
        pl_values checks = webs[k].count ? checks_on(ir, loop, &webs[k]) : (pl_values){0};
        if (checks.count)
            add_shadow(ir, loop, k, &webs[k], &checks);
    }
}

static bool is_in_a_prange(const pl_value *inst)
{
    while (inst && !pl_is_users_prange(inst))
        inst = pl_enclosing(inst);
    return inst != NULL;
}

void pl_pass_shadow_sums(pl_ir *ir, pl_value *func)
{
    PL_WALK (inst, func)
        if (inst->op == PL_OP_FOR && pl_carried_count(inst) && is_in_a_prange(inst))
            shadow_in(ir, inst);
}
