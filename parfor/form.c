/* Forms parfors: decides, for each prange, between running in parallel and running in order.
 *
 * Needs:  simplified IR without maps, and stores not yet forwarded.
 * Leaves: parfors whose carried values all have a combiner, with accums wherever iterations may meet. A prange that
 *         must run in order stays a for loop, and its `reason` says why; so does that of a parfor that may.
 * Safe because conflicts.c has judged the memory, and every carried value is a reduction or is simply overwritten.
 *
 * The inner pass does the same for the loops inside a kernel, so that they can run in lanes. It trusts nothing, and
 * so a prange inside another is no different from a range. */
#include "parfor/conflicts.h"

typedef struct {
    pl_ir *ir;
    pl_aliases aliases;
    bool inner; /* forming the plain loops of a kernel */
    pl_form_mode mode;
} former;

/* A loop on its way to becoming a parfor. */
typedef struct {
    pl_value *loop;
    bool nested;
    pl_uses uses;
    int carried; /* before any twins are added */
    pl_op *combiners;
    pl_values *webs;
    pl_verdict verdict;
} candidate;

/* For a value of which the last assignment wins: a twin that holds the iteration which made it. */
static void add_stamp(pl_ir *ir, pl_value *loop, int k, const pl_values *web)
{
    pl_value *iteration = pl_int(ir, 0);
    for (int axis = 0; axis < loop->rank; axis++)
        iteration = pl_add(ir, pl_mul(ir, iteration, pl_loop_trips(ir, loop, axis)),
                           pl_sub(ir, loop->params.items[axis], pl_loop_low(loop, axis)));
    int stamp = pl_add_twins(ir, loop, web, &(pl_twins){1, {pl_int(ir, -1)}, {iteration}});
    pl_carried(loop, stamp)->combine = PL_OP_MAX;
    pl_carried(loop, k)->partner = stamp - k;
}

/* a[i] = a[i] + x   becomes   accum<add> a[i], x */
static void make_accum(former *f, const candidate *c, pl_value *store)
{
    pl_update update;
    if (store->op == PL_OP_STORE) {
        PL_ASSERT(f->ir->cx, pl_match_update(&c->uses, &f->aliases, store, &update) && !update.in_order);
        pl_cloner cloner = {.ir = f->ir};
        pl_clone_bind(&cloner, update.load, pl_identity(f->ir, update.combine, update.load->type));
        pl_value *value = pl_last_arg(store);
        store->args.items[store->args.count - 1] =
            update.combine == PL_OP_DIV ? pl_arg(value, 1) : pl_clone_value(&cloner, value);
        store->op = PL_OP_ACCUM;
        store->combine = update.combine;
        pl_unlink(update.load);
    }
    store->flags |= c->nested ? 0 : PL_FLAG_CONTENDED;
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

/* Writes the report's notes on a new parfor. */
static void tell(pl_ir *ir, const candidate *c)
{
    static const char *const nouns[] = {
        [PL_OP_ADD] = "sum",        [PL_OP_MUL] = "product",     [PL_OP_DIV] = "quotient",     [PL_OP_AND] = "and",
        [PL_OP_OR] = "or",          [PL_OP_XOR] = "xor",         [PL_OP_MIN] = "minimum",      [PL_OP_MAX] = "maximum",
        [PL_OP_LESSER] = "minimum", [PL_OP_GREATER] = "maximum", [PL_OP_SELECT] = "last value"};
    pl_value *loop = c->loop;
    bool library = loop->flags & PL_FLAG_LIBRARY;
    if (!pl_is(c->verdict.ordered, 0))
        loop->reason = c->verdict.why_ordered;
    for (int k = 0; k < c->carried; k++) {
        const char *name = pl_carried(loop, k)->name, *noun = nouns[c->combiners[k]];
        if (name)
            pl_story_note(ir, loop,
                          library ? pl_format(ir->cx, "reduction: %s", noun)
                                  : pl_format(ir->cx, "reduction: %s of '%s'", noun, name));
    }
    for (int k = 0; k < c->verdict.updates.count && !library && pl_is(c->verdict.contended, 1); k++) {
        const pl_value *accum = c->verdict.updates.items[k];
        if (accum->name)
            pl_story_note(ir, loop, pl_format(ir->cx, "reduction: %s into '%s'", nouns[accum->combine], accum->name));
    }
    if (c->verdict.pivots.count)
        pl_story_note(ir, loop, "runs in parts, around an iteration that shares elements with the others");
    if (c->verdict.trusted && !library)
        pl_story_note(ir, loop,
                      at_line(ir, "trusted: prange promises that iterations do not meet", c->verdict.trusted->loc));
}

static bool is_float_product(pl_op combine, pl_type type)
{
    return (combine == PL_OP_MUL || combine == PL_OP_DIV) && pl_is_inexact(type);
}

/* A plain loop's floats may be reordered only under parallel=True. */
static bool may_round_differently(const pl_value *loop, pl_type type)
{
    return !pl_is_inexact(type) || (loop->flags & (PL_FLAG_PLAIN | PL_FLAG_THREADED)) != PL_FLAG_PLAIN;
}

/* Finds how each carried value combines, and returns why one does not. */
static const char *judge_carried(pl_ir *ir, candidate *c)
{
    c->carried = pl_carried_count(c->loop);
    c->combiners = PL_NEW(ir->cx, pl_op, c->carried);
    c->webs = PL_NEW(ir->cx, pl_values, c->carried);
    bool threaded = !c->nested && c->loop->flags & PL_FLAG_THREADED;
    for (int k = 0; k < c->carried; k++) {
        const pl_value *param = pl_carried(c->loop, k);
        const char *name = param->name ? param->name : "a variable";
        pl_op combine = c->combiners[k] = pl_carried_combiner(&c->uses, c->loop, k, &c->webs[k]);
        if (!combine || (c->nested && combine == PL_OP_SELECT) || (!threaded && is_float_product(combine, param->type)))
            return pl_format(ir->cx,
                             "'%s' carries a value from one iteration to the next that is not a plain reduction", name);
        if (combine != PL_OP_SELECT && !may_round_differently(c->loop, param->type))
            return pl_format(ir->cx, "'%s' would be rounded differently, which needs parallel=True", name);
        if (pl_restarts_at_nans(&c->webs[k]))
            return pl_format(ir->cx, "'%s' %s", name, PL_RESTARTS_AT_NANS);
    }
    return NULL;
}

/* Why the updates at which iterations meet cannot become accums, or NULL. It guards products against overflow. */
static const char *admit_updates(former *f, const candidate *c)
{
    pl_values products = {0};
    for (int k = 0; k < c->verdict.updates.count; k++) {
        pl_value *store = c->verdict.updates.items[k];
        if (f->mode == PL_FORM_WITHOUT_ACCUMS || !may_round_differently(c->loop, pl_last_arg(store)->type))
            return at_line(f->ir, "its iterations accumulate into one element", store->loc);
        pl_update update;
        if (store->op == PL_OP_STORE && pl_match_update(&c->uses, &f->aliases, store, &update) &&
            is_float_product(update.combine, update.load->type))
            PL_PUSH(f->ir->cx, products, store);
    }
    if (!products.count || (f->mode == PL_FORM_ANYHOW && pl_guard_array_products(&f->aliases, c->loop, &products)))
        return NULL;
    return at_line(f->ir, "a shared product could overflow if its factors came in another order",
                   products.items[0]->loc);
}

/* Runs the loop in parts, so that each pivot is a part of its own:
 *     for part in range(2 * pivots + 1): end = the next place to cut; loop from begin to end; begin = end */
static void split_around(pl_ir *ir, pl_value *loop, const pl_values *pivots, bool nested)
{
    pl_value *low = pl_loop_low(loop, 0), *high = pl_loop_high(loop, 0), *count = pl_int(ir, 2 * pivots->count + 1);
    pl_at(ir, loop);
    pl_value *parts = pl_emit_loop(ir, PL_OP_FOR, 1, NULL, &count);
    pl_values results = loop->results;
    parts->flags = nested ? 0 : PL_FLAG_COLD; /* outside a kernel it only launches */
    for (int k = 0; k < results.count; k++)
        loop->args.items[2 + k] = pl_add_carried(ir, parts, pl_carried_start(loop, k));
    pl_swap_results(parts, loop);
    pl_value *begin = pl_binary(ir, PL_OP_MAX, pl_add_carried(ir, parts, low), low), *end = high;
    for (int k = 0; k < pivots->count; k++) {
        pl_value *pivot = pivots->items[k];
        pl_value *cut = pl_add(ir, pivot, pl_convert(ir, pl_binary(ir, PL_OP_EQ, pivot, begin), PL_I64));
        end = pl_binary(ir, PL_OP_MIN, end, pl_select(ir, pl_binary(ir, PL_OP_LT, begin, cut), cut, high));
    }
    loop->args.items[0] = begin;
    loop->args.items[1] = end;
    pl_unlink(loop);
    pl_at_end(ir, parts->regions[0]);
    pl_insert(ir, loop);
    pl_value *exit = pl_emit_exit(ir, parts, results.count, loop->results.items);
    PL_PUSH(ir->cx, exit->args, end);
}

/* Returns why the loop must run in order, or else makes it a parfor. */
static const char *try_loop(former *f, pl_value *loop, bool nested)
{
    pl_ir *ir = f->ir;
    const char *why = early_exit(ir, loop);
    if (why)
        return why;
    pl_index_exits(ir, loop);
    candidate c = {loop, nested, pl_uses_within(ir, loop)};
    if ((why = judge_carried(ir, &c)))
        return why;
    for (int k = 0; f->mode == PL_FORM_MEMORY_PROVED && k < c.carried; k++)
        if (c.combiners[k] == PL_OP_SELECT)
            return "its last assignment would be another";
    c.verdict = f->mode == PL_FORM_MEMORY_PROVED
                    ? (pl_verdict){.ordered = pl_bool(ir, false), .contended = pl_bool(ir, false)}
                    : pl_judge_memory(&f->aliases, &c.uses, loop, nested);
    why = c.verdict.serial ? at_line(ir, c.verdict.serial, c.verdict.where) : admit_updates(f, &c);
    if (!why && f->mode == PL_FORM_WITHOUT_ACCUMS && c.verdict.pivots.count)
        return "one iteration shares elements with the others";
    if (why || f->mode == PL_FORM_ONLY_ASK)
        return why;
    if (c.verdict.pivots.count)
        split_around(ir, loop, &c.verdict.pivots, nested);
    for (int k = 0; k < c.verdict.updates.count; k++)
        make_accum(f, &c, c.verdict.updates.items[k]);
    pl_index_exits(ir, loop);
    for (int k = 0; k < c.carried; k++) {
        pl_carried(loop, k)->combine = c.combiners[k];
        if (c.combiners[k] == PL_OP_SELECT)
            add_stamp(ir, loop, k, &c.webs[k]);
        else if (is_float_product(c.combiners[k], pl_carried(loop, k)->type))
            pl_scale_product(ir, loop, k, &c.webs[k]);
    }
    PL_PUSH(ir->cx, loop->args, nested ? pl_bool(ir, false) : c.verdict.contended);
    PL_PUSH(ir->cx, loop->args, c.verdict.ordered);
    loop->op = PL_OP_PARFOR;
    tell(ir, &c);
    return NULL;
}

const char *pl_form_parfor(pl_ir *ir, pl_value *loop, pl_form_mode mode)
{
    const char *why = try_loop(&(former){ir, pl_aliases_of(ir, loop), .mode = mode}, loop, false);
    pl_resolve_all(ir, loop);
    return why;
}

void pl_make_sequential(pl_value *parfor)
{
    parfor->op = PL_OP_FOR;
    parfor->args.count -= PL_PARFOR_TESTS;
    parfor->flags &= ~PL_FLAG_PROMISED;
    for (int k = 0; k < pl_carried_count(parfor); k++) {
        pl_carried(parfor, k)->combine = PL_OP_CONST;
        pl_carried(parfor, k)->partner = 0;
    }
}

/* Or has any other effect that must keep its order. */
static bool prints(const pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_CALL || (inst->op == PL_OP_SERVICE && pl_own_effects(inst) & PL_FX_WRITE))
            return true;
    return false;
}

/* A schedule has put such loops in the order that their dependences need. Their bounds would keep the solver busy. */
static bool steps_through_a_tile(const pl_value *loop)
{
    const pl_value *around = pl_enclosing_op(loop, PL_OP_PARFOR);
    return around && around->flags & (PL_FLAG_TILES | PL_FLAG_WAVEFRONT) && pl_contains_loop(loop);
}

/* A solo kernel must leave what Python would, even after an error. */
static bool must_raise_in_order(pl_value *loop)
{
    const pl_value *at = loop;
    while (at && !(at->flags & PL_FLAG_SOLO))
        at = pl_enclosing(at);
    return at && !(at->flags & PL_FLAG_UNSEEN) && pl_effects(loop) & PL_FX_RAISE;
}

/* Whether this pass should try the loop. The user's plain loops outside kernels are left to schedule/. */
static bool is_wanted(const former *f, pl_value *loop, bool nested)
{
    if (f->inner)
        return !(loop->flags & PL_FLAG_COLD) && !prints(loop) && !steps_through_a_tile(loop) &&
               !must_raise_in_order(loop);
    if (!(loop->flags & PL_FLAG_PROMISED))
        return (loop->flags & (PL_FLAG_THREADED | PL_FLAG_PLAIN)) == PL_FLAG_THREADED && !nested && !prints(loop);
    return (!nested || loop->flags & PL_FLAG_LIBRARY);
}

static void form_in(former *f, pl_region *region, bool nested)
{
    pl_guard_stack(f->ir->cx);
    PL_EACH_SAFE (inst, region) {
        if (inst->op == PL_OP_FOR && is_wanted(f, inst, nested)) {
            pl_resolve_all(f->ir, inst);
            const char *why = try_loop(f, inst, nested);
            if (why && !nested && !(inst->flags & PL_FLAG_LIBRARY))
                inst->reason = why;
        }
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            form_in(f, inst->regions[k], nested || inst->op == PL_OP_PARFOR);
    }
}

void pl_pass_form_parfors(pl_ir *ir, pl_value *func)
{
    former f = {ir, pl_aliases_of(ir, func), false};
    form_in(&f, func->regions[0], func->imm != 0);
    pl_resolve_all(ir, func);
}

void pl_pass_form_inner_parfors(pl_ir *ir, pl_value *func)
{
    former f = {ir, pl_aliases_of(ir, func), true};
    form_in(&f, func->regions[0], true);
}
