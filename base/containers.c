#include "base/containers.h"

#include <stdio.h>
#include <string.h>

void *pl_vec_grow(pl_ctx *cx, void *items, int count, int *capacity, size_t item_bytes)
{
    if (count < *capacity)
        return items;
    *capacity = PL_MAX(4, count * 2);
    void *larger = pl_alloc(cx, (size_t)*capacity * item_bytes);
    return count ? memcpy(larger, items, (size_t)count * item_bytes) : larger;
}

struct pl_map_entry {
    const void *key, *value;
};

/* The key's entry, or the empty one where it belongs. The table is open-addressed, and at most half full. */
static struct pl_map_entry *find_entry(const pl_map *map, const void *key)
{
    size_t mask = (size_t)map->capacity - 1;
    size_t at = (((uintptr_t)key * PL_HASH_MULTIPLIER) >> 32) & mask;
    while (map->entries[at].key && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

void *pl_map_get(const pl_map *map, const void *key)
{
    return map->capacity ? (void *)find_entry(map, key)->value : NULL;
}

static void grow_map(pl_ctx *cx, pl_map *map)
{
    pl_map old = *map;
    map->capacity = PL_MAX(16, old.capacity * 4);
    map->entries = PL_NEW(cx, struct pl_map_entry, map->capacity);
    for (int k = 0; k < old.capacity; k++)
        if (old.entries[k].key)
            *find_entry(map, old.entries[k].key) = old.entries[k];
}

void pl_map_put(pl_ctx *cx, pl_map *map, const void *key, const void *value)
{
    if (map->count * 2 >= map->capacity)
        grow_map(cx, map);
    struct pl_map_entry *entry = find_entry(map, key);
    map->count += !entry->key;
    *entry = (struct pl_map_entry){key, value};
}

void pl_text_add_list(pl_ctx *cx, pl_text *text, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t room = text->capacity - text->length;
    size_t added = (size_t)vsnprintf(room ? text->data + text->length : NULL, room, format, again);
    va_end(again);
    if (added >= room) {
        text->capacity = (text->length + added + 32) * 2;
        char *larger = pl_alloc(cx, text->capacity);
        text->data = memcpy(larger, pl_text_string(text), text->length);
        vsnprintf(text->data + text->length, added + 1, format, args);
    }
    text->length += added;
}

void pl_text_add(pl_ctx *cx, pl_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    pl_text_add_list(cx, text, format, args);
    va_end(args);
}
