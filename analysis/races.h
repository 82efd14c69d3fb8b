/* Looks for a race in a prange, so that the loop can run in order and the user can be told.
 *
 * Finding nothing proves nothing, and some findings are only likely. So no rewrite may read these answers: all that
 * they can do is keep a loop in its order, which is always right. */
#pragma once
#include "analysis/dependence.h"

typedef struct {
    pl_value *when; /* a condition that is known before the loop; false if nothing was found */
    bool possible;  /* it also needs a guard on the data to let the store through */
    bool exact;     /* nothing was approximated, so there is no race unless `when` holds */
} pl_race;

/* races.c. Between a write and another access to the same array, in different iterations. An update is a
 * write that loses nothing when others like it meet it. */
pl_race pl_find_race(pl_nest *nest, pl_aliases *aliases, const pl_value *write, const pl_value *other, bool is_update);
/* Whether a store and a load, perhaps through different views, use one buffer as scratch or lose an update. */
bool pl_shares_scratch(pl_nest *nest, pl_aliases *aliases, const pl_value *store, const pl_value *load, bool is_update);
/* Whether a recursive function accumulates at places of a buffer that do not follow the loop's index. */
bool pl_call_loses_updates(pl_nest *nest, pl_aliases *aliases, const pl_access *call);
/* The load by which a buffer was taken from a list, or NULL. */
const pl_value *pl_item_load(const pl_value *buffer);

/* witnesses.c: for indices that are not affine. */
/* A condition under which two of the first few iterations meet. */
pl_value *pl_neighbours_meet(pl_scope *loop, const pl_value *a, const pl_value *b);
/* A condition under which there are more iterations than elements for them to reach. */
pl_value *pl_iterations_outnumber_elements(pl_scope *loop, const pl_value *a, const pl_value *b);
/* Whether every iteration begins with the same values, as with the cursor of a shared stack. */
bool pl_start_alike(pl_scope *loop, pl_aliases *aliases, int count, pl_value *const *values);
