/* The module's functions for devices and their memory. Python knows a device by its place: (vendor, ordinal). Where a
 * function fails for a device's reason, it returns that as a string. Whatever may wait for a driver runs without the
 * GIL. */
#include <stdio.h>
#include <string.h>

#include "python/extension/binding.h"

#define FUNCTION(name)                                                                                                 \
    static PyObject *name(__attribute__((unused)) PyObject *module, __attribute__((unused)) PyObject *args)

static bool check_vendor(int vendor)
{
    if (vendor >= 0 && vendor < PL_VENDORS)
        return true;
    PyErr_Format(PyExc_ValueError, "there is no vendor number %d", vendor);
    return false;
}

int pl_py_listed_device(PyObject *place, void *device)
{
    int vendor, ordinal;
    if (!place || !PyArg_ParseTuple(place, "ii", &vendor, &ordinal) || !check_vendor(vendor))
        return false;
    PyThreadState *state = pl_device_vendor_is_started(vendor) ? NULL : PyEval_SaveThread();
    *(pl_device **)device = pl_device_at(vendor, ordinal);
    if (state)
        PyEval_RestoreThread(state);
    return true;
}

int pl_py_imagined_device(PyObject *description, void *result)
{
    int vendor;
    const char *architecture;
    pl_device *device = result;
    if (!PyArg_ParseTuple(description, "is", &vendor, &architecture) || !check_vendor(vendor))
        return false;
    *device = (pl_device){.driver = pl_drivers[vendor], .vendor = vendor};
    snprintf(device->architecture, sizeof device->architecture, "%s", architecture);
    return true;
}

static PyObject *text_or_none(const char *text)
{
    return Py_BuildValue("z", text);
}

/* (vendor, ordinal, name, architecture, memory, whether it is a GPU), or why it cannot be used. */
static PyObject *describe(const pl_device *d)
{
    const char *why = d->unusable;
    if (why)
        return text_or_none(why);
    return Py_BuildValue("iiNsnO", d->vendor, d->ordinal,
                         PyUnicode_DecodeUTF8(d->name, (Py_ssize_t)strlen(d->name), "replace"), d->architecture,
                         (Py_ssize_t)d->memory, d->is_cpu ? Py_False : Py_True);
}

/* (vendor); how many it has. */
FUNCTION(device_count)
{
    int vendor;
    if (!PyArg_ParseTuple(args, "i", &vendor) || !check_vendor(vendor))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int count = pl_device_count(vendor);
    PyEval_RestoreThread(state);
    return PyLong_FromLong(count);
}

/* (place); its description. This does not open it. */
FUNCTION(device_at)
{
    pl_device *device;
    return PyArg_ParseTuple(args, "O&", pl_py_listed_device, &device) ? describe(device) : NULL;
}

/* (vendor, or -1 for whichever GPU there is); the description of the device that a call would use. */
FUNCTION(default_device)
{
    int vendor;
    if (!PyArg_ParseTuple(args, "i", &vendor) || (vendor != -1 && !check_vendor(vendor)))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    const pl_device *device = vendor < 0 ? pl_device_any(false) : pl_device_of_vendor(vendor);
    PyEval_RestoreThread(state);
    return describe(device);
}

/* (vendor, another library's context, its handle of the device); the description of the device in that context. */
FUNCTION(device_adopt)
{
    int vendor;
    unsigned long long context, handle;
    if (!PyArg_ParseTuple(args, "iKK", &vendor, &context, &handle) || !check_vendor(vendor))
        return NULL;
    if (!pl_drivers[vendor]->adopt)
        return text_or_none("this vendor's contexts cannot be shared");
    pl_device *device = NULL;
    const char *why = pl_drivers[vendor]->adopt(vendor, context, handle, &device); /* the GIL keeps other threads out */
    return why ? text_or_none(why) : describe(device);
}

FUNCTION(device_may_exist)
{
    return PyBool_FromLong(pl_device_may_exist());
}

static PyObject *compiler_of(const pl_device *device)
{
    const char *description = NULL;
    PyThreadState *state = PyEval_SaveThread();
    const char *why = device->unusable ?: pl_engine_device_compiler(device, &description);
    PyEval_RestoreThread(state);
    return Py_BuildValue("zz", description, why);
}

/* (place); (the description of its compiler, None), or (None, why there is none). */
FUNCTION(device_compiler)
{
    pl_device *device;
    return PyArg_ParseTuple(args, "O&", pl_py_listed_device, &device) ? compiler_of(device) : NULL;
}

/* The same, for ((vendor, architecture)). */
FUNCTION(architecture_compiler)
{
    pl_device device;
    return PyArg_ParseTuple(args, "O&", pl_py_imagined_device, &device) ? compiler_of(&device) : NULL;
}

/* (place, bytes); (owner, address), or why there is no memory. */
FUNCTION(device_alloc)
{
    long long bytes;
    pl_launcher launcher = {0}; /* a buffer starts its life in a call */
    if (!PyArg_ParseTuple(args, "O&L", pl_py_listed_device, &launcher.device, &bytes))
        return NULL;
    pl_frame frame;
    pl_frame_init(&frame, &launcher.call, 0);
    PyThreadState *state = PyEval_SaveThread();
    pl_device_open(launcher.device);
    pl_buffer *buffer = pl_rt_alloc(&frame, bytes, false);
    const char *why = buffer ? pl_residency_send(&launcher, buffer, true) : "out of memory";
    PyEval_RestoreThread(state);
    if (why) {
        pl_frame_clear(&frame);
        return text_or_none(why);
    }
    pl_buffer_detach(buffer, PL_ON_DEVICE);
    pl_rt_release(&frame, buffer);
    unsigned long long address = buffer->device_address;
    return Py_BuildValue("NK", pl_py_owner(buffer), address);
}

/* (place, device address, host address, bytes, whether to the device); None or why it failed. */
FUNCTION(device_copy)
{
    pl_device *device;
    unsigned long long address, host, bytes;
    int to_device;
    if (!PyArg_ParseTuple(args, "O&KKKp", pl_py_listed_device, &device, &address, &host, &bytes, &to_device))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    const char *why;
    if (to_device) /* other libraries may read it next, from queues of their own */
        why = pl_device_upload(device, address, (void *)(uintptr_t)host, bytes) ?: device->driver->finish(device);
    else
        why = pl_device_download(device, (void *)(uintptr_t)host, address, bytes);
    PyEval_RestoreThread(state);
    return text_or_none(why);
}

static const uintptr_t ANY_QUEUE = UINTPTR_MAX;

/* Finds the device that another library's memory is on, opens it, and waits for that library's queue. */
static const char *accept_memory(pl_device **device, pl_device_address address, uintptr_t queue)
{
    const pl_driver *driver = (*device)->driver;
    if (pl_device_open(*device)->unusable)
        return (*device)->unusable;
    int ordinal = address ? driver->locate(*device, address) : (*device)->ordinal;
    if (ordinal < 0)
        return "it is not on the GPU";
    *device = pl_device_open(pl_device_at((*device)->vendor, ordinal));
    if ((*device)->unusable || queue == ANY_QUEUE)
        return (*device)->unusable ?: pl_device_finish_all(*device);
    return queue && driver->wait_for_queue ? driver->wait_for_queue(*device, queue) : NULL;
}

/* (its likely place, address or 0, its producer's stream); its true place, or why the memory cannot be used. The
 * stream is 0 for none, and -1 if it is unknown. */
FUNCTION(device_accept)
{
    pl_device *device;
    unsigned long long address, stream;
    if (!PyArg_ParseTuple(args, "O&KK", pl_py_listed_device, &device, &address, &stream))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    const char *why = accept_memory(&device, address, stream);
    PyEval_RestoreThread(state);
    return why ? text_or_none(why) : Py_BuildValue("ii", device->vendor, device->ordinal);
}

/* (place, then the members of a pl_device_system); None or why it was not solved. */
FUNCTION(device_solve)
{
    pl_device *device;
    int type, order, columns;
    unsigned long long matrix, right;
    if (!PyArg_ParseTuple(args, "O&iiKiK", pl_py_listed_device, &device, &type, &order, &matrix, &columns, &right))
        return NULL;
    if (!device->driver->solve)
        return text_or_none("the device has no library of solvers");
    PyThreadState *state = PyEval_SaveThread();
    const char *why = device->driver->solve(device, &(pl_device_system){(pl_type)type, order, matrix, columns, right});
    PyEval_RestoreThread(state);
    return text_or_none(why);
}

/* (an array's owner). If that is ours, other libraries may now queue work on its memory. */
FUNCTION(device_lend)
{
    pl_buffer *buffer = pl_py_owned_buffer(PyTuple_GetItem(args, 0));
    if (buffer)
        buffer->lent = true;
    return Py_NewRef(Py_None);
}

/* (an array's owner); whether that is ours, or why it failed. It waits for any such work. */
FUNCTION(device_reclaim)
{
    const pl_buffer *buffer = pl_py_owned_buffer(PyTuple_GetItem(args, 0));
    if (!buffer || !buffer->lent)
        return PyBool_FromLong(buffer != NULL);
    PyThreadState *state = PyEval_SaveThread();
    const char *why = pl_device_finish_all(buffer->device);
    PyEval_RestoreThread(state);
    return why ? text_or_none(why) : Py_NewRef(Py_True);
}

#define ROW(name) {#name, name, METH_VARARGS, NULL}

PyMethodDef pl_py_device_functions[] = {
    ROW(device_count),     ROW(device_at),        ROW(default_device),        ROW(device_adopt),
    ROW(device_may_exist), ROW(device_compiler),  ROW(architecture_compiler), ROW(device_alloc),
    ROW(device_copy),      ROW(device_accept),    ROW(device_solve),          ROW(device_lend),
    ROW(device_reclaim),   {NULL, NULL, 0, NULL},
};
