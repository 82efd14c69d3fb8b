/* Unroll and jam: several iterations of a parfor go through its inner loops together, and share what they all read.
 *
 *     parfor i: for k: s += a[i, k] * b[k]    ->    parfor i, every second:
 *                                                       for k: x = b[k]; s0 += a[i, k] * x; s1 += a[i + 1, k] * x
 *
 * Where the iterations run out, the last one is repeated without its writes.
 * Safe because a parfor's iterations are independent, and each keeps the order of its own statements. */
#include "parfor/cpu/passes.h"

typedef struct {
    pl_ir *ir;
    pl_divergence divergence;
    int count;
    pl_cloner copies[PL_MAX_JAMMED];
    pl_value *exists[PL_MAX_JAMMED];
} jammer;

bool pl_can_jam(pl_ir *ir, pl_value *loop)
{
    pl_divergence d = pl_divergence_of(ir, loop, loop->rank - 1);
    PL_WALK (inst, loop) {
        if (!pl_is_access(inst) && inst->op != PL_OP_EXIT && (!inst->regions[0] || inst->op == PL_OP_LOOP))
            return false;
        for (int k = 0; pl_is_loop(inst) && k < pl_carried_count(inst); k++)
            if (pl_carried(inst, k)->partner)
                return false;
    }
    return !pl_carried_count(loop) && !pl_is_divergent(&d, loop);
}

static int copies_of(jammer *j, pl_value *v)
{
    return pl_is_varying(&j->divergence, v) ? j->count : 1;
}

/* Binds the copy that `number` stands for: one of them, or all if the value is the same in each. */
static void bind(jammer *j, pl_value *old, int number, pl_value *new)
{
    for (int u = 0; u < j->count; u++)
        if (u == number || copies_of(j, old) == 1)
            pl_clone_bind(&j->copies[u], old, new);
}

static void jam_region(jammer *j, const pl_region *region);

static void add_phis(jammer *j, const pl_value *old, pl_value *new)
{
    for (int k = 0; k < old->results.count; k++) {
        pl_value *phi = pl_is_loop(old) ? pl_carried(old, k) : old->results.items[k];
        for (int u = 0; u < copies_of(j, phi); u++) {
            if (pl_is_loop(old))
                bind(j, phi, u,
                     pl_add_carried_like(j->ir, new, pl_clone_value(&j->copies[u], pl_carried_start(old, k)), phi));
            else
                pl_add_result(j->ir, new, phi->type);
            bind(j, old->results.items[k], u, new->results.items[new->results.count - 1]);
        }
    }
}

static void jam_construct(jammer *j, pl_value *inst)
{
    pl_ir *ir = j->ir;
    pl_value *head[2 * PL_MAX_RANK];
    int count = pl_is_loop(inst) ? 2 * inst->rank : inst->args.count;
    for (int k = 0; k < count; k++)
        head[k] = pl_clone_value(&j->copies[0], pl_arg(inst, k));
    pl_value *copy = pl_is_loop(inst) ? pl_emit_loop(ir, inst->op, inst->rank, head, head + inst->rank)
                                      : pl_emit(ir, inst->op, PL_VOID, 0, count, head);
    copy->flags = inst->flags;
    for (int u = 0; u < j->count; u++) {
        pl_clone_bind(&j->copies[u], inst, copy);
        for (int axis = 0; axis < inst->rank; axis++)
            pl_clone_bind(&j->copies[u], inst->params.items[axis], copy->params.items[axis]);
    }
    add_phis(j, inst, copy);
    for (int k = 0; k < pl_ops[inst->op].regions; k++) {
        pl_at_end(ir, copy->regions[k]);
        jam_region(j, inst->regions[k]);
    }
    pl_after(ir, copy);
}

static void jam_exit(jammer *j, pl_value *exit)
{
    pl_values values = {0};
    for (int k = 0; k < exit->args.count; k++)
        for (int u = 0; u < copies_of(j, pl_receiver(exit, k)); u++)
            PL_PUSH(j->ir->cx, values, pl_clone_value(&j->copies[u], pl_arg(exit, k)));
    pl_emit_exit(j->ir, pl_clone_value(&j->copies[0], exit->owner), values.count, values.items);
}

/* A repeated iteration skips what writes, and takes its results from the one before, which is the same iteration. */
static void repeat(jammer *j, pl_value *inst)
{
    const pl_value *previous = NULL;
    for (int u = 0; u < j->count; u++) {
        pl_value *copy = pl_clone_inst(&j->copies[u], inst);
        if (u && pl_effects(inst) & PL_FX_WRITE)
            copy = pl_wrap_in_if(j->ir, copy, j->exists[u], previous->results.items);
        previous = copy;
    }
}

/* Whether all the iterations add to one element, which no other iteration of the loop around does. */
static bool is_shared_sum(jammer *j, const pl_value *inst)
{
    const pl_value *columns = pl_enclosing(inst);
    bool is_shared = inst->op == PL_OP_ACCUM && inst->combine == PL_OP_ADD && !(inst->flags & PL_FLAG_CONTENDED) &&
                     pl_last_arg(inst)->type != PL_BOOL && columns->op == PL_OP_PARFOR && columns->rank == 1 &&
                     pl_enclosing(columns) == j->divergence.loop &&
                     pl_values_find(&inst->args, columns->params.items[0]) == inst->args.count - 2;
    for (int k = 0; is_shared && k < inst->args.count - 1; k++)
        is_shared = copies_of(j, pl_arg(inst, k)) == 1;
    return is_shared;
}

/* One load and one store serve all the iterations, which still add in their order. */
static void add_together(jammer *j, pl_value *accum)
{
    pl_ir *ir = j->ir;
    pl_value *args[PL_MAX_RANK + 2], *term = pl_last_arg(accum), *nothing = pl_identity(ir, PL_OP_ADD, term->type);
    int last = accum->args.count - 1;
    for (int k = 0; k < last; k++)
        args[k] = pl_clone_value(&j->copies[0], pl_arg(accum, k));
    args[last] = pl_emit(ir, PL_OP_LOAD, term->type, 0, last, args);
    for (int u = 0; u < j->count; u++) {
        pl_value *own = pl_clone_value(&j->copies[u], term);
        args[last] = pl_add(ir, args[last], u ? pl_select(ir, j->exists[u], own, nothing) : own);
    }
    pl_emit(ir, PL_OP_STORE, PL_VOID, 0, last + 1, args);
}

static void jam_region(jammer *j, const pl_region *region)
{
    pl_guard_stack(j->ir->cx);
    PL_EACH (inst, region) {
        if (inst->op == PL_OP_EXIT)
            jam_exit(j, inst);
        else if (inst->regions[0] && !pl_is_divergent(&j->divergence, inst))
            jam_construct(j, inst);
        else if (inst->op == PL_OP_LOAD && copies_of(j, inst) == 1)
            bind(j, inst, 0, pl_clone_inst(&j->copies[0], inst));
        else if (is_shared_sum(j, inst))
            add_together(j, inst);
        else
            repeat(j, inst);
    }
}

void pl_jam(pl_ir *ir, pl_value *loop, int count)
{
    int axis = loop->rank - 1;
    PL_ASSERT(ir->cx, count <= PL_MAX_JAMMED && !(count & (count - 1)));
    jammer j = {ir, pl_divergence_of(ir, loop, axis), count};
    pl_value *index = loop->params.items[axis], *last = pl_sub(ir, pl_loop_high(loop, axis), pl_int(ir, 1));
    pl_value *place = pl_and(ir, pl_sub(ir, index, pl_loop_low(loop, axis)), pl_int(ir, count - 1));
    pl_region *body = loop->regions[0];
    loop->regions[0] = PL_NEW(ir->cx, pl_region, 1);
    loop->regions[0]->owner = loop;
    pl_at_end(ir, loop->regions[0]);
    pl_value *leads = pl_open_if(ir, pl_binary(ir, PL_OP_EQ, place, pl_int(ir, 0)));
    for (int u = 0; u < count; u++) {
        pl_value *left = pl_sub(ir, last, index), *own = pl_int(ir, u);
        j.copies[u] = (pl_cloner){.ir = ir};
        j.exists[u] = pl_binary(ir, PL_OP_LE, own, left);
        pl_clone_bind(&j.copies[u], index, u ? pl_add(ir, index, pl_binary(ir, PL_OP_MIN, own, left)) : index);
        pl_clone_bind(&j.copies[u], loop, leads);
    }
    jam_region(&j, body);
    pl_at_end(ir, loop->regions[0]);
    pl_emit_exit(ir, loop, 0, NULL);
    loop->flags |= PL_FLAG_VECTOR;
}
