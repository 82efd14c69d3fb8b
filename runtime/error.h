/* The record in which compiled code leaves an error, on the host and on a device alike. */
#pragma once
#include "ir/types.h"

enum { PL_ERROR_SLOTS = 16 };

/* A site is a place in the program that can raise, numbered from zero. These errors belong to no site. */
enum {
    PL_FAILED_MEMORY = -1,
    PL_FAILED_HOST = -2, /* a callback failed, and the host holds the exception */
    PL_FAILED_RECURSION = -3,
    PL_FAILED_INTERNAL = -4,  /* the first value points to a message */
    PL_FAILED_CANCELLED = -5, /* a worker gave up, because an earlier iteration has failed */
    PL_FAILED_STACKS = -6,    /* there is no memory for the stacks of more threads */
};

typedef struct {
    int64_t site;
    int64_t taken;                  /* on a device, the first thread to set this fills in the rest */
    pl_slot values[PL_ERROR_SLOTS]; /* what the site's message needs */
} pl_error;
