/* Values that are one of several *alternatives* with no common type: functions, instances of different classes, or
 * generators. A choice lists them all and has the position of the one that it is. Each use branches among them:
 *
 *     shape.area()    ->    Square.area(shape[0]) if position == 0 else Circle.area(shape[1])
 */
#include "frontend/internal.h"

bool pl_is_function(const pl_val *v)
{
    if (v->kind == PL_VAL_CHOICE)
        return pl_is_function(v->items[0]);
    pl_object_kind kind = v->object.kind;
    return v->kind == PL_VAL_CLOSURE || v->kind == PL_VAL_METHOD ||
           (v->kind == PL_VAL_OBJECT &&
            (kind == PL_OBJECT_FUNCTION || kind == PL_OBJECT_INTRINSIC || kind == PL_OBJECT_DEFERRED ||
             kind == PL_OBJECT_CLASS || kind == PL_OBJECT_TUPLE_CLASS));
}

bool pl_fe_is_choosable(pl_fe *fe, pl_val *v)
{
    return v->kind == PL_VAL_CHOICE || pl_is_function(v) ||
           (v->kind == PL_VAL_STRUCT &&
            fe->host->find(fe->host, fe->cx, PL_FIND_ATTRIBUTE, v->object.handle, "is_choosable"));
}

bool pl_same_alternative(const pl_val *a, const pl_val *b)
{
    if ((pl_is_textual(a) && pl_is_textual(b)) || (a->kind == PL_VAL_SCALAR && b->kind == PL_VAL_SCALAR))
        return true;
    if (!pl_val_same_identity(a, b))
        return false;
    if (a->kind == PL_VAL_METHOD)
        return pl_same_alternative(a->items[0], b->items[0]) && pl_same_alternative(a->items[1], b->items[1]);
    if (a->kind == PL_VAL_STRUCT && a->count && a->items[0]->kind == PL_VAL_CLOSURE) /* a generator */
        return a->items[0]->function == b->items[0]->function;
    return a->kind != PL_VAL_ARRAY || a->type == b->type;
}

static pl_vals alternatives_of(pl_val **v)
{
    return (*v)->kind == PL_VAL_CHOICE ? (pl_vals){(*v)->items, (*v)->count, (*v)->count} : (pl_vals){v, 1, 1};
}

static int position_among(int count, pl_val *const *alternatives, const pl_val *wanted)
{
    int k = 0;
    while (k < count && !pl_same_alternative(alternatives[k], wanted))
        k++;
    return k;
}

/* An open closure finds its variables only while the function that made it is being translated. */
static bool is_stranded(const pl_fe *fe, const pl_val *v)
{
    if (v->kind != PL_VAL_CLOSURE || !v->frame->function)
        return false;
    const pl_activation *frame = fe->frame;
    while (frame && frame != v->frame)
        frame = frame->caller;
    return !frame;
}

pl_val *pl_join_choices(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_vals all = {0};
    for (int side = 0; side < 2; side++) {
        pl_vals own = alternatives_of(side ? &b : &a);
        for (int k = 0; k < own.count; k++) {
            int position = position_among(all.count, all.items, own.items[k]);
            if (position == all.count)
                PL_PUSH(fe->cx, all, own.items[k]);
            all.items[position] = pl_val_join(fe, all.items[position], own.items[k]);
            if (all.items[position]->kind == PL_VAL_CONFLICT || is_stranded(fe, own.items[k]))
                return NULL;
        }
    }
    return pl_val_new(fe, PL_VAL_CHOICE, all.count, all.items);
}

void pl_flatten_choice(pl_fe *fe, pl_val *v, const pl_val *type, pl_values *leaves)
{
    pl_ir *ir = fe->ir;
    pl_vals own = v ? alternatives_of(&v) : (pl_vals){0};
    pl_value *position = pl_int(ir, 0);
    for (int k = 0; k < own.count; k++) {
        pl_value *here = pl_int(ir, position_among(type->count, type->items, own.items[k]));
        position = k ? pl_select(ir, pl_binary(ir, PL_OP_EQ, v->ir, pl_int(ir, k)), here, position) : here;
    }
    PL_PUSH(fe->cx, *leaves, position);
    for (int k = 0; k < type->count; k++) {
        int found = position_among(own.count, own.items, type->items[k]);
        pl_val_flatten(fe, found < own.count ? own.items[found] : NULL, type->items[k], leaves);
    }
}

typedef struct {
    int count;
    pl_val *const *operands;
    pl_on_case *operation;
    void *data;
    const pl_val *choice;
    int next; /* the first alternative that is still possible */
} choosing;

static pl_val *choose_from(pl_fe *fe, choosing c);

static pl_val *run_alternative(pl_fe *fe, void *data, bool is_next)
{
    choosing c = *(choosing *)data;
    if (!is_next) {
        c.next++;
        return choose_from(fe, c);
    }
    pl_val *chosen = c.choice->items[c.next], **operands = PL_NEW(fe->cx, pl_val *, c.count);
    for (int k = 0; k < c.count; k++)
        operands[k] = c.operands[k] == c.choice ? chosen : c.operands[k];
    /* Each alternative has a memo of its own, since they may share a method. Their order can change between attempts.
     */
    pl_memo *outer = fe->memo;
    const pl_val *subject = chosen->kind == PL_VAL_METHOD ? chosen->items[1] : chosen;
    fe->memo = pl_fe_memo(fe, outer, subject->object.handle ?: (const void *)pl_int(fe->keys, -3 - (int)subject->kind));
    pl_val *result = c.operation(fe, c.data, operands);
    fe->memo = outer;
    return result;
}

static pl_val *choose_from(pl_fe *fe, choosing c)
{
    if (c.next == c.choice->count - 1)
        return run_alternative(fe, &c, true);
    pl_value *is_next = pl_binary(fe->ir, PL_OP_EQ, c.choice->ir, pl_int(fe->ir, c.next));
    return pl_fe_branch(fe, is_next, run_alternative, &c, NULL);
}

pl_val *pl_fe_for_alternatives(pl_fe *fe, int count, pl_val *const *operands, pl_on_case *operation, void *data)
{
    for (int k = 0; k < count; k++)
        if (operands[k]->kind == PL_VAL_CHOICE)
            return choose_from(fe, (choosing){count, operands, operation, data, operands[k], 0});
    return NULL;
}
