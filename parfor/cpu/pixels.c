/* Merges a short inner parfor into the one around it, where the two together walk memory without a gap.
 *
 *     parfor x: parfor c in range(3): out[3 * x + c] = ...    ->    parfor m in range(3 * n): out[m] = ...
 *
 * Such is the loop over a pixel's channels. Alone it would fill three lanes, and the loop over pixels would need
 * shuffles. Needs:  flattened IR whose loops have one axis. Safe because the indices are used only in addresses, in
 * which one step of x equals all the steps of c. */
#include "parfor/cpu/passes.h"

enum { MAX_CHANNELS = 16 };

typedef struct {
    pl_ir *ir;
    const pl_value *index;
} step;

static bool mentions_index(void *data, pl_value *v)
{
    const step *s = data;
    return pl_mentions(s->ir, v, s->index);
}

static bool runs_on(pl_ir *ir, pl_value *element, const pl_value *pixel, const pl_value *channel, int64_t channels)
{
    const pl_value *far = pl_slope(ir, element, pixel, mentions_index, &(step){ir, pixel});
    const pl_value *near = pl_slope(ir, element, channel, mentions_index, &(step){ir, channel});
    return far && near && pl_is_const(near) && pl_is(far, near->imm * channels);
}

static bool can_merge(pl_ir *ir, const pl_value *outer, const pl_value *inner)
{
    if (outer->op != PL_OP_PARFOR || outer->flags & (PL_FLAG_KERNEL | PL_FLAG_COLD) || pl_enclosing(inner) != outer ||
        inner->prev || inner->next->next || pl_carried_count(outer) || pl_carried_count(inner))
        return false;
    const pl_value *channels = pl_loop_high(inner, 0), *pixel = outer->params.items[0],
                   *channel = inner->params.items[0];
    if (!pl_is(pl_loop_low(inner, 0), 0) || !pl_is_const(channels) || channels->imm < 2 || channels->imm > MAX_CHANNELS)
        return false;
    PL_WALK (inst, inner) {
        bool memory = inst->op == PL_OP_READ || inst->op == PL_OP_WRITE || inst->op == PL_OP_UPDATE;
        for (int k = 0; k < inst->args.count; k++) {
            pl_value *operand = pl_arg(inst, k);
            if ((pl_mentions(ir, operand, pixel) || pl_mentions(ir, operand, channel)) &&
                !(memory && k == 1 && runs_on(ir, operand, pixel, channel, channels->imm)))
                return false;
        }
    }
    return true;
}

static void merge(pl_ir *ir, pl_value *outer, pl_value *inner)
{
    pl_cloner cloner = {.ir = ir};
    pl_clone_bind(&cloner, outer->params.items[0], pl_loop_low(outer, 0));
    pl_value *trips = pl_mul(ir, pl_loop_trips(ir, outer, 0), pl_loop_high(inner, 0));
    pl_at(ir, outer);
    pl_value *merged = pl_emit_loop(ir, PL_OP_PARFOR, 1, NULL, &trips);
    merged->flags = inner->flags;
    pl_clone_bind(&cloner, inner->params.items[0], merged->params.items[0]);
    pl_at_end(ir, merged->regions[0]);
    pl_clone_body(&cloner, inner);
    pl_close(ir, merged, 0, NULL);
    pl_unlink(outer);
}

void pl_pass_merge_channels(pl_ir *ir, pl_value *func)
{
    pl_values loops = pl_collect(ir, func, PL_OP_PARFOR);
    for (int k = 0; k < loops.count; k++) {
        pl_value *inner = loops.items[k], *outer = pl_enclosing(inner);
        if (pl_is_within(inner, func) && can_merge(ir, outer, inner))
            merge(ir, outer, inner);
    }
}
