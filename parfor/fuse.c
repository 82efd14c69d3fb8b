/* Fusion of parfors over the same index space: the earlier loop sinks down to the later one and joins it.
 *
 * Safe if the earlier loop commutes with everything that it passes, and any element that both loops touch, with
 * one of them writing, is touched in the same iteration of each. A refusal is noted for the report. */
#include "parfor/passes.h"

enum { MAX_DISTANCE = 200, MAX_ACCESSES = 96 };

typedef struct {
    pl_ir *ir;
    pl_aliases *aliases;
    pl_value *loop;
    pl_accesses accesses;
    int effects;
    bool observable; /* its writes outlive an exception */
} candidate;

static bool uses_results(const candidate *c, pl_value *inst)
{
    for (int r = 0; r < c->loop->results.count; r++) {
        for (const pl_value *user = inst; user; user = pl_walk_next(inst, user))
            for (int k = 0; k < user->args.count; k++)
                if (pl_mentions(c->ir, pl_resolve(c->ir, pl_arg(user, k)), c->loop->results.items[r]))
                    return true;
    }
    return false;
}

/* Whether the candidate may move from before an instruction to after it. */
static bool can_pass(const candidate *c, pl_value *inst)
{
    int effects = pl_effects(inst);
    if (effects & (PL_FX_ESCAPE | PL_FX_ENDS) || pl_acts_outside(inst) || uses_results(c, inst))
        return false;
    if (effects & PL_FX_RAISE && (c->observable || c->effects & PL_FX_RAISE))
        return false;
    for (int k = 0; inst->op == PL_OP_SERVICE && k < inst->args.count; k++)
        if (pl_arg(inst, k)->type == PL_BUF)
            return false;
    pl_accesses others = pl_accesses_of(c->aliases, inst);
    if (c->effects & PL_FX_RAISE && pl_writes_visibly(c->aliases, &others))
        return false;
    for (int i = 0; i < c->accesses.count; i++)
        for (int j = 0; j < others.count; j++)
            if (pl_may_clash(c->aliases, &c->accesses.items[i], &others.items[j]))
                return false;
    return true;
}

static bool same_space(const pl_value *a, const pl_value *b)
{
    if (b->op != PL_OP_PARFOR || a->rank != b->rank || (a->flags ^ b->flags) & PL_FLAG_THREADED)
        return false;
    for (int k = 0; k < 2 * a->rank; k++)
        if (pl_arg(a, k) != pl_arg(b, k))
            return false;
    return true;
}

/* Whether two accesses, one in each loop, can reach one element only in equal iterations. */
static bool meet_in_step(const candidate *c, pl_value *later, const pl_access *a, const pl_access *b)
{
    if (!a->array || a->array != b->array)
        return false;
    pl_scope own = {.ir = c->ir, .root = c->loop}, scope = {.ir = c->ir, .root = later};
    pl_cloner cloner = {.ir = c->ir};
    for (int axis = 0; axis < later->rank; axis++)
        pl_clone_bind(&cloner, c->loop->params.items[axis], later->params.items[axis]);
    pl_value moved = *a->inst;
    pl_set_args(c->ir, &moved, moved.args.count, moved.args.items);
    for (int k = 1; k <= pl_array_rank(a->array); k++) {
        moved.args.items[k] = pl_clone_value(&cloner, pl_arg(&moved, k));
        if (pl_varies(&own, pl_arg(&moved, k))) /* it says nothing about the iteration, and neither does this */
            moved.args.items[k] = pl_binary(c->ir, PL_OP_XOR, later->params.items[0], pl_int(c->ir, 1));
    }
    return !pl_varies(&own, a->array) && pl_is_plainly_apart(&scope, &moved, b->inst);
}

/* NULL, or why the loops must stay apart. */
static const char *obstacle(const candidate *c, pl_value *later)
{
    pl_accesses others = pl_accesses_of(c->aliases, later);
    if (uses_results(c, later))
        return "it needs this loop's result";
    if (!pl_is(*pl_parfor_ordered(later), 0) || pl_acts_outside(later) || pl_contains_op(later, PL_OP_SERVICE))
        return "it may have to run in order or on the host";
    if (pl_contains_loop(c->loop) && pl_contains_loop(later) && !(c->loop->flags & later->flags & PL_FLAG_LIBRARY))
        return "both have inner loops, which run better apart";
    if (!pl_raise_alike(c->ir, c->loop, later))
        return "both can raise, and the earlier one's exception must come first";
    if (c->accesses.count + others.count > MAX_ACCESSES)
        return "together they would touch too many arrays";
    for (int i = 0; i < c->accesses.count; i++)
        for (int j = 0; j < others.count; j++)
            if (pl_may_clash(c->aliases, &c->accesses.items[i], &others.items[j]) &&
                !meet_in_step(c, later, &c->accesses.items[i], &others.items[j]))
                return "it touches elements that other iterations of this loop do";
    return NULL;
}

/* The earlier body goes first in the later loop, which takes over its carried values. */
static void merge(pl_ir *ir, pl_value *earlier, pl_value *later)
{
    PL_ASSERT(ir->cx, earlier->op == PL_OP_PARFOR && same_space(earlier, later));
    pl_index_exits(ir, earlier);
    pl_index_exits(ir, later);
    pl_at(ir, later->regions[0]->first);
    pl_value *block = pl_emit(ir, PL_OP_BLOCK, PL_VOID, 0, 0, NULL);
    block->regions[0] = earlier->regions[0];
    block->regions[0]->owner = block;
    for (int axis = 0; axis < later->rank; axis++)
        earlier->params.items[axis]->forward = later->params.items[axis];
    for (int e = 0; e < earlier->exits.count; e++)
        earlier->exits.items[e]->owner = block;
    for (int k = 0; k < pl_carried_count(earlier); k++) {
        pl_value *old = pl_carried(earlier, k);
        pl_value *param = pl_add_carried_like(ir, later, pl_carried_start(earlier, k), old);
        old->forward = param;
        earlier->results.items[k]->forward = later->results.items[later->results.count - 1];
        pl_value *next = pl_add_result(ir, block, old->type);
        for (int e = 0; e < later->exits.count; e++)
            PL_PUSH(ir->cx, later->exits.items[e]->args, next);
    }
    if (!block->results.count && earlier->exits.count == 1 && earlier->exits.items[0] == block->regions[0]->last) {
        pl_at(ir, block);
        pl_move_body(ir, block->regions[0]);
        pl_unlink(block);
    }
    *pl_parfor_contended(later) = pl_or(ir, *pl_parfor_contended(later), *pl_parfor_contended(earlier));
    pl_story_merge(ir, later, earlier);
    later->flags =
        ((later->flags | earlier->flags) & ~PL_FLAG_LIBRARY) | (later->flags & earlier->flags & PL_FLAG_LIBRARY);
    pl_unlink(earlier);
    pl_resolve_all(ir, later);
}

bool pl_fuse_forward(pl_aliases *aliases, pl_value *loop)
{
    pl_ir *ir = aliases->ir;
    if (!pl_is(*pl_parfor_ordered(loop), 0) || pl_acts_outside(loop) || pl_contains_op(loop, PL_OP_SERVICE))
        return false;
    pl_resolve_all(ir, loop);
    candidate c = {ir, aliases, loop, pl_accesses_of(aliases, loop), pl_effects(loop)};
    c.observable = pl_writes_visibly(aliases, &c.accesses);
    int distance = 0;
    for (pl_value *inst = loop->next; inst && distance < MAX_DISTANCE; inst = inst->next, distance++) {
        pl_resolve_args(ir, inst);
        const char *why = same_space(loop, inst) ? obstacle(&c, inst) : "";
        if (!why) {
            merge(ir, loop, inst);
            return true;
        }
        if (can_pass(&c, inst))
            continue;
        if (*why && inst->loc && pl_loc_user(inst->loc)->line != pl_loc_user(loop->loc)->line)
            pl_story_note(ir, loop, pl_format(ir->cx, "not fused with line %d: %s", pl_loc_user(inst->loc)->line, why));
        break;
    }
    return false;
}

/* From the last loop to the first, so that a chain gathers in its last loop. */
static void fuse_in(pl_aliases *aliases, pl_region *region)
{
    pl_guard_stack(aliases->ir->cx);
    for (pl_value *inst = region->last, *previous; inst; inst = previous) {
        previous = inst->prev;
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            fuse_in(aliases, inst->regions[k]);
        if (inst->op == PL_OP_PARFOR)
            pl_fuse_forward(aliases, inst);
    }
}

void pl_pass_fuse(pl_ir *ir, pl_value *func)
{
    pl_aliases aliases = pl_aliases_of(ir, func);
    fuse_in(&aliases, func->regions[0]);
    pl_resolve_all(ir, func);
}
