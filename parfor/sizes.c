/* Picks the values that a kernel captures and that are worth compiling in where they are small: the bounds of inner
 * loops, strides, extents that may be broadcast, and the widths of borders and windows. */
#include "parfor/passes.h"

typedef struct {
    pl_ir *ir;
    const pl_values *slots;
    int first; /* the first slot that is captured */
    pl_scope repeated;
    pl_map seen;
    pl_ints sized;
} finder;

static int slot_of(const finder *f, const pl_value *v)
{
    for (int k = f->first; k < f->slots->count; k++)
        if (f->slots->items[k] == v)
            return k;
    return -1;
}

/* What changes within a call would need a variant for each step. */
static void add_sized(finder *f, const pl_value *v)
{
    int slot = v->type == PL_I64 ? slot_of(f, v) : -1;
    bool wanted = slot >= 0 && f->sized.count < PL_MAX_SIZED && !pl_varies(&f->repeated, v);
    for (int k = 0; k < f->sized.count; k++)
        wanted &= f->sized.items[k] != slot;
    if (wanted)
        PL_PUSH(f->ir->cx, f->sized, slot);
}

static bool is_index_plus_something(const pl_value *v)
{
    bool sum = v->op == PL_OP_ADD || v->op == PL_OP_SUB;
    return pl_is_index(v) || (sum && (pl_is_index(pl_arg(v, 0)) || pl_is_index(pl_arg(v, 1))));
}

static void find_sized_in(finder *f, const pl_value *v)
{
    if (!pl_is_pure(v) || slot_of(f, v) >= 0 || pl_map_get(&f->seen, v))
        return;
    pl_guard_stack(f->ir->cx);
    pl_map_put(f->ir->cx, &f->seen, v, (void *)v);
    for (int k = 0; k < v->args.count; k++) {
        bool border = (v->op == PL_OP_LT || v->op == PL_OP_LE) && is_index_plus_something(pl_arg(v, !k));
        if (border || v->op == PL_OP_STRETCH || (v->op == PL_OP_ARRAY && k >= 2 + pl_array_rank(v)))
            add_sized(f, pl_arg(v, k));
        find_sized_in(f, pl_arg(v, k));
    }
    const pl_value *slice_end = v->op == PL_OP_MAX && pl_arg(v, 0)->op == PL_OP_WRAP ? pl_arg(pl_arg(v, 0), 0) : NULL;
    for (int k = 0; slice_end && is_index_plus_something(slice_end) && k < slice_end->args.count; k++)
        add_sized(f, pl_arg(slice_end, k));
}

pl_ints pl_find_sizes(pl_ir *ir, const pl_value *loop, const pl_values *slots, int first)
{
    finder f = {ir, slots, first, {.ir = ir, .root = loop}};
    for (const pl_value *at = loop; at; at = pl_enclosing(at))
        f.repeated.root = pl_is_loop(at) ? at : f.repeated.root;
    for (const pl_value *inst = loop; inst; inst = pl_walk_next(loop, inst)) {
        for (int axis = inst == loop && (loop->rank == 1 || !pl_contains_loop(loop));
             pl_is_loop(inst) && axis < inst->rank; axis++) {
            add_sized(&f, pl_loop_high(inst, axis));
            add_sized(&f, pl_loop_low(inst, axis));
        }
    }
    PL_WALK (inst, loop)
        for (int k = 0; k < inst->args.count; k++)
            find_sized_in(&f, pl_arg(inst, k));
    return f.sized;
}
