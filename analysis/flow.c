/* Proves that no value passes from one iteration to the next through an array.
 *
 * The formulas of affine.h hold for all that can happen, and perhaps for more. That is safe for a read. A write counts
 * only if its formula is exact, so that it certainly happens wherever the formula says. */
#include "analysis/affine.h"

/* Whether only the bounds and conditions around an instruction decide that it runs. */
static bool is_never_skipped(const pl_value *loop, pl_value *inst)
{
    for (; inst != loop; inst = pl_enclosing(inst)) {
        pl_value *owner = pl_enclosing(inst);
        if (pl_is_loop(owner) && (!owner->rank || pl_effects(owner) & PL_FX_ESCAPE))
            return false;
        for (pl_value *before = inst->prev; before; before = before->prev)
            if (pl_effects(before) & PL_FX_ESCAPE)
                return false;
    }
    return true;
}

/* That side 1 is in the same iteration of the nest's loop as side 0, and comes before it there. */
static pl_formula comes_earlier(pl_affine *model, const pl_value *write, const pl_value *read, bool stands_first)
{
    pl_problem *p = &model->problem;
    pl_formula earlier = pl_formula_truth(p, stands_first);
    for (const pl_value *at = write; at != model->nest->loop;) {
        at = pl_enclosing(at);
        for (int axis = at->rank - 1; pl_is_loop(at) && pl_is_within(read, at) && axis >= 0; axis--) {
            pl_formula x = pl_affine_value(model, 1, at->params.items[axis]);
            pl_formula y = pl_affine_value(model, 0, at->params.items[axis]);
            earlier = pl_formula_and(p, pl_formula_of(p, PL_FORMULA_EQUAL, x, y), earlier);
            earlier = at == model->nest->loop ? earlier : pl_formula_or(p, pl_formula_less(p, x, y), earlier);
        }
    }
    return earlier;
}

/* That a write has reached the read's element before it. False unless that can be said exactly. */
static pl_formula supplies(pl_affine *model, pl_value *write, const pl_value *read, const pl_formula *element,
                           bool stands_first)
{
    pl_problem *p = &model->problem;
    if (write->op != PL_OP_STORE || !is_never_skipped(model->nest->loop, write))
        return pl_formula_truth(p, false);
    model->known[1] = (pl_map){0};
    pl_formula happens = pl_affine_runs(model, 1, write);
    uint64_t variables = happens->variables;
    for (int axis = 0; axis < pl_array_rank(pl_arg(write, 0)); axis++) {
        pl_formula index = pl_affine_value(model, 1, pl_arg(write, 1 + axis));
        variables |= index->variables;
        happens = pl_formula_and(p, happens, pl_formula_of(p, PL_FORMULA_EQUAL, index, element[axis]));
    }
    if (variables & ~(model->own | model->inner))
        return pl_formula_truth(p, false);
    return pl_formula_and(p, happens, comes_earlier(model, write, read, stands_first));
}

static pl_value *is_supplied_when(pl_nest *nest, const pl_values *accesses, int position)
{
    pl_ir *ir = nest->ir;
    const pl_value *read = accesses->items[position];
    pl_affine model;
    if (!pl_affine_open(&model, nest))
        return pl_bool(ir, false);
    pl_problem *p = &model.problem;
    pl_formula runs = pl_affine_runs(&model, 0, read), element[PL_MAX_RANK], supplied = pl_formula_truth(p, false);
    for (int axis = 0; axis < pl_array_rank(pl_arg(read, 0)); axis++)
        element[axis] = pl_affine_value(&model, 0, pl_arg(read, 1 + axis));
    int of_read = p->variable_count;
    for (int k = 0; k < accesses->count; k++)
        supplied = pl_formula_or(p, supplied, supplies(&model, accesses->items[k], read, element, k < position));
    pl_answer missed = pl_solve_exists_without(p, runs, supplied, of_read, model.usual);
    if (!missed.value)
        return pl_bool(ir, false);
    return pl_and(ir, pl_not(ir, missed.value), pl_and(ir, missed.valid, model.ranger.valid));
}

pl_value *pl_written_first_when(pl_nest *nest, const pl_values *accesses)
{
    pl_value *holds = pl_bool(nest->ir, true);
    for (int k = 0; k < accesses->count && !pl_is(holds, 0); k++)
        if (accesses->items[k]->op != PL_OP_STORE)
            holds = pl_and(nest->ir, holds, is_supplied_when(nest, accesses, k));
    return holds;
}
