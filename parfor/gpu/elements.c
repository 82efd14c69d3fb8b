/* A load or store that the host makes by itself, and not in a loop of its own, becomes a service that moves only that
 * element. Asking for the buffer's address would bring all of it back from a device.
 *
 * Needs:  the entry point, after outlining and before flattening.
 * Safe because the services read a current copy, and write every current copy. So an address that was asked for earlier
 * stays right. */
#include "parfor/gpu/passes.h"

/* Each costs a call on the CPU too, and with many of them one copy of the whole is as good. */
enum { MAX_ELEMENTS = 32 };

static void replace(pl_ir *ir, pl_value *access)
{
    const pl_value *array = pl_arg(access, 0);
    pl_value *size = pl_int(ir, pl_type_size(array->type)), *element = pl_int(ir, 0);
    for (int axis = 0; axis < pl_array_rank(array); axis++)
        element = pl_add(ir, element, pl_mul(ir, pl_arg(access, 1 + axis), pl_array_stride(array, axis)));
    pl_value *buffer = pl_arg(array, 0), *offset = pl_add(ir, pl_arg(array, 1), pl_mul(ir, element, size));
    pl_at(ir, access);
    if (access->op == PL_OP_LOAD)
        access->forward =
            pl_emit(ir, PL_OP_SERVICE, array->type, PL_SERVICE_GET_ELEMENT, PL_ARGS(buffer, offset, size));
    else
        pl_emit(ir, PL_OP_SERVICE, PL_VOID, PL_SERVICE_PUT_ELEMENT, PL_ARGS(buffer, offset, size, pl_last_arg(access)));
    pl_unlink(access);
}

static bool launches(const pl_value *loop)
{
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_LAUNCH || (inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_FOREIGN))
            return true;
    return false;
}

void pl_pass_reach_elements(pl_ir *ir, pl_value *func)
{
    pl_aliases aliases = pl_aliases_of(ir, func);
    pl_values lone = {0};
    for (pl_value *inst = pl_walk_next(func, func); inst;) {
        if ((inst->op == PL_OP_LOAD || inst->op == PL_OP_STORE) && !pl_is_list_item(inst) &&
            !pl_is_off_heap(&aliases, pl_arg(pl_arg(inst, 0), 0)))
            PL_PUSH(ir->cx, lone, inst);
        inst = pl_is_loop(inst) && !launches(inst) ? pl_walk_skip(func, inst) : pl_walk_next(func, inst);
    }
    for (int k = 0; k < lone.count && lone.count <= MAX_ELEMENTS; k++)
        replace(ir, lone.items[k]);
    pl_resolve_all(ir, func);
}
