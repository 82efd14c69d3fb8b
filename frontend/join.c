/* Where paths meet: the common type of two values, and values taken apart into IR and put together again. */
#include "frontend/internal.h"

enum { MAX_TUPLE_LEVELS = 4 };

pl_list_type *pl_list_type_of(const pl_val *list)
{
    pl_list_type *type = list->list;
    while (type->same_as)
        type = type->same_as;
    return type;
}

bool pl_val_same_identity(const pl_val *a, const pl_val *b)
{
    return a->kind == b->kind && a->count == b->count && a->object.handle == b->object.handle &&
           a->function == b->function && a->frame == b->frame && a->parallel == b->parallel;
}

bool pl_val_same_type(pl_val *a, pl_val *b)
{
    if (a == b || (a->kind == PL_VAL_CONFLICT && b->kind == PL_VAL_CONFLICT))
        return true;
    if (!pl_val_same_identity(a, b) || a->type != b->type || a->weak != b->weak || !pl_same_cases(a, b))
        return false;
    if (a->kind == PL_VAL_ARRAY)
        return a->layout == b->layout;
    if (a->kind == PL_VAL_LIST)
        return pl_list_type_of(a) == pl_list_type_of(b);
    for (int k = 0; k < a->count; k++)
        if (a->items[k] != b->items[k] && (!a->items[k] || !b->items[k] || !pl_val_same_type(a->items[k], b->items[k])))
            return false;
    return true;
}

static pl_val *conflict(pl_fe *fe, pl_val *a, pl_val *b)
{
    return pl_val_new(fe, PL_VAL_CONFLICT, PL_VALS(a, b));
}

static bool constant_overflows(const pl_val *v, pl_type type)
{
    const pl_value *known = v->known ? v->known : v->ir;
    return v->weak && known && pl_is(known, known->imm) && pl_is_integer(type) && known->type != PL_U64 &&
           (pl_type_wrap(type, known->imm) != known->imm || (pl_is_unsigned(type) && known->imm < 0));
}

static pl_val *join_scalars(pl_fe *fe, pl_val *a, pl_val *b)
{
    if (fe->keeps_cases || a->cases.count || b->cases.count || (fe->frame && fe->frame->exact))
        return pl_join_cases(fe, a, b);
    return pl_val_promoted(fe, a, b);
}

pl_val *pl_val_promoted(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_val *type = pl_fe_promote(fe, a, b);
    /* A sentinel such as -1 beside unsigned elements must survive. */
    if (constant_overflows(a, type->type) || constant_overflows(b, type->type))
        type = pl_val_dtype(fe, PL_I64, false);
    type->kind = PL_VAL_SCALAR;
    type->ir = type->weak && a->ir == b->ir ? a->ir : NULL;
    return type;
}

static pl_layout join_layouts(pl_layout a, pl_layout b)
{
    static const pl_layout looser[] = {[PL_LAYOUT_C] = PL_LAYOUT_UNIT_LAST,
                                       [PL_LAYOUT_UNIT_LAST] = PL_LAYOUT_UNIT_LAST,
                                       [PL_LAYOUT_FORTRAN] = PL_LAYOUT_UNIT_FIRST,
                                       [PL_LAYOUT_UNIT_FIRST] = PL_LAYOUT_UNIT_FIRST};
    return a == b ? a : looser[a] == looser[b] ? looser[a] : PL_LAYOUT_ANY;
}

static pl_val *join_arrays(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_val *type = pl_val_new(fe, PL_VAL_ARRAY, 0, NULL);
    type->type = a->type;
    type->count = a->count;
    type->layout = join_layouts(a->ir ? pl_fe_layout(fe, a) : a->layout, b->ir ? pl_fe_layout(fe, b) : b->layout);
    return type;
}

static pl_val *join_lists(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_list_type *kept = pl_list_type_of(a), *other = pl_list_type_of(b);
    if (kept == other)
        return a;
    if (other->fixed && !kept->fixed)
        return join_lists(fe, b, a);
    if (kept->item && other->item) {
        other->same_as = kept; /* for the moment, since the items may hold these very lists */
        pl_val *item = pl_fe_item_type(fe, kept, kept->item, other->item);
        other->same_as = NULL;
        if (item->kind == PL_VAL_CONFLICT || (kept->fixed && !pl_val_same_type(item, kept->item)) ||
            (other->fixed && !pl_val_same_type(item, other->item)))
            return conflict(fe, a, b);
    }
    other->same_as = kept;
    if (other->item)
        pl_fe_list_admit(fe, kept, other->item);
    fe->again |= kept->is_cell != other->is_cell || kept->escapes != other->escapes;
    kept->is_cell &= other->is_cell;
    kept->escapes |= other->escapes;
    kept->internal |= other->internal;
    kept->mixes |= other->mixes;
    fe->again |= kept->item && (!other->item || !pl_val_same_type(kept->item, other->item));
    return a;
}

/* How many optional tuples of one kind lie inside each other in a type. */
static int levels_of(const pl_val *tuple, const pl_val *type)
{
    int most = 0;
    for (int k = 0; (type->kind == PL_VAL_TUPLE || type->kind == PL_VAL_OPTIONAL) && k < type->count; k++) {
        int levels = levels_of(tuple, type->items[k]);
        most = PL_MAX(most, levels);
    }
    return most + (type->kind == PL_VAL_OPTIONAL && pl_val_same_identity(type->items[0], tuple));
}

/* Joins where either side may be absent: None for an optional value, unbound for a variable. */
static pl_val *join_absent(pl_fe *fe, pl_val *a, pl_val *b, pl_val_kind absent, pl_val_kind wrapper)
{
    pl_val *x = a->kind == wrapper ? a->items[0] : a, *y = b->kind == wrapper ? b->items[0] : b;
    if (x->kind == absent && y->kind == absent)
        return b->may_widen ? b : a;
    pl_val *inner = pl_val_join(fe, x->kind == absent ? y : x, y->kind == absent ? x : y);
    if (inner->kind == PL_VAL_TUPLE && levels_of(inner, inner) >= MAX_TUPLE_LEVELS)
        PL_UNSUPPORTED(fe, "a tree or a chain of tuples has no fixed type: make its nodes instances of a class");
    return inner->kind == PL_VAL_CONFLICT ? inner : pl_val_new(fe, wrapper, 1, &inner);
}

static pl_val *join_items(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_val *type = pl_val_copy(fe, a);
    for (int k = 0; k < a->count; k++) {
        type->items[k] = a->items[k] ? pl_val_join(fe, a->items[k], b->items[k]) : NULL;
        if (type->items[k] && type->items[k]->kind == PL_VAL_CONFLICT)
            return conflict(fe, a, b);
    }
    return type;
}

/* A member of an IntEnum is an int that knows its class, as long as all that it meets are of that class too. */
static pl_val *join_numbers(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_val *type = join_scalars(fe, a, b);
    if (a->object.handle == b->object.handle)
        type->object = a->object;
    return type;
}

/* A string that the host builds stays a mere call where all paths make it in the same way. */
static pl_val *join_texts(pl_fe *fe, pl_val *a, pl_val *b)
{
    if (a->kind == b->kind && pl_val_same_type(a, b))
        return join_items(fe, a, b);
    pl_val *type = pl_fe_text_type(fe);
    return pl_val_join(fe, a->kind == PL_VAL_STRUCT ? a : type, b->kind == PL_VAL_STRUCT ? b : type);
}

static bool either(const pl_val *a, const pl_val *b, pl_val_kind one, pl_val_kind other)
{
    return a->kind == one || a->kind == other || b->kind == one || b->kind == other;
}

/* As in `table.get(key, ())`. */
static bool stands_for_no_items(const pl_val *empty, const pl_val *container)
{
    return empty->kind == PL_VAL_TUPLE && !empty->count && !pl_is_long_tuple(container) &&
           (container->kind == PL_VAL_LIST || (container->kind == PL_VAL_STRUCT && !pl_is_textual(container)));
}

pl_val *pl_val_join(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_guard_stack(fe->cx);
    if (a->kind == PL_VAL_CONFLICT || b->kind == PL_VAL_CONFLICT)
        return a->kind == PL_VAL_CONFLICT ? a : b;
    if (either(a, b, PL_VAL_UNBOUND, PL_VAL_MAYBE))
        return join_absent(fe, a, b, PL_VAL_UNBOUND, PL_VAL_MAYBE);
    if (either(a, b, PL_VAL_NONE, PL_VAL_OPTIONAL))
        return join_absent(fe, a, b, PL_VAL_NONE, PL_VAL_OPTIONAL);
    if (a->kind == PL_VAL_SCALAR && b->kind == PL_VAL_SCALAR)
        return join_numbers(fe, a, b);
    if (pl_is_textual(a) && pl_is_textual(b) && (a->kind != b->kind || a->kind == PL_VAL_DEFERRED))
        return join_texts(fe, a, b);
    pl_fe_settle(fe, a);
    pl_fe_settle(fe, b);
    if (a->kind == PL_VAL_CHOICE || b->kind == PL_VAL_CHOICE)
        return pl_join_choices(fe, a, b) ?: conflict(fe, a, b);
    if (!pl_same_alternative(a, b)) {
        pl_val *tuple = pl_join_long_tuples(fe, a, b);
        if (tuple)
            return tuple;
        bool choosable = fe->mixes || stands_for_no_items(a, b) || stands_for_no_items(b, a) ||
                         (pl_fe_is_choosable(fe, a) && pl_fe_is_choosable(fe, b));
        return (choosable ? pl_join_choices(fe, a, b) : NULL) ?: conflict(fe, a, b);
    }
    switch (a->kind) {
    case PL_VAL_ARRAY:
        return join_arrays(fe, a, b);
    case PL_VAL_LIST:
        return join_lists(fe, a, b);
    case PL_VAL_DTYPE:
        return pl_val_same_type(a, b) ? a : conflict(fe, a, b);
    default:
        return join_items(fe, a, b);
    }
}

static void flatten_array(pl_fe *fe, const pl_val *v, const pl_val *type, pl_values *leaves)
{
    pl_value *array = v ? pl_fe_descriptor(fe, v) : NULL;
    int rank = type->count;
    for (int k = 0; k < 2 + 2 * rank; k++)
        if (k < 2 + rank || pl_stride_is_free(type->layout, rank, k - 2 - rank))
            PL_PUSH(fe->cx, *leaves, array ? pl_arg(array, k) : pl_constant(fe->ir, k ? PL_I64 : PL_BUF, 0));
    PL_PUSH(fe->cx, *leaves, v ? v->writable : pl_bool(fe->ir, true));
}

static pl_val *rebuild_array(pl_fe *fe, const pl_val *type, pl_value ***leaves)
{
    int rank = type->count;
    pl_value **head = *leaves, *strides[PL_MAX_RANK];
    *leaves += 2 + rank;
    for (int axis = 0; axis < rank; axis++) {
        if (head[2 + axis]->op == PL_OP_PARAM || head[2 + axis]->op == PL_OP_RESULT)
            head[2 + axis]->flags |= PL_FLAG_NATURAL;
        if (pl_stride_is_free(type->layout, rank, axis))
            strides[axis] = *(*leaves)++;
    }
    pl_fe_layout_strides(fe, type->layout, rank, head + 2, strides);
    return pl_fe_whole(fe, pl_array(fe->ir, type->type, head[0], head[1], rank, head + 2, strides), *(*leaves)++);
}

static void flatten_flagged(pl_fe *fe, pl_val *v, pl_val *type, pl_values *leaves)
{
    if (v && v->kind == (type->kind == PL_VAL_MAYBE ? PL_VAL_UNBOUND : PL_VAL_NONE))
        v = NULL;
    bool wrapped = v && v->kind == type->kind;
    PL_PUSH(fe->cx, *leaves, wrapped ? v->ir : pl_bool(fe->ir, v != NULL));
    pl_val_flatten(fe, wrapped ? v->items[0] : v, type->items[0], leaves);
}

void pl_val_flatten(pl_fe *fe, pl_val *v, pl_val *type, pl_values *leaves)
{
    switch (type->kind) {
    case PL_VAL_SCALAR:
        if (type->cases.count)
            pl_flatten_cases(fe, v, type, leaves);
        else
            PL_PUSH(fe->cx, *leaves, v ? pl_fe_operand(fe, v, type->type) : pl_constant(fe->ir, type->type, 0));
        return;
    case PL_VAL_STRING:
    case PL_VAL_LIST:
        PL_PUSH(fe->cx, *leaves, v ? v->ir : pl_constant(fe->ir, type->kind == PL_VAL_LIST ? PL_BUF : PL_I64, 0));
        return;
    case PL_VAL_ARRAY:
        flatten_array(fe, v, type, leaves);
        return;
    case PL_VAL_CHOICE:
        pl_flatten_choice(fe, v, type, leaves);
        return;
    case PL_VAL_OPTIONAL:
    case PL_VAL_MAYBE:
        flatten_flagged(fe, v, type, leaves);
        return;
    default:
        if (v && type->kind == PL_VAL_STRUCT && v->kind != PL_VAL_STRUCT)
            v = pl_is_long_tuple(type) ? pl_fe_as_long_tuple(fe, v, type) : pl_fe_as_text(fe, v);
        for (int k = 0; k < type->count && type->kind != PL_VAL_CONFLICT; k++)
            if (type->items[k])
                pl_val_flatten(fe, v ? v->items[k] : NULL, type->items[k], leaves);
    }
}

pl_val *pl_val_rebuild(pl_fe *fe, pl_val *type, pl_value ***leaves)
{
    if (type->kind == PL_VAL_ARRAY)
        return rebuild_array(fe, type, leaves);
    if (type->kind == PL_VAL_SCALAR) {
        pl_val *number =
            type->cases.count ? pl_rebuild_cases(fe, type, leaves) : pl_val_scalar(fe, *(*leaves)++, type->weak);
        number->object = type->object;
        return number;
    }
    pl_val *v = pl_val_copy(fe, type);
    if (type->kind == PL_VAL_STRING || type->kind == PL_VAL_LIST || type->kind == PL_VAL_OPTIONAL ||
        type->kind == PL_VAL_MAYBE || type->kind == PL_VAL_CHOICE)
        v->ir = *(*leaves)++;
    for (int k = 0; k < type->count && type->kind != PL_VAL_CONFLICT; k++)
        if (type->items[k])
            v->items[k] = pl_val_rebuild(fe, type->items[k], leaves);
    return v;
}
