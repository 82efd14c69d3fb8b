/* The arena, its containers, and the error boundary. */
#include "tests/c/test.h"

TEST(arena_memory_is_zeroed_aligned_and_separate)
{
    static const size_t sizes[] = {0, 1, 7, 100, 70000, 3, 5 << 20, 24};
    unsigned char *blocks[PL_COUNT(sizes)];
    for (int k = 0; k < PL_COUNT(sizes); k++) {
        blocks[k] = pl_alloc(cx, sizes[k]);
        CHECK((uintptr_t)blocks[k] % 8 == 0);
        for (size_t at = 0; at < sizes[k]; at++)
            CHECK(blocks[k][at] == 0);
        memset(blocks[k], k + 1, sizes[k]);
    }
    for (int k = 1; k < PL_COUNT(sizes); k++)
        CHECK(blocks[k][0] == k + 1 && blocks[k][sizes[k] - 1] == k + 1);
}

TEST(a_vector_keeps_its_items_as_it_grows)
{
    pl_ints numbers = {0};
    PL_PUSH(cx, numbers, 0);
    for (int k = 1; k < 10000; k++)
        PL_PUSH(cx, numbers, numbers.items[k - 1] + 3);
    CHECK(numbers.count == 10000);
    for (int k = 0; k < numbers.count; k++)
        CHECK(numbers.items[k] == 3 * k);
}

TEST(a_map_agrees_with_an_array)
{
    static char keys[3000], *expected[3000];
    pl_map map = {0};
    for (int step = 0; step < 20000; step++) {
        int64_t k = test_random(3000);
        CHECK(pl_map_get(&map, &keys[k]) == expected[k]);
        expected[k] = test_random(4) ? &keys[test_random(3000)] : NULL;
        pl_map_put(cx, &map, &keys[k], expected[k]);
    }
}

TEST(text_grows_past_any_buffer)
{
    pl_text text = {0};
    CHECK(!strcmp(pl_text_string(&text), ""));
    pl_text_add(cx, &text, "%d%s", 12, "%s");
    pl_text_add(cx, &text, "%*s", 100000, "end");
    CHECK(text.length == 100004 && !strncmp(text.data, "12%s ", 5) && !strcmp(text.data + 100001, "end"));
}

static void fail_at_length(pl_ctx *cx, void *place)
{
    pl_fail(cx, place, PL_ERR_TYPING, "long%*s", 5000, "");
}

TEST(a_failure_stops_at_the_nearest_boundary)
{
    pl_loc place = {.line = 3};
    pl_ctx outcome = test_attempt(fail_at_length, &place);
    CHECK(outcome.error == PL_ERR_TYPING && outcome.where->line == 3);
    CHECK(!strncmp(outcome.message, "long ", 5) && strlen(outcome.message) < sizeof outcome.message);
}

static void descend(pl_ctx *cx, void *depth)
{
    pl_guard_stack(cx);
    if (++*(volatile int *)depth < 1 << 30)
        descend(cx, depth);
    --*(volatile int *)depth;
}

TEST(deep_recursion_is_refused)
{
    int depth = 0;
    CHECK(test_attempt(descend, &depth).error == PL_ERR_UNSUPPORTED && depth > 1000);
}
