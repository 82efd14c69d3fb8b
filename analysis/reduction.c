/* Accumulators: values that a loop only ever combines with others, using one family of operations. */
#include "analysis/analysis.h"

/* The operation that merges partial results, if `running` may stand at this operand of `user`; else CONST. */
static pl_op family_of(const pl_value *user, const pl_value *running)
{
    if (user->args.count != 2 || pl_arg(user, 0) == pl_arg(user, 1))
        return PL_OP_CONST;
    bool first = pl_arg(user, 0) == running;
    switch (user->op) {
    case PL_OP_SUB:
        return first ? PL_OP_ADD : PL_OP_CONST;
    case PL_OP_DIV:
        return first && pl_is_inexact(user->type) ? PL_OP_MUL : PL_OP_CONST;
    case PL_OP_ADD:
    case PL_OP_MUL:
    case PL_OP_AND:
    case PL_OP_OR:
    case PL_OP_XOR:
    case PL_OP_MIN:
    case PL_OP_MAX:
    case PL_OP_LESSER:
    case PL_OP_GREATER:
        return user->op;
    default:
        return PL_OP_CONST;
    }
}

typedef struct {
    const pl_uses *uses;
    pl_value *loop;
    int position;
    pl_values members;
    pl_map known;
    pl_op family;
} web;

static void include(web *w, pl_value *v)
{
    if (!pl_map_get(&w->known, v)) {
        pl_map_put(w->uses->ir->cx, &w->known, v, v);
        PL_PUSH(w->uses->ir->cx, w->members, v);
    }
}

static bool include_phi(web *w, pl_value *construct, int k)
{
    if (construct == w->loop)
        return k == w->position;
    if (k < 0 || construct->op == PL_OP_MAP || (pl_is_loop(construct) && k >= pl_carried_count(construct)))
        return false;
    if (pl_is_loop(construct))
        include(w, pl_carried(construct, k));
    if (construct->op != PL_OP_LOOP)
        include(w, construct->results.items[k]);
    return true;
}

static bool follow(web *w, pl_value *v, pl_value *user)
{
    if (user->op == PL_OP_EXIT || pl_is_loop(user)) {
        bool fine = true;
        for (int k = 0; k < user->args.count; k++)
            if (pl_arg(user, k) == v)
                fine &=
                    user->op == PL_OP_EXIT ? include_phi(w, user->owner, k) : include_phi(w, user, k - 2 * user->rank);
        return fine;
    }
    include(w, user);
    if (user->op == PL_OP_SELECT)
        return pl_arg(user, 0) != v;
    pl_op family = pl_is_pure(user) ? family_of(user, v) : PL_OP_CONST;
    if (w->family && w->family != family)
        return false;
    w->family = family;
    return family != PL_OP_CONST;
}

static int members_among(const web *w, int count, pl_value *const *values)
{
    int members = 0;
    for (int k = 0; k < count; k++)
        members += pl_map_get(&w->known, values[k]) != NULL;
    return members;
}

/* No path may drop the running value, or count it twice. */
static bool is_closed(const web *w, const pl_value *v)
{
    if (v->op == PL_OP_SELECT)
        return members_among(w, 2, v->args.items + 1) == 2;
    if (pl_is_pure(v))
        return members_among(w, 2, v->args.items) == 1;
    pl_values incoming = pl_incoming(w->uses->ir, v);
    return members_among(w, incoming.count, incoming.items) == incoming.count - (v->owner == w->loop);
}

pl_op pl_carried_combiner(const pl_uses *uses, pl_value *loop, int k, pl_values *members)
{
    web w = {uses, loop, k};
    include(&w, pl_carried(loop, k));
    for (int m = 0; m < w.members.count; m++) {
        pl_values users = pl_users(uses, w.members.items[m]);
        for (int u = 0; u < users.count; u++)
            if (!follow(&w, w.members.items[m], users.items[u]))
                return PL_OP_CONST;
    }
    *members = w.members;
    if (!w.family)
        return pl_carried(loop, k)->type == PL_BUF ? PL_OP_CONST : PL_OP_SELECT;
    for (int m = 0; m < w.members.count; m++)
        if (!is_closed(&w, w.members.items[m]))
            return PL_OP_CONST;
    return w.family;
}

static bool is_pythons_extreme(const pl_value *v)
{
    return v->op == PL_OP_LESSER || v->op == PL_OP_GREATER;
}

bool pl_restarts_at_nans(const pl_values *members)
{
    for (int m = 0; m < members->count; m++)
        if (is_pythons_extreme(members->items[m]) && pl_values_find(members, pl_arg(members->items[m], 1)) >= 0)
            return true;
    return false;
}

/* Whether a value matters only to checks, which are added to the list. */
static bool feeds_only_checks(const pl_uses *uses, pl_value *v, pl_values *checks, int reach)
{
    if (v->op == PL_OP_CHECK) {
        if (pl_values_find(checks, v) < 0)
            PL_PUSH(uses->ir->cx, *checks, v);
        return true;
    }
    pl_values users = pl_users(uses, v);
    for (int k = 0; k < users.count; k++)
        if (!reach || !feeds_only_checks(uses, users.items[k], checks, reach - 1))
            return false;
    return pl_is_pure(v);
}

static bool narrows(const pl_values *users)
{
    for (int k = 0; k < users->count; k++)
        if (users->items[k]->op == PL_OP_CONVERT && pl_is_integer(users->items[k]->type))
            return true;
    return false;
}

static bool leads_to(const pl_uses *uses, pl_value *v, const pl_value *store, pl_update *update)
{
    while (v != store) {
        pl_values users = pl_users(uses, v);
        pl_value *next = NULL;
        for (int k = 0; k < users.count; k++) {
            pl_values checks = {0};
            if (narrows(&users) && feeds_only_checks(uses, users.items[k], &checks, 4)) {
                feeds_only_checks(uses, users.items[k], &update->checks, 4);
                continue;
            }
            if (next)
                return false;
            next = users.items[k];
        }
        if (!next || next == store)
            return next && update->combine;
        bool widens = next->op == PL_OP_CONVERT;
        pl_op family = widens ? update->combine : pl_is_pure(next) ? family_of(next, v) : PL_OP_CONST;
        if ((!widens && !family) || (update->combine && family != update->combine))
            return false;
        update->combine = family;
        if (is_pythons_extreme(next) && pl_arg(next, 1) == v)
            update->in_order = PL_RESTARTS_AT_NANS;
        else if (family == PL_OP_MUL && pl_is_complex(v->type))
            update->in_order = "is a complex product, which cannot be updated atomically";
        else if (widens && (pl_is_integer(next->type) != pl_is_integer(v->type) || next->type == PL_BOOL))
            update->in_order = "is rounded after each update";
        v = next;
    }
    return false;
}

bool pl_match_update(const pl_uses *uses, pl_aliases *aliases, pl_value *store, pl_update *update)
{
    *update = (pl_update){0};
    for (pl_value *inst = store->prev; inst; inst = inst->prev) {
        if (inst->op == PL_OP_LOAD && pl_same_element(inst, store) && pl_mentions(uses->ir, pl_last_arg(store), inst)) {
            update->load = inst;
            return leads_to(uses, inst, store, update);
        }
        if (!(pl_effects(inst) & PL_FX_WRITE) || (pl_is_access(inst) && pl_never_meet(uses->ir, inst, store)))
            continue;
        pl_accesses between = pl_accesses_of(aliases, inst);
        if (pl_may_write(aliases, &between, pl_arg(pl_arg(store, 0), 0)))
            return false;
    }
    return false;
}
