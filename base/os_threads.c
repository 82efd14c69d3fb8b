/* Locks, forks, stacks and time, on POSIX systems. */
#include <sched.h>
#include <time.h>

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
