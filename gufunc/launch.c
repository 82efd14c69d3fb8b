/* A launch: picks the place and the variant. */
#include <string.h>

#include "gufunc/kernel.h"
#include "threading/threads.h"

/* From BRIEF_WORK on, a kernel is compiled for its small sizes a few times; from LONG_WORK on, many times. */
static const double BRIEF_WORK = 1e5, LONG_WORK = 3e6;
enum { FEW_VARIANTS = 3, MANY_VARIANTS = 24, STREAMED_BYTES = 64 << 20 };

double pl_min_parallel_work = 6e4;

const pl_variant *pl_kernel_find(const pl_kernel *kernel, pl_variant_key key)
{
    const pl_variant *variant = atomic_load_explicit(&kernel->variants, memory_order_acquire);
    while (variant && memcmp(&variant->key, &key, sizeof key) != 0)
        variant = variant->next;
    return variant;
}

static int variant_count(const pl_kernel *kernel)
{
    int count = 0;
    for (const pl_variant *variant = kernel->variants; variant; variant = variant->next)
        count++;
    return count;
}

static void specialise(pl_variant_key *key, const pl_kernel *kernel, const pl_slot *slots)
{
    int64_t trips = slots[PL_SLOT_TRIPS].i64;
    key->large = true;
    for (const pl_buffer_use *use = kernel->plan.buffers.items;
         use < kernel->plan.buffers.items + kernel->plan.buffers.count; use++) {
        const pl_buffer *buffer = slots[use->slot].pointer;
        key->streaming |= !key->device && buffer && use->writes && !use->reads && buffer->bytes >= STREAMED_BYTES &&
                          slots[PL_SLOT_WORK].f64 >= STREAMED_BYTES / 4.0;
    }
    if (kernel->plan.heavy && key->device)
        key->trips = (uint8_t)(trips >= 1 << 16 ? 16 : trips >= 1 << 12 ? 12 : trips >= 1 << 8 ? 8 : 4);
    else if (kernel->plan.heavy)
        key->trips = (uint8_t)(trips >= 1 << 9 ? 16 : trips >= 1 << 6 ? 6 : 4);
    for (int k = 0; k < kernel->plan.sized.count; k++) {
        int64_t size = slots[kernel->plan.sized.items[k]].i64;
        bool exact = size <= PL_MAX_EXACT_SIZE && size >= -PL_MAX_EXACT_SIZE;
        bool medium = kernel->plan.heavy && size <= PL_MAX_MEDIUM_SIZE;
        key->sizes[k] = (uint8_t)(exact ? PL_SIZE_ZERO + size : medium ? PL_SIZE_MEDIUM : PL_SIZE_LONG);
    }
}

const pl_variant *pl_kernel_variant(pl_call *call, pl_kernel *kernel, const pl_slot *slots, pl_variant_key general)
{
    /* Whoever wants even the smallest loop threaded also gets the code that a large one would. */
    bool eager = pl_min_parallel_work <= 0;
    double work = slots[PL_SLOT_WORK].f64;
    pl_variant_key key = general;
    if (work >= (eager ? BRIEF_WORK / 50 : BRIEF_WORK))
        specialise(&key, kernel, slots);
    const pl_variant *variant = pl_kernel_find(kernel, key);
    if (!variant && variant_count(kernel) >= (work < LONG_WORK && !eager ? FEW_VARIANTS : MANY_VARIANTS))
        key = general;
    return variant ? variant : pl_kernel_exact_variant(call, kernel, key);
}

const pl_variant *pl_kernel_exact_variant(pl_call *call, pl_kernel *kernel, pl_variant_key key)
{
    const pl_variant *variant = pl_kernel_find(kernel, key);
    if (variant)
        return variant;
    pl_call_takes_long(call);
    double start = pl_seconds();
    variant = kernel->compile(kernel, key);
    call->overhead += pl_seconds() - start;
    return variant;
}

int64_t pl_private_bytes(const pl_kernel_plan *plan, const pl_slot *slots)
{
    int64_t bytes = 0;
    for (const pl_buffer_use *use = plan->buffers.items; use < plan->buffers.items + plan->buffers.count; use++) {
        if (use->contended && !use->combine)
            return -1;
        bytes += use->contended ? pl_shared_copy_bytes(slots[use->span + 1].i64 - slots[use->span].i64) : 0;
    }
    return bytes;
}

/* Notes what offloading would move, and returns whether some of the kernel's data is on the device alone. */
static bool survey_buffers(pl_call *call, const pl_kernel_plan *plan, const pl_slot *slots, const char **obstacle)
{
    bool resident = false;
    for (int k = 0; k < plan->buffers.count; k++) {
        const pl_buffer_use *use = &plan->buffers.items[k];
        pl_buffer *buffer = slots[use->slot].pointer;
        if (!buffer)
            continue;
        if (buffer->held)
            *obstacle = "it uses an array that is kept in a list";
        resident |= buffer->valid == PL_ON_DEVICE;
        pl_place_count(call, buffer, use->reads, use->writes);
    }
    return resident;
}

static bool goes_to_device(pl_call *call, const pl_kernel_plan *plan, const pl_slot *slots, pl_outcome *outcome)
{
    if (call->target == PL_TARGET_CPU || !plan->threaded || slots[PL_SLOT_ORDERED].flag)
        return false;
    if (call->target == PL_TARGET_AUTO && !call->has_device_data && !call->record &&
        slots[PL_SLOT_WORK].f64 < BRIEF_WORK / 100) {
        call->decision.why = PL_MAX(call->decision.why, PL_PLACED_SMALL);
        return false;
    }
    const char *obstacle = slots[PL_SLOT_FAST].flag ? plan->host_only : plan->host_only_unless_fast;
    bool resident = survey_buffers(call, plan, slots, &obstacle);
    if (!pl_place_launch(call, slots[PL_SLOT_WORK].f64, resident))
        return false;
    outcome->fallback = obstacle;
    return !obstacle;
}

/* So little that choosing a place, a variant and a number of threads would take longer than the loop. */
static bool is_tiny(const pl_call *call, const pl_kernel_plan *plan, const pl_slot *slots)
{
    double work = slots[PL_SLOT_WORK].f64;
    return work < BRIEF_WORK / 100 && work < pl_min_parallel_work && slots[PL_SLOT_TRIPS].i64 > 0 &&
           slots[PL_SLOT_FAST].flag && !slots[PL_SLOT_ORDERED].flag && !slots[PL_SLOT_SCRATCH].i64 && !plan->heavy &&
           call->target != PL_TARGET_DEVICE && !call->has_device_data && !call->record;
}

static __attribute__((noinline)) int launch(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results,
                                            pl_outcome *kept)
{
    pl_call *call = frame->call;
    pl_outcome outcome = {0};
    int status = 0;
    if (slots[PL_SLOT_TRIPS].i64 <= 0) {
        pl_combine_rows(&kernel->plan, NULL, 0, slots + PL_SLOT_CARRIED, results);
        return 0;
    }
    bool on_device = goes_to_device(call, &kernel->plan, slots, &outcome);
    if (on_device ||
        slots[PL_SLOT_WORK].f64 * (kernel->plan.guessed ? 16 : 1) >= PL_MIN(pl_min_parallel_work, BRIEF_WORK))
        pl_call_takes_long(call);
    if (on_device)
        status = pl_launch_on_device(frame, kernel, slots, results, &outcome);
    if (!on_device || outcome.fallback)
        status = pl_launch_on_cpu(frame, kernel, slots, results, &outcome);
    /* Of several launches, the report shows the one that the user most needs to know about. */
    const char *fallback = outcome.fallback ? outcome.fallback : kept->fallback;
    if (outcome.ran > kept->ran || (outcome.ran == kept->ran && outcome.workers >= kept->workers))
        *kept = outcome;
    kept->fallback = fallback;
    return status;
}

int pl_rt_launch(pl_frame *frame, int64_t index, pl_slot *slots, pl_slot *results)
{
    pl_call *call = frame->call;
    pl_kernel *kernel = &call->kernels[index];
    pl_outcome *kept = &call->outcomes[index];
    if (!is_tiny(call, &kernel->plan, slots))
        return launch(frame, kernel, slots, results, kept);
    if (!kernel->brief) {
        int status = launch(frame, kernel, slots, results, kept);
        const pl_variant *used = pl_kernel_find(kernel, (pl_variant_key){.fast = true});
        kernel->brief = used && used->entry ? used : NULL;
        return status;
    }
    if (call->target == PL_TARGET_AUTO)
        call->decision.why = PL_MAX(call->decision.why, PL_PLACED_SMALL);
    if (!kept->ran)
        *kept = (pl_outcome){PL_RAN_CPU, (uint8_t)kernel->brief->lanes.lanes, .workers = 1};
    return pl_launch_briefly(frame, kernel, slots, results);
}
