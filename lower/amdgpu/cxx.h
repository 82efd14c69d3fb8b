/* What LLVM and lld offer only to C++. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of an architecture's instruction set: 9006 for gfx906, and 9010 for gfx90a. 0 if LLVM does not know it.
 */
int pl_amdgpu_version(const char *architecture);

/* Links an object file into a shared one. On failure, `message` has as much of the linker's as fits. */
bool pl_amdgpu_link(const char *from, const char *to, char *message, size_t room);

#ifdef __cplusplus
}
#endif
