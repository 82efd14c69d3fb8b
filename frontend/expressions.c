/* Expressions. */
#include <string.h>

#include "frontend/internal.h"

enum { MAX_STEPS = 1500000, MAX_VALUES = 150000 };

const pl_loc *pl_fe_locate(pl_fe *fe, const pl_node *node)
{
    const pl_loc *outer = fe->ir->loc;
    pl_loc here = {fe->frame->function->source, node->line, node->column, fe->frame->call};
    fe->ir->loc = pl_copy(fe->cx, &here, sizeof here);
    pl_guard_stack(fe->cx);
    if (++fe->steps > MAX_STEPS || fe->ir->next_id > MAX_VALUES)
        PL_UNSUPPORTED(fe, "the function grows too large once its helpers are inlined: split it");
    return outer;
}

void pl_fe_refuse_syntax(pl_fe *fe, const pl_node *node)
{
    static const char *const advice[][2] = {
        {"TryStar", "'except*' is not supported: use except"},
        {"With",
         "'with' is supported for objmode, contextlib.suppress, an np.errstate that ignores or warns, and your own "
         "classes: open this context outside the function"},
        {"Global",
         "compiled code cannot assign to a global name: keep the value in an array or an object, or return it"},
        {"Yield", "'yield' must be a statement of its own, or the whole value of an assignment"},
        {"Class", "a class cannot be defined in a compiled function: define it outside"},
    };
    const char *name = node->text ? node->text : pl_nodes[node->kind].name;
    for (int k = 0; k < PL_COUNT(advice); k++)
        if (!strncmp(name, advice[k][0], strlen(advice[k][0])))
            PL_UNSUPPORTED(fe, "%s", advice[k][1]);
    PL_UNSUPPORTED(fe, "this syntax (%s) is not supported", name);
}

void pl_fe_name_subject(pl_fe *fe, const pl_node *node)
{
    while (node->kind == PL_NODE_SUBSCRIPT || node->kind == PL_NODE_ATTRIBUTE)
        node = node->kids[0];
    if (!(fe->frame->options & PL_OPTION_LIBRARY))
        fe->subject = node->kind == PL_NODE_NAME ? pl_node_name(node) : NULL;
}

pl_val *pl_fe_variable(pl_fe *fe, const pl_node *name)
{
    const pl_activation *frame = fe->frame;
    for (int depth = 0; depth < name->depth; depth++)
        frame = frame->lexical;
    pl_val *v = frame->slots[name->slot];
    if (pl_is_variable_cell(v)) {
        const char *subject = fe->subject;
        fe->subject = pl_node_name(name);
        v = pl_fe_cell_get(fe, v);
        fe->subject = subject;
    }
    if (v->kind != PL_VAL_CONFLICT)
        return v;
    pl_fe_try_long_tuples(fe, v->items[0], v->items[1]);
    PL_TYPE_ERROR(fe, "'%s' is %s: give it one type, or use two names", pl_node_name(name), pl_val_describe(fe, v));
}

static pl_val *eval_name(pl_fe *fe, const pl_node *node)
{
    const char *name = pl_node_name(node);
    if (node->slot < 0) {
        pl_handle found = fe->host->find(fe->host, fe->cx, PL_FIND_GLOBAL, fe->frame->function->handle, name);
        if (!found)
            PL_TYPE_ERROR(fe, "name '%s' is not defined", name);
        return pl_fe_constant(fe, found);
    }
    pl_val *v = pl_fe_variable(fe, node);
    if (v->kind != PL_VAL_UNBOUND && v->kind != PL_VAL_MAYBE)
        return v;
    const char *message =
        pl_format(fe->cx, "cannot access local variable '%s' where it is not associated with a value", name);
    if (v->kind == PL_VAL_UNBOUND) {
        PL_PUSH(fe->cx, fe->unset_reads, v);
        pl_fe_raise_builtin(fe, "UnboundLocalError", message);
    }
    if (fe->parallel && fe->parallel->memo)
        message = pl_format(
            fe->cx, "%s; to carry a value between the iterations of a prange, assign it before the loop", message);
    pl_fe_check(fe, v->ir, "UnboundLocalError", message, PL_NO_VALS);
    return v->items[0];
}

static pl_val *eval_constant(pl_fe *fe, const pl_node *node)
{
    return pl_fe_constant(fe, node->object);
}

pl_vals pl_fe_eval_items(pl_fe *fe, pl_node *sequence, bool lists_as_tuples, int *next, pl_val **open)
{
    pl_vals values = {0};
    for (*open = NULL; *next < sequence->count;) {
        pl_node *node = sequence->kids[(*next)++];
        if (node->kind != PL_NODE_STARRED) {
            PL_PUSH(fe->cx, values, lists_as_tuples ? pl_fe_eval_operand(fe, node) : pl_fe_eval(fe, node));
            continue;
        }
        const pl_loc *outer = pl_fe_locate(fe, node);
        pl_val *starred = pl_fe_sequence(fe, pl_fe_eval_operand(fe, node->kids[0]));
        *open = pl_is_const(pl_fe_length(fe, starred)) ? NULL : starred;
        pl_vals items = *open ? (pl_vals){0} : pl_fe_items(fe, starred);
        fe->ir->loc = outer;
        for (int item = 0; item < items.count; item++)
            PL_PUSH(fe->cx, values, items.items[item]);
        if (*open)
            break;
    }
    return values;
}

static void append_all(pl_fe *fe, pl_val *list, pl_vals items)
{
    pl_val tuple = {.kind = PL_VAL_TUPLE, .count = items.count, .items = items.items};
    if (pl_fe_is_table(&tuple)) {
        pl_fe_library(fe, "list_extend", PL_VALS(list, pl_val_new(fe, PL_VAL_TUPLE, items.count, items.items)));
        return;
    }
    for (int k = 0; k < items.count; k++)
        pl_fe_list_append(fe, list, items.items[k]);
}

/* `as_operand`: a list that is only read may be a tuple. */
static pl_val *eval_display(pl_fe *fe, pl_node *node, bool as_operand)
{
    int next = 0;
    pl_val *open;
    pl_vals items = pl_fe_eval_items(fe, node->kids[0], as_operand, &next, &open);
    if (!open && (as_operand || node->kind == PL_NODE_TUPLE)) {
        pl_val *tuple = pl_val_new(fe, PL_VAL_TUPLE, items.count, items.items);
        tuple->display = as_operand;
        return tuple;
    }
    pl_val *list = pl_fe_new_list(fe, node);
    for (append_all(fe, list, items); open; append_all(fe, list, items)) {
        pl_fe_apply_here(fe, node->kids[0]->kids[next - 1], pl_fe_find_library(fe, "list_extend"), PL_VALS(list, open));
        items = pl_fe_eval_items(fe, node->kids[0], false, &next, &open);
    }
    return node->kind == PL_NODE_TUPLE ? pl_fe_new_struct(fe, "LongTuple", 1, &list) : list;
}

pl_val *pl_fe_eval_operand(pl_fe *fe, pl_node *node)
{
    return node->kind == PL_NODE_LIST ? eval_display(fe, node, true) : pl_fe_eval(fe, node);
}

static pl_val *truth_of_alternative(pl_fe *fe, __attribute__((unused)) void *data, pl_val **v)
{
    return pl_val_scalar(fe, pl_fe_truth(fe, *v), true);
}

pl_value *pl_fe_truth(pl_fe *fe, pl_val *v)
{
    pl_ir *ir = fe->ir;
    switch (v->kind) {
    case PL_VAL_SCALAR:
        return v->cases.count ? pl_fe_checked_cast(fe, v, PL_BOOL) : pl_convert(ir, v->ir, PL_BOOL);
    case PL_VAL_NONE:
        return pl_bool(ir, false);
    case PL_VAL_OPTIONAL:
    case PL_VAL_ARRAY:
    case PL_VAL_STRING:
    case PL_VAL_STRUCT:
    case PL_VAL_DEFERRED:
        return pl_fe_truth(fe, pl_fe_library(fe, "truth", 1, &v));
    case PL_VAL_CHOICE:
        return pl_fe_for_alternatives(fe, 1, &v, truth_of_alternative, NULL)->ir;
    case PL_VAL_TUPLE:
    case PL_VAL_LIST:
    case PL_VAL_RANGE:
        if (pl_fe_special_method(fe, v, "__bool__"))
            return pl_fe_truth(fe, pl_fe_call_method(fe, v, "__bool__", PL_NO_VALS));
        return pl_convert(ir, pl_fe_length(fe, v), PL_BOOL);
    default:
        return pl_bool(ir, true);
    }
}

/* What remains of `a and b and c` or of `a < b < c`, from one position on. */
typedef struct {
    pl_node *node;
    int position;
    pl_val *last, *outcome;
    bool truth_only;
} chain;

static pl_val *continue_chain(pl_fe *fe, chain c);

static pl_val *chain_arm(pl_fe *fe, void *data, bool holds)
{
    chain *c = data;
    bool stops_when = c->node->kind == PL_NODE_BOOL_OP && c->node->kids[1]->kind == PL_NODE_OR;
    if (holds != stops_when)
        return continue_chain(fe, *c);
    if (c->outcome->kind == PL_VAL_SCALAR && c->outcome->type == PL_BOOL && !c->outcome->cases.count)
        return pl_val_scalar(fe, pl_bool(fe->ir, holds), c->outcome->weak);
    return holds && c->outcome->kind == PL_VAL_OPTIONAL ? c->outcome->items[0] : c->outcome;
}

static pl_val *continue_chain(pl_fe *fe, chain c)
{
    pl_node *operands = c.node->kids[c.node->kind == PL_NODE_COMPARE], *operand = operands->kids[c.position];
    if (c.node->kind == PL_NODE_COMPARE) {
        pl_node_kind op = c.node->kids[2]->kids[c.position]->kind;
        pl_val *right =
            op == PL_NODE_IN || op == PL_NODE_NOT_IN ? pl_fe_eval_operand(fe, operand) : pl_fe_eval(fe, operand);
        c.outcome = pl_fe_binary(fe, op, c.last, right);
        c.last = right;
    } else {
        c.outcome = c.truth_only ? pl_val_scalar(fe, pl_fe_test(fe, operand), true) : pl_fe_eval(fe, operand);
    }
    if (++c.position == operands->count)
        return c.outcome;
    return pl_fe_branch(fe, pl_fe_truth(fe, c.outcome), chain_arm, &c, NULL);
}

/* Only the truth of a condition matters, so its operands need no common type. */
pl_value *pl_fe_test(pl_fe *fe, pl_node *node)
{
    if (node->kind == PL_NODE_BOOL_OP)
        return continue_chain(fe, (chain){.node = node, .truth_only = true})->ir;
    return pl_fe_truth(fe, pl_fe_eval(fe, node));
}

static pl_val *conditional_arm(pl_fe *fe, void *data, bool taken)
{
    return pl_fe_eval_lazily(fe, ((pl_node *)data)->kids[taken ? 1 : 2]);
}

static pl_val *eval_optional(pl_fe *fe, pl_node *node)
{
    return node ? pl_fe_eval(fe, node) : pl_val_new(fe, PL_VAL_NONE, 0, NULL);
}

static pl_val *eval_parts(pl_fe *fe, pl_node *node, pl_val_kind kind)
{
    pl_val *v = pl_val_new(fe, kind, node->count, NULL);
    for (int k = 0; k < node->count; k++)
        v->items[k] = eval_optional(fe, node->kids[k]);
    return v;
}

static pl_val *eval_subscript(pl_fe *fe, pl_node *node)
{
    pl_val *owner = pl_fe_eval(fe, node->kids[0]), *index = pl_fe_eval_operand(fe, node->kids[1]);
    pl_fe_name_subject(fe, node->kids[0]);
    return pl_fe_get_item(fe, owner, index);
}

static pl_val *eval_node(pl_fe *fe, pl_node *node)
{
    pl_val *v = pl_fe_numba_expression(fe, node);
    if (v)
        return v;
    switch (node->kind) {
    case PL_NODE_NAME:
        return eval_name(fe, node);
    case PL_NODE_CONSTANT:
        return eval_constant(fe, node->kids[0]);
    case PL_NODE_OBJECT:
        return eval_constant(fe, node);
    case PL_NODE_BIN_OP:
        v = pl_fe_eval_lazily(fe, node->kids[0]);
        return pl_fe_binary(fe, node->kids[2]->kind, v, pl_fe_eval_lazily(fe, node->kids[1]));
    case PL_NODE_UNARY_OP:
        if (node->kids[1]->kind == PL_NODE_NOT)
            return pl_val_scalar(fe, pl_not(fe->ir, pl_fe_test(fe, node->kids[0])), true);
        return pl_fe_unary(fe, node->kids[1]->kind, pl_fe_eval_lazily(fe, node->kids[0]));
    case PL_NODE_BOOL_OP:
        return continue_chain(fe, (chain){.node = node});
    case PL_NODE_COMPARE:
        return continue_chain(fe, (chain){.node = node, .last = pl_fe_eval(fe, node->kids[0])});
    case PL_NODE_IF_EXP:
        return pl_fe_branch(fe, pl_fe_test(fe, node->kids[0]), conditional_arm, node, NULL);
    case PL_NODE_CALL:
        return pl_fe_eval_call(fe, node);
    case PL_NODE_ATTRIBUTE:
        return pl_fe_attribute(fe, pl_fe_eval(fe, node->kids[0]), node->kids[1]->text);
    case PL_NODE_SUBSCRIPT:
        return eval_subscript(fe, node);
    case PL_NODE_TUPLE:
    case PL_NODE_LIST:
        return eval_display(fe, node, false);
    case PL_NODE_SLICE:
        return eval_parts(fe, node, PL_VAL_SLICE);
    case PL_NODE_LAMBDA:
    case PL_NODE_FUNCTION: /* the host writes a generator expression with one */
        return pl_fe_closure(fe, node);
    case PL_NODE_LIST_COMP:
    case PL_NODE_GENERATOR:
        return pl_fe_comprehension(fe, node);
    case PL_NODE_NAMED:
        v = pl_fe_eval(fe, node->kids[1]);
        pl_fe_assign(fe, node->kids[0], v);
        return v;
    case PL_NODE_JOINED:
        v = eval_parts(fe, node->kids[0], PL_VAL_TUPLE);
        return pl_fe_library(fe, "join_text", v->count, v->items);
    case PL_NODE_FORMATTED:
        v = eval_parts(fe, node, PL_VAL_TUPLE);
        return pl_fe_library(fe, "format_field", v->count, v->items);
    default:
        pl_fe_refuse_syntax(fe, node);
    }
}

pl_val *pl_fe_eval_lazily(pl_fe *fe, pl_node *node)
{
    const pl_loc *outer = pl_fe_locate(fe, node);
    pl_val *v = eval_node(fe, node);
    fe->ir->loc = outer;
    /* Only exact arithmetic knows Python ints above the signed range. Elsewhere such a constant wraps. */
    bool unsigned_constant = v->kind == PL_VAL_SCALAR && v->weak && v->type == PL_U64 && pl_is_const(v->ir) &&
                             (node->kind == PL_NODE_CONSTANT || (node->kind == PL_NODE_NAME && node->slot < 0) ||
                              node->kind == PL_NODE_ATTRIBUTE);
    return unsigned_constant && !fe->frame->exact ? pl_val_scalar(fe, v->ir, false) : v;
}

pl_val *pl_fe_eval(pl_fe *fe, pl_node *node)
{
    pl_val *v = pl_fe_eval_lazily(fe, node);
    return fe->frame->exact ? pl_fe_observe(fe, v) : v;
}
