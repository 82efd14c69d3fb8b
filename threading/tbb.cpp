/* The TBB layer. TBB has no C API, so this is a library of its own, loaded only if it is asked for. */
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

extern "C" __attribute__((visibility("default"))) void pl_tbb_run(int workers, void (*task)(void *, int), void *data)
{
    /* Isolated, so that a thread which waits here never picks up another caller's work. */
    tbb::this_task_arena::isolate([=] {
        tbb::task_group group;
        try {
            for (int worker = 1; worker < workers; worker++)
                group.run([=] { task(data, worker); });
        } catch (...) { // NOLINT(bugprone-empty-catch): the workers that did start claim all the work
        }
        task(data, 0);
        group.wait();
    });
}
