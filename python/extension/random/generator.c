/* np.random.Generator, by the distributions in NumPy's static library. */
#include "python/extension/random/random.h"

/* What a Generator is in compiled code; _prelude/generator_objects.py makes it as an array of words. */
typedef struct {
    bitgen_t *shared;             /* of one that was passed in. If it is NULL, the rest is the state of a PCG64 */
    uint64_t state[2], stride[2]; /* high word first */
    uint64_t has_half, half;      /* 32-bit draws come in pairs */
} source;

static unsigned __int128 joined(const uint64_t *words)
{
    return (unsigned __int128)words[0] << 64 | words[1];
}

/* A linear congruential step, of which the halves are folded together and rotated by the top bits. */
static uint64_t next_word(void *data)
{
    static const uint64_t multiplier[] = {0x2360ED051FC65DA4, 0x4385DF649FCCF645};
    source *s = data;
    unsigned __int128 state = joined(s->state) * joined(multiplier) + joined(s->stride);
    s->state[0] = (uint64_t)(state >> 64);
    s->state[1] = (uint64_t)state;
    uint64_t folded = s->state[0] ^ s->state[1], turn = s->state[0] >> 58;
    return folded >> turn | folded << (-turn & 63);
}

static uint32_t next_half(void *data)
{
    source *s = data;
    if (!(s->has_half ^= 1))
        return (uint32_t)s->half;
    uint64_t word = next_word(s);
    s->half = word >> 32;
    return (uint32_t)word;
}

static double next_unit(void *data)
{
    return (double)(next_word(data) >> 11) * 0x1p-53;
}

/* A sampler, as an expression in `bits` and its parameters: a, b and c as floats, or i, j and k as integers. */
#define DISTRIBUTION(name, field, expression)                                                                          \
    PL_SAMPLE(rng_##name)                                                                                              \
    {                                                                                                                  \
        source *s = (source *)g;                                                                                       \
        bitgen_t own = {s, next_word, next_half, next_unit, next_word}, *bits = s->shared ? s->shared : &own;          \
        __attribute__((unused)) double a = parameters[0].f64, b = parameters[1].f64, c = parameters[2].f64;            \
        __attribute__((unused)) int64_t i = parameters[0].i64, j = parameters[1].i64, k = parameters[2].i64;           \
        result->field = (expression);                                                                                  \
    }

DISTRIBUTION(random, f64, random_standard_uniform(bits))
DISTRIBUTION(random_single, f64, random_standard_uniform_f(bits))
DISTRIBUTION(standard_normal, f64, random_standard_normal(bits))
DISTRIBUTION(standard_normal_single, f64, random_standard_normal_f(bits))
DISTRIBUTION(standard_exponential, f64, random_standard_exponential(bits))
DISTRIBUTION(standard_exponential_single, f64, random_standard_exponential_f(bits))
DISTRIBUTION(standard_gamma, f64, random_standard_gamma(bits, a))
DISTRIBUTION(standard_gamma_single, f64, random_standard_gamma_f(bits, (float)a))
DISTRIBUTION(uniform, f64, random_uniform(bits, a, b - a))
DISTRIBUTION(standard_cauchy, f64, random_standard_cauchy(bits))
DISTRIBUTION(exponential, f64, random_exponential(bits, a))
DISTRIBUTION(chisquare, f64, random_chisquare(bits, a))
DISTRIBUTION(pareto, f64, random_pareto(bits, a))
DISTRIBUTION(weibull, f64, random_weibull(bits, a))
DISTRIBUTION(power, f64, random_power(bits, a))
DISTRIBUTION(rayleigh, f64, random_rayleigh(bits, a))
DISTRIBUTION(standard_t, f64, random_standard_t(bits, a))
DISTRIBUTION(normal, f64, random_normal(bits, a, b))
DISTRIBUTION(gamma, f64, random_gamma(bits, a, b))
DISTRIBUTION(beta, f64, random_beta(bits, a, b))
DISTRIBUTION(f, f64, random_f(bits, a, b))
DISTRIBUTION(laplace, f64, random_laplace(bits, a, b))
DISTRIBUTION(gumbel, f64, random_gumbel(bits, a, b))
DISTRIBUTION(logistic, f64, random_logistic(bits, a, b))
DISTRIBUTION(lognormal, f64, random_lognormal(bits, a, b))
DISTRIBUTION(wald, f64, random_wald(bits, a, b))
DISTRIBUTION(vonmises, f64, random_vonmises(bits, a, b))
DISTRIBUTION(noncentral_chisquare, f64, random_noncentral_chisquare(bits, a, b))
DISTRIBUTION(triangular, f64, random_triangular(bits, a, b, c))
DISTRIBUTION(noncentral_f, f64, random_noncentral_f(bits, a, b, c))
DISTRIBUTION(poisson, i64, random_poisson(bits, a))
DISTRIBUTION(geometric, i64, random_geometric(bits, a))
DISTRIBUTION(zipf, i64, random_zipf(bits, a))
DISTRIBUTION(logseries, i64, random_logseries(bits, a))
DISTRIBUTION(negative_binomial, i64, random_negative_binomial(bits, a, b))
DISTRIBUTION(binomial, i64, random_binomial(bits, b, i, &(binomial_t){0}))
DISTRIBUTION(up_to, i64, (int64_t)random_bounded_uint64(bits, 0, (uint64_t)i, 0, false))
DISTRIBUTION(masked_up_to, i64, (int64_t)random_interval(bits, (uint64_t)i))
DISTRIBUTION(half_word, i64, bits->next_uint32(bits->state))
