/* Removes whatever cannot be observed: unused loads, phis, loops and allocations, and stores that nothing reads.
 *
 * Everything starts out dead. What raises, writes visible memory or ends the function is live, and so is all that
 * it needs. A store to a fresh buffer becomes live only once that buffer is. */
#include "opt/passes.h"

typedef struct {
    pl_ir *ir;
    pl_value *root;      /* a function, or a construct of which everything outside is taken to be live */
    pl_map live, stores; /* stores: by allocation */
    pl_values pending;
} sweep;

static bool is_outside(const sweep *s, const pl_value *v)
{
    return s->root->parent && !pl_is_pure(v) && v != s->root && v->owner != s->root && !pl_is_within(v, s->root);
}

static void mark(sweep *s, pl_value *v)
{
    if (v && !pl_is_const(v) && !pl_map_get(&s->live, v) && !is_outside(s, v)) {
        pl_map_put(s->ir->cx, &s->live, v, v);
        PL_PUSH(s->ir->cx, s->pending, v);
    }
}

static void mark_all(sweep *s, int count, pl_value *const *values)
{
    for (int k = 0; k < count; k++)
        mark(s, values[k]);
}

static void visit_member(sweep *s, pl_value *v)
{
    mark(s, v->owner);
    if (!pl_is_phi(v) || v->owner->op == PL_OP_FUNC)
        return;
    pl_values incoming = pl_incoming(s->ir, v);
    mark_all(s, incoming.count, incoming.items);
    if (v->op == PL_OP_RESULT && pl_is_loop(v->owner))
        mark(s, pl_carried(v->owner, (int)v->imm));
    if (v->partner)
        mark(s, v->owner->params.items[v->imm + v->partner]);
}

static void visit(sweep *s, pl_value *v)
{
    if (v->op == PL_OP_PARAM || v->op == PL_OP_RESULT) {
        visit_member(s, v);
        return;
    }
    if (!pl_is_pure(v))
        mark(s, pl_enclosing(v));
    if (pl_is_loop(v)) {
        mark_all(s, 2 * v->rank, v->args.items);
        mark_all(s, pl_loop_test_count(v), v->args.items + v->args.count - pl_loop_test_count(v));
    } else if (v->op != PL_OP_EXIT || v->owner->op == PL_OP_FUNC || v->owner->op == PL_OP_MAP) {
        mark_all(s, v->args.count, v->args.items);
    }
    mark_all(s, v->regions[0] ? v->exits.count : 0, v->exits.items);
    const pl_values *stores = pl_map_get(&s->stores, v);
    if (stores)
        mark_all(s, stores->count, stores->items);
}

static void seed(sweep *s, pl_value *inst)
{
    pl_value *buffer = inst->op == PL_OP_STORE || inst->op == PL_OP_ACCUM ? pl_arg(pl_arg(inst, 0), 0) : NULL;
    if (buffer && !is_outside(s, buffer) &&
        (buffer->op == PL_OP_ALLOC || buffer->op == PL_OP_STACK || buffer->op == PL_OP_SCRATCH)) {
        pl_values *stores = pl_map_get(&s->stores, buffer);
        if (!stores)
            pl_map_put(s->ir->cx, &s->stores, buffer, stores = PL_NEW(s->ir->cx, pl_values, 1));
        PL_PUSH(s->ir->cx, *stores, inst);
    } else if (pl_own_effects(inst) & (PL_FX_WRITE | PL_FX_RAISE) || inst->op == PL_OP_LOOP ||
               inst->flags & (PL_FLAG_KERNEL | PL_FLAG_PREFETCH) || pl_is_users_prange(inst)) {
        mark(s, inst); /* a while loop may not end, and every prange is reported */
    }
}

static void remove_dead_phis(sweep *s, pl_value *construct)
{
    bool loop = pl_is_loop(construct);
    for (int k = (loop ? pl_carried_count(construct) : construct->results.count) - 1; k >= 0; k--)
        if (!pl_map_get(&s->live, loop ? pl_carried(construct, k) : construct->results.items[k]))
            pl_remove_phi(construct, k);
}

void pl_pass_remove_dead(pl_ir *ir, pl_value *func)
{
    sweep s = {ir, func};
    pl_index_exits(ir, func);
    mark(&s, func);
    if (func->parent)
        mark_all(&s, func->results.count, func->results.items);
    PL_WALK (inst, func)
        seed(&s, inst);
    while (s.pending.count)
        visit(&s, s.pending.items[--s.pending.count]);
    for (pl_value *inst = pl_walk_next(func, func), *next; inst; inst = next) {
        bool live = pl_map_get(&s.live, inst) || !inst->next;
        next = live ? pl_walk_next(func, inst) : pl_walk_skip(func, inst);
        if (!live)
            pl_unlink(inst);
        else if (inst->regions[0])
            remove_dead_phis(&s, inst);
    }
}
