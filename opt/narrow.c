/* Computes with narrow integers where the result is narrow, so that a vector register holds more of them.
 *
 *     uint8((int(a) + int(b) + int(c)) // 3)    is done in 16 bits
 *
 * Needs:  vectors, and short loops unrolled.
 * Safe because sums, products and bit operations have the right low bits in any width. Any other operation is
 * narrowed only if the bounds of its operands fit. */
#include "opt/passes.h"

enum { MAX_VALUES = 2000 };

typedef struct {
    pl_ir *ir;
    pl_map bounds, narrowed[3]; /* by the logarithm of the width in bytes */
    pl_cloner done;
} narrower;

static pl_interval bounds_of(narrower *n, pl_value *v)
{
    const pl_interval *known = pl_map_get(&n->bounds, v);
    if (known)
        return *known;
    pl_guard_stack(n->ir->cx);
    pl_interval bounds = pl_interval_of(v->op == PL_OP_SPLAT ? pl_arg(v, 0) : v);
    bool computed = v->lanes > 1 && pl_is_pure(v) && pl_is_signed(v->type) && n->bounds.count < MAX_VALUES;
    pl_interval exact = bounds;
    if (computed && v->op == PL_OP_CONVERT && pl_arg(v, 0)->type <= PL_U32) {
        exact = bounds_of(n, pl_arg(v, 0));
    } else if (computed && v->op == PL_OP_SELECT) {
        pl_interval a = bounds_of(n, pl_arg(v, 1)), b = bounds_of(n, pl_arg(v, 2));
        exact = (pl_interval){PL_MIN(a.low, b.low), PL_MAX(a.high, b.high)};
    } else if (computed && v->args.count == 2 && v->op != PL_OP_LANE) {
        exact = pl_interval_of_operation(v->op, bounds_of(n, pl_arg(v, 0)), bounds_of(n, pl_arg(v, 1)));
    }
    bounds = exact.low >= bounds.low && exact.high <= bounds.high ? exact : bounds;
    pl_map_put(n->ir->cx, &n->bounds, v, pl_copy(n->ir->cx, &bounds, sizeof bounds));
    return bounds;
}

/* The narrowest signed type, from 16 bits on, that holds a value. */
static pl_type type_for(narrower *n, pl_value *v)
{
    pl_interval bounds = bounds_of(n, v);
    for (pl_type type = PL_I16; type < PL_I64; type++)
        if (bounds.low > pl_type_lowest(type) && bounds.high <= pl_type_highest(type))
            return type;
    return PL_I64;
}

static pl_value *rewritten(narrower *n, pl_value *v);
static pl_value *low_bits(narrower *n, pl_value *v, pl_type type);

/* An operation that needs all bits of its operands, in a type that holds them; or NULL. */
static pl_value *in_narrow_type(narrower *n, pl_value *v)
{
    bool compares = v->op >= PL_OP_EQ && v->op <= PL_OP_LE;
    bool by_constant = (v->op == PL_OP_DIV || v->op == PL_OP_MOD || v->op == PL_OP_SHR) &&
                       pl_arg(v, 1)->op == PL_OP_SPLAT && pl_is_const(pl_arg(pl_arg(v, 1), 0));
    if (!(compares || by_constant || v->op == PL_OP_MIN || v->op == PL_OP_MAX) || pl_arg(v, 0)->type != PL_I64)
        return NULL;
    pl_value *a = pl_arg(v, 0), *b = pl_arg(v, 1);
    pl_type type = PL_MAX(type_for(n, a), type_for(n, b));
    if (type == PL_I64)
        return NULL;
    if (by_constant && bounds_of(n, a).low >= 0 && bounds_of(n, b).low >= 0) /* unsigned division needs no rounding */
        type += PL_U8 - PL_I8;
    return pl_binary(n->ir, v->op, pl_convert(n->ir, low_bits(n, a, type), type),
                     pl_convert(n->ir, low_bits(n, b, type), type));
}

static pl_value *low_bits(narrower *n, pl_value *v, pl_type type)
{
    pl_ir *ir = n->ir;
    type = pl_is_unsigned(type) ? type - (PL_U8 - PL_I8) : type;
    pl_map *known = &n->narrowed[type - PL_I8];
    pl_value *result = pl_map_get(known, v);
    if (result)
        return result;
    pl_guard_stack(ir->cx);
    bool ring = (v->op >= PL_OP_ADD && v->op <= PL_OP_MUL) || (v->op >= PL_OP_AND && v->op <= PL_OP_XOR);
    if (ring)
        result = pl_binary(ir, v->op, low_bits(n, pl_arg(v, 0), type), low_bits(n, pl_arg(v, 1), type));
    else if (v->op == PL_OP_SELECT)
        result =
            pl_select(ir, rewritten(n, pl_arg(v, 0)), low_bits(n, pl_arg(v, 1), type), low_bits(n, pl_arg(v, 2), type));
    else if (v->op == PL_OP_CONVERT && pl_arg(v, 0)->type <= PL_U32 && pl_arg(v, 0)->type != PL_I64)
        result = pl_convert(ir, rewritten(n, pl_arg(v, 0)), type);
    else
        result = pl_convert(ir, (pl_is_pure(v) ? in_narrow_type(n, v) : NULL) ?: rewritten(n, v), type);
    pl_map_put(ir->cx, known, v, result);
    return result;
}

static pl_value *rewritten(narrower *n, pl_value *v)
{
    pl_ir *ir = n->ir;
    pl_value *result = pl_map_get(&n->done.map, v);
    if (result || !pl_is_pure(v) || !v->args.count)
        return result ?: v;
    pl_guard_stack(ir->cx);
    bool converts = v->lanes > 1 && v->op == PL_OP_CONVERT && pl_arg(v, 0)->type == PL_I64 && v->type != PL_BOOL;
    pl_type through = converts ? type_for(n, pl_arg(v, 0)) : PL_I64;
    if (converts && pl_is_integer(v->type) && pl_type_size(v->type) < pl_type_size(through))
        through = v->type;
    if (pl_type_size(through) < pl_type_size(PL_I64))
        result = pl_convert(ir, low_bits(n, pl_arg(v, 0), through), v->type);
    else if (v->lanes > 1 && (result = in_narrow_type(n, v)))
        result = pl_convert(ir, result, v->type);
    for (int k = 0; !result && k < v->args.count; k++)
        rewritten(n, pl_arg(v, k));
    result = result ?: pl_clone_value(&n->done, v);
    pl_clone_bind(&n->done, v, result);
    return result;
}

void pl_pass_narrow(pl_ir *ir, pl_value *func)
{
    narrower n = {ir, .done = {.ir = ir}};
    PL_WALK (inst, func)
        for (int k = 0; k < inst->args.count; k++)
            inst->args.items[k] = rewritten(&n, pl_arg(inst, k));
}
