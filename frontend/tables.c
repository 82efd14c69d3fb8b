/* The item of a tuple at a position that is known only at run time.
 *
 * That is a chain of selects, one for each item. A long tuple of constants would make the code as long as itself, so it
 * becomes a *table*: a read-only array that the host makes, and passes to each call as it does a frozen global. */
#include <inttypes.h>

#include "frontend/internal.h"

/* Up to this many items, selects are quicker than a load in vector lanes. */
enum { MOST_SELECTS = 16 };
/* Up to this many, a loop over constants may be unrolled, which lets each copy of its body fold. */
enum { MOST_UNROLLED_CONSTANTS = 128 };

static bool is_constant_leaf(const pl_value *leaf)
{
    if (leaf->op == PL_OP_COMPLEX)
        return pl_is_const(pl_arg(leaf, 0)) && pl_is_const(pl_arg(leaf, 1));
    return (pl_is_const(leaf) || leaf->op == PL_OP_ANY) && leaf->type <= PL_F64;
}

static bool holds_only_constant_numbers(const pl_val *v)
{
    for (int k = 0; v->kind == PL_VAL_TUPLE && k < v->count; k++)
        if (!holds_only_constant_numbers(v->items[k]))
            return false;
    return v->kind == PL_VAL_TUPLE || (v->kind == PL_VAL_SCALAR && !v->cases.count && is_constant_leaf(v->ir));
}

bool pl_fe_is_table(pl_val *v)
{
    if (v->kind != PL_VAL_TUPLE || v->count <= MOST_UNROLLED_CONSTANTS)
        return false;
    for (int k = 1; k < v->count; k++)
        if (!pl_val_same_type(v->items[0], v->items[k]))
            return false;
    return holds_only_constant_numbers(v);
}

static pl_value *load_from_table(pl_fe *fe, int count, pl_value *const *constants, pl_value *position)
{
    pl_ir *ir = fe->ir;
    pl_type type = constants[0]->type;
    if (pl_is_complex(type)) {
        pl_value **parts = PL_NEW(fe->cx, pl_value *, 2 * count);
        for (int k = 0; k < count; k++) {
            parts[k] = pl_unary(ir, PL_OP_REAL, constants[k]);
            parts[count + k] = pl_unary(ir, PL_OP_IMAG, constants[k]);
        }
        pl_value *real = load_from_table(fe, count, parts, position);
        return pl_binary(ir, PL_OP_COMPLEX, real, load_from_table(fe, count, parts + count, position));
    }
    pl_text request = {0};
    pl_text_add(fe->cx, &request, "%d:", type);
    for (int k = 0; k < count; k++)
        pl_text_add(fe->cx, &request, "%016" PRIx64, (uint64_t)constants[k]->imm);
    pl_handle table = fe->host->find(fe->host, fe->cx, PL_FIND_TABLE, NULL, pl_text_string(&request));
    /* As with selects, a position outside the tuple must do no harm: the caller may discard the item. */
    position = pl_binary(ir, PL_OP_MIN, pl_binary(ir, PL_OP_MAX, position, pl_int(ir, 0)), pl_int(ir, count - 1));
    return pl_fe_load(fe, pl_fe_constant(fe, table), &position)->ir;
}

static pl_value *choose_leaf(pl_fe *fe, int count, pl_value *const *leaves, pl_value *position)
{
    bool all_constant = true, all_same = true;
    for (int k = 0; k < count; k++) {
        all_constant &= is_constant_leaf(leaves[k]);
        all_same &= leaves[k] == leaves[0];
    }
    if (count > MOST_SELECTS && all_constant && !all_same)
        return load_from_table(fe, count, leaves, position);
    pl_value *chosen = leaves[0];
    for (int k = 1; k < count; k++)
        chosen = pl_select(fe->ir, pl_binary(fe->ir, PL_OP_EQ, position, pl_int(fe->ir, k)), leaves[k], chosen);
    return chosen;
}

pl_val *pl_fe_choose_item(pl_fe *fe, pl_val *tuple, pl_val *type, pl_value *position)
{
    pl_values rows = {0};
    for (int k = 0; k < tuple->count; k++)
        pl_val_flatten(fe, tuple->items[k], type, &rows);
    int width = rows.count / tuple->count;
    pl_value **chosen = PL_NEW(fe->cx, pl_value *, width), **column = PL_NEW(fe->cx, pl_value *, tuple->count);
    for (int leaf = 0; leaf < width; leaf++) {
        for (int k = 0; k < tuple->count; k++)
            column[k] = rows.items[k * width + leaf];
        chosen[leaf] = choose_leaf(fe, tuple->count, column, position);
    }
    return pl_val_rebuild(fe, type, &chosen);
}
