#include "ir/kernel.h"

pl_value *pl_kernel_loop(pl_value *func)
{
    PL_WALK (inst, func)
        if (inst->flags & PL_FLAG_KERNEL)
            return inst;
    return NULL;
}
