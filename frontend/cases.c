/* Numbers whose type depends on the path taken, such as `level = reading if ok else 0.1`.
 *
 * Such a value has a case for each type. Its IR is the value in the type that joins them, which is all that many uses
 * need; a flag, the tag, for each case but the first; and the exact value of any case that the join cannot hold and
 * that is not a constant. Operations go case by case (dispatch.c), and since pure values exist only once, the tags drop
 * out wherever the cases agree. Python's types come first, so that a loop which turns 0 into a float only sets tags. */
#include "frontend/internal.h"

static pl_vals cases_of(pl_val **v)
{
    return (*v)->cases.count ? (*v)->cases : (pl_vals){v, 1, 1};
}

static int rank_of(const pl_val *v)
{
    return (int)v->type + (v->weak ? 0 : PL_VOID);
}

static pl_val *case_like(pl_val **v, const pl_val *like)
{
    pl_vals cases = cases_of(v);
    for (int k = 0; k < cases.count; k++)
        if (rank_of(cases.items[k]) == rank_of(like))
            return cases.items[k];
    return NULL;
}

/* Types outlive the module that they were found in, so their constants are compared and copied by value. */
static const pl_value *constant_of(const pl_val *v)
{
    const pl_value *known = v->known ? v->known : v->ir;
    return v->weak && known && pl_is_const(known) ? known : NULL;
}

static bool same_constant(const pl_val *a, const pl_val *b)
{
    const pl_value *x = constant_of(a), *y = constant_of(b);
    return x && y ? x->imm == y->imm : x == y;
}

/* There are only a few widths, so that the types of a loop settle soon. */
static pl_interval rounded_out(pl_interval bounds)
{
    static const pl_interval widths[] = {{0, INT8_MAX}, {INT8_MIN, INT8_MAX}, {INT32_MIN, INT32_MAX}};
    for (int k = 0; k < PL_COUNT(widths); k++)
        if (bounds.low >= widths[k].low && bounds.high <= widths[k].high)
            return widths[k];
    return (pl_interval){INT64_MIN, INT64_MAX};
}

static pl_val *join_alike(pl_fe *fe, const pl_val *a, const pl_val *b)
{
    pl_val *type = pl_val_dtype(fe, a->type, a->weak);
    type->kind = PL_VAL_SCALAR;
    type->known = same_constant(a, b) ? constant_of(a) : NULL;
    if (a->weak && a->type == PL_I64) {
        pl_interval x = pl_val_bounds(a), y = pl_val_bounds(b), both = {PL_MIN(x.low, y.low), PL_MAX(x.high, y.high)};
        both = type->known ? both : rounded_out(both);
        type->bounds = pl_copy(fe->cx, &both, sizeof both);
    }
    return type;
}

static bool holds_integers(pl_type type, pl_interval bounds)
{
    int64_t most = (int64_t)1 << (pl_real_type(type) == PL_F32 ? 24 : 53);
    if (pl_is_inexact(type))
        return bounds.low >= -most && bounds.high <= most;
    return bounds.low >= pl_type_lowest(type) && (type == PL_U64 || bounds.high <= pl_type_highest(type));
}

static bool holds_case(pl_type type, const pl_val *v)
{
    const pl_value *constant = constant_of(v);
    if (v->type == type || v->type == PL_BOOL)
        return true;
    if (v->type == PL_U64)
        return false;
    if (pl_is_integer(v->type))
        return holds_integers(type, v->bounds ? *v->bounds
                                              : (pl_interval){pl_type_lowest(v->type), pl_type_highest(v->type)});
    if (pl_promote_types(v->type, type) == type)
        return true;
    return constant && !((double)(float)pl_real_value(constant) < pl_real_value(constant)) &&
           !((double)(float)pl_real_value(constant) > pl_real_value(constant));
}

/* NumPy's join, but 64 bits wide where it would not hold a Python int, such as a sentinel of -1 beside bytes. */
static pl_val *type_that_joins(pl_fe *fe, pl_vals cases)
{
    pl_val *type = cases.items[cases.count - 1];
    for (int k = cases.count - 1; k >= 0; k--)
        type = pl_fe_promote(fe, type, cases.items[k]);
    for (int k = 0; k < cases.count; k++)
        if (pl_is_integer(type->type) && type->type != PL_U64 && !holds_case(type->type, cases.items[k]))
            type->type = PL_I64;
    type->kind = PL_VAL_SCALAR;
    type->cases = cases;
    for (int k = 0; k < cases.count; k++)
        cases.items[k]->fits_join = holds_case(type->type, cases.items[k]);
    return type;
}

static void add_in_order(pl_fe *fe, pl_vals *cases, pl_val *added)
{
    PL_PUSH(fe->cx, *cases, added);
    for (int k = cases->count - 1; k > 0 && rank_of(cases->items[k - 1]) > rank_of(added); k--) {
        cases->items[k] = cases->items[k - 1];
        cases->items[k - 1] = added;
    }
}

pl_val *pl_join_cases(pl_fe *fe, pl_val *a, pl_val *b)
{
    pl_vals cases = {0}, from_a = cases_of(&a), from_b = cases_of(&b);
    for (int k = 0; k < from_a.count; k++) {
        const pl_val *other = case_like(&b, from_a.items[k]);
        add_in_order(fe, &cases, join_alike(fe, from_a.items[k], other ? other : from_a.items[k]));
    }
    for (int k = 0; k < from_b.count; k++)
        if (!case_like(&a, from_b.items[k]))
            add_in_order(fe, &cases, join_alike(fe, from_b.items[k], from_b.items[k]));
    return cases.count > 1 ? type_that_joins(fe, cases) : cases.items[0];
}

pl_val *pl_assume_cases_stay(pl_fe *fe, pl_val *type, pl_val *entry)
{
    pl_vals cases = {0};
    if (entry->kind != PL_VAL_SCALAR)
        return type;
    for (int k = 0; k < type->cases.count; k++) {
        const pl_val *own = case_like(&entry, type->cases.items[k]) ?: type->cases.items[k];
        PL_PUSH(fe->cx, cases, join_alike(fe, own, own));
    }
    return cases.count ? type_that_joins(fe, cases) : type;
}

bool pl_same_cases(const pl_val *a, const pl_val *b)
{
    bool same = a->cases.count == b->cases.count;
    for (int k = 0; same && k < a->cases.count; k++) {
        const pl_val *x = a->cases.items[k], *y = b->cases.items[k];
        same = rank_of(x) == rank_of(y) && same_constant(x, y) &&
               (!x->bounds || (x->bounds->low == y->bounds->low && x->bounds->high == y->bounds->high));
    }
    return same;
}

static bool has_own_leaf(const pl_val *of_type)
{
    return !of_type->fits_join && !of_type->known;
}

bool pl_join_is_exact(const pl_val *v)
{
    for (int k = 0; k < v->cases.count; k++)
        if (!v->cases.items[k]->fits_join)
            return false;
    return true;
}

static pl_value *value_as(pl_ir *ir, const pl_val *v, pl_type type)
{
    if (v->joined && v->joined->type == type)
        return v->joined;
    if (!v->cases.count || v->type == type || pl_join_is_exact(v))
        return pl_convert(ir, v->ir, type);
    pl_value *value = value_as(ir, v->cases.items[0], type);
    for (int k = 1; k < v->cases.count; k++)
        value = pl_select(ir, v->cases.items[k]->holds, value_as(ir, v->cases.items[k], type), value);
    return value;
}

/* The last case is the one that loops end up in. With a leaf of its own it leaves the first leaf alone, so that such a
 * loop does not carry its value twice. */
static const pl_val *case_kept_apart(const pl_val *type)
{
    const pl_val *last = type->cases.items[type->cases.count - 1];
    return has_own_leaf(last) ? last : NULL;
}

static pl_value *first_leaf(pl_ir *ir, pl_val *v, const pl_val *type)
{
    const pl_val *apart = case_kept_apart(type);
    if (!apart)
        return value_as(ir, v, type->type);
    pl_vals cases = cases_of(&v);
    pl_value *leaf = pl_any(ir, type->type);
    for (int k = 0; k < cases.count; k++) {
        pl_value *value = pl_convert(ir, cases.items[k]->ir, type->type);
        if (rank_of(cases.items[k]) != rank_of(apart))
            leaf = k ? pl_select(ir, cases.items[k]->holds, value, leaf) : value;
    }
    return leaf;
}

void pl_flatten_cases(pl_fe *fe, pl_val *v, const pl_val *type, pl_values *leaves)
{
    pl_ir *ir = fe->ir;
    PL_PUSH(fe->cx, *leaves, v ? first_leaf(ir, v, type) : pl_constant(ir, type->type, 0));
    for (int k = 1; k < type->cases.count; k++) {
        const pl_val *own = v ? case_like(&v, type->cases.items[k]) : NULL;
        PL_PUSH(fe->cx, *leaves, own && own != v ? own->holds : pl_bool(ir, own != NULL));
    }
    for (int k = 0; k < type->cases.count; k++) {
        const pl_val *of_type = type->cases.items[k], *own = v ? case_like(&v, of_type) : NULL;
        if (has_own_leaf(of_type))
            PL_PUSH(fe->cx, *leaves, own ? own->ir : pl_any(ir, of_type->type));
    }
}

pl_val *pl_rebuild_cases(pl_fe *fe, const pl_val *type, pl_value ***leaves)
{
    pl_ir *ir = fe->ir;
    pl_val *v = pl_val_scalar(fe, *(*leaves)++, type->weak);
    pl_value *other = pl_bool(ir, false);
    for (int k = 0; k < type->cases.count; k++) {
        pl_val *one = pl_val_copy(fe, type->cases.items[k]);
        one->holds = k ? *(*leaves)++ : NULL;
        other = k ? pl_or(ir, other, one->holds) : other;
        PL_PUSH(fe->cx, v->cases, one);
    }
    v->cases.items[0]->holds = pl_not(ir, other);
    for (int k = 0; k < v->cases.count; k++) {
        pl_val *one = v->cases.items[k];
        if (has_own_leaf(one))
            one->ir = *(*leaves)++;
        else if (one->known && one->type != v->type) /* in the join's own type, the cases must look alike to agree */
            one->ir = pl_pure(ir, PL_OP_CONST, one->type, 1, one->known->imm, 0, NULL);
        else
            one->ir = pl_convert(ir, v->ir, one->type);
    }
    const pl_val *last = v->cases.items[v->cases.count - 1];
    if (case_kept_apart(type))
        v->ir = pl_select(ir, last->holds, pl_convert(ir, last->ir, v->type), v->ir);
    for (int k = 0; k < v->cases.count; k++)
        v->cases.items[k]->joined = v->ir;
    return v;
}

pl_val *pl_val_joined(pl_fe *fe, pl_val *v)
{
    if (!v->cases.count)
        return v;
    pl_val *plain = pl_val_copy(fe, v);
    plain->cases = (pl_vals){0};
    return plain;
}

static bool has_one_dtype(const pl_val *v)
{
    for (int k = 0; k < v->cases.count; k++)
        if (v->cases.items[k]->type != v->type)
            return false;
    return true;
}

pl_val *pl_val_without_needless_cases(pl_fe *fe, pl_val *v)
{
    if (v->kind == PL_VAL_SCALAR)
        return has_one_dtype(v) ? pl_val_joined(fe, v) : v;
    if (v->kind != PL_VAL_TUPLE && v->kind != PL_VAL_OPTIONAL && v->kind != PL_VAL_DEFERRED && v->kind != PL_VAL_STRUCT)
        return v;
    pl_guard_stack(fe->cx);
    pl_val *copy = pl_val_copy(fe, v);
    for (int k = 0; k < v->count; k++)
        copy->items[k] = pl_val_without_needless_cases(fe, v->items[k]);
    return copy;
}

pl_val *pl_val_for_storage(pl_fe *fe, pl_val *type)
{
    if (type->kind == PL_VAL_ARRAY || type->kind == PL_VAL_CONFLICT || !(type->count + type->cases.count))
        return type;
    pl_guard_stack(fe->cx);
    pl_val *copy = pl_val_copy(fe, type);
    for (int k = 0; k < type->count; k++)
        copy->items[k] = type->items[k] ? pl_val_for_storage(fe, type->items[k]) : NULL;
    copy->cases = (pl_vals){0};
    for (int k = 0; k < type->cases.count; k++) {
        PL_PUSH(fe->cx, copy->cases, pl_val_copy(fe, type->cases.items[k]));
        copy->cases.items[k]->known = NULL;
    }
    return copy;
}

pl_val *pl_fe_either(pl_fe *fe, pl_value *condition, pl_val *a, pl_val *b)
{
    if (pl_is_const(condition))
        return condition->imm ? a : b;
    pl_val *type = pl_join_cases(fe, a, b);
    pl_values first = {0}, second = {0};
    pl_val_flatten(fe, a, type, &first);
    pl_val_flatten(fe, b, type, &second);
    for (int k = 0; k < first.count; k++)
        first.items[k] = pl_select(fe->ir, condition, first.items[k], second.items[k]);
    return pl_val_rebuild(fe, type, &first.items);
}
