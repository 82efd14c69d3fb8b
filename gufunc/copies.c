#include "gufunc/copies.h"

#include <string.h>

#include "gufunc/combine.h"
#include "threading/threads.h"

/* A copy covers only the span of bytes that the kernel may touch. */
static int64_t span_start(const pl_buffer_use *use, const pl_slot *slots)
{
    return slots[use->span].i64;
}

static int64_t span_bytes(const pl_buffer_use *use, const pl_slot *slots)
{
    return slots[use->span + 1].i64 - slots[use->span].i64;
}

int64_t pl_copies_bytes(const pl_kernel_plan *plan, const pl_slot *slots)
{
    int64_t bytes = 0;
    for (int k = 0; k < plan->buffers.count; k++) {
        const pl_buffer_use *use = &plan->buffers.items[k];
        if (!use->contended)
            continue;
        if (!use->combine)
            return -1;
        bytes += pl_shared_copy_bytes(span_bytes(use, slots));
    }
    return bytes;
}

static void fill_with_identity(const pl_buffer_use *use, char *memory, int64_t bytes)
{
    pl_slot identity = pl_combine_identity(use->combine, use->type);
    int64_t size = pl_type_size(use->type);
    memcpy(memory, &identity, (size_t)size);
    for (int64_t done = size; done < bytes; done *= 2)
        memcpy(memory + done, memory, (size_t)PL_MIN(done, bytes - done));
}

bool pl_copies_make(pl_frame *frame, const pl_kernel_plan *plan, pl_slot *slots, pl_buffer *copies)
{
    for (int k = 0; k < plan->buffers.count; k++) {
        const pl_buffer_use *use = &plan->buffers.items[k];
        if (!use->contended)
            continue;
        int64_t bytes = span_bytes(use, slots);
        pl_buffer *memory = pl_buffer_alloc_on_host(frame, bytes + PL_CACHE_LINE); /* no false sharing at its end */
        if (!memory)
            return false;
        fill_with_identity(use, memory->host, bytes);
        /* The kernel's offsets count from the start of the original, so the copy is said to start that far back. */
        pl_buffer_wrap(&copies[k], NULL, (uintptr_t)memory->host - (uintptr_t)span_start(use, slots), bytes);
        copies[k].handle = memory;
        slots[use->slot].pointer = &copies[k];
    }
    return true;
}

void pl_copies_merge(const pl_kernel_plan *plan, const pl_slot *slots, const pl_buffer *copies, int64_t part, int parts)
{
    for (int k = 0; k < plan->buffers.count; k++) {
        const pl_buffer_use *use = &plan->buffers.items[k];
        if (!use->contended)
            continue;
        const pl_buffer *original = slots[use->slot].pointer;
        int64_t size = pl_type_size(use->type), elements = span_bytes(use, slots) / size;
        int64_t first = elements * part / parts, end = elements * (part + 1) / parts;
        int64_t at = span_start(use, slots) + first * size;
        if (end > first)
            pl_combine_elements(use->combine, use->type, original->host + at, copies[k].host + at, end - first);
    }
}

void pl_copies_free(pl_frame *frame, const pl_kernel_plan *plan, pl_buffer *copies)
{
    for (int k = 0; k < plan->buffers.count; k++)
        if (plan->buffers.items[k].contended)
            pl_rt_release(frame, copies[k].handle);
}
