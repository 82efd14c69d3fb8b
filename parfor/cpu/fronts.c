/* Lets a few rows of a wavefront's tile advance together. Each cell waits for the one to its left, so a single row
 * keeps the processor idle for most of the time that its floats take.
 *
 *     for i: for j: cell(i, j)    ->    for each group of rows:
 *                                           the columns that only some rows have on the left, row by row
 *                                           for j: cell(i, j); cell(i + 1, j); ...
 *                                           those on the right, row by row
 *
 * Needs:  a kernel as parfor/schedule/wavefront.c makes it, with its inner parfors formed. Those get lanes instead.
 * Safe because a cell needs only cells that are neither below it nor to its right, and the carried values are
 * reductions. */
#include "parfor/cpu/passes.h"

enum { ROWS_TOGETHER = 4, MAX_CELL_COST = 200 };
static const int64_t BEYOND = (int64_t)1 << 50; /* every column is far smaller */

typedef struct {
    pl_ir *ir;
    pl_value *rows, *columns;
    pl_value *first; /* the group's first row */
} group;

static bool waits_for_floats(const pl_value *columns)
{
    PL_WALK (inst, columns)
        if (inst->op == PL_OP_STORE && pl_is_inexact(pl_last_arg(inst)->type))
            return true;
    return false;
}

static bool suits(pl_ir *ir, const pl_value *rows, pl_value *columns)
{
    if (!columns || columns->op != PL_OP_FOR || columns->rank != 1 || pl_contains_loop(columns) ||
        pl_carried_count(columns) != pl_carried_count(rows) || pl_effects(columns) & (PL_FX_RAISE | PL_FX_ESCAPE))
        return false;
    for (int k = 0; k < pl_carried_count(rows); k++)
        if (pl_carried_start(columns, k) != pl_carried(rows, k) ||
            pl_arg(rows->regions[0]->last, k) != columns->results.items[k])
            return false;
    for (const pl_value *inst = columns->prev; inst; inst = inst->prev)
        if (inst->op != PL_OP_LOAD || pl_mentions(ir, pl_loop_trips(ir, columns, 0), inst) ||
            pl_mentions(ir, pl_loop_low(columns, 0), inst))
            return false;
    return waits_for_floats(columns) && pl_body_cost(ir, columns) <= MAX_CELL_COST;
}

/* Emits the group's rows one after the other, between two columns. Returns the carried values after them. */
static pl_value **emit_edge(const group *g, pl_value *from, pl_value *to, pl_value **running)
{
    pl_ir *ir = g->ir;
    pl_value *rows = pl_clone_inst(&(pl_cloner){.ir = ir}, g->rows), *columns = rows->regions[0]->last->prev;
    pl_clip_loop(ir, rows, g->first, pl_add(ir, g->first, pl_int(ir, ROWS_TOGETHER)));
    pl_clip_loop(ir, columns, from, to);
    for (int k = 0; k < pl_carried_count(rows); k++)
        rows->args.items[2 + k] = running[k];
    rows->flags |= PL_FLAG_COLD;
    columns->flags |= PL_FLAG_COLD;
    return rows->results.items;
}

/* The loads before the columns move inside, where they happen only if the row exists. */
static pl_value **emit_middle(const group *g, pl_value *from, pl_value *to, pl_value **running)
{
    pl_ir *ir = g->ir;
    int count = pl_carried_count(g->rows);
    pl_value *loop = pl_emit_loop(ir, PL_OP_FOR, 1, &from, &to), **inner = PL_NEW(ir->cx, pl_value *, count);
    loop->flags = g->columns->flags;
    for (int k = 0; k < count; k++)
        inner[k] = pl_add_carried(ir, loop, running[k]);
    pl_at_end(ir, loop->regions[0]);
    for (int row = 0; row < ROWS_TOGETHER; row++) {
        pl_cloner cloner = {.ir = ir};
        pl_clone_bind(&cloner, g->rows->params.items[0], pl_add(ir, g->first, pl_int(ir, row)));
        pl_clone_bind(&cloner, g->columns->params.items[0], loop->params.items[0]);
        for (int k = 0; k < count; k++)
            pl_clone_bind(&cloner, pl_carried(g->columns, k), inner[k]);
        for (pl_value *load = g->rows->regions[0]->first; load != g->columns; load = load->next)
            pl_clone_inst(&cloner, load);
        inner = pl_clone_body(&cloner, g->columns).items;
    }
    pl_close(ir, loop, count, inner);
    return loop->results.items;
}

static void interleave(pl_ir *ir, pl_value *rows, pl_value *columns)
{
    int count = pl_carried_count(rows);
    pl_value *size = pl_int(ir, ROWS_TOGETHER), *trips = pl_divide_up(ir, pl_loop_trips(ir, rows, 0), size);
    pl_at(ir, rows);
    pl_value *groups = pl_emit_loop(ir, PL_OP_FOR, 1, NULL, &trips), **running = PL_NEW(ir->cx, pl_value *, count);
    for (int k = 0; k < count; k++)
        running[k] = pl_add_carried(ir, groups, pl_carried_start(rows, k));
    group g = {ir, rows, columns, pl_add(ir, pl_loop_low(rows, 0), pl_mul(ir, groups->params.items[0], size))};
    pl_value *least = pl_int(ir, -BEYOND), *most = pl_int(ir, BEYOND), *from = least, *to = most;
    for (int row = 0; row < ROWS_TOGETHER; row++) {
        pl_cloner cloner = {.ir = ir};
        pl_clone_bind(&cloner, rows->params.items[0], pl_add(ir, g.first, pl_int(ir, row)));
        from = pl_binary(ir, PL_OP_MAX, from, pl_clone_value(&cloner, pl_loop_low(columns, 0)));
        to = pl_binary(ir, PL_OP_MIN, to, pl_clone_value(&cloner, pl_loop_high(columns, 0)));
    }
    pl_value *is_whole = pl_binary(ir, PL_OP_LE, pl_add(ir, g.first, size), pl_loop_high(rows, 0));
    from = pl_select(ir, is_whole, from, most);
    to = pl_binary(ir, PL_OP_MAX, from, to);
    pl_at_end(ir, groups->regions[0]);
    running = emit_middle(&g, from, to, emit_edge(&g, least, from, running));
    pl_close(ir, groups, count, emit_edge(&g, to, most, running));
    for (int k = 0; k < count; k++)
        rows->results.items[k]->forward = groups->results.items[k];
    pl_unlink(rows);
}

void pl_pass_interleave_rows(pl_ir *ir, pl_value *func)
{
    const pl_value *kernel = pl_kernel_loop(func);
    pl_value *rows = kernel->flags & PL_FLAG_WAVEFRONT ? kernel->regions[0]->last->prev : NULL;
    if (!rows || rows->op != PL_OP_FOR || rows->rank != 1 || !suits(ir, rows, rows->regions[0]->last->prev))
        return;
    interleave(ir, rows, rows->regions[0]->last->prev);
    pl_resolve_all(ir, func);
}
