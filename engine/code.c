/* Machine code by content. The key is a digest of the text that LLVM or a device's compiler would be given, so whatever
 * changes the code changes the key: a helper in another file, a constant global, an option, the machine. Code is looked
 * for among what this process has loaded, then in the disk cache, and only then compiled. It is never unloaded. */
#include <search.h>
#include <string.h>

#include "base/memory.h"
#include "base/os.h"
#include "engine/internal.h"

typedef struct {
    pl_key key;
    const pl_device *device; /* NULL for the host */
    void *code;              /* NULL until it is loaded */
} loaded;

static void *table; /* a search tree of `loaded` */
static pl_mutex lock = PL_MUTEX_INIT;

void pl_code_lock(void)
{
    pl_os_lock(&lock);
}

void pl_code_unlock(void)
{
    pl_os_unlock(&lock);
}

/* A child must not inherit a compiler that another thread was in the middle of. */
__attribute__((constructor)) static void watch_forks(void)
{
    pl_os_on_fork(pl_code_lock, pl_code_unlock, pl_code_unlock);
}

static int compare(const void *x, const void *y)
{
    const loaded *a = x, *b = y;
    if (a->device != b->device)
        return (uintptr_t)a->device < (uintptr_t)b->device ? -1 : 1;
    return strcmp(a->key.hex, b->key.hex);
}

/* An entry is made before its code is loaded, since loading cannot be undone or repeated. */
static loaded *entry_for(pl_ctx *cx, pl_key key, const pl_device *device)
{
    loaded wanted = {key, device}, *const *found = tfind(&wanted, &table, compare);
    if (found)
        return *found;
    loaded *entry = pl_memory_alloc(sizeof *entry);
    if (entry)
        *entry = wanted;
    if (!entry || !tsearch(entry, &table, compare)) {
        pl_memory_free(entry);
        pl_fail_memory(cx);
    }
    return entry;
}

pl_entry *pl_code_for_host(pl_ctx *cx, const char *text, pl_effort effort)
{
    const char *parts[] = {pl_host_description(), pl_format(cx, "%d", effort), text};
    loaded *entry = entry_for(cx, pl_cache_key(PL_COUNT(parts), parts), NULL);
    if (entry->code)
        return (pl_entry *)entry->code;
    const char *name = pl_format(cx, "parloop_%s", entry->key.hex); /* all modules share one namespace */
    pl_bytes object = pl_cache_read(cx, &entry->key);
    if (!object.size) {
        object = pl_host_compile(cx, text, name, effort, false);
        pl_cache_write(&entry->key, object);
    }
    entry->code = (void *)pl_host_load(cx, object, name);
    return (pl_entry *)entry->code;
}

static void fail_if(pl_ctx *cx, const char *why)
{
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
}

void *pl_code_for_device(pl_ctx *cx, pl_device *device, const char *text, int fastmath)
{
    const pl_backend *backend = pl_backend_for(device);
    const char *compiler = NULL;
    PL_ASSERT(cx, device->driver && strcmp(backend->target, device->driver->target) == 0);
    fail_if(cx, backend->open(&compiler));
    const char *parts[] = {compiler, pl_format(cx, "%d %d", device->architecture, fastmath), text};
    loaded *entry = entry_for(cx, pl_cache_key(PL_COUNT(parts), parts), device);
    if (entry->code)
        return entry->code;
    pl_bytes code = pl_cache_read(cx, &entry->key);
    if (!code.size) {
        code = backend->compile(cx, text, device->architecture, fastmath);
        pl_cache_write(&entry->key, code);
    }
    void *kernel = NULL;
    fail_if(cx, device->driver->load(device, code, PL_ENTRY_NAME, &kernel));
    return entry->code = kernel;
}
