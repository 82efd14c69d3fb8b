/* The short way of unboxing, which nearly every call takes. It reads *plain* values: Python's floats and ints, and a
 * few NumPy arrays that are in C order and overlap no other. It gives what unbox.c and groups.c would, in one step. */
#include <string.h>

#include "python/extension/binding.h"

/* Written field by field, a type would stall the processor when it is read as a whole a moment later. */
static inline void put_type(pl_sig *to, pl_sig type)
{
    uint64_t words[2];
    memcpy(words, &type, sizeof words);
    __asm__("" : "+r"(words[0])); /* keeps the compiler from splitting the word again */
    memcpy(to, words, sizeof words);
}

/* Each of these returns the number of slots that it has filled, or 0 if the object is not plain. */

static inline int read_number(PyObject *object, pl_sig *sig, pl_slot *slot)
{
    int overflow = 0;
    bool is_float = PyFloat_CheckExact(object);
    if (is_float)
        slot->f64 = PyFloat_AsDouble(object);
    else if (PyLong_CheckExact(object))
        slot->i64 = PyLong_AsLongLongAndOverflow(object, &overflow);
    else
        return 0;
    put_type(sig, (pl_sig){.kind = PL_SIG_SCALAR, .type = is_float ? PL_F64 : PL_I64, .flag = true});
    return !overflow;
}

/* The number of elements, or -1 if an extent is too large. */
static inline int64_t read_shape(const npy_intp *shape, int rank, pl_view *view, pl_slot *slots)
{
    int64_t count = 1;
    for (int64_t axis = rank - 1; axis >= 0; axis--) {
        int64_t extent = shape[axis];
        if (extent > PL_MAX_EXTENT)
            return -1;
        slots[axis].i64 = view->extents[axis] = extent;
        slots[rank + axis].i64 = view->strides[axis] = count;
        count *= extent;
    }
    return count;
}

static inline int read_array(pl_py_values *v, PyArrayObject *array, int position, pl_slot *slots)
{
    pl_type type = pl_py_type_of(PyArray_DESCR(array));
    int rank = PyArray_NDIM(array);
    if (type == PL_VOID || rank > PL_MAX_RANK || !PyArray_ISCARRAY_RO(array) || v->array_count >= PL_FEW_ARRAYS)
        return 0;
    pl_py_array *a = &v->arrays[v->array_count];
    bool writable = PyArray_ISWRITEABLE(array);
    int64_t bytes = read_shape(PyArray_DIMS(array), rank, &a->view, slots + 2) * PyArray_ITEMSIZE(array);
    uintptr_t first = (uintptr_t)PyArray_DATA(array), end = first + (uintptr_t)bytes;
    for (const pl_py_array *other = v->arrays; other < a; other++)
        if (first < other->end && other->first < end)
            return 0;
    if (bytes < 0)
        return 0;
    a->object = (PyObject *)array;
    a->data = a->first = first;
    a->end = end;
    a->view.type = type;
    a->view.rank = rank;
    a->view.offset = slots[1].i64 = 0;
    a->words[0] = &slots[0].i64;
    a->words[1] = &slots[1].i64;
    a->sig = position;
    a->writable = writable;
    a->dense = true;
    a->device = NULL;
    a->next = NULL;
    pl_buffer_wrap(&a->buffer, NULL, first, bytes);
    a->buffer.views = a;
    a->buffer.copy_back = writable ? NULL : pl_py_copy_back;
    slots[0].pointer = &a->buffer;
    put_type(&v->sigs[position], (pl_sig){PL_SIG_ARRAY, type, PL_LAYOUT_C, !writable, rank, .group = position});
    v->bytes += bytes;
    v->array_count++;
    return 2 + 2 * rank;
}

/* `objects` is NULL if they are a tuple's. */
static inline __attribute__((always_inline)) int read_objects(pl_py_values *v, PyObject *const *objects,
                                                              PyObject *tuple, int count)
{
    enum { LAST_START = PL_FEW_SLOTS - 2 - 2 * PL_MAX_RANK };
    int first = v->sig_count, position = first, slot = v->slot_count, end = PL_MIN(first + count, PL_FEW_SIGS);
    assert(v->grouped == v->array_count);
    for (; position < end && slot <= LAST_START; position++) {
        PyObject *object = tuple ? PyTuple_GetItem(tuple, position - first) : objects[position - first];
        int filled = PyArray_CheckExact(object) ? read_array(v, (PyArrayObject *)object, position, v->slots + slot)
                                                : read_number(object, v->sigs + position, v->slots + slot);
        if (!filled)
            break;
        slot += filled;
    }
    v->sig_count = position;
    v->slot_count = slot;
    v->grouped = v->array_count;
    return position - first;
}

int pl_py_unbox_plain(pl_py_values *v, PyObject *const *objects, int count)
{
    return read_objects(v, objects, NULL, count);
}

bool pl_py_unbox_plain_tuple(pl_py_values *v, PyObject *tuple)
{
    if (!PyTuple_CheckExact(tuple) || Py_SIZE(tuple) >= PL_FEW_SIGS)
        return false;
    int count = (int)Py_SIZE(tuple);
    put_type(&v->sigs[v->sig_count++], (pl_sig){.kind = PL_SIG_TUPLE, .count = count});
    return read_objects(v, NULL, tuple, count) == count;
}
