/* Maps a kernel's loop onto a device's threads.
 *
 * Each worker keeps one place on the loop's later axes, the last of them on neighbouring workers, and steps along
 * the first. A worker is one thread, or a
 * team that shares the inner parfors and runs everything else in step. Carried values are combined within each
 * group of threads, and the launcher combines the groups'.
 *
 * The launcher cuts the first axis into `shares` (slot END) and gives the distance between the first rows of
 * neighbouring shares (slot BEGIN): 1 deals rows out in turn, and more gives each share a run of that many. */
#include <math.h>

#include "parfor/gpu/passes.h"

enum { BUSY_THREADS = 60000 };

/* The parfors that a team would share: the outermost ones inside the kernel's loop. */
static pl_values shared_loops(pl_ir *ir, pl_value *loop)
{
    pl_values found = {0};
    for (pl_value *inst = pl_walk_next(loop, loop); inst;) {
        bool shared = pl_can_be_shared(inst);
        if (shared)
            PL_PUSH(ir->cx, found, inst);
        inst = shared ? pl_walk_skip(loop, inst) : pl_walk_next(loop, inst);
    }
    return found;
}

/* A thread that raises within a shared loop would leave the rest of its team to reach the next barrier without it. */
bool pl_teams_are_allowed(const pl_machine *machine, pl_value *loop)
{
    for (pl_value *inst = pl_walk_next(loop, loop); inst && machine->needs_whole_warps; inst = pl_walk_next(loop, inst))
        if (inst->op == PL_OP_PARFOR && !(inst->flags & PL_FLAG_COLD) && pl_effects(inst) & PL_FX_RAISE)
            return false;
    return true;
}

/* Costs are for whole warps, and count for more while too few threads are there to fill the device. */
static int choose_team(pl_ir *ir, const pl_machine *machine, pl_value *loop, double workers)
{
    pl_values inner = shared_loops(ir, loop);
    if (!inner.count || pl_contains_op(loop, PL_OP_STACK) || !pl_teams_are_allowed(machine, loop))
        return 1;
    int lanes = machine->warp_lanes, choice = 1;
    double best = pl_lane_cost(ir, machine, loop, loop->rank - 1, lanes) * PL_MAX(BUSY_THREADS / workers, 1);
    for (int team = machine->needs_whole_warps ? lanes : 4; team <= lanes; team *= 2) {
        double cost = pl_team_cost(ir, machine, loop, team);
        cost *= (double)team / lanes * PL_MAX(BUSY_THREADS / (workers * team), 1) * (1 + 2.0 / team);
        if (cost < best) {
            best = cost;
            choice = team;
        }
    }
    return choice;
}

typedef struct {
    pl_ir *ir;
    int warp_lanes, team;
    pl_value *thread, *lane, *mask;
} mapper;

static pl_value *grid_value(pl_ir *ir, pl_grid_query query)
{
    return pl_pure(ir, PL_OP_GRID, PL_I64, 1, query, 0, NULL);
}

static pl_value *shuffled(pl_ir *ir, pl_value *v, int bits, pl_value *mask)
{
    if (pl_is_complex(v->type)) {
        pl_value *real = shuffled(ir, pl_unary(ir, PL_OP_REAL, v), bits, mask);
        return pl_binary(ir, PL_OP_COMPLEX, real, shuffled(ir, pl_unary(ir, PL_OP_IMAG, v), bits, mask));
    }
    if (pl_type_size(v->type) == 8) {
        pl_value *word = pl_bitcast(ir, v, PL_U64), *half = pl_constant(ir, PL_U64, 32);
        pl_value *low = pl_convert(ir, shuffled(ir, pl_convert(ir, word, PL_U32), bits, mask), PL_U64);
        pl_value *high = pl_convert(
            ir, shuffled(ir, pl_convert(ir, pl_binary(ir, PL_OP_SHR, word, half), PL_U32), bits, mask), PL_U64);
        return pl_bitcast(ir, pl_or(ir, low, pl_binary(ir, PL_OP_SHL, high, half)), v->type);
    }
    pl_value *word = v->type == PL_F32 ? pl_bitcast(ir, v, PL_U32) : pl_convert(ir, v, PL_U32);
    word = pl_emit(ir, PL_OP_SHUFFLE, PL_U32, 0, PL_ARGS(word, pl_constant(ir, PL_U32, bits), mask));
    return v->type == PL_F32 ? pl_bitcast(ir, word, PL_F32) : pl_convert(ir, word, v->type);
}

static void combine_across(pl_ir *ir, const pl_value *loop, pl_value **values, int lanes, pl_value *mask)
{
    pl_value **others = PL_NEW(ir->cx, pl_value *, pl_carried_count(loop));
    for (int bits = lanes / 2; bits; bits /= 2) {
        for (int k = 0; k < pl_carried_count(loop); k++)
            others[k] = shuffled(ir, values[k], bits, mask);
        pl_combine_carried(ir, loop, values, others);
    }
}

static pl_value **identities(pl_ir *ir, const pl_value *loop)
{
    pl_value **values = PL_NEW(ir->cx, pl_value *, pl_carried_count(loop));
    for (int k = 0; k < pl_carried_count(loop); k++)
        values[k] = pl_carried_identity(ir, loop, k);
    return values;
}

/* Division of numbers that are not negative, which is far cheaper. */
static pl_value *divide(pl_ir *ir, pl_op op, pl_value *a, pl_value *b)
{
    return pl_convert(ir, pl_binary(ir, op, pl_convert(ir, a, PL_U64), pl_convert(ir, b, PL_U64)), PL_I64);
}

/* Opens a loop over first, first + step and so on below `end`, and returns it with that value in `index`. */
static pl_value *open_strided(pl_ir *ir, pl_value *first, pl_value *end, pl_value *step, int count, pl_value **running,
                              pl_value **index)
{
    pl_value *span =
        pl_binary(ir, PL_OP_MAX, pl_add(ir, pl_sub(ir, end, first), pl_sub(ir, step, pl_int(ir, 1))), pl_int(ir, 0));
    pl_value *trips = divide(ir, PL_OP_DIV, span, step), *loop = pl_emit_loop(ir, PL_OP_FOR, 1, NULL, &trips);
    for (int k = 0; k < count; k++)
        running[k] = pl_add_carried(ir, loop, running[k]);
    pl_at_end(ir, loop->regions[0]);
    *index = pl_add(ir, first, pl_mul(ir, loop->params.items[0], step));
    return loop;
}

static void close_strided(pl_ir *ir, pl_value *loop, pl_value **running)
{
    pl_close(ir, loop, loop->results.count, running);
    for (int k = 0; k < loop->results.count; k++)
        running[k] = loop->results.items[k];
}

static void copy_body(pl_ir *ir, pl_value *loop, pl_value *const *indices, pl_value **running)
{
    pl_cloner cloner = {.ir = ir};
    for (int k = 0; k < loop->params.count; k++)
        pl_clone_bind(&cloner, loop->params.items[k], k < loop->rank ? indices[k] : running[k - loop->rank]);
    pl_values next = pl_clone_body(&cloner, loop);
    for (int k = 0; k < next.count; k++)
        running[k] = next.items[k];
}

static void team_barrier(const mapper *m)
{
    pl_emit(m->ir, PL_OP_BARRIER, PL_VOID, 0, 1, &m->mask);
}

/* Whether the rest of the team may read what a loop writes. Nothing reads what the kernel only accumulates into. */
static bool must_be_seen(const pl_value *loop)
{
    const pl_value *kernel = loop;
    while (!(kernel->flags & PL_FLAG_KERNEL))
        kernel = pl_enclosing(kernel);
    PL_WALK (write, loop) {
        if (write->op == PL_OP_WRITE)
            return true;
        for (const pl_value *other = kernel; write->op == PL_OP_UPDATE && other; other = pl_walk_next(kernel, other))
            if ((other->op == PL_OP_READ || other->op == PL_OP_WRITE || other->op == PL_OP_UPDATE) &&
                other->imm == write->imm && other->combine != write->combine)
                return true;
    }
    return false;
}

static void share_loop(const mapper *m, pl_value *loop)
{
    pl_ir *ir = m->ir;
    int count = pl_carried_count(loop);
    bool writes = must_be_seen(loop);
    pl_value **running = identities(ir, loop), *index, *team = pl_int(ir, m->team), *trips = pl_loop_trips(ir, loop, 0);
    pl_mark_contended(loop);
    pl_at(ir, loop);
    if (writes)
        team_barrier(m);
    bool even = pl_is_const(trips) && trips->imm % m->team == 0; /* then the count is constant, and can be unrolled */
    pl_value *low = pl_loop_low(loop, 0);
    pl_value *strided =
        open_strided(ir, even ? low : pl_add(ir, low, m->lane), pl_loop_high(loop, 0), team, count, running, &index);
    index = even ? pl_add(ir, index, m->lane) : index;
    copy_body(ir, loop, &index, running);
    close_strided(ir, strided, running);
    combine_across(ir, loop, running, m->team, m->mask);
    if (writes)
        team_barrier(m);
    pl_value **totals = pl_copy(ir->cx, loop->args.items + 2, sizeof *totals * (size_t)count);
    pl_combine_carried(ir, loop, totals, running);
    for (int k = 0; k < count; k++)
        loop->results.items[k]->forward = totals[k];
    pl_unlink(loop);
}

static void form_team(const mapper *m, pl_value *loop)
{
    pl_ir *ir = m->ir;
    pl_values inner = shared_loops(ir, loop), writes = {0};
    for (pl_value *inst = pl_walk_next(loop, loop); inst;) {
        if (inst->op == PL_OP_WRITE || inst->op == PL_OP_UPDATE)
            PL_PUSH(ir->cx, writes, inst);
        inst = pl_values_find(&inner, inst) >= 0 ? pl_walk_skip(loop, inst) : pl_walk_next(loop, inst);
    }
    for (int k = 0; k < writes.count; k++) { /* one lane writes, once all have read what was there */
        pl_at(ir, writes.items[k]);
        team_barrier(m);
        pl_wrap_in_if(ir, writes.items[k], pl_binary(ir, PL_OP_EQ, m->lane, pl_int(ir, 0)), NULL);
        team_barrier(m);
    }
    for (int k = 0; k < inner.count; k++) {
        pl_resolve_all(ir, inner.items[k]);
        share_loop(m, inner.items[k]);
    }
    pl_resolve_all(ir, loop);
}

/* Each carried value takes a slot of 16 bytes, as it does on the host. */
static pl_value *access_slot(pl_ir *ir, pl_value *base, pl_value *slot, pl_type type, pl_value *value)
{
    pl_value *address = pl_binary(ir, PL_OP_OFFSET, base, pl_mul(ir, slot, pl_int(ir, sizeof(pl_slot)))), *parts[2];
    pl_type part = type == PL_BOOL ? PL_U8 : pl_real_type(type);
    for (int k = 0; k < 1 + pl_is_complex(type); k++) {
        pl_value *given = value && pl_is_complex(type) ? pl_unary(ir, k ? PL_OP_IMAG : PL_OP_REAL, value) : value;
        parts[k] =
            value ? pl_emit(ir, PL_OP_WRITE, PL_VOID, 0, PL_ARGS(address, pl_int(ir, k), pl_convert(ir, given, part)))
                  : pl_emit(ir, PL_OP_READ, part, 0, PL_ARGS(address, pl_int(ir, k)));
    }
    return value                 ? NULL
           : pl_is_complex(type) ? pl_binary(ir, PL_OP_COMPLEX, parts[0], parts[1])
                                 : pl_convert(ir, parts[0], type);
}

static void access_row(pl_ir *ir, pl_value *base, pl_value *row, int count, pl_value **values, bool write)
{
    for (int k = 0; k < count; k++) {
        pl_value *slot = pl_add(ir, pl_mul(ir, row, pl_int(ir, count)), pl_int(ir, k));
        pl_value *read = access_slot(ir, base, slot, values[k]->type, write ? values[k] : NULL);
        values[k] = write ? values[k] : read;
    }
}

static void leave_partials(const mapper *m, const pl_value *loop, pl_value **values, pl_value *partials)
{
    pl_ir *ir = m->ir;
    int count = pl_carried_count(loop), warps = PL_GROUP_SIZE / m->warp_lanes;
    pl_value *zero = pl_int(ir, 0), *all = pl_constant(ir, PL_U32, ((int64_t)1 << m->warp_lanes) - 1),
             *shared = pl_pure(ir, PL_OP_SHARED, PL_PTR, 1, 0, 0, NULL);
    pl_value *lane = pl_and(ir, m->thread, pl_int(ir, m->warp_lanes - 1)),
             *warp = divide(ir, PL_OP_DIV, m->thread, pl_int(ir, m->warp_lanes));
    for (int k = 0; k < count; k++)
        values[k] = pl_select(ir, pl_binary(ir, PL_OP_EQ, m->lane, zero), values[k], pl_carried_identity(ir, loop, k));
    combine_across(ir, loop, values, m->warp_lanes, all);
    pl_value *first_lane = pl_open_if(ir, pl_binary(ir, PL_OP_EQ, lane, zero));
    access_row(ir, shared, warp, count, values, true);
    pl_close(ir, first_lane, 0, NULL);
    pl_emit(ir, PL_OP_BARRIER, PL_VOID, 0, 0, NULL);
    pl_value *first_warp = pl_open_if(ir, pl_binary(ir, PL_OP_EQ, warp, zero));
    access_row(ir, shared, pl_and(ir, lane, pl_int(ir, warps - 1)), count, values, false);
    combine_across(ir, loop, values, warps, all);
    first_lane = pl_open_if(ir, pl_binary(ir, PL_OP_EQ, lane, zero));
    access_row(ir, partials, grid_value(ir, PL_GRID_GROUP), count, values, true);
    pl_close(ir, first_lane, 0, NULL);
    pl_close(ir, first_warp, 0, NULL);
}

static void deal_out(const mapper *m, pl_value *func, pl_value *loop)
{
    pl_ir *ir = m->ir;
    pl_value **slots = func->params.items, *one = pl_int(ir, 1), *team = pl_int(ir, m->team),
             *size = pl_int(ir, PL_GROUP_SIZE);
    pl_value *worker =
        divide(ir, PL_OP_DIV, pl_add(ir, pl_mul(ir, grid_value(ir, PL_GRID_GROUP), size), m->thread), team);
    pl_value *workers = divide(ir, PL_OP_DIV, pl_mul(ir, grid_value(ir, PL_GRID_GROUPS), size), team);
    pl_value *places = one, *indices[PL_MAX_RANK], **running = identities(ir, loop), *place, *row;
    pl_cloner own_slab = {.ir = ir};
    pl_clone_bind(&own_slab, slots[PL_SLOT_SLAB],
                  pl_binary(ir, PL_OP_OFFSET, slots[PL_SLOT_SLAB], pl_mul(ir, worker, slots[PL_SLOT_SCRATCH])));
    pl_substitute(&own_slab, loop);
    for (int axis = 1; axis < loop->rank; axis++)
        places = pl_mul(ir, places, pl_loop_trips(ir, loop, axis));
    int count = pl_carried_count(loop);
    pl_at(ir, loop);
    pl_value *across =
        open_strided(ir, worker, pl_mul(ir, places, slots[PL_SLOT_END]), workers, count, running, &place);
    for (int axis = loop->rank - 1; axis > 0; axis--) {
        pl_value *extent = pl_loop_trips(ir, loop, axis), *next = divide(ir, PL_OP_DIV, place, extent);
        indices[axis] = pl_add(ir, pl_loop_low(loop, axis), pl_sub(ir, place, pl_mul(ir, next, extent)));
        place = next;
    }
    pl_value *run = loop->rank > 1 ? slots[PL_SLOT_BEGIN] : one, *in_turn = pl_binary(ir, PL_OP_EQ, run, one);
    pl_value *first = pl_add(ir, pl_loop_low(loop, 0), pl_mul(ir, place, run)), *high = pl_loop_high(loop, 0);
    pl_value *end = pl_select(ir, in_turn, high, pl_binary(ir, PL_OP_MIN, pl_add(ir, first, run), high));
    pl_value *along =
        open_strided(ir, first, end, pl_select(ir, in_turn, slots[PL_SLOT_END], one), count, running, &row);
    indices[0] = row;
    copy_body(ir, loop, indices, running);
    close_strided(ir, along, running);
    close_strided(ir, across, running);
    if (count)
        leave_partials(m, loop, running, slots[PL_SLOT_PARTIALS]);
    func->results.count = func->regions[0]->last->args.count = 0;
    pl_unlink(loop);
}

/* Each thread of the group takes some elements of a shared copy: to clear them, or to add them to `target`. */
static void sweep_copy(const mapper *m, const pl_shared_copy *copy, pl_value *shared, pl_value *bytes, pl_value *target)
{
    pl_ir *ir = m->ir;
    pl_type type = copy->type == PL_BOOL ? PL_U8 : pl_real_type(copy->type);
    pl_value *identity = pl_convert(ir, pl_identity(ir, copy->combine, pl_real_type(copy->type)), type), *k;
    pl_value *count = divide(ir, PL_OP_DIV, bytes, pl_int(ir, pl_type_size(type)));
    pl_value *loop = open_strided(ir, m->thread, count, pl_int(ir, PL_GROUP_SIZE), 0, NULL, &k);
    loop->flags = PL_FLAG_COLD;
    if (target) {
        pl_value *total = pl_emit(ir, PL_OP_READ, type, 0, PL_ARGS(shared, k));
        pl_type bits = type == PL_F32 ? PL_U32 : type == PL_F64 ? PL_U64 : type;
        pl_value *used =
            pl_open_if(ir, pl_binary(ir, PL_OP_NE, pl_bitcast(ir, total, bits), pl_bitcast(ir, identity, bits)));
        pl_value *update = pl_emit(ir, PL_OP_UPDATE, PL_VOID, 0, PL_ARGS(target, k, total));
        update->combine = copy->combine;
        update->flags = PL_FLAG_CONTENDED;
        pl_close(ir, used, 0, NULL);
    } else {
        pl_emit(ir, PL_OP_WRITE, PL_VOID, 0, PL_ARGS(shared, k, identity));
    }
    close_strided(ir, loop, NULL);
}

/* The copies follow the `used` bytes that the carried values need. */
static void use_shared_copies(const mapper *m, pl_value *func, pl_value *loop, const pl_grid_options *options, int used)
{
    pl_ir *ir = m->ir;
    pl_value **slots = func->params.items, *at = pl_int(ir, used), *end = loop->next;
    pl_values addresses = pl_collect(ir, func, PL_OP_ADDRESS);
    pl_at(ir, end);
    pl_emit(ir, PL_OP_BARRIER, PL_VOID, 0, 0, NULL);
    for (const pl_shared_copy *copy = options->copies; copy < options->copies + options->copy_count; copy++) {
        pl_value *first = slots[copy->span], *bytes = pl_sub(ir, slots[copy->span + 1], first);
        pl_value *shared = pl_binary(ir, PL_OP_OFFSET, pl_pure(ir, PL_OP_SHARED, PL_PTR, 1, 0, 0, NULL), at);
        for (int k = 0; k < addresses.count; k++)
            if (pl_arg(addresses.items[k], 0) == slots[copy->slot])
                addresses.items[k]->forward = pl_binary(ir, PL_OP_OFFSET, shared, pl_unary(ir, PL_OP_NEG, first));
        pl_at(ir, loop);
        sweep_copy(m, copy, shared, bytes, NULL);
        pl_at(ir, end);
        pl_value *target = pl_emit(ir, PL_OP_ADDRESS, PL_PTR, 1, 1, &slots[copy->slot]);
        sweep_copy(m, copy, shared, bytes, pl_binary(ir, PL_OP_OFFSET, target, first));
        at = pl_add(ir, at, pl_and(ir, pl_add(ir, bytes, pl_int(ir, 15)), pl_int(ir, -16)));
    }
    pl_at(ir, loop);
    pl_emit(ir, PL_OP_BARRIER, PL_VOID, 0, 0, NULL);
    pl_resolve_all(ir, func);
}

static pl_values shared_scratch(pl_ir *ir, const pl_value *loop)
{
    pl_values found = {0};
    PL_WALK (inst, loop)
        if (inst->op == PL_OP_SCRATCH && inst->imm == PL_SCRATCH_SHARED)
            PL_PUSH(ir->cx, found, inst);
    return found;
}

/* Flattening has placed it in the worker's slab. */
static void move_to_shared(const mapper *m, const pl_value *func, pl_value *scratch, int used)
{
    pl_ir *ir = m->ir;
    pl_value *team = divide(ir, PL_OP_DIV, m->thread, pl_int(ir, m->team));
    pl_value *start = pl_add(ir, pl_mul(ir, team, pl_int(ir, PL_TEAM_SHARED_BYTES)), pl_int(ir, used));
    pl_cloner cloner = {.ir = ir};
    pl_clone_bind(&cloner, func->params.items[PL_SLOT_SLAB],
                  pl_binary(ir, PL_OP_OFFSET, pl_pure(ir, PL_OP_SHARED, PL_PTR, 1, 0, 0, NULL), start));
    scratch->args.items[0] = pl_clone_value(&cloner, pl_arg(scratch, 0));
}

static pl_operand operand_of(const pl_value *v)
{
    return pl_is_const(v) ? (pl_operand){-1, v->imm} : (pl_operand){(int)v->imm, 0};
}

pl_grid pl_pass_grid(pl_ir *ir, pl_value *func, const pl_machine *machine, pl_grid_options options)
{
    pl_value *loop = pl_kernel_loop(func);
    int lanes = machine->warp_lanes, warps = PL_GROUP_SIZE / lanes;
    /* A mask of lanes has 32 bits, and one warp combines the results of all the warps in its group. */
    PL_ASSERT(ir->cx, lanes <= 32 && warps <= lanes && warps * lanes == PL_GROUP_SIZE);
    double trips = options.trips;
    pl_grid grid = {.rank = loop->rank};
    for (int axis = 0; axis < loop->rank; axis++) {
        grid.lows[axis] = operand_of(pl_loop_low(loop, axis));
        grid.highs[axis] = operand_of(pl_loop_high(loop, axis));
        trips *= axis ? pl_expected_trips(ir, machine, loop, axis) : 1;
    }
    pl_values rows = shared_scratch(ir, loop);
    grid.team = rows.count ? lanes : choose_team(ir, machine, loop, trips);
    grid.shared_bytes = pl_carried_count(loop) * (int)sizeof(pl_slot) * warps;
    mapper m = {ir, lanes, grid.team, grid_value(ir, PL_GRID_THREAD)};
    m.lane = pl_and(ir, m.thread, pl_int(ir, grid.team - 1));
    pl_value *first_lane = pl_and(ir, m.thread, pl_int(ir, lanes - grid.team));
    m.mask = pl_convert(ir, pl_binary(ir, PL_OP_SHL, pl_int(ir, ((int64_t)1 << grid.team) - 1), first_lane), PL_U32);
    for (int k = 0; k < rows.count; k++)
        move_to_shared(&m, func, rows.items[k], grid.shared_bytes);
    grid.shared_bytes += rows.count ? PL_TEAM_SHARED_BYTES * warps : 0;
    if (grid.team > 1)
        form_team(&m, loop);
    if (options.copy_count)
        use_shared_copies(&m, func, loop, &options, grid.shared_bytes);
    deal_out(&m, func, loop);
    pl_resolve_all(ir, func);
    return grid;
}
