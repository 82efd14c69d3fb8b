/* A call as it is written: its arguments with their stars, and the branches that their values need. */
#include <string.h>

#include "frontend/internal.h"

/* The prelude's NumPy functions only read the lists that they are given. */
static bool only_reads_lists(pl_fe *fe, const pl_val *callee)
{
    if (callee->kind == PL_VAL_METHOD)
        return callee->items[1]->kind == PL_VAL_ARRAY;
    if (callee->kind != PL_VAL_OBJECT || callee->object.kind != PL_OBJECT_FUNCTION)
        return false;
    const pl_function *function = pl_fe_function(fe, callee->object.handle);
    return function->options & PL_OPTION_LIBRARY && !strncmp(function->source->name, "np.", 3);
}

static bool is_built_in(pl_fe *fe, const pl_val *callee)
{
    if (callee->kind == PL_VAL_OBJECT && callee->object.kind == PL_OBJECT_FUNCTION)
        return pl_fe_function(fe, callee->object.handle)->options & PL_OPTION_LIBRARY;
    return callee->kind == PL_VAL_DTYPE;
}

typedef struct {
    pl_val *callee;
    pl_call_args args;
} call_site;

static pl_val *call_with(pl_fe *fe, void *data, pl_val **values)
{
    call_site site = *(call_site *)data;
    site.args.values.items = values;
    return pl_fe_call(fe, site.callee, site.args);
}

static bool is_choice_of_code(const pl_val *choice)
{
    pl_object_kind kind = choice->items[0]->object.kind;
    return pl_is_function(choice) && kind != PL_OBJECT_CLASS && kind != PL_OBJECT_DEFERRED;
}

static pl_val *with_none_as_alternative(pl_fe *fe, const pl_val *optional)
{
    const pl_val *choice = optional->items[0];
    pl_val *wider = pl_val_new(fe, PL_VAL_CHOICE, choice->count + 1, NULL);
    for (int k = 0; k < wider->count; k++)
        wider->items[k] = k < choice->count ? choice->items[k] : pl_val_new(fe, PL_VAL_NONE, 0, NULL);
    wider->ir = pl_select(fe->ir, optional->ir, choice->ir, pl_int(fe->ir, choice->count));
    return wider;
}

/* A builtin such as isinstance() or len() must see what a value really is. Any function serves it as well as another.
 */
static pl_val *call_with_alternatives(pl_fe *fe, void *data, pl_val **values)
{
    call_site *site = data;
    int count = site->args.values.count;
    bool is_intrinsic = site->callee->object.kind == PL_OBJECT_INTRINSIC && !(fe->frame->options & PL_OPTION_LIBRARY);
    bool has_choice = false;
    for (int k = 0; k < count; k++) {
        const pl_val *v = values[k]->kind == PL_VAL_OPTIONAL ? values[k]->items[0] : values[k];
        if (v->kind != PL_VAL_CHOICE || is_choice_of_code(v) || !(is_intrinsic || is_built_in(fe, site->callee)))
            continue;
        values[k] = v == values[k] ? values[k] : with_none_as_alternative(fe, values[k]);
        has_choice = true;
    }
    if (has_choice)
        return pl_fe_for_alternatives(fe, count, values, call_with_alternatives, site);
    return fe->frame->exact && is_built_in(fe, site->callee) ? pl_fe_call_on_cases(fe, count, values, call_with, site)
                                                             : call_with(fe, site, values);
}

static bool is_users_function(pl_fe *fe, const pl_val *callee)
{
    bool function = callee->kind == PL_VAL_OBJECT && callee->object.kind == PL_OBJECT_FUNCTION;
    const pl_function *f = function ? pl_fe_function(fe, callee->object.handle) : callee->function;
    return f && !(f->options & (PL_OPTION_LIBRARY | PL_OPTION_NUMBA_RULES));
}

/* `f(a, *rest)` where the length of `rest` is known only at run time. A function with fixed parameters says what it
 * must be. Of the prelude's, some have a version `starred_f` that takes the sequence as its last argument. */
static void add_open_sequence(pl_fe *fe, call_site *site, pl_val *rest, int keywords)
{
    const pl_val *callee = site->callee;
    int given = site->args.values.count + keywords;
    for (; callee->kind == PL_VAL_METHOD; callee = callee->items[0])
        given++;
    bool is_function = callee->kind == PL_VAL_OBJECT && callee->object.kind == PL_OBJECT_FUNCTION;
    const pl_function *function = is_function ? pl_fe_function(fe, callee->object.handle) : callee->function;
    bool is_library = function && function->options & PL_OPTION_LIBRARY && !function->outer;
    const char *name = is_library ? pl_format(fe->cx, "starred_%s", function->tree->kids[2]->text) : NULL;
    pl_val *starred = !name                    ? NULL
                      : callee == site->callee ? pl_fe_find_library(fe, name)
                                               : pl_fe_special_method(fe, site->callee->items[1], name);
    if (starred) {
        site->callee = starred;
        PL_PUSH(fe->cx, site->args.values, rest);
        return;
    }
    bool is_fixed = function && !function->variadic && !function->tree->kids[0]->kids[5]->count;
    int wanted = is_fixed ? function->positional + function->keyword_only - given : -1;
    if (wanted >= 0)
        pl_fe_check(fe, pl_binary(fe->ir, PL_OP_EQ, pl_fe_length(fe, rest), pl_int(fe->ir, wanted)), "TypeError",
                    "this call needs {} arguments from its starred sequence", PL_VALS(pl_val_int(fe, wanted)));
    pl_vals items = wanted >= 0 ? pl_fe_unpacked(fe, rest, wanted) : pl_fe_items(fe, rest);
    for (int k = 0; k < items.count; k++)
        PL_PUSH(fe->cx, site->args.values, items.items[k]);
}

/* A user's function may still mask a Python int that it is given, so such arguments are not yet observed. */
static void add_positional(pl_fe *fe, call_site *site, const pl_node *call, bool as_tuples)
{
    pl_node *sequence = call->kids[1];
    bool lazily = is_users_function(fe, site->callee);
    for (int k = 0; k < sequence->count; k++)
        lazily &= sequence->kids[k]->kind != PL_NODE_STARRED;
    for (int k = 0; lazily && k < sequence->count; k++)
        PL_PUSH(fe->cx, site->args.values, pl_fe_eval_lazily(fe, sequence->kids[k]));
    if (lazily)
        return;
    int next = 0;
    pl_val *open = NULL;
    site->args.values = pl_fe_eval_items(fe, sequence, as_tuples, &next, &open);
    if (open && next < sequence->count)
        pl_fe_items(fe, open); /* refuses it */
    if (open)
        add_open_sequence(fe, site, open, call->kids[2]->count);
}

static void add_keyword(pl_fe *fe, pl_call_args *args, const pl_node *keyword, bool as_tuples)
{
    pl_val *value = as_tuples ? pl_fe_eval_operand(fe, keyword->kids[1]) : pl_fe_eval(fe, keyword->kids[1]);
    if (keyword->kids[0]) {
        PL_PUSH(fe->cx, args->names, pl_node_name(keyword));
        PL_PUSH(fe->cx, args->values, value);
        return;
    }
    const pl_val *pairs = pl_fe_call_method(fe, value, "__keywords__", PL_NO_VALS);
    if (!pairs)
        PL_UNSUPPORTED(fe, "the keys of a dict after ** must be known at compile time: name each keyword argument");
    for (int k = 0; k < pairs->count; k++) {
        PL_PUSH(fe->cx, args->names, pl_val_text(fe, pairs->items[k]->items[0]));
        PL_PUSH(fe->cx, args->values, pairs->items[k]->items[1]);
    }
}

pl_val *pl_fe_eval_call(pl_fe *fe, pl_node *node)
{
    call_site site = {pl_fe_eval(fe, node->kids[0])};
    pl_vals *values = &site.args.values;
    bool as_tuples = only_reads_lists(fe, site.callee);
    add_positional(fe, &site, node, as_tuples);
    for (int k = 0; k < node->kids[2]->count; k++)
        add_keyword(fe, &site.args, node->kids[2]->kids[k], as_tuples);
    for (int k = 0; as_tuples && k < values->count; k++)
        values->items[k] = pl_fe_call_method(fe, values->items[k], "__as_list__", PL_NO_VALS) ?: values->items[k];
    if (as_tuples && site.callee->kind == PL_VAL_OBJECT)
        site.callee = pl_fe_struct_function(fe, site.callee, values);
    if (node->kids[0]->kind == PL_NODE_ATTRIBUTE)
        pl_fe_name_subject(fe, node->kids[0]);
    pl_memo *outer = fe->memo;
    fe->memo = pl_fe_memo(fe, outer, node);
    pl_val *result = call_with_alternatives(fe, &site, values->items);
    fe->memo = outer;
    return result;
}
