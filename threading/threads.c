#include "threading/threads.h"

#include <omp.h>

#include "base/os.h"

typedef void layer_fn(int workers, pl_task *task, void *data);

static void run_openmp(int workers, pl_task *task, void *data)
{
#pragma omp parallel num_threads(workers)
    task(data, omp_get_thread_num());
}

static layer_fn *layer = run_openmp;
static int limit = 1;
static _Thread_local int count; /* 0 until this thread sets one */
static _Thread_local bool has_openmp_workers;

/* A child would wait for ever for the workers that it did not inherit, so they are stopped first. OpenMP starts them
 * again on demand. */
static void before_fork(void)
{
    if (has_openmp_workers)
        omp_pause_resource_all(omp_pause_hard);
    has_openmp_workers = false;
}

/* TBB cannot be restarted, so a child uses OpenMP. */
static void in_child(void)
{
    layer = run_openmp;
}

static void watch_forks(void)
{
    pl_os_on_fork(before_fork, NULL, in_child);
}

const char *pl_threads_configure(int most, const char *tbb_library)
{
    static pl_once once = PL_ONCE_INIT;
    pl_os_once(&once, watch_forks);
    limit = most;
    if (!tbb_library)
        return NULL;
    void *library = pl_os_load(tbb_library);
    layer_fn *found = library ? (layer_fn *)pl_os_symbol(library, "pl_tbb_run") : NULL;
    if (found)
        layer = found;
    return found ? NULL : pl_os_load_error();
}

const char *pl_threads_layer_name(void)
{
    return layer == run_openmp ? "omp" : "tbb";
}

int pl_threads_limit(void)
{
    return limit;
}

int pl_threads_count(void)
{
    return count ? count : limit;
}

void pl_threads_set_count(int threads)
{
    count = threads;
}

void pl_threads_run(int workers, pl_task *task, void *data)
{
    if (workers <= 1) {
        task(data, 0);
        return;
    }
    has_openmp_workers |= layer == run_openmp;
    layer(workers, task, data);
}

void pl_chunks_deal(pl_chunk_queue *queues, int workers, int64_t chunks)
{
    for (int k = 0; k < workers; k++) {
        atomic_init(&queues[k].next, chunks * k / workers);
        queues[k].end = chunks * (k + 1) / workers;
    }
}

int64_t pl_chunks_claim(pl_chunk_queue *queues, int workers, int *current)
{
    for (int tried = 0; tried < workers; tried++, *current = (*current + 1) % workers) {
        pl_chunk_queue *queue = &queues[*current];
        if (atomic_load_explicit(&queue->next, memory_order_relaxed) >= queue->end)
            continue;
        int64_t chunk = atomic_fetch_add_explicit(&queue->next, 1, memory_order_relaxed);
        if (chunk < queue->end)
            return chunk;
    }
    return -1;
}
