#include "runtime/list.h"

#include <string.h>

#include "base/context.h"
#include "base/memory.h"

enum { FIRST_CAPACITY = 64 };
/* Longer than any memory allows, and short enough that a size in bytes cannot overflow. */
static const int64_t MAX_LENGTH = (int64_t)1 << 44;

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
    int64_t capacity = PL_MAX(bytes, PL_MAX(FIRST_CAPACITY, list->bytes * 2));
    char *items = pl_memory_alloc((size_t)capacity);
    if (!items)
        return false;
    if (list->host) {
        memcpy(items, list->host, (size_t)list->bytes);
        pl_memory_free(list->host - list->dropped);
    }
    list->dropped = 0;
    list->host = items;
    list->capacity = capacity;
    return true;
}

static void release_items(pl_frame *frame, const pl_buffer *list, int64_t first, int64_t end, int64_t format)
{
    int64_t width = pl_list_width(format);
    uint64_t buffers = pl_list_buffer_words(format);
    for (int64_t item = first; buffers && item < end; item++)
        for (int64_t word = 0; word < width; word++)
            if (buffers >> word & 1)
                pl_rt_release(frame, ((pl_buffer **)list->host)[item * width + word]);
}

int pl_list_resize(pl_frame *frame, pl_buffer *list, int64_t length, int64_t format)
{
    int64_t bytes = PL_MIN(length, MAX_LENGTH) * pl_list_item_bytes(format);
    if (length > MAX_LENGTH || !reserve(list, bytes))
        return pl_frame_fail(frame, PL_FAILED_MEMORY);
    release_items(frame, list, length, list->length, format);
    if (bytes > list->bytes)
        memset(list->host + list->bytes, 0, (size_t)(bytes - list->bytes));
    list->length = length;
    list->bytes = bytes;
    list->format = format;
    list->written = true;
    return 0;
}

void pl_list_keep(pl_frame *frame, pl_buffer *list, int64_t first, int64_t length)
{
    int64_t item_bytes = pl_list_item_bytes(list->format), dropped = first * item_bytes;
    release_items(frame, list, 0, first, list->format);
    release_items(frame, list, first + length, list->length, list->format);
    if (dropped) {
        list->host += dropped;
        list->capacity -= dropped;
        list->dropped += dropped;
    }
    list->length = length;
    list->bytes = length * item_bytes;
    list->written = true;
}

static void take_items(pl_buffer *list, const pl_buffer *from)
{
    list->host = from->host;
    list->length = from->length;
    list->bytes = from->bytes;
    list->capacity = from->capacity;
    list->dropped = from->dropped;
    list->written = true;
}

void pl_list_swap(pl_buffer *a, pl_buffer *b)
{
    pl_buffer held = {0};
    take_items(&held, a);
    take_items(a, b);
    take_items(b, &held);
}

void pl_list_release_escaped(const pl_buffer *list)
{
    int64_t width = pl_list_width(list->format);
    uint64_t buffers = pl_list_buffer_words(list->format);
    for (int64_t word = 0; buffers && word < list->length * width; word++) {
        pl_buffer *item = buffers >> (word % width) & 1 ? ((pl_buffer **)list->host)[word] : NULL;
        if (item && !item->owner)
            pl_rt_release(NULL, item);
    }
}

int pl_list_hold(pl_frame *frame, pl_buffer *buffer)
{
    if (buffer && !buffer->held) {
        if (pl_buffer_fetch(frame, buffer))
            return 1;
        buffer->held = true;
    }
    pl_rt_retain(buffer);
    return 0;
}

/* Sets `visited` of each list inside to `mark`, and returns whether one had that mark already. */
static bool mark_lists(const pl_buffer *list, bool mark)
{
    int64_t width = pl_list_width(list->format);
    uint64_t buffers = pl_list_buffer_words(list->format);
    bool repeats = false;
    for (int64_t word = 0; word < list->length * width; word++) {
        pl_buffer *item = buffers >> (word % width) & 1 ? ((pl_buffer **)list->host)[word] : NULL;
        if (!item || !item->is_list)
            continue;
        bool had = item->visited == mark;
        item->visited = mark;
        repeats |= had || mark_lists(item, mark);
    }
    return repeats;
}

bool pl_list_repeats(const pl_buffer *list)
{
    bool repeats = mark_lists(list, true);
    mark_lists(list, false);
    return repeats;
}
