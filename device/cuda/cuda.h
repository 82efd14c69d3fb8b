/* NVIDIA's GPUs, through the CUDA Driver API and cuBLAS. */
#pragma once
#include "device/device.h"

extern const pl_driver pl_cuda_driver;

typedef struct {
    pl_device device; /* first, so that the driver's functions can find the rest */
    void *context;
    pl_mutex blas_lock; /* guards the next three */
    void *blas;
    const char *no_blas; /* why there is no handle */
    bool tried_blas;
} pl_cuda_device;

/* driver.c. CUDA's libraries work on the thread's current context. If entering it succeeds, leaving it must follow. */
const char *pl_cuda_enter(pl_device *device);
void pl_cuda_leave(void);

/* cublas.c */
const char *pl_cuda_open_blas(pl_device *device);
const char *pl_cuda_multiply(pl_device *device, const pl_device_product *product);
