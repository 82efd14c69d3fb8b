/* A function that gives Python an iterator, as a generator function does. Its program runs once for each item:
 *
 *     if the kept list is empty:  kept.append(function(*arguments)); return None
 *     else:                       return kept[0].__step__()
 *
 * The host keeps the call, with its arguments and buffers, from one run to the next. */
#include "frontend/internal.h"

typedef struct {
    pl_function *function;
    pl_val *parameters, *kept;
    pl_merge *ends;
} resuming;

bool pl_fe_is_iterator(pl_fe *fe, pl_val *v)
{
    if (v->kind == PL_VAL_CHOICE)
        return pl_fe_is_iterator(fe, v->items[0]);
    return pl_fe_special_method(fe, v, "__step__") || pl_fe_special_method(fe, v, "__kept__");
}

static void start(pl_fe *fe, void *data)
{
    const resuming *r = data;
    pl_val *iterator = pl_fe_inline(fe, r->function, NULL, r->parameters);
    pl_fe_list_append(fe, r->kept, pl_fe_library(fe, "builtin_iter", 1, &iterator));
    pl_merge_edge(fe, r->ends, pl_val_new(fe, PL_VAL_NONE, 0, NULL));
}

static bool holds_list(const pl_val *v)
{
    for (int k = 0; v->kind != PL_VAL_ARRAY && k < v->count; k++)
        if (v->items[k] && holds_list(v->items[k]))
            return true;
    return v->kind == PL_VAL_LIST;
}

static void step(pl_fe *fe, void *data)
{
    const resuming *r = data;
    fe->memo = pl_fe_memo(fe, fe->memo, r->kept->list);
    pl_val *item = pl_fe_call_method(fe, pl_fe_list_get(fe, r->kept, pl_int(fe->ir, 0)), "__step__", PL_NO_VALS);
    pl_fe_library(fe, "check_resumable", PL_VALS(pl_val_bool(fe, holds_list(item))));
    pl_merge_edge(fe, r->ends, item);
}

pl_val *pl_fe_resume(pl_fe *fe, pl_function *function, pl_val *parameters)
{
    pl_ir *ir = fe->ir;
    pl_memo *memo = pl_fe_memo(fe, fe->memo, fe->unit);
    memo->list = memo->list ?: PL_NEW(fe->cx, pl_list_type, 1);
    resuming r = {function, parameters, pl_val_new(fe, PL_VAL_LIST, 0, NULL)};
    r.kept->list = memo->list;
    r.kept->ir = pl_emit(ir, PL_OP_SERVICE, PL_BUF, PL_SERVICE_LIST_KEPT, 0, NULL);
    r.ends = pl_merge_open(fe, false);
    pl_region *region = ir->region;
    pl_open_if(ir, pl_binary(ir, PL_OP_EQ, pl_fe_list_length(fe, r.kept), pl_int(ir, 0)));
    pl_fe_try(fe, start, &r);
    pl_at_end(ir, region);
    pl_fe_try(fe, step, &r);
    return pl_merge_close(fe, r.ends, NULL);
}
