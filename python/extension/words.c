/* An array of records, times, strings or float16 is a struct around a view of it as plain numbers, its *words*.
 * _prelude/wrapped.py makes the first such view for each dtype, and notes how, so that later calls need no Python. */
#include "python/extension/binding.h"

/* (the struct's class, the words' dtype, how many words an element has or 0 for one without an axis), or NULL. */
static PyObject *layout_for(PyArray_Descr *dtype)
{
    static PyObject *known; /* guarded by the GIL */
    known = known ?: PyObject_GetAttrString(pl_py_hooks, "word_layouts");
    return known ? PyDict_GetItemWithError(known, (PyObject *)dtype) : NULL;
}

static PyObject *view_of(PyArrayObject *array, PyArray_Descr *word, npy_intp width)
{
    int rank = PyArray_NDIM(array);
    npy_intp extents[PL_MAX_RANK + 1], strides[PL_MAX_RANK + 1];
    for (int axis = 0; axis <= rank; axis++) {
        extents[axis] = axis < rank ? PyArray_DIM(array, axis) : width;
        strides[axis] = axis < rank ? PyArray_STRIDE(array, axis) : PyDataType_ELSIZE(word);
    }
    PyObject *view =
        PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef((PyObject *)word), rank + (width > 0), extents,
                             strides, PyArray_DATA(array), PyArray_FLAGS(array) & NPY_ARRAY_WRITEABLE, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef((PyObject *)array)))
        Py_CLEAR(view);
    return view;
}

/* Only an array that owns its memory is the base of such a view, by which the package finds it again. */
PyObject *pl_py_words_of(PyArrayObject *array, PyObject **class)
{
    bool may_serve = PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA) && PyArray_NDIM(array) < PL_MAX_RANK;
    PyObject *layout = may_serve ? layout_for(PyArray_DESCR(array)) : NULL;
    if (!layout)
        return NULL;
    *class = PyTuple_GetItem(layout, 0);
    return view_of(array, (PyArray_Descr *)PyTuple_GetItem(layout, 1), PyLong_AsLong(PyTuple_GetItem(layout, 2)));
}
