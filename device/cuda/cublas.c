/* Matrix products through cuBLAS, which is loaded at the first large one. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/messages.h"
#include "device/driver.h"

typedef int gemm(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const void *alpha,
                 pl_device_address a, int lead_a, long long step_a, pl_device_address b, int lead_b, long long step_b,
                 const void *beta, pl_device_address c, int lead_c, long long step_c, int batches);

static gemm *routines[4]; /* from float32 to complex128 */
static void *handle;
static const char *unusable;
static bool tried;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *open_library(void)
{
    static const char *const names[] = {"libcublas.so.13", "libcublas.so.12"};
    void *library = NULL;
    for (int k = 0; k < 4 && !library; k++) {
        for (const char *folder = pl_device_search_path(); *folder && !library;) {
            char path[4096];
            size_t length = strcspn(folder, "\n");
            snprintf(path, sizeof path, "%.*s/%s/%s", (int)length, folder, k % 2 ? "lib64" : "lib", names[k / 2]);
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
            folder += length + (folder[length] != 0);
        }
    }
    return library;
}

static const char *start(void)
{
    void *library = open_library();
    int (*create)(void **) = NULL;
    for (int k = 0; library && k < 4; k++) {
        char name[32];
        snprintf(name, sizeof name, "cublas%cgemmStridedBatched", "SDCZ"[k]);
        *(void **)&routines[k] = dlsym(library, name);
        *(void **)&create = routines[k] ? dlsym(library, "cublasCreate_v2") : NULL;
    }
    if (!create)
        return "cuBLAS was not found: pip install nvidia-cublas";
    return create(&handle) ? "cuBLAS could not be started" : NULL;
}

const char *pl_device_open_products(void)
{
    const pl_device *device;
    const char *why = pl_device_open(&device);
    if (why || device->emulated)
        return why ? why : "a stand-in has no cuBLAS";
    pthread_mutex_lock(&lock);
    if (!tried && !(unusable = pl_driver_enter())) {
        unusable = start();
        pl_driver_leave();
    }
    tried = true;
    pthread_mutex_unlock(&lock);
    return unusable;
}

/* cuBLAS counts by columns, so it is asked for the transposed product, with the operands swapped. */
const char *pl_device_multiply(const pl_device_product *p)
{
    static const float singles[] = {1, 0, 0};
    static const double doubles[] = {1, 0, 0};
    bool single = pl_real_type(p->type) == PL_F32;
    const void *one = single ? (const void *)singles : doubles,
               *zero = single ? (const void *)(singles + 1) : doubles + 1;
    const char *why = pl_driver_enter();
    if (why)
        return why;
    pthread_mutex_lock(&lock);
    int status = routines[p->type - PL_F32](handle, p->b.by_columns, p->a.by_columns, p->columns, p->rows, p->inner,
                                            one, p->b.address, p->b.lead, p->b.step, p->a.address, p->a.lead, p->a.step,
                                            zero, p->c.address, p->c.lead, p->c.step, p->batches);
    pthread_mutex_unlock(&lock);
    pl_driver_leave();
    return status ? pl_lasting_message("cuBLAS failed with status %d", status) : NULL;
}
