/* Tiles across time steps, so that a stencil takes a row through several steps while it is in the cache.
 *
 * A time step is a series of *stages*, each a loop over rows that reaches no further than `radius` rows from its own.
 * A round of several steps has two phases. In the first, blocks of rows run in parallel, each narrower by the radius at
 * every stage. In the second, the wedges between them do. Within either, the stages follow each other down the rows in
 * waves, each the radius behind the one before.
 *
 * Safe because a row of a stage then runs after every row within the radius of all earlier stages. */
#include "parfor/schedule/schedule.h"

enum { MAX_STAGES = 12, MAX_RADIUS = 16, MAX_DEPTH = 32, WAVE_BYTES = 32 << 10, BLOCKS_PER_THREAD = 2, ROW_BITS = 40 };

/* A loop over rows, or statements that keep to one row, such as a boundary condition. */
typedef struct {
    pl_value *first, *last;
    pl_value *row; /* the loop's index, or that one row; NULL if the stage touches nothing that any stage writes */
} stage;

typedef struct {
    pl_access access;
    int stage;
    pl_value *offset; /* from its stage's row */
} reach;

typedef struct {
    pl_ir *ir;
    pl_value *loop;
    pl_aliases aliases;
    pl_ranger ranger;
    pl_accesses all;
    PL_VEC(stage) stages;
    PL_VEC(reach) reaches;
    pl_value *radius, *top, *bottom; /* the last two enclose the rows of all stages */
} stencil;

#define LEAST(a, b) pl_binary(ir, PL_OP_MIN, a, b)
#define MOST(a, b) pl_binary(ir, PL_OP_MAX, a, b)
#define OVER(a, b) pl_binary(ir, PL_OP_DIV, a, b)

static bool is_row_loop(const stage *s)
{
    return s->row && pl_is_index(s->row) && s->row->owner == s->first;
}

static bool add_reach(stencil *s, stage *own, const pl_access *access)
{
    pl_ir *ir = s->ir;
    if (!access->array || !pl_array_rank(access->array) || pl_varies(&s->ranger.scope, access->array) ||
        pl_may_overlap_itself(access->array))
        return false;
    pl_value *row = pl_arg(access->inst, 1);
    if (!own->row)
        own->row = own->first == own->last && pl_varies(&s->ranger.scope, row) && own->first->rank
                       ? own->first->params.items[0]
                       : row;
    pl_linear gap = pl_linear_of(ir, pl_sub(ir, row, own->row));
    pl_value *offset = pl_linear_value(ir, &gap);
    PL_PUSH(ir->cx, s->reaches, (reach){*access, s->stages.count, offset});
    return !pl_varies(&s->ranger.scope, offset) && pl_require_value_size(&s->ranger, offset, ROW_BITS);
}

static bool include_rows(stencil *s, const stage *own)
{
    pl_ir *ir = s->ir;
    pl_value *low = is_row_loop(own) ? pl_loop_low(own->first, 0) : own->row;
    pl_value *high = is_row_loop(own) ? pl_loop_high(own->first, 0) : pl_add(ir, own->row, pl_int(ir, 1));
    s->top = s->top ? LEAST(s->top, low) : low;
    s->bottom = s->bottom ? MOST(s->bottom, high) : high;
    return !pl_varies(&s->ranger.scope, low) && !pl_varies(&s->ranger.scope, high) &&
           pl_require_value_size(&s->ranger, low, ROW_BITS) && pl_require_value_size(&s->ranger, high, ROW_BITS);
}

/* A stage with a row runs only in some waves, so no later one may need a value of it. */
static bool is_needed_later(const stencil *s, const stage *own, const pl_value *inst)
{
    for (const pl_value *user = own->last->next; user; user = pl_walk_next(s->loop, user))
        for (int k = 0; k < user->args.count; k++)
            if (pl_mentions(s->ir, pl_arg(user, k), inst))
                return true;
    return false;
}

static bool add_stage(stencil *s, stage own)
{
    for (pl_value *inst = own.first; inst != own.last->next; inst = inst->next) {
        pl_accesses accesses = pl_accesses_of(&s->aliases, inst);
        for (int k = 0; k < accesses.count; k++)
            if (pl_may_write(&s->aliases, &s->all, accesses.items[k].buffer) && !add_reach(s, &own, &accesses.items[k]))
                return false;
    }
    for (const pl_value *inst = own.first; own.row && inst != own.last->next; inst = inst->next)
        if (inst->op == PL_OP_LOAD && is_needed_later(s, &own, inst))
            return false;
    PL_PUSH(s->ir->cx, s->stages, own);
    return s->stages.count <= MAX_STAGES && (!own.row || include_rows(s, &own));
}

static bool find_stages(stencil *s)
{
    for (pl_value *first = s->loop->regions[0]->first, *last; first->next; first = last->next) {
        last = first;
        while (last->op == PL_OP_LOAD && (last->next->op == PL_OP_LOAD || last->next->op == PL_OP_STORE))
            last = last->next;
        bool loops = (last->op == PL_OP_FOR || last->op == PL_OP_PARFOR) && !pl_carried_count(last);
        if (!(loops || pl_is_access(last)) || pl_effects(last) & PL_FX_ESCAPE || !add_stage(s, (stage){first, last}))
            return false;
    }
    for (int k = 0; k < s->stages.count; k++)
        if (is_row_loop(&s->stages.items[k]))
            return true;
    return false;
}

/* The rows of one loop must be independent, as the blocks cut it anywhere. */
static bool find_radius(stencil *s)
{
    pl_ir *ir = s->ir;
    s->radius = pl_int(ir, 1);
    for (const reach *a = s->reaches.items; a < s->reaches.items + s->reaches.count; a++) {
        for (const reach *b = a; b < s->reaches.items + s->reaches.count; b++) {
            if (!pl_may_clash(&s->aliases, &a->access, &b->access))
                continue;
            if (a->access.array != b->access.array ||
                (a->stage == b->stage && is_row_loop(&s->stages.items[a->stage]) && a->offset != b->offset))
                return false;
            s->radius = MOST(s->radius, MOST(pl_sub(ir, a->offset, b->offset), pl_sub(ir, b->offset, a->offset)));
        }
    }
    return true;
}

/* Of all the arrays that the rows walk through. It is an estimate. */
static pl_value *bytes_in_a_row(stencil *s)
{
    pl_ir *ir = s->ir;
    pl_values seen = {0};
    pl_value *bytes = pl_int(ir, 0);
    for (const pl_access *a = s->all.items; a < s->all.items + s->all.count; a++) {
        if (!a->array || !pl_array_rank(a->array) || pl_varies(&s->ranger.scope, a->array) ||
            pl_values_find(&seen, a->array) >= 0)
            continue;
        PL_PUSH(ir->cx, seen, a->array);
        pl_value *elements = pl_product(ir, pl_array_rank(a->array) - 1, a->array->args.items + 3);
        bytes = pl_add(ir, bytes, pl_mul(ir, elements, pl_int(ir, pl_type_size(a->array->type))));
    }
    return LEAST(MOST(bytes, pl_int(ir, 1)), pl_int(ir, INT32_MAX));
}

typedef struct {
    pl_value *steps;      /* in a round */
    pl_value *block_rows; /* at least twice as many as a round's stages reach */
    pl_value *wave_rows;
    pl_value *pays;
} tile_shape;

/* A wave's rows should stay in the core's own cache; failing that, in its share of the last one. */
static tile_shape choose_shape(stencil *s, const pl_trial *trial)
{
    const pl_machine *machine = trial->machine;
    pl_ir *ir = s->ir;
    pl_value *threads = MOST(pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_THREAD_COUNT, 0, NULL), pl_int(ir, 1));
    threads = s->loop->flags & PL_FLAG_THREADED ? threads : pl_int(ir, 1);
    pl_value *row_bytes = bytes_in_a_row(s), *rows = pl_sub(ir, s->bottom, s->top), *two = pl_int(ir, 2);
    pl_value *step_rows = pl_mul(ir, s->radius, pl_int(ir, s->stages.count));
    pl_value *step_bytes = pl_mul(ir, row_bytes, step_rows), *own = pl_int(ir, machine->own_cache_bytes);
    pl_value *in_own = OVER(pl_int(ir, machine->own_cache_bytes / 2), step_bytes);
    pl_value *in_shared = OVER(OVER(pl_int(ir, machine->shared_cache_bytes / 2), threads), step_bytes);
    pl_value *blocks = pl_mul(ir, threads, pl_int(ir, BLOCKS_PER_THREAD));
    pl_value *block_rows = MOST(OVER(pl_add(ir, rows, pl_sub(ir, blocks, pl_int(ir, 1))), blocks), pl_int(ir, 1));
    pl_value *steps = pl_select(ir, pl_binary(ir, PL_OP_LE, two, in_own), in_own, in_shared);
    steps = LEAST(LEAST(steps, pl_int(ir, MAX_DEPTH)), OVER(block_rows, pl_mul(ir, two, step_rows)));
    pl_value *spills = pl_binary(ir, PL_OP_LT, OVER(pl_mul(ir, own, threads), row_bytes), rows);
    pl_value *pays =
        pl_and(ir, pl_binary(ir, PL_OP_LE, s->radius, pl_int(ir, MAX_RADIUS)), pl_or(ir, spills, trial->is_eager));
    pays = pl_and(ir, pays, pl_binary(ir, PL_OP_LE, pl_int(ir, s->stages.count > 1 ? 1 : 2), steps));
    return (tile_shape){MOST(steps, pl_int(ir, 1)), block_rows,
                        MOST(OVER(pl_trial_size(trial, WAVE_BYTES), row_bytes), pl_int(ir, 1)), pays};
}

static void keep_to_rows(pl_ir *ir, const stage *own, pl_value *from, pl_value *to)
{
    if (is_row_loop(own)) {
        pl_clip_loop(ir, own->first, from, to);
        return;
    }
    pl_value *end = own->last->next;
    pl_at(ir, own->first);
    pl_value *branch =
        pl_open_if(ir, pl_and(ir, pl_binary(ir, PL_OP_LE, from, own->row), pl_binary(ir, PL_OP_LT, own->row, to)));
    for (pl_value *inst; (inst = branch->next) != end;) {
        pl_unlink(inst);
        pl_insert(ir, inst);
    }
    pl_close(ir, branch, 0, NULL);
}

/* Wraps the time loop in loops over rounds, phases, blocks and waves. Returns the outermost. */
static pl_value *tile(pl_trial *trial, const stencil *s, const tile_shape *shape)
{
    pl_ir *ir = s->ir;
    pl_value *loop = s->loop, *zero = pl_int(ir, 0), *one = pl_int(ir, 1), *count = pl_int(ir, s->stages.count);
    pl_value *lag = pl_mul(ir, s->radius, pl_mul(ir, shape->steps, count)); /* of a round's end behind its start */
    pl_value *rounds = pl_trial_wrap(trial, loop, zero, pl_divide_up(ir, pl_loop_trips(ir, loop, 0), shape->steps));
    pl_value *phase = pl_trial_wrap(trial, loop, zero, pl_int(ir, 2))->params.items[0];
    pl_value *block_count = pl_divide_up(ir, pl_sub(ir, s->bottom, s->top), shape->block_rows);
    pl_value *blocks = pl_trial_wrap(trial, loop, zero, pl_add(ir, block_count, phase));
    pl_value *is_wedge = pl_convert(ir, phase, PL_BOOL);
    pl_value *start = pl_add(ir, s->top, pl_mul(ir, blocks->params.items[0], shape->block_rows));
    pl_value *end = pl_add(ir, start, pl_select(ir, is_wedge, zero, shape->block_rows));
    pl_value *span = pl_select(ir, is_wedge, pl_add(ir, lag, lag), shape->block_rows);
    pl_value *wave = pl_trial_wrap(trial, loop, zero, pl_divide_up(ir, span, shape->wave_rows))->params.items[0];
    pl_value *front = pl_add(ir, start, pl_mul(ir, wave, shape->wave_rows));
    pl_value *first_step = pl_add(ir, pl_loop_low(loop, 0), pl_mul(ir, rounds->params.items[0], shape->steps));
    pl_value *stages_before = pl_mul(ir, pl_sub(ir, loop->params.items[0], first_step), count);
    pl_clip_loop(ir, loop, first_step, pl_add(ir, first_step, shape->steps));
    for (int k = 0; k < s->stages.count; k++, stages_before = pl_add(ir, stages_before, one)) {
        pl_value *behind = pl_mul(ir, stages_before, s->radius), *from = pl_sub(ir, front, behind);
        pl_value *inset = pl_select(ir, is_wedge, pl_unary(ir, PL_OP_NEG, behind), behind);
        if (s->stages.items[k].row)
            keep_to_rows(ir, &s->stages.items[k], MOST(from, pl_add(ir, start, inset)),
                         LEAST(pl_add(ir, from, shape->wave_rows), pl_sub(ir, end, inset)));
    }
    blocks->flags |= PL_FLAG_TILES;
    pl_story_note(ir, blocks, "tiled in time: several steps run on rows that are in the cache");
    PL_ASSERT(ir->cx, !pl_form_parfor(ir, blocks, PL_FORM_MEMORY_PROVED));
    return rounds;
}

bool pl_schedule_time_tiles(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_value *loop = trial->loop;
    if (loop->rank != 1 || pl_carried_count(loop) || !pl_contains_loop(loop))
        return false;
    stencil s = {ir, loop, pl_aliases_of(ir, loop), pl_ranger_for(ir, loop)};
    s.all = pl_accesses_of(&s.aliases, loop);
    if (!find_stages(&s) || !find_radius(&s) || !pl_require_size(&s.ranger, loop->params.items[0], ROW_BITS))
        return false;
    PL_EACH (inst, loop->regions[0]) {
        loop->flags |= inst->flags & PL_FLAG_THREADED;
        if (pl_is_loop(inst))
            pl_story_merge(ir, loop, inst);
    }
    pl_at(ir, loop);
    tile_shape shape = choose_shape(&s, trial);
    pl_value *side = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_SIDE, 0, NULL);
    pl_value *wanted = pl_and(ir, shape.pays, pl_binary(ir, PL_OP_EQ, side, pl_int(ir, PL_SIDE_CPU)));
    trial->condition = pl_and(ir, trial->condition, pl_and(ir, wanted, s.ranger.valid));
    trial->helps_only_caches = true;
    trial->loop = tile(trial, &s, &shape);
    return true;
}
