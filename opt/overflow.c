/* Removes the checks for overflow that Python's ints do not need.
 *
 * Needs:  the front end's IR, before any other pass. Each such check has the value that it guards as its second
 *         operand, and a check that always holds marks a value of which all bits are needed.
 * Leaves: checks with a condition alone, no `low`, and bounds on the phis of counters.
 *
 * A sum, difference, product or left shift has the right low 64 bits even if it wraps, and so has any such operation on
 * its result. So a value that only ever reaches a mask, as in h = (h * 31 + c) & 0xFFFFFFFF, needs no check. And a
 * counter that starts small and takes small steps cannot reach 64 bits in the time that any call has. */
#include "opt/passes.h"

enum { MAX_STEP = 32, MAX_COUNTER_VALUES = 200 };
enum { START_BITS = 60, COUNTER_BITS = 62 };
_Static_assert(((int64_t)MAX_STEP << PL_TRIP_BITS) + ((int64_t)1 << START_BITS) <= (int64_t)1 << COUNTER_BITS,
               "it fits");

typedef struct {
    pl_ir *ir;
    pl_map needs;  /* by value: EXACT or LOW_BITS */
    pl_map checks; /* by guarded value */
    pl_values pending;
} demand;

static const char EXACT[] = "all bits", LOW_BITS[] = "the low 64";

static void need(demand *d, pl_value *v, const char *bits)
{
    const char *known = pl_map_get(&d->needs, v);
    if (!pl_is_const(v) && known != EXACT && known != bits) {
        pl_map_put(d->ir->cx, &d->needs, v, bits);
        PL_PUSH(d->ir->cx, d->pending, v);
    }
}

static bool is_mask(const pl_value *v)
{
    return v->type == PL_U64 ? pl_is_const(v) : pl_is_natural(v);
}

/* What an operation needs of an operand, given what is needed of it. */
static const char *needed_of(const pl_value *v, int k, const char *bits)
{
    if (v->type != PL_I64 && v->type != PL_U64)
        return EXACT;
    switch (v->op) {
    case PL_OP_ADD:
    case PL_OP_SUB:
    case PL_OP_MUL:
    case PL_OP_OR:
    case PL_OP_XOR:
        return bits;
    case PL_OP_SHL:
        return k ? EXACT : bits;
    case PL_OP_SELECT:
        return k ? bits : EXACT;
    case PL_OP_LOW:
        return LOW_BITS;
    case PL_OP_AND:
        return is_mask(pl_arg(v, !k)) && !is_mask(pl_arg(v, k)) ? LOW_BITS : bits;
    case PL_OP_MOD:
        return !k && pl_is_const(pl_arg(v, 1)) && pl_arg(v, 1)->imm > 0 &&
                       __builtin_popcountll((uint64_t)pl_arg(v, 1)->imm) == 1
                   ? LOW_BITS
                   : EXACT;
    default:
        return EXACT;
    }
}

static void pass_on(demand *d, pl_value *v)
{
    const char *bits = pl_map_get(&d->needs, v);
    pl_values incoming = pl_is_phi(v) ? pl_incoming(d->ir, v) : (pl_values){0};
    for (int k = 0; k < incoming.count; k++)
        need(d, incoming.items[k], bits);
    for (int k = 0; pl_is_pure(v) && k < v->args.count; k++)
        need(d, pl_arg(v, k), needed_of(v, k, bits));
    const pl_values *checks = bits == EXACT ? pl_map_get(&d->checks, v) : NULL;
    for (int k = 0; checks && k < checks->count; k++)
        need(d, pl_arg(checks->items[k], 0), EXACT);
}

static void note_check(demand *d, pl_value *check)
{
    pl_values *checks = pl_map_get(&d->checks, pl_arg(check, 1));
    if (!checks)
        pl_map_put(d->ir->cx, &d->checks, pl_arg(check, 1), checks = PL_NEW(d->ir->cx, pl_values, 1));
    PL_PUSH(d->ir->cx, *checks, check);
}

static void find_needs(demand *d, pl_value *func)
{
    pl_index_exits(d->ir, func);
    PL_WALK (inst, func) {
        if (inst->flags & PL_FLAG_OVERFLOW) {
            note_check(d, inst);
            continue;
        }
        for (int k = 0; k < inst->args.count; k++)
            if (!pl_receiver(inst, k) || inst->owner == func)
                need(d, pl_arg(inst, k), EXACT);
    }
    while (d->pending.count)
        pass_on(d, d->pending.items[--d->pending.count]);
}

static pl_value *without_low(pl_cloner *plain, pl_value *v)
{
    pl_value *known = pl_map_get(&plain->map, v);
    if (known || !pl_is_pure(v) || !v->args.count)
        return known ? known : v;
    pl_guard_stack(plain->ir->cx);
    for (int k = 0; k < v->args.count; k++)
        known = without_low(plain, pl_arg(v, k));
    if (v->op == PL_OP_LOW)
        pl_clone_bind(plain, v, known);
    return pl_clone_value(plain, v);
}

/* The phis that pass one another a counter. */
typedef struct {
    pl_ir *ir;
    pl_values phis;
    int seen;
    bool counts, natural;
} counter;

static bool is_counted(counter *c, pl_value *v)
{
    if (++c->seen > MAX_COUNTER_VALUES)
        return false;
    if (!pl_is_phi(v) && pl_magnitude_of(v) <= START_BITS) {
        c->natural &= pl_is_natural(v);
        return true;
    }
    if (v->op == PL_OP_SELECT)
        return is_counted(c, pl_arg(v, 1)) && is_counted(c, pl_arg(v, 2));
    for (int k = 1; k >= (v->op == PL_OP_SUB) && (v->op == PL_OP_ADD || v->op == PL_OP_SUB); k--) {
        pl_interval step = pl_interval_of(pl_arg(v, k));
        if (step.low < -MAX_STEP || step.high > MAX_STEP)
            continue;
        c->counts = true;
        c->natural &= v->op == PL_OP_ADD ? step.low >= 0 : step.high <= 0;
        return is_counted(c, pl_arg(v, !k));
    }
    if (!pl_is_phi(v) || pl_values_find(&c->phis, v) >= 0)
        return pl_is_phi(v);
    PL_PUSH(c->ir->cx, c->phis, v);
    pl_values incoming = pl_incoming(c->ir, v);
    for (int k = 0; k < incoming.count; k++)
        if (!is_counted(c, incoming.items[k]))
            return false;
    return true;
}

static void bound_counters(pl_ir *ir, pl_value *construct)
{
    for (int k = construct->rank; k < construct->params.count + construct->results.count; k++) {
        pl_value *phi = k < construct->params.count ? construct->params.items[k]
                                                    : construct->results.items[k - construct->params.count];
        counter c = {ir, .natural = true};
        if (phi->type != PL_I64 || !pl_is_phi(phi) || phi->magnitude || !is_counted(&c, phi) || !c.counts)
            continue;
        for (int n = 0; n < c.phis.count; n++) {
            c.phis.items[n]->magnitude = COUNTER_BITS;
            c.phis.items[n]->flags |= c.natural ? PL_FLAG_NATURAL : 0;
        }
    }
}

void pl_pass_drop_overflow_checks(pl_ir *ir, pl_value *func)
{
    pl_values checks = {0};
    PL_WALK (inst, func)
        if (inst->flags & PL_FLAG_OVERFLOW)
            PL_PUSH(ir->cx, checks, inst);
    if (!checks.count)
        return;
    demand d = {ir};
    find_needs(&d, func);
    for (int k = 0; k < checks.count; k++) {
        if (pl_map_get(&d.needs, pl_arg(checks.items[k], 1)) != EXACT && !pl_is_const(pl_arg(checks.items[k], 1)))
            pl_unlink(checks.items[k]);
        checks.items[k]->args.count = 1;
    }
    pl_cloner plain = {.ir = ir};
    PL_WALK (inst, func)
        for (int k = 0; k < inst->args.count; k++)
            inst->args.items[k] = without_low(&plain, pl_arg(inst, k));
    PL_WALK (inst, func)
        if (inst->regions[0])
            bound_counters(ir, inst);
}
