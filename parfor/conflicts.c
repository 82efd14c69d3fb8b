/* Judges whether the iterations of a loop may run in any order, as far as memory goes.
 *
 * Each pair of accesses, one of them a write, is put to the dependence analysis. Where it proves nothing:
 * - two updates that commute become accums, which lose nothing however they meet;
 * - any other pair keeps a plain loop in order;
 * - in a prange it is left to the user's promise, unless the search for races finds one. */
#include "parfor/conflicts.h"

enum { MAX_PIVOTS = 4, MANY_USES = 32, MAX_TESTED_PAIRS = 8 };

typedef struct {
    pl_access access;
    pl_op combine; /* not CONST for an update, which stands for its load too */
    const char *in_order;
    /* These two spare a long body most of its pairs: see needs_no_judging. */
    uint64_t own_axes;     /* the axis that has each of the loop's indices, a byte each; 0 unless all are there */
    bool always_contended; /* an update that is already protected whatever it meets */
} use;

typedef struct {
    pl_value *a, *b;
    pl_value *same_is_safe; /* the iterations stay apart if the two are one and the same view */
} overlap_test;

typedef struct {
    pl_ir *ir;
    pl_aliases *aliases;
    pl_nest nest;
    bool nested;
    bool promised; /* what is not proved is trusted */
    bool searched; /* but the user wrote the loop, so it is searched for races first */
    pl_accesses accesses;
    PL_VEC(use) uses;
    pl_map inspections; /* by array */
    PL_VEC(overlap_test) overlaps;
    PL_VEC(pl_listed) listed;
    pl_values nested_lists; /* lists whose inner lists change length, and so must all differ */
    int tested_pairs;       /* of a plain loop, that are apart only if a test says so */
    pl_verdict verdict;
} judge;

static const char *name_of(judge *j, const use *x, const use *y)
{
    const char *name = x->access.inst->name ? x->access.inst->name : y->access.inst->name;
    return name ? pl_format(j->ir->cx, "'%s'", name) : "an array";
}

static void explain_order(judge *j, const char *why)
{
    j->verdict.why_ordered = j->verdict.why_ordered ? j->verdict.why_ordered : why;
}

/* The loop runs in order if the condition holds. Inside a kernel there is no launch to test it, so then always. */
static void require_order(judge *j, pl_value *condition, const pl_value *inst, const char *why)
{
    pl_verdict *v = &j->verdict;
    if (pl_is(condition, 0))
        return;
    if ((pl_is(condition, 1) || j->nested) && !v->serial) {
        v->serial = why;
        v->where = inst->loc;
    }
    v->ordered = pl_or(j->ir, v->ordered, condition);
    explain_order(j, why);
}

static void always_order(judge *j, const pl_value *inst, const char *why)
{
    require_order(j, pl_bool(j->ir, true), inst, why);
}

/* Nothing is proved: a prange is trusted, and any other loop keeps its order. */
static void leave_undecided(judge *j, const pl_value *inst)
{
    if (!j->promised)
        always_order(j, inst, "its iterations may meet in memory");
    j->verdict.trusted = j->verdict.trusted ? j->verdict.trusted : inst;
}

static void order_for_race(judge *j, pl_race race, const use *write, const use *other)
{
    bool reads = other->access.reads || write->combine;
    const char *verb = race.possible ? (reads ? "may read" : "may write") : reads ? "reads" : "writes";
    if (!pl_is(race.when, 0))
        require_order(j, race.when, write->access.inst,
                      pl_format(j->ir->cx, "one iteration %s an element of %s that another one writes", verb,
                                name_of(j, write, other)));
}

/* Multiplications and divisions of one element commute with each other. */
static pl_op family_of(const use *u)
{
    return u->combine == PL_OP_DIV ? PL_OP_MUL : u->combine;
}

static bool commute(const use *a, const use *b)
{
    return a->combine && family_of(a) == family_of(b);
}

/* Makes sure that an update loses nothing unless `apart` holds. */
static void protect_update(judge *j, const use *u, pl_value *apart)
{
    pl_value *store = u->access.inst, *meets = pl_not(j->ir, apart);
    const char *in_order = u->in_order;
    /* Reordered products may overflow. Guarding against that pays only where the loop could never run without. */
    if (family_of(u) == PL_OP_MUL && pl_is_inexact(u->access.array->type) && !in_order &&
        (j->nested || !(j->nest.loop->flags & PL_FLAG_THREADED) || !pl_is(meets, 1)))
        in_order = "is multiplied or divided by several iterations";
    if (in_order) {
        require_order(j, meets, store, pl_format(j->ir->cx, "an element of %s %s", name_of(j, u, u), in_order));
    } else if (!pl_is(meets, 0)) {
        j->verdict.contended = pl_or(j->ir, j->verdict.contended, meets);
        if (pl_values_find(&j->verdict.updates, store) < 0)
            PL_PUSH(j->ir->cx, j->verdict.updates, store);
    }
}

static pl_inspection inspection_of(judge *j, pl_value *array, bool for_overlap)
{
    pl_inspection *known = pl_map_get(&j->inspections, array);
    if (!known || (for_overlap && !known->overlapping)) {
        known = PL_NEW(j->ir->cx, pl_inspection, 1);
        *known = j->nested || j->nest.loop->flags & PL_FLAG_LIBRARY
                     ? (pl_inspection){pl_bool(j->ir, false), pl_bool(j->ir, false)}
                     : pl_inspect_stretches(&j->nest, j->aliases, &j->accesses, array, for_overlap);
        pl_map_put(j->ir->cx, &j->inspections, array, known);
    }
    return *known;
}

/* By the indices; failing that, by a loop before this one that looks at the stretches which its iterations reach. */
static pl_value *proved_apart(judge *j, const use *write, const use *other)
{
    pl_value *apart = pl_apart_when(&j->nest, write->access.inst, other->access.inst);
    bool is_settled = !pl_is(apart, 0) || pl_are_flat(&j->nest, write->access.inst, other->access.inst);
    return is_settled ? apart : inspection_of(j, write->access.array, false).apart;
}

static void judge_updates(judge *j, const use *write, const use *other)
{
    pl_value *apart = proved_apart(j, write, other);
    protect_update(j, write, apart);
    protect_update(j, other, apart);
}

/* If every meeting involves one and the same iteration, that one runs between those before it and those after. */
static bool split_around(judge *j, const pl_value *x, const pl_value *y)
{
    pl_value *valid, *pivot = pl_pivot_of(&j->nest, x, y, &valid);
    bool known = pivot && pl_values_find(&j->verdict.pivots, pivot) >= 0;
    if (!pivot || (!known && j->verdict.pivots.count == MAX_PIVOTS))
        return false;
    if (!known)
        PL_PUSH(j->ir->cx, j->verdict.pivots, pivot);
    require_order(j, pl_not(j->ir, valid), x, "its indices are large enough to wrap");
    return true;
}

/* The parts of a plain loop repay the search if they get threads, or lanes. */
static bool may_split(const judge *j)
{
    return j->nested ? !pl_contains_loop(j->nest.loop) : j->nest.loop->flags & PL_FLAG_THREADED;
}

/* Whichever iteration comes last, the element ends up the same. */
static bool store_one_value(judge *j, const pl_value *x, const pl_value *y)
{
    return x->op == PL_OP_STORE && y->op == PL_OP_STORE && pl_last_arg(x) == pl_last_arg(y) &&
           !pl_varies(&j->nest.scope, pl_last_arg(x));
}

static void judge_same_array(judge *j, const use *write, const use *other)
{
    const pl_value *x = write->access.inst, *y = other->access.inst;
    if (store_one_value(j, x, y) || pl_is_plainly_apart(&j->nest.scope, x, y))
        return;
    if (commute(write, other)) {
        judge_updates(j, write, other);
    } else if (!j->promised) {
        pl_value *apart = proved_apart(j, write, other);
        if (pl_is(apart, 1) || (may_split(j) && !j->tested_pairs && split_around(j, x, y)))
            return;
        /* So many tests would hardly all pass, and each takes the solver's time. */
        require_order(j, ++j->tested_pairs > MAX_TESTED_PAIRS ? pl_bool(j->ir, true) : pl_not(j->ir, apart), x,
                      pl_format(j->ir->cx, "one iteration may %s an element of %s that another one writes",
                                other->access.reads || write->combine ? "read" : "write", name_of(j, write, other)));
    } else if (j->searched) {
        pl_race race = pl_find_race(&j->nest, j->aliases, x, y, write->combine);
        if (!pl_is(race.when, 0) && split_around(j, x, y))
            return;
        if (!race.exact && !pl_is(race.when, 1))
            race.when = pl_or(j->ir, race.when, inspection_of(j, write->access.array, true).overlapping);
        if (!race.exact)
            leave_undecided(j, x);
        order_for_race(j, race, write, other);
    }
}

/* Two arrays of one buffer, whose overlap is tested at the launch. */
static void test_overlap(judge *j, const use *write, const use *other)
{
    pl_value *x = write->access.array, *y = other->access.array;
    const char *why =
        pl_format(j->ir->cx, "%s overlaps %s in memory", name_of(j, write, write), name_of(j, other, other));
    if (j->nested) {
        always_order(j, write->access.inst, why);
        return;
    }
    bool comparable = x->args.count == y->args.count;
    pl_value *safe =
        comparable ? pl_apart_when(&j->nest, write->access.inst, other->access.inst) : pl_bool(j->ir, false);
    explain_order(j, why);
    for (overlap_test *test = j->overlaps.items; test < j->overlaps.items + j->overlaps.count; test++) {
        if (test->a == x && test->b == y) {
            test->same_is_safe = pl_and(j->ir, test->same_is_safe, safe);
            return;
        }
    }
    PL_PUSH(j->ir->cx, j->overlaps, (overlap_test){x, y, safe});
}

/* Whether a write goes to the same places of its array in every iteration, as `row[:] = ...` does. */
static bool writes_alike(judge *j, const pl_value *write)
{
    const pl_value *branch = pl_enclosing_op(write, PL_OP_IF);
    for (int k = 1; k < write->args.count - 1; k++) {
        pl_value *index = pl_arg(write, k)->op == PL_OP_WRAP ? pl_arg(pl_arg(write, k), 0) : pl_arg(write, k);
        if (!pl_start_alike(&j->nest.scope, j->aliases, 1, &index))
            return false;
    }
    return !branch || !pl_is_within(branch, j->nest.loop);
}

static bool is_order_sensitive(const use *u)
{
    return u->in_order || (family_of(u) == PL_OP_MUL && pl_is_inexact(u->access.array->type));
}

static void add_listed(judge *j, const use *u, const use *partner)
{
    pl_sharing sharing = PL_SHARING_ANY;
    if (u->access.writes) {
        bool fixed = !pl_varies(&j->nest.scope, u->access.array);
        bool exclusive = (u->combine && is_order_sensitive(u)) ||
                         (!commute(u, partner) && (fixed || writes_alike(j, u->access.inst)));
        sharing = exclusive ? PL_SHARING_NONE : PL_SHARING_SAME_VIEW;
    }
    for (pl_listed *known = j->listed.items; known < j->listed.items + j->listed.count; known++) {
        if (known->array == u->access.array) {
            known->sharing = PL_MAX(known->sharing, sharing);
            return;
        }
    }
    PL_PUSH(j->ir->cx, j->listed, (pl_listed){u->access.array, sharing});
}

/* At least one of the arrays is another in each iteration, so their indices cannot be compared. */
static void judge_changing_arrays(judge *j, const use *write, const use *other)
{
    bool listed = j->searched && !pl_is_list_item(write->access.inst) &&
                  (pl_item_load(write->access.buffer) || pl_item_load(other->access.buffer));
    bool tested_apart = listed && is_order_sensitive(write) &&
                        pl_can_inspect_by_iteration(&j->nest, j->aliases, &j->accesses, write->access.array);
    if (write->combine && !tested_apart)
        protect_update(j, write, pl_bool(j->ir, false));
    if (!commute(write, other))
        leave_undecided(j, write->access.inst);
    if (!j->searched)
        return;
    bool scratch = write->access.buffer == other->access.buffer &&
                   pl_shares_scratch(&j->nest, j->aliases, write->access.inst, other->access.inst, write->combine);
    order_for_race(j, (pl_race){pl_bool(j->ir, scratch)}, write, other);
    if (listed) {
        add_listed(j, write, other);
        add_listed(j, other, write);
    }
}

/* The condition under which no two iterations can get this list. `picked` is that for a list around it. */
static pl_value *has_list_to_itself(judge *j, pl_value *list, pl_value *picked)
{
    pl_values origins = pl_origins(j->aliases, list);
    pl_value *own = pl_bool(j->ir, true);
    for (int k = 0; k < origins.count; k++) {
        pl_value *origin = origins.items[k];
        const pl_value *load = pl_item_load(origin);
        if (!pl_varies(&j->nest.scope, origin)) {
            own = pl_and(j->ir, own, picked);
            if (pl_values_find(&j->nested_lists, origin) < 0)
                PL_PUSH(j->ir->cx, j->nested_lists, origin);
        } else if (load) {
            pl_value *apart = pl_or(j->ir, picked, pl_apart_when(&j->nest, load, load));
            own = pl_and(j->ir, own, has_list_to_itself(j, pl_arg(origin, 1), apart));
        }
    }
    return own;
}

/* Growing a list is not left to trust, as that moves its memory. */
static void judge_resize(judge *j, const use *resize)
{
    const pl_value *inst = resize->access.inst;
    pl_value *own = has_list_to_itself(j, resize->access.buffer, pl_bool(j->ir, false));
    require_order(j, pl_not(j->ir, own), inst,
                  pl_format(j->ir->cx, "its iterations change the length of a list, dict or set that they share%s%s",
                            inst->name ? ", " : "", inst->name ? name_of(j, resize, resize) : ""));
    if (j->nested && j->nested_lists.count)
        always_order(j, inst, "its iterations may share a list");
    if (j->nested_lists.count)
        explain_order(j, "its iterations change the length of a list that another one holds twice");
}

static void judge_pair(judge *j, const use *write, const use *other)
{
    pl_value *x = write->access.array, *y = other->access.array;
    if (!x || !y)
        leave_undecided(j, write->access.inst);
    else if (pl_varies(&j->nest.scope, x) || pl_varies(&j->nest.scope, y))
        judge_changing_arrays(j, write, other);
    else if (x == y)
        judge_same_array(j, write, other);
    else
        test_overlap(j, write, other);
}

/* Two writes to one array are one question. The writes are judged from the last of the list to its first. */
static bool judged_already(const use *write, const use *other)
{
    return other > write && other->access.writes && other->access.array && other->access.array == write->access.array &&
           other->combine == write->combine;
}

/* Accesses that have the loop's own indices on the same axes stay apart, and protected updates may meet. */
static bool needs_no_judging(const use *write, const use *other)
{
    return write->access.array == other->access.array &&
           ((write->own_axes && write->own_axes == other->own_axes) ||
            (write->always_contended && other->always_contended && commute(write, other)));
}

static uint64_t own_axes_of(judge *j, const pl_access *access)
{
    const pl_value *loop = j->nest.loop;
    uint64_t axes = 0;
    if (!access->array || pl_varies(&j->nest.scope, access->array) || pl_may_overlap_itself(access->array) ||
        loop->rank > (int)sizeof axes)
        return 0;
    for (int k = 0; k < loop->rank; k++) {
        int axis = pl_array_rank(access->array);
        while (axis && pl_arg(access->inst, axis) != loop->params.items[k])
            axis--;
        if (!axis)
            return 0;
        axes = axes << 8 | (uint64_t)axis;
    }
    return axes;
}

/* A sum into one fixed element meets itself in every iteration. */
static void protect_fixed_sum(judge *j, use *u)
{
    if (u->combine != PL_OP_ADD || u->in_order || !u->access.array)
        return;
    for (int k = 0; k <= pl_array_rank(u->access.array); k++)
        if (pl_varies(&j->nest.scope, pl_arg(u->access.inst, k)))
            return;
    protect_update(j, u, pl_bool(j->ir, false));
    u->always_contended = true;
}

static void judge_write(judge *j, const use *write)
{
    const pl_access *access = &write->access;
    if (pl_resizes_list(access->inst)) {
        judge_resize(j, write);
        return;
    }
    if (access->inst->op == PL_OP_SERVICE && access->inst->imm == PL_SERVICE_DRAW_OWN)
        always_order(j, access->inst,
                     "its iterations draw from a Generator that they may share: make one in each iteration");
    if (access->array && pl_may_overlap_itself(access->array))
        always_order(j, access->inst,
                     pl_format(j->ir->cx, "the elements of %s may overlap one another", name_of(j, write, write)));
    /* A function that stays a call has neither private copies nor atomics. */
    if (access->inst->op == PL_OP_CALL && access->buffer && pl_call_loses_updates(&j->nest, j->aliases, access))
        always_order(j, access->inst, "a recursive function accumulates into a shared array");
    for (const use *other = j->uses.items; other < j->uses.items + j->uses.count && !j->verdict.serial; other++)
        if (!needs_no_judging(write, other) && !judged_already(write, other) &&
            pl_may_clash(j->aliases, access, &other->access))
            judge_pair(j, write, other);
}

/* An update takes in the load that it starts from. */
static void gather_uses(judge *j, const pl_uses *uses)
{
    pl_map absorbed = {0};
    for (int k = j->accesses.count - 1; k >= 0; k--) {
        use u = {j->accesses.items[k], j->accesses.items[k].inst->combine};
        pl_update update;
        if (u.access.inst->op == PL_OP_STORE && pl_match_update(uses, j->aliases, u.access.inst, &update)) {
            u.combine = update.combine;
            u.in_order = update.in_order;
            pl_map_put(j->ir->cx, &absorbed, update.load, update.load);
        }
        u.own_axes = own_axes_of(j, &u.access);
        if (!pl_map_get(&absorbed, u.access.inst))
            PL_PUSH(j->ir->cx, j->uses, u);
    }
}

static void emit_tests(judge *j)
{
    pl_ir *ir = j->ir;
    pl_value **ordered = &j->verdict.ordered;
    pl_at(ir, j->nest.loop);
    for (const overlap_test *test = j->overlaps.items; test < j->overlaps.items + j->overlaps.count; test++) {
        pl_values operands = {0};
        pl_add_array_operands(ir, &operands, test->a);
        pl_add_array_operands(ir, &operands, test->b);
        pl_value *overlap = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_OVERLAP, operands.count, operands.items);
        pl_value *allowed = pl_select(ir, test->same_is_safe, pl_int(ir, PL_OVERLAP_SAME), pl_int(ir, PL_OVERLAP_NONE));
        *ordered = pl_or(ir, *ordered, pl_binary(ir, PL_OP_LT, allowed, overlap));
    }
    for (int k = 0; k < j->nested_lists.count; k++) {
        pl_value *repeats = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_LIST_REPEATS, 1, &j->nested_lists.items[k]);
        *ordered = pl_or(ir, *ordered, pl_convert(ir, repeats, PL_BOOL));
    }
    if (j->listed.count)
        require_order(j, pl_inspect_lists(&j->nest, j->aliases, &j->accesses, j->listed.count, j->listed.items),
                      j->nest.loop, "its iterations reach the same memory through a list of arrays");
}

pl_verdict pl_judge_memory(pl_aliases *aliases, const pl_uses *uses, pl_value *loop, bool nested)
{
    pl_ir *ir = aliases->ir;
    bool library = loop->flags & PL_FLAG_LIBRARY, promised = loop->flags & PL_FLAG_PROMISED && (library || !nested);
    judge j = {ir, aliases, pl_nest_of(ir, loop, !nested), nested, promised, promised && !library};
    j.accesses = pl_accesses_of(aliases, loop);
    j.verdict.ordered = j.verdict.contended = pl_bool(ir, false);
    gather_uses(&j, uses);
    for (int k = j.uses.count - 1; k >= 0 && j.uses.count > MANY_USES; k--)
        protect_fixed_sum(&j, &j.uses.items[k]);
    for (int w = j.uses.count - 1; w >= 0 && !j.verdict.serial; w--)
        if (j.uses.items[w].access.writes)
            judge_write(&j, &j.uses.items[w]);
    if (!j.verdict.serial)
        emit_tests(&j);
    return j.verdict;
}
