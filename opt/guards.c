/* Drops the index checks that the program's own tests make needless, as in `if 0 <= k < len(a): a[k]`.
 *
 * Needs:  scalar code; it is worth running after version_loops, for indices that come from data.
 * Safe because a comparison that a branch or an earlier check has made holds in all that follows it in that region.
 * Sums may wrap, so what is known of k + 1 is applied to k only where the step between them cannot. */
#include "opt/passes.h"

enum { MAX_FACTS = 32, MAX_OFFSET = 1 << 20, SMALL_BITS = 60, MAX_CONDITION_DEPTH = 8 };

/* base + offset. A small constant has no base. */
typedef struct {
    const pl_value *base;
    int64_t offset;
} shifted;

/* low + gap <= high, where the gap is 0 or 1 and adding it does not wrap. */
typedef struct fact {
    shifted low, high;
    int gap;
    int number; /* how many came before it */
    const struct fact *earlier;
} fact;

static bool is_offset(const pl_value *v)
{
    return pl_is_const(v) && v->imm >= -MAX_OFFSET && v->imm <= MAX_OFFSET;
}

static shifted split(const pl_value *v)
{
    if (is_offset(v))
        return (shifted){NULL, v->imm};
    if (v->op == PL_OP_ADD && is_offset(pl_arg(v, 1)))
        return (shifted){pl_arg(v, 0), pl_arg(v, 1)->imm};
    return (shifted){v, 0};
}

static bool is_small(shifted s)
{
    return !s.base || pl_magnitude_of(s.base) <= SMALL_BITS;
}

static const fact *with_fact(pl_ir *ir, const fact *known, const pl_value *low, const pl_value *high, int gap)
{
    fact *f = PL_NEW(ir->cx, fact, 1);
    *f = (fact){split(low), split(high), gap, known ? known->number + 1 : 0, known};
    return f;
}

/* Adds what follows from a condition being true, or false. */
static const fact *learn(pl_ir *ir, const fact *known, const pl_value *condition, bool holds, int depth)
{
    if (!depth || !pl_is_pure(condition) || condition->args.count != 2)
        return known;
    const pl_value *a = pl_arg(condition, 0), *b = pl_arg(condition, 1);
    if (condition->op == PL_OP_XOR && pl_is(b, 1))
        return learn(ir, known, a, !holds, depth - 1);
    if (condition->op == (holds ? PL_OP_AND : PL_OP_OR))
        return learn(ir, learn(ir, known, a, holds, depth - 1), b, holds, depth - 1);
    if (a->type != PL_I64)
        return known;
    if (condition->op == PL_OP_INSIDE && holds && pl_is_natural(b))
        return with_fact(ir, with_fact(ir, known, pl_int(ir, 0), a, 0), a, b, 1);
    if (condition->op != PL_OP_LT && condition->op != PL_OP_LE)
        return known;
    bool strict = condition->op == PL_OP_LT;
    return holds ? with_fact(ir, known, a, b, strict) : with_fact(ir, known, b, a, !strict);
}

static bool is_recent(const fact *known, const fact *f)
{
    return f && known->number - f->number < MAX_FACTS;
}

/* Whether the base is far from both ends of the integers, so that no offset makes it wrap. A floor under base + j
 * and a ceiling over base + i show that only if i <= j. */
static bool cannot_wrap(const fact *known, const pl_value *base)
{
    int64_t floor_at = pl_is_natural(base) ? 0 : INT64_MIN, ceiling_at = INT64_MAX;
    for (const fact *f = known; is_recent(known, f); f = f->earlier) {
        if (f->high.base == base && is_small(f->low))
            floor_at = PL_MAX(floor_at, f->high.offset);
        if (f->low.base == base && is_small(f->high))
            ceiling_at = PL_MIN(ceiling_at, f->low.offset);
    }
    return ceiling_at <= floor_at || pl_magnitude_of(base) <= SMALL_BITS;
}

static bool is_never_negative(const fact *known, shifted x)
{
    bool exact = cannot_wrap(known, x.base);
    for (const fact *f = known; is_recent(known, f); f = f->earlier) {
        int64_t step = x.offset - f->high.offset;
        if (f->high.base == x.base && !f->low.base && (step <= 0 || exact) && f->low.offset + f->gap + step >= 0)
            return true;
    }
    return false;
}

static bool is_below(const fact *known, shifted x, shifted n)
{
    bool exact = cannot_wrap(known, x.base);
    for (const fact *f = known; is_recent(known, f); f = f->earlier) {
        int64_t step = x.offset - f->low.offset;
        if (f->low.base == x.base && f->high.base == n.base && is_small(n) && (step >= 0 || exact) &&
            f->high.offset - f->gap + step < n.offset)
            return true;
    }
    return false;
}

/* Returns whether the check always passes. The wrapping of its index, if that does nothing, is bound in `simpler`. */
static bool settle(pl_cloner *simpler, const fact *known, const pl_value *check)
{
    const pl_value *condition = pl_arg(check, 0);
    if (condition->op != PL_OP_INSIDE || pl_arg(condition, 0)->type != PL_I64)
        return false;
    pl_value *wrapped = pl_arg(condition, 0), *index = wrapped->op == PL_OP_WRAP ? pl_arg(wrapped, 0) : wrapped;
    shifted x = split(index);
    if (!x.base || !(pl_is_natural(index) || is_never_negative(known, x)))
        return false;
    if (wrapped != index)
        pl_clone_bind(simpler, wrapped, index);
    return is_below(known, x, split(pl_arg(condition, 1)));
}

static void simplify_operands(pl_cloner *simpler, pl_value *inst)
{
    for (int k = 0; simpler->map.count && k < inst->args.count; k++)
        inst->args.items[k] = pl_clone_value(simpler, pl_arg(inst, k));
}

static void visit(pl_ir *ir, pl_region *region, const fact *known)
{
    pl_guard_stack(ir->cx);
    pl_cloner simpler = {.ir = ir};
    PL_EACH_SAFE (inst, region) {
        if (inst->op == PL_OP_CHECK && known && settle(&simpler, known, inst)) {
            pl_unlink(inst);
            continue;
        }
        simplify_operands(&simpler, inst);
        if (simpler.map.count && inst->regions[0])
            pl_substitute(&simpler, inst);
        if (inst->op == PL_OP_CHECK && known)
            known = learn(ir, known, pl_arg(inst, 0), true, MAX_CONDITION_DEPTH);
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            visit(ir, inst->regions[k],
                  inst->op == PL_OP_IF ? learn(ir, known, pl_arg(inst, 0), k == 0, MAX_CONDITION_DEPTH) : known);
    }
}

void pl_pass_drop_guarded_checks(pl_ir *ir, pl_value *func)
{
    visit(ir, func->regions[0], NULL);
}
