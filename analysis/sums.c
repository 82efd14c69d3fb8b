/* How large a running sum can become: its start, and the size of each term times the trips of the loops.
 *
 * The bound is a float, so working it out cannot wrap. It holds by induction: while it is below 2 ** 62, no addition
 * wraps, and so none gives more than the sizes of its operands. */
#include "analysis/analysis.h"

enum { BUDGET = 200, MAX_OPEN = 16, SMALL_BITS = 40 };

typedef struct {
    pl_ranger *ranger;
    pl_values open; /* carried values whose step is being worked out; each counts as zero */
    int budget;
} summer;

typedef struct {
    pl_value *size; /* NULL if there is no bound */
    unsigned opens; /* a bit for each open value that is to be added, once */
} bound;

static pl_value *size_of_fixed(pl_ir *ir, pl_value *v)
{
    pl_value *real = pl_convert(ir, v, PL_F64);
    return pl_pure(ir, PL_OP_MATH, PL_F64, 1, PL_MATH_FABS, 1, &real);
}

static bound larger(pl_ir *ir, bound a, bound b)
{
    return (bound){a.size && b.size ? pl_binary(ir, PL_OP_GREATER, a.size, b.size) : NULL, a.opens | b.opens};
}

static bound bound_of(summer *s, pl_value *v);

static bound largest_from(summer *s, const pl_values *values, int first)
{
    pl_ir *ir = s->ranger->scope.ir;
    bound most = {pl_real(ir, PL_F64, 0)};
    for (int k = first; most.size && k < values->count; k++)
        most = larger(ir, most, bound_of(s, values->items[k]));
    return most;
}

static bound of_range(summer *s, pl_value *v)
{
    pl_ir *ir = s->ranger->scope.ir;
    pl_interval known = pl_interval_of(v);
    if (pl_magnitude_of(v) <= SMALL_BITS)
        return (bound){pl_real(ir, PL_F64, PL_MAX(-(double)known.low, (double)known.high))};
    pl_value *before = s->ranger->valid, *low = pl_bound(s->ranger, v, false);
    pl_value *high = low ? pl_bound(s->ranger, v, true) : NULL;
    s->ranger->valid = high ? s->ranger->valid : before;
    return high ? larger(ir, (bound){size_of_fixed(ir, low)}, (bound){size_of_fixed(ir, high)}) : (bound){0};
}

static bound of_carried(summer *s, pl_value *loop, int k)
{
    pl_ir *ir = s->ranger->scope.ir;
    bound trips = {loop->op == PL_OP_LOOP || s->open.count == MAX_OPEN ? NULL : pl_real(ir, PL_F64, 1)};
    for (int axis = 0; trips.size && axis < loop->rank; axis++) {
        pl_value *low = of_range(s, pl_loop_low(loop, axis)).size, *high = of_range(s, pl_loop_high(loop, axis)).size;
        trips.size = low && high ? pl_mul(ir, trips.size, pl_add(ir, low, high)) : NULL;
    }
    bound start = trips.size ? bound_of(s, pl_carried_start(loop, k)) : trips;
    if (!start.size)
        return start;
    unsigned own = 1u << s->open.count;
    pl_index_exits(ir, loop);
    pl_values incoming = pl_incoming(ir, pl_carried(loop, k));
    PL_PUSH(ir->cx, s->open, pl_carried(loop, k));
    bound step = largest_from(s, &incoming, 1);
    s->open.count--;
    if (!step.size || step.opens & ~own)
        return (bound){0};
    return (bound){pl_add(ir, start.size, pl_mul(ir, trips.size, step.size)), start.opens};
}

static bound of_operation(summer *s, pl_op op, pl_value *x, pl_value *y)
{
    bound a = bound_of(s, x), b = a.size ? bound_of(s, y) : a;
    if (!b.size || (op == PL_OP_MUL ? a.opens | b.opens : a.opens & b.opens))
        return (bound){0};
    return (bound){pl_binary(s->ranger->scope.ir, op == PL_OP_MUL ? op : PL_OP_ADD, a.size, b.size), a.opens | b.opens};
}

static bound bound_of(summer *s, pl_value *v)
{
    pl_ir *ir = s->ranger->scope.ir;
    int open = pl_values_find(&s->open, v);
    if (open >= 0)
        return (bound){pl_real(ir, PL_F64, 0), 1u << open};
    if (!pl_varies(&s->ranger->scope, v))
        return (bound){size_of_fixed(ir, v)};
    if (s->budget-- <= 0)
        return (bound){0};
    pl_guard_stack(ir->cx);
    if (v->op == PL_OP_ADD || v->op == PL_OP_SUB || v->op == PL_OP_MUL)
        return of_operation(s, v->op, pl_arg(v, 0), pl_arg(v, 1));
    if (pl_magnitude_of(v) > SMALL_BITS && (v->op == PL_OP_SELECT || v->op == PL_OP_MIN || v->op == PL_OP_MAX))
        return largest_from(s, &v->args, v->op == PL_OP_SELECT);
    if (!pl_is_phi(v))
        return of_range(s, v);
    if (pl_is_loop(v->owner))
        return of_carried(s, v->owner, (int)v->imm - (v->op == PL_OP_PARAM ? v->owner->rank : 0));
    pl_index_exits(ir, v->owner);
    pl_values incoming = pl_incoming(ir, v);
    return largest_from(s, &incoming, 0);
}

pl_value *pl_stays_small_when(pl_ranger *ranger, pl_op op, pl_value *a, pl_value *b)
{
    pl_ir *ir = ranger->scope.ir;
    summer s = {ranger, .budget = BUDGET};
    pl_value *size = of_operation(&s, op, a, b).size;
    return size ? pl_binary(ir, PL_OP_LT, size, pl_real(ir, PL_F64, 0x1p62)) : pl_bool(ir, false);
}
