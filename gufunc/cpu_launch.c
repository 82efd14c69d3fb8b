/* Runs a kernel on the CPU's threads.
 *
 * Iterations are cut into pieces that workers claim. A loop with carried values is also cut into blocks, whose
 * size depends on the trip count alone and whose results combine in a fixed order, so that the bits of a sum do not
 * depend on the threads. Of several errors, the one from the lowest piece is kept. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "gufunc/kernel.h"
#include "threading/threads.h"

enum { PIECES_PER_WORKER = 16, SHORTEST_LIGHT_BLOCK = 2048, LONGEST_BLOCK = 4096, BLOCKS = 512 };
static const double MOST_WORK_PER_PIECE = 5e7, LEAST_WORK_PER_PIECE = 2e4;

typedef struct {
    pl_frame frame;
    pl_slot *slots;
    pl_buffer *copies; /* private ones, by position among the kernel's buffers */
    bool started;
} worker;

typedef struct {
    pl_frame *caller;
    const pl_kernel_plan *plan;
    const pl_variant *variant;
    const pl_slot *slots;
    int64_t trips, block, piece;
    int count;
    bool private_copies;
    pl_slot *partials;
    worker *workers;
    pl_stretch *stretches;
    _Atomic int64_t stop;
    _Atomic int busy;
    pthread_mutex_t lock;
    int64_t failed_at;
} launch;

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static int64_t span_bytes(const pl_buffer_use *use, const pl_slot *slots)
{
    return slots[use->span + 1].i64 - slots[use->span].i64;
}

/* Private copies beat atomics unless clearing and merging them would outweigh the loop. */
static bool prefers_private_copies(const pl_kernel_plan *plan, const pl_slot *slots, int workers)
{
    double bytes = (double)pl_private_bytes(plan, slots) * workers;
    return bytes >= 0 && bytes <= 4 * slots[PL_SLOT_WORK].f64 + 65536 && bytes <= 0x1p30;
}

static pl_buffer *host_memory(pl_frame *frame, int64_t bytes)
{
    pl_buffer *buffer = pl_rt_alloc(frame, bytes, false);
    return buffer && pl_rt_address(frame, buffer, true) ? buffer : NULL;
}

static bool make_private_copy(worker *w, const pl_buffer_use *use, pl_buffer *copy)
{
    int64_t bytes = span_bytes(use, w->slots), size = pl_type_size(use->type);
    pl_buffer *memory = host_memory(&w->frame, bytes + 64); /* the rest keeps neighbours off its last cache line */
    if (!memory)
        return false;
    pl_slot identity = pl_combine_identity(use->combine, use->type);
    memcpy(memory->host, &identity, (size_t)size);
    for (int64_t done = size; done < bytes; done *= 2)
        memcpy(memory->host + done, memory->host, (size_t)PL_MIN(done, bytes - done));
    pl_buffer_wrap(copy, PL_ON_HOST, (uintptr_t)memory->host - (uintptr_t)w->slots[use->span].i64, bytes);
    copy->handle = memory;
    w->slots[use->slot].pointer = copy;
    return true;
}

static bool take_slab(pl_frame *frame, pl_slot *slots, pl_buffer **slab)
{
    *slab = slots[PL_SLOT_SCRATCH].i64 ? host_memory(frame, slots[PL_SLOT_SCRATCH].i64) : NULL;
    slots[PL_SLOT_SLAB].pointer = *slab ? (*slab)->host : NULL;
    return *slab || !slots[PL_SLOT_SCRATCH].i64;
}

static int run_range(pl_frame *frame, const pl_variant *variant, pl_slot *slots, int64_t begin, int64_t end,
                     pl_slot *results)
{
    slots[PL_SLOT_BEGIN].i64 = begin;
    slots[PL_SLOT_END].i64 = end;
    return variant->entry(frame, slots, results);
}

static void record_failure(launch *l, const pl_frame *frame, int64_t begin)
{
    pthread_mutex_lock(&l->lock);
    if (begin < l->stop && frame->error.site != PL_FAILED_CANCELLED) {
        l->stop = l->failed_at = begin;
        l->caller->error = frame->error;
    }
    pthread_mutex_unlock(&l->lock);
}

static bool start_worker(launch *l, worker *w, pl_buffer **slab)
{
    memcpy(w->slots, l->slots, sizeof(pl_slot) * (size_t)l->plan->slot_count);
    for (int k = 0; k < l->plan->carried.count; k++)
        w->slots[PL_SLOT_CARRIED + k] =
            pl_combine_identity(l->plan->carried.items[k].combine, l->plan->carried.items[k].type);
    for (int k = 0; l->private_copies && k < l->plan->buffers.count; k++)
        if (l->plan->buffers.items[k].contended && !make_private_copy(w, &l->plan->buffers.items[k], &w->copies[k]))
            return false;
    w->started = take_slab(&w->frame, w->slots, slab);
    return w->started;
}

static int run_piece(launch *l, worker *w, int64_t begin)
{
    int64_t end = PL_MIN(begin + l->piece, l->trips), step = l->partials ? l->block : l->piece;
    w->frame.begin = begin;
    for (; begin < end; begin += step) {
        pl_slot *results = l->partials ? l->partials + begin / l->block * l->plan->carried.count : NULL;
        if (run_range(&w->frame, l->variant, w->slots, begin, PL_MIN(begin + step, end), results))
            return 1;
    }
    return pl_rt_poll(&w->frame);
}

/* The calling thread is the only one that can notice an interrupt, so it must not sleep in the layer's barrier. */
static void wait_for_others(launch *l, pl_frame *frame)
{
    double start = pl_seconds();
    frame->begin = -1;
    for (int spin = 1; l->busy; spin++) {
        if (spin % 256)
            continue;
        double waited = pl_seconds() - start;
        if (waited > 2e-3)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        else if (waited > 5e-5)
            sched_yield();
        if (pl_rt_poll(frame))
            record_failure(l, frame, -1);
    }
}

static void work(void *data, int number)
{
    launch *l = data;
    worker *w = &l->workers[number];
    pl_buffer *slab = NULL;
    pl_frame_init(&w->frame, l->caller->call, number);
    w->frame.stop = &l->stop;
    l->busy++;
    int current = number;
    for (int64_t piece; (piece = pl_stretches_claim(l->stretches, l->count, &current)) >= 0;) {
        int64_t begin = piece * l->piece;
        if (begin < l->stop && ((!w->started && !start_worker(l, w, &slab)) || run_piece(l, w, begin)))
            record_failure(l, &w->frame, w->started && w->frame.error.site != PL_FAILED_HOST ? begin : -1);
    }
    pl_rt_release(&w->frame, slab);
    l->busy--;
    if (number == 0)
        wait_for_others(l, &w->frame);
}

static void merge_share(void *data, int number)
{
    launch *l = data;
    for (int64_t share; (share = pl_stretches_claim(l->stretches, l->count, &number)) >= 0;) {
        for (int k = 0; k < l->plan->buffers.count; k++) {
            const pl_buffer_use *use = &l->plan->buffers.items[k];
            int64_t size = use->contended ? pl_type_size(use->type) : 1,
                    elements = use->contended ? span_bytes(use, l->slots) / size : 0;
            int64_t first = elements * share / l->count, count = elements * (share + 1) / l->count - first;
            for (int from = 0; count && from < l->count; from++) {
                int64_t at = l->slots[use->span].i64 + first * size;
                if (l->workers[from].started)
                    pl_combine_elements(use->combine, use->type, ((pl_buffer *)l->slots[use->slot].pointer)->host + at,
                                        l->workers[from].copies[k].host + at, count);
            }
        }
    }
}

static void merge_private_copies(launch *l)
{
    pl_stretches_init(l->stretches, l->count, l->count);
    pl_threads_run(pl_private_bytes(l->plan, l->slots) > 32768 ? l->count : 1, merge_share, l);
    for (int from = 0; from < l->count; from++)
        for (int k = 0; k < l->plan->buffers.count && l->workers[from].started; k++)
            if (l->plan->buffers.items[k].contended)
                pl_rt_release(&l->workers[from].frame, l->workers[from].copies[k].handle);
}

static void *carve(char **next, size_t bytes)
{
    char *start = *next + (-(uintptr_t)*next & 63);
    *next = start + bytes;
    return start;
}

static void *lay_out(launch *l, int64_t blocks)
{
    size_t count = (size_t)l->count, slots = sizeof(pl_slot) * (size_t)l->plan->slot_count;
    size_t copies = l->private_copies ? sizeof(pl_buffer) * (size_t)l->plan->buffers.count : 0;
    size_t partials = sizeof(pl_slot) * (size_t)(blocks * l->plan->carried.count);
    char *memory =
             pl_memory_alloc(count * (sizeof(worker) + sizeof(pl_stretch) + slots + copies + 128) + partials + 192),
         *next = memory;
    if (!memory)
        return NULL;
    l->stretches = carve(&next, count * sizeof(pl_stretch));
    l->workers = carve(&next, count * sizeof(worker));
    l->partials = partials ? carve(&next, partials) : NULL;
    for (worker *w = l->workers; w < l->workers + count; w++) {
        w->slots = carve(&next, slots);
        w->copies = carve(&next, copies);
        w->started = false;
        w->frame.live = w->frame.spare = NULL;
    }
    return memory;
}

static int run_pieces(launch *l, pl_slot *results)
{
    double work_each = PL_MAX(l->slots[PL_SLOT_WORK].f64, 1) / (double)l->trips;
    double piece = (double)l->trips / (l->count * PIECES_PER_WORKER);
    if (pl_min_parallel_work > 0 && !l->plan->guessed)
        piece = PL_MAX(piece, PL_MIN(LEAST_WORK_PER_PIECE / work_each, (double)l->trips / l->count));
    l->piece = round_up((int64_t)ceil(PL_MIN(piece, MOST_WORK_PER_PIECE / work_each)), l->block);
    int64_t blocks = round_up(l->trips, l->block) / l->block;
    void *memory = lay_out(l, blocks);
    if (!memory)
        return pl_frame_fail(l->caller, PL_FAILED_MEMORY);
    pl_stretches_init(l->stretches, l->count, round_up(l->trips, l->piece) / l->piece);
    pl_threads_run(l->count, work, l);
    bool failed = l->stop != INT64_MAX;
    if (!failed && l->private_copies)
        merge_private_copies(l);
    if (!failed && l->partials)
        pl_combine_rows(l->plan, l->partials, blocks, l->slots + PL_SLOT_CARRIED, results);
    for (int k = 0; k < l->count; k++)
        pl_frame_merge(l->caller, &l->workers[k].frame);
    pl_memory_free(memory);
    return failed;
}

static int run_whole(pl_frame *frame, const pl_variant *variant, pl_slot *slots, int64_t begin, int64_t end,
                     pl_slot *results)
{
    pl_buffer *slab;
    int status = !take_slab(frame, slots, &slab) || run_range(frame, variant, slots, begin, end, results);
    pl_rt_release(frame, slab);
    return status;
}

/* Lanes meet errors in an order of their own. The plain loop finds the one that Python would. Always fails. */
static int find_first_error(pl_frame *frame, pl_kernel *kernel, const pl_variant *failed, pl_slot *slots, int64_t begin,
                            int64_t end)
{
    if (frame->error.site < 0 || failed->lanes.lanes <= 1 || !kernel->plan.replayable)
        return 1;
    const pl_variant *plain = pl_kernel_exact_variant(frame->call, kernel, (pl_variant_key){0});
    if (plain && plain->entry)
        run_whole(frame, plain, slots, begin, end, slots + PL_SLOT_CARRIED);
    return 1;
}

static int worker_count(const pl_call *call, const pl_kernel_plan *plan, const pl_slot *slots)
{
    double work = slots[PL_SLOT_WORK].f64 * (plan->guessed ? 16 : 1);
    if (!plan->threaded || slots[PL_SLOT_ORDERED].flag || work < pl_min_parallel_work)
        return 1;
    return (int)PL_MIN(call->threads, slots[PL_SLOT_TRIPS].i64);
}

/* Always whole steps of the lanes; for a light loop, whole cache lines too. */
static int64_t block_size(const pl_kernel_plan *plan, const pl_variant *variant, int64_t trips)
{
    int64_t grain = plan->heavy || (trips < 1024 && !plan->carried.count) ? variant->lanes.grain : 64;
    int64_t size = PL_MAX(PL_MIN(trips / BLOCKS, LONGEST_BLOCK), plan->heavy ? 1 : SHORTEST_LIGHT_BLOCK);
    if (variant->unit > 1)
        return round_up(plan->carried.count ? PL_MAX(size, trips >> 22) : 1, grain * variant->unit);
    return plan->carried.count ? (PL_MAX(size, trips >> 22) + grain - 1) & -grain : grain;
}

static int run_launch(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results, pl_outcome *outcome)
{
    const pl_kernel_plan *plan = &kernel->plan;
    bool ordered = outcome->ran == PL_RAN_IN_ORDER;
    int64_t trips = slots[PL_SLOT_TRIPS].i64;
    bool atomic = plan->contended && outcome->workers > 1 && !outcome->private_copies;
    pl_variant_key key = {.fast = !outcome->checked, .ordered = ordered, .atomic = atomic};
    const pl_variant *variant = pl_kernel_variant(frame->call, kernel, slots, key);
    if (!variant || variant->failure)
        return variant ? pl_frame_fail_with(frame, variant->failure) : pl_frame_fail(frame, PL_FAILED_MEMORY);
    outcome->lanes = (uint8_t)variant->lanes.lanes;
    int64_t block = block_size(plan, variant, trips);
    if (ordered ||
        (plan->carried.count ? trips <= block : outcome->workers == 1 && slots[PL_SLOT_WORK].f64 < MOST_WORK_PER_PIECE))
        return run_whole(frame, variant, slots, 0, trips, results) &&
               find_first_error(frame, kernel, variant, slots, 0, trips);
    launch l = {frame,
                plan,
                variant,
                slots,
                trips,
                block,
                .count = outcome->workers,
                .private_copies = outcome->private_copies,
                .stop = INT64_MAX,
                .lock = PTHREAD_MUTEX_INITIALIZER};
    return run_pieces(&l, results) &&
           find_first_error(frame, kernel, variant, slots, l.failed_at, PL_MIN(l.failed_at + l.piece, trips));
}

int pl_launch_briefly(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results)
{
    const pl_variant *variant = kernel->brief;
    int64_t trips = slots[PL_SLOT_TRIPS].i64;
    return run_range(frame, variant, slots, 0, trips, results) &&
           find_first_error(frame, kernel, variant, slots, 0, trips);
}

int pl_launch_on_cpu(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results, pl_outcome *outcome)
{
    const pl_kernel_plan *plan = &kernel->plan;
    for (int k = 0; k < plan->buffers.count; k++)
        if (!pl_rt_address(frame, slots[plan->buffers.items[k].slot].pointer, plan->buffers.items[k].writes))
            return 1;
    bool ordered = slots[PL_SLOT_ORDERED].flag;
    outcome->ran = ordered ? PL_RAN_IN_ORDER : PL_RAN_CPU;
    outcome->checked = !slots[PL_SLOT_FAST].flag;
    outcome->workers = worker_count(frame->call, plan, slots);
    outcome->private_copies =
        plan->contended && outcome->workers > 1 && prefers_private_copies(plan, slots, outcome->workers);
    return run_launch(frame, kernel, slots, results, outcome);
}
