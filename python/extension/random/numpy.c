/* The distributions of np.random, whose sequences NumPy has frozen.
 *
 * The functions named random_* are NumPy's own, from the static library in its wheel. That library lacks the methods
 * which Generator has since replaced, so those are here. The order of their operations decides the last bit. */
#include <math.h>

#include "python/extension/random/random.h"

/* Integers from 0 to the parameter: masked bits, drawn again while they are too large. */

static uint64_t mask_for(const pl_slot *highest)
{
    return highest->i64 ? UINT64_MAX >> __builtin_clzll((uint64_t)highest->i64) : 0;
}

PL_SAMPLE(up_to)
{
    result->i64 = (int64_t)random_bounded_uint64(&g->bits, 0, (uint64_t)parameters->i64, mask_for(parameters), true);
}

PL_SAMPLE(up_to_16_bits)
{
    result->i64 = random_buffered_bounded_uint16(&g->bits, 0, (uint16_t)parameters->i64, (uint16_t)mask_for(parameters),
                                                 true, &g->leftover_count, &g->leftover);
}

PL_SAMPLE(up_to_8_bits)
{
    result->i64 = random_buffered_bounded_uint8(&g->bits, 0, (uint8_t)parameters->i64, (uint8_t)mask_for(parameters),
                                                true, &g->leftover_count, &g->leftover);
}

PL_SAMPLE(up_to_1_bit)
{
    result->i64 =
        random_buffered_bounded_bool(&g->bits, 0, (npy_bool)parameters->i64, 0, true, &g->leftover_count, &g->leftover);
}

PL_SAMPLE(drop_leftover)
{
    g->leftover_count = 0;
}

double pl_random_exponential(pl_generator *g)
{
    return -log(1 - pl_random_unit(g));
}

/* Marsaglia's polar method: a point in the unit disc gives two draws. */
double pl_random_polar_gauss(pl_generator *g)
{
    if (*g->has_gauss) {
        double waiting = *g->gauss;
        *g->has_gauss = 0;
        *g->gauss = 0;
        return waiting;
    }
    for (;;) {
        double x = 2 * pl_random_unit(g) - 1;
        double y = 2 * pl_random_unit(g) - 1;
        double square = x * x + y * y;
        if (square >= 1 || square == 0)
            continue;
        double stretch = sqrt(-2 * log(square) / square);
        *g->has_gauss = 1;
        *g->gauss = stretch * x;
        return stretch * y;
    }
}

/* For a shape below 1: rejection from a power on [0, 1] joined to an exponential tail. */
static double gamma_of_small_shape(pl_generator *g, double shape)
{
    for (;;) {
        double u = pl_random_unit(g);
        double allowance = pl_random_exponential(g);
        bool in_tail = u > 1 - shape;
        double depth = in_tail ? -log((1 - u) / shape) : 0;
        double x = pow(in_tail ? 1 - shape + shape * depth : u, 1 / shape);
        if (x <= allowance + depth)
            return x;
    }
}

/* Marsaglia and Tsang's method (2000). */
static double gamma_of_large_shape(pl_generator *g, double shape)
{
    double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double x = pl_random_polar_gauss(g), root = 1 + c * x;
        if (root <= 0)
            continue;
        double v = root * root * root, u = pl_random_unit(g);
        if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < 0.5 * x * x + d * (1 - v + log(v)))
            return d * v;
    }
}

static double standard_gamma(pl_generator *g, double shape)
{
    if (shape == 0 || shape == 1)
        return shape == 0 ? 0 : pl_random_exponential(g);
    return shape < 1 ? gamma_of_small_shape(g, shape) : gamma_of_large_shape(g, shape);
}

/* x / (x + y) from the logarithms, for when both underflow. */
static double share_from_logarithms(double log_x, double log_y)
{
    double larger = fmax(log_x, log_y);
    return exp(log_x - larger - log(exp(log_x - larger) + exp(log_y - larger)));
}

/* Jöhnk's method if neither parameter is above 1, or else a ratio of gammas. */
static double beta(pl_generator *g, double a, double b)
{
    while (a <= 1 && b <= 1) {
        double u = pl_random_unit(g);
        double v = pl_random_unit(g);
        double x = pow(u, 1 / a), y = pow(v, 1 / b);
        if (x + y <= 1)
            return x + y > 0 ? x / (x + y) : share_from_logarithms(log(u) / a, log(v) / b);
    }
    double first = standard_gamma(g, a);
    return first / (first + standard_gamma(g, b));
}

static double cauchy(pl_generator *g)
{
    double first = pl_random_polar_gauss(g);
    return first / pl_random_polar_gauss(g);
}

static double student(pl_generator *g, double freedom)
{
    double normal = pl_random_polar_gauss(g);
    return sqrt(freedom / 2) * normal / sqrt(standard_gamma(g, freedom / 2));
}

PL_SAMPLE_REAL(uniform, a + (b - a) * pl_random_unit(g))
PL_SAMPLE_REAL(normal, a + b * pl_random_polar_gauss(g))
PL_SAMPLE_REAL(lognormal, exp(a + b * pl_random_polar_gauss(g)))
PL_SAMPLE_REAL(exponential, pl_random_exponential(g) * a)
PL_SAMPLE_REAL(laplace, random_laplace(&g->bits, a, b))
PL_SAMPLE_REAL(logistic, random_logistic(&g->bits, a, b))
PL_SAMPLE_REAL(gumbel, random_gumbel(&g->bits, a, b))
PL_SAMPLE_REAL(rayleigh, sqrt(-2 * log1p(-pl_random_unit(g))) * a)
PL_SAMPLE_REAL(weibull, a == 0 ? 0 : pow(pl_random_exponential(g), 1 / a))
PL_SAMPLE_REAL(pareto, exp(pl_random_exponential(g) / a) - 1)
PL_SAMPLE_REAL(cauchy, cauchy(g))
PL_SAMPLE_REAL(triangular, random_triangular(&g->bits, a, b, c))
PL_SAMPLE_REAL(gamma, standard_gamma(g, a) * b)
PL_SAMPLE_REAL(beta, beta(g, a, b))
PL_SAMPLE_REAL(chisquare, 2 * standard_gamma(g, a / 2))
PL_SAMPLE_REAL(student, student(g, a))

PL_SAMPLE(poisson)
{
    result->i64 = random_poisson(&g->bits, parameters[0].f64);
}

PL_SAMPLE(geometric)
{
    double p = parameters[0].f64;
    if (p >= 1.0 / 3)
        result->i64 = random_geometric_search(&g->bits, p);
    else
        result->i64 = pl_random_count(ceil(log1p(-pl_random_unit(g)) / log(1 - p)));
}
