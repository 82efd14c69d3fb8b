/* Sequences: their length, and the item at a position that is known to exist. */
#include "frontend/internal.h"

pl_val *pl_fe_iterable(pl_fe *fe, pl_val *v)
{
    v = pl_val_present(fe, v);
    if (pl_is_textual(v))
        return pl_fe_as_text(fe, v);
    if (v->kind == PL_VAL_CHOICE)
        return pl_fe_library(fe, "iterator_of_choice", 1, &v);
    if (v->kind == PL_VAL_TUPLE && pl_fe_special_method(fe, v, "__iter__"))
        return pl_fe_library(fe, "iterator_of", 1, &v);
    bool is_class = v->kind == PL_VAL_OBJECT;
    if (is_class || (v->kind == PL_VAL_STRUCT && !pl_fe_special_method(fe, v, "__item__")))
        return pl_fe_library(fe, is_class ? "members_of" : "iterator_of", 1, &v);
    return v;
}

pl_val *pl_fe_sequence(pl_fe *fe, pl_val *v)
{
    v = pl_fe_iterable(fe, v);
    return pl_fe_special_method(fe, v, "__step__") ? pl_fe_library(fe, "builtin_list", 1, &v) : v;
}

/* How far `high` lies above `low`: zero if it does not, and the largest integer if it lies further than that. */
static pl_value *distance_up(pl_ir *ir, pl_value *low, pl_value *high)
{
    pl_value *zero = pl_int(ir, 0);
    pl_interval from = pl_interval_of(low), to = pl_interval_of(high);
    int64_t unused;
    if (__builtin_sub_overflow(to.low, from.high, &unused))
        high = pl_binary(ir, PL_OP_MAX, high, low);
    pl_value *distance = pl_sub(ir, high, low);
    if (!__builtin_sub_overflow(to.high, from.low, &unused))
        return pl_binary(ir, PL_OP_MAX, distance, zero);
    pl_value *wrapped = pl_and(ir, pl_binary(ir, PL_OP_LT, low, high), pl_binary(ir, PL_OP_LT, distance, zero));
    return pl_select(ir, wrapped, pl_int(ir, INT64_MAX), pl_binary(ir, PL_OP_MAX, distance, zero));
}

static pl_value *steps_within(pl_ir *ir, pl_value *distance, pl_value *size)
{
    pl_value *one = pl_int(ir, 1);
    return pl_add(ir, pl_binary(ir, PL_OP_DIV, pl_sub(ir, distance, one), size), one);
}

pl_value *pl_fe_slice_length(pl_fe *fe, pl_value *start, pl_value *stop, pl_value *step)
{
    pl_ir *ir = fe->ir;
    pl_value *zero = pl_int(ir, 0), *rises = pl_binary(ir, PL_OP_LT, zero, step);
    pl_value *size =
        pl_select(ir, rises, step, pl_sub(ir, zero, pl_binary(ir, PL_OP_MAX, step, pl_int(ir, -INT64_MAX))));
    pl_value *distance = pl_select(ir, rises, pl_sub(ir, stop, start), pl_sub(ir, start, stop));
    return pl_binary(ir, PL_OP_MAX, steps_within(ir, distance, size), zero);
}

/* A range may span more than the largest integer and still be short, so other steps divide without a sign. */
static pl_value *range_length(pl_ir *ir, pl_value *start, pl_value *stop, pl_value *step)
{
    pl_value *zero = pl_int(ir, 0), *rises = pl_binary(ir, PL_OP_LT, zero, step);
    pl_value *low = pl_select(ir, rises, start, stop), *high = pl_select(ir, rises, stop, start);
    pl_value *size = pl_select(ir, rises, step, pl_sub(ir, zero, step)), *distance = distance_up(ir, low, high);
    if (pl_is(size, 1))
        return distance;
    if (distance->op != PL_OP_SELECT && pl_interval_of(step).low > INT64_MIN)
        return pl_binary(ir, PL_OP_MAX, steps_within(ir, distance, size), zero);
    pl_value *last = pl_convert(ir, pl_sub(ir, pl_sub(ir, high, low), pl_int(ir, 1)), PL_U64);
    pl_value *steps = pl_binary(ir, PL_OP_MIN, pl_binary(ir, PL_OP_DIV, last, pl_convert(ir, size, PL_U64)),
                                pl_constant(ir, PL_U64, INT64_MAX - 1));
    pl_value *length = pl_add(ir, pl_convert(ir, steps, PL_I64), pl_int(ir, 1));
    return pl_binary(ir, PL_OP_MAX, pl_select(ir, pl_binary(ir, PL_OP_LT, low, high), length, zero), zero);
}

static pl_value *space_size(pl_fe *fe, const pl_val *space)
{
    pl_value *size = pl_int(fe->ir, 1);
    for (int axis = 0; axis < space->count; axis++)
        size = pl_mul(fe->ir, size, space->items[axis]->ir);
    return size;
}

pl_value *pl_fe_length(pl_fe *fe, pl_val *sequence)
{
    sequence = pl_val_present(fe, sequence);
    if (pl_is_textual(sequence) || sequence->kind == PL_VAL_OBJECT)
        sequence = pl_fe_iterable(fe, sequence);
    pl_val *length = pl_fe_call_method(fe, sequence, "__len__", PL_NO_VALS);
    if (length)
        return pl_fe_index_value(fe, length, "a length");
    switch (sequence->kind) {
    case PL_VAL_TUPLE:
        return pl_int(fe->ir, sequence->count);
    case PL_VAL_LIST:
        return pl_fe_list_length(fe, sequence);
    case PL_VAL_RANGE:
        return range_length(fe->ir, sequence->items[0]->ir, sequence->items[1]->ir, sequence->items[2]->ir);
    case PL_VAL_SPACE:
        return space_size(fe, sequence);
    default:
        if (sequence->kind != PL_VAL_ARRAY || !sequence->count)
            PL_TYPE_ERROR(fe, "%s has no length%s", pl_val_describe(fe, sequence),
                          sequence->kind == PL_VAL_STRUCT ? "" : " and cannot be looped over");
        return sequence->axes[0].extent;
    }
}

static pl_val *tuple_item(pl_fe *fe, pl_val *tuple, pl_value *position)
{
    if (!tuple->count || (pl_is_const(position) && (uint64_t)position->imm >= (uint64_t)tuple->count))
        pl_fe_raise_builtin(fe, "IndexError", "tuple index out of range");
    if (pl_is_const(position))
        return tuple->items[position->imm];
    pl_val *type = tuple->items[0];
    for (int k = 0; k < tuple->count; k++) {
        if (!pl_val_same_type(tuple->items[0], tuple->items[k]))
            pl_fe_prefer_constant(fe, position);
        type = pl_val_join(fe, type, tuple->items[k]);
    }
    if (type->kind == PL_VAL_CONFLICT)
        PL_TYPE_ERROR(fe, "%s has items of different types, so its index must be a constant",
                      pl_val_describe(fe, tuple));
    return pl_fe_choose_item(fe, tuple, type, position);
}

static pl_val *space_item(pl_fe *fe, const pl_val *space, pl_value *position)
{
    pl_value *index[PL_MAX_RANK];
    for (int axis = space->count - 1; axis >= 0; axis--) {
        index[axis] = axis ? pl_binary(fe->ir, PL_OP_MOD, position, space->items[axis]->ir) : position;
        position = pl_binary(fe->ir, PL_OP_DIV, position, space->items[axis]->ir);
    }
    return pl_val_ints(fe, space->count, index);
}

pl_val *pl_fe_range_item(pl_fe *fe, const pl_val *range, pl_value *number)
{
    if (!pl_is_integer(range->type))
        return pl_val_scalar(fe, number, true);
    pl_val *item = pl_val_scalar(fe, pl_convert(fe->ir, number, range->type), false);
    item->as_int64 = number;
    return item;
}

pl_val *pl_fe_item(pl_fe *fe, pl_val *sequence, pl_value *position)
{
    sequence = pl_val_present(fe, sequence);
    sequence = pl_is_textual(sequence) ? pl_fe_as_text(fe, sequence) : sequence;
    pl_val *item = pl_fe_call_method(fe, sequence, "__item__", PL_VALS(pl_val_scalar(fe, position, true)));
    if (item)
        return item;
    if (sequence->kind == PL_VAL_STRUCT)
        PL_TYPE_ERROR(fe, "a sequence is needed here, not %s: make a list of it", pl_val_describe(fe, sequence));
    switch (sequence->kind) {
    case PL_VAL_TUPLE:
        return tuple_item(fe, sequence, position);
    case PL_VAL_LIST:
        return pl_fe_list_get(fe, sequence, position);
    case PL_VAL_RANGE:
        return pl_fe_range_item(
            fe, sequence, pl_add(fe->ir, sequence->items[0]->ir, pl_mul(fe->ir, position, sequence->items[2]->ir)));
    case PL_VAL_SPACE:
        return space_item(fe, sequence, position);
    default:
        pl_fe_length(fe, sequence); /* refuses what is no sequence */
        return pl_fe_subarray(fe, sequence, position);
    }
}

pl_vals pl_fe_items(pl_fe *fe, pl_val *sequence)
{
    sequence = pl_fe_sequence(fe, sequence);
    pl_value *length = pl_fe_length(fe, sequence);
    if (!pl_is_const(length) || length->imm > PL_MAX_TUPLE_VALUES)
        PL_UNSUPPORTED(fe,
                       "the length of %s must be known at compile time here: write the items out, as in (x[0], x[1])",
                       pl_val_describe(fe, sequence));
    pl_vals items = {0};
    for (int k = 0; k < length->imm; k++)
        PL_PUSH(fe->cx, items, pl_fe_item(fe, sequence, pl_int(fe->ir, k)));
    return items;
}

pl_vals pl_fe_unpacked(pl_fe *fe, pl_val *sequence, int wanted)
{
    pl_value *length = pl_fe_length(fe, sequence);
    if (pl_is_const(length) && length->imm != wanted && sequence->kind == PL_VAL_TUPLE)
        PL_TYPE_ERROR(fe, "cannot unpack %s into %d names", pl_val_describe(fe, sequence), wanted);
    pl_fe_check(fe, pl_binary(fe->ir, PL_OP_EQ, length, pl_int(fe->ir, wanted)), "ValueError",
                "cannot unpack {} values into {} names",
                PL_VALS(pl_val_scalar(fe, length, true), pl_val_int(fe, wanted)));
    pl_vals items = {0};
    for (int k = 0; k < wanted; k++)
        PL_PUSH(fe->cx, items, pl_fe_item(fe, sequence, pl_int(fe->ir, k)));
    return items;
}
