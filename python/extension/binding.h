/* The extension module. It is the only code that knows Python; what it cannot do cheaply it asks of the package. */
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL parloop_numpy_api
#ifndef PL_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "engine/parloop.h"
#include "gufunc/residency.h"
#include "python/extension/random/random.h"
#include "runtime/list.h"

/* module.c */
extern PyObject *pl_py_hooks;    /* parloop._compiler.hooks */
extern int64_t pl_py_stragglers; /* buffers that a successful call had not released by its end */
#define PL_HOOK(name, ...) PyObject_CallMethod(pl_py_hooks, name, __VA_ARGS__)
int pl_py_type_number(pl_type type);
pl_type pl_py_type_of(const PyArray_Descr *descr); /* PL_VOID if we have none like it */

/* results.c. Both take over a reference to a buffer that has left its call, even if they fail. */
/* An object that only keeps the buffer alive. */
PyObject *pl_py_owner(pl_buffer *buffer);
/* The buffer of such an object, or NULL for any other. */
pl_buffer *pl_py_owned_buffer(PyObject *object);
/* Makes an array without a base, whose data is the whole buffer, its owner. */
bool pl_py_give_to_array(pl_buffer *buffer, PyObject *array);

/* unbox.c: Python's objects as types and slots. */
typedef struct pl_py_array {
    PyObject *object;
    uintptr_t data, first, end;
    pl_view view;      /* its offset is set once the arrays are grouped */
    int64_t *words[2]; /* where the buffer and the offset go */
    int sig;           /* its position among the types, or -1 in a list */
    bool writable, dense;
    pl_device *device;        /* NULL on the host */
    struct pl_py_array *next; /* in the same buffer */
    pl_buffer buffer;
} pl_py_array;

enum { PL_FEW_SIGS = 64, PL_FEW_SLOTS = 192, PL_FEW_ARRAYS = 16, PL_MAX_DEPTH = 32 };

typedef struct {
    pl_frame *frame; /* owns the lists; NULL for a constant, which has none */
    pl_sig *sigs;
    pl_slot *slots;
    pl_py_array *arrays;
    int sig_count, slot_count, array_count, list_count, scale, depth;
    int grouped;   /* how many of the arrays have their buffers */
    int64_t bytes; /* of all arrays' elements, or near enough */
    bool overflowed;
    bool splits_a_list;           /* an empty list was met twice, and has become two */
    bool has_mirrors;             /* some array is a copy that the package must write back */
    pl_device *device;            /* the one that some arrays are on, or NULL */
    PyObject *temporaries;        /* a list of what must stay alive meanwhile, or NULL */
    PyObject *adapted;            /* a dict in which the package notes the objects that it has converted, or NULL */
    PyObject *dispatcher;         /* the function that is called, which has choices of how to convert them */
    PyObject *lists;              /* by the address of each list met so far, that of its buffer; or NULL */
    PyObject *path[PL_MAX_DEPTH]; /* the objects being read, outermost first */
    pl_sig few_sigs[PL_FEW_SIGS];
    pl_slot few_slots[PL_FEW_SLOTS];
    pl_py_array few_arrays[PL_FEW_ARRAYS];
} pl_py_values;

/* False with an exception set. pl_py_values_free is needed either way. */
bool pl_py_unbox(pl_py_values *values, pl_frame *frame, PyObject *dispatcher, PyObject *object);
/* Adds the rest of `more` to values that hold `first` and `done` of them. The arrays must then be grouped again. */
bool pl_py_unbox_more(pl_py_values *values, PyObject *first, PyObject *const *more, int done, int count);
/* Frees the copies that a call which has a device may have made. */
void pl_py_values_leave_device(pl_py_values *values);
void pl_py_values_free(pl_py_values *values);
pl_type pl_py_type_of_scalar(PyObject *numpy_scalar);

/* groups.c: gives arrays that overlap one buffer, and the others one each. It may be called again after more
 * arrays are added, until the call runs. */
bool pl_py_group_arrays(pl_py_values *values);
/* The `copy_back` of their buffers: it writes only to the elements of writable arrays. */
void pl_py_copy_back(pl_buffer *buffer, const char *from);

/* plain.c: unboxes and groups objects for as long as they are plain, and returns how many were. It cannot fail. */
int pl_py_unbox_plain(pl_py_values *values, PyObject *const *objects, int count);
/* The same for a tuple, into empty values. If it returns false, they must be started again. */
bool pl_py_unbox_plain_tuple(pl_py_values *values, PyObject *tuple);

/* box.c: the other way. */
typedef struct {
    pl_invocation *invocation;
    const pl_sig *sig;
    const pl_slot *slot;
    bool borrowing;     /* arrays are needed only until the callback returns */
    PyObject *made;     /* a list that keeps the buffers' handles alive, or NULL */
    bool copying;       /* while borrowing: the result outlives the callback all the same */
    bool notes_buffers; /* in `made`, each object is paired with the address of its buffer */
} pl_py_boxer;

/* NULL with an exception set, or with none if the error is in the invocation's frame. */
PyObject *pl_py_box(pl_py_boxer *boxer);
PyObject *pl_py_numbers(int count, const int64_t *values); /* as a tuple */
PyObject *pl_py_borrow_view(const pl_view *view);
PyObject *pl_py_borrow_device_view(const pl_view *view);

/* host.c: the front end's view of Python. `kept` is a list that receives every handle. */
typedef struct {
    pl_host host;
    PyObject *resolver, *dispatcher, *kept;
    pl_map input_types; /* by handle */
} pl_py_host;
pl_py_host pl_py_host_new(PyObject *resolver, PyObject *dispatcher, PyObject *kept);
pl_node *pl_py_syntax(pl_ctx *cx, PyObject *kept, PyObject *tree);
/* Jumps out of a compilation, with Python's exception set. */
_Noreturn void pl_py_fail(pl_ctx *cx);
/* Hands a new reference to `kept`; jumps out if it is NULL. */
PyObject *pl_py_keep(pl_ctx *cx, PyObject *kept, PyObject *object);
const char *pl_py_text(pl_ctx *cx, PyObject *string);

/* describe.c: what the package's reports and messages are made from. */
PyObject *pl_py_chain(const pl_loc *loc);
PyObject *pl_py_describe_program(const pl_program *program, const pl_sig *arguments, int count);
PyObject *pl_py_describe_run(const pl_program *program, const pl_decision *decision, const pl_traffic *traffic,
                             const pl_outcome *outcomes);
PyObject *pl_py_describe_findings(const pl_findings *findings);
void pl_py_raise_compile_error(const pl_ctx *cx);

/* watches.c */
typedef struct pl_py_watch pl_py_watch;

typedef struct {
    pl_py_watch *items;
    int count, slots;
} pl_py_watches;

/* What the watches found for one call: first the inputs, then the objects that further watches read from. The call
 * owns them, since another thread may rebind a global while it runs. */
typedef struct {
    PyObject **items;
    int count;
    PyObject *few[32];
} pl_py_found;

/* The rows must outlive the watches. */
bool pl_py_watches_read(pl_py_watches *watches, PyObject *rows);
/* If all inputs are Python's floats and ints, as in a sweep, they need no unboxing: this makes the watches write them
 * to `numbers`, and returns true. */
bool pl_py_watches_pass_numbers(pl_py_watches *watches, int input_count);
/* 1 if all hold, 0 if one does not, and -1 with an exception set. */
int pl_py_watches_hold(const pl_py_watches *watches, pl_py_found *found, pl_slot *numbers);
void pl_py_found_clear(pl_py_found *found);
/* Drops what was found, and makes `count` empty places. */
bool pl_py_found_reset(pl_py_found *found, int count);
/* Clears the exception, if there is one. False if it must go on to the caller, as KeyboardInterrupt must. */
bool pl_py_forgive_error(void);

/* call.c */
typedef struct {
    pl_invocation invocation; /* first, so that callbacks can find the rest */
    pl_target target;
    PyObject *arguments;
    pl_py_values values;
    pl_py_found found;
    PyObject *error_type, *error_value, *error_traceback;
    uint64_t caller;       /* the dispatcher's number for the calling thread */
    PyThreadState *thread; /* once the GIL is released */
    bool succeeded;
    PyObject *escaped; /* of a generator's call: see generator.c. Otherwise NULL */
    pl_py_generators generators;
} pl_py_call;
/* Ends a callback, and drops its result. Without one, keeps the exception for the caller and returns false. */
bool pl_py_leave_python(pl_py_call *call, PyGILState_STATE state, PyObject *result);
/* Takes the GIL back, if the call has released it. */
void pl_py_take_lock(pl_py_call *call);
bool pl_py_call_begin(pl_py_call *call, pl_target target, PyObject *dispatcher, PyObject *arguments);
/* Makes a tuple's items what the call has found. */
bool pl_py_call_set_inputs(pl_py_call *call, PyObject *inputs);
/* Passes the first `count` objects that the call has found, after its arguments. */
bool pl_py_call_add_inputs(pl_py_call *call, int count);
/* Goes back to the arguments alone. */
bool pl_py_call_restart(pl_py_call *call);
PyObject *pl_py_call_run(pl_py_call *call, pl_program *program, pl_outcome *outcomes);
void pl_py_call_end(pl_py_call *call);

/* specialisation.c */
typedef struct {
    pl_sig *items;
    int count;
} pl_py_types;

typedef struct {
    PyObject_HEAD
    pl_program *program;
    pl_py_types arguments;  /* grouped among themselves */
    pl_py_types parameters; /* the arguments and then the inputs, grouped together */
    pl_py_watches watches;
    int input_count;
    bool unboxes_inputs; /* false if it has none, or if the watches pass them */
    PyObject *kept;      /* a list of all that the program and the watches point to */
    PyObject *record;    /* the package's description of it, for reports */
    uint64_t last_call;  /* its number among the dispatcher's calls */
    uint64_t warned;     /* a digest of the fallbacks and ordered runs that the package was last told of */
} pl_py_specialisation;

extern PyType_Spec pl_py_specialisation_spec;
extern PyTypeObject *pl_py_specialisation_type;
bool pl_py_types_copy(pl_py_types *types, const pl_py_values *values);
/* Whether it is for the types of a call's arguments. */
bool pl_py_specialisation_takes(const pl_py_specialisation *s, const pl_py_call *call);
/* Whether it is also for the globals as they are now: 1 with its inputs added to the call, 0, or -1 with an exception.
 */
int pl_py_specialisation_fits(const pl_py_specialisation *s, pl_py_call *call);
/* The same for one that was just compiled, and the tuple of inputs that its compilation read. */
int pl_py_specialisation_fits_inputs(const pl_py_specialisation *s, pl_py_call *call, PyObject *inputs);

/* compile.c: these return NULL with an exception set. */
typedef struct {
    PyObject *dispatcher, *resolver, *definition, *arguments;
    int fastmath;
    const char *title;
} pl_py_job;
pl_py_specialisation *pl_py_compile(const pl_py_job *job);
PyObject *pl_py_inspect(const pl_py_job *job, pl_stage stage, pl_device *device);
/* The findings for the argument types of a program. */
PyObject *pl_py_examine(PyObject *dispatcher, const pl_py_specialisation *s, PyObject *definition, PyObject *resolver);

/* profiling.c */
extern PyObject *pl_py_recorder; /* what parloop.profile() wants called after each call, or NULL */
/* Whether one of Python's profilers, such as cProfile, is at work. */
bool pl_py_is_profiled(void);
/* Tells the recorder of a call that has just ended. False if that has failed. */
bool pl_py_record(PyObject *dispatcher, double start, const pl_stopwatch *watch);
PyObject *pl_py_add_profiler_question(PyObject *module, PyObject *args);
PyObject *pl_py_set_recorder(PyObject *module, PyObject *args);

/* devices.c */
extern PyMethodDef pl_py_device_functions[], pl_py_dlpack_functions[];
/* Converters for PyArg_ParseTuple's "O&". The first makes (vendor, ordinal) into a pl_device *. The second fills in a
 * pl_device that is only compiled for, from (vendor, architecture). */
int pl_py_listed_device(PyObject *place, void *device);
int pl_py_imagined_device(PyObject *description, void *device);

/* dispatcher.c */
extern PyType_Spec pl_py_dispatcher_spec;
PyObject *pl_py_dispatcher_call(PyObject *self, PyObject *args, PyObject *keywords);
/* Runs a program that fits a call, and keeps the run for reports. */
PyObject *pl_py_dispatcher_run(PyObject *self, pl_py_specialisation *s, pl_py_call *call);

/* words.c */
/* A view of an array as plain numbers, and in `class` its struct. NULL without an exception if Python must make it. */
PyObject *pl_py_words_of(PyArrayObject *array, PyObject **class);

/* generator.c */
/* Starts a resumable program that fits `call`, and gives the object that runs it for each item. */
PyObject *pl_py_generator_new(PyObject *dispatcher, pl_py_specialisation *s, const pl_py_call *call);
/* Takes over the objects that a step has made for its buffers, which must all still exist. */
bool pl_py_generator_adopt(pl_py_call *call, PyObject *made);
bool pl_py_add_generator(PyObject *module);

/* served.c */
bool pl_py_add_served(PyObject *module);
