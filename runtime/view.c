#include "runtime/view.h"

#include <stdlib.h>

/* An array among a service's operands. The extents are followed by the strides. */
enum { SLOT_BUFFER, SLOT_OFFSET, SLOT_TYPE, SLOT_RANK, SLOT_EXTENTS };

const pl_slot *pl_view_read(const pl_slot *slots, pl_view *view)
{
    view->buffer = slots[SLOT_BUFFER].pointer;
    view->offset = slots[SLOT_OFFSET].i64;
    view->type = (pl_type)slots[SLOT_TYPE].i64;
    view->rank = (int)slots[SLOT_RANK].i64;
    for (int axis = 0; axis < view->rank; axis++) {
        view->extents[axis] = slots[SLOT_EXTENTS + axis].i64;
        view->strides[axis] = slots[SLOT_EXTENTS + view->rank + axis].i64;
    }
    return slots + SLOT_EXTENTS + 2 * (ptrdiff_t)view->rank;
}

/* The span of the axes whose strides are not multiples of `period` bytes; of all axes, if that is zero. */
static bool span_within(const pl_view *view, int64_t period, int64_t *first, int64_t *end)
{
    int64_t size = pl_type_size(view->type);
    *first = view->offset;
    *end = view->offset + size;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = view->strides[axis] * size;
        if (!view->extents[axis])
            return false;
        if (!period || stride % period)
            *(stride < 0 ? first : end) += (view->extents[axis] - 1) * stride;
    }
    return true;
}

bool pl_view_span(const pl_view *view, int64_t *first, int64_t *end)
{
    return span_within(view, 0, first, end);
}

static bool same_layout(const pl_view *a, const pl_view *b)
{
    bool same = a->offset == b->offset && a->rank == b->rank && pl_type_size(a->type) == pl_type_size(b->type);
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->strides[axis] == b->strides[axis];
    return same;
}

/* Whether the views keep to different parts of every `period` bytes, as two columns of one matrix do, or its even and
 * its odd elements. */
static bool interleave(const pl_view *a, const pl_view *b, int64_t period)
{
    int64_t a_first, a_end, b_first, b_end;
    if (!period || !span_within(a, period, &a_first, &a_end) || !span_within(b, period, &b_first, &b_end))
        return false;
    int64_t gap = ((b_first - a_first) % period + period) % period;
    return gap >= a_end - a_first && gap + b_end - b_first <= period;
}

pl_overlap pl_view_overlap(const pl_view *a, const pl_view *b)
{
    int64_t a_first, a_end, b_first, b_end;
    if (a->buffer != b->buffer || !pl_view_span(a, &a_first, &a_end) || !pl_view_span(b, &b_first, &b_end) ||
        a_end <= b_first || b_end <= a_first)
        return PL_OVERLAP_NONE;
    if (same_layout(a, b))
        return PL_OVERLAP_SAME;
    for (int k = 0; k < a->rank + b->rank; k++) {
        const pl_view *view = k < a->rank ? a : b;
        if (interleave(a, b, llabs(view->strides[k < a->rank ? k : k - a->rank]) * pl_type_size(view->type)))
            return PL_OVERLAP_NONE;
    }
    return PL_OVERLAP_PARTIAL;
}

/* Each axis must step over all that the axes with shorter steps reach. */
bool pl_view_may_overlap_itself(const pl_view *view)
{
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t step = llabs(view->strides[axis]), reach = 0;
        for (int other = 0; other < view->rank; other++)
            if (other != axis && llabs(view->strides[other]) <= step)
                reach += llabs(view->strides[other]) * (view->extents[other] - 1);
        if (view->extents[axis] > 1 && step <= reach)
            return true;
    }
    return false;
}
