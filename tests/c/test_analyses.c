/* The analyses that rewrites trust, against brute force on small random nests:
 *
 *     for i in range(low, high): for j in range(first, last): if guard: a[written] = a[read]
 *
 * All six expressions are random, over the parameters p and q and the indices that they can see. */
#include "analysis/dependence.h"
#include "tests/c/test.h"

enum { P, Q, I, J, LEAVES };
enum { NESTS = 100, TRIALS = 12, EXTENT = 40, MOST_TRIPS = 9 };

typedef struct {
    pl_ir *ir;
    pl_value *leaves[LEAVES];
    pl_value *outer, *inner, *guard, *load, *store;
} nest;

static int64_t between(int64_t low, int64_t high)
{
    return low + test_random(high - low + 1);
}

static int64_t extreme(void)
{
    static const int64_t edges[] = {0, INT64_MAX, INT64_MIN, (int64_t)1 << 62, -((int64_t)1 << 62), (int64_t)1 << 32};
    return (int64_t)((uint64_t)edges[test_random(PL_COUNT(edges))] + (uint64_t)between(-4, 4));
}

/* Over the first `visible` leaves. Only if `affine` is false may it multiply two of them. */
static pl_value *expression(const nest *n, int visible, int depth, bool affine)
{
    static const pl_op by_constant[] = {PL_OP_MUL, PL_OP_DIV, PL_OP_MOD, PL_OP_SHR, PL_OP_AND, PL_OP_SHL};
    static const pl_op by_any[] = {PL_OP_ADD, PL_OP_ADD, PL_OP_SUB, PL_OP_SUB, PL_OP_MIN,
                                   PL_OP_MAX, PL_OP_MUL, PL_OP_DIV, PL_OP_MOD};
    enum { AFFINE_BY_CONSTANT = 3, AFFINE_BY_ANY = 6 };
    pl_ir *ir = n->ir;
    if (!depth || !test_random(4))
        return test_random(4) ? n->leaves[visible - 1 - test_random(1 + test_random(visible))]
                              : pl_int(ir, between(-3, 5));
    pl_value *a = expression(n, visible, depth - 1, affine);
    if (!test_random(3))
        return pl_binary(ir, by_constant[test_random(affine ? AFFINE_BY_CONSTANT : PL_COUNT(by_constant))], a,
                         pl_int(ir, between(-2, 4)));
    return pl_binary(ir, by_any[test_random(affine ? AFFINE_BY_ANY : PL_COUNT(by_any))], a,
                     expression(n, visible, depth - 1, affine));
}

static pl_value *open_loop(nest *n, int index)
{
    pl_value *low = expression(n, index, 1, true), *high = expression(n, index, 1, true);
    high = test_random(2) ? high : pl_add(n->ir, high, pl_int(n->ir, 4));
    pl_value *loop = pl_emit_loop(n->ir, PL_OP_FOR, 1, &low, &high);
    n->leaves[index] = loop->params.items[0];
    pl_at_end(n->ir, loop->regions[0]);
    return loop;
}

/* A flat one is a row times q, plus a column. */
static pl_value *subscript(const nest *n, bool is_flat)
{
    pl_value *v = expression(n, LEAVES, is_flat ? 1 : 2, test_random(5));
    if (is_flat)
        v = pl_add(n->ir, pl_mul(n->ir, expression(n, J, 1, true), n->leaves[Q]), v);
    return test_random(2) ? v : pl_binary(n->ir, PL_OP_WRAP, v, pl_int(n->ir, EXTENT));
}

static nest random_nest(pl_ctx *cx)
{
    pl_ir *ir = pl_ir_new(cx);
    pl_value *func = pl_new_func(ir), *buffer = pl_add_param(ir, func, PL_BUF), *extent = pl_int(ir, EXTENT);
    nest n = {ir, {pl_add_param(ir, func, PL_I64), pl_add_param(ir, func, PL_I64)}};
    pl_at_end(ir, func->regions[0]);
    n.outer = open_loop(&n, I);
    n.inner = open_loop(&n, J);
    n.guard = test_random(2) ? pl_bool(ir, true)
                             : pl_binary(ir, test_random(3) ? PL_OP_LT : PL_OP_NE, expression(&n, LEAVES, 1, true),
                                         expression(&n, LEAVES, 1, true));
    pl_value *branch = pl_open_if(ir, n.guard), *array = pl_array(ir, PL_F64, buffer, pl_int(ir, 0), 1, &extent, NULL);
    bool is_flat = !test_random(3);
    n.load = pl_emit(ir, PL_OP_LOAD, PL_F64, 0, PL_ARGS(array, subscript(&n, is_flat)));
    n.store = pl_emit(ir, PL_OP_STORE, PL_VOID, 0, PL_ARGS(array, subscript(&n, is_flat), n.load));
    pl_close(ir, branch, 0, NULL);
    pl_close(ir, n.inner, 0, NULL);
    pl_close(ir, n.outer, 0, NULL);
    pl_emit_exit(ir, func, 0, NULL);
    return n;
}

/* The folder, which has tests of its own, does the arithmetic. */
static int64_t evaluate(const nest *n, pl_value *v, const int64_t *at)
{
    pl_cloner cloner = {.ir = n->ir};
    for (int k = 0; k < LEAVES; k++)
        pl_clone_bind(&cloner, n->leaves[k], pl_int(n->ir, at[k]));
    v = pl_clone_value(&cloner, v);
    CHECK(pl_is_const(v));
    return v->imm;
}

typedef struct {
    int64_t at[LEAVES];
    int64_t read, written;
} instance;

typedef struct {
    int64_t at[LEAVES]; /* the parameters */
    PL_VEC(instance) all;
} run;

static bool is_short(int64_t low, int64_t high)
{
    return high <= low || (uint64_t)high - (uint64_t)low <= MOST_TRIPS;
}

/* Runs the nest with random parameters. False if that would take long. */
static bool run_nest(const nest *n, run *r)
{
    int64_t at[LEAVES] = {0};
    for (int k = P; k <= Q; k++)
        r->at[k] = at[k] = test_random(4) ? between(-4, 8) : extreme();
    int64_t low = evaluate(n, pl_loop_low(n->outer, 0), at), high = evaluate(n, pl_loop_high(n->outer, 0), at);
    if (!is_short(low, high))
        return false;
    for (at[I] = low; at[I] < high; at[I]++) {
        int64_t first = evaluate(n, pl_loop_low(n->inner, 0), at), last = evaluate(n, pl_loop_high(n->inner, 0), at);
        if (!is_short(first, last))
            return false;
        for (at[J] = first; at[J] < last; at[J]++)
            if (evaluate(n, n->guard, at))
                PL_PUSH(n->ir->cx, r->all,
                        (instance){{at[P], at[Q], at[I], at[J]},
                                   evaluate(n, pl_arg(n->load, 1), at),
                                   evaluate(n, pl_arg(n->store, 1), at)});
    }
    return true;
}

/* A check stops any access that would be out of range. */
static bool meet(const instance *writer, const instance *reader)
{
    return writer->written == reader->read && (uint64_t)writer->written < EXTENT;
}

#define EACH_MEETING(r, a, b)                                                                                          \
    for (const instance *a = (r).all.items; a && a < (r).all.items + (r).all.count; (a)++)                             \
        for (const instance *b = (r).all.items; b < (r).all.items + (r).all.count; (b)++)                              \
            if (meet(a, b))

static int sign_of_step(int64_t from, int64_t to)
{
    return (to > from) - (to < from);
}

static bool has_direction(const pl_directions *found, const instance *a, const instance *b)
{
    for (int k = 0; k < found->count; k++) {
        const pl_direction *d = &found->items[k];
        if ((d->depth < 1 || d->signs[0] == sign_of_step(a->at[I], b->at[I])) &&
            (d->depth < 2 || d->signs[1] == sign_of_step(a->at[J], b->at[J])))
            return true;
    }
    return false;
}

TEST(dependences_cover_every_meeting)
{
    int proofs = 0, meetings = 0, directed = 0, pivoted = 0;
    for (int k = 0; k < NESTS; k++) {
        nest n = random_nest(cx);
        pl_nest asked = pl_nest_of(n.ir, n.outer, false);
        pl_value *apart = pl_apart_when(&asked, n.store, n.load), *directions_hold, *pivot_holds;
        pl_directions directions = pl_directions_of(&asked, n.store, n.load, &directions_hold);
        pl_value *pivot = pl_pivot_of(&asked, n.store, n.load, &pivot_holds);
        for (int trial = 0; trial < TRIALS; trial++) {
            run r = {0};
            if (!run_nest(&n, &r))
                continue;
            bool is_apart = evaluate(&n, apart, r.at), has_directions = evaluate(&n, directions_hold, r.at);
            bool has_pivot = pivot && evaluate(&n, pivot_holds, r.at);
            int64_t pivot_at = has_pivot ? evaluate(&n, pivot, r.at) : 0;
            proofs += is_apart && r.all.count > 3;
            EACH_MEETING(r, a, b)
            {
                bool carried = a->at[I] != b->at[I];
                CHECK(!carried || !is_apart);
                CHECK(!has_directions || has_direction(&directions, a, b));
                CHECK(!carried || !has_pivot || a->at[I] == pivot_at || b->at[I] == pivot_at);
                meetings += carried;
                directed += has_directions;
                pivoted += carried && has_pivot;
            }
        }
    }
    CHECK(proofs > 25 && meetings > 250 && directed > 250 && pivoted > 10);
}

TEST(bounds_enclose_every_value)
{
    int bounded = 0;
    for (int k = 0; k < 4 * NESTS; k++) {
        nest n = random_nest(cx);
        pl_ranger ranger = pl_ranger_for(n.ir, n.outer);
        pl_value *v = expression(&n, LEAVES, 3, false);
        pl_value *lowest = pl_bound(&ranger, v, false), *highest = pl_bound(&ranger, v, true);
        for (int trial = 0; trial < TRIALS / 2 && (lowest || highest); trial++) {
            run r = {0};
            if (!run_nest(&n, &r) || !evaluate(&n, ranger.valid, r.at))
                continue;
            int64_t low = lowest ? evaluate(&n, lowest, r.at) : INT64_MIN;
            int64_t high = highest ? evaluate(&n, highest, r.at) : INT64_MAX;
            for (int m = 0; m < r.all.count; m++, bounded++) {
                int64_t value = evaluate(&n, v, r.all.items[m].at);
                CHECK(low <= value && value <= high);
            }
        }
    }
    CHECK(bounded > 1000);
}

TEST(intervals_enclose_every_value)
{
    static const pl_type narrow[] = {PL_U8, PL_I8, PL_I32, PL_U32, PL_I64};
    int bounded = 0;
    pl_value *func = pl_new_func(ir);
    nest n = {ir}, converted = {ir};
    for (int k = 0; k < LEAVES; k++)
        n.leaves[k] = pl_add_param(ir, func, PL_I64);
    for (int k = 0; k < 20 * NESTS; k++) {
        for (int leaf = 0; leaf < LEAVES; leaf++)
            converted.leaves[leaf] =
                pl_convert(ir, pl_convert(ir, n.leaves[leaf], narrow[test_random(PL_COUNT(narrow))]), PL_I64);
        pl_value *v = expression(&converted, LEAVES, 3, false);
        pl_interval interval = pl_interval_of(v);
        bounded += interval.low > INT64_MIN && interval.high < INT64_MAX;
        for (int trial = 0; trial < TRIALS / 2; trial++) {
            int64_t at[LEAVES] = {extreme(), extreme(), between(-300, 300), extreme()}, value = evaluate(&n, v, at);
            CHECK(interval.low <= value && value <= interval.high);
        }
    }
    CHECK(bounded > 5 * NESTS);
}
