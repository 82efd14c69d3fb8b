/* Keeps an element in a carried value while a loop updates it.
 *
 *     for k: c[i, j] = f(c[i, j], k)    ->    if the loop runs: x = c[i, j]; for k: x = f(x, k); c[i, j] = x
 *
 * Needs:  stores forwarded, so that the loop loads the element once.
 * Safe because nothing else in the loop can reach that element, and the loop can neither raise nor be left early. */
#include "opt/passes.h"

/* The load and the store of an element that every iteration updates, and that nothing else touches. */
static bool find_pair(pl_aliases *aliases, pl_value *loop, pl_value *store, pl_value **load)
{
    pl_scope scope = {.ir = aliases->ir, .root = loop};
    for (int k = 0; k < store->args.count - 1; k++)
        if (pl_varies(&scope, pl_arg(store, k)))
            return false;
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    *load = NULL;
    for (const pl_access *a = accesses.items; a < accesses.items + accesses.count; a++) {
        if (a->inst == store || !pl_may_alias(aliases, a->buffer, pl_arg(pl_arg(store, 0), 0)) ||
            (a->array && pl_never_meet(aliases->ir, a->inst, store)))
            continue;
        if (*load || a->inst->op != PL_OP_LOAD || a->inst->parent != store->parent || !pl_same_element(a->inst, store))
            return false;
        *load = a->inst;
    }
    for (const pl_value *before = store; *load && before; before = before->prev)
        if (before == *load)
            return true;
    return false;
}

static void keep(pl_ir *ir, pl_value *loop, pl_value *load, pl_value *store)
{
    pl_at(ir, loop);
    load->forward = pl_add_carried(ir, loop, pl_clone_inst(&(pl_cloner){.ir = ir}, load));
    PL_PUSH(ir->cx, loop->regions[0]->last->args, pl_last_arg(store));
    store->args.items[store->args.count - 1] = loop->results.items[loop->results.count - 1];
    pl_unlink(load);
    pl_unlink(store);
    pl_after(ir, loop);
    pl_insert(ir, store);
    pl_resolve_all(ir, loop);
}

static void keep_in(pl_aliases *aliases, pl_value *loop)
{
    pl_ir *ir = aliases->ir;
    pl_value *load, *runs = pl_binary(ir, PL_OP_LT, pl_loop_low(loop, 0), pl_loop_high(loop, 0));
    pl_index_exits(ir, loop);
    if (loop->exits.count != 1 || loop->exits.items[0] != loop->regions[0]->last ||
        pl_effects(loop) & (PL_FX_RAISE | PL_FX_ESCAPE))
        return;
    PL_EACH_SAFE (inst, loop->regions[0]) {
        if (inst->op != PL_OP_STORE || !find_pair(aliases, loop, inst, &load))
            continue;
        if (!pl_is(runs, 1))
            pl_wrap_in_if(ir, loop, runs, loop->args.items + 2);
        runs = pl_bool(ir, true);
        keep(ir, loop, load, inst);
    }
}

void pl_pass_keep_in_registers(pl_ir *ir, pl_value *func)
{
    enum { MAX_BODY_COST = 400 }; /* each store is compared with all accesses */
    pl_aliases aliases = pl_aliases_of(ir, func);
    pl_values loops = pl_collect(ir, func, PL_OP_FOR);
    for (int k = loops.count - 1; k >= 0; k--) {
        pl_value *loop = loops.items[k];
        if (loop->rank == 1 && !(loop->flags & PL_FLAG_COLD) && pl_body_cost(ir, loop) <= MAX_BODY_COST)
            keep_in(&aliases, loop);
    }
}
