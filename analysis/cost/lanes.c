/* What a loop costs with and without lanes. A CPU's vector lanes and the threads of a device's warp obey the same
 * model: an operation costs the same for all lanes together, and a scattered access costs for each. */
#include <math.h>
#include <stdlib.h>

#include "analysis/cost/cost.h"

enum { UNKNOWN_TRIPS = 20, FEW_STREAMS = 4, MAX_UNROLLED_TRIPS = 32, MAX_UNROLLED_COST = 320, WRONG_BRANCH = 30 };

/* A likely value for a trip count. */
static double guessed_value(const pl_machine *machine, const pl_value *v, int reach)
{
    if (pl_is_const(v))
        return (double)v->imm;
    if (v->expected_size)
        return v->expected_size;
    if (!reach || (v->op != PL_OP_MIN && v->op != PL_OP_MAX))
        return machine->long_trips;
    double a = guessed_value(machine, pl_arg(v, 0), reach - 1), b = guessed_value(machine, pl_arg(v, 1), reach - 1);
    return v->op == PL_OP_MIN ? PL_MIN(a, b) : PL_MAX(a, b);
}

/* NULL if the data decide it. */
static pl_value *most_trips(pl_ir *ir, pl_value *loop, int axis)
{
    pl_value *outermost = loop;
    while (pl_enclosing(outermost)->parent)
        outermost = pl_enclosing(outermost);
    pl_ranger ranger = pl_estimator_for(ir, outermost);
    return pl_bound(&ranger, pl_sub(ir, pl_loop_high(loop, axis), pl_loop_low(loop, axis)), true);
}

double pl_expected_trips(pl_ir *ir, const pl_machine *machine, pl_value *loop, int axis)
{
    pl_value *most = most_trips(ir, loop, axis);
    return most ? fmax(guessed_value(machine, most, 4), 1) : UNKNOWN_TRIPS;
}

static pl_type element_type(const pl_value *access)
{
    return (access->op == PL_OP_READ ? access : pl_arg(access, 2))->type;
}

int pl_vector_stride(pl_divergence *d, const pl_machine *machine, pl_value *access)
{
    if (pl_is_lanes_own(d, access))
        return !pl_is_varying(d, pl_arg(access, 1));
    int stride = pl_lane_stride(d, access), size = pl_type_size(element_type(access));
    if (stride == 1 || !machine->vector_bytes)
        return stride == 1;
    bool can_mask = machine->has_masks || (access->op == PL_OP_READ && size >= 4);
    return can_mask && abs(stride) * size <= machine->vector_bytes ? stride : 0;
}

/* With the loops inside unrolled too. INT32_MAX if the trip count is not a small constant. */
static int64_t unrolled_cost(pl_ir *ir, pl_value *loop)
{
    const pl_value *trips = loop->rank == 1 ? pl_loop_trips(ir, loop, 0) : NULL;
    if (!trips || !pl_is_const(trips) || trips->imm > MAX_UNROLLED_TRIPS ||
        loop->flags & (PL_FLAG_COLD | PL_FLAG_VECTOR))
        return INT32_MAX;
    int64_t cost = pl_body_cost(ir, loop);
    for (pl_value *inst = pl_walk_next(loop, loop); inst;) {
        cost += pl_is_loop(inst) ? unrolled_cost(ir, inst) - pl_body_cost(ir, inst) : 0;
        inst = pl_is_loop(inst) ? pl_walk_skip(loop, inst) : pl_walk_next(loop, inst);
    }
    return cost * trips->imm;
}

bool pl_unrolls(pl_ir *ir, pl_value *loop)
{
    return unrolled_cost(ir, loop) <= MAX_UNROLLED_COST && !(pl_effects(loop) & PL_FX_ESCAPE);
}

typedef struct {
    pl_ir *ir;
    const pl_machine *machine;
    pl_divergence divergence;
    pl_scope scope;
    pl_map counted;
    int lanes;
    int team; /* lanes for each of the outermost parfors inside, or 0 */
    pl_lane_plan *plan;
} model;

static bool is_wide(model *m, pl_value *v)
{
    return m->lanes > 1 && pl_is_varying(&m->divergence, v);
}

/* How many a vector of this type fills. */
static double registers(const model *m, pl_type type)
{
    int bytes = m->machine->vector_bytes;
    return bytes ? ceil((double)m->lanes * PL_MAX(pl_type_size(pl_real_type(type)), 2) / bytes) : 1;
}

/* How many instructions one register's worth of an operation takes, where the processor lacks one for it. */
static double instructions(const pl_machine *machine, const pl_value *v)
{
    pl_type operand = pl_last_arg(v)->type;
    if (!machine->vector_bytes || machine->has_wide_integers || (operand != PL_I64 && v->type != PL_I64))
        return 1;
    switch (v->op) {
    case PL_OP_MUL:
        return pl_is_const(pl_last_arg(v)) ? 3 : 6;
    case PL_OP_CONVERT:
        return pl_is_float(operand) || pl_is_float(v->type) ? 5 : 1;
    case PL_OP_WRAP:
    case PL_OP_INSIDE:
        return 3;
    default:
        return 1;
    }
}

/* How many scalar operations one on vectors costs. A CPU's divider is narrower than its registers. */
static double repeats(const model *m, const pl_value *v)
{
    bool divides = m->machine->vector_bytes && (v->op == PL_OP_DIV || v->op == PL_OP_MOD) && pl_op_cost(v) > 1;
    if (divides && pl_is_integer(v->type))
        return 0.6 * m->lanes;
    return PL_MAX(registers(m, pl_last_arg(v)->type) * instructions(m->machine, v),
                  divides ? m->lanes * pl_type_size(pl_real_type(v->type)) / 24.0 : 1);
}

static bool follows_a_loop(const pl_value *v, int reach)
{
    for (int k = 0; reach && pl_is_pure(v) && k < v->args.count; k++)
        if (follows_a_loop(pl_arg(v, k), reach - 1))
            return true;
    return v->op == PL_OP_RESULT && pl_is_loop(v->owner);
}

/* A CPU overlaps nothing with a call of the math library that waits for an inner loop's result. */
static double lone_repeats(const model *m, const pl_value *v)
{
    bool calls = m->machine->vector_bytes && v->op == PL_OP_MATH && pl_op_cost(v) >= pl_maths[PL_MATH_EXP].cost;
    return calls && follows_a_loop(v, 3) ? 4 : 1;
}

/* Of a value and all that it needs, but for what is already counted or does not change in the loop. */
static double pure_cost(model *m, pl_value *v)
{
    if (!pl_is_pure(v) || pl_map_get(&m->counted, v) || !pl_varies(&m->scope, v))
        return 0;
    pl_guard_stack(m->ir->cx);
    pl_map_put(m->ir->cx, &m->counted, v, v);
    double cost = pl_op_cost(v) * (is_wide(m, v) ? repeats(m, v) : lone_repeats(m, v));
    for (int k = 0; k < v->args.count; k++)
        cost += pure_cost(m, pl_arg(v, k));
    return cost;
}

/* Whether a value uses what a loop's body reads or computes, as opposed to loop indices alone. */
static bool uses_data_of(const pl_value *v, const pl_value *loop, int reach)
{
    if (!pl_is_pure(v))
        return !pl_is_index(v) && pl_is_within(v, loop);
    for (int k = 0; k < v->args.count; k++)
        if (!reach || uses_data_of(pl_arg(v, k), loop, reach - 1))
            return true;
    return false;
}

/* A read leaves the enclosing loops that do not change it, provided that those inside them are unrolled. */
static double repeats_saved(model *m, pl_value *read)
{
    double saved = 1;
    pl_value *element = pl_arg(read, 1), *top = m->divergence.loop;
    for (pl_value *loop = pl_enclosing(read); read->flags & PL_FLAG_STABLE && pl_is_loop(loop);
         loop = pl_enclosing(loop)) {
        if (uses_data_of(element, loop, 8))
            break;
        if (loop == top && !m->machine->vector_bytes) /* a device's thread keeps its place on the later axes while it
                                                         steps along the first */
            return top->rank > 1 && !pl_mentions(m->ir, element, top->params.items[0]) ? saved * 16 : saved;
        if (loop->rank == 1 && !pl_mentions(m->ir, element, loop->params.items[0]))
            saved *= pl_expected_trips(m->ir, m->machine, loop, 0);
        else if (!pl_unrolls(m->ir, loop))
            break;
        if (loop == top)
            break;
    }
    return saved;
}

/* Of an access whose lanes reach unrelated places. A write costs half as much again as a read. */
static double scattered_cost(model *m, pl_value *inst)
{
    double cost = (inst->op == PL_OP_READ ? 1 : 1.5) * m->lanes * m->machine->gather;
    /* In an inner loop each lane is a stream of its own, and a CPU prefetches only a few. */
    pl_value *inner = pl_enclosing(inst);
    while (!pl_is_loop(inner))
        inner = pl_enclosing(inner);
    bool streams = m->machine->vector_bytes && m->lanes > FEW_STREAMS && inner != m->divergence.loop && inner->rank &&
                   pl_expected_trips(m->ir, m->machine, inner, 0) >= m->machine->long_trips &&
                   pl_mentions(m->ir, pl_arg(inst, 1), inner->params.items[0]);
    return streams ? 3 * cost : cost;
}

static double access_cost(model *m, pl_value *inst)
{
    double cost = inst->op == PL_OP_UPDATE ? 3 : 1;
    int stride = is_wide(m, inst) ? pl_vector_stride(&m->divergence, m->machine, inst) : 0;
    if (stride)
        cost *= registers(m, element_type(inst)) * (stride == 1 ? 1 : 2 * abs(stride));
    else if (is_wide(m, inst))
        cost = scattered_cost(m, inst) + pure_cost(m, pl_arg(inst, 1));
    else if (m->lanes == 1)
        cost += pure_cost(m, pl_arg(inst, 1)) / 4; /* most of an address is worked out before the loop */
    if (inst->op == PL_OP_READ)
        return cost / repeats_saved(m, inst);
    return cost + pure_cost(m, pl_arg(inst, 2));
}

static double body_cost(model *m, pl_value *construct);

/* Of an inner loop that runs once for each of our lanes, in lanes of its own. */
static double by_lane_cost(model *m, pl_value *loop)
{
    const pl_value *lanes = pl_map_get(&m->plan->lanes, loop);
    for (int k = 0; k < loop->results.count; k++)
        if (pl_is_complex(loop->results.items[k]->type) || (m->lanes > 1 && !is_wide(m, loop->results.items[k])))
            return INFINITY;
    if (!lanes || pl_contains_loop(loop))
        return INFINITY;
    PL_WALK (inst, loop)
        if (m->lanes > 1 && pl_is_lanes_own(&m->divergence, inst))
            return INFINITY;
    return m->lanes * (pl_lane_cost(m->ir, m->machine, loop, 0, (int)lanes->imm) * 1.05 + 6);
}

/* An if that all lanes follow together costs a little over half of its two arms. A divergent one costs both, and its
 * masks. */
static double inst_cost(model *m, pl_value *inst)
{
    if (inst->op == PL_OP_READ || inst->op == PL_OP_WRITE || inst->op == PL_OP_UPDATE)
        return access_cost(m, inst);
    double cost = pl_op_cost(inst);
    for (int k = 0; k < (inst->op == PL_OP_CHECK ? 1 : inst->op == PL_OP_RAISE ? 0 : inst->args.count); k++)
        cost += pure_cost(m, pl_arg(inst, k));
    if (!inst->regions[0])
        return cost;
    if (m->team && pl_can_be_shared(inst))
        return cost + pl_lane_cost(m->ir, m->machine, inst, 0, m->team);
    bool divergent = m->lanes > 1 && pl_is_divergent(&m->divergence, inst);
    double body = body_cost(m, inst) + (divergent ? 3 : 0);
    if (!pl_is_loop(inst))
        return cost + (inst->op == PL_OP_IF && !divergent ? body * 0.6 : body);
    if (m->lanes == 1 && m->machine->vector_bytes && pl_carried_count(inst))
        body = PL_MAX(body, 6); /* each iteration waits for the one before */
    for (int axis = 0; axis < inst->rank; axis++)
        body *= pl_expected_trips(m->ir, m->machine, inst, axis);
    double waiting = !divergent ? 1 : inst->rank || !m->machine->vector_bytes ? 1.4 : 2; /* for the slowest lane */
    body *= (inst->rank ? 1 : UNKNOWN_TRIPS) * waiting;
    double by_lane = m->plan ? by_lane_cost(m, inst) : INFINITY;
    if (m->plan)
        pl_map_put(m->ir->cx, &m->plan->by_lane, inst, by_lane < body ? inst : NULL);
    return cost + PL_MIN(body, by_lane);
}

static double body_cost(model *m, pl_value *construct)
{
    pl_guard_stack(m->ir->cx);
    double cost = 0;
    for (int k = 0; k < pl_ops[construct->op].regions; k++)
        if (!(pl_is_loop(construct->regions[k]->first) && construct->regions[k]->first->flags & PL_FLAG_COLD))
            PL_EACH (inst, construct->regions[k])
                cost += inst_cost(m, inst);
    return cost;
}

bool pl_can_be_shared(const pl_value *inst)
{
    return inst->op == PL_OP_PARFOR && !(inst->flags & PL_FLAG_COLD) && !pl_contains_op(inst, PL_OP_SCRATCH);
}

/* In lanes, the carried values must also be gathered at the end, in log2(lanes) steps. */
static double loop_cost(model m, pl_value *loop, int axis)
{
    pl_ir *ir = m.ir;
    const pl_machine *machine = m.machine;
    int lanes = m.lanes;
    m.divergence = (pl_divergence){.loop = loop, .index = loop->params.items[axis]};
    m.scope = (pl_scope){.ir = ir, .root = loop};
    if (lanes > 1)
        m.divergence = pl_divergence_of(ir, loop, axis);
    double cost = body_cost(&m, loop) + 1;
    if (lanes == 1 && machine->vector_bytes && pl_carried_count(loop))
        cost = PL_MAX(cost, 6);
    for (int k = 0; k < loop->rank; k++)
        cost *=
            k == axis ? ceil(pl_expected_trips(ir, machine, loop, k) / lanes) : pl_expected_trips(ir, machine, loop, k);
    /* Without masks the last step is a loop of its own, whose count is as hard to foresee as the first one's. */
    if (lanes > 1 && machine->vector_bytes && !machine->has_masks && !most_trips(ir, loop, axis))
        cost += WRONG_BRANCH;
    return cost + (lanes > 1 ? 4 + pl_carried_count(loop) * 3 * log2(lanes) : 0);
}

double pl_lane_cost(pl_ir *ir, const pl_machine *machine, pl_value *loop, int axis, int lanes)
{
    return loop_cost((model){ir, machine, .lanes = lanes}, loop, axis);
}

double pl_planned_lane_cost(pl_ir *ir, const pl_machine *machine, pl_value *loop, int lanes, pl_lane_plan *plan)
{
    return loop_cost((model){ir, machine, .lanes = lanes, .plan = plan}, loop, 0);
}

double pl_team_cost(pl_ir *ir, const pl_machine *machine, pl_value *loop, int team)
{
    return loop_cost((model){ir, machine, .lanes = 1, .team = team}, loop, loop->rank - 1);
}
