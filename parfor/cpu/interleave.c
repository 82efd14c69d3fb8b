/* Lets a loop run in lanes though each iteration has scratch memory, as for a recurrence along a row.
 *
 * Every lane gets a copy of that memory, and the copies are interleaved: element e of lane l lies at e * lanes + l. So
 * where all lanes reach the same position of their own rows, that is one whole vector.
 *
 * Needs:  flattened IR.
 * Safe because each copy is reached only by accesses of one element size, and all of those are moved alike. */
#include "parfor/cpu/passes.h"

enum { OWN = 1, OTHER = 2 };
enum { MAX_STACK_BYTES = 2048 }; /* for one lane */

static bool is_scratch(const pl_value *v)
{
    return v->op == PL_OP_SCRATCH || v->op == PL_OP_STACK;
}

/* The kinds of memory that an address may lead to. */
static int memory_of(pl_ir *ir, pl_map *seen, pl_value *v)
{
    if (is_scratch(v) || pl_map_get(seen, v))
        return is_scratch(v) ? OWN : 0;
    pl_guard_stack(ir->cx);
    pl_map_put(ir->cx, seen, v, v);
    if (v->op == PL_OP_BITCAST || v->op == PL_OP_OFFSET)
        return memory_of(ir, seen, pl_arg(v, 0));
    if (v->op == PL_OP_SELECT)
        return memory_of(ir, seen, pl_arg(v, 1)) | memory_of(ir, seen, pl_arg(v, 2));
    if (!pl_is_phi(v))
        return OTHER;
    int kinds = 0;
    pl_values incoming = pl_incoming(ir, v);
    for (int k = 0; k < incoming.count; k++)
        kinds |= memory_of(ir, seen, incoming.items[k]);
    return kinds;
}

static int element_size(const pl_value *access)
{
    return pl_type_size((access->op == PL_OP_READ ? access : pl_arg(access, 2))->type);
}

bool pl_mark_own_memory(pl_ir *ir, pl_value *loop, bool slab_is_small)
{
    pl_values own = {0};
    pl_map first_of_class = {0};
    int64_t stack_bytes = 0;
    pl_index_exits(ir, loop);
    PL_WALK (inst, loop) {
        stack_bytes += inst->op == PL_OP_STACK ? inst->imm : 0;
        if (stack_bytes > MAX_STACK_BYTES || (inst->op == PL_OP_SCRATCH && !slab_is_small))
            return false;
        bool is_access = inst->op == PL_OP_READ || inst->op == PL_OP_WRITE || inst->op == PL_OP_UPDATE;
        int kinds = is_access ? memory_of(ir, &(pl_map){0}, pl_arg(inst, 0)) : OTHER;
        if (kinds == OTHER)
            continue;
        const pl_value *first = pl_map_get(&first_of_class, pl_int(ir, inst->imm)) ?: inst;
        if (kinds != OWN || element_size(first) != element_size(inst))
            return false;
        pl_map_put(ir->cx, &first_of_class, pl_int(ir, inst->imm), (void *)first);
        PL_PUSH(ir->cx, own, inst);
    }
    for (int k = 0; k < own.count; k++)
        own.items[k]->flags |= PL_FLAG_OWN;
    return true;
}

static pl_value *spread_out(pl_ir *ir, pl_value *address, int lanes)
{
    if (address->op != PL_OP_OFFSET)
        return address;
    return pl_binary(ir, PL_OP_OFFSET, spread_out(ir, pl_arg(address, 0), lanes),
                     pl_mul(ir, pl_arg(address, 1), pl_int(ir, lanes)));
}

void pl_interleave_own_memory(pl_ir *ir, pl_value *loop, int lanes)
{
    PL_WALK (inst, loop) {
        if (inst->op == PL_OP_STACK)
            inst->imm *= lanes;
        else if (inst->op == PL_OP_SCRATCH || inst->flags & PL_FLAG_OWN)
            inst->args.items[0] = spread_out(ir, pl_arg(inst, 0), lanes);
    }
}
