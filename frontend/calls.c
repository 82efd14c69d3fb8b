/* Calls: matching arguments to parameters, and evaluating the callee in place. */
#include <string.h>

#include "frontend/internal.h"

enum { MAX_CALL_DEPTH = 200 };

static const char *function_name(const pl_function *function)
{
    if (function->tree->kind == PL_NODE_LAMBDA)
        return "<lambda>";
    return function->outer ? function->tree->kids[2]->text : function->source->name;
}

/* Returns whether a parameter has that name. */
static bool bind_keyword(pl_fe *fe, const pl_function *function, pl_val *parameters, const char *name, pl_val *value)
{
    for (int k = function->positional_only; k < function->positional + function->keyword_only; k++) {
        if (strcmp(function->names.items[k], name) != 0)
            continue;
        if (parameters->items[k])
            PL_TYPE_ERROR(fe, "%s() got multiple values for argument '%s'", function_name(function), name);
        parameters->items[k] = value;
        return true;
    }
    if (function->takes_keywords)
        return false;
    if (function->options & PL_OPTION_LIBRARY)
        PL_UNSUPPORTED(fe, "the argument '%s' of %s() is not supported", name, function_name(function));
    PL_TYPE_ERROR(fe, "%s() got an unexpected keyword argument '%s'", function_name(function), name);
}

static pl_val *default_value(pl_fe *fe, const pl_function *function, const pl_val *callee, int k)
{
    const char *name = function->names.items[k];
    pl_handle found =
        function->outer ? NULL : fe->host->find(fe->host, fe->cx, PL_FIND_DEFAULT, function->handle, name);
    pl_val *value = found ? pl_fe_constant(fe, found) : function->outer ? callee->items[k] : NULL;
    if (!value)
        PL_TYPE_ERROR(fe, "%s() is missing the argument '%s'", function_name(function), name);
    return value;
}

/* A tuple with a value for each parameter: the positional ones, the keyword-only ones, *args, then **keywords. */
static pl_val *bind(pl_fe *fe, const pl_function *function, const pl_val *callee, pl_call_args args)
{
    int named = function->positional + function->keyword_only, given = args.values.count - args.names.count;
    int extra = PL_MAX(given - function->positional, 0);
    if (extra && !function->variadic)
        PL_TYPE_ERROR(fe, "%s() takes up to %d positional arguments but got %d", function_name(function),
                      function->positional, given);
    pl_val *parameters = pl_val_new(fe, PL_VAL_TUPLE, pl_parameter_count(function), NULL);
    for (int k = 0; k < given - extra; k++)
        parameters->items[k] = args.values.items[k];
    if (function->variadic)
        parameters->items[named] =
            pl_val_new(fe, PL_VAL_TUPLE, extra, extra ? args.values.items + given - extra : NULL);
    pl_vals others = {0};
    for (int k = 0; k < args.names.count; k++)
        if (!bind_keyword(fe, function, parameters, args.names.items[k], args.values.items[given + k]))
            PL_PUSH(fe->cx, others,
                    pl_val_new(fe, PL_VAL_TUPLE,
                               PL_VALS(pl_val_string(fe, args.names.items[k]), args.values.items[given + k])));
    if (function->takes_keywords)
        parameters->items[parameters->count - 1] = pl_fe_library(fe, "keyword_dict", others.count, others.items);
    for (int k = 0; k < named; k++)
        if (!parameters->items[k])
            parameters->items[k] = default_value(fe, function, callee, k);
    return parameters;
}

static void move_into_cell(pl_fe *fe, int slot)
{
    pl_val *value = fe->frame->slots[slot];
    if (pl_is_variable_cell(value))
        return;
    fe->frame->slots[slot] = pl_fe_new_cell(fe, &fe->frame->function->declared[slot], true, 1);
    pl_fe_set_slot(fe, slot, value);
}

static void run_function(pl_fe *fe, void *data)
{
    pl_activation *frame = fe->frame = data;
    const pl_node *tree = frame->function->tree;
    pl_fe_locate(fe, tree);
    pl_val *unbound = pl_val_new(fe, PL_VAL_UNBOUND, 0, NULL);
    for (int slot = 0; slot < frame->function->names.count; slot++)
        pl_fe_set_slot(fe, slot, slot < frame->parameters->count ? frame->parameters->items[slot] : unbound);
    for (int k = 0; k < frame->function->in_cells.count; k++)
        move_into_cell(fe, frame->function->in_cells.items[k]);
    pl_fe_run(fe, tree->kids[1]);
    pl_merge_edge(fe, frame->returns, pl_val_new(fe, PL_VAL_NONE, 0, NULL));
}

static int frame_options(const pl_function *function, const pl_activation *lexical, const pl_activation *caller)
{
    if (lexical)
        return lexical->options;
    if (function->options & PL_OPTION_DECORATED || !caller)
        return function->options;
    if (function->options & PL_OPTION_LIBRARY && !strncmp(function->source->name, "operator.", 9) &&
        caller->options & PL_OPTION_NUMBA_RULES)
        return function->options | (caller->options & ~PL_OPTION_DECORATED); /* it is the caller's own operator */
    if (function->options & PL_OPTION_LIBRARY)
        return function->options | (caller->options & PL_OPTION_UNCHECKED);
    while (caller->options & PL_OPTION_LIBRARY && caller->caller)
        caller = caller->caller;
    return caller->options & ~PL_OPTION_LIBRARY;
}

pl_val *pl_fe_inline(pl_fe *fe, pl_function *function, pl_activation *lexical, pl_val *parameters)
{
    pl_activation *caller = fe->frame, *frame = PL_NEW(fe->cx, pl_activation, 1);
    *frame = (pl_activation){function,   PL_NEW(fe->cx, pl_val *, function->names.count), parameters, lexical, caller,
                             fe->ir->loc};
    frame->options = frame_options(function, lexical, caller);
    frame->threaded = frame->options & PL_OPTION_PARALLEL || (caller && caller->threaded);
    frame->exact = !(frame->options & (PL_OPTION_LIBRARY | PL_OPTION_NUMBA_RULES));
    frame->depth = caller ? caller->depth + 1 : 0;
    if (frame->depth == MAX_CALL_DEPTH)
        PL_UNSUPPORTED(fe, "calls are nested more than %d deep", MAX_CALL_DEPTH);
    fe->unit->strict_math |= function->options & PL_OPTION_STRICT_MATH;
    frame->returns = pl_merge_open(fe, false);
    pl_fe_try(fe, run_function, frame);
    fe->frame = frame; /* its own rules say how its results join */
    fe->mixes = frame->exact && !caller->function && !fe->recursion &&
                frame->returns->edges.count > 1; /* Python takes anything */
    pl_val *result = pl_merge_close(fe, frame->returns, NULL);
    fe->mixes = false;
    fe->frame = caller;
    if (result->kind == PL_VAL_CONFLICT) {
        pl_fe_try_long_tuples(fe, result->items[0], result->items[1]);
        fe->ir->loc = frame->returns->edges.items[frame->returns->edges.count - 1].exit->loc;
        PL_TYPE_ERROR(fe, "%s() returns %s", function_name(function), pl_val_describe(fe, result));
    }
    return result;
}

static pl_val *call_function(pl_fe *fe, pl_function *function, pl_val *callee, pl_call_args args)
{
    pl_val *parameters = bind(fe, function, callee, args);
    pl_val *result = pl_fe_call_if_recursive(fe, function, callee, parameters);
    if (result)
        return result;
    pl_memo *outer = fe->memo;
    fe->memo = pl_fe_memo(fe, outer, function);
    result = pl_fe_inline(fe, function, pl_fe_open_closure(fe, callee), parameters);
    fe->memo = outer;
    return result;
}

static pl_val *make_named_tuple(pl_fe *fe, pl_val *class, pl_call_args args)
{
    if (class->object.weak)
        PL_UNSUPPORTED(fe, "%s has its own __new__, so compiled code cannot make one: use a function",
                       class->object.text);
    pl_vals fields = pl_fe_items(fe, pl_fe_attribute(fe, class, "_fields"));
    pl_node tree = {.kind = PL_NODE_FUNCTION};
    pl_source source = {.name = class->object.text};
    pl_function constructor = {&tree, &source, class->object.handle, .positional = fields.count};
    for (int k = 0; k < fields.count; k++)
        PL_PUSH(fe->cx, constructor.names, pl_val_text(fe, fields.items[k]));
    pl_val *tuple = bind(fe, &constructor, class, args);
    tuple->object = class->object;
    tuple->kind = class->object.kind == PL_OBJECT_STRUCT_CLASS ? PL_VAL_STRUCT : PL_VAL_TUPLE;
    return tuple;
}

static pl_static_argument static_argument(pl_fe *fe, pl_val *v)
{
    switch (v->kind) {
    case PL_VAL_STRING:
        return (pl_static_argument){PL_STATIC_TEXT, .text = pl_val_text(fe, v)};
    case PL_VAL_SCALAR:
        return (pl_static_argument){PL_STATIC_INT, .number = pl_val_static_int(fe, v, "this number")};
    case PL_VAL_DTYPE:
        return (pl_static_argument){PL_STATIC_DTYPE, .number = v->type};
    case PL_VAL_NONE:
    case PL_VAL_OBJECT:
        return (pl_static_argument){PL_STATIC_OBJECT, v->object.handle};
    default:
        PL_TYPE_ERROR(fe, "a constant is needed here, not %s", pl_val_describe(fe, v));
    }
}

static pl_val *call_static(pl_fe *fe, const pl_val *callee, pl_vals values)
{
    pl_static_argument *arguments = PL_NEW(fe->cx, pl_static_argument, values.count);
    for (int k = 0; k < values.count; k++)
        arguments[k] = static_argument(fe, values.items[k]);
    return pl_fe_constant(
        fe, fe->host->evaluate(fe->host, fe->cx, fe->ir->loc, callee->object.handle, values.count, arguments));
}

/* For an exception's class: a function of the host that takes all of these arguments by position. */
static pl_val *without_keywords(pl_fe *fe, pl_val *class, pl_call_args args)
{
    pl_vals given = {0};
    PL_PUSH(fe->cx, given, class);
    PL_PUSH(fe->cx, given, pl_val_int(fe, args.values.count - args.names.count));
    for (int k = 0; k < args.names.count; k++)
        PL_PUSH(fe->cx, given, pl_val_string(fe, args.names.items[k]));
    return pl_fe_library(fe, "keyword_error_maker", given.count, given.items);
}

static pl_val *call_object(pl_fe *fe, pl_val *callee, pl_call_args args)
{
    pl_val *deferred;
    switch (callee->object.kind) {
    case PL_OBJECT_FUNCTION:
        return call_function(fe, pl_fe_function(fe, callee->object.handle), callee, args);
    case PL_OBJECT_INTRINSIC:
        return pl_fe_intrinsic(fe, callee->object.text, args);
    case PL_OBJECT_TUPLE_CLASS:
    case PL_OBJECT_STRUCT_CLASS:
        return make_named_tuple(fe, callee, args);
    case PL_OBJECT_CLASS:
        return pl_fe_construct(fe, callee, args);
    case PL_OBJECT_STATIC:
        return call_static(fe, callee, args.values);
    case PL_OBJECT_DEFERRED:
        callee = args.names.count ? without_keywords(fe, callee, args) : callee;
        deferred = pl_val_new(fe, PL_VAL_DEFERRED, args.values.count, args.values.items);
        deferred->object = callee->object;
        return deferred;
    default:
        return pl_fe_call(fe, pl_fe_library(fe, "callable_for", 1, &callee), args);
    }
}

static pl_call_args with_first(pl_fe *fe, pl_val *first, pl_call_args args)
{
    pl_call_args longer = {.names = args.names};
    PL_PUSH(fe->cx, longer.values, first);
    for (int k = 0; k < args.values.count; k++)
        PL_PUSH(fe->cx, longer.values, args.values.items[k]);
    return longer;
}

static pl_val *call_alternative(pl_fe *fe, void *args, pl_val **callee)
{
    return pl_fe_call(fe, *callee, *(pl_call_args *)args);
}

pl_val *pl_fe_call(pl_fe *fe, pl_val *callee, pl_call_args args)
{
    callee = pl_val_present(fe, callee);
    pl_val *method = callee->kind == PL_VAL_STRUCT ? pl_fe_special_method(fe, callee, "__call__") : NULL;
    callee = method ? method : callee;
    switch (callee->kind) {
    case PL_VAL_CHOICE:
        return pl_fe_for_alternatives(fe, 1, &callee, call_alternative, &args);
    case PL_VAL_OBJECT:
        return call_object(fe, callee, args);
    case PL_VAL_CLOSURE:
        return call_function(fe, callee->function, callee, args);
    case PL_VAL_METHOD:
        return pl_fe_call(fe, callee->items[0], with_first(fe, callee->items[1], args));
    case PL_VAL_DTYPE:
        return pl_fe_call(fe,
                          pl_fe_find_library(fe, fe->frame->options & PL_OPTION_NUMBA_RULES ? "construct_numba_number"
                                                                                            : "construct_number"),
                          with_first(fe, callee, args));
    default:
        PL_TYPE_ERROR(fe, "%s cannot be called%s", pl_val_describe(fe, callee),
                      callee->kind == PL_VAL_ARRAY || callee->kind == PL_VAL_TUPLE ? ": use [] to index it" : "");
    }
}

pl_val *pl_fe_apply(pl_fe *fe, pl_val *callee, int count, pl_val *const *values)
{
    return pl_fe_call(fe, callee, (pl_call_args){.values = {(pl_val **)values, count, count}});
}

pl_val *pl_fe_find_library(pl_fe *fe, const char *name)
{
    pl_handle found = fe->host->find(fe->host, fe->cx, PL_FIND_LIBRARY, NULL, name);
    return found ? pl_fe_constant(fe, found) : NULL;
}

pl_val *pl_fe_apply_here(pl_fe *fe, const void *key, pl_val *callee, int count, pl_val *const *values)
{
    pl_memo *outer = fe->memo;
    fe->memo = pl_fe_memo(fe, outer, pl_int(fe->keys, (int64_t)fe->ir->loc->line << 32 | fe->ir->loc->column));
    fe->memo = key ? pl_fe_memo(fe, fe->memo, key) : fe->memo;
    pl_val *result = pl_fe_apply(fe, callee, count, values);
    fe->memo = outer;
    return result;
}

pl_val *pl_fe_library(pl_fe *fe, const char *name, int count, pl_val *const *values)
{
    pl_val *function = pl_fe_find_library(fe, name);
    if (!function)
        pl_fail(fe->cx, fe->ir->loc, PL_ERR_INTERNAL, "the prelude lacks %s", name);
    if (function->object.kind == PL_OBJECT_STATIC)
        return pl_fe_apply(fe, function, count, values);
    return pl_fe_apply_here(fe, NULL, function, count, values);
}
