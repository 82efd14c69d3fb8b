/* Translates bounds, guards and indices into the formulas of affine.h. */
#include "analysis/affine.h"

enum { MAX_QUESTIONS = 400, BUDGET = 300, USUAL_TRIPS = 16 };

#define AND(m, a, b) pl_formula_and(&(m)->problem, a, b)
#define OR(m, a, b) pl_formula_or(&(m)->problem, a, b)
#define OF(m, kind, a, b) pl_formula_of(&(m)->problem, PL_FORMULA_##kind, a, b)

static pl_formula constant(pl_affine *m, int64_t value)
{
    return pl_formula_constant(&m->problem, value);
}

static pl_formula truth(pl_affine *m, bool value)
{
    return pl_formula_truth(&m->problem, value);
}

static pl_formula new_variable(pl_affine *m, uint64_t *kind)
{
    pl_formula variable = pl_formula_variable(&m->problem);
    *kind |= variable->variables;
    return variable;
}

static pl_formula remember(pl_affine *m, int side, const pl_value *v, pl_formula f)
{
    pl_map_put(m->nest->ir->cx, &m->known[side], v, f);
    return f;
}

/* False once the nest has had its share of questions. */
bool pl_affine_open(pl_affine *m, pl_nest *nest)
{
    *m = (pl_affine){nest, {nest->ir}, pl_ranger_for(nest->ir, nest->loop), .budget = BUDGET};
    m->plausible = m->usual = truth(m, true);
    return nest->questions++ < MAX_QUESTIONS;
}

/* Whether a value comes from memory, as opposed to the loops' indices alone. */
static bool depends_on_data(pl_affine *m, const pl_value *v, int reach)
{
    if (!pl_varies(&m->nest->scope, v) || pl_is_index(v))
        return false;
    for (int k = 0; pl_is_pure(v) && reach && k < v->args.count; k++)
        if (depends_on_data(m, pl_arg(v, k), reach - 1))
            return true;
    return !pl_is_pure(v);
}

/* A value that is not looked into. */
static pl_formula opaque(pl_affine *m, pl_value *v)
{
    if (pl_varies(&m->nest->scope, v))
        return new_variable(m, depends_on_data(m, v, 6) ? &m->data : &m->curved);
    pl_formula parameter = pl_formula_parameter(&m->problem, v);
    /* A schedule that needs an argument's axis to have one element would stand in the way of better ones. */
    bool is_extent = v->op == PL_OP_PARAM && pl_is_natural(v) && pl_magnitude_of(v) == PL_EXTENT_BITS;
    if (is_extent && m->nest->loop->flags & PL_FLAG_PLAIN)
        m->usual = AND(m, m->usual, OF(m, AT_MOST, constant(m, 2), parameter));
    return parameter;
}

static pl_formula condition_of(pl_affine *m, int side, pl_value *v);

/* The two values of an if's result, if each arm ends by giving one. */
static bool arms_of(pl_affine *m, const pl_value *v, pl_value **arms)
{
    if (v->op != PL_OP_RESULT || v->owner->op != PL_OP_IF || !pl_varies(&m->nest->scope, v))
        return false;
    pl_index_exits(m->nest->ir, v->owner);
    for (int arm = 0; arm < 2; arm++) {
        const pl_value *last = v->owner->regions[arm]->last;
        if (v->owner->exits.count != 2 || last->op != PL_OP_EXIT || last->owner != v->owner)
            return false;
        arms[arm] = pl_arg(last, (int)v->imm);
    }
    return true;
}

static pl_formula choice_of(pl_affine *m, int side, pl_value *condition, pl_value *yes, pl_value *no)
{
    pl_formula chosen = condition_of(m, side, condition), first = pl_affine_value(m, side, yes);
    if (pl_formula_is(chosen, true))
        return first;
    return pl_formula_choice(&m->problem, chosen, first, pl_affine_value(m, side, no));
}

static pl_formula remainder_of(pl_affine *m, pl_formula a, int64_t divisor)
{
    pl_formula quotient = pl_formula_scaled(&m->problem, PL_FORMULA_QUOTIENT, a, divisor);
    return OF(m, SUM, a, pl_formula_scaled(&m->problem, PL_FORMULA_MULTIPLE, quotient, -divisor));
}

/* The remainder by a parameter n is affine for numbers from -n up to 2 * n, which covers the usual ring of indices. */
static pl_formula ring_position(pl_affine *m, pl_formula a, pl_formula n)
{
    pl_problem *p = &m->problem;
    pl_formula zero = constant(m, 0), up = OF(m, SUM, a, n), down = pl_formula_difference(p, a, n);
    pl_formula near = AND(m, OF(m, AT_MOST, zero, up), pl_formula_less(p, down, n));
    uint64_t unlisted = 0;
    m->plausible = AND(m, m->plausible, near);
    pl_formula inside = pl_formula_choice(p, pl_formula_less(p, a, n), a, down);
    return pl_formula_choice(p, near, pl_formula_choice(p, pl_formula_less(p, a, zero), up, inside),
                             new_variable(m, &unlisted));
}

/* Division, remainder, shifts and masks by a constant; else NULL. */
static pl_formula by_constant(pl_affine *m, int side, pl_value *v)
{
    int64_t by = v->args.count == 2 && pl_is_pure(v) && pl_is_const(pl_arg(v, 1)) ? pl_arg(v, 1)->imm : 0;
    bool shifts = v->op == PL_OP_SHR && by < 32, masks = v->op == PL_OP_AND && by < INT32_MAX && !(by & (by + 1));
    if (by <= 0 || !(shifts || masks || v->op == PL_OP_DIV || v->op == PL_OP_MOD))
        return NULL;
    pl_formula a = pl_affine_value(m, side, pl_arg(v, 0));
    if (masks || v->op == PL_OP_MOD)
        return remainder_of(m, a, by + masks);
    return pl_formula_scaled(&m->problem, PL_FORMULA_QUOTIENT, a, shifts ? (int64_t)1 << by : by);
}

static pl_formula thread_number(pl_affine *m, int side)
{
    uint64_t unlisted = 0;
    return m->threads[side] = m->threads[side] ? m->threads[side] : new_variable(m, &unlisted);
}

static bool require_natural(pl_affine *m, pl_value *index)
{
    pl_ir *ir = m->nest->ir;
    pl_value *lowest = pl_bound(&m->ranger, index, false);
    pl_value *natural = lowest ? pl_binary(ir, PL_OP_LE, pl_int(ir, 0), lowest) : pl_bool(ir, false);
    m->ranger.valid = pl_is(natural, 0) ? m->ranger.valid : pl_and(ir, m->ranger.valid, natural);
    return !pl_is(natural, 0);
}

static pl_formula binary_atom(pl_affine *m, int side, pl_value *v)
{
    pl_problem *p = &m->problem;
    pl_formula a = pl_affine_value(m, side, pl_arg(v, 0)), b = pl_affine_value(m, side, pl_arg(v, 1));
    switch (v->op) {
    case PL_OP_WRAP: /* the extent is not negative, so the sum cannot wrap */
        if (m->assumes_natural && require_natural(m, pl_arg(v, 0)))
            return a;
        return pl_formula_choice(p, pl_formula_less(p, a, constant(m, 0)), OF(m, SUM, a, b), a);
    case PL_OP_STRETCH:
        return pl_formula_choice(p, OF(m, EQUAL, b, constant(m, 1)), constant(m, 0), a);
    case PL_OP_MOD:
        return ring_position(m, a, b);
    default:
        return pl_formula_of(p, v->op == PL_OP_MIN ? PL_FORMULA_MIN : PL_FORMULA_MAX, a, b);
    }
}

/* A value that is not a sum: an affine formula in pieces where it has one, and otherwise an unknown. */
static pl_formula atom_of(pl_affine *m, int side, pl_value *v)
{
    pl_formula f = pl_map_get(&m->known[side], v);
    if (f || m->budget-- <= 0)
        return f ? f : remember(m, side, v, opaque(m, v));
    f = by_constant(m, side, v);
    pl_value *arms[2];
    if (f || !pl_varies(&m->nest->scope, v))
        f = f ? f : opaque(m, v);
    else if (v->op == PL_OP_MIN || v->op == PL_OP_MAX || v->op == PL_OP_WRAP || v->op == PL_OP_STRETCH ||
             (v->op == PL_OP_MOD && !pl_varies(&m->nest->scope, pl_arg(v, 1))))
        f = binary_atom(m, side, v);
    else if (v->op == PL_OP_SELECT)
        f = choice_of(m, side, pl_arg(v, 0), pl_arg(v, 1), pl_arg(v, 2));
    else if (v->op == PL_OP_CONVERT && pl_arg(v, 0)->type == PL_BOOL)
        f = choice_of(m, side, pl_arg(v, 0), pl_int(m->nest->ir, 1), pl_int(m->nest->ir, 0));
    else if (arms_of(m, v, arms))
        f = choice_of(m, side, pl_arg(v->owner, 0), arms[0], arms[1]);
    else if (v->op == PL_OP_SERVICE && v->imm == PL_SERVICE_THREAD_ID && m->nest->across_threads)
        f = thread_number(m, side);
    else
        f = opaque(m, v);
    return remember(m, side, v, f);
}

/* `side` is 0 or 1, for the two iterations that are compared. Each has its own variables for the indices. */
pl_formula pl_affine_value(pl_affine *m, int side, pl_value *v)
{
    pl_formula f = pl_map_get(&m->known[side], v);
    if (f)
        return f;
    pl_guard_stack(m->nest->ir->cx);
    pl_linear sum = pl_linear_of(m->nest->ir, v);
    pl_value *valid = m->ranger.valid;
    if (!pl_require_true_sum(&m->ranger, &sum)) {
        m->ranger.valid = valid;
        return remember(m, side, v, opaque(m, v));
    }
    f = constant(m, sum.constant);
    for (const pl_term *term = sum.terms.items; term < sum.terms.items + sum.terms.count; term++)
        f = OF(m, SUM, f,
               pl_formula_scaled(&m->problem, PL_FORMULA_MULTIPLE, atom_of(m, side, term->atom), term->factor));
    return remember(m, side, v, f);
}

/* The data may end these inner loops at any point, so only their first iterations can be counted on. */
static void expect_first_iterations(pl_affine *m, int side, const pl_value *loop, uint64_t indices)
{
    for (int axis = 0; axis < loop->rank; axis++) {
        pl_formula index = pl_map_get(&m->known[side], loop->params.items[axis]);
        if (index && index->variables & indices & m->inner)
            m->plausible = AND(m, m->plausible, OF(m, EQUAL, index, pl_affine_value(m, side, pl_loop_low(loop, axis))));
    }
}

/* It also notes what makes a race that the formula allows unlikely to be real. */
static pl_formula comparison_of(pl_affine *m, int side, pl_op op, pl_value *x, pl_value *y)
{
    pl_formula a = pl_affine_value(m, side, x), b = pl_affine_value(m, side, y);
    uint64_t involved = a->variables | b->variables;
    bool picks_owner = involved & m->data && involved & m->own && (op == PL_OP_EQ || op == PL_OP_NE);
    if (involved & m->curved || picks_owner)
        m->plausible = truth(m, false);
    m->compared_with_data |= involved & m->data ? involved : 0;
    if (op == PL_OP_LT)
        return pl_formula_less(&m->problem, a, b);
    if (op == PL_OP_INSIDE) /* its bound is never negative */
        return AND(m, OF(m, AT_MOST, constant(m, 0), a), pl_formula_less(&m->problem, a, b));
    return op == PL_OP_LE ? OF(m, AT_MOST, a, b) : op == PL_OP_EQ ? OF(m, EQUAL, a, b) : OF(m, UNEQUAL, a, b);
}

static pl_formula either_of(pl_affine *m, int side, pl_value *condition, pl_value *yes, pl_value *no)
{
    pl_formula chosen = condition_of(m, side, condition), first = AND(m, chosen, condition_of(m, side, yes));
    return OR(m, first, AND(m, pl_formula_not(&m->problem, chosen), condition_of(m, side, no)));
}

/* NULL if the condition is of no form that we can read. */
static pl_formula varying_condition(pl_affine *m, int side, pl_value *v)
{
    pl_value *arms[2];
    if (arms_of(m, v, arms))
        return either_of(m, side, pl_arg(v->owner, 0), arms[0], arms[1]);
    if (!pl_is_pure(v))
        return NULL;
    if (v->op == PL_OP_FITS) {
        pl_value *valid = m->ranger.valid;
        bool fits = pl_require_fit(&m->ranger, v);
        m->ranger.valid = fits ? m->ranger.valid : valid;
        return fits ? truth(m, true) : NULL;
    }
    if (v->op == PL_OP_SELECT)
        return either_of(m, side, pl_arg(v, 0), pl_arg(v, 1), pl_arg(v, 2));
    if (v->op == PL_OP_XOR && pl_is(pl_arg(v, 1), 1))
        return pl_formula_not(&m->problem, condition_of(m, side, pl_arg(v, 0)));
    if (v->op == PL_OP_AND || v->op == PL_OP_OR) {
        pl_formula first = condition_of(m, side, pl_arg(v, 0)), second = condition_of(m, side, pl_arg(v, 1));
        return v->op == PL_OP_AND ? AND(m, first, second) : OR(m, first, second);
    }
    if (pl_arg(v, 0)->type != PL_I64 || (v->op == PL_OP_INSIDE && !pl_is_natural(pl_arg(v, 1))))
        return NULL;
    if (v->op == PL_OP_CONVERT)
        return comparison_of(m, side, PL_OP_NE, pl_arg(v, 0), pl_int(m->nest->ir, 0));
    return pl_ops[v->op].effects & PL_FX_COMPARES ? comparison_of(m, side, v->op, pl_arg(v, 0), pl_arg(v, 1)) : NULL;
}

/* A condition that cannot be read may be true or false. */
static pl_formula condition_of(pl_affine *m, int side, pl_value *v)
{
    pl_formula f = pl_is_const(v) ? truth(m, v->imm) : pl_map_get(&m->known[side], v);
    if (f)
        return f;
    pl_guard_stack(m->nest->ir->cx);
    if (!pl_varies(&m->nest->scope, v))
        f = OF(m, AT_MOST, constant(m, 1), pl_formula_parameter(&m->problem, pl_convert(m->nest->ir, v, PL_I64)));
    else if (m->budget-- > 0)
        f = varying_condition(m, side, v);
    return remember(m, side, v, f ? f : OF(m, AT_MOST, constant(m, 1), new_variable(m, &m->unknown)));
}

static pl_formula leaves_by(pl_affine *m, int side, const pl_value *inst, const pl_value *top);

static pl_formula region_leaves(pl_affine *m, int side, const pl_region *region, const pl_value *top)
{
    pl_formula leaves = truth(m, false);
    PL_EACH (inst, region) {
        /* Past an exit to a place inside `top`, we no longer know that the rest runs. */
        PL_WALK (inner, inst)
            if (inner->op == PL_OP_EXIT && inner->owner != inst && !pl_is_within(inner->owner, inst) &&
                (inner->owner == top || pl_is_within(inner->owner, top)))
                return leaves;
        leaves = OR(m, leaves, leaves_by(m, side, inst, top));
    }
    return leaves;
}

/* A condition under which an instruction certainly leaves `top`, as `if c: continue` does. */
static pl_formula leaves_by(pl_affine *m, int side, const pl_value *inst, const pl_value *top)
{
    if (inst->op == PL_OP_EXIT)
        return truth(m, inst->owner != top && !pl_is_within(inst->owner, top));
    if (inst->op != PL_OP_IF || !(pl_effects(inst) & PL_FX_ESCAPE) || m->budget-- <= 0)
        return truth(m, false);
    pl_guard_stack(m->nest->ir->cx);
    pl_formula chosen = condition_of(m, side, pl_arg(inst, 0));
    pl_formula first = AND(m, chosen, region_leaves(m, side, inst->regions[0], top));
    return OR(m, first, AND(m, pl_formula_not(&m->problem, chosen), region_leaves(m, side, inst->regions[1], top)));
}

/* Gives the loop's indices their variables, and returns that they are within their bounds. */
static pl_formula enter_loop(pl_affine *m, int side, const pl_value *loop)
{
    pl_formula inside = truth(m, true);
    bool own = loop == m->nest->loop;
    /* A schedule that needs an inner loop to run only once would stand in the way of better ones. */
    int usual_trips = own ? USUAL_TRIPS : m->nest->loop->flags & PL_FLAG_PLAIN ? 2 : 1;
    for (int axis = 0; axis < loop->rank; axis++) {
        pl_formula low = pl_affine_value(m, side, pl_loop_low(loop, axis));
        pl_formula high = pl_affine_value(m, side, pl_loop_high(loop, axis));
        uint64_t *kind = own ? &m->own : low->variables & (m->data | m->curved) ? &m->data : &m->inner;
        pl_formula index = remember(m, side, loop->params.items[axis], new_variable(m, kind));
        inside = AND(m, inside, AND(m, OF(m, AT_MOST, low, index), pl_formula_less(&m->problem, index, high)));
        if (high->variables & (m->data | m->curved) || pl_effects(loop) & PL_FX_ESCAPE)
            m->compared_with_data |= index->variables;
        if (!(low->variables | high->variables) && !pl_is_const(pl_loop_trips(m->nest->ir, loop, axis)))
            m->usual = AND(m, m->usual, OF(m, AT_MOST, OF(m, SUM, low, constant(m, usual_trips)), high));
    }
    return inside;
}

/* The condition under which an iteration gets to an instruction: the loops and branches around it, and no exit before.
 */
static pl_formula reaches(pl_affine *m, int side, const pl_value *inst)
{
    pl_guard_stack(m->nest->ir->cx);
    const pl_value *owner = pl_enclosing(inst);
    pl_formula runs = owner == m->nest->loop ? truth(m, true) : reaches(m, side, owner);
    if (pl_is_loop(owner))
        runs = AND(m, runs, enter_loop(m, side, owner));
    if (owner->op == PL_OP_IF) {
        pl_formula chosen = condition_of(m, side, pl_arg(owner, 0));
        runs = AND(m, runs, inst->parent == owner->regions[0] ? chosen : pl_formula_not(&m->problem, chosen));
    }
    for (const pl_value *before = inst->parent->first; before != inst; before = before->next)
        if (before->op == PL_OP_IF)
            runs = AND(m, runs, pl_formula_not(&m->problem, leaves_by(m, side, before, before)));
    return runs;
}

pl_formula pl_affine_runs(pl_affine *m, int side, const pl_value *inst)
{
    pl_formula runs = reaches(m, side, inst);
    for (const pl_value *at = pl_enclosing(inst); at != m->nest->loop; at = pl_enclosing(at))
        if (pl_is_loop(at))
            expect_first_iterations(m, side, at, m->compared_with_data);
    return runs;
}

/* That the two sides are different iterations. */
pl_formula pl_affine_apart(pl_affine *m)
{
    pl_formula differ = truth(m, false);
    for (int axis = 0; axis < m->nest->loop->rank; axis++) {
        pl_value *index = m->nest->loop->params.items[axis];
        differ = OR(m, differ, OF(m, UNEQUAL, pl_affine_value(m, 0, index), pl_affine_value(m, 1, index)));
    }
    if (m->threads[0] && m->threads[1])
        differ = AND(m, differ, OF(m, UNEQUAL, m->threads[0], m->threads[1]));
    return differ;
}
