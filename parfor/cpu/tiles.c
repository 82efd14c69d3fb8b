/* Register and cache tiles for nests that, like a matrix product, read one table again for each row of the result.
 *
 *     parfor i: parfor j: for k: ... a[i, k] ... b[k, j] ...
 *
 * Several rows go through the inner loops together (jam.c), and the lanes then go to j, so a block of results stays in
 * registers. If the table is large, its columns are taken a strip at a time, for all the rows of a chunk.
 *
 * Long rows that are all added into one, as in a transposed product, also go together: the totals are then read and
 * written once for several rows.
 *
 * Needs:  inner parfors formed, in a kernel that is not yet cut into chunks.
 * Safe because only the iterations of parfors change their order, and nothing in them can raise. */
#include "parfor/cpu/passes.h"

enum {
    MAX_INNER_COST = 24,
    SMALL_INNER_COST = 10,
    LONGEST_SHORT_SUM = 32,
    STRIP_COLUMNS = 64,
    STRIP_ROWS = 32,
    SUMMED_ROWS = 4,
    SUMMED_ROW_BYTES = 7000, /* shorter rows are fetched faster as one stream */
    WIDEST_VECTOR = 64
};

typedef struct {
    pl_ir *ir;
    const pl_machine *machine;
    pl_value *rows; /* the loop whose axis `axis` numbers them */
    int axis;
    pl_value *columns, *sum; /* `columns` is `rows` itself if they are its last axis */
} nest;

static bool is_long(const nest *n, pl_value *loop, int axis)
{
    return pl_expected_trips(n->ir, n->machine, loop, axis) >= n->machine->long_trips;
}

/* Whether a load in the innermost loop reaches the same elements for every row, and can be done in lanes. */
static bool reads_a_shared_table(const nest *n, const pl_value *load)
{
    pl_ir *ir = n->ir;
    const pl_value *column = n->columns->params.items[n->columns->rank - 1], *term = n->sum->params.items[0];
    bool by_column = false, by_term = false;
    for (int k = 0; k < load->args.count; k++) {
        if (pl_mentions(ir, pl_arg(load, k), n->rows->params.items[n->axis]))
            return false;
        by_column |= pl_mentions(ir, pl_arg(load, k), column);
        by_term |= pl_mentions(ir, pl_arg(load, k), term);
    }
    bool long_sum = pl_expected_trips(ir, n->machine, n->sum, 0) > LONGEST_SHORT_SUM;
    return by_column && by_term &&
           (pl_moves_along_rows(ir, load, column) || (long_sum && pl_moves_along_rows(ir, load, term)));
}

static pl_value *loop_around(const pl_value *inst)
{
    pl_value *at = pl_enclosing(inst);
    while (at && !pl_is_loop(at))
        at = pl_enclosing(at);
    return at;
}

static bool find_nest(nest *n, pl_value *loop)
{
    PL_WALK (inst, loop) {
        n->sum = inst->op == PL_OP_LOAD ? loop_around(inst) : loop;
        if (n->sum == loop || n->sum->rank != 1 || pl_contains_loop(n->sum))
            continue;
        n->rows = loop;
        n->columns = loop_around(n->sum);
        n->axis = loop->rank - 1 - (n->columns == loop);
        bool adjacent = n->columns == loop || (n->columns->rank == 1 && loop_around(n->columns) == loop);
        if (n->axis >= 0 && adjacent && reads_a_shared_table(n, inst) &&
            pl_body_cost(n->ir, n->sum) <= MAX_INNER_COST && !pl_unrolls(n->ir, n->sum))
            return true;
    }
    return false;
}

/* As many as leave the results in registers, but no more than there are. */
static int rows_together(const nest *n)
{
    bool roomy = n->machine->vector_bytes == WIDEST_VECTOR && pl_body_cost(n->ir, n->sum) <= SMALL_INNER_COST;
    int count = (roomy ? PL_MAX_JAMMED : PL_MAX_JAMMED / 2) / (pl_carried_count(n->sum) > 1 ? 2 : 1);
    while (count > pl_expected_trips(n->ir, n->machine, n->rows, n->axis))
        count /= 2;
    return count;
}

static void take_strips(const nest *n)
{
    pl_ir *ir = n->ir;
    pl_value *columns = n->columns, *rows = n->rows, *width = pl_int(ir, STRIP_COLUMNS);
    pl_scope scope = {.ir = ir, .root = rows};
    if (columns->op != PL_OP_PARFOR || columns->rank != 1 || pl_carried_count(columns) ||
        columns->parent->owner != rows || columns->prev || columns->next->next ||
        pl_varies(&scope, pl_loop_trips(ir, columns, 0)) || pl_varies(&scope, pl_loop_low(columns, 0)) ||
        !is_long(n, columns, 0) || !is_long(n, n->sum, 0))
        return;
    pl_value *strips = pl_wrap_in_loop(ir, rows, pl_divide_up(ir, pl_loop_trips(ir, columns, 0), width));
    pl_value *first = pl_add(ir, pl_loop_low(columns, 0), pl_mul(ir, strips->params.items[0], width));
    pl_clip_loop(ir, columns, first, pl_add(ir, first, width));
}

static void tile(nest *n, pl_tiling *tiling)
{
    pl_ir *ir = n->ir;
    int count = rows_together(n);
    if (count < 2 || !pl_can_jam(ir, n->rows))
        return;
    bool is_kernel = n->rows->flags & PL_FLAG_KERNEL, splits = n->columns == n->rows;
    if (splits) {
        if (is_kernel)
            tiling->row_trips = pl_loop_trips(ir, n->rows, n->rows->rank - 1);
        n->columns = pl_split_last_axis(ir, n->rows);
    }
    if (!pl_can_jam(ir, n->rows))
        return;
    if (is_kernel && !splits)
        tiling->least_trips = is_long(n, n->sum, 0) && tiling->has_many_trips ? STRIP_ROWS : count;
    take_strips(n);
    pl_jam(ir, n->rows, count);
}

/* The accum by which each iteration adds a row of its own to the same row of totals, or NULL. */
static pl_value *sum_of_rows(pl_ir *ir, const pl_machine *machine, pl_value *loop)
{
    const pl_value *row = loop->params.items[0];
    pl_scope scope = {.ir = ir, .root = loop};
    if (loop->rank != 1 || pl_body_cost(ir, loop) > 4 * MAX_INNER_COST)
        return NULL;
    PL_WALK (inst, loop) {
        pl_value *columns = pl_enclosing(inst);
        if (inst->op != PL_OP_ACCUM || inst->flags & PL_FLAG_CONTENDED || columns->op != PL_OP_PARFOR ||
            columns->parent->owner != loop || columns->rank != 1 || pl_contains_loop(columns) ||
            pl_varies(&scope, pl_loop_low(columns, 0)) || pl_varies(&scope, pl_loop_high(columns, 0)))
            continue;
        bool is_shared = pl_moves_along_rows(ir, inst, columns->params.items[0]);
        for (int k = 0; k < inst->args.count - 1; k++)
            is_shared &= !pl_mentions(ir, pl_arg(inst, k), row);
        if (is_shared && pl_expected_trips(ir, machine, columns, 0) >= machine->long_trips)
            return pl_can_jam(ir, loop) ? inst : NULL;
    }
    return NULL;
}

static void add_long_rows_together(pl_ir *ir, pl_value *loop, const pl_value *accum)
{
    pl_value *least = pl_int(ir, SUMMED_ROW_BYTES / pl_type_size(pl_last_arg(accum)->type));
    pl_value *is_long = pl_binary(ir, PL_OP_LE, least, pl_loop_trips(ir, pl_enclosing(accum), 0));
    pl_at(ir, loop);
    pl_value *plain = pl_clone_inst(&(pl_cloner){.ir = ir}, loop);
    pl_unlink(plain);
    pl_jam(ir, loop, SUMMED_ROWS);
    pl_value *choice = pl_wrap_in_if(ir, loop->regions[0]->first, is_long, NULL);
    pl_cloner cloner = {.ir = ir};
    pl_clone_bind(&cloner, plain->params.items[0], loop->params.items[0]);
    pl_at(ir, choice->regions[1]->last);
    pl_clone_body(&cloner, plain);
}

void pl_pass_tile(pl_ir *ir, pl_value *func, const pl_machine *machine, pl_tiling *tiling)
{
    for (pl_value *inst = pl_walk_next(func, func), *next; inst; inst = next) {
        nest n = {ir, machine};
        bool tiles = inst->op == PL_OP_PARFOR && !(inst->flags & PL_FLAG_COLD) && find_nest(&n, inst);
        const pl_value *sums = !tiles && inst->flags & PL_FLAG_KERNEL ? sum_of_rows(ir, machine, inst) : NULL;
        next = tiles || sums || inst->flags & PL_FLAG_COLD ? pl_walk_skip(func, inst) : pl_walk_next(func, inst);
        if (tiles)
            tile(&n, tiling);
        if (sums) {
            tiling->least_trips = SUMMED_ROWS;
            add_long_rows_together(ir, inst, sums);
        }
    }
}
