/* One scheduler over two layers, OpenMP and TBB. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Worker 0 is the calling thread. A layer may start fewer workers than asked, so tasks must claim their work. */
typedef void pl_task(void *data, int worker);
typedef void pl_layer(int workers, pl_task *task, void *data);

/* `tbb_library` is the path of our TBB layer, or NULL for OpenMP. Returns NULL, or why that failed. */
const char *pl_threads_configure(int limit, const char *tbb_library);
const char *pl_threads_layer_name(void);
int pl_threads_limit(void);
/* The number of threads that launches from this thread may use. */
int pl_threads_count(void);
void pl_threads_set_count(int count);
void pl_threads_run(int workers, pl_task *task, void *data);

/* Pieces of work numbered from zero. Each worker starts on a stretch of its own, which keeps repeated loops in the
 * same caches, and then helps with the others'. */
typedef struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} pl_stretch;

void pl_stretches_init(pl_stretch *stretches, int workers, int64_t pieces);
/* The next piece, or -1. `current` starts as the worker's number. */
int64_t pl_stretches_claim(pl_stretch *stretches, int workers, int *current);

double pl_seconds(void);
