#include "device/toolkit.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static const char *_Atomic folders = "";

/* An earlier text is never freed, since another thread may be reading it. */
void pl_toolkit_set_folders(const char *new_folders)
{
    const char *copy = pl_memory_copy_text(new_folders);
    if (copy)
        folders = copy;
}

static const char *next_folder(const char *folder)
{
    size_t length = strcspn(folder, "\n");
    return folder + length + (folder[length] != 0);
}

int pl_toolkit_folder_count(void)
{
    int count = 0;
    for (const char *folder = folders; *folder; folder = next_folder(folder))
        count++;
    return count;
}

const char *pl_toolkit_path(int number, const char *file, char path[PL_PATH_BYTES])
{
    const char *folder = folders;
    for (int k = 0; k < number; k++)
        folder = next_folder(folder);
    snprintf(path, PL_PATH_BYTES, "%.*s/%s", (int)strcspn(folder, "\n"), folder, file);
    return path;
}
