/* Copies between ordinary host memory and the device. The driver's own copy uses one thread and reaches a fraction
 * of the link's speed, so each of our workers passes pieces through a pinned block of its own. While one waits for
 * the link, the others fill or drain theirs. */
#include <pthread.h>
#include <string.h>

#include "base/context.h"
#include "device/driver.h"
#include "threading/threads.h"

enum { BLOCK_BYTES = 4 << 20, SMALLEST_PIECE = 256 << 10, MAX_WORKERS = 16 };

static pl_staging blocks[MAX_WORKERS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    char *host;
    pl_device_address device;
    size_t bytes, piece;
    bool up;
    _Atomic size_t next;
    const char *_Atomic failure;
} transfer;

static const char *copy_piece(const transfer *t, const pl_staging *block, size_t at, size_t bytes)
{
    const char *why = t->up ? NULL : pl_driver_download(block->memory, t->device + at, bytes, block);
    why = why ? why : pl_driver_wait(block);
    if (why)
        return why;
    memcpy(t->up ? block->memory : t->host + at, t->up ? t->host + at : block->memory, bytes);
    return t->up ? pl_driver_upload(t->device + at, block->memory, bytes, block) : NULL;
}

static void copy_pieces(void *data, int worker)
{
    transfer *t = data;
    for (size_t at; !t->failure && (at = atomic_fetch_add(&t->next, t->piece)) < t->bytes;) {
        const char *why = copy_piece(t, &blocks[worker], at, PL_MIN(t->piece, t->bytes - at));
        if (why)
            t->failure = why;
    }
}

/* Whether the copy was done. If not, the driver's own copy may still work. */
static bool staged(transfer *t)
{
    int workers = (int)PL_MIN((size_t)PL_MIN(pl_threads_count(), MAX_WORKERS), t->bytes / SMALLEST_PIECE / 2);
    if (workers < 2)
        return false;
    /* Whole huge pages, where there are enough to go round, so that no two workers fault on the same one. */
    t->piece = SMALLEST_PIECE;
    while (t->piece < BLOCK_BYTES && t->piece * 8 * (size_t)workers <= t->bytes)
        t->piece *= 2;
    pthread_mutex_lock(&lock);
    for (int k = 0; k < workers && !t->failure; k++)
        if (!blocks[k].memory)
            t->failure = pl_driver_make_staging(BLOCK_BYTES, &blocks[k]);
    pl_threads_run(workers, copy_pieces, t);
    if (t->failure) /* no copy may still be using a block */
        pl_device_finish();
    pthread_mutex_unlock(&lock);
    return !t->failure;
}

const char *pl_device_upload(pl_device_address to, const void *from, size_t bytes)
{
    transfer t = {.host = (char *)from, .device = to, .bytes = bytes, .up = true};
    return !bytes || staged(&t) ? NULL : pl_driver_upload(to, from, bytes, NULL);
}

const char *pl_device_download(void *to, pl_device_address from, size_t bytes)
{
    transfer t = {.host = to, .device = from, .bytes = bytes};
    return !bytes || staged(&t) ? NULL : pl_driver_download(to, from, bytes, NULL);
}
