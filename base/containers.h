/* Vectors, pointer maps and text buffers in the arena. All start out as {0}. */
#pragma once
#include "base/context.h"

#define PL_VEC(type)                                                                                                   \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        int count, capacity;                                                                                           \
    }

void *pl_vec_grow(pl_ctx *cx, void *items, int count, int *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

/* The item is evaluated first, so computing it may push onto the same vector. */
#define PL_PUSH(cx, vec, ...)                                                                                          \
    do {                                                                                                               \
        __typeof__(*(vec).items) pushed_ = __VA_ARGS__;                                                                \
        (vec).items = pl_vec_grow(cx, (vec).items, (vec).count, &(vec).capacity, sizeof pushed_);                      \
        (vec).items[(vec).count++] = pushed_;                                                                          \
    } while (0)

typedef PL_VEC(int) pl_ints;
typedef PL_VEC(int64_t) pl_words;
typedef PL_VEC(const char *) pl_strings;

/* 2^64 over the golden ratio. Multiplying by it spreads nearby numbers over the high bits. */
#define PL_HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

/* From pointers that are not NULL to pointers. A missing key gives NULL. */
typedef struct {
    struct pl_map_entry *entries;
    int count, capacity;
} pl_map;

void *pl_map_get(const pl_map *map, const void *key);
void pl_map_put(pl_ctx *cx, pl_map *map, const void *key, const void *value);

typedef struct {
    char *data;
    size_t length, capacity;
} pl_text;

void pl_text_add(pl_ctx *cx, pl_text *text, const char *format, ...) PL_PRINTF(3, 4);
void pl_text_add_list(pl_ctx *cx, pl_text *text, const char *format, va_list args) PL_PRINTF(3, 0);

static inline const char *pl_text_string(const pl_text *text)
{
    return text->data ? text->data : "";
}
