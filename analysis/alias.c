/* Which buffers may be the same one. Arguments that overlap in memory share a buffer and an alias class, so
 * parameters of different classes are distinct. Class 0 is unknown. */
#include "analysis/analysis.h"

static void add_origins(pl_aliases *aliases, pl_value *v, pl_values *seen, pl_values *origins)
{
    pl_ir *ir = aliases->ir;
    if (pl_is_const(v) || pl_values_find(seen, v) >= 0)
        return;
    pl_guard_stack(ir->cx);
    PL_PUSH(ir->cx, *seen, v);
    if (v->op == PL_OP_SELECT) {
        add_origins(aliases, pl_arg(v, 1), seen, origins);
        add_origins(aliases, pl_arg(v, 2), seen, origins);
    } else if (pl_is_phi(v)) {
        pl_index_exits(ir, v->owner);
        pl_values incoming = pl_incoming(ir, v);
        for (int k = 0; k < incoming.count; k++)
            add_origins(aliases, incoming.items[k], seen, origins);
    } else {
        PL_PUSH(ir->cx, *origins, v);
    }
}

pl_values pl_origins(pl_aliases *aliases, pl_value *buffer)
{
    pl_values *origins = pl_map_get(&aliases->origins, buffer), seen = {0};
    if (!origins) {
        origins = PL_NEW(aliases->ir->cx, pl_values, 1);
        add_origins(aliases, buffer, &seen, origins);
        pl_map_put(aliases->ir->cx, &aliases->origins, buffer, origins);
    }
    return *origins;
}

pl_aliases pl_aliases_of(pl_ir *ir, pl_value *inst_or_func)
{
    pl_aliases aliases = {.ir = ir};
    const pl_value *func = inst_or_func->parent ? pl_enclosing_op(inst_or_func, PL_OP_FUNC) : inst_or_func;
    PL_WALK (inst, func) {
        bool keeps = inst->op == PL_OP_CALL || (inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_LIST_HOLD);
        for (int k = 0; keeps && k < inst->args.count; k++) {
            pl_values origins =
                pl_arg(inst, k)->type == PL_BUF ? pl_origins(&aliases, pl_arg(inst, k)) : (pl_values){0};
            for (int o = 0; o < origins.count; o++)
                pl_map_put(ir->cx, &aliases.stored, origins.items[o], inst);
        }
    }
    return aliases;
}

bool pl_is_allocation(const pl_value *v)
{
    return v->op == PL_OP_ALLOC || v->op == PL_OP_MAP || v->op == PL_OP_SCRATCH || v->op == PL_OP_STACK ||
           (v->op == PL_OP_SERVICE && (v->imm == PL_SERVICE_LIST_NEW || v->imm == PL_SERVICE_ASK));
}

bool pl_is_off_heap(pl_aliases *aliases, pl_value *buffer)
{
    pl_values origins = pl_origins(aliases, buffer);
    for (int k = 0; k < origins.count; k++)
        if (origins.items[k]->op == PL_OP_STACK || origins.items[k]->op == PL_OP_SCRATCH)
            return true;
    return false;
}

static bool is_unknown(const pl_value *origin)
{
    return !origin || (!pl_is_allocation(origin) && origin->op != PL_OP_PARAM);
}

static bool origins_meet(const pl_aliases *aliases, const pl_value *a, const pl_value *b)
{
    if (is_unknown(b) && !is_unknown(a))
        return origins_meet(aliases, b, a);
    if (is_unknown(a))
        return !b || !pl_is_allocation(b) || pl_map_get(&aliases->stored, b);
    bool parameters = a->op == PL_OP_PARAM && b->op == PL_OP_PARAM;
    return a == b || (parameters && (a->alias_class == b->alias_class || !a->alias_class || !b->alias_class));
}

bool pl_may_ever_alias(pl_aliases *aliases, pl_value *a, pl_value *b)
{
    if (a == b)
        return true;
    pl_value *unknown = NULL;
    pl_values from_a = a ? pl_origins(aliases, a) : (pl_values){&unknown, 1, 1};
    pl_values from_b = b ? pl_origins(aliases, b) : (pl_values){&unknown, 1, 1};
    for (int i = 0; i < from_a.count; i++)
        for (int j = 0; j < from_b.count; j++)
            if (origins_meet(aliases, from_a.items[i], from_b.items[j]))
                return true;
    return false;
}

static bool is_newer(const pl_value *fresh, const pl_value *carried)
{
    return pl_is_allocation(fresh) && carried->op == PL_OP_PARAM && pl_is_within(fresh, carried->owner);
}

/* Buffers swapped in a loop stay distinct if they are so on every edge, assuming that they were the time before. */
static bool phis_may_alias(pl_aliases *aliases, pl_value *a, pl_value *b)
{
    pl_values *assumed = &aliases->assumed;
    for (int k = 0; k < assumed->count; k++)
        if (assumed->items[k] == a && assumed->items[k ^ 1] == b)
            return false;
    if (assumed->count > 16)
        return true;
    pl_index_exits(aliases->ir, a->owner);
    pl_values into_a = pl_incoming(aliases->ir, a), into_b = pl_incoming(aliases->ir, b);
    PL_PUSH(aliases->ir->cx, *assumed, a);
    PL_PUSH(aliases->ir->cx, *assumed, b);
    bool may = false;
    for (int k = 0; k < into_a.count && !may; k++)
        may = pl_may_alias(aliases, into_a.items[k], into_b.items[k]);
    assumed->count -= 2;
    return may;
}

bool pl_may_alias(pl_aliases *aliases, pl_value *a, pl_value *b)
{
    if (!pl_may_ever_alias(aliases, a, b))
        return false;
    if (a == b || !a || !b)
        return true;
    if (is_newer(a, b) || is_newer(b, a))
        return false;
    return !(pl_is_phi(a) && a->op == b->op && a->owner == b->owner) || phis_may_alias(aliases, a, b);
}
