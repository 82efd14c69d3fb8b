/* Bounds of integer values inside a loop.
 *
 * The innermost index of a sum is replaced by the end of its range, and the sum is formed again, so that terms can
 * cancel: j - i for j in range(i, i + 5) is bounded by 4. The reasoning is about true integers; `valid` collects
 * the run-time tests that keep every term far too small to wrap. */
#include "analysis/analysis.h"

enum { BUDGET = 400, MAX_FACTOR = 1 << 16 };

pl_ranger pl_ranger_for(pl_ir *ir, const pl_value *loop)
{
    return (pl_ranger){.scope = {.ir = ir, .root = loop}, .valid = pl_bool(ir, true)};
}

static bool is_extent(const pl_value *v)
{
    return v->op == PL_OP_COMMON || (!pl_is_pure(v) && v->flags & PL_FLAG_NATURAL && v->op == PL_OP_PARAM);
}

static pl_value *require_small(pl_ranger *r, pl_value *v, int bits)
{
    pl_ir *ir = r->scope.ir;
    if (bits < 40 || !is_extent(v))
        r->valid = pl_and(
            ir, r->valid,
            pl_binary(ir, PL_OP_INSIDE, pl_add(ir, v, pl_int(ir, (int64_t)1 << bits)), pl_int(ir, (int64_t)2 << bits)));
    return v;
}

static int nesting_of(pl_ranger *r, const pl_value *v, int reach)
{
    int depth = 0;
    if (v->op == PL_OP_PARAM)
        for (const pl_value *at = v->owner; at; at = pl_enclosing(at))
            depth += 2;
    for (int k = 0; reach && pl_is_pure(v) && k < v->args.count; k++) {
        int operand = nesting_of(r, pl_arg(v, k), reach - 1) | 1; /* a function of an index goes before the index */
        depth = PL_MAX(depth, operand);
    }
    return depth;
}

static pl_value *bound_sum(pl_ranger *r, const pl_linear *sum, bool upper);

static pl_value *bound_value(pl_ranger *r, pl_value *v, bool upper)
{
    pl_linear sum = pl_linear_of(r->scope.ir, v, false);
    return bound_sum(r, &sum, upper);
}

static pl_value *bound_with(pl_ranger *r, const pl_linear *sum, int term, pl_value *replacement, bool upper)
{
    if (!replacement)
        return NULL;
    pl_linear next = {.constant = sum->constant};
    for (int k = 0; k < sum->terms.count; k++)
        pl_linear_add(r->scope.ir, &next, k == term ? replacement : sum->terms.items[k].atom,
                      sum->terms.items[k].factor, false);
    return bound_sum(r, &next, upper);
}

static pl_value *bound_product(pl_ranger *r, pl_value *product, bool upper)
{
    pl_ir *ir = r->scope.ir;
    pl_value *ends[2][2], *best = NULL;
    for (int k = 0; k < 4; k++) {
        pl_value *factor = pl_arg(product, k / 2);
        ends[k / 2][k % 2] = pl_varies(&r->scope, factor) ? bound_value(r, factor, k % 2) : factor;
        if (!ends[k / 2][k % 2])
            return NULL;
        require_small(r, ends[k / 2][k % 2], 31);
    }
    for (int k = 0; k < 4; k++) {
        pl_value *corner = pl_mul(ir, ends[0][k / 2], ends[1][k % 2]);
        best = best ? pl_binary(ir, upper ? PL_OP_MAX : PL_OP_MIN, best, corner) : corner;
    }
    return best;
}

static pl_value *bound_division(pl_ranger *r, pl_value *atom, bool upper)
{
    pl_ir *ir = r->scope.ir;
    pl_value *divisor = pl_arg(atom, 1);
    if (pl_varies(&r->scope, divisor))
        return NULL;
    r->valid = pl_and(ir, r->valid, pl_binary(ir, PL_OP_LT, pl_int(ir, 0), divisor));
    pl_value *end = atom->op == PL_OP_MOD ? NULL : bound_value(r, pl_arg(atom, 0), upper);
    if (atom->op == PL_OP_MOD)
        return upper ? pl_sub(ir, divisor, pl_int(ir, 1)) : pl_int(ir, 0);
    return end ? pl_binary(ir, atom->op, end, divisor) : NULL;
}

/* Something that is at least, or at most, this atom, and that depends on less. */
static pl_value *end_of(pl_ranger *r, pl_value *atom, bool upper)
{
    pl_ir *ir = r->scope.ir;
    if (pl_is_index(atom))
        return upper ? pl_sub(ir, pl_loop_high(atom->owner, (int)atom->imm), pl_int(ir, 1))
                     : pl_loop_low(atom->owner, (int)atom->imm);
    switch (atom->op) {
    case PL_OP_MUL:
        return bound_product(r, atom, upper);
    case PL_OP_DIV:
    case PL_OP_MOD:
    case PL_OP_SHR:
        return bound_division(r, atom, upper);
    case PL_OP_AND:
        return pl_is_const(pl_arg(atom, 1)) && pl_arg(atom, 1)->imm >= 0 ? (upper ? pl_arg(atom, 1) : pl_int(ir, 0))
                                                                         : NULL;
    case PL_OP_STRETCH:
        return upper ? pl_arg(atom, 0) : pl_int(ir, 0);
    default:
        return NULL;
    }
}

static pl_value *bound_choice(pl_ranger *r, const pl_linear *sum, int term, bool upper)
{
    pl_value *atom = sum->terms.items[term].atom;
    bool rising = upper == (sum->terms.items[term].factor > 0);
    pl_value *a = bound_with(r, sum, term, pl_arg(atom, atom->args.count - 2), upper);
    pl_value *b = bound_with(r, sum, term, pl_last_arg(atom), upper);
    bool either_will_do = atom->op == (rising ? PL_OP_MIN : PL_OP_MAX);
    if (!a || !b)
        return either_will_do ? (a ? a : b) : NULL;
    return pl_binary(r->scope.ir, upper != either_will_do ? PL_OP_MAX : PL_OP_MIN, a, b);
}

/* A wrapped index is the index itself, provided that it is never negative. */
static pl_value *without_wrap(pl_ranger *r, pl_value *wrap)
{
    pl_ir *ir = r->scope.ir;
    pl_value *lowest = bound_value(r, pl_arg(wrap, 0), false);
    if (!lowest)
        return NULL;
    r->valid = pl_and(ir, r->valid, pl_binary(ir, PL_OP_LE, pl_int(ir, 0), lowest));
    return pl_arg(wrap, 0);
}

static pl_value *bound_sum(pl_ranger *r, const pl_linear *sum, bool upper)
{
    int term = -1, deepest = -1;
    if (r->budget-- <= 0)
        return NULL;
    for (int k = 0; k < sum->terms.count; k++) {
        const pl_term *t = &sum->terms.items[k];
        if (t->factor > MAX_FACTOR || t->factor < -MAX_FACTOR)
            return NULL;
        int depth = pl_varies(&r->scope, t->atom) ? nesting_of(r, t->atom, 4) : -1;
        if (depth > deepest) {
            term = k;
            deepest = depth;
        }
    }
    if (term < 0) {
        for (int k = 0; k < sum->terms.count; k++)
            require_small(r, sum->terms.items[k].atom, 40);
        require_small(r, pl_int(r->scope.ir, sum->constant), 60);
        return pl_linear_value(r->scope.ir, sum);
    }
    pl_value *atom = sum->terms.items[term].atom;
    if (atom->op == PL_OP_MIN || atom->op == PL_OP_MAX || atom->op == PL_OP_SELECT)
        return bound_choice(r, sum, term, upper);
    bool rising = upper == (sum->terms.items[term].factor > 0);
    return bound_with(r, sum, term, atom->op == PL_OP_WRAP ? without_wrap(r, atom) : end_of(r, atom, rising), upper);
}

pl_value *pl_bound(pl_ranger *ranger, pl_value *v, bool upper)
{
    ranger->budget = BUDGET;
    return pl_varies(&ranger->scope, v) ? bound_value(ranger, v, upper) : v;
}
