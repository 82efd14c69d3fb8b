/* Keeps reordered products of floats in range.
 *
 * The running product of 1e200, 1e-200, 1e200, ... never leaves the range, but that of every second factor does at
 * once. So a carried product keeps its exponent apart, in an integer. Elements of an array have no room for that:
 * there the loop runs as it is, and runs again in order if a result is not a normal number. */
#include <float.h>

#include "parfor/conflicts.h"

/* Divisors have a product of their own, by which the result is divided once. */
enum { NUMERATOR, NUMERATOR_EXPONENT, DENOMINATOR, DENOMINATOR_EXPONENT };

static void multiply_scaled(pl_ir *ir, const pl_value *operation, pl_value *operand, pl_value **twins)
{
    pl_value **product = twins + (operation->op == PL_OP_DIV ? DENOMINATOR : NUMERATOR);
    pl_value *factor = pl_take_exponent(ir, operand, &product[1]);
    product[0] = pl_take_exponent(ir, pl_mul(ir, product[0], factor), &product[1]);
}

static bool divides(const pl_values *web)
{
    for (int k = 0; k < web->count; k++)
        if (web->items[k]->op == PL_OP_DIV)
            return true;
    return false;
}

void pl_scale_product(pl_ir *ir, pl_value *loop, int k, const pl_values *web)
{
    pl_value *zero = pl_int(ir, 0), *one = pl_constant(ir, pl_carried(loop, k)->type, 1);
    pl_twins twins = {divides(web) ? 4 : 2, {NULL, zero, one, zero}, .step = multiply_scaled};
    twins.starts[NUMERATOR] = pl_take_exponent(ir, pl_carried_start(loop, k), &twins.starts[NUMERATOR_EXPONENT]);
    int first = pl_add_twins(ir, loop, web, &twins);
    for (int n = first; n < first + twins.count; n += 2) {
        pl_carried(loop, n)->combine = PL_OP_SCALED;
        pl_carried(loop, n)->partner = 1;
        pl_carried(loop, n + 1)->combine = PL_OP_ADD;
    }
    pl_value **results = loop->results.items + first, *value = results[NUMERATOR],
             *exponent = results[NUMERATOR_EXPONENT];
    if (divides(web)) {
        value = pl_binary(ir, PL_OP_DIV, value, results[DENOMINATOR]);
        exponent = pl_sub(ir, exponent, results[DENOMINATOR_EXPONENT]);
    }
    pl_value *runs = pl_bool(ir, true);
    for (int axis = 0; axis < loop->rank; axis++)
        runs = pl_and(ir, runs, pl_binary(ir, PL_OP_LT, pl_loop_low(loop, axis), pl_loop_high(loop, axis)));
    loop->results.items[k]->forward =
        pl_select(ir, runs, pl_apply_exponent(ir, value, exponent), pl_carried_start(loop, k));
}

/* Opens a library loop over all elements of an array. */
static pl_value *open_sweep(pl_ir *ir, const pl_value *like, pl_value *array)
{
    int rank = pl_array_rank(array);
    pl_value *one = pl_int(ir, 1);
    pl_value *sweep = pl_emit_loop(ir, PL_OP_PARFOR, PL_MAX(rank, 1), NULL, rank ? array->args.items + 2 : &one);
    sweep->flags = PL_FLAG_LIBRARY | (like->flags & PL_FLAG_THREADED);
    pl_at_end(ir, sweep->regions[0]);
    return sweep;
}

static pl_value *access_in(pl_ir *ir, const pl_value *sweep, pl_value *array, pl_value *value)
{
    pl_value *args[PL_MAX_RANK + 2] = {array};
    int rank = pl_array_rank(array);
    for (int axis = 0; axis < rank; axis++)
        args[1 + axis] = sweep->params.items[axis];
    args[1 + rank] = value;
    return pl_emit(ir, value ? PL_OP_STORE : PL_OP_LOAD, value ? PL_VOID : array->type, 0, 1 + rank + !!value, args);
}

static void copy_elements(pl_ir *ir, const pl_value *loop, pl_value *to, pl_value *from)
{
    pl_value *sweep = open_sweep(ir, loop, from);
    access_in(ir, sweep, to, access_in(ir, sweep, from, NULL));
    pl_close(ir, sweep, 0, NULL);
}

static pl_value *save_elements(pl_ir *ir, const pl_value *loop, pl_value *array)
{
    pl_value **extents = array->args.items + 2;
    pl_value *bytes = pl_dense_bytes(ir, array->type, pl_array_rank(array), extents);
    pl_value *memory = pl_emit(ir, PL_OP_ALLOC, PL_BUF, 0, 1, &bytes);
    pl_value *saved = pl_array(ir, array->type, memory, pl_int(ir, 0), pl_array_rank(array), extents, NULL);
    copy_elements(ir, loop, saved, array);
    return saved;
}

/* Whether an element has become zero, subnormal, infinite or NaN. */
static pl_value *left_the_range(pl_ir *ir, const pl_value *loop, pl_value *array, pl_value *saved)
{
    pl_value *sweep = open_sweep(ir, loop, array), *found = pl_add_carried(ir, sweep, pl_bool(ir, false));
    pl_value *now = access_in(ir, sweep, array, NULL), *before = access_in(ir, sweep, saved, NULL);
    pl_value *size = pl_binary(ir, PL_OP_MAX, now, pl_unary(ir, PL_OP_NEG, now));
    bool single = array->type == PL_F32;
    pl_value *normal = pl_and(ir, pl_binary(ir, PL_OP_LE, pl_real(ir, array->type, single ? FLT_MIN : DBL_MIN), size),
                              pl_binary(ir, PL_OP_LE, size, pl_real(ir, array->type, single ? FLT_MAX : DBL_MAX)));
    found->combine = PL_OP_OR;
    found = pl_or(ir, found, pl_not(ir, pl_or(ir, normal, pl_binary(ir, PL_OP_EQ, now, before))));
    pl_close(ir, sweep, 1, &found);
    return sweep->results.items[0];
}

/* The arrays that the loop changes and also reads. False if they cannot all be put back as they were. */
static bool find_state(pl_aliases *aliases, pl_value *loop, pl_values *arrays)
{
    pl_scope scope = {.ir = aliases->ir, .root = loop};
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    for (const pl_access *write = accesses.items; write < accesses.items + accesses.count; write++) {
        bool read = false;
        for (int k = 0; write->writes && k < accesses.count; k++)
            read |= accesses.items[k].reads && pl_may_clash(aliases, write, &accesses.items[k]);
        if (write->writes &&
            (!write->array || pl_is_list_item(write->inst) || (read && pl_varies(&scope, write->array))))
            return false;
        if (read && pl_values_find(arrays, write->array) < 0)
            PL_PUSH(aliases->ir->cx, *arrays, write->array);
    }
    return !pl_acts_outside(loop);
}

static bool multiplies_into(const pl_values *products, const pl_value *array)
{
    for (int k = 0; k < products->count; k++)
        if (pl_arg(products->items[k], 0) == array)
            return true;
    return false;
}

bool pl_guard_array_products(pl_aliases *aliases, pl_value *loop, const pl_values *products)
{
    pl_ir *ir = aliases->ir;
    pl_values arrays = {0}, saved = {0};
    if (!find_state(aliases, loop, &arrays))
        return false;
    pl_at(ir, loop);
    for (int k = 0; k < arrays.count; k++)
        PL_PUSH(ir->cx, saved, save_elements(ir, loop, arrays.items[k]));
    pl_value *replay = pl_plain_copy_after(ir, loop), *out_of_range = pl_bool(ir, false);
    pl_at(ir, replay);
    for (int k = 0; k < arrays.count; k++)
        if (multiplies_into(products, arrays.items[k]))
            out_of_range = pl_or(ir, out_of_range, left_the_range(ir, loop, arrays.items[k], saved.items[k]));
    pl_wrap_in_if(ir, replay, out_of_range, loop->results.items);
    pl_at(ir, replay);
    for (int k = 0; k < arrays.count; k++)
        copy_elements(ir, loop, arrays.items[k], saved.items[k]);
    return true;
}
