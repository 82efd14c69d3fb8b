/* The base of a function under Numba's name: parloop.numba._served has the rest.
 *
 * Once a call has shown that parloop compiles the function, later ones go straight to its dispatcher. A frame of Python
 * in between would cost more than a brief call does. */
#include "python/extension/binding.h"

typedef struct {
    PyObject_HEAD
    PyObject *shortcut; /* the compiled function, or NULL while calls must take the long way */
} served;

static PyObject *call_slowly(PyObject *self, PyObject *args, PyObject *keywords)
{
    return PyObject_CallMethod(self, "_call_slowly", "OO", args, keywords ? keywords : Py_None);
}

/* Some errors come before anything has run, and the long way has a cure for them. */
static PyObject *after_error(PyObject *self, PyObject *args)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *curable = PyObject_CallMethod(self, "_may_cure", "OO", type, args);
    if (curable == Py_False) {
        Py_DECREF(curable);
        PyErr_Restore(type, value, traceback);
        return NULL;
    }
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    if (!curable)
        return NULL;
    Py_DECREF(curable);
    return call_slowly(self, args, NULL);
}

/* Numba returns Python's numbers. Takes over the reference. */
static PyObject *as_numba_returns(PyObject *self, PyObject *result, PyObject *args)
{
    if (result == Py_None || PyArray_CheckExact(result) || PyFloat_CheckExact(result) || PyLong_CheckExact(result))
        return result;
    PyObject *converted;
    if (Py_TYPE(result) == &PyDoubleArrType_Type)
        converted = PyFloat_FromDouble(PyFloat_AsDouble(result));
    else if (Py_TYPE(result) == &PyLongArrType_Type)
        converted = PyNumber_Long(result);
    else
        converted = PyObject_CallMethod(self, "_returned", "OO", result, args);
    Py_DECREF(result);
    return converted;
}

static PyObject *served_call(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *shortcut = ((served *)self)->shortcut;
    if (!shortcut || (keywords && PyDict_Size(keywords)))
        return call_slowly(self, args, keywords);
    Py_INCREF(shortcut); /* another thread may take it away during the call */
    PyObject *result = pl_py_dispatcher_call(shortcut, args, NULL);
    Py_DECREF(shortcut);
    return result ? as_numba_returns(self, result, args) : after_error(self, args);
}

/* A dispatcher, or None. */
static PyObject *served_set_shortcut(PyObject *self, PyObject *shortcut)
{
    if (shortcut != Py_None && PyType_GetSlot(Py_TYPE(shortcut), Py_tp_call) != (void *)pl_py_dispatcher_call)
        shortcut = Py_None; /* its class has a call of its own, as under PARLOOP_DISABLE_JIT */
    PyObject *previous = ((served *)self)->shortcut;
    ((served *)self)->shortcut = shortcut == Py_None ? NULL : Py_NewRef(shortcut);
    Py_XDECREF(previous);
    return Py_NewRef(Py_None);
}

static int served_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((served *)self)->shortcut);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int served_clear(PyObject *self)
{
    Py_CLEAR(((served *)self)->shortcut);
    return 0;
}

static void served_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    served_clear(self);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {{"_set_shortcut", served_set_shortcut, METH_O, NULL}, {NULL, NULL, 0, NULL}};

static PyType_Slot slots[] = {
    {Py_tp_call, (void *)served_call},
    {Py_tp_traverse, (void *)served_traverse},
    {Py_tp_clear, (void *)served_clear},
    {Py_tp_dealloc, (void *)served_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

bool pl_py_add_served(PyObject *module)
{
    static PyType_Spec spec = {"parloop._engine.Served", sizeof(served), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    PyObject *type = PyType_FromSpec(&spec);
    bool added = type && PyModule_AddObjectRef(module, "Served", type) == 0;
    Py_XDECREF(type);
    return added;
}
