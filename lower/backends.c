/* The list of device backends. It is the only place in lower/ outside a vendor's folder that names the vendor. */
#include "lower/amdgpu/amdgpu.h"
#include "lower/nvvm/nvvm.h"
#include "lower/spirv/spirv.h"

static const pl_backend *const backends[PL_VENDORS] = {&pl_nvvm_backend, &pl_amdgpu_backend, &pl_spirv_backend};

const pl_backend *pl_backend_for(const pl_device *device)
{
    const pl_backend *const *backend = backends;
    while ((*backend)->driver != device->driver)
        backend++;
    return *backend;
}

pl_machine pl_device_machine(const pl_device *device)
{
    pl_machine machine = pl_backend_for(device)->machine;
    machine.warp_lanes = device->lanes ?: machine.warp_lanes;
    return machine;
}
