/* Splits the edges off a loop along a row.
 *
 * Code for images and grids clamps, wraps or tests its neighbours' positions, which matters only near the ends of
 * a row but keeps every access from being contiguous. Each such operation gives a limit on the index beyond which
 * it does nothing. Between all the limits runs a copy of the loop without them, and outside the loop as it was.
 * Safe because the iterations of a parfor may run in any grouping, and these three run in their order. */
#include "parfor/cpu/passes.h"

enum { MAX_LIMITS = 48, WIDEST_BORDER = 32 };
enum { POSITION_BITS = 56 }; /* positions and limits are kept this small, so that their differences cannot wrap */

typedef struct {
    pl_ir *ir;
    pl_value *loop, *index, *func;
    pl_ranger ranger;
    pl_cloner interior; /* what each operation becomes between the limits */
    pl_map seen;
    pl_value *low, *high;
    int limits;
    bool matters; /* checks alone are not worth it */
} splitter;

/* Narrows the interior to where a <= b. That must hold towards the row's end if `rising`, else towards its start. */
static bool require(splitter *s, pl_value *a, pl_value *b, bool rising)
{
    pl_ir *ir = s->ir;
    pl_linear rest = pl_linear_of(ir, pl_sub(ir, b, a));
    pl_linear_add(ir, &rest, s->index, rising ? -1 : 1);
    pl_value *margin = pl_linear_value(ir, &rest);
    pl_value *least = pl_mentions(ir, margin, s->index) ? NULL : pl_bound(&s->ranger, margin, false);
    if (!least)
        return false;
    if (rising)
        s->low = pl_binary(ir, PL_OP_MAX, s->low, pl_unary(ir, PL_OP_NEG, least));
    else
        s->high = pl_binary(ir, PL_OP_MIN, s->high, pl_add(ir, least, pl_int(ir, 1)));
    return true;
}

static pl_value *plus_one(const splitter *s, pl_value *v)
{
    return pl_add(s->ir, v, pl_int(s->ir, 1));
}

static bool keep_clear(splitter *s, pl_value *position, pl_value *mark, bool above)
{
    return above ? require(s, plus_one(s, mark), position, true) : require(s, plus_one(s, position), mark, false);
}

static pl_value *simpler(splitter *s, pl_op op, pl_value *position, pl_value *mark, bool position_first, int wanted)
{
    pl_ir *ir = s->ir;
    pl_value *zero = pl_int(ir, 0);
    /* Where nothing else tells, a small constant is taken to mark the row's start, and anything else its end. */
    bool above = pl_is_const(mark) && mark->imm <= WIDEST_BORDER;
    switch (op) {
    case PL_OP_MAX:
        return require(s, mark, position, true) ? position : NULL;
    case PL_OP_MIN:
        return require(s, position, mark, false) ? position : NULL;
    case PL_OP_WRAP:
        return position_first && require(s, zero, position, true) ? position : NULL;
    case PL_OP_MOD:
    case PL_OP_INSIDE:
        if (!position_first || pl_is_const(mark) || !require(s, zero, position, true) ||
            !require(s, plus_one(s, position), mark, false))
            return NULL;
        return op == PL_OP_MOD ? position : pl_bool(ir, true);
    case PL_OP_EQ:
    case PL_OP_NE:
        return keep_clear(s, position, mark, above) ? pl_bool(ir, op == PL_OP_NE) : NULL;
    case PL_OP_LT:
    case PL_OP_LE:
        above = wanted && !pl_is_const(mark) ? (wanted > 0) != position_first : above;
        return keep_clear(s, position, mark, above) ? pl_bool(ir, above != position_first) : NULL;
    default:
        return NULL;
    }
}

/* A limit such as sys.maxsize compares with every position just as one that is merely out of their reach does. */
static pl_value *within_reach(pl_ir *ir, pl_value *mark)
{
    int64_t reach = (int64_t)2 << POSITION_BITS;
    return pl_binary(ir, PL_OP_MAX, pl_binary(ir, PL_OP_MIN, mark, pl_int(ir, reach)), pl_int(ir, -reach));
}

/* `wanted` is positive if the interior should be where a condition holds, negative if where it fails, or else 0. */
static void visit(splitter *s, pl_value *v, int wanted)
{
    pl_ir *ir = s->ir;
    if (!pl_is_pure(v) || pl_map_get(&s->seen, v) || !pl_varies(&s->ranger.scope, v))
        return;
    pl_guard_stack(ir->cx);
    pl_map_put(ir->cx, &s->seen, v, v);
    bool negates = v->op == PL_OP_XOR && pl_is(pl_arg(v, 1), 1);
    for (int k = 0; k < v->args.count; k++)
        visit(s, pl_arg(v, k), negates ? -wanted : v->op == PL_OP_AND || v->op == PL_OP_OR ? wanted : 0);
    if (v->args.count != 2 || pl_arg(v, 0)->type != PL_I64 || s->limits == MAX_LIMITS)
        return;
    bool first = pl_varies(&s->ranger.scope, pl_arg(v, 0));
    pl_value *position = pl_clone_value(&s->interior, pl_arg(v, !first)), *mark = pl_arg(v, first);
    pl_scope kernel = {.ir = ir, .root = pl_ancestor_in(s->loop, s->func->regions[0])};
    pl_value *valid = s->ranger.valid;
    bool small = !pl_varies(&kernel, mark) && pl_require_size(&s->ranger, position, POSITION_BITS) &&
                 pl_require_size(&s->ranger, s->index, POSITION_BITS);
    pl_value *result = small ? simpler(s, v->op, position, within_reach(ir, mark), first, wanted) : NULL;
    s->ranger.valid = result ? s->ranger.valid : valid;
    if (result) {
        pl_clone_bind(&s->interior, v, result);
        s->limits++;
        s->matters |= v->op != PL_OP_INSIDE;
    }
}

/* Positive for the first, negative for the second. An arm that leaves does not get to what follows the if. */
static int busier_arm(pl_value *choice)
{
    int difference = 0;
    for (int arm = 0; arm < 2; arm++)
        if (choice->regions[arm]->last->owner != choice)
            return arm ? 1 : -1;
    PL_WALK (inst, choice)
        difference += pl_ancestor_in(inst, choice->regions[0]) ? 1 : -1;
    return difference;
}

static bool writes_along_row(pl_ir *ir, const pl_value *loop)
{
    PL_WALK (inst, loop) {
        if (inst->op != PL_OP_STORE || pl_enclosing_op(inst, PL_OP_PARFOR) != loop || inst->args.count < 3)
            continue;
        pl_value *index = pl_arg(inst, inst->args.count - 2);
        pl_linear last = pl_linear_of(ir, index->op == PL_OP_WRAP ? pl_arg(index, 0) : index);
        if (last.terms.count == 1 && last.terms.items[0].atom == loop->params.items[0] &&
            last.terms.items[0].factor == 1)
            return true;
    }
    return false;
}

static void copy_edge(pl_ir *ir, pl_value *loop, pl_value *low, pl_value *high)
{
    pl_value *edge = pl_clone_inst(&(pl_cloner){.ir = ir}, loop);
    edge->args.items[0] = low;
    edge->args.items[1] = high;
    for (pl_value *inst = edge; inst; inst = pl_walk_next(edge, inst))
        inst->flags = pl_is_loop(inst) ? (inst->flags & ~PL_FLAG_KERNEL) | PL_FLAG_COLD : inst->flags;
}

static bool split(pl_ir *ir, pl_value *func, pl_value *loop)
{
    pl_value *low = pl_loop_low(loop, 0), *high = pl_binary(ir, PL_OP_MAX, pl_loop_high(loop, 0), low);
    splitter s = {ir, loop, loop->params.items[0], func, pl_ranger_for(ir, loop), {.ir = ir}, .low = low, .high = high};
    PL_WALK (inst, loop)
        for (int k = 0; k < inst->args.count; k++)
            visit(&s, pl_arg(inst, k), inst->op == PL_OP_IF ? busier_arm(inst) : 0);
    if (!s.matters)
        return false;
    pl_value *begin = pl_select(ir, s.ranger.valid, pl_binary(ir, PL_OP_MIN, s.low, high), high);
    pl_value *end = pl_binary(ir, PL_OP_MAX, s.high, begin);
    pl_at(ir, loop);
    copy_edge(ir, loop, low, begin);
    pl_after(ir, loop);
    copy_edge(ir, loop, end, high);
    pl_substitute(&s.interior, loop);
    loop->args.items[0] = begin;
    loop->args.items[1] = end;
    return true;
}

void pl_pass_split_edges(pl_ir *ir, pl_value *func)
{
    for (pl_value *inst = pl_walk_next(func, func), *next; inst; inst = next) {
        pl_value *after = pl_walk_skip(func, inst);
        bool candidate =
            inst->op == PL_OP_PARFOR && inst->rank == 1 && !pl_carried_count(inst) && !(inst->flags & PL_FLAG_COLD);
        next = candidate && writes_along_row(ir, inst) && split(ir, func, inst) ? after : pl_walk_next(func, inst);
    }
}
