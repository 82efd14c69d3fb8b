/* Large matrix products, on the device where the call is placed there. Otherwise the host's BLAS does them. */
#include "runtime/runtime.h"
#include "threading/threads.h"

/* BLAS gets through this many multiplications in the time of one addition of the cost model. */
static const double BLAS_SPEED = 2;

static bool describe_matrix(const pl_view *view, int64_t batches, pl_device_matrix *matrix)
{
    int last = view->rank - 1;
    if (view->rank > 3)
        return false;
    bool by_columns = view->strides[last] != 1 && view->extents[last] > 1;
    int along = last - by_columns, across = last - !by_columns;
    int64_t lead = view->extents[across] > 1 ? view->strides[across] : view->extents[along];
    int64_t step = view->rank == 3 && view->extents[0] == batches ? view->strides[0] : 0;
    *matrix = (pl_device_matrix){.by_columns = by_columns, .lead = (int)lead, .step = step};
    return (view->strides[along] == 1 || view->extents[along] == 1) && lead >= view->extents[along] &&
           lead <= INT32_MAX && view->extents[across] <= INT32_MAX && step >= 0 &&
           view->offset % pl_type_size(view->type) == 0;
}

static bool describe_product(const pl_view *views, pl_device_product *p)
{
    const pl_view *c = &views[2];
    int64_t batches = c->rank == 3 ? c->extents[0] : 1;
    *p = (pl_device_product){c->type, (int)c->extents[c->rank - 2], (int)c->extents[c->rank - 1],
                             (int)views[0].extents[views[0].rank - 1], (int)batches};
    for (int k = 0; k < 3; k++)
        if (views[k].type != c->type || views[k].buffer->held ||
            !describe_matrix(&views[k], batches,
                             k == 0   ? &p->a
                             : k == 1 ? &p->b
                                      : &p->c))
            return false;
    return batches > 0 && batches <= INT32_MAX && p->rows && p->columns && p->inner;
}

bool pl_multiply_on_device(pl_call *call, const pl_view *views)
{
    pl_device_product p;
    if (call->target == PL_TARGET_CPU || !describe_product(views, &p))
        return false;
    bool resident = false;
    for (int k = 0; k < 2; k++) {
        pl_place_count(call, views[k].buffer, true, false);
        resident |= views[k].buffer->valid == PL_ON_DEVICE;
    }
    if (!pl_place_launch(call, (double)p.batches * p.rows * p.columns * p.inner / BLAS_SPEED, resident))
        return false;
    double start = pl_seconds();
    const char *why = pl_device_open_products();
    call->overhead += pl_seconds() - start;
    for (int k = 0; k < 3 && !why; k++) {
        why = pl_buffer_to_device(call, views[k].buffer, k == 2);
        (k == 0 ? &p.a : k == 1 ? &p.b : &p.c)->address = views[k].buffer->device + (uint64_t)views[k].offset;
    }
    if (why || pl_device_multiply(&p))
        return false;
    views[2].buffer->valid = PL_ON_DEVICE;
    return true;
}
