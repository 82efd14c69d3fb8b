/* A device is an accelerator with memory of its own, such as a GPU. All work for it goes into one queue, in order.
 *
 * Functions that can fail return NULL on success, and otherwise a sentence that lives as long as the process. */
#pragma once
#include "base/os.h"
#include "device/driver.h"

enum { PL_POOL_BLOCKS = 128, PL_STAGING_BLOCKS = 16 };

/* Freed device memory that is kept for reuse, oldest first. */
typedef struct {
    pl_mutex lock;
    int count;
    size_t bytes;
    struct {
        pl_device_address address;
        size_t bytes;
    } blocks[PL_POOL_BLOCKS];
} pl_pool;

/* A driver makes its devices, and they live as long as the process. */
struct pl_device {
    const pl_driver *driver;
    const char *unusable; /* why all that is asked of it fails, or NULL */
    char name[96];
    int architecture; /* the vendor's number for its instruction set */
    int ordinal;      /* the driver's number for it */
    int units;        /* each runs groups of threads on its own */
    int lanes;        /* of a warp: the threads that can exchange values without going through memory */
    size_t memory;

    pl_pool pool;
    pl_mutex staging_lock;
    pl_staging staging[PL_STAGING_BLOCKS]; /* one for each thread of a transfer, made at first need */
};

#define PL_DEVICE_INIT(its_driver) {.driver = (its_driver), .pool.lock = PL_MUTEX_INIT, .staging_lock = PL_MUTEX_INIT}

/* drivers.c */
/* The device for calls whose arguments are all on the host. The first use starts its driver. It is never NULL, but it
 * may be unusable. */
pl_device *pl_device_default(void);
/* Whether there may be a device, found without loading any driver. */
bool pl_device_may_exist(void);
/* Whether we or another library have already paid for starting a driver. */
bool pl_device_is_started(void);

/* pool.c */
const char *pl_device_alloc(pl_device *device, size_t bytes, pl_device_address *address);
/* Queued work may still use the block. Address 0 is ignored. */
void pl_device_free(pl_device *device, pl_device_address address, size_t bytes);
/* The blocks in use, on all devices. */
int64_t pl_device_live_blocks(void);

/* transfer.c. When these return, the host's memory may be reused, or is filled. */
const char *pl_device_upload(pl_device *device, pl_device_address to, const void *from, size_t bytes);
const char *pl_device_download(pl_device *device, void *to, pl_device_address from, size_t bytes);
