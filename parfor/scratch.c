/* Takes allocations off the heap: small ones go on the stack, and those of a parallel loop into a slab that each
 * worker keeps for the whole launch.
 *
 * Safe because such a buffer is only ever indexed, never passed on, so it dies with the iteration that made it,
 * and a worker runs one iteration at a time. Only the allocation moves: a zero fill stays where it was. */
#include "parfor/passes.h"

enum { MAX_STACK_BYTES = 1024, MAX_FRAME_BYTES = 32 << 10, ALIGNMENT = 64 };

static const pl_value *kernel_around(const pl_value *inst)
{
    const pl_value *kernel = NULL;
    for (const pl_value *at = pl_enclosing(inst); at; at = pl_enclosing(at))
        if (at->op == PL_OP_PARFOR && pl_is_outlined(at))
            kernel = at;
    return kernel;
}

static bool is_only_indexed(const pl_uses *uses, const pl_value *alloc)
{
    pl_values arrays = pl_users(uses, alloc);
    for (int a = 0; a < arrays.count; a++) {
        pl_values users = pl_users(uses, arrays.items[a]);
        if (arrays.items[a]->op != PL_OP_ARRAY)
            return false;
        for (int u = 0; u < users.count; u++)
            if (kernel_around(users.items[u]) != kernel_around(alloc))
                return false;
    }
    return true;
}

static pl_value *round_up(pl_ir *ir, pl_value *bytes, int64_t unit)
{
    return pl_and(ir, pl_add(ir, pl_binary(ir, PL_OP_MAX, bytes, pl_int(ir, 0)), pl_int(ir, unit - 1)),
                  pl_int(ir, -unit));
}

static void fill_with_zeros(pl_ir *ir, const pl_uses *uses, pl_value *alloc)
{
    pl_values arrays = pl_users(uses, alloc);
    pl_type type = arrays.count ? arrays.items[0]->type : PL_U8;
    pl_value *size = pl_int(ir, pl_type_size(type));
    pl_value *count = pl_binary(ir, PL_OP_DIV, round_up(ir, pl_arg(alloc, 0), size->imm), size);
    pl_after(ir, alloc);
    pl_value *loop = pl_emit_loop(ir, PL_OP_PARFOR, 1, NULL, &count);
    loop->flags = PL_FLAG_LIBRARY;
    pl_at_end(ir, loop->regions[0]);
    pl_value *array = pl_array(ir, type, alloc, pl_int(ir, 0), 1, &count, NULL);
    pl_emit(ir, PL_OP_STORE, PL_VOID, 0, PL_ARGS(array, loop->params.items[0], pl_constant(ir, type, 0)));
    pl_close(ir, loop, 0, NULL);
}

void pl_pass_use_stack(pl_ir *ir, pl_value *func)
{
    pl_values allocs = pl_collect(ir, func, PL_OP_ALLOC);
    pl_uses uses = allocs.count ? pl_uses_within(ir, func) : (pl_uses){0};
    int64_t frame = 0;
    for (int k = 0; k < allocs.count && frame < MAX_FRAME_BYTES; k++) {
        pl_value *alloc = allocs.items[k], *bytes = pl_arg(alloc, 0);
        if (!pl_is_const(bytes) || bytes->imm > MAX_STACK_BYTES || !is_only_indexed(&uses, alloc))
            continue;
        if (alloc->imm)
            fill_with_zeros(ir, &uses, alloc);
        alloc->op = PL_OP_STACK;
        alloc->imm = round_up(ir, bytes, 16)->imm;
        alloc->args.count = 0;
        frame += alloc->imm;
    }
}

pl_value *pl_hoist_scratch(pl_ir *ir, pl_value *loop)
{
    pl_values allocs = pl_collect(ir, loop, PL_OP_ALLOC);
    pl_uses uses = allocs.count ? pl_uses_within(ir, loop) : (pl_uses){0};
    pl_value *total = pl_int(ir, 0), *limit = pl_int(ir, (int64_t)1 << 60);
    for (int k = 0; k < allocs.count; k++) {
        pl_value *alloc = allocs.items[k];
        pl_scope scope = {.ir = ir, .root = loop};
        if (pl_varies(&scope, pl_arg(alloc, 0)) || !is_only_indexed(&uses, alloc))
            continue;
        if (alloc->imm)
            fill_with_zeros(ir, &uses, alloc);
        pl_value *bytes = round_up(ir, pl_arg(alloc, 0), ALIGNMENT);
        alloc->op = PL_OP_SCRATCH;
        alloc->imm = 0;
        alloc->args.items[0] = total;
        total = pl_binary(ir, PL_OP_MIN, pl_add(ir, total, bytes), limit);
    }
    return total;
}
