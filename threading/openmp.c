/* The OpenMP layer, and how it survives a fork.
 *
 * GNU OpenMP keeps a team of idle workers for each thread that has run a parallel region. A forked child inherits the
 * record of that team but not its workers, and its next region would wait for them for ever. So the team is stopped
 * before a fork, whichever library started it. The runtime starts another on demand.
 *
 * That is impossible if the runtime is older than OpenMP 5, as the one that PyTorch 2.6 loads is, or if the fork came
 * before parloop was imported. The child's main thread has then *lost* its team. It hands its regions to the *relay*: a
 * new thread, which gets a team of its own. */
#include "threading/openmp.h"

#include <omp.h>

#include "base/os.h"

static int (*pause_runtime)(omp_pause_resource_t); /* NULL in an old runtime */
static bool main_team_is_lost;
static _Thread_local bool team_is_stopped; /* for the fork that this thread is making */

/* Only the main thread hands it work. */
static struct {
    bool is_started, is_busy;
    pl_semaphore asked, done;
    int workers;
    pl_task *task;
    void *data;
} relay;

void pl_openmp_run(int workers, pl_task *task, void *data)
{
#pragma omp parallel num_threads(workers)
    task(data, omp_get_thread_num());
}

bool pl_openmp_team_is_lost(void)
{
    return main_team_is_lost && pl_os_is_main_thread();
}

/* The pause is soft because LLVM's runtime, which conda installs under GNU's name, deadlocks in a fork after a hard
 * one. GNU's treats both alike. */
static void before_fork(void)
{
    team_is_stopped = !pl_openmp_team_is_lost() && pause_runtime && pause_runtime(omp_pause_soft) == 0;
}

static void in_child(void)
{
    main_team_is_lost = !team_is_stopped;
    relay.is_started = relay.is_busy = false;
}

void pl_openmp_start(void)
{
    const void *runtime = (const void *)omp_get_max_threads;
    pause_runtime = (int (*)(omp_pause_resource_t))pl_os_symbol_beside(runtime, "omp_pause_resource_all");
    main_team_is_lost = pl_os_was_loaded_before_us(runtime) && pl_os_is_forked_child();
    omp_get_max_threads(); /* LLVM's runtime starts here, so in a fork it takes its locks after ours */
    pl_os_on_fork(before_fork, NULL, in_child);
}

/* The main thread is worker 0, so the relay's team has the numbers from 1. */
static void run_relayed(__attribute__((unused)) void *nothing, int member)
{
    relay.task(relay.data, member + 1);
}

static void *serve_main_thread(__attribute__((unused)) void *nothing)
{
    for (;;) {
        pl_os_semaphore_wait(&relay.asked);
        pl_openmp_run(relay.workers - 1, run_relayed, NULL);
        pl_os_semaphore_post(&relay.done);
    }
    return NULL;
}

bool pl_openmp_start_relay(void)
{
    if (!relay.is_started) {
        pl_os_semaphore_init(&relay.asked);
        pl_os_semaphore_init(&relay.done);
        relay.is_started = pl_os_start_thread(serve_main_thread, NULL);
    }
    return relay.is_started;
}

void pl_openmp_run_by_relay(int workers, pl_task *task, void *data)
{
    if (relay.is_busy) { /* a signal handler has made a call within a call */
        task(data, 0);
        return;
    }
    relay.is_busy = true;
    relay.workers = workers;
    relay.task = task;
    relay.data = data;
    pl_os_semaphore_post(&relay.asked);
    task(data, 0);
    pl_os_semaphore_wait(&relay.done);
    relay.is_busy = false;
}

int pl_openmp_thread_setting(void)
{
    return omp_get_max_threads();
}

int pl_openmp_processors(void)
{
    return omp_get_num_procs();
}
