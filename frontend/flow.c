/* Control flow: paths that end early, and the merging of those that meet. */
#include "frontend/internal.h"

enum { MAX_NESTING = 400 };

bool pl_fe_try(pl_fe *fe, void (*work)(pl_fe *, void *), void *data)
{
    jmp_buf here, *outer = fe->stop;
    pl_activation *frame = fe->frame;
    pl_loop_state *loop = frame ? frame->loop : NULL;
    pl_memo *memo = fe->memo;
    pl_parallel_state *parallel = fe->parallel;
    pl_handler *handler = fe->handler;
    const pl_loc *loc = fe->ir->loc;
    bool accumulating = fe->accumulating;
    pl_value *assumed = fe->assumed;
    int nesting = fe->nesting++;
    if (nesting == MAX_NESTING)
        PL_UNSUPPORTED(fe, "branches, loops and calls are nested more than %d deep", MAX_NESTING);
    volatile bool finished = false;
    fe->stop = &here;
    if (!setjmp(here)) {
        work(fe, data);
        finished = true;
    }
    fe->stop = outer;
    fe->frame = frame;
    fe->memo = memo;
    fe->parallel = parallel;
    fe->handler = handler;
    fe->nesting = nesting;
    fe->accumulating = accumulating;
    fe->assumed = assumed;
    fe->ir->loc = loc;
    if (frame)
        frame->loop = loop;
    return finished;
}

void pl_fe_stop(pl_fe *fe)
{
    longjmp(*fe->stop, 1);
}

pl_memo *pl_fe_memo(pl_fe *fe, pl_memo *parent, const void *key)
{
    pl_memo *memo = pl_map_get(&parent->children, key);
    if (!memo) {
        memo = PL_NEW(fe->cx, pl_memo, 1);
        pl_map_put(fe->cx, &parent->children, key, memo);
    }
    return memo;
}

pl_val **pl_fe_snapshot(pl_fe *fe, pl_val *const *slots)
{
    return pl_copy(fe->cx, slots, sizeof *slots * (size_t)fe->frame->function->names.count);
}

static pl_merge *new_merge(pl_fe *fe, pl_value *construct, bool with_variables)
{
    pl_merge *merge = PL_NEW(fe->cx, pl_merge, 1);
    merge->construct = construct;
    merge->entry = with_variables ? pl_fe_snapshot(fe, fe->frame->slots) : NULL;
    return merge;
}

pl_merge *pl_merge_open(pl_fe *fe, bool with_variables)
{
    pl_value *block = pl_emit(fe->ir, PL_OP_BLOCK, PL_VOID, 0, 0, NULL);
    pl_at_end(fe->ir, block->regions[0]);
    return new_merge(fe, block, with_variables);
}

void pl_merge_edge(pl_fe *fe, pl_merge *merge, pl_val *value)
{
    pl_edge edge = {pl_emit_exit(fe->ir, merge->construct, 0, NULL), NULL, value};
    edge.slots = merge->entry ? pl_fe_snapshot(fe, fe->frame->slots) : NULL;
    PL_PUSH(fe->cx, merge->edges, edge);
}

/* The one value that all edges give for a leaf, or else a new result of the construct. */
static pl_value *merge_leaf(pl_fe *fe, pl_merge *merge, pl_scope *scope, const pl_values *leaves, int k)
{
    pl_value *first = leaves[0].items[k];
    for (int e = 1; e < merge->edges.count && first->op == PL_OP_ANY; e++)
        first = leaves[e].items[k];
    bool same = true, natural = first->type == PL_I64;
    for (int e = 0; e < merge->edges.count; e++) {
        same &= leaves[e].items[k] == first || leaves[e].items[k]->op == PL_OP_ANY;
        natural = natural && pl_is_natural(leaves[e].items[k]);
    }
    if (same && !pl_varies(scope, first))
        return first;
    for (int e = 0; e < merge->edges.count; e++)
        PL_PUSH(fe->cx, merge->edges.items[e].exit->args, leaves[e].items[k]);
    pl_value *result = pl_add_result(fe->ir, merge->construct, first->type);
    result->flags = natural ? PL_FLAG_NATURAL : 0;
    return result;
}

static pl_val *edge_value(const pl_merge *merge, int edge, int slot)
{
    return slot < 0 ? merge->edges.items[edge].value : merge->edges.items[edge].slots[slot];
}

static pl_val *merge_value(pl_fe *fe, pl_merge *merge, pl_scope *scope, int slot)
{
    int count = merge->edges.count;
    pl_val *type = edge_value(merge, 0, slot);
    for (int e = 0; e < count; e++)
        type = pl_val_join(fe, type, edge_value(merge, e, slot));
    for (int e = 0; e < count && type->kind == PL_VAL_SCALAR; e++) /* early constants, against the final type */
        type = pl_val_join(fe, type, edge_value(merge, e, slot));
    pl_values *leaves = PL_NEW(fe->cx, pl_values, count), merged = {0};
    for (int e = 0; e < count; e++) {
        pl_at(fe->ir, merge->edges.items[e].exit);
        pl_val_flatten(fe, edge_value(merge, e, slot), type, &leaves[e]);
    }
    for (int k = 0; k < leaves[0].count; k++)
        PL_PUSH(fe->cx, merged, merge_leaf(fe, merge, scope, leaves, k));
    return pl_val_rebuild(fe, type, &merged.items);
}

static bool changes(const pl_merge *merge, int slot)
{
    for (int e = 0; e < merge->edges.count; e++)
        if (edge_value(merge, e, slot) != merge->entry[slot])
            return true;
    return false;
}

/* With one way out, its code moves after the construct, and nothing that is known about its values is lost. */
static pl_val *close_single(pl_fe *fe, pl_merge *merge)
{
    const pl_edge *edge = &merge->edges.items[0];
    pl_move_body(fe->ir, edge->exit->parent);
    if (merge->construct->op == PL_OP_BLOCK)
        pl_unlink(merge->construct);
    if (edge->slots)
        fe->frame->slots = edge->slots;
    return edge->value;
}

void pl_merge_prune(pl_merge *merge)
{
    int kept = 0;
    for (int e = 0; e < merge->edges.count; e++)
        if (pl_is_within(merge->edges.items[e].exit, merge->construct))
            merge->edges.items[kept++] = merge->edges.items[e];
    merge->edges.count = kept;
}

pl_val *pl_merge_close(pl_fe *fe, pl_merge *merge, const uint64_t *live)
{
    pl_ir *ir = fe->ir;
    pl_at_end(ir, merge->construct->parent);
    if (!merge->edges.count) {
        pl_emit(ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
        pl_fe_stop(fe);
    }
    if (merge->edges.count == 1 && pl_enclosing(merge->edges.items[0].exit) == merge->construct)
        return close_single(fe, merge);
    const pl_loc *loc = ir->loc;
    pl_scope scope = {.ir = ir, .root = merge->construct};
    if (merge->entry)
        fe->frame->slots = pl_fe_snapshot(fe, merge->entry);
    for (int slot = 0; merge->entry && slot < fe->frame->function->names.count; slot++)
        if ((!live || pl_bit(live, slot)) && changes(merge, slot))
            fe->frame->slots[slot] = merge_value(fe, merge, &scope, slot);
    pl_val *value = merge->edges.items[0].value ? merge_value(fe, merge, &scope, -1) : NULL;
    pl_at_end(ir, merge->construct->parent);
    ir->loc = loc;
    return value;
}

typedef struct {
    pl_arm *arm;
    void *data;
    pl_merge *merge;
    bool taken;
} branch;

static void run_arm(pl_fe *fe, void *data)
{
    branch *b = data;
    pl_merge_edge(fe, b->merge, b->arm(fe, b->data, b->taken));
}

pl_val *pl_fe_branch(pl_fe *fe, pl_value *condition, pl_arm *arm, void *data, const uint64_t *live)
{
    if (pl_is_const(condition))
        return arm(fe, data, condition->imm);
    pl_value *choice = pl_emit(fe->ir, PL_OP_IF, PL_VOID, 0, 1, &condition);
    branch b = {arm, data, new_merge(fe, choice, true), true};
    for (int k = 0; k < 2; k++) {
        b.taken = k == 0;
        fe->frame->slots = pl_fe_snapshot(fe, b.merge->entry);
        pl_at_end(fe->ir, choice->regions[k]);
        pl_fe_try(fe, run_arm, &b);
    }
    pl_val *value = pl_merge_close(fe, b.merge, live);
    if (value && value->kind == PL_VAL_CONFLICT)
        pl_fe_try_long_tuples(fe, value->items[0], value->items[1]);
    if (value && value->kind == PL_VAL_CONFLICT)
        PL_TYPE_ERROR(fe, "this expression is %s", pl_val_describe(fe, value));
    return value;
}
