/* The host's memory. The engine's arenas and arrays all come through one allocator, which an embedder can replace. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These give NULL if there is no memory. */
void *pl_memory_alloc(size_t bytes);
void *pl_memory_zeroed(size_t bytes);
char *pl_memory_copy_text(const char *text);
void pl_memory_free(void *block); /* it may be NULL */

/* A large block, in whole pages. `capacity` receives its size, which freeing it needs. */
void *pl_memory_alloc_pages(int64_t bytes, bool zeroed, int64_t *capacity);
/* `soon_needed`: a block like it will probably be asked for again at once. */
void pl_memory_free_pages(void *pages, int64_t capacity, bool soon_needed);

enum { PL_MEMORY_ZEROED = 1, PL_MEMORY_PAGES = 2, PL_MEMORY_SOON_NEEDED = 4 };

/* Given a block, an allocator frees it. Given NULL, it returns a new block of `*bytes`, or NULL. For PL_MEMORY_PAGES it
 * may raise `*bytes`, and gets that size back with the block. Any thread may call it. */
typedef void *pl_allocator(void *block, size_t *bytes, int flags);
/* Returns the old allocator. The new one is also given the old one's blocks to free, so it usually wraps it. */
__attribute__((visibility("default"))) pl_allocator *pl_memory_set_allocator(pl_allocator *allocator);
