#include "runtime/frame.h"

#include "base/os.h"
#include "ir/ir.h"
#include "runtime/list.h"

/* How often the host is asked about interrupts, each time at the cost of taking its lock. */
static const double POLL_SECONDS = 0.05;

void pl_frame_init(pl_frame *frame, pl_call *call, int worker)
{
    frame->worker = worker;
    frame->stack_floor = pl_stack_floor();
    frame->poll_countdown = PL_POLL_INTERVAL;
    frame->call = call;
    frame->live = frame->spare = NULL;
    pl_spin_unlock(&frame->lock);
    frame->stop = NULL;
}

static void drop_spare(pl_frame *frame)
{
    while (frame->spare) {
        pl_buffer *buffer = frame->spare;
        frame->spare = buffer->next;
        pl_buffer_destroy(NULL, buffer);
    }
}

void pl_frame_merge(pl_frame *into, pl_frame *worker)
{
    drop_spare(worker);
    while (worker->live) {
        pl_buffer *buffer = worker->live;
        worker->live = buffer->next;
        buffer->owner = into;
        buffer->prev = NULL;
        buffer->next = into->live;
        if (into->live)
            into->live->prev = buffer;
        into->live = buffer;
    }
}

int pl_frame_clear(pl_frame *frame)
{
    int count = 0;
    drop_spare(frame);
    for (const pl_buffer *buffer = frame->live; buffer; buffer = buffer->next)
        if (buffer->is_list)
            pl_list_release_escaped(buffer);
    for (; frame->live; count++) {
        pl_buffer *buffer = frame->live;
        frame->live = buffer->next;
        pl_buffer_destroy(NULL, buffer);
    }
    return count;
}

int pl_frame_fail(pl_frame *frame, int64_t error)
{
    frame->error.site = error;
    return 1;
}

int pl_frame_fail_with(pl_frame *frame, const char *message)
{
    frame->error.values[0].pointer = (void *)message;
    return pl_frame_fail(frame, PL_FAILED_INTERNAL);
}

/* The first poll of a call only starts the clock. */
static void look_for_interrupt(pl_call *call)
{
    double now = pl_os_rough_seconds();
    if (now <= call->next_poll)
        return;
    bool due = call->next_poll > 0;
    call->next_poll = now + POLL_SECONDS;
    if (due && !call->interrupted && call->callbacks->interrupted(call))
        call->interrupted = true;
}

int pl_rt_poll(pl_frame *frame)
{
    frame->poll_countdown = PL_POLL_INTERVAL;
    if (frame->worker == 0 && !frame->call->needs_host_lock)
        pl_call_takes_long(frame->call);
    if (frame->worker == 0) { /* the host delivers interrupts only to the thread that made the call */
        pl_stopwatch_start(&frame->call->stopwatch);
        look_for_interrupt(frame->call);
    }
    if (frame->call->interrupted)
        return pl_frame_fail(frame, PL_FAILED_HOST);
    return frame->stop && frame->begin >= *frame->stop ? pl_frame_fail(frame, PL_FAILED_CANCELLED) : 0;
}
