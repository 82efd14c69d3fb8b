/* Evidence that two iterations meet, for indices that are not affine. Where it is false nothing has been shown. */
#include "analysis/races.h"

enum { SAMPLES = 3, INNER_SAMPLES = 2 };

/* An access as it happens in one chosen iteration. */
typedef struct {
    pl_value *runs;
    pl_value *indices[PL_MAX_RANK];
} sample;

static bool follows_an_escape(const pl_value *inst)
{
    for (const pl_value *before = inst->prev; before; before = before->prev)
        if (pl_effects(before) & PL_FX_ESCAPE)
            return true;
    return false;
}

/* Binds the indices of the loops around an instruction, and returns when it is reached. */
static pl_value *reach(pl_scope *scope, pl_cloner *chosen, const pl_value *inst, int step, int inner_step)
{
    pl_ir *ir = scope->ir;
    const pl_value *owner = pl_enclosing(inst);
    pl_value *runs = owner == scope->root ? pl_bool(ir, true) : reach(scope, chosen, owner, step, inner_step);
    if (follows_an_escape(inst))
        return pl_bool(ir, false);
    for (int axis = 0; pl_is_loop(owner) && axis < owner->rank; axis++) {
        pl_value *index = pl_add(ir, pl_clone_value(chosen, pl_loop_low(owner, axis)),
                                 pl_int(ir, owner != scope->root ? inner_step
                                            : axis == 0          ? step
                                                                 : 0));
        pl_clone_bind(chosen, owner->params.items[axis], index);
        runs = pl_and(ir, runs, pl_binary(ir, PL_OP_LT, index, pl_clone_value(chosen, pl_loop_high(owner, axis))));
    }
    if (owner->op != PL_OP_IF)
        return runs;
    pl_value *condition = pl_clone_value(chosen, pl_arg(owner, 0));
    return pl_and(ir, runs, inst->parent == owner->regions[0] ? condition : pl_not(ir, condition));
}

static sample sample_of(pl_scope *scope, const pl_value *access, int step, int inner_step)
{
    pl_cloner chosen = {.ir = scope->ir};
    sample s = {reach(scope, &chosen, access, step, inner_step)};
    bool known = !pl_varies(scope, s.runs);
    for (int axis = 0; axis < pl_array_rank(pl_arg(access, 0)); axis++) {
        s.indices[axis] = pl_clone_value(&chosen, pl_arg(access, 1 + axis));
        known &= !pl_varies(scope, s.indices[axis]);
    }
    s.runs = known ? s.runs : pl_bool(scope->ir, false);
    return s;
}

static pl_value *samples_meet(pl_ir *ir, const sample *a, const sample *b, int rank)
{
    pl_value *meet = pl_and(ir, a->runs, b->runs);
    for (int axis = 0; axis < rank && !pl_is(meet, 0); axis++) {
        pl_linear gap = pl_linear_of(ir, pl_sub(ir, a->indices[axis], b->indices[axis]));
        meet = pl_and(ir, meet, pl_binary(ir, PL_OP_EQ, pl_linear_value(ir, &gap), pl_int(ir, 0)));
    }
    return meet;
}

/* Recurrences such as a[i] = a[i * i % n] show themselves in the first few iterations. */
pl_value *pl_neighbours_meet(pl_scope *scope, const pl_value *a, const pl_value *b)
{
    pl_ir *ir = scope->ir;
    sample samples[2][SAMPLES][INNER_SAMPLES];
    for (int step = 0; step < SAMPLES; step++)
        for (int k = 0; k < 2 * INNER_SAMPLES; k++)
            samples[k % 2][step][k / 2] = sample_of(scope, k % 2 ? b : a, step, k / 2);
    pl_value *meet = pl_bool(ir, false);
    for (int pair = 0; pair < SAMPLES; pair++)
        for (int first = 0; first < 2; first++)
            for (int x = 0; x < INNER_SAMPLES; x++)
                for (int y = 0; x + y < INNER_SAMPLES; y++)
                    meet =
                        pl_or(ir, meet,
                              samples_meet(ir, &samples[first][pair][x], &samples[1 - first][(pair + 1) % SAMPLES][y],
                                           pl_array_rank(pl_arg(a, 0))));
    return meet;
}

static bool runs_once_an_iteration(const pl_scope *scope, const pl_value *inst)
{
    return pl_enclosing(inst) == scope->root && !follows_an_escape(inst);
}

static bool depends_on_the_thread(pl_scope *scope, const pl_value *access)
{
    PL_WALK (inst, scope->root)
        for (int k = 1; inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_THREAD_ID && k < access->args.count; k++)
            if (pl_mentions(scope->ir, pl_arg(access, k), inst))
                return true;
    return false;
}

/* With more iterations than elements, two of them come to the same one, whatever the indices are. */
pl_value *pl_iterations_outnumber_elements(pl_scope *scope, const pl_value *a, const pl_value *b)
{
    pl_ir *ir = scope->ir;
    const pl_value *array = pl_arg(a, 0);
    if (!pl_same_element(a, b) || !(runs_once_an_iteration(scope, a) || runs_once_an_iteration(scope, b)) ||
        depends_on_the_thread(scope, a))
        return pl_bool(ir, false);
    pl_value *trips = pl_int(ir, 1), *elements = pl_int(ir, 1);
    for (int axis = 0; axis < scope->root->rank; axis++)
        trips = pl_mul(ir, trips, pl_loop_trips(ir, scope->root, axis));
    for (int axis = 0; axis < pl_array_rank(array); axis++)
        if (pl_varies(scope, pl_arg(a, 1 + axis)))
            elements = pl_mul(ir, elements, pl_array_extent(array, axis));
    return pl_binary(ir, PL_OP_LT, elements, trips);
}

typedef struct {
    pl_scope *loop;
    pl_aliases *aliases;
    pl_accesses accesses;
    pl_map alike;
} comparison;

static bool starts_alike(comparison *c, pl_value *v);

static bool all_start_alike(comparison *c, int count, pl_value *const *values)
{
    for (int k = 0; k < count; k++)
        if (!starts_alike(c, values[k]))
            return false;
    return true;
}

static bool has_a_common_start(comparison *c, pl_value *v)
{
    if (v->op == PL_OP_PARAM)
        return v->owner != c->loop->root &&
               starts_alike(c, pl_is_index(v) ? pl_loop_low(v->owner, (int)v->imm)
                                              : pl_carried_start(v->owner, (int)v->imm - v->owner->rank));
    if (v->op == PL_OP_RESULT && pl_is_phi(v) && !pl_is_loop(v->owner)) {
        pl_index_exits(c->loop->ir, v->owner);
        pl_values incoming = pl_incoming(c->loop->ir, v);
        return !pl_contains_loop(v->owner) && all_start_alike(c, incoming.count, incoming.items);
    }
    bool reads = (v->op == PL_OP_LOAD && !pl_may_write(c->aliases, &c->accesses, pl_arg(pl_arg(v, 0), 0))) ||
                 (v->op == PL_OP_SERVICE && v->imm == PL_SERVICE_LIST_TAKE);
    bool item = v->op == PL_OP_LOAD && pl_is_list_item(v); /* a list of arrays may seem written along with them */
    int first = v->op == PL_OP_SELECT;                     /* iterations are bound to share one of a few choices */
    return (pl_is_pure(v) || reads || item) && all_start_alike(c, v->args.count - first, v->args.items + first);
}

static bool starts_alike(comparison *c, pl_value *v)
{
    if (!pl_varies(c->loop, v) || pl_map_get(&c->alike, v))
        return true;
    pl_guard_stack(c->loop->ir->cx);
    bool alike = has_a_common_start(c, v);
    pl_map_put(c->loop->ir->cx, &c->alike, v, alike ? v : NULL);
    return alike;
}

bool pl_start_alike(pl_scope *loop, pl_aliases *aliases, int count, pl_value *const *values)
{
    comparison c = {loop, aliases, pl_accesses_of(aliases, (pl_value *)loop->root)};
    return all_start_alike(&c, count, values);
}
