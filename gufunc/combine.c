#include "gufunc/combine.h"

#include <complex.h>
#include <math.h>
#include <string.h>

static int64_t integer_identity(pl_op op, pl_type type)
{
    if (op == PL_OP_MIN || op == PL_OP_LESSER)
        return pl_type_highest(type);
    if (op == PL_OP_MAX || op == PL_OP_GREATER)
        return pl_type_lowest(type);
    return op == PL_OP_AND ? pl_type_wrap(type, -1) : op == PL_OP_MUL;
}

/* A sum starts from -0.0, since 0.0 + -0.0 would lose the sign. */
static double real_identity(pl_op op)
{
    if (op == PL_OP_MIN || op == PL_OP_LESSER)
        return INFINITY;
    if (op == PL_OP_MAX || op == PL_OP_GREATER)
        return -INFINITY;
    return op == PL_OP_MUL || op == PL_OP_SCALED ? 1.0 : -0.0;
}

pl_slot pl_combine_identity(pl_op op, pl_type type)
{
    pl_slot slot = {.c128 = {0, 0}};
    double real = real_identity(op), imag = op == PL_OP_ADD ? -0.0 : 0.0;
    if (!pl_is_inexact(type))
        slot.i64 = integer_identity(op, type);
    else if (pl_real_type(type) == PL_F32)
        memcpy(&slot, (float[]){(float)real, (float)imag}, 2 * sizeof(float));
    else
        slot = (pl_slot){.c128 = {real, imag}};
    return slot;
}

/* Replaces each element `a` of `into` by `value`, in which `b` is the element of `from`, and returns. Sums get a loop
 * of their own, which the C compiler can vectorise. */
#define EACH(type, value)                                                                                              \
    for (int64_t k = 0; k < count; k++) {                                                                              \
        type a = ((type *)into)[k], b = ((const type *)from)[k];                                                       \
        ((type *)into)[k] = (type)(value);                                                                             \
    }                                                                                                                  \
    return

#define DEFINE_INTEGER(name, type)                                                                                     \
    static void name(pl_op op, void *into, const void *from, int64_t count)                                            \
    {                                                                                                                  \
        if (op == PL_OP_ADD) {                                                                                         \
            EACH(type, (uint64_t)a + (uint64_t)b);                                                                     \
        }                                                                                                              \
        EACH(type, op == PL_OP_MUL   ? (uint64_t)a * (uint64_t)b                                                       \
                   : op == PL_OP_AND ? (uint64_t)(a & b)                                                               \
                   : op == PL_OP_OR  ? (uint64_t)(a | b)                                                               \
                   : op == PL_OP_XOR ? (uint64_t)(a ^ b)                                                               \
                                     : (uint64_t)((b < a) == (op == PL_OP_MIN) ? b : a));                              \
    }

#define DEFINE_REAL(name, type)                                                                                        \
    static void name(pl_op op, void *into, const void *from, int64_t count)                                            \
    {                                                                                                                  \
        if (op == PL_OP_ADD) {                                                                                         \
            EACH(type, a + b);                                                                                         \
        }                                                                                                              \
        bool least = op == PL_OP_MIN || op == PL_OP_LESSER, nan_wins = op == PL_OP_MIN || op == PL_OP_MAX;             \
        EACH(type, op == PL_OP_MUL ? a * b : (least ? b < a : b > a) || (nan_wins && isnan(b)) ? b : a);               \
    }

#define DEFINE_COMPLEX(name, type)                                                                                     \
    static void name(pl_op op, void *into, const void *from, int64_t count)                                            \
    {                                                                                                                  \
        EACH(type, op == PL_OP_ADD ? a + b : a * b);                                                                   \
    }

DEFINE_INTEGER(combine_i8, int8_t)
DEFINE_INTEGER(combine_i16, int16_t)
DEFINE_INTEGER(combine_i32, int32_t)
DEFINE_INTEGER(combine_i64, int64_t)
DEFINE_INTEGER(combine_u8, uint8_t)
DEFINE_INTEGER(combine_u16, uint16_t)
DEFINE_INTEGER(combine_u32, uint32_t)
DEFINE_INTEGER(combine_u64, uint64_t)
DEFINE_REAL(combine_f32, float)
DEFINE_REAL(combine_f64, double)
DEFINE_COMPLEX(combine_c64, float complex)
DEFINE_COMPLEX(combine_c128, double complex)

void pl_combine_elements(pl_op op, pl_type type, void *into, const void *from, int64_t count)
{
    static void (*const by_type[])(pl_op, void *, const void *, int64_t) = {
        [PL_BOOL] = combine_u8,   [PL_I8] = combine_i8,   [PL_I16] = combine_i16, [PL_I32] = combine_i32,
        [PL_I64] = combine_i64,   [PL_U8] = combine_u8,   [PL_U16] = combine_u16, [PL_U32] = combine_u32,
        [PL_U64] = combine_u64,   [PL_F32] = combine_f32, [PL_F64] = combine_f64, [PL_C64] = combine_c64,
        [PL_C128] = combine_c128,
    };
    by_type[type](op, into, from, count);
}

/* Brings a product back to about 1, and returns the power of two that it lost. */
static int take_exponent(pl_type type, pl_slot *slot)
{
    float singles[2];
    memcpy(singles, slot, sizeof singles);
    bool single = pl_real_type(type) == PL_F32;
    double real = single ? singles[0] : slot->c128[0], imag = !pl_is_complex(type) ? 0
                                                              : single             ? singles[1]
                                                                                   : slot->c128[1];
    double size = fmax(fabs(real), fabs(imag));
    int exponent = isnormal(size) ? ilogb(size) : 0;
    *slot = (pl_slot){.c128 = {scalbn(real, -exponent), scalbn(imag, -exponent)}};
    if (single)
        memcpy(slot, (float[]){(float)slot->c128[0], (float)slot->c128[1]}, sizeof singles);
    return exponent;
}

/* A variable that is only assigned (PL_OP_SELECT) keeps the value whose partner, the iteration that assigned it, is the
 * latest. A scaled product moves its exponent to its partner. A partner comes later, so it is not yet combined. */
static void combine_row(const pl_kernel_plan *plan, pl_slot *into, const pl_slot *from)
{
    for (int k = 0; k < plan->carried.count; k++) {
        const pl_carried_use *use = &plan->carried.items[k];
        bool scaled = use->combine == PL_OP_SCALED;
        if (use->combine != PL_OP_SELECT)
            pl_combine_elements(scaled ? PL_OP_MUL : use->combine, use->type, &into[k], &from[k], 1);
        else if (from[use->partner].i64 > into[use->partner].i64)
            into[k] = from[k];
        if (scaled)
            into[use->partner].i64 += take_exponent(use->type, &into[k]);
    }
}

void pl_combine_rows(const pl_kernel_plan *plan, pl_slot *rows, int64_t count, const pl_slot *starts, pl_slot *results)
{
    int64_t width = plan->carried.count;
    for (int64_t gap = 1; gap < count; gap *= 2)
        for (int64_t row = 0; row + gap < count; row += 2 * gap)
            combine_row(plan, rows + row * width, rows + (row + gap) * width);
    memmove(results, starts, sizeof *results * (size_t)width);
    if (count)
        combine_row(plan, results, rows);
}
