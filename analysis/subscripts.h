/* What the indices of two accesses to one array say about whether different iterations of a loop meet. */
#pragma once
#include "analysis/analysis.h"

typedef struct {
    pl_ir *ir;
    pl_value *loop;
    pl_scope scope;
    bool promised; /* the wrapping and clamping of indices may be looked through */
} pl_loop_test;

/* An index as factor * (one of the loop's own indices) + (an inner index) + offset. */
typedef struct {
    const pl_value *access;
    pl_value *whole, *own, *inner, *offset;
    int64_t factor;
    bool opaque, per_thread;
} pl_subscript;

typedef enum { PL_RUNS_ALWAYS, PL_RUNS_SOMETIMES, PL_RUNS_FOR_PICKED } pl_guarding;
typedef enum { PL_SAFE, PL_UNDECIDED, PL_CONFLICT } pl_meeting;

pl_subscript pl_read_subscript(pl_loop_test *a, pl_value *index);
/* Whether its inner loop starts at a place that depends on the iteration. */
bool pl_starts_anywhere(pl_loop_test *a, const pl_subscript *s);
pl_guarding pl_guarding_of(pl_loop_test *a, const pl_value *inst);
/* A conflict holds under `condition`, which is known before the loop. */
pl_meeting pl_compare_accesses(pl_loop_test *a, const pl_value *write, const pl_value *other, pl_value **condition);
