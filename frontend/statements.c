/* Statements other than loops. */
#include <string.h>

#include "frontend/internal.h"

void pl_fe_set_slot(pl_fe *fe, int slot, pl_val *value)
{
    const pl_val *declared = fe->frame->function->declared[slot];
    if (declared && declared->kind == PL_VAL_DTYPE && value->kind == PL_VAL_SCALAR)
        value = pl_val_scalar(fe, pl_convert(fe->ir, value->ir, declared->type), false);
    if (value->kind == PL_VAL_TUPLE && !(fe->frame->options & PL_OPTION_LIBRARY))
        value = pl_fe_call_method(fe, value, "__kept__", PL_NO_VALS) ?: value;
    if (!pl_is_variable_cell(fe->frame->slots[slot])) {
        fe->frame->slots[slot] = value;
        return;
    }
    fe->subject = fe->frame->function->names.items[slot];
    pl_fe_cell_set(fe, fe->frame->slots[slot], value);
}

static int starred_position(const pl_node *targets)
{
    for (int k = 0; k < targets->count; k++)
        if (targets->kids[k]->kind == PL_NODE_STARRED)
            return k;
    return -1;
}

/* `first, *rest = value`, where the length is known only at run time: a tuple with an item for each target. */
static pl_val *split_at_star(pl_fe *fe, const pl_node *targets, int star, pl_val *value)
{
    return pl_fe_library(fe, "split_around_star",
                         PL_VALS(value, pl_val_int(fe, star), pl_val_int(fe, targets->count - star - 1)));
}

static void unpack(pl_fe *fe, pl_node *targets, pl_val *value)
{
    int star = starred_position(targets);
    bool is_split = star >= 0 && !pl_is_const(pl_fe_length(fe, value));
    pl_vals items = star < 0 ? pl_fe_unpacked(fe, value, targets->count)
                             : pl_fe_items(fe, is_split ? split_at_star(fe, targets, star, value) : value);
    int spare = items.count - targets->count;
    if (spare < -1)
        PL_TYPE_ERROR(fe, "cannot unpack %s into %d names", pl_val_describe(fe, value), targets->count - 1);
    for (int k = 0; k < targets->count; k++) {
        if (k != star) {
            pl_fe_assign(fe, targets->kids[k], items.items[k > star ? k + spare : k]);
            continue;
        }
        pl_val *rest = pl_val_new(fe, PL_VAL_TUPLE, spare + 1, items.items + k);
        rest->display = !(fe->frame->options & (PL_OPTION_LIBRARY | PL_OPTION_NUMBA_RULES));
        pl_fe_assign(fe, targets->kids[k]->kids[0], is_split ? rest->items[0] : rest);
    }
}

static void assign_shape(pl_fe *fe, pl_node *variable, pl_val *array, pl_val *shape)
{
    const char *name = pl_node_name(variable);
    if (variable->slot < 0 || variable->depth || pl_fe_may_be_shared(fe, variable->slot))
        PL_UNSUPPORTED(fe,
                       "the caller or another variable may share '%s', and would not see its new shape: write %s = "
                       "%s.reshape(...)",
                       name, name, name);
    pl_fe_assign(fe, variable, pl_fe_library(fe, "with_shape", PL_VALS(array, shape)));
}

static pl_val *set_attribute_of_alternative(pl_fe *fe, void *name, pl_val **operands)
{
    pl_fe_set_attribute(fe, operands[0], name, operands[1]);
    return pl_val_new(fe, PL_VAL_NONE, 0, NULL);
}

void pl_fe_set_attribute(pl_fe *fe, pl_val *owner, const char *name, pl_val *value)
{
    owner = pl_val_present_for(fe, owner, name);
    fe->subject = fe->frame->options & PL_OPTION_LIBRARY ? fe->subject : name;
    if (owner->kind == PL_VAL_CHOICE) {
        pl_fe_for_alternatives(fe, PL_VALS(owner, value), set_attribute_of_alternative, (void *)name);
        return;
    }
    if (owner->kind == PL_VAL_STRUCT &&
        pl_fe_call_method(fe, owner, "__set_attribute__", PL_VALS(pl_val_string(fe, name), pl_fe_observe(fe, value))))
        return;
    if (owner->kind == PL_VAL_OBJECT)
        pl_fe_library(fe, "pass_as_instance", PL_VALS(owner, pl_val_string(fe, name)));
    if (owner->kind != PL_VAL_ARRAY || (strcmp(name, "real") != 0 && strcmp(name, "imag") != 0))
        PL_UNSUPPORTED(fe, "cannot assign to the attribute '%s' of %s", name, pl_val_describe(fe, owner));
    pl_fe_copy_into(fe, pl_fe_attribute(fe, owner, name), value);
}

static void assign_attribute(pl_fe *fe, pl_node *target, pl_val *owner, pl_val *value)
{
    const char *name = target->kids[1]->text;
    owner = pl_val_present_for(fe, owner, name);
    if (owner->kind == PL_VAL_ARRAY && !strcmp(name, "shape") && target->kids[0]->kind == PL_NODE_NAME)
        assign_shape(fe, target->kids[0], owner, value);
    else
        pl_fe_set_attribute(fe, owner, name, value);
}

static void set_item(pl_fe *fe, const pl_node *target, pl_val *owner, pl_val *index, pl_val *value)
{
    const pl_loc *outer = pl_fe_locate(fe, target);
    pl_fe_name_subject(fe, target->kids[0]);
    pl_fe_set_item(fe, owner, index, value);
    fe->ir->loc = outer;
}

static void assign_nonlocal(pl_fe *fe, const pl_node *variable, pl_val *value)
{
    const pl_activation *frame = fe->frame;
    for (int depth = 0; depth < variable->depth; depth++)
        frame = frame->lexical;
    fe->subject = pl_node_name(variable);
    pl_fe_cell_set(fe, frame->slots[variable->slot], value);
}

void pl_fe_assign(pl_fe *fe, pl_node *target, pl_val *value)
{
    if (target->kind == PL_NODE_NAME && target->slot >= 0 && !target->depth) {
        if (!pl_fe_rebind_in_place(fe, target->slot, value))
            pl_fe_set_slot(fe, target->slot, value);
    } else if (target->kind == PL_NODE_NAME && target->slot >= 0) {
        assign_nonlocal(fe, target, value);
    } else if (target->kind == PL_NODE_TUPLE || target->kind == PL_NODE_LIST) {
        unpack(fe, target->kids[0], pl_fe_sequence(fe, value));
    } else if (target->kind == PL_NODE_SUBSCRIPT) {
        pl_val *owner = pl_fe_eval(fe, target->kids[0]);
        set_item(fe, target, owner, pl_fe_eval_operand(fe, target->kids[1]), value);
    } else if (target->kind == PL_NODE_ATTRIBUTE) {
        assign_attribute(fe, target, pl_fe_eval(fe, target->kids[0]), value);
    } else {
        PL_UNSUPPORTED(fe, "cannot assign to a name outside this function: return the value instead");
    }
}

static void update_selection(pl_fe *fe, const pl_node *target, pl_val *owner, pl_val *selection, pl_node_kind op,
                             pl_val *operand)
{
    pl_fe_name_subject(fe, target->kids[0]);
    pl_fe_library(fe, "update_selection", PL_VALS(owner, selection, pl_val_string(fe, pl_nodes[op].fields), operand));
}

static void update_item(pl_fe *fe, pl_node *node)
{
    pl_node *target = node->kids[0];
    pl_val *owner = pl_fe_eval(fe, target->kids[0]), *index = pl_fe_eval_operand(fe, target->kids[1]);
    pl_node_kind op = node->kids[2]->kind;
    pl_val *selection = fe->parallel && pl_accumulates(op) ? pl_fe_selection(fe, owner, index) : NULL;
    if (selection) {
        update_selection(fe, target, owner, selection, op, pl_fe_eval(fe, node->kids[1]));
        return;
    }
    pl_fe_name_subject(fe, target->kids[0]);
    pl_val *old = pl_fe_get_item(fe, owner, index);
    pl_val *operand = pl_fe_eval(fe, node->kids[1]);
    pl_fe_name_subject(fe, target->kids[0]);
    pl_val *updated = pl_fe_in_place(fe, op, old, operand);
    bool shares_memory =
        owner->kind == PL_VAL_ARRAY ? old->ir == owner->ir : !pl_fe_special_method(fe, owner, "__setitem__");
    if (updated == old && old->kind == PL_VAL_ARRAY && shares_memory)
        return;
    bool outer = fe->accumulating;
    fe->accumulating = pl_accumulates(op);
    set_item(fe, target, owner, index, updated);
    fe->accumulating = outer;
}

static void update(pl_fe *fe, pl_node *node)
{
    pl_node *target = node->kids[0];
    if (target->kind == PL_NODE_SUBSCRIPT) {
        update_item(fe, node);
        return;
    }
    pl_val *owner = target->kind == PL_NODE_ATTRIBUTE ? pl_fe_eval(fe, target->kids[0]) : NULL;
    pl_val *old = owner ? pl_fe_attribute(fe, owner, target->kids[1]->text) : pl_fe_eval_lazily(fe, target);
    pl_val *operand = pl_fe_eval_lazily(fe, node->kids[1]);
    pl_fe_name_subject(fe, target);
    pl_val *updated = pl_fe_in_place(fe, node->kids[2]->kind, old, operand);
    if (updated == old && old->kind != PL_VAL_SCALAR && !pl_is_textual(old))
        return;
    bool outer = fe->accumulating;
    fe->accumulating |= (owner || target->depth) && pl_accumulates(node->kids[2]->kind);
    if (owner)
        assign_attribute(fe, target, owner, updated);
    else
        pl_fe_assign(fe, target, updated);
    fe->accumulating = outer;
}

static pl_val *run_if_arm(pl_fe *fe, void *data, bool taken)
{
    pl_fe_run(fe, ((pl_node *)data)->kids[taken ? 1 : 2]);
    return NULL;
}

static _Noreturn void run_raise(pl_fe *fe, pl_node *node)
{
    pl_val *exception = node->kids[0] ? pl_fe_eval(fe, node->kids[0]) : fe->frame->handling;
    if (exception && pl_is_caught_exception(exception))
        pl_fe_raise_again(fe, exception);
    if (exception && exception->kind == PL_VAL_OBJECT && exception->object.kind == PL_OBJECT_DEFERRED)
        exception = pl_fe_apply(fe, exception, PL_NO_VALS);
    if (!exception || exception->kind != PL_VAL_DEFERRED)
        PL_TYPE_ERROR(fe, "raise needs an exception, such as ValueError(\"text\")");
    pl_fe_raise(fe, exception);
}

static pl_val *run_assert_arm(pl_fe *fe, void *data, bool holds)
{
    pl_node *message = ((pl_node *)data)->kids[1];
    if (holds)
        return NULL;
    pl_val *text = message ? pl_fe_eval(fe, message) : NULL;
    pl_fe_raise(fe, pl_fe_library(fe, "assertion_error", text != NULL, &text));
}

static void run_delete(pl_fe *fe, pl_node *target)
{
    if (target->kind == PL_NODE_NAME) {
        pl_fe_assign(fe, target, pl_val_new(fe, PL_VAL_UNBOUND, 0, NULL));
    } else if (target->kind == PL_NODE_SUBSCRIPT) {
        pl_val *owner = pl_fe_eval(fe, target->kids[0]);
        pl_fe_library(fe, "delete_item", PL_VALS(owner, pl_fe_eval(fe, target->kids[1])));
    } else if (target->kind == PL_NODE_SEQUENCE || target->kind == PL_NODE_TUPLE) {
        for (int k = 0; k < target->count; k++)
            run_delete(fe, target->kids[k]);
    } else {
        PL_UNSUPPORTED(fe, "del works on names, and on items of lists and dicts");
    }
}

static bool same_syntax(const pl_node *a, const pl_node *b)
{
    if (!a || !b || a->kind != b->kind || a->count != b->count || a->function || b->function)
        return a == b;
    for (int k = 0; k < a->count; k++)
        if (!same_syntax(a->kids[k], b->kids[k]))
            return false;
    return a->text && b->text ? !strcmp(a->text, b->text) : true;
}

/* a[k] = np.maximum(a[k], x) */
static bool spells_out_an_extreme(const pl_node *target, const pl_node *value)
{
    if (target->kind != PL_NODE_SUBSCRIPT || value->kind != PL_NODE_CALL || value->kids[1]->count != 2)
        return false;
    const char *name = value->kids[0]->kind == PL_NODE_ATTRIBUTE ? value->kids[0]->kids[1]->text : "";
    return (!strcmp(name, "minimum") || !strcmp(name, "maximum")) &&
           (same_syntax(target, value->kids[1]->kids[0]) || same_syntax(target, value->kids[1]->kids[1]));
}

/* a[k] = a[k] + x. Constants are not compared, since a wrong yes costs only speed. */
static bool spells_out_an_update(const pl_node *target, const pl_node *value)
{
    return target->kind == PL_NODE_SUBSCRIPT && value->kind == PL_NODE_BIN_OP && pl_accumulates(value->kids[2]->kind) &&
           (same_syntax(target, value->kids[0]) || same_syntax(target, value->kids[1]));
}

static bool is_plain_lookup(const pl_node *node)
{
    for (int k = 0; node && k < node->count; k++)
        if (!is_plain_lookup(node->kids[k]))
            return false;
    return !node || (node->kind != PL_NODE_CALL && !node->function);
}

static bool same_constants(const pl_node *a, const pl_node *b)
{
    for (int k = 0; a && k < a->count; k++)
        if (!same_constants(a->kids[k], b->kids[k]))
            return false;
    return !a || a->object == b->object;
}

static bool is_same_lookup(const pl_node *a, const pl_node *b)
{
    return same_syntax(a, b) && same_constants(a, b) && is_plain_lookup(a);
}

/* In a parallel loop, a[picks] = a[picks] + x is done as a[picks] += x is, so that it accumulates. Returns whether the
 * statement was of that form, and so has been run. */
static bool assign_as_update(pl_fe *fe, pl_node *target, pl_node *value)
{
    pl_node_kind op = value->kids[2]->kind;
    int side = !is_same_lookup(target, value->kids[0]);
    if (side && (op == PL_NODE_SUB || op == PL_NODE_DIV || !is_same_lookup(target, value->kids[1])))
        return false;
    if (!is_plain_lookup(value)) /* a call might change the array between the read and the write */
        return false;
    pl_val *owner = pl_fe_eval(fe, target->kids[0]), *index = pl_fe_eval_operand(fe, target->kids[1]);
    pl_val *selection = pl_fe_selection(fe, owner, index);
    if (!selection)
        return false;
    pl_val *operand = pl_val_present(fe, pl_fe_eval(fe, value->kids[!side]));
    if ((operand->kind != PL_VAL_SCALAR && operand->kind != PL_VAL_ARRAY) ||
        !pl_casts_within_kind(pl_fe_operation_type(fe, op, owner, operand, true)->type, owner->type))
        return false;
    update_selection(fe, target, owner, selection, op, operand);
    return true;
}

static void run_assign(pl_fe *fe, pl_node *node)
{
    pl_node *targets = node->kids[0];
    if (fe->parallel && node->kind == PL_NODE_ASSIGN && targets->count == 1 &&
        spells_out_an_update(targets->kids[0], node->kids[1]) && assign_as_update(fe, targets->kids[0], node->kids[1]))
        return;
    bool to_a_name = node->kind == PL_NODE_ASSIGN && targets->count == 1 && targets->kids[0]->kind == PL_NODE_NAME;
    pl_val *value = node->kids[1] ? (to_a_name ? pl_fe_eval_lazily : pl_fe_eval)(fe, node->kids[1]) : NULL;
    bool outer = fe->accumulating;
    for (int k = 0; value && k < (node->kind == PL_NODE_ASSIGN ? targets->count : 1); k++) {
        pl_node *target = node->kind == PL_NODE_ASSIGN ? targets->kids[k] : targets;
        fe->accumulating =
            outer || spells_out_an_update(target, node->kids[1]) || spells_out_an_extreme(target, node->kids[1]);
        pl_fe_assign(fe, target, value);
    }
    fe->accumulating = outer;
}

static void define(pl_fe *fe, pl_node *node)
{
    int next = 0;
    pl_val *open;
    pl_vals decorators = pl_fe_eval_items(fe, node->kids[3], false, &next, &open);
    pl_val *function = pl_fe_closure(fe, node);
    for (int k = decorators.count - 1; k >= 0; k--)
        function = pl_fe_apply_here(fe, node->kids[3]->kids[k], decorators.items[k], 1, &function);
    pl_fe_set_slot(fe, node->slot, function);
}

static _Noreturn void leave(pl_fe *fe, pl_merge *merge, pl_val *value)
{
    pl_fe_run_finally_clauses(fe, value ? NULL : fe->frame->loop);
    pl_merge_edge(fe, merge, value ? pl_fe_seal(fe, value, PL_SEAL_TO_RETURN) : NULL);
    pl_fe_stop(fe);
}

static void run_statement(pl_fe *fe, pl_node *node)
{
    switch (node->kind) {
    case PL_NODE_ASSIGN:
    case PL_NODE_ANN_ASSIGN:
        run_assign(fe, node);
        return;
    case PL_NODE_MOVE:
        pl_fe_assign(fe, node->kids[0], pl_fe_variable(fe, node->kids[1]));
        return;
    case PL_NODE_AUG_ASSIGN:
        update(fe, node);
        return;
    case PL_NODE_EXPR:
        if (node->kids[0]->kind != PL_NODE_CONSTANT)
            pl_fe_eval(fe, node->kids[0]);
        return;
    case PL_NODE_IF:
        pl_fe_branch(fe, pl_fe_test(fe, node->kids[0]), run_if_arm, node, node->live_after);
        return;
    case PL_NODE_ASSERT:
        pl_fe_branch(fe, pl_fe_test(fe, node->kids[0]), run_assert_arm, node, NULL);
        return;
    case PL_NODE_FOR:
    case PL_NODE_WHILE:
        pl_fe_loop(fe, node);
        return;
    case PL_NODE_RETURN:
        leave(fe, fe->frame->returns,
              node->kids[0] ? pl_fe_eval_lazily(fe, node->kids[0]) : pl_val_new(fe, PL_VAL_NONE, 0, NULL));
    case PL_NODE_BREAK:
        leave(fe, fe->frame->loop->breaks, NULL);
    case PL_NODE_CONTINUE:
        leave(fe, fe->frame->loop->continues, NULL);
    case PL_NODE_RAISE:
        run_raise(fe, node);
    case PL_NODE_DELETE:
        run_delete(fe, node->kids[0]);
        return;
    case PL_NODE_FUNCTION:
        define(fe, node);
        return;
    case PL_NODE_COLLECT:
        pl_fe_collect(fe, node);
        return;
    case PL_NODE_TRY:
        pl_fe_run_try(fe, node);
        return;
    case PL_NODE_PASS:
    case PL_NODE_NONLOCAL:
        return;
    default:
        pl_fe_refuse_syntax(fe, node);
    }
}

void pl_fe_run(pl_fe *fe, pl_node *statements)
{
    if (statements->kind == PL_NODE_SEQUENCE) {
        for (int k = 0; k < statements->count; k++)
            pl_fe_run(fe, statements->kids[k]);
        return;
    }
    const pl_loc *outer = pl_fe_locate(fe, statements);
    run_statement(fe, statements);
    fe->ir->loc = outer;
}
