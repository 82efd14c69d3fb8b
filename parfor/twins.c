/* Twins: carried values that follow another one through a loop, branch for branch.
 *
 * A running value passes through phis, selects and operations, which together are its web. Each member of the web gets
 * a twin of the same shape, so a twin can count, stamp or scale exactly the steps that the original takes. */
#include <string.h>

#include "parfor/conflicts.h"

typedef struct {
    pl_ir *ir;
    const pl_value *loop;
    const pl_values *web;
    const pl_twins *twins;
    pl_map made; /* by member: its twins, side by side */
} twinner;

static pl_value *const *twins_of(twinner *t, pl_value *v);

/* Gives the phi's construct more phis, and returns the position of the first. */
static int add_phis(twinner *t, pl_value *owner, int k)
{
    pl_ir *ir = t->ir;
    int count = t->twins->count, first = pl_is_loop(owner) ? pl_carried_count(owner) : owner->results.count;
    for (int n = 0; n < count; n++) {
        pl_value *start = t->twins->starts[n];
        if (pl_is_loop(owner))
            pl_add_carried(ir, owner, start);
        else
            pl_add_result(ir, owner, start->type);
        for (int e = 0; e < owner->exits.count; e++)
            PL_PUSH(ir->cx, owner->exits.items[e]->args, start);
    }
    size_t bytes = sizeof(pl_value *) * (size_t)count;
    if (pl_is_loop(owner))
        pl_map_put(ir->cx, &t->made, pl_carried(owner, k),
                   pl_copy(ir->cx, owner->params.items + owner->rank + first, bytes));
    if (owner->op != PL_OP_LOOP)
        pl_map_put(ir->cx, &t->made, owner->results.items[k], pl_copy(ir->cx, owner->results.items + first, bytes));
    return first;
}

static void twin_phi(twinner *t, const pl_value *phi)
{
    pl_value *owner = phi->owner;
    int k = (int)phi->imm - (phi->op == PL_OP_PARAM ? owner->rank : 0), first = add_phis(t, owner, k);
    size_t bytes = sizeof(pl_value *) * (size_t)t->twins->count;
    for (int e = 0; e < owner->exits.count; e++) {
        pl_value *const *incoming = twins_of(t, pl_arg(owner->exits.items[e], k));
        memcpy(owner->exits.items[e]->args.items + first, incoming, bytes);
    }
    if (pl_is_loop(owner) && owner != t->loop) {
        pl_value *const *starts = twins_of(t, pl_carried_start(owner, k));
        memcpy(&owner->args.items[2 * owner->rank + first], starts, bytes);
    }
}

static pl_value *const *twins_of(twinner *t, pl_value *v)
{
    pl_guard_stack(t->ir->cx);
    pl_value **made = pl_map_get(&t->made, v);
    if (made || pl_values_find(t->web, v) < 0)
        return made ? made : t->twins->assigned;
    if (!pl_is_pure(v)) {
        twin_phi(t, v);
        return pl_map_get(&t->made, v);
    }
    made = PL_NEW(t->ir->cx, pl_value *, t->twins->count);
    if (v->op == PL_OP_SELECT) {
        pl_value *const *yes = twins_of(t, pl_arg(v, 1)), *const *no = twins_of(t, pl_arg(v, 2));
        for (int n = 0; n < t->twins->count; n++)
            made[n] = pl_select(t->ir, pl_arg(v, 0), yes[n], no[n]);
    } else {
        int running = pl_values_find(t->web, pl_arg(v, 0)) < 0;
        memcpy(made, twins_of(t, pl_arg(v, running)), sizeof *made * (size_t)t->twins->count);
        t->twins->step(t->ir, v, pl_arg(v, !running), made);
    }
    pl_map_put(t->ir->cx, &t->made, v, made);
    return made;
}

int pl_add_twins(pl_ir *ir, pl_value *loop, const pl_values *web, const pl_twins *twins)
{
    PL_ASSERT(ir->cx, web->count && web->items[0]->owner == loop && twins->count <= PL_MAX_TWINS);
    twinner t = {ir, loop, web, twins};
    return (int)twins_of(&t, web->items[0])[0]->imm - loop->rank;
}
