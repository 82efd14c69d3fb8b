/* Simplification: folds what has become constant, and gives control flow its plainest form.
 *
 * Leaves: no constant branch, no block with a single way out, no phi with one value, and a select wherever both
 * arms of an if only compute. Early exits become the second arm of their if where that takes no copying.
 * Safe because pure values are total: computing both arms of a select can neither fail nor be observed. */
#include "opt/passes.h"

enum { MAX_ROUNDS = 6, MAX_SPECULATED_COST = 24, MAX_TINY_TRIPS = 9 };

typedef struct {
    pl_ir *ir;
    bool changed;
} simplifier;

/* Drops the rest of a region, which can no longer be reached. */
static void cut_after(pl_value *inst)
{
    while (inst->next)
        pl_unlink(inst->next);
}

static bool exits_to(const pl_region *region, const pl_value *target)
{
    return region->last->op == PL_OP_EXIT && region->last->owner == target;
}

static void forward_results(pl_value *construct, pl_value *const *values)
{
    for (int k = 0; k < construct->results.count; k++)
        construct->results.items[k]->forward = values[k];
}

/* Drops the guesses that a way round the loop refutes, given all the others. Returns whether there were any. */
static bool refute(pl_ir *ir, const pl_value *loop, pl_value **guesses)
{
    pl_cloner assumed = {.ir = ir};
    bool refuted = false;
    for (int k = 0; k < pl_carried_count(loop); k++)
        if (guesses[k])
            pl_clone_bind(&assumed, pl_carried(loop, k), guesses[k]);
    for (int k = 0; k < pl_carried_count(loop); k++) {
        for (int e = 0; guesses[k] && e < loop->exits.count; e++) {
            pl_value *next = pl_arg(loop->exits.items[e], k);
            if (next->op == PL_OP_ANY)
                continue;
            bool may_fold = next->op == PL_OP_PARAM || next->op == PL_OP_COMMON || next->op == PL_OP_SELECT;
            guesses[k] = (may_fold ? pl_clone_value(&assumed, next) : next) == guesses[k] ? guesses[k] : NULL;
            refuted |= !guesses[k];
        }
    }
    return refuted;
}

/* For each phi its only value, or NULL. In a loop they are found together: two arrays that are swapped pass each
 * other the same extents. */
static pl_value **single_values(pl_ir *ir, pl_value *construct, int count)
{
    pl_value **values = PL_NEW(ir->cx, pl_value *, count);
    pl_scope scope = {.ir = ir, .root = construct};
    bool loop = pl_is_loop(construct);
    for (int k = 0; k < count; k++) {
        pl_value *phi = loop ? pl_carried(construct, k) : construct->results.items[k];
        pl_values incoming = pl_incoming(ir, phi);
        int first = 0;
        while (!loop && first < incoming.count - 1 && incoming.items[first]->op == PL_OP_ANY)
            first++;
        values[k] = incoming.count && !phi->combine ? incoming.items[first] : NULL;
        for (int e = first + 1; !loop && e < incoming.count; e++)
            values[k] = incoming.items[e] == values[k] || incoming.items[e]->op == PL_OP_ANY ? values[k] : NULL;
        if (values[k] && pl_varies(&scope, values[k])) /* last, as it may walk all that the function has computed */
            values[k] = NULL;
    }
    while (loop && refute(ir, construct, values))
        continue;
    return values;
}

/* A flag that every iteration sets to the same value has that value after the loop, if the loop ran at all. */
static void settle_flags(simplifier *s, pl_value *loop)
{
    pl_ir *ir = s->ir;
    if (loop->op != PL_OP_FOR || loop->rank != 1 || !loop->exits.count)
        return;
    for (int k = pl_carried_count(loop) - 1; k >= 0; k--) {
        pl_value *set = pl_arg(loop->exits.items[0], k), *result = loop->results.items[k];
        bool always = set->type == PL_BOOL && pl_is_const(set);
        for (int e = 1; always && e < loop->exits.count; e++)
            always = pl_arg(loop->exits.items[e], k) == set;
        if (!always)
            continue;
        pl_value *start = pl_carried_start(loop, k), *low = pl_loop_low(loop, 0);
        result->forward = pl_select(ir, pl_binary(ir, PL_OP_LT, low, pl_loop_high(loop, 0)), set, start);
        pl_carried(loop, k)->forward = pl_select(ir, pl_binary(ir, PL_OP_LT, low, loop->params.items[0]), set, start);
        pl_remove_phi(loop, k);
        s->changed = true;
    }
}

static void remove_single_valued_phis(simplifier *s, pl_value *construct)
{
    bool loop = pl_is_loop(construct);
    int count = loop ? pl_carried_count(construct) : construct->results.count;
    pl_value **values = single_values(s->ir, construct, count);
    for (int k = count - 1; k >= 0; k--) {
        if (!values[k])
            continue;
        if (loop)
            pl_carried(construct, k)->forward = values[k];
        if (construct->op != PL_OP_LOOP)
            construct->results.items[k]->forward = values[k];
        pl_remove_phi(construct, k);
        s->changed = true;
    }
}

/* A block whose only exit is at its end is just its instructions. One with no exit never ends. */
static void simplify_block(simplifier *s, pl_value *block)
{
    pl_region *body = block->regions[0];
    if (block->exits.count > 1 || (block->exits.count == 1 && block->exits.items[0] != body->last))
        return;
    pl_at(s->ir, block);
    pl_move_body(s->ir, body);
    pl_value *last = body->last;
    if (block->exits.count) {
        forward_results(block, last->args.items);
    } else {
        pl_unlink(last);
        pl_insert(s->ir, last);
        cut_after(block);
    }
    pl_unlink(block);
    s->changed = true;
}

/* What was made after a branch's condition is taken to be needed by its arms alone. The count stops at the limit. */
static void add_speculated(pl_ctx *cx, pl_map *counted, const pl_value *v, const pl_value *condition, int *cost)
{
    if (!pl_is_pure(v) || v->id < condition->id || *cost > MAX_SPECULATED_COST || pl_map_get(counted, v))
        return;
    pl_guard_stack(cx);
    pl_map_put(cx, counted, v, counted);
    *cost += pl_op_cost(v);
    for (int k = 0; k < v->args.count; k++)
        add_speculated(cx, counted, pl_arg(v, k), condition, cost);
}

/* if c { exit x } else { exit y }   becomes   select(c, x, y), unless computing both would cost too much. */
static bool becomes_select(simplifier *s, pl_value *choice)
{
    pl_value *yes = choice->regions[0]->first, *no = choice->regions[1]->first;
    if (yes->op != PL_OP_EXIT || no->op != PL_OP_EXIT || yes->owner != choice || no->owner != choice)
        return false;
    int cost = 0;
    pl_map counted = {0};
    for (int k = 0; k < 2 * yes->args.count; k++)
        add_speculated(s->ir->cx, &counted, pl_arg(k % 2 ? no : yes, k / 2), pl_arg(choice, 0), &cost);
    if (cost > MAX_SPECULATED_COST)
        return false;
    for (int k = 0; k < yes->args.count; k++)
        choice->results.items[k]->forward =
            pl_select(s->ir, pl_splat(s->ir, pl_arg(choice, 0), pl_arg(yes, k)->lanes), pl_arg(yes, k), pl_arg(no, k));
    pl_unlink(choice);
    return true;
}

/* if c { raise } else { }   becomes   check(not c) */
static bool becomes_check(simplifier *s, pl_value *choice)
{
    for (int arm = 0; arm < 2; arm++) {
        const pl_value *raise = choice->regions[arm]->first, *other = choice->regions[1 - arm]->first;
        if (raise->op != PL_OP_RAISE || choice->flags & PL_FLAG_VECTOR || other->op != PL_OP_EXIT ||
            other->owner != choice)
            continue;
        pl_at(s->ir, choice);
        pl_value *holds = arm ? pl_arg(choice, 0) : pl_not(s->ir, pl_arg(choice, 0));
        pl_value *check = pl_emit(s->ir, PL_OP_CHECK, PL_VOID, raise->imm, 1, &holds);
        for (int k = 0; k < raise->args.count; k++)
            PL_PUSH(s->ir->cx, check->args, pl_arg(raise, k));
        forward_results(choice, other->args.items);
        pl_unlink(choice);
        return true;
    }
    return false;
}

/* if c { ...; exit T } rest...; exit T   becomes   r = if c { ... } else { rest... }; exit T r */
static bool absorbs_rest(simplifier *s, pl_value *choice)
{
    pl_value *end = choice->parent->last;
    int arm = exits_to(choice->regions[0], choice);
    pl_region *leaving = choice->regions[arm], *staying = choice->regions[1 - arm];
    if (end->op != PL_OP_EXIT || !exits_to(leaving, end->owner) || choice->exits.count != 1 || choice->results.count ||
        staying->first != choice->exits.items[0])
        return false;
    pl_at(s->ir, staying->last);
    while (choice->next != end) {
        pl_value *inst = choice->next;
        pl_unlink(inst);
        pl_insert(s->ir, inst);
    }
    leaving->last->owner = choice;
    pl_set_args(s->ir, staying->last, end->args.count, end->args.items);
    for (int k = 0; k < end->args.count; k++) {
        pl_value *result = pl_add_result(s->ir, choice, pl_arg(end, k)->type);
        result->lanes = pl_arg(end, k)->lanes;
        end->args.items[k] = result;
    }
    return true;
}

static bool reads_a_map(const pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_LOAD && pl_arg(pl_arg(inst, 0), 0)->op == PL_OP_MAP)
            return true;
    return false;
}

/* One that reads a map stays until that is inlined, or the map would have several readers and need memory. */
static bool is_tiny_library_loop(pl_ir *ir, pl_value *loop)
{
    if (loop->op == PL_OP_MAP || loop->op == PL_OP_LOOP || loop->flags & (PL_FLAG_KERNEL | PL_FLAG_SOLO))
        return false;
    int64_t trips = 1;
    for (int axis = 0; axis < loop->rank; axis++) {
        const pl_value *extent = pl_loop_trips(ir, loop, axis);
        if (!pl_is_const(extent) || (uint64_t)extent->imm > MAX_TINY_TRIPS)
            return false;
        trips *= extent->imm;
        trips = PL_MIN(trips, INT16_MAX);
    }
    if (!(loop->flags & PL_FLAG_LIBRARY))
        return trips <= 1 && !(loop->flags & PL_FLAG_PROMISED);
    return trips <= 1 || (trips <= MAX_TINY_TRIPS && !pl_contains_loop(loop) && !reads_a_map(loop));
}

static void simplify_region(simplifier *s, pl_region *region);

/* Turns an if with a constant condition into a block. */
static void take_arm(pl_value *choice)
{
    choice->regions[0] = choice->regions[!pl_arg(choice, 0)->imm];
    choice->regions[1] = NULL;
    choice->op = PL_OP_BLOCK;
    choice->args.count = 0;
}

static void simplify_construct(simplifier *s, pl_value *inst)
{
    if (inst->op == PL_OP_IF && pl_is_const(pl_arg(inst, 0)))
        take_arm(inst);
    for (int k = 0; k < pl_ops[inst->op].regions; k++)
        simplify_region(s, inst->regions[k]);
    pl_index_exits(s->ir, inst);
    if (inst->op == PL_OP_MAP)
        return;
    remove_single_valued_phis(s, inst);
    settle_flags(s, inst);
    if (inst->op == PL_OP_BLOCK) {
        simplify_block(s, inst);
    } else if (inst->op == PL_OP_IF) {
        s->changed |= becomes_select(s, inst) || becomes_check(s, inst);
    } else if (is_tiny_library_loop(s->ir, inst)) {
        pl_resolve_all(s->ir, inst);
        pl_unroll_loop(s->ir, inst);
        s->changed = true;
    }
}

static void simplify_region(simplifier *s, pl_region *region)
{
    pl_guard_stack(s->ir->cx);
    for (pl_value *inst = region->first, *next; inst; inst = next) {
        next = inst->next;
        pl_resolve_args(s->ir, inst);
        if (inst->op == PL_OP_CHECK && pl_is(pl_arg(inst, 0), 1))
            pl_unlink(inst);
        else if (inst->regions[0])
            simplify_construct(s, inst);
        if (next && !next->parent)
            break;
    }
    for (pl_value *inst = region->last; inst; inst = inst->prev)
        if (inst->op == PL_OP_IF && absorbs_rest(s, inst))
            s->changed = true;
}

/* One rewrite often allows another, so it goes round a few times. */
void pl_pass_simplify(pl_ir *ir, pl_value *func)
{
    simplifier s = {ir, true};
    for (int round = 0; s.changed && round < MAX_ROUNDS; round++) {
        s.changed = false;
        ir->epoch++;
        simplify_region(&s, func->regions[0]);
    }
    if (s.changed)
        pl_resolve_all(ir, func);
}
