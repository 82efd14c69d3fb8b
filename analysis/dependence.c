/* Proofs that iterations do not meet, from the cheapest to the most general: the form of the indices, the exact
 * question to the solver, and for indices such as i * width + j, which are not affine, their ranges. */
#include "analysis/affine.h"

pl_nest pl_nest_of(pl_ir *ir, pl_value *loop, bool across_threads)
{
    return (pl_nest){ir, loop, {.ir = ir, .root = loop}, across_threads};
}

static bool in_scope(void *scope, pl_value *v)
{
    return pl_varies(scope, v);
}

static bool are_equal(pl_ir *ir, pl_value *a, pl_value *b)
{
    pl_linear gap = pl_linear_of(ir, a);
    pl_linear_add(ir, &gap, b, -1);
    return !gap.terms.count && !gap.constant;
}

static bool always_runs_in_full(const pl_scope *loop, const pl_value *inner)
{
    return pl_enclosing(inner) == loop->root && !(pl_effects(inner) & PL_FX_ESCAPE);
}

/* Whether an inner index keeps to a block of this width. */
static bool keeps_to_block(pl_scope *loop, const pl_value *index, pl_value *width)
{
    pl_ir *ir = loop->ir;
    pl_value *low = pl_loop_low(index->owner, (int)index->imm), *high = pl_loop_high(index->owner, (int)index->imm);
    if (pl_is_const(width)) {
        pl_linear span = pl_linear_of(ir, pl_sub(ir, high, low));
        return !span.terms.count && span.constant >= 0 && span.constant <= width->imm &&
               width->imm <= 1 << (63 - PL_TRIP_BITS);
    }
    /* The blocks lie end to end and are run in full, so the indices grow no faster than the work. */
    bool clamped = high->op == PL_OP_MAX && pl_is(pl_arg(high, 1), 0);
    return pl_is(low, 0) && (high == width || (clamped && pl_arg(high, 0) == width)) &&
           always_runs_in_full(loop, index->owner);
}

/* An index as the start of a block, which `own` picks, plus at most one inner index that stays within the block.
 * Returns the start, or NULL. */
static pl_value *block_start(pl_scope *loop, pl_value *index, const pl_value *own)
{
    pl_ir *ir = loop->ir;
    pl_linear sum = pl_linear_of(ir, index);
    pl_value *inner = NULL;
    for (pl_term *term = sum.terms.items; term < sum.terms.items + sum.terms.count && !inner; term++) {
        if (term->factor == 1 && pl_is_index(term->atom) && term->atom != own && pl_varies(loop, term->atom)) {
            inner = term->atom;
            term->atom = pl_loop_low(inner->owner, (int)inner->imm);
        }
    }
    pl_value *start = pl_linear_value(ir, &sum), *width = pl_slope(ir, start, own, in_scope, loop);
    if (!width || pl_is(width, 0))
        return NULL;
    if (inner)
        return keeps_to_block(loop, inner, width) ? start : NULL;
    return pl_is_const(width) && __builtin_ctzll((uint64_t)width->imm) <= 64 - PL_TRIP_BITS ? start : NULL;
}

static bool plainly_separates(pl_scope *loop, const pl_value *own, pl_value *a, pl_value *b)
{
    if (a == own && b == own)
        return true;
    pl_value *from_a = block_start(loop, a, own), *from_b = from_a ? block_start(loop, b, own) : NULL;
    return from_b && are_equal(loop->ir, from_a, from_b);
}

/* As columns 0 and 1 of a matrix are. */
static bool keep_to_different_places(pl_scope *loop, const pl_value *a, const pl_value *b)
{
    for (int k = 1; k <= pl_array_rank(pl_arg(a, 0)); k++) {
        if (pl_varies(loop, pl_arg(a, k)) || pl_varies(loop, pl_arg(b, k)))
            continue;
        pl_linear gap = pl_linear_of(loop->ir, pl_sub(loop->ir, pl_arg(a, k), pl_arg(b, k)));
        if (!gap.terms.count && gap.constant)
            return true;
    }
    return false;
}

bool pl_is_plainly_apart(pl_scope *loop, const pl_value *a, const pl_value *b)
{
    const pl_value *root = loop->root;
    if (pl_may_overlap_itself(pl_arg(a, 0)) || pl_may_overlap_itself(pl_arg(b, 0)))
        return false;
    for (int axis = 0; axis < root->rank; axis++) {
        bool separated = pl_is(pl_loop_trips(loop->ir, root, axis), 1);
        for (int k = 1; k <= pl_array_rank(pl_arg(a, 0)) && !separated; k++)
            separated = plainly_separates(loop, root->params.items[axis], pl_arg(a, k), pl_arg(b, k));
        if (!separated)
            return keep_to_different_places(loop, a, b);
    }
    return true;
}

/* An index without the wrapping of negative positions, which the ranger then requires not to be needed. */
static pl_value *unwrapped(pl_ranger *ranger, pl_value *index)
{
    pl_ir *ir = ranger->scope.ir;
    pl_linear sum = pl_linear_of(ir, index);
    for (pl_term *term = sum.terms.items; term < sum.terms.items + sum.terms.count; term++) {
        pl_value *lowest = term->atom->op == PL_OP_WRAP ? pl_bound(ranger, pl_arg(term->atom, 0), false) : NULL;
        if (lowest && pl_varies(&ranger->scope, term->atom)) {
            ranger->valid = pl_and(ir, ranger->valid, pl_binary(ir, PL_OP_LE, pl_int(ir, 0), lowest));
            term->atom = pl_arg(term->atom, 0);
        }
    }
    return pl_linear_value(ir, &sum);
}

/* How far an index moves from one iteration to the next, at the start of the inner loops; or NULL. */
static pl_value *step_of(pl_nest *nest, const pl_value *access, pl_value *index)
{
    for (const pl_value *at = pl_enclosing(access); at != nest->loop; at = pl_enclosing(at)) {
        pl_cloner starts = {.ir = nest->ir};
        for (int axis = 0; pl_is_loop(at) && axis < at->rank; axis++)
            pl_clone_bind(&starts, at->params.items[axis], pl_loop_low(at, axis));
        index = pl_clone_value(&starts, index);
    }
    return pl_slope(nest->ir, index, nest->loop->params.items[0], in_scope, &nest->scope);
}

/* Two indices of the form step * i + rest are apart if all the rests lie closer together than one step. */
static pl_value *apart_by_ranges(pl_nest *nest, const pl_value *a, const pl_value *b, int axis)
{
    pl_ir *ir = nest->ir;
    pl_ranger ranger = pl_ranger_for(ir, nest->loop);
    pl_value *indices[] = {unwrapped(&ranger, pl_arg(a, 1 + axis)), unwrapped(&ranger, pl_arg(b, 1 + axis))};
    pl_value *step = step_of(nest, a, indices[0]), *ends[2] = {0};
    if (!step || pl_is(step, 0))
        return pl_bool(ir, false);
    pl_value *start = pl_mul(ir, nest->loop->params.items[0], step);
    for (int k = 0; k < 4; k++) {
        bool upper = k % 2;
        pl_value *end = pl_bound(&ranger, pl_sub(ir, indices[k / 2], start), upper);
        if (!end || !pl_require_value_size(&ranger, end, 60))
            return pl_bool(ir, false);
        ends[upper] = ends[upper] ? pl_binary(ir, upper ? PL_OP_MAX : PL_OP_MIN, ends[upper], end) : end;
    }
    if (!pl_require_value_size(&ranger, step, 30) || !pl_require_size(&ranger, nest->loop->params.items[0], 31))
        return pl_bool(ir, false);
    pl_value *distance = pl_binary(ir, PL_OP_MAX, step, pl_unary(ir, PL_OP_NEG, step));
    return pl_and(ir, ranger.valid, pl_binary(ir, PL_OP_LT, pl_sub(ir, ends[1], ends[0]), distance));
}

static bool is_guarded(const pl_nest *nest, const pl_value *inst)
{
    const pl_value *branch = pl_enclosing_op(inst, PL_OP_IF);
    return branch && pl_is_within(branch, nest->loop);
}

static pl_formula both_run(pl_affine *model, const pl_value *a, const pl_value *b)
{
    pl_formula first = pl_affine_runs(model, 0, a);
    return pl_formula_and(&model->problem, first, pl_affine_runs(model, 1, b));
}

/* Adds to `meet` that the accesses reach one element, in the same iteration or not. */
static pl_formula same_element(pl_affine *model, pl_formula meet, const pl_value *a, const pl_value *b,
                               bool *informative)
{
    pl_problem *p = &model->problem;
    uint64_t in_guards = meet->variables;
    *informative = is_guarded(model->nest, a);
    for (int k = 1; k <= pl_array_rank(pl_arg(a, 0)); k++) {
        pl_formula x = pl_affine_value(model, 0, pl_arg(a, k)), y = pl_affine_value(model, 1, pl_arg(b, k));
        meet = pl_formula_and(p, meet, pl_formula_of(p, PL_FORMULA_EQUAL, x, y));
        *informative |= !((x->variables | y->variables) & (model->data | model->curved) & ~in_guards);
    }
    return meet;
}

/* Adds to `meet` that two flat indices have one row and one column. False if they are not such, or cannot be shown to
 * be. */
static bool compare_flat(pl_affine *model, const pl_value *a, const pl_value *b, pl_formula *meet)
{
    pl_problem *p = &model->problem;
    pl_flat_pair flat;
    if (pl_array_rank(pl_arg(a, 0)) != 1 || !pl_split_flat(model->nest, pl_arg(a, 1), pl_arg(b, 1), &flat) ||
        !pl_require_in_rows(&model->ranger, &flat))
        return false;
    for (int k = 0; k < 2; k++) {
        pl_value **parts = k ? flat.columns : flat.rows;
        pl_formula x = pl_affine_value(model, 0, parts[0]), y = pl_affine_value(model, 1, parts[1]);
        *meet = pl_formula_and(p, *meet, pl_formula_of(p, PL_FORMULA_EQUAL, x, y));
    }
    return true;
}

static pl_formula same_row_and_column(pl_affine *model, const pl_value *a, const pl_value *b)
{
    bool informative;
    pl_formula meet = both_run(model, a, b);
    return compare_flat(model, a, b, &meet) ? meet : same_element(model, meet, a, b, &informative);
}

/* The condition under which no two iterations satisfy `meet`. NULL if they do for all usual sizes. */
static pl_value *never_in_two(pl_affine *model, pl_formula meet)
{
    pl_ir *ir = model->nest->ir;
    meet = pl_formula_and(&model->problem, meet, pl_affine_apart(model));
    pl_answer meets = pl_solve_exists(&model->problem, meet, model->usual);
    if (!meets.value || pl_is(meets.value, 1))
        return meets.value ? NULL : pl_bool(ir, false);
    return pl_and(ir, pl_not(ir, meets.value), pl_and(ir, meets.valid, model->ranger.valid));
}

/* An index of the form i + width * row keeps to its own column if the loop is no longer than the width. */
static pl_value *apart_by_columns(pl_nest *nest, const pl_value *a, const pl_value *b, int axis)
{
    pl_ir *ir = nest->ir;
    pl_ranger ranger = pl_ranger_for(ir, nest->loop);
    pl_value *own = nest->loop->params.items[0], *width = NULL, *fixed[2];
    for (int side = 0; side < 2; side++) {
        pl_value *index = unwrapped(&ranger, pl_arg(side ? b : a, 1 + axis));
        pl_linear rest = pl_linear_of(ir, pl_sub(ir, index, own));
        for (pl_term *term = rest.terms.items; term < rest.terms.items + rest.terms.count; term++) {
            if (!pl_varies(&nest->scope, term->atom))
                continue;
            int varying = term->atom->op == PL_OP_MUL && pl_varies(&nest->scope, pl_arg(term->atom, 1));
            pl_value *factor = term->atom->op == PL_OP_MUL ? pl_arg(term->atom, !varying) : NULL;
            if (!factor || pl_varies(&nest->scope, factor) || (width && width != factor))
                return pl_bool(ir, false);
            width = factor;
            term->factor = 0;
        }
        if (!width || !pl_require_size(&ranger, index, 61))
            return pl_bool(ir, false);
        fixed[side] = pl_linear_value(ir, &rest);
    }
    if (!are_equal(ir, fixed[0], fixed[1]) || !pl_require_size(&ranger, own, 61))
        return pl_bool(ir, false);
    return pl_and(ir, ranger.valid, pl_binary(ir, PL_OP_LE, pl_loop_trips(ir, nest->loop, 0), width));
}

pl_value *pl_apart_when(pl_nest *nest, const pl_value *a, const pl_value *b)
{
    pl_ir *ir = nest->ir;
    pl_affine model;
    if (pl_is_plainly_apart(&nest->scope, a, b))
        return pl_bool(ir, true);
    if (pl_may_overlap_itself(pl_arg(a, 0)) || !pl_affine_open(&model, nest))
        return pl_bool(ir, false);
    bool informative; /* the solver is spared a histogram's indices, of which it could say nothing */
    pl_formula runs = both_run(&model, a, b), meet = same_element(&model, runs, a, b, &informative);
    pl_value *apart = (informative ? never_in_two(&model, meet) : NULL) ?: pl_bool(ir, false);
    if (model.curved && compare_flat(&model, a, b, &runs)) {
        pl_value *by_parts = never_in_two(&model, runs);
        if (!by_parts) /* the tests below could then pass only for a matrix with a row or two */
            return apart;
        apart = pl_or(ir, apart, by_parts);
    }
    for (int axis = 0; model.curved && nest->loop->rank == 1 && axis < pl_array_rank(pl_arg(a, 0)); axis++)
        apart = pl_or(ir, apart, pl_or(ir, apart_by_ranges(nest, a, b, axis), apart_by_columns(nest, a, b, axis)));
    return apart;
}

typedef struct {
    pl_affine model;
    pl_values indices; /* of the loops around both accesses */
    pl_directions found;
} direction_search;

static void add_common_indices(direction_search *s, pl_value *construct, const pl_value *other)
{
    if (construct != s->model.nest->loop)
        add_common_indices(s, pl_enclosing(construct), other);
    for (int axis = 0; pl_is_loop(construct) && pl_is_within(other, construct) && axis < construct->rank; axis++)
        PL_PUSH(s->model.nest->ir->cx, s->indices, construct->params.items[axis]);
}

/* Tries each sign at the next depth, and goes on only where the accesses can still meet. */
static void refine(direction_search *s, pl_formula meet, pl_direction so_far)
{
    pl_problem *p = &s->model.problem;
    pl_answer meets = pl_solve_exists(p, meet, pl_formula_truth(p, true));
    if (meets.value && pl_is(meets.value, 0))
        return;
    if (!meets.value || so_far.depth == PL_MIN(s->indices.count, PL_MAX_DIRECTION_DEPTH)) {
        PL_PUSH(p->ir->cx, s->found, so_far);
        return;
    }
    pl_value *index = s->indices.items[so_far.depth++];
    pl_formula x = pl_affine_value(&s->model, 0, index), y = pl_affine_value(&s->model, 1, index);
    pl_formula orders[] = {pl_formula_less(p, y, x), pl_formula_of(p, PL_FORMULA_EQUAL, x, y),
                           pl_formula_less(p, x, y)};
    for (int8_t sign = -1; sign <= 1; sign++) {
        so_far.signs[so_far.depth - 1] = sign;
        refine(s, pl_formula_and(p, meet, orders[sign + 1]), so_far);
    }
}

/* Whether both accesses have this index plus a constant on one axis. `distance` is then b's iteration less a's. */
static bool has_fixed_distance(pl_ir *ir, pl_value *index, const pl_value *a, const pl_value *b, int64_t *distance)
{
    for (int k = 1; k <= pl_array_rank(pl_arg(a, 0)); k++) {
        pl_linear x = pl_linear_of(ir, pl_sub(ir, pl_arg(a, k), index)),
                  y = pl_linear_of(ir, pl_sub(ir, pl_arg(b, k), index));
        if (!x.terms.count && !y.terms.count && x.constant == (int32_t)x.constant &&
            y.constant == (int32_t)y.constant) {
            *distance = x.constant - y.constant;
            return true;
        }
    }
    return false;
}

/* The one direction that a stencil's accesses can have needs no solver. */
static bool add_fixed_direction(direction_search *s, const pl_value *a, const pl_value *b)
{
    pl_ir *ir = s->model.nest->ir;
    pl_direction direction = {0};
    for (int64_t distance; direction.depth < PL_MIN(s->indices.count, PL_MAX_DIRECTION_DEPTH); direction.depth++) {
        pl_value *index = s->indices.items[direction.depth];
        if (!has_fixed_distance(ir, index, a, b, &distance) || !pl_require_size(&s->model.ranger, index, 61))
            return false;
        direction.signs[direction.depth] = (int8_t)((distance > 0) - (distance < 0));
    }
    PL_PUSH(ir->cx, s->found, direction);
    return true;
}

pl_directions pl_directions_of(pl_nest *nest, const pl_value *a, const pl_value *b, pl_value **valid)
{
    direction_search s = {0};
    if (pl_affine_open(&s.model, nest) && !pl_may_overlap_itself(pl_arg(a, 0))) {
        add_common_indices(&s, pl_enclosing(a), b);
        if (is_guarded(nest, a) || is_guarded(nest, b) || !add_fixed_direction(&s, a, b))
            refine(&s, same_row_and_column(&s.model, a, b), (pl_direction){0});
    } else {
        PL_PUSH(nest->ir->cx, s.found, (pl_direction){0});
    }
    *valid = s.model.ranger.valid;
    return s.found;
}

pl_value *pl_pivot_of(pl_nest *nest, const pl_value *a, const pl_value *b, pl_value **valid)
{
    pl_affine model;
    if (nest->loop->rank != 1 || !pl_affine_open(&model, nest))
        return NULL;
    pl_formula meet = same_row_and_column(&model, a, b);
    meet = pl_formula_and(&model.problem, meet, pl_affine_apart(&model));
    for (int side = 0; side < 2; side++) {
        pl_answer pivot =
            pl_solve_unique(&model.problem, meet, pl_affine_value(&model, side, nest->loop->params.items[0]));
        if (pivot.value) {
            *valid = pl_and(nest->ir, pivot.valid, model.ranger.valid);
            return pivot.value;
        }
    }
    return NULL;
}
