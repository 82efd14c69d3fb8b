#include "threading/threads.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static void run_openmp(int workers, pl_task *task, void *data)
{
#pragma omp parallel num_threads(workers)
    task(data, omp_get_thread_num());
}

static pl_layer *layer = run_openmp;
static int limit = 1;
static _Thread_local int count;
static _Thread_local bool has_team;

/* A child would wait for ever for the threads that it did not inherit. OpenMP starts them again on demand. */
static void before_fork(void)
{
    if (has_team)
        omp_pause_resource_all(omp_pause_hard);
    has_team = false;
}

/* TBB cannot be restarted. */
static void in_child(void)
{
    layer = run_openmp;
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}

const char *pl_threads_configure(int most, const char *tbb_library)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    limit = most;
    if (!tbb_library)
        return NULL;
    void *library = dlopen(tbb_library, RTLD_NOW | RTLD_LOCAL);
    pl_layer *found = library ? (pl_layer *)dlsym(library, "pl_tbb_run") : NULL;
    if (found)
        layer = found;
    return found ? NULL : dlerror();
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
    has_team |= layer == run_openmp;
    layer(workers, task, data);
}

void pl_stretches_init(pl_stretch *stretches, int workers, int64_t pieces)
{
    for (int k = 0; k < workers; k++) {
        atomic_init(&stretches[k].next, pieces * k / workers);
        stretches[k].end = pieces * (k + 1) / workers;
    }
}

int64_t pl_stretches_claim(pl_stretch *stretches, int workers, int *current)
{
    for (int tried = 0; tried < workers; tried++, *current = (*current + 1) % workers) {
        pl_stretch *stretch = &stretches[*current];
        if (atomic_load_explicit(&stretch->next, memory_order_relaxed) >= stretch->end)
            continue;
        int64_t piece = atomic_fetch_add_explicit(&stretch->next, 1, memory_order_relaxed);
        if (piece < stretch->end)
            return piece;
    }
    return -1;
}

double pl_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
