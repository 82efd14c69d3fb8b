/* Questions about the structure of the IR: what lies inside what, where values flow, and what code can do. */
#include "ir/ir.h"

/* The next instruction that is not inside `inst`. From the end of an if's first arm, that is the start of its second.
 */
pl_value *pl_walk_skip(const pl_value *root, const pl_value *inst)
{
    for (; inst != root; inst = inst->parent->owner) {
        if (inst->next)
            return inst->next;
        const pl_region *second = inst->parent->owner->regions[1];
        if (second && second != inst->parent && second->first)
            return second->first;
    }
    return NULL;
}

pl_value *pl_walk_next(const pl_value *root, const pl_value *inst)
{
    for (int k = 0; k < 2; k++)
        if (inst->regions[k] && inst->regions[k]->first)
            return inst->regions[k]->first;
    return pl_walk_skip(root, inst);
}

pl_values pl_collect(pl_ir *ir, const pl_value *root, pl_op op)
{
    pl_values found = {0};
    PL_WALK (inst, root)
        if (inst->op == op)
            PL_PUSH(ir->cx, found, inst);
    return found;
}

bool pl_contains_op(const pl_value *root, pl_op op)
{
    PL_WALK (inst, root)
        if (inst->op == op)
            return true;
    return false;
}

bool pl_contains_loop(const pl_value *root)
{
    PL_WALK (inst, root)
        if (pl_is_loop(inst))
            return true;
    return false;
}

bool pl_is_within(const pl_value *v, const pl_value *root)
{
    const pl_value *at = v->op == PL_OP_PARAM ? v->owner : pl_enclosing(v->op == PL_OP_RESULT ? v->owner : v);
    while (at && at != root)
        at = pl_enclosing(at);
    return at != NULL;
}

pl_value *pl_ancestor_in(pl_value *inst, const pl_region *region)
{
    while (inst && inst->parent != region)
        inst = pl_enclosing(inst);
    return inst;
}

pl_value *pl_enclosing_op(const pl_value *inst, pl_op op)
{
    pl_value *at = pl_enclosing(inst);
    while (at && at->op != op)
        at = pl_enclosing(at);
    return at;
}

/* Fills in `exits` for `root` and each construct inside it. */
void pl_index_exits(pl_ir *ir, pl_value *root)
{
    root->exits.count = 0;
    PL_WALK (inst, root) {
        inst->exits.count = 0;
        if (inst->op == PL_OP_EXIT && (inst->owner == root || !root->parent || pl_is_within(inst->owner, root)))
            PL_PUSH(ir->cx, inst->owner->exits, inst);
    }
}

/* The results of a call or a launch are not phis. */
bool pl_is_phi(const pl_value *v)
{
    if (v->op == PL_OP_RESULT)
        return v->owner->regions[0] != NULL;
    return v->op == PL_OP_PARAM && pl_is_loop(v->owner) && !pl_is_index(v);
}

pl_value *pl_receiver(const pl_value *inst, int k)
{
    const pl_value *target = inst->op == PL_OP_EXIT ? inst->owner : pl_is_loop(inst) ? inst : NULL;
    k -= target == inst ? 2 * inst->rank : 0;
    if (!target || k < 0 || k >= (pl_is_loop(target) ? pl_carried_count(target) : target->results.count))
        return NULL;
    return pl_is_loop(target) ? pl_carried(target, k) : target->results.items[k];
}

pl_values pl_incoming(pl_ir *ir, const pl_value *phi)
{
    PL_ASSERT(ir->cx, pl_is_phi(phi));
    const pl_value *owner = phi->owner;
    int k = (int)phi->imm - (phi->op == PL_OP_PARAM ? owner->rank : 0);
    pl_values incoming = {0};
    if (pl_is_loop(owner))
        PL_PUSH(ir->cx, incoming, pl_carried_start(owner, k));
    for (int e = 0; e < owner->exits.count; e++)
        PL_PUSH(ir->cx, incoming, pl_arg(owner->exits.items[e], k));
    return incoming;
}

int pl_own_effects(const pl_value *inst)
{
    return inst->op == PL_OP_SERVICE ? pl_services[inst->imm].effects : pl_ops[inst->op].effects;
}

int pl_effects(const pl_value *inst)
{
    int effects = pl_own_effects(inst) | (inst->op == PL_OP_EXIT ? PL_FX_ESCAPE : 0);
    PL_WALK (inner, inst) {
        effects |= pl_own_effects(inner) & ~PL_FX_ENDS;
        if (inner->op == PL_OP_EXIT && inner->owner != inst && !pl_is_within(inner->owner, inst))
            effects |= PL_FX_ESCAPE;
    }
    return effects;
}

int pl_values_find(const pl_values *values, const pl_value *v)
{
    for (int k = 0; k < values->count; k++)
        if (values->items[k] == v)
            return k;
    return -1;
}

/* `known` maps a value that varies to itself, and one that does not to the root. */
bool pl_varies(pl_scope *scope, const pl_value *v)
{
    if (!pl_is_pure(v))
        return pl_is_within(v, scope->root);
    if (!v->args.count)
        return false;
    const void *known = pl_map_get(&scope->known, v);
    if (known)
        return known == v;
    pl_guard_stack(scope->ir->cx);
    bool varies = false;
    for (int k = 0; k < v->args.count && !varies; k++)
        varies = pl_varies(scope, pl_arg(v, k));
    pl_map_put(scope->ir->cx, &scope->known, v, varies ? v : scope->root);
    return varies;
}
