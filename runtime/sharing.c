#include "runtime/sharing.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/list.h"

/* Views whose spans meet may still be apart, as the columns of a matrix are. Each is compared with only so many. */
enum { MOST_COMPARISONS = 64 };

typedef struct {
    pl_buffer *buffer;
    int64_t first, end, offset, owner, sharing, type, rank;
    int64_t geometry[]; /* extents, then strides */
} entry;

static int64_t words_of(int64_t rank)
{
    return (int64_t)(sizeof(entry) / sizeof(int64_t)) + 2 * rank;
}

int pl_sharing_note(pl_frame *frame, pl_buffer *table, int64_t owner, pl_sharing sharing, const pl_view *view)
{
    int64_t first, end, at = table->length;
    if (!view->buffer || !pl_view_span(view, &first, &end))
        return 0;
    if (pl_list_resize(frame, table, at + words_of(view->rank), 1))
        return 1;
    entry *e = (entry *)((int64_t *)table->host + at);
    *e = (entry){view->buffer, first, end, view->offset, owner, sharing, view->type, view->rank};
    memcpy(e->geometry, view->extents, sizeof(int64_t) * (size_t)view->rank);
    memcpy(e->geometry + view->rank, view->strides, sizeof(int64_t) * (size_t)view->rank);
    return 0;
}

static void read_entry(const entry *e, pl_view *view)
{
    view->buffer = e->buffer;
    view->offset = e->offset;
    view->type = (pl_type)e->type;
    view->rank = (int)e->rank;
    memcpy(view->extents, e->geometry, sizeof(int64_t) * (size_t)e->rank);
    memcpy(view->strides, e->geometry + e->rank, sizeof(int64_t) * (size_t)e->rank);
}

static bool clash(const entry *a, const entry *b)
{
    int64_t sharing = PL_MAX(a->sharing, b->sharing);
    if (a->owner == b->owner || sharing == PL_SHARING_ANY)
        return false;
    pl_view x, y;
    read_entry(a, &x);
    read_entry(b, &y);
    return pl_view_overlap(&x, &y) > (sharing == PL_SHARING_NONE ? PL_OVERLAP_NONE : PL_OVERLAP_SAME);
}

/* By address, and at one address the strictest first, so that it is among those compared. */
static int by_place(const void *x, const void *y)
{
    const entry *a = *(const entry *const *)x, *b = *(const entry *const *)y;
    if (a->buffer != b->buffer)
        return (uintptr_t)a->buffer < (uintptr_t)b->buffer ? -1 : 1;
    return a->first != b->first ? (a->first < b->first ? -1 : 1) : (int)(b->sharing - a->sharing);
}

int pl_sharing_is_broken(pl_frame *frame, const pl_buffer *table, bool *broken)
{
    const entry **sorted = pl_memory_alloc(sizeof *sorted * (size_t)(table->length / words_of(0)));
    size_t count = 0;
    if (!sorted)
        return pl_frame_fail(frame, PL_FAILED_MEMORY);
    for (int64_t at = 0; at < table->length; at += words_of(sorted[count++]->rank))
        sorted[count] = (const entry *)((const int64_t *)table->host + at);
    qsort(sorted, count, sizeof *sorted, by_place);
    *broken = false;
    for (size_t k = 0; k < count && !*broken; k++)
        for (size_t next = k + 1; next < count && next <= k + MOST_COMPARISONS &&
                                  sorted[next]->buffer == sorted[k]->buffer && sorted[next]->first < sorted[k]->end;
             next++)
            *broken |= clash(sorted[k], sorted[next]);
    pl_memory_free(sorted);
    return 0;
}
