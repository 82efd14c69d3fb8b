/* The disk cache: one file for each compiled module, named by its key.
 *
 * A file is a seal (a digest of its key and contents), then the contents, so a truncated, damaged or misplaced one is
 * never used. Files appear whole, which is safe among many processes. The cache is only ever an aid: whatever goes
 * wrong here, the code is simply compiled. It holds machine code, so a folder that others can write is not used. */
#include <llvm-c/blake3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/os.h"
#include "engine/internal.h"

enum {
    MAX_CACHE_BYTES = 256 << 20,
    MAX_ENTRY_BYTES = 64 << 20,
    FILE_OVERHEAD_BYTES = 4096, /* a block of the file system */
    SWEEP_ONE_IN = 64,          /* writes */
    MAX_SWEEP_ROUNDS = 24,
    SEAL_BYTES = PL_DIGEST_BYTES,
};

static char *path, *version;

void pl_cache_configure(const char *folder, const char *new_version)
{
    pl_memory_free(path);
    pl_memory_free(version);
    path = folder ? pl_memory_copy_text(folder) : NULL;
    version = pl_memory_copy_text(new_version);
}

/* With its final zero, so that ("ab", "c") and ("a", "bc") differ. */
static void digest_text(llvm_blake3_hasher *hasher, const char *text)
{
    llvm_blake3_hasher_update(hasher, text, strlen(text) + 1);
}

pl_key pl_cache_key(int count, const char *const *parts)
{
    llvm_blake3_hasher hasher;
    uint8_t digest[PL_DIGEST_BYTES];
    pl_key key;
    llvm_blake3_hasher_init(&hasher);
    digest_text(&hasher, version ?: "");
    for (int k = 0; k < count; k++)
        digest_text(&hasher, parts[k]);
    llvm_blake3_hasher_finalize(&hasher, digest, sizeof digest);
    for (size_t k = 0; k < sizeof digest; k++)
        snprintf(key.hex + 2 * k, sizeof key.hex - 2 * k, "%02x", digest[k]);
    return key;
}

static void make_seal(const pl_key *key, pl_bytes contents, uint8_t *seal)
{
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    digest_text(&hasher, key->hex);
    llvm_blake3_hasher_update(&hasher, contents.data, contents.size);
    llvm_blake3_hasher_finalize(&hasher, seal, SEAL_BYTES);
}

/* A copy of a file's contents in the arena. It is empty if the seal is wrong or memory has run out. */
static pl_bytes unseal(pl_ctx *cx, const pl_key *key, const uint8_t *file, size_t bytes)
{
    if (bytes <= SEAL_BYTES)
        return (pl_bytes){0};
    uint8_t seal[SEAL_BYTES];
    pl_bytes contents = {file + SEAL_BYTES, bytes - SEAL_BYTES};
    make_seal(key, contents, seal);
    contents.data = memcmp(seal, file, SEAL_BYTES) == 0 ? pl_try_copy(cx, contents.data, contents.size) : NULL;
    return contents.data ? contents : (pl_bytes){0};
}

pl_bytes pl_cache_read(pl_ctx *cx, const pl_key *key)
{
    pl_folder folder;
    if (!path || !pl_os_open_private_folder(path, false, &folder))
        return (pl_bytes){0};
    size_t bytes;
    uint8_t *file = pl_os_read_file(folder, key->hex, MAX_ENTRY_BYTES, &bytes);
    pl_os_close_folder(folder);
    pl_bytes contents = file ? unseal(cx, key, file, bytes) : (pl_bytes){0};
    pl_memory_free(file);
    return contents;
}

static bool is_ours(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");
    const char *rest = name + digits;
    return digits == 2 * (size_t)PL_DIGEST_BYTES &&
           (!*rest || strncmp(rest, PL_PARTIAL_SUFFIX, strlen(PL_PARTIAL_SUFFIX)) == 0);
}

/* One pass over the folder. It removes our files that are older than `max_age`, and measures the rest. */
typedef struct {
    pl_folder folder;
    int64_t max_age, bytes, oldest;
} sweep;

static void sweep_file(void *data, const pl_file *file)
{
    sweep *s = data;
    if (!is_ours(file->name) || (file->age > s->max_age && pl_os_remove_file(s->folder, file->name)))
        return;
    s->bytes += file->bytes + FILE_OVERHEAD_BYTES;
    s->oldest = PL_MAX(s->oldest, file->age);
}

/* The first round only measures. Each further one removes the oldest third of the span of ages. */
static void keep_small(pl_folder folder)
{
    int64_t max_age = INT64_MAX;
    for (int round = 0; round < MAX_SWEEP_ROUNDS; round++) {
        sweep s = {folder, max_age};
        pl_os_list_folder(folder, sweep_file, &s);
        if (s.bytes <= MAX_CACHE_BYTES)
            return;
        max_age = s.oldest - s.oldest / 3 - 1;
    }
}

/* Listing the folder costs more than a write, so only some writes do it. The key's first byte is as good as a random
 * number, and needs no count that short-lived processes would have to share. */
static bool is_time_to_sweep(const pl_key *key)
{
    char digits[] = {key->hex[0], key->hex[1], 0};
    return strtol(digits, NULL, 16) % SWEEP_ONE_IN == 0;
}

void pl_cache_write(const pl_key *key, pl_bytes contents)
{
    pl_folder folder;
    if (!path || !pl_os_open_private_folder(path, true, &folder))
        return;
    uint8_t *file = pl_memory_alloc(SEAL_BYTES + contents.size);
    if (file) {
        make_seal(key, contents, file);
        memcpy(file + SEAL_BYTES, contents.data, contents.size);
        pl_os_replace_file(folder, key->hex, file, SEAL_BYTES + contents.size);
    }
    pl_memory_free(file);
    if (is_time_to_sweep(key))
        keep_small(folder);
    pl_os_close_folder(folder);
}
