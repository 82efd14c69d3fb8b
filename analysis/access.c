/* What instructions read and write, and when two accesses provably keep out of each other's way. */
#include "analysis/analysis.h"

static bool is_private(pl_aliases *aliases, pl_value *buffer, const pl_value *root)
{
    pl_values origins = pl_origins(aliases, buffer);
    for (int k = 0; k < origins.count; k++)
        if (!pl_is_allocation(origins.items[k]) || !pl_is_within(origins.items[k], root))
            return false;
    return true;
}

static void add_accesses(pl_aliases *aliases, pl_value *inst, const pl_value *root, pl_accesses *list)
{
    pl_ctx *cx = aliases->ir->cx;
    int effects = pl_own_effects(inst);
    pl_access access = {inst, NULL, NULL, effects & PL_FX_READ || inst->op == PL_OP_ACCUM, effects & PL_FX_WRITE};
    if (pl_is_access(inst)) {
        access.array = pl_arg(inst, 0);
        access.buffer = pl_arg(access.array, 0);
        if (!is_private(aliases, access.buffer, root))
            PL_PUSH(cx, *list, access);
        return;
    }
    if (inst->op == PL_OP_CALL)
        PL_PUSH(cx, *list, access);
    else if (inst->op != PL_OP_LAUNCH &&
             (inst->op != PL_OP_SERVICE || inst->imm == PL_SERVICE_LIST_HOLD || inst->imm == PL_SERVICE_LIST_TAKE))
        return;
    if (inst->op == PL_OP_SERVICE && inst->imm == PL_SERVICE_PRINT)
        access = (pl_access){.inst = inst, .reads = true};
    for (int k = 0; k < inst->args.count && (access.reads || access.writes); k++) {
        access.buffer = pl_arg(inst, k);
        if (access.buffer->type == PL_BUF && !is_private(aliases, access.buffer, root))
            PL_PUSH(cx, *list, access);
    }
}

pl_accesses pl_accesses_of(pl_aliases *aliases, pl_value *inst)
{
    pl_accesses list = {0};
    add_accesses(aliases, inst, inst, &list);
    PL_WALK (inner, inst)
        add_accesses(aliases, inner, inst, &list);
    return list;
}

bool pl_may_write(pl_aliases *aliases, const pl_accesses *accesses, pl_value *buffer)
{
    for (int k = 0; k < accesses->count; k++)
        if (accesses->items[k].writes && pl_may_alias(aliases, accesses->items[k].buffer, buffer))
            return true;
    return false;
}

static bool acts_outside_itself(const pl_value *inst)
{
    return inst->op == PL_OP_CALL ||
           (inst->op == PL_OP_SERVICE &&
            (inst->imm == PL_SERVICE_PRINT || inst->imm == PL_SERVICE_SET_THREADS || inst->imm == PL_SERVICE_DRAW));
}

bool pl_acts_outside(pl_value *inst)
{
    PL_WALK (inner, inst)
        if (acts_outside_itself(inner))
            return true;
    return acts_outside_itself(inst);
}

bool pl_same_element(const pl_value *a, const pl_value *b)
{
    for (int k = 0; k <= pl_array_rank(pl_arg(a, 0)); k++)
        if (pl_arg(a, k) != pl_arg(b, k))
            return false;
    return true;
}

bool pl_never_meet(pl_ir *ir, const pl_value *a, const pl_value *b)
{
    for (int axis = 1; pl_arg(a, 0) == pl_arg(b, 0) && axis <= pl_array_rank(pl_arg(a, 0)); axis++) {
        pl_linear gap = pl_linear_of(ir, pl_arg(a, axis), false);
        pl_linear_add(ir, &gap, pl_arg(b, axis), -1, false);
        if (!gap.terms.count && gap.constant)
            return true;
    }
    return false;
}

static bool in_scope(void *scope, pl_value *v)
{
    return pl_varies(scope, v);
}

static bool are_equal(pl_ir *ir, pl_value *a, pl_value *b)
{
    pl_linear gap = pl_linear_of(ir, a, false);
    pl_linear_add(ir, &gap, b, -1, false);
    return !gap.terms.count && !gap.constant;
}

/* Whether `count` is at most `width`, or not positive. */
static bool fits_in(pl_ir *ir, pl_value *count, pl_value *low, pl_value *width)
{
    if (count->op == PL_OP_MAX && pl_is(pl_arg(count, 1), 0) && pl_is(low, 0))
        return count == width || fits_in(ir, pl_arg(count, 0), low, width);
    if (count->op == PL_OP_MIN &&
        (fits_in(ir, pl_arg(count, 0), low, width) || fits_in(ir, pl_arg(count, 1), low, width)))
        return true;
    pl_value *span = pl_sub(ir, count, low);
    return are_equal(ir, span, width) || (pl_is_const(span) && pl_is_const(width) && span->imm <= width->imm);
}

/* An index as the start of a block, which the loop's index picks, plus at most one inner index that stays within the
 * block. Returns the start, or NULL. */
static pl_value *block_start(pl_scope *loop, pl_value *index, const pl_value *own, bool rough)
{
    pl_ir *ir = loop->ir;
    pl_linear sum = pl_linear_of(ir, index, rough);
    pl_value *inner = NULL;
    for (int k = 0; k < sum.terms.count; k++) {
        pl_term *term = &sum.terms.items[k];
        if (!inner && term->factor == 1 && pl_is_index(term->atom) && term->atom != own &&
            pl_varies(loop, term->atom)) {
            inner = term->atom;
            term->atom = pl_loop_low(inner->owner, (int)inner->imm);
        }
    }
    pl_value *start = pl_linear_value(ir, &sum), *width = pl_slope(ir, start, own, in_scope, loop);
    if (!width || pl_is(width, 0))
        return NULL;
    if (!inner)
        return pl_is_const(width) ? start : NULL;
    return fits_in(ir, pl_loop_high(inner->owner, (int)inner->imm), pl_loop_low(inner->owner, (int)inner->imm), width)
               ? start
               : NULL;
}

static bool separates(pl_scope *loop, const pl_value *own, pl_value *a, pl_value *b, bool rough)
{
    if (a == own && b == own)
        return true;
    pl_value *from_a = block_start(loop, a, own, rough), *from_b = from_a ? block_start(loop, b, own, rough) : NULL;
    return from_b && are_equal(loop->ir, from_a, from_b);
}

bool pl_meet_only_within_iteration(pl_scope *loop, const pl_value *a, const pl_value *b, bool rough)
{
    const pl_value *root = loop->root;
    for (int axis = 0; axis < root->rank; axis++) {
        bool separated = pl_is(pl_loop_trips(loop->ir, root, axis), 1);
        for (int k = 1; k <= pl_array_rank(pl_arg(a, 0)) && !separated; k++)
            separated = separates(loop, root->params.items[axis], pl_arg(a, k), pl_arg(b, k), rough);
        if (!separated)
            return false;
    }
    return true;
}
