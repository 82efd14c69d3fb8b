/* Whether two arrays may be one Python object, or share memory.
 *
 * Compiled code holds an array by value, so `a.shape = ...` can change only the variable `a`. That is Python's meaning
 * as long as nothing else refers to the same object. */
#include "frontend/internal.h"

static bool is_new(const pl_value *buffer)
{
    return buffer->op == PL_OP_ALLOC || buffer->op == PL_OP_MAP;
}

/* An array that has come through a branch, a loop, a list or a recursive call may be any other of its type. */
static bool has_known_origin(const pl_fe *fe, const pl_val *array)
{
    const pl_value *buffer = pl_arg(array->ir, 0);
    return is_new(buffer) || (buffer->op == PL_OP_PARAM && buffer->owner == fe->ir->funcs.items[0]);
}

static bool may_hold(pl_fe *fe, const pl_val *v, const pl_val *array)
{
    if (!v)
        return false;
    pl_guard_stack(fe->cx);
    if (v->kind == PL_VAL_LIST)
        return may_hold(fe, pl_list_type_of(v)->item, array);
    if (v->kind == PL_VAL_ARRAY)
        return v == array || (v->type == array->type && v->count == array->count &&
                              !(v->ir && has_known_origin(fe, v) && has_known_origin(fe, array)));
    for (int k = 0; k < v->count; k++)
        if (may_hold(fe, v->items[k], array))
            return true;
    return false;
}

bool pl_fe_may_be_shared(pl_fe *fe, int slot)
{
    const pl_val *array = fe->frame->slots[slot];
    array = array->kind == PL_VAL_MAYBE ? array->items[0] : array;
    for (const pl_activation *frame = fe->frame; frame && frame->function; frame = frame->caller) {
        for (int k = 0; k < frame->function->names.count; k++)
            if (!(frame == fe->frame && k == slot) && may_hold(fe, frame->slots[k], array))
                return true;
        if (may_hold(fe, frame->parameters, array))
            return true;
    }
    for (int k = 0; k < fe->globals.count; k++)
        if (may_hold(fe, fe->globals.items[k], array))
            return true;
    return false;
}

pl_val *pl_fe_overlaps(pl_fe *fe, __attribute__((unused)) int count, pl_val **args)
{
    const pl_value *a = pl_fe_descriptor(fe, args[0]), *b = pl_fe_descriptor(fe, args[1]);
    const pl_value *x = pl_arg(a, 0), *y = pl_arg(b, 0);
    bool in_other_groups = args[0]->group && args[1]->group && args[0]->group != args[1]->group;
    if (x != y && has_known_origin(fe, args[0]) && has_known_origin(fe, args[1]) &&
        (is_new(x) || is_new(y) || in_other_groups))
        return pl_val_bool(fe, false);
    pl_values operands = {0};
    pl_add_array_operands(fe->ir, &operands, a);
    pl_add_array_operands(fe->ir, &operands, b);
    pl_value *overlap = pl_emit(fe->ir, PL_OP_SERVICE, PL_I64, PL_SERVICE_OVERLAP, operands.count, operands.items);
    return pl_val_scalar(fe, pl_convert(fe->ir, overlap, PL_BOOL), true);
}
