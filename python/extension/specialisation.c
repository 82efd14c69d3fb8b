/* A compiled program with the argument types and the globals that it is for.
 *
 * It is a Python object so that references keep it alive: its dispatcher may drop it while another thread runs it. */
#include <string.h>

#include "base/memory.h"
#include "python/extension/binding.h"

PyTypeObject *pl_py_specialisation_type;

static inline bool has_types(const pl_py_values *values, const pl_py_types *types)
{
    if (values->sig_count != types->count)
        return false;
    for (const pl_sig *a = values->sigs, *b = types->items, *end = a + types->count; a < end; a++, b++)
        if (memcmp(a, b, sizeof *a) != 0) /* one by one, which is inlined */
            return false;
    return true;
}

bool pl_py_types_copy(pl_py_types *types, const pl_py_values *values)
{
    size_t bytes = sizeof(pl_sig) * (size_t)values->sig_count;
    if (!(types->items = pl_memory_alloc(bytes)))
        return PyErr_NoMemory();
    memcpy(types->items, values->sigs, bytes);
    types->count = values->sig_count;
    return true;
}

bool pl_py_specialisation_takes(const pl_py_specialisation *s, const pl_py_call *call)
{
    return has_types(&call->values, &s->arguments);
}

/* Passes the inputs that the call has found. Their types, and which arrays overlap, are known only once they are
 * unboxed. One that cannot be unboxed any more does not fit, and compiling for it then explains why. */
static int pass_inputs(const pl_py_specialisation *s, pl_py_call *call)
{
    if (pl_py_call_add_inputs(call, s->input_count) && has_types(&call->values, &s->parameters))
        return 1;
    return pl_py_forgive_error() && pl_py_call_restart(call) ? 0 : -1;
}

int pl_py_specialisation_fits(const pl_py_specialisation *s, pl_py_call *call)
{
    int holds = pl_py_watches_hold(&s->watches, &call->found, call->values.slots + call->values.slot_count);
    return holds > 0 && s->unboxes_inputs ? pass_inputs(s, call) : holds;
}

int pl_py_specialisation_fits_inputs(const pl_py_specialisation *s, pl_py_call *call, PyObject *inputs)
{
    return pl_py_call_set_inputs(call, inputs) ? pass_inputs(s, call) : -1;
}

static int specialisation_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((pl_py_specialisation *)self)->kept);
    Py_VISIT(((pl_py_specialisation *)self)->record);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static void specialisation_dealloc(PyObject *self)
{
    pl_py_specialisation *s = (pl_py_specialisation *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    pl_program_free(s->program);
    pl_memory_free(s->arguments.items);
    pl_memory_free(s->parameters.items);
    pl_memory_free(s->watches.items);
    Py_XDECREF(s->kept);
    Py_XDECREF(s->record);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyObject *specialisation_record(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    return Py_NewRef(((pl_py_specialisation *)self)->record);
}

static PyMethodDef methods[] = {{"record", specialisation_record, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};

static PyType_Slot slots[] = {
    {Py_tp_methods, methods},
    {Py_tp_traverse, (void *)specialisation_traverse},
    {Py_tp_dealloc, (void *)specialisation_dealloc},
    {0, NULL},
};

PyType_Spec pl_py_specialisation_spec = {"parloop._engine.Specialisation", sizeof(pl_py_specialisation), 0,
                                         Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                         slots};
