/* Compares two accesses axis by axis: by their distance where both follow the loop's index, else by their ranges. */
#include "analysis/subscripts.h"

enum { CROSSING_STEPS = 7 };

static bool is_at_most_one(const pl_value *v)
{
    if (v->op == PL_OP_MIN)
        return is_at_most_one(pl_arg(v, 0)) || is_at_most_one(pl_arg(v, 1));
    if (v->op == PL_OP_MAX)
        return is_at_most_one(pl_arg(v, 0)) && is_at_most_one(pl_arg(v, 1));
    return pl_is_const(v) && v->imm <= 1;
}

/* The index of a loop over a slice such as [i : i + 1]. */
static bool is_always_zero(pl_loop_test *a, const pl_value *v)
{
    if (!a->promised || !pl_is_index(v) || v->owner == a->loop || !pl_is(pl_loop_low(v->owner, (int)v->imm), 0))
        return false;
    pl_ranger ranger = pl_ranger_for(a->ir, a->loop);
    const pl_value *most = pl_bound(&ranger, pl_loop_high(v->owner, (int)v->imm), true);
    return most && is_at_most_one(most);
}

pl_subscript pl_read_subscript(pl_loop_test *a, pl_value *index)
{
    pl_linear sum = pl_linear_of(a->ir, index, true), fixed = {.constant = sum.constant};
    pl_subscript s = {.whole = pl_linear_value(a->ir, &sum)};
    for (int k = 0; k < sum.terms.count; k++) {
        pl_term term = sum.terms.items[k];
        if (!pl_varies(&a->scope, term.atom)) {
            PL_PUSH(a->ir->cx, fixed.terms, term);
        } else if (is_always_zero(a, term.atom)) {
            continue;
        } else if (pl_is_index(term.atom) && term.atom->owner == a->loop && !s.own) {
            s.own = term.atom;
            s.factor = term.factor;
        } else if (pl_is_index(term.atom) && term.atom->owner != a->loop && !s.inner &&
                   (term.factor == 1 || term.factor == -1)) {
            s.inner = term.atom;
        } else {
            s.opaque = true;
            s.per_thread |=
                term.atom->op == PL_OP_SERVICE && term.atom->imm == PL_SERVICE_THREAD_ID && sum.terms.count == 1;
        }
    }
    s.opaque |= s.own && s.inner && s.factor != 1 && s.factor != -1;
    s.offset = pl_linear_value(a->ir, &fixed);
    return s;
}

bool pl_starts_anywhere(pl_loop_test *a, const pl_subscript *s)
{
    return s->inner && pl_varies(&a->scope, pl_loop_low(s->inner->owner, (int)s->inner->imm));
}

static bool ends_anywhere(pl_loop_test *a, const pl_subscript *s)
{
    return s->inner && pl_varies(&a->scope, pl_loop_high(s->inner->owner, (int)s->inner->imm));
}

/* Whether an integer condition picks iterations by parity or, if `equal`, picks a single one. */
static bool picks_iterations(pl_loop_test *a, const pl_value *v, bool equal, int reach)
{
    if (!reach || !pl_is_pure(v) || !pl_varies(&a->scope, v))
        return false;
    if (equal && v->op == PL_OP_EQ &&
        pl_values_find(&a->loop->params, pl_arg(v, 0)) + pl_values_find(&a->loop->params, pl_arg(v, 1)) > -2)
        return !pl_varies(&a->scope, pl_arg(v, 0)) || !pl_varies(&a->scope, pl_arg(v, 1));
    if ((v->op == PL_OP_MOD || v->op == PL_OP_AND) && v->type == PL_I64 &&
        pl_mentions(a->ir, v, a->loop->params.items[0]))
        return true;
    for (int k = 0; k < v->args.count; k++)
        if (picks_iterations(a, pl_arg(v, k), equal && v->op == PL_OP_AND, reach - 1))
            return true;
    return false;
}

pl_guarding pl_guarding_of(pl_loop_test *a, const pl_value *inst)
{
    pl_guarding found = PL_RUNS_ALWAYS;
    for (; inst != a->loop; inst = pl_enclosing(inst)) {
        const pl_value *owner = pl_enclosing(inst);
        if (owner->op == PL_OP_IF && picks_iterations(a, pl_arg(owner, 0), inst->parent == owner->regions[0], 5))
            return PL_RUNS_FOR_PICKED;
        if (owner->op == PL_OP_IF)
            found = PL_RUNS_SOMETIMES;
    }
    return found;
}

static pl_value *range_end(pl_loop_test *a, const pl_subscript *s, pl_value *extent, bool upper)
{
    pl_ranger ranger = pl_ranger_for(a->ir, a->loop);
    if (!pl_varies(&a->scope, s->whole))
        return pl_binary(a->ir, PL_OP_WRAP, s->whole, extent);
    pl_value *end = pl_bound(&ranger, s->whole, upper);
    return end ? end : upper ? extent : pl_int(a->ir, 0);
}

static pl_value *ranges_meet(pl_loop_test *a, const pl_subscript *x, const pl_subscript *y, pl_value *extent)
{
    pl_ir *ir = a->ir;
    return pl_and(ir, pl_binary(ir, PL_OP_LE, range_end(a, x, extent, false), range_end(a, y, extent, true)),
                  pl_binary(ir, PL_OP_LE, range_end(a, y, extent, false), range_end(a, x, extent, true)));
}

/* What the axes of two accesses say, taken together. */
typedef struct {
    pl_value *meet;                   /* they can reach one element */
    pl_value *reached;                /* and no branch keeps them from it */
    pl_value *shifted;                /* and then do so from different iterations */
    uint64_t pinned;                  /* the loop's axes on which the distance is fixed */
    int crossed;                      /* array axes on which the loop's index meets something else */
    pl_value *distances[PL_MAX_RANK]; /* along those axes, in iterations */
    bool undecided, never;
    bool ragged;   /* an inner loop's bounds depend on the iteration */
    bool floating; /* the write's inner loop starts at a place that does */
} meeting;

static void compare_at_distance(pl_loop_test *a, const pl_subscript *x, const pl_subscript *y, meeting *m)
{
    pl_ir *ir = a->ir;
    pl_linear gap = pl_linear_of(ir, pl_sub(ir, x->offset, y->offset), false);
    pl_value *distance = pl_linear_value(ir, &gap), *factor = pl_int(ir, x->factor < 0 ? -x->factor : x->factor);
    pl_value *steps =
        pl_binary(ir, PL_OP_DIV, pl_binary(ir, PL_OP_MAX, distance, pl_unary(ir, PL_OP_NEG, distance)), factor);
    m->meet = pl_and(ir, m->meet, pl_binary(ir, PL_OP_EQ, pl_binary(ir, PL_OP_MOD, distance, factor), pl_int(ir, 0)));
    pl_value *apart = pl_binary(ir, PL_OP_DIV, x->factor < 0 ? pl_unary(ir, PL_OP_NEG, distance) : distance, factor);
    pl_value **known = &m->distances[x->own->imm];
    if (*known) /* as along a diagonal: one pair of iterations has to satisfy both axes */
        m->meet = pl_and(ir, m->meet, pl_binary(ir, PL_OP_EQ, *known, apart));
    *known = apart;
    m->never |= pl_is(m->meet, 0);
    if (!pl_is_const(distance))
        m->meet = pl_and(ir, m->meet, pl_binary(ir, PL_OP_LT, steps, pl_loop_trips(ir, a->loop, (int)x->own->imm)));
    m->shifted = pl_or(ir, m->shifted, pl_convert(ir, distance, PL_BOOL));
    m->pinned |= (uint64_t)1 << x->own->imm;
}

/* Whether a condition can come out as wanted. What is not known before the loop is taken to. */
static pl_value *may_be(pl_loop_test *a, pl_value *condition, bool wanted)
{
    pl_guard_stack(a->ir->cx);
    if (!pl_varies(&a->scope, condition))
        return wanted ? condition : pl_not(a->ir, condition);
    if (condition->op != (wanted ? PL_OP_AND : PL_OP_OR))
        return pl_bool(a->ir, true);
    pl_value *first = may_be(a, pl_arg(condition, 0), wanted);
    return pl_and(a->ir, first, may_be(a, pl_arg(condition, 1), wanted));
}

/* What the branches around an access say about whether it runs in one iteration, as far as that is known. */
static pl_value *runs_at(pl_loop_test *a, const pl_subscript *s, pl_value *iteration)
{
    pl_cloner chosen = {.ir = a->ir};
    pl_clone_bind(&chosen, s->own, iteration);
    pl_value *runs = pl_bool(a->ir, true);
    for (const pl_value *inst = s->access; inst != a->loop; inst = pl_enclosing(inst)) {
        const pl_value *owner = pl_enclosing(inst);
        if (owner->op == PL_OP_IF && pl_mentions(a->ir, pl_arg(owner, 0), s->own))
            runs = pl_and(a->ir, runs,
                          may_be(a, pl_clone_value(&chosen, pl_arg(owner, 0)), inst->parent == owner->regions[0]));
    }
    return runs;
}

/* Only one iteration's own index reaches a fixed place, and `if i != pivot` may skip just that one. */
static pl_value *reaches_fixed_place(pl_loop_test *a, const pl_subscript *moving, const pl_subscript *fixed,
                                     pl_value *extent)
{
    pl_ir *ir = a->ir;
    if (!moving->own || moving->inner || fixed->own || fixed->inner || (moving->factor != 1 && moving->factor != -1))
        return pl_bool(ir, true);
    pl_value *steps = pl_sub(ir, pl_binary(ir, PL_OP_WRAP, fixed->whole, extent), moving->offset);
    return runs_at(a, moving, pl_mul(ir, steps, pl_int(ir, moving->factor)));
}

static bool is_guarded_by_index(pl_loop_test *a, const pl_subscript *s)
{
    for (const pl_value *at = pl_enclosing(s->access); s->own && at != a->loop; at = pl_enclosing(at))
        if (at->op == PL_OP_IF && pl_mentions(a->ir, pl_arg(at, 0), s->own))
            return true;
    return false;
}

/* Whether a guarded write and an index that moves the other way meet, tried at iterations across the range. The
 * guard of a[i], a[n - 1 - i] = ... usually keeps to one half. */
static pl_value *crosses(pl_loop_test *a, const pl_subscript *write, const pl_subscript *other)
{
    pl_ir *ir = a->ir;
    if (!write->own || write->own != other->own || write->inner || other->inner ||
        write->factor * other->factor != -1 || !is_guarded_by_index(a, write))
        return pl_bool(ir, true);
    int axis = (int)write->own->imm;
    pl_value *low = pl_loop_low(a->loop, axis), *trips = pl_loop_trips(ir, a->loop, axis), *met = pl_bool(ir, false);
    pl_value *sum = pl_mul(ir, pl_sub(ir, other->offset, write->offset), pl_int(ir, write->factor));
    for (int step = 0; step <= CROSSING_STEPS; step++) {
        pl_value *part = pl_mul(ir, pl_sub(ir, trips, pl_int(ir, 1)), pl_int(ir, step));
        pl_value *mine = pl_add(ir, low, pl_binary(ir, PL_OP_DIV, part, pl_int(ir, CROSSING_STEPS)));
        pl_value *theirs = pl_sub(ir, sum, mine);
        pl_value *pair = pl_and(ir, pl_binary(ir, PL_OP_INSIDE, pl_sub(ir, theirs, low), trips),
                                pl_binary(ir, PL_OP_NE, mine, theirs));
        met = pl_or(ir, met, pl_and(ir, pair, pl_and(ir, runs_at(a, write, mine), runs_at(a, other, theirs))));
    }
    return met;
}

static void compare_axis(pl_loop_test *a, const pl_subscript *write, const pl_subscript *other, pl_value *extent,
                         meeting *m)
{
    if (write->per_thread && other->per_thread) {
        m->never = true;
    } else if (write->opaque || other->opaque) {
        m->undecided = true;
    } else if (write->own && write->own == other->own && write->factor == other->factor && !write->inner &&
               !other->inner) {
        compare_at_distance(a, write, other, m);
    } else {
        m->meet = pl_and(a->ir, m->meet, ranges_meet(a, write, other, extent));
        m->never |= pl_is(m->meet, 0) && !write->inner && !other->inner && !write->own && !other->own;
        m->reached = pl_and(
            a->ir, m->reached,
            pl_and(a->ir, reaches_fixed_place(a, write, other, extent), reaches_fixed_place(a, other, write, extent)));
        m->reached = pl_and(a->ir, m->reached, crosses(a, write, other));
        m->crossed += write->own || other->own;
        m->ragged |= pl_starts_anywhere(a, write) || pl_starts_anywhere(a, other) || ends_anywhere(a, write) ||
                     ends_anywhere(a, other);
        /* Ranges say little about indices that skip elements. */
        m->undecided |= (write->own && write->factor % 2 == 0) && (other->own && other->factor % 2 == 0);
        m->floating |= pl_starts_anywhere(a, write);
    }
}

/* Whether looking through wrapping and clamping changes what an access's indices seem to be. */
static bool may_wrap(pl_ir *ir, const pl_value *access)
{
    for (int k = 1; k <= pl_array_rank(pl_arg(access, 0)); k++) {
        pl_linear gap = pl_linear_of(ir, pl_arg(access, k), true);
        pl_linear_add(ir, &gap, pl_arg(access, k), -1, false);
        if (gap.terms.count)
            return true;
    }
    return false;
}

pl_meeting pl_compare_accesses(pl_loop_test *a, const pl_value *write, const pl_value *other, pl_value **condition)
{
    pl_ir *ir = a->ir;
    if (pl_meet_only_within_iteration(&a->scope, write, other, a->promised))
        return PL_SAFE;
    const pl_value *array = pl_arg(write, 0);
    meeting m = {.meet = pl_bool(ir, true), .reached = pl_bool(ir, true), .shifted = pl_bool(ir, false)};
    for (int axis = 0; axis < pl_array_rank(array); axis++) {
        pl_subscript x = pl_read_subscript(a, pl_arg(write, 1 + axis)),
                     y = pl_read_subscript(a, pl_arg(other, 1 + axis));
        x.access = write;
        y.access = other;
        compare_axis(a, &x, &y, pl_array_extent(array, axis), &m);
    }
    if (m.never && (a->promised || !(may_wrap(ir, write) || may_wrap(ir, other))))
        return PL_SAFE;
    pl_guarding guard = PL_MAX(pl_guarding_of(a, write), pl_guarding_of(a, other));
    if (m.undecided || (m.floating && !m.pinned) || pl_guarding_of(a, write) == PL_RUNS_FOR_PICKED ||
        (m.crossed > 1 && (m.ragged || guard != PL_RUNS_ALWAYS)))
        return PL_UNDECIDED;
    for (int axis = 0; axis < a->loop->rank; axis++)
        if (!(m.pinned >> axis & 1))
            m.shifted = pl_bool(ir, true);
    *condition = pl_and(ir, pl_and(ir, m.meet, a->promised ? m.reached : pl_bool(ir, true)), m.shifted);
    return !pl_is(*condition, 0) ? PL_CONFLICT : a->promised && pl_is(m.shifted, 0) ? PL_SAFE : PL_UNDECIDED;
}
