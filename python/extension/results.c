/* Hands the memory of a call's results to Python.
 *
 * A result on the host becomes an array that owns its data, as one that NumPy has made does. So it has no base, and can
 * be resized, or frozen and made writable again. NumPy frees an array's data through a *handler*. Each result gets one
 * of its own, which holds the reference to its buffer. */
#include <stdlib.h>
#include <string.h>

#include "python/extension/binding.h"

static const char OWNER_NAME[] = "parloop memory", HANDLER_NAME[] = "mem_handler";

static void release_owner(PyObject *capsule)
{
    pl_rt_release(NULL, PyCapsule_GetPointer(capsule, OWNER_NAME));
}

PyObject *pl_py_owner(pl_buffer *buffer)
{
    PyObject *capsule = PyCapsule_New(buffer, OWNER_NAME, release_owner);
    if (!capsule)
        pl_rt_release(NULL, buffer);
    return capsule;
}

pl_buffer *pl_py_owned_buffer(PyObject *object)
{
    return PyCapsule_IsValid(object, OWNER_NAME) ? PyCapsule_GetPointer(object, OWNER_NAME) : NULL;
}

typedef struct {
    PyDataMem_Handler numpy;
    pl_buffer *buffer; /* NULL once NumPy has freed it, or moved the data to a block of the C library */
} handler;

static void *allocate(__attribute__((unused)) void *context, size_t bytes)
{
    return malloc(bytes);
}

static void *allocate_zeroed(__attribute__((unused)) void *context, size_t count, size_t size)
{
    return calloc(count, size);
}

static void release(void *context, void *data, __attribute__((unused)) size_t bytes)
{
    handler *h = context;
    if (h->buffer && data == h->buffer->host) {
        pl_rt_release(NULL, h->buffer);
        h->buffer = NULL;
    } else {
        free(data);
    }
}

static void *resize(void *context, void *data, size_t bytes)
{
    const handler *h = context;
    if (!h->buffer || data != h->buffer->host)
        return realloc(data, bytes);
    void *moved = malloc(bytes);
    if (moved) {
        memcpy(moved, data, PL_MIN(bytes, (size_t)h->buffer->bytes));
        release(context, data, 0);
    }
    return moved;
}

static void free_handler(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, HANDLER_NAME));
}

bool pl_py_give_to_array(pl_buffer *buffer, PyObject *array)
{
    handler *h = malloc(sizeof *h);
    PyObject *capsule = h ? PyCapsule_New(h, HANDLER_NAME, free_handler) : PyErr_NoMemory();
    if (!capsule) {
        free(h);
        pl_rt_release(NULL, buffer);
        return false;
    }
    *h = (handler){{"parloop", 1, {h, allocate, allocate_zeroed, resize, release}}, buffer};
    ((PyArrayObject_fields *)array)->mem_handler = capsule;
    PyArray_ENABLEFLAGS((PyArrayObject *)array, NPY_ARRAY_OWNDATA);
    return true;
}
