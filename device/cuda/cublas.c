/* Matrix products through cuBLAS, which is loaded at the first large one. */
#include <stdio.h>

#include "base/messages.h"
#include "device/cuda/cuda.h"
#include "device/toolkit.h"

typedef int gemm(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const void *alpha,
                 pl_device_address a, int lead_a, long long step_a, pl_device_address b, int lead_b, long long step_b,
                 const void *beta, pl_device_address c, int lead_c, long long step_c, int batches);

static const char *const gemm_names[] = {
    [PL_F32] = "cublasSgemmStridedBatched",
    [PL_F64] = "cublasDgemmStridedBatched",
    [PL_C64] = "cublasCgemmStridedBatched",
    [PL_C128] = "cublasZgemmStridedBatched",
};

/* One machine may have GPUs that need different releases, so each has its own choice. */
void *pl_cuda_load_library(const pl_device *device, const char *in_13, const char *in_12)
{
    char file[64], path[PL_PATH_BYTES];
    void *library = NULL;
    for (int k = pl_cuda_latest_release(device) > 12 ? 0 : 2; k < 4 && !library; k++) {
        snprintf(file, sizeof file, "%s/%s", k % 2 ? "lib64" : "lib", k < 2 ? in_13 : in_12);
        for (int folder = 0; folder < pl_toolkit_folder_count() && !library; folder++)
            library = pl_os_load(pl_toolkit_path(folder, file, path));
    }
    return library;
}

static const char *create_handle(pl_cuda_device *gpu)
{
    void *library = pl_cuda_load_library(&gpu->device, "libcublas.so.13", "libcublas.so.12");
    int (*create)(void **) = library ? (int (*)(void **))pl_os_symbol(library, "cublasCreate_v2") : NULL;
    for (pl_type type = PL_F32; create && type <= PL_C128; type++)
        if (!(gpu->gemms[type] = pl_os_symbol(library, gemm_names[type])))
            create = NULL;
    if (!create)
        return "cuBLAS was not found: pip install nvidia-cublas, or nvidia-cublas-cu12 for CUDA 12";
    return create(&gpu->blas) ? "cuBLAS could not be started" : NULL;
}

static const char *start(pl_cuda_device *gpu)
{
    const char *why = pl_cuda_enter(&gpu->device);
    if (why)
        return why;
    why = create_handle(gpu);
    pl_cuda_leave();
    return why;
}

const char *pl_cuda_open_blas(pl_device *device)
{
    pl_cuda_device *gpu = (pl_cuda_device *)device;
    if (device->unusable)
        return device->unusable;
    pl_os_lock(&gpu->library_lock);
    if (!gpu->tried_blas)
        gpu->no_blas = start(gpu);
    gpu->tried_blas = true;
    pl_os_unlock(&gpu->library_lock);
    return gpu->no_blas;
}

/* cuBLAS stores matrices by columns, so it is asked for the transposed product, with the operands swapped. */
const char *pl_cuda_multiply(pl_device *device, const pl_device_product *p)
{
    /* As complex numbers, which start with the real ones, and which cuBLAS aligns to their whole size. */
    static const _Alignas(16) float single_one[] = {1, 0};
    static const _Alignas(16) double double_one[] = {1, 0}, zero[] = {0, 0};
    const void *one = pl_real_type(p->type) == PL_F32 ? (const void *)single_one : double_one;
    pl_cuda_device *gpu = (pl_cuda_device *)device;
    const char *why = pl_cuda_enter(device);
    if (why)
        return why;
    pl_os_lock(&gpu->library_lock);
    int status = ((gemm *)gpu->gemms[p->type])(
        gpu->blas, p->b.by_columns, p->a.by_columns, p->columns, p->rows, p->inner, one, p->b.address, p->b.lead,
        p->b.step, p->a.address, p->a.lead, p->a.step, zero, p->c.address, p->c.lead, p->c.step, p->batches);
    pl_os_unlock(&gpu->library_lock);
    pl_cuda_leave();
    return status ? pl_lasting_message("cuBLAS failed with status %d", status) : NULL;
}
