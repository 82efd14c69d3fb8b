/* The entry point: translates the function again until no type widens any more. */
#include "frontend/internal.h"

enum { MAX_ATTEMPTS = 64 };

typedef struct {
    pl_handle function;
    const pl_sig *arguments;
} request;

static void run_entry(pl_fe *fe, void *data)
{
    const request *r = data;
    pl_ir *ir = fe->ir;
    pl_value *func = pl_new_func(ir);
    pl_at_end(ir, func->regions[0]);
    pl_function *function = pl_fe_function(fe, r->function);
    pl_val *parameters = pl_fe_parameters(fe, r->arguments, NULL);
    PL_ASSERT(fe->cx, parameters->count == pl_parameter_count(function));
    fe->frame = PL_NEW(fe->cx, pl_activation, 1);
    fe->frame->options = function->options;
    pl_loc definition = {function->source, function->tree->line, function->tree->column, NULL};
    ir->loc = pl_copy(fe->cx, &definition, sizeof definition);
    pl_fe_receive(fe, parameters);
    const pl_loc *loc = ir->loc;
    ir->loc = fe->unit->is_resumable ? loc : NULL;
    pl_val *result = fe->unit->is_resumable ? pl_fe_resume(fe, function, parameters)
                                            : pl_fe_observe(fe, pl_fe_inline(fe, function, NULL, parameters));
    ir->loc = loc;
    if (!fe->unit->is_resumable && pl_fe_is_iterator(fe, result)) {
        fe->unit->is_resumable = fe->again = true;
        return;
    }
    pl_values leaves = {0};
    pl_fe_export(fe, result, &fe->unit->result, &leaves);
    for (int k = 0; k < leaves.count; k++)
        pl_add_result(ir, func, leaves.items[k]->type);
    pl_emit_exit(ir, func, leaves.count, leaves.items);
}

static void export_lists(pl_fe *fe, __attribute__((unused)) void *data)
{
    for (int k = 0; k < fe->list_arguments.count; k++)
        pl_fe_export_type(fe, fe->list_arguments.items[k], &fe->unit->lists);
}

pl_unit pl_frontend_translate(pl_ctx *cx, pl_host *host, pl_handle function, const pl_sig *arguments)
{
    pl_unit unit = {0};
    pl_fe fe = {.cx = cx, .host = host, .unit = &unit, .keys = pl_ir_new(cx), .afresh = true};
    for (int attempt = 0; !attempt || fe.again; attempt++) {
        if (attempt == MAX_ATTEMPTS)
            pl_fail(cx, NULL, PL_ERR_TYPING, "the type of a list or of a recursive function's result keeps growing");
        if (fe.afresh) {
            fe.memo = fe.root_memo = PL_NEW(cx, pl_memo, 1);
            fe.instances.count = 0;
        }
        fe.ir = pl_ir_new(cx);
        unit = (pl_unit){.ir = fe.ir, .strings = unit.strings, .is_resumable = unit.is_resumable};
        fe.string_table = NULL;
        fe.constants = (pl_map){0};
        fe.list_arguments.count = fe.globals.count = 0;
        fe.again = fe.afresh = false;
        pl_fe_try(&fe, run_entry, &(request){function, arguments});
        pl_fe_try(&fe, export_lists, NULL);
        fe.again |= fe.string_table && fe.tabled_strings < unit.strings.count;
    }
    pl_fe_lift_free_values(unit.ir);
    return unit;
}
