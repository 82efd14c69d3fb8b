/* Frames: errors, interrupts, and the buffers that each thread of a call owns. */
#include "runtime/runtime.h"
#include "threading/threads.h"

static const double POLL_SECONDS = 0.05;

void pl_frame_init(pl_frame *frame, pl_call *call, int worker)
{
    frame->worker = worker;
    frame->stack_floor = pl_stack_floor();
    frame->poll_countdown = PL_POLL_INTERVAL;
    frame->call = call;
    frame->live = frame->spare = NULL;
    atomic_flag_clear_explicit(&frame->lock, memory_order_relaxed);
    frame->is_caller = worker == 0;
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

int pl_rt_poll(pl_frame *frame)
{
    pl_call *call = frame->call;
    frame->poll_countdown = PL_POLL_INTERVAL;
    pl_call_takes_long(call);
    double now = frame->is_caller ? pl_seconds() : 0;
    if (now > call->next_poll) {
        bool due = call->next_poll > 0;
        call->next_poll = now + POLL_SECONDS;
        if (due && !call->cancelled && call->callbacks->interrupted(call))
            call->cancelled = true;
    }
    if (call->cancelled)
        return pl_frame_fail(frame, PL_FAILED_HOST);
    return frame->stop && frame->begin >= *frame->stop ? pl_frame_fail(frame, PL_FAILED_CANCELLED) : 0;
}
