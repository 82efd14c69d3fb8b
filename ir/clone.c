/* Copying and substituting. Pure values are rebuilt, and so folded again, wherever an operand changes. */
#include "ir/ir.h"

/* The same operation on what `operand` makes of each operand. */
static pl_value *rebuild(pl_ir *ir, pl_value *v, pl_value *(*operand)(void *, pl_value *), void *data)
{
    pl_guard_stack(ir->cx);
    pl_value *few[4];
    pl_value **args = v->args.count <= PL_COUNT(few) ? few : PL_NEW(ir->cx, pl_value *, v->args.count);
    for (int k = 0; k < v->args.count; k++)
        args[k] = operand(data, pl_arg(v, k));
    return pl_pure(ir, v->op, v->type, v->lanes, v->imm, v->args.count, args);
}

void pl_clone_bind(pl_cloner *cloner, const pl_value *from, pl_value *to)
{
    pl_map_put(cloner->ir->cx, &cloner->map, from, to);
}

static pl_value *clone_operand(void *cloner, pl_value *v)
{
    return pl_clone_value(cloner, v);
}

/* What the cloner has bound `v` to, or a pure value rebuilt from such. Anything else stands for itself. */
pl_value *pl_clone_value(pl_cloner *cloner, pl_value *v)
{
    pl_value *copy = pl_map_get(&cloner->map, v);
    if (copy || !pl_is_pure(v) || !v->args.count)
        return copy ? copy : v;
    copy = rebuild(cloner->ir, v, clone_operand, cloner);
    pl_clone_bind(cloner, v, copy);
    return copy;
}

static void copy_attributes(pl_cloner *cloner, const pl_value *from, pl_value *to)
{
    to->lanes = from->lanes;
    to->flags = from->flags;
    to->rank = from->rank;
    to->partner = from->partner;
    to->magnitude = from->magnitude;
    to->alias_class = from->alias_class;
    to->expected_size = from->expected_size;
    to->name = from->name;
    to->reason = from->reason;
    to->combine = from->combine;
    pl_clone_bind(cloner, from, to);
}

/* Copies an instruction without the contents of its regions, and binds its parameters and results. */
static pl_value *clone_shell(pl_cloner *cloner, pl_value *inst)
{
    pl_ir *ir = cloner->ir;
    pl_value *copy = pl_emit(ir, inst->op, inst->type, inst->imm, inst->args.count, inst->args.items);
    for (int k = 0; k < inst->args.count; k++)
        copy->args.items[k] = pl_clone_value(cloner, pl_arg(inst, k));
    copy->loc = inst->loc;
    copy->owner = inst->op == PL_OP_EXIT ? pl_clone_value(cloner, inst->owner) : NULL;
    copy_attributes(cloner, inst, copy);
    if (inst->story)
        pl_story_merge(ir, copy, inst);
    for (int k = 0; k < inst->params.count; k++)
        copy_attributes(cloner, inst->params.items[k], pl_add_param(ir, copy, inst->params.items[k]->type));
    for (int k = 0; k < inst->results.count; k++)
        copy_attributes(cloner, inst->results.items[k], pl_add_result(ir, copy, inst->results.items[k]->type));
    return copy;
}

static void clone_region(pl_cloner *cloner, const pl_region *from, pl_region *to)
{
    pl_guard_stack(cloner->ir->cx);
    pl_at_end(cloner->ir, to);
    PL_EACH (inst, from)
        pl_clone_inst(cloner, inst);
    pl_after(cloner->ir, to->owner);
}

pl_value *pl_clone_inst(pl_cloner *cloner, pl_value *inst)
{
    PL_ASSERT(cloner->ir->cx, !pl_is_pure(inst));
    pl_value *copy = clone_shell(cloner, inst);
    for (int k = 0; k < pl_ops[inst->op].regions; k++)
        clone_region(cloner, inst->regions[k], copy->regions[k]);
    return copy;
}

/* With one exit at its very end, the body needs no block around it. */
pl_values pl_clone_body(pl_cloner *cloner, pl_value *construct)
{
    PL_ASSERT(cloner->ir->cx, construct->regions[0]);
    pl_ir *ir = cloner->ir;
    pl_value *block = pl_emit(ir, PL_OP_BLOCK, PL_VOID, 0, 0, NULL);
    pl_clone_bind(cloner, construct, block);
    clone_region(cloner, construct->regions[0], block->regions[0]);
    pl_index_exits(ir, block);
    pl_value *last = block->regions[0]->last;
    if (block->exits.count == 1 && block->exits.items[0] == last) {
        pl_move_body(ir, block->regions[0]);
        pl_unlink(block);
        return last->args;
    }
    const pl_values *like = block->exits.count ? &block->exits.items[0]->args : &construct->results;
    for (int k = 0; k < like->count; k++)
        pl_add_result(ir, block, like->items[k]->type)->lanes = like->items[k]->lanes;
    return block->results;
}

void pl_substitute(pl_cloner *cloner, pl_value *root)
{
    PL_WALK (inst, root)
        for (int k = 0; k < inst->args.count; k++)
            inst->args.items[k] = pl_clone_value(cloner, pl_arg(inst, k));
}

static pl_value *resolve_operand(void *ir, pl_value *v)
{
    return pl_resolve(ir, v);
}

/* For a pure value, `forward` only remembers the answer. */
pl_value *pl_resolve(pl_ir *ir, pl_value *v)
{
    if (!pl_is_pure(v))
        return v->forward ? pl_resolve(ir, v->forward) : v;
    if (!v->args.count)
        return v;
    if (v->epoch != ir->epoch) {
        v->forward = rebuild(ir, v, resolve_operand, ir);
        v->epoch = ir->epoch;
    }
    return v->forward;
}

void pl_resolve_args(pl_ir *ir, pl_value *inst)
{
    for (int k = 0; k < inst->args.count; k++)
        inst->args.items[k] = pl_resolve(ir, pl_arg(inst, k));
}

void pl_resolve_all(pl_ir *ir, pl_value *root)
{
    ir->epoch++;
    pl_resolve_args(ir, root);
    PL_WALK (inst, root)
        pl_resolve_args(ir, inst);
}
