/* The rules of well-formed IR: shape, types, and that every value is defined wherever it is used. */
#include "ir/ir.h"

typedef struct {
    pl_ir *ir;
    const char *after;
    pl_map visible; /* value: itself while it is in scope */
    pl_values scope;
} verifier;

static void require(verifier *v, const pl_value *at, bool holds, const char *rule)
{
    if (!holds)
        pl_fail(v->ir->cx, at->loc, PL_ERR_INTERNAL, "bad IR after %s: %s: %s", v->after, pl_ops[at->op].spelling,
                rule);
}

static void make_visible(verifier *v, pl_value *value)
{
    pl_map_put(v->ir->cx, &v->visible, value, value);
    PL_PUSH(v->ir->cx, v->scope, value);
}

static bool alike(const pl_value *a, const pl_value *b)
{
    return a->type == b->type && a->lanes == b->lanes;
}

static bool all_of_type(const pl_value *user, int from, int to, pl_type type)
{
    for (int k = from; k < to; k++)
        if (pl_arg(user, k)->type != type || pl_arg(user, k)->op == PL_OP_ARRAY)
            return false;
    return true;
}

/* The ranges of operations here follow the order of ops.def. */
static void verify_pure(verifier *v, const pl_value *value)
{
    int count = value->args.count;
    if (pl_ops[value->op].effects & PL_FX_COMPARES)
        require(v, value, alike(pl_arg(value, 0), pl_arg(value, 1)) && value->type == PL_BOOL, "mixed types");
    else if (value->op == PL_OP_SELECT)
        require(v, value,
                pl_arg(value, 0)->type == PL_BOOL && alike(value, pl_arg(value, 1)) && alike(value, pl_arg(value, 2)),
                "mixed types");
    else if (value->op == PL_OP_ARRAY)
        require(v, value,
                count >= 2 && count % 2 == 0 && all_of_type(value, 0, 1, PL_BUF) &&
                    all_of_type(value, 1, count, PL_I64),
                "needs a buffer, an offset, extents and strides");
    else if (value->op <= PL_OP_GREATER || (value->op >= PL_OP_MATH && value->op <= PL_OP_COMMON))
        for (int k = 0; k < count; k++)
            require(v, value, alike(value, pl_arg(value, k)), "mixed types");
}

/* A pure value is visible wherever all its operands are. `inst` is the instruction to blame. */
static void verify_operands(verifier *v, const pl_value *user, const pl_value *inst)
{
    pl_guard_stack(v->ir->cx);
    int operands = pl_ops[user->op].operands;
    require(v, user, operands < 0 || operands == user->args.count, "wrong number of operands");
    for (int k = 0; k < user->args.count; k++) {
        pl_value *operand = pl_arg(user, k);
        if (pl_is_const(operand) || pl_map_get(&v->visible, operand))
            continue;
        require(v, inst, pl_is_pure(operand), "uses a value that is not defined here");
        verify_operands(v, operand, inst);
        verify_pure(v, operand);
        make_visible(v, operand);
    }
}

static void verify_access(verifier *v, const pl_value *inst)
{
    bool writes = inst->op != PL_OP_LOAD;
    require(v, inst, inst->args.count > writes && pl_arg(inst, 0)->op == PL_OP_ARRAY, "needs an array");
    const pl_value *array = pl_arg(inst, 0);
    int rank = pl_array_rank(array);
    require(v, inst, inst->args.count == 1 + rank + writes && all_of_type(inst, 1, 1 + rank, PL_I64),
            "needs one index an axis");
    require(v, inst, array->type == (writes ? pl_last_arg(inst) : inst)->type, "not the array's type");
}

/* A map's exit gives one element. Any other gives a value for each of its target's phis. */
static void verify_exit(verifier *v, const pl_value *exit)
{
    const pl_value *target = exit->owner;
    require(v, exit, pl_is_within(exit, target), "its target is not around it");
    for (const pl_value *at = pl_enclosing(exit); at != target; at = pl_enclosing(at))
        require(v, exit, at->op != PL_OP_PARFOR && at->op != PL_OP_MAP, "leaves a parallel loop");
    int count = pl_is_loop(target) ? pl_carried_count(target) : target->results.count;
    require(v, exit, exit->args.count == (target->op == PL_OP_MAP ? 1 : count), "wrong number of values");
    for (int k = 0; k < count; k++)
        require(v, exit, alike(pl_arg(exit, k), pl_is_loop(target) ? pl_carried(target, k) : target->results.items[k]),
                "a value of the wrong type");
}

static void verify_loop(verifier *v, const pl_value *loop)
{
    int carried = pl_carried_count(loop);
    require(v, loop,
            loop->args.count == 2 * loop->rank + carried + pl_loop_test_count(loop) &&
                all_of_type(loop, 0, 2 * loop->rank, PL_I64),
            "needs bounds and a start for each carried value");
    require(v, loop, loop->results.count == (loop->op == PL_OP_LOOP ? 0 : carried), "wrong number of results");
    for (int k = 0; k < carried; k++) {
        require(v, loop, alike(pl_carried(loop, k), pl_carried_start(loop, k)), "a start of the wrong type");
        require(v, loop, loop->op != PL_OP_PARFOR || pl_carried(loop, k)->combine,
                "carries a value that it cannot combine");
    }
}

static void verify_inst(verifier *v, pl_value *inst);

/* What a region defines goes out of scope at its end. */
static void verify_region(verifier *v, const pl_region *region)
{
    int mark = v->scope.count;
    pl_value *owner = region->owner;
    for (int k = 0; k < owner->params.count; k++)
        make_visible(v, owner->params.items[k]);
    require(v, owner, region->last != NULL, "an empty region");
    PL_EACH (inst, region) {
        require(v, inst, inst->parent == region && !pl_is_pure(inst), "does not belong in this region");
        require(v, inst, !(pl_own_effects(inst) & PL_FX_ENDS) == !!inst->next, "a region ends once, at its end");
        verify_inst(v, inst);
    }
    while (v->scope.count > mark)
        pl_map_put(v->ir->cx, &v->visible, v->scope.items[--v->scope.count], NULL);
}

static void verify_inst(verifier *v, pl_value *inst)
{
    verify_operands(v, inst, inst);
    if (inst->op == PL_OP_LOAD || inst->op == PL_OP_STORE || inst->op == PL_OP_ACCUM)
        verify_access(v, inst);
    else if (inst->op == PL_OP_IF || inst->op == PL_OP_CHECK)
        require(v, inst, inst->args.count && pl_arg(inst, 0)->type == PL_BOOL && pl_arg(inst, 0)->lanes == 1,
                "needs a condition");
    else if (inst->op == PL_OP_EXIT)
        verify_exit(v, inst);
    else if (pl_is_loop(inst))
        verify_loop(v, inst);
    for (int k = 0; k < pl_ops[inst->op].regions; k++)
        verify_region(v, inst->regions[k]);
    if (inst->type != PL_VOID)
        make_visible(v, inst);
    for (int k = 0; k < inst->results.count; k++)
        make_visible(v, inst->results.items[k]);
}

void pl_verify(pl_ir *ir, pl_value *func, const char *after)
{
    verifier v = {.ir = ir, .after = after};
    verify_inst(&v, func);
}
