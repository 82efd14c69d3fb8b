/* Builds the formulas of presburger.h. Constant truths fold away, so that many questions never reach the solver. */
#include "analysis/presburger.h"

enum { MAX_SIZE = 1 << 20 };

static pl_formula make(pl_problem *p, struct pl_formula_node node)
{
    node.size = 1;
    for (int k = 0; k < PL_COUNT(node.operands) && node.operands[k]; k++) {
        node.variables |= node.operands[k]->variables;
        node.size = PL_MIN(node.size + node.operands[k]->size, MAX_SIZE);
    }
    return pl_copy(p->ir->cx, &node, sizeof node);
}

pl_formula pl_formula_constant(pl_problem *p, int64_t value)
{
    return make(p, (struct pl_formula_node){PL_FORMULA_CONSTANT, value});
}

pl_formula pl_formula_truth(pl_problem *p, bool value)
{
    return make(p, (struct pl_formula_node){PL_FORMULA_TRUTH, value});
}

/* Past the limit the bits repeat, but the solver then gives no answer. */
pl_formula pl_formula_variable(pl_problem *p)
{
    int position = p->variable_count++;
    return make(p, (struct pl_formula_node){PL_FORMULA_VARIABLE, position,
                                            .variables = (uint64_t)1 << position % PL_MAX_VARIABLES});
}

pl_formula pl_formula_parameter(pl_problem *p, pl_value *value)
{
    PL_ASSERT(p->ir->cx, value->type == PL_I64);
    if (pl_values_find(&p->parameters, value) < 0)
        PL_PUSH(p->ir->cx, p->parameters, value);
    return make(p, (struct pl_formula_node){PL_FORMULA_PARAMETER, pl_values_find(&p->parameters, value)});
}

pl_formula pl_formula_of(pl_problem *p, pl_formula_kind kind, pl_formula a, pl_formula b)
{
    bool connective = kind == PL_FORMULA_AND || kind == PL_FORMULA_OR;
    PL_ASSERT(p->ir->cx, (a->kind >= PL_FORMULA_TRUTH) == connective && (b->kind >= PL_FORMULA_TRUTH) == connective);
    if (a->kind == PL_FORMULA_TRUTH)
        return a->number == (kind == PL_FORMULA_AND) ? b : a;
    if (b->kind == PL_FORMULA_TRUTH)
        return b->number == (kind == PL_FORMULA_AND) ? a : b;
    if (kind == PL_FORMULA_SUM && a->kind == PL_FORMULA_CONSTANT && !a->number)
        return b;
    return make(p, (struct pl_formula_node){kind, 0, {a, b}});
}

pl_formula pl_formula_scaled(pl_problem *p, pl_formula_kind kind, pl_formula a, int64_t number)
{
    PL_ASSERT(p->ir->cx, kind == PL_FORMULA_MULTIPLE || number > 0);
    return number == 1 ? a : make(p, (struct pl_formula_node){kind, number, {a}});
}

pl_formula pl_formula_choice(pl_problem *p, pl_formula condition, pl_formula yes, pl_formula no)
{
    if (condition->kind == PL_FORMULA_TRUTH)
        return condition->number ? yes : no;
    return make(p, (struct pl_formula_node){PL_FORMULA_CHOICE, 0, {condition, yes, no}});
}

pl_formula pl_formula_difference(pl_problem *p, pl_formula a, pl_formula b)
{
    return pl_formula_of(p, PL_FORMULA_SUM, a, pl_formula_scaled(p, PL_FORMULA_MULTIPLE, b, -1));
}

pl_formula pl_formula_less(pl_problem *p, pl_formula a, pl_formula b)
{
    return pl_formula_of(p, PL_FORMULA_AT_MOST, pl_formula_of(p, PL_FORMULA_SUM, a, pl_formula_constant(p, 1)), b);
}

pl_formula pl_formula_not(pl_problem *p, pl_formula condition)
{
    pl_formula a = condition->operands[0], b = condition->operands[1];
    pl_guard_stack(p->ir->cx);
    switch (condition->kind) {
    case PL_FORMULA_TRUTH:
        return pl_formula_truth(p, !condition->number);
    case PL_FORMULA_EQUAL:
        return pl_formula_of(p, PL_FORMULA_UNEQUAL, a, b);
    case PL_FORMULA_UNEQUAL:
        return pl_formula_of(p, PL_FORMULA_EQUAL, a, b);
    case PL_FORMULA_AT_MOST:
        return pl_formula_less(p, b, a);
    default:
        a = pl_formula_not(p, a);
        return pl_formula_of(p, condition->kind == PL_FORMULA_AND ? PL_FORMULA_OR : PL_FORMULA_AND, a,
                             pl_formula_not(p, b));
    }
}
