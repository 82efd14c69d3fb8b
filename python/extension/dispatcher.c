/* The base of a compiled function: finds or compiles the program for its arguments' types, and calls it. */
#include <alloca.h>
#include <string.h>

#include "base/memory.h"
#include "python/extension/binding.h"

enum { MAX_RUNS = 256 };

/* Never freed before the function is, as another thread may be running it. */
typedef struct specialisation {
    struct specialisation *next;
    pl_program *program;
    int number, sig_count;
    bool current;
    uint64_t warned; /* a digest of the fallbacks and ordered runs that the package was last told of */
    pl_sig sigs[];
} specialisation;

typedef struct {
    uint64_t thread;
    const specialisation *specialisation;
    pl_decision decision;
    pl_traffic traffic;
    pl_outcome *outcomes;
    int capacity;
} run;

typedef struct {
    PyObject_HEAD
    PyObject *kept;
    specialisation *specialisations;
    int count, arity, fastmath;
    pl_target target;
    run *runs;
    int run_count, next_evicted;
} dispatcher;

static uint64_t this_thread(void)
{
    static uint64_t last; /* guarded by the GIL; the system reuses its own numbers */
    static _Thread_local uint64_t number;
    return number ? number : (number = ++last);
}

static run *find_run(const dispatcher *d)
{
    uint64_t thread = this_thread();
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

static void record_run(dispatcher *d, const specialisation *s, const pl_launcher *launcher, const pl_outcome *outcomes)
{
    run *r = find_run(d);
    int count = s->program->plan.kernels.count;
    if (!r && !(r = add_run(d)))
        return;
    if (count > r->capacity) {
        PyMem_Free(r->outcomes);
        r->outcomes = PyMem_Malloc(sizeof *outcomes * (size_t)count);
        r->capacity = r->outcomes ? count : 0;
    }
    r->thread = count <= r->capacity ? this_thread() : 0;
    r->specialisation = s;
    r->decision = launcher->placement.decision;
    r->traffic = launcher->call.traffic;
    for (int k = 0; r->thread && k < count; k++)
        r->outcomes[k] = outcomes[k];
}

static bool tell(PyObject *result)
{
    Py_XDECREF(result);
    return result != NULL;
}

typedef struct {
    pl_ctx cx;
    pl_py_host host;
    pl_request request;
} compilation;

static bool begin_compilation(compilation *c, dispatcher *d, const pl_py_values *values)
{
    PyObject *pair = PyObject_CallMethod((PyObject *)d, "_resolver", NULL);
    PyObject *kept = pair ? Py_BuildValue("[N]", pair) : NULL;
    if (!kept)
        return false;
    pl_ctx_init(&c->cx);
    c->host = pl_py_host_new(PyTuple_GetItem(pair, 0), kept);
    c->request = (pl_request){&c->host.host, PyTuple_GetItem(pair, 1), values->sigs, d->fastmath};
    return true;
}

static void end_compilation(compilation *c, bool succeeded)
{
    if (!succeeded)
        pl_py_raise_compile_error(&c->cx);
    pl_ctx_free(&c->cx);
    Py_DECREF(c->host.kept);
}

/* The program refers to objects that the compilation saw, and to those among its arguments. */
static bool keep_handles(dispatcher *d, const compilation *c, const pl_py_values *values)
{
    bool kept = PyList_Append(d->kept, c->host.kept) == 0;
    for (int k = 0; kept && k < values->sig_count; k++)
        kept = !values->sigs[k].object || PyList_Append(d->kept, values->sigs[k].object) == 0;
    return kept;
}

static specialisation *compile(dispatcher *d, const pl_py_values *values)
{
    compilation c;
    if (!begin_compilation(&c, d, values))
        return NULL;
    pl_program *program = pl_program_compile(&c.cx, &c.request);
    bool kept = program && keep_handles(d, &c, values);
    end_compilation(&c, program != NULL);
    size_t bytes = sizeof(pl_sig) * (size_t)values->sig_count;
    specialisation *s = kept ? pl_memory_alloc(sizeof *s + bytes) : NULL;
    if (!s) {
        pl_program_free(program);
        return PyErr_Occurred() ? NULL : (specialisation *)PyErr_NoMemory();
    }
    *s = (specialisation){d->specialisations, program, d->count++, values->sig_count, true};
    memcpy(s->sigs, values->sigs, bytes);
    d->specialisations = s;
    return tell(PyObject_CallMethod((PyObject *)d, "_compiled", "iN", s->number,
                                    pl_py_describe_program(program, s->sigs, s->sig_count)))
               ? s
               : NULL;
}

static specialisation *specialise(dispatcher *d, const pl_py_values *values)
{
    for (specialisation *s = d->specialisations; s; s = s->next)
        if (s->sig_count == values->sig_count && s->current &&
            !memcmp(s->sigs, values->sigs, sizeof(pl_sig) * (size_t)s->sig_count))
            return s;
    return compile(d, values);
}

static bool warn(dispatcher *d, specialisation *s, const pl_outcome *outcomes)
{
    uint64_t digest = 0;
    for (int k = 0; k < s->program->plan.kernels.count; k++)
        digest = digest * 31 + (outcomes[k].ran == PL_RAN_IN_ORDER) +
                 (d->target == PL_TARGET_DEVICE ? (uintptr_t)outcomes[k].fallback : 0);
    if (!digest || digest == s->warned)
        return true;
    s->warned = digest;
    return tell(PyObject_CallMethod((PyObject *)d, "_warn_of_last_run", NULL));
}

/* A thread's first call finds out whether it is one of several that Dask runs side by side. */
static bool greet_thread(void)
{
    static _Thread_local bool greeted;
    if (greeted)
        return true;
    greeted = true;
    if (!PyDict_GetItemString(PyImport_GetModuleDict(), "dask"))
        return true;
    PyObject *module = PyImport_ImportModule("parloop._runtime.dask");
    bool told = module && tell(PyObject_CallMethod(module, "share_cores", NULL));
    Py_XDECREF(module);
    return told;
}

static PyObject *call_bound(dispatcher *d, PyObject *arguments)
{
    if (!greet_thread())
        return NULL;
    pl_py_call call;
    PyObject *result = NULL;
    specialisation *s = pl_py_call_begin(&call, d->target, arguments) ? specialise(d, &call.values) : NULL;
    if (s) {
        size_t bytes = sizeof(pl_outcome) * (size_t)(s->program->plan.kernels.count + 1);
        pl_outcome *outcomes = memset(alloca(bytes), 0, bytes);
        result = pl_py_call_run(&call, s->program, outcomes);
        record_run(d, s, &call.invocation.launcher, outcomes);
        if (result && !warn(d, s, outcomes))
            Py_CLEAR(result);
    }
    pl_py_call_end(&call);
    return result;
}

static PyObject *dispatcher_call(PyObject *self, PyObject *args, PyObject *keywords)
{
    dispatcher *d = (dispatcher *)self;
    if ((!keywords || !PyDict_Size(keywords)) && PyTuple_Size(args) == d->arity && d->kept)
        return call_bound(d, args);
    return PyObject_CallMethod(self, "_call_slowly", "OO", args, keywords ? keywords : Py_None);
}

static PyObject *dispatcher_call_bound(PyObject *self, PyObject *arguments)
{
    return call_bound((dispatcher *)self, arguments);
}

static PyObject *dispatcher_specialise(PyObject *self, PyObject *arguments)
{
    pl_py_call call;
    const specialisation *s =
        pl_py_call_begin(&call, PL_TARGET_CPU, arguments) ? specialise((dispatcher *)self, &call.values) : NULL;
    pl_py_call_end(&call);
    return s ? PyLong_FromLong(s->number) : NULL;
}

static PyObject *dispatcher_inspect(PyObject *self, PyObject *args)
{
    int stage, architecture;
    PyObject *arguments, *result = NULL;
    if (!PyArg_ParseTuple(args, "iiO!", &stage, &architecture, &PyTuple_Type, &arguments))
        return NULL;
    pl_py_call call;
    compilation c;
    if (pl_py_call_begin(&call, PL_TARGET_CPU, arguments) && begin_compilation(&c, (dispatcher *)self, &call.values)) {
        const char *text = pl_program_inspect(&c.cx, &c.request, (pl_stage)stage, architecture);
        result = text ? PyUnicode_FromString(text) : NULL;
        end_compilation(&c, text != NULL);
    }
    pl_py_call_end(&call);
    return result;
}

static PyObject *dispatcher_last_run(PyObject *self, __attribute__((unused)) PyObject *nothing)
{
    const run *r = find_run((dispatcher *)self);
    if (!r)
        Py_RETURN_NONE;
    return Py_BuildValue("iN", r->specialisation->number,
                         pl_py_describe_run(r->specialisation->program, &r->decision, &r->traffic, r->outcomes));
}

/* Also forgets what was compiled so far. */
static PyObject *dispatcher_configure(PyObject *self, PyObject *args)
{
    dispatcher *d = (dispatcher *)self;
    int target;
    if (!PyArg_ParseTuple(args, "iii", &d->arity, &target, &d->fastmath) || (!d->kept && !(d->kept = PyList_New(0))))
        return NULL;
    d->target = (pl_target)target;
    for (specialisation *s = d->specialisations; s; s = s->next)
        s->current = false;
    Py_RETURN_NONE;
}

static int dispatcher_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((dispatcher *)self)->kept);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int dispatcher_clear(PyObject *self)
{
    Py_CLEAR(((dispatcher *)self)->kept);
    return 0;
}

static void dispatcher_dealloc(PyObject *self)
{
    dispatcher *d = (dispatcher *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    dispatcher_clear(self);
    for (specialisation *s = d->specialisations, *next; s; s = next) {
        next = s->next;
        pl_program_free(s->program);
        pl_memory_free(s);
    }
    for (int k = 0; k < d->run_count; k++)
        PyMem_Free(d->runs[k].outcomes);
    PyMem_Free(d->runs);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"_configure", dispatcher_configure, METH_VARARGS, NULL}, {"_call_bound", dispatcher_call_bound, METH_O, NULL},
    {"_specialise", dispatcher_specialise, METH_O, NULL},     {"_inspect", dispatcher_inspect, METH_VARARGS, NULL},
    {"_last_run", dispatcher_last_run, METH_NOARGS, NULL},    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_call, (void *)dispatcher_call},
    {Py_tp_traverse, (void *)dispatcher_traverse},
    {Py_tp_clear, (void *)dispatcher_clear},
    {Py_tp_dealloc, (void *)dispatcher_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec pl_py_dispatcher_spec = {"parloop._engine.Dispatcher", sizeof(dispatcher), 0,
                                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
