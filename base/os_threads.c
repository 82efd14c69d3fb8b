/* Threads, locks, forks, stacks and time, on Linux. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* The kernel's flags are the ninth field of /proc/self/stat. The second is a name in brackets, which may hold spaces.
 */
bool pl_os_is_forked_child(void)
{
    enum { FORKED_WITHOUT_EXEC = 0x40, FIELDS_AFTER_NAME = 7 };
    char line[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return true; /* callers must then be as careful as in a child */
    line[fread(line, 1, sizeof line - 1, file)] = 0;
    fclose(file);
    const char *field = strrchr(line, ')');
    for (int k = 0; field && k < FIELDS_AFTER_NAME; k++)
        field = strchr(field + 1, ' ');
    return !field || strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

bool pl_os_is_main_thread(void)
{
    return syscall(SYS_gettid) == getpid();
}

bool pl_os_start_thread(void *(*work)(void *), void *data)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work, data) == 0 && pthread_detach(thread) == 0;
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
    pthread_attr_t attributes;
    pl_os_semaphore_init(&release);
    pthread_attr_init(&attributes);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    int started = 0;
    for (; started < count; started++) {
        trials[started].release = &release;
        if (pthread_create(&trials[started].thread, &attributes, wait_for_release, &trials[started]))
            break;
    }
    for (int k = 0; k < started; k++)
        pl_os_semaphore_post(&release);
    for (int k = 0; k < started; k++)
        end_trial(&trials[k]);
    pthread_attr_destroy(&attributes);
    free(trials);
    return started == count;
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

double pl_os_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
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
