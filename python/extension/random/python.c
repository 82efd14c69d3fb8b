/* The distributions of Python's random module, and those of np.random for which Numba has a method of its own, most
 * often Python's. The order of the operations decides the last bit. */
#include <math.h>

#include "python/extension/random/random.h"

typedef unsigned __int128 wide;

/* Words fill the number from its low end, and the last gives its highest bits. */
static wide random_bits(pl_generator *g, int count)
{
    wide bits = 0;
    for (int filled = 0; filled < count; filled += 32)
        bits |= (wide)(g->bits.next_uint32(g->bits.state) >> MAX(filled + 32 - count, 0)) << filled;
    return bits;
}

PL_SAMPLE(python_bits)
{
    result->i64 = (int64_t)random_bits(g, (int)parameters[0].i64);
}

/* Python takes as many bits as the number of choices has, which is 65 for all the int64s. */
PL_SAMPLE(python_up_to)
{
    uint64_t highest = (uint64_t)parameters[0].i64;
    int count = highest == UINT64_MAX ? 65 : 64 - __builtin_clzll(highest + 1);
    wide bits = random_bits(g, count);
    while (bits > highest)
        bits = random_bits(g, count);
    result->i64 = (int64_t)bits;
}

/* Box and Muller's method, which gives two draws. */
static double gauss(pl_generator *g)
{
    *g->has_gauss = !*g->has_gauss;
    if (!*g->has_gauss)
        return *g->gauss;
    double angle = pl_random_unit(g) * (2 * M_PI);
    double radius = sqrt(-2 * log(1 - pl_random_unit(g)));
    *g->gauss = sin(angle) * radius;
    return cos(angle) * radius;
}

/* Kinderman and Monahan's ratio of uniforms (1977). */
static double normal_by_ratio(pl_generator *g)
{
    for (;;) {
        double above = pl_random_unit(g) - 0.5;
        double below = 1 - pl_random_unit(g);
        double z = 4 * exp(-0.5) / sqrt(2) * above / below;
        if (z * z / 4 <= -log(below))
            return z;
    }
}

/* Cheng's method GB (1977), for a shape above 1. */
static double gamma_of_large_shape(pl_generator *g, double shape)
{
    double sharpness = sqrt(2 * shape - 1);
    for (;;) {
        double u = pl_random_unit(g);
        if (u <= 1e-7 || u >= 0.9999999)
            continue;
        double height = u * u * (1 - pl_random_unit(g));
        double v = log(u / (1 - u)) / sharpness, x = shape * exp(v);
        double bound = shape - log(4) + (shape + sharpness) * v - x;
        /* A shape that is not finite makes the bound NaN, and ends the loop too. */
        if (bound + (1 + log(4.5)) - 4.5 * height >= 0 || !(bound < log(height)))
            return x;
    }
}

/* Ahrens and Dieter's method GS (1974), for a shape below 1. */
static double gamma_of_small_shape(pl_generator *g, double shape)
{
    double area = (M_E + shape) / M_E;
    for (;;) {
        double place = area * pl_random_unit(g);
        double x = place <= 1 ? pow(place, 1 / shape) : -log((area - place) / shape);
        if (pl_random_unit(g) <= (place <= 1 ? exp(-x) : pow(x, shape - 1)))
            return x;
    }
}

static double standard_gamma(pl_generator *g, double shape)
{
    if (shape == 1)
        return pl_random_exponential(g);
    return shape < 1 ? gamma_of_small_shape(g, shape) : gamma_of_large_shape(g, shape);
}

static double beta(pl_generator *g, double a, double b)
{
    double first = standard_gamma(g, a);
    return first == 0 ? 0 : first / (first + standard_gamma(g, b));
}

PL_SAMPLE_REAL(python_gauss, gauss(g))
PL_SAMPLE_REAL(python_normal, normal_by_ratio(g))
PL_SAMPLE_REAL(python_gamma, standard_gamma(g, a) * b)
PL_SAMPLE_REAL(python_beta, beta(g, a, b))
PL_SAMPLE_REAL(python_pareto, pow(1 - pl_random_unit(g), -1 / a))
PL_SAMPLE_REAL(python_weibull, pow(pl_random_exponential(g), 1 / a))

static double student(pl_generator *g, double freedom)
{
    double normal = pl_random_polar_gauss(g);
    return sqrt(freedom / 2) * normal / sqrt(standard_gamma(g, freedom / 2));
}

static double triangular(pl_generator *g, double left, double mode, double right)
{
    if (left == right)
        return left;
    double u = pl_random_unit(g), rising = (mode - left) / (right - left);
    return u > rising ? right + (left - right) * sqrt((1 - u) * (1 - rising))
                      : left + (right - left) * sqrt(u * rising);
}

PL_SAMPLE_REAL(numba_chisquare, 2 * standard_gamma(g, a / 2))
PL_SAMPLE_REAL(numba_student, student(g, a))
PL_SAMPLE_REAL(numba_pareto, 1 / pow(1 - pl_random_unit(g), 1 / a) - 1)
PL_SAMPLE_REAL(numba_python_pareto, 1 / pow(1 - pl_random_unit(g), 1 / a))
PL_SAMPLE_REAL(numba_rayleigh, sqrt(-2 * log(1 - pl_random_unit(g))) * a)
PL_SAMPLE_REAL(numba_triangular, triangular(g, a, b, c))

PL_SAMPLE(numba_geometric)
{
    double p = parameters[0].f64;
    if (p >= 1.0 / 3)
        pl_sample_geometric(g, parameters, result);
    else
        result->i64 = pl_random_count(ceil(log(1 - pl_random_unit(g)) / log(1 - p)));
}
