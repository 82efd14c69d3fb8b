/* All that parloop asks of the operating system. A port to another one replaces base/os_*.c and the two types below. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* os_threads.c */
typedef pthread_mutex_t pl_mutex;
typedef pthread_once_t pl_once;
#define PL_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define PL_ONCE_INIT PTHREAD_ONCE_INIT

void pl_os_lock(pl_mutex *mutex);
void pl_os_unlock(pl_mutex *mutex);
/* Runs `work` the first time only. Other threads wait until it is done. */
void pl_os_once(pl_once *once, void (*work)(void));
/* Registers what to do around each fork of the process. Any of the three may be NULL. */
void pl_os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
/* The lowest address and the size of this thread's stack. False if they are not known. */
bool pl_os_stack(uintptr_t *low, size_t *bytes);
/* A clock that never goes back, with an arbitrary start. */
double pl_os_seconds(void);
void pl_os_sleep(double seconds);
void pl_os_yield(void);
