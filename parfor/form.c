/* Forms parfors: decides, for each prange, between running in parallel and running in order.
 *
 * Needs:  simplified IR without maps, and stores not yet forwarded.
 * Leaves: parfors whose carried values all have a combiner, with accums wherever iterations may meet. A prange that
 *         must run in order stays a for loop, and its `reason` says why; so does that of a parfor that may.
 * The inner pass does the same for the plain loops inside a kernel, but trusts nothing. */
#include "parfor/passes.h"

typedef struct {
    pl_ir *ir;
    pl_aliases aliases;
    bool inner; /* forming the plain loops of a kernel */
} former;

/* Stamps: for a value of which the last assignment wins, a twin that holds the iteration which made it. */
typedef struct {
    pl_ir *ir;
    pl_values web;
    pl_map stamps;
    pl_value *iteration;
} stamper;

static pl_value *stamp_of(stamper *s, pl_value *v);

static pl_value *stamp_phi(stamper *s, pl_value *phi)
{
    pl_ir *ir = s->ir;
    pl_value *owner = phi->owner, *none = pl_int(ir, -1);
    int k = (int)phi->imm - (phi->op == PL_OP_PARAM ? owner->rank : 0),
        at = pl_is_loop(owner) ? pl_carried_count(owner) : owner->results.count;
    if (pl_is_loop(owner))
        pl_map_put(ir->cx, &s->stamps, pl_carried(owner, k), pl_add_carried(ir, owner, none));
    else
        pl_add_result(ir, owner, PL_I64);
    if (owner->op != PL_OP_LOOP)
        pl_map_put(ir->cx, &s->stamps, owner->results.items[k], owner->results.items[at]);
    for (int e = 0; e < owner->exits.count; e++)
        PL_PUSH(ir->cx, owner->exits.items[e]->args, none);
    for (int e = 0; e < owner->exits.count; e++) {
        pl_value *stamp = stamp_of(s, pl_arg(owner->exits.items[e], k));
        owner->exits.items[e]->args.items[at] = stamp;
    }
    if (pl_is_loop(owner) && phi != s->web.items[0]) {
        pl_value *stamp = stamp_of(s, pl_carried_start(owner, k));
        owner->args.items[2 * owner->rank + at] = stamp;
    }
    return pl_map_get(&s->stamps, phi);
}

static pl_value *stamp_of(stamper *s, pl_value *v)
{
    pl_guard_stack(s->ir->cx);
    pl_value *stamp = pl_map_get(&s->stamps, v);
    if (stamp || pl_values_find(&s->web, v) < 0)
        return stamp ? stamp : s->iteration;
    if (v->op != PL_OP_SELECT)
        return stamp_phi(s, v);
    stamp = pl_select(s->ir, pl_arg(v, 0), stamp_of(s, pl_arg(v, 1)), stamp_of(s, pl_arg(v, 2)));
    pl_map_put(s->ir->cx, &s->stamps, v, stamp);
    return stamp;
}

static void add_stamp(pl_ir *ir, pl_value *loop, int k, pl_values web)
{
    stamper s = {ir, web, .iteration = pl_int(ir, 0)};
    for (int axis = 0; axis < loop->rank; axis++)
        s.iteration = pl_add(ir, pl_mul(ir, s.iteration, pl_loop_trips(ir, loop, axis)),
                             pl_sub(ir, loop->params.items[axis], pl_loop_low(loop, axis)));
    pl_value *stamp = stamp_of(&s, pl_carried(loop, k));
    stamp->combine = PL_OP_MAX;
    pl_carried(loop, k)->stamp = (int)(stamp->imm - pl_carried(loop, k)->imm);
}

static void make_accum(former *f, const pl_uses *uses, pl_value *store)
{
    pl_update update;
    if (store->op != PL_OP_STORE || !pl_match_update(uses, &f->aliases, store, &update))
        return;
    pl_cloner cloner = {.ir = f->ir};
    pl_clone_bind(&cloner, update.load, pl_identity(f->ir, update.combine, update.load->type));
    store->args.items[store->args.count - 1] = pl_clone_value(&cloner, pl_last_arg(store));
    store->op = PL_OP_ACCUM;
    store->combine = update.combine;
    pl_unlink(update.load);
    for (int k = 0; k < update.checks.count; k++)
        pl_unlink(update.checks.items[k]);
}

static pl_value *overlap_tests(pl_ir *ir, pl_value *loop, const pl_verdict *verdict)
{
    pl_value *ordered = verdict->ordered;
    pl_at(ir, loop);
    for (int k = 0; k < verdict->overlaps.count; k++) {
        const pl_overlap_test *test = &verdict->overlaps.items[k];
        pl_values operands = {0};
        pl_add_array_operands(ir, &operands, test->a);
        pl_add_array_operands(ir, &operands, test->b);
        pl_value *overlap = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_OVERLAP, operands.count, operands.items);
        ordered =
            pl_or(ir, ordered,
                  pl_binary(ir, PL_OP_LT, pl_int(ir, test->same_is_safe ? PL_OVERLAP_SAME : PL_OVERLAP_NONE), overlap));
    }
    for (int k = 0; k < verdict->nests.count; k++) {
        pl_value *repeats = pl_emit(ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_LIST_REPEATS, 1, &verdict->nests.items[k]);
        ordered = pl_or(ir, ordered, pl_convert(ir, repeats, PL_BOOL));
    }
    return ordered;
}

static const char *at_line(pl_ir *ir, const char *text, const pl_loc *loc)
{
    return loc ? pl_format(ir->cx, "%s (line %d)", text, pl_loc_user(loc)->line) : text;
}

static const char *early_exit(pl_ir *ir, const pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_EXIT && inst->owner != loop && !pl_is_within(inst->owner, loop))
            return at_line(ir, "a break or return may leave the loop early", inst->loc);
    return NULL;
}

static void tell(pl_ir *ir, pl_value *loop, const pl_verdict *verdict)
{
    static const char *const verbs[] = {
        [PL_OP_ADD] = "sum",         [PL_OP_MUL] = "product",      [PL_OP_AND] = "and",     [PL_OP_OR] = "or",
        [PL_OP_XOR] = "xor",         [PL_OP_MIN] = "minimum",      [PL_OP_MAX] = "maximum", [PL_OP_LESSER] = "minimum",
        [PL_OP_GREATER] = "maximum", [PL_OP_SELECT] = "last value"};
    if (!pl_is(pl_last_arg(loop), 0))
        loop->reason = verdict->why_ordered;
    for (int k = 0; k < pl_carried_count(loop); k++) {
        const pl_value *param = pl_carried(loop, k);
        if (param->name)
            pl_story_note(ir, loop,
                          loop->flags & PL_FLAG_LIBRARY
                              ? pl_format(ir->cx, "reduction: %s", verbs[param->combine])
                              : pl_format(ir->cx, "reduction: %s of '%s'", verbs[param->combine], param->name));
    }
    for (int k = 0; k < verdict->contended.count; k++) {
        const pl_value *accum = verdict->contended.items[k];
        if (accum->name && accum->op == PL_OP_ACCUM && !(loop->flags & PL_FLAG_LIBRARY))
            pl_story_note(ir, loop, pl_format(ir->cx, "reduction: %s into '%s'", verbs[accum->combine], accum->name));
    }
    if (verdict->trusted && !(loop->flags & PL_FLAG_LIBRARY))
        pl_story_note(ir, loop,
                      at_line(ir, "trusted: prange promises that iterations do not meet", verdict->trusted->loc));
}

/* Returns why the loop must run in order, or else makes it a parfor. */
static const char *try_loop(former *f, pl_value *loop, bool nested)
{
    pl_ir *ir = f->ir;
    const char *why = early_exit(ir, loop);
    if (why)
        return why;
    pl_index_exits(ir, loop);
    pl_uses uses = pl_uses_within(ir, loop);
    int count = pl_carried_count(loop);
    pl_op *combiners = PL_NEW(ir->cx, pl_op, count);
    pl_values *webs = PL_NEW(ir->cx, pl_values, count);
    for (int k = 0; k < count; k++) {
        const char *name = pl_carried(loop, k)->name;
        combiners[k] = pl_carried_combiner(&uses, loop, k, &webs[k]);
        if (!combiners[k] || (nested && combiners[k] == PL_OP_SELECT))
            return pl_format(ir->cx,
                             "'%s' carries a value from one iteration to the next that is not a plain reduction",
                             name ? name : "a variable");
        if (pl_restarts_at_nans(&webs[k]))
            return pl_format(ir->cx, "'%s' %s", name ? name : "a variable", PL_RESTARTS_AT_NANS);
    }
    pl_verdict verdict = pl_memory_dependences(&f->aliases, &uses, loop, !f->inner);
    if (verdict.serial || (nested && (verdict.overlaps.count || verdict.nests.count || !pl_is(verdict.ordered, 0))))
        return verdict.serial ? at_line(ir, verdict.serial, verdict.where) : "its iterations may meet";
    for (int k = 0; k < verdict.contended.count; k++) {
        make_accum(f, &uses, verdict.contended.items[k]);
        if (!nested && verdict.contended.items[k]->op == PL_OP_ACCUM)
            verdict.contended.items[k]->flags |= PL_FLAG_CONTENDED;
    }
    for (int k = 0; k < count; k++) {
        pl_carried(loop, k)->combine = combiners[k];
        if (combiners[k] == PL_OP_SELECT)
            add_stamp(ir, loop, k, webs[k]);
    }
    PL_PUSH(ir->cx, loop->args, overlap_tests(ir, loop, &verdict));
    loop->op = PL_OP_PARFOR;
    tell(ir, loop, &verdict);
    return NULL;
}

static bool prints(const pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_CALL || (inst->op == PL_OP_SERVICE && pl_own_effects(inst) & PL_FX_WRITE))
            return true;
    return false;
}

static void form_in(former *f, pl_region *region, bool nested)
{
    pl_guard_stack(f->ir->cx);
    PL_EACH (inst, region) {
        bool wanted = f->inner ? !(inst->flags & PL_FLAG_COLD) && !prints(inst) : inst->flags & PL_FLAG_PROMISED;
        const char *why = inst->op == PL_OP_FOR && wanted ? try_loop(f, inst, nested) : NULL;
        if (why)
            inst->reason = nested || inst->flags & PL_FLAG_LIBRARY ? NULL : why;
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            form_in(f, inst->regions[k], nested || inst->op == PL_OP_PARFOR);
    }
}

void pl_pass_form_parfors(pl_ir *ir, pl_value *func)
{
    former f = {ir, pl_aliases_of(ir, func), false};
    form_in(&f, func->regions[0], func->imm != 0);
}

void pl_pass_form_inner_parfors(pl_ir *ir, pl_value *func)
{
    former f = {ir, pl_aliases_of(ir, func), true};
    form_in(&f, func->regions[0], true);
}
