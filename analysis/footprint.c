/* The stretch of an axis that one iteration reaches through an inner loop, in terms of what that iteration knows
 * before the inner loop starts. For `data[j]` with j in range(starts[i], starts[i + 1]) it is just that range. */
#include "analysis/dependence.h"

static const pl_value *outermost_inner_loop(const pl_nest *nest, const pl_value *access)
{
    const pl_value *found = NULL;
    for (const pl_value *at = pl_enclosing(access); at != nest->loop; at = pl_enclosing(at))
        found = pl_is_loop(at) ? at : found;
    return found;
}

static bool runs_for_each_position(const pl_nest *nest, const pl_value *access, const pl_value *inner)
{
    for (const pl_value *at = access; at != nest->loop; at = pl_enclosing(at))
        for (const pl_value *before = at->prev; before; before = before->prev)
            if (pl_effects(before) & PL_FX_ESCAPE)
                return false;
    return pl_enclosing(access) == inner && pl_enclosing(inner) == nest->loop && !(pl_effects(inner) & PL_FX_ESCAPE);
}

static bool steps_by_one(pl_ranger *ranger, pl_value *index)
{
    pl_linear sum = pl_linear_of(ranger->scope.ir, index->op == PL_OP_WRAP ? pl_arg(index, 0) : index);
    int steps = 0;
    for (const pl_term *term = sum.terms.items; term < sum.terms.items + sum.terms.count; term++)
        if (pl_varies(&ranger->scope, term->atom))
            steps += pl_is_index(term->atom) && (term->factor == 1 || term->factor == -1) ? 1 : 2;
    return steps == 1;
}

bool pl_footprint_of(pl_nest *nest, const pl_value *access, int axis, pl_footprint *footprint)
{
    const pl_value *inner = outermost_inner_loop(nest, access);
    if (!inner || nest->loop->rank != 1)
        return false;
    pl_ranger ranger = pl_ranger_for(nest->ir, inner);
    pl_value *index = pl_arg(access, 1 + axis);
    footprint->lowest = pl_bound(&ranger, index, false);
    footprint->highest = pl_bound(&ranger, index, true);
    footprint->valid = ranger.valid;
    footprint->dense = runs_for_each_position(nest, access, inner) && steps_by_one(&ranger, index);
    return footprint->lowest && footprint->highest && pl_varies(&ranger.scope, index) &&
           pl_varies(&nest->scope, footprint->lowest);
}
