/* Attributes. Those that are not a value's own parts come from the prelude: `array_sum` is the method sum of
 * arrays, and `get_array_size` the attribute size. */
#include <string.h>

#include "frontend/internal.h"

static pl_val *host_attribute(pl_fe *fe, pl_handle owner, const char *name)
{
    bool frozen = fe->frame->options & (PL_OPTION_LIBRARY | PL_OPTION_NUMBA_RULES);
    pl_handle found =
        fe->host->find(fe->host, fe->cx, frozen ? PL_FIND_ATTRIBUTE : PL_FIND_LIVE_ATTRIBUTE, owner, name);
    return found ? pl_fe_constant(fe, found) : NULL;
}

static pl_val *named_tuple_attribute(pl_fe *fe, pl_val *tuple, const char *name)
{
    const pl_val *fields = host_attribute(fe, tuple->object.handle, "_fields");
    for (int k = 0; fields && k < fields->count; k++)
        if (!strcmp(pl_val_text(fe, fields->items[k]), name))
            return tuple->items[k];
    pl_val *method = pl_fe_special_method(fe, tuple, name);
    if (fe->frame->options & PL_OPTION_LIBRARY && method)
        return method;
    if (!method && (!strcmp(name, "count") || !strcmp(name, "index")))
        return NULL;
    return pl_fe_library(fe, "named_tuple_attribute", PL_VALS(tuple, pl_val_string(fe, name)));
}

static pl_val *array_attribute(pl_fe *fe, pl_val *array, const char *name)
{
    if (!strcmp(name, "shape"))
        return pl_fe_shape(fe, array);
    if (!strcmp(name, "ndim"))
        return pl_val_int(fe, array->count);
    if (!strcmp(name, "size"))
        return pl_val_scalar(fe, pl_product(fe->ir, array->count, pl_fe_extents(fe, array)), true);
    return strcmp(name, "T") ? NULL : pl_fe_transposed(fe, array);
}

static pl_val *scalar_attribute(pl_fe *fe, pl_val *v, const char *name)
{
    bool imag = !strcmp(name, "imag");
    if (!imag && strcmp(name, "real") != 0)
        return NULL;
    if (pl_is_complex(v->type))
        return pl_val_scalar(fe, pl_unary(fe->ir, imag ? PL_OP_IMAG : PL_OP_REAL, v->ir), v->weak);
    return imag ? pl_val_scalar(fe, pl_constant(fe->ir, v->type, 0), v->weak) : v;
}

static pl_val *dtype_attribute(pl_fe *fe, const pl_val *dtype, const char *name)
{
    pl_type type = dtype->type;
    if (!strcmp(name, "itemsize"))
        return pl_val_int(fe, pl_type_size(type));
    if (!strcmp(name, "name"))
        return pl_val_string(fe, pl_type_numpy_name(type));
    if (!strcmp(name, "kind"))
        return pl_val_string(fe, pl_format(fe->cx, "%c", pl_type_spelling(type)[0]));
    return strcmp(name, "type") ? NULL : pl_val_dtype(fe, type, false);
}

static pl_val *own_attribute(pl_fe *fe, pl_val *v, const char *name)
{
    if ((v->kind == PL_VAL_ARRAY || v->kind == PL_VAL_SCALAR) && !strcmp(name, "dtype"))
        return pl_val_dtype(fe, v->type, false);
    switch (v->kind) {
    case PL_VAL_OBJECT:
        return host_attribute(fe, v->object.handle, name);
    case PL_VAL_ARRAY:
        return array_attribute(fe, v, name);
    case PL_VAL_SCALAR:
        return scalar_attribute(fe, v, name);
    case PL_VAL_STRUCT:
        return pl_fe_struct_attribute(fe, v, name);
    case PL_VAL_DTYPE:
        return dtype_attribute(fe, v, name);
    case PL_VAL_TUPLE:
        return v->object.handle ? named_tuple_attribute(fe, v, name) : NULL;
    case PL_VAL_SLICE:
    case PL_VAL_RANGE:
        return !strcmp(name, "start")  ? v->items[0]
               : !strcmp(name, "stop") ? v->items[1]
               : !strcmp(name, "step") ? v->items[2]
                                       : NULL;
    default:
        return NULL;
    }
}

static pl_val *library_attribute(pl_fe *fe, const char *kind, pl_val *v, const char *name)
{
    pl_val *method = pl_fe_find_library(fe, pl_format(fe->cx, "%s_%s", kind, name));
    if (method)
        return pl_val_new(fe, PL_VAL_METHOD, PL_VALS(method, v));
    pl_val *getter = pl_fe_find_library(fe, pl_format(fe->cx, "get_%s_%s", kind, name));
    return getter ? pl_fe_apply(fe, getter, 1, &v) : NULL;
}

static pl_val *attribute_of_alternative(pl_fe *fe, void *name, pl_val **v)
{
    return pl_fe_attribute(fe, *v, name);
}

pl_val *pl_fe_attribute(pl_fe *fe, pl_val *v, const char *name)
{
    v = pl_val_present_for(fe, v, name);
    if (v->kind == PL_VAL_CHOICE)
        return pl_fe_for_alternatives(fe, 1, &v, attribute_of_alternative, (void *)name);
    pl_val *found = own_attribute(fe, v, name);
    if (!found && v->kind != PL_VAL_STRUCT)
        found = library_attribute(fe, pl_val_kind_name(v), v, name);
    if (!found && v->kind != PL_VAL_STRUCT && pl_is_textual(v))
        found = pl_fe_struct_attribute(fe, pl_fe_as_text(fe, v), name);
    if (!found && v->kind == PL_VAL_SCALAR && !v->weak) /* NumPy's scalars have the methods of arrays */
        found = library_attribute(fe, "array", v, name);
    if (!found && v->kind == PL_VAL_SCALAR && v->object.handle)
        found = pl_fe_library(fe, "member_attribute", PL_VALS(v, pl_val_string(fe, name)));
    if (!found && v->kind == PL_VAL_OBJECT)
        PL_TYPE_ERROR(fe, "%s has no attribute '%s'", pl_val_describe(fe, v), name);
    if (!found)
        PL_UNSUPPORTED(fe, "%s has no attribute '%s' in compiled code", pl_val_describe(fe, v), name);
    return found;
}
