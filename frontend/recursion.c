/* Recursive functions, the only ones that stay calls. The result's type starts as "never returns", and the whole
 * translation is repeated until it stops widening.
 *
 * A function has an *instance* for each set of types that it calls itself with. One that is called inside a try
 * statement raises nothing. It returns a tuple of which one item is not None: the first, which then holds its result,
 * or a later one for each kind of exception. Its caller raises that. */
#include "frontend/internal.h"

enum { MAX_INSTANCES = 64, LIST_LEVELS_COMPARED = 4, MOST_GROWING_CALLS = 8 };

struct pl_instance {
    pl_function *function;
    bool catches;
    pl_val *parameters; /* the function as a value, its own as a tuple, then any sources of random numbers */
    pl_val *result;
    pl_vals raised; /* the types of the exceptions, if it catches */
    pl_memo memo;
    const pl_ir *module; /* the attempt that `func` belongs to */
    pl_value *func;
};

static const pl_val *without_absence(const pl_val *v)
{
    while (v && (v->kind == PL_VAL_OPTIONAL || v->kind == PL_VAL_MAYBE))
        v = v->items[0];
    return v && v->kind != PL_VAL_NONE && v->kind != PL_VAL_UNBOUND ? v : NULL;
}

/* Whether two types are the same once their lists are joined. Each place that makes a list gives it a type of its own,
 * so a function that hands itself a new list would otherwise never repeat. `level` counts the lists around them. */
static bool are_alike(pl_fe *fe, const pl_val *a, const pl_val *b, int level)
{
    if (level) {
        a = without_absence(a);
        b = without_absence(b);
    }
    if (!a || !b || a == b)
        return true;
    if (level && (a->kind == PL_VAL_CHOICE || b->kind == PL_VAL_CHOICE || (pl_is_textual(a) && pl_is_textual(b))))
        return true;
    if (level && a->kind == PL_VAL_SCALAR && b->kind == PL_VAL_SCALAR)
        return pl_is_inexact(a->type) == pl_is_inexact(b->type);
    if (a->kind == PL_VAL_CLOSURE && b->kind == PL_VAL_CLOSURE && (a->frame->function || b->frame->function))
        return a->function == b->function; /* it is not sealed yet */
    if (!pl_val_same_identity(a, b))
        return level && pl_fe_is_choosable(fe, (pl_val *)a) && pl_fe_is_choosable(fe, (pl_val *)b);
    if (a->kind == PL_VAL_LIST) {
        const pl_list_type *x = pl_list_type_of(a), *y = pl_list_type_of(b);
        return x == y ||
               (x->fixed == y->fixed && (level == LIST_LEVELS_COMPARED || are_alike(fe, x->item, y->item, level + 1)));
    }
    if (a->kind == PL_VAL_ARRAY || !a->count)
        return level ? a->type == b->type : pl_val_same_type((pl_val *)a, (pl_val *)b);
    pl_guard_stack(fe->cx);
    for (int k = 0; k < a->count; k++)
        if (!are_alike(fe, a->items[k], b->items[k], level))
            return false;
    return true;
}

static pl_val *type_of(pl_fe *fe, pl_val *v)
{
    return pl_val_join(fe, v, v);
}

static pl_instance *instance_for(pl_fe *fe, pl_function *function, pl_val *parameters)
{
    bool catches = fe->handler != NULL;
    for (int k = 0; k < fe->instances.count; k++) {
        pl_instance *known = fe->instances.items[k];
        if (known->function == function && known->catches == catches &&
            are_alike(fe, known->parameters, parameters, 0) &&
            pl_val_join(fe, known->parameters, parameters)->kind != PL_VAL_CONFLICT)
            return known;
    }
    if (fe->instances.count == MAX_INSTANCES)
        PL_UNSUPPORTED(fe, "this recursion keeps changing the types of its arguments");
    pl_instance *instance = PL_NEW(fe->cx, pl_instance, 1);
    *instance = (pl_instance){function, catches, parameters};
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

static pl_val *run_function(pl_fe *fe, const pl_instance *instance, const pl_val *given)
{
    pl_val *value = pl_fe_inline(fe, instance->function, pl_fe_open_closure(fe, given->items[0]), given->items[1]);
    return pl_fe_seal(fe, value, PL_SEAL_TO_CALL);
}

typedef struct {
    pl_instance *instance;
    const pl_val *given;
    pl_merge *ends;
} catching;

static void run_to_its_end(pl_fe *fe, void *data)
{
    const catching *c = data;
    pl_merge_edge(fe, c->ends, pl_val_new(fe, PL_VAL_TUPLE, PL_VALS(run_function(fe, c->instance, c->given))));
}

/* The position of an edge's value in the tuple that a catching instance returns. */
static int place_of(pl_fe *fe, pl_instance *instance, pl_val *value)
{
    if (value->kind == PL_VAL_TUPLE)
        return 0;
    for (int k = 0; k < instance->raised.count; k++)
        if (are_alike(fe, instance->raised.items[k], type_of(fe, value), 0))
            return k + 1;
    PL_PUSH(fe->cx, instance->raised, type_of(fe, value));
    return instance->raised.count;
}

/* A tuple with the items of another, if there is one, and then None. */
static pl_val *padded(pl_fe *fe, const pl_val *tuple, int count)
{
    pl_val *longer = pl_val_new(fe, PL_VAL_TUPLE, count, NULL);
    for (int k = 0; k < count; k++)
        longer->items[k] = tuple && k < tuple->count ? tuple->items[k] : pl_val_new(fe, PL_VAL_NONE, 0, NULL);
    return longer;
}

static pl_val *run_catching(pl_fe *fe, pl_instance *instance, const pl_val *given)
{
    catching c = {instance, given, pl_merge_open(fe, false)};
    pl_fe_catch_all(fe, c.ends, run_to_its_end, &c);
    pl_ints places = {0};
    for (int e = 0; e < c.ends->edges.count; e++)
        PL_PUSH(fe->cx, places, place_of(fe, instance, c.ends->edges.items[e].value));
    int count = instance->raised.count + 1;
    for (int e = 0; e < c.ends->edges.count; e++) {
        pl_val *outcome = padded(fe, NULL, count);
        outcome->items[places.items[e]] = c.ends->edges.items[e].value;
        c.ends->edges.items[e].value = outcome;
    }
    if (instance->result && instance->result->count < count) {
        instance->result = padded(fe, instance->result, count);
        fe->again = true;
    }
    return pl_merge_close(fe, c.ends, NULL);
}

static void run_instance(pl_fe *fe, void *data)
{
    pl_instance *instance = data;
    /* A fresh chain of calls, so that the first is inlined and the next comes back here. */
    pl_activation root = {.options = fe->frame->options, .exact = !pl_fe_serves_numba(fe)};
    fe->frame = &root;
    fe->memo = &instance->memo;
    fe->parallel = NULL;
    fe->handler = NULL;
    const pl_val *given = from_members(fe, instance->parameters, instance->func, pl_add_param);
    fe->recursion = &instance->memo;
    fe->random = given->count > 2 ? given->items[2] : NULL;
    pl_val *value = instance->catches ? run_catching(fe, instance, given) : run_function(fe, instance, given);
    pl_val *type = pl_val_join(fe, instance->result ? instance->result : value, value);
    if (type->kind == PL_VAL_CONFLICT)
        pl_fe_try_long_tuples(fe, type->items[0], type->items[1]);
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

/* Raises what a catching instance has caught, and gives its result: NULL if it never has one. */
static pl_val *raise_or_result(pl_fe *fe, const pl_val *outcome)
{
    for (int k = 1; k < outcome->count; k++)
        pl_fe_raise_if_present(fe, outcome->items[k]);
    const pl_val *result = without_absence(outcome->items[0]);
    return result ? result->items[0] : NULL;
}

static pl_val *call_instance(pl_fe *fe, pl_function *function, pl_val *callee, pl_val *parameters)
{
    pl_val *random = pl_fe_random_sources(fe);
    parameters = pl_val_new(fe, PL_VAL_TUPLE, 2 + (random != NULL), (pl_val *[]){callee, parameters, random});
    parameters = pl_fe_seal(fe, parameters, PL_SEAL_TO_CALL);
    pl_instance *instance = instance_for(fe, function, type_of(fe, parameters));
    if (instance->module != fe->ir)
        emit_instance(fe, instance);
    pl_fe_need_random(fe, instance->memo.draws);
    pl_values leaves = {0};
    pl_val_flatten(fe, parameters, instance->parameters, &leaves);
    pl_value *call = pl_emit(fe->ir, PL_OP_CALL, PL_VOID, instance->func->imm, leaves.count, leaves.items);
    pl_val *result = instance->result ? from_members(fe, instance->result, call, pl_add_result) : NULL;
    result = result && instance->catches ? raise_or_result(fe, result) : result;
    if (result)
        return result;
    pl_emit(fe->ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
    pl_fe_stop(fe);
}

/* A tuple that is longer at each level would never give the same types twice. Some growth is how shapes are built. */
static void lengthen_tuples(pl_fe *fe, const pl_val *earlier, pl_val *parameters, int levels)
{
    for (int k = 0; k < parameters->count; k++) {
        pl_val *before = earlier->items[k], *now = parameters->items[k];
        if (before->kind != PL_VAL_TUPLE || now->kind != PL_VAL_TUPLE || now->count <= before->count)
            continue;
        if (levels >= MOST_GROWING_CALLS)
            pl_fe_try_long_tuples(fe, before, now);
        const pl_val *type = pl_join_long_tuples(fe, before, now);
        parameters->items[k] = type ? pl_fe_as_long_tuple(fe, now, type) : now;
    }
}

/* A function that is already running on arguments of the same types would be inlined for ever. */
pl_val *pl_fe_call_if_recursive(pl_fe *fe, pl_function *function, pl_val *callee, pl_val *parameters)
{
    int levels = 0;
    for (const pl_activation *frame = fe->frame; frame && !(function->options & PL_OPTION_LIBRARY);
         frame = frame->caller) {
        if (frame->function != function)
            continue;
        for (int k = 0; k < parameters->count; k++) /* or else `text + "a"` would be a longer call at each level */
            if (parameters->items[k]->kind == PL_VAL_DEFERRED && pl_is_textual(parameters->items[k]))
                parameters->items[k] = pl_fe_as_text(fe, parameters->items[k]);
        lengthen_tuples(fe, frame->parameters, parameters, ++levels);
        if (are_alike(fe, type_of(fe, frame->parameters), type_of(fe, parameters), 0))
            return call_instance(fe, function, callee, parameters);
    }
    return NULL;
}

/* A recursive function may use the entry point's inputs, such as global arrays.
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
