/* Wavefronts: a nest of two loops in which each cell needs those above and to its left is cut into tiles, and the
 * tiles of each anti-diagonal run in parallel.
 *
 * Safe because no dependence leads to a later row and an earlier column, so a tile needs only tiles of earlier
 * diagonals. Where one does, as in a nine-point Gauss-Seidel sweep, shifting each row to the right may cure that. */
#include "parfor/schedule/schedule.h"

enum { TILE_ROWS = 32, TILE_COLUMNS = 512, DEVICE_TILE_COLUMNS = 32, MAX_SKEW = 2, INDEX_BITS = 40 };

/* The loop over columns, if the rest of the body only reads what the nest does not write. */
static pl_value *column_loop(pl_aliases *aliases, pl_value *rows)
{
    pl_value *exit = rows->regions[0]->last, *columns = exit->prev;
    if (rows->rank != 1 || !columns || columns->op != PL_OP_FOR || columns->rank != 1 ||
        pl_effects(columns) & PL_FX_ESCAPE || pl_carried_count(columns) != pl_carried_count(rows))
        return NULL;
    for (int k = 0; k < pl_carried_count(rows); k++)
        if (pl_carried_start(columns, k) != pl_carried(rows, k) || pl_arg(exit, k) != columns->results.items[k])
            return NULL;
    pl_accesses accesses = pl_accesses_of(aliases, columns);
    for (const pl_value *inst = columns->prev; inst; inst = inst->prev)
        if (inst->op != PL_OP_LOAD || pl_may_write(aliases, &accesses, pl_arg(pl_arg(inst, 0), 0)))
            return NULL;
    return columns;
}

/* The condition under which no dependence leads down and to the left. */
static pl_value *leads_right_and_down(pl_aliases *aliases, pl_value *rows)
{
    pl_ir *ir = aliases->ir;
    pl_nest nest = pl_nest_of(ir, rows, false);
    pl_accesses all = pl_accesses_of(aliases, rows);
    pl_value *holds = pl_bool(ir, true), *valid;
    for (const pl_access *write = all.items; write < all.items + all.count; write++) {
        for (const pl_access *other = all.items; write->writes && other < all.items + all.count; other++) {
            if (!pl_may_clash(aliases, write, other))
                continue;
            if (!write->array || write->array != other->array || pl_varies(&nest.scope, write->array))
                return pl_bool(ir, false);
            pl_directions found = pl_directions_of(&nest, write->inst, other->inst, &valid);
            for (const pl_direction *d = found.items; d < found.items + found.count; d++)
                if (!d->depth || (d->signs[0] && (d->depth < 2 || d->signs[1] == -d->signs[0])))
                    return pl_bool(ir, false);
            holds = pl_and(ir, holds, valid);
        }
    }
    return holds;
}

/* Numbers the columns of each row from one further on, which changes nothing that the nest does. */
static void skew(pl_ir *ir, pl_value *rows, pl_value *columns)
{
    pl_value *row = rows->params.items[0], *column = columns->params.items[0];
    pl_cloner cloner = {.ir = ir};
    for (int k = 0; k < 2; k++) /* first, as the body's values fold by the bounds of the index */
        columns->args.items[k] = pl_add(ir, pl_arg(columns, k), row);
    pl_clone_bind(&cloner, column, pl_sub(ir, column, row));
    pl_substitute(&cloner, columns);
}

static pl_value *tile_count(pl_ir *ir, pl_value *low, pl_value *high, pl_value *size)
{
    pl_value *span = pl_binary(ir, PL_OP_MAX, pl_sub(ir, high, low), pl_int(ir, 0));
    return pl_divide_up(ir, span, size);
}

/* Cuts the nest down to one tile, and puts the loops over diagonals and their tiles around it. Returns the former. */
static pl_value *wrap_in_diagonals(pl_trial *trial, pl_value *rows, pl_value *columns, pl_value *left, pl_value *right)
{
    pl_ir *ir = trial->ir;
    pl_value *one = pl_int(ir, 1), *top = pl_loop_low(rows, 0);
    pl_value *height = pl_trial_size(trial, TILE_ROWS), *width = pl_trial_size(trial, TILE_COLUMNS);
    pl_at(ir, rows);
    pl_value *side = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_SIDE, 0, NULL);
    width = pl_select(ir, pl_binary(ir, PL_OP_EQ, side, pl_int(ir, PL_SIDE_DEVICE)),
                      pl_trial_size(trial, DEVICE_TILE_COLUMNS), width);
    pl_value *down = tile_count(ir, top, pl_loop_high(rows, 0), height), *across = tile_count(ir, left, right, width);
    pl_value *diagonals = pl_trial_wrap(trial, rows, pl_int(ir, 0), pl_sub(ir, pl_add(ir, down, across), one));
    pl_value *diagonal = diagonals->params.items[0], *past = pl_add(ir, diagonal, one);
    pl_value *tiles = pl_trial_wrap(trial, rows, pl_binary(ir, PL_OP_MAX, pl_sub(ir, past, across), pl_int(ir, 0)),
                                    pl_binary(ir, PL_OP_MIN, past, down));
    pl_value *tile = tiles->params.items[0];
    pl_value *first_row = pl_add(ir, top, pl_mul(ir, tile, height));
    pl_value *first_column = pl_add(ir, left, pl_mul(ir, pl_sub(ir, diagonal, tile), width));
    pl_clip_loop(ir, rows, first_row, pl_add(ir, first_row, height));
    pl_clip_loop(ir, columns, first_column, pl_add(ir, first_column, width));
    tiles->flags |= PL_FLAG_WAVEFRONT;
    pl_story_note(ir, tiles, "a wavefront: the tiles of each diagonal run in parallel");
    return diagonals;
}

bool pl_schedule_wavefront(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_aliases aliases = pl_aliases_of(ir, trial->loop);
    if (!column_loop(&aliases, trial->loop))
        return false;
    pl_at(ir, trial->loop);
    pl_value *rows = pl_clone_inst(&(pl_cloner){.ir = ir}, trial->loop), *columns = column_loop(&aliases, rows);
    pl_ranger ranger = pl_ranger_for(ir, rows);
    bool bounded = true;
    for (int k = 0; k < 4; k++)
        bounded &= pl_require_size(&ranger, pl_arg(k < 2 ? rows : columns, k % 2), INDEX_BITS);
    pl_value *holds = bounded ? leads_right_and_down(&aliases, rows) : pl_bool(ir, false);
    for (int shift = 1; bounded && shift <= MAX_SKEW && pl_is(holds, 0); shift++) {
        skew(ir, rows, columns);
        holds = leads_right_and_down(&aliases, rows);
    }
    pl_value *left = pl_bound(&ranger, pl_loop_low(columns, 0), false);
    pl_value *right = pl_bound(&ranger, pl_loop_high(columns, 0), true);
    if (pl_is(holds, 0) || !left || !right) {
        pl_unlink(rows);
        return false;
    }
    pl_value *diagonals = wrap_in_diagonals(trial, rows, columns, left, right);
    if (pl_form_parfor(ir, pl_enclosing(rows), PL_FORM_MEMORY_PROVED)) {
        pl_unlink(diagonals);
        return false;
    }
    trial->condition = pl_and(ir, trial->condition, pl_and(ir, holds, ranger.valid));
    pl_trial_replace(trial, diagonals);
    return true;
}
