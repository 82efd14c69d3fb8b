/* Making and describing the interpreter's values. */
#include <string.h>

#include "frontend/internal.h"

pl_val *pl_val_new(pl_fe *fe, pl_val_kind kind, int count, pl_val *const *items)
{
    pl_val *v = PL_NEW(fe->cx, pl_val, 1);
    v->kind = kind;
    v->count = count;
    v->items = items ? pl_copy(fe->cx, items, sizeof *items * (size_t)count) : PL_NEW(fe->cx, pl_val *, count);
    /* Tuples share their items, so t = (t, t) doubles the work of every walk at no cost of its own. */
    for (int k = 0; items && k < count; k++)
        if (items[k] && (v->parts += 1 + items[k]->parts) > PL_MAX_TUPLE_VALUES)
            PL_UNSUPPORTED(fe, "this tuple would hold more than %d values: use an array", PL_MAX_TUPLE_VALUES);
    return v;
}

pl_val *pl_val_copy(pl_fe *fe, const pl_val *v)
{
    pl_val *copy = pl_copy(fe->cx, v, sizeof *v);
    if (v->kind != PL_VAL_ARRAY)
        copy->items = pl_copy(fe->cx, v->items, sizeof *v->items * (size_t)v->count);
    return copy;
}

pl_val *pl_val_scalar(pl_fe *fe, pl_value *ir, bool weak)
{
    pl_val *v = pl_val_dtype(fe, ir->type, weak);
    v->kind = PL_VAL_SCALAR;
    v->ir = ir;
    return v;
}

pl_val *pl_val_int(pl_fe *fe, int64_t value)
{
    return pl_val_scalar(fe, pl_int(fe->ir, value), true);
}

pl_val *pl_val_bool(pl_fe *fe, bool value)
{
    return pl_val_scalar(fe, pl_bool(fe->ir, value), true);
}

pl_val *pl_val_ints(pl_fe *fe, int count, pl_value *const *values)
{
    pl_val *tuple = pl_val_new(fe, PL_VAL_TUPLE, count, NULL);
    for (int k = 0; k < count; k++)
        tuple->items[k] = pl_val_scalar(fe, values[k], true);
    return tuple;
}

pl_val *pl_val_dtype(pl_fe *fe, pl_type type, bool weak)
{
    pl_val *v = pl_val_new(fe, PL_VAL_DTYPE, 0, NULL);
    v->type = type;
    v->weak = weak;
    return v;
}

pl_val *pl_val_string(pl_fe *fe, const char *text)
{
    pl_strings *strings = &fe->unit->strings;
    int number = 0;
    while (number < strings->count && strcmp(strings->items[number], text) != 0)
        number++;
    if (number == strings->count)
        PL_PUSH(fe->cx, *strings, text);
    pl_val *v = pl_val_new(fe, PL_VAL_STRING, 0, NULL);
    v->ir = pl_int(fe->ir, number);
    return v;
}

const char *pl_val_text(pl_fe *fe, const pl_val *v)
{
    if (v->kind != PL_VAL_STRING || !pl_is_const(v->ir))
        PL_TYPE_ERROR(fe, "a constant string is needed here, not %s", pl_val_describe(fe, v));
    return fe->unit->strings.items[v->ir->imm];
}

int64_t pl_val_static_int(pl_fe *fe, pl_val *v, const char *what)
{
    pl_value *value = pl_fe_index_value(fe, v, what);
    if (!pl_is_const(value))
        PL_UNSUPPORTED(fe, "%s must be a constant: write it as a literal or a global", what);
    return value->imm;
}

static const char *describe_items(pl_fe *fe, const pl_val *v)
{
    pl_text text = {0};
    for (int k = 0; k < PL_MIN(v->count, 6); k++)
        pl_text_add(fe->cx, &text, "%s%s", k ? ", " : "", pl_val_describe(fe, v->items[k]));
    return pl_format(fe->cx, "%s%s", pl_text_string(&text), v->count > 6 ? ", ..." : "");
}

static const char *number_name(const pl_val *v)
{
    if (!v->weak)
        return v->type == PL_BOOL ? "np.bool" : pl_type_numpy_name(v->type);
    return v->type == PL_BOOL ? "bool" : pl_is_integer(v->type) ? "int" : v->type == PL_F64 ? "float" : "complex";
}

const char *pl_val_describe(pl_fe *fe, const pl_val *v)
{
    pl_guard_stack(fe->cx);
    switch (v->kind) {
    case PL_VAL_SCALAR:
        return v->object.handle ? pl_format(fe->cx, "a member of %s", v->object.text) : number_name(v);
    case PL_VAL_ARRAY:
        return pl_format(fe->cx, "a %d-d %s array", v->count, pl_type_numpy_name(v->type));
    case PL_VAL_TUPLE:
        return pl_format(fe->cx, "%s(%s)", v->object.handle ? v->object.text : "a tuple ", describe_items(fe, v));
    case PL_VAL_STRUCT:
        return pl_is_textual(v)
                   ? "a string"
                   : pl_format(fe->cx, "%s %s", strchr("aeioAEIO", v->object.text[0]) ? "an" : "a", v->object.text);
    case PL_VAL_LIST:
        return pl_list_type_of(v)->item
                   ? pl_format(fe->cx, "a list of %s", pl_val_describe(fe, pl_list_type_of(v)->item))
                   : "a list";
    case PL_VAL_DTYPE:
        return pl_format(fe->cx, "the type %s", number_name(v));
    case PL_VAL_OBJECT:
        return v->object.text;
    case PL_VAL_DEFERRED:
        return "a string or exception built at run time";
    case PL_VAL_OPTIONAL:
        return pl_format(fe->cx, "%s or None", pl_val_describe(fe, v->items[0]));
    case PL_VAL_MAYBE:
        return pl_val_describe(fe, v->items[0]);
    case PL_VAL_CONFLICT:
        return pl_format(fe->cx, "%s on one path and %s on another", pl_val_describe(fe, v->items[0]),
                         pl_val_describe(fe, v->items[1]));
    case PL_VAL_CHOICE:
        return pl_is_function(v) ? "a function" : pl_format(fe->cx, "one of (%s)", describe_items(fe, v));
    case PL_VAL_NONE:
        return "None";
    default:
        return pl_format(fe->cx, "a %s", pl_val_kind_name(v));
    }
}

const char *pl_val_kind_name(const pl_val *v)
{
    static const char *const names[] = {
        [PL_VAL_NONE] = "none",       [PL_VAL_SCALAR] = "scalar",    [PL_VAL_ARRAY] = "array",
        [PL_VAL_TUPLE] = "tuple",     [PL_VAL_LIST] = "list",        [PL_VAL_STRING] = "string",
        [PL_VAL_DTYPE] = "dtype",     [PL_VAL_SLICE] = "slice",      [PL_VAL_RANGE] = "range",
        [PL_VAL_SPACE] = "ndindex",   [PL_VAL_OBJECT] = "object",    [PL_VAL_CLOSURE] = "function",
        [PL_VAL_METHOD] = "function", [PL_VAL_DEFERRED] = "message", [PL_VAL_OPTIONAL] = "optional",
        [PL_VAL_MAYBE] = "variable",  [PL_VAL_UNBOUND] = "variable", [PL_VAL_CONFLICT] = "conflict",
        [PL_VAL_CHOICE] = "choice",   [PL_VAL_SCOPE] = "scope",
    };
    if (v->kind == PL_VAL_CHOICE && pl_is_function(v))
        return "function";
    return v->kind == PL_VAL_STRUCT ? v->object.text : names[v->kind];
}

pl_val *pl_val_present_for(pl_fe *fe, pl_val *v, const char *attribute)
{
    if (v->kind != PL_VAL_OPTIONAL && !v->may_widen)
        return v;
    const char *exception = attribute ? "AttributeError" : "TypeError";
    const char *message = attribute ? pl_format(fe->cx, "'NoneType' object has no attribute '%s'", attribute)
                                    : "a value is needed here, but this one is None";
    if (v->may_widen)
        pl_fe_raise_builtin(fe, exception, message);
    pl_fe_check(fe, v->ir, exception, message, PL_NO_VALS);
    return v->items[0];
}

pl_val *pl_val_present(pl_fe *fe, pl_val *v)
{
    return pl_val_present_for(fe, v, NULL);
}
