/* Prepares the array statements inside a trial to be treated as one nest.
 *
 * Two slices that are added have equal extents, unless one of them is 1. The compiler cannot know which, so their loops
 * and temporaries differ in size. A trial may simply require that they are equal. */
#include "parfor/schedule/schedule.h"

typedef struct {
    pl_trial *trial;
    pl_scope scope;
    pl_cloner equal; /* from an extent to the one that stands for it */
    pl_values replaced;
    pl_map seen;
} unifier;

static pl_value *representative(const unifier *u, pl_value *v)
{
    for (pl_value *next; (next = pl_map_get(&u->equal.map, v));)
        v = next;
    return v;
}

static void equate(unifier *u, pl_value *a, pl_value *b)
{
    pl_ir *ir = u->trial->ir;
    a = representative(u, a->op == PL_OP_COMMON ? pl_arg(a, 0) : a);
    b = representative(u, b->op == PL_OP_COMMON ? pl_arg(b, 0) : b);
    pl_value *older = pl_is_const(b) || (!pl_is_const(a) && b->id < a->id) ? b : a, *newer = older == a ? b : a;
    if (a == b || pl_is_const(newer) || pl_varies(&u->scope, a) || pl_varies(&u->scope, b))
        return;
    u->trial->condition = pl_and(ir, u->trial->condition, pl_binary(ir, PL_OP_EQ, a, b));
    pl_clone_bind(&u->equal, newer, older);
    PL_PUSH(ir->cx, u->replaced, newer);
}

static void find_broadcasts(unifier *u, pl_value *v)
{
    if (!pl_is_pure(v) || v->op == PL_OP_ARRAY || pl_map_get(&u->seen, v))
        return;
    pl_guard_stack(u->trial->ir->cx);
    pl_map_put(u->trial->ir->cx, &u->seen, v, v);
    for (int k = 0; k < v->args.count; k++)
        find_broadcasts(u, pl_arg(v, k));
    for (int k = 1; v->op == PL_OP_COMMON && k < v->args.count; k++)
        equate(u, pl_arg(v, 0), pl_arg(v, k));
    pl_value *index = v->op == PL_OP_STRETCH ? pl_arg(v, 0) : NULL;
    while (index && index->op == PL_OP_STRETCH)
        index = pl_arg(index, 0);
    if (index && pl_is_index(index) && pl_is(pl_loop_low(index->owner, (int)index->imm), 0))
        equate(u, pl_arg(v, 1), pl_loop_high(index->owner, (int)index->imm));
}

void pl_assume_equal_extents(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    unifier u = {trial, {.ir = ir, .root = trial->loop}, {.ir = ir}};
    PL_WALK (inst, trial->loop)
        for (int k = 0; k < inst->args.count; k++)
            find_broadcasts(&u, pl_arg(inst, k));
    pl_cloner final = {.ir = ir};
    for (int k = 0; k < u.replaced.count; k++)
        pl_clone_bind(&final, u.replaced.items[k], representative(&u, u.replaced.items[k]));
    if (u.replaced.count)
        pl_substitute(&final, trial->loop);
}
