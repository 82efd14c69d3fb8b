/* The binomial distribution, by the two methods of Kachitvichyanukul and Schmeiser (1988). NumPy's library has them
 * for Generator, which may change, whereas np.random keeps the version below. Here `p` is at most a half. */
#include <math.h>

#include "python/extension/random/random.h"

enum { LARGEST_SEARCHED_MEAN = 30 };

/* BINV: walks up from 0 until the chances use up one uniform draw, and starts again far out in the tail. */
static int64_t by_search(pl_generator *g, int64_t n, double p)
{
    double q = 1 - p, mean = (double)n * p, chance_of_0 = exp((double)n * log(q));
    double limit = fmin((double)n, mean + 10 * sqrt(mean * q + 1));
    for (;;) {
        double rest = pl_random_unit(g), chance = chance_of_0;
        for (int64_t k = 0; (double)k <= limit; k++) {
            if (!(rest > chance))
                return k;
            rest -= chance;
            chance = (double)(n - k) * p * chance / ((double)(k + 1) * q);
        }
    }
}

/* BTPE's envelope: a triangle around the mode, a parallelogram on each side of it, and two exponential tails. */
typedef struct {
    int64_t n, mode;
    double p, q, variance;
    double centre, left, right, height, left_rate, right_rate;
    double triangle, to_sides, to_left_tail, total; /* running totals of the areas */
} envelope;

static envelope envelope_for(int64_t n, double p)
{
    envelope e = {n, .p = p, .q = 1 - p, .variance = (double)n * p * (1 - p)};
    double peak = (double)n * p + p;
    e.mode = (int64_t)floor(peak);
    e.triangle = floor(2.195 * sqrt(e.variance) - 4.6 * e.q) + 0.5;
    e.centre = (double)e.mode + 0.5;
    e.left = e.centre - e.triangle;
    e.right = e.centre + e.triangle;
    e.height = 0.134 + 20.5 / (15.3 + (double)e.mode);
    double left_slope = (peak - e.left) / (peak - e.left * p), right_slope = (e.right - peak) / (e.right * e.q);
    e.left_rate = left_slope * (1 + left_slope / 2);
    e.right_rate = right_slope * (1 + right_slope / 2);
    e.to_sides = e.triangle * (1 + 2 * e.height);
    e.to_left_tail = e.to_sides + e.height / e.left_rate;
    e.total = e.to_left_tail + e.height / e.right_rate;
    return e;
}

/* The chance of k, relative to that of the mode. */
static double relative_chance(const envelope *e, int64_t k)
{
    double odds = e->p / e->q, scaled = odds * (double)(e->n + 1), chance = 1;
    for (int64_t step = e->mode + 1; step <= k; step++)
        chance *= scaled / (double)step - odds;
    for (int64_t step = k + 1; step <= e->mode; step++)
        chance /= scaled / (double)step - odds;
    return chance;
}

/* The remainder of Stirling's series. The true series starts with 13860, but the frozen sequences have 13680. */
static double stirling_remainder(double x)
{
    double square = x * x;
    return (13680 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320;
}

/* The logarithm of relative_chance, far from the mode. The frozen sequences add all four remainders. */
static double log_relative_chance(const envelope *e, int64_t k)
{
    double hits = (double)(k + 1), misses = (double)(e->n - k + 1);
    double mode_hits = (double)(e->mode + 1), mode_misses = (double)(e->n - e->mode + 1);
    return e->centre * log(mode_hits / hits) + ((double)(e->n - e->mode) + 0.5) * log(mode_misses / misses) +
           (double)(k - e->mode) * log(misses * e->p / (hits * e->q)) + stirling_remainder(mode_hits) +
           stirling_remainder(mode_misses) + stirling_remainder(hits) + stirling_remainder(misses);
}

/* Whether the point at k and height v lies under the distribution. */
static bool accepts(const envelope *e, int64_t k, double v)
{
    double distance = fabs((double)(k - e->mode));
    if (distance <= 20 || distance >= e->variance / 2 - 1)
        return !(v > relative_chance(e, k));
    double normal = -distance * distance / (2 * e->variance), level = log(v);
    double margin = distance / e->variance * ((distance * (distance / 3 + 0.625) + 1.0 / 6) / e->variance + 0.5);
    return level < normal - margin || !(level > normal + margin || level > log_relative_chance(e, k));
}

/* Places a point outside the triangle, and scales `v` to its height. Gives its k, or -1 if it is of no use. */
static int64_t candidate(const envelope *e, double u, double *v)
{
    if (u <= e->to_sides) {
        double x = e->left + (u - e->triangle) / e->height;
        *v = *v * e->height + 1 - fabs((double)e->mode - x + 0.5) / e->triangle;
        return *v > 1 ? -1 : (int64_t)floor(x);
    }
    bool on_left = u <= e->to_left_tail;
    int64_t k = pl_random_count(floor(on_left ? e->left + log(*v) / e->left_rate : e->right - log(*v) / e->right_rate));
    *v = on_left ? *v * (u - e->to_sides) * e->left_rate : *v * (u - e->to_left_tail) * e->right_rate;
    return k > e->n ? -1 : k;
}

static int64_t by_rejection(pl_generator *g, int64_t n, double p)
{
    envelope e = envelope_for(n, p);
    for (;;) {
        double u = pl_random_unit(g) * e.total;
        double v = pl_random_unit(g);
        if (u <= e.triangle)
            return (int64_t)floor(e.centre - e.triangle * v + u);
        int64_t k = candidate(&e, u, &v);
        if (k >= 0 && accepts(&e, k, v))
            return k;
    }
}

PL_SAMPLE(binomial)
{
    int64_t n = parameters[0].i64;
    double p = parameters[1].f64, rarer = p <= 0.5 ? p : 1 - p;
    int64_t count = rarer * (double)n <= LARGEST_SEARCHED_MEAN ? by_search(g, n, rarer) : by_rejection(g, n, rarer);
    result->i64 = p <= 0.5 ? count : n - count;
}

/* Numba draws nothing for a certain outcome. */
PL_SAMPLE(numba_binomial)
{
    if (parameters[1].f64 == 0 || parameters[1].f64 == 1)
        result->i64 = parameters[1].f64 == 0 ? 0 : parameters[0].i64;
    else
        pl_sample_binomial(g, parameters, result);
}
