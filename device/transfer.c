/* Copies between ordinary host memory and a device. The driver's own copy uses one thread and reaches a fraction of
 * the link's speed, so each of our workers passes chunks through a pinned staging block of its own. While one waits for
 * the link, the others fill or drain theirs. */
#include <string.h>

#include "device/device.h"
#include "threading/threads.h"

enum {
    BLOCK_BYTES = 4 << 20,
    SMALLEST_CHUNK = 256 << 10,
    LEAST_CHUNKS_PER_WORKER = 2,
    USUAL_CHUNKS_PER_WORKER = 4,
};

typedef struct {
    pl_device *device;
    pl_device_address address;
    char *host;
    size_t bytes;
    bool to_device;
    size_t chunk_bytes;
    _Atomic size_t next; /* the first byte that no worker has claimed */
    const char *_Atomic failure;
} transfer;

static const char *upload_chunk(const transfer *t, const pl_staging *block, size_t at, size_t bytes)
{
    const pl_driver *driver = t->device->driver;
    const char *why = driver->wait_for_staging(t->device, block);
    if (why)
        return why;
    memcpy(block->memory, t->host + at, bytes);
    return driver->upload(t->device, t->address + at, block->memory, bytes, block);
}

static const char *download_chunk(const transfer *t, const pl_staging *block, size_t at, size_t bytes)
{
    const pl_driver *driver = t->device->driver;
    const char *why = driver->download(t->device, block->memory, t->address + at, bytes, block);
    why = why ?: driver->wait_for_staging(t->device, block);
    if (!why)
        memcpy(t->host + at, block->memory, bytes);
    return why;
}

static void copy_chunks(void *data, int worker)
{
    transfer *t = data;
    const pl_staging *block = &t->device->staging[worker];
    for (size_t at; !t->failure && (at = atomic_fetch_add(&t->next, t->chunk_bytes)) < t->bytes;) {
        size_t bytes = PL_MIN(t->chunk_bytes, t->bytes - at);
        const char *why = t->to_device ? upload_chunk(t, block, at, bytes) : download_chunk(t, block, at, bytes);
        if (why)
            t->failure = why;
    }
}

/* Whole huge pages, where there are enough to go round, so that no two workers fault on the same one. */
static size_t chunk_bytes(size_t bytes, int workers)
{
    size_t chunk = SMALLEST_CHUNK;
    while (chunk < BLOCK_BYTES && 2 * chunk * USUAL_CHUNKS_PER_WORKER * (size_t)workers <= bytes)
        chunk *= 2;
    return chunk;
}

/* Whether the copy was done. If not, the driver's own copy may still work. */
static bool copy_through_staging(transfer *t)
{
    pl_device *device = t->device;
    size_t threads = (size_t)PL_MIN(pl_threads_count(), PL_STAGING_BLOCKS);
    int workers = (int)PL_MIN(threads, t->bytes / SMALLEST_CHUNK / LEAST_CHUNKS_PER_WORKER);
    if (workers < 2 || device->unusable || !device->driver->make_staging)
        return false;
    t->chunk_bytes = chunk_bytes(t->bytes, workers);
    pl_os_lock(&device->staging_lock);
    for (int k = 0; k < workers && !t->failure; k++)
        if (!device->staging[k].memory)
            t->failure = device->driver->make_staging(device, BLOCK_BYTES, &device->staging[k]);
    if (!pl_threads_run(workers, copy_chunks, t))
        t->failure = "no thread could be started";
    if (t->failure) /* no copy may still be using a block */
        device->driver->finish(device);
    pl_os_unlock(&device->staging_lock);
    return !t->failure;
}

const char *pl_device_upload(pl_device *device, pl_device_address to, const void *from, size_t bytes)
{
    transfer t = {device, to, (char *)from, bytes, .to_device = true};
    return !bytes || copy_through_staging(&t) ? NULL : device->driver->upload(device, to, from, bytes, NULL);
}

const char *pl_device_download(pl_device *device, void *to, pl_device_address from, size_t bytes)
{
    transfer t = {device, from, to, bytes};
    return !bytes || copy_through_staging(&t) ? NULL : device->driver->download(device, to, from, bytes, NULL);
}
