/* The processor that host code is compiled for, in LLVM's terms. */
#pragma once
#include "lower/lower.h"

typedef struct {
    const char *triple, *name, *features;
    pl_machine machine;
    void *vector_math; /* the library, or NULL */
    const char *description;
} pl_processor;

const pl_processor *pl_host_processor(void);
