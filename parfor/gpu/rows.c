/* Gives a device's team a copy of the row that it accumulates into.
 *
 * Loops over chunks often keep one row of totals for each chunk. Once a team shares the chunk's inner loop, every
 * update is an atomic operation on the device's slow memory. Here the team accumulates into its share of the
 * group's fast memory instead, and adds that to the row once. Where the rows do not fit, the loop runs as it was.
 * Safe because the inner loop does nothing else to those buffers. */
#include "parfor/gpu/passes.h"

enum { MAX_ROWS = 4, UPDATES_PER_ELEMENT = 2 };

typedef struct {
    pl_value *accum, *copy;
} row;

static bool has_own_row(pl_aliases *aliases, pl_scope *inner, const pl_accesses *accesses, const pl_value *accum)
{
    const pl_value *array = pl_arg(accum, 0);
    if (pl_array_rank(array) < 2 || pl_varies(inner, array) || pl_varies(inner, pl_arg(accum, 1)) ||
        !pl_is_index(pl_arg(accum, 1)))
        return false;
    for (const pl_access *a = accesses->items; a < accesses->items + accesses->count; a++)
        if (pl_may_alias(aliases, a->buffer, pl_arg(array, 0)) &&
            (a->array != array || a->inst->combine != accum->combine || pl_arg(a->inst, 1) != pl_arg(accum, 1)))
            return false;
    return true;
}

static pl_value *row_elements(pl_ir *ir, const pl_value *accum)
{
    const pl_value *array = pl_arg(accum, 0);
    return pl_product(ir, pl_array_rank(array) - 1, array->args.items + 3);
}

/* A loop over a copy's elements that clears them, or else adds them to the row. */
static void sweep(pl_ir *ir, const row *r, bool clear)
{
    pl_value *array = pl_arg(r->accum, 0), *count = row_elements(ir, r->accum), *args[PL_MAX_RANK + 2];
    pl_value *loop = pl_emit_loop(ir, PL_OP_PARFOR, 1, NULL, &count), *rest = loop->params.items[0];
    pl_value *flat = pl_array(ir, array->type, pl_arg(r->copy, 0), pl_int(ir, 0), 1, &count, NULL);
    pl_at_end(ir, loop->regions[0]);
    if (clear) {
        pl_emit(ir, PL_OP_STORE, PL_VOID, 0, PL_ARGS(flat, rest, pl_identity(ir, r->accum->combine, array->type)));
    } else {
        int rank = pl_array_rank(array);
        args[0] = array;
        args[1] = pl_arg(r->accum, 1);
        args[1 + rank] = pl_emit(ir, PL_OP_LOAD, array->type, 0, PL_ARGS(flat, rest));
        for (int axis = rank - 1; axis > 0; axis--) {
            args[1 + axis] = axis > 1 ? pl_binary(ir, PL_OP_MOD, rest, pl_array_extent(array, axis)) : rest;
            rest = pl_binary(ir, PL_OP_DIV, rest, pl_array_extent(array, axis));
        }
        pl_emit(ir, PL_OP_ACCUM, PL_VOID, 0, rank + 2, args)->combine = r->accum->combine;
    }
    pl_close(ir, loop, 0, NULL);
}

static void redirect(pl_ir *ir, pl_value *loop, const row *r)
{
    PL_WALK (inst, loop) {
        if (inst->op != PL_OP_ACCUM || pl_arg(inst, 0) != pl_arg(r->accum, 0))
            continue;
        pl_set_args(ir, inst, inst->args.count - 1, inst->args.items + 1);
        inst->args.items[0] = r->copy;
    }
}

static void use_copies(pl_ir *ir, pl_value *loop, row *rows, int count)
{
    pl_value *bytes = pl_int(ir, 0), *offsets[MAX_ROWS], *worth = pl_bool(ir, true);
    for (int k = 0; k < count; k++) {
        pl_value *elements = row_elements(ir, rows[k].accum), *inside = pl_array_extent(pl_arg(rows[k].accum, 0), 0);
        offsets[k] = bytes;
        pl_value *size = pl_mul(ir, elements, pl_int(ir, pl_type_size(pl_arg(rows[k].accum, 0)->type)));
        bytes = pl_add(ir, bytes, pl_and(ir, pl_add(ir, size, pl_int(ir, 15)), pl_int(ir, -16)));
        worth = pl_and(
            ir, worth,
            pl_binary(ir, PL_OP_LE, elements, pl_mul(ir, pl_loop_trips(ir, loop, 0), pl_int(ir, UPDATES_PER_ELEMENT))));
        worth = pl_and(ir, worth, pl_binary(ir, PL_OP_INSIDE, pl_arg(rows[k].accum, 1), inside));
    }
    pl_value *too_large =
        pl_not(ir, pl_and(ir, worth, pl_binary(ir, PL_OP_LE, bytes, pl_int(ir, PL_TEAM_SHARED_BYTES))));
    pl_value *choice = pl_wrap_in_if(ir, loop, too_large, NULL), *exit = choice->regions[1]->last;
    pl_at(ir, exit);
    for (int k = 0; k < count; k++) {
        const pl_value *array = pl_arg(rows[k].accum, 0);
        pl_value *memory = pl_emit(ir, PL_OP_SCRATCH, PL_BUF, PL_SCRATCH_SHARED, 1, &offsets[k]);
        rows[k].copy =
            pl_array(ir, array->type, memory, pl_int(ir, 0), pl_array_rank(array) - 1, array->args.items + 3, NULL);
        sweep(ir, &rows[k], true);
    }
    pl_value *copy = pl_clone_inst(&(pl_cloner){.ir = ir}, loop);
    for (int k = 0; k < count; k++) {
        redirect(ir, copy, &rows[k]);
        sweep(ir, &rows[k], false);
    }
    pl_set_args(ir, exit, copy->results.count, copy->results.items);
}

static void consider(pl_aliases *aliases, pl_value *loop)
{
    pl_ir *ir = aliases->ir;
    pl_scope inner = {.ir = ir, .root = loop};
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    row rows[MAX_ROWS];
    int count = 0;
    bool looked_up = false;
    for (const pl_access *a = accesses.items; a < accesses.items + accesses.count && count < MAX_ROWS; a++) {
        bool fresh = a->inst->op == PL_OP_ACCUM && a->inst->combine != PL_OP_DIV &&
                     !(a->inst->flags & PL_FLAG_CONTENDED) && has_own_row(aliases, &inner, &accesses, a->inst);
        for (int k = 0; k < count; k++)
            fresh &= pl_arg(rows[k].accum, 0) != a->array;
        if (fresh)
            rows[count++].accum = a->inst;
        looked_up |= fresh && pl_varies(&inner, pl_arg(a->inst, 2)) && !pl_is_index(pl_arg(a->inst, 2));
    }
    if (looked_up)
        use_copies(ir, loop, rows, count);
}

void pl_pass_share_rows(pl_ir *ir, pl_value *func)
{
    pl_value *kernel = pl_kernel_loop(func);
    pl_aliases aliases = pl_aliases_of(ir, func);
    if (pl_contains_op(kernel, PL_OP_STACK))
        return;
    PL_EACH_SAFE (inst, kernel->regions[0])
        if (pl_can_be_shared(inst) && inst->rank == 1)
            consider(&aliases, inst);
}
