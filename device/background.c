/* Starts a GPU on a thread of its own, so that calls which the CPU can serve meanwhile do not wait for the driver. */
#include <stdatomic.h>

#include "device/device.h"

enum { UNTRIED, RUNNING, ENDED };
static _Atomic int state;

static void *start(__attribute__((unused)) void *data)
{
    pl_device_any(true);
    state = ENDED;
    return NULL;
}

/* A child has no such thread, and list.c has given up the devices that it was starting. */
static void in_child(void)
{
    state = ENDED;
}

bool pl_device_start_soon(void)
{
    int expected = UNTRIED;
    if (state == UNTRIED && !pl_device_is_started() && pl_device_can_start_on_any_thread() &&
        atomic_compare_exchange_strong(&state, &expected, RUNNING)) {
        pl_os_on_fork(NULL, NULL, in_child);
        if (!pl_os_start_thread(start, NULL, 0))
            state = ENDED;
    }
    return state != RUNNING;
}

void pl_device_await_start(void)
{
    while (state == RUNNING)
        pl_os_sleep(1e-3);
}
