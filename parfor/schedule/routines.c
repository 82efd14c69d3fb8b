/* Lets a trial do without the host's routines, such as BLAS and NumPy's sort, which no kernel can call.
 *
 * The prelude has loops of its own for small arrays. Where a test that the loop does not change chooses between them,
 * the trial requires that they are chosen. Where those loops hand over a rare case, such as a matrix that is nearly
 * singular, the trial *gives up*: it sets a flag and goes on, and afterwards the untouched loop runs from the start.
 *
 * Safe because a trial gives up only if it reads nothing that it writes, and nobody can see those writes early. */
#include "parfor/schedule/schedule.h"

bool pl_is_routine(const pl_value *inst)
{
    return inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_FOREIGN;
}

static bool has_fixed_guard(pl_scope *scope, const pl_value *routine)
{
    const pl_value *guard = pl_enclosing(routine);
    return guard->op == PL_OP_IF && !pl_varies(scope, pl_arg(guard, 0));
}

static bool can_start_again(pl_ir *ir, pl_value *loop)
{
    pl_aliases aliases = pl_aliases_of(ir, loop);
    pl_accesses accesses = pl_accesses_of(&aliases, loop), own = {0};
    for (const pl_access *a = accesses.items; a < accesses.items + accesses.count; a++)
        if (!pl_is_routine(a->inst)) /* which writes only what the prelude has made for it */
            PL_PUSH(ir->cx, own, *a);
    for (const pl_access *a = own.items; a < own.items + own.count; a++)
        if (a->reads && pl_may_write(&aliases, &own, a->buffer))
            return false;
    return !pl_writes_visibly(&aliases, &own);
}

bool pl_can_avoid_routines(pl_ir *ir, pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    bool gives_up = false;
    PL_WALK (inst, loop) {
        if (pl_is_routine(inst) && !(inst->flags & PL_FLAG_RARE) && !has_fixed_guard(&scope, inst))
            return false;
        gives_up |= pl_is_routine(inst) && inst->flags & PL_FLAG_RARE;
    }
    return !gives_up || (loop->flags & PL_FLAG_THREADED && can_start_again(ir, loop));
}

/* Ends the iteration in place of the routine and all that follows it. */
static void give_up_at(pl_trial *trial, pl_value *routine)
{
    pl_ir *ir = trial->ir;
    pl_value *loop = trial->loop, *zero = pl_int(ir, 0), *one = pl_int(ir, 1);
    if (!trial->gave_up) {
        pl_at(ir, loop);
        pl_value *byte = pl_emit(ir, PL_OP_ALLOC, PL_BUF, 1, 1, &one);
        byte->flags = PL_FLAG_SPARE;
        pl_after(ir, loop); /* at once, since stores that nothing reads are dropped */
        trial->gave_up =
            pl_emit(ir, PL_OP_LOAD, PL_BOOL, 0, PL_ARGS(pl_array(ir, PL_BOOL, byte, zero, 1, &one, NULL), zero));
    }
    pl_at(ir, routine);
    pl_value *always = pl_open_if(ir, pl_bool(ir, true));
    pl_emit(ir, PL_OP_STORE, PL_VOID, 0, PL_ARGS(pl_arg(trial->gave_up, 0), zero, pl_bool(ir, true)));
    pl_emit_exit(ir, loop, pl_carried_count(loop), loop->params.items + loop->rank);
    pl_after(ir, always);
}

pl_value *pl_avoid_routines(pl_trial *trial)
{
    pl_ir *ir = trial->ir;
    pl_value *avoided = pl_bool(ir, true);
    pl_values services = pl_collect(ir, trial->loop, PL_OP_SERVICE);
    bool found = false;
    for (int k = 0; k < services.count; k++) {
        pl_value *routine = services.items[k], *guard = pl_enclosing(routine);
        found |= pl_is_routine(routine);
        if (pl_is_routine(routine) && routine->flags & PL_FLAG_RARE) {
            give_up_at(trial, routine);
        } else if (pl_is_routine(routine) && !pl_is_const(pl_arg(guard, 0))) {
            bool in_first_arm = routine->parent == guard->regions[0];
            avoided = pl_and(ir, avoided, in_first_arm ? pl_not(ir, pl_arg(guard, 0)) : pl_arg(guard, 0));
            guard->args.items[0] = pl_bool(ir, !in_first_arm);
        }
    }
    if (found)
        pl_trial_tidy(trial);
    PL_WALK (inst, trial->loop)
        if (pl_is_routine(inst)) /* both arms of a test had one */
            return NULL;
    return avoided;
}
