/* The types of results: NumPy's rules (NEP 50), and Numba's where a function asks for them. */
#include "frontend/internal.h"

static int kind_rank(pl_type type)
{
    return type == PL_BOOL ? 0 : pl_is_integer(type) ? 1 : pl_is_float(type) ? 2 : 3;
}

static bool needs_double(pl_type type)
{
    return pl_type_size(pl_real_type(type)) > (pl_is_inexact(type) ? 4 : 2);
}

pl_type pl_promote_types(pl_type a, pl_type b)
{
    pl_type low = PL_MIN(a, b), high = PL_MAX(a, b);
    if (pl_is_complex(high))
        return needs_double(a) || needs_double(b) ? PL_C128 : PL_C64;
    if (pl_is_float(high))
        return needs_double(a) || needs_double(b) ? PL_F64 : PL_F32;
    if (!pl_is_signed(low) || pl_is_signed(high))
        return high;
    if (high == PL_U64)
        return PL_F64;
    return PL_MAX(low, (pl_type)(high - PL_U8 + PL_I16));
}

bool pl_casts_within_kind(pl_type from, pl_type to)
{
    return kind_rank(from) < kind_rank(to) ||
           (kind_rank(from) == kind_rank(to) && !(pl_is_signed(from) && pl_is_unsigned(to)));
}

static bool follows_numba(const pl_fe *fe)
{
    return fe->frame && fe->frame->options & PL_OPTION_NUMBA_RULES;
}

/* The prelude's own arithmetic is always NumPy's, but it asks this on behalf of the function that called it. */
bool pl_fe_serves_numba(const pl_fe *fe)
{
    const pl_activation *frame = fe->frame;
    while (frame->options & PL_OPTION_LIBRARY && frame->caller)
        frame = frame->caller;
    return frame->options & PL_OPTION_NUMBA_RULES;
}

pl_val *pl_fe_promote(pl_fe *fe, const pl_val *a, const pl_val *b)
{
    if (a->weak && b->weak && pl_is_integer(a->type) && pl_is_integer(b->type) && !follows_numba(fe))
        return pl_val_dtype(fe, PL_MAX(a->type, b->type), true);
    if (a->weak == b->weak || follows_numba(fe))
        return pl_val_dtype(fe, pl_promote_types(a->type, b->type), a->weak && b->weak);
    pl_type weak = a->weak ? a->type : b->type, strong = a->weak ? b->type : a->type;
    if (kind_rank(weak) <= kind_rank(strong))
        return pl_val_dtype(fe, strong, false);
    return pl_val_dtype(fe, strong == PL_F32 ? PL_C64 : weak == PL_U64 ? PL_I64 : weak, false);
}

/* Numba does the integer arithmetic of scalars in 64 bits, unsigned only if both operands are. */
static pl_type numba_scalar_type(pl_node_kind op, pl_type a, pl_type b, pl_type promoted)
{
    if (op == PL_NODE_POW && pl_is_float(a) && pl_is_integer(b))
        return a;
    if (a > PL_U64 || b > PL_U64 || (promoted == PL_BOOL && op >= PL_NODE_BIT_OR))
        return promoted;
    if (op == PL_NODE_LSHIFT || op == PL_NODE_RSHIFT)
        return pl_is_unsigned(a) ? PL_U64 : PL_I64;
    return pl_is_unsigned(a) && pl_is_unsigned(b) ? PL_U64 : PL_I64;
}

/* Numba's ufuncs let any integer become the float beside it, and divide small integers in single precision. */
static pl_type numba_array_type(pl_node_kind op, pl_type a, pl_type b, pl_type promoted)
{
    if (pl_is_inexact(a) != pl_is_inexact(b))
        return pl_is_inexact(a) ? a : b;
    return op == PL_NODE_DIV && !needs_double(a) && !needs_double(b) ? pl_promote_types(PL_MAX(a, b), PL_F32)
                                                                     : promoted;
}

pl_val *pl_fe_operation_type(pl_fe *fe, pl_node_kind op, const pl_val *a, const pl_val *b, bool in_array)
{
    pl_val *result = pl_fe_promote(fe, a, b);
    if (follows_numba(fe) && op < PL_NODE_EQ)
        result->type = (in_array ? numba_array_type : numba_scalar_type)(op, a->type, b->type, result->type);
    bool bitwise = op >= PL_NODE_LSHIFT && op <= PL_NODE_BIT_AND;
    bool rounds = op == PL_NODE_FLOOR_DIV || op == PL_NODE_MOD;
    if ((bitwise && pl_is_inexact(result->type)) || (rounds && pl_is_complex(result->type)))
        PL_TYPE_ERROR(fe, "cannot apply %s to %s and %s", pl_nodes[op].fields, pl_val_describe(fe, a),
                      pl_val_describe(fe, b));
    if (op == PL_NODE_DIV && !pl_is_inexact(result->type))
        result->type = PL_F64;
    if (result->type != PL_BOOL || op >= PL_NODE_BIT_OR)
        return result;
    if (op == PL_NODE_SUB && !result->weak)
        PL_TYPE_ERROR(fe, "NumPy does not subtract booleans: use ^, or convert them to integers");
    if (result->weak)
        result->type = PL_I64;
    else if (op != PL_NODE_ADD && op != PL_NODE_MULT)
        result->type = PL_I8;
    return result;
}
