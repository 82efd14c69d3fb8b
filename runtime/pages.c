/* Large blocks of host memory, on huge pages where the system allows.
 *
 * Having the system clear fresh pages costs as much as most loops that fill them, so a few freed blocks are kept.
 * They never raise the peak: a request that none of them fits first frees as much. The system may take a big kept
 * block's pages back whenever it needs them. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "runtime/pages.h"

enum { HUGE_PAGE = 2 << 20, SMALL_PAGE = 64 << 10, MAX_KEPT = 8, MAX_CLEARED = 32 << 20 };

typedef struct {
    char *pages;
    int64_t capacity;
} block;

static block kept[MAX_KEPT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void *map_fresh(int64_t capacity)
{
    size_t bytes = (size_t)capacity, slack = capacity >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *mapped = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED || !slack)
        return mapped == MAP_FAILED ? NULL : mapped;
    size_t before = -(uintptr_t)mapped & (HUGE_PAGE - 1);
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + bytes, slack - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    return mapped + before;
}

static block take_kept(int64_t capacity, bool usable)
{
    block found = {0}, dropped[MAX_KEPT] = {0};
    take_lock();
    for (int k = 0; usable && k < MAX_KEPT && !found.pages; k++) {
        if (kept[k].capacity >= capacity && kept[k].capacity <= capacity + capacity / 8) {
            found = kept[k];
            kept[k] = (block){0};
        }
    }
    int64_t freed = 0;
    for (int k = 0; k < MAX_KEPT && !found.pages && freed < capacity; k++) {
        dropped[k] = kept[k];
        freed += kept[k].capacity;
        kept[k] = (block){0};
    }
    drop_lock();
    for (int k = 0; k < MAX_KEPT; k++)
        if (dropped[k].pages)
            munmap(dropped[k].pages, (size_t)dropped[k].capacity);
    return found;
}

void *pl_pages_alloc(int64_t bytes, bool zeroed, int64_t *capacity)
{
    if (pl_memory_must_fail())
        return NULL;
    int64_t unit = bytes >= 8 * HUGE_PAGE ? HUGE_PAGE : SMALL_PAGE;
    *capacity = (bytes + unit) & -unit;
    block found = take_kept(*capacity, !zeroed || bytes <= MAX_CLEARED);
    if (!found.pages)
        return map_fresh(*capacity);
    *capacity = found.capacity;
    return zeroed ? memset(found.pages, 0, (size_t)bytes) : found.pages;
}

void pl_pages_free(void *pages, int64_t capacity, bool soon_needed)
{
    static _Atomic int64_t limit;
    if (!limit)
        limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 32;
    if (!soon_needed && capacity > MAX_CLEARED * 2)
        madvise(pages, (size_t)capacity, MADV_FREE);
    int64_t total = capacity;
    int empty = -1;
    take_lock();
    for (int k = 0; k < MAX_KEPT; k++) {
        total += kept[k].capacity;
        empty = kept[k].pages ? empty : k;
    }
    bool keep = empty >= 0 && total <= limit;
    if (keep)
        kept[empty] = (block){pages, capacity};
    drop_lock();
    if (!keep)
        munmap(pages, (size_t)capacity);
}
