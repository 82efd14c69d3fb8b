/* The front end's callbacks. Each asks the package's Resolver, and keeps what it gets. */
#include "python/extension/binding.h"

PyObject *pl_py_keep(pl_ctx *cx, PyObject *kept, PyObject *object)
{
    bool held = object && PyList_Append(kept, object) == 0;
    Py_XDECREF(object);
    if (!held)
        pl_fail(cx, cx->where, PL_ERR_HOST, "Python raised an exception");
    return object;
}

const char *pl_py_text(pl_ctx *cx, PyObject *string)
{
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(string, &size);
    if (!text)
        pl_fail(cx, cx->where, PL_ERR_HOST, "Python raised an exception");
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
    pl_py_values *values = PL_NEW(cx, pl_py_values, 1);
    cx->where = loc;
    PyObject *object = handle;
    bool plain = PyFloat_CheckExact(object) || PyLong_CheckExact(object) || object == Py_None;
    bool unboxed = pl_py_unbox(values, NULL, plain ? object : ASK(self, "freeze", "(O)", object));
    for (int k = 0; unboxed && k < values->array_count; k++)
        *values->arrays[k].words[0] = (int64_t)(uintptr_t)values->arrays[k].object;
    *sigs = unboxed ? pl_try_copy(cx, values->sigs, sizeof **sigs * (size_t)values->sig_count) : NULL;
    *slots = unboxed ? pl_try_copy(cx, values->slots, sizeof **slots * (size_t)values->slot_count) : NULL;
    PyObject *temporaries = Py_XNewRef(values->temporaries);
    pl_py_values_free(values);
    if (temporaries)
        pl_py_keep(cx, self->kept, temporaries);
    if (!unboxed)
        pl_py_keep(cx, self->kept, NULL);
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
    int options = (int)item_number(row, 3);
    pl_source source = {pl_py_text(cx, PyTuple_GetItem(row, 1)), pl_py_text(cx, PyTuple_GetItem(row, 2)),
                        options & PL_OPTION_LIBRARY};
    return (pl_definition){pl_py_syntax(cx, self->kept, PyTuple_GetItem(row, 0)), source, options};
}

pl_py_host pl_py_host_new(PyObject *resolver, PyObject *kept)
{
    return (pl_py_host){{find, constant, describe, define}, resolver, kept};
}
