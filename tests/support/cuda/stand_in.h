/* A stand-in for an NVIDIA GPU that runs our kernels on the host. tests/support/stand_in.py builds it.
 *
 * nvvm.c plays libNVVM: it compiles a kernel's text into a shared library for the host. driver.c plays libcuda, and
 * threads.c runs the kernel's threads for it. cublas.c plays cuBLAS. All abort on misuse that a real GPU might let
 * pass. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "stand-in GPU: %s: %s does not hold\n", __func__, #condition), abort()))

/* What the stand-in's compiler gives: this line, any PTX, a zero byte, and then the library, of so many bytes. */
#define MODULE_HEADER "// stand-in module of %zu bytes\n"
/* The library has this before the kernel's name on a function that takes the parameters as cuLaunchKernel does. */
#define ENTRY_PREFIX "stand_in_run_"
typedef void kernel_fn(void **parameters);

enum { MAX_GROUP_SIZE = 1024, MAX_SHARED_BYTES = 48 << 10 };
/* What undefined memory and values are filled with. */
enum { GARBAGE = 0xa5 };

typedef struct {
    kernel_fn *kernel;
    void **parameters;
    unsigned groups, group_size, shared_bytes, lanes;
} grid;

/* threads.c. Returns once all threads have ended. */
void run_grid(const grid *g);
/* Memory that ends at a page which cannot be touched, so that running over its end is a crash. */
char *map_guarded(size_t bytes);
void unmap_guarded(char *memory, size_t bytes);
