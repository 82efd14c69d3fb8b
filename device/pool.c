/* Keeps freed device memory for reuse, since the driver takes far longer to allocate than most kernels to run.
 * A block may be handed out again at once, because all work that uses it is in one queue. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "device/driver.h"

enum { MAX_SPARE = 128 };

static struct {
    pl_device_address address;
    size_t bytes;
} spare[MAX_SPARE];
static int spare_count;
static size_t spare_bytes;
static _Atomic int64_t live;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Eight sizes to each doubling, so that similar requests share blocks and little is wasted. */
static size_t size_class(size_t bytes)
{
    size_t step = bytes < 4096 ? 512 : (size_t)1 << (60 - __builtin_clzll(bytes));
    return bytes ? (bytes + step - 1) & ~(step - 1) : step;
}

static pl_device_address take(int k)
{
    pl_device_address address = spare[k].address;
    spare_bytes -= spare[k].bytes;
    for (spare_count--; k < spare_count; k++)
        spare[k] = spare[k + 1];
    return address;
}

const char *pl_device_alloc(size_t bytes, pl_device_address *address)
{
    const pl_device *device;
    const char *why = pl_device_open(&device);
    if (why || bytes > device->memory)
        return why ? why : "the GPU is out of memory";
    bytes = size_class(bytes);
    pthread_mutex_lock(&lock);
    int k = spare_count - 1;
    while (k >= 0 && spare[k].bytes != bytes)
        k--;
    if (k >= 0)
        *address = take(k);
    else if ((why = pl_driver_alloc(bytes, address)) && spare_count) {
        while (spare_count)
            pl_driver_free(take(0));
        why = pl_driver_alloc(bytes, address);
    }
    pthread_mutex_unlock(&lock);
    live += !why;
    return why;
}

void pl_device_free(pl_device_address address, size_t bytes)
{
    const pl_device *device;
    if (!address || pl_device_open(&device))
        return;
    live--;
    pthread_mutex_lock(&lock);
    if (spare_count == MAX_SPARE)
        pl_driver_free(take(0));
    spare[spare_count].address = address;
    spare[spare_count].bytes = size_class(bytes);
    spare_bytes += spare[spare_count++].bytes;
    while (spare_bytes > device->memory / 4) /* other libraries need room too */
        pl_driver_free(take(0));
    pthread_mutex_unlock(&lock);
}

int64_t pl_device_live_blocks(void)
{
    return live;
}
