/* Chooses the device for a call whose arguments are all on the host. */
#include <stdatomic.h>

#include "base/messages.h"
#include "device/device.h"

enum { NONE = -1 };

static int named_vendor = NONE, named_ordinal = NONE;

void pl_device_prefer(int vendor, int ordinal)
{
    named_vendor = vendor;
    named_ordinal = ordinal;
}

/* The device that another library was using when we first asked. It stays the same from then on, so that arrays which
 * to_device makes at different times can meet in one call. */
static int first_choice(int vendor)
{
    static pl_device *_Atomic chosen[PL_VENDORS];
    if (!chosen[vendor]) {
        int (*current)(void) = pl_drivers[vendor]->current;
        pl_device *none = NULL, *first = pl_device_at(vendor, 0);
        atomic_compare_exchange_strong(&chosen[vendor], &none,
                                       current && !first->unusable ? pl_device_at(vendor, current()) : first);
    }
    return chosen[vendor]->ordinal;
}

/* The vendor's devices in the order in which they are tried, or NULL after the last. */
static pl_device *candidate(int vendor, int k)
{
    if (vendor == named_vendor && named_ordinal != NONE)
        return k ? NULL : pl_device_at(vendor, named_ordinal);
    int count = PL_MAX(pl_device_count(vendor), 1); /* one that is unusable stands for none */
    return k < count ? pl_device_at(vendor, (first_choice(vendor) + k) % count) : NULL;
}

pl_device *pl_device_of_vendor(int vendor)
{
    pl_device *device;
    for (int k = 0; (device = candidate(vendor, k)); k++)
        if (!pl_device_open(device)->unusable)
            return device;
    return candidate(vendor, 0);
}

static bool has_node(int vendor)
{
    enum { UNKNOWN, ABSENT, PRESENT };
    static _Atomic int known[PL_VENDORS];
    const char *const *nodes = pl_drivers[vendor]->nodes;
    if (known[vendor] == UNKNOWN)
        known[vendor] =
            pl_os_has_device_node(nodes[0]) || (nodes[1] && pl_os_has_device_node(nodes[1])) ? PRESENT : ABSENT;
    return known[vendor] == PRESENT;
}

static bool is_considered(int vendor, bool automatic)
{
    if (named_vendor != NONE)
        return vendor == named_vendor;
    return !automatic || pl_device_vendor_is_started(vendor) || has_node(vendor);
}

/* An unusable device that gives each vendor's reason. */
static pl_device *nowhere(bool automatic)
{
    static pl_device none[2];
    const char *why = "no GPU can be used";
    for (int vendor = 0; vendor < PL_VENDORS; vendor++)
        if (is_considered(vendor, automatic))
            why = pl_lasting_message("%s; %s: %s", why, pl_drivers[vendor]->target,
                                     candidate(vendor, 0)->unusable ?: "its device is a CPU");
    none[automatic].unusable = why;
    return &none[automatic];
}

pl_device *pl_device_any(bool automatic)
{
    if (named_vendor != NONE && !automatic)
        return pl_device_of_vendor(named_vendor);
    pl_device *device, *distrusted = NULL;
    for (int vendor = 0; vendor < PL_VENDORS; vendor++) {
        for (int k = 0; is_considered(vendor, automatic) && (device = candidate(vendor, k)); k++) {
            if (device->is_cpu || pl_device_open(device)->unusable)
                continue;
            if (!automatic || !device->distrust)
                return device;
            distrusted = distrusted ?: device;
        }
    }
    return distrusted ?: nowhere(automatic);
}

/* Whether a started driver has a GPU that the automatic choice would take. */
static bool has_gpu(int vendor, bool must_be_open)
{
    const pl_device *device;
    for (int k = 0; (device = candidate(vendor, k)); k++)
        if (!device->unusable && !device->is_cpu && !device->distrust && (device->is_open || !must_be_open))
            return true;
    return false;
}

bool pl_device_may_exist(void)
{
    for (int vendor = 0; vendor < PL_VENDORS; vendor++)
        if (is_considered(vendor, true) && (!pl_device_vendor_is_started(vendor) || has_gpu(vendor, false)))
            return true;
    return false;
}

bool pl_device_is_started(void)
{
    for (int vendor = 0; vendor < PL_VENDORS; vendor++) {
        bool (*by_others)(void) = pl_drivers[vendor]->is_started;
        if ((pl_device_vendor_is_started(vendor) && has_gpu(vendor, true)) || (by_others && by_others()))
            return true;
    }
    return false;
}

/* Another library's choice of a device belongs to one thread. So a driver must be able to say that none has made one.
 */
bool pl_device_can_start_on_any_thread(void)
{
    for (int vendor = 0; vendor < PL_VENDORS; vendor++)
        if (is_considered(vendor, true))
            return pl_drivers[vendor]->is_started != NULL;
    return false;
}
