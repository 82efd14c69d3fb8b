/* Folders and whole files, on POSIX systems. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os.h"

static void make_folders(const char *path)
{
    char parent[PATH_MAX];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        if (snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path) < PATH_MAX)
            mkdir(parent, S_IRWXU);
    mkdir(path, S_IRWXU);
}

bool pl_os_open_private_folder(const char *path, bool create, pl_folder *folder)
{
    if (create && *path && access(path, F_OK))
        make_folders(path);
    folder->handle = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->handle < 0)
        return false;
    struct stat status;
    if (!fstat(folder->handle, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return true;
    close(folder->handle);
    return false;
}

void pl_os_close_folder(pl_folder folder)
{
    close(folder.handle);
}

static void *read_whole(int file, size_t limit, size_t *bytes)
{
    struct stat status;
    if (fstat(file, &status) || !S_ISREG(status.st_mode) || (size_t)status.st_size >= limit)
        return NULL;
    *bytes = (size_t)status.st_size;
    void *data = pl_memory_alloc(*bytes);
    if (data && read(file, data, *bytes) == status.st_size) {
        futimens(file, NULL); /* many file systems keep no time of access, so the time of change stands for it */
        return data;
    }
    pl_memory_free(data);
    return NULL;
}

void *pl_os_read_file(pl_folder folder, const char *name, size_t limit, size_t *bytes)
{
    int file = openat(folder.handle, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK); /* it might be a pipe */
    if (file < 0)
        return NULL;
    void *data = read_whole(file, limit, bytes);
    close(file);
    return data;
}

void pl_os_replace_file(pl_folder folder, const char *name, const void *data, size_t bytes)
{
    char partial[NAME_MAX + 1];
    snprintf(partial, sizeof partial, "%s" PL_PARTIAL_SUFFIX "%d", name, (int)getpid());
    int file = openat(folder.handle, partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    bool whole = write(file, data, bytes) == (ssize_t)bytes;
    if (close(file) || !whole || renameat(folder.handle, partial, folder.handle, name))
        pl_os_remove_file(folder, partial);
}

bool pl_os_remove_file(pl_folder folder, const char *name)
{
    return unlinkat(folder.handle, name, 0) == 0;
}

void pl_os_list_folder(pl_folder folder, void (*visit)(void *data, const pl_file *file), void *data)
{
    int handle = openat(folder.handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC); /* the listing takes it over */
    DIR *entries = handle < 0 ? NULL : fdopendir(handle);
    if (!entries) {
        if (handle >= 0)
            close(handle);
        return;
    }
    time_t now = time(NULL);
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (!fstatat(folder.handle, entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
            visit(data, &(pl_file){entry->d_name, status.st_size, now - status.st_mtime});
    closedir(entries);
}

/* Gives an opened file its path, or closes it if it could not be prepared. */
static bool name_or_close(pl_memory_file *file, bool prepared)
{
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", file->handle);
    if (!prepared)
        pl_os_close_memory_file(file);
    return prepared;
}

bool pl_os_open_memory_file(const void *data, size_t bytes, pl_memory_file *file)
{
    *file = (pl_memory_file){memfd_create("parloop", MFD_CLOEXEC), -1};
    return file->handle >= 0 && name_or_close(file, write(file->handle, data, bytes) == (ssize_t)bytes);
}

bool pl_os_open_pipe(size_t room, pl_memory_file *file)
{
    int ends[2];
    if (room > INT_MAX || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return false;
    *file = (pl_memory_file){ends[1], ends[0]};
    return name_or_close(file, fcntl(file->handle, F_SETPIPE_SZ, (int)room) >= (int)room);
}

size_t pl_os_drain_pipe(const pl_memory_file *file, void *to, size_t room)
{
    size_t length = 0;
    for (ssize_t got; (got = read(file->read_end, (char *)to + length, room - length)) > 0;)
        length += (size_t)got;
    return length;
}

void pl_os_close_memory_file(const pl_memory_file *file)
{
    close(file->handle);
    if (file->read_end >= 0)
        close(file->read_end);
}
