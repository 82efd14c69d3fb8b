/* A call's use of its device, from the first launch there to the end of the call. */
#include "base/messages.h"
#include "base/os.h"
#include "gufunc/launch.h"

const char *pl_launcher_open_device(pl_launcher *launcher)
{
    if (!launcher->device) {
        double start = pl_os_seconds();
        launcher->device = pl_device_default();
        pl_placement_discount(&launcher->placement, start);
    }
    return launcher->device->unusable;
}

int pl_launcher_wait(pl_frame *frame)
{
    const pl_launcher *launcher = pl_launcher_of(frame);
    pl_device *device = launcher->device;
    if (!launcher->used_device || !device->driver->finish(device))
        return 0;
    const char *why = device->driver->finish(device); /* a kernel's failure lasts, and a failure to wait may not */
    return why ? pl_frame_fail_with(frame, pl_lasting_message("a kernel failed on the GPU: %s", why)) : 0;
}

void pl_launcher_free(pl_launcher *launcher)
{
    if (launcher->mailbox.address)
        pl_device_free(launcher->device, launcher->mailbox.address, launcher->mailbox.bytes);
}
