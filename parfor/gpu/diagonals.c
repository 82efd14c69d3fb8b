/* Lets a team share a wavefront's tile, one anti-diagonal of cells at a time.
 *
 *     for row: for column: cell(row, column)    ->    for step: parfor row: cell(row, step - row)
 *
 * Needs:  a kernel as it was outlined.
 * Safe because a cell of a wavefront needs only cells that are neither below it nor to its right, and all of those lie
 * on earlier diagonals. */
#include "parfor/gpu/passes.h"

/* The loop that ends a body, if it passes all carried values on and only loads come before it. */
static pl_value *loop_within(const pl_value *outer)
{
    pl_value *exit = outer->regions[0]->last, *inner = exit->prev;
    int count = pl_carried_count(outer);
    if (!inner || inner->op != PL_OP_FOR || inner->rank != 1 || exit->op != PL_OP_EXIT ||
        pl_carried_count(inner) != count)
        return NULL;
    for (int k = 0; k < count; k++)
        if (pl_carried_start(inner, k) != pl_carried(outer, k) || pl_arg(exit, k) != inner->results.items[k] ||
            pl_carried(outer, k)->partner)
            return NULL;
    for (const pl_value *inst = inner->prev; inst; inst = inst->prev)
        if (inst->op != PL_OP_LOAD)
            return NULL;
    return inner;
}

/* Fills the body of `cells`, a loop over the rows that a diagonal crosses. A row may end short of the diagonal. */
static void emit_cell(pl_ir *ir, pl_value *cells, pl_value *step, pl_value *rows, pl_value *columns)
{
    int count = pl_carried_count(cells);
    pl_value *row = cells->params.items[0], *column = pl_sub(ir, step, row);
    pl_cloner cloner = {.ir = ir};
    pl_clone_bind(&cloner, rows->params.items[0], row);
    pl_clone_bind(&cloner, columns->params.items[0], column);
    for (int k = 0; k < count; k++)
        pl_clone_bind(&cloner, pl_carried(columns, k), pl_carried(cells, k));
    pl_at_end(ir, cells->regions[0]);
    for (pl_value *load = rows->regions[0]->first; load != columns; load = load->next)
        pl_clone_inst(&cloner, load);
    pl_value *exists = pl_and(ir, pl_binary(ir, PL_OP_LE, pl_clone_value(&cloner, pl_loop_low(columns, 0)), column),
                              pl_binary(ir, PL_OP_LT, column, pl_clone_value(&cloner, pl_loop_high(columns, 0))));
    pl_value *branch = pl_open_if(ir, exists);
    pl_values next = pl_clone_body(&cloner, columns);
    pl_emit_exit(ir, cells, count, next.items);
    pl_after(ir, branch);
    pl_close(ir, cells, count, cells->params.items + 1);
}

void pl_pass_walk_diagonals(pl_ir *ir, pl_value *func)
{
    enum { INDEX_BITS = 48 };
    pl_value *tiles = pl_kernel_loop(func), *rows = tiles->flags & PL_FLAG_WAVEFRONT ? loop_within(tiles) : NULL;
    pl_value *columns = rows ? loop_within(rows) : NULL, *one = pl_int(ir, 1);
    if (!columns)
        return;
    pl_ranger ranger = pl_ranger_for(ir, rows);
    pl_value *top = pl_loop_low(rows, 0), *left = pl_bound(&ranger, pl_loop_low(columns, 0), false);
    pl_value *bottom = pl_loop_high(rows, 0), *right = pl_bound(&ranger, pl_loop_high(columns, 0), true);
    if (!left || !right)
        return;
    pl_value *edges[] = {top, left, bottom, right}, *valid = ranger.valid,
             *limit = pl_int(ir, (int64_t)1 << INDEX_BITS);
    for (int k = 0; k < PL_COUNT(edges); k++)
        valid = pl_and(ir, valid, pl_binary(ir, PL_OP_INSIDE, pl_add(ir, edges[k], limit), pl_add(ir, limit, limit)));
    int count = pl_carried_count(rows);
    pl_value *branch = pl_wrap_in_if(ir, rows, pl_not(ir, valid), rows->args.items + 2),
             *exit = branch->regions[1]->last;
    rows->flags |= PL_FLAG_COLD;
    columns->flags |= PL_FLAG_COLD;
    pl_at(ir, exit);
    pl_value *first = pl_add(ir, top, left), *end = pl_sub(ir, pl_add(ir, bottom, right), one);
    pl_value *steps = pl_emit_loop(ir, PL_OP_FOR, 1, &first, &end), *past = pl_add(ir, steps->params.items[0], one);
    pl_value *low = pl_binary(ir, PL_OP_MAX, top, pl_sub(ir, past, right));
    pl_value *high = pl_binary(ir, PL_OP_MIN, bottom, pl_sub(ir, past, left));
    pl_at_end(ir, steps->regions[0]);
    pl_value *cells = pl_emit_loop(ir, PL_OP_PARFOR, 1, &low, &high);
    for (int k = 0; k < count; k++)
        pl_add_carried_like(ir, cells, pl_add_carried(ir, steps, pl_carried(tiles, k)), pl_carried(tiles, k));
    emit_cell(ir, cells, steps->params.items[0], rows, columns);
    pl_close(ir, steps, count, cells->results.items);
    pl_set_args(ir, exit, count, steps->results.items);
    pl_resolve_all(ir, func);
}
