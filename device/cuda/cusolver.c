/* Linear systems through cuSOLVER, which is loaded at the first large one. Its functions follow LAPACK's. */
#include <stdio.h>

#include "device/cuda/cuda.h"

enum { LOWER = 0, NOT_TRANSPOSED = 0 };
typedef pl_device_address address;

typedef struct {
    int (*lu_room)(void *handle, int rows, int columns, address a, int lead, int *room);
    int (*lu)(void *handle, int rows, int columns, address a, int lead, address work, address pivots, address info);
    int (*substitute)(void *handle, int transposed, int order, int columns, address a, int lead_a, address pivots,
                      address b, int lead_b, address info);
    int (*cholesky_room)(void *handle, int half, int order, address a, int lead, int *room);
    int (*cholesky)(void *handle, int half, int order, address a, int lead, address work, int room, address info);
} functions;

static bool find_functions(void *library, pl_type type, functions *f)
{
    static const char *const names[] = {"getrf_bufferSize", "getrf", "getrs", "potrf_bufferSize", "potrf"};
    void **places[] = {(void **)&f->lu_room, (void **)&f->lu, (void **)&f->substitute, (void **)&f->cholesky_room,
                       (void **)&f->cholesky};
    for (int k = 0; k < PL_COUNT(names); k++) {
        char name[64];
        snprintf(name, sizeof name, "cusolverDn%c%s", type == PL_C128 ? 'Z' : 'D', names[k]);
        if (!(*places[k] = pl_os_symbol(library, name)))
            return false;
    }
    return true;
}

static const char *start(pl_cuda_device *gpu)
{
    void *library = gpu->solver_library = pl_cuda_load_library(&gpu->device, "libcusolver.so.12", "libcusolver.so.11");
    int (*create)(void **) = library ? (int (*)(void **))pl_os_symbol(library, "cusolverDnCreate") : NULL;
    return !create ? "cuSOLVER was not found" : create(&gpu->solver) ? "cuSOLVER could not be started" : NULL;
}

/* One block of memory holds the library's room for work, the pivots, and then its verdict on the matrix. */
static const char *run(pl_cuda_device *gpu, const functions *f, const pl_device_system *s)
{
    static const char FAILED[] = "cuSOLVER failed";
    int n = s->order, room = 0, verdict = 0;
    if (s->columns ? f->lu_room(gpu->solver, n, n, s->matrix, n, &room)
                   : f->cholesky_room(gpu->solver, LOWER, n, s->matrix, n, &room))
        return FAILED;
    size_t work_bytes = (size_t)room * (size_t)pl_type_size(s->type),
           bytes = work_bytes + sizeof(int) * ((size_t)n + 1);
    address work;
    const char *why = pl_device_alloc(&gpu->device, bytes, &work);
    if (why)
        return why;
    address pivots = work + work_bytes, info = work + bytes - sizeof(int);
    int status = s->columns ? f->lu(gpu->solver, n, n, s->matrix, n, work, pivots, info)
                            : f->cholesky(gpu->solver, LOWER, n, s->matrix, n, work, room, info);
    why = status ? FAILED : pl_device_download(&gpu->device, &verdict, info, sizeof verdict);
    why = why ?: verdict ? "the matrix has no such factors" : NULL;
    if (!why && s->columns &&
        f->substitute(gpu->solver, NOT_TRANSPOSED, n, s->columns, s->matrix, n, pivots, s->right, n, info))
        why = FAILED;
    pl_device_free(&gpu->device, work, bytes);
    return why;
}

const char *pl_cuda_solve(pl_device *device, const pl_device_system *system)
{
    pl_cuda_device *gpu = (pl_cuda_device *)device;
    functions f;
    const char *why = pl_cuda_enter(device);
    if (why)
        return why;
    pl_os_lock(&gpu->library_lock);
    if (!gpu->solver && !gpu->no_solver)
        gpu->no_solver = start(gpu);
    why = gpu->no_solver;
    if (!why && system->order)
        why = find_functions(gpu->solver_library, system->type, &f) ? run(gpu, &f, system) : "cuSOLVER is too old";
    pl_os_unlock(&gpu->library_lock);
    pl_cuda_leave();
    return why;
}
