/* Whether iterations of a loop meet in memory. Each pair of accesses, one of them a write, is proved safe, shown to
 * conflict (perhaps only for some run-time values), or left undecided. prange is a promise about the undecided. */
#include "analysis/subscripts.h"

enum { MAX_WITNESSES = 16 };

typedef struct {
    pl_ir *ir;
    pl_aliases *aliases;
    pl_loop_test test;
    pl_verdict verdict;
    int witnesses;
} analysis;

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
    if (!a->test.promised)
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
           !pl_varies(&a->test.scope, pl_last_arg(x));
}

/* counts[key[i]] += 1 whose old or new value is used hands out positions, so it needs the order. */
static bool is_cursor(analysis *a, const pl_value *store)
{
    const pl_value *value = pl_last_arg(store);
    bool steps = store->op == PL_OP_STORE && value->op == PL_OP_ADD && pl_is_integer(value->type) &&
                 pl_is_const(pl_arg(value, 1)) && pl_arg(value, 0)->op == PL_OP_LOAD &&
                 pl_arg(pl_arg(value, 0), 0) == pl_arg(store, 0);
    for (int k = 1; steps && k < store->args.count - 1; k++) {
        pl_subscript s = pl_read_subscript(&a->test, pl_arg(store, k));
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
    if (!a->test.promised || a->test.loop->flags & PL_FLAG_LIBRARY || a->witnesses++ >= MAX_WITNESSES)
        return pl_bool(a->ir, false);
    pl_value *proof = pl_witness_meeting(&a->test.scope, x, y);
    return pl_is_const(proof) || !pl_enclosing_op(a->test.loop, PL_OP_PARFOR) ? proof : pl_bool(a->ir, false);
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
        pl_subscript s = pl_read_subscript(&a->test, k ? pl_arg(access, k) : pl_arg(array, 1));
        bool own = s.per_thread || (s.inner && pl_starts_anywhere(&a->test, &s));
        for (int axis = 0; axis < a->test.loop->rank; axis++)
            own |= pl_mentions(a->ir, s.whole, a->test.loop->params.items[axis]);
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
    return a->test.promised && !(a->test.loop->flags & PL_FLAG_LIBRARY) && other->access.inst->op == PL_OP_LOAD &&
           pl_guarding_of(&a->test, write->access.inst) != PL_RUNS_FOR_PICKED &&
           (may_lose_updates(a, write) || pl_starts_alike(&a->test.scope, a->aliases, write->access.inst));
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
    pl_meeting found = store_one_value(a, x, y) ? PL_SAFE : pl_compare_accesses(&a->test, x, y, &condition);
    if (found == PL_SAFE)
        return;
    add_contended(a, write);
    if (write->combine && write->combine == other->combine)
        return;
    if (found == PL_UNDECIDED && y->op == PL_OP_LOAD &&
        (is_cursor(a, x) || updates_list_item(a, x, y) || reads_what_others_leave(a, write, other))) {
        condition = pl_bool(a->ir, true);
    } else if (found == PL_UNDECIDED) {
        leave_undecided(a, x);
        condition = witnessed(a, x, y);
    }
    order_for_conflict(a, condition, write, other);
}

static void check_two_arrays(analysis *a, const use *write, const use *other)
{
    pl_value *x = write->access.array, *y = other->access.array;
    if (!a->test.promised || pl_varies(&a->test.scope, x) || pl_varies(&a->test.scope, y)) {
        add_contended(a, write);
        leave_undecided(a, write->access.inst);
        bool scratch = write->access.buffer == other->access.buffer && reads_what_others_leave(a, write, other);
        order_for_conflict(a, pl_bool(a->ir, scratch), write, other);
        return;
    }
    bool safe = x->args.count == y->args.count &&
                pl_meet_only_within_iteration(&a->test.scope, write->access.inst, other->access.inst, true);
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
            if (pl_mentions(a->ir, sum.terms.items[t].atom, a->test.loop->params.items[0]))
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
        if (!pl_varies(&a->test.scope, origin) && !picked)
            return false;
        if (!pl_varies(&a->test.scope, origin) && pl_values_find(&a->verdict.nests, origin) < 0)
            PL_PUSH(a->ir->cx, a->verdict.nests, origin);
        if (!load || !pl_varies(&a->test.scope, origin))
            continue;
        bool own = pl_meet_only_within_iteration(&a->test.scope, load, load, true) ||
                   pl_read_subscript(&a->test, pl_arg(load, 1)).per_thread;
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
    if (x && y && pl_arg(x, 0) == pl_arg(y, 0) && !pl_varies(&a->test.scope, pl_arg(x, 0)) &&
        pl_read_subscript(&a->test, pl_arg(x, 1)).own && pl_read_subscript(&a->test, pl_arg(y, 1)).own &&
        !(write->combine && write->combine == other->combine) &&
        pl_compare_accesses(&a->test, x, y, &condition) == PL_CONFLICT)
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
    else if (write->access.array == other->access.array && !pl_varies(&a->test.scope, write->access.array))
        check_same_array(a, write, other);
    else
        check_two_arrays(a, write, other);
}

typedef PL_VEC(use) use_list;

static use_list gather_uses(analysis *a, const pl_uses *uses)
{
    pl_accesses accesses = pl_accesses_of(a->aliases, a->test.loop);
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
    analysis a = {ir, aliases, {ir, loop, {.ir = ir, .root = loop}, promised}, {.ordered = pl_bool(ir, false)}};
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
