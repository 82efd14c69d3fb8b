/* Runs loops over a selection, x[mask], as loops over x under the mask, so that the selection needs no memory.
 *
 *     s = x[mask]; for k in range(len(s)): total += s[k]    ->    for j: if mask[j]: total += x[j]
 *
 * Needs:  the front end's `selected` marks, and maps not yet inlined. A mark has two maps that are copies of the mask
 *         and of the source as they were, and the compacted array.
 * Leaves: no marks. Where a compacted array is no longer read, the code that made it is dead.
 * Safe because the k-th element is the source's at the k-th true flag, and the loops use k for nothing else. */
#include "parfor/passes.h"

enum { MAX_PASSES = 6, CHEAP = 5, MAX_DEPTH = 8 };

/* The selections by one mask. Their arrays, and the maps over them, are *compact*. */
typedef struct {
    pl_ir *ir;
    pl_value *first_mark, *flags, *count;
    pl_map full;   /* from the buffer of a compact array to a map over the whole mask with the same elements */
    pl_map marks;  /* by compacted buffer */
    pl_map needed; /* the compact buffers that must keep their memory */
    pl_values loops;
} group;

static pl_value *marked_array(const pl_value *mark)
{
    return pl_arg(mark, 2);
}

/* The instruction that gives a compacted array its length, which is that or zero if it were negative. */
static pl_value *counted_by(const pl_value *mark)
{
    const pl_value *length = pl_array_extent(marked_array(mark), 0);
    return length->op == PL_OP_MAX && pl_arg(length, 0)->op == PL_OP_LOAD ? pl_arg(length, 0) : NULL;
}

static bool is_intact(const pl_value *mark)
{
    const pl_value *flags = pl_arg(mark, 0);
    return flags->op == PL_OP_MAP && pl_arg(mark, 1)->op == PL_OP_MAP && flags->parent == mark->parent &&
           counted_by(mark);
}

static pl_value *buffer_of(const pl_value *access)
{
    return pl_arg(pl_arg(access, 0), 0);
}

static bool is_written_between(pl_aliases *aliases, pl_value *buffer, pl_value *from, const pl_value *to)
{
    for (pl_value *inst = from; inst != to; inst = inst->next) {
        if (!inst)
            return true;
        pl_accesses accesses = pl_effects(inst) & PL_FX_WRITE ? pl_accesses_of(aliases, inst) : (pl_accesses){0};
        if (pl_may_write(aliases, &accesses, buffer))
            return true;
    }
    return false;
}

/* Whether two maps of one region, `a` first, have the same elements when `end` is reached. */
static bool are_alike(pl_aliases *aliases, pl_value *a, pl_value *b, const pl_value *end, int depth)
{
    pl_ir *ir = aliases->ir;
    if (a->op != PL_OP_MAP || b->op != PL_OP_MAP || a->parent != b->parent || depth == MAX_DEPTH ||
        pl_effects(a) & PL_FX_WRITE || pl_contains_op(a, PL_OP_SERVICE) || is_written_between(aliases, a, a, end) ||
        is_written_between(aliases, b, b, end))
        return false;
    pl_values ours = pl_collect(ir, a, PL_OP_LOAD), theirs = pl_collect(ir, b, PL_OP_LOAD);
    pl_cloner pairs = {.ir = ir};
    for (int k = 0; k < ours.count && ours.count == theirs.count; k++) {
        pl_value *x = buffer_of(ours.items[k]), *y = buffer_of(theirs.items[k]);
        if (x == y ? is_written_between(aliases, x, a, b) : !are_alike(aliases, x, y, end, depth + 1))
            return false;
        pl_clone_bind(&pairs, y, x);
    }
    return pl_same_code(&pairs, a, b);
}

/* Gives later selections by an equal mask the same count, so that their shapes are known to match. */
static void gather_marks(group *g, pl_aliases *aliases)
{
    for (pl_value *mark = g->first_mark; mark; mark = mark->next) {
        if (mark->op != PL_OP_SELECTED || !is_intact(mark) ||
            (mark != g->first_mark && !are_alike(aliases, g->flags, pl_arg(mark, 0), mark, 0)))
            continue;
        if (mark != g->first_mark)
            counted_by(mark)->forward = counted_by(g->first_mark);
        pl_map_put(g->ir->cx, &g->full, pl_arg(marked_array(mark), 0), pl_arg(mark, 1));
        pl_map_put(g->ir->cx, &g->marks, pl_arg(marked_array(mark), 0), mark);
    }
    pl_resolve_all(g->ir, pl_enclosing(g->first_mark));
}

static bool reads_own_element(const group *g, const pl_value *inst, const pl_value *loop)
{
    if (inst->op != PL_OP_LOAD || inst->args.count != 2 || pl_arg(inst, 1) != loop->params.items[0])
        return false;
    pl_value *buffer = buffer_of(inst), *count = g->count;
    const pl_value *full = pl_map_get(&g->full, buffer);
    return full && !pl_map_get(&g->needed, buffer) &&
           pl_arg(inst, 0) == pl_array(g->ir, (pl_type)full->imm, buffer, pl_int(g->ir, 0), 1, &count, NULL);
}

static bool can_widen_to_mask(const group *g, const pl_value *loop)
{
    bool reads = false;
    PL_WALK (inst, loop) {
        bool own = reads_own_element(g, inst, loop);
        reads |= own;
        for (int k = 0; !own && k < inst->args.count; k++)
            if (pl_mentions(g->ir, pl_arg(inst, k), loop->params.items[0]))
                return false;
    }
    return reads && !pl_map_get(&g->needed, loop) && (loop->op != PL_OP_MAP || !(pl_effects(loop) & PL_FX_WRITE));
}

static void need_buffers_in(group *g, pl_value *v)
{
    pl_guard_stack(g->ir->cx);
    if (pl_map_get(&g->full, v))
        pl_map_put(g->ir->cx, &g->needed, v, v);
    for (int k = 0; pl_is_pure(v) && (v->op == PL_OP_ARRAY || v->type == PL_BUF) && k < v->args.count; k++)
        need_buffers_in(g, pl_arg(v, k));
}

/* Whether an instruction marks a selection, or fills its array before the mark. */
static bool is_compaction(const group *g, const pl_value *inst)
{
    const pl_value *mark = inst->op == PL_OP_STORE ? pl_map_get(&g->marks, buffer_of(inst)) : NULL;
    for (const pl_value *at = mark ? pl_ancestor_in((pl_value *)inst, mark->parent) : NULL; at; at = at->next)
        if (at == mark)
            return true;
    return inst->op == PL_OP_SELECTED;
}

/* Finds the loops that can change, as far as `needed` is known, and adds to it all that any other instruction uses.
 * One inside another loop might run many times, so it had better keep to the selected elements. */
static void survey(group *g)
{
    pl_value *owner = pl_enclosing(g->first_mark), *loop = NULL;
    g->loops.count = 0;
    for (pl_value *inst = g->first_mark; inst; inst = pl_walk_next(owner, inst)) {
        loop = loop && pl_is_within(inst, loop) ? loop : NULL;
        if (!loop && pl_is_loop(inst)) {
            loop = inst;
            if (loop->rank == 1 && pl_is(pl_loop_low(loop, 0), 0) && pl_loop_high(loop, 0) == g->count &&
                can_widen_to_mask(g, loop))
                PL_PUSH(g->ir->cx, g->loops, loop);
            if (loop->op == PL_OP_MAP && pl_values_find(&g->loops, loop) >= 0)
                pl_map_put(g->ir->cx, &g->full, loop, loop); /* until it has its twin */
            else if (pl_map_get(&g->full, loop))
                pl_map_put(g->ir->cx, &g->needed, loop, loop);
        }
        bool changes = loop && g->loops.count && g->loops.items[g->loops.count - 1] == loop;
        for (int k = 0;
             !is_compaction(g, inst) && !(changes && reads_own_element(g, inst, loop)) && k < inst->args.count; k++)
            need_buffers_in(g, pl_arg(inst, k));
    }
}

static pl_value *load_at(pl_ir *ir, pl_value *map, const pl_value *loop)
{
    pl_value *args[1 + PL_MAX_RANK] = {
        pl_array(ir, (pl_type)map->imm, map, pl_int(ir, 0), map->rank, map->args.items + map->rank, NULL)};
    for (int axis = 0; axis < map->rank; axis++)
        args[1 + axis] = loop->params.items[axis];
    return pl_emit(ir, PL_OP_LOAD, (pl_type)map->imm, 0, 1 + map->rank, args);
}

/* A map that only does a little arithmetic may as well do it for all elements. */
static bool needs_the_mask(const group *g, pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op != PL_OP_EXIT && !reads_own_element(g, inst, loop))
            return true;
    return loop->op != PL_OP_MAP || pl_body_cost(g->ir, loop) > CHEAP;
}

static void fill_body(group *g, pl_value *old, pl_value *new)
{
    pl_ir *ir = g->ir;
    pl_cloner cloner = {.ir = ir};
    pl_clone_bind(&cloner, old->params.items[0], new->params.items[0]);
    for (int k = 0; k < pl_carried_count(old); k++)
        pl_clone_bind(&cloner, pl_carried(old, k), pl_carried(new, k));
    pl_values values = pl_clone_body(&cloner, old), loads = pl_collect(ir, old, PL_OP_LOAD);
    pl_value *exit = pl_emit_exit(ir, ir->region->owner, values.count, values.items);
    for (int k = 0; k < loads.count; k++) {
        if (!reads_own_element(g, loads.items[k], old))
            continue;
        pl_value *copy = pl_clone_value(&cloner, loads.items[k]);
        pl_at(ir, copy);
        copy->forward = load_at(ir, pl_map_get(&g->full, buffer_of(loads.items[k])), new);
        pl_unlink(copy);
    }
    pl_after(ir, pl_enclosing(exit));
}

static pl_value *emit_over_mask(group *g, pl_op op)
{
    return pl_emit_loop(g->ir, op, g->flags->rank, NULL, g->flags->args.items + g->flags->rank);
}

static void widen_to_mask(group *g, pl_value *old)
{
    pl_ir *ir = g->ir;
    pl_at(ir, old);
    ir->loc = old->loc;
    pl_value *new = emit_over_mask(g, old->op);
    new->flags = old->flags;
    new->imm = old->imm;
    for (int k = 0; k < pl_carried_count(old); k++) {
        pl_value *param = pl_add_carried_like(ir, new, pl_carried_start(old, k), pl_carried(old, k));
        param->name = pl_carried(old, k)->name;
        old->results.items[k]->forward = new->results.items[k];
    }
    pl_at_end(ir, new->regions[0]);
    pl_value *branch = pl_open_if(ir, needs_the_mask(g, old) ? load_at(ir, g->flags, new) : pl_bool(ir, true));
    pl_value *unchanged = branch->regions[1]->last;
    if (old->op == PL_OP_MAP)
        PL_PUSH(ir->cx, unchanged->args, pl_constant(ir, (pl_type)old->imm, 0));
    for (int k = 0; k < pl_carried_count(new); k++)
        PL_PUSH(ir->cx, unchanged->args, pl_carried(new, k));
    for (int k = 0; k < unchanged->args.count; k++)
        pl_add_result(ir, branch, pl_arg(unchanged, k)->type);
    fill_body(g, old, new);
    pl_emit_exit(ir, new, branch->results.count, branch->results.items);
    if (old->op == PL_OP_MAP)
        pl_map_put(ir->cx, &g->full, old, new);
    pl_unlink(old);
    pl_resolve_all(ir, new);
}

/* The compaction's own count would keep it alive, and this one can fuse with the loops that need it. */
static void count_flags(group *g)
{
    pl_ir *ir = g->ir;
    pl_after(ir, g->flags);
    pl_value *loop = emit_over_mask(g, PL_OP_FOR), *running = pl_add_carried(ir, loop, pl_int(ir, 0));
    loop->flags = g->flags->flags | PL_FLAG_PROMISED;
    pl_at_end(ir, loop->regions[0]);
    pl_close(ir, loop, PL_ARGS(pl_add(ir, running, pl_convert(ir, load_at(ir, g->flags, loop), PL_I64))));
    counted_by(g->first_mark)->forward = loop->results.items[0];
}

static void fuse_group(pl_aliases *aliases, pl_value *mark)
{
    pl_ir *ir = aliases->ir;
    pl_value *owner = pl_enclosing(mark);
    group g = {ir, mark, pl_arg(mark, 0), pl_array_extent(marked_array(mark), 0)};
    gather_marks(&g, aliases);
    for (int known = -1; known != g.needed.count;) {
        known = g.needed.count;
        survey(&g);
    }
    int passes = 0;
    for (int k = 0; k < g.loops.count; k++)
        passes += g.loops.items[k]->op != PL_OP_MAP;
    for (int k = 0; passes <= MAX_PASSES && k < g.loops.count; k++)
        widen_to_mask(&g, g.loops.items[k]);
    if (!g.needed.count && passes <= MAX_PASSES)
        count_flags(&g);
    for (pl_value *inst = mark, *next; inst; inst = next) {
        next = inst->next;
        if (inst->op == PL_OP_SELECTED && pl_map_get(&g.full, pl_arg(marked_array(inst), 0)))
            pl_unlink(inst);
    }
    pl_resolve_all(ir, owner);
}

void pl_pass_fuse_selections(pl_ir *ir, pl_value *func)
{
    for (pl_value *mark = pl_walk_next(func, func), *before; mark; mark = pl_walk_next(func, mark)) {
        if (mark->op != PL_OP_SELECTED)
            continue;
        before = mark->prev ?: pl_enclosing(mark);
        pl_aliases aliases = pl_aliases_of(ir, func);
        if (is_intact(mark))
            fuse_group(&aliases, mark);
        else
            pl_unlink(mark);
        mark = before;
    }
}
