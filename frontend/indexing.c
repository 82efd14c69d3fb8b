/* Subscripts with integers, slices, None and `...`. Masks and index arrays are handled in the prelude. */
#include "frontend/internal.h"

pl_value *pl_fe_checked_index(pl_fe *fe, pl_val *index, pl_value *extent, const char *message)
{
    pl_ir *ir = fe->ir;
    index = pl_val_present(fe, index);
    pl_value *raw = pl_fe_index_value(fe, index, "an index");
    pl_value *position = pl_is_unsigned(index->type) ? raw : pl_binary(ir, PL_OP_WRAP, raw, extent);
    fe->unit->is_unchecked |= fe->frame->options & PL_OPTION_UNCHECKED;
    if (!(fe->frame->options & PL_OPTION_UNCHECKED))
        pl_fe_check(fe, pl_binary(ir, PL_OP_INSIDE, position, extent), "IndexError", message,
                    PL_VALS(pl_val_scalar(fe, raw, true), pl_val_scalar(fe, extent, true)));
    return position;
}

static const int64_t FAR_PAST_ANY_END = (int64_t)1 << 62; /* and yet its distance from any bound does not wrap */

/* A bound counted from the start, clamped on the side where it would add elements. Clamping the other side changes
 * only where an empty slice begins, so it is skipped for constants, whose bounds then stay simple. */
static pl_value *slice_bound(pl_fe *fe, pl_val *bound, pl_value *extent, pl_value *low, pl_value *high, bool is_lower)
{
    pl_ir *ir = fe->ir;
    pl_value *raw = pl_fe_index_value(fe, bound, "a slice's bound"), *at = pl_binary(ir, PL_OP_WRAP, raw, extent);
    bool small = pl_is_const(raw) && raw->imm > INT32_MIN && raw->imm < INT32_MAX;
    if (small && is_lower)
        return raw->imm >= 0 ? raw : pl_binary(ir, PL_OP_MAX, at, low);
    if (small)
        return raw->imm < 0 ? at : pl_binary(ir, PL_OP_MIN, at, high);
    at = pl_binary(ir, PL_OP_MAX, at, low);
    return pl_binary(ir, PL_OP_MIN, at, is_lower ? pl_int(ir, FAR_PAST_ANY_END) : high);
}

static pl_value *slice_end(pl_fe *fe, pl_val *bound, pl_value *extent, bool falling, bool is_lower)
{
    pl_value *low = pl_int(fe->ir, -falling), *high = pl_add(fe->ir, extent, low), *open = is_lower ? low : high;
    if (bound->kind == PL_VAL_NONE)
        return open;
    if (bound->kind == PL_VAL_OPTIONAL)
        return pl_select(fe->ir, bound->ir, slice_bound(fe, bound->items[0], extent, low, high, is_lower), open);
    return slice_bound(fe, bound, extent, low, high, is_lower);
}

pl_span pl_fe_resolve_slice(pl_fe *fe, const pl_val *slice, pl_value *extent)
{
    pl_ir *ir = fe->ir;
    pl_val *const *parts = slice->items;
    pl_value *step = parts[2]->kind == PL_VAL_NONE ? pl_int(ir, 1) : pl_fe_index_value(fe, parts[2], "a slice's step");
    pl_fe_check(fe, pl_convert(ir, step, PL_BOOL), "ValueError", "slice step cannot be zero", PL_NO_VALS);
    pl_value *falling = pl_binary(ir, PL_OP_LT, step, pl_int(ir, 0));
    pl_value *start = pl_select(ir, falling, slice_end(fe, parts[0], extent, true, false),
                                slice_end(fe, parts[0], extent, false, true));
    pl_value *stop = pl_select(ir, falling, slice_end(fe, parts[1], extent, true, true),
                               slice_end(fe, parts[1], extent, false, false));
    return (pl_span){start, step, pl_fe_slice_length(fe, start, stop, step)};
}

static void advance(pl_fe *fe, pl_val *view, const pl_axis *axis, pl_value *position)
{
    if (axis->root_axis >= 0)
        view->base[axis->root_axis] = pl_add(fe->ir, view->base[axis->root_axis], pl_mul(fe->ir, position, axis->step));
}

pl_val *pl_fe_subarray(pl_fe *fe, const pl_val *array, pl_value *position)
{
    pl_val *view = pl_fe_view(fe, array, array->count - 1);
    advance(fe, view, &array->axes[0], position);
    for (int axis = 0; axis < view->count; axis++)
        view->axes[axis] = array->axes[axis + 1];
    return view->count ? view : pl_fe_load(fe, view, NULL);
}

static bool is_ellipsis(const pl_val *v)
{
    return v->kind == PL_VAL_OBJECT && v->object.kind == PL_OBJECT_ELLIPSIS;
}

typedef struct {
    pl_val *items;
    int integers, slices, new_axes, ellipses;
    int integer_arrays; /* among the integers: those without axes, which make NumPy copy */
    bool advanced;
} subscript;

static subscript read_subscript(pl_fe *fe, const pl_val *array, pl_val *index)
{
    if (pl_is_long_tuple(index))
        index = pl_fe_library(fe, "index_of_rank", PL_VALS(index, pl_val_int(fe, array->count)));
    subscript s = {.items = index->kind == PL_VAL_TUPLE && !index->display ? index
                                                                           : pl_val_new(fe, PL_VAL_TUPLE, 1, &index)};
    for (int k = 0; k < s.items->count; k++) {
        const pl_val *item = s.items->items[k];
        if (item->kind == PL_VAL_SCALAR && item->type == PL_BOOL && !(fe->frame->options & PL_OPTION_NUMBA_RULES))
            PL_UNSUPPORTED(fe,
                           "a single boolean as an index adds an axis in NumPy: write int(...) to use it as 0 or 1");
        if (item->kind == PL_VAL_SLICE)
            s.slices++;
        else if (item->kind == PL_VAL_NONE)
            s.new_axes++;
        else if (is_ellipsis(item))
            s.ellipses++;
        else if ((item->kind == PL_VAL_ARRAY && (item->count || item->type == PL_BOOL)) || item->kind == PL_VAL_TUPLE ||
                 item->kind == PL_VAL_LIST || item->kind == PL_VAL_RANGE)
            s.advanced = true;
        else
            s.integers++;
        s.integer_arrays += item->kind == PL_VAL_ARRAY;
    }
    return s;
}

static pl_val *basic_view(pl_fe *fe, const pl_val *array, const subscript *s)
{
    int skipped = array->count - s->integers - s->slices, from = 0, to = 0;
    if (skipped < 0 && !array->count)
        PL_TYPE_ERROR(fe, "too many indices: this is already a single %s", pl_type_numpy_name(array->type));
    if (skipped < 0)
        PL_TYPE_ERROR(fe, "too many indices: %d for %s", s->integers + s->slices, pl_val_describe(fe, array));
    if (s->ellipses > 1)
        PL_TYPE_ERROR(fe, "an index can have only one '...'");
    pl_val *view = pl_fe_view(fe, array, array->count - s->integers + s->new_axes);
    pl_value *one = pl_int(fe->ir, 1);
    for (int k = 0; k < s->items->count; k++) {
        pl_val *item = s->items->items[k];
        const pl_axis *axis = &array->axes[from];
        if (item->kind == PL_VAL_NONE) {
            view->axes[to++] = (pl_axis){one, one, -1};
        } else if (is_ellipsis(item)) {
            for (int n = 0; n < skipped; n++)
                view->axes[to++] = array->axes[from++];
        } else if (item->kind == PL_VAL_SLICE) {
            pl_span span = pl_fe_resolve_slice(fe, item, axis->extent);
            advance(fe, view, axis, span.start);
            view->axes[to++] = (pl_axis){span.length, pl_mul(fe->ir, span.step, axis->step), axis->root_axis};
            from++;
        } else {
            const char *message = pl_format(fe->cx, "index {} is out of bounds for axis %d with size {}", from++);
            advance(fe, view, axis, pl_fe_checked_index(fe, item, axis->extent, message));
        }
    }
    while (from < array->count)
        view->axes[to++] = array->axes[from++];
    return view;
}

static pl_val *tuple_slice(pl_fe *fe, const pl_val *tuple, const pl_val *slice)
{
    pl_span span = pl_fe_resolve_slice(fe, slice, pl_int(fe->ir, tuple->count));
    if (!pl_is_const(span.start) || !pl_is_const(span.length) || !pl_is_const(span.step))
        PL_UNSUPPORTED(fe, "a slice of a tuple needs constant bounds");
    pl_val *part = pl_val_new(fe, PL_VAL_TUPLE, (int)span.length->imm, NULL);
    part->display = tuple->display;
    for (int k = 0; k < part->count; k++)
        part->items[k] = tuple->items[span.start->imm + k * span.step->imm];
    return part;
}

static bool is_sequence(const pl_val *v)
{
    return v->kind == PL_VAL_TUPLE || v->kind == PL_VAL_LIST || v->kind == PL_VAL_RANGE;
}

static pl_value *sequence_position(pl_fe *fe, pl_val *v, pl_val *index)
{
    return pl_fe_checked_index(fe, index, pl_fe_length(fe, v),
                               pl_format(fe->cx, "%s index out of range", pl_val_kind_name(v)));
}

pl_val *pl_fe_selection(pl_fe *fe, const pl_val *v, pl_val *index)
{
    subscript s = v->kind == PL_VAL_ARRAY ? read_subscript(fe, v, index) : (subscript){0};
    return s.advanced ? s.items : NULL;
}

static pl_val *item_of_alternative(pl_fe *fe, void *index, pl_val **v)
{
    return pl_fe_get_item(fe, *v, index);
}

static pl_val *set_item_of_alternative(pl_fe *fe, __attribute__((unused)) void *data, pl_val **operands)
{
    pl_fe_set_item(fe, operands[0], operands[1], operands[2]);
    return pl_val_new(fe, PL_VAL_NONE, 0, NULL);
}

pl_val *pl_fe_get_item(pl_fe *fe, pl_val *v, pl_val *index)
{
    v = pl_val_present(fe, v);
    if (v->kind == PL_VAL_CHOICE)
        return pl_fe_for_alternatives(fe, 1, &v, item_of_alternative, index);
    v = pl_is_textual(v) ? pl_fe_as_text(fe, v) : v;
    pl_val *item = pl_fe_call_method(fe, v, "__getitem__", 1, &index);
    if (item)
        return item;
    if (v->kind == PL_VAL_TUPLE && index->kind == PL_VAL_SLICE)
        return tuple_slice(fe, v, index);
    if (is_sequence(v) && index->kind != PL_VAL_SLICE)
        return pl_fe_item(fe, v, sequence_position(fe, v, index));
    if (v->kind != PL_VAL_ARRAY)
        return pl_fe_library(fe, "other_get_item", PL_VALS(v, index));
    subscript s = read_subscript(fe, v, index);
    if (s.advanced)
        return pl_fe_library(fe, "gather", PL_VALS(v, s.items));
    pl_val *view = basic_view(fe, v, &s);
    if (view->count && s.integer_arrays)
        return pl_fe_library(fe, "array_copy", 1, &view);
    return view->count || s.ellipses ? view : pl_fe_load(fe, view, NULL);
}

void pl_fe_set_item(pl_fe *fe, pl_val *v, pl_val *index, pl_val *value)
{
    v = pl_val_present(fe, v);
    if (v->kind == PL_VAL_CHOICE ? pl_fe_for_alternatives(fe, PL_VALS(v, index, value), set_item_of_alternative, NULL)
                                 : pl_fe_call_method(fe, v, "__setitem__", PL_VALS(index, value)))
        return;
    if (v->kind == PL_VAL_LIST && index->kind != PL_VAL_SLICE) {
        pl_fe_list_set(fe, v, sequence_position(fe, v, index), value);
    } else if (v->kind != PL_VAL_ARRAY) {
        pl_fe_library(fe, "other_set_item", PL_VALS(v, index, value));
    } else {
        subscript s = read_subscript(fe, v, index);
        pl_fe_check_writable(fe, v);
        if (s.advanced)
            pl_fe_library(fe, "scatter", PL_VALS(v, s.items, value));
        else
            pl_fe_copy_into(fe, basic_view(fe, v, &s), value);
    }
}
