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

/* Follows the value into the phi that an operand of an exit or a loop flows into. */
static bool include_receiver(web *w, const pl_value *user, int k)
{
    pl_value *phi = pl_receiver(user, k);
    if (!phi || phi->owner == w->loop)
        return phi == pl_carried(w->loop, w->position);
    include(w, phi);
    if (pl_is_loop(phi->owner) && phi->owner->op != PL_OP_LOOP)
        include(w, phi->owner->results.items[phi->imm - phi->owner->rank]);
    return true;
}

static bool follow(web *w, pl_value *v, pl_value *user)
{
    if (user->op == PL_OP_EXIT || pl_is_loop(user)) {
        bool fine = true;
        for (int k = 0; k < user->args.count; k++)
            if (pl_arg(user, k) == v)
                fine &= include_receiver(w, user, k);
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

/* Whether the running value is replaced somewhere, and always by this constant. For a flag that is an `or` or `and`. */
static bool only_assigns(const web *w, bool constant)
{
    bool assigns = false;
    for (int m = 0; m < w->members.count; m++) {
        const pl_value *v = w->members.items[m];
        pl_values sources = v->op == PL_OP_SELECT ? (pl_values){v->args.items + 1, 2}
                            : pl_is_pure(v)       ? (pl_values){0}
                                                  : pl_incoming(w->uses->ir, v);
        for (int k = v->owner == w->loop; k < sources.count; k++) {
            if (pl_map_get(&w->known, sources.items[k]))
                continue;
            if (!pl_is(sources.items[k], constant))
                return false;
            assigns = true;
        }
    }
    return assigns;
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
    pl_type type = pl_carried(loop, k)->type;
    if (type == PL_BOOL && w.family != PL_OP_AND && only_assigns(&w, true))
        return !w.family || w.family == PL_OP_OR ? PL_OP_OR : PL_OP_CONST;
    if (type == PL_BOOL && only_assigns(&w, false))
        return !w.family || w.family == PL_OP_AND ? PL_OP_AND : PL_OP_CONST;
    if (!w.family)
        return type == PL_BUF ? PL_OP_CONST : PL_OP_SELECT;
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

/* Whether a value matters only to checks. */
static bool feeds_only_checks(const pl_uses *uses, const pl_value *v, int reach)
{
    pl_values users = pl_users(uses, v);
    for (int k = 0; v->op != PL_OP_CHECK && k < users.count; k++)
        if (!reach || !feeds_only_checks(uses, users.items[k], reach - 1))
            return false;
    return v->op == PL_OP_CHECK || pl_is_pure(v);
}

/* Whether updates that pass through this type on their way can be merged in the element's own. Wrapping at a width
 * that is no less than the element's changes none of its bits, but does change which number is the greater. */
static bool loses_nothing(pl_type element, pl_type through, pl_op family)
{
    if (pl_type_size(pl_real_type(through)) < pl_type_size(pl_real_type(element)) || element == PL_BOOL ||
        through == PL_BOOL || pl_is_integer(element) != pl_is_integer(through))
        return false;
    return !pl_is_integer(element) || (family != PL_OP_MIN && family != PL_OP_MAX);
}

static const char *obstacle_to_merging(const pl_update *update, const pl_values *chain)
{
    pl_type element = update->load->type;
    for (int k = 0; k < chain->count; k++) {
        const pl_value *step = chain->items[k], *running = k ? chain->items[k - 1] : update->load;
        if (is_pythons_extreme(step) && pl_arg(step, 1) == running)
            return PL_RESTARTS_AT_NANS;
        if (step->op == PL_OP_CONVERT && !loses_nothing(element, step->type, update->combine))
            return "is converted after each update";
        if (step->op == PL_OP_DIV && chain->count > 1)
            return "is divided in a way that cannot be done atomically";
    }
    if (update->combine == PL_OP_MUL && pl_is_complex(element))
        return "is a complex product, which cannot be updated atomically";
    return update->checked ? "is checked for overflow after each update: give the term the array's own dtype" : NULL;
}

/* Whether the loaded value goes nowhere but to the store, through operations of one family. */
static bool leads_to(const pl_uses *uses, const pl_value *store, pl_update *update)
{
    enum { CHECK_REACH = 4 };
    pl_values chain = {0};
    for (pl_value *v = update->load, *next = NULL; next != store; v = next) {
        pl_values users = pl_users(uses, v);
        next = NULL;
        for (int k = 0; k < users.count; k++) {
            bool checks = feeds_only_checks(uses, users.items[k], CHECK_REACH);
            if (next && !checks)
                return false;
            update->checked |= checks;
            next = checks ? next : users.items[k];
        }
        if (!next || (next != store && !pl_is_pure(next)))
            return false;
        if (next == store)
            continue;
        pl_op family = next->op == PL_OP_CONVERT ? update->combine : family_of(next, v);
        if ((next->op != PL_OP_CONVERT && !family) || (update->combine && family != update->combine))
            return false;
        update->combine = family;
        PL_PUSH(uses->ir->cx, chain, next);
    }
    update->in_order = obstacle_to_merging(update, &chain);
    if (chain.count == 1 && chain.items[0]->op == PL_OP_DIV)
        update->combine = PL_OP_DIV;
    return update->combine;
}

bool pl_match_update(const pl_uses *uses, pl_aliases *aliases, pl_value *store, pl_update *update)
{
    *update = (pl_update){0};
    for (pl_value *inst = store->prev; inst; inst = inst->prev) {
        if (inst->op == PL_OP_LOAD && pl_same_element(inst, store) && pl_mentions(uses->ir, pl_last_arg(store), inst)) {
            update->load = inst;
            return leads_to(uses, store, update);
        }
        if (!(pl_effects(inst) & PL_FX_WRITE) || (pl_is_access(inst) && pl_never_meet(uses->ir, inst, store)))
            continue;
        pl_accesses between = pl_accesses_of(aliases, inst);
        if (pl_may_write(aliases, &between, pl_arg(pl_arg(store, 0), 0)))
            return false;
    }
    return false;
}

bool pl_is_replayable(pl_aliases *aliases, pl_value *loop, const pl_accesses *accesses)
{
    pl_uses uses = pl_uses_within(aliases->ir, loop);
    pl_values accumulated = {0};
    for (int k = accesses->count - 1; k >= 0; k--) {
        const pl_access *a = &accesses->items[k];
        pl_update update;
        if (a->inst->op == PL_OP_STORE && pl_match_update(&uses, aliases, a->inst, &update) && !update.checked)
            PL_PUSH(aliases->ir->cx, accumulated, update.load);
        if (a->reads && a->inst->op != PL_OP_ACCUM && pl_values_find(&accumulated, a->inst) < 0 &&
            pl_may_write(aliases, accesses, a->buffer))
            return false;
    }
    return !pl_acts_outside(loop);
}
