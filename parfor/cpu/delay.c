/* A stencil's two arrays usually start at the same place within a page. A processor then takes the read of the left
 * neighbour for one of the element just written, and waits. So each step's write follows the next step's reads.
 *
 * Needs:  loops in lanes, and a processor with 32 vector registers.
 * Safe because the loop reads nothing that it writes. */
#include "parfor/cpu/passes.h"

enum { MAX_READS = 12 };

/* All that a step reads must wait in registers for the write, so it may not be much. */
static bool reads_few_neighbours(const pl_value *loop, const pl_value *write)
{
    bool twice = false;
    int reads = 0;
    PL_EACH (inst, loop->regions[0]) {
        if (inst->op == PL_OP_READ && ++reads > MAX_READS)
            return false;
        if (inst != write && inst->next && (inst->op != PL_OP_READ || inst->imm == write->imm))
            return false;
        for (const pl_value *other = inst->prev; other && inst->op == PL_OP_READ; other = other->prev)
            twice |= pl_arg(other, 0) == pl_arg(inst, 0);
    }
    return twice;
}

static void delay_write(pl_ir *ir, pl_value *loop, pl_value *write)
{
    pl_after(ir, loop);
    pl_value *exit = write->next, *last = pl_clone_inst(&(pl_cloner){.ir = ir}, write);
    for (int k = 1; k <= 2; k++) {
        const pl_value *operand = pl_arg(write, k);
        PL_PUSH(ir->cx, exit->args, pl_arg(write, k));
        write->args.items[k] =
            pl_add_carried(ir, loop, pl_splat(ir, pl_constant(ir, operand->type, 0), operand->lanes));
        last->args.items[k] = loop->results.items[loop->results.count - 1];
    }
    pl_wrap_in_if(ir, write, pl_binary(ir, PL_OP_LT, pl_loop_low(loop, 0), loop->params.items[0]), NULL);
    pl_wrap_in_if(ir, last, pl_binary(ir, PL_OP_LT, pl_loop_low(loop, 0), pl_loop_high(loop, 0)), NULL);
}

void pl_pass_delay_writes(pl_ir *ir, pl_value *func)
{
    pl_values loops = pl_collect(ir, func, PL_OP_FOR);
    for (int k = 0; k < loops.count; k++) {
        pl_value *loop = loops.items[k], *exit = loop->regions[0]->last, *write = exit->prev;
        pl_scope scope = {.ir = ir, .root = loop};
        if (loop->flags & PL_FLAG_VECTOR && exit->op == PL_OP_EXIT && exit->owner == loop && write &&
            write->op == PL_OP_WRITE && pl_arg(write, 2)->lanes > 1 && !pl_varies(&scope, pl_arg(write, 0)) &&
            !pl_varies(&scope, pl_last_arg(write)) && reads_few_neighbours(loop, write))
            delay_write(ir, loop, write);
    }
}
