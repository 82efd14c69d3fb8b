/* Inspectors: short loops, run before a prange, that read the data on which its independence depends.
 *
 * They turn a promise into a proof for the rows of a sparse matrix, which spares their updates the atomics, and they
 * find iterations that share a stretch of scratch memory or an array in a list. */
#include "parfor/conflicts.h"

/* All that the iterations reach of one axis, and what one of the writes certainly does. */
typedef struct {
    pl_footprint reached, written;
} stretch;

static bool find_stretch(pl_slicer *slicer, pl_value *array, int axis, stretch *found)
{
    pl_ir *ir = slicer->nest->ir;
    pl_footprint *all = &found->reached, one;
    *found = (stretch){0};
    for (const pl_access *a = slicer->accesses->items; a < slicer->accesses->items + slicer->accesses->count; a++) {
        if (a->array != array)
            continue;
        if (!pl_footprint_of(slicer->nest, a->inst, axis, &one) || !pl_can_slice(slicer, one.lowest) ||
            !pl_can_slice(slicer, one.highest) || !pl_can_slice(slicer, one.valid)) {
            all->valid = pl_bool(ir, false);
            continue;
        }
        all->lowest = all->lowest ? pl_binary(ir, PL_OP_MIN, all->lowest, one.lowest) : one.lowest;
        all->highest = all->highest ? pl_binary(ir, PL_OP_MAX, all->highest, one.highest) : one.highest;
        all->valid = all->valid ? pl_and(ir, all->valid, one.valid) : one.valid;
        if (a->writes && one.dense && pl_array_rank(array) == 1)
            found->written = one;
    }
    return all->lowest && (!pl_is(all->valid, 0) || found->written.dense);
}

static pl_slicer slicer_at(const pl_slicer *like, pl_value *iteration)
{
    pl_slicer slicer = pl_slicer_for(like->nest, like->aliases, like->accesses);
    pl_clone_bind(&slicer.cloner, like->nest->loop->params.items[0], iteration);
    return slicer;
}

static pl_footprint slice_footprint(pl_slicer *slicer, const pl_footprint *footprint)
{
    pl_footprint copy = {pl_slice(slicer, footprint->lowest)};
    copy.highest = pl_slice(slicer, footprint->highest);
    copy.valid = pl_slice(slicer, footprint->valid);
    copy.valid = pl_and(slicer->nest->ir, copy.valid, slicer->in_bounds);
    return copy;
}

/* If each stretch ends before the next begins, and none runs backwards, no two of them meet. */
static pl_value *comes_before(pl_ir *ir, const pl_footprint *a, const pl_footprint *b)
{
    pl_value *ordered =
        pl_and(ir, pl_binary(ir, PL_OP_LT, a->highest, b->lowest), pl_binary(ir, PL_OP_LE, a->lowest, b->lowest));
    return pl_and(ir, pl_and(ir, a->valid, b->valid), ordered);
}

static pl_value *intersect(pl_ir *ir, const pl_footprint *a, const pl_footprint *b)
{
    pl_value *shared = pl_binary(ir, PL_OP_LE, pl_binary(ir, PL_OP_MAX, a->lowest, b->lowest),
                                 pl_binary(ir, PL_OP_MIN, a->highest, b->highest));
    return pl_and(ir, pl_and(ir, a->valid, b->valid), shared);
}

static pl_value *add_reduction(pl_ir *ir, pl_value *loop, pl_op combine, pl_type type)
{
    pl_value *running = pl_add_carried(ir, loop, pl_identity(ir, combine, type));
    running->combine = combine;
    return running;
}

/* Compares the stretch of each iteration with that of the next. */
static pl_inspection compare_neighbours(const pl_slicer *like, const stretch *s)
{
    pl_ir *ir = like->nest->ir;
    pl_value *loop = like->nest->loop, *low = pl_loop_low(loop, 0), *one = pl_int(ir, 1);
    pl_value *last = pl_sub(ir, pl_binary(ir, PL_OP_MAX, pl_loop_high(loop, 0), pl_add(ir, low, one)), one);
    pl_at(ir, loop);
    pl_value *inspector = pl_emit_loop(ir, PL_OP_PARFOR, 1, &low, &last), *index = inspector->params.items[0];
    inspector->flags = PL_FLAG_LIBRARY | (loop->flags & PL_FLAG_THREADED);
    pl_story_note(ir, inspector, "tests whether the iterations of the next loop keep to stretches of their own");
    pl_value *next[] = {add_reduction(ir, inspector, PL_OP_AND, PL_BOOL),
                        add_reduction(ir, inspector, PL_OP_OR, PL_BOOL)};
    pl_at_end(ir, inspector->regions[0]);
    pl_slicer here = slicer_at(like, index), after = slicer_at(like, pl_add(ir, index, one));
    pl_footprint a = slice_footprint(&here, &s->reached), b = slice_footprint(&after, &s->reached);
    next[0] = pl_and(ir, next[0], comes_before(ir, &a, &b));
    if (s->written.dense) {
        a = slice_footprint(&here, &s->written);
        b = slice_footprint(&after, &s->written);
        next[1] = pl_or(ir, next[1], intersect(ir, &a, &b));
    }
    pl_close(ir, inspector, PL_COUNT(next), next);
    pl_value **results = inspector->results.items;
    return (pl_inspection){pl_is(s->reached.valid, 0) ? pl_bool(ir, false) : results[0], results[1]};
}

static void emit_note(pl_ir *ir, pl_value *table, pl_value *owner, pl_sharing sharing, const pl_value *array)
{
    pl_values operands = {0};
    PL_PUSH(ir->cx, operands, table);
    PL_PUSH(ir->cx, operands, owner);
    PL_PUSH(ir->cx, operands, pl_int(ir, sharing));
    pl_add_array_operands(ir, &operands, array);
    pl_emit(ir, PL_OP_SERVICE, PL_VOID, PL_SERVICE_NOTE_VIEW, operands.count, operands.items);
}

static pl_value *emit_verdict(pl_ir *ir, pl_value *table)
{
    return pl_convert(ir, pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_VIEWS_CLASH, 1, &table), PL_BOOL);
}

/* Where neighbours decide nothing, all the stretches are sorted. Each is noted as a view of that many bytes. */
static pl_value *compare_all(const pl_slicer *like, const stretch *s, pl_value *array, pl_inspection neighbours)
{
    pl_ir *ir = like->nest->ir;
    pl_value *loop = like->nest->loop, *zero = pl_int(ir, 0);
    pl_value *undecided = pl_open_if(ir, pl_not(ir, pl_or(ir, neighbours.apart, neighbours.overlapping)));
    pl_value *table = pl_emit(ir, PL_OP_SERVICE, PL_BUF, PL_SERVICE_LIST_NEW, 0, NULL);
    pl_value *each = pl_emit_loop(ir, PL_OP_FOR, 1, loop->args.items, loop->args.items + 1);
    each->flags = PL_FLAG_COLD;
    pl_at_end(ir, each->regions[0]);
    pl_slicer slicer = slicer_at(like, each->params.items[0]);
    pl_footprint written = slice_footprint(&slicer, &s->written);
    pl_value *first = pl_binary(ir, PL_OP_MAX, written.lowest, zero);
    pl_value *last = pl_binary(ir, PL_OP_MIN, written.highest, pl_array_extent(array, 0));
    pl_value *any = pl_and(ir, written.valid, pl_binary(ir, PL_OP_LE, first, last));
    pl_value *length = pl_select(ir, any, pl_add(ir, pl_sub(ir, last, first), pl_int(ir, 1)), zero);
    emit_note(ir, table, each->params.items[0], PL_SHARING_NONE, pl_array(ir, PL_U8, table, first, 1, &length, NULL));
    pl_close(ir, each, 0, NULL);
    pl_value *clash = emit_verdict(ir, table);
    pl_set_args(ir, undecided->regions[1]->last, 1, &neighbours.overlapping);
    pl_close(ir, undecided, 1, &clash);
    return pl_add_result(ir, undecided, PL_BOOL);
}

pl_inspection pl_inspect_stretches(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses, pl_value *array,
                                   bool for_overlap)
{
    pl_slicer unbound = pl_slicer_for(nest, aliases, accesses), slicer = slicer_at(&unbound, pl_int(nest->ir, 0));
    stretch found;
    for (int axis = 0; nest->loop->rank == 1 && axis < pl_array_rank(array); axis++) {
        if (!find_stretch(&slicer, array, axis, &found) || (for_overlap && !found.written.dense))
            continue;
        pl_inspection result = compare_neighbours(&slicer, &found);
        result.overlapping = for_overlap ? compare_all(&slicer, &found, array, result) : NULL;
        return result;
    }
    return (pl_inspection){pl_bool(nest->ir, false), pl_bool(nest->ir, false)};
}

/* Notes an array for each value of `key` from low to high, if that is all that the array depends on. Views with
 * different owners are compared: an iteration is its own, and the items of a whole list each have a negative one. */
static bool note_each(const pl_slicer *like, pl_value *table, const pl_listed *listed, pl_value *key, pl_value *low,
                      pl_value *high)
{
    pl_ir *ir = like->nest->ir;
    pl_slicer slicer = pl_slicer_for(like->nest, like->aliases, like->accesses);
    bool by_iteration = key == like->nest->loop->params.items[0];
    pl_clone_bind(&slicer.cloner, key, low);
    if (!pl_can_slice(&slicer, listed->array))
        return false;
    pl_value *loop = pl_emit_loop(ir, PL_OP_FOR, 1, &low, &high), *index = loop->params.items[0];
    loop->flags = PL_FLAG_COLD;
    pl_clone_bind(&slicer.cloner, key, index);
    pl_at_end(ir, loop->regions[0]);
    emit_note(ir, table, by_iteration ? pl_sub(ir, index, low) : pl_sub(ir, pl_int(ir, -2), index),
              by_iteration ? listed->sharing : PL_MIN(listed->sharing, PL_SHARING_SAME_VIEW),
              pl_slice(&slicer, listed->array));
    pl_close(ir, loop, 0, NULL);
    return true;
}

static void note_listed(pl_slicer *slicer, pl_value *table, const pl_listed *listed)
{
    pl_nest *nest = slicer->nest;
    pl_ir *ir = nest->ir;
    const pl_value *item = pl_item_load(pl_arg(listed->array, 0));
    if (!pl_varies(&nest->scope, listed->array)) {
        emit_note(ir, table, pl_int(ir, -1), listed->sharing, listed->array);
        return;
    }
    if (nest->loop->rank == 1 && note_each(slicer, table, listed, nest->loop->params.items[0],
                                           pl_loop_low(nest->loop, 0), pl_loop_high(nest->loop, 0)))
        return;
    if (item && !pl_varies(&nest->scope, pl_arg(item, 0)))
        note_each(slicer, table, listed, pl_arg(item, 1), pl_int(ir, 0),
                  pl_emit_list_length(ir, pl_arg(pl_arg(item, 0), 0)));
}

pl_value *pl_inspect_lists(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses, int count,
                           const pl_listed *arrays)
{
    pl_ir *ir = nest->ir;
    pl_slicer slicer = pl_slicer_for(nest, aliases, accesses);
    pl_at(ir, nest->loop);
    pl_value *table = pl_emit(ir, PL_OP_SERVICE, PL_BUF, PL_SERVICE_LIST_NEW, 0, NULL);
    for (int k = 0; k < count; k++)
        note_listed(&slicer, table, &arrays[k]);
    return emit_verdict(ir, table);
}

bool pl_can_inspect_by_iteration(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses, pl_value *array)
{
    pl_slicer slicer = pl_slicer_for(nest, aliases, accesses);
    pl_clone_bind(&slicer.cloner, nest->loop->params.items[0], pl_loop_low(nest->loop, 0));
    return nest->loop->rank == 1 && pl_varies(&nest->scope, array) && pl_can_slice(&slicer, array);
}
