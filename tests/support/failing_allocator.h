/* An allocator that counts, and makes one chosen allocation fail. */
#pragma once
#include "base/memory.h"

/* Puts it in front of the engine's allocator. `set` is pl_memory_set_allocator. */
void failing_allocator_install(pl_allocator *(*set)(pl_allocator *));
/* Makes the allocation after the next `countdown` ones fail; a negative count makes none fail. Returns what was left
 * of the previous count, which is negative if that failure has happened. */
int64_t failing_allocator_fail_after(int64_t countdown);
