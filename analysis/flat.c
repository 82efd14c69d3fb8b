/* Takes apart indices such as i * width + j, by which a vector serves as a matrix. They are not affine, but their row
 * and column are. The parts add up to the index in wrapping arithmetic. */
#include "analysis/affine.h"

/* The factor that does not change, of the first product that does. */
static pl_value *width_in(pl_nest *nest, const pl_linear *sum)
{
    for (const pl_term *term = sum->terms.items; term < sum->terms.items + sum->terms.count; term++)
        for (int k = 0; term->atom->op == PL_OP_MUL && pl_varies(&nest->scope, term->atom) && k < 2; k++)
            if (!pl_varies(&nest->scope, pl_arg(term->atom, k)))
                return pl_arg(term->atom, k);
    return NULL;
}

static bool split(pl_nest *nest, const pl_linear *sum, pl_value *width, pl_value **row, pl_value **column)
{
    pl_ir *ir = nest->ir;
    *row = pl_int(ir, 0);
    *column = pl_int(ir, sum->constant);
    for (const pl_term *term = sum->terms.items; term < sum->terms.items + sum->terms.count; term++) {
        pl_value *atom = term->atom, *factor = pl_int(ir, term->factor);
        int place = atom->op == PL_OP_MUL ? pl_values_find(&atom->args, width) : -1;
        if (place >= 0 || atom == width)
            *row = pl_add(ir, *row, place < 0 ? factor : pl_mul(ir, pl_arg(atom, !place), factor));
        else if (atom->op == PL_OP_MUL && pl_varies(&nest->scope, atom))
            return false;
        else
            *column = pl_add(ir, *column, pl_mul(ir, atom, factor));
    }
    return true;
}

bool pl_split_flat(pl_nest *nest, pl_value *a, pl_value *b, pl_flat_pair *flat)
{
    pl_linear sums[] = {pl_linear_of(nest->ir, a->op == PL_OP_WRAP ? pl_arg(a, 0) : a),
                        pl_linear_of(nest->ir, b->op == PL_OP_WRAP ? pl_arg(b, 0) : b)};
    flat->width = width_in(nest, &sums[0]) ?: width_in(nest, &sums[1]);
    return flat->width && split(nest, &sums[0], flat->width, &flat->rows[0], &flat->columns[0]) &&
           split(nest, &sums[1], flat->width, &flat->rows[1], &flat->columns[1]);
}

bool pl_require_in_rows(pl_ranger *ranger, const pl_flat_pair *flat)
{
    enum { BITS = 30 }; /* so that the index cannot wrap */
    pl_ir *ir = ranger->scope.ir;
    pl_value *before = ranger->valid, *zero = pl_int(ir, 0), *inside = pl_bool(ir, true);
    for (int side = 0; side < 2 && !pl_is(inside, 0); side++) {
        pl_value *top = pl_bound(ranger, flat->rows[side], false), *left = pl_bound(ranger, flat->columns[side], false);
        pl_value *right = pl_bound(ranger, flat->columns[side], true);
        if (top && left && right && pl_require_size(ranger, flat->rows[side], BITS))
            inside = pl_and(ir, pl_and(ir, inside, pl_binary(ir, PL_OP_LT, right, flat->width)),
                            pl_binary(ir, PL_OP_LE, zero, pl_binary(ir, PL_OP_MIN, top, left)));
        else
            inside = pl_bool(ir, false);
    }
    bool can_hold = !pl_is(inside, 0) && pl_require_value_size(ranger, flat->width, BITS);
    ranger->valid = can_hold ? pl_and(ir, ranger->valid, inside) : before;
    return can_hold;
}

bool pl_are_flat(pl_nest *nest, const pl_value *a, const pl_value *b)
{
    pl_flat_pair flat;
    pl_ranger ranger = pl_ranger_for(nest->ir, nest->loop);
    return pl_array_rank(pl_arg(a, 0)) == 1 && pl_split_flat(nest, pl_arg(a, 1), pl_arg(b, 1), &flat) &&
           pl_require_in_rows(&ranger, &flat);
}
