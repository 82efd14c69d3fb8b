/* What forming a parfor needs to know and to do: the verdict on its memory, and the rewrites that follow from it. */
#pragma once
#include "analysis/races.h"
#include "parfor/passes.h"

/* conflicts.c */
typedef struct {
    const char *serial; /* why the loop must run in order, or NULL; if set, the rest means nothing */
    const pl_loc *where;
    pl_value *ordered; /* a test before the loop that says so at run time */
    const char *why_ordered;
    pl_values updates;       /* stores and accums at which iterations may meet, and that must become accums */
    pl_value *contended;     /* a test before the loop that they may */
    pl_values pivots;        /* iterations that must run apart from all the others */
    const pl_value *trusted; /* an access that could be neither proved safe nor shown to race */
} pl_verdict;

/* A nested loop stands inside a parfor, where nothing may be left to a test. Emits the tests of any other before it.
 * Needs pl_index_exits. */
pl_verdict pl_judge_memory(pl_aliases *aliases, const pl_uses *uses, pl_value *loop, bool nested);

/* inspect.c: tests that read the data. They are emitted before the loop. */
typedef struct {
    pl_value *apart;       /* proves that each iteration has a stretch of the array to itself */
    pl_value *overlapping; /* two iterations certainly write the same element; only looked for on request */
} pl_inspection;
pl_inspection pl_inspect_stretches(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses, pl_value *array,
                                   bool for_overlap);

/* An array that a loop may share with others through a list. */
typedef struct {
    pl_value *array;
    pl_sharing sharing;
} pl_listed;
/* Whether two iterations reach such arrays that overlap in a way that their `sharing` forbids. */
pl_value *pl_inspect_lists(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses, int count,
                           const pl_listed *arrays);
/* Whether that test knows which view of a changing array each iteration gets. */
bool pl_can_inspect_by_iteration(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses, pl_value *array);

/* slice.c: computes, outside a loop, a value of one of its iterations. */
typedef struct {
    pl_nest *nest;
    pl_aliases *aliases;
    const pl_accesses *accesses; /* of the loop */
    pl_cloner cloner;            /* the caller binds the indices */
    pl_value *in_bounds;         /* whether every element that was needed exists; if not, it reads as zero */
} pl_slicer;
pl_slicer pl_slicer_for(pl_nest *nest, pl_aliases *aliases, const pl_accesses *accesses);
/* Whether a value needs only bound values, and memory that the loop does not write. */
bool pl_can_slice(pl_slicer *slicer, pl_value *v);
pl_value *pl_slice(pl_slicer *slicer, pl_value *v);
/* The length of a list, or zero if there is none. */
pl_value *pl_emit_list_length(pl_ir *ir, pl_value *list);

/* twins.c: new carried values that take the same paths through a loop as an existing one, its `web`. */
enum { PL_MAX_TWINS = 4 };
typedef struct {
    int count;
    pl_value *starts[PL_MAX_TWINS];
    pl_value *assigned[PL_MAX_TWINS]; /* what they become where the original is replaced by something unrelated */
    /* Updates them where the original is combined with `operand`. */
    void (*step)(pl_ir *ir, const pl_value *operation, pl_value *operand, pl_value **twins);
} pl_twins;
/* Returns the position of the first among the carried values. Needs pl_index_exits. */
int pl_add_twins(pl_ir *ir, pl_value *loop, const pl_values *web, const pl_twins *twins);

/* products.c */
/* Makes a carried product of floats keep its exponent apart, so that no partial product overflows. */
void pl_scale_product(pl_ir *ir, pl_value *loop, int k, const pl_values *web);
/* Arranges for a loop that multiplies into shared elements to run again, in order, if one of them left the normal
 * range. False if it could not run again. Call it before the updates become accums. */
bool pl_guard_array_products(pl_aliases *aliases, pl_value *loop, const pl_values *products);

/* prepare.c. Adds a cold, plain copy after a loop, which takes over the users of its results. */
pl_value *pl_plain_copy_after(pl_ir *ir, pl_value *loop);
