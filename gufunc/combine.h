/* Merging the partial results of workers. */
#pragma once
#include "ir/kernel.h"

/* The value that `op` leaves every other value of the type unchanged with. */
pl_slot pl_combine_identity(pl_op op, pl_type type);
/* into[k] = op(into[k], from[k]) for `count` elements. */
void pl_combine_elements(pl_op op, pl_type type, void *into, const void *from, int64_t count);
/* Combines rows of carried values pairwise, in an order that depends on their number alone, then with `starts`.
 * The rows are overwritten. */
void pl_combine_rows(const pl_kernel_plan *plan, pl_slot *rows, int64_t count, const pl_slot *starts, pl_slot *results);
