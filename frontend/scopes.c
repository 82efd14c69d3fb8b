/* Gives every local name a slot, as Python's scoping rules do, and writes comprehensions as loops. */
#include <string.h>

#include "frontend/internal.h"

const pl_node_info pl_nodes[PL_NODE_COUNT] = {
#define PL_NODE(id, name, fields) {name, fields},
#include "frontend/nodes.def"
#undef PL_NODE
};

/* The names that a function or a comprehension binds. A comprehension keeps its slots in the function's frame. */
typedef struct scope {
    pl_function *function;
    pl_ints slots;
    struct scope *outer;
} scope;

static int find_slot(const scope *s, const char *name)
{
    for (int k = 0; k < s->slots.count; k++) {
        const char *known = s->function->names.items[s->slots.items[k]];
        if (known[0] == name[0] && !strcmp(known, name))
            return s->slots.items[k];
    }
    return -1;
}

static int declare(pl_fe *fe, scope *s, const char *name)
{
    int slot = find_slot(s, name);
    if (slot < 0) {
        slot = s->function->names.count;
        PL_PUSH(fe->cx, s->function->names, name);
        PL_PUSH(fe->cx, s->slots, slot);
    }
    return slot;
}

static bool is_nonlocal(const pl_function *function, const char *name)
{
    for (int k = 0; k < function->nonlocals.count; k++)
        if (!strcmp(function->nonlocals.items[k], name))
            return true;
    return false;
}

static void declare_target(pl_fe *fe, scope *s, const pl_node *target)
{
    pl_node_kind kind = target->kind;
    if (kind == PL_NODE_NAME && !is_nonlocal(s->function, pl_node_name(target)))
        declare(fe, s, pl_node_name(target));
    else if (kind == PL_NODE_SEQUENCE || kind == PL_NODE_TUPLE || kind == PL_NODE_LIST || kind == PL_NODE_STARRED)
        for (int k = 0; k < target->count; k++)
            declare_target(fe, s, target->kids[k]);
}

static void declare_locals(pl_fe *fe, scope *s, pl_node *node)
{
    if (!node || node->kind == PL_NODE_LAMBDA)
        return;
    pl_guard_stack(fe->cx);
    if (node->kind == PL_NODE_FUNCTION) {
        node->slot = declare(fe, s, node->kids[2]->text);
        return;
    }
    for (int k = 0; node->kind == PL_NODE_NONLOCAL && k < node->kids[0]->count; k++)
        PL_PUSH(fe->cx, s->function->nonlocals, node->kids[0]->kids[k]->text);
    if (node->kind == PL_NODE_HANDLER && node->kids[1])
        node->slot = declare(fe, s, node->kids[1]->text);
    else if (node->kind == PL_NODE_FOR)
        declare_target(fe, s, node->kids[3]);
    else if ((node->kind >= PL_NODE_DELETE && node->kind <= PL_NODE_ANN_ASSIGN) || node->kind == PL_NODE_NAMED)
        declare_target(fe, s, node->kids[0]);
    for (int k = 0; k < node->count; k++)
        declare_locals(fe, s, node->kids[k]);
}

static void resolve_name(pl_fe *fe, const scope *s, pl_node *name)
{
    pl_function *user = s->function;
    for (name->depth = 0; s && (name->slot = find_slot(s, pl_node_name(name))) < 0; s = s->outer)
        name->depth += s->outer && s->outer->function != s->function;
    if (!s || !name->depth)
        return;
    PL_PUSH(fe->cx, s->function->captured, name->slot);
    if (is_nonlocal(user, pl_node_name(name)))
        PL_PUSH(fe->cx, s->function->in_cells, name->slot);
    for (; user != s->function; user = user->outer)
        PL_PUSH(fe->cx, user->captures, (pl_variable){s->function, name->slot});
}

static pl_node *make_node(pl_fe *fe, pl_node_kind kind, const pl_node *at, int count, pl_node *const *kids)
{
    pl_node *node = PL_NEW(fe->cx, pl_node, 1);
    *node = (pl_node){.kind = kind, .line = at->line, .column = at->column, .count = count};
    node->kids = pl_copy(fe->cx, kids, sizeof *kids * (size_t)count);
    return node;
}

static void resolve(pl_fe *fe, scope *s, pl_node *node);

static void expand_comprehension(pl_fe *fe, scope *outer, pl_node *node)
{
    scope inner = {.function = outer->function, .outer = outer};
    pl_node *clauses = node->kids[1], *nothing = make_node(fe, PL_NODE_SEQUENCE, node, 0, NULL);
    for (int k = 0; k < clauses->count; k++) {
        pl_node **clause = clauses->kids[k]->kids;
        resolve(fe, &inner, clause[0]);
        declare_target(fe, &inner, clause[1]);
        resolve(fe, &inner, clause[1]);
        resolve(fe, &inner, clause[2]);
    }
    resolve(fe, &inner, node->kids[0]);
    pl_node *body = make_node(fe, PL_NODE_COLLECT, node, 1, node->kids);
    node->slot = body->slot = declare(fe, &inner, "<items>");
    for (int k = clauses->count - 1; k >= 0; k--) {
        pl_node **clause = clauses->kids[k]->kids;
        for (int test = clause[2]->count - 1; test >= 0; test--)
            body = make_node(fe, PL_NODE_IF, node, 3, (pl_node *[]){clause[2]->kids[test], body, nothing});
        body = make_node(fe, PL_NODE_FOR, node, 4, (pl_node *[]){clause[0], body, nothing, clause[1]});
    }
    node->expansion = body;
}

static void declare_parameters(pl_fe *fe, scope *s, const pl_node *arguments)
{
    pl_function *function = s->function;
    for (int group = 0; group < 3; group++)
        for (int k = 0; k < arguments->kids[group]->count; k++)
            declare(fe, s, pl_node_name(arguments->kids[group]->kids[k]));
    function->positional_only = arguments->kids[0]->count;
    function->positional = function->positional_only + arguments->kids[1]->count;
    function->keyword_only = arguments->kids[2]->count;
    function->variadic = arguments->kids[3] != NULL;
    if (function->variadic)
        declare(fe, s, pl_node_name(arguments->kids[3]));
    function->takes_keywords = arguments->kids[4] != NULL;
    if (function->takes_keywords)
        declare(fe, s, pl_node_name(arguments->kids[4]));
}

static void analyse(pl_fe *fe, pl_function *function, scope *outer)
{
    scope s = {.function = function, .outer = outer};
    pl_node *tree = function->tree;
    tree->function = function;
    declare_parameters(fe, &s, tree->kids[0]);
    if (tree->kind == PL_NODE_LAMBDA)
        tree->kids[1] = make_node(fe, PL_NODE_RETURN, tree->kids[1], 1, &tree->kids[1]);
    declare_locals(fe, &s, tree->kids[1]);
    resolve(fe, &s, tree->kids[1]);
    function->declared = PL_NEW(fe->cx, pl_val *, function->names.count);
    pl_fe_liveness(fe, function);
}

static void resolve(pl_fe *fe, scope *s, pl_node *node)
{
    if (!node)
        return;
    pl_guard_stack(fe->cx);
    if (node->kind == PL_NODE_NAME) {
        resolve_name(fe, s, node);
    } else if (node->kind == PL_NODE_LIST_COMP || node->kind == PL_NODE_GENERATOR) {
        expand_comprehension(fe, s, node);
    } else if (node->kind == PL_NODE_FUNCTION || node->kind == PL_NODE_LAMBDA) {
        pl_function *outer = s->function;
        outer->has_inner_functions = true;
        pl_function *inner = PL_NEW(fe->cx, pl_function, 1);
        *inner = (pl_function){node, outer->source, outer->handle, outer->options, .outer = s->function};
        resolve(fe, s, node->kids[0]);
        resolve(fe, s, node->kind == PL_NODE_FUNCTION ? node->kids[3] : NULL);
        analyse(fe, inner, s);
    } else {
        for (int k = 0; k < node->count; k++)
            resolve(fe, s, node->kids[k]);
    }
}

pl_function *pl_fe_function(pl_fe *fe, pl_handle handle)
{
    pl_function *function = pl_map_get(&fe->functions, handle);
    if (function)
        return function;
    pl_definition definition = fe->host->define(fe->host, fe->cx, fe->ir->loc, handle);
    function = PL_NEW(fe->cx, pl_function, 1);
    function->tree = definition.tree;
    function->source = pl_copy(fe->cx, &definition.source, sizeof definition.source);
    function->handle = handle;
    function->options = definition.options;
    analyse(fe, function, NULL);
    for (int slot = 0; slot < function->names.count && function->options & PL_OPTION_DECORATED; slot++) {
        pl_handle type = fe->host->find(fe->host, fe->cx, PL_FIND_LOCAL_TYPE, handle, function->names.items[slot]);
        function->declared[slot] = type ? pl_fe_constant(fe, type) : NULL;
    }
    pl_map_put(fe->cx, &fe->functions, handle, function);
    return function;
}
