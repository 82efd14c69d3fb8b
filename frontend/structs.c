/* Structs: values that the prelude defines as classes, such as dicts, iterators, dates and the user's instances.
 *
 * A struct is a fixed group of other values, as a tuple is, so it costs nothing of its own and the analyses see only
 * the arrays, lists and cells in it. All that it does is in its methods: Python's special ones, and those that
 * _prelude/structs.py lists. */
#include <string.h>

#include "frontend/internal.h"

/* A named tuple may have methods too. */
static bool has_class(const pl_val *v)
{
    return (v->kind == PL_VAL_TUPLE || v->kind == PL_VAL_STRUCT) && v->object.handle;
}

static pl_val *class_member(pl_fe *fe, const pl_val *v, const char *name)
{
    if (!has_class(v))
        return NULL;
    pl_handle found = fe->host->find(fe->host, fe->cx, PL_FIND_ATTRIBUTE, v->object.handle, name);
    return found ? pl_fe_constant(fe, found) : NULL;
}

static pl_val *class_function(pl_fe *fe, const pl_val *v, const char *name)
{
    pl_val *member = class_member(fe, v, name);
    return member && member->kind == PL_VAL_OBJECT && member->object.kind == PL_OBJECT_FUNCTION ? member : NULL;
}

pl_val *pl_fe_special_method(pl_fe *fe, pl_val *v, const char *name)
{
    pl_val *function = class_function(fe, v, name);
    return function ? pl_val_new(fe, PL_VAL_METHOD, PL_VALS(function, v)) : NULL;
}

pl_val *pl_fe_call_method(pl_fe *fe, pl_val *v, const char *name, int count, pl_val *const *values)
{
    pl_val *method = pl_fe_special_method(fe, v, name);
    /* Both subscripts of d[i][j] start at one place, and are told apart by the container. */
    return method ? pl_fe_apply_here(fe, v->count ? v->items[0]->list : NULL, method, count, values) : NULL;
}

pl_val *pl_fe_struct_attribute(pl_fe *fe, pl_val *v, const char *name)
{
    const pl_val *fields = fe->frame->options & PL_OPTION_LIBRARY ? class_member(fe, v, "_fields") : NULL;
    for (int k = 0; fields && k < fields->count; k++)
        if (!strcmp(pl_val_text(fe, fields->items[k]), name))
            return v->items[k];
    pl_val *found = pl_fe_special_method(fe, v, name);
    if (!found)
        found = pl_fe_call_method(fe, v, pl_format(fe->cx, "get_%s", name), PL_NO_VALS);
    return found ? found : pl_fe_call_method(fe, v, "__get_attribute__", PL_VALS(pl_val_string(fe, name)));
}

pl_val *pl_fe_new_struct(pl_fe *fe, const char *library_class, int count, pl_val *const *items)
{
    pl_val *v = pl_val_new(fe, PL_VAL_STRUCT, count, items);
    v->object = pl_fe_find_library(fe, library_class)->object;
    return v;
}

/* The name of an operator's method, and that of its mirror image if it is not the same with an r in front. */
static const char *const operator_names[PL_NODE_COUNT][2] = {
    [PL_NODE_ADD] = {"add"},
    [PL_NODE_SUB] = {"sub"},
    [PL_NODE_MULT] = {"mul"},
    [PL_NODE_DIV] = {"truediv"},
    [PL_NODE_FLOOR_DIV] = {"floordiv"},
    [PL_NODE_MOD] = {"mod"},
    [PL_NODE_POW] = {"pow"},
    [PL_NODE_LSHIFT] = {"lshift"},
    [PL_NODE_RSHIFT] = {"rshift"},
    [PL_NODE_BIT_OR] = {"or"},
    [PL_NODE_BIT_XOR] = {"xor"},
    [PL_NODE_BIT_AND] = {"and"},
    [PL_NODE_EQ] = {"eq", "eq"},
    [PL_NODE_NOT_EQ] = {"ne", "ne"},
    [PL_NODE_LT] = {"lt", "gt"},
    [PL_NODE_LT_E] = {"le", "ge"},
    [PL_NODE_GT] = {"gt", "lt"},
    [PL_NODE_GT_E] = {"ge", "le"},
    [PL_NODE_MAT_MULT] = {"matmul"},
    [PL_NODE_INVERT] = {"invert"},
    [PL_NODE_UADD] = {"pos"},
    [PL_NODE_USUB] = {"neg"},
};

static bool is_declined(const pl_val *result)
{
    return !result || (result->kind == PL_VAL_OBJECT && !strcmp(result->object.text, "NotImplemented"));
}

static pl_val *try_method(pl_fe *fe, const char *prefix, const char *name, pl_val *v, pl_val *other)
{
    pl_val *result = !has_class(v)
                         ? NULL
                         : pl_fe_call_method(fe, v, pl_format(fe->cx, "__%s%s__", prefix, name), other != NULL, &other);
    return is_declined(result) ? NULL : result;
}

static pl_val *either_side(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    const char *name = operator_names[op][0], *mirrored = operator_names[op][1];
    pl_val *result = try_method(fe, "", name, a, b);
    return result || !b ? result : try_method(fe, mirrored ? "" : "r", mirrored ? mirrored : name, b, a);
}

/* Constant strings are compared by their numbers, and joined by the host only if the result is used. */
static bool needs_characters(pl_node_kind op, const pl_val *a, const pl_val *b)
{
    if (op == PL_NODE_MULT)
        return pl_is_textual(a) || pl_is_textual(b);
    bool by_number = op <= PL_NODE_NOT_EQ && a->kind == PL_VAL_STRING && b->kind == PL_VAL_STRING;
    return op >= PL_NODE_EQ && op <= PL_NODE_GT_E && pl_is_textual(a) && pl_is_textual(b) && !by_number;
}

pl_val *pl_fe_struct_operator(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b, bool in_place)
{
    if (b && needs_characters(op, a, b)) {
        a = pl_is_textual(a) ? pl_fe_as_text(fe, a) : a;
        b = pl_is_textual(b) ? pl_fe_as_text(fe, b) : b;
    }
    bool formats = op == PL_NODE_MOD && pl_is_textual(a);
    if (formats || (!has_class(a) && (!b || !has_class(b))))
        return NULL;
    pl_fe_observe(fe, a);
    if (b)
        pl_fe_observe(fe, b);
    pl_val *result = in_place ? try_method(fe, "i", operator_names[op][0], a, b) : NULL;
    result = result ? result : either_side(fe, op, a, b);
    if (result || (a->kind != PL_VAL_STRUCT && (!b || b->kind != PL_VAL_STRUCT)))
        return result;
    if (op == PL_NODE_NOT_EQ) {
        pl_val *equal = pl_fe_struct_operator(fe, PL_NODE_EQ, a, b, false);
        return pl_val_scalar(fe, pl_not(fe->ir, pl_fe_truth(fe, equal)), true);
    }
    if (op == PL_NODE_EQ)
        return pl_fe_library(fe, "equal_by_default", PL_VALS(a, b));
    PL_TYPE_ERROR(fe, "cannot apply %s to %s%s%s", pl_nodes[op].fields, pl_val_describe(fe, a), b ? " and " : "",
                  b ? pl_val_describe(fe, b) : "");
}

pl_val *pl_fe_struct_function(pl_fe *fe, pl_val *function, const pl_vals *arguments)
{
    for (int k = 0; k < arguments->count; k++) {
        const pl_val *v = arguments->items[k];
        v = (v->kind == PL_VAL_TUPLE || v->kind == PL_VAL_OPTIONAL) && v->count ? v->items[0] : v;
        v = v->kind == PL_VAL_LIST && pl_list_type_of(v)->item ? pl_list_type_of(v)->item : v;
        pl_val *own = v->kind == PL_VAL_STRUCT
                          ? class_function(fe, v, pl_format(fe->cx, "np_%s", function->object.text + strlen("np.")))
                          : NULL;
        if (own)
            return own;
    }
    return function;
}

bool pl_fe_is_subclass(pl_fe *fe, const pl_val *class, pl_val *wanted)
{
    for (int k = 0; wanted->kind == PL_VAL_TUPLE && k < wanted->count; k++)
        if (pl_fe_is_subclass(fe, class, wanted->items[k]))
            return true;
    if (!class->object.handle)
        return false;
    pl_val *itself = pl_val_new(fe, PL_VAL_OBJECT, 0, NULL);
    itself->object = class->object;
    const pl_val *ancestors = pl_fe_library(fe, "ancestors_of", 1, &itself);
    for (int k = 0; k < ancestors->count; k++)
        if (pl_val_same_type(ancestors->items[k], wanted))
            return true;
    return false;
}

static bool has_return(const pl_node *node)
{
    for (int k = 0; node && !node->function && k < node->count; k++)
        if (has_return(node->kids[k]))
            return true;
    return node && node->kind == PL_NODE_RETURN;
}

pl_val *pl_fe_construct(pl_fe *fe, pl_val *class, pl_call_args args)
{
    pl_val *instance = pl_val_copy(fe, pl_fe_library(fe, "blank_instance", 1, &class));
    instance->maker = fe->frame;
    pl_val *initialiser = pl_fe_special_method(fe, instance, "__init__");
    if (initialiser)
        pl_fe_call(fe, initialiser, args);
    else if (args.values.count)
        PL_TYPE_ERROR(fe, "%s() takes no arguments", class->object.text);
    instance->maker = NULL;
    return instance;
}

void pl_fe_settle(pl_fe *fe, const pl_val *v)
{
    for (int k = 0; v->kind == PL_VAL_STRUCT && k < v->count; k++) {
        if (v->items[k]->object.kind != PL_OBJECT_UNSET)
            continue;
        pl_val *class = pl_val_new(fe, PL_VAL_OBJECT, 0, NULL);
        class->object = v->object;
        pl_fe_library(fe, "settle_field", PL_VALS(class, pl_val_int(fe, k)));
    }
}

/* From the frame that makes the instance on, only calls that run to their end may be open. */
bool pl_fe_initialise_field(pl_fe *fe, pl_val *instance, int position, pl_val *value)
{
    const pl_activation *frame = fe->frame;
    if (!instance->maker)
        return false;
    for (const pl_value *open = fe->ir->region->owner; frame != instance->maker; frame = frame->caller) {
        if (!frame || !frame->returns || open != frame->returns->construct)
            return false;
        if (!(frame->options & PL_OPTION_LIBRARY) && has_return(frame->function->tree->kids[1]))
            return false;
        open = pl_enclosing(open);
    }
    instance->items[position] = value;
    return true;
}
