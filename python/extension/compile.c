/* One attempt to compile a function for some arguments. _compiler/attempts.py decides whether to make another. */
#include "python/extension/binding.h"

typedef struct {
    pl_request request; /* first, so that `review` can find the rest */
    pl_ctx cx;
    pl_py_host host;
    pl_py_call call; /* it never runs, but holds the arguments and inputs */
    pl_py_specialisation *made;
} compilation;

static void append(pl_ctx *cx, PyObject *list, PyObject *item)
{
    pl_py_keep(cx, list, Py_NewRef(item));
}

static void append_objects(pl_ctx *cx, PyObject *list, const pl_sig *sigs, int count)
{
    for (int k = 0; k < count; k++)
        if (sigs[k].object)
            append(cx, list, sigs[k].object);
}

static PyObject *new_list(compilation *c)
{
    return pl_py_keep(&c->cx, c->host.kept, PyList_New(0));
}

/* The objects that the program hands back: it returns, raises or prints them. */
static PyObject *exported_objects(compilation *c, const pl_unit *unit)
{
    PyObject *list = new_list(c);
    append_objects(&c->cx, list, unit->result.items, unit->result.count);
    append_objects(&c->cx, list, unit->lists.items, unit->lists.count);
    for (int k = 0; k < unit->sites.count; k++)
        append_objects(&c->cx, list, unit->sites.items[k].values.items, unit->sites.items[k].values.count);
    return list;
}

static PyObject *written_inputs(compilation *c, pl_unit *unit)
{
    PyObject *list = new_list(c);
    for (int k = 0; k < unit->inputs.count; k++)
        if (pl_unit_may_write(unit, &unit->inputs.items[k]))
            append(&c->cx, list, unit->inputs.items[k].handle);
    return list;
}

/* Passes the inputs' present values, which shows what overlaps what. */
static void add_inputs(compilation *c, pl_unit *unit)
{
    PyObject *handles = new_list(c);
    for (int k = 0; k < unit->inputs.count; k++)
        append(&c->cx, handles, unit->inputs.items[k].handle);
    PyObject *inputs = PyObject_CallMethod(c->host.resolver, "choose_inputs", "(O)", handles);
    const pl_py_values *values = &c->call.values;
    bool added = inputs && pl_py_call_set_inputs(&c->call, inputs) &&
                 pl_py_call_add_inputs(&c->call, unit->inputs.count) && pl_py_types_copy(&c->made->parameters, values);
    Py_XDECREF(inputs);
    if (!added)
        pl_py_fail(&c->cx);
    c->made->input_count = unit->inputs.count;
    append_objects(&c->cx, c->host.kept, values->sigs, values->sig_count);
    pl_unit_set_groups(unit, values->sigs, values->sig_count);
}

static void review(const pl_request *request, pl_unit *unit)
{
    compilation *c = (compilation *)request;
    c->cx.where = NULL;
    add_inputs(c, unit);
    PyObject *written = written_inputs(c, unit), *exported = exported_objects(c, unit);
    bool changes_given_list = unit->changes_lists && c->call.values.list_count;
    PyObject *rows = PyObject_CallMethod(c->host.resolver, "finish", "OOi", written, exported, changes_given_list);
    if (!pl_py_watches_read(&c->made->watches, pl_py_keep(&c->cx, c->host.kept, rows)))
        pl_py_fail(&c->cx);
    bool has_room = c->call.values.slot_count <= PL_FEW_SLOTS; /* in any call's slots, after the arguments */
    c->made->unboxes_inputs =
        unit->inputs.count && !(has_room && pl_py_watches_pass_numbers(&c->made->watches, unit->inputs.count));
}

/* `end` is needed either way. */
static bool begin(compilation *c, const pl_py_job *job)
{
    pl_ctx_init(&c->cx);
    c->made = NULL;
    if (!pl_py_call_begin(&c->call, PL_TARGET_CPU, job->dispatcher, job->arguments))
        return false;
    pl_py_specialisation *s = c->made = (pl_py_specialisation *)PyType_GenericAlloc(pl_py_specialisation_type, 0);
    if (!s || !(s->kept = Py_BuildValue("[O]", job->definition)) || !pl_py_types_copy(&s->arguments, &c->call.values))
        return false;
    c->host = pl_py_host_new(job->resolver, job->dispatcher, s->kept);
    c->request = (pl_request){&c->host.host, job->definition, s->arguments.items, job->fastmath, job->title, review};
    return true;
}

static void end(compilation *c)
{
    pl_ctx_free(&c->cx);
    pl_py_call_end(&c->call);
    Py_XDECREF((PyObject *)c->made);
}

pl_py_specialisation *pl_py_compile(const pl_py_job *job)
{
    compilation c;
    pl_py_specialisation *made = NULL;
    if (begin(&c, job)) {
        if ((c.made->program = pl_program_compile(&c.cx, &c.request)))
            made = (pl_py_specialisation *)Py_NewRef((PyObject *)c.made);
        else
            pl_py_raise_compile_error(&c.cx);
    }
    end(&c);
    return made;
}

PyObject *pl_py_inspect(const pl_py_job *job, pl_stage stage, pl_device *device)
{
    compilation c;
    PyObject *result = NULL;
    if (begin(&c, job)) {
        const char *text = pl_program_inspect(&c.cx, &c.request, stage, device);
        if (text)
            result = PyUnicode_FromString(text);
        else
            pl_py_raise_compile_error(&c.cx);
    }
    end(&c);
    return result;
}

PyObject *pl_py_examine(PyObject *dispatcher, const pl_py_specialisation *s, PyObject *definition, PyObject *resolver)
{
    PyObject *kept = PyList_New(0), *result = NULL;
    if (!kept)
        return NULL;
    pl_ctx cx;
    pl_ctx_init(&cx);
    pl_py_host host = pl_py_host_new(resolver, dispatcher, kept);
    pl_findings findings;
    if (pl_program_examine(&cx, &(pl_request){&host.host, definition, s->arguments.items}, s->arguments.count,
                           &findings))
        result = pl_py_describe_findings(&findings);
    else
        pl_py_raise_compile_error(&cx);
    pl_ctx_free(&cx);
    Py_DECREF(kept);
    return result;
}
