/* The module, and its functions for settings, threads and counts of what is alive. */
#define PL_IMPORTS_NUMPY
#include "python/extension/binding.h"
#include "threading/threads.h"

PyObject *pl_py_hooks;
int64_t pl_py_stragglers;

#define FUNCTION(name)                                                                                                 \
    static PyObject *name(__attribute__((unused)) PyObject *module, __attribute__((unused)) PyObject *args)

int pl_py_type_number(pl_type type)
{
    static const int numbers[] = {NPY_BOOL,    NPY_INT8,      NPY_INT16,     NPY_INT32,  NPY_INT64,
                                  NPY_UINT8,   NPY_UINT16,    NPY_UINT32,    NPY_UINT64, NPY_FLOAT32,
                                  NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};
    return numbers[type];
}

pl_type pl_py_type_of(const PyArray_Descr *descr)
{
    static const pl_type types[] = {PL_BOOL, PL_I8,  PL_U8,  PL_I16, PL_U16, PL_I32,  PL_U32, PL_I64,
                                    PL_U64,  PL_I64, PL_U64, PL_F32, PL_F64, PL_VOID, PL_C64, PL_C128};
    _Static_assert(NPY_CDOUBLE == 15 && sizeof(long) == 8, "NumPy's type numbers are in the order above");
    return descr->type_num >= 0 && descr->type_num <= NPY_CDOUBLE && PyArray_ISNBO(descr->byteorder)
               ? types[descr->type_num]
               : PL_VOID;
}

static PyObject *text_or_none(const char *text)
{
    return Py_BuildValue("z", text);
}

/* The hooks module, then the members of pl_settings; None or what is wrong. */
FUNCTION(configure)
{
    pl_settings s;
    PyObject *hooks;
    Py_ssize_t stack_bytes;
    if (!PyArg_ParseTuple(args, "O(iiinz)dzzss(ii)p", &hooks, &s.threads.limit, &s.threads.usual,
                          &s.threads.openmp_default, &stack_bytes, &s.threads.tbb_library, &s.min_work, &s.cpu,
                          &s.cache_folder, &s.version, &s.toolkit_folders, &s.vendor, &s.ordinal, &s.names_code))
        return NULL;
    s.threads.stack_bytes = (size_t)stack_bytes;
    pl_py_hooks = Py_NewRef(hooks);
    return text_or_none(pl_engine_configure(&s));
}

/* (this thread's count, the limit, the layer's name) */
FUNCTION(threads)
{
    return Py_BuildValue("iis", pl_threads_count(), pl_threads_limit(), pl_threads_layer_name());
}

FUNCTION(set_threads)
{
    int count;
    if (!PyArg_ParseTuple(args, "i", &count))
        return NULL;
    pl_threads_set_count(count);
    return Py_NewRef(Py_None);
}

FUNCTION(suggest_threads)
{
    int count;
    if (!PyArg_ParseTuple(args, "i", &count))
        return NULL;
    pl_threads_suggest_count(count);
    return Py_NewRef(Py_None);
}

FUNCTION(processors)
{
    return PyLong_FromLong(pl_threads_processors());
}

FUNCTION(cpu_levels)
{
    PyObject *levels = PyList_New(0);
    for (int k = 0; levels && pl_engine_cpu_level(k); k++) {
        PyObject *name = PyUnicode_FromString(pl_engine_cpu_level(k));
        if (!name || PyList_Append(levels, name))
            Py_CLEAR(levels);
        Py_XDECREF(name);
    }
    return levels;
}

FUNCTION(host_description)
{
    return text_or_none(pl_engine_host_description());
}

/* (buffers, blocks of device memory, buffers that calls have released late), by which leaks show. */
FUNCTION(live_counts)
{
    return Py_BuildValue("LLL", (long long)pl_buffer_live_count(), (long long)pl_device_live_blocks(),
                         (long long)pl_py_stragglers);
}

#define ROW(name) {#name, name, METH_VARARGS, NULL}

static PyMethodDef functions[] = {
    ROW(configure),
    ROW(threads),
    ROW(set_threads),
    ROW(host_description),
    ROW(live_counts),
    ROW(cpu_levels),
    ROW(suggest_threads),
    ROW(processors),
    {"add_profiler_question", pl_py_add_profiler_question, METH_VARARGS, NULL},
    {"set_recorder", pl_py_set_recorder, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC PyInit__engine(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "parloop._engine", NULL, -1, functions};
    import_array();
    Py_AtExit(pl_device_await_start);
    PyObject *module = PyModule_Create(&definition), *type = module ? PyType_FromSpec(&pl_py_dispatcher_spec) : NULL;
    pl_py_specialisation_type = type ? (PyTypeObject *)PyType_FromSpec(&pl_py_specialisation_spec) : NULL;
    if (!pl_py_specialisation_type || PyModule_AddObjectRef(module, "Dispatcher", type) ||
        PyModule_AddStringConstant(module, "version", PL_VERSION) || pl_py_prepare_draws(module) ||
        !pl_py_add_served(module) || !pl_py_add_generator(module) ||
        PyModule_AddFunctions(module, pl_py_device_functions) || PyModule_AddFunctions(module, pl_py_dlpack_functions))
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
