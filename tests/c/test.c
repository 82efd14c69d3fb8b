#include "tests/c/test.h"

typedef struct {
    const char *name;
    test_body *body;
} test;

static test tests[64];
static int test_count;

void test_register(const char *name, test_body *body)
{
    CHECK(test_count < PL_COUNT(tests));
    tests[test_count++] = (test){name, body};
}

int64_t test_random(int64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(state >> 33) % limit;
}

pl_ctx test_attempt(void (*work)(pl_ctx *, void *), void *data)
{
    pl_ctx cx;
    pl_ctx_init(&cx);
    CHECK(pl_protect(&cx, work, data) == (cx.error == PL_ERR_NONE));
    pl_ctx outcome = cx;
    pl_ctx_free(&cx);
    return outcome;
}

static void run(pl_ctx *cx, void *data)
{
    ((test *)data)->body(cx, pl_ir_new(cx));
}

int main(void)
{
    int failures = 0;
    for (int k = 0; k < test_count; k++) {
        pl_ctx outcome = test_attempt(run, &tests[k]);
        fprintf(stderr, "%s: %s\n", tests[k].name, outcome.error ? outcome.message : "ok");
        failures += outcome.error != PL_ERR_NONE;
    }
    return failures || !test_count;
}
