/* Spans and overlap, against the bytes that views really touch. */
#include "runtime/view.h"
#include "tests/c/test.h"

enum { BYTES = 2048 };
static pl_buffer buffer, other;

static pl_view random_view(void)
{
    pl_view view = {&buffer, BYTES / 2 + 4 * test_random(12), test_random(2) ? PL_F32 : PL_F64, 2};
    for (int axis = 0; axis < 2; axis++) {
        view.extents[axis] = test_random(5);
        view.strides[axis] = test_random(17) - 8;
    }
    return view;
}

static void mark(const pl_view *view, char *touched)
{
    int size = pl_type_size(view->type);
    for (int i = 0; i < view->extents[0]; i++)
        for (int j = 0; j < view->extents[1]; j++)
            memset(touched + view->offset + size * (i * view->strides[0] + j * view->strides[1]), 1, (size_t)size);
}

TEST(a_span_is_exact)
{
    for (int round = 0; round < 2000; round++) {
        pl_view view = random_view();
        char touched[BYTES] = {0};
        int64_t first, end;
        mark(&view, touched);
        char *lowest = memchr(touched, 1, BYTES), *highest = memrchr(touched, 1, BYTES);
        CHECK(pl_view_span(&view, &first, &end) == (lowest != NULL));
        CHECK(!lowest || (first == lowest - touched && end == highest + 1 - touched));
    }
}

TEST(views_that_share_a_byte_are_never_called_apart)
{
    for (int round = 0; round < 20000; round++) {
        pl_view a = random_view(), b = random_view();
        char by_a[BYTES] = {0}, by_b[BYTES] = {0}, shared = 0;
        mark(&a, by_a);
        mark(&b, by_b);
        for (int at = 0; at < BYTES; at++)
            shared |= by_a[at] & by_b[at];
        CHECK(!shared || pl_view_overlap(&a, &b) != PL_OVERLAP_NONE);
    }
}

static pl_overlap against_first_column(pl_buffer *memory, int64_t offset, int64_t stride)
{
    return pl_view_overlap(&(pl_view){&buffer, 0, PL_F64, 1, {10}, {4}},
                           &(pl_view){memory, offset, PL_F64, 1, {10}, {stride}});
}

TEST(common_cases_are_told_apart)
{
    CHECK(against_first_column(&buffer, 0, 4) == PL_OVERLAP_SAME);
    CHECK(against_first_column(&buffer, 8, 4) == PL_OVERLAP_NONE);
    CHECK(against_first_column(&buffer, 32, 4) == PL_OVERLAP_PARTIAL);
    CHECK(against_first_column(&buffer, 0, 1) == PL_OVERLAP_PARTIAL);
    CHECK(against_first_column(&buffer, 296, 1) == PL_OVERLAP_NONE);
    CHECK(against_first_column(&other, 0, 4) == PL_OVERLAP_NONE);
}
