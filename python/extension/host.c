/* The front end's callbacks. Each asks the package's Resolver, and keeps what it gets. */
#include "python/extension/binding.h"

void pl_py_fail(pl_ctx *cx)
{
    pl_fail(cx, cx->where, PL_ERR_HOST, "Python raised an exception");
}

PyObject *pl_py_keep(pl_ctx *cx, PyObject *kept, PyObject *object)
{
    bool held = object && PyList_Append(kept, object) == 0;
    Py_XDECREF(object);
    if (!held)
        pl_py_fail(cx);
    return object;
}

const char *pl_py_text(pl_ctx *cx, PyObject *string)
{
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(string, &size);
    if (!text)
        pl_py_fail(cx);
    return pl_copy(cx, text, (size_t)size);
}

#define ASK(self, method, ...) pl_py_keep(cx, (self)->kept, PyObject_CallMethod((self)->resolver, method, __VA_ARGS__))

static pl_handle find(pl_host *host, pl_ctx *cx, pl_find kind, pl_handle within, const char *name)
{
    const pl_py_host *self = (pl_py_host *)host;
    PyObject *found = ASK(self, "find", "iOs", (int)kind, within ? within : Py_None, name);
    return PyTuple_Size(found) ? PyTuple_GetItem(found, 0) : NULL;
}

static void constant(pl_host *host, pl_ctx *cx, const pl_loc *loc, pl_handle handle, pl_sig **sigs, pl_slot **slots)
{
    const pl_py_host *self = (pl_py_host *)host;
    pl_py_values storage, *values = &storage;
    cx->where = loc;
    PyObject *object = handle;
    bool plain = PyFloat_CheckExact(object) || PyLong_CheckExact(object) || object == Py_None;
    bool unboxed = pl_py_unbox(values, NULL, self->dispatcher, plain ? object : ASK(self, "constant", "(O)", object));
    *sigs = unboxed ? pl_try_copy(cx, values->sigs, sizeof **sigs * (size_t)values->sig_count) : NULL;
    *slots = unboxed ? pl_try_copy(cx, values->slots, sizeof **slots * (size_t)values->slot_count) : NULL;
    PyObject *temporaries = Py_XNewRef(values->temporaries);
    pl_py_values_free(values);
    if (temporaries)
        pl_py_keep(cx, self->kept, temporaries);
    if (!unboxed)
        pl_py_fail(cx);
    if (!*sigs || !*slots)
        pl_fail_memory(cx);
}

static long item_number(PyObject *tuple, int k)
{
    return PyLong_AsLong(PyTuple_GetItem(tuple, k));
}

static pl_object describe(pl_host *host, pl_ctx *cx, pl_handle handle)
{
    PyObject *row = ASK((pl_py_host *)host, "describe", "(O)", handle);
    return (pl_object){(pl_object_kind)item_number(row, 0), pl_py_text(cx, PyTuple_GetItem(row, 1)),
                       PyTuple_GetItem(row, 2), (pl_type)item_number(row, 3), item_number(row, 4) != 0};
}

static pl_definition define(pl_host *host, pl_ctx *cx, const pl_loc *loc, pl_handle function)
{
    const pl_py_host *self = (pl_py_host *)host;
    cx->where = loc;
    PyObject *row = ASK(self, "define", "(O)", function);
    Py_ssize_t place = PyList_Size(self->kept) - 1;
    int options = (int)item_number(row, 3);
    pl_source source = {pl_py_text(cx, PyTuple_GetItem(row, 1)), pl_py_text(cx, PyTuple_GetItem(row, 2)),
                        options & PL_OPTION_LIBRARY};
    pl_node *tree = pl_py_syntax(cx, self->kept, PyTuple_GetItem(row, 0));
    PyList_SetItem(self->kept, place, Py_NewRef(Py_None)); /* Python's trees would be most of a program's memory */
    return (pl_definition){tree, source, options};
}

/* An input has the type that it would have as an argument. */
static bool read_input_type(const pl_py_host *self, pl_ctx *cx, PyObject *value, pl_input_type *type)
{
    pl_py_call call;
    const pl_py_values *values = &call.values;
    bool read = pl_py_call_begin(&call, PL_TARGET_CPU, self->dispatcher, value);
    for (int k = 0; read && k < values->sig_count; k++)
        read = !values->sigs[k].object || PyList_Append(self->kept, values->sigs[k].object) == 0;
    if (read) {
        bool is_array = values->sigs->kind == PL_SIG_ARRAY;
        type->sig = pl_try_copy(cx, values->sigs, sizeof(pl_sig) * (size_t)values->sig_count);
        type->shape =
            is_array ? pl_try_copy(cx, values->arrays->view.extents, sizeof values->arrays->view.extents) : NULL;
        read = (type->sig && (type->shape || !is_array)) || PyErr_NoMemory();
    }
    pl_py_call_end(&call);
    return read;
}

static pl_input_type input(pl_host *host, pl_ctx *cx, pl_handle handle)
{
    pl_py_host *self = (pl_py_host *)host;
    pl_input_type *type = pl_map_get(&self->input_types, handle);
    if (type)
        return *type;
    type = PL_NEW(cx, pl_input_type, 1);
    PyObject *value; /* not kept, so that a program keeps no array alive */
    int fixed_shape, frozen;
    PyObject *row = PyObject_CallMethod(self->resolver, "input", "(O)", handle);
    bool read =
        row && PyArg_ParseTuple(row, "Opp", &value, &fixed_shape, &frozen) && read_input_type(self, cx, value, type);
    Py_XDECREF(row);
    if (!read)
        pl_py_fail(cx);
    type->shape = fixed_shape ? type->shape : NULL;
    type->frozen = frozen;
    pl_map_put(cx, &self->input_types, handle, type);
    return *type;
}

static void prefer(pl_host *host, pl_ctx *cx, pl_preference preference, pl_handle handle)
{
    ASK((pl_py_host *)host, "prefer", "iO", (int)preference, handle ? handle : Py_None);
}

static PyObject *static_argument(const pl_static_argument *argument)
{
    switch (argument->kind) {
    case PL_STATIC_TEXT:
        return PyUnicode_FromString(argument->text);
    case PL_STATIC_INT:
        return PyLong_FromLongLong(argument->number);
    case PL_STATIC_DTYPE:
        return (PyObject *)PyArray_DescrFromType(pl_py_type_number((pl_type)argument->number));
    case PL_STATIC_OBJECT:
        break;
    }
    return Py_NewRef(argument->object ? (PyObject *)argument->object : Py_None);
}

static pl_handle evaluate(pl_host *host, pl_ctx *cx, const pl_loc *loc, pl_handle function, int count,
                          const pl_static_argument *arguments)
{
    const pl_py_host *self = (pl_py_host *)host;
    cx->where = loc;
    PyObject *values = pl_py_keep(cx, self->kept, PyList_New(0));
    for (int k = 0; k < count; k++)
        pl_py_keep(cx, values, static_argument(&arguments[k]));
    return ASK(self, "evaluate", "OO", function, values);
}

pl_py_host pl_py_host_new(PyObject *resolver, PyObject *dispatcher, PyObject *kept)
{
    return (pl_py_host){{find, constant, describe, define, input, prefer, evaluate}, resolver, dispatcher, kept};
}
