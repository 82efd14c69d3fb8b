/* Two iterations of a loop as a formula: when each of two accesses runs, and which element it reaches.
 *
 * The loop's indices become variables, one set for each of the two `sides`, and what the loop does not change becomes
 * parameters. Whatever is not affine becomes a variable of its own, which is free to take any value. So the formula
 * holds for all that can happen, and perhaps for more. */
#pragma once
#include "analysis/dependence.h"
#include "analysis/presburger.h"

typedef struct {
    pl_nest *nest;
    pl_problem problem;
    pl_ranger ranger; /* its `valid` says that nothing in the formula wraps */
    pl_map known[2];
    pl_formula threads[2];
    int budget;
    bool assumes_natural; /* `valid` also says that no index counts from the end, which makes the formula simpler */

    /* The variables, by what they stand for. */
    uint64_t own, inner; /* indices of the loop, and of those inside it */
    uint64_t data;       /* integers that come from memory or from earlier steps, and indices that start at one */
    uint64_t curved;     /* functions of the indices that are not affine */
    uint64_t unknown;    /* conditions that are not comparisons of integers */
    uint64_t compared_with_data;

    /* Narrows the formula to what the free variables cannot rule out. Only the search for races reads it. */
    pl_formula plausible;
    /* What may be expected of the parameters: that the loop is not very short, and that inner loops run. */
    pl_formula usual;
} pl_affine;

/* False once the nest has had its share of the solver's time. */
bool pl_affine_open(pl_affine *model, pl_nest *nest);
/* That an instruction runs. It brings in the indices of the loops around it, so it is asked first. */
pl_formula pl_affine_runs(pl_affine *model, int side, const pl_value *inst);
pl_formula pl_affine_value(pl_affine *model, int side, pl_value *v);
/* That the two sides are different iterations of the loop. */
pl_formula pl_affine_apart(pl_affine *model);

/* flat.c: two indices as row * width + column, with one width that does not change in the loop. */
typedef struct {
    pl_value *width, *rows[2], *columns[2];
} pl_flat_pair;
bool pl_split_flat(pl_nest *nest, pl_value *a, pl_value *b, pl_flat_pair *flat);
/* Requires that the columns stay within their rows, so that the indices are equal only if both parts are. */
bool pl_require_in_rows(pl_ranger *ranger, const pl_flat_pair *flat);
