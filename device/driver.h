/* What a vendor's driver gives the pool and the transfers, beside its share of device.h. */
#pragma once
#include "device/device.h"

/* For the vendor's other libraries, which work on the thread's current device. */
const char *pl_driver_enter(void);
void pl_driver_leave(void);

const char *pl_driver_alloc(size_t bytes, pl_device_address *address);
void pl_driver_free(pl_device_address address);

/* Pinned host memory, with a marker for the last copy that used it. */
typedef struct {
    void *memory, *marker;
} pl_staging;

const char *pl_driver_make_staging(size_t bytes, pl_staging *staging);
/* Without staging, these take any host memory and wait. With it, they return before the copy is done. */
const char *pl_driver_upload(pl_device_address to, const void *from, size_t bytes, const pl_staging *staging);
const char *pl_driver_download(void *to, pl_device_address from, size_t bytes, const pl_staging *staging);
const char *pl_driver_wait(const pl_staging *staging);
