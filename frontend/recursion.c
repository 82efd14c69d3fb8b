/* Recursive functions, the only ones that stay calls. The result's type starts as "never returns", and the whole
 * translation is repeated until it stops widening. */
#include "frontend/internal.h"

enum { MAX_INSTANCES = 64 };

struct pl_instance {
    pl_function *function;
    pl_val *parameters; /* the function's own as a tuple, then any sources of random numbers */
    pl_val *result;
    pl_memo memo;
    const pl_ir *module; /* the attempt that `func` belongs to */
    pl_value *func;
    pl_activation *lexical;
};

/* Each attempt makes its closures anew. */
static bool same_but_for_closures(pl_val *a, pl_val *b)
{
    if (a->kind == PL_VAL_CLOSURE && b->kind == PL_VAL_CLOSURE)
        return a->function == b->function;
    if (a->kind != PL_VAL_TUPLE || b->kind != PL_VAL_TUPLE || a->count != b->count)
        return pl_val_same_type(a, b);
    for (int k = 0; k < a->count; k++)
        if (!same_but_for_closures(a->items[k], b->items[k]))
            return false;
    return a->object.handle == b->object.handle;
}

static pl_instance *instance_for(pl_fe *fe, pl_function *function, pl_val *parameters)
{
    for (int k = 0; k < fe->instances.count; k++)
        if (fe->instances.items[k]->function == function &&
            pl_val_same_type(fe->instances.items[k]->parameters, parameters))
            return fe->instances.items[k];
    for (int k = 0; k < fe->instances.count; k++) {
        pl_instance *earlier = fe->instances.items[k];
        if (earlier->function != function || earlier->module == fe->ir ||
            !same_but_for_closures(earlier->parameters, parameters))
            continue;
        earlier->parameters = parameters;
        return earlier;
    }
    if (fe->instances.count == MAX_INSTANCES)
        PL_UNSUPPORTED(fe, "this recursion keeps changing the types of its arguments");
    pl_instance *instance = PL_NEW(fe->cx, pl_instance, 1);
    *instance = (pl_instance){.function = function, .parameters = parameters};
    PL_PUSH(fe->cx, fe->instances, instance);
    return instance;
}

static pl_val *from_members(pl_fe *fe, pl_val *type, pl_value *owner, pl_value *(*add)(pl_ir *, pl_value *, pl_type))
{
    pl_values leaves = {0};
    pl_val_flatten(fe, NULL, type, &leaves);
    for (int k = 0; k < leaves.count; k++)
        leaves.items[k] = add(fe->ir, owner, leaves.items[k]->type);
    return pl_val_rebuild(fe, type, &leaves.items);
}

static void run_instance(pl_fe *fe, void *data)
{
    pl_instance *instance = data;
    /* A fresh chain of calls, so that the first is inlined and the next comes back here. */
    pl_activation root = {.options = fe->frame->options};
    fe->frame = &root;
    fe->memo = &instance->memo;
    fe->parallel = NULL;
    fe->handler = NULL;
    const pl_val *given = from_members(fe, instance->parameters, instance->func, pl_add_param);
    fe->recursion = &instance->memo;
    fe->random = given->count > 1 ? given->items[1] : NULL;
    pl_val *value = pl_fe_inline(fe, instance->function, instance->lexical, given->items[0]);
    pl_val *type = pl_val_join(fe, instance->result ? instance->result : value, value);
    if (type->kind == PL_VAL_CONFLICT)
        PL_TYPE_ERROR(fe, "this recursive function returns %s", pl_val_describe(fe, type));
    fe->again |= !instance->result || !pl_val_same_type(type, instance->result);
    instance->result = type;
    pl_values leaves = {0};
    pl_val_flatten(fe, value, type, &leaves);
    from_members(fe, type, instance->func, pl_add_result);
    pl_emit_exit(fe->ir, instance->func, leaves.count, leaves.items);
}

static void emit_instance(pl_fe *fe, pl_instance *instance)
{
    pl_region *region = fe->ir->region;
    instance->module = fe->ir;
    instance->func = pl_new_func(fe->ir);
    pl_at_end(fe->ir, instance->func->regions[0]);
    pl_memo *recursion = fe->recursion;
    pl_val *random = fe->random;
    pl_fe_try(fe, run_instance, instance);
    fe->recursion = recursion;
    fe->random = random;
    pl_at_end(fe->ir, region);
}

pl_val *pl_fe_call_recursive(pl_fe *fe, pl_function *function, pl_activation *lexical, pl_val *parameters)
{
    pl_val *random = pl_fe_random_sources(fe);
    parameters = pl_val_new(fe, PL_VAL_TUPLE, 1 + (random != NULL), (pl_val *[]){parameters, random});
    pl_instance *instance = instance_for(fe, function, pl_val_join(fe, parameters, parameters));
    instance->lexical = lexical;
    if (instance->module != fe->ir)
        emit_instance(fe, instance);
    pl_fe_need_random(fe, instance->memo.draws);
    pl_values leaves = {0};
    pl_val_flatten(fe, parameters, instance->parameters, &leaves);
    pl_value *call = pl_emit(fe->ir, PL_OP_CALL, PL_VOID, instance->func->imm, leaves.count, leaves.items);
    if (instance->result)
        return from_members(fe, instance->result, call, pl_add_result);
    pl_emit(fe->ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
    pl_fe_stop(fe);
}

/* A recursive function may use values of the function around it: variables that it closes over, and global arrays.
 * Each becomes one more parameter, until no call needs any more. */
static bool lift_operand(pl_ir *ir, pl_cloner *lifted, pl_value *func, pl_value *v, pl_map *seen)
{
    if (pl_map_get(seen, v))
        return false;
    pl_map_put(ir->cx, seen, v, v);
    pl_guard_stack(ir->cx);
    bool changed = false;
    for (int k = 0; pl_is_pure(v) && k < v->args.count; k++)
        changed |= lift_operand(ir, lifted, func, pl_arg(v, k), seen);
    if (pl_is_pure(v) || pl_is_within(v, func) || pl_map_get(&lifted->map, v))
        return changed;
    pl_clone_bind(lifted, v, pl_add_param(ir, func, v->type));
    for (int f = 0; f < ir->funcs.count; f++)
        PL_WALK (call, ir->funcs.items[f])
            if (call->op == PL_OP_CALL && call->imm == func->imm)
                PL_PUSH(ir->cx, call->args, v);
    return true;
}

void pl_fe_lift_free_values(pl_ir *ir)
{
    pl_cloner *lifted = PL_NEW(ir->cx, pl_cloner, ir->funcs.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (int f = 1; f < ir->funcs.count; f++) {
            pl_map seen = {0};
            lifted[f].ir = ir;
            PL_WALK (inst, ir->funcs.items[f])
                for (int k = 0; k < inst->args.count; k++)
                    changed |= lift_operand(ir, &lifted[f], ir->funcs.items[f], pl_arg(inst, k), &seen);
        }
    }
    for (int f = 1; f < ir->funcs.count; f++)
        pl_substitute(&lifted[f], ir->funcs.items[f]);
}
