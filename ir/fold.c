/* The rules by which a pure value is simplified as it is built.
 *
 * Every rule keeps the exact result, so float arithmetic is folded only between constants. A rule may rely on a loop
 * index lying within its bounds, but on no other fact about where the value is used. Integer sums keep their
 * constant outermost, which lets shapes such as (n - 1) - 1 and n - 2 become one value. */
#include "ir/fold.h"

#include <math.h>

static bool integer_less(pl_type type, int64_t a, int64_t b)
{
    return type == PL_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

/* Rounds down, as Python does. The lowest integer divided by -1 wraps, where C's division would trap. */
static int64_t integer_quotient(pl_type type, int64_t a, int64_t b)
{
    if (b == 0)
        return 0;
    if (type == PL_U64)
        return (int64_t)((uint64_t)a / (uint64_t)b);
    return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* The arithmetic is unsigned, where C lets it wrap. pl_constant then cuts the result to the type's width. */
static pl_value *fold_integers(pl_ir *ir, pl_op op, pl_type type, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    bool shifts_out = y >= 8u * (uint64_t)pl_type_size(type);
    switch (op) {
    case PL_OP_ADD:
        return pl_constant(ir, type, (int64_t)(x + y));
    case PL_OP_SUB:
        return pl_constant(ir, type, (int64_t)(x - y));
    case PL_OP_MUL:
        return pl_constant(ir, type, (int64_t)(x * y));
    case PL_OP_DIV:
        return pl_constant(ir, type, integer_quotient(type, a, b));
    case PL_OP_MOD:
        return pl_constant(ir, type, b ? (int64_t)(x - (uint64_t)integer_quotient(type, a, b) * y) : 0);
    case PL_OP_AND:
        return pl_constant(ir, type, a & b);
    case PL_OP_OR:
        return pl_constant(ir, type, a | b);
    case PL_OP_XOR:
        return pl_constant(ir, type, a ^ b);
    case PL_OP_SHL:
        return pl_constant(ir, type, shifts_out ? 0 : (int64_t)(x << y));
    case PL_OP_SHR:
        return pl_constant(ir, type,
                           pl_is_signed(type) ? a >> (shifts_out ? 63 : y)
                           : shifts_out       ? 0
                                              : (int64_t)(x >> y));
    case PL_OP_MIN:
    case PL_OP_MAX:
        return pl_constant(ir, type, integer_less(type, a, b) == (op == PL_OP_MIN) ? a : b);
    case PL_OP_EQ:
    case PL_OP_NE:
        return pl_bool(ir, (a == b) == (op == PL_OP_EQ));
    case PL_OP_LT:
        return pl_bool(ir, integer_less(type, a, b));
    case PL_OP_LE:
        return pl_bool(ir, !integer_less(type, b, a));
    case PL_OP_INSIDE:
        return pl_bool(ir, x < y);
    default:
        return NULL;
    }
}

/* Rounding a double result to float32 is exact for these operations. */
static pl_value *fold_reals(pl_ir *ir, pl_op op, pl_type type, double a, double b)
{
    switch (op) {
    case PL_OP_ADD:
        return pl_real(ir, type, a + b);
    case PL_OP_SUB:
        return pl_real(ir, type, a - b);
    case PL_OP_MUL:
        return pl_real(ir, type, a * b);
    case PL_OP_DIV:
        return pl_real(ir, type, a / b);
    case PL_OP_LESSER:
        return pl_real(ir, type, b < a ? b : a);
    case PL_OP_GREATER:
        return pl_real(ir, type, b > a ? b : a);
    case PL_OP_EQ:
    case PL_OP_NE:
        return pl_bool(ir, (a == b) == (op == PL_OP_EQ));
    case PL_OP_LT:
        return pl_bool(ir, a < b);
    case PL_OP_LE:
        return pl_bool(ir, a <= b);
    default:
        return NULL;
    }
}

/* nextafter is left alone, as the C library's would step by a double's unit even for a float32. */
static pl_value *fold_math(pl_ir *ir, const pl_value *v)
{
    if (!pl_is_const(pl_arg(v, 0)) || !pl_is_const(pl_last_arg(v)))
        return NULL;
    double a = pl_real_value(pl_arg(v, 0)), b = pl_real_value(pl_last_arg(v));
    switch (v->imm) {
#define CALL_1(name) name(a)
#define CALL_2(name) name(a, b)
#define PL_MATH(id, name, operands, cost)                                                                              \
    case PL_MATH_##id:                                                                                                 \
        return v->imm == PL_MATH_NEXTAFTER ? NULL : pl_real(ir, v->type, CALL_##operands(name));
#include "ir/math.def"
#undef PL_MATH
    default:
        return NULL;
    }
}

static bool has_constant_term(const pl_value *v)
{
    return v->op == PL_OP_ADD && pl_is_const(pl_arg(v, 1));
}

/* Moves constants outwards and cancels terms: (x + 1) + (y + 2) is (x + y) + 3, and (x - y) + y is x. */
static pl_value *fold_sum(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    if (pl_is(b, 0))
        return a;
    if (op == PL_OP_SUB && pl_is_const(b))
        return pl_add(ir, a, pl_unary(ir, PL_OP_NEG, b));
    if (has_constant_term(a) && pl_is_const(b))
        return pl_add(ir, pl_arg(a, 0), pl_add(ir, pl_arg(a, 1), b));
    if (has_constant_term(a))
        return pl_add(ir, pl_binary(ir, op, pl_arg(a, 0), b), pl_arg(a, 1));
    if (has_constant_term(b))
        return pl_binary(ir, op, pl_binary(ir, op, a, pl_arg(b, 0)), pl_arg(b, 1));
    if (op == PL_OP_ADD && a->op == PL_OP_SUB && pl_arg(a, 1) == b)
        return pl_arg(a, 0);
    if (op == PL_OP_ADD)
        return b->op == PL_OP_SUB && pl_arg(b, 1) == a ? pl_arg(b, 0) : NULL;
    if (a == b)
        return pl_constant(ir, a->type, 0);
    if (a->op == PL_OP_ADD && (pl_arg(a, 0) == b || pl_arg(a, 1) == b))
        return pl_arg(a, pl_arg(a, 0) == b);
    return NULL;
}

/* Whether `index` belongs to a loop over range(extent), or over the end of that range. */
static bool counts_up_to(const pl_value *index, const pl_value *extent)
{
    return pl_is_index(index) && pl_loop_high(index->owner, (int)index->imm) == extent && pl_is_natural(index);
}

static bool is_inside(const pl_value *index, const pl_value *extent)
{
    pl_interval bounds = pl_interval_of(index);
    return bounds.low >= 0 && (bounds.high < pl_interval_of(extent).low || counts_up_to(index, extent));
}

/* Whether `part` is one of the extents that were broadcast to give `whole`. */
static bool is_part_of(const pl_value *part, const pl_value *whole)
{
    if (part == whole || whole->op != PL_OP_COMMON)
        return part == whole;
    if (part->op != PL_OP_COMMON)
        return pl_values_find(&whole->args, part) >= 0;
    for (int k = 0; k < part->args.count; k++)
        if (pl_values_find(&whole->args, pl_arg(part, k)) < 0)
            return false;
    return true;
}

/* Broadcasting changes an index only where the extent is 1, and an index that counts up to 1 is 0 already. */
static pl_value *fold_stretch(pl_ir *ir, pl_value *index, pl_value *extent)
{
    if (pl_is_const(extent))
        return extent->imm == 1 ? pl_int(ir, 0) : index;
    if (pl_is(index, 0) || counts_up_to(index, extent) || (extent->op == PL_OP_PARAM && extent->flags & PL_FLAG_LONG))
        return index;
    if (index->op == PL_OP_STRETCH && is_part_of(extent, pl_arg(index, 1)))
        return pl_binary(ir, PL_OP_STRETCH, pl_arg(index, 0), extent);
    return NULL;
}

/* A minimum or maximum of integers, where the operands' bounds decide it. */
static pl_value *fold_extreme(pl_op op, pl_value *a, pl_value *b)
{
    if (a == b || (a->op == op && pl_values_find(&a->args, b) >= 0))
        return a;
    pl_interval x = pl_interval_of(a), y = pl_interval_of(b);
    if (a->type != PL_U64 && (x.high <= y.low || y.high <= x.low))
        return (x.high <= y.low) == (op == PL_OP_MIN) ? a : b;
    return NULL;
}

static pl_value *fold_comparison(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    if (a == b)
        return pl_bool(ir, op == PL_OP_EQ || op == PL_OP_LE);
    bool ordering = op == PL_OP_LT || op == PL_OP_LE;
    pl_interval x = pl_interval_of(a), y = pl_interval_of(b);
    bool below = x.high < y.low || (op == PL_OP_LE && x.high == y.low);
    bool above = y.high < x.low || (op == PL_OP_LT && y.high == x.low);
    if (a->type != PL_U64 && (below || above))
        return pl_bool(ir, ordering ? below : op == PL_OP_NE);
    if (a->type == PL_BOOL && pl_is_const(b) && !ordering)
        return b->imm == (op == PL_OP_EQ) ? a : pl_not(ir, a);
    return NULL;
}

/* x & x, x & 0, x & ~0, (x ^ y) ^ y and the like. */
static pl_value *fold_bits(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    bool all = pl_is(b, pl_type_wrap(b->type, -1));
    if (op == PL_OP_XOR && a->op == PL_OP_XOR && pl_arg(a, 1) == b)
        return pl_arg(a, 0);
    if (op == PL_OP_XOR)
        return pl_is(b, 0) ? a : a == b ? pl_constant(ir, a->type, 0) : NULL;
    if (a == b || (a->op == op && pl_values_find(&a->args, b) >= 0))
        return a;
    return all || pl_is(b, 0) ? (all == (op == PL_OP_AND) ? a : b) : NULL;
}

static pl_value *fold_integer_identity(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    switch (op) {
    case PL_OP_ADD:
    case PL_OP_SUB:
        return fold_sum(ir, op, a, b);
    case PL_OP_MUL:
        return pl_is(b, 1) ? a : pl_is(b, 0) ? b : NULL;
    case PL_OP_DIV:
        return pl_is(b, 1) || pl_is(a, 0) ? a : NULL;
    case PL_OP_MOD:
        return pl_is(b, 1) || pl_is(a, 0) ? pl_constant(ir, a->type, 0) : NULL;
    case PL_OP_SHL:
    case PL_OP_SHR:
        return pl_is(b, 0) ? a : NULL;
    case PL_OP_AND:
    case PL_OP_OR:
    case PL_OP_XOR:
        return fold_bits(ir, op, a, b);
    case PL_OP_MIN:
    case PL_OP_MAX:
        return fold_extreme(op, a, b);
    case PL_OP_LESSER:
    case PL_OP_GREATER:
        return pl_binary(ir, op == PL_OP_LESSER ? PL_OP_MIN : PL_OP_MAX, a, b);
    case PL_OP_EQ:
    case PL_OP_NE:
    case PL_OP_LT:
    case PL_OP_LE:
        return fold_comparison(ir, op, a, b);
    case PL_OP_WRAP:
        return pl_is_natural(a) ? a : pl_interval_of(a).high < 0 ? pl_add(ir, a, b) : NULL;
    case PL_OP_INSIDE:
        return is_inside(a, b) ? pl_bool(ir, true) : NULL;
    case PL_OP_STRETCH:
        return fold_stretch(ir, a, b);
    default:
        return NULL;
    }
}

static pl_value *fold_binary(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    bool constants = pl_is_const(a) && pl_is_const(b);
    if (pl_is_float(a->type))
        return constants ? fold_reals(ir, op, a->type, pl_real_value(a), pl_real_value(b)) : NULL;
    if (a->type > PL_U64)
        return op == PL_OP_OFFSET && pl_is(b, 0) ? a : NULL;
    pl_value *folded = constants ? fold_integers(ir, op, a->type, a->imm, b->imm) : NULL;
    return folded ? folded : fold_integer_identity(ir, op, a, b);
}

/* Among others, `b if b < a else a` becomes Python's min, which analysis/reduction.c knows as a reduction. */
static pl_value *fold_select(pl_ir *ir, pl_value *condition, pl_value *a, pl_value *b)
{
    if (a == b || pl_is_const(condition))
        return condition->imm ? a : b;
    if (a->op == PL_OP_ANY || b->op == PL_OP_ANY)
        return a->op == PL_OP_ANY ? b : a;
    if (condition->op == PL_OP_XOR && pl_is(pl_arg(condition, 1), 1))
        return pl_select(ir, pl_arg(condition, 0), b, a);
    if (a->type == PL_BOOL && (a == condition || pl_is(a, 1)))
        return pl_or(ir, condition, b);
    if (a->type == PL_BOOL && (b == condition || pl_is(b, 0)))
        return pl_and(ir, condition, a);
    if (condition->op == PL_OP_LT && pl_arg(condition, 0) == a && pl_arg(condition, 1) == b)
        return pl_binary(ir, PL_OP_LESSER, b, a);
    if (condition->op == PL_OP_LT && pl_arg(condition, 0) == b && pl_arg(condition, 1) == a)
        return pl_binary(ir, PL_OP_GREATER, b, a);
    for (int k = 0; k < 2 && condition->op == PL_OP_AND; k++) { /* if wanted and x > best: best = x */
        pl_value *test = pl_arg(condition, k);
        if (test->op == PL_OP_LT && pl_values_find(&test->args, a) >= 0 && pl_values_find(&test->args, b) >= 0)
            return pl_select(ir, pl_arg(condition, 1 - k), pl_select(ir, test, a, b), b);
    }
    return NULL;
}

/* A conversion that undoes a widening one is dropped. A float that is out of range is left to the machine. */
static pl_value *fold_convert(pl_ir *ir, pl_value *a, pl_type type)
{
    if (a->type == type)
        return a;
    bool widened = a->op == PL_OP_CONVERT && pl_is_integer(a->type) == pl_is_integer(type) && type != PL_BOOL &&
                   pl_type_size(a->type) >= pl_type_size(type);
    if (widened && pl_arg(a, 0)->type == type)
        return pl_arg(a, 0);
    if (!pl_is_const(a))
        return NULL;
    double value = pl_real_value(a);
    if (type == PL_BOOL)
        return pl_bool(ir, value != 0);
    if (type == PL_F32 && !pl_is_float(a->type)) /* one rounding, not two */
        return pl_real(ir, type, a->type == PL_U64 ? (float)(uint64_t)a->imm : (float)a->imm);
    if (pl_is_float(type))
        return pl_real(ir, type, value);
    if (!pl_is_float(a->type))
        return pl_constant(ir, type, a->imm);
    return fabs(value) < 0x1p31 || (type == PL_I64 && fabs(value) < 0x1p63) ? pl_constant(ir, type, (int64_t)value)
                                                                            : NULL;
}

/* The set is sorted by age, so equal sets are one value. */
static void add_extent(pl_ir *ir, pl_values *set, pl_value *extent)
{
    if (pl_is(extent, 1) || pl_values_find(set, extent) >= 0)
        return;
    PL_PUSH(ir->cx, *set, extent);
    for (int k = set->count - 1; k > 0 && set->items[k - 1]->id > extent->id; k--) {
        set->items[k] = set->items[k - 1];
        set->items[k - 1] = extent;
    }
}

/* Broadcasting is a set union. The front end has checked that the extents fit, so a constant among them decides. */
static pl_value *fold_common(pl_ir *ir, const pl_value *v)
{
    pl_value like = *v;
    like.args = (pl_values){0};
    for (int k = 0; k < v->args.count; k++) {
        pl_value *extent = pl_arg(v, k);
        if (pl_is_const(extent) && extent->imm != 1)
            return extent;
        if (extent->op != PL_OP_COMMON)
            add_extent(ir, &like.args, extent);
        for (int part = 0; extent->op == PL_OP_COMMON && part < extent->args.count; part++)
            add_extent(ir, &like.args, pl_arg(extent, part));
    }
    return like.args.count > 1 ? pl_intern(ir, &like) : like.args.count ? pl_arg(&like, 0) : pl_int(ir, 1);
}

/* An operation on vectors whose lanes are all alike is done once. */
static pl_value *fold_splats(pl_ir *ir, const pl_value *v)
{
    pl_value *scalars[3];
    for (int k = 0; k < v->args.count; k++) {
        if (v->op > PL_OP_STRETCH || pl_arg(v, k)->op != PL_OP_SPLAT)
            return NULL;
        scalars[k] = pl_arg(pl_arg(v, k), 0);
    }
    return pl_splat(ir, pl_pure(ir, v->op, v->type, 1, v->imm, v->args.count, scalars), v->lanes);
}

/* A mask of all lanes drops out of an `and` and decides a select. */
static pl_value *fold_vector(pl_ir *ir, const pl_value *v)
{
    bool masks = v->type == PL_BOOL && v->op == PL_OP_AND;
    for (int k = 0; k < 2 && (masks || (v->op == PL_OP_SELECT && !k)); k++)
        if (pl_arg(v, k)->op == PL_OP_SPLAT && pl_is(pl_arg(pl_arg(v, k), 0), 1))
            return pl_arg(v, 1 - k);
    if ((v->op == PL_OP_REAL || v->op == PL_OP_IMAG) && pl_arg(v, 0)->op == PL_OP_COMPLEX)
        return pl_arg(pl_arg(v, 0), v->op == PL_OP_IMAG);
    return fold_splats(ir, v);
}

static pl_value *fold_fits(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    pl_interval result;
    if (pl_exact_interval(op, pl_interval_of(a), pl_interval_of(b), &result) || (op == PL_OP_SUB && a == b))
        return pl_bool(ir, true);
    return pl_is_const(a) && pl_is_const(b) ? pl_bool(ir, false) : NULL;
}

pl_value *pl_fold(pl_ir *ir, const pl_value *v)
{
    pl_value *a = pl_arg(v, 0);
    if (v->lanes > 1)
        return fold_vector(ir, v);
    switch (v->op) {
    case PL_OP_NEG:
        if (pl_is_float(a->type))
            return pl_is_const(a) ? pl_real(ir, a->type, -pl_real_value(a)) : NULL;
        return pl_sub(ir, pl_constant(ir, a->type, 0), a);
    case PL_OP_SELECT:
        return fold_select(ir, a, pl_arg(v, 1), pl_arg(v, 2));
    case PL_OP_CONVERT:
        return fold_convert(ir, a, v->type);
    case PL_OP_BITCAST:
        return a->type == v->type ? a : a->op == PL_OP_BITCAST && pl_arg(a, 0)->type == v->type ? pl_arg(a, 0) : NULL;
    case PL_OP_REAL:
    case PL_OP_IMAG:
        return a->op == PL_OP_COMPLEX ? pl_arg(a, v->op == PL_OP_IMAG) : NULL;
    case PL_OP_MATH:
        return fold_math(ir, v);
    case PL_OP_FITS:
        return fold_fits(ir, (pl_op)v->imm, a, pl_arg(v, 1));
    case PL_OP_COMMON:
        return fold_common(ir, v);
    case PL_OP_LANE:
        return a->op == PL_OP_SPLAT ? pl_arg(a, 0) : NULL;
    case PL_OP_MASK:
        return a->op == PL_OP_SPLAT && pl_is_const(pl_arg(a, 0))
                   ? pl_int(ir, pl_arg(a, 0)->imm ? (int64_t)(UINT64_MAX >> (64 - a->lanes)) : 0)
                   : NULL;
    default:
        return pl_ops[v->op].operands == 2 ? fold_binary(ir, v->op, a, pl_arg(v, 1)) : NULL;
    }
}
