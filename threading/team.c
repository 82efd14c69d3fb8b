/* An OpenMP region ends only when all its threads have passed through it, and on a busy machine a thread may wait
 * milliseconds for a core. So a launch is not a region. A thread of our own opens one region, which lasts as long as
 * the team, and its members *join* each job if they are in time. The caller waits only for those that have joined.
 *
 * The caller itself never enters a region. So a fork cannot leave it waiting for threads that are gone, whichever other
 * libraries use the same OpenMP runtime. */
#include "threading/team.h"

#include <omp.h>
#include <stdlib.h>

#include "base/os.h"

/* An idle worker spins, and offers its core to others between spins. After this long it sleeps. */
static const double IDLE_SECONDS = 1e-3;
/* A worker that shares its core will lose it at some point. Between jobs that holds nobody up, so it offers it there.
 */
static const double SECONDS_BETWEEN_OFFERS = 5e-4;
enum { SPINS_BETWEEN_OFFERS = 200 };
/* Waking a thread takes a system call, so each worker wakes only so many others. */
enum { WAKES = 4 };
/* The bit of `members` that lets workers join. */
enum { OPEN = 1 << 30 };

typedef struct {
    _Alignas(PL_CACHE_LINE) _Atomic bool is_asleep;
    pl_semaphore alarm;
} sleeper;

typedef struct {
    int64_t number;
    int workers;
    pl_task *task;
    void *data;
} job;

typedef struct {
    _Alignas(PL_CACHE_LINE) _Atomic int64_t announced; /* the number of the latest job */
    _Atomic int wanted;                                /* its workers, for those that have not joined it */
    _Atomic bool is_dismissed;
    _Alignas(PL_CACHE_LINE) _Atomic int members; /* how many have joined, and OPEN */
    job job;                                     /* changes only while it is closed and has no members */
    int size;
    pl_semaphore started;
    _Atomic int owners; /* the caller and the region; the last to leave frees the team */
    sleeper sleepers[]; /* by worker */
} team;

static _Thread_local team *own;
static _Thread_local bool is_at_work;

static void wake(team *t, int worker)
{
    sleeper *s = &t->sleepers[worker];
    if (s->is_asleep && atomic_exchange(&s->is_asleep, false))
        pl_os_semaphore_post(&s->alarm);
}

static void wake_next(team *t, int worker, int workers)
{
    for (int next = WAKES * worker + 1; next <= WAKES * worker + WAKES && next < workers; next++)
        wake(t, next);
}

static bool has_news(const team *t, int worker, int64_t done)
{
    return (t->announced > done && worker < t->wanted) || t->is_dismissed;
}

/* The flag is set before the last look, so whoever announces a job after that look sees the flag. */
static void sleep_until_news(team *t, int worker, int64_t done)
{
    sleeper *s = &t->sleepers[worker];
    s->is_asleep = true;
    if (!has_news(t, worker, done) || !atomic_exchange(&s->is_asleep, false))
        pl_os_semaphore_wait(&s->alarm);
}

static void wait_for_news(team *t, int worker, int64_t done, double *last_offer)
{
    double start = pl_os_seconds();
    bool offers = start - *last_offer > SECONDS_BETWEEN_OFFERS;
    for (;; offers = true) {
        if (offers) {
            pl_os_yield();
            *last_offer = pl_os_seconds();
        }
        for (int spin = 0; spin < SPINS_BETWEEN_OFFERS; spin++, pl_os_pause())
            if (has_news(t, worker, done))
                return;
        if (*last_offer - start > IDLE_SECONDS)
            sleep_until_news(t, worker, done);
    }
}

/* Returns the number of the last job that this worker has done or missed. */
static int64_t join(team *t, int worker, int64_t done)
{
    int64_t number = t->announced;
    wake_next(t, worker, t->wanted);
    if (atomic_fetch_add(&t->members, 1) & OPEN) {
        number = t->job.number;
        if (number > done && worker < t->job.workers)
            t->job.task(t->job.data, worker);
    }
    atomic_fetch_sub(&t->members, 1);
    return number;
}

static void serve(team *t, int worker)
{
    double last_offer = 0;
    is_at_work = true;
    for (int64_t done = 0; !t->is_dismissed; done = join(t, worker, done))
        wait_for_news(t, worker, done, &last_offer);
}

static void leave(team *t)
{
    if (atomic_fetch_sub(&t->owners, 1) == 1)
        free(t);
}

static void *hold_region(void *data)
{
    team *t = data;
#pragma omp parallel num_threads(t->size - 1)
    {
        if (omp_get_thread_num() == 0) /* all the others exist by now */
            pl_os_semaphore_post(&t->started);
        serve(t, omp_get_thread_num() + 1);
    }
    leave(t);
    return NULL;
}

static void dismiss(void)
{
    if (!own)
        return;
    own->is_dismissed = true;
    for (int worker = 1; worker < own->size; worker++)
        wake(own, worker);
    leave(own);
    own = NULL;
}

int pl_team_size(void)
{
    return own ? own->size : 1;
}

bool pl_team_start(int size, size_t stack_bytes)
{
    dismiss();
    team *t = aligned_alloc(PL_CACHE_LINE, sizeof *t + sizeof(sleeper) * (size_t)size);
    if (!t)
        return false;
    *t = (team){.size = size, .owners = 2};
    pl_os_semaphore_init(&t->started);
    for (int worker = 0; worker < size; worker++) {
        atomic_init(&t->sleepers[worker].is_asleep, false);
        pl_os_semaphore_init(&t->sleepers[worker].alarm);
    }
    if (!pl_os_on_thread_exit(dismiss) || !pl_os_start_thread(hold_region, t, stack_bytes)) {
        free(t);
        return false;
    }
    pl_os_semaphore_wait(&t->started);
    own = t;
    return true;
}

void pl_team_forget(void)
{
    own = NULL;
}

bool pl_team_is_at_work(void)
{
    return is_at_work;
}

void pl_team_run(int workers, pl_task *task, void *data)
{
    team *t = own;
    t->job = (job){t->job.number + 1, workers, task, data};
    atomic_fetch_or(&t->members, OPEN);
    atomic_store_explicit(&t->wanted, workers, memory_order_relaxed);
    t->announced = t->job.number;
    wake_next(t, 0, workers);
    is_at_work = true;
    task(data, 0);
    is_at_work = false;
    atomic_fetch_and(&t->members, ~OPEN);
    for (pl_wait wait = {0}; t->members;)
        pl_wait_a_little(&wait);
}
