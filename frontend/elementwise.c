/* Whole-array operations, as maps. An assignment first takes a map of its source, so it is right however the two
 * sides overlap; fusion removes that copy wherever it can prove it needless. */
#include "frontend/internal.h"

int pl_fe_library_flags(const pl_fe *fe)
{
    return PL_FLAG_LIBRARY | (fe->frame->threaded ? PL_FLAG_THREADED : 0);
}

typedef struct {
    pl_value *map;
    int rank;
    pl_element_fn *element;
    void *data;
    pl_type type;
    pl_value *buffer; /* the map, or the memory that has taken its place */
} tabulation;

/* A map runs to its end. One that may jump to an except clause becomes a loop that fills an array. */
static void make_plain_loop(pl_fe *fe, tabulation *t)
{
    pl_ir *ir = fe->ir;
    pl_region *region = ir->region;
    pl_at(ir, t->map);
    pl_value *bytes = pl_dense_bytes(ir, t->type, t->map->rank, t->map->args.items + t->map->rank);
    t->buffer = pl_emit(ir, PL_OP_ALLOC, PL_BUF, 0, 1, &bytes);
    t->map->op = PL_OP_FOR;
    t->map->type = PL_VOID;
    t->map->flags = PL_FLAG_LIBRARY;
    pl_at_end(ir, region);
}

static void run_element(pl_fe *fe, void *data)
{
    tabulation *t = data;
    pl_parallel_state parallel = {.outer = fe->parallel};
    fe->parallel = &parallel;
    pl_val *value =
        pl_val_present(fe, t->element(fe, t->data, t->rank, pl_val_ints(fe, t->rank, t->map->params.items)->items));
    if (value->kind != PL_VAL_SCALAR)
        PL_TYPE_ERROR(fe, "an element must be a number, not %s", pl_val_describe(fe, value));
    value = pl_fe_observe(fe, value);
    t->type = value->type;
    if (!fe->handler || !(pl_effects(t->map) & PL_FX_ESCAPE)) {
        pl_emit_exit(fe->ir, t->map, 1, &value->ir);
        return;
    }
    make_plain_loop(fe, t);
    pl_fe_store(fe, pl_fe_dense(fe, t->type, t->buffer, t->map->rank, t->map->args.items + t->map->rank),
                t->map->params.items, value->ir);
    pl_emit_exit(fe->ir, t->map, 0, NULL);
}

pl_val *pl_fe_tabulate(pl_fe *fe, int rank, pl_value *const *extents, pl_element_fn *element, void *data)
{
    pl_ir *ir = fe->ir;
    pl_value *one = pl_int(ir, 1);
    pl_value *map = pl_emit_loop(ir, PL_OP_MAP, PL_MAX(rank, 1), NULL, rank ? extents : &one);
    map->flags = pl_fe_library_flags(fe);
    tabulation t = {map, rank, element, data, PL_F64, map};
    pl_at_end(ir, map->regions[0]);
    if (!pl_fe_try(fe, run_element, &t) && pl_effects(map) & PL_FX_ESCAPE)
        make_plain_loop(fe, &t);
    pl_at_end(ir, map->parent);
    map->imm = t.buffer == map ? t.type : 0;
    pl_val *array = pl_fe_dense(fe, t.type, t.buffer, map->rank, rank ? extents : &one);
    return rank ? array : pl_fe_view(fe, array, 0);
}

static void check_shapes(pl_fe *fe, pl_value *fit, const char *format, pl_val *a, pl_val *b)
{
    if (a->count + b->count <= PL_SITE_SLOTS)
        pl_fe_check(fe, fit, "ValueError", format, PL_VALS(a, b));
    else
        pl_fe_check(fe, fit, "ValueError", "operands could not be broadcast together", PL_NO_VALS);
}

static pl_value *stretches_to(pl_ir *ir, pl_value *extent, pl_value *target)
{
    bool known = pl_binary(ir, PL_OP_COMMON, extent, target) == target && !pl_is_const(target);
    return known ? pl_bool(ir, true)
                 : pl_or(ir, pl_binary(ir, PL_OP_EQ, extent, target), pl_binary(ir, PL_OP_EQ, extent, pl_int(ir, 1)));
}

pl_val *pl_fe_broadcast_shapes(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_ir *ir = fe->ir;
    const pl_val *shorter = a->count < b->count ? a : b;
    pl_val *shape = pl_val_copy(fe, shorter == a ? b : a);
    pl_value *fit = pl_bool(ir, true);
    for (int k = 0; k < shorter->count; k++) {
        pl_val **extent = &shape->items[shape->count - shorter->count + k];
        pl_value *x = (*extent)->ir, *y = shorter->items[k]->ir;
        fit = pl_and(ir, fit, pl_or(ir, stretches_to(ir, x, y), stretches_to(ir, y, x)));
        *extent = pl_val_scalar(fe, pl_binary(ir, PL_OP_COMMON, x, y), true);
    }
    check_shapes(fe, fit, "operands could not be broadcast together with shapes {} {}", a, b);
    return shape;
}

/* The element of an operand at an index of the broadcast shape. */
static pl_val *broadcast_element(pl_fe *fe, pl_val *operand, int rank, pl_val **index)
{
    if (operand->kind != PL_VAL_ARRAY)
        return operand;
    pl_value *own[PL_MAX_RANK];
    for (int axis = 0; axis < operand->count; axis++)
        own[axis] =
            pl_binary(fe->ir, PL_OP_STRETCH, index[rank - operand->count + axis]->ir, operand->axes[axis].extent);
    return pl_fe_load(fe, operand, own);
}

typedef struct {
    int count;
    pl_val **operands;
    pl_element_fn *element;
    void *data;
} application;

static pl_val *apply_element(pl_fe *fe, void *data, int rank, pl_val **index)
{
    const application *a = data;
    pl_val **values = PL_NEW(fe->cx, pl_val *, a->count);
    for (int k = 0; k < a->count; k++)
        values[k] = broadcast_element(fe, a->operands[k], rank, index);
    return a->element(fe, a->data, a->count, values);
}

static bool runs_down_columns(pl_fe *fe, const pl_val *array)
{
    pl_layout layout = pl_fe_layout(fe, array);
    return layout == PL_LAYOUT_FORTRAN || layout == PL_LAYOUT_UNIT_FIRST;
}

/* The same array with leading axes of length one up to `rank`, transposed. */
static pl_val *turned(pl_fe *fe, pl_val *operand, int rank)
{
    if (operand->kind != PL_VAL_ARRAY)
        return operand;
    pl_val *view = pl_fe_view(fe, operand, rank);
    pl_value *one = pl_int(fe->ir, 1);
    for (int axis = 0; axis < rank; axis++)
        view->axes[axis] = axis < operand->count ? operand->axes[operand->count - 1 - axis] : (pl_axis){one, one, -1};
    return view;
}

/* As in NumPy, Fortran-ordered operands give a Fortran-ordered result. */
static bool all_run_down_columns(pl_fe *fe, int count, pl_val *const *operands)
{
    bool any = false;
    for (int k = 0; k < count; k++) {
        if (operands[k]->kind == PL_VAL_ARRAY && operands[k]->count > 1 && !runs_down_columns(fe, operands[k]))
            return false;
        any |= operands[k]->kind == PL_VAL_ARRAY && operands[k]->count > 1;
    }
    return any;
}

pl_val *pl_fe_elementwise(pl_fe *fe, int count, pl_val *const *operands, pl_element_fn *element, void *data)
{
    application a = {count, pl_copy(fe->cx, operands, sizeof *operands * (size_t)count), element, data};
    pl_val *shape = pl_val_ints(fe, 0, NULL);
    for (int k = 0; k < count; k++)
        if (operands[k]->kind == PL_VAL_ARRAY)
            shape = pl_fe_broadcast_shapes(fe, shape, pl_fe_shape(fe, operands[k]));
    int rank = shape->count;
    if (!rank) {
        pl_val *value = apply_element(fe, &a, 0, NULL);
        return value->kind == PL_VAL_SCALAR ? pl_val_scalar(fe, value->ir, false) : value;
    }
    bool turn = all_run_down_columns(fe, count, operands);
    pl_value *extents[PL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = shape->items[turn ? rank - 1 - axis : axis]->ir;
    for (int k = 0; turn && k < count; k++)
        a.operands[k] = turned(fe, operands[k], rank);
    pl_val *result = pl_fe_tabulate(fe, rank, extents, apply_element, &a);
    return turn ? pl_fe_transposed(fe, result) : result;
}

static pl_val *same_element(pl_fe *fe, void *data, int rank, pl_val **index)
{
    return broadcast_element(fe, data, rank, index);
}

static pl_val *fitted_source(pl_fe *fe, const pl_val *target, pl_val *source)
{
    pl_ir *ir = fe->ir;
    pl_value *fit = pl_bool(ir, true);
    int extra = source->count - target->count;
    for (int axis = 0; axis < source->count; axis++)
        fit = pl_and(ir, fit,
                     stretches_to(ir, source->axes[axis].extent,
                                  axis < extra ? pl_int(ir, 1) : target->axes[axis - extra].extent));
    check_shapes(fe, fit, "could not broadcast input array from shape {} into shape {}", pl_fe_shape(fe, source),
                 pl_fe_shape(fe, target));
    if (extra <= 0)
        return source;
    pl_val *view = pl_fe_view(fe, source, target->count);
    for (int axis = 0; axis < target->count; axis++)
        view->axes[axis] = source->axes[axis + extra];
    return view;
}

static void store_all(pl_fe *fe, const pl_val *target, pl_val *source)
{
    pl_ir *ir = fe->ir;
    pl_op op = pl_may_overlap_itself(target->ir) ? PL_OP_FOR : PL_OP_PARFOR;
    pl_value *loop = pl_emit_loop(ir, op, target->count, NULL, pl_fe_extents(fe, target));
    loop->flags = pl_fe_library_flags(fe);
    pl_at_end(ir, loop->regions[0]);
    pl_val *element = broadcast_element(fe, source, loop->rank, pl_val_ints(fe, loop->rank, loop->params.items)->items);
    pl_fe_store(fe, target, loop->params.items, pl_convert(ir, element->ir, target->type));
    pl_emit_exit(ir, loop, 0, NULL);
    pl_at_end(ir, loop->parent);
}

void pl_fe_copy_into(pl_fe *fe, pl_val *target, pl_val *source)
{
    source = pl_val_present(fe, source);
    pl_fe_check_writable(fe, target);
    if (source->kind == PL_VAL_STRUCT)
        source = pl_fe_library(fe, "as_numbers", 1, &source);
    if (source->kind == PL_VAL_TUPLE || source->kind == PL_VAL_LIST || source->kind == PL_VAL_RANGE)
        source = pl_fe_library(fe, "np_array", PL_VALS(source, pl_val_dtype(fe, target->type, false)));
    if (source->kind != PL_VAL_ARRAY)
        source = pl_val_scalar(fe, pl_fe_checked_cast(fe, source, target->type), false);
    else
        source = fitted_source(fe, target, source);
    if (source->kind == PL_VAL_ARRAY && !source->count)
        source = pl_fe_load(fe, source, NULL);
    if (!target->count) {
        pl_fe_store(fe, target, NULL, pl_convert(fe->ir, source->ir, target->type));
        return;
    }
    if (target->count > 1 && runs_down_columns(fe, target)) {
        source = turned(fe, source, target->count);
        target = pl_fe_transposed(fe, target);
    }
    if (source->kind == PL_VAL_ARRAY)
        source = pl_fe_tabulate(fe, source->count, pl_fe_extents(fe, source), same_element, source);
    store_all(fe, target, source);
}
