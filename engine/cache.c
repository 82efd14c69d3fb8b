/* The disk cache: one file for each piece of code, named by its key.
 *
 * A file is a digest of its key and contents, then the contents, so a truncated, damaged or misplaced one is never
 * used. Files appear by renaming, which is safe among many processes. The cache is only ever an aid: whatever goes
 * wrong here, the code is simply compiled. It holds machine code, so a folder that others can write is not used. */
#include <dirent.h>
#include <fcntl.h>
#include <llvm-c/blake3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "engine/internal.h"

enum { MAX_CACHE_BYTES = 256 << 20, MAX_ENTRY_BYTES = 64 << 20, SWEEP_ONE_IN = 64, BLOCK = 4096 };

static char *folder, *version;

void pl_cache_configure(const char *new_folder, const char *new_version)
{
    pl_memory_free(folder);
    pl_memory_free(version);
    folder = new_folder ? pl_memory_copy_text(new_folder) : NULL;
    version = pl_memory_copy_text(new_version);
}

pl_key pl_cache_key(int count, const char *const *parts)
{
    llvm_blake3_hasher hasher;
    uint8_t digest[PL_DIGEST_BYTES];
    pl_key key;
    llvm_blake3_hasher_init(&hasher);
    for (int k = -1; k < count; k++) {
        const char *part = k >= 0 ? parts[k] : version ? version : "";
        llvm_blake3_hasher_update(&hasher, part, strlen(part) + 1);
    }
    llvm_blake3_hasher_finalize(&hasher, digest, sizeof digest);
    for (size_t k = 0; k < sizeof digest; k++)
        snprintf(key.hex + 2 * k, 3, "%02x", digest[k]);
    return key;
}

static void seal(const pl_key *key, pl_bytes bytes, uint8_t *digest)
{
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, key->hex, sizeof key->hex);
    llvm_blake3_hasher_update(&hasher, bytes.data, bytes.size);
    llvm_blake3_hasher_finalize(&hasher, digest, PL_DIGEST_BYTES);
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

static int open_folder(bool create)
{
    if (!folder || !*folder)
        return -1;
    if (create && access(folder, F_OK))
        make_folders(folder);
    int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (directory < 0 ||
        (!fstat(directory, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return directory;
    close(directory);
    return -1;
}

pl_bytes pl_cache_read(pl_ctx *cx, const pl_key *key)
{
    int directory = open_folder(false);
    int file = directory < 0 ? -1 : openat(directory, key->hex, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    pl_bytes bytes = {0};
    if (file >= 0 && !fstat(file, &status) && status.st_size > PL_DIGEST_BYTES && status.st_size < MAX_ENTRY_BYTES) {
        uint8_t *whole = pl_memory_alloc((size_t)status.st_size), digest[PL_DIGEST_BYTES];
        if (whole && read(file, whole, (size_t)status.st_size) == status.st_size) {
            pl_bytes contents = {whole + PL_DIGEST_BYTES, (size_t)status.st_size - PL_DIGEST_BYTES};
            seal(key, contents, digest);
            bytes.data = memcmp(digest, whole, sizeof digest) ? NULL : pl_try_copy(cx, contents.data, contents.size);
            bytes.size = bytes.data ? contents.size : 0;
            futimens(file, NULL); /* recently used */
        }
        pl_memory_free(whole);
    }
    if (file >= 0)
        close(file);
    if (directory >= 0)
        close(directory);
    return bytes;
}

static bool is_ours(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");
    return digits == 2 * (size_t)PL_DIGEST_BYTES && (!name[digits] || !strncmp(name + digits, ".part", 5));
}

/* Removes our files that were last used before `cutoff`. Returns the size and the oldest time of the rest. */
static int64_t sweep(DIR *entries, time_t cutoff, time_t *oldest)
{
    int64_t total = 0;
    *oldest = time(NULL);
    rewinddir(entries);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct stat status;
        if (!is_ours(entry->d_name) || fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        if (status.st_mtime < cutoff && !unlinkat(dirfd(entries), entry->d_name, 0))
            continue;
        total += status.st_size + BLOCK;
        *oldest = PL_MIN(*oldest, status.st_mtime);
    }
    return total;
}

static void keep_small(int directory)
{
    DIR *entries = fdopendir(directory);
    time_t cutoff = 0, oldest;
    for (int round = 0; entries && round < 24 && sweep(entries, cutoff, &oldest) > MAX_CACHE_BYTES; round++)
        cutoff = oldest + (time(NULL) - oldest) / 3 + 1;
    if (entries)
        closedir(entries);
    else
        close(directory);
}

/* Listing the folder costs more than a write, so only some writes do it: those whose key says so. */
static bool is_time_to_sweep(const pl_key *key)
{
    char digits[] = {key->hex[0], key->hex[1], 0};
    return strtol(digits, NULL, 16) % SWEEP_ONE_IN == 0 || getenv("PARLOOP_TEST_SWEEP");
}

void pl_cache_write(const pl_key *key, pl_bytes bytes)
{
    int directory = open_folder(true);
    if (directory < 0)
        return;
    char partial[sizeof key->hex + 32];
    uint8_t digest[PL_DIGEST_BYTES];
    snprintf(partial, sizeof partial, "%s.part%d", key->hex, (int)getpid());
    seal(key, bytes, digest);
    int file = openat(directory, partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    bool whole = file >= 0 && write(file, digest, sizeof digest) == sizeof digest &&
                 write(file, bytes.data, bytes.size) == (ssize_t)bytes.size;
    if (file >= 0 && (close(file) || !whole || renameat(directory, partial, directory, key->hex)))
        unlinkat(directory, partial, 0);
    if (is_time_to_sweep(key))
        keep_small(directory);
    else
        close(directory);
}
