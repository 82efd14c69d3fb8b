/* Map inlining: computes an array expression's elements where they are read, or else gives it memory.
 *
 * Needs:  simplified IR. Works from the last map of a region to the first, so that each meets its final readers.
 * Leaves: no maps. Those that needed memory are an allocation and a parfor, fused with what follows if possible.
 * Safe because a map is inlined only if nothing that it reads can change before its reader runs. A map that can
 * raise must also be read in full, by a loop that raises nothing else, with nothing observable in between. A check in
 * between is fine: where it fails, the map's own checks run first. */
#include "parfor/passes.h"

enum { CHEAP = 5 };

typedef struct {
    pl_values loads;
    bool needs_memory;
} readers;

typedef struct {
    pl_ir *ir;
    pl_value *func;
    pl_aliases aliases;
    pl_map readers;
} inliner;

static readers *readers_of(inliner *in, const pl_value *map)
{
    readers *r = pl_map_get(&in->readers, map);
    if (!r)
        pl_map_put(in->ir->cx, &in->readers, map, r = PL_NEW(in->ir->cx, readers, 1));
    return r;
}

static pl_value *own_array(pl_ir *ir, pl_value *map, pl_value *buffer)
{
    return pl_array(ir, (pl_type)map->imm, buffer, pl_int(ir, 0), map->rank, map->args.items + map->rank, NULL);
}

static void note_buffer(inliner *in, pl_value *v)
{
    pl_guard_stack(in->ir->cx);
    if (v->op == PL_OP_MAP)
        readers_of(in, v)->needs_memory = true;
    for (int k = 0; (v->op == PL_OP_ARRAY || (v->op == PL_OP_SELECT && v->type == PL_BUF)) && k < v->args.count; k++)
        note_buffer(in, pl_arg(v, k));
}

static void note_uses(inliner *in, pl_value *inst)
{
    pl_value *buffer = inst->op == PL_OP_LOAD ? pl_arg(pl_arg(inst, 0), 0) : NULL;
    if (buffer && buffer->op == PL_OP_MAP && pl_arg(inst, 0) == own_array(in->ir, buffer, buffer)) {
        readers *r = readers_of(in, buffer);
        PL_PUSH(in->ir->cx, r->loads, inst);
        return;
    }
    for (int k = 0; k < inst->args.count; k++)
        note_buffer(in, pl_arg(inst, k));
}

static bool precedes(const pl_value *a, const pl_value *b)
{
    while (a && a != b)
        a = a->next;
    return a != NULL;
}

/* The loads that are still in the function, after merging those that repeat one another. */
static pl_values live_loads(inliner *in, pl_value *map)
{
    pl_values all = readers_of(in, map)->loads, live = {0};
    for (int k = 0; k < all.count; k++) {
        pl_value *load = all.items[k];
        if (!pl_is_within(load, in->func))
            continue;
        int twin = 0;
        while (twin < live.count &&
               !(live.items[twin]->parent == load->parent && pl_same_element(live.items[twin], load)))
            twin++;
        if (twin == live.count) {
            PL_PUSH(in->ir->cx, live, load);
            continue;
        }
        pl_value *first = precedes(load, live.items[twin]) ? load : live.items[twin],
                 *second = first == load ? live.items[twin] : load;
        second->forward = live.items[twin] = first;
        pl_unlink(second);
    }
    return live;
}

static bool indexes_by(pl_ir *ir, const pl_value *load, const pl_value *index)
{
    for (int k = 1; k < load->args.count; k++)
        if (pl_mentions(ir, pl_arg(load, k), index))
            return true;
    return false;
}

/* Whether every loop between a map and its reader moves the reader's index, so that inlining computes nothing twice. */
static bool reads_each_element_once(pl_ir *ir, const pl_value *map, const pl_value *load)
{
    for (const pl_value *at = pl_enclosing(load); at != pl_enclosing(map); at = pl_enclosing(at)) {
        for (int axis = 0; pl_is_loop(at) && axis < at->rank; axis++)
            if (!indexes_by(ir, load, at->params.items[axis]) && !pl_is(pl_loop_trips(ir, at, axis), 1))
                return false;
        if (at->op == PL_OP_LOOP)
            return false;
    }
    return true;
}

/* Inlining a map that can raise must not skip the element that would. */
static bool reads_every_element(const pl_value *map, const pl_value *load)
{
    const pl_value *loop = pl_enclosing(load);
    if (loop->parent != map->parent || !pl_is_loop(loop) || loop->rank != map->rank || pl_effects(loop) & PL_FX_ESCAPE)
        return false;
    for (const pl_value *inst = load; inst; inst = inst->prev)
        if (pl_effects(inst) & PL_FX_ESCAPE)
            return false;
    for (int axis = 0; axis < map->rank; axis++) {
        const pl_value *index = pl_arg(load, 1 + axis);
        bool stretched = index->op == PL_OP_STRETCH && pl_arg(index, 1) == pl_loop_high(map, axis);
        if ((stretched ? pl_arg(index, 0) : index) != loop->params.items[axis] || !pl_is(pl_loop_low(loop, axis), 0) ||
            (!stretched && pl_loop_high(loop, axis) != pl_loop_high(map, axis)))
            return false;
    }
    return true;
}

/* Whether the map's work would still be parallel at its reader. */
static bool keeps_its_threads(const pl_value *map, pl_value *load)
{
    bool repeated = false;
    for (const pl_value *at = pl_enclosing(load); at; at = pl_enclosing(at)) {
        if (at->flags & PL_FLAG_THREADED && (at->op != PL_OP_FOR || at->flags & PL_FLAG_PROMISED))
            return true;
        repeated |= pl_is_loop(at) && !pl_is_within(map, at);
    }
    return !repeated || !(map->flags & PL_FLAG_THREADED);
}

/* Whether two instructions are in different arms of one if. */
static bool exclude_each_other(pl_value *a, pl_value *b)
{
    for (const pl_value *at = a; at->parent; at = pl_enclosing(at))
        if (pl_is_within(b, pl_enclosing(at)))
            return !pl_ancestor_in(b, at->parent);
    return false;
}

static bool only_one_runs(const pl_values *loads)
{
    for (int i = 0; i < loads->count; i++)
        for (int j = 0; j < i; j++)
            if (!exclude_each_other(loads->items[i], loads->items[j]))
                return false;
    return true;
}

static bool pays(inliner *in, pl_value *map, const pl_values *loads, int inputs)
{
    bool cheap = !pl_contains_loop(map) && pl_body_cost(in->ir, map) <= CHEAP;
    if (cheap && !inputs)
        return true;
    for (int k = 0; k < loads->count; k++)
        if (!reads_each_element_once(in->ir, map, loads->items[k]) ||
            !(cheap || keeps_its_threads(map, loads->items[k])))
            return false;
    return only_one_runs(loads) || (cheap && inputs == 1 && loads->count <= 4);
}

static pl_cloner bound_to(pl_ir *ir, const pl_value *map, const pl_value *load)
{
    pl_cloner cloner = {.ir = ir};
    for (int axis = 0; axis < map->rank; axis++)
        pl_clone_bind(&cloner, map->params.items[axis], pl_arg(load, 1 + axis));
    return cloner;
}

/* Whether, each time that a region runs, `a` can run only before `b`. */
static bool comes_first(pl_value *a, pl_value *b, const pl_region *region)
{
    pl_value *around_a = pl_ancestor_in(a, region), *around_b = pl_ancestor_in(b, region);
    if (around_a != around_b)
        return around_a && around_b && precedes(around_a, around_b);
    return around_a && around_a->op == PL_OP_IF && comes_first(a, b, around_a->regions[0]);
}

/* Whether a write in the reader's own loop comes too late, or lands elsewhere, to change what the map would read. */
static bool write_is_harmless(inliner *in, pl_value *map, pl_value *load, const pl_access *read, const pl_access *write)
{
    pl_value *loop = pl_ancestor_in(load, map->parent);
    if ((loop->op != PL_OP_PARFOR && loop->op != PL_OP_FOR) || !read->array || read->array != write->array)
        return false;
    pl_scope own = {.ir = in->ir, .root = map}, scope = {.ir = in->ir, .root = loop};
    pl_resolve_args(in->ir, write->inst); /* its index may have come from a map that is now inlined */
    pl_cloner cloner = bound_to(in->ir, map, load);
    pl_value moved = *read->inst;
    pl_set_args(in->ir, &moved, moved.args.count, moved.args.items);
    for (int k = 1; k < moved.args.count; k++) {
        moved.args.items[k] = pl_clone_value(&cloner, pl_arg(&moved, k));
        if (pl_varies(&own, pl_arg(&moved, k)))
            return false;
    }
    return comes_first(load, write->inst, loop->regions[0]) && pl_is_plainly_apart(&scope, write->inst, &moved);
}

/* Whether the map would give the same elements, and raise the same error, at its reader. */
static bool inputs_survive(inliner *in, pl_value *map, pl_value *load, const pl_accesses *inputs)
{
    const pl_value *top = pl_ancestor_in(load, map->parent);
    bool raises = pl_effects(map) & PL_FX_RAISE;
    for (pl_value *inst = map->next; inst != top->next && (raises || inputs->count); inst = inst->next) {
        int effects = pl_effects(inst);
        if (raises && inst != top && (effects & (PL_FX_WRITE | PL_FX_ESCAPE)))
            return false;
        if (inst->op != PL_OP_CHECK && !pl_raise_alike(in->ir, map, inst))
            return false;
        pl_accesses accesses = effects & PL_FX_WRITE ? pl_accesses_of(&in->aliases, inst) : (pl_accesses){0};
        for (int w = 0; w < accesses.count; w++)
            for (int r = 0; accesses.items[w].writes && r < inputs->count; r++)
                if (pl_may_alias(&in->aliases, accesses.items[w].buffer, inputs->items[r].buffer) &&
                    !(inst == top && write_is_harmless(in, map, load, &inputs->items[r], &accesses.items[w])))
                    return false;
    }
    return true;
}

/* The loads that count for the cost: all but those on the way to an error. */
static pl_values hot_loads(pl_ir *ir, const pl_value *map, const pl_values *loads)
{
    pl_values hot = {0};
    for (int k = 0; k < loads->count; k++) {
        const pl_value *at = pl_enclosing(loads->items[k]);
        while (at != pl_enclosing(map) && !(at->flags & PL_FLAG_COLD))
            at = pl_enclosing(at);
        if (at == pl_enclosing(map))
            PL_PUSH(ir->cx, hot, loads->items[k]);
    }
    return hot;
}

/* NULL, or why the map needs memory. */
static const char *obstacle(inliner *in, pl_value *map, const pl_values *loads)
{
    pl_accesses inputs = pl_accesses_of(&in->aliases, map);
    if (readers_of(in, map)->needs_memory)
        return "";
    for (int k = 0; k < inputs.count; k++)
        if (inputs.items[k].writes)
            return "";
    pl_values hot = hot_loads(in->ir, map, loads);
    if (pl_acts_outside(map) ||
        (pl_effects(map) & PL_FX_RAISE && (hot.count != 1 || !reads_every_element(map, hot.items[0]))))
        return "it can raise an exception, and is not read in full by one loop";
    if (!pays(in, map, &hot, inputs.count))
        return "its elements are read more than once";
    for (int k = 0; k < loads->count; k++)
        if (!inputs_survive(in, map, loads->items[k], &inputs))
            return "what it reads is overwritten before its elements are used";
    return NULL;
}

/* Runs a map's body for its errors alone. */
static void emit_checks_of(pl_ir *ir, pl_value *map)
{
    pl_value *loop = pl_emit_loop(ir, PL_OP_FOR, map->rank, NULL, map->args.items + map->rank);
    pl_cloner cloner = {.ir = ir};
    loop->flags = PL_FLAG_COLD;
    for (int axis = 0; axis < map->rank; axis++)
        pl_clone_bind(&cloner, map->params.items[axis], loop->params.items[axis]);
    pl_at_end(ir, loop->regions[0]);
    pl_clone_body(&cloner, map);
    pl_close(ir, loop, 0, NULL);
}

/* The condition under which a run of checks passes. Returns the last of them. Maps and allocations may stand among
 * them, since no check can depend on those. */
static pl_value *end_of_checks(pl_ir *ir, pl_value *check, const pl_value *end, pl_value **passes)
{
    pl_value *last = check;
    for (pl_value *inst = check; inst != end && (inst->op == PL_OP_CHECK || pl_is_allocation(inst));
         inst = inst->next) {
        if (inst->op == PL_OP_CHECK) {
            *passes = pl_and(ir, *passes, pl_arg(inst, 0));
            last = inst;
        }
    }
    return last;
}

/* The checks between a map and its reader would now raise first. So the map's errors are looked for if one fails. */
static void keep_errors_in_order(inliner *in, pl_value *map, pl_value *load)
{
    pl_ir *ir = in->ir;
    pl_value *top = pl_ancestor_in(load, map->parent);
    for (pl_value *inst = map->next; inst != top; inst = inst->next) {
        if (inst->op != PL_OP_CHECK || inst->flags & PL_FLAG_OVERFLOW)
            continue;
        pl_value *passes = pl_bool(ir, true);
        pl_at(ir, inst);
        inst = end_of_checks(ir, inst, top, &passes);
        pl_value *failing = pl_open_if(ir, pl_not(ir, passes));
        emit_checks_of(ir, map);
        pl_close(ir, failing, 0, NULL);
        PL_WALK (copy, failing)
            note_uses(in, copy);
    }
}

static void inline_at(inliner *in, pl_value *map, pl_value *load)
{
    pl_ir *ir = in->ir;
    pl_value *previous = load->prev;
    pl_cloner cloner = bound_to(ir, map, load);
    pl_at(ir, load);
    pl_values yielded = pl_clone_body(&cloner, map);
    load->forward = yielded.count ? yielded.items[0] : pl_constant(ir, load->type, 0);
    for (pl_value *inst = previous ? previous->next : load->parent->first; inst != load; inst = inst->next) {
        note_uses(in, inst);
        PL_WALK (inner, inst)
            note_uses(in, inner);
    }
    for (pl_value *at = pl_enclosing(load); at != pl_enclosing(map); at = pl_enclosing(at))
        if (pl_is_loop(at))
            pl_story_merge(ir, at, map);
    pl_unlink(load);
}

static pl_value *materialise(inliner *in, pl_value *map)
{
    pl_ir *ir = in->ir;
    pl_value **extents = map->args.items + map->rank;
    pl_after(ir, map);
    ir->loc = map->loc;
    pl_value *loop = pl_emit_loop(ir, PL_OP_PARFOR, map->rank, NULL, extents),
             *args[PL_MAX_RANK + 2] = {own_array(ir, map, map)};
    loop->flags = map->flags;
    loop->story = map->story;
    loop->regions[0] = map->regions[0];
    loop->regions[0]->owner = loop;
    loop->params = map->params;
    for (int axis = 0; axis < map->rank; axis++) {
        args[1 + axis] = loop->params.items[axis];
        args[1 + axis]->owner = loop;
    }
    for (int k = 0; k < map->exits.count; k++) {
        pl_value *exit = map->exits.items[k];
        args[1 + map->rank] = pl_arg(exit, 0);
        pl_at(ir, exit);
        pl_emit(ir, PL_OP_STORE, PL_VOID, 0, map->rank + 2, args);
        exit->owner = loop;
        exit->args.count = 0;
    }
    /* The map itself becomes the allocation, so that its users need not change. */
    pl_value *bytes = pl_dense_bytes(ir, (pl_type)map->imm, map->rank, extents);
    pl_set_args(ir, map, 1, &bytes);
    map->op = PL_OP_ALLOC;
    map->regions[0] = NULL;
    map->params = map->exits = (pl_values){0};
    map->imm = map->rank = map->flags = 0;
    map->story = NULL;
    return loop;
}

/* Inlines a map at all its readers, or else gives it memory and a parfor that fills it. */
static void settle(inliner *in, pl_value *map)
{
    pl_ir *ir = in->ir;
    pl_resolve_all(ir, map);
    /* Where the map's memory is in use, a store may stand between two loads of one element. */
    pl_values loads = readers_of(in, map)->needs_memory ? (pl_values){0} : live_loads(in, map);
    const char *why = obstacle(in, map, &loads);
    if (!why) {
        if (pl_effects(map) & PL_FX_RAISE)
            keep_errors_in_order(in, map, hot_loads(ir, map, &loads).items[0]);
        for (int k = 0; k < loads.count; k++)
            inline_at(in, map, loads.items[k]);
        pl_unlink(map);
        return;
    }
    pl_index_exits(ir, map);
    pl_value *loop = materialise(in, map);
    if (*why && map->loc)
        map->reason = pl_format(ir->cx, "the value on line %d is kept in memory: %s", pl_loc_user(map->loc)->line, why);
    pl_fuse_forward(&in->aliases, loop);
}

static void inline_in(inliner *in, pl_region *region)
{
    pl_guard_stack(in->ir->cx);
    for (pl_value *inst = region->last, *previous; inst; inst = previous) {
        previous = inst->prev;
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            inline_in(in, inst->regions[k]);
        if (inst->op == PL_OP_MAP)
            settle(in, inst);
    }
}

void pl_pass_inline_maps(pl_ir *ir, pl_value *func)
{
    inliner in = {ir, func, pl_aliases_of(ir, func)};
    PL_WALK (inst, func)
        note_uses(&in, inst);
    inline_in(&in, func->regions[0]);
    pl_resolve_all(ir, func);
}
