/* Every chunk of work is claimed once, however many workers turn up. */
#include "base/os.h"
#include "tests/c/test.h"
#include "threading/threads.h"

enum { MAX_WORKERS = 5, MAX_CHUNKS = 3001 };

typedef struct {
    pl_chunk_queue queues[MAX_WORKERS];
    int workers;
    _Atomic int claims[MAX_CHUNKS + 1];
} job;

static void claim_all(void *data, int worker)
{
    job *j = data;
    CHECK(worker >= 0 && worker < j->workers);
    for (int64_t chunk; (chunk = pl_chunks_claim(j->queues, j->workers, &worker)) >= 0;)
        j->claims[chunk]++;
}

static void check_claims(int chunks, int workers, int present)
{
    job j = {.workers = workers};
    pl_chunks_deal(j.queues, workers, chunks);
    CHECK(pl_threads_run(present, claim_all, &j));
    for (int chunk = 0; chunk <= MAX_CHUNKS; chunk++)
        CHECK(j.claims[chunk] == (chunk < chunks));
}

TEST(each_chunk_is_claimed_once)
{
    static const int sizes[] = {0, 1, 4, 7, MAX_CHUNKS};
    CHECK(!pl_threads_configure((pl_thread_settings){MAX_WORKERS, MAX_WORKERS}));
    for (int k = 0; k < PL_COUNT(sizes); k++)
        for (int workers = 1; workers <= MAX_WORKERS; workers++)
            for (int present = 1; present <= workers; present++)
                check_claims(sizes[k], workers, present);
}

TEST(a_worker_starts_on_its_own_queue)
{
    pl_chunk_queue queues[4];
    int current = 2;
    pl_chunks_deal(queues, 4, 100);
    CHECK(pl_chunks_claim(queues, 4, &current) == 50);
    CHECK(pl_chunks_claim(queues, 4, &current) == 51);
}

TEST(a_missing_layer_is_reported)
{
    const char *why = pl_threads_configure((pl_thread_settings){2, 2, .tbb_library = "/nonexistent/layer.so"});
    CHECK(why && strstr(why, "layer.so") && !strcmp(pl_threads_layer_name(), "omp"));
}

/* Each worker may come at most once, and none may still be in the task when the run returns. */
typedef struct {
    _Atomic int visits[MAX_WORKERS], inside;
} roll;

static void sign_in(void *data, int worker)
{
    roll *r = data;
    r->inside++;
    r->visits[worker]++;
    pl_os_yield();
    r->inside--;
}

TEST(a_worker_joins_a_job_at_most_once)
{
    int joined = 0;
    CHECK(!pl_threads_configure((pl_thread_settings){MAX_WORKERS, MAX_WORKERS}));
    for (int run = 0; run < 2000 || !joined; run++) {
        roll r = {0};
        int workers = 2 + run % (MAX_WORKERS - 1);
        if (run % 500 == 0) /* long enough for all to fall asleep */
            pl_os_sleep(0.005);
        CHECK(pl_threads_run(workers, sign_in, &r));
        CHECK(r.inside == 0 && r.visits[0] == 1);
        for (int worker = 1; worker < MAX_WORKERS; joined += r.visits[worker++])
            CHECK(r.visits[worker] <= (worker < workers));
    }
}
