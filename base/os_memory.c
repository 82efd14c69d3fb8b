/* Pages, on Linux. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/os.h"

static char *map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

bool pl_os_has_room(size_t bytes)
{
    char *pages = map(bytes);
    return pages && munmap(pages, bytes) == 0;
}

void *pl_os_map(size_t bytes)
{
    if (bytes < PL_HUGE_PAGE_BYTES)
        return map(bytes);
    /* Huge pages must be aligned, so one more is mapped, and what sticks out at either end is given back. */
    char *mapped = map(bytes + PL_HUGE_PAGE_BYTES);
    if (!mapped)
        return NULL;
    size_t before = -(uintptr_t)mapped & (PL_HUGE_PAGE_BYTES - 1);
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + bytes, PL_HUGE_PAGE_BYTES - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    return mapped + before;
}

void pl_os_unmap(void *pages, size_t bytes)
{
    munmap(pages, bytes);
}

void pl_os_discard(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_FREE);
}

int64_t pl_os_physical_bytes(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t pl_os_cache_bytes(int level)
{
    long bytes = sysconf(level == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE);
    return bytes > 0 ? bytes : 0;
}
