/* The processor that host code is compiled for, in LLVM's terms. */
#pragma once
#include "lower/lower.h"

typedef struct {
    const char *triple, *name, *features;
    pl_machine machine;
    const char *description;
} pl_processor;

const pl_processor *pl_host_processor(void);

/* vector_math.c */
/* NULL if no library has a sound version of it. */
void *pl_host_vector_function(const char *symbol);
const char *pl_host_vector_libraries(void);
