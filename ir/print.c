/* The text form. One line an instruction:
 *
 *     %sum:f64 = parfor.threaded 0, %n, 0.0:f64, 0:bool, 0:bool @1 (%i:i64, %acc:f64<add>) {
 *
 * Definitions, the operation with its immediate in [] and its combiner in <>, flags, operands, then for a construct
 * its label and parameters. A constant without a type is an i64. A vector type ends in x and its lanes.
 * A buffer parameter has its alias class in [], an integer one its magnitude after #, and the combiner <select+1> has
 * its partner one parameter further on. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ir/ir.h"

const char *const pl_flag_names[PL_FLAG_COUNT] = {
#define PL_FLAG(id, text) text,
#include "ir/flags.def"
#undef PL_FLAG
};

typedef struct {
    pl_ir *ir;
    pl_text *out;
    pl_schedule schedule;
    pl_map numbers, labels;
} printer;

#define PUT(p, ...) pl_text_add((p)->ir->cx, (p)->out, __VA_ARGS__)

static int number_in(printer *p, pl_map *map, const pl_value *v)
{
    if (!pl_map_get(map, v))
        pl_map_put(p->ir->cx, map, v, pl_copy(p->ir->cx, &map->count, sizeof(int)));
    return *(int *)pl_map_get(map, v);
}

static void print_operand(printer *p, const pl_value *v)
{
    if (!pl_is_const(v))
        PUT(p, "%%%d", number_in(p, &p->numbers, v));
    else if (!pl_is_float(v->type))
        PUT(p, "%" PRId64, v->imm);
    else if (pl_real_value(v) == trunc(pl_real_value(v)) && fabs(pl_real_value(v)) < 1e15)
        PUT(p, "%.0f", pl_real_value(v));
    else /* bits, since the C library's fractions follow the locale */
        PUT(p, "0x%016" PRIx64, (uint64_t)v->imm);
    if (pl_is_const(v) && v->type != PL_I64)
        PUT(p, ":%s", pl_type_spelling(v->type));
}

static void print_attributes(printer *p, const pl_value *v)
{
    if (v->partner)
        PUT(p, "<%s+%d>", pl_ops[v->combine].spelling, v->partner);
    else if (v->combine)
        PUT(p, "<%s>", pl_ops[v->combine].spelling);
    for (int bit = 0; bit < PL_FLAG_COUNT; bit++)
        if (v->flags >> bit & 1)
            PUT(p, ".%s", pl_flag_names[bit]);
}

static void print_definition(printer *p, const pl_value *v)
{
    print_operand(p, v);
    PUT(p, ":%s", pl_type_spelling(v->type));
    if (v->lanes > 1)
        PUT(p, "x%d", v->lanes);
    if (v->magnitude)
        PUT(p, "#%d", v->magnitude);
    if (v->alias_class)
        PUT(p, "[%d]", v->alias_class);
    if (v->op == PL_OP_PARAM || v->op == PL_OP_RESULT)
        print_attributes(p, v);
}

static void print_list(printer *p, const pl_values *values, void (*print)(printer *, const pl_value *))
{
    for (int k = 0; k < values->count; k++) {
        PUT(p, "%s", k ? ", " : "");
        print(p, values->items[k]);
    }
}

static void print_head(printer *p, const pl_value *v)
{
    if (v->type != PL_VOID)
        print_definition(p, v);
    print_list(p, &v->results, print_definition);
    PUT(p, "%s%s", v->type != PL_VOID || v->results.count ? " = " : "", pl_ops[v->op].spelling);
    if (v->op == PL_OP_MATH || v->op == PL_OP_SERVICE)
        PUT(p, "[%s]", v->op == PL_OP_MATH ? pl_maths[v->imm].name : pl_services[v->imm].spelling);
    else if (v->op == PL_OP_FITS)
        PUT(p, "[%s]", pl_ops[v->imm].spelling);
    else if (v->imm && v->op != PL_OP_FUNC)
        PUT(p, "[%" PRId64 "]", v->imm);
    print_attributes(p, v);
    PUT(p, "%s", v->args.count ? " " : "");
    print_list(p, &v->args, print_operand);
    if (v->op == PL_OP_EXIT || v->regions[0])
        PUT(p, " @%d", number_in(p, &p->labels, v->op == PL_OP_EXIT ? v->owner : v));
    if (v->params.count) {
        PUT(p, " (");
        print_list(p, &v->params, print_definition);
        PUT(p, ")");
    }
}

static void print_inst(printer *p, const pl_value *inst, int indent)
{
    pl_guard_stack(p->ir->cx);
    pl_values before = pl_scheduled_before(&p->schedule, inst);
    for (int k = 0; k < before.count; k++)
        print_inst(p, before.items[k], indent);
    PUT(p, "%*s", indent, "");
    print_head(p, inst);
    for (int k = 0; k < pl_ops[inst->op].regions; k++) {
        PUT(p, " {\n");
        PL_EACH (inner, inst->regions[k])
            print_inst(p, inner, indent + 2);
        PUT(p, "%*s}", indent, "");
    }
    PUT(p, "\n");
}

void pl_print_func(pl_ir *ir, pl_value *func, pl_text *out)
{
    printer p = {.ir = ir, .out = out, .schedule = pl_schedule_func(ir, func)};
    print_inst(&p, func, 0);
}

const char *pl_print_module(pl_ir *ir)
{
    pl_text text = {0};
    for (int k = 0; k < ir->funcs.count; k++)
        pl_print_func(ir, ir->funcs.items[k], &text);
    return pl_text_string(&text);
}
