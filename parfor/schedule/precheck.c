/* Runs the checks of a loop before the loop, so that it can be reordered though it writes what the caller sees:
 *
 *     for i in range(n): a[i] = b[index[i]]    ->    ok = all(index[i] is within b, for each i)
 *                                                    if ok: the loop, with no check
 *
 * Safe because the checks read nothing that the loop writes, so they come out the same without its stores. */
#include "parfor/schedule/schedule.h"

static void drop_shared_writes(pl_aliases *aliases, pl_value *loop)
{
    pl_accesses accesses = pl_accesses_of(aliases, loop);
    for (int k = 0; k < accesses.count; k++)
        if (accesses.items[k].writes)
            pl_unlink(accesses.items[k].inst);
}

/* Adds a flag to the loop, which an iteration clears, and ends with, where it would have raised. */
static pl_value *flag_errors(pl_ir *ir, pl_value *loop)
{
    pl_values raising = {0};
    PL_WALK (inst, loop) {
        if (inst->op == PL_OP_PARFOR)
            pl_make_sequential(inst);
        if (inst->op == PL_OP_CHECK || inst->op == PL_OP_RAISE)
            PL_PUSH(ir->cx, raising, inst);
    }
    pl_index_exits(ir, loop);
    pl_value *fine = pl_add_carried(ir, loop, pl_bool(ir, true));
    for (int e = 0; e < loop->exits.count; e++)
        PL_PUSH(ir->cx, loop->exits.items[e]->args, fine);
    for (int k = 0; k < raising.count; k++) {
        pl_value *inst = raising.items[k];
        pl_at(ir, inst);
        if (inst->op == PL_OP_CHECK)
            pl_open_if(ir, pl_not(ir, pl_arg(inst, 0)));
        pl_value *exit = pl_emit_exit(ir, loop, pl_carried_count(loop), loop->params.items + loop->rank);
        exit->args.items[exit->args.count - 1] = pl_bool(ir, false);
        pl_unlink(inst);
    }
    return loop->results.items[loop->results.count - 1];
}

static bool reads_what_is_written(pl_aliases *aliases, pl_value *checking, pl_value *loop)
{
    pl_accesses reads = pl_accesses_of(aliases, checking), writes = pl_accesses_of(aliases, loop);
    for (int k = 0; k < reads.count; k++)
        if (pl_may_write(aliases, &writes, reads.items[k].buffer))
            return true;
    return false;
}

static void drop_checks(pl_ir *ir, pl_value *loop)
{
    pl_values checks = pl_collect(ir, loop, PL_OP_CHECK), raises = pl_collect(ir, loop, PL_OP_RAISE);
    for (int k = 0; k < checks.count; k++)
        pl_unlink(checks.items[k]);
    for (int k = 0; k < raises.count; k++) {
        pl_at(ir, raises.items[k]);
        pl_emit(ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
        pl_unlink(raises.items[k]);
    }
}

bool pl_check_beforehand(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    if (pl_contains_op(trial->loop, PL_OP_LOOP)) /* an iteration that Python never reaches might not end */
        return false;
    pl_at(ir, trial->loop);
    pl_value *block = pl_emit(ir, PL_OP_BLOCK, PL_VOID, 0, 0, NULL), *passed = pl_add_result(ir, block, PL_BOOL);
    pl_at_end(ir, block->regions[0]);
    pl_value *checking = pl_clone_inst(&(pl_cloner){.ir = ir}, trial->loop), *fine = flag_errors(ir, checking);
    pl_at_end(ir, block->regions[0]);
    pl_emit_exit(ir, block, 1, &fine);
    pl_aliases aliases = pl_aliases_of(ir, block);
    drop_shared_writes(&aliases, checking);
    pl_pass_remove_dead(ir, block);
    if (reads_what_is_written(&aliases, checking, trial->loop) ||
        pl_trial_form(trial, checking, PL_FORM_WITHOUT_ACCUMS)) {
        pl_unlink(block);
        return false;
    }
    checking->flags |= PL_FLAG_LIBRARY;
    trial->condition = pl_and(ir, trial->condition, passed);
    drop_checks(ir, trial->loop);
    return true;
}
