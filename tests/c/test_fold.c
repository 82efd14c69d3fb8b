/* Pure values fold as they are built, by the rules in ops.def. */
#include <math.h>

#include "tests/c/test.h"

static bool gives(pl_ir *ir, pl_op op, pl_type type, int64_t a, int64_t b, int64_t result)
{
    return pl_is(pl_binary(ir, op, pl_constant(ir, type, a), pl_constant(ir, type, b)), result);
}

static pl_value *unknown(pl_ir *ir, pl_type type)
{
    return pl_add_param(ir, pl_new_func(ir), type);
}

TEST(integers_wrap)
{
    CHECK(gives(ir, PL_OP_ADD, PL_I8, 127, 1, -128));
    CHECK(gives(ir, PL_OP_SUB, PL_U16, 0, 1, 65535));
    CHECK(gives(ir, PL_OP_ADD, PL_I64, INT64_MAX, 1, INT64_MIN));
    CHECK(gives(ir, PL_OP_MUL, PL_I64, INT64_MIN, -1, INT64_MIN));
    CHECK(pl_is(pl_unary(ir, PL_OP_NEG, pl_int(ir, INT64_MIN)), INT64_MIN));
    CHECK(pl_is(pl_convert(ir, pl_int(ir, 200), PL_I8), -56));
}

TEST(division_rounds_down_and_is_total)
{
    for (int a = -20; a <= 20; a++)
        for (int b = -7; b <= 7; b++) {
            int64_t quotient = b ? (int64_t)floor((double)a / b) : 0;
            CHECK(gives(ir, PL_OP_DIV, PL_I64, a, b, quotient));
            CHECK(gives(ir, PL_OP_MOD, PL_I64, a, b, b ? a - quotient * b : 0));
        }
    CHECK(gives(ir, PL_OP_DIV, PL_I64, INT64_MIN, -1, INT64_MIN));
    CHECK(gives(ir, PL_OP_MOD, PL_I64, INT64_MIN, -1, 0));
}

TEST(unsigned_values_keep_their_order)
{
    CHECK(gives(ir, PL_OP_LT, PL_U64, 1, -1, true));
    CHECK(gives(ir, PL_OP_MAX, PL_U64, 1, -1, -1));
    CHECK(gives(ir, PL_OP_DIV, PL_U64, -1, 2, INT64_MAX));
}

TEST(long_shifts_shift_everything_out)
{
    CHECK(gives(ir, PL_OP_SHL, PL_I64, 1, 64, 0));
    CHECK(gives(ir, PL_OP_SHL, PL_I32, 1, -1, 0));
    CHECK(gives(ir, PL_OP_SHR, PL_I64, -8, 70, -1));
    CHECK(gives(ir, PL_OP_SHR, PL_U8, 255, 8, 0));
}

TEST(float32_rounds_at_each_step)
{
    pl_value *large = pl_real(ir, PL_F32, 0x1p24);
    CHECK(pl_add(ir, large, pl_real(ir, PL_F32, 1)) == large);
}

TEST(equal_values_are_one)
{
    pl_value *a = unknown(ir, PL_I64), *b = unknown(ir, PL_I64);
    CHECK(pl_add(ir, a, b) == pl_add(ir, b, a));
    CHECK(pl_sub(ir, a, b) != pl_sub(ir, b, a));
    CHECK(pl_real(ir, PL_F64, 0.0) != pl_real(ir, PL_F64, -0.0));
    CHECK(pl_constant(ir, PL_I32, 1) != pl_int(ir, 1));
}

TEST(integer_identities_apply)
{
    pl_value *a = unknown(ir, PL_I64), *b = unknown(ir, PL_I64);
    CHECK(pl_add(ir, a, pl_int(ir, 0)) == a && pl_mul(ir, pl_int(ir, 1), a) == a);
    CHECK(pl_is(pl_mul(ir, a, pl_int(ir, 0)), 0) && pl_is(pl_sub(ir, a, a), 0));
    CHECK(pl_select(ir, pl_bool(ir, false), a, b) == b);
}

TEST(identities_that_nan_or_signed_zero_break_do_not_apply)
{
    pl_value *x = unknown(ir, PL_F64), *zero = pl_real(ir, PL_F64, 0);
    CHECK(pl_add(ir, x, zero) != x);
    CHECK(!pl_is_const(pl_mul(ir, x, zero)) && !pl_is_const(pl_sub(ir, x, x)));
    CHECK(!pl_is_const(pl_binary(ir, PL_OP_EQ, x, x)) && !pl_is_const(pl_binary(ir, PL_OP_LE, x, x)));
    CHECK(pl_not(ir, pl_binary(ir, PL_OP_LT, x, zero)) != pl_binary(ir, PL_OP_LE, zero, x));
}

TEST(only_natural_indices_lose_their_wrap)
{
    pl_value *any = unknown(ir, PL_I64), *natural = unknown(ir, PL_I64), *extent = unknown(ir, PL_I64);
    natural->flags |= PL_FLAG_NATURAL;
    CHECK(pl_binary(ir, PL_OP_WRAP, natural, extent) == natural);
    CHECK(pl_binary(ir, PL_OP_WRAP, any, extent)->op == PL_OP_WRAP);
    CHECK(gives(ir, PL_OP_WRAP, PL_I64, -2, 10, 8));
}
