/* Lists. A list is a buffer with one row of 64-bit words an item, so the analyses treat it as they do an array. */
#include "frontend/internal.h"

pl_values pl_fe_zero_leaves(pl_fe *fe, pl_val *type)
{
    pl_values leaves = {0};
    if (type)
        pl_val_flatten(fe, NULL, type, &leaves);
    return leaves;
}

static int words_of(const pl_value *leaf)
{
    return pl_is_complex(leaf->type) ? 2 : 1;
}

static int row_width(const pl_values *leaves)
{
    int width = 0;
    for (int k = 0; k < leaves->count; k++)
        width += words_of(leaves->items[k]);
    return width;
}

static pl_value *service(pl_fe *fe, pl_service which, pl_type type, int count, pl_value *const *args)
{
    pl_value *inst = pl_emit(fe->ir, PL_OP_SERVICE, type, which, count, args);
    inst->name = fe->subject;
    return inst;
}

static pl_value *row_format(pl_fe *fe, const pl_val *list)
{
    pl_values leaves = pl_fe_zero_leaves(fe, pl_list_type_of(list)->item);
    int64_t buffers = 0;
    int width = 0;
    for (int k = 0; k < leaves.count; width += words_of(leaves.items[k++])) {
        if (width + 2 > PL_LIST_MAX_WIDTH)
            PL_UNSUPPORTED(fe, "the items of this list are too large: keep their parts in separate lists");
        buffers |= (int64_t)(leaves.items[k]->type == PL_BUF) << width;
    }
    return pl_int(fe->ir, buffers << 8 | width);
}

pl_val *pl_fe_new_list(pl_fe *fe, const void *place)
{
    pl_memo *memo = pl_fe_memo(fe, fe->memo, place);
    if (!memo->list)
        memo->list = PL_NEW(fe->cx, pl_list_type, 1);
    pl_val *list = pl_val_new(fe, PL_VAL_LIST, 0, NULL);
    list->list = memo->list;
    list->ir = service(fe, PL_SERVICE_LIST_NEW, PL_BUF, 0, NULL);
    return list;
}

static bool casts_to(const pl_val *value, const pl_val *item)
{
    if (value->kind == PL_VAL_SCALAR && item->kind == PL_VAL_SCALAR)
        return pl_is_complex(item->type) || !pl_is_complex(value->type);
    bool casts = value->kind == PL_VAL_TUPLE && item->kind == PL_VAL_TUPLE && value->count == item->count;
    for (int k = 0; casts && k < value->count; k++)
        casts = casts_to(value->items[k], item->items[k]);
    return casts;
}

/* A list from outside has one type of number. Any other keeps the types apart. */
pl_val *pl_fe_item_type(pl_fe *fe, const pl_list_type *type, pl_val *a, pl_val *b)
{
    bool numbers = a->kind == PL_VAL_SCALAR && b->kind == PL_VAL_SCALAR, outer = fe->keeps_cases;
    if (numbers && !a->object.handle && (type->fixed || pl_fe_serves_numba(fe)))
        return pl_val_promoted(fe, pl_val_joined(fe, a), pl_val_joined(fe, b));
    fe->keeps_cases = !type->fixed && !pl_fe_serves_numba(fe);
    bool mixes = fe->mixes;
    fe->mixes = type->mixes && !type->fixed;
    pl_val *joined = pl_val_join(fe, a, b);
    fe->mixes = mixes;
    fe->keeps_cases = outer;
    return pl_val_for_storage(fe, joined);
}

/* Whether the items of a list from the host can hold a value without loss, though NumPy's types may differ. */
static bool fits_as_it_is(const pl_val *value, const pl_val *item)
{
    if (value->kind == PL_VAL_SCALAR && item->kind == PL_VAL_SCALAR)
        return pl_is_integer(value->type) && pl_is_integer(item->type) && !item->object.handle
                   ? pl_promote_types(value->type, item->type) == item->type
                   : value->type == item->type && value->object.handle == item->object.handle;
    bool fits = value->kind == PL_VAL_TUPLE && item->kind == PL_VAL_TUPLE && value->count == item->count &&
                value->object.handle == item->object.handle;
    for (int k = 0; fits && k < value->count; k++)
        fits = fits_as_it_is(value->items[k], item->items[k]);
    return fits;
}

static _Noreturn void refuse_item(pl_fe *fe, const pl_list_type *type, pl_val *value)
{
    const char *known = pl_val_describe(fe, type->item ? type->item : value), *added = pl_val_describe(fe, value);
    if (type->is_cell)
        PL_TYPE_ERROR(fe, "this variable or attribute holds %s elsewhere, and cannot also hold %s: use two", known,
                      added);
    if (type->fixed && !type->declared && value->kind == PL_VAL_SCALAR)
        PL_TYPE_ERROR(fe,
                      "a list, dict or set of %s cannot also hold %s: one that is passed in keeps its type, so give it "
                      "the wider one first",
                      known, added);
    PL_TYPE_ERROR(fe, "a list, dict or set of %s cannot also hold %s: use a tuple for items of different types", known,
                  added);
}

void pl_fe_list_admit(pl_fe *fe, pl_list_type *type, pl_val *value)
{
    value = pl_fe_seal(fe, value, PL_SEAL_TO_STORE);
    if ((type->declared || (type->fixed && type->item && pl_fe_serves_numba(fe))) && casts_to(value, type->item))
        return;
    if (type->fixed && type->item && fits_as_it_is(value, type->item))
        return;
    pl_val *wider = pl_fe_item_type(fe, type, type->item ? type->item : value, value);
    if (type->item && (pl_val_same_type(wider, type->item) ||
                       (type->fixed && wider->kind == PL_VAL_SCALAR && wider->type == type->item->type)))
        return;
    if (wider->kind == PL_VAL_CONFLICT && !type->fixed)
        pl_fe_try_long_tuples(fe, type->item, value);
    if (wider->kind == PL_VAL_CONFLICT || type->fixed)
        refuse_item(fe, type, value);
    type->item = wider;
    fe->again = true;
}

pl_value *pl_fe_list_length(pl_fe *fe, const pl_val *list)
{
    return pl_binary(fe->ir, PL_OP_MAX, service(fe, PL_SERVICE_LIST_LENGTH, PL_I64, 1, &list->ir), pl_int(fe->ir, 0));
}

void pl_fe_list_resize(pl_fe *fe, const pl_val *list, pl_value *length)
{
    fe->unit->changes_lists = true;
    service(fe, PL_SERVICE_LIST_RESIZE, PL_VOID, PL_ARGS(list->ir, length, row_format(fe, list)));
}

void pl_fe_list_keep(pl_fe *fe, const pl_val *list, pl_value *first, pl_value *length)
{
    fe->unit->changes_lists = true;
    service(fe, PL_SERVICE_LIST_KEEP, PL_VOID, PL_ARGS(list->ir, length, row_format(fe, list), first));
}

static pl_val *row_of(pl_fe *fe, const pl_val *list, const pl_values *leaves, pl_value *position)
{
    pl_value *extents[] = {pl_int(fe->ir, PL_LIST_ROWS), pl_int(fe->ir, row_width(leaves))};
    return pl_fe_subarray(fe, pl_fe_dense(fe, PL_I64, list->ir, 2, extents), position);
}

static pl_value *load_word(pl_fe *fe, const pl_val *row, int word)
{
    pl_value *index = pl_int(fe->ir, word);
    return pl_fe_load(fe, row, &index)->ir;
}

static pl_value *load_leaf(pl_fe *fe, const pl_val *row, int word, pl_type type)
{
    pl_ir *ir = fe->ir;
    if (pl_is_complex(type))
        return pl_binary(ir, PL_OP_COMPLEX, load_leaf(fe, row, word, pl_real_type(type)),
                         load_leaf(fe, row, word + 1, pl_real_type(type)));
    pl_value *bits = load_word(fe, row, word);
    if (type == PL_BUF)
        return service(fe, PL_SERVICE_LIST_TAKE, PL_BUF, PL_ARGS(bits, pl_arg(row->ir, 0)));
    return pl_is_float(type) ? pl_bitcast(ir, pl_convert(ir, bits, type == PL_F32 ? PL_U32 : PL_I64), type)
                             : pl_convert(ir, bits, type);
}

static void store_leaf(pl_fe *fe, const pl_val *row, int word, pl_value *leaf)
{
    pl_ir *ir = fe->ir;
    if (pl_is_complex(leaf->type)) {
        store_leaf(fe, row, word, pl_unary(ir, PL_OP_REAL, leaf));
        store_leaf(fe, row, word + 1, pl_unary(ir, PL_OP_IMAG, leaf));
        return;
    }
    if (leaf->type == PL_BUF)
        leaf = service(fe, PL_SERVICE_LIST_HOLD, PL_I64, PL_ARGS(leaf, load_word(fe, row, word)));
    else if (pl_is_float(leaf->type))
        leaf = pl_bitcast(ir, leaf, leaf->type == PL_F32 ? PL_U32 : PL_I64);
    pl_value *index = pl_int(ir, word);
    pl_fe_store(fe, row, &index, pl_convert(ir, leaf, PL_I64));
}

pl_val *pl_fe_stored_item(pl_fe *fe, pl_val *type, pl_value **leaves)
{
    pl_val *v = pl_val_rebuild(fe, type, &leaves);
    pl_val *inner = v->kind == PL_VAL_MAYBE ? v->items[0] : v;
    inner->may_widen = inner->kind == PL_VAL_NONE;
    return v;
}

pl_val *pl_fe_list_get(pl_fe *fe, const pl_val *list, pl_value *position)
{
    pl_val *type = pl_list_type_of(list)->item;
    if (!type) /* nothing is ever put in, as far as this attempt knows */
        pl_fe_raise_builtin(fe, "IndexError", "list index out of range");
    pl_values leaves = pl_fe_zero_leaves(fe, type);
    const pl_val *row = row_of(fe, list, &leaves, position);
    for (int k = 0, word = 0; k < leaves.count; word += words_of(leaves.items[k++]))
        leaves.items[k] = load_leaf(fe, row, word, leaves.items[k]->type);
    return pl_fe_stored_item(fe, type, leaves.items);
}

void pl_fe_list_set(pl_fe *fe, const pl_val *list, pl_value *position, pl_val *value)
{
    value = pl_fe_seal(fe, value, PL_SEAL_TO_STORE);
    pl_fe_list_admit(fe, pl_list_type_of(list), value);
    fe->unit->changes_lists = true;
    pl_values leaves = {0};
    pl_val_flatten(fe, value, pl_list_type_of(list)->item, &leaves);
    const pl_val *row = row_of(fe, list, &leaves, position);
    for (int k = 0, word = 0; k < leaves.count; word += words_of(leaves.items[k++]))
        store_leaf(fe, row, word, leaves.items[k]);
}

void pl_fe_list_append(pl_fe *fe, const pl_val *list, pl_val *value)
{
    pl_fe_list_admit(fe, pl_list_type_of(list), value);
    pl_value *length = pl_fe_list_length(fe, list);
    pl_fe_list_resize(fe, list, pl_add(fe->ir, length, pl_int(fe->ir, 1)));
    pl_fe_list_set(fe, list, length, value);
}
