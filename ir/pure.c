/* Making pure values. Each is folded first, and then looked up in the module's hash table, so that it exists once. */
#include <string.h>

#include "ir/fold.h"

enum { FIRST_TABLE_CAPACITY = 1024 };
/* No allocation of so many elements succeeds, and their size in bytes cannot wrap. */
static const int64_t TOO_MANY_ELEMENTS = (int64_t)1 << 56;

static uint64_t hash_of(const pl_value *v)
{
    uint64_t hash = (uint64_t)v->imm * 31 + (uint64_t)v->op * 1031 + (uint64_t)v->type * 67 + (uint64_t)v->lanes;
    for (int k = 0; k < v->args.count; k++)
        hash = hash * 0x9E3779B97F4A7C15u + (uint64_t)pl_arg(v, k)->id;
    return ((hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15u) >> 32;
}

static bool same_value(const pl_value *a, const pl_value *b)
{
    return a->op == b->op && a->type == b->type && a->lanes == b->lanes && a->imm == b->imm &&
           a->args.count == b->args.count &&
           (!a->args.count || !memcmp(a->args.items, b->args.items, sizeof(pl_value *) * (size_t)a->args.count));
}

/* Open addressing. The capacity is a power of two, and the table is at most half full. */
static pl_value **find_slot(const pl_ir *ir, const pl_value *like)
{
    size_t mask = (size_t)ir->table_capacity - 1, at = hash_of(like) & mask;
    while (ir->table[at] && !same_value(ir->table[at], like))
        at = (at + 1) & mask;
    return &ir->table[at];
}

static void grow_table(pl_ir *ir)
{
    pl_value **old = ir->table;
    int old_capacity = ir->table_capacity;
    ir->table_capacity = PL_MAX(FIRST_TABLE_CAPACITY, old_capacity * 4);
    ir->table = PL_NEW(ir->cx, pl_value *, ir->table_capacity);
    for (int k = 0; k < old_capacity; k++)
        if (old[k])
            *find_slot(ir, old[k]) = old[k];
}

pl_value *pl_intern(pl_ir *ir, const pl_value *like)
{
    if (ir->table_count * 2 >= ir->table_capacity)
        grow_table(ir);
    pl_value **slot = find_slot(ir, like);
    if (!*slot) {
        pl_value *v = pl_new_value(ir, like->op, like->type);
        v->lanes = like->lanes;
        v->imm = like->imm;
        pl_set_args(ir, v, like->args.count, like->args.items);
        ir->table_count++;
        *slot = v;
    }
    return *slot;
}

double pl_real_value(const pl_value *constant)
{
    if (!pl_is_float(constant->type))
        return constant->type == PL_U64 ? (double)(uint64_t)constant->imm : (double)constant->imm;
    double value;
    memcpy(&value, &constant->imm, sizeof value);
    return value;
}

/* A float constant of either width is kept as the bits of a double. */
pl_value *pl_real(pl_ir *ir, pl_type type, double value)
{
    if (pl_is_complex(type))
        return pl_convert(ir, pl_real(ir, pl_real_type(type), value), type);
    pl_value like = {.op = PL_OP_CONST, .type = type, .lanes = 1};
    value = type == PL_F32 ? (float)value : value;
    memcpy(&like.imm, &value, sizeof value);
    return pl_intern(ir, &like);
}

pl_value *pl_constant(pl_ir *ir, pl_type type, int64_t value)
{
    if (pl_is_inexact(type))
        return pl_real(ir, type, (double)value);
    return pl_intern(ir, &(pl_value){.op = PL_OP_CONST, .type = type, .lanes = 1, .imm = pl_type_wrap(type, value)});
}

/* The order of commuting operands: the older first, and a constant last. So a + b and b + a are one value. */
static bool goes_second(const pl_value *a, const pl_value *b)
{
    return pl_is_const(a) != pl_is_const(b) ? pl_is_const(a) : a->id > b->id;
}

pl_value *pl_pure(pl_ir *ir, pl_op op, pl_type type, int lanes, int64_t imm, int count, pl_value *const *args)
{
    pl_guard_stack(ir->cx);
    pl_value like = {.op = op, .type = type, .lanes = lanes, .imm = imm, .args = {(pl_value **)args, count, count}};
    if (!count)
        return pl_intern(ir, &like);
    pl_value *swapped[2] = {args[count - 1], args[0]};
    if (pl_ops[op].effects & PL_FX_COMMUTES && goes_second(args[0], args[1]))
        like.args.items = swapped;
    pl_value *folded = pl_fold(ir, &like);
    return folded ? folded : pl_intern(ir, &like);
}

pl_value *pl_unary(pl_ir *ir, pl_op op, pl_value *a)
{
    if (op == PL_OP_MASK || op == PL_OP_LOWEST)
        return pl_pure(ir, op, PL_I64, 1, 0, 1, &a);
    if (op == PL_OP_NEG && pl_is_complex(a->type))
        return pl_binary(ir, PL_OP_COMPLEX, pl_unary(ir, op, pl_unary(ir, PL_OP_REAL, a)),
                         pl_unary(ir, op, pl_unary(ir, PL_OP_IMAG, a)));
    return pl_pure(ir, op, pl_real_type(a->type), a->lanes, 0, 1, &a);
}

pl_value *pl_binary(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    PL_ASSERT(ir->cx, pl_ops[op].operands == 2 || op == PL_OP_COMMON);
    pl_type type = pl_ops[op].effects & PL_FX_COMPARES ? PL_BOOL : a->type;
    if (op == PL_OP_COMPLEX)
        type = a->type == PL_F32 ? PL_C64 : PL_C128;
    return pl_pure(ir, op, type, op == PL_OP_LANE ? 1 : a->lanes, 0, PL_ARGS(a, b));
}

pl_value *pl_select(pl_ir *ir, pl_value *condition, pl_value *a, pl_value *b)
{
    PL_ASSERT(ir->cx, condition->type == PL_BOOL);
    return pl_pure(ir, PL_OP_SELECT, a->type, a->lanes, 0, PL_ARGS(condition, a, b));
}

pl_value *pl_fits(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    PL_ASSERT(ir->cx, op == PL_OP_ADD || op == PL_OP_SUB || op == PL_OP_MUL);
    return pl_pure(ir, PL_OP_FITS, PL_BOOL, a->lanes, op, PL_ARGS(a, b));
}

pl_value *pl_any(pl_ir *ir, pl_type type)
{
    if (pl_is_complex(type))
        return pl_constant(ir, type, 0);
    return pl_pure(ir, PL_OP_ANY, type, 1, 0, 0, NULL);
}

pl_value *pl_not(pl_ir *ir, pl_value *a)
{
    return pl_binary(ir, PL_OP_XOR, a, pl_splat(ir, pl_constant(ir, a->type, -1), a->lanes));
}

pl_value *pl_splat(pl_ir *ir, pl_value *a, int lanes)
{
    PL_ASSERT(ir->cx, a->lanes == 1 || a->lanes == lanes);
    return a->lanes == lanes ? a : pl_pure(ir, PL_OP_SPLAT, a->type, lanes, 0, 1, &a);
}

pl_value *pl_bitcast(pl_ir *ir, pl_value *a, pl_type type)
{
    return pl_pure(ir, PL_OP_BITCAST, type, a->lanes, 0, 1, &a);
}

/* Complex numbers are converted part by part, so the operation itself knows only real types. */
pl_value *pl_convert(pl_ir *ir, pl_value *a, pl_type type)
{
    if (a->type == type)
        return a;
    if (!pl_is_complex(a->type) && !pl_is_complex(type))
        return pl_pure(ir, PL_OP_CONVERT, type, a->lanes, 0, 1, &a);
    pl_type part = pl_real_type(type);
    bool has_parts = pl_is_complex(a->type);
    pl_value *real = pl_convert(ir, has_parts ? pl_unary(ir, PL_OP_REAL, a) : a, part);
    pl_value *imag = has_parts ? pl_convert(ir, pl_unary(ir, PL_OP_IMAG, a), part) : pl_real(ir, part, 0);
    if (type == PL_BOOL)
        return pl_or(ir, real, imag);
    return pl_is_complex(type) ? pl_binary(ir, PL_OP_COMPLEX, real, imag) : real;
}

pl_value *pl_product(pl_ir *ir, int count, pl_value *const *factors)
{
    pl_value *product = pl_int(ir, 1);
    for (int k = count - 1; k >= 0; k--)
        product = pl_mul(ir, product, factors[k]);
    return product;
}

/* The product is repeated in floats, where it cannot wrap. */
pl_value *pl_dense_bytes(pl_ir *ir, pl_type type, int rank, pl_value *const *extents)
{
    pl_value *limit = pl_int(ir, TOO_MANY_ELEMENTS), *count = pl_product(ir, rank, extents);
    pl_value *estimate = pl_real(ir, PL_F64, 1);
    for (int axis = 0; axis < rank; axis++)
        estimate = pl_mul(ir, estimate, pl_convert(ir, extents[axis], PL_F64));
    if (rank > 1)
        count = pl_select(ir, pl_binary(ir, PL_OP_LT, pl_convert(ir, limit, PL_F64), estimate), limit, count);
    return pl_mul(ir, pl_binary(ir, PL_OP_MIN, count, limit), pl_int(ir, pl_type_size(type)));
}

pl_value *pl_array(pl_ir *ir, pl_type type, pl_value *buffer, pl_value *offset, int rank, pl_value *const *extents,
                   pl_value *const *strides)
{
    PL_ASSERT(ir->cx, rank <= PL_MAX_RANK);
    pl_value *args[2 + 2 * PL_MAX_RANK] = {buffer, offset};
    bool overlaps = false;
    for (int axis = 0; axis < rank; axis++) {
        bool needs_dense = !strides || ir->views_overlap;
        pl_value *dense = needs_dense ? pl_product(ir, rank - axis - 1, extents + axis + 1) : NULL;
        args[2 + axis] = extents[axis];
        args[2 + rank + axis] = strides ? strides[axis] : dense;
        overlaps |= ir->views_overlap && args[2 + rank + axis] != dense;
    }
    return pl_pure(ir, PL_OP_ARRAY, type, 1, overlaps, 2 + 2 * rank, args);
}
