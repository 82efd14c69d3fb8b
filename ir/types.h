/* The types of IR values, and the slot in which one value crosses between compiled code and C. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PL_BOOL,
    PL_I8,
    PL_I16,
    PL_I32,
    PL_I64,
    PL_U8,
    PL_U16,
    PL_U32,
    PL_U64,
    PL_F32,
    PL_F64,
    PL_C64,
    PL_C128,
    PL_BUF, /* a reference-counted buffer */
    PL_PTR, /* an address; appears only once arrays are flattened */
    PL_VOID,
} pl_type;

enum { PL_MAX_RANK = 32, PL_LIST_MAX_WIDTH = 54 };
/* No axis of an argument is longer, which leaves index arithmetic room before it can wrap. */
enum { PL_EXTENT_BITS = 48 };
#define PL_MAX_EXTENT ((int64_t)1 << PL_EXTENT_BITS)
/* No call runs 2 ** 56 iterations: that is two years on a core, or a day on the largest GPU. Proofs may rely on it. */
enum { PL_TRIP_BITS = 56 };
enum { PL_LIST_ROWS = INT32_MAX }; /* what a list's first extent is taken to be */

/* Where a call may run its loops. */
typedef enum { PL_SIDE_CPU, PL_SIDE_EITHER, PL_SIDE_DEVICE } pl_side;

/* Holds a value of any type at its start, in the machine's own representation. */
typedef union {
    int64_t i64;
    double f64;
    double c128[2];
    void *pointer;
    uint8_t flag;
} pl_slot;

static inline bool pl_is_signed(pl_type type)
{
    return type >= PL_I8 && type <= PL_I64;
}

static inline bool pl_is_unsigned(pl_type type)
{
    return type >= PL_U8 && type <= PL_U64;
}

static inline bool pl_is_integer(pl_type type)
{
    return type >= PL_I8 && type <= PL_U64;
}

static inline bool pl_is_float(pl_type type)
{
    return type == PL_F32 || type == PL_F64;
}

static inline bool pl_is_complex(pl_type type)
{
    return type == PL_C64 || type == PL_C128;
}

static inline bool pl_is_inexact(pl_type type)
{
    return type >= PL_F32 && type <= PL_C128;
}

/* The type of a complex number's parts; any other type is its own. */
static inline pl_type pl_real_type(pl_type type)
{
    return type == PL_C64 ? PL_F32 : type == PL_C128 ? PL_F64 : type;
}

int pl_type_size(pl_type type);
const char *pl_type_spelling(pl_type type);
const char *pl_type_numpy_name(pl_type type);
/* The limits of an integer type. The largest uint64 comes back as -1, its bit pattern. */
int64_t pl_type_lowest(pl_type type);
int64_t pl_type_highest(pl_type type);
/* `value` wrapped to the type's width and extended again by its sign. */
int64_t pl_type_wrap(pl_type type, int64_t value);
