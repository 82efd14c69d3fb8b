/* Arithmetic and conversions of single numbers, with the exceptions that Python and NumPy raise. */
#include <math.h>

#include "frontend/internal.h"

static void check_fits(pl_fe *fe, pl_val *v, pl_type type)
{
    pl_ir *ir = fe->ir;
    pl_interval bounds = pl_val_bounds(v);
    bool within = v->type == PL_I64 && bounds.low >= pl_type_lowest(type) &&
                  (type == PL_U64 || bounds.high <= pl_type_highest(type));
    if (within || pl_promote_types(v->type, type) == type)
        return;
    pl_value *narrow = pl_convert(ir, v->ir, type);
    pl_value *fits = pl_binary(ir, PL_OP_EQ, pl_convert(ir, narrow, v->type), v->ir);
    if (pl_is_signed(v->type) != pl_is_signed(type) && pl_type_size(type) >= pl_type_size(v->type))
        fits = pl_binary(ir, PL_OP_LE, pl_int(ir, 0), pl_convert(ir, pl_is_signed(type) ? narrow : v->ir, PL_I64));
    else if (v->type == PL_I64) /* in the form whose range can be tested before a loop */
        fits = pl_binary(ir, PL_OP_INSIDE, pl_sub(ir, v->ir, pl_int(ir, pl_type_lowest(type))),
                         pl_int(ir, pl_type_highest(type) - pl_type_lowest(type) + 1));
    else if (pl_is_unsigned(v->type))
        fits = pl_binary(ir, PL_OP_LE, v->ir, pl_constant(ir, v->type, pl_type_highest(type)));
    pl_fe_check(fe, fits, "OverflowError",
                pl_format(fe->cx, "Python integer {} out of bounds for %s", pl_type_numpy_name(type)), 1, &v);
}

static void check_truncates(pl_fe *fe, pl_val *v, pl_type type)
{
    pl_ir *ir = fe->ir;
    pl_type real = type == PL_I64 && v->ir->type == PL_F32 ? PL_F32 : PL_F64; /* one that holds both limits */
    pl_value *x = pl_convert(ir, v->ir, real);
    double above = ldexp(1, 8 * pl_type_size(type) - pl_is_signed(type));
    double under_lowest = real == PL_F32 ? nextafterf(-0x1p63F, -INFINITY) : nextafter(-0x1p63, -INFINITY);
    double below = type == PL_I64 ? under_lowest : (double)pl_type_lowest(type) - 1;
    pl_value *fits = pl_and(ir, pl_binary(ir, PL_OP_LT, pl_real(ir, real, below), x),
                            pl_binary(ir, PL_OP_LT, x, pl_real(ir, real, above)));
    if (fe->handler) /* a handler must know the class of what it catches */
        pl_fe_check(fe, pl_binary(ir, PL_OP_EQ, x, x), "ValueError", "cannot convert float NaN to integer", PL_NO_VALS);
    if (!pl_is(fits, 1))
        pl_fe_check_raising(fe, fits, pl_fe_library(fe, "conversion_error", PL_VALS(v, pl_val_dtype(fe, type, false))));
}

static pl_val *cast_case(pl_fe *fe, void *type, pl_val **operands)
{
    return pl_val_scalar(fe, pl_fe_checked_cast(fe, operands[0], *(pl_type *)type), false);
}

static pl_val *convert_case(pl_fe *fe, void *type, pl_val **operands)
{
    return pl_val_scalar(fe, pl_fe_operand(fe, operands[0], *(pl_type *)type), false);
}

/* A case takes the value that it shares with the others, so that they come out the same. */
static pl_value *converted(pl_ir *ir, const pl_val *v, pl_type type)
{
    bool shared = v->joined && (v->joined->type == type || (v->fits_join && pl_is_inexact(type)));
    return pl_convert(ir, shared ? v->joined : v->ir, type);
}

pl_value *pl_fe_checked_cast(pl_fe *fe, pl_val *scalar, pl_type type)
{
    scalar = pl_val_present(fe, scalar);
    if (scalar->kind != PL_VAL_SCALAR)
        PL_TYPE_ERROR(fe, "a number is needed here, not %s", pl_val_describe(fe, scalar));
    if (scalar->cases.count && (!pl_join_is_exact(scalar) || pl_is_unsigned(type)))
        return pl_fe_for_cases(fe, 1, &scalar, cast_case, &type)->ir;
    scalar = pl_val_joined(fe, scalar);
    if (scalar->weak && pl_is_complex(scalar->type) && !pl_is_complex(type) && type != PL_BOOL)
        PL_TYPE_ERROR(fe, "cannot convert a complex number to %s: take .real or abs()", pl_type_numpy_name(type));
    bool checked = (scalar->weak ? pl_is_integer(type) : pl_is_signed(type)) && !pl_fe_serves_numba(fe);
    if (checked && pl_is_integer(scalar->type))
        check_fits(fe, scalar, type);
    else if (checked && pl_is_float(scalar->type))
        check_truncates(fe, scalar, type);
    return converted(fe->ir, scalar, type);
}

pl_value *pl_fe_operand(pl_fe *fe, pl_val *scalar, pl_type type)
{
    if (scalar->as_int64 && type == PL_I64)
        return scalar->as_int64;
    if (scalar->cases.count && scalar->type != type)
        return pl_fe_for_cases(fe, 1, &scalar, convert_case, &type)->ir;
    return scalar->weak && scalar->type != type ? pl_fe_checked_cast(fe, scalar, type)
                                                : converted(fe->ir, scalar, type);
}

static pl_val *index_case(pl_fe *fe, void *what, pl_val **operands)
{
    return pl_val_scalar(fe, pl_fe_index_value(fe, operands[0], what), true);
}

pl_value *pl_fe_index_value(pl_fe *fe, pl_val *v, const char *what)
{
    v = pl_val_present(fe, v);
    v = pl_fe_call_method(fe, v, "__index__", PL_NO_VALS) ?: v;
    if (v->as_int64)
        return v->as_int64;
    if (v->kind == PL_VAL_ARRAY && !v->count)
        v = pl_fe_load(fe, v, NULL);
    if (v->kind != PL_VAL_SCALAR || pl_is_inexact(v->type))
        PL_TYPE_ERROR(fe, "%s must be an integer, not %s%s", what, pl_val_describe(fe, v),
                      v->kind == PL_VAL_SCALAR ? ": use // to divide, or int()" : "");
    if (!pl_join_is_exact(v))
        return pl_fe_for_cases(fe, 1, &v, index_case, (void *)what)->ir;
    bool huge = v->weak && v->type == PL_U64; /* it is then past the end of anything */
    return pl_convert(
        fe->ir, huge ? pl_binary(fe->ir, PL_OP_MIN, v->ir, pl_constant(fe->ir, PL_U64, INT64_MAX)) : v->ir, PL_I64);
}

static pl_value *compare_reals(pl_ir *ir, pl_node_kind op, pl_value *a, pl_value *b)
{
    static const pl_op ops[] = {PL_OP_EQ, PL_OP_NE, PL_OP_LT, PL_OP_LE, PL_OP_LT, PL_OP_LE};
    bool swapped = op == PL_NODE_GT || op == PL_NODE_GT_E;
    return pl_binary(ir, ops[op - PL_NODE_EQ], swapped ? b : a, swapped ? a : b);
}

/* Integers compare exactly, whatever their types. */
static pl_value *compare_integers(pl_ir *ir, pl_node_kind op, pl_value *a, pl_value *b)
{
    if (pl_is_const(b) && pl_convert(ir, pl_convert(ir, b, a->type), b->type) == b && b->imm >= 0 &&
        pl_convert(ir, b, a->type)->imm >= 0)
        b = pl_convert(ir, b, a->type);
    pl_type type = pl_promote_types(a->type, b->type);
    if (type != PL_F64)
        return compare_reals(ir, op, pl_convert(ir, a, type), pl_convert(ir, b, type));
    pl_value *zero = pl_int(ir, 0), *sign = pl_convert(ir, a->type == PL_U64 ? b : a, PL_I64);
    pl_value *if_negative =
        a->type == PL_U64 ? compare_reals(ir, op, zero, pl_int(ir, -1)) : compare_reals(ir, op, pl_int(ir, -1), zero);
    return pl_select(ir, pl_binary(ir, PL_OP_LT, sign, zero), if_negative,
                     compare_reals(ir, op, pl_convert(ir, a, PL_U64), pl_convert(ir, b, PL_U64)));
}

static pl_value *compare_complex(pl_ir *ir, pl_node_kind op, pl_value *a, pl_value *b)
{
    pl_value *ar = pl_unary(ir, PL_OP_REAL, a), *br = pl_unary(ir, PL_OP_REAL, b);
    pl_value *by_real = compare_reals(ir, op, ar, br);
    pl_value *ai = pl_unary(ir, PL_OP_IMAG, a), *bi = pl_unary(ir, PL_OP_IMAG, b);
    if (op > PL_NODE_NOT_EQ) /* a number with a NaN in it has no order */
        by_real = pl_and(ir, by_real, pl_and(ir, pl_binary(ir, PL_OP_EQ, ai, ai), pl_binary(ir, PL_OP_EQ, bi, bi)));
    return pl_select(ir, pl_binary(ir, PL_OP_EQ, ar, br), compare_reals(ir, op, ai, bi), by_real);
}

/* Python compares an int with a float exactly. Where rounding the int makes them equal, they are compared as ints. */
static pl_value *compare_int_with_float(pl_ir *ir, pl_node_kind op, pl_value *a, pl_value *b)
{
    pl_value *whole = pl_is_float(a->type) ? b : a, *real = whole == a ? b : a;
    pl_value *x = pl_convert(ir, a, PL_F64), *y = pl_convert(ir, b, PL_F64),
             *as_int = pl_convert(ir, real, whole->type);
    pl_value *fits = pl_binary(ir, PL_OP_LT, real, pl_real(ir, PL_F64, whole->type == PL_U64 ? 0x1p64 : 0x1p63));
    pl_value *exact = pl_select(ir, fits, compare_reals(ir, op, whole == a ? a : as_int, whole == b ? b : as_int),
                                compare_reals(ir, op, pl_int(ir, whole != a), pl_int(ir, whole != b)));
    return pl_select(ir, pl_binary(ir, PL_OP_EQ, x, y), exact, compare_reals(ir, op, x, y));
}

static bool may_round_to(const pl_val *whole, const pl_val *real)
{
    const int64_t most = (int64_t)1 << 53;
    if (!pl_is_python_int(whole) || whole->fits_join || !real->weak || real->type != PL_F64 ||
        (pl_is_const(real->ir) && !(fabs(pl_real_value(real->ir)) >= (double)most)))
        return false;
    pl_interval bounds = pl_val_bounds(whole);
    return whole->type == PL_U64 || bounds.low < -most || bounds.high > most;
}

static pl_value *compare(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b, const pl_val *type)
{
    pl_ir *ir = fe->ir;
    pl_value *x = a->fits_join ? a->joined : a->ir, *y = b->fits_join ? b->joined : b->ir;
    if (x->type <= PL_U64 && y->type <= PL_U64)
        return compare_integers(ir, op, x, y);
    if (a->type <= PL_U64 && b->type <= PL_U64) { /* whole numbers, of which one is shared with a float */
        pl_type shared = pl_is_inexact(x->type) ? x->type : y->type;
        const pl_val *other = pl_is_inexact(x->type) ? b : a;
        if (!pl_is_float(shared) || !pl_is_const(other->ir) || pl_magnitude_of(other->ir) > 24)
            return compare_integers(ir, op, a->ir, b->ir);
        return compare_reals(ir, op, pl_convert(ir, x, shared), pl_convert(ir, y, shared));
    }
    if (!pl_fe_serves_numba(fe) && (may_round_to(a, b) || may_round_to(b, a)))
        return compare_int_with_float(ir, op, a->ir, b->ir);
    x = converted(ir, a, type->type);
    y = converted(ir, b, type->type);
    if (!pl_is_complex(type->type))
        return compare_reals(ir, op, x, y);
    if (type->weak && op > PL_NODE_NOT_EQ)
        PL_TYPE_ERROR(fe, "complex numbers have no order: compare abs() or .real");
    return compare_complex(ir, op, x, y);
}

static void check_operand(pl_fe *fe, pl_node_kind op, pl_value *b, bool weak, bool in_array)
{
    pl_ir *ir = fe->ir;
    int options = fe->frame->options;
    bool numba_raises = options & PL_OPTION_NUMBA_RULES && !fe->parallel;
    bool raises = !in_array && !(options & PL_OPTION_NUMPY_ERRORS) &&
                  (options & PL_OPTION_PYTHON_ERRORS || (options & PL_OPTION_NUMBA_RULES ? numba_raises : weak));
    if (raises && op >= PL_NODE_DIV && op <= PL_NODE_MOD)
        pl_fe_check(fe, pl_convert(ir, b, PL_BOOL), "ZeroDivisionError", "division by zero", PL_NO_VALS);
    if (weak && (op == PL_NODE_LSHIFT || op == PL_NODE_RSHIFT))
        pl_fe_check(fe, pl_binary(ir, PL_OP_LE, pl_constant(ir, b->type, 0), b), "ValueError", "negative shift count",
                    PL_NO_VALS);
}

typedef struct {
    pl_node_kind op;
    bool in_array;
} operation;

static pl_val *binary_case(pl_fe *fe, void *data, pl_val **operands)
{
    const operation *o = data;
    return pl_fe_scalar_binary(fe, o->op, operands[0], operands[1], o->in_array);
}

static pl_val *unary_case(pl_fe *fe, void *op, pl_val **operands)
{
    return pl_fe_scalar_unary(fe, *(pl_node_kind *)op, operands[0]);
}

/* Exact arithmetic on two Python ints, or else NULL, with the operands made ready for NumPy's. */
static pl_val *python_arithmetic(pl_fe *fe, pl_node_kind op, pl_val **a, pl_val **b)
{
    if (op < PL_NODE_EQ && op != PL_NODE_DIV && pl_is_python_int(*a) && pl_is_python_int(*b)) {
        if (!(*b)->wide || (*b)->ir->op != PL_OP_LOW) /* a huge constant is neither zero nor a count */
            check_operand(fe, op, (*b)->ir, true, false);
        pl_val *result = pl_fe_integer_binary(fe, op, *a, *b);
        if (result)
            return result;
    }
    bool floats = op < PL_NODE_EQ && (op == PL_NODE_DIV || pl_is_inexact((*a)->type) || pl_is_inexact((*b)->type));
    *a = pl_fe_observe(fe, floats ? pl_fe_huge_as_float(fe, *a) : *a);
    *b = pl_fe_observe(fe, floats ? pl_fe_huge_as_float(fe, *b) : *b);
    return NULL;
}

pl_val *pl_fe_scalar_binary(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b, bool in_array)
{
    static const pl_op ops[] = {
        [PL_NODE_ADD] = PL_OP_ADD,     [PL_NODE_SUB] = PL_OP_SUB,       [PL_NODE_MULT] = PL_OP_MUL,
        [PL_NODE_DIV] = PL_OP_DIV,     [PL_NODE_FLOOR_DIV] = PL_OP_DIV, [PL_NODE_MOD] = PL_OP_MOD,
        [PL_NODE_LSHIFT] = PL_OP_SHL,  [PL_NODE_RSHIFT] = PL_OP_SHR,    [PL_NODE_BIT_OR] = PL_OP_OR,
        [PL_NODE_BIT_XOR] = PL_OP_XOR, [PL_NODE_BIT_AND] = PL_OP_AND};
    if (a->cases.count || b->cases.count) {
        bool calls = op == PL_NODE_POW || ((op == PL_NODE_FLOOR_DIV || op == PL_NODE_MOD) &&
                                           (pl_is_inexact(a->type) || pl_is_inexact(b->type)));
        return (calls ? pl_fe_branch_on_cases : pl_fe_for_cases)(fe, PL_VALS(a, b), binary_case,
                                                                 &(operation){op, in_array});
    }
    pl_val *exact = fe->frame->exact && !in_array ? python_arithmetic(fe, op, &a, &b) : NULL;
    if (exact)
        return exact;
    const pl_val *type = pl_fe_operation_type(fe, op, a, b, in_array);
    if (op >= PL_NODE_EQ)
        return pl_val_scalar(fe, compare(fe, op, a, b, type), type->weak);
    pl_val *x = pl_val_scalar(fe, pl_fe_operand(fe, a, type->type), type->weak);
    pl_val *y = pl_val_scalar(fe, pl_fe_operand(fe, b, type->type), type->weak);
    check_operand(fe, op, pl_is_integer(b->type) && op == PL_NODE_DIV ? b->ir : y->ir, type->weak, in_array);
    if (op == PL_NODE_POW)
        return pl_fe_library(fe, "scalar_power", PL_VALS(x, y));
    if (pl_is_float(type->type) && (op == PL_NODE_FLOOR_DIV || op == PL_NODE_MOD))
        return pl_fe_library(fe, op == PL_NODE_MOD ? "float_remainder" : "float_quotient", PL_VALS(x, y));
    pl_op machine = ops[op];
    if (type->type == PL_BOOL && op <= PL_NODE_MULT)
        machine = op == PL_NODE_ADD ? PL_OP_OR : PL_OP_AND;
    return pl_val_scalar(fe, pl_binary(fe->ir, machine, x->ir, y->ir), type->weak);
}

pl_val *pl_fe_scalar_unary(pl_fe *fe, pl_node_kind op, pl_val *a)
{
    if (a->cases.count)
        return pl_fe_for_cases(fe, 1, &a, unary_case, &op);
    if (fe->frame->exact && pl_is_python_int(a) && (op == PL_NODE_USUB || a->type == PL_U64 || a->wide))
        return op == PL_NODE_UADD ? a
                                  : pl_fe_integer_binary(fe, PL_NODE_SUB, pl_val_int(fe, -(op == PL_NODE_INVERT)), a);
    pl_value *x = a->weak && a->type == PL_BOOL ? pl_convert(fe->ir, a->ir, PL_I64) : a->ir;
    if (op == PL_NODE_INVERT ? pl_is_inexact(x->type) : x->type == PL_BOOL)
        PL_TYPE_ERROR(fe, "cannot apply unary %s to %s%s", pl_nodes[op].fields, pl_val_describe(fe, a),
                      x->type == PL_BOOL ? ": use ~ or 'not'" : "");
    if (op != PL_NODE_UADD)
        x = op == PL_NODE_INVERT ? pl_not(fe->ir, x) : pl_unary(fe->ir, PL_OP_NEG, x);
    return pl_val_scalar(fe, x, a->weak);
}

/* Outside arrays, Numba applies the operator to a narrow integer and only then widens it. */
pl_val *pl_fe_number_unary(pl_fe *fe, pl_node_kind op, pl_val *a)
{
    if (!(fe->frame->options & PL_OPTION_NUMBA_RULES) || a->type > PL_U64)
        return pl_fe_scalar_unary(fe, op, a);
    if (a->type == PL_BOOL)
        return pl_fe_scalar_unary(fe, op, pl_val_scalar(fe, a->ir, op != PL_NODE_INVERT));
    pl_value *narrow = pl_fe_scalar_unary(fe, op, a)->ir;
    return pl_val_scalar(fe, pl_convert(fe->ir, narrow, pl_is_unsigned(a->type) ? PL_U64 : PL_I64), a->weak);
}
