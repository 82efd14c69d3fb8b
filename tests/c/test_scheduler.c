/* Every piece of work is claimed once, however many workers turn up. */
#include "tests/c/test.h"
#include "threading/threads.h"

enum { MAX_WORKERS = 5, MAX_PIECES = 3001 };

typedef struct {
    pl_stretch stretches[MAX_WORKERS];
    int workers;
    _Atomic int claims[MAX_PIECES + 1];
} job;

static void claim_all(void *data, int worker)
{
    job *j = data;
    CHECK(worker >= 0 && worker < j->workers);
    for (int64_t piece; (piece = pl_stretches_claim(j->stretches, j->workers, &worker)) >= 0;)
        j->claims[piece]++;
}

static void check_claims(int pieces, int workers, int present)
{
    job j = {.workers = workers};
    pl_stretches_init(j.stretches, workers, pieces);
    pl_threads_run(present, claim_all, &j);
    for (int piece = 0; piece <= MAX_PIECES; piece++)
        CHECK(j.claims[piece] == (piece < pieces));
}

TEST(each_piece_is_claimed_once)
{
    static const int sizes[] = {0, 1, 4, 7, MAX_PIECES};
    CHECK(!pl_threads_configure(MAX_WORKERS, NULL));
    for (int k = 0; k < PL_COUNT(sizes); k++)
        for (int workers = 1; workers <= MAX_WORKERS; workers++)
            for (int present = 1; present <= workers; present++)
                check_claims(sizes[k], workers, present);
}

TEST(a_worker_starts_on_its_own_stretch)
{
    pl_stretch stretches[4];
    int current = 2;
    pl_stretches_init(stretches, 4, 100);
    CHECK(pl_stretches_claim(stretches, 4, &current) == 50);
    CHECK(pl_stretches_claim(stretches, 4, &current) == 51);
}

TEST(a_missing_layer_is_reported)
{
    const char *why = pl_threads_configure(2, "/nonexistent/layer.so");
    CHECK(why && strstr(why, "layer.so") && !strcmp(pl_threads_layer_name(), "omp"));
}
