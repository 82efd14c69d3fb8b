/* Large blocks of host memory. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void *pl_pages_alloc(int64_t bytes, bool zeroed, int64_t *capacity);
void pl_pages_free(void *pages, int64_t capacity, bool soon_needed);
