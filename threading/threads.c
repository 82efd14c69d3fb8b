#include "threading/threads.h"

#include "base/context.h"
#include "base/os.h"
#include "threading/openmp.h"

typedef void layer_fn(int workers, pl_task *task, void *data);

static layer_fn *tbb; /* NULL unless it is the layer in use */
static pl_thread_settings settings = {.limit = 1, .usual = 1};
static _Thread_local int own_count;  /* 0 until this thread sets one */
static _Thread_local int overridden; /* OpenMP's setting when it did */

/* Held while threads are started, so that two launches do not count on the same room for them. */
static pl_mutex start_lock = PL_MUTEX_INIT;
static _Thread_local int team_size; /* that of this thread's last OpenMP region */
static _Atomic bool tbb_is_started;

static void take_start_lock(void)
{
    pl_os_lock(&start_lock);
}

static void in_parent(void)
{
    team_size = 0; /* the fork has stopped the team */
    pl_os_unlock(&start_lock);
}

static void in_child(void)
{
    tbb = NULL; /* it cannot be restarted */
    in_parent();
}

static void start(void)
{
    pl_openmp_start();
    pl_os_on_fork(take_start_lock, in_parent, in_child);
}

const char *pl_threads_configure(pl_thread_settings given)
{
    static pl_once once = PL_ONCE_INIT;
    pl_os_once(&once, start);
    settings = given;
    if (!given.tbb_library)
        return NULL;
    void *library = pl_os_load(given.tbb_library);
    tbb = library ? (layer_fn *)pl_os_symbol(library, "pl_tbb_run") : NULL;
    return tbb ? NULL : pl_os_load_error();
}

const char *pl_threads_layer_name(void)
{
    return tbb ? "tbb" : "omp";
}

int pl_threads_processors(void)
{
    return pl_openmp_processors();
}

int pl_threads_limit(void)
{
    return settings.limit;
}

/* OpenMP's setting lowers the count only if the program has changed it, and not yet overridden it. */
int pl_threads_count(void)
{
    int count = own_count ?: settings.usual, openmp = pl_openmp_thread_setting();
    return openmp == settings.openmp_default || openmp == overridden ? count : PL_MIN(count, openmp);
}

void pl_threads_set_count(int count)
{
    own_count = count;
    overridden = pl_openmp_thread_setting();
}

void pl_threads_suggest_count(int count)
{
    own_count = own_count ?: PL_MIN(count, settings.usual);
}

static void do_nothing(__attribute__((unused)) void *data, __attribute__((unused)) int worker)
{
}

/* Both layers end the process if they cannot start a thread. So as many threads as a layer is about to add are first
 * started and stopped here, where failure does no harm. The layer then starts its own at once, and keeps them. */
static bool add_threads(layer_fn *layer, int workers, int added)
{
    take_start_lock();
    bool has_room = pl_os_can_start_threads(added, settings.stack_bytes) &&
                    (layer != pl_openmp_run_by_relay || pl_openmp_start_relay());
    if (has_room)
        layer(workers, do_nothing, NULL);
    pl_os_unlock(&start_lock);
    return has_room;
}

/* TBB has one pool for the process, with a thread for each processor. */
static bool prepare_tbb(int workers)
{
    if (!tbb_is_started && add_threads(tbb, workers, pl_threads_processors() - 1))
        tbb_is_started = true;
    return tbb_is_started;
}

/* GNU OpenMP ends the workers that a region does not use, so a larger region starts some again. */
static bool prepare_openmp(layer_fn *layer, int workers)
{
    if (workers > team_size && !add_threads(layer, workers, workers - PL_MAX(team_size, 1)))
        return false;
    team_size = workers;
    return true;
}

bool pl_threads_run(int workers, pl_task *task, void *data)
{
    if (workers <= 1) {
        task(data, 0);
        return true;
    }
    layer_fn *layer = tbb ?: pl_openmp_team_is_lost() ? pl_openmp_run_by_relay : pl_openmp_run;
    if (!(tbb ? prepare_tbb(workers) : prepare_openmp(layer, workers)))
        return false;
    layer(workers, task, data);
    return true;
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
