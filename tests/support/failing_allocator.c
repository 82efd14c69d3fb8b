#include "tests/support/failing_allocator.h"

#include <stdatomic.h>

static pl_allocator *wrapped;
static _Atomic int64_t left = -1;

static void *allocate(void *block, size_t *bytes, int flags)
{
    bool fails = !block && left >= 0 && left-- == 0;
    return fails ? NULL : wrapped(block, bytes, flags);
}

void failing_allocator_install(pl_allocator *(*set)(pl_allocator *))
{
    if (!wrapped)
        wrapped = set(allocate);
}

int64_t failing_allocator_fail_after(int64_t countdown)
{
    return atomic_exchange(&left, countdown);
}
