/* A lock for a few instructions that threads rarely compete for. It starts out as {0}. */
#pragma once
#include <stdatomic.h>

typedef atomic_flag pl_spinlock;

static inline void pl_spin_lock(pl_spinlock *lock)
{
    while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire))
        continue;
}

static inline void pl_spin_unlock(pl_spinlock *lock)
{
    atomic_flag_clear_explicit(lock, memory_order_release);
}
