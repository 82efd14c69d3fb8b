/* A view is an array as services and the host see it: a buffer, and where in it the elements are. */
#pragma once
#include "ir/ir.h"
#include "runtime/buffer.h"

struct pl_view {
    pl_buffer *buffer;
    int64_t offset; /* in bytes */
    pl_type type;
    int rank;
    int64_t extents[PL_MAX_RANK];
    int64_t strides[PL_MAX_RANK]; /* in elements */
};

/* Reads an array from a service's operands, and returns the slot after it. */
const pl_slot *pl_view_read(const pl_slot *slots, pl_view *view);
/* The bytes that a view can reach, counted from the buffer's start. False if it is empty. */
bool pl_view_span(const pl_view *view, int64_t *first, int64_t *end);
/* False only if no two indices of the view reach the same element. */
bool pl_view_may_overlap_itself(const pl_view *view);
/* PL_OVERLAP_PARTIAL also stands for "unknown". */
pl_overlap pl_view_overlap(const pl_view *a, const pl_view *b);
