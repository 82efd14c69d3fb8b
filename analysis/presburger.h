/* Questions about sets of integer points, answered exactly by isl. No other part of the engine sees isl.
 *
 * A formula is built from variables, parameters and constants with sums, constant multiples, floor division by a
 * constant, minimum, maximum, choice, comparisons, `and` and `or`. Its integers are true ones, which never wrap.
 * A parameter stands for an IR value, so that an answer can be a condition on run-time values. */
#pragma once
#include "analysis/analysis.h"

enum { PL_MAX_VARIABLES = 64 };

typedef enum {
    PL_FORMULA_CONSTANT,
    PL_FORMULA_VARIABLE,
    PL_FORMULA_PARAMETER,
    PL_FORMULA_SUM,
    PL_FORMULA_MULTIPLE,
    PL_FORMULA_QUOTIENT,
    PL_FORMULA_MIN,
    PL_FORMULA_MAX,
    PL_FORMULA_CHOICE,
    /* These are true or false. */
    PL_FORMULA_TRUTH,
    PL_FORMULA_EQUAL,
    PL_FORMULA_UNEQUAL,
    PL_FORMULA_AT_MOST,
    PL_FORMULA_AND,
    PL_FORMULA_OR,
} pl_formula_kind;

typedef const struct pl_formula_node {
    pl_formula_kind kind;
    int64_t number; /* the constant, truth, factor or divisor; the position of a variable or parameter */
    const struct pl_formula_node *operands[3];
    uint64_t variables; /* a bit for each one that it mentions */
    int size;           /* its nodes, counting shared ones each time; saturates */
} *pl_formula;

/* The variables and parameters that some formulas share. Starts as {ir}. */
typedef struct {
    pl_ir *ir;
    int variable_count;
    pl_values parameters;
} pl_problem;

/* formula.c */
pl_formula pl_formula_constant(pl_problem *p, int64_t value);
pl_formula pl_formula_truth(pl_problem *p, bool value);
pl_formula pl_formula_variable(pl_problem *p); /* a new one */
pl_formula pl_formula_parameter(pl_problem *p, pl_value *value);
/* A sum, minimum, maximum, comparison, `and` or `or`. */
pl_formula pl_formula_of(pl_problem *p, pl_formula_kind kind, pl_formula a, pl_formula b);
/* A multiple or a quotient. A divisor is positive. */
pl_formula pl_formula_scaled(pl_problem *p, pl_formula_kind kind, pl_formula a, int64_t number);
pl_formula pl_formula_choice(pl_problem *p, pl_formula condition, pl_formula yes, pl_formula no);
pl_formula pl_formula_not(pl_problem *p, pl_formula condition);
pl_formula pl_formula_difference(pl_problem *p, pl_formula a, pl_formula b);
pl_formula pl_formula_less(pl_problem *p, pl_formula a, pl_formula b);

static inline pl_formula pl_formula_and(pl_problem *p, pl_formula a, pl_formula b)
{
    return pl_formula_of(p, PL_FORMULA_AND, a, b);
}

static inline pl_formula pl_formula_or(pl_problem *p, pl_formula a, pl_formula b)
{
    return pl_formula_of(p, PL_FORMULA_OR, a, b);
}

static inline bool pl_formula_is(pl_formula f, bool value)
{
    return f->kind == PL_FORMULA_TRUTH && f->number == value;
}

/* presburger.c. The work on one question is bounded, and past the bound there is no answer. */
typedef struct {
    pl_value *value; /* NULL if there is no answer */
    pl_value *valid; /* the parameters are small enough for `value` to be computed without wrapping */
} pl_answer;

/* The condition on the parameters under which some values of the variables make `formula` true. If that follows from
 * `usual`, a formula in the parameters alone that may be NULL, the answer is simply true. */
pl_answer pl_solve_exists(pl_problem *p, pl_formula formula, pl_formula usual);
/* The same for `formula` being true while `excuse` is not, whatever values the variables from `first_free` on take. */
pl_answer pl_solve_exists_without(pl_problem *p, pl_formula formula, pl_formula excuse, int first_free,
                                  pl_formula usual);
/* The value of a variable wherever `formula` is true, if the parameters alone decide it. */
pl_answer pl_solve_unique(pl_problem *p, pl_formula formula, pl_formula variable);
