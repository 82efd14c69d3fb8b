/* One scheduler over two layers, OpenMP and TBB. A layer only starts the workers, which share out the work. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { PL_CACHE_LINE = 64 };

/* Worker 0 is the calling thread. A layer may start fewer workers than asked, so tasks must claim their work. */
typedef void pl_task(void *data, int worker);

/* `limit` is the most threads that any launch may use. `tbb_library` is the path of our TBB layer, or NULL for
 * OpenMP. Returns NULL, or why that library could not be loaded. */
const char *pl_threads_configure(int limit, const char *tbb_library);
const char *pl_threads_layer_name(void);
int pl_threads_limit(void);
/* The number of threads that launches from this thread may use. */
int pl_threads_count(void);
void pl_threads_set_count(int count);
/* Returns once all workers have finished the task. */
void pl_threads_run(int workers, pl_task *task, void *data);

/* Work stealing over chunks that are numbered from zero. Each worker has a queue of consecutive chunks, so a loop that
 * is run again finds its data in the same caches. A worker whose queue is empty takes from the next worker's. */
typedef struct {
    _Alignas(PL_CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} pl_chunk_queue;

void pl_chunks_deal(pl_chunk_queue *queues, int workers, int64_t chunks);
/* The next chunk, or -1 if none is left. `current` is the queue to try first, and starts as the worker's number. */
int64_t pl_chunks_claim(pl_chunk_queue *queues, int workers, int *current);
