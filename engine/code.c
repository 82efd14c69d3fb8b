/* Machine code by content. The key is a digest of the text that LLVM or a device's compiler would be given, so whatever
 * changes the code changes the key: a helper in another file, a constant global, an option, the machine. Code is looked
 * for among what this process has loaded, then in the disk cache, and only then compiled.
 *
 * The host's code counts its users, and is unloaded soon after the last has gone. A device's code stays loaded. */
#include <search.h>
#include <string.h>

#include "base/memory.h"
#include "base/os.h"
#include "engine/internal.h"

struct pl_code {
    pl_key key;
    const pl_device *device; /* NULL for the host */
    pl_host_code host;       /* its entry is NULL until it is loaded */
    void *_Atomic kernel;    /* the same for a device */
    int users;
};

/* The code that was last given up stays loaded, since a notebook's cell or a factory of closures soon wants it again.
 */
enum { MAX_SPARE = 64 };
static pl_code *spare[MAX_SPARE]; /* each counts as a user */
static unsigned spare_turn;

/* A compiler needs at most about this much memory for each byte of its text. */
enum { ROOM_PER_BYTE = 200 };

bool pl_code_is_named;

static void *table; /* a search tree of pl_code */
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
    const pl_code *a = x, *b = y;
    if (a->device != b->device)
        return (uintptr_t)a->device < (uintptr_t)b->device ? -1 : 1;
    return strcmp(a->key.hex, b->key.hex);
}

/* An entry is made before its code is loaded, since loading cannot be undone or repeated. */
static pl_code *entry_for(pl_ctx *cx, pl_key key, const pl_device *device)
{
    pl_code wanted = {key, device}, *const *found = tfind(&wanted, &table, compare);
    if (found)
        return *found;
    pl_code *entry = pl_memory_alloc(sizeof *entry);
    if (entry)
        *entry = wanted;
    if (!entry || !tsearch(entry, &table, compare)) {
        pl_memory_free(entry);
        pl_fail_memory(cx);
    }
    return entry;
}

pl_entry *pl_code_for_host(pl_ctx *cx, const char *text, pl_effort effort, const char *title, pl_code **held)
{
    const char *parts[] = {pl_host_description(), pl_format(cx, "%d", effort), text};
    pl_code *entry = entry_for(cx, pl_cache_key(PL_COUNT(parts), parts), NULL);
    if (!entry->host.entry) {
        const char *name = pl_format(cx, "parloop_%s", entry->key.hex); /* all modules share one namespace */
        pl_bytes object = pl_cache_read(cx, &entry->key);
        pl_need_room(cx, object.size ? 0 : ROOM_PER_BYTE * strlen(text));
        if (!object.size) {
            object = pl_host_compile(cx, text, name, effort, false);
            pl_cache_write(&entry->key, object);
        }
        entry->host = pl_host_load(cx, object, name);
        if (pl_code_is_named) {
            pl_host_name_code(entry->host, object, name, title);
            entry->users++; /* for good, as perf could not tell two pieces of code at one address apart */
        }
    }
    entry->users++;
    *held = entry;
    return entry->host.entry;
}

void pl_code_release(pl_code *code)
{
    if (!code)
        return;
    if (code->users > 1) {
        code->users--;
        return;
    }
    pl_code *oldest = spare[spare_turn % MAX_SPARE];
    spare[spare_turn++ % MAX_SPARE] = code;
    if (oldest && --oldest->users == 0) {
        pl_host_unload(oldest->host);
        tdelete(oldest, &table, compare);
        pl_memory_free(oldest);
    }
}

static void fail_if(pl_ctx *cx, const char *why)
{
    if (why)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "%s", why);
}

/* A driver may fork while it compiles, and a fork takes our lock. So that is let go meanwhile, which also lets other
 * threads compile for other devices. */
static const char *load_on_device(pl_device *device, pl_bytes code, pl_code *entry)
{
    void *kernel = NULL;
    pl_code_unlock();
    pl_os_lock(&device->load_lock);
    const char *why = entry->kernel ? NULL : device->driver->load(device, code, PL_ENTRY_NAME, &kernel);
    if (!why && kernel)
        entry->kernel = kernel;
    pl_os_unlock(&device->load_lock);
    pl_code_lock();
    return why;
}

void *pl_code_for_device(pl_ctx *cx, pl_device *device, const char *text, int fastmath)
{
    const pl_backend *backend = pl_backend_for(device);
    const char *compiler = NULL;
    fail_if(cx, backend->open(device, &compiler));
    const char *parts[] = {compiler, pl_format(cx, "%s %d", device->architecture, fastmath), text};
    pl_code *entry = entry_for(cx, pl_cache_key(PL_COUNT(parts), parts), device);
    if (entry->kernel)
        return entry->kernel;
    pl_bytes code = pl_cache_read(cx, &entry->key);
    if (!code.size) {
        pl_need_room(cx, ROOM_PER_BYTE * strlen(text));
        code = backend->compile(cx, text, device, fastmath, false);
        pl_cache_write(&entry->key, code);
    }
    fail_if(cx, load_on_device(device, code, entry));
    return entry->kernel;
}
