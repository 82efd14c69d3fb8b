/* Shared libraries, generated code and drivers, on Linux. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"

void *pl_os_load(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool pl_os_load_for_all(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_GLOBAL) != NULL;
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

/* perf reads one line for each piece of code from a file of this name. Python's own -X perf appends to it too. */
void pl_os_name_code(uintptr_t address, size_t bytes, const char *name)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    snprintf(line, sizeof line, "%" PRIxPTR " %zx %s", address, bytes, name);
    for (char *c = line; *c; c++) /* a file's name may hold a line break */
        if ((unsigned char)*c < ' ')
            *c = '?';
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid()) /* anyone can write /tmp */
        dprintf(file, "%s\n", line);
    close(file);
}

bool pl_os_has_device_node(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/dev/%s", name);
    return access(path, F_OK) == 0;
}
