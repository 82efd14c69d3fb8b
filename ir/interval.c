/* Constant bounds on integer values, which hold wherever the value is used.
 *
 * An operation that may wrap can give anything that its type holds. Bounds come from types, from constants, from the
 * bounds of loops, and from what parameters and results declare. */
#include "ir/ir.h"

enum { MAX_STEPS = 64 }; /* values looked at for one question, which the folder asks very often */

typedef __int128 wide;

static const pl_interval ANYTHING = {INT64_MIN, INT64_MAX};

/* A u64 counts as anything, since its upper half does not fit an interval. */
static pl_interval of_type(pl_type type)
{
    if (type == PL_BOOL)
        return (pl_interval){0, 1};
    return pl_is_integer(type) && type != PL_U64 ? (pl_interval){pl_type_lowest(type), pl_type_highest(type)}
                                                 : ANYTHING;
}

static pl_interval unless_it_wraps(wide low, wide high)
{
    return low < INT64_MIN || high > INT64_MAX ? ANYTHING : (pl_interval){(int64_t)low, (int64_t)high};
}

/* The smallest interval that holds both. */
static pl_interval hull(pl_interval a, pl_interval b)
{
    return (pl_interval){PL_MIN(a.low, b.low), PL_MAX(a.high, b.high)};
}

/* The true bounds of a sum, difference or product. */
static void exact_bounds(pl_op op, pl_interval a, pl_interval b, wide *low, wide *high)
{
    *low = op == PL_OP_ADD ? (wide)a.low + b.low : (wide)a.low - b.high;
    *high = op == PL_OP_ADD ? (wide)a.high + b.high : (wide)a.high - b.low;
    for (int k = 0; op == PL_OP_MUL && k < 4; k++) {
        wide corner = (wide)(k & 1 ? a.high : a.low) * (k & 2 ? b.high : b.low);
        *low = k ? PL_MIN(*low, corner) : corner;
        *high = k ? PL_MAX(*high, corner) : corner;
    }
}

static int64_t floor_quotient(int64_t a, int64_t positive)
{
    return a / positive - (a % positive < 0);
}

/* Unless the divisor is one positive number, all that is known is that a quotient is no larger in size. */
static pl_interval of_quotient(pl_interval a, pl_interval b)
{
    if (b.low == b.high && b.low > 0)
        return (pl_interval){floor_quotient(a.low, b.low), floor_quotient(a.high, b.low)};
    pl_interval towards_zero = hull(a, (pl_interval){0, 0});
    return b.low >= 0 ? towards_zero : hull(towards_zero, unless_it_wraps(-(wide)a.high, -(wide)a.low));
}

/* i + n if i < 0 else i. */
static pl_interval of_wrapped_index(pl_interval i, pl_interval n)
{
    pl_interval from_end = unless_it_wraps((wide)i.low + n.low, (wide)PL_MIN(i.high, -1) + n.high);
    return i.low >= 0 ? i : i.high < 0 ? from_end : hull(from_end, (pl_interval){0, i.high});
}

/* Setting or flipping bits of numbers that are not negative reaches no bit above their highest. */
static pl_interval of_bits(pl_interval a, pl_interval b)
{
    uint64_t highest = (uint64_t)(a.high | b.high | 1);
    return a.low < 0 || b.low < 0 ? ANYTHING : (pl_interval){0, (int64_t)(UINT64_MAX >> __builtin_clzll(highest))};
}

pl_interval pl_interval_of_operation(pl_op op, pl_interval a, pl_interval b)
{
    wide low, high;
    bool fixed_shift = b.low == b.high && b.low >= 0 && b.low < 63;
    switch (op) {
    case PL_OP_ADD:
    case PL_OP_SUB:
    case PL_OP_MUL:
        exact_bounds(op, a, b, &low, &high);
        return unless_it_wraps(low, high);
    case PL_OP_DIV:
        return of_quotient(a, b);
    case PL_OP_MOD:
        return (pl_interval){b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
    case PL_OP_SHL:
        return fixed_shift
                   ? pl_interval_of_operation(PL_OP_MUL, a, (pl_interval){(int64_t)1 << b.low, (int64_t)1 << b.low})
                   : ANYTHING;
    case PL_OP_SHR:
        return fixed_shift ? (pl_interval){a.low >> b.low, a.high >> b.low} : hull(a, (pl_interval){0, 0});
    case PL_OP_AND:
        if (a.low >= 0 && b.low >= 0)
            return (pl_interval){0, PL_MIN(a.high, b.high)};
        return a.low >= 0 || b.low >= 0 ? (pl_interval){0, a.low >= 0 ? a.high : b.high} : ANYTHING;
    case PL_OP_OR:
    case PL_OP_XOR:
        return of_bits(a, b);
    case PL_OP_MIN:
        return (pl_interval){PL_MIN(a.low, b.low), PL_MIN(a.high, b.high)};
    case PL_OP_MAX:
        return (pl_interval){PL_MAX(a.low, b.low), PL_MAX(a.high, b.high)};
    case PL_OP_WRAP:
        return of_wrapped_index(a, b);
    case PL_OP_STRETCH:
        return hull(a, (pl_interval){0, 0});
    default:
        return ANYTHING;
    }
}

static pl_interval of_value(const pl_value *v, int steps);

/* A loop's index lies within its bounds, and no loop gets further than 2 ** PL_TRIP_BITS from its start. */
static pl_interval of_member(const pl_value *v, int steps)
{
    if (pl_is_index(v)) {
        pl_interval first = of_value(pl_loop_low(v->owner, (int)v->imm), steps / 2);
        int64_t high = of_value(pl_loop_high(v->owner, (int)v->imm), steps / 2).high;
        wide reached = (wide)first.high + ((int64_t)1 << PL_TRIP_BITS);
        return (pl_interval){first.low, high > first.low ? (int64_t)PL_MIN((wide)high - 1, reached) : first.low};
    }
    int64_t most = v->magnitude ? (int64_t)1 << v->magnitude : INT64_MAX;
    return (pl_interval){v->flags & PL_FLAG_NATURAL ? 0 : v->magnitude ? -most : INT64_MIN, most};
}

static pl_interval of_broadcast(const pl_value *v, int steps)
{
    pl_interval extent = {0, 1};
    for (int k = 0; k < v->args.count; k++) {
        int64_t part = of_value(pl_arg(v, k), steps / v->args.count).high;
        extent.high = PL_MAX(extent.high, part);
    }
    return extent;
}

/* `steps` is shared out among the operands, which keeps each question short. */
static pl_interval of_value(const pl_value *v, int steps)
{
    if (pl_is_const(v) && v->type <= PL_U64 && (v->type != PL_U64 || v->imm >= 0))
        return (pl_interval){v->imm, v->imm};
    if (v->type != PL_I64 || v->lanes > 1)
        return of_type(v->type);
    switch (v->op) {
    case PL_OP_PARAM:
    case PL_OP_RESULT:
        return steps || !pl_is_index(v) ? of_member(v, steps) : ANYTHING;
    case PL_OP_COMMON:
        return of_broadcast(v, steps);
    case PL_OP_GRID:
        return (pl_interval){0, UINT32_MAX};
    case PL_OP_SERVICE:
        return pl_service_counts(v->imm) ? (pl_interval){0, PL_MAX_EXTENT} : ANYTHING;
    case PL_OP_CONVERT:
        return of_type(pl_arg(v, 0)->type);
    case PL_OP_SELECT:
        return steps ? hull(of_value(pl_arg(v, 1), steps / 2), of_value(pl_arg(v, 2), steps / 2)) : ANYTHING;
    default:
        break;
    }
    if (!steps || !pl_is_pure(v) || v->args.count != 2)
        return ANYTHING;
    steps = pl_is_const(pl_arg(v, 1)) ? steps - 1 : steps / 2;
    return pl_interval_of_operation(v->op, of_value(pl_arg(v, 0), steps), of_value(pl_arg(v, 1), steps));
}

pl_interval pl_interval_of(const pl_value *v)
{
    return of_value(v, MAX_STEPS);
}

bool pl_exact_interval(pl_op op, pl_interval a, pl_interval b, pl_interval *result)
{
    wide low, high;
    exact_bounds(op, a, b, &low, &high);
    *result = unless_it_wraps(low, high);
    return low >= INT64_MIN && high <= INT64_MAX;
}

bool pl_is_natural(const pl_value *v)
{
    return pl_interval_of(v).low >= 0;
}

int pl_magnitude_of(const pl_value *v)
{
    pl_interval bounds = pl_interval_of(v);
    uint64_t below = bounds.low < 0 ? -(uint64_t)bounds.low : 0, above = bounds.high > 0 ? (uint64_t)bounds.high : 0;
    uint64_t most = PL_MAX(below, above);
    return most <= 2 ? 1 : 64 - __builtin_clzll(most - 1);
}

void pl_declare_like(pl_value *member, const pl_value *v)
{
    if (v->type != PL_I64)
        return;
    int magnitude = pl_magnitude_of(v);
    member->flags |= pl_is_natural(v) ? PL_FLAG_NATURAL : 0;
    member->magnitude = magnitude < 63 ? magnitude : 0;
}
