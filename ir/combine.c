/* How the partial results of a parfor start and merge. gufunc/combine.c does the same for those of threads. */
#include <math.h>

#include "ir/ir.h"

pl_value *pl_identity(pl_ir *ir, pl_op op, pl_type type)
{
    switch (op) {
    case PL_OP_MUL:
    case PL_OP_DIV:
    case PL_OP_SCALED:
        return pl_constant(ir, type, 1);
    case PL_OP_AND:
        return pl_constant(ir, type, -1);
    case PL_OP_MIN:
    case PL_OP_LESSER:
        return pl_is_float(type) ? pl_real(ir, type, INFINITY) : pl_constant(ir, type, pl_type_highest(type));
    case PL_OP_MAX:
    case PL_OP_GREATER:
        return pl_is_float(type) ? pl_real(ir, type, -INFINITY) : pl_constant(ir, type, pl_type_lowest(type));
    case PL_OP_ADD: /* x + -0.0 is x even for x = -0.0 */
        return pl_is_inexact(type) ? pl_unary(ir, PL_OP_NEG, pl_constant(ir, type, 0)) : pl_constant(ir, type, 0);
    default:
        return pl_constant(ir, type, 0);
    }
}

pl_value *pl_carried_identity(pl_ir *ir, const pl_value *loop, int k)
{
    return pl_identity(ir, pl_carried(loop, k)->combine, pl_carried(loop, k)->type);
}

/* An integer constant in as many lanes as `value` has. */
#define LIKE(value, number) pl_splat(ir, pl_int(ir, number), (value)->lanes)

typedef struct {
    pl_type bits;
    int fraction, bias;
} float_format;

static float_format format_of(pl_type type)
{
    return pl_real_type(type) == PL_F32 ? (float_format){PL_I32, 23, 127} : (float_format){PL_I64, 52, 1023};
}

/* Keeps an exponent to those whose power of two, and its reciprocal, are normal numbers. */
static pl_value *clamp_exponent(pl_ir *ir, pl_value *exponent, float_format f)
{
    return pl_binary(ir, PL_OP_MIN, pl_binary(ir, PL_OP_MAX, exponent, LIKE(exponent, 1 - f.bias)),
                     LIKE(exponent, f.bias - 1));
}

static pl_value *exponent_field(pl_ir *ir, pl_value *x)
{
    if (pl_is_complex(x->type))
        return pl_binary(ir, PL_OP_MAX, exponent_field(ir, pl_unary(ir, PL_OP_REAL, x)),
                         exponent_field(ir, pl_unary(ir, PL_OP_IMAG, x)));
    float_format f = format_of(x->type);
    pl_value *bits = pl_convert(ir, pl_bitcast(ir, x, f.bits), PL_I64);
    return pl_and(ir, pl_binary(ir, PL_OP_SHR, bits, LIKE(x, f.fraction)), LIKE(x, 2 * f.bias + 1));
}

/* x * 2 ** exponent, for an exponent that has been clamped. */
static pl_value *times_power_of_two(pl_ir *ir, pl_value *x, pl_value *exponent)
{
    if (pl_is_complex(x->type))
        return pl_binary(ir, PL_OP_COMPLEX, times_power_of_two(ir, pl_unary(ir, PL_OP_REAL, x), exponent),
                         times_power_of_two(ir, pl_unary(ir, PL_OP_IMAG, x), exponent));
    float_format f = format_of(x->type);
    pl_value *field = pl_add(ir, exponent, LIKE(x, f.bias));
    pl_value *bits = pl_binary(ir, PL_OP_SHL, field, LIKE(x, f.fraction));
    return pl_mul(ir, x, pl_bitcast(ir, pl_convert(ir, bits, f.bits), x->type));
}

pl_value *pl_take_exponent(pl_ir *ir, pl_value *x, pl_value **exponent)
{
    float_format f = format_of(x->type);
    pl_value *taken = clamp_exponent(ir, pl_sub(ir, exponent_field(ir, x), LIKE(x, f.bias)), f);
    *exponent = pl_add(ir, *exponent, taken);
    return times_power_of_two(ir, x, pl_sub(ir, LIKE(x, 0), taken));
}

pl_value *pl_apply_exponent(pl_ir *ir, pl_value *x, pl_value *exponent)
{
    enum { STEPS = 3 }; /* enough to take any number from one end of the range to the other */
    for (int k = 0; k < STEPS; k++) {
        pl_value *part = clamp_exponent(ir, exponent, format_of(x->type));
        x = times_power_of_two(ir, x, part);
        exponent = pl_sub(ir, exponent, part);
    }
    return x;
}

/* A value's partner comes after it, and so is not yet combined. */
void pl_combine_carried(pl_ir *ir, const pl_value *loop, pl_value **into, pl_value *const *other)
{
    for (int k = 0; k < pl_carried_count(loop); k++) {
        const pl_value *param = pl_carried(loop, k);
        int partner = k + param->partner;
        if (param->combine == PL_OP_SELECT)
            into[k] = pl_select(ir, pl_binary(ir, PL_OP_LT, into[partner], other[partner]), other[k], into[k]);
        else if (param->combine == PL_OP_SCALED)
            into[k] = pl_take_exponent(ir, pl_mul(ir, into[k], other[k]), &into[partner]);
        else
            into[k] = pl_binary(ir, param->combine, into[k], other[k]);
    }
}
