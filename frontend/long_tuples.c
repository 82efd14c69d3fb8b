/* Tuples whose length changes, as that of `path + (node,)` does in a search.
 *
 * A tuple's length is part of its type, which is fast. If that stops a translation, it starts again, and tuples of
 * different lengths then join into a *long tuple*: a struct of the prelude that keeps its items in a list. */
#include <string.h>

#include "frontend/internal.h"

enum { LEVELS_COMPARED = 4 };

static bool is_plain_tuple(const pl_val *v)
{
    return v->kind == PL_VAL_TUPLE && !v->object.handle && !v->display;
}

bool pl_is_long_tuple(const pl_val *v)
{
    return v->kind == PL_VAL_STRUCT && !strcmp(v->object.text, "tuple of any length");
}

static bool lengths_differ(const pl_val *a, const pl_val *b, int level)
{
    a = a && a->kind == PL_VAL_OPTIONAL ? a->items[0] : a;
    b = b && b->kind == PL_VAL_OPTIONAL ? b->items[0] : b;
    if (!a || !b || level == LEVELS_COMPARED)
        return false;
    if (a->kind == PL_VAL_LIST && b->kind == PL_VAL_LIST)
        return lengths_differ(pl_list_type_of(a)->item, pl_list_type_of(b)->item, level + 1);
    if (a->kind != PL_VAL_TUPLE || b->kind != PL_VAL_TUPLE)
        return (is_plain_tuple(a) && pl_is_long_tuple(b)) || (is_plain_tuple(b) && pl_is_long_tuple(a));
    bool differ = a->count != b->count && is_plain_tuple(a) && is_plain_tuple(b);
    for (int k = 0; !differ && a->count == b->count && k < a->count; k++)
        differ = lengths_differ(a->items[k], b->items[k], level + 1);
    return differ;
}

void pl_fe_try_long_tuples(pl_fe *fe, const pl_val *a, const pl_val *b)
{
    if ((fe->has_long_tuples && !fe->afresh) || !lengths_differ(a, b, 0))
        return;
    fe->has_long_tuples = fe->again = fe->afresh = true;
    pl_emit(fe->ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
    pl_fe_stop(fe);
}

/* Widens a list's type so that it holds the items of two tuples, if it can. Either may be a long one, and is skipped.
 */
static bool holds_items(pl_fe *fe, pl_list_type *list, pl_val *const tuples[2])
{
    pl_val *item = list->item;
    for (int side = 0; side < 2; side++)
        for (int k = 0; is_plain_tuple(tuples[side]) && k < tuples[side]->count; k++)
            item = pl_fe_item_type(fe, list, item ?: tuples[side]->items[k], tuples[side]->items[k]);
    if (item && item->kind != PL_VAL_CONFLICT)
        pl_fe_list_admit(fe, list, item);
    return !item || item->kind != PL_VAL_CONFLICT;
}

/* A join has no memo, so all those with like items share a type of list, which lasts from one attempt to the next. */
static pl_list_type *list_for(pl_fe *fe, pl_val *const tuples[2])
{
    for (pl_memo *memo = fe->root_memo;;) {
        memo = pl_fe_memo(fe, memo, &fe->has_long_tuples);
        memo->list = memo->list ?: PL_NEW(fe->cx, pl_list_type, 1);
        pl_list_type *list = pl_list_type_of(&(pl_val){.list = memo->list});
        if (holds_items(fe, list, tuples))
            return list;
        if (!list->item)
            return NULL;
    }
}

pl_val *pl_join_long_tuples(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_val *tuples[] = {a, b}, *known = pl_is_long_tuple(a) ? a : pl_is_long_tuple(b) ? b : NULL;
    if (!fe->has_long_tuples || (a != known && !is_plain_tuple(a)) || (b != known && !is_plain_tuple(b)))
        return NULL;
    if (known)
        return holds_items(fe, pl_list_type_of(known->items[0]), tuples) ? known : NULL;
    pl_val *list = pl_val_new(fe, PL_VAL_LIST, 0, NULL);
    list->list = list_for(fe, tuples);
    return list->list ? pl_fe_new_struct(fe, "LongTuple", 1, &list) : NULL;
}

pl_val *pl_fe_as_long_tuple(pl_fe *fe, const pl_val *tuple, const pl_val *type)
{
    pl_val *list = pl_val_copy(fe, type->items[0]);
    list->ir = pl_emit(fe->ir, PL_OP_SERVICE, PL_BUF, PL_SERVICE_LIST_NEW, 0, NULL);
    for (int k = 0; k < tuple->count; k++)
        pl_fe_list_append(fe, list, tuple->items[k]);
    return pl_fe_new_struct(fe, "LongTuple", 1, &list);
}
