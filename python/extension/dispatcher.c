/* The base of a compiled function: finds the program for its arguments' types and the present globals, and calls it. */
#include <alloca.h>
#include <string.h>

#include "python/extension/binding.h"

/* A function keeps this many programs for one set of argument types, and this many in all. */
enum { MAX_VERSIONS = 16, MAX_SPECIALISATIONS = 256 };
enum { MAX_RUNS = 256 };

typedef pl_py_specialisation specialisation;

typedef struct {
    uint64_t thread;
    specialisation *specialisation; /* a reference */
    pl_decision decision;
    pl_traffic traffic;
    pl_outcome *outcomes;
    pl_account *accounts;
    int capacity; /* of both, in accounts */
    bool is_timed;
} run;

typedef struct {
    PyObject_HEAD
    PyObject *profiled_entry;  /* see call_profiled */
    PyObject *specialisations; /* a list. Other threads may change it whenever Python code runs */
    uint64_t calls;
    int arity, fastmath;
    bool heeds_errstate;
    pl_target target;
    run *runs;
    int run_count, next_evicted;
} dispatcher;

/* 0 until the thread's first call. The system reuses its own numbers. A library's thread-local variables are slow to
 * reach, so a call reads this once. */
static _Thread_local uint64_t this_thread;

static run *find_run(const dispatcher *d, uint64_t thread)
{
    for (int k = 0; k < d->run_count; k++)
        if (d->runs[k].thread == thread)
            return &d->runs[k];
    return NULL;
}

static run *add_run(dispatcher *d)
{
    if (d->run_count == MAX_RUNS)
        return &d->runs[d->next_evicted++ % MAX_RUNS];
    run *runs = PyMem_Realloc(d->runs, sizeof *runs * (size_t)(d->run_count + 1));
    if (!runs)
        return NULL;
    d->runs = runs;
    runs[d->run_count] = (run){0};
    return &runs[d->run_count++];
}

/* The calling thread's run, with room for a program's accounts. NULL if there is no memory. */
static __attribute__((noinline)) run *prepare_run(dispatcher *d, specialisation *s, uint64_t thread)
{
    run *r = find_run(d, thread) ?: add_run(d);
    int count = pl_program_account_count(s->program);
    if (!r)
        return NULL;
    if (count > r->capacity) {
        PyMem_Free(r->outcomes);
        r->outcomes = PyMem_Malloc((sizeof *r->outcomes + sizeof *r->accounts) * (size_t)count);
        r->capacity = r->outcomes ? count : 0;
        r->accounts = (pl_account *)(r->outcomes + r->capacity);
    }
    r->thread = count <= r->capacity ? thread : 0;
    return r->thread ? r : NULL;
}

static inline void record_run(dispatcher *d, specialisation *s, const pl_py_call *call, const pl_outcome *outcomes)
{
    const pl_launcher *launcher = &call->invocation.launcher;
    const pl_stopwatch *watch = &launcher->call.stopwatch;
    run *r = find_run(d, call->caller);
    if ((!r || r->specialisation != s) && !(r = prepare_run(d, s, call->caller)))
        return;
    r->decision = launcher->placement.decision;
    r->traffic = launcher->call.traffic;
    for (int k = 0; k < s->program->plan.kernels.count; k++)
        r->outcomes[k] = outcomes[k];
    r->is_timed = watch->is_running;
    if (r->is_timed)
        memcpy(r->accounts, watch->accounts, sizeof *r->accounts * (size_t)watch->account_count);
    PyObject *previous = (PyObject *)r->specialisation;
    if (previous != (PyObject *)s) { /* last, since freeing one may run Python code */
        r->specialisation = (specialisation *)Py_NewRef((PyObject *)s);
        Py_XDECREF(previous);
    }
}

static bool tell(PyObject *result)
{
    Py_XDECREF(result);
    return result != NULL;
}

static specialisation *item(const dispatcher *d, Py_ssize_t k)
{
    return (specialisation *)PyList_GetItem(d->specialisations, k);
}

/* Moves a program to an earlier place, so that the next call does not first check those whose globals are gone. */
static void promote(dispatcher *d, specialisation *s, Py_ssize_t from, Py_ssize_t to)
{
    if (from == to || from >= PyList_Size(d->specialisations) || item(d, from) != s)
        return;
    PyList_SetItem(d->specialisations, from, Py_NewRef((PyObject *)item(d, to)));
    PyList_SetItem(d->specialisations, to, Py_NewRef((PyObject *)s));
}

/* A new reference to the program that fits a call, whose inputs are then added. Else NULL, with or without an error. */
static specialisation *look_up(dispatcher *d, pl_py_call *call)
{
    for (Py_ssize_t k = 0, first = -1; k < Py_SIZE(d->specialisations); k++) {
        specialisation *s = item(d, k);
        if (!pl_py_specialisation_takes(s, call))
            continue;
        first = first < 0 ? k : first;
        Py_INCREF((PyObject *)s);
        int fits = pl_py_specialisation_fits(s, call);
        if (fits > 0) {
            promote(d, s, k, first);
            return s;
        }
        Py_DECREF((PyObject *)s);
        if (fits < 0)
            break;
    }
    return NULL;
}

/* The call runs with the inputs that the compilation read. It misfits only if another thread has changed the type of
 * an array or a list meanwhile. */
static specialisation *look_up_or_compile(dispatcher *d, pl_py_call *call)
{
    specialisation *s;
    while (!(s = look_up(d, call)) && !PyErr_Occurred()) {
        PyObject *inputs, *pair = PyObject_CallMethod((PyObject *)d, "_compile", "(O)", call->arguments);
        bool fits = pair && PyArg_ParseTuple(pair, "O!O!", pl_py_specialisation_type, &s, &PyTuple_Type, &inputs) &&
                    pl_py_specialisation_fits_inputs(s, call, inputs) > 0;
        s = fits ? (specialisation *)Py_NewRef((PyObject *)s) : NULL;
        Py_XDECREF(pair);
        if (s || PyErr_Occurred() || !pl_py_call_restart(call))
            break;
    }
    return s;
}

static bool is_version_of(const specialisation *a, const specialisation *b)
{
    return a->arguments.count == b->arguments.count &&
           !memcmp(a->arguments.items, b->arguments.items, sizeof(pl_sig) * (size_t)a->arguments.count);
}

/* Drops the program that was called longest ago, if there are over `limit` versions of `like`, or without it in all. */
static bool trim(dispatcher *d, const specialisation *like, int limit)
{
    Py_ssize_t oldest = -1, count = 0;
    for (Py_ssize_t k = 0; k < PyList_Size(d->specialisations); k++) {
        if (like && !is_version_of(item(d, k), like))
            continue;
        count++;
        oldest = oldest < 0 || item(d, k)->last_call < item(d, oldest)->last_call ? k : oldest;
    }
    return count <= limit || PyList_SetSlice(d->specialisations, oldest, oldest + 1, NULL) == 0;
}

static bool add(dispatcher *d, specialisation *s)
{
    s->last_call = ++d->calls;
    s->record = PyObject_CallMethod((PyObject *)d, "_compiled", "(N)",
                                    pl_py_describe_program(s->program, s->arguments.items, s->arguments.count));
    return s->record && PyList_Insert(d->specialisations, 0, (PyObject *)s) == 0 && trim(d, s, MAX_VERSIONS) &&
           trim(d, NULL, MAX_SPECIALISATIONS);
}

static bool warn(dispatcher *d, specialisation *s, const pl_outcome *outcomes)
{
    uint64_t digest = 0;
    for (int k = 0; k < s->program->plan.kernels.count; k++)
        digest = digest * 31 + (outcomes[k].ran == PL_RAN_IN_ORDER) +
                 (d->target >= PL_TARGET_DEVICE ? (uintptr_t)outcomes[k].fallback : 0);
    if (!digest || digest == s->warned)
        return true;
    s->warned = digest;
    return tell(PyObject_CallMethod((PyObject *)d, "_warn_of_last_run", NULL));
}

/* A thread's first call finds out whether it is one of several that Dask runs side by side. */
static bool greet_thread(void)
{
    static uint64_t last_number; /* guarded by the GIL */
    this_thread = ++last_number;
    if (!PyDict_GetItemString(PyImport_GetModuleDict(), "dask"))
        return true;
    PyObject *module = PyImport_ImportModule("parloop._runtime.dask");
    bool told = module && tell(PyObject_CallMethod(module, "share_cores", NULL));
    Py_XDECREF(module);
    return told;
}

static bool is_configured(const dispatcher *d)
{
    if (!d->specialisations)
        PyErr_SetString(PyExc_RuntimeError, "this compiled function is not initialised");
    return d->specialisations != NULL;
}

static inline PyObject *run_and_keep(dispatcher *d, specialisation *s, pl_py_call *call, pl_outcome *outcomes)
{
    PyObject *result = pl_py_call_run(call, s->program, outcomes);
    pl_stopwatch_enter(&call->invocation.launcher.call.stopwatch, PL_ACCOUNT_OTHER);
    record_run(d, s, call, outcomes);
    return result;
}

/* Under parloop.profile(), even a brief call is timed. */
static __attribute__((noinline)) PyObject *run_recorded(dispatcher *d, specialisation *s, pl_py_call *call,
                                                        pl_outcome *outcomes)
{
    pl_stopwatch *watch = &call->invocation.launcher.call.stopwatch;
    if (!(watch->spans = PyMem_Malloc(sizeof *watch->spans * PL_MAX_SPANS)))
        return PyErr_NoMemory();
    pl_stopwatch_start(watch);
    double start = watch->since;
    PyObject *result = run_and_keep(d, s, call, outcomes);
    if (!pl_py_record((PyObject *)d, start, watch))
        Py_CLEAR(result);
    PyMem_Free(watch->spans);
    return result;
}

static PyObject *run_program(dispatcher *d, specialisation *s, pl_py_call *call)
{
    size_t bytes = sizeof(pl_outcome) * (size_t)(s->program->plan.kernels.count + 1);
    pl_outcome few[4] = {0};
    pl_outcome *outcomes = bytes <= sizeof few ? few : memset(alloca(bytes), 0, bytes);
    pl_stopwatch *watch = &call->invocation.launcher.call.stopwatch;
    watch->account_count = pl_program_account_count(s->program);
    watch->accounts = alloca(sizeof *watch->accounts * (size_t)watch->account_count);
    s->last_call = ++d->calls;
    PyObject *result = pl_py_recorder ? run_recorded(d, s, call, outcomes) : run_and_keep(d, s, call, outcomes);
    watch->accounts = NULL;
    watch->is_running = false;
    if (result && !warn(d, s, outcomes))
        Py_CLEAR(result);
    return result;
}

PyObject *pl_py_dispatcher_run(PyObject *self, specialisation *s, pl_py_call *call)
{
    if (!this_thread && !greet_thread())
        return NULL;
    call->caller = this_thread;
    return run_program((dispatcher *)self, s, call);
}

/* NULL without an exception if `find` gives no program. */
static PyObject *call_bound(dispatcher *d, PyObject *arguments, specialisation *(*find)(dispatcher *, pl_py_call *))
{
    uint64_t caller = this_thread;
    if (!caller && !greet_thread())
        return NULL;
    pl_py_call call;
    call.caller = caller ?: this_thread;
    specialisation *s = pl_py_call_begin(&call, d->target, (PyObject *)d, arguments) ? find(d, &call) : NULL;
    PyObject *result = !s                              ? NULL
                       : s->program->unit.is_resumable ? pl_py_generator_new((PyObject *)d, s, &call)
                                                       : run_program(d, s, &call);
    pl_py_call_end(&call);
    Py_XDECREF((PyObject *)s);
    return result;
}

/* Python's profilers see only calls of functions. So the call goes through one that has the compiled function's name.
 */
static PyObject *call_profiled(dispatcher *d, PyObject *args, PyObject *keywords)
{
    if (!d->profiled_entry) {
        PyObject *entry = PyObject_CallMethod((PyObject *)d, "_profiled_entry", NULL);
        if (!entry)
            return NULL;
        Py_XDECREF(d->profiled_entry); /* another thread may have made one meanwhile */
        d->profiled_entry = entry;
    }
    PyObject *entry = Py_NewRef(d->profiled_entry);
    PyObject *result = PyObject_CallFunctionObjArgs(entry, d, args, keywords ? keywords : Py_None, NULL);
    Py_DECREF(entry);
    return result;
}

/* Every call asks, so the C function of the context variable's `get` is called directly. */
static PyObject *current_errstate(void)
{
    typedef PyObject *fast_function(PyObject *, PyObject *const *, Py_ssize_t);
    static PyObject *method, *variable; /* guarded by the GIL */
    static fast_function *get;
    if (get)
        return get(variable, NULL, 0);
    if (!method && !(method = PyObject_GetAttrString(pl_py_hooks, "current_errstate")))
        return NULL;
    if (PyCFunction_Check(method) && PyCFunction_GetFlags(method) == METH_FASTCALL) {
        variable = PyCFunction_GetSelf(method);
        get = (fast_function *)(void (*)(void))PyCFunction_GetFunction(method);
    }
    return PyObject_CallNoArgs(method);
}

/* 1 if np.errstate asks for floating-point errors to be acted on, 0 if not, and -1 with an exception. NumPy makes a new
 * object for each change of that state, so the package is asked only about one that differs from the last. */
static int errstate_acts(void)
{
    static PyObject *harmless; /* guarded by the GIL */
    PyObject *state = current_errstate();
    if (!state || state == harmless) {
        Py_XDECREF(state);
        return state ? 0 : -1;
    }
    PyObject *answer = PL_HOOK("errstate_acts", NULL), *dropped = state;
    int acts = answer ? answer == Py_True : -1;
    if (!acts) {
        dropped = harmless;
        harmless = state;
    }
    Py_XDECREF(dropped);
    Py_XDECREF(answer);
    return acts;
}

/* A call that needs compiling goes the slow way too, since the function's parameters may have changed with its code. */
PyObject *pl_py_dispatcher_call(PyObject *self, PyObject *args, PyObject *keywords)
{
    dispatcher *d = (dispatcher *)self;
    if (pl_py_is_profiled())
        return call_profiled(d, args, keywords);
    int acts = d->heeds_errstate ? errstate_acts() : 0;
    if (acts)
        return acts < 0 ? NULL : PyObject_CallMethod(self, "_call_plainly", "OO", args, keywords ? keywords : Py_None);
    if ((!keywords || !PyDict_Size(keywords)) && Py_SIZE(args) == d->arity && d->specialisations) {
        PyObject *result = call_bound(d, args, look_up);
        if (result || PyErr_Occurred())
            return result;
    }
    return PyObject_CallMethod(self, "_call_slowly", "OO", args, keywords ? keywords : Py_None);
}

static PyObject *dispatcher_call_bound(PyObject *self, PyObject *arguments)
{
    dispatcher *d = (dispatcher *)self;
    return is_configured(d) ? call_bound(d, arguments, look_up_or_compile) : NULL;
}

static PyObject *dispatcher_specialise(PyObject *self, PyObject *arguments)
{
    dispatcher *d = (dispatcher *)self;
    if (!is_configured(d))
        return NULL;
    pl_py_call call;
    specialisation *s =
        pl_py_call_begin(&call, PL_TARGET_CPU, (PyObject *)d, arguments) ? look_up_or_compile(d, &call) : NULL;
    pl_py_call_end(&call);
    PyObject *record = s ? Py_NewRef(s->record) : NULL;
    Py_XDECREF((PyObject *)s);
    return record;
}

static PyObject *dispatcher_build(PyObject *self, PyObject *args)
{
    dispatcher *d = (dispatcher *)self;
    pl_py_job job = {.fastmath = d->fastmath, .dispatcher = self};
    if (!is_configured(d) ||
        !PyArg_ParseTuple(args, "yOO!O", &job.title, &job.definition, &PyTuple_Type, &job.arguments, &job.resolver))
        return NULL;
    specialisation *s = pl_py_compile(&job);
    if (s && !add(d, s))
        Py_CLEAR(s);
    return (PyObject *)s;
}

static PyObject *dispatcher_inspect(PyObject *self, PyObject *args)
{
    int stage;
    pl_device device;
    pl_py_job job = {.fastmath = ((dispatcher *)self)->fastmath, .dispatcher = self};
    if (!PyArg_ParseTuple(args, "iO&OO!O", &stage, pl_py_imagined_device, &device, &job.definition, &PyTuple_Type,
                          &job.arguments, &job.resolver))
        return NULL;
    return pl_py_inspect(&job, (pl_stage)stage, &device);
}

/* (record, definition, resolver). There are no findings for a program that has been dropped. */
static PyObject *dispatcher_examine(PyObject *self, PyObject *args)
{
    dispatcher *d = (dispatcher *)self;
    PyObject *record, *definition, *resolver;
    if (!is_configured(d) || !PyArg_ParseTuple(args, "OOO", &record, &definition, &resolver))
        return NULL;
    for (Py_ssize_t k = 0; k < PyList_Size(d->specialisations); k++) {
        if (item(d, k)->record != record)
            continue;
        PyObject *s = Py_NewRef((PyObject *)item(d, k));
        PyObject *findings = pl_py_examine(self, (specialisation *)s, definition, resolver);
        Py_DECREF(s);
        return findings;
    }
    return PyList_New(0);
}

static PyObject *dispatcher_last_run(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    const run *r = this_thread ? find_run((dispatcher *)self, this_thread) : NULL;
    if (!r)
        return Py_NewRef(Py_None);
    run copy = *r; /* a collection while the answer is built may let another thread move the runs */
    return Py_BuildValue(
        "ONy#", copy.specialisation->record,
        pl_py_describe_run(copy.specialisation->program, &copy.decision, &copy.traffic, copy.outcomes), copy.accounts,
        (Py_ssize_t)sizeof(pl_account) * (copy.is_timed ? pl_program_account_count(copy.specialisation->program) : 0));
}

static PyObject *dispatcher_records(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    dispatcher *d = (dispatcher *)self;
    PyObject *records = is_configured(d) ? PyList_New(0) : NULL;
    for (Py_ssize_t k = 0; records && k < PyList_Size(d->specialisations); k++)
        if (PyList_Append(records, item(d, k)->record))
            Py_CLEAR(records);
    return records;
}

/* Also forgets what was compiled so far. */
static PyObject *dispatcher_configure(PyObject *self, PyObject *args)
{
    dispatcher *d = (dispatcher *)self;
    int target, heeds_errstate;
    if (!PyArg_ParseTuple(args, "iiip", &d->arity, &target, &d->fastmath, &heeds_errstate) ||
        (!d->specialisations && !(d->specialisations = PyList_New(0))))
        return NULL;
    d->target = (pl_target)target;
    d->heeds_errstate = heeds_errstate;
    return PyList_SetSlice(d->specialisations, 0, PY_SSIZE_T_MAX, NULL) ? NULL : Py_NewRef(Py_None);
}

static int dispatcher_traverse(PyObject *self, visitproc visit, void *arg)
{
    dispatcher *d = (dispatcher *)self;
    Py_VISIT(d->specialisations);
    Py_VISIT(d->profiled_entry);
    for (int k = 0; k < d->run_count; k++)
        Py_VISIT(d->runs[k].specialisation);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int dispatcher_clear(PyObject *self)
{
    dispatcher *d = (dispatcher *)self;
    Py_CLEAR(d->specialisations);
    Py_CLEAR(d->profiled_entry);
    while (d->run_count) {
        run last = d->runs[--d->run_count];
        PyMem_Free(last.outcomes);
        Py_XDECREF((PyObject *)last.specialisation);
    }
    return 0;
}

static void dispatcher_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    dispatcher_clear(self);
    PyMem_Free(((dispatcher *)self)->runs);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"_configure", dispatcher_configure, METH_VARARGS, NULL},
    {"_call_bound", dispatcher_call_bound, METH_O, NULL},
    {"_specialise", dispatcher_specialise, METH_O, NULL},
    {"_build", dispatcher_build, METH_VARARGS, NULL},
    {"_inspect", dispatcher_inspect, METH_VARARGS, NULL},
    {"_last_run", dispatcher_last_run, METH_NOARGS, NULL},
    {"_examine", dispatcher_examine, METH_VARARGS, NULL},
    {"_records", dispatcher_records, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_call, (void *)pl_py_dispatcher_call},
    {Py_tp_traverse, (void *)dispatcher_traverse},
    {Py_tp_clear, (void *)dispatcher_clear},
    {Py_tp_dealloc, (void *)dispatcher_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec pl_py_dispatcher_spec = {"parloop._engine.Dispatcher", sizeof(dispatcher), 0,
                                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
