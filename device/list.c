/* Each vendor's devices. A driver is started when its devices are first asked for. A device is opened when it is first
 * used, since a context takes time to make and memory on the device. */
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "device/device.h"

enum { MAX_DEVICES = 256 }; /* of one vendor */
typedef enum { UNTRIED, STARTING, STARTED } phase;

typedef struct {
    pl_mutex start_lock, add_lock;
    _Atomic phase phase;
    pl_device absent;  /* stands for the devices if there are none */
    pl_device missing; /* stands for an ordinal past the last */
    _Atomic int count;
    pl_device *devices[MAX_DEVICES]; /* only grows, so it is read without a lock */
} vendor_list;

static vendor_list lists[PL_VENDORS];

/* No driver's threads and handles survive a fork. A lock that another thread held is never taken in the child, because
 * whoever would take it first finds the device unusable. */
static void in_child(void)
{
    for (vendor_list *list = lists; list < lists + PL_VENDORS; list++) {
        const char *why = list->absent.driver->after_fork;
        if (list->phase == STARTING) {
            list->absent.unusable = why;
            list->phase = STARTED;
        }
        for (int k = 0; k < list->count; k++)
            if (!list->devices[k]->unusable)
                list->devices[k]->unusable = why;
    }
}

static void prepare_lists(void)
{
    for (int vendor = 0; vendor < PL_VENDORS; vendor++) {
        vendor_list *list = &lists[vendor];
        list->start_lock = list->add_lock = (pl_mutex)PL_MUTEX_INIT;
        list->absent = (pl_device)PL_DEVICE_INIT(pl_drivers[vendor]);
        list->absent.vendor = vendor;
        list->missing = list->absent;
        list->missing.unusable = "there is no device of that number: parloop.devices() lists them";
    }
    pl_os_on_fork(NULL, NULL, in_child);
}

pl_device *pl_device_add(const pl_device *made, size_t bytes)
{
    int vendor = 0;
    while (pl_drivers[vendor] != made->driver)
        vendor++;
    vendor_list *list = &lists[vendor];
    pl_os_lock(&list->add_lock);
    pl_device *device = list->count < MAX_DEVICES ? pl_memory_alloc(bytes) : NULL;
    if (device) {
        memcpy(device, made, bytes);
        device->vendor = vendor;
        device->ordinal = list->count;
        list->devices[device->ordinal] = device;
        list->count++;
    }
    pl_os_unlock(&list->add_lock);
    return device;
}

int pl_device_count(int vendor)
{
    static pl_once once = PL_ONCE_INIT;
    vendor_list *list = &lists[vendor];
    if (list->phase == STARTED)
        return list->count;
    pl_os_once(&once, prepare_lists);
    pl_os_lock(&list->start_lock);
    if (list->phase == UNTRIED) {
        list->phase = STARTING;
        list->absent.unusable = pl_drivers[vendor]->start() ?: "the host ran out of memory while listing devices";
        list->phase = STARTED;
    }
    pl_os_unlock(&list->start_lock);
    return list->count;
}

pl_device *pl_device_at(int vendor, int ordinal)
{
    int count = pl_device_count(vendor);
    if (ordinal >= 0 && ordinal < count)
        return lists[vendor].devices[ordinal];
    return count ? &lists[vendor].missing : &lists[vendor].absent;
}

pl_device *pl_device_open(pl_device *device)
{
    if (device->unusable || device->is_open)
        return device;
    pl_os_lock(&device->open_lock);
    if (!device->unusable && !device->is_open) {
        device->unusable = device->driver->open(device);
        device->is_open = !device->unusable;
    }
    pl_os_unlock(&device->open_lock);
    return device;
}

bool pl_device_vendor_is_started(int vendor)
{
    return lists[vendor].phase == STARTED;
}
