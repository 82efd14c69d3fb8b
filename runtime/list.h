/* A list is a buffer on the host that can grow. Each item is a row of 64-bit words.
 *
 * Its format gives the number of words in the low byte, and above that a bit for each word that refers to a buffer.
 * The list holds a reference to each such buffer. */
#pragma once
#include "runtime/buffer.h"

enum { PL_LIST_WIDTH_BITS = 8 };

static inline int64_t pl_list_width(int64_t format)
{
    return format & ((1 << PL_LIST_WIDTH_BITS) - 1);
}

static inline int64_t pl_list_item_bytes(int64_t format)
{
    return pl_list_width(format) * (int64_t)sizeof(int64_t);
}

static inline uint64_t pl_list_buffer_words(int64_t format)
{
    return (uint64_t)format >> PL_LIST_WIDTH_BITS;
}

/* NULL, with the error in the frame, if there is no memory. */
pl_buffer *pl_list_new(pl_frame *frame);
/* New items are zero, and dropped ones release their buffers. Returns 0, or 1 with the error in the frame. */
int pl_list_resize(pl_frame *frame, pl_buffer *list, int64_t length, int64_t format);
/* Drops all but `length` items from `first` on. The others do not move, so a list is a good queue. */
void pl_list_keep(pl_frame *frame, pl_buffer *list, int64_t first, int64_t length);
/* Exchanges the items of two lists of one format. */
void pl_list_swap(pl_buffer *a, pl_buffer *b);
/* For a list that is about to be destroyed with its frame: releases the items that have been handed to the host. */
void pl_list_release_escaped(const pl_buffer *list);
/* Takes a reference to a buffer that is about to be stored in a list. Returns as above. */
int pl_list_hold(pl_frame *frame, pl_buffer *buffer);
/* Whether some list occurs twice inside this one, at any depth. */
bool pl_list_repeats(const pl_buffer *list);
