/* The services of ir/services.def. */
#include <string.h>

#include "base/memory.h"
#include "runtime/runtime.h"
#include "threading/threads.h"

#define SERVICE(name)                                                                                                  \
    static int name(__attribute__((unused)) pl_frame *frame, pl_slot *slots, __attribute__((unused)) int64_t count)

enum { MAX_FOREIGN_ARRAYS = 6 };

SERVICE(thread_id)
{
    slots[0].i64 = frame->worker;
    return 0;
}

SERVICE(thread_count)
{
    slots[0].i64 = frame->call->threads;
    return 0;
}

SERVICE(set_threads)
{
    if (!frame->stop) { /* inside a parallel loop it could affect only nested ones, which use no threads */
        frame->call->threads = (int)slots[0].i64;
        pl_threads_set_count(frame->call->threads);
    }
    return 0;
}

SERVICE(thread_limit)
{
    slots[0].i64 = pl_threads_limit();
    return 0;
}

SERVICE(print)
{
    return frame->call->callbacks->print(frame, (int)slots[0].i64, slots + 1) ? 0
                                                                              : pl_frame_fail(frame, PL_FAILED_HOST);
}

SERVICE(overlap)
{
    pl_view a, b;
    pl_view_read(pl_view_read(slots, &a), &b);
    slots[0].i64 = pl_view_overlap(&a, &b);
    return 0;
}

SERVICE(foreign)
{
    pl_view views[MAX_FOREIGN_ARRAYS];
    int arrays = 0;
    for (const pl_slot *next = slots + 1; next < slots + count && arrays < MAX_FOREIGN_ARRAYS; arrays++)
        next = pl_view_read(next, &views[arrays]);
    bool product = slots[0].i64 < 64 && frame->call->products >> slots[0].i64 & 1;
    if (product && arrays == 3 && !frame->stop && pl_multiply_on_device(frame->call, views))
        return 0;
    for (int k = 0; k < arrays; k++)
        if (!pl_rt_address(frame, views[k].buffer, !views[k].buffer->home && (!product || k == 2)))
            return 1;
    return frame->call->callbacks->foreign(frame, (int)slots[0].i64, arrays, views)
               ? 0
               : pl_frame_fail(frame, PL_FAILED_HOST);
}

pl_buffer *pl_list_new(pl_frame *frame)
{
    pl_buffer *list = pl_rt_alloc(frame, 0, false);
    if (list) {
        list->is_list = list->held = true;
        list->host = NULL;
        list->capacity = 0;
        list->valid = PL_ON_HOST;
    }
    return list;
}

static bool reserve(pl_buffer *list, int64_t bytes)
{
    if (bytes <= list->capacity)
        return true;
    int64_t capacity = PL_MAX(bytes, PL_MAX(64, list->capacity * 2));
    char *items = pl_memory_alloc((size_t)capacity);
    if (!items)
        return false;
    if (list->host)
        memcpy(items, list->host, (size_t)list->bytes);
    pl_memory_free(list->host);
    list->host = items;
    list->capacity = capacity;
    return true;
}

int pl_list_resize(pl_frame *frame, pl_buffer *list, int64_t length, int64_t format)
{
    int64_t width = format & 0xFF, bytes = length * width * 8;
    uint64_t buffers = (uint64_t)format >> 8;
    if (length > (int64_t)1 << 44 || !reserve(list, bytes))
        return pl_frame_fail(frame, PL_FAILED_MEMORY);
    for (int64_t item = length; buffers && item < list->length; item++)
        for (int64_t word = 0; word < width; word++)
            if (buffers >> word & 1)
                pl_rt_release(frame, ((pl_buffer **)list->host)[item * width + word]);
    if (bytes > list->bytes)
        memset(list->host + list->bytes, 0, (size_t)(bytes - list->bytes));
    list->length = length;
    list->bytes = bytes;
    list->format = format;
    list->written = true;
    return 0;
}

SERVICE(list_new)
{
    slots[0].pointer = pl_list_new(frame);
    return !slots[0].pointer;
}

SERVICE(list_length)
{
    slots[0].i64 = ((const pl_buffer *)slots[0].pointer)->length;
    return 0;
}

SERVICE(list_resize)
{
    return pl_list_resize(frame, slots[0].pointer, slots[1].i64, slots[2].i64);
}

SERVICE(list_hold)
{
    pl_buffer *buffer = slots[0].pointer;
    if (buffer && !buffer->held) {
        if (!pl_rt_address(frame, buffer, false))
            return 1;
        buffer->held = true;
    }
    pl_rt_retain(buffer);
    pl_rt_release(frame, slots[1].pointer);
    return 0;
}

SERVICE(list_take)
{
    pl_rt_retain(slots[0].pointer);
    return 0;
}

/* Sets the mark of each list inside, and returns whether one had that mark already. */
static bool mark_lists(const pl_buffer *list, bool mark)
{
    int64_t width = list->format & 0xFF;
    bool repeats = false;
    for (int64_t word = 0; word < list->length * width; word++) {
        pl_buffer *item = (uint64_t)list->format >> (8 + word % width) & 1 ? ((pl_buffer **)list->host)[word] : NULL;
        if (!item || !item->is_list)
            continue;
        bool had = item->marked == mark;
        item->marked = mark;
        repeats |= had || mark_lists(item, mark);
    }
    return repeats;
}

SERVICE(list_repeats)
{
    const pl_buffer *list = slots[0].pointer;
    slots[0].i64 = list && mark_lists(list, true);
    if (list)
        mark_lists(list, false);
    return 0;
}

pl_service_fn *const pl_rt_services[] = {
    [PL_SERVICE_THREAD_ID] = thread_id,
    [PL_SERVICE_THREAD_COUNT] = thread_count,
    [PL_SERVICE_SET_THREADS] = set_threads,
    [PL_SERVICE_THREAD_LIMIT] = thread_limit,
    [PL_SERVICE_PRINT] = print,
    [PL_SERVICE_OVERLAP] = overlap,
    [PL_SERVICE_FOREIGN] = foreign,
    [PL_SERVICE_LIST_NEW] = list_new,
    [PL_SERVICE_LIST_LENGTH] = list_length,
    [PL_SERVICE_LIST_RESIZE] = list_resize,
    [PL_SERVICE_LIST_HOLD] = list_hold,
    [PL_SERVICE_LIST_TAKE] = list_take,
    [PL_SERVICE_LIST_REPEATS] = list_repeats,
};
