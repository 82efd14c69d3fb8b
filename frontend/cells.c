/* Cells: one value that changes in place, such as an attribute, a nonlocal variable or an iterator's position.
 *
 * A cell is typed like a list of one item, so its type widens as uses are found. One that holds only numbers is a small
 * buffer, which ends up in registers unless it escapes, and works on a device. One that holds a buffer, or that the
 * host sees, is really a list. */
#include "frontend/internal.h"

enum { LEAF_BYTES = sizeof(pl_slot) };

static bool is_really_a_list(const pl_list_type *type, const pl_values *leaves)
{
    bool has_buffer = false;
    for (int k = 0; k < leaves->count; k++)
        has_buffer |= leaves->items[k]->type == PL_BUF;
    return has_buffer || type->escapes || !type->is_cell;
}

pl_val *pl_fe_new_cell(pl_fe *fe, const void *place, bool is_variable, int length)
{
    pl_memo *memo = pl_fe_memo(fe, fe->memo, place);
    if (!memo->list) {
        memo->list = PL_NEW(fe->cx, pl_list_type, 1);
        *memo->list = (pl_list_type){.is_cell = true, .is_variable = is_variable};
    }
    pl_val *cell = pl_val_new(fe, PL_VAL_LIST, 0, NULL);
    cell->list = memo->list;
    pl_values leaves = pl_fe_zero_leaves(fe, pl_list_type_of(cell)->item);
    if (is_really_a_list(pl_list_type_of(cell), &leaves)) {
        cell = pl_fe_new_list(fe, place);
        pl_fe_list_resize(fe, cell, pl_int(fe->ir, length));
    } else {
        pl_value *bytes = pl_int(fe->ir, (int64_t)LEAF_BYTES * PL_MAX(leaves.count, 1));
        cell->ir = pl_emit(fe->ir, PL_OP_ALLOC, PL_BUF, 0, 1, &bytes);
    }
    return cell;
}

static pl_val *leaf_array(pl_fe *fe, const pl_val *cell, int k, pl_type type)
{
    pl_value *one = pl_int(fe->ir, 1), *offset = pl_int(fe->ir, (int64_t)k * LEAF_BYTES);
    return pl_fe_whole(fe, pl_array(fe->ir, type, cell->ir, offset, 1, &one, NULL), pl_bool(fe->ir, true));
}

pl_val *pl_fe_cell_get(pl_fe *fe, const pl_val *cell)
{
    const pl_list_type *type = pl_list_type_of(cell);
    pl_values leaves = pl_fe_zero_leaves(fe, type->item);
    if (!type->item || is_really_a_list(type, &leaves))
        return pl_fe_list_get(fe, cell, pl_int(fe->ir, 0));
    for (int k = 0; k < leaves.count; k++)
        leaves.items[k] = pl_fe_load(fe, leaf_array(fe, cell, k, leaves.items[k]->type), NULL)->ir;
    return pl_fe_stored_item(fe, type->item, leaves.items);
}

void pl_fe_cell_set(pl_fe *fe, const pl_val *cell, pl_val *value)
{
    value = pl_fe_seal(fe, pl_fe_observe(fe, value), PL_SEAL_TO_STORE);
    pl_fe_list_admit(fe, pl_list_type_of(cell), value);
    const pl_list_type *type = pl_list_type_of(cell);
    pl_values leaves = pl_fe_zero_leaves(fe, type->item);
    if (is_really_a_list(type, &leaves)) {
        pl_fe_list_set(fe, cell, pl_int(fe->ir, 0), value);
        return;
    }
    leaves.count = 0;
    pl_val_flatten(fe, value, type->item, &leaves);
    for (int k = 0; k < leaves.count; k++)
        pl_fe_store(fe, leaf_array(fe, cell, k, leaves.items[k]->type), NULL, leaves.items[k]);
}
