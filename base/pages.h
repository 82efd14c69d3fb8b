/* The default allocator's source of large blocks. Everything else gets them through base/memory.h. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Raises `*bytes` to the size of the block, which is what pl_pages_free needs. */
void *pl_pages_alloc(size_t *bytes, bool zeroed);
void pl_pages_free(void *pages, size_t bytes, bool soon_needed);
