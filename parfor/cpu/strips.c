/* Moves a parallel loop that walks along rows inside the loop that walks down them, a strip of columns at a time.
 *
 *     parfor j: for k: a[k, j] += a[k - 1, j]    ->    for each strip: for k: parfor j in the strip: ...
 *
 * Needs:  a kernel that is cut into chunks.
 * Safe because each iteration of the parfor keeps the order of its own statements, and nothing in it can raise. */
#include "parfor/cpu/passes.h"

enum { STRIP_COLUMNS = 1024, LEAST_COLUMNS = 128, FEW_ROWS = 8 };

static pl_value *loop_down_rows(pl_ir *ir, const pl_machine *machine, pl_value *loop)
{
    pl_value *down = loop->regions[0]->first;
    pl_scope scope = {.ir = ir, .root = loop};
    if (loop->rank != 1 || pl_carried_count(loop) || (down->op != PL_OP_FOR && down->op != PL_OP_PARFOR) ||
        down->rank != 1 || down->next->next || pl_carried_count(down) || pl_contains_loop(down) ||
        pl_varies(&scope, pl_loop_low(down, 0)) || pl_varies(&scope, pl_loop_high(down, 0)) ||
        pl_effects(down) & (PL_FX_RAISE | PL_FX_ESCAPE) || pl_expected_trips(ir, machine, down, 0) <= FEW_ROWS ||
        pl_expected_trips(ir, machine, loop, 0) < LEAST_COLUMNS)
        return NULL;
    return pl_walks_better(ir, loop, loop->params.items[0], down->params.items[0]) ? down : NULL;
}

static void move_inside(pl_ir *ir, pl_value *loop, pl_value *down)
{
    pl_value *width = pl_int(ir, STRIP_COLUMNS);
    pl_value *strips = pl_wrap_in_loop(ir, loop, pl_divide_up(ir, pl_loop_trips(ir, loop, 0), width));
    pl_value *first = pl_add(ir, pl_loop_low(loop, 0), pl_mul(ir, strips->params.items[0], width));
    pl_clip_loop(ir, loop, first, pl_add(ir, first, width));
    pl_value *rows = pl_wrap_in_loop(ir, loop, pl_loop_trips(ir, down, 0));
    pl_cloner cloner = {.ir = ir};
    pl_clone_bind(&cloner, down->params.items[0], pl_add(ir, pl_loop_low(down, 0), rows->params.items[0]));
    pl_at(ir, down);
    pl_clone_body(&cloner, down);
    pl_unlink(down);
    loop->flags &= ~PL_FLAG_KERNEL; /* its lanes no longer take iterations from other threads */
}

void pl_pass_take_strips(pl_ir *ir, pl_value *func, const pl_machine *machine, pl_tiling *tiling)
{
    pl_values loops = pl_collect(ir, func, PL_OP_PARFOR);
    for (int k = 0; k < loops.count; k++) {
        pl_value *loop = loops.items[k];
        pl_value *down =
            loop->flags & PL_FLAG_COLD || !pl_is_within(loop, func) ? NULL : loop_down_rows(ir, machine, loop);
        if (!down || (loop->flags & PL_FLAG_KERNEL && !tiling->has_many_trips))
            continue;
        if (loop->flags & PL_FLAG_KERNEL)
            tiling->least_trips = LEAST_COLUMNS;
        move_inside(ir, loop, down);
    }
}
