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

/* Removes the checks that always hold. Returns whether a shadow may be needed for the others: inside a kernel, one
 * that a test at the launch covers needs none. */
static bool has_stubborn_checks(pl_ir *ir, pl_value *loop, pl_value *outermost)
{
    bool stubborn = false;
    pl_values checks = pl_collect(ir, loop, PL_OP_CHECK);
    for (int k = 0; k < checks.count; k++) {
        pl_value *check = checks.items[k];
        pl_ranger ranger = pl_ranger_for(ir, outermost);
        if (!(check->flags & PL_FLAG_OVERFLOW))
            continue;
        bool covered = pl_arg(check, 0)->op == PL_OP_FITS && pl_require_fit(&ranger, pl_arg(check, 0));
        if (covered && pl_is(ranger.valid, 1))
            pl_unlink(check);
        else
            stubborn |= !covered || loop == outermost;
    }
    return stubborn;
}

static void shadow_in(pl_ir *ir, pl_value *loop, pl_value *outermost)
{
    if (!has_stubborn_checks(ir, loop, outermost) || pl_effects(loop) & PL_FX_ESCAPE)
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

static pl_value *outermost_prange(pl_value *inst)
{
    pl_value *found = NULL;
    for (; inst; inst = pl_enclosing(inst))
        found = pl_is_users_prange(inst) ? inst : found;
    return found;
}

void pl_pass_shadow_sums(pl_ir *ir, pl_value *func)
{
    PL_WALK (inst, func)
        if (inst->op == PL_OP_FOR && pl_carried_count(inst) && outermost_prange(inst))
            shadow_in(ir, inst, outermost_prange(inst));
}
