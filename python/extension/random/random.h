/* Draws that follow one another from one generator, and equal those of NumPy, Python's random module or Numba.
 * They are made here, not in compiled code, so that no optimisation can change a bit of them. */
#pragma once
#include <Python.h>
#include <numpy/random/distributions.h>

#include "runtime/call.h"

enum { PL_TWISTER_WORDS = 624 };

/* A view of a generator's state, which stays where its owner keeps it. */
typedef struct {
    bitgen_t bits;   /* in the form that NumPy's library of distributions takes */
    uint32_t *words; /* of a Mersenne Twister; NULL for NumPy's other bit generators */
    int *position;
    int *has_gauss; /* normal draws come in pairs, and the second waits here */
    double *gauss;
    uint32_t leftover; /* an array of narrow integers takes several from each word */
    int leftover_count;
} pl_generator;

/* A generator that holds its own state. An iteration of a parallel loop has one if the loop's body sets a seed. */
typedef struct {
    pl_generator generator;
    uint32_t words[PL_TWISTER_WORDS];
    int position, has_gauss;
    double gauss;
} pl_own_generator;

/* twister.c */
/* Makes `bits` draw from `words`. */
void pl_twister_connect(pl_generator *g);
/* Uniform on [0, 1), from any kind of generator. */
double pl_random_unit(pl_generator *g);

/* A sampler reads its parameters from slots, and leaves its draw in `result`. samplers.def lists them. */
#define PL_SAMPLE(name)                                                                                                \
    void pl_sample_##name(pl_generator *g, __attribute__((unused)) const pl_slot *parameters,                          \
                          __attribute__((unused)) pl_slot *result)
#define PL_SAMPLER(name) PL_SAMPLE(name);
#include "python/extension/random/samplers.def"
#undef PL_SAMPLER

/* A sampler of floats, as an expression in its parameters a, b and c. There are always three slots. */
#define PL_SAMPLE_REAL(name, expression)                                                                               \
    PL_SAMPLE(name)                                                                                                    \
    {                                                                                                                  \
        __attribute__((unused)) double a = parameters[0].f64, b = parameters[1].f64, c = parameters[2].f64;            \
        result->f64 = (expression);                                                                                    \
    }

/* A whole number as an integer. One that does not fit gives what NumPy's cast does on x86-64. */
static inline int64_t pl_random_count(double x)
{
    return x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : INT64_MIN;
}

/* numpy.c */
double pl_random_exponential(pl_generator *g);
double pl_random_polar_gauss(pl_generator *g);

/* generators.c: the generators that a call shares with the rest of the program. */
enum { PL_NUMPYS, PL_PYTHONS, PL_NUMBAS_FOR_NUMPY, PL_NUMBAS_FOR_PYTHON, PL_SHARED_GENERATORS };

typedef struct {
    unsigned open;  /* a bit for each generator that the call may use now; the rest is unset until then */
    int draws_left; /* until other threads get a turn */
    pl_generator generators[PL_SHARED_GENERATORS];
    PyObject *places[PL_SHARED_GENERATORS]; /* each a parloop._runtime.generators.Place */
    int has_gauss; /* Python keeps its waiting normal draw in an attribute, so it is copied here */
    double gauss;
} pl_py_generators;

/* The `draw` of pl_callbacks. */
bool pl_py_draw(pl_frame *frame, void *own, pl_slot *slots);
/* These need the GIL, on the thread that made the call. The first must precede its release, and the second any Python
 * code that the call runs. */
void pl_py_close_pythons_generator(pl_call *call);
void pl_py_close_generators(pl_call *call);
/* Needs no GIL. Closes them, and waits a moment so that a thread which wants one can take it. */
void pl_py_offer_generators(pl_call *call);
/* At import: gives the module the samplers' names and the size of a pl_own_generator. -1 with an exception, or 0. */
int pl_py_prepare_draws(PyObject *module);
