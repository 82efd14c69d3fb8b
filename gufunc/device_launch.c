/* Runs a kernel on the device. Whatever fails before the kernel starts sends the loop to the CPU instead.
 *
 * The host waits only for kernels that can raise or that carry values. Both come back through the call's mailbox:
 * an error record, then one row of carried values for each group of threads. */
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "gufunc/kernel.h"
#include "threading/threads.h"

enum { MAX_WORDS = 480, RESIDENT_GROUPS = 8, WAVES = 8, MAX_CARRIED = 64, MAX_COPY_BYTES = 40 << 10 };
static const double MAX_SLAB_BYTES = 0x1p30;

typedef struct {
    pl_frame *frame;
    pl_kernel *kernel;
    const pl_kernel_plan *plan;
    const pl_device *device;
    const pl_variant *variant;
    pl_slot *slots;
    int64_t words[MAX_WORDS];
    int groups, copy_bytes;
    size_t slab_bytes, reply_bytes;
    pl_device_address slab;
} launch;

static int64_t operand_value(const pl_slot *slots, pl_operand operand)
{
    return operand.slot < 0 ? operand.constant : slots[operand.slot].i64;
}

static int64_t extent(const launch *l, int axis)
{
    const pl_grid *grid = &l->variant->grid;
    return PL_MAX(operand_value(l->slots, grid->highs[axis]) - operand_value(l->slots, grid->lows[axis]), 1);
}

static int64_t ceiling(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static void plan_grid(launch *l)
{
    const pl_grid *grid = &l->variant->grid;
    int64_t per_group = PL_GROUP_SIZE / grid->team, scratch = l->slots[PL_SLOT_SCRATCH].i64, places = 1;
    bool frugal = l->plan->carried.count || scratch || l->copy_bytes; /* each group then has a cost of its own */
    int64_t most_groups = (int64_t)l->device->units * RESIDENT_GROUPS * (frugal ? 1 : WAVES);
    if (scratch)
        most_groups = PL_MAX(PL_MIN(most_groups, (int64_t)(MAX_SLAB_BYTES / (double)scratch) / per_group), 1);
    for (int axis = 1; axis < grid->rank; axis++)
        places *= extent(l, axis);
    int64_t rows = extent(l, 0), shares = PL_MAX(PL_MIN(most_groups * per_group / places, rows), 1), run = 1;
    if (grid->rank > 1 && places * grid->team >= PL_WARP_SIZE) {
        run = ceiling(rows, shares);
        shares = ceiling(rows, run);
    }
    l->words[PL_SLOT_BEGIN] = run;
    l->words[PL_SLOT_END] = shares;
    l->groups = (int)PL_MIN(ceiling(shares * places, per_group), most_groups);
    l->slab_bytes = scratch < (int64_t)1 << 40 ? (size_t)(scratch * per_group * l->groups) : SIZE_MAX;
    l->reply_bytes = sizeof(pl_error) + sizeof(pl_slot) * (size_t)l->plan->carried.count * (size_t)l->groups;
}

static const char *need_mailbox(pl_call *call, size_t bytes)
{
    if (bytes <= call->mailbox_bytes)
        return NULL;
    pl_device_free(call->mailbox, call->mailbox_bytes);
    call->mailbox = call->mailbox_bytes = 0;
    pl_device_address mailbox;
    const char *why = pl_device_alloc(bytes, &mailbox);
    if (why)
        return why;
    call->mailbox = mailbox;
    call->mailbox_bytes = bytes;
    call->mailbox_is_clear = false;
    return NULL;
}

static const char *send_buffers(launch *l)
{
    for (int k = 0; k < l->plan->buffers.count; k++) {
        const pl_buffer_use *use = &l->plan->buffers.items[k];
        pl_buffer *buffer = l->slots[use->slot].pointer;
        bool overwritten =
            buffer && use->covered >= 0 && l->slots[use->covered].i64 == buffer->bytes && !buffer->copy_back;
        const char *why = buffer ? pl_buffer_to_device(l->frame->call, buffer, overwritten) : NULL;
        if (why)
            return why;
        l->words[use->slot] = buffer ? (int64_t)buffer->device : 0;
    }
    return NULL;
}

static const char *start(launch *l)
{
    pl_call *call = l->frame->call;
    for (int k = 0; k < l->plan->slot_count; k++)
        l->words[k] = l->slots[k].i64;
    plan_grid(l);
    const char *why = send_buffers(l);
    if (!why && (l->variant->raises || l->plan->carried.count))
        why = need_mailbox(call, l->reply_bytes);
    if (!why && l->variant->raises && !call->mailbox_is_clear) {
        why = pl_device_zero(call->mailbox, sizeof(pl_error));
        call->mailbox_is_clear = !why;
    }
    if (!why && l->slab_bytes)
        why = pl_device_alloc(l->slab_bytes, &l->slab);
    if (why)
        return why;
    l->words[PL_SLOT_SLAB] = (int64_t)l->slab;
    l->words[PL_SLOT_PARTIALS] = (int64_t)(call->mailbox + sizeof(pl_error));
    void *arguments[1 + MAX_WORDS] = {&call->mailbox};
    for (int k = 0; k < l->plan->slot_count; k++)
        arguments[1 + k] = &l->words[k];
    why = pl_device_launch(l->variant->device_code, l->groups, PL_GROUP_SIZE,
                           l->variant->grid.shared_bytes + l->copy_bytes, arguments);
    pl_device_free(l->slab, l->slab_bytes);
    return why;
}

static int read_reply(launch *l, pl_slot *results)
{
    pl_error *reply = pl_memory_alloc(l->reply_bytes);
    if (!reply)
        return pl_frame_fail(l->frame, PL_FAILED_MEMORY);
    const char *why = pl_device_download(reply, l->frame->call->mailbox, l->reply_bytes);
    if (why) /* a copy can be tried again safely */
        why = pl_device_download(reply, l->frame->call->mailbox, l->reply_bytes);
    int status = why || (l->variant->raises && reply->taken);
    if (why)
        pl_frame_fail_with(l->frame, pl_lasting_message("a kernel failed on the GPU: %s", why));
    else if (status)
        l->frame->error = *reply;
    else
        pl_combine_rows(l->plan, (pl_slot *)(reply + 1), l->groups, l->slots + PL_SLOT_CARRIED, results);
    pl_memory_free(reply);
    return status;
}

/* The tests' stand-in cannot run a kernel, so the CPU does its work in the stand-in's memory. */
static int emulate(launch *l, pl_slot *results)
{
    const pl_kernel_plan *plan = l->plan;
    pl_buffer *buffers = pl_memory_alloc(sizeof *buffers * (size_t)plan->buffers.count);
    if (!buffers)
        return pl_frame_fail(l->frame, PL_FAILED_MEMORY);
    for (int k = 0; k < plan->buffers.count; k++) {
        pl_buffer_wrap(&buffers[k], PL_ON_HOST, (uintptr_t)l->words[plan->buffers.items[k].slot], 0);
        l->slots[plan->buffers.items[k].slot].pointer = &buffers[k];
    }
    int status = pl_launch_on_cpu(l->frame, l->kernel, l->slots, results, &(pl_outcome){0});
    pl_memory_free(buffers);
    return status;
}

static const char *prepare(launch *l)
{
    pl_call *call = l->frame->call;
    double begin = pl_device_was_tried() ? 0 : pl_seconds();
    const char *why = pl_device_open(&l->device);
    call->overhead += begin > 0 ? pl_seconds() - begin : 0;
    if (why)
        return why;
    if (l->plan->slot_count > MAX_WORDS || l->plan->carried.count > MAX_CARRIED)
        return "it uses too many values from outside the loop";
    int64_t copies = pl_private_bytes(l->plan, l->slots);
    l->copy_bytes =
        copies > 0 && copies <= MAX_COPY_BYTES && l->slots[PL_SLOT_WORK].f64 > 64.0 * (double)copies ? (int)copies : 0;
    pl_variant_key key = {true, l->slots[PL_SLOT_FAST].flag, .atomic = l->plan->contended, .shared = l->copy_bytes > 0};
    l->variant = pl_kernel_variant(call, l->kernel, l->slots, key);
    return l->variant ? l->variant->failure : "the host ran out of memory while compiling";
}

int pl_launch_on_device(pl_frame *frame, pl_kernel *kernel, pl_slot *slots, pl_slot *results, pl_outcome *outcome)
{
    launch l;
    l.frame = frame;
    l.kernel = kernel;
    l.plan = &kernel->plan;
    l.slots = slots;
    l.slab = 0;
    const char *why = prepare(&l);
    outcome->fallback = why ? why : start(&l);
    if (outcome->fallback)
        return 0;
    frame->call->used_device = true;
    *outcome = (pl_outcome){.ran = PL_RAN_DEVICE,
                            .checked = !l.variant->key.fast,
                            .private_copies = l.copy_bytes > 0,
                            .workers = l.variant->grid.team};
    for (int k = 0; k < l.plan->buffers.count; k++) {
        pl_buffer *buffer = slots[l.plan->buffers.items[k].slot].pointer;
        if (buffer && l.plan->buffers.items[k].writes)
            buffer->valid = PL_ON_DEVICE;
    }
    if (l.device->emulated)
        return emulate(&l, results);
    return l.variant->raises || l.plan->carried.count ? read_reply(&l, results) : 0;
}
