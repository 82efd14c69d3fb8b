/* Arrays and views. A view keeps its root and maps its own indices to the root's, so that a[1:][i] reaches the
 * analyses as element i + 1 of a. It becomes a root of its own only when it must be passed as a whole. */
#include "frontend/internal.h"

pl_val *pl_fe_view(pl_fe *fe, const pl_val *array, int rank)
{
    if (rank > PL_MAX_RANK)
        PL_UNSUPPORTED(fe, "arrays may have up to %d dimensions", PL_MAX_RANK);
    pl_val *view = pl_val_copy(fe, array);
    view->count = rank;
    view->axes = PL_NEW(fe->cx, pl_axis, rank);
    view->base = pl_copy(fe->cx, array->base, sizeof(pl_value *) * (size_t)pl_array_rank(array->ir));
    return view;
}

pl_val *pl_fe_whole(pl_fe *fe, pl_value *root, pl_value *writable)
{
    int rank = pl_array_rank(root);
    pl_val *array = pl_val_new(fe, PL_VAL_ARRAY, 0, NULL);
    array->type = root->type;
    array->ir = root;
    array->count = rank;
    array->writable = writable;
    array->axes = PL_NEW(fe->cx, pl_axis, rank);
    array->base = PL_NEW(fe->cx, pl_value *, rank);
    for (int axis = 0; axis < rank; axis++) {
        array->axes[axis] = (pl_axis){pl_array_extent(root, axis), pl_int(fe->ir, 1), axis};
        array->base[axis] = pl_int(fe->ir, 0);
    }
    return array;
}

pl_val *pl_fe_dense(pl_fe *fe, pl_type type, pl_value *buffer, int rank, pl_value *const *extents)
{
    return pl_fe_whole(fe, pl_array(fe->ir, type, buffer, pl_int(fe->ir, 0), rank, extents, NULL),
                       pl_bool(fe->ir, true));
}

pl_value **pl_fe_extents(pl_fe *fe, const pl_val *array)
{
    pl_value **extents = PL_NEW(fe->cx, pl_value *, array->count);
    for (int axis = 0; axis < array->count; axis++)
        extents[axis] = array->axes[axis].extent;
    return extents;
}

pl_val *pl_fe_shape(pl_fe *fe, const pl_val *array)
{
    return pl_val_ints(fe, array->count, pl_fe_extents(fe, array));
}

static pl_value *stride_of(pl_fe *fe, const pl_val *array, int axis)
{
    const pl_axis *a = &array->axes[axis];
    return a->root_axis < 0 ? pl_int(fe->ir, 0) : pl_mul(fe->ir, a->step, pl_array_stride(array->ir, a->root_axis));
}

pl_value *pl_fe_descriptor(pl_fe *fe, const pl_val *array)
{
    pl_ir *ir = fe->ir;
    pl_value *root = array->ir, *skipped = pl_int(ir, 0), *strides[PL_MAX_RANK];
    for (int axis = 0; axis < pl_array_rank(root); axis++)
        skipped = pl_add(ir, skipped, pl_mul(ir, array->base[axis], pl_array_stride(root, axis)));
    for (int axis = 0; axis < array->count; axis++)
        strides[axis] = stride_of(fe, array, axis);
    pl_value *offset = pl_add(ir, pl_arg(root, 1), pl_mul(ir, skipped, pl_int(ir, pl_type_size(array->type))));
    return pl_array(ir, array->type, pl_arg(root, 0), offset, array->count, pl_fe_extents(fe, array), strides);
}

void pl_fe_layout_strides(pl_fe *fe, pl_layout layout, int rank, pl_value *const *extents, pl_value **strides)
{
    pl_value *dense = pl_int(fe->ir, 1);
    for (int k = 0; k < rank; k++) {
        int axis = layout == PL_LAYOUT_C || layout == PL_LAYOUT_UNIT_LAST ? rank - 1 - k : k;
        if (!pl_stride_is_free(layout, rank, axis))
            strides[axis] = dense;
        dense = pl_mul(fe->ir, dense, extents[axis]);
    }
}

static bool has_layout(pl_fe *fe, const pl_val *array, pl_layout layout)
{
    pl_value *implied[PL_MAX_RANK] = {0};
    pl_fe_layout_strides(fe, layout, array->count, pl_fe_extents(fe, array), implied);
    bool dense = layout == PL_LAYOUT_C || layout == PL_LAYOUT_FORTRAN;
    for (int axis = 0; axis < array->count; axis++)
        if (implied[axis] && implied[axis] != stride_of(fe, array, axis) &&
            !(dense && pl_is(array->axes[axis].extent, 1)))
            return false;
    return true;
}

pl_layout pl_fe_layout(pl_fe *fe, const pl_val *array)
{
    for (pl_layout layout = PL_LAYOUT_C; layout <= PL_LAYOUT_UNIT_FIRST; layout++)
        if (has_layout(fe, array, layout))
            return layout;
    return PL_LAYOUT_ANY;
}

pl_val *pl_fe_transposed(pl_fe *fe, const pl_val *array)
{
    pl_val *view = pl_fe_view(fe, array, array->count);
    for (int axis = 0; axis < array->count; axis++)
        view->axes[axis] = array->axes[array->count - 1 - axis];
    return view;
}

static pl_value *emit_access(pl_fe *fe, const pl_val *array, pl_value *const *index, pl_value *value)
{
    pl_ir *ir = fe->ir;
    pl_value *args[PL_MAX_RANK + 2] = {array->ir};
    int rank = pl_array_rank(array->ir);
    for (int axis = 0; axis < rank; axis++)
        args[1 + axis] = array->base[axis];
    for (int axis = 0; index && axis < array->count; axis++) {
        const pl_axis *a = &array->axes[axis];
        if (a->root_axis >= 0)
            args[1 + a->root_axis] = pl_add(ir, args[1 + a->root_axis], pl_mul(ir, index[axis], a->step));
    }
    args[1 + rank] = value;
    pl_value *access =
        pl_emit(ir, value ? PL_OP_STORE : PL_OP_LOAD, value ? PL_VOID : array->type, 0, 1 + rank + !!value, args);
    access->name = fe->subject;
    access->flags = value && fe->accumulating ? PL_FLAG_AUGMENTED : 0;
    return access;
}

pl_val *pl_fe_load(pl_fe *fe, const pl_val *array, pl_value *const *index)
{
    return pl_val_scalar(fe, emit_access(fe, array, index, NULL), false);
}

void pl_fe_store(pl_fe *fe, const pl_val *array, pl_value *const *index, pl_value *value)
{
    emit_access(fe, array, index, value);
}

void pl_fe_check_writable(pl_fe *fe, const pl_val *array)
{
    if (array->frozen)
        PL_UNSUPPORTED(fe, "a global array is frozen under Numba's rules: pass it as an argument to write to it");
    pl_fe_check(fe, array->writable, "ValueError", "assignment destination is read-only", PL_NO_VALS);
}
