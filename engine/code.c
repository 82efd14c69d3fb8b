/* Machine code by content. The key is a digest of the text that LLVM or libNVVM would be given, so whatever changes
 * the code changes the key: a helper in another file, a frozen global, an option, the machine. */
#include <search.h>
#include <string.h>

#include "base/memory.h"
#include "base/os.h"
#include "engine/internal.h"

typedef struct {
    pl_key key;
    void *code;
} loaded;

static void *table;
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

static int compare(const void *a, const void *b)
{
    return strcmp(((const loaded *)a)->key.hex, ((const loaded *)b)->key.hex);
}

/* Made before the code is loaded, since loading cannot be undone or repeated. */
static loaded *entry_for(pl_ctx *cx, pl_key key)
{
    loaded *const *found = tfind(&(loaded){key}, &table, compare);
    if (found)
        return *found;
    loaded *entry = pl_memory_alloc(sizeof *entry);
    if (entry)
        *entry = (loaded){key, NULL};
    if (!entry || !tsearch(entry, &table, compare)) {
        pl_memory_free(entry);
        pl_fail_memory(cx);
    }
    return entry;
}

pl_entry *pl_code_for_host(pl_ctx *cx, const char *text, pl_effort effort)
{
    const char *parts[] = {pl_host_description(), pl_format(cx, "%d", effort), text};
    loaded *entry = entry_for(cx, pl_cache_key(PL_COUNT(parts), parts));
    if (entry->code)
        return (pl_entry *)entry->code;
    const char *name = pl_format(cx, "parloop_%s", entry->key.hex);
    pl_bytes object = pl_cache_read(cx, &entry->key);
    if (!object.size) {
        object = pl_host_compile(cx, text, name, effort, false);
        pl_cache_write(&entry->key, object);
    }
    entry->code = (void *)pl_host_load(cx, object, name);
    return (pl_entry *)entry->code;
}

void *pl_code_for_device(pl_ctx *cx, const char *text, int fastmath)
{
    const pl_device *device;
    const char *compiler, *why = pl_device_open(&device);
    why = why ? why : pl_device_compiler_open(&compiler);
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
    const char *parts[] = {compiler, pl_format(cx, "%d %d", device->architecture, fastmath), text};
    loaded *entry = entry_for(cx, pl_cache_key(PL_COUNT(parts), parts));
    if (entry->code)
        return entry->code;
    const char *code = pl_cache_read(cx, &entry->key).data;
    if (!code) {
        code = pl_device_compile(cx, text, device->architecture, fastmath);
        pl_cache_write(&entry->key, (pl_bytes){code, strlen(code)});
    }
    void *kernel = NULL;
    why = pl_device_load(code, PL_ENTRY_NAME, &kernel);
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
    return entry->code = kernel;
}
