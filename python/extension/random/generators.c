/* Draws from the generators that a call shares with the rest of the program.
 *
 * A call works on a generator's state in place, so nothing is left to write back if it raises. Its first draw opens
 * the generator: it asks the package where the state lies, and takes the lock that guards it. That is the bit
 * generator's lock for NumPy and the GIL for Python's random module; Numba's generators belong to one thread. The call
 * closes them before it runs Python code, at its end, and now and then for the sake of other threads. */
#include "base/os.h"
#include "python/extension/binding.h"

enum { DRAWS_IN_A_TURN = 1 << 20 };
/* Python's locks are not fair. A thread that waits for one needs this long to wake up and take it. */
#define WAKING_SECONDS 50e-6
/* The fields of parloop._runtime.generators.Place that hold objects. */
enum { OWNER, LOCK };

static const struct {
    const char *name;
    void (*run)(pl_generator *, const pl_slot *, pl_slot *);
} samplers[] = {
#define PL_SAMPLER(name) {#name, pl_sample_##name},
#include "python/extension/random/samplers.def"
#undef PL_SAMPLER
};

/* Making these strings for each use would take longer than all the rest of a small call. */
static struct {
    PyObject *generator, *acquire, *release, *gauss_next;
} names;

static bool call_method(PyObject *object, PyObject *name)
{
    PyObject *result = PyObject_CallMethodObjArgs(object, name, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

static bool read_gauss(pl_py_generators *shared, PyObject *owner)
{
    PyObject *waiting = PyObject_GetAttr(owner, names.gauss_next);
    shared->has_gauss = waiting && waiting != Py_None;
    shared->gauss = shared->has_gauss ? PyFloat_AsDouble(waiting) : 0;
    shared->generators[PL_PYTHONS].has_gauss = &shared->has_gauss;
    shared->generators[PL_PYTHONS].gauss = &shared->gauss;
    Py_XDECREF(waiting);
    return !PyErr_Occurred();
}

static bool write_gauss(const pl_py_generators *shared, PyObject *owner)
{
    PyObject *waiting = shared->has_gauss ? PyFloat_FromDouble(shared->gauss) : Py_NewRef(Py_None);
    bool written = waiting && !PyObject_SetAttr(owner, names.gauss_next, waiting);
    Py_XDECREF(waiting);
    return written;
}

static void close_generator(pl_py_generators *shared, int which)
{
    if (!(shared->open >> which & 1))
        return;
    shared->open &= ~(1U << which);
    PyObject *place = shared->places[which], *lock = PyTuple_GetItem(place, LOCK);
    bool closed = which == PL_PYTHONS ? write_gauss(shared, PyTuple_GetItem(place, OWNER))
                                      : lock == Py_None || call_method(lock, names.release);
    if (!closed)
        PyErr_WriteUnraisable(place);
    Py_DECREF(place);
}

void pl_py_close_pythons_generator(pl_call *call)
{
    call->needs_host_lock = false;
    close_generator(&((pl_py_call *)call)->generators, PL_PYTHONS);
}

void pl_py_close_generators(pl_call *call)
{
    pl_py_generators *shared = &((pl_py_call *)call)->generators;
    call->needs_host_lock = false;
    for (int which = 0; shared->open; which++)
        close_generator(shared, which);
}

void pl_py_offer_generators(pl_call *call)
{
    bool held_a_lock = ((pl_py_call *)call)->generators.open & (1 << PL_NUMPYS | 1 << PL_PYTHONS);
    if (!held_a_lock)
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    pl_py_close_generators(call);
    PyGILState_Release(state);
    pl_call_takes_long(call);
    pl_os_sleep(WAKING_SECONDS);
}

/* Needs the GIL. Gives the generator's Place, or NULL with an exception. The leftover bits outlast a turn. */
static PyObject *locate_and_lock(pl_py_generators *shared, int which)
{
    PyObject *number = PyLong_FromLong(which), *owner, *lock;
    PyObject *place = number ? PyObject_CallMethodObjArgs(pl_py_hooks, names.generator, number, NULL) : NULL;
    Py_XDECREF(number);
    pl_generator *g = &shared->generators[which];
    const bitgen_t *bits;
    _Static_assert(sizeof(void *) == sizeof(unsigned long long), "addresses are parsed as K");
    bool locked = place && PyArg_ParseTuple(place, "OOKKKKK", &owner, &lock, &bits, &g->words, &g->position,
                                            &g->has_gauss, &g->gauss);
    locked = locked &&
             (which == PL_PYTHONS ? read_gauss(shared, owner) : lock == Py_None || call_method(lock, names.acquire));
    if (!locked)
        Py_CLEAR(place);
    else if (g->words)
        pl_twister_connect(g);
    else
        g->bits = *bits;
    return place;
}

__attribute__((noinline)) static bool open_generator(pl_frame *frame, int which)
{
    pl_py_call *call = (pl_py_call *)frame->call;
    pl_py_generators *shared = &call->generators;
    if (!shared->draws_left) {
        pl_py_offer_generators(frame->call);
        shared->draws_left = DRAWS_IN_A_TURN;
    }
    if (shared->open >> which & 1)
        return true;
    if (which == PL_PYTHONS)
        pl_py_take_lock(call);
    PyGILState_STATE state = PyGILState_Ensure();
    pl_py_close_pythons_generator(frame->call); /* Python code and a wait for a lock both let other threads run */
    PyObject *place = shared->places[which] = locate_and_lock(shared, which);
    shared->open |= (unsigned)(place != NULL) << which;
    frame->call->needs_host_lock = place && which == PL_PYTHONS;
    return pl_py_leave_python(call, state, Py_XNewRef(place));
}

bool pl_py_draw(pl_frame *frame, void *own, pl_slot *slots)
{
    pl_generator *g = own;
    if (!own) {
        pl_py_generators *shared = &((pl_py_call *)frame->call)->generators;
        int which = (int)slots[0].i64;
        if (!(shared->open >> which & 1 && shared->draws_left) && !open_generator(frame, which))
            return false;
        shared->draws_left--;
        g = &shared->generators[which];
    }
    samplers[slots[1].i64].run(g, slots + 2, slots);
    return true;
}

static bool intern(PyObject **name, const char *text)
{
    return (*name = PyUnicode_InternFromString(text)) != NULL;
}

int pl_py_prepare_draws(PyObject *module)
{
    if (!intern(&names.generator, "generator") || !intern(&names.acquire, "acquire") ||
        !intern(&names.release, "release") || !intern(&names.gauss_next, "gauss_next"))
        return -1;
    PyObject *all = PyTuple_New(PL_COUNT(samplers));
    for (int k = 0; all && k < PL_COUNT(samplers); k++) {
        PyObject *name = PyUnicode_FromString(samplers[k].name);
        if (!name || PyTuple_SetItem(all, k, name))
            Py_CLEAR(all);
    }
    int status = PyModule_AddObjectRef(module, "samplers", all);
    Py_XDECREF(all);
    return status ? status : PyModule_AddIntConstant(module, "generator_bytes", sizeof(pl_own_generator));
}
