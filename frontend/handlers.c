/* try, except and finally.
 *
 * Calls are inlined, so every place that can raise inside a try statement is in view, and the class of its exception
 * is known. One that a clause would catch becomes a jump to the clauses. Nothing is left to match at run time:
 *
 *     try: x = a[i]                     if 0 <= i < n: x = a[i]
 *     except IndexError: x = 0    ->    else: x = 0
 *
 * The exception that arrives is a struct with one optional item for each kind that may. */
#include <string.h>

#include "frontend/internal.h"

struct pl_handler {
    pl_node *node;
    bool is_finally; /* a statement with both kinds of clause has two handlers, and this is the outer one */
    pl_vals classes; /* what each except clause catches; NULL for all */
    pl_activation *frame;
    pl_loop_state *loop;
    pl_merge *caught, *done;
    pl_handler *outer;
};

enum { BODY, CLAUSES, OTHERWISE, FINALLY };

bool pl_is_caught_exception(const pl_val *v)
{
    return v->kind == PL_VAL_STRUCT && !strcmp(v->object.text, "exception");
}

/* The first clause that catches an exception, or the number of clauses. */
static int clause_for(pl_fe *fe, const pl_handler *handler, const pl_val *exception)
{
    int k = 0;
    while (k < handler->classes.count && handler->classes.items[k] &&
           !pl_fe_is_subclass(fe, exception, handler->classes.items[k]))
        k++;
    return k;
}

bool pl_fe_divert(pl_fe *fe, pl_value *holds, pl_val *exception)
{
    pl_ir *ir = fe->ir;
    const pl_handler *handler = fe->handler;
    while (handler && !handler->is_finally && clause_for(fe, handler, exception) == handler->classes.count)
        handler = handler->outer;
    if (!handler || ir->before) /* where paths meet, the variables are in no state to be saved */
        return false;
    pl_region *region = ir->region;
    pl_activation *frame = fe->frame;
    if (holds)
        pl_open_if(ir, pl_not(ir, holds));
    fe->frame = handler->frame;
    pl_merge_edge(fe, handler->caught, exception);
    fe->frame = frame;
    pl_at_end(ir, region);
    return true;
}

bool pl_fe_may_catch(const pl_fe *fe, pl_val *ignored)
{
    for (const pl_handler *h = fe->handler; h; h = h->outer) {
        pl_val *only = h->classes.count == 1 ? h->classes.items[0] : NULL;
        if (!ignored || !only || !pl_val_same_type(only, ignored))
            return true;
    }
    return false;
}

void pl_fe_catch_all(pl_fe *fe, pl_merge *merge, void (*work)(pl_fe *, void *), void *data)
{
    pl_handler handler = {.is_finally = true, .frame = fe->frame, .caught = merge}, *outer = fe->handler;
    fe->handler = &handler;
    pl_fe_try(fe, work, data);
    fe->handler = outer;
    pl_merge_prune(merge);
}

void pl_fe_raise_if_present(pl_fe *fe, pl_val *kind)
{
    if (kind->kind == PL_VAL_OPTIONAL)
        pl_fe_check_raising(fe, pl_not(fe->ir, kind->ir), kind->items[0]);
    else if (kind->kind != PL_VAL_NONE)
        pl_fe_raise(fe, kind);
}

void pl_fe_raise_again(pl_fe *fe, const pl_val *caught)
{
    for (int k = 0; k < caught->count; k++)
        pl_fe_raise_if_present(fe, caught->items[k]);
    pl_emit(fe->ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
    pl_fe_stop(fe);
}

/* Makes each edge carry a struct that has its own exception, and None for the other kinds. */
static void sort_into_kinds(pl_fe *fe, pl_merge *merge)
{
    pl_vals kinds = {0};
    pl_ints positions = {0};
    pl_merge_prune(merge);
    for (int e = 0; e < merge->edges.count; e++) {
        int k = 0;
        while (k < kinds.count && !pl_val_same_type(kinds.items[k], merge->edges.items[e].value))
            k++;
        if (k == kinds.count)
            PL_PUSH(fe->cx, kinds, merge->edges.items[e].value);
        PL_PUSH(fe->cx, positions, k);
    }
    for (int e = 0; e < merge->edges.count; e++) {
        for (int k = 0; k < kinds.count; k++)
            kinds.items[k] =
                k == positions.items[e] ? merge->edges.items[e].value : pl_val_new(fe, PL_VAL_NONE, 0, NULL);
        merge->edges.items[e].value = pl_fe_new_struct(fe, "Caught", kinds.count, kinds.items);
    }
}

typedef struct {
    const pl_handler *handler;
    const pl_val *caught;
    pl_vals kinds; /* those that the clause catches */
    int clause;
} handling;

static void run_clauses(pl_fe *fe, handling h);

static pl_val *run_clause_arm(pl_fe *fe, void *data, bool matches)
{
    handling h = *(handling *)data;
    if (!matches) {
        run_clauses(fe, (handling){h.handler, h.caught, .clause = h.clause + 1});
        return NULL;
    }
    pl_node *clause = h.handler->node->kids[CLAUSES]->kids[h.clause];
    fe->frame->handling = pl_fe_new_struct(fe, "Caught", h.kinds.count, h.kinds.items);
    if (clause->kids[1])
        pl_fe_set_slot(fe, clause->slot, fe->frame->handling);
    pl_fe_run(fe, clause->kids[2]);
    if (clause->kids[1])
        pl_fe_set_slot(fe, clause->slot, pl_val_new(fe, PL_VAL_UNBOUND, 0, NULL));
    return NULL;
}

static void run_clauses(pl_fe *fe, handling h)
{
    pl_value *matches = pl_bool(fe->ir, false);
    bool is_last = true;
    for (int k = 0; k < h.caught->count; k++) {
        pl_val *kind = h.caught->items[k];
        bool optional = kind->kind == PL_VAL_OPTIONAL;
        int clause = clause_for(fe, h.handler, optional ? kind->items[0] : kind);
        is_last &= clause <= h.clause;
        if (clause == h.clause) {
            PL_PUSH(fe->cx, h.kinds, kind);
            matches = pl_or(fe->ir, matches, optional ? kind->ir : pl_bool(fe->ir, true));
        }
    }
    pl_fe_branch(fe, is_last ? pl_bool(fe->ir, true) : matches, run_clause_arm, &h, h.handler->node->live_after);
}

/* Each copy of a finally clause has its own memo, since the variables' types may differ between them. */
static void run_finally(pl_fe *fe, const pl_handler *handler)
{
    pl_memo *memo = fe->memo;
    fe->handler = handler->outer;
    fe->memo = pl_fe_memo(fe, memo, pl_int(fe->keys, (int64_t)fe->ir->loc->line << 32));
    pl_fe_run(fe, handler->node->kids[FINALLY]);
    fe->memo = memo;
}

void pl_fe_run_finally_clauses(pl_fe *fe, const pl_loop_state *loop)
{
    for (const pl_handler *h = fe->handler; h && h->frame == fe->frame && (!loop || h->loop == loop); h = h->outer) {
        if (h->is_finally) {
            fe->frame->loop = h->loop;
            run_finally(fe, h);
        }
    }
}

static void run_guarded(pl_fe *fe, pl_node *node, bool is_finally);

static void run_body(pl_fe *fe, void *data)
{
    pl_handler *handler = fe->handler = data;
    pl_node *node = handler->node;
    if (handler->is_finally && node->kids[CLAUSES]->count)
        run_guarded(fe, node, false);
    else
        pl_fe_run(fe, node->kids[BODY]);
    fe->handler = handler->outer;
    if (!handler->is_finally)
        pl_fe_run(fe, node->kids[OTHERWISE]);
    pl_merge_edge(fe, handler->done, NULL);
}

static void run_body_and_clauses(pl_fe *fe, void *data)
{
    pl_handler *handler = data;
    handler->caught = pl_merge_open(fe, true);
    pl_fe_try(fe, run_body, handler);
    sort_into_kinds(fe, handler->caught);
    const pl_val *caught = pl_merge_close(fe, handler->caught, handler->node->live_head);
    if (handler->is_finally) {
        run_finally(fe, handler);
        pl_fe_raise_again(fe, caught);
    }
    run_clauses(fe, (handling){handler, caught});
    pl_merge_edge(fe, handler->done, NULL);
}

static pl_val *classes_of(pl_fe *fe, pl_node *clause)
{
    pl_val *classes = clause->kids[0] ? pl_fe_eval(fe, clause->kids[0]) : NULL;
    for (int k = 0; classes && k < (classes->kind == PL_VAL_TUPLE ? classes->count : 1); k++) {
        const pl_val *class = classes->kind == PL_VAL_TUPLE ? classes->items[k] : classes;
        if (class->kind != PL_VAL_OBJECT || class->object.kind != PL_OBJECT_DEFERRED)
            PL_TYPE_ERROR(fe, "except needs a class of exceptions, not %s", pl_val_describe(fe, class));
    }
    return classes;
}

static void run_guarded(pl_fe *fe, pl_node *node, bool is_finally)
{
    pl_handler handler = {node, is_finally, .frame = fe->frame, .loop = fe->frame->loop, .outer = fe->handler};
    for (int k = 0; !is_finally && k < node->kids[CLAUSES]->count; k++)
        PL_PUSH(fe->cx, handler.classes, classes_of(fe, node->kids[CLAUSES]->kids[k]));
    pl_val *handling = fe->frame->handling;
    handler.done = pl_merge_open(fe, true);
    pl_fe_try(fe, run_body_and_clauses, &handler);
    fe->frame->handling = handling;
    pl_merge_close(fe, handler.done, node->live_after);
    if (is_finally)
        pl_fe_run(fe, node->kids[FINALLY]);
}

void pl_fe_run_try(pl_fe *fe, pl_node *node)
{
    run_guarded(fe, node, node->kids[FINALLY]->count > 0);
}
