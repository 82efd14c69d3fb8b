/* Array expressions under Numba's rules.
 *
 * Numba computes a whole expression of operators and ufuncs one element at a time, with its rules for single numbers,
 * and converts only the result to the dtype that its rules for arrays give. So for arrays of uint8, `a + b` holds
 * uint8, yet `(a + b) // 2` halves the 64-bit sums. Anything else, such as a variable or a method, ends the expression.
 *
 * Each part is therefore two arrays. Both are maps, and the one that nothing reads costs nothing. */
#include <string.h>

#include "frontend/internal.h"

enum { MAX_OPERANDS = 2 };

typedef struct {
    pl_val *value; /* as other code sees it */
    pl_val *wide;  /* as the rest of the expression does */
} part;

static part evaluate(pl_fe *fe, pl_node *node);

static part whole(pl_val *value)
{
    return (part){value, value};
}

static pl_val *converted_element(pl_fe *fe, void *type, __attribute__((unused)) int count, pl_val **values)
{
    return pl_val_scalar(fe, pl_convert(fe->ir, values[0]->ir, *(pl_type *)type), false);
}

static part narrowed(pl_fe *fe, pl_val *wide, pl_type type)
{
    return (part){wide->type == type ? wide : pl_fe_elementwise(fe, 1, &wide, converted_element, &type), wide};
}

static bool is_array(const pl_val *v)
{
    return v->kind == PL_VAL_ARRAY && v->count > 0;
}

static bool is_numeric(const pl_val *v)
{
    return v->kind == PL_VAL_ARRAY || v->kind == PL_VAL_SCALAR;
}

/* No division in an array expression raises, whatever the function's error model. */
static pl_val *operator_element(pl_fe *fe, void *data, int count, pl_val **values)
{
    pl_node_kind op = *(pl_node_kind *)data;
    int options = fe->frame->options;
    fe->frame->options |= PL_OPTION_NUMPY_ERRORS;
    pl_val *value =
        count == 1 ? pl_fe_number_unary(fe, op, values[0]) : pl_fe_scalar_binary(fe, op, values[0], values[1], false);
    fe->frame->options = options;
    return value;
}

static part unary(pl_fe *fe, pl_node *node)
{
    pl_node_kind op = node->kids[1]->kind;
    part a = evaluate(fe, node->kids[0]);
    if (!is_array(a.value))
        return whole(pl_fe_unary(fe, op, a.value));
    bool counts = op == PL_NODE_USUB && a.value->type == PL_BOOL;
    return narrowed(fe, pl_fe_elementwise(fe, 1, &a.wide, operator_element, &op), counts ? PL_I8 : a.value->type);
}

static bool branches(pl_fe *fe, const pl_node *node)
{
    if (!node || node->function)
        return false;
    pl_guard_stack(fe->cx);
    bool found = node->kind == PL_NODE_IF_EXP || node->kind == PL_NODE_BOOL_OP || node->expansion ||
                 (node->kind == PL_NODE_COMPARE && node->kids[2]->count > 1);
    for (int k = 0; !found && k < node->count; k++)
        found = branches(fe, node->kids[k]);
    return found;
}

/* Numba finds expressions within one basic block, so a branch in a later operand ends an earlier one. */
static part evaluate_before(pl_fe *fe, pl_node *node, const pl_node *later)
{
    part result = evaluate(fe, node);
    return result.wide != result.value && branches(fe, later) ? whole(result.value) : result;
}

static part binary(pl_fe *fe, pl_node_kind op, pl_node *left, pl_node *right)
{
    part a = evaluate_before(fe, left, right);
    part b = evaluate(fe, right);
    if (!is_numeric(a.value) || !is_numeric(b.value) || !(is_array(a.value) || is_array(b.value)))
        return whole(pl_fe_binary(fe, op, a.value, b.value));
    pl_type type = op >= PL_NODE_EQ ? PL_BOOL : pl_fe_operation_type(fe, op, a.value, b.value, true)->type;
    return narrowed(fe, pl_fe_elementwise(fe, PL_VALS(a.wide, b.wide), operator_element, &op), type);
}

/* The object of the host that a name, or a chain of its attributes, stands for; else NULL. */
static pl_val *named_object(pl_fe *fe, pl_node *node)
{
    bool named = node->kind == PL_NODE_NAME || (node->kind == PL_NODE_ATTRIBUTE && named_object(fe, node->kids[0]));
    pl_val *v = named ? pl_fe_eval(fe, node) : NULL;
    return v && v->kind == PL_VAL_OBJECT ? v : NULL;
}

/* The ufunc, if this is a call of one of NumPy's with nothing but its inputs. */
static pl_val *called_ufunc(pl_fe *fe, pl_node *call)
{
    const pl_node *operands = call->kids[1];
    if (call->kids[2]->count || !operands->count || operands->count > MAX_OPERANDS)
        return NULL;
    for (int k = 0; k < operands->count; k++)
        if (operands->kids[k]->kind == PL_NODE_STARRED || operands->kids[k]->kind == PL_NODE_LIST)
            return NULL;
    pl_val *callee = named_object(fe, call->kids[0]);
    if (!callee || strncmp(callee->object.text, "np.", 3) != 0 ||
        !fe->host->find(fe->host, fe->cx, PL_FIND_ATTRIBUTE, callee->object.handle, "nin"))
        return NULL;
    const pl_val *fits = pl_fe_library(fe, "takes_elements", PL_VALS(callee, pl_val_int(fe, operands->count)));
    return pl_is(fits->ir, 1) ? callee : NULL;
}

static pl_val *apply_at(pl_fe *fe, const void *place, pl_val *callee, int count, pl_val **operands)
{
    pl_memo *outer = fe->memo;
    fe->memo = pl_fe_memo(fe, outer, place);
    pl_val *result = pl_fe_apply(fe, callee, count, operands);
    fe->memo = outer;
    return result;
}

static part ufunc_call(pl_fe *fe, pl_node *call, pl_val *ufunc)
{
    pl_val *values[MAX_OPERANDS], *wides[MAX_OPERANDS];
    int count = call->kids[1]->count;
    bool widened = false;
    for (int k = 0; k < count; k++) {
        part operand = evaluate_before(fe, call->kids[1]->kids[k], k + 1 < count ? call->kids[1]->kids[k + 1] : NULL);
        values[k] = operand.value;
        wides[k] = operand.wide;
        widened |= operand.wide != operand.value;
    }
    pl_region *region = fe->ir->region;
    const pl_value *last = region->last;
    pl_val *plain = apply_at(fe, call, ufunc, count, values);
    if (!widened || fe->ir->region != region)
        return whole(plain);
    while (region->last != last) /* only its dtype is needed */
        pl_unlink(region->last);
    pl_at_end(fe->ir, region);
    return narrowed(fe, apply_at(fe, call->kids[1], ufunc, count, wides), plain->type);
}

static bool is_operator(const pl_node *node)
{
    if (node->kind == PL_NODE_COMPARE)
        return node->kids[2]->count == 1 && node->kids[2]->kids[0]->kind <= PL_NODE_GT_E;
    if (node->kind == PL_NODE_UNARY_OP)
        return node->kids[1]->kind != PL_NODE_NOT;
    return node->kind == PL_NODE_BIN_OP && node->kids[2]->kind != PL_NODE_MAT_MULT;
}

/* Without a value if the node is neither an operator nor a ufunc. */
static part evaluate_operation(pl_fe *fe, pl_node *node)
{
    pl_val *ufunc = node->kind == PL_NODE_CALL ? called_ufunc(fe, node) : NULL;
    if (ufunc)
        return ufunc_call(fe, node, ufunc);
    if (!is_operator(node))
        return whole(NULL);
    if (node->kind == PL_NODE_COMPARE)
        return binary(fe, node->kids[2]->kids[0]->kind, node->kids[0], node->kids[1]->kids[0]);
    return node->kind == PL_NODE_BIN_OP ? binary(fe, node->kids[2]->kind, node->kids[0], node->kids[1])
                                        : unary(fe, node);
}

static part evaluate(pl_fe *fe, pl_node *node)
{
    const pl_loc *outer = pl_fe_locate(fe, node);
    part result = evaluate_operation(fe, node);
    fe->ir->loc = outer;
    return result.value ? result : whole(pl_fe_eval(fe, node));
}

pl_val *pl_fe_numba_expression(pl_fe *fe, pl_node *node)
{
    return fe->frame->options & PL_OPTION_NUMBA_RULES ? evaluate_operation(fe, node).value : NULL;
}
