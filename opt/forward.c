/* Reuse: a load takes its value from an earlier load or store of the same element, and a check goes if the same
 * condition is already known to hold. A branch or loop that only computes takes its results from an earlier twin, so
 * that both indices of `h[bin(x)] = h[bin(x)] + 1` become one value.
 *
 * Safe because a remembered element is forgotten at anything that may write it, and at the head of a loop that
 * may. Stores are forwarded only once parfors are formed, since that hides the shape of an accumulation. */
#include "opt/passes.h"

enum { WINDOW = 96, TWINS = 16 };

typedef struct {
    pl_ir *ir;
    pl_aliases aliases;
    bool from_stores;
    pl_values available; /* accesses; NULL once forgotten */
    pl_values computed;  /* the same for constructs */
    pl_values facts;
    pl_map holds, reading;
} forwarder;

static void learn(forwarder *f, pl_value *condition)
{
    if (pl_map_get(&f->holds, condition))
        return;
    pl_guard_stack(f->ir->cx);
    pl_map_put(f->ir->cx, &f->holds, condition, condition);
    PL_PUSH(f->ir->cx, f->facts, condition);
    for (int k = 0; condition->op == PL_OP_AND && k < 2; k++)
        learn(f, pl_arg(condition, k));
}

static int window_start(const forwarder *f)
{
    return PL_MAX(f->available.count - WINDOW, 0);
}

static void forget_written(forwarder *f, pl_value *inst)
{
    if (!(f->available.count + f->computed.count) || !(pl_effects(inst) & PL_FX_WRITE))
        return;
    for (int k = 0; k < f->computed.count; k++)
        if (f->computed.items[k] && pl_map_get(&f->reading, f->computed.items[k]))
            f->computed.items[k] = NULL;
    pl_accesses accesses = pl_accesses_of(&f->aliases, inst);
    for (int k = 0; k < f->available.count; k++) {
        const pl_value *known = f->available.items[k];
        if (known && (k < window_start(f) || (pl_may_write(&f->aliases, &accesses, pl_arg(pl_arg(known, 0), 0)) &&
                                              !(pl_is_access(inst) && pl_never_meet(f->ir, inst, known)))))
            f->available.items[k] = NULL;
    }
}

static pl_value *known_value(const forwarder *f, const pl_value *load)
{
    for (int k = f->available.count - 1; k >= window_start(f); k--) {
        pl_value *known = f->available.items[k];
        if (known && pl_same_element(load, known))
            return known->op == PL_OP_LOAD ? known : pl_last_arg(known);
    }
    return NULL;
}

static bool only_computes(const pl_value *construct)
{
    for (const pl_value *inst = construct; inst; inst = pl_walk_next(construct, inst))
        if (inst->type == PL_BUF || inst->op == PL_OP_PARFOR || inst->op == PL_OP_SERVICE ||
            inst->flags & PL_FLAG_PROMISED || pl_own_effects(inst) & PL_FX_WRITE)
            return false;
    return !(pl_effects(construct) & PL_FX_ESCAPE);
}

static void reuse_results(forwarder *f, pl_value *construct)
{
    if (!construct->results.count || !only_computes(construct))
        return;
    for (int k = f->computed.count - 1; k >= PL_MAX(f->computed.count - TWINS, 0); k--) {
        pl_value *twin = f->computed.items[k];
        if (!twin || !pl_same_code(&(pl_cloner){.ir = f->ir}, twin, construct))
            continue;
        for (int r = 0; r < twin->results.count; r++)
            construct->results.items[r]->forward = twin->results.items[r];
        pl_unlink(construct);
        return;
    }
    if (pl_effects(construct) & PL_FX_READ)
        pl_map_put(f->ir->cx, &f->reading, construct, construct);
    PL_PUSH(f->ir->cx, f->computed, construct);
}

static void forward_region(forwarder *f, pl_region *region, pl_value *condition);

static void forward_inst(forwarder *f, pl_value *inst)
{
    pl_resolve_args(f->ir, inst);
    if (inst->op == PL_OP_CHECK && pl_map_get(&f->holds, pl_arg(inst, 0))) {
        pl_unlink(inst);
    } else if (inst->op == PL_OP_CHECK) {
        learn(f, pl_arg(inst, 0));
    } else if (inst->op == PL_OP_LOAD) {
        inst->forward = known_value(f, inst);
        if (inst->forward)
            pl_unlink(inst);
        else
            PL_PUSH(f->ir->cx, f->available, inst);
    } else if (inst->op == PL_OP_IF) {
        forward_region(f, inst->regions[0], pl_arg(inst, 0));
        forward_region(f, inst->regions[1], pl_not(f->ir, pl_arg(inst, 0)));
    } else if (inst->op == PL_OP_BLOCK) {
        forward_region(f, inst->regions[0], NULL);
    } else {
        forget_written(f, inst);
        if (inst->regions[0])
            forward_region(f, inst->regions[0], NULL);
        if (inst->op == PL_OP_STORE && f->from_stores)
            PL_PUSH(f->ir->cx, f->available, inst);
    }
    if (inst->regions[0] && !f->from_stores)
        reuse_results(f, inst);
}

static void forward_region(forwarder *f, pl_region *region, pl_value *condition)
{
    pl_guard_stack(f->ir->cx);
    int available = f->available.count, computed = f->computed.count, facts = f->facts.count;
    if (condition)
        learn(f, condition);
    PL_EACH_SAFE (inst, region)
        forward_inst(f, inst);
    f->available.count = available;
    f->computed.count = computed;
    while (f->facts.count > facts)
        pl_map_put(f->ir->cx, &f->holds, f->facts.items[--f->facts.count], NULL);
}

static void run(pl_ir *ir, pl_value *func, bool from_stores)
{
    forwarder f = {ir, pl_aliases_of(ir, func), from_stores};
    ir->epoch++;
    forward_region(&f, func->regions[0], NULL);
}

void pl_pass_reuse_loads(pl_ir *ir, pl_value *func)
{
    run(ir, func, false);
}

void pl_pass_forward_stores(pl_ir *ir, pl_value *func)
{
    run(ir, func, true);
}
