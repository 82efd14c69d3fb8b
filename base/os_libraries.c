/* Shared libraries and drivers, on Linux. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/os.h"

void *pl_os_load(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

const char *pl_os_load_error(void)
{
    return dlerror() ?: "unknown error";
}

void *pl_os_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

void *pl_os_loaded_symbol(const char *library, const char *name)
{
    void *loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return loaded ? dlsym(loaded, name) : NULL;
}

bool pl_os_has_device_node(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/dev/%s", name);
    return access(path, F_OK) == 0;
}
