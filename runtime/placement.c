/* Chooses between the CPU and the device for target="auto".
 *
 * Calls are judged whole, by size, so a time-step loop pays for its transfers once. A call starts on the CPU, and
 * is timed. The device cannot beat the time that its transfers and launches would take, so the difference is what
 * it might have saved. Once those savings add up to the cost of starting it and compiling, it is tried, and from
 * then on the faster of the two measured times wins. The loser is tried again whenever that costs little, since
 * trip counts can depend on the data. A long first call does the same sums while it runs. */
#include "runtime/runtime.h"
#include "threading/threads.h"

static const double SMALL_WORK = 1e6;      /* below this the device is not even considered */
static const double START_SECONDS = 0.5;   /* driver and context */
static const double COMPILE_SECONDS = 0.1; /* a call's kernels */
static const double LAUNCH_SECONDS = 5e-6;
static const double CALL_SECONDS = 30e-6;
static const double BYTES_PER_SECOND = 50e9; /* the link at its best */
static const double WORK_PER_SECOND = 1e10;  /* one core at its best */
static const double RETRY_SHARE = 0.01;      /* of the time, spent on trying the slower side */

static void lock(pl_history *history)
{
    while (atomic_flag_test_and_set_explicit(&history->lock, memory_order_acquire))
        continue;
}

static void unlock(pl_history *history)
{
    atomic_flag_clear_explicit(&history->lock, memory_order_release);
}

static pl_record *record_for(pl_history *history, uint64_t key)
{
    for (int k = 0; k < PL_HISTORY_RECORDS; k++)
        if (history->records[k].key == key)
            return &history->records[k];
    pl_record *record = &history->records[history->next++ % PL_HISTORY_RECORDS];
    *record = (pl_record){.key = key};
    return record;
}

static bool covers_entry(double saving)
{
    return saving > COMPILE_SECONDS && (saving > COMPILE_SECONDS + START_SECONDS || pl_device_is_started());
}

static double least_device_time(const pl_call *call)
{
    return CALL_SECONDS + (double)call->launches * LAUNCH_SECONDS + (double)call->bytes_touched / BYTES_PER_SECOND;
}

/* A side's first calls pay for cold caches and fresh pages, so one that came close gets some more. */
static bool deserves_another_call(int calls, double time, double rival)
{
    return calls < 3 && time < 4 * rival;
}

static bool prefers_device(pl_record *r, pl_placed *why)
{
    *why = r->device_calls ? PL_PLACED_BY_TIMES : PL_PLACED_BY_ESTIMATE;
    if (r->failed || (!r->device_calls && r->least_device_time >= r->cpu_time))
        return false;
    if (!r->device_calls) {
        bool covered = covers_entry(r->forgone);
        *why = covered ? *why : PL_PLACED_NOT_YET;
        return covered;
    }
    if (!r->cpu_calls) /* the first call went by an estimate, which is tested once that costs a small share */
        return r->forgone < 4 * r->cpu_estimate;
    if (deserves_another_call(r->device_calls, r->device_time, r->cpu_time))
        return true;
    if (deserves_another_call(r->cpu_calls, r->cpu_time, r->device_time))
        return false;
    bool faster = r->device_time < r->cpu_time;
    double loss = faster ? r->cpu_time - r->device_time : r->device_time - r->cpu_time;
    if (r->forgone * RETRY_SHARE < loss + 1e-3)
        return faster;
    r->forgone = 0;
    return !faster;
}

static void begin(pl_call *call)
{
    lock(call->history);
    pl_record *r = call->record = record_for(call->history, call->size_class(call) | 1);
    call->on_device = prefers_device(r, &call->decision.why);
    call->decision.cpu_time = r->cpu_time;
    call->decision.device_time = r->device_calls ? r->device_time : r->least_device_time;
    call->first_of_its_size = !r->cpu_calls && !r->device_calls && !r->failed;
    unlock(call->history);
    call->started = pl_seconds();
    call->overhead = 0;
}

void pl_place_count(pl_call *call, pl_buffer *buffer, bool reads, bool writes)
{
    int ways = ((reads ? PL_ON_DEVICE : 0) | (writes ? PL_ON_HOST : 0)) & ~buffer->counted;
    call->bytes_touched += buffer->home ? buffer->bytes * (!!(ways & PL_ON_DEVICE) + !!(ways & PL_ON_HOST)) : 0;
    buffer->counted |= (uint8_t)ways;
}

bool pl_place_launch(pl_call *call, double work, bool resident)
{
    if (call->target != PL_TARGET_AUTO)
        return call->target == PL_TARGET_DEVICE;
    if (call->has_device_data) {
        call->decision.why = PL_PLACED_BY_DATA;
        return resident || work >= SMALL_WORK;
    }
    call->launches++;
    call->work += work;
    if (!call->record && (call->work < SMALL_WORK || !pl_device_may_exist())) {
        call->decision.why = call->work < SMALL_WORK ? PL_PLACED_SMALL : PL_PLACED_NO_DEVICE;
        return false;
    }
    if (!call->record)
        begin(call);
    if (call->first_of_its_size && !call->on_device) {
        double on_cpu = pl_seconds() - call->started - call->overhead + work / WORK_PER_SECOND / call->threads;
        call->on_device = covers_entry(on_cpu - least_device_time(call));
        call->decision =
            (pl_decision){call->on_device ? PL_PLACED_BY_ESTIMATE : PL_PLACED_NOT_YET, on_cpu, least_device_time(call)};
    }
    return call->on_device && (resident || work >= SMALL_WORK / 10);
}

/* Falls at once and rises slowly, because disturbances only ever add time. */
static void learn(double *known, int *calls, double time)
{
    *known = !*calls || time < *known ? time : 0.7 * *known + 0.3 * PL_MIN(time, 2 * *known);
    ++*calls;
}

void pl_place_finish(pl_call *call, bool fell_back)
{
    pl_record *r = call->record;
    if (!r)
        return;
    double time = pl_seconds() - call->started - call->overhead;
    lock(call->history);
    r->least_device_time = least_device_time(call);
    r->cpu_estimate = call->first_of_its_size ? call->decision.cpu_time : r->cpu_estimate;
    r->failed |= fell_back && !call->used_device;
    if (call->on_device)
        learn(&r->device_time, &r->device_calls, time);
    else
        learn(&r->cpu_time, &r->cpu_calls, time);
    r->forgone += r->device_calls ? time : PL_MAX(time - r->least_device_time, 0);
    if (call->on_device && r->device_calls == 1)
        r->forgone = 0;
    unlock(call->history);
}
