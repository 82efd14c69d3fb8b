/* Whether iterations of a loop meet in memory. Each pair of accesses, one of them a write, is proved safe, shown to
 * conflict (perhaps only for some run-time values), or left undecided. prange is a promise about the undecided. */
#include "analysis/analysis.h"

enum { MAX_WITNESSES = 16 };

typedef struct {
    pl_ir *ir;
    pl_aliases *aliases;
    pl_value *loop;
    pl_scope scope;
    bool promised;
    pl_verdict verdict;
    int witnesses;
} analysis;

/* An index as factor * (one of the loop's own indices) + (an inner index) + offset. */
typedef struct {
    pl_value *whole, *own, *inner, *offset;
    int64_t factor;
    bool opaque, per_thread;
} subscript;

static bool is_at_most_one(const pl_value *v)
{
    if (v->op == PL_OP_MIN)
        return is_at_most_one(pl_arg(v, 0)) || is_at_most_one(pl_arg(v, 1));
    if (v->op == PL_OP_MAX)
        return is_at_most_one(pl_arg(v, 0)) && is_at_most_one(pl_arg(v, 1));
    return pl_is_const(v) && v->imm <= 1;
}

/* The index of a loop over a slice such as [i : i + 1]. */
static bool is_always_zero(analysis *a, const pl_value *v)
{
    if (!a->promised || !pl_is_index(v) || v->owner == a->loop || !pl_is(pl_loop_low(v->owner, (int)v->imm), 0))
        return false;
    pl_ranger ranger = pl_ranger_for(a->ir, a->loop);
    const pl_value *most = pl_bound(&ranger, pl_loop_high(v->owner, (int)v->imm), true);
    return most && is_at_most_one(most);
}

static subscript read_subscript(analysis *a, pl_value *index)
{
    pl_linear sum = pl_linear_of(a->ir, index, true), fixed = {.constant = sum.constant};
    subscript s = {.whole = pl_linear_value(a->ir, &sum)};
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

static bool starts_anywhere(analysis *a, const subscript *s)
{
    return s->inner && pl_varies(&a->scope, pl_loop_low(s->inner->owner, (int)s->inner->imm));
}

static bool ends_anywhere(analysis *a, const subscript *s)
{
    return s->inner && pl_varies(&a->scope, pl_loop_high(s->inner->owner, (int)s->inner->imm));
}

/* Whether an integer condition picks iterations by parity or, if `equal`, picks a single one. */
static bool picks_iterations(analysis *a, const pl_value *v, bool equal, int reach)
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

typedef enum { RUNS_ALWAYS, RUNS_SOMETIMES, RUNS_FOR_PICKED } guarding;

static guarding guarding_of(analysis *a, const pl_value *inst)
{
    guarding found = RUNS_ALWAYS;
    for (; inst != a->loop; inst = pl_enclosing(inst)) {
        const pl_value *owner = pl_enclosing(inst);
        if (owner->op == PL_OP_IF && picks_iterations(a, pl_arg(owner, 0), inst->parent == owner->regions[0], 5))
            return RUNS_FOR_PICKED;
        if (owner->op == PL_OP_IF)
            found = RUNS_SOMETIMES;
    }
    return found;
}

static pl_value *range_end(analysis *a, const subscript *s, pl_value *extent, bool upper)
{
    pl_ranger ranger = pl_ranger_for(a->ir, a->loop);
    if (!pl_varies(&a->scope, s->whole))
        return pl_binary(a->ir, PL_OP_WRAP, s->whole, extent);
    pl_value *end = pl_bound(&ranger, s->whole, upper);
    return end ? end : upper ? extent : pl_int(a->ir, 0);
}

static pl_value *ranges_meet(analysis *a, const subscript *x, const subscript *y, pl_value *extent)
{
    pl_ir *ir = a->ir;
    return pl_and(ir, pl_binary(ir, PL_OP_LE, range_end(a, x, extent, false), range_end(a, y, extent, true)),
                  pl_binary(ir, PL_OP_LE, range_end(a, y, extent, false), range_end(a, x, extent, true)));
}

/* What the axes of two accesses say, taken together. */
typedef struct {
    pl_value *meet;                   /* they can reach one element */
    pl_value *shifted;                /* and then do so from different iterations */
    uint64_t pinned;                  /* the loop's axes on which the distance is fixed */
    int crossed;                      /* array axes on which the loop's index meets something else */
    pl_value *distances[PL_MAX_RANK]; /* along those axes, in iterations */
    bool undecided, never;
    bool ragged;   /* an inner loop's bounds depend on the iteration */
    bool floating; /* the write's inner loop starts at a place that does */
} meeting;

static void compare_at_distance(analysis *a, const subscript *x, const subscript *y, meeting *m)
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

static void compare_axis(analysis *a, const subscript *write, const subscript *other, pl_value *extent, meeting *m)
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
        m->crossed += write->own || other->own;
        m->ragged |= starts_anywhere(a, write) || starts_anywhere(a, other) || ends_anywhere(a, write) ||
                     ends_anywhere(a, other);
        /* Ranges say little about indices that skip elements. */
        m->undecided |= (write->own && write->factor % 2 == 0) && (other->own && other->factor % 2 == 0);
        m->floating |= starts_anywhere(a, write);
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

typedef enum { SAFE, UNDECIDED, CONFLICT } outcome;

static outcome compare(analysis *a, const pl_value *write, const pl_value *other, pl_value **condition)
{
    pl_ir *ir = a->ir;
    if (pl_meet_only_within_iteration(&a->scope, write, other, a->promised))
        return SAFE;
    const pl_value *array = pl_arg(write, 0);
    meeting m = {.meet = pl_bool(ir, true), .shifted = pl_bool(ir, false)};
    for (int axis = 0; axis < pl_array_rank(array); axis++) {
        subscript x = read_subscript(a, pl_arg(write, 1 + axis)), y = read_subscript(a, pl_arg(other, 1 + axis));
        compare_axis(a, &x, &y, pl_array_extent(array, axis), &m);
    }
    if (m.never && (a->promised || !(may_wrap(ir, write) || may_wrap(ir, other))))
        return SAFE;
    guarding guard = PL_MAX(guarding_of(a, write), guarding_of(a, other));
    if (m.undecided || (m.floating && !m.pinned) || guarding_of(a, write) == RUNS_FOR_PICKED ||
        (m.crossed > 1 && (m.ragged || guard != RUNS_ALWAYS)))
        return UNDECIDED;
    for (int axis = 0; axis < a->loop->rank; axis++)
        if (!(m.pinned >> axis & 1))
            m.shifted = pl_bool(ir, true);
    *condition = pl_and(ir, m.meet, m.shifted);
    return !pl_is(*condition, 0) ? CONFLICT : a->promised && pl_is(m.shifted, 0) ? SAFE : UNDECIDED;
}

static const char *name_of(analysis *a, const pl_access *x, const pl_access *y)
{
    const char *name = x->inst->name ? x->inst->name : y->inst->name;
    return name ? pl_format(a->ir->cx, "'%s'", name) : "an array";
}

static void require_order(analysis *a, pl_value *condition, const pl_value *inst, const char *why)
{
    pl_verdict *v = &a->verdict;
    if (pl_is(condition, 1) && !v->serial) {
        v->serial = why;
        v->where = inst->loc;
    }
    v->ordered = pl_or(a->ir, v->ordered, condition);
    v->why_ordered = v->why_ordered ? v->why_ordered : why;
}

static void leave_undecided(analysis *a, const pl_value *inst)
{
    if (!a->promised)
        require_order(a, pl_bool(a->ir, true), inst, "its iterations may meet in memory");
    a->verdict.trusted = a->verdict.trusted ? a->verdict.trusted : inst;
}

typedef struct {
    pl_access access;
    pl_op combine; /* not CONST for an update, which stands for its load too */
    const char *in_order;
} use;

static void add_contended(analysis *a, const use *u)
{
    if (u->in_order)
        require_order(a, pl_bool(a->ir, true), u->access.inst,
                      pl_format(a->ir->cx, "an element of %s %s", name_of(a, &u->access, &u->access), u->in_order));
    if (u->combine && pl_values_find(&a->verdict.contended, u->access.inst) < 0)
        PL_PUSH(a->ir->cx, a->verdict.contended, u->access.inst);
}

static bool store_one_value(analysis *a, const pl_value *x, const pl_value *y)
{
    return x->op == PL_OP_STORE && y->op == PL_OP_STORE && pl_last_arg(x) == pl_last_arg(y) &&
           !pl_varies(&a->scope, pl_last_arg(x));
}

/* counts[key[i]] += 1 whose old or new value is used hands out positions, so it needs the order. */
static bool is_cursor(analysis *a, const pl_value *store)
{
    const pl_value *value = pl_last_arg(store);
    bool steps = store->op == PL_OP_STORE && value->op == PL_OP_ADD && pl_is_integer(value->type) &&
                 pl_is_const(pl_arg(value, 1)) && pl_arg(value, 0)->op == PL_OP_LOAD &&
                 pl_arg(pl_arg(value, 0), 0) == pl_arg(store, 0);
    for (int k = 1; steps && k < store->args.count - 1; k++) {
        subscript s = read_subscript(a, pl_arg(store, k));
        if (pl_arg(store, k) != pl_arg(pl_arg(value, 0), k) || s.own || s.inner)
            return false;
    }
    return steps;
}

/* A list's items are words, whose updates are not recognised as accumulations and would be lost. */
static bool updates_list_item(analysis *a, const pl_value *store, const pl_value *load)
{
    return pl_is_list_item(store) && pl_mentions(a->ir, pl_last_arg(store), load);
}

/* A test at run time would cost an inner prange its lanes or threads, so there only a certain proof counts. */
static pl_value *witnessed(analysis *a, const pl_value *x, const pl_value *y)
{
    if (!a->promised || a->loop->flags & PL_FLAG_LIBRARY || a->witnesses++ >= MAX_WITNESSES)
        return pl_bool(a->ir, false);
    pl_value *proof = pl_witness_meeting(&a->scope, x, y);
    return pl_is_const(proof) || !pl_enclosing_op(a->loop, PL_OP_PARFOR) ? proof : pl_bool(a->ir, false);
}

/* The load by which a buffer was taken from a list, or NULL. */
static const pl_value *item_load(const pl_value *buffer)
{
    bool taken = buffer && buffer->op == PL_OP_SERVICE && buffer->imm == PL_SERVICE_LIST_TAKE;
    return taken && pl_arg(buffer, 0)->op == PL_OP_LOAD ? pl_arg(buffer, 0) : NULL;
}

/* Whether the iteration's number, or its thread's, picks the place directly rather than through data. */
static bool has_own_place(analysis *a, const pl_value *access)
{
    const pl_value *array = pl_arg(access, 0), *item = item_load(pl_arg(array, 0));
    for (int k = 0; k <= pl_array_rank(array); k++) {
        subscript s = read_subscript(a, k ? pl_arg(access, k) : pl_arg(array, 1));
        bool own = s.per_thread || (s.inner && starts_anywhere(a, &s));
        for (int axis = 0; axis < a->loop->rank; axis++)
            own |= pl_mentions(a->ir, s.whole, a->loop->params.items[axis]);
        if (own)
            return true;
    }
    return item && has_own_place(a, item);
}

/* The contract says that += loses nothing, so where it cannot be made atomic the loop is not left to trust. */
static bool may_lose_updates(analysis *a, const use *write)
{
    const pl_value *store = write->access.inst;
    return store->flags & PL_FLAG_AUGMENTED && !write->combine && !has_own_place(a, store);
}

static bool reads_what_others_leave(analysis *a, const use *write, const use *other)
{
    return a->promised && !(a->loop->flags & PL_FLAG_LIBRARY) && other->access.inst->op == PL_OP_LOAD &&
           guarding_of(a, write->access.inst) != RUNS_FOR_PICKED &&
           (may_lose_updates(a, write) || pl_starts_alike(&a->scope, a->aliases, write->access.inst));
}

static void order_for_conflict(analysis *a, pl_value *condition, const use *write, const use *other)
{
    const char *verb = other->access.reads || write->combine ? "reads" : "writes";
    if (!pl_is(condition, 0))
        require_order(a, condition, write->access.inst,
                      pl_format(a->ir->cx, "one iteration %s an element of %s that another one writes", verb,
                                name_of(a, &write->access, &other->access)));
}

static void check_same_array(analysis *a, const use *write, const use *other)
{
    const pl_value *x = write->access.inst, *y = other->access.inst;
    pl_value *condition = pl_bool(a->ir, true);
    outcome found = store_one_value(a, x, y) ? SAFE : compare(a, x, y, &condition);
    if (found == SAFE)
        return;
    add_contended(a, write);
    if (write->combine && write->combine == other->combine)
        return;
    if (found == UNDECIDED && y->op == PL_OP_LOAD &&
        (is_cursor(a, x) || updates_list_item(a, x, y) || reads_what_others_leave(a, write, other))) {
        condition = pl_bool(a->ir, true);
    } else if (found == UNDECIDED) {
        leave_undecided(a, x);
        condition = witnessed(a, x, y);
    }
    order_for_conflict(a, condition, write, other);
}

static void check_two_arrays(analysis *a, const use *write, const use *other)
{
    pl_value *x = write->access.array, *y = other->access.array;
    if (!a->promised || pl_varies(&a->scope, x) || pl_varies(&a->scope, y)) {
        add_contended(a, write);
        leave_undecided(a, write->access.inst);
        bool scratch = write->access.buffer == other->access.buffer && reads_what_others_leave(a, write, other);
        order_for_conflict(a, pl_bool(a->ir, scratch), write, other);
        return;
    }
    bool safe = x->args.count == y->args.count &&
                pl_meet_only_within_iteration(&a->scope, write->access.inst, other->access.inst, true);
    for (int k = 0; k < a->verdict.overlaps.count; k++) {
        if (a->verdict.overlaps.items[k].a == x && a->verdict.overlaps.items[k].b == y) {
            a->verdict.overlaps.items[k].same_is_safe &= safe;
            return;
        }
    }
    PL_PUSH(a->ir->cx, a->verdict.overlaps, (pl_overlap_test){x, y, safe});
    if (!a->verdict.why_ordered)
        a->verdict.why_ordered =
            pl_format(a->ir->cx, "%s overlaps %s in memory", name_of(a, &write->access, &write->access),
                      name_of(a, &other->access, &other->access));
}

/* Whether a value in a recursive function comes from an argument that differs in every iteration. */
static bool follows_the_index(analysis *a, const pl_value *call, const pl_value *v)
{
    const pl_value *callee = a->ir->funcs.items[call->imm];
    for (int k = 0; k < call->args.count; k++) {
        if (pl_arg(call, k)->type != PL_I64 || !pl_mentions(a->ir, v, callee->params.items[k]))
            continue;
        pl_linear sum = pl_linear_of(a->ir, pl_arg(call, k), true);
        for (int t = 0; t < sum.terms.count; t++)
            if (pl_mentions(a->ir, sum.terms.items[t].atom, a->loop->params.items[0]))
                return true;
    }
    return false;
}

static bool lands_on_shared_element(analysis *a, const pl_value *call, const pl_value *store, const pl_value *buffer)
{
    const pl_value *array = pl_arg(store, 0);
    for (int k = 0; k <= pl_array_rank(array); k++)
        if (follows_the_index(a, call, k ? pl_arg(store, k) : pl_arg(array, 1)))
            return false;
    pl_values origins = pl_origins(a->aliases, pl_arg(array, 0));
    for (int k = 0; k < origins.count; k++)
        if (origins.items[k]->op == PL_OP_PARAM && pl_arg(call, (int)origins.items[k]->imm) == buffer)
            return true;
    return false;
}

/* A function that stays a call has neither private copies nor atomics, and would lose updates. */
static void check_call(analysis *a, const pl_access *call)
{
    pl_value *callee = a->ir->funcs.items[call->inst->imm];
    pl_uses uses = pl_uses_within(a->ir, callee);
    pl_update update;
    PL_WALK (inst, callee)
        if (inst->op == PL_OP_STORE && pl_match_update(&uses, a->aliases, inst, &update) &&
            lands_on_shared_element(a, call->inst, inst, call->buffer))
            require_order(a, pl_bool(a->ir, true), inst, "a recursive function accumulates into a shared array");
}

/* Whether no two iterations can get this list. Growing it is not left to trust, as that moves its memory. */
static bool has_list_to_itself(analysis *a, pl_value *list, bool picked)
{
    pl_values origins = pl_origins(a->aliases, list);
    for (int k = 0; k < origins.count; k++) {
        pl_value *origin = origins.items[k];
        const pl_value *load = item_load(origin);
        if (!pl_varies(&a->scope, origin) && !picked)
            return false;
        if (!pl_varies(&a->scope, origin) && pl_values_find(&a->verdict.nests, origin) < 0)
            PL_PUSH(a->ir->cx, a->verdict.nests, origin);
        if (!load || !pl_varies(&a->scope, origin))
            continue;
        bool own =
            pl_meet_only_within_iteration(&a->scope, load, load, true) || read_subscript(a, pl_arg(load, 1)).per_thread;
        if (!has_list_to_itself(a, pl_arg(origin, 1), picked || own))
            return false;
    }
    return true;
}

static void check_resize(analysis *a, const pl_access *resize)
{
    if (!has_list_to_itself(a, resize->buffer, false))
        require_order(a, pl_bool(a->ir, true), resize->inst,
                      pl_format(a->ir->cx, "its iterations change the length of a list that they share%s%s",
                                resize->inst->name ? ", " : "", resize->inst->name ? name_of(a, resize, resize) : ""));
    else if (a->verdict.nests.count && !a->verdict.why_ordered)
        a->verdict.why_ordered = "its iterations change the length of a list that another one holds twice";
}

/* As in rows[i][:] = rows[i - 1], with a list of rows. */
static void check_items(analysis *a, const use *write, const use *other)
{
    const pl_value *x = item_load(write->access.buffer), *y = item_load(other->access.buffer);
    pl_value *condition;
    if (x && y && pl_arg(x, 0) == pl_arg(y, 0) && !pl_varies(&a->scope, pl_arg(x, 0)) &&
        read_subscript(a, pl_arg(x, 1)).own && read_subscript(a, pl_arg(y, 1)).own &&
        !(write->combine && write->combine == other->combine) && compare(a, x, y, &condition) == CONFLICT)
        order_for_conflict(a, condition, write, other);
}

static void check_pair(analysis *a, const use *write, const use *other)
{
    const pl_value *inst = write->access.inst;
    check_items(a, write, other);
    if (inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_LIST_RESIZE)
        check_resize(a, &write->access);
    else if (other->access.inst->op == PL_OP_SERVICE && other->access.inst->imm == PL_SERVICE_LIST_LENGTH &&
             write->access.array)
        return;
    else if (!write->access.array || !other->access.array)
        leave_undecided(a, inst);
    else if (write->access.array == other->access.array && !pl_varies(&a->scope, write->access.array))
        check_same_array(a, write, other);
    else
        check_two_arrays(a, write, other);
}

typedef PL_VEC(use) use_list;

static use_list gather_uses(analysis *a, const pl_uses *uses)
{
    pl_accesses accesses = pl_accesses_of(a->aliases, a->loop);
    use_list list = {0};
    pl_values absorbed = {0};
    for (int k = accesses.count - 1; k >= 0; k--) {
        use u = {accesses.items[k], accesses.items[k].inst->combine};
        pl_update update;
        if (u.access.inst->op == PL_OP_STORE && pl_match_update(uses, a->aliases, u.access.inst, &update)) {
            u.combine = update.combine;
            u.in_order = update.in_order;
            PL_PUSH(a->ir->cx, absorbed, update.load);
        }
        if (pl_values_find(&absorbed, u.access.inst) < 0)
            PL_PUSH(a->ir->cx, list, u);
    }
    return list;
}

pl_verdict pl_memory_dependences(pl_aliases *aliases, const pl_uses *uses, pl_value *loop, bool promised)
{
    pl_ir *ir = aliases->ir;
    analysis a = {ir, aliases, loop, {.ir = ir, .root = loop}, promised, {.ordered = pl_bool(ir, false)}};
    use_list list = gather_uses(&a, uses);
    for (int k = 0; k < list.count; k++)
        if (list.items[k].access.inst->op == PL_OP_CALL && list.items[k].access.buffer)
            check_call(&a, &list.items[k].access);
    for (int w = list.count - 1; w >= 0 && !a.verdict.serial; w--)
        for (int k = 0; list.items[w].access.writes && k < list.count; k++)
            if (pl_may_alias(aliases, list.items[w].access.buffer, list.items[k].access.buffer))
                check_pair(&a, &list.items[w], &list.items[k]);
    return a.verdict;
}
