/* Arguments and globals that overlap in memory share one buffer, so that they have one copy on a device and the
 * compiler can tell them from those that do not. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "python/extension/binding.h"

static void copy_axis(const pl_view *view, int axis, char *to, const char *from)
{
    int64_t size = pl_type_size(view->type);
    if (axis == view->rank || (axis == view->rank - 1 && view->strides[axis] == 1)) {
        memcpy(to, from, (size_t)(axis == view->rank ? size : size * view->extents[axis]));
        return;
    }
    for (int64_t k = 0; k < view->extents[axis]; k++)
        copy_axis(view, axis + 1, to + k * view->strides[axis] * size, from + k * view->strides[axis] * size);
}

void pl_py_copy_back(pl_buffer *buffer, const char *from)
{
    for (const pl_py_array *a = buffer->views; a; a = a->next)
        if (a->writable)
            copy_axis(&a->view, 0, buffer->host + a->view.offset, from + a->view.offset);
}

static int by_address(const void *x, const void *y)
{
    const pl_py_array *a = *(pl_py_array *const *)x, *b = *(pl_py_array *const *)y;
    if (a->device != b->device)
        return (uintptr_t)a->device < (uintptr_t)b->device ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static inline void make_buffer(pl_py_values *v, pl_py_array **members, int count, uintptr_t end)
{
    pl_py_array *leader = members[0];
    bool whole = true;
    for (int k = 0; k < count; k++) {
        whole &= members[k]->dense && members[k]->writable && members[k]->view.type == members[0]->view.type;
        leader = PL_MIN(leader, members[k]);
    }
    /* Views of different types must all stay aligned in a device's copy. */
    uintptr_t first = count == 1 || whole ? members[0]->first : members[0]->first & ~(uintptr_t)15;
    pl_buffer *buffer = &leader->buffer;
    pl_buffer_wrap(buffer, leader->device, first, (int64_t)(end - first));
    buffer->copy_back = whole || leader->device ? NULL : pl_py_copy_back;
    for (int k = 0; k < count; k++) {
        pl_py_array *a = members[k];
        a->next = buffer->views;
        buffer->views = a;
        *a->words[0] = (int64_t)(uintptr_t)buffer;
        *a->words[1] = a->view.offset = (int64_t)(a->data - first);
        buffer->held |= a->sig < 0;
        if (a->sig >= 0)
            v->sigs[a->sig].group = (int16_t)(leader->sig < 0 ? INT16_MAX - 2 : PL_MIN(leader->sig, INT16_MAX - 3));
    }
}

static __attribute__((noinline)) bool group_by_address(pl_py_values *v)
{
    pl_py_array *few[PL_FEW_ARRAYS];
    int count = v->array_count;
    pl_py_array **sorted = count <= PL_FEW_ARRAYS ? few : pl_memory_alloc(sizeof *sorted * (size_t)count);
    if (!sorted)
        return PyErr_NoMemory();
    for (int k = 0; k < count; k++) {
        int at = k;
        pl_py_array *a = &v->arrays[k];
        a->buffer.home = 0;
        for (; sorted == few && at > 0 && by_address(&a, &sorted[at - 1]) < 0; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = a;
    }
    if (sorted != few)
        qsort(sorted, (size_t)count, sizeof *sorted, by_address);
    for (int start = 0, next; start < count; start = next) {
        uintptr_t end = sorted[start]->end;
        for (next = start + 1;
             next < count && sorted[next]->first < end && sorted[next]->device == sorted[start]->device; next++)
            end = PL_MAX(end, sorted[next]->end);
        make_buffer(v, sorted + start, next - start, end);
    }
    if (sorted != few)
        pl_memory_free(sorted);
    return true;
}

static bool overlaps_earlier(const pl_py_values *v, const pl_py_array *a)
{
    for (const pl_py_array *b = v->arrays; b < a; b++)
        if (a->first < b->end && b->first < a->end && a->device == b->device)
            return true;
    return false;
}

/* Usually there are few arrays and none overlap, which takes no sorting to see. */
bool pl_py_group_arrays(pl_py_values *v)
{
    int start = v->grouped;
    v->grouped = v->array_count;
    for (int k = start; k < v->array_count; k++) {
        pl_py_array *a = &v->arrays[k];
        if (v->array_count > PL_FEW_ARRAYS || overlaps_earlier(v, a))
            return group_by_address(v);
        make_buffer(v, &a, 1, a->end);
    }
    return true;
}
