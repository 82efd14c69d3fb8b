/* Strings as data.
 *
 * A string starts as a number in the program's table of strings, or as a call that the host makes only if the result is
 * printed, raised or returned. Where its characters are needed it becomes a Text: a struct with an array of code
 * points. */
#include <string.h>

#include "frontend/internal.h"

bool pl_is_textual(const pl_val *v)
{
    return v->kind == PL_VAL_STRING || (v->kind == PL_VAL_DEFERRED && v->object.weak) ||
           (v->kind == PL_VAL_STRUCT && !strcmp(v->object.text, "text"));
}

/* A tuple of two arrays: the code points of all the strings, and where each string starts. */
static pl_val *table_of(pl_fe *fe, const pl_strings *strings)
{
    pl_val **all = PL_NEW(fe->cx, pl_val *, strings->count);
    for (int k = 0; k < strings->count; k++)
        all[k] = pl_val_string(fe, strings->items[k]);
    return pl_fe_library(fe, "table_of_codes", strings->count, all);
}

static pl_val *codes_of(pl_fe *fe, pl_val *string)
{
    pl_ir *ir = fe->ir;
    const pl_strings *strings = &fe->unit->strings;
    if (pl_is_const(string->ir))
        return pl_fe_library(fe, "constant_codes", 1, &string);
    if (!fe->string_table) { /* it is made again if the translation meets more strings */
        fe->tabled_strings = strings->count;
        fe->string_table = table_of(fe, strings);
    }
    const pl_val *starts = fe->string_table->items[1];
    pl_value *next = pl_add(ir, string->ir, pl_int(ir, 1));
    pl_value *start = pl_fe_load(fe, starts, &string->ir)->ir, *end = pl_fe_load(fe, starts, &next)->ir;
    pl_val *codes = pl_fe_view(fe, fe->string_table->items[0], 1);
    codes->base[0] = start;
    codes->axes[0] = (pl_axis){pl_binary(ir, PL_OP_MAX, pl_sub(ir, end, start), pl_int(ir, 0)), pl_int(ir, 1), 0};
    return codes;
}

/* Calls are inlined at the end of a region. Where paths meet, the exit that ends it must make way for a moment. */
static pl_val *built_by_host(pl_fe *fe, pl_val *call)
{
    pl_value *exit = fe->ir->before;
    if (!exit)
        return pl_fe_library(fe, "ask_for_text", 1, &call);
    PL_ASSERT(fe->cx, !exit->next);
    pl_region *region = exit->parent;
    pl_handler *handler = fe->handler;
    pl_unlink(exit);
    pl_at_end(fe->ir, region);
    fe->handler = NULL;
    pl_val *text = pl_fe_library(fe, "ask_for_text", 1, &call);
    fe->handler = handler;
    pl_insert(fe->ir, exit);
    pl_at(fe->ir, exit);
    return text;
}

pl_val *pl_fe_as_text(pl_fe *fe, pl_val *v)
{
    v = pl_val_present(fe, v);
    if (!pl_is_textual(v))
        PL_TYPE_ERROR(fe, "a string is needed here, not %s", pl_val_describe(fe, v));
    if (v->kind == PL_VAL_STRING)
        return pl_fe_new_struct(fe, "Text", PL_VALS(codes_of(fe, v)));
    return v->kind == PL_VAL_DEFERRED ? built_by_host(fe, v) : v;
}

pl_val *pl_fe_text_type(pl_fe *fe)
{
    pl_val *codes = pl_val_new(fe, PL_VAL_ARRAY, 0, NULL);
    codes->type = PL_U32;
    codes->count = 1;
    codes->layout = PL_LAYOUT_C;
    return pl_fe_new_struct(fe, "Text", 1, &codes);
}
