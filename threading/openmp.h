/* The OpenMP layer. Other libraries in the process, such as PyTorch, may use the same OpenMP runtime. */
#pragma once
#include "threading/threads.h"

/* Must come first, and once. */
void pl_openmp_start(void);
void pl_openmp_run(int workers, pl_task *task, void *data);
/* Whether the runtime has lost this thread's team in a fork, so that pl_openmp_run would hang. */
bool pl_openmp_team_is_lost(void);
/* The same as pl_openmp_run for such a thread. pl_openmp_start_relay must have returned true. */
void pl_openmp_run_by_relay(int workers, pl_task *task, void *data);
bool pl_openmp_start_relay(void);
/* The number of threads that the runtime would give this thread. threadpoolctl changes it. */
int pl_openmp_thread_setting(void);
int pl_openmp_processors(void);
