/* Finds the values that differ between lanes and the constructs that lanes may leave at different points. */
#include "analysis/analysis.h"

enum { MAX_STRIDE = 8 };

bool pl_is_varying(pl_divergence *d, pl_value *v)
{
    if (!pl_is_pure(v) || !v->args.count)
        return pl_map_get(&d->varying, v) != NULL;
    const void *known = pl_map_get(&d->pure, v);
    if (known)
        return known == v;
    pl_guard_stack(d->ir->cx);
    bool varying = false;
    for (int k = 0; k < v->args.count && !varying; k++)
        varying = pl_is_varying(d, pl_arg(v, k));
    pl_map_put(d->ir->cx, &d->pure, v, varying ? v : d->loop);
    return varying;
}

bool pl_is_divergent(const pl_divergence *d, const pl_value *construct)
{
    return pl_map_get(&d->divergent, construct) != NULL;
}

static void mark(pl_divergence *d, pl_map *set, pl_value *v)
{
    pl_map_put(d->ir->cx, set, v, v);
}

static void mark_phi(pl_divergence *d, pl_value *construct, int k)
{
    if (pl_is_loop(construct))
        mark(d, &d->varying, pl_carried(construct, k));
    if (construct->op != PL_OP_LOOP)
        mark(d, &d->varying, construct->results.items[k]);
}

/* If only some lanes take an exit, everything from there to its target must keep track of the others. */
static void visit_exit(pl_divergence *d, pl_value *exit)
{
    bool divergent = false;
    const pl_value *beyond = pl_enclosing(exit->owner);
    for (pl_value *at = pl_enclosing(exit); at != beyond; at = pl_enclosing(at))
        divergent |= pl_is_divergent(d, at);
    for (pl_value *at = pl_enclosing(exit); divergent && at != beyond; at = pl_enclosing(at))
        mark(d, &d->divergent, at);
    for (int k = 0; k < exit->args.count; k++)
        if (divergent || pl_is_varying(d, pl_arg(exit, k)))
            mark_phi(d, exit->owner, k);
}

static void visit_loop(pl_divergence *d, pl_value *loop)
{
    for (int k = 0; k < 2 * loop->rank; k++) {
        if (pl_is_varying(d, pl_arg(loop, k)))
            mark(d, &d->divergent, loop);
        if (k < loop->rank && pl_is_varying(d, pl_arg(loop, k)))
            mark(d, &d->varying, loop->params.items[k]);
    }
    for (int k = 0; k < pl_carried_count(loop); k++)
        if (pl_is_varying(d, pl_carried_start(loop, k)) || pl_is_divergent(d, loop))
            mark_phi(d, loop, k);
}

static void visit(pl_divergence *d, pl_value *inst)
{
    if (inst->op == PL_OP_EXIT)
        visit_exit(d, inst);
    else if (pl_is_loop(inst))
        visit_loop(d, inst);
    else if (pl_is_lanes_own(d, inst))
        mark(d, &d->varying, inst);
    else
        for (int k = 0; k < inst->args.count; k++)
            if (pl_is_varying(d, pl_arg(inst, k)))
                mark(d, inst->op == PL_OP_IF ? &d->divergent : &d->varying, inst);
}

pl_divergence pl_divergence_of(pl_ir *ir, pl_value *loop, int axis)
{
    pl_divergence d = {ir, loop, loop->params.items[axis]};
    mark(&d, &d.varying, d.index);
    for (int k = 0; k < pl_carried_count(loop); k++)
        mark_phi(&d, loop, k);
    for (int marked = 0; marked != d.varying.count + d.divergent.count;) {
        marked = d.varying.count + d.divergent.count;
        d.pure = (pl_map){0};
        PL_WALK (inst, loop)
            visit(&d, inst);
    }
    return d;
}

static bool is_varying(void *d, pl_value *v)
{
    return pl_is_varying(d, v);
}

int pl_lane_stride(pl_divergence *d, pl_value *access)
{
    const pl_value *slope = pl_slope(d->ir, pl_arg(access, 1), d->index, is_varying, d);
    bool known = slope && pl_is_const(slope) && slope->imm >= -MAX_STRIDE && slope->imm <= MAX_STRIDE;
    return known && !pl_is_varying(d, pl_arg(access, 0)) ? (int)slope->imm : 0;
}
