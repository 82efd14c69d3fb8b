/* Checks that the globals which a program was compiled for are still there, and fetches its inputs.
 *
 * A *watch* reads one place, such as a name in a module, and tests what it finds. The package makes them while it
 * answers the front end; _compiler/watches.py explains each access and test. This runs at every call. */
#include <string.h>

#include "base/memory.h"
#include "python/extension/binding.h"

typedef enum { ITSELF, ENTRY, FIELD, ATTRIBUTE, ITEM, RESULT } access_kind;
/* NUMBER is a TYPE test of an input that goes straight to its parameter: see pl_py_watches_pass_numbers. */
typedef enum { SAME, EQUAL, ABSENT, TYPE, SIZES, NUMBER } test_kind;

/* The commonest pairs of those two. Each has a short way of seeing that it still holds. */
typedef enum {
    NO_SHORTCUT,
    SAME_ENTRY,
    ABSENT_ENTRY,
    NUMBER_ENTRY,
    ARRAY_ENTRY,
    SAME_FIELD,
    SAME_ATTRIBUTE
} shortcut_kind;

/* The objects are borrowed from the rows that the package gave. */
struct pl_py_watch {
    int access, test, shortcut;
    int parent, slot; /* where in the call's `found` its holder is and its value goes, or -1 */
    PyObject *holder, *key, *expected;
    Py_ssize_t position; /* of an item. For an entry: where the dictionary last had it, or -1 */
    const PyGetSetDef *field;
    const char *sizes; /* an npy_intp for each axis */
    Py_ssize_t size_bytes;
};

/* The limited API can read a cell or a function's code only as an attribute. Its getter skips the lookup. */
static const PyGetSetDef *find_field(PyObject *holder, PyObject *name)
{
    const PyGetSetDef *field = PyType_GetSlot(Py_TYPE(holder), Py_tp_getset);
    for (; field && field->name; field++)
        if (!PyUnicode_CompareWithASCIIString(name, field->name))
            return field;
    return NULL;
}

static shortcut_kind shortcut_of(const pl_py_watch *w)
{
    bool is_same = (w->test == SAME || w->test == EQUAL) && w->slot < 0;
    if (w->access == ATTRIBUTE && is_same)
        return SAME_ATTRIBUTE;
    if (w->access == FIELD && is_same)
        return SAME_FIELD;
    if (w->access != ENTRY || w->parent >= 0)
        return NO_SHORTCUT;
    if (is_same || w->test == ABSENT || w->test == NUMBER)
        return is_same ? SAME_ENTRY : w->test == ABSENT ? ABSENT_ENTRY : NUMBER_ENTRY;
    bool is_array = (w->test == TYPE || w->test == SIZES) && w->expected == (PyObject *)&PyArray_Type;
    return is_array && w->slot >= 0 ? ARRAY_ENTRY : NO_SHORTCUT;
}

static bool read_row(pl_py_watch *w, PyObject *row)
{
    if (!PyArg_ParseTuple(row, "iiiiOOOy#", &w->access, &w->test, &w->parent, &w->slot, &w->holder, &w->key,
                          &w->expected, &w->sizes, &w->size_bytes))
        return false;
    if (w->access == FIELD && !(w->field = find_field(w->holder, w->key)))
        w->access = ATTRIBUTE;
    w->position = w->access == ITEM ? PyLong_AsSsize_t(w->key) : 0;
    w->shortcut = shortcut_of(w);
    return true;
}

bool pl_py_watches_read(pl_py_watches *watches, PyObject *rows)
{
    int count = (int)PyTuple_Size(rows);
    if (!(watches->items = pl_memory_zeroed(sizeof *watches->items * (size_t)(count + 1))))
        return PyErr_NoMemory();
    for (; watches->count < count; watches->count++) {
        pl_py_watch *w = &watches->items[watches->count];
        if (!read_row(w, PyTuple_GetItem(rows, watches->count)))
            return false;
        watches->slots = PL_MAX(watches->slots, w->slot + 1);
    }
    return true;
}

static bool is_plain_number(const pl_py_watch *w)
{
    return w->test == TYPE && (w->expected == (PyObject *)&PyFloat_Type || w->expected == (PyObject *)&PyLong_Type);
}

bool pl_py_watches_pass_numbers(pl_py_watches *watches, int input_count)
{
    pl_py_watch *first = watches->items, *end = first + watches->count;
    for (const pl_py_watch *w = first; w < end; w++)
        if (w->slot >= 0 && w->slot < input_count && !is_plain_number(w))
            return false;
    for (pl_py_watch *w = first; w < end; w++) {
        w->test = w->slot >= 0 && w->slot < input_count ? NUMBER : w->test;
        w->shortcut = shortcut_of(w);
    }
    watches->slots = watches->slots > input_count ? watches->slots : 0;
    return true;
}

static Py_ssize_t position_of(PyObject *dictionary, const PyObject *wanted)
{
    PyObject *key;
    for (Py_ssize_t at = 0, next = 0; PyDict_Next(dictionary, &next, &key, NULL); at = next)
        if (key == wanted)
            return at;
    return -1;
}

/* An entry's value, if it is where it last was. Resuming an iteration there costs a third of a lookup. PyDict_Next
 * accepts any position, and the key that it gives shows whether the entry has moved. */
static inline PyObject *peek_entry(const pl_py_watch *w, PyObject *dictionary)
{
    Py_ssize_t position = w->position;
    PyObject *key, *value;
    return position >= 0 && PyDict_Next(dictionary, &position, &key, &value) && key == w->key ? value : NULL;
}

static PyObject *read_entry(pl_py_watch *w, PyObject *dictionary)
{
    PyObject *value = peek_entry(w, dictionary);
    if (!value && (value = PyDict_GetItemWithError(dictionary, w->key)) && w->position >= 0)
        w->position = position_of(dictionary, w->key);
    return value;
}

static Py_ssize_t length_of(PyObject *sequence)
{
    return PyList_CheckExact(sequence) || PyList_Check(sequence) ? PyList_Size(sequence) : PyTuple_Size(sequence);
}

static PyObject *item_of(PyObject *sequence, Py_ssize_t k)
{
    return PyList_CheckExact(sequence) || PyList_Check(sequence) ? PyList_GetItem(sequence, k)
                                                                 : PyTuple_GetItem(sequence, k);
}

/* A new reference, or NULL if there is nothing. An exception may then be set. */
static PyObject *read_place(pl_py_watch *w, PyObject *holder)
{
    switch ((access_kind)w->access) {
    case ITSELF:
        break;
    case ENTRY:
        return Py_XNewRef(read_entry(w, holder));
    case FIELD:
        return w->field->get(holder, w->field->closure);
    case ATTRIBUTE:
        return PyObject_GetAttr(holder, w->key);
    case ITEM:
        return Py_XNewRef(item_of(holder, w->position));
    case RESULT:
        return PyObject_CallFunctionObjArgs(w->key, holder, NULL);
    }
    return Py_NewRef(holder);
}

/* Bits are compared, so that a NaN matches itself and 0.0 does not match -0.0. False for what is no such number. */
static bool read_bits(PyObject *number, uint64_t bits[2])
{
    pl_slot slot;
    memset(&slot, 0, sizeof slot);
    if (PyFloat_CheckExact(number))
        slot.f64 = PyFloat_AsDouble(number);
    else if (PyComplex_CheckExact(number))
        slot = (pl_slot){.c128 = {PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)}};
    else if (PyArray_IsScalar(number, Generic) && pl_py_type_of_scalar(number) != PL_VOID)
        PyArray_ScalarAsCtype(number, &slot);
    else
        return false;
    memcpy(bits, &slot, 2 * sizeof *bits);
    return true;
}

static bool is_same(PyObject *found, PyObject *expected);

static bool has_same_items(PyObject *found, PyObject *expected)
{
    Py_ssize_t count = length_of(expected);
    if (length_of(found) != count)
        return false;
    for (Py_ssize_t k = 0; k < count; k++)
        if (!is_same(item_of(found, k), item_of(expected, k)))
            return false;
    return true;
}

static bool has_same_bounds(PyObject *found, PyObject *expected)
{
    static const char *const names[] = {"start", "stop", "step"};
    bool same = true;
    for (int k = 0; same && k < PL_COUNT(names); k++) {
        PyObject *a = PyObject_GetAttrString(found, names[k]);
        PyObject *b = a ? PyObject_GetAttrString(expected, names[k]) : NULL;
        same = b && is_same(a, b);
        Py_XDECREF(a);
        Py_XDECREF(b);
    }
    return same;
}

/* Whether compiled code could not tell two objects apart. No Python code runs here. */
static bool is_same(PyObject *found, PyObject *expected)
{
    if (found == expected)
        return true;
    if (Py_TYPE(found) != Py_TYPE(expected))
        return false;
    if (PyList_CheckExact(found) || PyTuple_Check(found))
        return has_same_items(found, expected);
    if (PyLong_CheckExact(found) || PyUnicode_CheckExact(found))
        return PyObject_RichCompareBool(found, expected, Py_EQ) == 1;
    if (PySlice_Check(found) || PyRange_Check(found))
        return has_same_bounds(found, expected);
    uint64_t a[2], b[2];
    return read_bits(found, a) && read_bits(expected, b) && a[0] == b[0] && a[1] == b[1];
}

static inline bool are_sizes(const pl_py_watch *w, const npy_intp *sizes, int count)
{
    if ((size_t)w->size_bytes != sizeof *sizes * (size_t)count)
        return false;
    for (int k = 0; k < count; k++)
        if (memcmp(&sizes[k], w->sizes + sizeof *sizes * (size_t)k, sizeof *sizes) != 0)
            return false;
    return true;
}

static inline bool has_shape(const pl_py_watch *w, PyObject *array)
{
    return are_sizes(w, PyArray_DIMS((PyArrayObject *)array), PyArray_NDIM((PyArrayObject *)array));
}

static bool has_sizes(const pl_py_watch *w, PyObject *found)
{
    return PyArray_CheckExact(found) ? has_shape(w, found) : are_sizes(w, &(npy_intp){length_of(found)}, 1);
}

static inline bool read_number(const pl_py_watch *w, PyObject *found, pl_slot *numbers)
{
    int overflow = 0;
    if ((PyObject *)Py_TYPE(found) != w->expected)
        return false;
    if (PyFloat_CheckExact(found))
        numbers[w->slot].f64 = PyFloat_AsDouble(found);
    else
        numbers[w->slot].i64 = PyLong_AsLongLongAndOverflow(found, &overflow);
    return !overflow;
}

static bool passes(const pl_py_watch *w, PyObject *found, pl_slot *numbers)
{
    switch ((test_kind)w->test) {
    case SAME:
        return is_same(found, w->expected);
    case EQUAL:
        return Py_TYPE(found) == Py_TYPE(w->expected) && PyObject_RichCompareBool(found, w->expected, Py_EQ) == 1;
    case TYPE:
        return (PyObject *)Py_TYPE(found) == w->expected;
    case SIZES:
        return (PyObject *)Py_TYPE(found) == w->expected && has_sizes(w, found);
    case NUMBER:
        return read_number(w, found, numbers);
    case ABSENT:
        break;
    }
    return false;
}

bool pl_py_forgive_error(void)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyErr_Clear();
    return true;
}

/* Tests what a watch has read, and takes over the reference. Returns as pl_py_watches_hold does. */
static __attribute__((noinline)) int judge(const pl_py_watch *w, PyObject *value, pl_py_found *found, pl_slot *numbers)
{
    bool holds = !value ? w->test == ABSENT : (w->test == SAME && value == w->expected) || passes(w, value, numbers);
    if (w->slot >= 0 && w->test != NUMBER)
        found->items[w->slot] = value;
    else
        Py_XDECREF(value);
    return (value && holds) || pl_py_forgive_error() ? holds : -1;
}

static inline PyObject *holder_of(const pl_py_watch *w, const pl_py_found *found)
{
    return w->parent < 0 ? w->holder : found->items[w->parent];
}

static __attribute__((noinline)) int check_fully(pl_py_watch *w, pl_py_found *found, pl_slot *numbers)
{
    return judge(w, read_place(w, holder_of(w, found)), found, numbers);
}

static inline int check(pl_py_watch *w, pl_py_found *found, pl_slot *numbers)
{
    PyObject *value;
    switch ((shortcut_kind)w->shortcut) {
    case NO_SHORTCUT:
        break;
    case SAME_ENTRY:
        if (peek_entry(w, w->holder) == w->expected)
            return 1;
        break;
    case ABSENT_ENTRY:
        if (PyDict_Contains(w->holder, w->key) == 0)
            return 1;
        break;
    case NUMBER_ENTRY:
        if ((value = peek_entry(w, w->holder)) && read_number(w, value, numbers))
            return 1;
        break;
    case ARRAY_ENTRY:
        value = peek_entry(w, w->holder);
        if (!value || (PyObject *)Py_TYPE(value) != w->expected || (w->test == SIZES && !has_shape(w, value)))
            break;
        found->items[w->slot] = Py_NewRef(value);
        return 1;
    case SAME_FIELD:
    case SAME_ATTRIBUTE:
        value = w->shortcut == SAME_FIELD ? w->field->get(w->holder, w->field->closure)
                                          : PyObject_GetAttr(holder_of(w, found), w->key);
        if (value != w->expected)
            return judge(w, value, found, numbers);
        Py_DECREF(value);
        return 1;
    }
    return check_fully(w, found, numbers);
}

int pl_py_watches_hold(const pl_py_watches *watches, pl_py_found *found, pl_slot *numbers)
{
    if (watches->slots && !pl_py_found_reset(found, watches->slots))
        return -1;
    for (pl_py_watch *w = watches->items, *end = w + watches->count; w < end; w++) {
        int holds = check(w, found, numbers);
        if (holds <= 0)
            return holds;
    }
    return 1;
}

void pl_py_found_clear(pl_py_found *found)
{
    for (PyObject **item = found->items, **end = item + found->count; item < end; item++)
        Py_XDECREF(*item);
    if (found->count > PL_COUNT(found->few))
        pl_memory_free((void *)found->items);
    found->count = 0;
}

bool pl_py_found_reset(pl_py_found *found, int count)
{
    enum { USUAL = 8 }; /* clearing a fixed number takes no loop */
    if (found->count)
        pl_py_found_clear(found);
    found->items = count <= PL_COUNT(found->few) ? found->few : pl_memory_alloc(sizeof(PyObject *) * (size_t)count);
    if (!found->items)
        return PyErr_NoMemory();
    memset((void *)found->items, 0, sizeof(PyObject *) * USUAL);
    if (count > USUAL)
        memset((void *)found->items, 0, sizeof(PyObject *) * (size_t)count);
    found->count = count;
    return true;
}
