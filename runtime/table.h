/* The parts of dicts and sets that do not depend on the type of the keys. python/parloop/_prelude/tables.py has the
 * rest, and describes these lists. */
#pragma once
#include "runtime/buffer.h"

typedef struct {
    pl_buffer *slots, *keys, *values, *gaps; /* `values` is NULL in a set */
} pl_table;

/* Closes the gaps, and makes room for more keys than there are. Returns 0, or 1 with the error in the frame. */
int pl_table_grow(pl_frame *frame, pl_table table);
/* Removes the entry that a slot refers to. The last entry is never a gap afterwards. Returns as above. */
int pl_table_remove(pl_frame *frame, pl_table table, int64_t place);
