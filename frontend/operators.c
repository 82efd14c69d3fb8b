/* Operators on any values. Numbers and arrays are handled here; most of the rest is in the prelude. */
#include "frontend/internal.h"

static bool is_numeric(const pl_val *v)
{
    return v->kind == PL_VAL_SCALAR || v->kind == PL_VAL_ARRAY;
}

static pl_value *identical(pl_fe *fe, pl_val *a, pl_val *b);

static pl_val *identical_case(pl_fe *fe, __attribute__((unused)) void *data, pl_val **operands)
{
    return pl_val_scalar(fe, identical(fe, operands[0], operands[1]), true);
}

static pl_value *identical(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_ir *ir = fe->ir;
    if (a->kind == PL_VAL_NONE && b->kind != PL_VAL_NONE)
        return identical(fe, b, a);
    if (b->kind == PL_VAL_NONE)
        return a->kind == PL_VAL_OPTIONAL ? pl_not(ir, a->ir) : pl_bool(ir, a->kind == PL_VAL_NONE);
    if (a->kind == PL_VAL_OPTIONAL || b->kind == PL_VAL_OPTIONAL)
        return a->kind == PL_VAL_OPTIONAL ? pl_and(ir, a->ir, identical(fe, a->items[0], b)) : identical(fe, b, a);
    if (a->kind == PL_VAL_CHOICE || b->kind == PL_VAL_CHOICE)
        return pl_fe_for_alternatives(fe, PL_VALS(a, b), identical_case, NULL)->ir;
    if (a == b || a->kind != b->kind)
        return pl_bool(ir, a == b);
    if (a->kind == PL_VAL_STRING || a->kind == PL_VAL_LIST)
        return pl_binary(ir, PL_OP_EQ, a->ir, b->ir);
    if (a->kind == PL_VAL_SCALAR && (a->object.handle || b->object.handle))
        return a->object.handle == b->object.handle ? pl_binary(ir, PL_OP_EQ, a->ir, b->ir) : pl_bool(ir, false);
    if (a->kind == PL_VAL_STRUCT && pl_fe_special_method(fe, a, "__is__"))
        return a->object.handle == b->object.handle ? pl_fe_truth(fe, pl_fe_call_method(fe, a, "__is__", 1, &b))
                                                    : pl_bool(ir, false);
    if (a->kind == PL_VAL_SCALAR && (a->cases.count || b->cases.count))
        return pl_fe_for_cases(fe, PL_VALS(a, b), identical_case, NULL)->ir;
    if (a->kind == PL_VAL_SCALAR && (a->type == PL_BOOL || b->type == PL_BOOL))
        return pl_val_same_type(a, b) ? pl_binary(ir, PL_OP_EQ, a->ir, b->ir) : pl_bool(ir, false);
    if (a->kind != PL_VAL_OBJECT && a->kind != PL_VAL_DTYPE && a->kind != PL_VAL_CLOSURE)
        PL_UNSUPPORTED(fe,
                       "'is' works on None, booleans, strings, types, functions, containers and objects: use == for %s",
                       pl_val_describe(fe, a));
    if (a->kind == PL_VAL_CLOSURE && a->function == b->function && a->function->captures.count && !a->frame->function)
        PL_UNSUPPORTED(fe, "closures that were returned or stored have no identity in compiled code: compare a name or "
                           "a number that you keep beside them");
    return pl_bool(ir, pl_val_same_type(a, b));
}

static pl_val *binary_element(pl_fe *fe, void *data, int count, pl_val **values)
{
    pl_node_kind op = *(pl_node_kind *)data;
    return count == 1 ? pl_fe_scalar_unary(fe, op, values[0]) : pl_fe_scalar_binary(fe, op, values[0], values[1], true);
}

/* A Python number is converted before the loop, so that it raises even for an empty array. */
static pl_val *converted_early(pl_fe *fe, pl_node_kind op, pl_val *v, const pl_val *type)
{
    if (v->cases.count)
        return v;
    if (v->kind == PL_VAL_SCALAR && v->weak && op < PL_NODE_EQ)
        pl_fe_operand(fe, v, type->type);
    bool keeps_its_kind =
        op >= PL_NODE_EQ || (op == PL_NODE_POW && pl_is_inexact(type->type)) || (v->ir && pl_is_const(v->ir));
    return v->kind == PL_VAL_SCALAR && !keeps_its_kind ? pl_val_scalar(fe, pl_convert(fe->ir, v->ir, type->type), false)
                                                       : v;
}

/* An array has one dtype, so a number's cases go into its loop only where the elements' values could differ by more
 * than rounding: where NumPy would wrap for one case and not for another. */
static pl_val *for_array(pl_fe *fe, pl_node_kind op, pl_val *v, const pl_val *other, const pl_val *type)
{
    if (v->kind != PL_VAL_SCALAR)
        return v;
    v = fe->frame->exact ? pl_fe_observe(fe, pl_is_inexact(type->type) ? pl_fe_huge_as_float(fe, v) : v) : v;
    for (int k = 0; k < v->cases.count; k++) {
        pl_type own = pl_fe_operation_type(fe, op, v->cases.items[k], other, true)->type;
        if (op >= PL_NODE_EQ ? !pl_join_is_exact(v) : own != type->type && !pl_is_inexact(own))
            return v;
    }
    bool exact = pl_join_is_exact(v);
    return !v->cases.count ? v : pl_val_scalar(fe, exact ? v->ir : pl_fe_operand(fe, v, type->type), exact && v->weak);
}

static pl_val *array_binary(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    const pl_val *type = pl_fe_operation_type(fe, op, a, b, true);
    a = for_array(fe, op, a, b, type);
    b = for_array(fe, op, b, a, type);
    pl_val *operands[] = {converted_early(fe, op, a, type), converted_early(fe, op, b, type)};
    return pl_fe_elementwise(fe, 2, operands, binary_element, &op);
}

static pl_val *concatenated(pl_fe *fe, const pl_val *a, const pl_val *b, int64_t times)
{
    int each = a->count + (b ? b->count : 0);
    if (times > PL_MAX_TUPLE_VALUES || each * times > PL_MAX_TUPLE_VALUES)
        PL_UNSUPPORTED(fe, "this tuple would be too long: use an array");
    pl_val *tuple = pl_val_new(fe, PL_VAL_TUPLE, each * (int)PL_MAX(times, 0), NULL);
    tuple->display = a->display && (!b || b->display);
    for (int k = 0; k < tuple->count; k++)
        tuple->items[k] = b && k >= a->count ? b->items[k - a->count] : a->items[k % a->count];
    return tuple;
}

static bool is_static(const pl_val *v)
{
    return v->kind == PL_VAL_NONE || v->kind == PL_VAL_STRING || v->kind == PL_VAL_OBJECT || v->kind == PL_VAL_CLOSURE;
}

static pl_value *equal_by_identity(pl_fe *fe, pl_val *a, pl_val *b)
{
    if (a->kind == PL_VAL_OPTIONAL || b->kind == PL_VAL_OPTIONAL)
        return NULL;
    if ((b->kind == PL_VAL_DTYPE || b->kind == PL_VAL_OBJECT) && a->kind == PL_VAL_STRING)
        return equal_by_identity(fe, b, a);
    if (a->kind == PL_VAL_DTYPE && b->kind == PL_VAL_STRING)
        b = pl_fe_library(fe, "as_dtype", 1, &b);
    if (a->kind == PL_VAL_OBJECT && b->kind == PL_VAL_STRING && pl_is_const(b->ir))
        return pl_fe_truth(fe, pl_fe_library(fe, "equals_text", PL_VALS(a, b)));
    if (a->kind == PL_VAL_DTYPE || b->kind == PL_VAL_DTYPE)
        return pl_bool(fe->ir, a->kind == b->kind && a->type == b->type);
    return is_static(a) || is_static(b) ? identical(fe, a, b) : NULL;
}

static pl_val *other_binary(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    if (op == PL_NODE_ADD && a->kind == PL_VAL_TUPLE && b->kind == PL_VAL_TUPLE)
        return concatenated(fe, a, b, 1);
    if (op == PL_NODE_MULT && a->kind == PL_VAL_SCALAR && b->kind == PL_VAL_TUPLE)
        return other_binary(fe, op, b, a);
    if (op == PL_NODE_MULT && a->kind == PL_VAL_TUPLE && b->kind == PL_VAL_SCALAR)
        return concatenated(fe, a, NULL, pl_val_static_int(fe, b, "the number of repeats of a tuple"));
    bool a_listed = a->kind == PL_VAL_TUPLE || a->kind == PL_VAL_LIST,
         b_listed = b->kind == PL_VAL_TUPLE || b->kind == PL_VAL_LIST;
    if (a->kind == PL_VAL_ARRAY && b_listed)
        return pl_fe_binary(fe, op, a, pl_fe_library(fe, "np_asarray", 1, &b));
    if (b->kind == PL_VAL_ARRAY && a_listed)
        return pl_fe_binary(fe, op, pl_fe_library(fe, "np_asarray", 1, &a), b);
    return pl_fe_library(fe, "other_operator", PL_VALS(pl_val_string(fe, pl_nodes[op].fields), a, b));
}

static pl_val *binary_alternative(pl_fe *fe, void *op, pl_val **operands)
{
    return pl_fe_binary(fe, *(pl_node_kind *)op, operands[0], operands[1]);
}

static pl_val *unary_alternative(pl_fe *fe, void *op, pl_val **operands)
{
    return pl_fe_unary(fe, *(pl_node_kind *)op, operands[0]);
}

static pl_val *in_place_alternative(pl_fe *fe, void *op, pl_val **operands)
{
    return pl_fe_in_place(fe, *(pl_node_kind *)op, operands[0], operands[1]);
}

pl_val *pl_fe_binary(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    pl_value *holds = NULL;
    bool equality = op == PL_NODE_EQ || op == PL_NODE_NOT_EQ;
    if (op <= PL_NODE_MAT_MULT && !equality) {
        a = pl_val_present(fe, a);
        b = pl_val_present(fe, b);
    }
    if ((a->kind == PL_VAL_CHOICE || b->kind == PL_VAL_CHOICE) && op != PL_NODE_IS && op != PL_NODE_IS_NOT)
        return pl_fe_for_alternatives(fe, PL_VALS(a, b), binary_alternative, &op);
    bool is_plain = op <= PL_NODE_MAT_MULT && a->kind != PL_VAL_OPTIONAL && b->kind != PL_VAL_OPTIONAL;
    pl_val *result = is_plain ? pl_fe_struct_operator(fe, op, a, b, false) : NULL;
    if (result)
        return result;
    if (op == PL_NODE_IS || op == PL_NODE_IS_NOT)
        holds = identical(fe, a, b);
    else if (op == PL_NODE_IN || op == PL_NODE_NOT_IN)
        holds = pl_fe_truth(fe, pl_fe_library(fe, "contains", PL_VALS(pl_val_present(fe, b), a)));
    else if (equality)
        holds = equal_by_identity(fe, a, b);
    if (holds) {
        bool negated = op == PL_NODE_IS_NOT || op == PL_NODE_NOT_IN || op == PL_NODE_NOT_EQ;
        return pl_val_scalar(fe, negated ? pl_not(fe->ir, holds) : holds, true);
    }
    if (!is_plain)
        return pl_fe_library(fe, "optional_equality", PL_VALS(a, b, pl_val_bool(fe, op == PL_NODE_EQ)));
    if (op == PL_NODE_MAT_MULT)
        return pl_fe_library(fe, "np_matmul", PL_VALS(a, b));
    if (a->kind == PL_VAL_SCALAR && b->kind == PL_VAL_SCALAR)
        return pl_fe_scalar_binary(fe, op, a, b, false);
    if (is_numeric(a) && is_numeric(b))
        return array_binary(fe, op, a, b);
    return other_binary(fe, op, pl_fe_observe(fe, a), pl_fe_observe(fe, b));
}

pl_val *pl_fe_unary(pl_fe *fe, pl_node_kind op, pl_val *a)
{
    a = pl_val_present(fe, a);
    pl_val *result =
        pl_fe_for_alternatives(fe, 1, &a, unary_alternative, &op) ?: pl_fe_struct_operator(fe, op, a, NULL, false);
    if (result)
        return result;
    if (!is_numeric(a))
        PL_TYPE_ERROR(fe, "cannot apply unary %s to %s", pl_nodes[op].fields, pl_val_describe(fe, a));
    return a->kind == PL_VAL_SCALAR ? pl_fe_number_unary(fe, op, a) : pl_fe_elementwise(fe, 1, &a, binary_element, &op);
}

pl_val *pl_fe_in_place(pl_fe *fe, pl_node_kind op, pl_val *a, pl_val *b)
{
    pl_val *target = pl_val_present(fe, a);
    pl_fe_prefer_list(fe, target);
    if (target->kind == PL_VAL_CHOICE || (target->kind == PL_VAL_STRUCT && b->kind == PL_VAL_CHOICE))
        return pl_fe_for_alternatives(fe, PL_VALS(target, b), in_place_alternative, &op);
    if (target->kind == PL_VAL_STRUCT)
        return pl_fe_struct_operator(fe, op, target, pl_val_present(fe, b), true);
    if (target->kind == PL_VAL_LIST && (op == PL_NODE_ADD || op == PL_NODE_MULT)) {
        pl_fe_library(fe, op == PL_NODE_ADD ? "list_extend" : "repeat_in_place", PL_VALS(target, b));
        return a;
    }
    pl_val *result = pl_fe_binary(fe, op, target, b);
    if (target->kind != PL_VAL_ARRAY)
        return result;
    if (result->kind == PL_VAL_STRUCT)
        result = pl_fe_library(fe, "as_numbers", 1, &result);
    if (!pl_casts_within_kind(result->type, target->type))
        PL_TYPE_ERROR(fe, "%s= would store %s values in %s: convert the array first, or write a = a %s b",
                      pl_nodes[op].fields, pl_type_numpy_name(result->type), pl_val_describe(fe, target),
                      pl_nodes[op].fields);
    if (result->kind == PL_VAL_SCALAR)
        result = pl_val_scalar(fe, pl_convert(fe->ir, result->ir, target->type), false);
    if (result->count > target->count)
        pl_fe_raise_builtin(fe, "ValueError",
                            "the result of an in-place operation has more dimensions than its target");
    bool outer = fe->accumulating;
    fe->accumulating = pl_accumulates(op);
    pl_fe_copy_into(fe, target, result);
    fe->accumulating = outer;
    return a;
}
