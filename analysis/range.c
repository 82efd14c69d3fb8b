/* Bounds of integer values inside a loop, as values that are known before the loop.
 *
 * The innermost index of a sum is replaced by the end of its range, and the sum is formed again, so that terms can
 * cancel: j - i for j in range(i, i + 5) is bounded by 4. That is reasoning about true integers, whereas the IR's
 * integers wrap. So each value that is taken apart must be shown not to wrap: by constant bounds where they suffice,
 * and otherwise by tests on the sizes of its parts, which the ranger collects in `valid`. */
#include <math.h>

#include "analysis/analysis.h"

enum { BUDGET = 600, NO_WRAP_BITS = 62 };

pl_ranger pl_ranger_for(pl_ir *ir, const pl_value *loop)
{
    return (pl_ranger){.scope = {.ir = ir, .root = loop}, .valid = pl_bool(ir, true)};
}

pl_ranger pl_estimator_for(pl_ir *ir, const pl_value *loop)
{
    pl_ranger ranger = pl_ranger_for(ir, loop);
    ranger.ignores_wrapping = true;
    return ranger;
}

static void assume(pl_ranger *r, pl_value *test)
{
    r->valid = pl_and(r->scope.ir, r->valid, test);
}

/* Only a few widths are ever tested, so that most tests of one value are the same test. */
static bool test_size(pl_ranger *r, pl_value *v, int bits)
{
    static const int widths[] = {52, 40, 30, 20};
    pl_ir *ir = r->scope.ir;
    for (int k = 0; k < PL_COUNT(widths); k++) {
        int64_t limit = (int64_t)1 << widths[k];
        if (widths[k] > bits)
            continue;
        assume(r, pl_binary(ir, PL_OP_INSIDE, pl_add(ir, v, pl_int(ir, limit)), pl_int(ir, 2 * limit)));
        return !pl_is_const(v);
    }
    return false;
}

typedef enum { ABOVE = 1, BELOW = 2, BOTH_SIDES = 3 } sides;

static bool limit_value(pl_ranger *r, pl_value *v, int bits, sides wanted);
static pl_value *bound_value(pl_ranger *r, pl_value *v, bool upper);

/* A minimum is limited from above by either operand, and from below only by both. A maximum is the reverse. */
static bool limit_extreme(pl_ranger *r, pl_value *v, int bits, sides wanted)
{
    sides by_either = wanted & (v->op == PL_OP_MIN ? ABOVE : BELOW), by_both = wanted & ~by_either;
    if (by_both && !(limit_value(r, pl_arg(v, 0), bits, by_both) && limit_value(r, pl_arg(v, 1), bits, by_both)))
        return false;
    pl_value *before = r->valid;
    if (!by_either || limit_value(r, pl_arg(v, 1), bits, by_either))
        return true;
    r->valid = before;
    return limit_value(r, pl_arg(v, 0), bits, by_either);
}

static bool limit_atom(pl_ranger *r, pl_value *v, int bits, sides wanted)
{
    pl_interval known = pl_interval_of(v);
    wanted &= (known.high > (int64_t)1 << bits ? ABOVE : 0) | (known.low < -((int64_t)1 << bits) ? BELOW : 0);
    if (!wanted)
        return true;
    if (!pl_varies(&r->scope, v))
        return test_size(r, v, bits);
    if (pl_is_index(v))
        return (!(wanted & BELOW) || limit_value(r, pl_loop_low(v->owner, (int)v->imm), bits, BELOW)) &&
               (!(wanted & ABOVE) || limit_value(r, pl_loop_high(v->owner, (int)v->imm), bits, ABOVE));
    bool halves = v->op == PL_OP_MUL;
    switch (v->op) {
    case PL_OP_MIN:
    case PL_OP_MAX:
        return limit_extreme(r, v, bits, wanted);
    case PL_OP_SELECT:
        return limit_value(r, pl_arg(v, 1), bits, wanted) && limit_value(r, pl_arg(v, 2), bits, wanted);
    case PL_OP_DIV:
    case PL_OP_SHR:
    case PL_OP_STRETCH:
        return limit_value(r, pl_arg(v, 0), bits, BOTH_SIDES);
    case PL_OP_MOD:
        return limit_value(r, pl_arg(v, 1), bits, BOTH_SIDES);
    case PL_OP_MUL:
    case PL_OP_WRAP:
        return limit_value(r, pl_arg(v, 0), halves ? bits / 2 : bits - 1, BOTH_SIDES) &&
               limit_value(r, pl_arg(v, 1), halves ? bits / 2 : bits - 1, BOTH_SIDES);
    default:
        return false;
    }
}

static bool is_one_atom(const pl_linear *sum)
{
    return sum->terms.count == 1 && sum->terms.items[0].factor == 1 && !sum->constant;
}

/* A product keeps the full room of its factors, so that i * width + j does not halve it again at each level. */
static bool limit_term(pl_ranger *r, pl_value *atom, int bits)
{
    if (atom->op != PL_OP_MUL || !pl_varies(&r->scope, atom) || pl_magnitude_of(atom) <= bits)
        return limit_atom(r, atom, bits, BOTH_SIDES);
    pl_value *lowest = bound_value(r, atom, false), *highest = lowest ? bound_value(r, atom, true) : NULL;
    return highest && limit_atom(r, lowest, bits, BELOW) && limit_atom(r, highest, bits, ABOVE);
}

static bool limit_sum(pl_ranger *r, const pl_linear *sum, int bits)
{
    double weight = 0, known = fabs((double)sum->constant), room = ldexp(1, bits) - known;
    for (int k = 0; k < sum->terms.count; k++) {
        weight += fabs((double)sum->terms.items[k].factor);
        known += ldexp(fabs((double)sum->terms.items[k].factor), pl_magnitude_of(sum->terms.items[k].atom));
    }
    if (r->ignores_wrapping || known < ldexp(1, bits))
        return true;
    if (room < 4 * weight || !weight)
        return false;
    int each = ilogb(room / weight) - 1; /* one bit less, for the rounding of these doubles */
    for (int k = 0; k < sum->terms.count; k++)
        if (!limit_term(r, sum->terms.items[k].atom, each))
            return false;
    return true;
}

static bool limit_value(pl_ranger *r, pl_value *v, int bits, sides wanted)
{
    if (r->ignores_wrapping)
        return true;
    if (r->budget-- <= 0 || bits < 1)
        return false;
    pl_guard_stack(r->scope.ir->cx);
    if (pl_is_const(v))
        return limit_atom(r, v, bits, wanted);
    pl_linear sum = pl_linear_of(r->scope.ir, v);
    return is_one_atom(&sum) ? limit_atom(r, sum.terms.items[0].atom, bits, wanted) : limit_sum(r, &sum, bits);
}

static bool is_true_sum(pl_ranger *r, const pl_linear *sum)
{
    return !sum->terms.count || is_one_atom(sum) || limit_sum(r, sum, NO_WRAP_BITS);
}

bool pl_require_size(pl_ranger *ranger, pl_value *v, int bits)
{
    PL_ASSERT(ranger->scope.ir->cx, bits <= NO_WRAP_BITS);
    ranger->budget = BUDGET;
    return limit_value(ranger, v, bits, BOTH_SIDES);
}

bool pl_require_true_sum(pl_ranger *ranger, const pl_linear *sum)
{
    ranger->budget = BUDGET;
    return is_true_sum(ranger, sum);
}

/* Orders the atoms of a sum so that the one from the innermost loop is replaced first. */
static int nesting_of(const pl_value *v, int reach)
{
    int depth = 0;
    if (v->op == PL_OP_PARAM)
        for (const pl_value *at = v->owner; at; at = pl_enclosing(at))
            depth += 2;
    for (int k = 0; reach && pl_is_pure(v) && k < v->args.count; k++) {
        int operand = nesting_of(pl_arg(v, k), reach - 1) | 1; /* a function of an index goes before the index */
        depth = PL_MAX(depth, operand);
    }
    return depth;
}

static pl_value *bound_sum(pl_ranger *r, const pl_linear *sum, bool upper);

static pl_value *bound_value(pl_ranger *r, pl_value *v, bool upper)
{
    if (!pl_varies(&r->scope, v))
        return v;
    pl_linear sum = pl_linear_of(r->scope.ir, v);
    return is_true_sum(r, &sum) ? bound_sum(r, &sum, upper) : NULL;
}

/* Whether adding `factor` times one sum to another overflows none of their constants. */
static bool has_small_numbers(const pl_linear *sum, int64_t factor)
{
    double most = fabs((double)sum->constant);
    for (int k = 0; k < sum->terms.count; k++)
        most = fmax(most, fabs((double)sum->terms.items[k].factor));
    return most * fabs((double)factor) <= 0x1p61;
}

static pl_value *bound_with(pl_ranger *r, const pl_linear *sum, int term, pl_value *replacement, bool upper)
{
    pl_ir *ir = r->scope.ir;
    if (!replacement)
        return NULL;
    pl_linear part = pl_linear_of(ir, replacement), next = {.constant = sum->constant};
    if (!is_true_sum(r, &part) || !has_small_numbers(&part, sum->terms.items[term].factor) ||
        !has_small_numbers(sum, 1))
        return NULL;
    for (int k = 0; k < sum->terms.count; k++)
        if (k != term)
            pl_linear_add_atom(ir, &next, sum->terms.items[k].atom, sum->terms.items[k].factor);
    for (int k = 0; k < part.terms.count; k++)
        pl_linear_add_atom(ir, &next, part.terms.items[k].atom,
                           part.terms.items[k].factor * sum->terms.items[term].factor);
    next.constant += part.constant * sum->terms.items[term].factor;
    return bound_sum(r, &next, upper);
}

static pl_value *bound_product(pl_ranger *r, pl_value *product, bool upper)
{
    pl_ir *ir = r->scope.ir;
    pl_value *ends[2][2], *best = NULL;
    for (int k = 0; k < 4; k++) {
        pl_value *end = ends[k / 2][k % 2] = bound_value(r, pl_arg(product, k / 2), k % 2);
        if (!end || !(r->ignores_wrapping || limit_atom(r, end, NO_WRAP_BITS / 2, BOTH_SIDES)))
            return NULL;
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
    assume(r, pl_binary(ir, PL_OP_LT, pl_int(ir, 0), divisor));
    if (atom->op == PL_OP_MOD)
        return upper ? pl_sub(ir, divisor, pl_int(ir, 1)) : pl_int(ir, 0);
    pl_value *end = bound_value(r, pl_arg(atom, 0), upper);
    return end ? pl_binary(ir, atom->op, end, divisor) : NULL;
}

/* A wrapped index is the index itself, provided that it is never negative. */
static pl_value *without_wrap(pl_ranger *r, pl_value *wrap)
{
    pl_ir *ir = r->scope.ir;
    pl_value *lowest = bound_value(r, pl_arg(wrap, 0), false);
    if (!lowest)
        return NULL;
    assume(r, pl_binary(ir, PL_OP_LE, pl_int(ir, 0), lowest));
    return pl_arg(wrap, 0);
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
    case PL_OP_WRAP:
        return without_wrap(r, atom);
    case PL_OP_AND:
        return pl_is_const(pl_arg(atom, 1)) && pl_arg(atom, 1)->imm >= 0 ? (upper ? pl_arg(atom, 1) : pl_int(ir, 0))
                                                                         : NULL;
    case PL_OP_STRETCH:
        return pl_binary(ir, upper ? PL_OP_MAX : PL_OP_MIN, pl_arg(atom, 0), pl_int(ir, 0));
    default:
        return NULL;
    }
}

static pl_value *bound_choice(pl_ranger *r, const pl_linear *sum, int term, bool upper)
{
    pl_value *atom = sum->terms.items[term].atom, *ends[2];
    bool rising = upper == (sum->terms.items[term].factor > 0);
    bool either_will_do = atom->op == (rising ? PL_OP_MIN : PL_OP_MAX);
    for (int k = 0; k < 2; k++) {
        pl_value *before = r->valid;
        ends[k] = bound_with(r, sum, term, pl_arg(atom, atom->args.count - 2 + k), upper);
        r->valid = ends[k] ? r->valid : before;
    }
    if (!ends[0] || !ends[1])
        return either_will_do ? ends[!ends[0]] : NULL;
    return pl_binary(r->scope.ir, upper != either_will_do ? PL_OP_MAX : PL_OP_MIN, ends[0], ends[1]);
}

static pl_value *bound_sum(pl_ranger *r, const pl_linear *sum, bool upper)
{
    int term = -1, deepest = -1;
    if (r->budget-- <= 0)
        return NULL;
    pl_guard_stack(r->scope.ir->cx);
    for (int k = 0; k < sum->terms.count; k++) {
        pl_value *atom = sum->terms.items[k].atom;
        int depth = pl_varies(&r->scope, atom) ? nesting_of(atom, 4) : -1;
        if (depth > deepest) {
            term = k;
            deepest = depth;
        }
    }
    if (term < 0)
        return is_true_sum(r, sum) ? pl_linear_value(r->scope.ir, sum) : NULL;
    pl_value *atom = sum->terms.items[term].atom;
    if (atom->op == PL_OP_MIN || atom->op == PL_OP_MAX || atom->op == PL_OP_SELECT)
        return bound_choice(r, sum, term, upper);
    return bound_with(r, sum, term, end_of(r, atom, upper == (sum->terms.items[term].factor > 0)), upper);
}

pl_value *pl_bound(pl_ranger *ranger, pl_value *v, bool upper)
{
    ranger->budget = BUDGET;
    return bound_value(ranger, v, upper);
}

bool pl_require_value_size(pl_ranger *ranger, pl_value *v, int bits)
{
    PL_ASSERT(ranger->scope.ir->cx, bits <= NO_WRAP_BITS);
    ranger->budget = BUDGET;
    return limit_atom(ranger, v, bits, BOTH_SIDES);
}

/* An end of a value's range, or else of its constant bounds. */
static pl_value *any_bound(pl_ranger *r, pl_value *v, bool upper)
{
    pl_interval known = pl_interval_of(v);
    pl_value *before = r->valid, *end = pl_bound(r, v, upper);
    r->valid = end ? r->valid : before;
    return end ? end : pl_int(r->scope.ir, upper ? known.high : known.low);
}

bool pl_require_fit(pl_ranger *ranger, const pl_value *fits)
{
    pl_ir *ir = ranger->scope.ir;
    pl_op op = (pl_op)fits->imm;
    pl_value *ends[2][2], *holds = pl_bool(ir, true);
    bool unbounded = false;
    for (int k = 0; k < 4; k++)
        ends[k / 2][k % 2] = any_bound(ranger, pl_arg(fits, k / 2), k % 2);
    for (int k = 0; k < 4; k++) /* the extremes are at the corners, and for a sum or difference at two of them */
        if (op == PL_OP_MUL || (k / 2 == k % 2) == (op == PL_OP_ADD))
            holds = pl_and(ir, holds, pl_fits(ir, op, ends[0][k / 2], ends[1][k % 2]));
    for (int k = 0; k < 4; k++) /* a value without a bound would fail the test at nearly every launch */
        if (pl_is_const(ends[k / 2][k % 2]) && pl_magnitude_of(ends[k / 2][k % 2]) == 63 && !pl_is(holds, 1) &&
            pl_varies(&ranger->scope, pl_arg(fits, k / 2)))
            unbounded = true;
    if (unbounded)
        holds = pl_stays_small_when(ranger, op, pl_arg(fits, 0), pl_arg(fits, 1));
    assume(ranger, holds);
    return !pl_is(holds, 0);
}
