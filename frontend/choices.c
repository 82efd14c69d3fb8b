/* Functions that are chosen at run time. Such a value lists those that it may be, and a call branches among them. */
#include "frontend/internal.h"

static bool is_running(const pl_fe *fe, const pl_activation *wanted)
{
    const pl_activation *frame = fe->frame;
    while (frame && frame != wanted)
        frame = frame->caller;
    return frame != NULL;
}

/* An inner function can be one only while the variables that it captures are still there, and if it has no defaults. */
static bool can_be_chosen(const pl_fe *fe, const pl_val *v)
{
    if (v->kind != PL_VAL_CLOSURE)
        return v->kind == PL_VAL_OBJECT && v->object.kind == PL_OBJECT_FUNCTION;
    for (int k = 0; k < v->count; k++)
        if (v->items[k])
            return false;
    return !v->function->captures || is_running(fe, v->frame);
}

static pl_vals options_of(pl_val **v)
{
    return (*v)->kind == PL_VAL_CHOICE ? (pl_vals){(*v)->items, (*v)->count, (*v)->count} : (pl_vals){v, 1, 1};
}

static int position_among(int count, pl_val *const *options, pl_val *function)
{
    int k = 0;
    while (k < count && !pl_val_same_type(options[k], function))
        k++;
    return k;
}

pl_val *pl_join_functions(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_vals all = {0};
    for (int side = 0; side < 2; side++) {
        pl_vals own = options_of(side ? &b : &a);
        for (int k = 0; k < own.count; k++) {
            if (!can_be_chosen(fe, own.items[k]))
                return NULL;
            int position = position_among(all.count, all.items, own.items[k]);
            if (position < all.count)
                continue;
            PL_PUSH(fe->cx, all, own.items[k]);
        }
    }
    return pl_val_new(fe, PL_VAL_CHOICE, all.count, all.items);
}

pl_value *pl_choice_position(pl_fe *fe, pl_val *v, const pl_val *type)
{
    pl_ir *ir = fe->ir;
    pl_vals own = v ? options_of(&v) : (pl_vals){0};
    pl_value *position = pl_int(ir, 0);
    for (int k = 0; k < own.count; k++) {
        pl_value *here = pl_int(ir, position_among(type->count, type->items, own.items[k]));
        position = k ? pl_select(ir, pl_binary(ir, PL_OP_EQ, v->ir, pl_int(ir, k)), here, position) : here;
    }
    return position;
}

typedef struct {
    const pl_val *choice;
    pl_call_args args;
    int next; /* the first function that is still possible */
} choosing;

static pl_val *call_from(pl_fe *fe, choosing c);

static pl_val *call_arm(pl_fe *fe, void *data, bool is_next)
{
    choosing c = *(choosing *)data;
    if (is_next)
        return pl_fe_call(fe, c.choice->items[c.next], c.args);
    c.next++;
    return call_from(fe, c);
}

static pl_val *call_from(pl_fe *fe, choosing c)
{
    if (c.next == c.choice->count - 1)
        return call_arm(fe, &c, true);
    return pl_fe_branch(fe, pl_binary(fe->ir, PL_OP_EQ, c.choice->ir, pl_int(fe->ir, c.next)), call_arm, &c, NULL);
}

pl_val *pl_fe_call_choice(pl_fe *fe, pl_val *choice, pl_call_args args)
{
    return call_from(fe, (choosing){choice, args, 0});
}
