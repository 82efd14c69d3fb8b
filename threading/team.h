/* The OpenMP layer: a team of workers for each thread that launches loops. */
#pragma once
#include "threading/threads.h"

/* How many workers this thread's team has, counting the thread itself. */
int pl_team_size(void);
/* Replaces the team by one of this size. False, with no team left, if the system refuses the first thread. */
bool pl_team_start(int size, size_t stack_bytes);
/* Forgets the team in a forked child, where its threads do not exist. */
void pl_team_forget(void);
/* Whether this thread is running a task. A launch from inside one gets no workers. */
bool pl_team_is_at_work(void);
/* `workers` is at most the team's size. */
void pl_team_run(int workers, pl_task *task, void *data);
