/* One call of a compiled program. */
#include "base/messages.h"
#include "engine/parloop.h"
#include "threading/threads.h"

_Static_assert((int)PL_SITE_SLOTS == (int)PL_ERROR_SLOTS, "an error record holds all of a site's values");

/* Calls whose sizes and counts agree in their two leading bits are expected to take about as long. */
static uint64_t size_class(const pl_call *call)
{
    const pl_invocation *invocation = (const pl_invocation *)call;
    const pl_program *program = invocation->program;
    uint64_t hash = (uint64_t)call->threads;
    for (int k = 0; k < PL_MIN(program->argument_slots, 128); k++) {
        uint64_t size = program->integer_slots[k / 64] >> (k % 64) & 1 ? (uint64_t)invocation->arguments[k].i64 : 0;
        int dropped = size < 4 ? 0 : 62 - __builtin_clzll(size);
        hash = (hash + (size >> dropped) + 4 * (uint64_t)dropped) * 0x9E3779B97F4A7C15u;
    }
    return hash;
}

void pl_invocation_begin(pl_invocation *invocation, const pl_callbacks *callbacks, pl_target target)
{
    invocation->call =
        (pl_call){.callbacks = callbacks, .target = target, .threads = pl_threads_count(), .size_class = size_class};
    invocation->program = NULL;
    pl_frame_init(&invocation->frame, &invocation->call, 0);
}

int pl_invocation_run(pl_invocation *invocation, pl_program *program, pl_slot *arguments, pl_slot *results,
                      pl_outcome *outcomes)
{
    invocation->program = program;
    invocation->arguments = arguments;
    invocation->call.kernels = program->kernels;
    invocation->call.outcomes = outcomes;
    invocation->call.products = program->products;
    invocation->call.history = &program->history;
    return program->entry(&invocation->frame, arguments, results);
}

int pl_invocation_settle(pl_invocation *invocation, bool succeeded)
{
    pl_call *call = &invocation->call;
    const char *why = call->used_device && pl_device_finish() ? pl_device_finish() : NULL;
    if (why)
        return pl_frame_fail_with(&invocation->frame, pl_lasting_message("a kernel failed on the GPU: %s", why));
    bool fell_back = false;
    for (int k = 0; call->record && k < invocation->program->plan.kernels.count; k++)
        fell_back |= call->outcomes[k].fallback != NULL;
    if (succeeded)
        pl_place_finish(call, fell_back);
    return 0;
}

int pl_invocation_end(pl_invocation *invocation)
{
    pl_device_free(invocation->call.mailbox, invocation->call.mailbox_bytes);
    return pl_frame_clear(&invocation->frame);
}
