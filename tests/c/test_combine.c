/* Merging the partial results of workers. */
#include <math.h>

#include "gufunc/combine.h"
#include "tests/c/test.h"

TEST(an_integer_identity_changes_nothing)
{
    static const pl_op ops[] = {PL_OP_ADD, PL_OP_MUL, PL_OP_AND, PL_OP_OR, PL_OP_XOR, PL_OP_MIN, PL_OP_MAX};
    for (pl_type type = PL_BOOL; type <= PL_U64; type++)
        for (int k = 0; k < PL_COUNT(ops); k++) {
            pl_slot values[] = {{pl_type_lowest(type)}, {1}, {pl_type_highest(type)}};
            for (int v = 0; v < PL_COUNT(values); v++) {
                pl_slot slot = pl_combine_identity(ops[k], type);
                pl_combine_elements(ops[k], type, &slot, &values[v], 1);
                CHECK(!memcmp(&slot, &values[v], (size_t)pl_type_size(type)));
            }
        }
}

static double combined(pl_op op, double a, double b)
{
    pl_combine_elements(op, PL_F64, &a, &b, 1);
    return a;
}

TEST(signed_zeros_and_nans_follow_their_operation)
{
    CHECK(signbit(combined(PL_OP_ADD, pl_combine_identity(PL_OP_ADD, PL_F64).f64, -0.0)));
    CHECK(isnan(combined(PL_OP_MIN, 1, NAN)) && isnan(combined(PL_OP_MAX, NAN, 1)));
    CHECK(combined(PL_OP_LESSER, 1, NAN) == 1 && isnan(combined(PL_OP_GREATER, NAN, 1)));
}

TEST(rows_combine_pairwise)
{
    pl_kernel_plan plan = {0};
    PL_PUSH(cx, plan.carried, (pl_carried_use){PL_F64, PL_OP_ADD});
    pl_slot rows[] = {{.f64 = 0x1p53}, {.f64 = 0}, {.f64 = 1}, {.f64 = 1}, {.f64 = 4}}, start = {.f64 = 8}, result;
    pl_combine_rows(&plan, rows, PL_COUNT(rows), &start, &result);
    CHECK(result.f64 == 0x1p53 + 14); /* from left to right, both ones would be lost */
    pl_combine_rows(&plan, NULL, 0, &start, &result);
    CHECK(result.f64 == 8);
}

TEST(the_latest_assignment_wins)
{
    pl_kernel_plan plan = {0};
    PL_PUSH(cx, plan.carried, (pl_carried_use){PL_I64, PL_OP_SELECT, 1});
    PL_PUSH(cx, plan.carried, (pl_carried_use){PL_I64, PL_OP_MAX});
    pl_slot rows[] = {{10}, {3}, {20}, {9}, {30}, {5}}, starts[] = {{0}, {-1}}, results[2];
    pl_combine_rows(&plan, rows, 3, starts, results);
    CHECK(results[0].i64 == 20 && results[1].i64 == 9);
}
