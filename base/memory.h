/* The heap, behind one door so that tests can make any one allocation fail. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *pl_memory_alloc(size_t bytes);
void *pl_memory_zeroed(size_t bytes);
char *pl_memory_copy_text(const char *text);
void pl_memory_free(void *block);

/* Makes the allocation after the next `countdown` ones fail; a negative count disarms. Returns the old count. */
int64_t pl_memory_fail_after(int64_t countdown);
/* For allocators that take their memory elsewhere: whether this allocation is the one that must fail. */
bool pl_memory_must_fail(void);
