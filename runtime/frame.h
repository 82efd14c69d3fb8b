/* A frame is one thread's part in a call: its error, and the buffers that it has allocated.
 *
 * Nothing unwinds. A function that fails leaves the error in its frame and returns 1, and so do its callers. The frame
 * then frees whatever it still owns, so compiled code releases nothing on the way out. */
#pragma once
#include "base/spinlock.h"
#include "runtime/call.h"
#include "runtime/error.h"

typedef struct pl_buffer pl_buffer;

struct pl_frame {
    /* Compiled code reaches these four directly. */
    pl_error error;
    int64_t worker; /* 0 on the thread that made the call */
    uintptr_t stack_floor;
    int64_t poll_countdown; /* recursive calls until the next pl_rt_poll */

    pl_call *call;
    pl_buffer *live;  /* the buffers that it owns */
    pl_buffer *spare; /* a few freed ones, kept for reuse */
    pl_spinlock lock; /* guards `live`, since any thread may release a buffer */

    /* Inside a parallel loop, the first iteration of the current chunk, and the iteration from which results are no
     * longer needed. Elsewhere `stop` is NULL. */
    int64_t begin;
    const _Atomic int64_t *stop;
};

/* Every function that is compiled for the host. It returns 0, or 1 with the error in the frame. */
typedef int pl_entry(pl_frame *frame, pl_slot *arguments, pl_slot *results);

void pl_frame_init(pl_frame *frame, pl_call *call, int worker);
/* Hands what a worker's frame still owns to the frame that started it. */
void pl_frame_merge(pl_frame *into, pl_frame *worker);
/* Frees all that the frame owns, and returns how many buffers that was. */
int pl_frame_clear(pl_frame *frame);
/* These record an error and return 1. The message must outlive the call. */
int pl_frame_fail(pl_frame *frame, int64_t error);
int pl_frame_fail_with(pl_frame *frame, const char *message);
/* Long loops call this now and then. It fails after an interrupt, or once the current chunk is no longer needed. */
int pl_rt_poll(pl_frame *frame);

static inline bool pl_frame_is_in_parallel_loop(const pl_frame *frame)
{
    return frame->stop;
}
