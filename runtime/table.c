#include "runtime/table.h"

#include <string.h>

#include "runtime/list.h"

/* The counters that come before the slots. */
enum { GAPS, CHANGES, FIRST, HEADER };
enum { LEAST_SLOTS = 8, ONE_WORD = 1 /* the format of a list of ints */ };
static const int64_t MOST_SLOTS = (int64_t)1 << 31, ENTRY_BITS = ((int64_t)1 << 32) - 1;

static int64_t *words_of(const pl_buffer *list)
{
    return (int64_t *)list->host;
}

/* Swapping leaves the buffers of the gap to be released when the list is cut. */
static void swap_rows(pl_buffer *list, int64_t a, int64_t b)
{
    int64_t width = list ? pl_list_width(list->format) : 0;
    for (int64_t k = 0; k < width; k++) {
        int64_t word = words_of(list)[a * width + k];
        words_of(list)[a * width + k] = words_of(list)[b * width + k];
        words_of(list)[b * width + k] = word;
    }
}

static void cut(pl_frame *frame, pl_table table, int64_t length)
{
    pl_list_keep(frame, table.keys, 0, length);
    if (table.values)
        pl_list_keep(frame, table.values, 0, length);
}

/* Leaves each entry's new number in `gaps`. */
static int close_gaps(pl_frame *frame, pl_table table)
{
    if (pl_list_resize(frame, table.gaps, table.keys->length, ONE_WORD))
        return 1;
    int64_t kept = 0, *gaps = words_of(table.gaps);
    for (int64_t entry = 0; entry < table.gaps->length; entry++) {
        if (gaps[entry])
            continue;
        swap_rows(table.keys, kept, entry);
        swap_rows(table.values, kept, entry);
        gaps[entry] = kept++;
    }
    cut(frame, table, kept);
    return 0;
}

static void place_slot(int64_t *slots, int64_t size, int64_t slot)
{
    int64_t place = slot >> 32 & (size - 1);
    while (slots[place])
        place = (place + 1) & (size - 1);
    slots[place] = slot;
}

/* The new slots are built behind the old ones, so that nothing has changed if there is no memory for them. */
int pl_table_grow(pl_frame *frame, pl_table table)
{
    int64_t gap_count = words_of(table.slots)[GAPS], old_size = table.slots->length - HEADER, size = LEAST_SLOTS;
    while (size < 3 * (table.keys->length - gap_count))
        size *= 2;
    if (size > MOST_SLOTS)
        return pl_frame_fail(frame, PL_FAILED_MEMORY);
    if (pl_list_resize(frame, table.slots, HEADER + old_size + size, ONE_WORD) ||
        (gap_count && close_gaps(frame, table)))
        return 1;
    int64_t *header = words_of(table.slots), *old = header + HEADER;
    for (int64_t k = 0; k < old_size; k++) {
        int64_t entry = (old[k] & ENTRY_BITS) - 1;
        if (old[k])
            place_slot(old + old_size, size, gap_count ? old[k] - entry + words_of(table.gaps)[entry] : old[k]);
    }
    memmove(old, old + old_size, sizeof *old * (size_t)size);
    header[GAPS] = header[FIRST] = 0;
    pl_list_keep(frame, table.slots, 0, HEADER + size);
    if (gap_count)
        pl_list_keep(frame, table.gaps, 0, 0);
    return 0;
}

/* Moves back the slots that a probe could no longer reach. */
static void vacate(int64_t *slots, int64_t mask, int64_t hole)
{
    for (int64_t place = (hole + 1) & mask; slots[place]; place = (place + 1) & mask) {
        if (((place - (slots[place] >> 32)) & mask) >= ((place - hole) & mask)) {
            slots[hole] = slots[place];
            hole = place;
        }
    }
    slots[hole] = 0;
}

int pl_table_remove(pl_frame *frame, pl_table table, int64_t place)
{
    int64_t end = table.keys->length;
    if (pl_list_resize(frame, table.gaps, end, ONE_WORD))
        return 1;
    int64_t *header = words_of(table.slots), *gaps = words_of(table.gaps);
    gaps[(header[HEADER + place] & ENTRY_BITS) - 1] = true;
    vacate(header + HEADER, table.slots->length - HEADER - 1, place);
    header[GAPS]++;
    header[CHANGES]++;
    for (; end > 0 && gaps[end - 1]; end--)
        header[GAPS]--;
    while (header[FIRST] < end && gaps[header[FIRST]])
        header[FIRST]++;
    header[FIRST] = header[FIRST] < end ? header[FIRST] : end;
    pl_list_keep(frame, table.gaps, 0, end);
    cut(frame, table, end);
    return 0;
}
