/* Slicing: computes one value of a loop's iteration somewhere else, by copying just the loads that it needs.
 *
 * The copies stand outside the guards and checks of the originals, so each tests its own bounds.
 * Safe because they only read, and read only what the loop does not write. */
#include "parfor/conflicts.h"

enum { MAX_STEPS = 200 };

pl_slicer pl_slicer_for(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses)
{
    return (pl_slicer){nest, aliases, accesses, {.ir = nest->ir}, pl_bool(nest->ir, true)};
}

static bool is_service(const pl_value *v, pl_service service)
{
    return v->op == PL_OP_SERVICE && v->imm == service;
}

static bool is_unchanged(pl_slicer *s, pl_value *read)
{
    pl_value *array = read->op == PL_OP_LOAD ? pl_arg(read, 0) : NULL;
    pl_access access = {read, pl_arg(array ? array : read, 0), array, .reads = true};
    for (int k = 0; k < s->accesses->count; k++)
        if (pl_may_clash(s->aliases, &s->accesses->items[k], &access))
            return false;
    return true;
}

static bool can_slice(pl_slicer *s, pl_value *v, int *steps)
{
    if (!pl_varies(&s->nest->scope, v) || pl_map_get(&s->cloner.map, v))
        return true;
    bool reads = v->op == PL_OP_LOAD || is_service(v, PL_SERVICE_LIST_LENGTH);
    if (++*steps > MAX_STEPS ||
        !(pl_is_pure(v) || is_service(v, PL_SERVICE_LIST_TAKE) || (reads && is_unchanged(s, v))))
        return false;
    pl_guard_stack(s->nest->ir->cx);
    for (int k = 0; k < v->args.count; k++)
        if (!can_slice(s, pl_arg(v, k), steps))
            return false;
    return true;
}

bool pl_can_slice(pl_slicer *slicer, pl_value *v)
{
    int steps = 0;
    return can_slice(slicer, v, &steps);
}

/* Emits a copy of an instruction that gives zero unless `safe` holds. */
static pl_value *emit_if(pl_ir *ir, pl_value *safe, const pl_value *like, pl_value *const *args)
{
    pl_value *zero = pl_constant(ir, like->type, 0), *choice = pl_open_if(ir, safe);
    pl_value *value = pl_emit(ir, like->op, like->type, like->imm, like->args.count, args);
    pl_set_args(ir, choice->regions[1]->last, 1, &zero);
    pl_close(ir, choice, 1, &value);
    return pl_add_result(ir, choice, like->type);
}

pl_value *pl_emit_list_length(pl_ir *ir, pl_value *list)
{
    pl_value like = {.op = PL_OP_SERVICE, .type = PL_I64, .imm = PL_SERVICE_LIST_LENGTH, .args.count = 1};
    pl_value *length = emit_if(ir, pl_binary(ir, PL_OP_NE, list, pl_constant(ir, PL_BUF, 0)), &like, &list);
    length->flags = PL_FLAG_NATURAL;
    length->magnitude = PL_EXTENT_BITS;
    return length;
}

static pl_value *slice_load(pl_slicer *s, const pl_value *load, pl_value *const *args)
{
    pl_ir *ir = s->nest->ir;
    pl_value *array = args[0], *buffer = pl_arg(array, 0);
    /* An array that is not there has extents of zero, so only one without axes needs its buffer tested. */
    pl_value *inside =
        pl_array_rank(array) ? pl_bool(ir, true) : pl_binary(ir, PL_OP_NE, buffer, pl_constant(ir, PL_BUF, 0));
    for (int axis = 0; axis < pl_array_rank(array); axis++) {
        bool item = !axis && pl_is_list_item(load);
        pl_value *extent = item ? pl_emit_list_length(ir, buffer) : pl_array_extent(array, axis);
        inside = pl_and(ir, inside, pl_binary(ir, PL_OP_INSIDE, args[1 + axis], extent));
    }
    s->in_bounds = pl_and(ir, s->in_bounds, inside);
    return emit_if(ir, inside, load, args);
}

pl_value *pl_slice(pl_slicer *s, pl_value *v)
{
    pl_ir *ir = s->nest->ir;
    if (!pl_varies(&s->nest->scope, v) || pl_map_get(&s->cloner.map, v))
        return pl_clone_value(&s->cloner, v);
    pl_guard_stack(ir->cx);
    pl_value **args = PL_NEW(ir->cx, pl_value *, v->args.count), *copy;
    for (int k = 0; k < v->args.count; k++)
        args[k] = pl_slice(s, pl_arg(v, k));
    if (pl_is_pure(v))
        return pl_clone_value(&s->cloner, v);
    if (v->op == PL_OP_LOAD)
        copy = slice_load(s, v, args);
    else if (is_service(v, PL_SERVICE_LIST_LENGTH))
        copy = pl_emit_list_length(ir, args[0]);
    else
        copy = pl_emit(ir, v->op, v->type, v->imm, v->args.count, args);
    pl_clone_bind(&s->cloner, v, copy);
    return copy;
}
