/* Threads, locks, forks, stacks and time, on Linux. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/os.h"

void pl_os_lock(pl_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void pl_os_unlock(pl_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void pl_os_once(pl_once *once, void (*work)(void))
{
    pthread_once(once, work);
}

void pl_os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    pthread_atfork(before, in_parent, in_child);
}

static pthread_key_t exit_key;
static bool has_exit_key;

static void run_exit_work(void *work)
{
    ((void (*)(void))work)();
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, run_exit_work) == 0;
}

bool pl_os_on_thread_exit(void (*work)(void))
{
    static pl_once once = PL_ONCE_INIT;
    pl_os_once(&once, make_exit_key);
    return has_exit_key && pthread_setspecific(exit_key, (const void *)work) == 0;
}

static bool create_thread(pthread_t *thread, void *(*work)(void *), void *data, size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    bool created = pthread_create(thread, &attributes, work, data) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

bool pl_os_start_thread(void *(*work)(void *), void *data, size_t stack_bytes)
{
    pthread_t thread;
    return create_thread(&thread, work, data, stack_bytes) && pthread_detach(thread) == 0;
}

/* A thread that only exists, until it is released. */
typedef struct {
    pthread_t thread;
    long id;
    pl_semaphore *release;
} trial;

static void *wait_for_release(void *data)
{
    trial *t = data;
    t->id = syscall(SYS_gettid);
    pl_os_semaphore_wait(t->release);
    return NULL;
}

/* A joined thread counts against the limits until the kernel has removed it. A debugger can put that off. */
static void end_trial(const trial *t)
{
    static const double PATIENCE_SECONDS = 0.1;
    pthread_join(t->thread, NULL);
    double deadline = pl_os_seconds() + PATIENCE_SECONDS;
    while (syscall(SYS_tgkill, getpid(), t->id, 0) == 0 && pl_os_seconds() < deadline)
        pl_os_yield();
}

bool pl_os_can_start_threads(int count, size_t stack_bytes)
{
    trial *trials = calloc((size_t)count + 1, sizeof *trials);
    if (!trials)
        return false;
    pl_semaphore release;
    pl_os_semaphore_init(&release);
    int started = 0;
    for (; started < count; started++) {
        trials[started].release = &release;
        if (!create_thread(&trials[started].thread, wait_for_release, &trials[started], stack_bytes))
            break;
    }
    for (int k = 0; k < started; k++)
        pl_os_semaphore_post(&release);
    for (int k = 0; k < started; k++)
        end_trial(&trials[k]);
    free(trials);
    return started == count;
}

size_t pl_os_usual_stack_bytes(void)
{
    size_t bytes;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}

void pl_os_semaphore_init(pl_semaphore *semaphore)
{
    sem_init(semaphore, 0, 0);
}

void pl_os_semaphore_post(pl_semaphore *semaphore)
{
    sem_post(semaphore);
}

void pl_os_semaphore_wait(pl_semaphore *semaphore)
{
    while (sem_wait(semaphore) && errno == EINTR)
        continue;
}

bool pl_os_stack(uintptr_t *low, size_t *bytes)
{
    pthread_attr_t attributes;
    void *address;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return false;
    pthread_attr_getstack(&attributes, &address, bytes);
    pthread_attr_destroy(&attributes);
    *low = (uintptr_t)address;
    return true;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double pl_os_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double pl_os_rough_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC_COARSE);
}

void pl_os_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

void pl_os_yield(void)
{
    sched_yield();
}
