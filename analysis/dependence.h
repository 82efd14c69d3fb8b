/* Whether different iterations of a loop can reach the same element. Every answer here is a proof: a condition, known
 * before the loop, that is true only if they cannot. Where nothing can be proved the condition is simply false.
 *
 * Both accesses of a question go to one array, which must not overlap itself or change within the loop. */
#pragma once
#include "analysis/analysis.h"

/* A loop with all that is inside it. */
typedef struct {
    pl_ir *ir;
    pl_value *loop;
    pl_scope scope;
    bool across_threads; /* only iterations on different threads count, so their get_thread_id() differs */
    int questions;       /* put to the solver so far, which is limited */
} pl_nest;

pl_nest pl_nest_of(pl_ir *ir, pl_value *loop, bool across_threads);

/* The quick proof, for all inputs: each iteration has an element or a block of some axis to itself. */
bool pl_is_plainly_apart(pl_scope *loop, const pl_value *a, const pl_value *b);
/* The condition under which no two iterations meet at these accesses. It is exact where bounds, guards and indices
 * are affine, except that it is false if all but very short loops meet. */
pl_value *pl_apart_when(pl_nest *nest, const pl_value *a, const pl_value *b);

/* Whether both indices are row * width + column. The answer above then leaves nothing for a look at the data to add. */
bool pl_are_flat(pl_nest *nest, const pl_value *a, const pl_value *b);

/* For each axis of the loops around both accesses, outermost first: -1, 0 or 1 as the iteration of `b` comes before
 * that of `a`, is the same, or comes after. */
enum { PL_MAX_DIRECTION_DEPTH = 6 };
typedef struct {
    int depth; /* deeper axes may have any direction */
    int8_t signs[PL_MAX_DIRECTION_DEPTH];
} pl_direction;
typedef PL_VEC(pl_direction) pl_directions;

/* All the directions in which the accesses may meet, provided that `valid` holds. */
pl_directions pl_directions_of(pl_nest *nest, const pl_value *a, const pl_value *b, pl_value **valid);

/* An iteration that takes part in every meeting of the accesses, provided that `valid` holds; or NULL. Such is the
 * pivot row of an elimination. */
pl_value *pl_pivot_of(pl_nest *nest, const pl_value *a, const pl_value *b, pl_value **valid);

/* flow.c: the condition under which each of these accesses that reads finds an element that one of them has written
 * earlier in the same iteration. They are all of the loop's accesses to one array, in the order of the code. */
pl_value *pl_written_first_when(pl_nest *nest, const pl_values *accesses);

/* footprint.c: the stretch of one axis that an iteration's inner loop reaches, as in the rows of a sparse matrix. */
typedef struct {
    pl_value *lowest, *highest; /* these and `valid` may differ from one iteration to the next */
    pl_value *valid;
    bool dense; /* the access reaches all of it, in every iteration */
} pl_footprint;
bool pl_footprint_of(pl_nest *nest, const pl_value *access, int axis, pl_footprint *footprint);
