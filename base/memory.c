#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int64_t failure_countdown = -1;

int64_t pl_memory_fail_after(int64_t countdown)
{
    return atomic_exchange(&failure_countdown, countdown);
}

bool pl_memory_must_fail(void)
{
    return atomic_load_explicit(&failure_countdown, memory_order_relaxed) >= 0 &&
           atomic_fetch_sub(&failure_countdown, 1) == 0;
}

void *pl_memory_alloc(size_t bytes)
{
    return pl_memory_must_fail() ? NULL : malloc(bytes ? bytes : 1);
}

void *pl_memory_zeroed(size_t bytes)
{
    return pl_memory_must_fail() ? NULL : calloc(1, bytes ? bytes : 1);
}

char *pl_memory_copy_text(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = pl_memory_alloc(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

void pl_memory_free(void *block)
{
    free(block);
}
