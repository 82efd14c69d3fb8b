#include "runtime/table.h"

#include "runtime/list.h"

/* The counters that come before the slots. */
enum { GAPS, CHANGES, FIRST, MORE_ROOM, HEADER };
enum { SPARSE_FROM = 1 << 8, SPARSE_BELOW = 1 << 18 };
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

/* How many entries a table with so many slots takes. A collision costs a mispredicted branch, so a table that is
 * neither tiny nor too large for the processor's cache stays a quarter full, and others half. */
static int64_t room_in(int64_t size)
{
    return size >= SPARSE_FROM && size < SPARSE_BELOW ? size / 4 : size / 2;
}

/* Moves the slots in use to the front, and counts them. A branch here would be mispredicted at every other slot. */
static int64_t gather(int64_t *slots, int64_t size)
{
    int64_t count = 0;
    for (int64_t k = 0; k < size; k++) {
        slots[count] = slots[k];
        count += slots[k] != 0;
    }
    return count;
}

/* `fresh` is all zeros, and has the new size. */
static void move_slots(pl_table table, pl_buffer *fresh)
{
    int64_t *header = words_of(table.slots), *old = header + HEADER, size = fresh->length - HEADER;
    for (int64_t k = 0, count = gather(old, table.slots->length - HEADER); k < count; k++) {
        int64_t entry = (old[k] & ENTRY_BITS) - 1;
        place_slot(words_of(fresh) + HEADER, size,
                   header[GAPS] ? old[k] - entry + words_of(table.gaps)[entry] : old[k]);
    }
    words_of(fresh)[CHANGES] = header[CHANGES];
    words_of(fresh)[MORE_ROOM] = room_in(size) - room_in(LEAST_SLOTS);
    pl_list_swap(table.slots, fresh);
}

/* The memory for the new slots comes first, so that nothing has changed if there is none. */
int pl_table_grow(pl_frame *frame, pl_table table)
{
    int64_t gap_count = words_of(table.slots)[GAPS], size = LEAST_SLOTS;
    while (2 * room_in(size) < 3 * (table.keys->length - gap_count))
        size *= 2;
    if (size > MOST_SLOTS)
        return pl_frame_fail(frame, PL_FAILED_MEMORY);
    pl_buffer *fresh = pl_list_new(frame);
    bool failed =
        !fresh || pl_list_resize(frame, fresh, HEADER + size, ONE_WORD) || (gap_count && close_gaps(frame, table));
    if (!failed)
        move_slots(table, fresh);
    if (!failed && gap_count)
        pl_list_keep(frame, table.gaps, 0, 0);
    pl_rt_release(frame, fresh);
    return failed;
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
