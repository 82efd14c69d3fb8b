/* Places each pure value as late as its uses allow, then lifts it out of the loops that it does not depend on. */
#include "ir/ir.h"

typedef struct {
    pl_value *anchor; /* a pure value goes just before this instruction */
    int depth;        /* of an instruction's region; of a pure value, that of its deepest pinned operand */
    int order;
} place;

typedef struct {
    pl_ir *ir;
    pl_map places;
    pl_values pure; /* operands before their users */
    int count;
} scheduler;

static place *place_of(scheduler *s, const pl_value *v)
{
    return pl_map_get(&s->places, v);
}

static place *add_place(scheduler *s, const pl_value *v, int depth)
{
    place *p = PL_NEW(s->ir->cx, place, 1);
    *p = (place){.depth = depth, .order = s->count++};
    pl_map_put(s->ir->cx, &s->places, v, p);
    return p;
}

/* Also gives each pure value its place, operands first. */
static int operand_depth(scheduler *s, pl_value *v)
{
    if (pl_is_const(v))
        return 0;
    bool member = v->op == PL_OP_PARAM || v->op == PL_OP_RESULT;
    const place *known = place_of(s, member ? v->owner : v);
    if (known)
        return known->depth + (v->op == PL_OP_PARAM);
    PL_ASSERT(s->ir->cx, pl_is_pure(v));
    pl_guard_stack(s->ir->cx);
    int depth = 0;
    for (int k = 0; k < v->args.count; k++) {
        int operand = operand_depth(s, pl_arg(v, k));
        depth = PL_MAX(depth, operand);
    }
    add_place(s, v, depth);
    PL_PUSH(s->ir->cx, s->pure, v);
    return depth;
}

/* The latest instruction that runs before both. */
static pl_value *common_anchor(scheduler *s, pl_value *a, pl_value *b)
{
    while (a->parent != b->parent) {
        if (place_of(s, a)->depth >= place_of(s, b)->depth)
            a = pl_enclosing(a);
        else
            b = pl_enclosing(b);
    }
    return place_of(s, a)->order < place_of(s, b)->order ? a : b;
}

/* Makes the user's pure operands available before `anchor` too. */
static void need_operands(scheduler *s, const pl_value *user, pl_value *anchor)
{
    for (int k = 0; k < user->args.count; k++) {
        const pl_value *v = pl_arg(user, k);
        if (!pl_is_pure(v) || pl_is_const(v))
            continue;
        place *p = place_of(s, v);
        p->anchor = p->anchor ? common_anchor(s, p->anchor, anchor) : anchor;
    }
}

/* The outermost loop around the anchor that defines none of the value's operands, or else the anchor. */
static pl_value *lifted(scheduler *s, const place *p)
{
    pl_value *anchor = p->anchor;
    for (pl_value *at = pl_enclosing(anchor); at->parent && place_of(s, at)->depth >= p->depth; at = pl_enclosing(at))
        if (pl_is_loop(at))
            anchor = at;
    return anchor;
}

/* Users are placed before their operands are, so that each value knows all the places that need it. */
pl_schedule pl_schedule_func(pl_ir *ir, pl_value *func)
{
    scheduler s = {.ir = ir};
    add_place(&s, func, 0);
    PL_WALK (inst, func) {
        for (int k = 0; k < inst->args.count; k++)
            operand_depth(&s, pl_arg(inst, k));
        add_place(&s, inst, place_of(&s, pl_enclosing(inst))->depth + 1);
        need_operands(&s, inst, inst);
    }
    for (int k = s.pure.count - 1; k >= 0; k--) {
        place *p = place_of(&s, s.pure.items[k]);
        p->anchor = lifted(&s, p);
        need_operands(&s, s.pure.items[k], p->anchor);
    }
    pl_schedule schedule = {0};
    for (int k = 0; k < s.pure.count; k++) {
        pl_value *anchor = place_of(&s, s.pure.items[k])->anchor;
        pl_values *before = pl_map_get(&schedule.before, anchor);
        if (!before) {
            before = PL_NEW(ir->cx, pl_values, 1);
            pl_map_put(ir->cx, &schedule.before, anchor, before);
        }
        PL_PUSH(ir->cx, *before, s.pure.items[k]);
    }
    return schedule;
}

pl_values pl_scheduled_before(const pl_schedule *schedule, const pl_value *inst)
{
    const pl_values *before = pl_map_get(&schedule->before, inst);
    return before ? *before : (pl_values){0};
}
