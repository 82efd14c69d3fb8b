/* Makes a kernel's loop run just the iterations from slot BEGIN to slot END, for one piece of a launch on the CPU. */
#include "parfor/cpu/passes.h"

/* Iterations are numbered in row-major order. The outer axes become one loop over rows, of which the first and the
 * last may be partial. */
static void chunk_rows(pl_ir *ir, pl_value *loop, pl_value *begin, pl_value *end, bool whole_rows)
{
    int last = loop->rank - 1;
    pl_value *one = pl_int(ir, 1), *width = pl_loop_trips(ir, loop, last), *low = pl_loop_low(loop, last);
    pl_value *lows[PL_MAX_RANK], *extents[PL_MAX_RANK], *indices[PL_MAX_RANK];
    for (int axis = 0; axis < last; axis++) {
        lows[axis] = pl_loop_low(loop, axis);
        extents[axis] = pl_loop_trips(ir, loop, axis);
        indices[axis] = loop->params.items[axis];
    }
    pl_value *rows = pl_peel_axis(ir, loop), *row = rows->params.items[0], *rest = row;
    while (loop->rank > 1) {
        pl_value *extra = pl_peel_axis(ir, loop);
        extra->args.items[0] = pl_int(ir, 0);
        extra->args.items[1] = one; /* simplification removes it */
        extra->flags = 0;
    }
    rows->args.items[0] = pl_binary(ir, PL_OP_DIV, begin, width);
    rows->args.items[1] = pl_add(ir, pl_binary(ir, PL_OP_DIV, pl_sub(ir, end, one), width), one);
    for (int axis = last - 1; axis >= 0; axis--) {
        indices[axis]->forward = pl_add(ir, lows[axis], axis ? pl_binary(ir, PL_OP_MOD, rest, extents[axis]) : rest);
        rest = pl_binary(ir, PL_OP_DIV, rest, extents[axis]);
    }
    if (whole_rows)
        return;
    pl_value *skipped = pl_mul(ir, row, width);
    loop->args.items[0] = pl_add(ir, low, pl_binary(ir, PL_OP_MAX, pl_sub(ir, begin, skipped), pl_int(ir, 0)));
    loop->args.items[1] = pl_add(ir, low, pl_binary(ir, PL_OP_MIN, pl_sub(ir, end, skipped), width));
}

static bool is_plain_index(const pl_value *v, const pl_value *index)
{
    return v == index || (v->op == PL_OP_STRETCH && pl_arg(v, 0) == index);
}

/* Whether an access walks its array in the loop's own order, without gaps. */
static pl_value *runs_on(pl_ir *ir, const pl_value *loop, const pl_value *access)
{
    const pl_value *array = pl_arg(access, 0);
    pl_value *holds = pl_bool(ir, pl_array_rank(array) == loop->rank), *step = NULL;
    for (int axis = loop->rank - 1; axis >= 0 && !pl_is(holds, 0); axis--) {
        pl_value *index = loop->params.items[axis], *given = pl_arg(access, 1 + axis),
                 *trips = pl_loop_high(loop, axis);
        if (step ? !is_plain_index(given, index) : given != index)
            return pl_bool(ir, false);
        step = step ? step : pl_array_stride(array, axis);
        holds = pl_and(ir, holds, pl_binary(ir, PL_OP_EQ, pl_array_stride(array, axis), step));
        holds = pl_and(ir, holds, pl_binary(ir, PL_OP_EQ, given == index ? trips : pl_arg(given, 1), trips));
        step = pl_mul(ir, step, trips);
    }
    return holds;
}

/* Whether all axes can be run as one: the indices serve only to walk arrays, and those run on from row to row. */
static pl_value *axes_merge(pl_ir *ir, const pl_value *loop)
{
    pl_value *holds = pl_bool(ir, !pl_contains_loop(loop));
    pl_scope scope = {.ir = ir, .root = loop};
    for (int axis = 0; axis < loop->rank; axis++)
        holds = pl_is(pl_loop_low(loop, axis), 0) ? holds : pl_bool(ir, false);
    PL_WALK (inst, loop) {
        int indices = pl_is_access(inst) ? pl_array_rank(pl_arg(inst, 0)) : 0;
        for (int k = 0; k < inst->args.count && !pl_is(holds, 0); k++)
            for (int axis = 0; axis < loop->rank; axis++)
                if (pl_mentions(ir, pl_arg(inst, k), loop->params.items[axis]))
                    holds = k && k <= indices && !pl_varies(&scope, pl_arg(inst, 0))
                                ? pl_and(ir, holds, runs_on(ir, loop, inst))
                                : pl_bool(ir, false);
    }
    return holds;
}

static void add_merged_version(pl_ir *ir, pl_value *loop, pl_value *merge, pl_value *begin, pl_value *end)
{
    pl_value *exit = pl_wrap_in_if(ir, loop, pl_not(ir, merge), NULL)->regions[1]->last;
    pl_at(ir, exit);
    pl_value *flat = pl_emit_loop(ir, PL_OP_PARFOR, 1, &begin, &end);
    flat->flags = loop->flags & ~PL_FLAG_KERNEL;
    pl_cloner cloner = {.ir = ir};
    for (int axis = 0; axis < loop->rank; axis++)
        pl_clone_bind(&cloner, loop->params.items[axis],
                      axis == loop->rank - 1 ? flat->params.items[0] : pl_int(ir, 0));
    for (int k = 0; k < pl_carried_count(loop); k++) {
        pl_value *param = pl_add_carried_like(ir, flat, pl_carried_start(loop, k), pl_carried(loop, k));
        pl_clone_bind(&cloner, pl_carried(loop, k), param);
    }
    pl_at_end(ir, flat->regions[0]);
    pl_values next = pl_clone_body(&cloner, loop);
    pl_close(ir, flat, next.count, next.items);
    pl_set_args(ir, exit, flat->results.count, flat->results.items);
}

/* Short rows, such as the channels of a pixel, are never cut, and would leave most lanes idle. */
static int chunk_axes(pl_ir *ir, pl_value *loop, pl_value *begin, pl_value *end)
{
    const pl_value *width = pl_loop_trips(ir, loop, loop->rank - 1);
    bool is_short = pl_is_const(width) && width->imm > 0 && width->imm <= 64;
    pl_value *merge = is_short ? axes_merge(ir, loop) : pl_bool(ir, false);
    if (!pl_is(merge, 0))
        add_merged_version(ir, loop, merge, begin, end);
    chunk_rows(ir, loop, begin, end, is_short);
    return is_short ? (int)width->imm : 1;
}

void pl_pass_chunk(pl_ir *ir, pl_value *func, pl_tiling *tiling)
{
    pl_value *loop = pl_kernel_loop(func), *begin = func->params.items[PL_SLOT_BEGIN],
             *end = func->params.items[PL_SLOT_END];
    begin->flags = end->flags = PL_FLAG_NATURAL;
    if (tiling->row_trips) { /* a row belongs to the chunk in which it starts */
        begin = pl_divide_up(ir, begin, tiling->row_trips);
        end = pl_divide_up(ir, end, tiling->row_trips);
    }
    if (loop->rank > 1 && loop->flags & PL_FLAG_VECTOR) {
        chunk_rows(ir, loop, begin, end, false);
    } else if (loop->rank > 1) {
        tiling->least_trips = chunk_axes(ir, loop, begin, end);
    } else {
        loop->args.items[1] = pl_add(ir, pl_loop_low(loop, 0), end);
        loop->args.items[0] = pl_add(ir, pl_loop_low(loop, 0), begin);
    }
    pl_resolve_all(ir, func);
}
