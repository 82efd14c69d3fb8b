/* Python's objects as types and slots. Common types are read here; the package adapts the rest, or refuses them. */
#include <string.h>

#include "base/memory.h"
#include "python/extension/binding.h"

enum { MAX_SCALE = 1 << 22 };

/* Whether one more value fits, even an array of the highest rank. */
static bool has_room(pl_py_values *v)
{
    if (v->sig_count < PL_FEW_SIGS * v->scale && v->slot_count + 2 + 2 * PL_MAX_RANK <= PL_FEW_SLOTS * v->scale &&
        v->array_count < PL_FEW_ARRAYS * v->scale)
        return true;
    v->overflowed = true;
    return false;
}

static pl_slot *add(pl_py_values *v, pl_sig sig, int slots)
{
    v->sigs[v->sig_count++] = sig;
    v->slot_count += slots;
    return v->slots + v->slot_count - slots;
}

static pl_slot *add_scalar(pl_py_values *v, pl_type type, bool weak)
{
    return add(v, (pl_sig){.kind = PL_SIG_SCALAR, .type = (uint8_t)type, .flag = weak}, 1);
}

static bool keep(pl_py_values *v, PyObject *object)
{
    if (object && !v->temporaries)
        v->temporaries = PyList_New(0);
    bool kept = object && v->temporaries && PyList_Append(v->temporaries, object) == 0;
    Py_XDECREF(object);
    return kept;
}

static bool is_dense(const pl_view *view, bool fortran)
{
    int64_t expected = 1;
    for (int k = 0; k < view->rank; k++) {
        int axis = fortran ? k : view->rank - 1 - k;
        if (view->extents[axis] != 1 && view->strides[axis] != expected)
            return false;
        expected *= view->extents[axis];
    }
    return true;
}

static pl_layout layout_of(const pl_view *view, bool empty)
{
    if (empty || is_dense(view, false))
        return PL_LAYOUT_C;
    if (is_dense(view, true))
        return PL_LAYOUT_FORTRAN;
    return view->strides[view->rank - 1] == 1 ? PL_LAYOUT_UNIT_LAST
           : view->strides[0] == 1            ? PL_LAYOUT_UNIT_FIRST
                                              : PL_LAYOUT_ANY;
}

/* Takes the next array, of which the view and the span are filled in. */
static inline void take_array(pl_py_values *v, PyObject *object, pl_layout layout, pl_device *device, bool writable)
{
    pl_py_array *a = &v->arrays[v->array_count++];
    int rank = a->view.rank;
    a->object = object;
    a->sig = v->sig_count;
    a->device = device;
    a->writable = writable;
    a->dense = layout == PL_LAYOUT_C || layout == PL_LAYOUT_FORTRAN;
    a->buffer.home = 0;
    v->bytes += (writable && layout != PL_LAYOUT_OVERLAPPING) || layout == PL_LAYOUT_C ? (int64_t)(a->end - a->first)
                                                                                       : INT32_MAX;
    v->device = device ?: v->device;
    pl_slot *slots =
        add(v, (pl_sig){PL_SIG_ARRAY, (uint8_t)a->view.type, (uint8_t)layout, !writable, (int16_t)rank}, 2 + 2 * rank);
    for (int k = 0; k < 2; k++) {
        slots[k].i64 = 0;
        a->words[k] = &slots[k].i64;
    }
    for (int axis = 0; axis < rank; axis++) {
        slots[2 + axis].i64 = a->view.extents[axis];
        slots[2 + rank + axis].i64 = a->view.strides[axis];
    }
}

/* The same for one of which only the view is filled in. */
static void add_array(pl_py_values *v, PyObject *object, uintptr_t data, pl_device *device, bool writable)
{
    pl_py_array *a = &v->arrays[v->array_count];
    pl_view *view = &a->view;
    int64_t first, end;
    view->offset = 0;
    bool empty = !pl_view_span(view, &first, &end);
    pl_layout layout = layout_of(view, empty);
    if (writable && layout != PL_LAYOUT_C && pl_view_may_overlap_itself(view))
        layout = PL_LAYOUT_OVERLAPPING;
    a->data = data;
    a->first = empty ? data : data + (uintptr_t)first;
    a->end = empty ? data : data + (uintptr_t)end;
    take_array(v, object, layout, device, writable);
}

/* Most arrays are in C order, and NumPy says so. Their strides, span and layout then follow from the shape. */
static void add_c_array(pl_py_values *v, PyArrayObject *array, int shift)
{
    pl_py_array *a = &v->arrays[v->array_count];
    int64_t count = 1;
    for (int axis = a->view.rank - 1; axis >= 0; axis--) {
        a->view.strides[axis] = count;
        count *= a->view.extents[axis] = PyArray_DIMS(array)[axis];
    }
    a->data = a->first = (uintptr_t)PyArray_DATA(array);
    a->end = a->first + ((uintptr_t)count << shift);
    take_array(v, (PyObject *)array, PL_LAYOUT_C, NULL, PyArray_ISWRITEABLE(array));
}

static bool read_ndarray(pl_py_values *v, PyArrayObject *array)
{
    pl_view *view = &v->arrays[v->array_count].view;
    view->type = pl_py_type_of(PyArray_DESCR(array));
    view->rank = PyArray_NDIM(array);
    if (view->type == PL_VOID || view->rank > PL_MAX_RANK || !PyArray_ISALIGNED(array))
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (PyArray_DIMS(array)[axis] > PL_MAX_EXTENT)
            return false;
    int shift = __builtin_ctz((unsigned)pl_type_size(view->type));
    if (PyArray_IS_C_CONTIGUOUS(array)) {
        add_c_array(v, array, shift);
        return true;
    }
    for (int axis = 0; axis < view->rank; axis++) {
        view->extents[axis] = PyArray_DIMS(array)[axis];
        view->strides[axis] = PyArray_STRIDES(array)[axis] >> shift;
        if (view->extents[axis] > 1 && PyArray_STRIDES(array)[axis] & ((1 << shift) - 1))
            return false;
    }
    add_array(v, (PyObject *)array, (uintptr_t)PyArray_DATA(array), NULL, PyArray_ISWRITEABLE(array));
    return true;
}

/* (address, type, writable, shape, strides in elements, (vendor, ordinal)) */
static bool read_device_array(pl_py_values *v, PyObject *array, PyObject *layout)
{
    pl_device *device;
    if (!pl_py_listed_device(PyTuple_GetItem(layout, 5), &device))
        return false;
    if (v->device && v->device != device) {
        PyErr_Format(
            PyExc_ValueError,
            "the arrays of one call are on two devices, %s:%d and %s:%d: move some with parloop.to_device(a, device)",
            v->device->driver->target, v->device->ordinal, device->driver->target, device->ordinal);
        return false;
    }
    pl_view *view = &v->arrays[v->array_count].view;
    PyObject *shape = PyTuple_GetItem(layout, 3), *strides = PyTuple_GetItem(layout, 4);
    view->type = (pl_type)PyLong_AsLong(PyTuple_GetItem(layout, 1));
    view->rank = (int)PyTuple_Size(shape);
    for (int axis = 0; axis < view->rank; axis++) {
        view->extents[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        view->strides[axis] = PyLong_AsLongLong(PyTuple_GetItem(strides, axis));
    }
    add_array(v, array, PyLong_AsUnsignedLongLong(PyTuple_GetItem(layout, 0)), device,
              PyTuple_GetItem(layout, 2) == Py_True);
    return !PyErr_Occurred();
}

pl_type pl_py_type_of_scalar(PyObject *numpy_scalar)
{
    PyArray_Descr *descr = PyArray_DescrFromScalar(numpy_scalar);
    pl_type type = descr ? pl_py_type_of(descr) : PL_VOID;
    Py_XDECREF((PyObject *)descr);
    return type;
}

static bool read_numpy_scalar(pl_py_values *v, PyObject *object)
{
    pl_type type = pl_py_type_of_scalar(object);
    if (type == PL_VOID)
        return false;
    pl_slot *slot = add_scalar(v, type, false);
    slot->i64 = 0;
    PyArray_ScalarAsCtype(object, slot);
    return true;
}

static bool read_int(pl_py_values *v, PyObject *object)
{
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow && !v->frame) { /* a constant may use the last bit too, as the multipliers of hashes do */
        value = (long long)PyLong_AsUnsignedLongLong(object);
        overflow = PyErr_Occurred() != NULL;
        PyErr_Clear();
        add_scalar(v, PL_U64, true)->i64 = value;
    } else {
        add_scalar(v, PL_I64, true)->i64 = value;
    }
    if (overflow)
        PyErr_SetString(PyExc_OverflowError, "a Python int in compiled code must fit in 64 bits");
    return !overflow;
}

static inline bool read_value(pl_py_values *v, PyObject *object);

static bool read_tuple(pl_py_values *v, PyObject *tuple, PyObject *class, bool was_list)
{
    Py_ssize_t count = Py_SIZE(tuple);
    if (count > PL_MAX_TUPLE_VALUES) {
        Py_XDECREF(PL_HOOK("refuse_tuple", "(i)", PL_MAX_TUPLE_VALUES));
        return false;
    }
    add(v, (pl_sig){.kind = PL_SIG_TUPLE, .flag = was_list, .count = count, .object = class}, 0);
    for (Py_ssize_t k = 0; k < count; k++)
        if (!read_value(v, PyTuple_GetItem(tuple, k)))
            return false;
    return true;
}

static bool read_parts(pl_py_values *v, PyObject *object, pl_sig_kind kind)
{
    static const char *const names[] = {"start", "stop", "step"};
    add(v, (pl_sig){.kind = (uint8_t)kind, .count = 3}, 0);
    for (int k = 0; k < 3; k++) {
        PyObject *part = PyObject_GetAttrString(object, names[k]);
        if (!keep(v, part) || !read_value(v, part))
            return false;
    }
    return true;
}

/* Lists. Each item is read as any value is, then packed into a row of words. */
typedef struct {
    int64_t words[PL_LIST_MAX_WIDTH + 2 * PL_MAX_RANK + 4];
    int width;
    uint64_t buffers;
} row;

static void pack_item(pl_py_values *v, int sig, int slot, int array, row *r, int64_t *destination)
{
    r->width = 0;
    r->buffers = 0;
    for (; sig < v->sig_count && r->width < PL_LIST_MAX_WIDTH; sig++) {
        const pl_sig *s = &v->sigs[sig];
        const pl_slot *from = v->slots + slot;
        int64_t *to = r->words + r->width;
        if (s->kind == PL_SIG_SCALAR && pl_is_complex(s->type)) {
            size_t part = (size_t)pl_type_size(pl_real_type(s->type));
            to[0] = to[1] = 0;
            memcpy(to, from, part);
            memcpy(to + 1, (const char *)from + part, part);
            r->width += 2;
            slot++;
        } else if (s->kind == PL_SIG_SCALAR || s->kind == PL_SIG_LIST) {
            r->buffers |= (uint64_t)(s->kind == PL_SIG_LIST) << r->width;
            r->words[r->width++] = s->kind == PL_SIG_LIST ? from->i64 : pl_type_wrap(s->type, from->i64);
            sig = s->kind == PL_SIG_LIST ? (int)(pl_sig_skip(s) - v->sigs) - 1 : sig;
            slot++;
        } else if (s->kind == PL_SIG_ARRAY) {
            while (v->arrays[array].sig != sig)
                array++;
            for (int k = 0; k < 2 && destination; k++)
                v->arrays[array].words[k] = destination + r->width + k;
            r->buffers |= (uint64_t)1 << r->width;
            for (int k = 0; k < 2 + 2 * s->count; k++)
                r->words[r->width++] = from[k].i64;
            r->words[r->width++] = !s->flag;
            slot += 2 + 2 * s->count;
        }
    }
}

/* Writes the one type that two describe, and moves past all three. A list that is empty takes the other's type. */
static bool merge_types(const pl_sig **a, const pl_sig **b, pl_sig **merged)
{
    if ((*a)->kind == PL_SIG_LIST && (*b)->kind == PL_SIG_LIST && !((*a)->count && (*b)->count)) {
        const pl_sig *known = (*a)->count ? *a : *b;
        for (const pl_sig *end = pl_sig_skip(known); known < end; known++)
            *(*merged)++ = *known;
        *a = pl_sig_skip(*a);
        *b = pl_sig_skip(*b);
        return true;
    }
    const pl_sig *own = (*a)++;
    bool same = !memcmp(own, (*b)++, sizeof *own);
    *(*merged)++ = *own;
    for (int k = 0; same && own->kind != PL_SIG_ARRAY && k < own->count; k++)
        same = merge_types(a, b, merged);
    return same;
}

/* Whether an item has the type of those before it, which then becomes the type of them all. */
static bool unify(pl_py_values *v, int first, int next)
{
    for (pl_sig *s = v->sigs + next; s < v->sigs + v->sig_count; s++)
        if (s->kind == PL_SIG_ARRAY)
            *s = (pl_sig){.kind = PL_SIG_ARRAY, .type = s->type, .count = s->count};
    if (first == next)
        return true;
    v->overflowed = 2 * v->sig_count - first > PL_FEW_SIGS * v->scale;
    const pl_sig *known = v->sigs + first, *added = v->sigs + next;
    pl_sig *start = v->sigs + v->sig_count, *end = start;
    if (v->overflowed || !merge_types(&known, &added, &end))
        return false;
    memmove(v->sigs + first, start, sizeof(pl_sig) * (size_t)(end - start));
    v->sig_count = first + (int)(end - start);
    return true;
}

static bool read_item(pl_py_values *v, PyObject *object, pl_buffer *list, Py_ssize_t k, int first)
{
    int sig = v->sig_count, slot = v->slot_count, array = v->array_count;
    row r;
    if (!read_value(v, PyList_GetItem(object, k)))
        return false;
    pack_item(v, sig, slot, array, &r, NULL);
    int64_t format = (int64_t)(r.buffers << PL_LIST_WIDTH_BITS) | r.width;
    if (!k && r.width < PL_LIST_MAX_WIDTH && pl_list_resize(v->frame, list, PyList_Size(object), format))
        return PyErr_NoMemory();
    bool fits = format == list->format && k < list->length;
    if (fits && r.width) {
        int64_t *destination = (int64_t *)list->host + k * r.width;
        pack_item(v, sig, slot, array, &r, destination);
        memcpy(destination, r.words, sizeof(int64_t) * (size_t)r.width);
    }
    for (; array < v->array_count; array++)
        v->arrays[array].sig = -1;
    v->slot_count = slot;
    if (fits && unify(v, first, sig))
        return true;
    if (!v->overflowed)
        Py_XDECREF(PL_HOOK("refuse_list", "(On)", object, k));
    return false;
}

/* A list that is met twice must stay one. One without a type gets a type for each place, so it can do that only among
 * the items of one list. NULL with an exception set. */
static pl_buffer *first_copy(pl_py_values *v, PyObject *object, PyObject *parent, pl_buffer *copy)
{
    if (!v->lists && !keep(v, v->lists = PyDict_New()))
        return NULL;
    PyObject *key = Py_BuildValue("(nn)", (Py_ssize_t)object, (Py_ssize_t)parent);
    PyObject *value = key ? PyLong_FromVoidPtr(copy) : NULL;
    PyObject *known = value ? PyDict_GetItemWithError(v->lists, key) : NULL;
    pl_buffer *first = known ? PyLong_AsVoidPtr(known) : value && !PyDict_SetItem(v->lists, key, value) ? copy : NULL;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return first;
}

static pl_buffer *shared_copy(pl_py_values *v, PyObject *object, bool has_type, pl_buffer *copy)
{
    pl_buffer *first = first_copy(v, object, NULL, copy);
    if (first && !has_type) {
        PyObject *parent = v->depth > 1 ? v->path[v->depth - 2] : NULL;
        bool repeats = first != copy;
        first = parent && PyList_Check(parent) ? first_copy(v, object, parent, copy) : copy;
        v->splits_a_list |= repeats && first == copy;
    }
    if (first != copy)
        pl_rt_retain(first);
    return first;
}

/* An empty typed list has a type all the same: that of a sample item, which the package supplies. */
static bool read_declared_type(pl_py_values *v, PyObject *list)
{
    int sig = v->sig_count - 1, slots = v->slot_count, arrays = v->array_count;
    PyObject *sample = PL_HOOK("sample_item", "(O)", list);
    if (!keep(v, sample) || (sample != Py_None && !read_value(v, sample)))
        return false;
    v->sigs[sig].count = sample != Py_None;
    unify(v, sig + 1, sig + 1);
    v->slot_count = slots;
    v->array_count = arrays;
    return true;
}

static bool read_list(pl_py_values *v, PyObject *object)
{
    if (!PyList_CheckExact(object) && !PyObject_HasAttrString((PyObject *)Py_TYPE(object), "item_type") &&
        !keep(v, PL_HOOK("check_subclass", "(O)", object)))
        return false;
    Py_ssize_t count = PyList_Size(object);
    pl_buffer *list = pl_list_new(v->frame);
    if (!list)
        return PyErr_NoMemory();
    list->handle = object;
    int own = v->sig_count;
    pl_slot *slot = add(v, (pl_sig){.kind = PL_SIG_LIST, .count = count > 0}, 1);
    if (!count && !PyList_CheckExact(object) && !read_declared_type(v, object))
        return false;
    int first = v->sig_count;
    for (Py_ssize_t k = 0; k < count; k++)
        if (!read_item(v, object, list, k, first))
            return false;
    list->written = false;
    pl_rt_retain(list); /* the call's end frees it, whatever the compiled code does with its holder */
    v->list_count++;
    slot->pointer = shared_copy(v, object, v->sig_count > own + 1, list);
    /* The list may lose its items before the results that refer to them are made. */
    return slot->pointer && (!pl_list_buffer_words(list->format) || keep(v, PyList_GetSlice(object, 0, count)));
}

static bool read_member(pl_py_values *v, PyObject *member, PyObject *enumeration)
{
    add(v, (pl_sig){.kind = PL_SIG_SCALAR, .type = PL_I64, .flag = true, .object = enumeration}, 1)->i64 =
        PyLong_AsLongLong(member);
    return !PyErr_Occurred();
}

static bool is_in_list(const pl_py_values *v)
{
    bool in_list = false;
    for (int k = 0; k < v->depth - 1; k++)
        in_list |= PyList_Check(v->path[k]);
    return in_list;
}

static bool are_of_one_class(PyObject *a, PyObject *b, int depth)
{
    if (Py_TYPE(a) != Py_TYPE(b))
        return PyList_Check(a) && PyList_Check(b);
    if (PyFloat_CheckExact(a) || PyLong_CheckExact(a))
        return true;
    if (PyArray_Check(a))
        return pl_py_type_of(PyArray_DESCR((PyArrayObject *)a)) == pl_py_type_of(PyArray_DESCR((PyArrayObject *)b)) &&
               PyArray_NDIM((PyArrayObject *)a) == PyArray_NDIM((PyArrayObject *)b);
    bool same = a == b || !PyCallable_Check(a) || !PyObject_HasAttrString(a, "__name__");
    for (Py_ssize_t k = 0; same && depth < PL_MAX_DEPTH && PyTuple_Check(a) && k < PL_MIN(Py_SIZE(a), Py_SIZE(b)); k++)
        same = are_of_one_class(PyTuple_GetItem(a, k), PyTuple_GetItem(b, k), depth + 1);
    return same;
}

/* The package sorts the items of such a list by their types. Those of a list in a list must have one. */
static bool is_mixed(const pl_py_values *v, PyObject *list)
{
    for (Py_ssize_t k = 1; k < Py_SIZE(list); k++)
        if (!are_of_one_class(PyList_GetItem(list, 0), PyList_GetItem(list, k), 0))
            return !is_in_list(v);
    return false;
}

/* The package answers with (what to do, an object): see _compiler/adapting.py. */
static bool read_adapted(pl_py_values *v, PyObject *object)
{
    if (!v->adapted && !keep(v, v->adapted = PyDict_New()))
        return false;
    PyObject *answer = PL_HOOK("adapt", "(OOOi)", object, v->adapted, v->dispatcher, is_in_list(v));
    if (!keep(v, answer))
        return false;
    PyObject *other = PyTuple_GetItem(answer, 1);
    switch (PyLong_AsLong(PyTuple_GetItem(answer, 0))) {
    case 0:
        return read_value(v, other);
    case 1:
        add(v, (pl_sig){.kind = PL_SIG_OBJECT, .object = other}, 0);
        return true;
    case 2:
        return read_tuple(v, object, other, false);
    case 3:
        return read_tuple(v, object, NULL, true);
    case 4:
        v->has_mirrors = true;
        return read_value(v, other);
    case 5:
        return read_device_array(v, object, other);
    case 6:
        return read_tuple(v, PyTuple_GetItem(answer, 2), other, false);
    default:
        return read_member(v, object, other);
    }
}

static bool read_other_array(pl_py_values *v, PyObject *array)
{
    PyObject *class = NULL, *words = pl_py_words_of((PyArrayObject *)array, &class);
    if (!words)
        return !PyErr_Occurred() && read_adapted(v, array);
    add(v, (pl_sig){.kind = PL_SIG_TUPLE, .count = 1, .object = class}, 0);
    return keep(v, words) && read_value(v, words);
}

static bool read_any(pl_py_values *v, PyObject *object)
{
    if (PyTuple_CheckExact(object))
        return read_tuple(v, object, NULL, false);
    if (PyArray_CheckExact(object))
        return read_other_array(v, object);
    if (PyBool_Check(object))
        add_scalar(v, PL_BOOL, true)->i64 = object == Py_True;
    else if (object == Py_None)
        add(v, (pl_sig){.kind = PL_SIG_NONE}, 0);
    else if (PyComplex_CheckExact(object))
        *add_scalar(v, PL_C128, true) =
            (pl_slot){.c128 = {PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)}};
    else if (PyList_Check(object) && v->frame)
        return is_mixed(v, object) ? read_adapted(v, object) : read_list(v, object);
    else if (PySlice_Check(object) || PyRange_Check(object))
        return read_parts(v, object, PySlice_Check(object) ? PL_SIG_SLICE : PL_SIG_RANGE);
    else
        return (PyArray_IsScalar(object, Generic) && read_numpy_scalar(v, object)) || read_adapted(v, object);
    return true;
}

static bool read_nested(pl_py_values *v, PyObject *object)
{
    if (v->depth == PL_MAX_DEPTH) {
        Py_XDECREF(PL_HOOK("refuse_depth", "(O)", v->adapted ?: Py_None));
        return false;
    }
    v->path[v->depth++] = object;
    bool read = read_any(v, object);
    v->depth--;
    return read;
}

static inline bool read_value(pl_py_values *v, PyObject *object)
{
    if (!object || !has_room(v))
        return false;
    if (PyFloat_CheckExact(object)) {
        double value = PyFloat_AsDouble(object);
        add_scalar(v, PL_F64, true)->f64 = value;
        return true;
    }
    if (PyLong_CheckExact(object))
        return read_int(v, object);
    return (PyArray_CheckExact(object) && read_ndarray(v, (PyArrayObject *)object)) || read_nested(v, object);
}

static void free_storage(pl_py_values *v)
{
    if (v->scale > 1)
        pl_memory_free(v->slots);
    v->scale = 1;
}

static bool start(pl_py_values *v, int scale)
{
    v->sig_count = v->slot_count = v->array_count = v->grouped = v->depth = 0;
    v->overflowed = v->splits_a_list = false;
    v->device = NULL;
    v->lists = v->adapted = NULL;
    v->slots = scale == 1
                   ? v->few_slots
                   : pl_memory_alloc((sizeof v->few_slots + sizeof v->few_sigs + sizeof v->few_arrays) * (size_t)scale);
    if (!v->slots || scale > MAX_SCALE)
        return PyErr_NoMemory();
    v->scale = scale;
    v->sigs = scale == 1 ? v->few_sigs : (pl_sig *)(v->slots + (ptrdiff_t)PL_FEW_SLOTS * scale);
    v->arrays = scale == 1 ? v->few_arrays : (pl_py_array *)(v->sigs + (ptrdiff_t)PL_FEW_SIGS * scale);
    return true;
}

static __attribute__((noinline)) bool read_each(pl_py_values *v, PyObject *const *objects, int count)
{
    for (int k = 0; k < count; k++)
        if (!read_value(v, objects[k]))
            return false;
    return true;
}

/* Slots must not move while they are filled, so running out of room means starting again with more. */
static __attribute__((noinline)) bool read_all(pl_py_values *v, int scale, PyObject *first, PyObject *const *more,
                                               int count)
{
    for (; start(v, scale); scale *= 4) {
        if (read_value(v, first) && read_each(v, more, count))
            return true;
        if (!v->overflowed)
            break;
        free_storage(v);
    }
    return false;
}

bool pl_py_unbox(pl_py_values *v, pl_frame *frame, PyObject *dispatcher, PyObject *object)
{
    v->frame = frame;
    v->dispatcher = dispatcher;
    v->temporaries = NULL;
    v->has_mirrors = false;
    v->bytes = v->list_count = 0;
    v->scale = 1;
    if (frame && start(v, 1) && pl_py_unbox_plain_tuple(v, object))
        return true;
    v->bytes = 0;
    return read_all(v, 1, object, NULL, 0);
}

bool pl_py_unbox_more(pl_py_values *v, PyObject *first, PyObject *const *more, int done, int count)
{
    if (read_each(v, more + done, count - done))
        return true;
    if (!v->overflowed)
        return false;
    int scale = v->scale * 4;
    free_storage(v);
    v->bytes = 0;
    return read_all(v, scale, first, more, count);
}

/* An array of the host has something to free only if it was copied to a device. */
void pl_py_values_leave_device(pl_py_values *v)
{
    for (int k = 0; k < v->array_count; k++)
        if (v->arrays[k].buffer.home && (v->arrays[k].device || v->arrays[k].buffer.device))
            pl_buffer_unwrap(&v->arrays[k].buffer);
}

void pl_py_values_free(pl_py_values *v)
{
    free_storage(v);
    Py_CLEAR(v->temporaries);
}
