/* Which launches and host loops are timed. See runtime/stopwatch.h.
 *
 * A time loop may make millions of launches that are each shorter than reading the clock twice. Those stay in the
 * account of the loop around them, except that one in PL_SAMPLED is timed and stands for the rest. */
#include "gufunc/steps.h"

/* About ten microseconds. */
static const double TIMED_WORK = 5e4;

static bool is_worth_timing(double work)
{
    return work >= PL_MIN(TIMED_WORK, pl_min_parallel_work);
}

int pl_rt_enter_loop(pl_frame *frame, pl_slot *slots, __attribute__((unused)) int64_t count)
{
    pl_stopwatch *watch = &frame->call->stopwatch;
    int account = (int)slots[0].i64;
    pl_stopwatch_enter(watch, account);
    if (is_worth_timing(slots[1].f64))
        pl_stopwatch_start(watch);
    if (watch->is_running)
        watch->accounts[account].count += slots[2].i64;
    return 0;
}

pl_lap pl_lap_begin(pl_launcher *launcher, int kernel, const pl_slot *slots)
{
    pl_stopwatch *watch = &launcher->call.stopwatch;
    pl_lap lap = {.account = PL_ACCOUNT_FIRST_KERNEL + kernel, .outer = watch->current};
    bool is_long = is_worth_timing(slots[PL_SLOT_WORK].f64);
    if (!watch->is_running) { /* a poll may yet start it */
        watch->current = lap.account;
        if (is_long)
            pl_stopwatch_start(watch);
        if (watch->is_running)
            watch->accounts[lap.account].count++;
        return lap;
    }
    pl_account *account = &watch->accounts[lap.account];
    int64_t number = ++account->count;
    /* A device's launch is slow however small it is, and a guess of the work may be far too low. */
    bool is_timed = is_long || launcher->used_device || launcher->kernels[kernel].plan.guessed ||
                    (watch->spans && number <= PL_SAMPLED);
    lap.is_sample = !is_timed && (uint32_t)number % PL_SAMPLED == 0;
    lap.seconds_before = account->seconds;
    if (is_timed || lap.is_sample)
        pl_stopwatch_enter(watch, lap.account);
    return lap;
}

void pl_lap_end(pl_launcher *launcher, pl_lap lap)
{
    pl_stopwatch *watch = &launcher->call.stopwatch;
    if (watch->current != lap.outer)
        pl_stopwatch_enter(watch, lap.outer);
    if (!lap.is_sample)
        return;
    pl_account *own = &watch->accounts[lap.account], *outer = &watch->accounts[lap.outer];
    double unseen = PL_MIN((own->seconds - lap.seconds_before) * (PL_SAMPLED - 1), outer->seconds);
    own->seconds += unseen;
    outer->seconds -= unseen;
}

/* The host goes on while a device works, and the report shares out the later wait by the kernels' work. A profile
 * waits for each kernel instead, which gives its exact time. A failure shows again at the end of the call. */
void pl_lap_note_queued(const pl_launch *launch)
{
    pl_launcher *launcher = pl_launcher_of(launch->frame);
    pl_stopwatch *watch = &launcher->call.stopwatch;
    if (watch->spans)
        launcher->device->driver->finish(launcher->device);
    if (watch->is_running)
        watch->accounts[PL_ACCOUNT_FIRST_KERNEL + (launch->kernel - launcher->kernels)].device_work +=
            launch->slots[PL_SLOT_WORK].f64;
}
