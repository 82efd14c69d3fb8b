/* Making and moving instructions. New ones go in at the module's place, which pl_at and the like set. */
#include "ir/ir.h"

const pl_op_info pl_ops[] = {
#define PL_OP(id, text, operands, regions, effects) {text, operands, regions, effects},
#include "ir/ops.def"
#undef PL_OP
};
const pl_math_info pl_maths[] = {
#define PL_MATH(id, name, operands, cost) {#name, operands, cost},
#include "ir/math.def"
#undef PL_MATH
};
const pl_service_info pl_services[] = {
#define PL_SERVICE(id, text, effects, host_only) {text, effects, host_only},
#include "ir/services.def"
#undef PL_SERVICE
};
const int pl_op_count = PL_COUNT(pl_ops), pl_math_count = PL_COUNT(pl_maths), pl_service_count = PL_COUNT(pl_services);

enum { MAX_VALUES = 4000000 };

pl_ir *pl_ir_new(pl_ctx *cx)
{
    pl_ir *ir = PL_NEW(cx, pl_ir, 1);
    ir->cx = cx;
    ir->epoch = 1;
    return ir;
}

pl_value *pl_new_value(pl_ir *ir, pl_op op, pl_type type)
{
    if (ir->next_id == MAX_VALUES)
        pl_fail(ir->cx, ir->loc, PL_ERR_UNSUPPORTED, "the function is too large to compile: split it");
    pl_value *v = PL_NEW(ir->cx, pl_value, 1);
    v->op = op;
    v->type = type;
    v->lanes = 1;
    v->id = ++ir->next_id;
    for (int k = 0; k < pl_ops[op].regions; k++) {
        v->regions[k] = PL_NEW(ir->cx, pl_region, 1);
        v->regions[k]->owner = v;
    }
    return v;
}

void pl_set_args(pl_ir *ir, pl_value *inst, int count, pl_value *const *args)
{
    inst->args = (pl_values){pl_copy(ir->cx, args, sizeof *args * (size_t)count), count, count};
}

pl_value *pl_emit(pl_ir *ir, pl_op op, pl_type type, int64_t imm, int count, pl_value *const *args)
{
    PL_ASSERT(ir->cx, !(pl_ops[op].effects & PL_FX_PURE));
    pl_value *inst = pl_new_value(ir, op, type);
    inst->imm = imm;
    inst->loc = ir->loc;
    pl_set_args(ir, inst, count, args);
    pl_insert(ir, inst);
    return inst;
}

pl_value *pl_emit_exit(pl_ir *ir, pl_value *target, int count, pl_value *const *args)
{
    PL_ASSERT(ir->cx, target->regions[0]);
    pl_value *exit = pl_emit(ir, PL_OP_EXIT, PL_VOID, 0, count, args);
    exit->owner = target;
    return exit;
}

pl_value *pl_emit_loop(pl_ir *ir, pl_op op, int rank, pl_value *const *lows, pl_value *const *highs)
{
    PL_ASSERT(ir->cx, pl_ops[op].effects & PL_FX_LOOP && (rank == 0 || highs));
    pl_value *loop = pl_emit(ir, op, op == PL_OP_MAP ? PL_BUF : PL_VOID, 0, 0, NULL);
    loop->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        PL_PUSH(ir->cx, loop->args, lows ? lows[axis] : pl_int(ir, 0));
        pl_add_param(ir, loop, PL_I64);
    }
    for (int axis = 0; axis < rank; axis++)
        PL_PUSH(ir->cx, loop->args, highs[axis]);
    for (int k = 0; k < pl_loop_test_count(loop); k++)
        PL_PUSH(ir->cx, loop->args, pl_bool(ir, false));
    return loop;
}

/* As max(high, low) - low, which is 0 for an empty loop however far apart its bounds are. */
pl_value *pl_loop_trips(pl_ir *ir, const pl_value *loop, int axis)
{
    PL_ASSERT(ir->cx, axis >= 0 && axis < loop->rank);
    pl_value *low = pl_loop_low(loop, axis);
    return pl_sub(ir, pl_binary(ir, PL_OP_MAX, pl_loop_high(loop, axis), low), low);
}

pl_value *pl_new_func(pl_ir *ir)
{
    pl_value *func = pl_new_value(ir, PL_OP_FUNC, PL_VOID);
    func->imm = ir->funcs.count;
    PL_PUSH(ir->cx, ir->funcs, func);
    return func;
}

/* A parameter's or result's immediate is its position among them. */
static pl_value *add_member(pl_ir *ir, pl_op op, pl_value *owner, pl_values *members, pl_type type)
{
    pl_value *v = pl_new_value(ir, op, type);
    v->owner = owner;
    v->imm = members->count;
    PL_PUSH(ir->cx, *members, v);
    return v;
}

pl_value *pl_add_param(pl_ir *ir, pl_value *owner, pl_type type)
{
    return add_member(ir, PL_OP_PARAM, owner, &owner->params, type);
}

pl_value *pl_add_result(pl_ir *ir, pl_value *owner, pl_type type)
{
    return add_member(ir, PL_OP_RESULT, owner, &owner->results, type);
}

pl_value *pl_add_carried(pl_ir *ir, pl_value *loop, pl_value *start)
{
    PL_ASSERT(ir->cx, pl_is_loop(loop) && loop->op != PL_OP_MAP);
    int at = 2 * loop->rank + pl_carried_count(loop);
    PL_PUSH(ir->cx, loop->args, start);
    for (int k = loop->args.count - 1; k > at; k--) /* a parfor's tests stay last */
        loop->args.items[k] = loop->args.items[k - 1];
    loop->args.items[at] = start;
    if (loop->op != PL_OP_LOOP)
        pl_add_result(ir, loop, start->type)->lanes = start->lanes;
    pl_value *param = pl_add_param(ir, loop, start->type);
    param->lanes = start->lanes;
    return param;
}

pl_value *pl_add_carried_like(pl_ir *ir, pl_value *loop, pl_value *start, const pl_value *like)
{
    pl_value *param = pl_add_carried(ir, loop, start);
    param->combine = like->combine;
    param->partner = like->partner;
    return param;
}

/* The form is: buffer, offset, type, rank, extents, strides. runtime/view.c reads it. */
void pl_add_array_operands(pl_ir *ir, pl_values *operands, const pl_value *array)
{
    PL_ASSERT(ir->cx, array->op == PL_OP_ARRAY);
    for (int k = 0; k < array->args.count; k++) {
        PL_PUSH(ir->cx, *operands, pl_arg(array, k));
        if (k == 1) {
            PL_PUSH(ir->cx, *operands, pl_int(ir, array->type));
            PL_PUSH(ir->cx, *operands, pl_int(ir, pl_array_rank(array)));
        }
    }
}

void pl_swap_results(pl_value *a, pl_value *b)
{
    pl_values results = a->results;
    a->results = b->results;
    b->results = results;
    for (int k = 0; k < a->results.count; k++)
        a->results.items[k]->owner = a;
    for (int k = 0; k < b->results.count; k++)
        b->results.items[k]->owner = b;
}

/* `renumber` keeps the positions of parameters and results up to date. */
static void remove_at(pl_values *values, int at, bool renumber)
{
    values->count--;
    for (int k = at; k < values->count; k++) {
        values->items[k] = values->items[k + 1];
        if (renumber)
            values->items[k]->imm = k;
    }
}

/* Needs pl_index_exits. */
void pl_remove_phi(pl_value *construct, int k)
{
    if (pl_is_loop(construct)) {
        for (int earlier = 0; earlier < k; earlier++)
            if (earlier + pl_carried(construct, earlier)->partner > k)
                pl_carried(construct, earlier)->partner--;
        remove_at(&construct->args, 2 * construct->rank + k, false);
        remove_at(&construct->params, construct->rank + k, true);
    }
    if (construct->op != PL_OP_LOOP)
        remove_at(&construct->results, k, true);
    for (int e = 0; e < construct->exits.count; e++)
        remove_at(&construct->exits.items[e]->args, k, false);
}

pl_value *pl_open_if(pl_ir *ir, pl_value *condition)
{
    PL_ASSERT(ir->cx, condition->type == PL_BOOL && condition->lanes == 1);
    pl_value *choice = pl_emit(ir, PL_OP_IF, PL_VOID, 0, 1, &condition);
    pl_at_end(ir, choice->regions[1]);
    pl_emit_exit(ir, choice, 0, NULL);
    pl_at_end(ir, choice->regions[0]);
    return choice;
}

void pl_close(pl_ir *ir, pl_value *construct, int count, pl_value *const *args)
{
    pl_emit_exit(ir, construct, count, args);
    pl_after(ir, construct);
}

pl_value *pl_wrap_in_if(pl_ir *ir, pl_value *inst, pl_value *condition, pl_value *const *otherwise)
{
    pl_at(ir, inst);
    pl_value *choice = pl_open_if(ir, condition);
    pl_unlink(inst);
    pl_insert(ir, inst);
    choice->results = inst->results; /* the users keep their operands, which now belong to the if */
    inst->results = (pl_values){0};
    for (int k = 0; k < choice->results.count; k++) {
        choice->results.items[k]->owner = choice;
        pl_add_result(ir, inst, choice->results.items[k]->type)->lanes = choice->results.items[k]->lanes;
    }
    pl_set_args(ir, choice->regions[1]->last, otherwise ? choice->results.count : 0, otherwise);
    pl_close(ir, choice, inst->results.count, inst->results.items);
    return choice;
}

void pl_at_end(pl_ir *ir, pl_region *region)
{
    ir->region = region;
    ir->before = NULL;
}

void pl_at(pl_ir *ir, pl_value *before)
{
    PL_ASSERT(ir->cx, before->parent);
    ir->region = before->parent;
    ir->before = before;
    ir->loc = before->loc;
}

void pl_after(pl_ir *ir, pl_value *inst)
{
    ir->region = inst->parent;
    ir->before = inst->next;
}

void pl_insert(pl_ir *ir, pl_value *inst)
{
    PL_ASSERT(ir->cx, ir->region);
    inst->parent = ir->region;
    inst->next = ir->before;
    inst->prev = ir->before ? ir->before->prev : ir->region->last;
    *(inst->prev ? &inst->prev->next : &ir->region->first) = inst;
    *(inst->next ? &inst->next->prev : &ir->region->last) = inst;
}

/* The instruction keeps its `next` and `prev`, so a walk that stands on it can go on. */
void pl_unlink(pl_value *inst)
{
    *(inst->prev ? &inst->prev->next : &inst->parent->first) = inst->next;
    *(inst->next ? &inst->next->prev : &inst->parent->last) = inst->prev;
    inst->parent = NULL;
}

void pl_move_body(pl_ir *ir, pl_region *from)
{
    while (from->first != from->last) {
        pl_value *inst = from->first;
        pl_unlink(inst);
        pl_insert(ir, inst);
    }
}
