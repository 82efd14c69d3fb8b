/* Which index of a nest walks memory in small steps. */
#include "analysis/cost/cost.h"

bool pl_moves_along_rows(pl_ir *ir, const pl_value *access, const pl_value *index)
{
    const pl_value *array = pl_arg(access, 0);
    bool moves = false;
    for (int axis = 0; axis < pl_array_rank(array); axis++) {
        if (!pl_mentions(ir, pl_arg(access, 1 + axis), index))
            continue;
        if (!pl_is(pl_array_stride(array, axis), 1))
            return false;
        moves = true;
    }
    return moves;
}

bool pl_walks_better(pl_ir *ir, const pl_value *loop, const pl_value *index, const pl_value *rival)
{
    int balance = 0;
    PL_WALK (inst, loop)
        if (pl_is_access(inst))
            balance += (inst->op == PL_OP_LOAD ? 1 : 2) *
                       (pl_moves_along_rows(ir, inst, index) - pl_moves_along_rows(ir, inst, rival));
    return balance > 0;
}
