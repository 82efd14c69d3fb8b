/* What the extension does for profilers: Python's own, and parloop.profile(). */
#include "python/extension/binding.h"

PyObject *pl_py_recorder;

/* A builtin function that returns None unless a profiler is at work. Every call asks, so it is called directly. */
typedef struct {
    PyCFunction function;
    PyObject *module, *argument;
} question;

static question questions[2];
static int question_count;

bool pl_py_is_profiled(void)
{
    for (const question *q = questions; q < questions + question_count; q++) {
        PyObject *answer = q->function(q->module, q->argument);
        bool is_none = answer == Py_None;
        Py_XDECREF(answer);
        if (!is_none)
            return true;
    }
    return false;
}

/* (function) or (function, argument). One that is not such a builtin, because it has been patched, is not asked. */
PyObject *pl_py_add_profiler_question(__attribute__((unused)) PyObject *module, PyObject *args)
{
    PyObject *function, *argument = NULL;
    if (!PyArg_ParseTuple(args, "O|O", &function, &argument))
        return NULL;
    if (question_count < PL_COUNT(questions) && PyCFunction_Check(function) &&
        PyCFunction_GetFlags(function) == (argument ? METH_O : METH_NOARGS))
        questions[question_count++] = (question){PyCFunction_GetFunction(function),
                                                 Py_XNewRef(PyCFunction_GetSelf(function)), Py_XNewRef(argument)};
    return Py_NewRef(Py_None);
}

/* (a function or None) */
PyObject *pl_py_set_recorder(__attribute__((unused)) PyObject *module, PyObject *args)
{
    PyObject *recorder, *previous = pl_py_recorder;
    if (!PyArg_ParseTuple(args, "O", &recorder))
        return NULL;
    pl_py_recorder = recorder == Py_None ? NULL : Py_NewRef(recorder);
    Py_XDECREF(previous);
    return Py_NewRef(Py_None);
}

/* A call that has failed is recorded too, and keeps its own exception. */
bool pl_py_record(PyObject *dispatcher, double start, const pl_stopwatch *watch)
{
    if (!pl_py_recorder) /* the profile has ended meanwhile */
        return true;
    PyObject *type, *value, *traceback, *recorder = Py_NewRef(pl_py_recorder);
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *done = PyObject_CallFunction(recorder, "Oddy#", dispatcher, start, watch->since, watch->spans,
                                           (Py_ssize_t)sizeof(pl_span) * watch->span_count);
    Py_DECREF(recorder);
    Py_XDECREF(done);
    if (type)
        PyErr_Restore(type, value, traceback);
    return done != NULL;
}
