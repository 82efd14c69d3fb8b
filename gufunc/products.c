/* Matrix products through the vendor's BLAS. */
#include "base/os.h"
#include "gufunc/steps.h"

/* The arrays of a product. The result is fresh and dense. */
enum { LEFT, RIGHT, RESULT, PRODUCT_ARRAYS };
enum { BATCHED_RANK = 3 };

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
    *matrix = (pl_device_matrix){view->buffer->device_address + (uint64_t)view->offset, by_columns, (int)lead, step};
    return (view->strides[along] == 1 || view->extents[along] == 1) && lead >= view->extents[along] &&
           lead <= INT32_MAX && view->extents[across] <= INT32_MAX && step >= 0 &&
           matrix->address % (uint64_t)pl_type_size(view->type) == 0;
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
        if (views[k].type != result->type || !describe_matrix(&views[k], batches, matrix_of(product, k)))
            return false;
    return batches > 0 && batches <= INT32_MAX && product->rows && product->columns && product->inner;
}

static const char *open_blas(pl_launcher *launcher)
{
    if (!launcher->device->driver->open_blas)
        return "the device has no BLAS";
    double start = pl_os_seconds();
    const char *why = launcher->device->driver->open_blas(launcher->device);
    pl_placement_discount(&launcher->placement, start);
    return why;
}

bool pl_multiply_with_blas(pl_launcher *launcher, const pl_view *views)
{
    pl_device_product product;
    return describe_product(views, &product) && !open_blas(launcher) &&
           !launcher->device->driver->multiply(launcher->device, &product);
}
