/* Distribution: the costly part of a sequential loop that does not depend on earlier iterations gets a parallel loop of
 * its own, a block of iterations at a time.
 *
 *     for i: s = 0.9 * s + exp(x[i])    ->    for each block:  parfor i: t[i] = exp(x[i])
 *                                                              for i: s = 0.9 * s + t[i]
 *
 * Safe because that part writes nothing, raises nothing, and reads nothing that the loop writes. */
#include "parfor/schedule/schedule.h"

enum { BLOCK = 1 << 15, MAX_PASSED = 4, COST_OF_PASSING = 12, INDEX_BITS = 52 };

typedef struct {
    pl_ir *ir;
    pl_value *loop;
    pl_aliases aliases;
    pl_accesses accesses;
    pl_scope scope;
    pl_map early; /* the values that can be computed early map to themselves, and others that were asked to the loop */
    pl_map seen;
    pl_values moved;  /* instructions */
    pl_values passed; /* the early values that the rest of the loop needs */
} splitter;

static bool is_early(splitter *s, pl_value *v)
{
    if (!pl_varies(&s->scope, v) || v == s->loop->params.items[0])
        return true;
    const pl_value *known = pl_map_get(&s->early, v);
    if (known || !pl_is_pure(v))
        return known == v;
    pl_guard_stack(s->ir->cx);
    bool early = true;
    for (int k = 0; early && k < v->args.count; k++)
        early = is_early(s, pl_arg(v, k));
    pl_map_put(s->ir->cx, &s->early, v, early ? v : s->loop);
    return early;
}

static bool needs_only_early_values(splitter *s, pl_scope *own, pl_value *v)
{
    if (!pl_varies(own, v))
        return is_early(s, v);
    if (!pl_is_pure(v) || pl_map_get(&s->seen, v))
        return true;
    pl_guard_stack(s->ir->cx);
    pl_map_put(s->ir->cx, &s->seen, v, v);
    for (int k = 0; k < v->args.count; k++)
        if (!needs_only_early_values(s, own, pl_arg(v, k)))
            return false;
    return true;
}

static bool can_move(splitter *s, pl_value *root)
{
    pl_scope own = {.ir = s->ir, .root = root};
    s->seen = (pl_map){0};
    for (const pl_value *inst = root; inst; inst = pl_walk_next(root, inst)) {
        bool reads = inst->op == PL_OP_LOAD && !pl_may_write(&s->aliases, &s->accesses, pl_arg(pl_arg(inst, 0), 0));
        if (!reads && (inst->op == PL_OP_LOOP || !(inst->regions[0] || (inst->op == PL_OP_EXIT && inst != root))))
            return false;
        for (int k = 0; k < inst->args.count; k++)
            if (!needs_only_early_values(s, &own, pl_arg(inst, k)))
                return false;
    }
    return true;
}

/* A check on floats alone, such as that of a logarithm's argument, cannot be what keeps a later load in bounds. */
static bool tests_only_floats(const pl_value *v, int reach)
{
    for (int k = 0; v->type == PL_BOOL && pl_is_pure(v) && k < v->args.count; k++)
        if (!reach || !tests_only_floats(pl_arg(v, k), reach - 1))
            return false;
    return pl_is_float(v->type) || (v->type == PL_BOOL && pl_is_pure(v));
}

static void find_early_instructions(splitter *s)
{
    PL_EACH (inst, s->loop->regions[0]) {
        bool harmless_check = inst->op == PL_OP_CHECK && tests_only_floats(pl_arg(inst, 0), 6);
        if (pl_effects(inst) & (PL_FX_ESCAPE | PL_FX_RAISE) && !harmless_check)
            return;
        if (!can_move(s, inst))
            continue;
        PL_PUSH(s->ir->cx, s->moved, inst);
        pl_map_put(s->ir->cx, &s->early, inst, inst);
        for (int k = 0; k < inst->results.count; k++)
            pl_map_put(s->ir->cx, &s->early, inst->results.items[k], inst->results.items[k]);
    }
}

static bool is_costly(const pl_value *v, int *budget)
{
    *budget -= pl_op_cost(v);
    for (int k = 0; pl_is_pure(v) && *budget > 0 && k < v->args.count; k++)
        if (is_costly(pl_arg(v, k), budget))
            return true;
    return *budget <= 0 || (v->op == PL_OP_RESULT && pl_is_loop(v->owner));
}

static void find_passed(splitter *s, pl_value *v)
{
    if (!pl_varies(&s->scope, v) || pl_map_get(&s->seen, v))
        return;
    pl_guard_stack(s->ir->cx);
    pl_map_put(s->ir->cx, &s->seen, v, v);
    bool early = is_early(s, v) && v->type < PL_BUF && v->op != PL_OP_ARRAY;
    if (early && is_costly(v, &(int){COST_OF_PASSING}))
        PL_PUSH(s->ir->cx, s->passed, v);
    else
        for (int k = 0; pl_is_pure(v) && k < v->args.count; k++)
            find_passed(s, pl_arg(v, k));
}

/* Whether the work is in inner loops, and all of them would stay behind. */
static bool leaves_the_work(const splitter *s)
{
    for (int k = 0; k < s->moved.count; k++)
        if (pl_is_loop(s->moved.items[k]) || pl_contains_loop(s->moved.items[k]))
            return false;
    PL_WALK (inst, s->loop)
        if (pl_is_loop(inst) && !(inst->rank && pl_is_short_loop(s->ir, inst)))
            return true;
    return false;
}

/* Emits the parallel loop before the sequential one, which then loads what that stored. */
static void split(pl_trial *trial, splitter *s, pl_value **rows)
{
    pl_ir *ir = s->ir;
    pl_value *loop = s->loop, *index = loop->params.items[0], *first = pl_loop_low(loop, 0);
    pl_at(ir, loop);
    pl_value *early = pl_trial_emit_loop(trial, 1, loop->args.items, loop->args.items + 1);
    pl_cloner cloner = {.ir = ir}, loaded = {.ir = ir};
    pl_clone_bind(&cloner, index, early->params.items[0]);
    pl_at_end(ir, early->regions[0]);
    for (int k = 0; k < s->moved.count; k++)
        pl_clone_inst(&cloner, s->moved.items[k]);
    for (int k = 0; k < s->passed.count; k++)
        pl_emit(
            ir, PL_OP_STORE, PL_VOID, 0,
            PL_ARGS(rows[k], pl_sub(ir, early->params.items[0], first), pl_clone_value(&cloner, s->passed.items[k])));
    pl_close(ir, early, 0, NULL);
    PL_ASSERT(ir->cx, !pl_form_parfor(ir, early, PL_FORM_MEMORY_PROVED));
    early->flags |= PL_FLAG_TILES;
    pl_story_note(ir, early, "only the part that does not depend on earlier iterations runs in parallel");
    pl_at(ir, loop->regions[0]->first);
    for (int k = 0; k < s->passed.count; k++)
        pl_clone_bind(&loaded, s->passed.items[k],
                      pl_emit(ir, PL_OP_LOAD, rows[k]->type, 0, PL_ARGS(rows[k], pl_sub(ir, index, first))));
    pl_substitute(&loaded, loop);
}

bool pl_schedule_distributed(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_value *loop = trial->loop, *size = pl_trial_size(trial, BLOCK), *rows[MAX_PASSED];
    pl_ranger ranger = pl_ranger_for(ir, loop);
    if (loop->rank != 1 || !pl_require_size(&ranger, loop->params.items[0], INDEX_BITS))
        return false;
    splitter s = {ir, loop, pl_aliases_of(ir, loop), .scope = {.ir = ir, .root = loop}};
    s.accesses = pl_accesses_of(&s.aliases, loop);
    find_early_instructions(&s);
    s.seen = (pl_map){0};
    PL_EACH (inst, loop->regions[0])
        for (int k = 0; pl_map_get(&s.early, inst) != inst && k < inst->args.count; k++)
            find_passed(&s, pl_arg(inst, k));
    if (!s.passed.count || s.passed.count > MAX_PASSED || leaves_the_work(&s))
        return false;
    pl_at(ir, loop);
    if (pl_contains_op(loop, PL_OP_PARFOR)) { /* its arrays may be on a device, where the early part would not run */
        pl_value *side = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_SIDE, 0, NULL);
        trial->condition = pl_and(ir, trial->condition, pl_binary(ir, PL_OP_NE, side, pl_int(ir, PL_SIDE_DEVICE)));
    }
    for (int k = 0; k < s.passed.count; k++) {
        pl_type type = s.passed.items[k]->type;
        pl_value *buffer = pl_emit(ir, PL_OP_ALLOC, PL_BUF, 0, PL_ARGS(pl_dense_bytes(ir, type, 1, &size)));
        rows[k] = pl_array(ir, type, buffer, pl_int(ir, 0), 1, &size, NULL);
    }
    pl_value *blocks = pl_trial_wrap(trial, loop, pl_int(ir, 0), pl_divide_up(ir, pl_loop_trips(ir, loop, 0), size));
    pl_value *first = pl_add(ir, pl_loop_low(loop, 0), pl_mul(ir, blocks->params.items[0], size));
    pl_clip_loop(ir, loop, first, pl_add(ir, first, size));
    split(trial, &s, rows);
    trial->condition = pl_and(ir, trial->condition, ranger.valid);
    trial->loop = blocks;
    return true;
}
