/* The list of drivers. It is the only place in device/ outside a vendor's folder that names the vendor. */
#include "device/cuda/cuda.h"

/* In order of preference. */
static const pl_driver *const drivers[] = {&pl_cuda_driver};

pl_device *pl_device_default(void)
{
    for (int k = 0; k < PL_COUNT(drivers); k++) {
        pl_device *device = drivers[k]->default_device();
        if (!device->unusable)
            return device;
    }
    return drivers[0]->default_device();
}

bool pl_device_may_exist(void)
{
    for (int k = 0; k < PL_COUNT(drivers); k++)
        if (drivers[k]->may_exist())
            return true;
    return false;
}

bool pl_device_is_started(void)
{
    for (int k = 0; k < PL_COUNT(drivers); k++)
        if (drivers[k]->is_started())
            return true;
    return false;
}
