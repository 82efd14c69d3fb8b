/* `total = total + row` in a prange makes a new array in each iteration, and so depends on the one before. If
 * nothing else in the loop sees `total`, updating a copy in place gives the same result, and is an accumulation. */
#include <string.h>

#include "frontend/internal.h"

static bool is_name(const pl_node *node, int slot)
{
    return node->kind == PL_NODE_NAME && node->slot == slot && !node->depth;
}

static bool mentions(const pl_node *node, int slot)
{
    for (int k = 0; node && !node->function && k < node->count; k++)
        if (mentions(node->kids[k], slot))
            return true;
    return node && is_name(node, slot);
}

/* The two operands of an operator, of np.minimum or of np.maximum; else NULL. */
static pl_node *const *operands_of(const pl_node *node, int slot)
{
    if (node->kind != PL_NODE_CALL)
        return node->kind == PL_NODE_BIN_OP ? node->kids : NULL;
    const char *name = node->kids[0]->kind == PL_NODE_ATTRIBUTE ? node->kids[0]->kids[1]->text : "";
    bool plain = node->kids[1]->count == 2 && !node->kids[2]->count && !mentions(node->kids[0], slot);
    return plain && (!strcmp(name, "minimum") || !strcmp(name, "maximum")) ? node->kids[1]->kids : NULL;
}

static bool is_only_an_operand(const pl_node *node, int slot)
{
    pl_node *const *operands = operands_of(node, slot);
    if (operands)
        return is_only_an_operand(operands[0], slot) && is_only_an_operand(operands[1], slot);
    return is_name(node, slot) || !mentions(node, slot);
}

static bool is_only_rebound(const pl_node *node, int slot)
{
    if (!node || node->function)
        return true;
    if (node->kind == PL_NODE_ASSIGN && node->kids[0]->count == 1 && is_name(node->kids[0]->kids[0], slot))
        return operands_of(node->kids[1], slot) && is_only_an_operand(node->kids[1], slot);
    for (int k = 0; k < node->count; k++)
        if (!is_only_rebound(node->kids[k], slot))
            return false;
    return !is_name(node, slot);
}

static bool is_captured(const pl_function *function, int slot)
{
    for (int k = 0; k < function->captured.count; k++)
        if (function->captured.items[k] == slot)
            return true;
    return false;
}

void pl_fe_start_rebinding(pl_fe *fe, const pl_node *loop, pl_memo *memo)
{
    pl_activation *frame = fe->frame;
    int count = frame->function->names.count;
    if (!memo->in_place) {
        memo->in_place = PL_NEW(fe->cx, bool, count);
        for (int slot = 0; slot < count; slot++)
            memo->in_place[slot] = frame->slots[slot]->kind == PL_VAL_ARRAY && pl_bit(loop->assigned, slot) &&
                                   pl_bit(loop->live_head, slot) && !is_captured(frame->function, slot) &&
                                   !mentions(loop->kids[3], slot) && is_only_rebound(loop->kids[1], slot);
    }
    for (int slot = 0; slot < count; slot++) {
        memo->in_place[slot] &= frame->slots[slot]->kind == PL_VAL_ARRAY;
        if (memo->in_place[slot])
            frame->slots[slot] = pl_fe_library(fe, "array_copy", 1, &frame->slots[slot]);
    }
    frame->in_place = memo->in_place;
}

static bool has_type_and_shape_of(const pl_val *value, const pl_val *array)
{
    if (value->kind != PL_VAL_ARRAY || value->type != array->type || value->count != array->count)
        return false;
    for (int axis = 0; axis < array->count; axis++)
        if (value->axes[axis].extent != array->axes[axis].extent)
            return false;
    return true;
}

bool pl_fe_rebind_in_place(pl_fe *fe, int slot, pl_val *value)
{
    bool *in_place = fe->frame->in_place;
    if (!in_place || !in_place[slot])
        return false;
    in_place[slot] = has_type_and_shape_of(value, fe->frame->slots[slot]);
    if (in_place[slot])
        pl_fe_copy_into(fe, fe->frame->slots[slot], value);
    fe->again |= !in_place[slot];
    return in_place[slot];
}
