/* Takes an item that a prange reads from a list out of the loop, if it is the same in every iteration. An array such as
 * levels[t] is then known before the loop, so its indices can be analysed and its overlap with others tested.
 *
 * Safe because the loop does not change the list. The check of the position stays where it was. */
#include "parfor/conflicts.h"

static bool reads_a_list(const pl_value *inst)
{
    bool service =
        inst->op == PL_OP_SERVICE && (inst->imm == PL_SERVICE_LIST_LENGTH || inst->imm == PL_SERVICE_LIST_TAKE);
    return service || (inst->op == PL_OP_LOAD && pl_is_list_item(inst));
}

static void hoist_from(pl_aliases *aliases, pl_value *loop)
{
    pl_ir *ir = aliases->ir;
    pl_values reads = {0}, hoisted = {0};
    PL_WALK (inst, loop)
        if (reads_a_list(inst))
            PL_PUSH(ir->cx, reads, inst);
    if (!reads.count)
        return;
    pl_nest nest = pl_nest_of(ir, loop, true);
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    pl_slicer slicer = pl_slicer_for(&nest, aliases, &accesses);
    pl_at(ir, loop);
    for (int k = 0; k < reads.count; k++) {
        if (pl_can_slice(&slicer, reads.items[k])) {
            reads.items[k]->forward = pl_slice(&slicer, reads.items[k]);
            PL_PUSH(ir->cx, hoisted, reads.items[k]);
        }
    }
    for (int k = 0; k < hoisted.count; k++)
        pl_unlink(hoisted.items[k]);
    pl_resolve_all(ir, loop);
}

void pl_pass_hoist_items(pl_ir *ir, pl_value *func)
{
    pl_aliases aliases = pl_aliases_of(ir, func);
    for (pl_value *inst = pl_walk_next(func, func); inst;) {
        bool wanted = pl_is_users_prange(inst);
        if (wanted)
            hoist_from(&aliases, inst);
        inst = wanted ? pl_walk_skip(func, inst) : pl_walk_next(func, inst);
    }
}
