/* Which variables are still needed after each branch and around each loop. Only those are merged, so a name that
 * is reused for something else carries nothing from one iteration to the next and causes no conflict. */
#include <string.h>

#include "frontend/internal.h"

typedef struct {
    pl_ctx *cx;
    int words;
    const uint64_t *always; /* variables that inner functions read */
    const uint64_t *at_break, *at_continue;
    bool annotate;
} analysis;

static uint64_t *new_set(const analysis *a, const uint64_t *from)
{
    return pl_copy(a->cx, from ? from : a->always, sizeof *from * (size_t)a->words);
}

static void add(uint64_t *set, int slot)
{
    set[slot / 64] |= (uint64_t)1 << (slot % 64);
}

static void add_all(const analysis *a, uint64_t *set, const uint64_t *more)
{
    for (int k = 0; k < a->words; k++)
        set[k] |= more[k];
}

static bool is_local(const pl_node *node)
{
    return node->kind == PL_NODE_NAME && node->slot >= 0 && !node->depth;
}

static bool is_pattern(const pl_node *node)
{
    return node->kind == PL_NODE_SEQUENCE || node->kind == PL_NODE_TUPLE || node->kind == PL_NODE_LIST ||
           node->kind == PL_NODE_STARRED;
}

static void step_back(analysis *a, pl_node *node, uint64_t *live);

static void add_uses(analysis *a, pl_node *node, uint64_t *live)
{
    if (!node)
        return;
    pl_guard_stack(a->cx);
    if (is_local(node)) {
        add(live, node->slot);
    } else if (node->expansion) {
        uint64_t *needed = new_set(a, NULL);
        add(needed, node->slot);
        step_back(a, node->expansion, needed);
        add_all(a, live, needed);
    } else {
        for (int k = 0; k < node->count; k++)
            if (!node->function || k != 1) /* a function's body has its own variables */
                add_uses(a, node->kids[k], live);
    }
}

static void step_back_target(analysis *a, pl_node *target, uint64_t *live)
{
    if (is_local(target) && !pl_bit(a->always, target->slot))
        live[target->slot / 64] &= ~((uint64_t)1 << (target->slot % 64));
    else if (is_pattern(target))
        for (int k = target->count - 1; k >= 0; k--)
            step_back_target(a, target->kids[k], live);
    else
        add_uses(a, target, live);
}

static void add_target(const pl_node *target, uint64_t *assigned)
{
    if (target->kind == PL_NODE_ATTRIBUTE) /* assigning to a.shape rebinds a */
        target = target->kids[0];
    if (is_local(target))
        add(assigned, target->slot);
    for (int k = 0; is_pattern(target) && k < target->count; k++)
        add_target(target->kids[k], assigned);
}

static void add_own_targets(const pl_node *node, uint64_t *assigned)
{
    if (node->kind == PL_NODE_FUNCTION || (node->kind == PL_NODE_HANDLER && node->kids[1]))
        add(assigned, node->slot);
    else if (node->kind == PL_NODE_FOR)
        add_target(node->kids[3], assigned);
    else if ((node->kind >= PL_NODE_DELETE && node->kind <= PL_NODE_ANN_ASSIGN) || node->kind == PL_NODE_NAMED)
        add_target(node->kids[0], assigned);
}

bool pl_fe_assigns_itself(pl_fe *fe, const pl_node *node, int slot)
{
    uint64_t *assigned = PL_NEW(fe->cx, uint64_t, fe->frame->function->names.count / 64 + 1);
    add_own_targets(node, assigned);
    return pl_bit(assigned, slot);
}

static void add_assigned(const analysis *a, const pl_node *node, uint64_t *assigned)
{
    if (!node || node->kind == PL_NODE_LAMBDA)
        return;
    pl_guard_stack(a->cx);
    add_own_targets(node, assigned);
    for (int k = 0; k < node->count && !node->function; k++)
        add_assigned(a, node->kids[k], assigned);
}

/* What an iteration reads before it assigns. Found once for each loop, which keeps nests from costing 2^depth. */
static const uint64_t *exposed_in(const analysis *outer, pl_node *loop)
{
    if (!loop->exposed) {
        analysis a = {outer->cx, outer->words, outer->always, outer->always, outer->always, false};
        loop->exposed = new_set(&a, NULL);
        step_back(&a, loop->kids[1], loop->exposed);
        if (loop->kind == PL_NODE_FOR)
            step_back_target(&a, loop->kids[3], loop->exposed);
        else
            add_uses(&a, loop->kids[0], loop->exposed);
    }
    return loop->exposed;
}

static void step_back_loop(analysis *a, pl_node *loop, uint64_t *live)
{
    uint64_t *after = new_set(a, live);
    step_back(a, loop->kids[2], live);
    add_all(a, live, exposed_in(a, loop));
    add_all(a, live, after);
    if (a->annotate) {
        loop->live_after = after;
        loop->live_head = new_set(a, live);
        loop->assigned = PL_NEW(a->cx, uint64_t, a->words);
        add_assigned(a, loop, loop->assigned);
        analysis body = {a->cx, a->words, a->always, after, loop->live_head, true};
        step_back(&body, loop->kids[1], new_set(a, live));
    }
    add_uses(a, loop->kids[0], live);
}

static void step_back_if(analysis *a, pl_node *node, uint64_t *live)
{
    if (a->annotate)
        node->live_after = new_set(a, live);
    uint64_t *otherwise = new_set(a, live);
    step_back(a, node->kids[1], live);
    step_back(a, node->kids[2], otherwise);
    add_all(a, live, otherwise);
    add_uses(a, node->kids[0], live);
}

/* Steps back over statements any of which may jump to a place that needs `extra`. */
static void step_back_guarded(const analysis *outer, pl_node *statements, const uint64_t *extra, uint64_t *live)
{
    analysis a = *outer;
    const uint64_t **sets[] = {&a.always, &a.at_break, &a.at_continue};
    for (int k = 0; k < PL_COUNT(sets); k++) {
        uint64_t *wider = new_set(outer, *sets[k]);
        add_all(outer, wider, extra);
        *sets[k] = wider;
    }
    add_all(outer, live, extra);
    step_back(&a, statements, live);
}

/* `live_head` gets what an exception's way needs, and `live_after` what is needed where the clauses' ways meet. */
static void step_back_try(analysis *a, pl_node *node, uint64_t *live)
{
    pl_node *clauses = node->kids[1], *finally = node->kids[3];
    uint64_t *for_finally = new_set(a, NULL), *after_any_copy = new_set(a, live);
    step_back(a, finally, for_finally);
    add_all(a, after_any_copy, a->at_break);
    add_all(a, after_any_copy, a->at_continue);
    step_back(a, finally, after_any_copy);
    add_all(a, live, for_finally);
    uint64_t *on_error = new_set(a, for_finally), *after = new_set(a, live);
    for (int k = 0; k < clauses->count; k++) {
        uint64_t *needed = new_set(a, after);
        step_back_guarded(a, clauses->kids[k]->kids[2], for_finally, needed);
        add_uses(a, clauses->kids[k]->kids[0], needed);
        add_all(a, on_error, needed);
    }
    step_back_guarded(a, node->kids[2], for_finally, live);
    step_back_guarded(a, node->kids[0], on_error, live);
    if (a->annotate) {
        node->live_head = on_error;
        node->live_after = after;
    }
}

/* Turns the variables live after a statement into those live before it. */
static void step_back(analysis *a, pl_node *node, uint64_t *live)
{
    pl_guard_stack(a->cx);
    size_t bytes = sizeof *live * (size_t)a->words;
    switch (node->kind) {
    case PL_NODE_SEQUENCE:
        for (int k = node->count - 1; k >= 0; k--)
            step_back(a, node->kids[k], live);
        return;
    case PL_NODE_IF:
        step_back_if(a, node, live);
        return;
    case PL_NODE_TRY:
        step_back_try(a, node, live);
        return;
    case PL_NODE_FOR:
    case PL_NODE_WHILE:
        step_back_loop(a, node, live);
        return;
    case PL_NODE_BREAK:
    case PL_NODE_CONTINUE:
        memcpy(live, node->kind == PL_NODE_BREAK ? a->at_break : a->at_continue, bytes);
        return;
    case PL_NODE_ASSIGN:
    case PL_NODE_MOVE:
    case PL_NODE_ANN_ASSIGN:
        if (node->kids[1])
            step_back_target(a, node->kids[0], live);
        add_uses(a, node->kids[1], live);
        return;
    case PL_NODE_RETURN:
    case PL_NODE_RAISE:
        memcpy(live, a->always, bytes);
        add_uses(a, node, live);
        return;
    default:
        add_uses(a, node, live);
    }
}

void pl_fe_liveness(pl_fe *fe, pl_function *function)
{
    int words = function->names.count / 64 + 1;
    uint64_t *always = PL_NEW(fe->cx, uint64_t, words);
    for (int k = 0; k < function->captured.count; k++)
        add(always, function->captured.items[k]);
    analysis a = {fe->cx, words, always, always, always, true};
    step_back(&a, function->tree->kids[1], new_set(&a, NULL));
}
