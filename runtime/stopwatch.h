/* Where a call's time goes.
 *
 * At each moment the calling thread is in one *account*: a kernel, a loop outside the kernels, copying, and so on.
 * Entering another adds the time that has passed to the one that is left. Reading the clock costs as much as a tenth of
 * a brief call, so the stopwatch starts only once something may take long. Until then, entering is one store. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* A program's kernels have the accounts from PL_ACCOUNT_FIRST_KERNEL on, and its host loops those after them. */
enum {
    PL_ACCOUNT_OTHER,
    PL_ACCOUNT_COMPILING, /* variants of kernels, and starting a device */
    PL_ACCOUNT_COPYING,   /* to or from a device */
    PL_ACCOUNT_WAITING,   /* for kernels that were queued on a device */
    PL_ACCOUNT_FIRST_KERNEL,
};

typedef struct {
    double seconds;
    double device_work; /* the estimates of a kernel's launches on a device */
    int64_t count;      /* a kernel's launches, or a host loop's iterations if they are known */
} pl_account;

/* One stay in an account, in the seconds of pl_os_seconds. */
typedef struct {
    double start, end;
    int64_t account;
} pl_span;

enum { PL_MAX_SPANS = 4096 };

/* The host sets the first three members. Without accounts, it never starts. */
typedef struct {
    pl_account *accounts; /* cleared when it starts */
    pl_span *spans;       /* while a profile is recorded, room for the call's first PL_MAX_SPANS; else NULL */
    int account_count, span_count, current;
    bool is_running;
    double since;
} pl_stopwatch;

/* Does nothing if it is running. */
void pl_stopwatch_start(pl_stopwatch *watch);
/* Adds the time since the last reading to the current account. It must be running. */
void pl_stopwatch_read(pl_stopwatch *watch);

/* Returns the account that was left. */
static inline int pl_stopwatch_enter(pl_stopwatch *watch, int account)
{
    int left = watch->current;
    if (watch->is_running)
        pl_stopwatch_read(watch);
    watch->current = account;
    return left;
}

/* The same for something that is slow enough to start it. */
static inline int pl_stopwatch_enter_slow(pl_stopwatch *watch, int account)
{
    int left = pl_stopwatch_enter(watch, account);
    pl_stopwatch_start(watch);
    return left;
}
