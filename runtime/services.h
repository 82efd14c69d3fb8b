/* The services of ir/services.def: what compiled code asks of the host rather than doing itself. */
#pragma once
#include "runtime/view.h"

/* Takes `count` operands in slots, and leaves its result in the first. Returns 0, or 1 with the error in the frame. */
typedef int pl_service_fn(pl_frame *frame, pl_slot *slots, int64_t count);
extern pl_service_fn *const pl_rt_services[]; /* by pl_service */

/* A call of one of the host's routines, such as NumPy's BLAS, as PL_SERVICE_FOREIGN receives it. */
enum { PL_MAX_FOREIGN_ARRAYS = 6 };
typedef struct {
    int routine, count;
    pl_view arrays[PL_MAX_FOREIGN_ARRAYS];
} pl_foreign_call;

void pl_foreign_read(const pl_slot *slots, int64_t count, pl_foreign_call *foreign);
/* Has the host run it. The routine is known not to write its first `inputs` arrays. Returns as a service does. */
int pl_foreign_run(pl_frame *frame, const pl_foreign_call *foreign, int inputs);
