/* DLPack, the format in which libraries hand each other arrays. The structs are those of dlpack.h, version 1. They are
 * read and written only here, so that no Python object points into one. */
#include <stdlib.h>

#include "python/extension/binding.h"

static const char PLAIN_NAME[] = "dltensor", VERSIONED_NAME[] = "dltensor_versioned";

typedef struct {
    uintptr_t data;
    int32_t device_kind, ordinal, rank;
    uint8_t kind, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct plain {
    tensor tensor;
    void *manager;
    void (*deleter)(struct plain *);
} plain;

typedef struct versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct versioned *);
    uint64_t flags;
    tensor tensor;
} versioned;

/* What we hand out. The consumer gets one of the two forms. */
typedef struct {
    plain plain;
    versioned versioned;
    int64_t shape[PL_MAX_RANK], strides[PL_MAX_RANK];
    PyObject *owner;
} loan;

/* A consumer may call this from any thread, even after the interpreter has ended. */
static void end_loan(loan *l)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(l->owner);
        PyGILState_Release(state);
    }
    free(l);
}

static void delete_plain(plain *p)
{
    end_loan(p->manager);
}

static void delete_versioned(versioned *v)
{
    end_loan(v->manager);
}

/* A consumer that takes the tensor renames the capsule, and calls the deleter itself. */
static void delete_unless_taken(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, PLAIN_NAME))
        delete_plain(PyCapsule_GetPointer(capsule, PLAIN_NAME));
    else if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_NAME));
}

/* (owner, address, (kind, bits), shape, strides, (device's kind, ordinal), flags or -1 for the older form); a capsule
 * that keeps the owner alive. */
static PyObject *dlpack_export(__attribute__((unused)) PyObject *module, PyObject *args)
{
    PyObject *owner, *shape, *strides;
    unsigned long long address;
    long long flags;
    tensor t = {.lanes = 1};
    if (!PyArg_ParseTuple(args, "OK(bb)O!O!(ii)L", &owner, &address, &t.kind, &t.bits, &PyTuple_Type, &shape,
                          &PyTuple_Type, &strides, &t.device_kind, &t.ordinal, &flags))
        return NULL;
    if (PyTuple_Size(shape) > PL_MAX_RANK || PyTuple_Size(strides) != PyTuple_Size(shape))
        return PyErr_Format(PyExc_BufferError, "arrays may have up to %d dimensions", PL_MAX_RANK);
    loan *l = malloc(sizeof *l);
    if (!l)
        return PyErr_NoMemory();
    t.data = address;
    t.rank = (int32_t)PyTuple_Size(shape);
    t.shape = l->shape;
    t.strides = l->strides;
    *l = (loan){{t, l, delete_plain}, {1, 0, l, delete_versioned, (uint64_t)flags, t}, .owner = Py_NewRef(owner)};
    for (int axis = 0; axis < t.rank; axis++) {
        l->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        l->strides[axis] = PyLong_AsLongLong(PyTuple_GetItem(strides, axis));
    }
    PyObject *capsule = PyErr_Occurred() ? NULL
                        : flags < 0      ? PyCapsule_New(&l->plain, PLAIN_NAME, delete_unless_taken)
                                         : PyCapsule_New(&l->versioned, VERSIONED_NAME, delete_unless_taken);
    if (!capsule)
        end_loan(l);
    return capsule;
}

/* (capsule); (address, (kind, bits, lanes), shape, strides or None, flags). The capsule is left to free itself. */
static PyObject *dlpack_describe(__attribute__((unused)) PyObject *module, PyObject *capsule)
{
    bool is_plain = PyCapsule_IsValid(capsule, PLAIN_NAME);
    void *contents = PyCapsule_GetPointer(capsule, is_plain ? PLAIN_NAME : VERSIONED_NAME);
    if (!contents)
        return NULL;
    const versioned *v = is_plain ? NULL : contents;
    if (v && v->major != 1)
        return PyErr_Format(PyExc_BufferError, "version %u of DLPack is not supported", v->major);
    const tensor *t = v ? &v->tensor : &((plain *)contents)->tensor;
    return Py_BuildValue("K(iii)NNK", (unsigned long long)t->data + t->byte_offset, t->kind, t->bits, t->lanes,
                         pl_py_numbers(t->rank, t->shape),
                         t->strides ? pl_py_numbers(t->rank, t->strides) : Py_NewRef(Py_None),
                         (unsigned long long)(v ? v->flags : 0));
}

PyMethodDef pl_py_dlpack_functions[] = {
    {"dlpack_export", dlpack_export, METH_VARARGS, NULL},
    {"dlpack_describe", dlpack_describe, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
