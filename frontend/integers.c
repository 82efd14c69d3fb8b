/* Python's ints: 64 bits, with a check wherever they could need more.
 *
 * A result always has the right low 64 bits, and opt/overflow.c later drops its check if nothing else of it is needed.
 * It also remembers how it was made. So constants such as 2 ** 63 - 1 fold exactly, and a product that goes into %, //
 * or >> is made again in 128 bits if it does not fit. An int from 2 ** 63 up to 2 ** 64, such as a hash, is a weak
 * uint64. */
#include "frontend/internal.h"

typedef __int128 int128;

enum { MAX_WIDE_STEPS = 8, MAX_EXPANDED_POWER = 8 };

struct pl_wide {
    pl_node_kind op; /* ADD, SUB or MULT; CONSTANT for one beyond 64 bits; NAME for the weak uint64 in `a` */
    const pl_val *a, *b;
    int128 constant;
    pl_value *fits; /* no step wrapped */
    int steps;
    bool worth_it; /* it has a product that may wrap, or starts from a number that does not fit */
};

bool pl_is_python_int(const pl_val *v)
{
    return v->kind == PL_VAL_SCALAR && v->weak && v->type <= PL_U64;
}

pl_interval pl_val_bounds(const pl_val *v)
{
    pl_interval known = v->ir ? pl_interval_of(v->ir) : (pl_interval){INT64_MIN, INT64_MAX};
    if (v->bounds)
        known = (pl_interval){PL_MAX(known.low, v->bounds->low), PL_MIN(known.high, v->bounds->high)};
    return known;
}

static bool may_have_wrapped(const pl_value *v)
{
    pl_interval known = pl_interval_of(v);
    return v->type == PL_I64 && known.low == INT64_MIN && known.high == INT64_MAX && (pl_is_pure(v) || pl_is_phi(v));
}

pl_val *pl_fe_observe(pl_fe *fe, pl_val *v)
{
    pl_vals cases = v->cases.count ? v->cases : (pl_vals){&v, 1, 1};
    for (int k = 0; k < cases.count; k++)
        if (pl_is_python_int(cases.items[k]) && !cases.items[k]->known && may_have_wrapped(cases.items[k]->ir))
            pl_emit(fe->ir, PL_OP_CHECK, PL_VOID, 0, PL_ARGS(pl_bool(fe->ir, true), cases.items[k]->ir));
    return v;
}

static pl_value *low_bits(pl_ir *ir, pl_value *v)
{
    return pl_pure(ir, PL_OP_LOW, PL_I64, 1, 0, 1, &v);
}

static pl_val *checked(pl_fe *fe, pl_value *value, pl_value *fits)
{
    const pl_value *last = fe->ir->before ? fe->ir->before->prev : fe->ir->region->last;
    pl_handler *handler = fe->handler;
    fe->handler = NULL; /* Python would raise nothing, so no except clause may hide this */
    pl_fe_check(fe, fits, "OverflowError",
                "this Python int does not fit in 64 bits: use float(...) for its size, or np.int64(...) to wrap",
                PL_NO_VALS);
    fe->handler = handler;
    pl_value *check = fe->ir->before ? fe->ir->before->prev : fe->ir->region->last;
    if (check != last) {
        check->flags |= PL_FLAG_OVERFLOW;
        PL_PUSH(fe->cx, check->args, value);
    }
    return pl_val_scalar(fe, value, true);
}

static pl_val *with_wide(pl_fe *fe, pl_val *v, pl_wide wide)
{
    pl_wide *copy = PL_NEW(fe->cx, pl_wide, 1);
    *copy = wide;
    v->wide = copy;
    return v;
}

static bool constant_in(const pl_val *v, int128 *value)
{
    bool huge = v->wide && v->wide->op == PL_NODE_CONSTANT;
    *value = huge ? v->wide->constant : v->type == PL_U64 ? (int128)(uint64_t)v->ir->imm : v->ir->imm;
    return huge || pl_is_const(v->ir);
}

static pl_val *huge_constant(pl_fe *fe, int128 value)
{
    pl_value *never = pl_bool(fe->ir, false);
    return with_wide(fe, checked(fe, low_bits(fe->ir, pl_int(fe->ir, (int64_t)value)), never),
                     (pl_wide){PL_NODE_CONSTANT, .constant = value, never, 1, true});
}

static pl_val *constant_value(pl_fe *fe, int128 value)
{
    if (value >= INT64_MIN && value <= (int128)UINT64_MAX)
        return pl_val_scalar(fe, pl_constant(fe->ir, value > INT64_MAX ? PL_U64 : PL_I64, (int64_t)value), true);
    return huge_constant(fe, value);
}

pl_val *pl_fe_huge_as_float(pl_fe *fe, pl_val *v)
{
    bool huge = v->wide && v->wide->op == PL_NODE_CONSTANT;
    return huge ? pl_val_scalar(fe, pl_real(fe->ir, PL_F64, (double)v->wide->constant), true) : v;
}

static bool constant_power(int128 base, int128 exponent, int128 *result)
{
    *result = 1;
    for (int128 k = 0; k < exponent; k++)
        if (k == 128 || __builtin_mul_overflow(*result, base, result))
            return false;
    return exponent >= 0;
}

static bool fold_constants(pl_node_kind op, int128 a, int128 b, int128 *result)
{
    int128 factor;
    switch (op) {
    case PL_NODE_ADD:
        return !__builtin_add_overflow(a, b, result);
    case PL_NODE_SUB:
        return !__builtin_sub_overflow(a, b, result);
    case PL_NODE_MULT:
        return !__builtin_mul_overflow(a, b, result);
    case PL_NODE_POW:
        return constant_power(a, b, result);
    case PL_NODE_LSHIFT:
        return constant_power(2, b, &factor) && !__builtin_mul_overflow(a, factor, result);
    case PL_NODE_RSHIFT:
        *result = a >> PL_MIN(PL_MAX(b, 0), 127);
        return b >= 0;
    case PL_NODE_FLOOR_DIV:
    case PL_NODE_MOD:
        factor = b > 0 ? a / b - (a % b < 0) : 0;
        *result = op == PL_NODE_MOD ? a - factor * b : factor;
        return b > 0;
    default:
        *result = op == PL_NODE_BIT_AND ? a & b : op == PL_NODE_BIT_OR ? a | b : a ^ b;
        return true;
    }
}

/* A bool or a weak uint64 as a signed int. */
static pl_val *as_signed(pl_fe *fe, pl_val *v)
{
    pl_ir *ir = fe->ir;
    int128 constant;
    if (v->type != PL_U64)
        return v->type == PL_I64 ? v : pl_val_scalar(fe, pl_convert(ir, v->ir, PL_I64), true);
    if (constant_in(v, &constant))
        return constant > INT64_MAX ? huge_constant(fe, constant) : pl_val_int(fe, (int64_t)constant);
    pl_value *bits = pl_convert(ir, v->ir, PL_I64), *fits = pl_binary(ir, PL_OP_LE, pl_int(ir, 0), bits);
    return with_wide(fe, checked(fe, low_bits(ir, bits), fits), (pl_wide){PL_NODE_NAME, v, .fits = fits, 1, true});
}

/* An operand as a wide step sees it: it will be made again if need be, so its own check is not called for. */
static pl_value *wide_operand(pl_ir *ir, const pl_val *v)
{
    return v->wide ? low_bits(ir, v->ir) : v->ir;
}

static pl_val *ring_operation(pl_fe *fe, pl_node_kind kind, pl_val *a, pl_val *b)
{
    pl_ir *ir = fe->ir;
    pl_op op = kind == PL_NODE_ADD ? PL_OP_ADD : kind == PL_NODE_SUB ? PL_OP_SUB : PL_OP_MUL;
    /* -1 - b needs no check of its own. As a sum it would fold with b's terms, and then nothing would ask for b's. */
    pl_value *value = op == PL_OP_SUB && pl_is(a->ir, -1) && may_have_wrapped(b->ir) ? pl_not(ir, b->ir)
                                                                                     : pl_binary(ir, op, a->ir, b->ir);
    pl_interval bounds;
    bool safe = pl_exact_interval(op, pl_val_bounds(a), pl_val_bounds(b), &bounds);
    pl_value *fits = safe ? pl_bool(ir, true) : pl_fits(ir, op, a->ir, b->ir);
    /* Constants may have wrapped as they were folded, which leaves bounds that hold for the low bits alone. */
    if (!pl_is(fits, 1) && !may_have_wrapped(value))
        value = low_bits(ir, value);
    pl_val *result = checked(fe, value, fits);
    result->bounds = safe && (a->bounds || b->bounds) ? pl_copy(fe->cx, &bounds, sizeof bounds) : NULL;
    pl_wide wide = {kind, a, b, .fits = pl_fits(ir, op, wide_operand(ir, a), wide_operand(ir, b)), 1, op == PL_OP_MUL};
    for (int k = 0; k < 2; k++) {
        const pl_wide *part = (k ? b : a)->wide;
        wide.fits = part ? pl_and(ir, wide.fits, part->fits) : wide.fits;
        wide.steps += part ? part->steps : 0;
        wide.worth_it |= part && part->worth_it;
    }
    return safe || wide.steps > MAX_WIDE_STEPS ? result : with_wide(fe, result, wide);
}

static pl_val *shift_left(pl_fe *fe, pl_val *a, pl_val *count)
{
    pl_ir *ir = fe->ir;
    int128 known;
    if (constant_in(count, &known) && known >= 0 && known < 127)
        return ring_operation(fe, PL_NODE_MULT, a, as_signed(fe, constant_value(fe, (int128)1 << known)));
    pl_value *value = pl_binary(ir, PL_OP_SHL, a->ir, count->ir);
    pl_value *back = pl_binary(ir, PL_OP_EQ, pl_binary(ir, PL_OP_SHR, value, count->ir), a->ir);
    int room = 62 - (pl_is(a->ir, 1) ? 0 : pl_magnitude_of(a->ir)); /* a count that the launch can test is cheaper */
    return checked(fe, value,
                   pl_is(a->ir, 1) || pl_val_bounds(count).high <= room
                       ? pl_binary(ir, PL_OP_LE, count->ir, pl_int(ir, room))
                       : back);
}

/* A Python int in 128 bits, in the form of _prelude/wide.py. */
static pl_val *widened(pl_fe *fe, const pl_val *v)
{
    static const char *const steps[] = {
        [PL_NODE_ADD] = "wide_sum", [PL_NODE_SUB] = "wide_difference", [PL_NODE_MULT] = "wide_product"};
    const pl_wide *wide = v->wide;
    if (!wide || wide->op == PL_NODE_NAME)
        return pl_fe_library(fe, "wide_number",
                             PL_VALS(pl_val_scalar(fe, (wide ? wide->a : pl_fe_observe(fe, (pl_val *)v))->ir, false)));
    if (wide->op != PL_NODE_CONSTANT) {
        pl_val *a = widened(fe, wide->a), *b = widened(fe, wide->b);
        return pl_fe_library(fe, steps[wide->op], PL_VALS(a, b));
    }
    double size = (double)wide->constant;
    return pl_val_new(fe, PL_VAL_TUPLE,
                      PL_VALS(pl_val_scalar(fe, pl_constant(fe->ir, PL_U64, (int64_t)(wide->constant >> 64)), false),
                              pl_val_scalar(fe, pl_constant(fe->ir, PL_U64, (int64_t)wide->constant), false),
                              pl_val_scalar(fe, pl_real(fe->ir, PL_F64, size < 0 ? -size : size), true)));
}

typedef struct {
    pl_node_kind op;
    pl_val *a, *b;
} narrowing;

static pl_value *quotient_fits(pl_ir *ir, pl_node_kind op, pl_value *a, pl_value *b)
{
    if (op != PL_NODE_FLOOR_DIV || pl_is_natural(b))
        return pl_bool(ir, true);
    return pl_or(ir, pl_fits(ir, PL_OP_SUB, pl_int(ir, 0), a), pl_binary(ir, PL_OP_NE, b, pl_int(ir, -1)));
}

static pl_value *narrow_operation(pl_ir *ir, pl_node_kind op, pl_value *a, pl_value *b)
{
    return pl_binary(ir, op == PL_NODE_MOD ? PL_OP_MOD : op == PL_NODE_RSHIFT ? PL_OP_SHR : PL_OP_DIV, a, b);
}

/* Gives the result's low bits, and whether those are all of it. */
static pl_val *narrowing_arm(pl_fe *fe, void *data, bool fits)
{
    const narrowing *n = data;
    if (!fits) {
        pl_val *wide = widened(fe, n->a);
        return pl_fe_library(fe, "wide_narrowed", PL_VALS(pl_val_string(fe, pl_nodes[n->op].fields), wide, n->b));
    }
    pl_value *a = low_bits(fe->ir, n->a->ir);
    return pl_val_new(fe, PL_VAL_TUPLE,
                      PL_VALS(pl_val_scalar(fe, narrow_operation(fe->ir, n->op, a, n->b->ir), true),
                              pl_val_scalar(fe, quotient_fits(fe->ir, n->op, a, n->b->ir), true)));
}

static pl_val *narrowing_operation(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    pl_ir *ir = fe->ir;
    bool masks = op == PL_NODE_MOD && pl_is_const(b->ir) && b->ir->imm > 0 && !(b->ir->imm & (b->ir->imm - 1));
    pl_fe_observe(fe, b);
    if (masks || !a->wide || !a->wide->worth_it || fe->assumed)
        return checked(fe, narrow_operation(ir, op, masks ? a->ir : pl_fe_observe(fe, a)->ir, b->ir),
                       quotient_fits(ir, op, a->ir, b->ir));
    const pl_val *both = pl_fe_branch(fe, a->wide->fits, narrowing_arm, &(narrowing){op, a, b}, NULL);
    return checked(fe, both->items[0]->ir, both->items[1]->ir);
}

static pl_val *expanded_power(pl_fe *fe, pl_val *base, int exponent)
{
    if (exponent == 1)
        return base;
    pl_val *half = expanded_power(fe, base, exponent / 2), *square = ring_operation(fe, PL_NODE_MULT, half, half);
    return exponent % 2 ? ring_operation(fe, PL_NODE_MULT, square, base) : square;
}

static bool is_unsigned(const pl_val *v)
{
    return v->type == PL_U64 || pl_val_bounds(v).low >= 0;
}

/* The operations whose result stays below 2 ** 64 where an operand is a weak uint64; else NULL. */
static pl_val *unsigned_operation(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    pl_ir *ir = fe->ir;
    int128 modulus;
    if (op == PL_NODE_MOD && constant_in(b, &modulus) && (modulus == (int128)1 << 63 || modulus == (int128)1 << 64))
        return pl_fe_integer_binary(fe, PL_NODE_BIT_AND, a, constant_value(fe, modulus - 1));
    if (op == PL_NODE_RSHIFT && a->type == PL_U64) {
        pl_value *count = pl_convert(ir, pl_fe_observe(fe, as_signed(fe, b))->ir, PL_U64);
        pl_value *value = pl_binary(ir, PL_OP_SHR, a->ir, count);
        if (pl_val_bounds(b).low > 0 && b->type == PL_I64)
            value = pl_and(ir, pl_convert(ir, value, PL_I64), pl_int(ir, INT64_MAX));
        return pl_val_scalar(fe, value, true);
    }
    bool stays =
        op == PL_NODE_BIT_AND || ((op == PL_NODE_BIT_OR || op == PL_NODE_BIT_XOR) && is_unsigned(a) && is_unsigned(b));
    if (!stays || (a->type != PL_U64 && b->type != PL_U64))
        return NULL;
    pl_value *x = pl_convert(ir, a->type == PL_I64 ? low_bits(ir, a->ir) : a->ir, PL_U64);
    pl_value *y = pl_convert(ir, b->type == PL_I64 ? low_bits(ir, b->ir) : b->ir, PL_U64);
    pl_value *value = pl_binary(ir,
                                op == PL_NODE_BIT_AND  ? PL_OP_AND
                                : op == PL_NODE_BIT_OR ? PL_OP_OR
                                                       : PL_OP_XOR,
                                x, y);
    const pl_val *other = a->type == PL_U64 ? b : a;
    if (op == PL_NODE_BIT_AND && other->type != PL_U64 && is_unsigned(other))
        value = pl_and(ir, pl_convert(ir, value, PL_I64), pl_convert(ir, other->ir, PL_I64));
    return pl_val_scalar(fe, value, true);
}

/* Bits of a weak uint64 and of an int whose sign is not known: the sign decides which of the two types results. */
static pl_val *bits_of_either_sign(pl_fe *fe, pl_node_kind op, pl_val *big, pl_val *other)
{
    pl_ir *ir = fe->ir;
    pl_op machine = op == PL_NODE_BIT_OR ? PL_OP_OR : PL_OP_XOR;
    pl_value *natural = pl_binary(ir, PL_OP_LE, pl_int(ir, 0), pl_fe_observe(fe, other)->ir);
    pl_value *bits = pl_binary(ir, machine, pl_convert(ir, big->ir, PL_I64), other->ir);
    pl_value *negative = pl_binary(ir, PL_OP_LT, bits, pl_int(ir, 0));
    pl_val *as_signed = checked(fe, bits, pl_or(ir, natural, negative));
    return pl_fe_either(fe, natural, pl_val_scalar(fe, pl_convert(ir, bits, PL_U64), true), as_signed);
}

pl_val *pl_fe_integer_binary(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    bool bitwise = op >= PL_NODE_BIT_OR && op <= PL_NODE_BIT_AND;
    int128 x, y, folded = 0;
    if (op == PL_NODE_DIV || (bitwise && a->type == PL_BOOL && b->type == PL_BOOL))
        return NULL;
    bool fixed = constant_in(b, &y);
    if (constant_in(a, &x) && fixed && fold_constants(op, x, y, &folded))
        return constant_value(fe, folded);
    pl_val *result = unsigned_operation(fe, op, a, b);
    if (result)
        return result;
    if (bitwise && (a->type == PL_U64) != (b->type == PL_U64) && !a->wide && !b->wide)
        return bits_of_either_sign(fe, op, a->type == PL_U64 ? a : b, a->type == PL_U64 ? b : a);
    a = as_signed(fe, a);
    b = as_signed(fe, b);
    if (op <= PL_NODE_MULT)
        return ring_operation(fe, op, a, b);
    if (op == PL_NODE_POW && fixed && y >= 1 && y <= MAX_EXPANDED_POWER)
        return expanded_power(fe, a, (int)y);
    if (op == PL_NODE_POW)
        return pl_fe_library(fe, "scalar_power", PL_VALS(pl_fe_observe(fe, a), pl_fe_observe(fe, b)));
    if (op == PL_NODE_LSHIFT)
        return shift_left(fe, a, pl_fe_observe(fe, b));
    if (!bitwise)
        return narrowing_operation(fe, op, a, b);
    pl_op machine = op == PL_NODE_BIT_AND ? PL_OP_AND : op == PL_NODE_BIT_OR ? PL_OP_OR : PL_OP_XOR;
    return pl_val_scalar(fe, pl_binary(fe->ir, machine, a->ir, b->ir), true);
}
