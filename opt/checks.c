/* Takes index checks out of loops.
 *
 * A check goes if a test before the loop shows that it holds in every iteration. So does the wrapping of an index
 * that is never negative, a test for overflow, and the broadcasting of an innermost axis that is not of length one.
 * Where the test fails, an untouched copy of the loop runs instead, so nothing is lost by assuming too much but speed.
 */
#include "opt/passes.h"

typedef struct {
    pl_ir *ir;
    pl_value *loop;
    pl_ranger ranger;
    pl_cloner simpler;
    pl_map seen;
    pl_map escapes; /* by instruction: the nearest `if` before it in its region that may leave that region */
} hoister;

/* A test before the loop that implies the condition, or NULL. */
static pl_value *implied_by(hoister *h, pl_value *condition)
{
    pl_ir *ir = h->ir;
    if (!pl_varies(&h->ranger.scope, condition))
        return condition;
    if (!pl_is_pure(condition) || condition->args.count != 2)
        return NULL;
    pl_value *a = pl_arg(condition, 0), *b = pl_arg(condition, 1), *zero = pl_int(ir, 0);
    if (condition->op == PL_OP_AND || condition->op == PL_OP_INSIDE) {
        bool both = condition->op == PL_OP_AND;
        pl_value *first = implied_by(h, both ? a : pl_binary(ir, PL_OP_LE, zero, a));
        pl_value *second = first ? implied_by(h, both ? b : pl_binary(ir, PL_OP_LT, a, b)) : NULL;
        return second ? pl_and(ir, first, second) : NULL;
    }
    if ((condition->op != PL_OP_LT && condition->op != PL_OP_LE) || a->type != PL_I64)
        return NULL;
    if (!pl_varies(&h->ranger.scope, a) || !pl_varies(&h->ranger.scope, b)) {
        pl_value *highest = pl_bound(&h->ranger, a, true), *lowest = pl_bound(&h->ranger, b, false);
        return highest && lowest ? pl_binary(ir, condition->op, highest, lowest) : NULL;
    }
    if (!pl_require_size(&h->ranger, a, 61) || !pl_require_size(&h->ranger, b, 61)) /* or a - b could wrap */
        return NULL;
    pl_value *most = pl_bound(&h->ranger, pl_sub(ir, a, b), true);
    return most ? pl_binary(ir, condition->op, most, zero) : NULL;
}

/* Whether a branch's condition may be what keeps a checked index in range. */
static bool limits_index(hoister *h, const pl_value *v, const pl_value *checked, int reach)
{
    if (!pl_varies(&h->ranger.scope, v))
        return false;
    if (!pl_is_pure(v))
        return pl_is_index(v) ? pl_mentions(h->ir, checked, v) : pl_is_phi(v) && v->type == PL_BOOL;
    bool unrelated = (v->op == PL_OP_EQ || v->op == PL_OP_NE) && pl_varies(&h->ranger.scope, pl_arg(v, 0)) &&
                     pl_varies(&h->ranger.scope, pl_arg(v, 1));
    for (int k = 0; !unrelated && k < v->args.count; k++)
        if (!reach || limits_index(h, pl_arg(v, k), checked, reach - 1))
            return true;
    return false;
}

static void find_escapes(hoister *h)
{
    PL_WALK (inst, h->loop) {
        pl_value *before = inst->prev;
        if (before && !(before->op == PL_OP_IF && pl_effects(before) & PL_FX_ESCAPE))
            before = pl_map_get(&h->escapes, before);
        if (before)
            pl_map_put(h->ir->cx, &h->escapes, inst, before);
    }
}

/* When the check is reached at all, as far as that is known before the loop; NULL if its index is guarded. */
static pl_value *reached_when(hoister *h, const pl_value *check)
{
    pl_ir *ir = h->ir;
    pl_value *reached = pl_bool(ir, true);
    for (const pl_value *inst = check; inst != h->loop; inst = pl_enclosing(inst)) {
        const pl_value *owner = pl_enclosing(inst);
        for (const pl_value *before = inst; (before = pl_map_get(&h->escapes, before));)
            if (limits_index(h, pl_arg(before, 0), pl_arg(check, 0), 6))
                return NULL;
        if (owner->op != PL_OP_IF)
            continue;
        pl_value *condition = pl_arg(owner, 0);
        if (limits_index(h, condition, pl_arg(check, 0), 6))
            return NULL;
        if (!pl_varies(&h->ranger.scope, condition))
            reached = pl_and(ir, reached, inst->parent == owner->regions[0] ? condition : pl_not(ir, condition));
    }
    return reached;
}

/* Removes the check if a test before the loop can cover it. Returns that test, or true. */
static pl_value *try_check(hoister *h, pl_value *check)
{
    pl_ir *ir = h->ir;
    pl_value *condition = pl_arg(check, 0), *reached = pl_is(condition, 1) ? condition : reached_when(h, check);
    pl_value *wrap = condition->op == PL_OP_INSIDE && pl_arg(condition, 0)->op == PL_OP_WRAP &&
                             pl_varies(&h->ranger.scope, pl_arg(condition, 0))
                         ? pl_arg(condition, 0)
                         : NULL;
    h->ranger.valid = pl_bool(ir, true);
    pl_value *test =
        reached ? implied_by(h, wrap ? pl_binary(ir, PL_OP_INSIDE, pl_arg(wrap, 0), pl_arg(condition, 1)) : condition)
                : NULL;
    if (!test || pl_is(pl_and(ir, test, h->ranger.valid), 0))
        return pl_bool(ir, true);
    if (wrap) /* the test implies that the index is not negative */
        pl_clone_bind(&h->simpler, wrap, pl_clone_value(&h->simpler, pl_arg(wrap, 0)));
    pl_unlink(check);
    return pl_and(ir, h->ranger.valid, pl_or(ir, pl_not(ir, reached), test));
}

/* Takes each test for overflow in a condition to pass, where the ranges of its operands can show that. */
static pl_value *assume_no_overflow(hoister *h, pl_value *v)
{
    pl_ir *ir = h->ir;
    if (!pl_is_pure(v) || v->type != PL_BOOL || pl_map_get(&h->seen, v))
        return pl_bool(ir, true);
    pl_guard_stack(ir->cx);
    pl_map_put(ir->cx, &h->seen, v, v);
    if (v->op == PL_OP_FITS) {
        h->ranger.valid = pl_bool(ir, true);
        if (!pl_require_fit(&h->ranger, v))
            return pl_bool(ir, true);
        pl_clone_bind(&h->simpler, v, pl_bool(ir, true));
        return h->ranger.valid;
    }
    pl_value *test = pl_bool(ir, true);
    for (int k = 0; k < v->args.count; k++)
        test = pl_and(ir, test, assume_no_overflow(h, pl_arg(v, k)));
    return test;
}

static pl_value *remove_overflow_tests(hoister *h)
{
    pl_value *guard = pl_bool(h->ir, true);
    PL_WALK (inst, h->loop)
        if (inst->op == PL_OP_IF || inst->flags & PL_FLAG_OVERFLOW)
            guard = pl_and(h->ir, guard, assume_no_overflow(h, pl_arg(inst, 0)));
    if (h->simpler.map.count)
        pl_substitute(&h->simpler, h->loop);
    h->simpler = (pl_cloner){.ir = h->ir};
    return guard;
}

static bool is_innermost_index(const pl_value *v)
{
    return pl_is_index(v) && v->imm == v->owner->rank - 1 && !pl_contains_loop(v->owner);
}

/* An innermost index that is broadcast would keep its access from being contiguous. Returns the test that it is not. */
static pl_value *drop_stretches(hoister *h, pl_value *v)
{
    pl_ir *ir = h->ir;
    pl_value *test = pl_bool(ir, true);
    if (!pl_is_pure(v) || v->type != PL_I64 || pl_map_get(&h->seen, v) || !pl_varies(&h->ranger.scope, v))
        return test;
    pl_guard_stack(ir->cx);
    pl_map_put(ir->cx, &h->seen, v, v);
    for (int k = 0; k < v->args.count; k++)
        test = pl_and(ir, test, drop_stretches(h, pl_arg(v, k)));
    if (v->op != PL_OP_STRETCH || pl_varies(&h->ranger.scope, pl_arg(v, 1)))
        return test;
    pl_value *index = pl_clone_value(&h->simpler, pl_arg(v, 0));
    const pl_value *high = is_innermost_index(index) ? pl_loop_high(index->owner, (int)index->imm) : NULL;
    if (!high || !pl_is_natural(index))
        return test;
    pl_value *one = pl_int(ir, 1), *single = pl_varies(&h->ranger.scope, high)
                                                 ? pl_bool(ir, false)
                                                 : pl_binary(ir, PL_OP_LE, (pl_value *)high, one);
    pl_clone_bind(&h->simpler, v, index);
    return pl_and(ir, test, pl_or(ir, pl_binary(ir, PL_OP_NE, pl_arg(v, 1), one), single));
}

pl_value *pl_remove_checks(pl_ir *ir, pl_value *loop)
{
    hoister h = {ir, loop, pl_ranger_for(ir, loop), {.ir = ir}};
    pl_value *guard = remove_overflow_tests(&h);
    pl_values checks = pl_collect(ir, loop, PL_OP_CHECK);
    find_escapes(&h);
    for (int k = 0; k < checks.count; k++)
        guard = pl_and(ir, guard, try_check(&h, checks.items[k]));
    pl_substitute(&h.simpler, loop);
    h.simpler = (pl_cloner){.ir = ir};
    PL_WALK (inst, loop)
        for (int k = 1; pl_is_access(inst) && k <= pl_array_rank(pl_arg(inst, 0)); k++)
            guard = pl_and(ir, guard, drop_stretches(&h, pl_arg(inst, k)));
    pl_substitute(&h.simpler, loop);
    return guard;
}

static void mark_cold(pl_value *loop)
{
    for (pl_value *inst = loop; inst; inst = pl_walk_next(loop, inst))
        if (pl_is_loop(inst))
            inst->flags |= PL_FLAG_COLD;
}

/* if the test passes: the loop without its checks; else: a cold copy with them. */
static void version(pl_ir *ir, pl_value *loop)
{
    pl_cloner cloner = {.ir = ir};
    pl_at(ir, loop);
    pl_value *cold = pl_clone_inst(&cloner, loop);
    pl_unlink(cold);
    pl_value *guard = pl_remove_checks(ir, loop);
    if (pl_is(guard, 1))
        return;
    pl_value *choice = pl_wrap_in_if(ir, loop, guard, cold->results.items);
    pl_at(ir, choice->regions[1]->last);
    pl_insert(ir, cold);
    mark_cold(cold);
}

static void version_in(pl_ir *ir, pl_region *region)
{
    pl_guard_stack(ir->cx);
    PL_EACH_SAFE (inst, region) {
        if (pl_is_loop(inst) && inst->rank && !(inst->flags & PL_FLAG_KERNEL) && !pl_contains_op(inst, PL_OP_LAUNCH))
            version(ir, inst);
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            version_in(ir, inst->regions[k]);
    }
}

void pl_pass_version_loops(pl_ir *ir, pl_value *func)
{
    version_in(ir, func->regions[0]);
}
