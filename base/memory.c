#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"

static inline void *default_allocator(void *block, size_t *bytes, int flags)
{
    if (!block && flags & PL_MEMORY_PAGES)
        return pl_pages_alloc(bytes, flags & PL_MEMORY_ZEROED);
    if (!block) /* never of no bytes, for which NULL would be a valid answer */
        return flags & PL_MEMORY_ZEROED ? calloc(1, *bytes ?: 1) : malloc(*bytes ?: 1);
    if (flags & PL_MEMORY_PAGES)
        pl_pages_free(block, *bytes, flags & PL_MEMORY_SOON_NEEDED);
    else
        free(block);
    return NULL;
}

static pl_allocator *_Atomic current = default_allocator;

pl_allocator *pl_memory_set_allocator(pl_allocator *allocator)
{
    return atomic_exchange(&current, allocator);
}

/* The test lets the C compiler reduce the usual case to a plain malloc or free, which a tiny call notices. */
static inline void *call_allocator(void *block, size_t *bytes, int flags)
{
    pl_allocator *allocator = current;
    return allocator == default_allocator ? default_allocator(block, bytes, flags) : allocator(block, bytes, flags);
}

void *pl_memory_alloc(size_t bytes)
{
    return call_allocator(NULL, &bytes, 0);
}

void *pl_memory_zeroed(size_t bytes)
{
    return call_allocator(NULL, &bytes, PL_MEMORY_ZEROED);
}

char *pl_memory_copy_text(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = pl_memory_alloc(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void pl_memory_free(void *block)
{
    if (block)
        call_allocator(block, &(size_t){0}, 0);
}

void *pl_memory_alloc_pages(int64_t bytes, bool zeroed, int64_t *capacity)
{
    size_t size = (size_t)bytes;
    void *pages = call_allocator(NULL, &size, PL_MEMORY_PAGES | (zeroed ? PL_MEMORY_ZEROED : 0));
    *capacity = (int64_t)size;
    return pages;
}

void pl_memory_free_pages(void *pages, int64_t capacity, bool soon_needed)
{
    call_allocator(pages, &(size_t){(size_t)capacity}, PL_MEMORY_PAGES | (soon_needed ? PL_MEMORY_SOON_NEEDED : 0));
}
