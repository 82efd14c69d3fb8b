/* A matrix product is launched like a kernel: placed, made resident, and run by the vendor's library. Where it is
 * not placed on the device, or anything fails there, the host's BLAS does it. */
#include "base/os.h"
#include "gufunc/residency.h"

/* The arrays of a product. The result is fresh and dense. */
enum { LEFT, RIGHT, RESULT, PRODUCT_ARRAYS };
enum { BATCHED_RANK = 3 };
/* BLAS gets through this many multiplications in the time of one addition of the cost model. */
static const double BLAS_SPEED = 2;

/* False if BLAS cannot take the view as it is: it needs one axis with neighbouring elements, and 32-bit sizes. */
static bool describe_matrix(const pl_view *view, int64_t batches, pl_device_matrix *matrix)
{
    int last = view->rank - 1;
    if (view->rank > BATCHED_RANK)
        return false;
    bool by_columns = view->strides[last] != 1 && view->extents[last] > 1;
    int along = last - by_columns, across = last - !by_columns;
    int64_t lead = view->extents[across] > 1 ? view->strides[across] : view->extents[along];
    int64_t step = view->rank == BATCHED_RANK && view->extents[0] == batches ? view->strides[0] : 0;
    *matrix = (pl_device_matrix){.by_columns = by_columns, .lead = (int)lead, .step = step};
    return (view->strides[along] == 1 || view->extents[along] == 1) && lead >= view->extents[along] &&
           lead <= INT32_MAX && view->extents[across] <= INT32_MAX && step >= 0 &&
           view->offset % pl_type_size(view->type) == 0;
}

static pl_device_matrix *matrix_of(pl_device_product *product, int array)
{
    return array == LEFT ? &product->a : array == RIGHT ? &product->b : &product->c;
}

static bool describe_product(const pl_view *views, pl_device_product *product)
{
    const pl_view *left = &views[LEFT], *result = &views[RESULT];
    int64_t batches = result->rank == BATCHED_RANK ? result->extents[0] : 1;
    *product = (pl_device_product){.type = result->type,
                                   .rows = (int)result->extents[result->rank - 2],
                                   .columns = (int)result->extents[result->rank - 1],
                                   .inner = (int)left->extents[left->rank - 1],
                                   .batches = (int)batches};
    for (int k = 0; k < PRODUCT_ARRAYS; k++)
        if (views[k].type != result->type || views[k].buffer->held ||
            !describe_matrix(&views[k], batches, matrix_of(product, k)))
            return false;
    return batches > 0 && batches <= INT32_MAX && product->rows && product->columns && product->inner;
}

static bool place_on_device(pl_launcher *launcher, const pl_view *views, const pl_device_product *product)
{
    bool resident = false;
    for (int k = LEFT; k <= RIGHT; k++) {
        pl_placement_count(&launcher->placement, views[k].buffer, true, false);
        resident |= views[k].buffer->valid == PL_ON_DEVICE;
    }
    double work = (double)product->batches * product->rows * product->columns * product->inner / BLAS_SPEED;
    return pl_placement_offloads(&launcher->placement, work, resident, launcher->call.threads);
}

static const char *open_blas(pl_launcher *launcher)
{
    const char *why = pl_launcher_open_device(launcher);
    if (why)
        return why;
    if (!launcher->device->driver->open_blas)
        return "the device has no BLAS";
    double start = pl_os_seconds();
    why = launcher->device->driver->open_blas(launcher->device);
    pl_placement_discount(&launcher->placement, start);
    return why;
}

/* False if the host must do it. */
static bool multiply_on_device(pl_launcher *launcher, const pl_view *views)
{
    pl_device_product product;
    if (launcher->placement.target == PL_TARGET_CPU || !describe_product(views, &product) ||
        !place_on_device(launcher, views, &product))
        return false;
    pl_call_takes_long(&launcher->call);
    const char *why = open_blas(launcher);
    for (int k = 0; k < PRODUCT_ARRAYS && !why; k++) {
        why = pl_residency_send(launcher, views[k].buffer, k == RESULT);
        matrix_of(&product, k)->address = views[k].buffer->device_address + (uint64_t)views[k].offset;
    }
    if (why || launcher->device->driver->multiply(launcher->device, &product))
        return false;
    views[RESULT].buffer->valid = PL_ON_DEVICE;
    return true;
}

int pl_rt_launch_foreign(pl_frame *frame, pl_slot *slots, int64_t count)
{
    pl_launcher *launcher = pl_launcher_of(frame);
    int64_t routine = slots[0].i64;
    if (routine >= PL_MAX_PRODUCT_ROUTINES || !(launcher->products >> routine & 1))
        return pl_rt_services[PL_SERVICE_FOREIGN](frame, slots, count);
    pl_foreign_call call;
    pl_foreign_read(slots, count, &call);
    if (call.count == PRODUCT_ARRAYS && !pl_frame_is_in_parallel_loop(frame) &&
        multiply_on_device(launcher, call.arrays))
        return 0;
    return pl_foreign_run(frame, &call, RESULT);
}
