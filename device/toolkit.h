/* Where to look for a vendor's compiler and libraries, which are installed apart from its driver. */
#pragma once

enum { PL_PATH_BYTES = 4096 };

/* The folders are separated by newlines, in order of preference. */
void pl_toolkit_set_folders(const char *folders);
int pl_toolkit_folder_count(void);
/* Writes the path of `file` within one of the folders, and returns it. */
const char *pl_toolkit_path(int folder, const char *file, char path[PL_PATH_BYTES]);
