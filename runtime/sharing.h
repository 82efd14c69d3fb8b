/* A table of the arrays that the iterations of a loop will reach, for finding those that overlap. It is kept in a list
 * of plain words. */
#pragma once
#include "runtime/view.h"

/* Views of one `owner` are never compared. Returns 0, or 1 with the error in the frame. */
int pl_sharing_note(pl_frame *frame, pl_buffer *table, int64_t owner, pl_sharing sharing, const pl_view *view);
/* Sets whether two owners share memory in a way that one of them forbids. Returns as above. */
int pl_sharing_is_broken(pl_frame *frame, const pl_buffer *table, bool *broken);
