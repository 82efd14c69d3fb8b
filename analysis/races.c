/* The search for races. Affine indices go to the solver. For the rest there are witnesses, and some shapes of code
 * that are races in all but contrived cases, such as a shared cursor. */
#include "analysis/races.h"

#include "analysis/affine.h"

static pl_formula gap_between(pl_affine *model, pl_value *a, pl_value *b)
{
    pl_formula x = pl_affine_value(model, 0, a), y = pl_affine_value(model, 1, b);
    if ((x->variables | y->variables) & (model->data | model->curved))
        model->plausible = pl_formula_truth(&model->problem, false);
    return pl_formula_difference(&model->problem, x, y);
}

/* Flat indices are equal if they are in the same row or in neighbouring ones, and the columns make up for that. */
static pl_formula flat_indices_equal(pl_affine *model, const pl_flat_pair *flat)
{
    pl_problem *p = &model->problem;
    pl_formula rows = gap_between(model, flat->rows[0], flat->rows[1]);
    pl_formula columns = gap_between(model, flat->columns[0], flat->columns[1]);
    pl_formula width = pl_affine_value(model, 0, flat->width), equal = pl_formula_truth(p, false);
    for (int apart = -1; apart <= 1; apart++) {
        pl_formula back = pl_formula_scaled(p, PL_FORMULA_MULTIPLE, width, -apart);
        equal = pl_formula_or(p, equal,
                              pl_formula_and(p, pl_formula_of(p, PL_FORMULA_EQUAL, rows, pl_formula_constant(p, apart)),
                                             pl_formula_of(p, PL_FORMULA_EQUAL, columns, back)));
    }
    return equal;
}

static pl_formula indices_equal(pl_affine *model, pl_value *a, pl_value *b, bool *exact)
{
    pl_flat_pair flat;
    if (pl_split_flat(model->nest, a, b, &flat)) {
        *exact = false;
        return flat_indices_equal(model, &flat);
    }
    return pl_formula_of(&model->problem, PL_FORMULA_EQUAL, gap_between(model, a, b),
                         pl_formula_constant(&model->problem, 0));
}

/* `when` is NULL if the indices or guards are not affine enough to tell. */
static pl_race affine_race(pl_nest *nest, const pl_value *write, const pl_value *other, bool simplified)
{
    pl_ir *ir = nest->ir;
    pl_affine model;
    pl_problem *p = &model.problem;
    if (!pl_affine_open(&model, nest))
        return (pl_race){0};
    model.assumes_natural = simplified;
    pl_formula meet = pl_affine_runs(&model, 0, write);
    pl_race race = {.possible = meet->variables & (model.unknown | model.data), .exact = true};
    meet = pl_formula_and(p, meet, pl_affine_runs(&model, 1, other));
    for (int k = 1; k <= pl_array_rank(pl_arg(write, 0)); k++)
        meet = pl_formula_and(p, meet, indices_equal(&model, pl_arg(write, k), pl_arg(other, k), &race.exact));
    if (pl_formula_is(model.plausible, false))
        return (pl_race){0};
    race.exact &= pl_formula_is(model.plausible, true);
    meet = pl_formula_and(p, pl_formula_and(p, meet, pl_affine_apart(&model)), model.plausible);
    pl_answer meets = pl_solve_exists(p, meet, model.usual);
    if (!meets.value) /* where even the simpler question is too intricate, the order is always right */
        return !simplified ? affine_race(nest, write, other, true) : (pl_race){pl_bool(ir, true), .possible = true};
    /* Where numbers are so large that indices may wrap, the order is the safe choice. */
    pl_value *doubtful = pl_not(ir, pl_and(ir, meets.valid, model.ranger.valid));
    race.when = pl_is(meets.value, 0) && !simplified ? meets.value : pl_or(ir, meets.value, doubtful);
    return race;
}

const pl_value *pl_item_load(const pl_value *buffer)
{
    bool taken = buffer && buffer->op == PL_OP_SERVICE && buffer->imm == PL_SERVICE_LIST_TAKE;
    return taken && pl_arg(buffer, 0)->op == PL_OP_LOAD ? pl_arg(buffer, 0) : NULL;
}

/* Whether a value follows the loop's index, its thread, or an inner loop that starts somewhere of its own. */
static bool follows_the_iteration(pl_nest *nest, const pl_value *v, int reach)
{
    if (!reach || !pl_varies(&nest->scope, v))
        return false;
    if (pl_is_index(v))
        return v->owner == nest->loop || pl_varies(&nest->scope, pl_loop_low(v->owner, (int)v->imm));
    for (int k = 0; pl_is_pure(v) && k < v->args.count; k++)
        if (follows_the_iteration(nest, pl_arg(v, k), reach - 1))
            return true;
    return v->op == PL_OP_SERVICE && v->imm == PL_SERVICE_THREAD_ID;
}

static bool mentions_inner_index(pl_nest *nest, const pl_value *access, const pl_value *v)
{
    for (const pl_value *at = pl_enclosing(access); at != nest->loop; at = pl_enclosing(at))
        for (int axis = 0; pl_is_loop(at) && axis < at->rank; axis++)
            if (pl_mentions(nest->ir, v, at->params.items[axis]))
                return true;
    return false;
}

/* Whether the iteration picks an access's place directly, rather than through data alone. */
static bool has_own_place(pl_nest *nest, const pl_value *access)
{
    enum { REACH = 10 };
    const pl_value *array = pl_arg(access, 0), *item = pl_item_load(pl_arg(array, 0));
    for (int k = 0; k <= pl_array_rank(array); k++) {
        const pl_value *place = k ? pl_arg(access, k) : pl_arg(array, 1);
        if (follows_the_iteration(nest, place, REACH))
            return true;
    }
    return item && has_own_place(nest, item);
}

/* counts[key[i]] += 1 whose old or new value is used hands out positions, so it needs the order. */
static bool is_cursor(pl_nest *nest, const pl_value *store)
{
    const pl_value *value = pl_last_arg(store);
    if (store->op != PL_OP_STORE || value->op != PL_OP_ADD || !pl_is_integer(value->type) ||
        !pl_is_const(pl_arg(value, 1)) || pl_arg(value, 0)->op != PL_OP_LOAD ||
        !pl_same_element(store, pl_arg(value, 0)))
        return false;
    for (int k = 1; k < store->args.count - 1; k++)
        if (mentions_inner_index(nest, store, pl_arg(store, k)))
            return false;
    return !has_own_place(nest, store);
}

/* Whether a guard picks iterations in a way that the solver could not read, such as by a bit of the index. */
static bool runs_for_picked_iterations(pl_nest *nest, const pl_value *inst)
{
    pl_affine model;
    if (!pl_affine_open(&model, nest))
        return false;
    pl_affine_runs(&model, 0, inst);
    return pl_formula_is(model.plausible, false);
}

static bool reads_all(pl_nest *nest, const pl_value *load)
{
    for (int axis = 0; axis < pl_array_rank(pl_arg(load, 0)); axis++) {
        const pl_value *extent = pl_array_extent(pl_arg(load, 0), axis), *at = pl_enclosing(load);
        bool covered = false;
        for (; at != nest->loop; at = pl_enclosing(at))
            for (int k = 0; pl_is_loop(at) && k < at->rank; k++)
                covered |= pl_is(pl_loop_low(at, k), 0) && pl_mentions(nest->ir, pl_loop_high(at, k), extent) &&
                           pl_mentions(nest->ir, pl_arg(load, 1 + axis), at->params.items[k]);
        if (!covered)
            return false;
    }
    return true;
}

/* Whether a store goes to positions that its iteration has listed for itself, as one through a mask does. */
static bool goes_by_own_list(pl_nest *nest, const pl_value *store)
{
    for (int k = 1; k < store->args.count - 1; k++) {
        const pl_value *index = pl_arg(store, k)->op == PL_OP_WRAP ? pl_arg(pl_arg(store, k), 0) : pl_arg(store, k);
        if (index->op == PL_OP_LOAD && pl_varies(&nest->scope, pl_arg(pl_arg(index, 0), 0)) &&
            !pl_item_load(pl_arg(pl_arg(index, 0), 0)))
            return true;
    }
    return false;
}

static bool fills_a_stretch(pl_nest *nest, const pl_value *store)
{
    pl_footprint footprint;
    return pl_array_rank(pl_arg(store, 0)) == 1 && pl_footprint_of(nest, store, 0, &footprint) && footprint.dense;
}

bool pl_shares_scratch(pl_nest *nest, pl_aliases *aliases, const pl_value *store, const pl_value *load, bool is_update)
{
    if (load->op != PL_OP_LOAD || runs_for_picked_iterations(nest, store))
        return false;
    /* The contract says that += loses nothing, so one that was not recognised as an update is not left to trust. */
    bool loses_updates = store->flags & PL_FLAG_AUGMENTED && !is_update && !has_own_place(nest, store);
    if (loses_updates || pl_start_alike(&nest->scope, aliases, store->args.count - 1, store->args.items))
        return true;
    /* Every iteration reads the same elements, and among them are likely to be those that the store picks. */
    return pl_arg(store, 0) == pl_arg(load, 0) &&
           (reads_all(nest, load) || goes_by_own_list(nest, store) || fills_a_stretch(nest, store)) &&
           pl_start_alike(&nest->scope, aliases, load->args.count, load->args.items);
}

pl_race pl_find_race(pl_nest *nest, pl_aliases *aliases, const pl_value *write, const pl_value *other, bool is_update)
{
    pl_ir *ir = nest->ir;
    pl_race race = affine_race(nest, write, other, false);
    if (race.when && race.exact)
        return race;
    pl_value *crowded = pl_iterations_outnumber_elements(&nest->scope, write, other);
    if (race.when)
        return (pl_race){pl_or(ir, race.when, crowded), race.possible};
    /* A list's items are words, whose updates are not recognised as accumulations and would be lost. */
    bool updates_item = pl_is_list_item(write) && pl_mentions(ir, pl_last_arg(write), other);
    if (other->op == PL_OP_LOAD &&
        (updates_item || is_cursor(nest, write) || pl_shares_scratch(nest, aliases, write, other, is_update)))
        return (pl_race){pl_bool(ir, true)};
    return (pl_race){pl_or(ir, crowded, pl_neighbours_meet(&nest->scope, write, other))};
}

/* Whether a value in a recursive function comes from an argument that differs in every iteration. */
static bool follows_the_index(pl_nest *nest, const pl_value *call, const pl_value *v)
{
    const pl_value *callee = nest->ir->funcs.items[call->imm];
    for (int k = 0; k < call->args.count; k++)
        if (pl_arg(call, k)->type == PL_I64 && pl_mentions(nest->ir, v, callee->params.items[k]) &&
            pl_mentions(nest->ir, pl_arg(call, k), nest->loop->params.items[0]))
            return true;
    return false;
}

static bool lands_on_shared_element(pl_nest *nest, pl_aliases *aliases, const pl_access *call, const pl_value *store)
{
    const pl_value *array = pl_arg(store, 0);
    for (int k = 0; k <= pl_array_rank(array); k++)
        if (follows_the_index(nest, call->inst, k ? pl_arg(store, k) : pl_arg(array, 1)))
            return false;
    pl_values origins = pl_origins(aliases, pl_arg(array, 0));
    for (int k = 0; k < origins.count; k++)
        if (origins.items[k]->op == PL_OP_PARAM && pl_arg(call->inst, (int)origins.items[k]->imm) == call->buffer)
            return true;
    return false;
}

bool pl_call_loses_updates(pl_nest *nest, pl_aliases *aliases, const pl_access *call)
{
    pl_value *callee = nest->ir->funcs.items[call->inst->imm];
    pl_uses uses = pl_uses_within(nest->ir, callee);
    pl_update update;
    PL_WALK (inst, callee)
        if (inst->op == PL_OP_STORE && pl_match_update(&uses, aliases, inst, &update) &&
            lands_on_shared_element(nest, aliases, call, inst))
            return true;
    return false;
}
