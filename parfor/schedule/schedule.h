/* Schedules for the loops that the user did not mark: ways to run one as parfors, with the result of running in order.
 *
 * Each works on a *trial*: a copy of the loop, without the checks that a test before it covers. It stands in a branch
 * of its own, and the untouched loop runs wherever that branch is not taken. A schedule that fails leaves the trial
 * as it was. */
#pragma once
#include "parfor/conflicts.h"

enum { PL_FEW_TRIPS = 16 }; /* too few to keep the threads busy */

typedef struct {
    pl_ir *ir;
    pl_value *loop;      /* the copy; a schedule replaces it by its own outermost loop, which has the same results */
    pl_value *condition; /* what must hold for the schedule to be right; it is tested just before the trial */
    const pl_machine *machine;
    pl_value *is_eager;     /* the settings ask for even the smallest loop to be cut up for the threads */
    pl_value *leaves_from;  /* the first iteration that it leaves to the untouched loop, or NULL for none */
    pl_value *gave_up;      /* a load after it, of whether the untouched loop must run after all; or NULL */
    bool helps_only_caches; /* so the untouched loop may well run large, and needs schedules inside it */
} pl_trial;

/* Each returns whether it applied. All but the last need a trial that cannot raise. */
bool pl_schedule_inner_outermost(pl_trial *trial);
bool pl_schedule_wavefront(pl_trial *trial);
bool pl_schedule_time_tiles(pl_trial *trial);
bool pl_schedule_distributed(pl_trial *trial);

/* interchange.c: whether the loop inside would walk memory better as the outer one. */
bool pl_walks_across_rows(pl_ir *ir, pl_value *loop);

/* precheck.c. Moves the checks that are left into a parallel loop of their own, before the trial. False if they depend
 * on what the loop writes. */
bool pl_check_beforehand(pl_trial *trial);

/* workspaces.c. Gives each iteration its own copy of the arrays that it uses only for scratch. The trial is a copy of
 * `original`, which no loop is around. */
void pl_give_own_workspaces(pl_trial *trial, pl_value *original);

/* routines.c */
bool pl_is_routine(const pl_value *inst);
bool pl_can_avoid_routines(pl_ir *ir, pl_value *loop);
/* Takes the host's routines out of the trial. Returns the test that this needs, or NULL if some are left. */
pl_value *pl_avoid_routines(pl_trial *trial);

/* extents.c. Takes the extents that broadcast together to be equal, which lets more of the loops inside fuse. */
void pl_assume_equal_extents(pl_trial *trial);

/* trial.c */
/* Forms a parfor, and adds what that takes to the trial's requirements. Returns NULL, or why it cannot. */
const char *pl_trial_form(pl_trial *trial, pl_value *loop, pl_form_mode mode);
void pl_trial_take_order_test(pl_trial *trial, pl_value *parfor);
/* A loop with the flags, place and story of the trial's. */
pl_value *pl_trial_emit_loop(pl_trial *trial, int rank, pl_value *const *lows, pl_value *const *highs);
/* Puts such a loop around another, whose carried values and results it takes over. */
pl_value *pl_trial_wrap(pl_trial *trial, pl_value *inner, pl_value *low, pl_value *high);
/* The size of a tile or block: the usual one, or a tiny one if the trial is eager. */
pl_value *pl_trial_size(const pl_trial *trial, int usual);
void pl_trial_replace(pl_trial *trial, pl_value *by);
/* Simplifies the trial, and fuses the array statements in it. */
void pl_trial_tidy(pl_trial *trial);
/* Makes a loop that swaps two arrays take two steps at a time, so that each array has a name of its own. */
void pl_trial_pair_swaps(pl_trial *trial);
bool pl_is_short_loop(pl_ir *ir, const pl_value *loop);
pl_value *pl_has_trips(pl_ir *ir, const pl_value *loop, int least);
