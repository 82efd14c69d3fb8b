/* Keeps freed device memory for reuse, since the driver takes far longer to allocate than most kernels to run.
 * A block may be handed out again at once, because all work that uses it is in one queue. A block that was
 * lent to another library is the exception: its next user first waits for all queues. */
#include <stdatomic.h>

#include "device/device.h"

enum {
    SMALLEST_BLOCK = 512,
    SIZES_PER_DOUBLING = 8, /* few enough that similar requests share blocks, and enough that little is wasted */
    KEPT_SHARE = 4,         /* the pool keeps at most a quarter of the memory, as other libraries need room too */
};

static _Atomic int64_t live;

static size_t block_size(size_t bytes)
{
    if (bytes <= SMALLEST_BLOCK)
        return SMALLEST_BLOCK;
    size_t power_of_two = (size_t)1 << (63 - __builtin_clzll(bytes));
    size_t step = PL_MAX(power_of_two / SIZES_PER_DOUBLING, (size_t)SMALLEST_BLOCK);
    return (bytes + step - 1) & -step;
}

static pl_device_address take(pl_pool *pool, int k)
{
    pl_device_address address = pool->blocks[k].address;
    pool->bytes -= pool->blocks[k].bytes;
    for (pool->count--; k < pool->count; k++)
        pool->blocks[k] = pool->blocks[k + 1];
    return address;
}

static void release_oldest(pl_device *device)
{
    device->driver->free(device, take(&device->pool, 0));
}

const char *pl_device_finish_all(pl_device *device)
{
    return device->driver->finish_all ? device->driver->finish_all(device) : NULL;
}

static const char *reclaim_lent_blocks(pl_device *device)
{
    const char *why = pl_device_finish_all(device);
    for (int k = 0; !why && k < device->pool.count; k++)
        device->pool.blocks[k].lent = false;
    return why;
}

static const char *reuse_or_allocate(pl_device *device, size_t bytes, pl_device_address *address)
{
    pl_pool *pool = &device->pool;
    for (int k = pool->count - 1; k >= 0; k--) {
        if (pool->blocks[k].bytes == bytes) {
            const char *why = pool->blocks[k].lent ? reclaim_lent_blocks(device) : NULL;
            *address = why ? 0 : take(pool, k);
            return why;
        }
    }
    const char *why = device->driver->alloc(device, bytes, address);
    if (!why || !pool->count)
        return why;
    while (pool->count)
        release_oldest(device);
    return device->driver->alloc(device, bytes, address);
}

const char *pl_device_alloc(pl_device *device, size_t bytes, pl_device_address *address)
{
    if (device->unusable || bytes > device->memory)
        return device->unusable ?: "the GPU is out of memory";
    pl_os_lock(&device->pool.lock);
    const char *why = reuse_or_allocate(device, block_size(bytes), address);
    pl_os_unlock(&device->pool.lock);
    live += !why;
    return why;
}

static void keep(pl_device *device, pl_device_address address, size_t bytes, bool lent)
{
    if (!address || device->unusable)
        return;
    pl_pool *pool = &device->pool;
    live--;
    pl_os_lock(&pool->lock);
    if (pool->count == PL_POOL_BLOCKS)
        release_oldest(device);
    pool->blocks[pool->count].address = address;
    pool->blocks[pool->count].lent = lent;
    pool->blocks[pool->count].bytes = block_size(bytes);
    pool->bytes += pool->blocks[pool->count++].bytes;
    while (pool->bytes > device->memory / KEPT_SHARE)
        release_oldest(device);
    pl_os_unlock(&pool->lock);
}

void pl_device_free(pl_device *device, pl_device_address address, size_t bytes)
{
    keep(device, address, bytes, false);
}

void pl_device_free_lent(pl_device *device, pl_device_address address, size_t bytes)
{
    keep(device, address, bytes, true);
}

int64_t pl_device_live_blocks(void)
{
    return live;
}
