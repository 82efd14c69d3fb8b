/* Values from outside the function: globals, closure variables, defaults, and attributes of objects.
 *
 * The host gives each as a constant or as an *input*, which becomes more parameters of the entry point and is passed
 * afresh at each call. Arrays are inputs, and so is a number that has changed since an earlier compilation. Where that
 * choice turns out to be wrong, the host is told what is needed, and it may start the compilation again. */
#include "frontend/internal.h"

pl_val *pl_fe_input(pl_fe *fe, pl_handle handle)
{
    pl_input_type type = fe->host->input(fe->host, fe->cx, handle);
    PL_PUSH(fe->cx, fe->unit->inputs, (pl_input){handle, fe->ir->funcs.items[0]->params.count});
    pl_val *v = pl_fe_parameters(fe, type.sig, type.shape);
    v->frozen = type.frozen;
    PL_PUSH(fe->cx, fe->globals, v);
    pl_fe_receive(fe, v);
    return v;
}

/* The input that a parameter belongs to, or NULL for an argument's and for any other value. */
static pl_handle input_of(const pl_fe *fe, pl_value *v)
{
    int position = pl_values_find(&fe->ir->funcs.items[0]->params, v);
    for (int k = fe->unit->inputs.count - 1; k >= 0; k--)
        if (fe->unit->inputs.items[k].first_param <= position)
            return fe->unit->inputs.items[k].handle;
    return NULL;
}

/* Whether a value is computed from constants and inputs alone. If so, `found` gets one of those inputs. */
static bool is_made_of_inputs(pl_fe *fe, pl_value *v, pl_map *seen, pl_handle *found)
{
    if (pl_map_get(seen, v))
        return true;
    pl_map_put(fe->cx, seen, v, v);
    pl_guard_stack(fe->cx);
    if (!pl_is_pure(v))
        return (*found = input_of(fe, v)) != NULL;
    for (int k = 0; k < v->args.count; k++)
        if (!is_made_of_inputs(fe, pl_arg(v, k), seen, found))
            return false;
    return true;
}

void pl_fe_prefer_constant(pl_fe *fe, pl_value *v)
{
    pl_handle input = NULL;
    if (fe->unit->inputs.count && is_made_of_inputs(fe, v, &(pl_map){0}, &input) && input)
        fe->host->prefer(fe->host, fe->cx, PL_PREFER_CONSTANT, input);
}

void pl_fe_prefer_list(pl_fe *fe, const pl_val *v)
{
    if (v->kind == PL_VAL_TUPLE && v->display)
        fe->host->prefer(fe->host, fe->cx, PL_PREFER_LISTS, NULL);
}

void pl_fe_raise_missing(pl_fe *fe, pl_object missing)
{
    pl_val *error = pl_val_new(fe, PL_VAL_DEFERRED, PL_VALS(pl_val_string(fe, missing.text)));
    error->object = missing;
    pl_fe_raise(fe, error);
}
