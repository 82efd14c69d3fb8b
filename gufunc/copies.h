/* Private copies. Where iterations accumulate into the same elements of a buffer (it is "contended"), each worker can
 * accumulate into a copy of its own instead of using atomic updates. The copies are merged once the loop is done.
 *
 * A worker's `copies` have an entry for each of the kernel's buffers, of which only the contended ones are used. */
#pragma once
#include "ir/kernel.h"
#include "runtime/buffer.h"

/* The bytes that one copy of every contended buffer takes, or -1 if some buffer cannot have one. */
int64_t pl_copies_bytes(const pl_kernel_plan *plan, const pl_slot *slots);
/* Makes a worker's copies, and points its slots at them. False, with the error in the frame, if memory ran out. */
bool pl_copies_make(pl_frame *frame, const pl_kernel_plan *plan, pl_slot *slots, pl_buffer *copies);
/* Merges one of `parts` equal parts of a worker's copies into the buffers that the launch's `slots` name. */
void pl_copies_merge(const pl_kernel_plan *plan, const pl_slot *slots, const pl_buffer *copies, int64_t part,
                     int parts);
void pl_copies_free(pl_frame *frame, const pl_kernel_plan *plan, pl_buffer *copies);
