/* The base of what Python gets for a compiled generator: parloop._compiler.iterating has the rest.
 *
 * It keeps one call open, and runs its program again for each item (frontend/resuming.c). An array that it has yielded
 * may still be part of its state. The call's `escaped` list pairs the address of each such buffer with its owner, which
 * stays the only one for as long as the generator can reach the buffer. */
#include "python/extension/binding.h"

typedef struct {
    PyObject_HEAD
    pl_py_call *call; /* NULL once it has ended */
    PyObject *dispatcher, *arguments;
    pl_py_specialisation *specialisation;
    PyObject *convert;    /* what is applied to each item, or NULL */
    Py_ssize_t survivors; /* of the last search for escaped buffers that it no longer holds */
    bool is_running, has_started;
} generator;

static pl_buffer *buffer_of(PyObject *pair)
{
    return PyLong_AsVoidPtr(PyTuple_GetItem(pair, 0));
}

/* A list or an object is handed over as a copy, so the next step makes a new one. */
bool pl_py_generator_adopt(pl_py_call *call, PyObject *made)
{
    bool adopted = true;
    for (Py_ssize_t k = 0; k < PyList_Size(made); k++) {
        PyObject *pair = PyList_GetItem(made, k);
        pl_buffer *buffer = buffer_of(pair);
        if (buffer->is_list) {
            buffer->handle = buffer->handle == PyTuple_GetItem(pair, 1) ? NULL : buffer->handle;
            buffer->views = NULL;
        } else {
            adopted = adopted && PyList_Append(call->escaped, pair) == 0;
        }
    }
    return adopted;
}

/* Searching only once the list has doubled keeps the time for each item constant. */
static void drop_unreachable(generator *g)
{
    PyObject *escaped = g->call->escaped;
    Py_ssize_t count = PyList_Size(escaped), kept = 0;
    if (count <= 2 * g->survivors)
        return;
    for (Py_ssize_t k = 0; k < count; k++) {
        PyObject *pair = PyList_GetItem(escaped, k);
        if (buffer_of(pair)->references > 1)
            PyList_SetItem(escaped, kept++, Py_NewRef(pair));
    }
    if (PyList_SetSlice(escaped, g->survivors = kept, count, NULL))
        PyErr_Clear();
}

/* A step that fails does not release what it holds, so each escaped buffer is left to its owner alone. */
static void end(generator *g)
{
    pl_py_call *call = g->call;
    if (!call)
        return;
    g->call = NULL;
    pl_py_call_end(call);
    for (Py_ssize_t k = 0; call->escaped && k < PyList_Size(call->escaped); k++)
        buffer_of(PyList_GetItem(call->escaped, k))->references = 1;
    Py_XDECREF(call->escaped);
    PyMem_Free(call);
}

static PyObject *run(generator *g)
{
    g->is_running = true;
    PyObject *result = pl_py_dispatcher_run(g->dispatcher, g->specialisation, g->call);
    g->is_running = false;
    return result;
}

/* Numbers that the watches pass themselves may change. Anything else is part of the program or of the open call. */
static bool globals_still_fit(generator *g)
{
    const pl_py_specialisation *s = g->specialisation;
    pl_py_call *call = g->call;
    pl_py_found found;
    found.count = 0;
    int holds = pl_py_watches_hold(&s->watches, &found, call->values.slots + call->values.slot_count);
    for (int k = 0; holds > 0 && s->unboxes_inputs && k < s->input_count; k++)
        holds = found.items[k] == call->found.items[k];
    if (found.count)
        pl_py_found_reset(&found, 0);
    if (!holds)
        PyErr_SetString(PyExc_RuntimeError, "a global that this generator reads was assigned while it was paused: "
                                            "keep the value in an array, which may change");
    return holds > 0;
}

static PyObject *generator_next(PyObject *self)
{
    generator *g = (generator *)self;
    if (g->is_running)
        return PyErr_Format(PyExc_ValueError, "generator already executing");
    if (!g->call)
        return NULL;
    g->has_started = true;
    pl_invocation_resume(&g->call->invocation);
    g->call->generators.draws_left = 0;
    PyObject *step = globals_still_fit(g) ? run(g) : NULL;
    PyObject *item = step && step != Py_None ? Py_NewRef(PyTuple_GetItem(step, 0)) : NULL;
    Py_XDECREF(step);
    if (!item) {
        end(g);
        return NULL;
    }
    drop_unreachable(g);
    if (!g->convert || PyArray_CheckExact(item) || PyLong_CheckExact(item) || PyFloat_CheckExact(item))
        return item;
    PyObject *converted = PyObject_CallFunctionObjArgs(g->convert, item, NULL);
    Py_DECREF(item);
    return converted;
}

/* The generator has a call of its own, since the caller's lies on the stack. */
static bool begin(generator *g, const pl_py_call *like)
{
    if (!(g->call = PyMem_Malloc(sizeof *g->call)))
        return PyErr_NoMemory();
    pl_py_call *call = g->call;
    const pl_py_specialisation *s = g->specialisation;
    if (!pl_py_call_begin(call, PL_TARGET_CPU, g->dispatcher, g->arguments) ||
        !pl_py_found_reset(&call->found, s->unboxes_inputs ? s->input_count : 0))
        return false;
    for (int k = 0; k < call->found.count; k++)
        call->found.items[k] = Py_NewRef(like->found.items[k]);
    if (!pl_py_call_add_inputs(call, call->found.count) || !(call->escaped = PyList_New(0)))
        return false;
    for (int k = 0; !s->unboxes_inputs && k < s->input_count; k++)
        call->values.slots[call->values.slot_count + k] = like->values.slots[like->values.slot_count + k];
    PyObject *result = run(g);
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *pl_py_generator_new(PyObject *dispatcher, pl_py_specialisation *s, const pl_py_call *call)
{
    const pl_py_values *values = &call->values;
    PyObject *made = PyObject_CallMethod(dispatcher, "_new_generator", "OiOi", call->arguments, values->list_count,
                                         values->adapted ?: Py_None, values->device || values->has_mirrors);
    if (!made || !PyType_Check(made))
        return made; /* it runs as plain Python */
    generator *g = (generator *)PyType_GenericAlloc((PyTypeObject *)made, 0);
    Py_DECREF(made);
    if (!g)
        return NULL;
    g->dispatcher = Py_NewRef(dispatcher);
    g->arguments = Py_NewRef(call->arguments);
    g->specialisation = (pl_py_specialisation *)Py_NewRef((PyObject *)s);
    if (!begin(g, call))
        Py_CLEAR(g);
    return (PyObject *)g;
}

static PyObject *generator_close(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    generator *g = (generator *)self;
    if (g->is_running)
        return PyErr_Format(PyExc_ValueError, "generator already executing");
    end(g);
    return Py_NewRef(Py_None);
}

static PyObject *generator_is_fresh(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    const generator *g = (generator *)self;
    return PyBool_FromLong(g->call && !g->has_started);
}

static PyObject *generator_arguments(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    PyObject *arguments = ((generator *)self)->arguments;
    return arguments ? Py_NewRef(arguments) : PyTuple_New(0);
}

static PyObject *generator_convert_with(PyObject *self, PyObject *function)
{
    PyObject *previous = ((generator *)self)->convert;
    ((generator *)self)->convert = Py_NewRef(function);
    Py_XDECREF(previous);
    return Py_NewRef(self);
}

/* The type of a step's result and the types in it, as (kind, dtype, flag, count, object). */
static PyObject *generator_step_types(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    const pl_py_specialisation *s = ((generator *)self)->specialisation;
    PyObject *nodes = PyList_New(0);
    for (int k = 0; nodes && s && k < s->program->unit.result.count; k++) {
        const pl_sig *sig = &s->program->unit.result.items[k];
        PyObject *node = Py_BuildValue("(iiiiO)", (int)sig->kind, (int)sig->type, (int)sig->flag, (int)sig->count,
                                       sig->object ?: Py_None);
        if (!node || PyList_Append(nodes, node))
            Py_CLEAR(nodes);
        Py_XDECREF(node);
    }
    return nodes;
}

static int generator_traverse(PyObject *self, visitproc visit, void *arg)
{
    generator *g = (generator *)self;
    Py_VISIT(g->dispatcher);
    Py_VISIT(g->arguments);
    Py_VISIT(g->specialisation);
    Py_VISIT(g->convert);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int generator_clear(PyObject *self)
{
    generator *g = (generator *)self;
    end(g);
    Py_CLEAR(g->dispatcher);
    Py_CLEAR(g->arguments);
    Py_CLEAR(g->specialisation);
    Py_CLEAR(g->convert);
    return 0;
}

static void generator_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    generator_clear(self);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"close", generator_close, METH_NOARGS, NULL},
    {"_is_fresh", generator_is_fresh, METH_NOARGS, NULL},
    {"_arguments", generator_arguments, METH_NOARGS, NULL},
    {"_convert_with", generator_convert_with, METH_O, NULL},
    {"_step_types", generator_step_types, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_iter, (void *)PyObject_SelfIter},
    {Py_tp_iternext, (void *)generator_next},
    {Py_tp_traverse, (void *)generator_traverse},
    {Py_tp_clear, (void *)generator_clear},
    {Py_tp_dealloc, (void *)generator_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

bool pl_py_add_generator(PyObject *module)
{
    static PyType_Spec spec = {"parloop._engine.Generator", sizeof(generator), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    PyObject *type = PyType_FromSpec(&spec);
    bool added = type && PyModule_AddObjectRef(module, "Generator", type) == 0;
    Py_XDECREF(type);
    return added;
}
