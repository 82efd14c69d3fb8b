/* The list of device backends. It is the only place in lower/ outside a vendor's folder that names the vendor. */
#include <string.h>

#include "lower/nvvm/nvvm.h"

static const pl_backend *const backends[] = {&pl_nvvm_backend};

const pl_backend *pl_backend_for(const pl_device *device)
{
    for (int k = 0; device->driver && k < PL_COUNT(backends); k++)
        if (strcmp(backends[k]->target, device->driver->target) == 0)
            return backends[k];
    return backends[0];
}

pl_machine pl_device_machine(const pl_device *device)
{
    pl_machine machine = pl_backend_for(device)->machine;
    if (device->driver)
        machine.warp_lanes = device->lanes;
    return machine;
}
