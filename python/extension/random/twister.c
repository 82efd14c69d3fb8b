/* The Mersenne Twister, MT19937 (Matsumoto and Nishimura, 1998), which NumPy, Python and Numba all use. */
#include "python/extension/random/random.h"

enum { WORDS = PL_TWISTER_WORDS, LAG = 397 };

static uint32_t twisted(uint32_t word, uint32_t next, uint32_t lagged)
{
    uint32_t joined = (word & 0x80000000) | (next & 0x7FFFFFFF);
    return lagged ^ joined >> 1 ^ (-(joined & 1) & 0x9908B0DF);
}

/* Replaces each word by its successor. The loop is cut where an index would wrap, so that it runs in vectors. */
__attribute__((noinline, optimize("O3"))) static void refill(uint32_t *words)
{
    for (int k = 0; k < WORDS - LAG; k++)
        words[k] = twisted(words[k], words[k + 1], words[k + LAG]);
    for (int k = WORDS - LAG; k < WORDS - 1; k++)
        words[k] = twisted(words[k], words[k + 1], words[k + LAG - WORDS]);
    words[WORDS - 1] = twisted(words[WORDS - 1], words[0], words[LAG - 1]);
}

static inline uint32_t next_32_bits(void *generator)
{
    const pl_generator *g = generator;
    unsigned position = (unsigned)*g->position;
    if (position >= WORDS) {
        refill(g->words);
        position = 0;
    }
    uint32_t bits = g->words[position];
    *g->position = (int)position + 1;
    bits ^= bits >> 11;
    bits ^= bits << 7 & 0x9D2C5680;
    bits ^= bits << 15 & 0xEFC60000;
    return bits ^ bits >> 18;
}

static uint64_t next_64_bits(void *generator)
{
    uint64_t high = next_32_bits(generator);
    return high << 32 | next_32_bits(generator);
}

/* 27 bits of one word, then 26 of the next. */
static inline double next_unit(void *generator)
{
    int64_t high = next_32_bits(generator) >> 5;
    return (double)(high << 26 | next_32_bits(generator) >> 6) * 0x1p-53;
}

void pl_twister_connect(pl_generator *g)
{
    g->bits = (bitgen_t){g, next_64_bits, next_32_bits, next_unit};
}

double pl_random_unit(pl_generator *g)
{
    return g->words ? next_unit(g) : next_double(&g->bits);
}

static uint32_t folded(uint32_t word)
{
    return word ^ word >> 30;
}

static void seed(pl_generator *g, uint32_t value)
{
    g->words[0] = value;
    for (uint32_t k = 1; k < WORDS; k++)
        g->words[k] = 1812433253 * folded(g->words[k - 1]) + k;
    *g->position = WORDS;
    *g->has_gauss = 0;
}

/* The place after `k` in a walk that goes round all words but the first, which mirrors the last. */
static uint32_t walk_on(uint32_t *words, uint32_t k)
{
    if (k + 1 < WORDS)
        return k + 1;
    words[0] = words[k];
    return 1;
}

/* The authors' seeding of 2002 by an array, here of the one or two words of `value`. */
static void seed_by_array(pl_generator *g, uint64_t value)
{
    uint32_t *words = g->words, key[] = {(uint32_t)value, (uint32_t)(value >> 32)}, length = key[1] ? 2 : 1, k = 1;
    seed(g, 19650218);
    for (uint32_t step = 0; step < WORDS; step++, k = walk_on(words, k))
        words[k] = (words[k] ^ folded(words[k - 1]) * 1664525) + key[step & (length - 1)] + (step & (length - 1));
    for (uint32_t step = 1; step < WORDS; step++, k = walk_on(words, k))
        words[k] = (words[k] ^ folded(words[k - 1]) * 1566083941) - k;
    words[0] = 0x80000000;
}

/* Makes a generator a view of a RandomState. The parameters are addresses, as in a Place: of a bitgen_t, or else of a
 * twister's words, which its position follows; and of `has_gauss`, which the waiting draw follows. */
PL_SAMPLE(attach)
{
    const bitgen_t *bits = (const bitgen_t *)(uintptr_t)parameters[0].i64;
    uint32_t *words = (uint32_t *)(uintptr_t)parameters[1].i64;
    double *waiting = (double *)(uintptr_t)parameters[2].i64;
    *g = (pl_generator){{0}, words, words ? (int *)(words + WORDS) : NULL, (int *)waiting, waiting + 1};
    if (words)
        pl_twister_connect(g);
    else
        g->bits = *bits;
}

/* Sets up a pl_own_generator. Every bit of the key counts, for the draws that come before the iteration's seed. */
PL_SAMPLE(start)
{
    pl_own_generator *own = (pl_own_generator *)g;
    *g = (pl_generator){{0}, own->words, &own->position, &own->has_gauss, &own->gauss};
    pl_twister_connect(g);
    uint64_t key = (uint64_t)parameters[0].i64;
    for (uint64_t k = 0; k < WORDS; k++) {
        uint64_t bits = (key + k) * 0x9E3779B97F4A7C15;
        own->words[k] = (uint32_t)((bits ^ bits >> 32) * 0xBF58476D1CE4E5B9 >> 32);
    }
    own->position = WORDS;
    own->has_gauss = 0;
}

PL_SAMPLE(seed)
{
    seed(g, (uint32_t)parameters[0].i64);
}

PL_SAMPLE(seed_by_array)
{
    seed_by_array(g, (uint64_t)parameters[0].i64);
}

PL_SAMPLE(word)
{
    result->i64 = (int64_t)g->bits.next_uint64(g->bits.state);
}

PL_SAMPLE_REAL(unit, pl_random_unit(g))
