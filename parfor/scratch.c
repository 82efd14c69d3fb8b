/* Takes allocations off the heap: small ones go on the stack, and those of a parallel loop into a slab that each
 * worker keeps for the whole launch.
 *
 * Safe because such a buffer is only ever indexed, and is dead when its allocation next runs; a worker runs one
 * iteration at a time. Only the allocation moves: a zero fill stays where it was.
 *
 * In a kernel a buffer may also pass through phis, as when two rows are swapped. One that a loop makes and carries,
 * as in y = y + f(y), is first rotated: it becomes whichever of a few, made before the loop, is not being carried. */
#include "parfor/passes.h"

enum { MAX_STACK_BYTES = 1024, MAX_FRAME_BYTES = 32 << 10, ALIGNMENT = 64, MAX_CARRIED = 3 };
enum { MAX_BOUND = 64 << 10, MAX_AVOIDABLE = 64 << 20 };

static const pl_value *kernel_around(const pl_value *inst)
{
    const pl_value *kernel = NULL;
    for (const pl_value *at = pl_enclosing(inst); at; at = pl_enclosing(at))
        if (at->op == PL_OP_PARFOR && pl_is_outlined(at))
            kernel = at;
    return kernel;
}

/* The allocations, phis and selects that may pass one another a buffer. */
typedef struct {
    const pl_uses *uses;
    const pl_value *kernel;
    pl_values members;
} family;

static bool admit(family *f, pl_value *v)
{
    if (pl_is_const(v) || (f->kernel && !pl_varies(&(pl_scope){.ir = f->uses->ir, .root = f->kernel}, v)))
        return true; /* the launch holds what comes from outside */
    if (pl_values_find(&f->members, v) < 0)
        PL_PUSH(f->uses->ir->cx, f->members, v);
    return v->op == PL_OP_SELECT || (pl_is_phi(v) && v->owner != f->kernel) ||
           (pl_is_allocation(v) && v->op != PL_OP_SERVICE);
}

static bool admit_receivers(family *f, const pl_value *v, pl_value *user)
{
    if (!f->kernel || f->kernel->flags & PL_FLAG_LIBRARY || (!pl_is_pure(user) && !pl_is_within(user, f->kernel)))
        return false;
    if (user->op == PL_OP_SELECT || user->op == PL_OP_EQ)
        return user->op == PL_OP_EQ || admit(f, user);
    bool fine = true;
    for (int k = 0; fine && k < user->args.count; k++) {
        pl_value *phi = pl_receiver(user, k);
        fine = pl_arg(user, k) != v || (phi && admit(f, phi));
    }
    return fine;
}

static bool admit_neighbours(family *f, pl_value *v)
{
    pl_values users = pl_users(f->uses, v), sources = pl_is_phi(v) ? pl_incoming(f->uses->ir, v) : (pl_values){0};
    bool fine = v->op != PL_OP_SELECT || (admit(f, pl_arg(v, 1)) && admit(f, pl_arg(v, 2)));
    if (v->op == PL_OP_PARAM && v->owner->op != PL_OP_LOOP)
        fine = admit(f, v->owner->results.items[v->imm - v->owner->rank]);
    for (int k = 0; k < sources.count; k++)
        fine &= admit(f, sources.items[k]);
    for (int k = 0; fine && k < users.count; k++) {
        pl_values accesses = pl_users(f->uses, users.items[k]);
        if (users.items[k]->op != PL_OP_ARRAY)
            fine = admit_receivers(f, v, users.items[k]);
        for (int a = 0; users.items[k]->op == PL_OP_ARRAY && a < accesses.count; a++)
            fine &= kernel_around(accesses.items[a]) == f->kernel;
    }
    return fine;
}

/* No members, unless all of them are only ever indexed. Needs pl_index_exits. */
static pl_values family_of(const pl_uses *uses, pl_value *alloc)
{
    family f = {uses, kernel_around(alloc)};
    admit(&f, alloc);
    for (int k = 0; k < f.members.count; k++)
        if (!admit_neighbours(&f, f.members.items[k]))
            return (pl_values){0};
    return f.members;
}

/* The parameters through which a loop may pass an allocation of its own to its next iteration. */
static pl_values carriers(pl_ir *ir, const pl_value *loop, const pl_value *alloc)
{
    pl_aliases aliases = {.ir = ir};
    pl_values found = {0};
    for (int k = 0; pl_is_loop(loop) && k < pl_carried_count(loop); k++) {
        pl_values origins =
            pl_carried(loop, k)->type == PL_BUF ? pl_origins(&aliases, pl_carried(loop, k)) : (pl_values){0};
        if (pl_values_find(&origins, alloc) >= 0)
            PL_PUSH(ir->cx, found, pl_carried(loop, k));
    }
    return found;
}

static pl_value *carrying_loop(pl_ir *ir, const pl_value *alloc)
{
    pl_value *loop = pl_enclosing(alloc);
    while (loop && !carriers(ir, loop, alloc).count)
        loop = pl_enclosing(loop);
    return loop;
}

/* A family leaves the heap together or not at all, since its phis then hold addresses and count no references. */
static bool all_allocations(pl_ir *ir, const pl_values *members, bool (*suits)(pl_ir *, const pl_value *))
{
    for (int k = 0; k < members->count; k++)
        if (members->items[k]->op == PL_OP_ALLOC && !suits(ir, members->items[k]))
            return false;
    return members->count;
}

static bool has_fixed_size(pl_ir *ir, const pl_value *alloc)
{
    return !pl_varies(&(pl_scope){.ir = ir, .root = kernel_around(alloc)}, pl_arg(alloc, 0));
}

/* A branch may be there to avoid a size that is too large. */
static bool suits_the_slab(pl_ir *ir, const pl_value *alloc)
{
    const pl_value *branch = pl_enclosing_op(alloc, PL_OP_IF);
    bool avoidable = branch && pl_is_within(branch, kernel_around(alloc)) && !pl_is_const(pl_arg(alloc, 0));
    return !avoidable && has_fixed_size(ir, alloc) && !carrying_loop(ir, alloc);
}

/* Looks through pl_dense_bytes' guard against overflow, which cannot apply while the bound is small. */
static pl_value *most_bytes(pl_ranger *ranger, pl_value *bytes)
{
    pl_ir *ir = ranger->scope.ir;
    bool scaled = bytes->op == PL_OP_MUL && pl_is_const(pl_arg(bytes, 1));
    pl_value *count = scaled ? pl_arg(bytes, 0) : bytes;
    if (count->op != PL_OP_MIN || !pl_is_const(pl_arg(count, 1)))
        return NULL;
    bool guarded = pl_arg(count, 0)->op == PL_OP_SELECT && pl_arg(pl_arg(count, 0), 1) == pl_arg(count, 1);
    pl_value *most = pl_bound(ranger, guarded ? pl_last_arg(pl_arg(count, 0)) : pl_arg(count, 0), true);
    most = most ? pl_binary(ir, PL_OP_MIN, most, pl_arg(count, 1)) : NULL;
    return most && scaled ? pl_mul(ir, most, pl_arg(bytes, 1)) : most;
}

static bool has_bounded_size(pl_ir *ir, const pl_value *alloc)
{
    pl_ranger ranger = pl_ranger_for(ir, kernel_around(alloc));
    return (has_fixed_size(ir, alloc) || most_bytes(&ranger, pl_arg(alloc, 0))) && !carrying_loop(ir, alloc);
}

static bool suits_the_stack(pl_ir *ir, const pl_value *alloc)
{
    return pl_is_const(pl_arg(alloc, 0)) && pl_arg(alloc, 0)->imm <= MAX_STACK_BYTES && !carrying_loop(ir, alloc);
}

static pl_value *round_up(pl_ir *ir, pl_value *bytes, int64_t unit)
{
    return pl_and(ir, pl_add(ir, pl_binary(ir, PL_OP_MAX, bytes, pl_int(ir, 0)), pl_int(ir, unit - 1)),
                  pl_int(ir, -unit));
}

static void fill_with_zeros(pl_ir *ir, const pl_uses *uses, pl_value *alloc)
{
    pl_values users = pl_users(uses, alloc);
    pl_type type = PL_U8;
    for (int k = users.count - 1; k >= 0; k--)
        type = users.items[k]->op == PL_OP_ARRAY ? users.items[k]->type : type;
    pl_value *size = pl_int(ir, pl_type_size(type));
    pl_value *count = pl_binary(ir, PL_OP_DIV, round_up(ir, pl_arg(alloc, 0), size->imm), size);
    pl_after(ir, alloc);
    pl_value *loop = pl_emit_loop(ir, PL_OP_PARFOR, 1, NULL, &count);
    loop->flags = PL_FLAG_LIBRARY;
    pl_at_end(ir, loop->regions[0]);
    pl_value *array = pl_array(ir, type, alloc, pl_int(ir, 0), 1, &count, NULL);
    pl_emit(ir, PL_OP_STORE, PL_VOID, 0, PL_ARGS(array, loop->params.items[0], pl_constant(ir, type, 0)));
    pl_close(ir, loop, 0, NULL);
}

/* Returns the new allocations. */
static pl_values rotate(pl_ir *ir, pl_value *alloc, pl_value *loop, const pl_values *held)
{
    pl_values spares = {0};
    pl_value *chosen = NULL;
    pl_at(ir, loop);
    for (int k = 0; k <= held->count; k++) {
        pl_value *spare = pl_emit(ir, PL_OP_ALLOC, PL_BUF, 0, 1, alloc->args.items), *taken = pl_bool(ir, false);
        for (int h = 0; h < held->count; h++)
            taken = pl_or(ir, taken, pl_binary(ir, PL_OP_EQ, held->items[h], spare));
        chosen = chosen ? pl_select(ir, taken, chosen, spare) : spare;
        PL_PUSH(ir->cx, spares, spare);
    }
    alloc->forward = chosen;
    pl_unlink(alloc);
    return spares;
}

void pl_pass_rotate_buffers(pl_ir *ir, pl_value *func)
{
    pl_values allocs = pl_collect(ir, func, PL_OP_ALLOC);
    for (int k = 0, limit = allocs.count + 32; k < allocs.count && allocs.count < limit; k++) {
        pl_value *alloc = allocs.items[k], *loop = kernel_around(alloc) ? carrying_loop(ir, alloc) : NULL;
        pl_values held = loop && kernel_around(loop) ? carriers(ir, loop, alloc) : (pl_values){0};
        if (!held.count || held.count > MAX_CARRIED)
            continue;
        pl_index_exits(ir, func);
        pl_uses uses = pl_uses_within(ir, func);
        pl_values members = family_of(&uses, alloc);
        if (!all_allocations(ir, &members, has_fixed_size))
            continue;
        if (alloc->imm)
            fill_with_zeros(ir, &uses, alloc);
        pl_values spares = rotate(ir, alloc, loop, &held);
        for (int s = 0; s < spares.count; s++)
            PL_PUSH(ir->cx, allocs, spares.items[s]);
        pl_resolve_all(ir, func);
    }
}

/* The allocations in `root` whose whole families suit, with their zero fills written out. */
static pl_values take_suitable(pl_ir *ir, pl_value *root, bool (*suits)(pl_ir *, const pl_value *), int64_t budget)
{
    pl_values allocs = pl_collect(ir, root, PL_OP_ALLOC), taken = {0};
    pl_uses uses = allocs.count ? pl_uses_within(ir, root) : (pl_uses){0};
    pl_index_exits(ir, root);
    for (int k = 0; k < allocs.count && budget > 0; k++) {
        pl_values members =
            pl_values_find(&taken, allocs.items[k]) < 0 ? family_of(&uses, allocs.items[k]) : (pl_values){0};
        bool suitable = all_allocations(ir, &members, suits);
        for (int m = 0; suitable && m < members.count; m++) {
            pl_value *alloc = members.items[m];
            if (alloc->op != PL_OP_ALLOC)
                continue;
            if (alloc->imm)
                fill_with_zeros(ir, &uses, alloc);
            budget -= suits == suits_the_stack ? pl_arg(alloc, 0)->imm : 0;
            PL_PUSH(ir->cx, taken, alloc);
        }
    }
    return taken;
}

void pl_pass_use_stack(pl_ir *ir, pl_value *func)
{
    pl_values allocs = take_suitable(ir, func, suits_the_stack, MAX_FRAME_BYTES);
    for (int k = 0; k < allocs.count; k++) {
        pl_value *alloc = allocs.items[k];
        alloc->op = PL_OP_STACK;
        alloc->imm = round_up(ir, pl_arg(alloc, 0), 16)->imm;
        alloc->args.count = 0;
    }
}

/* Returns the slab's new size. */
static pl_value *move_to_slab(pl_ir *ir, pl_value *alloc, pl_value *bytes, pl_value *used)
{
    alloc->op = PL_OP_SCRATCH;
    alloc->imm = 0;
    alloc->args.items[0] = used;
    return pl_binary(ir, PL_OP_MIN, pl_add(ir, used, round_up(ir, bytes, ALIGNMENT)), pl_int(ir, (int64_t)1 << 60));
}

pl_value *pl_hoist_scratch(pl_ir *ir, pl_value *loop)
{
    pl_values allocs = take_suitable(ir, loop, suits_the_slab, INT64_MAX);
    pl_value *used = pl_int(ir, 0);
    for (int k = 0; k < allocs.count; k++)
        used = move_to_slab(ir, allocs.items[k], pl_arg(allocs.items[k], 0), used);
    return used;
}

pl_value *pl_hoist_bounded_scratch(pl_ir *ir, pl_value *loop, pl_value **slab)
{
    pl_values allocs = take_suitable(ir, loop, has_bounded_size, INT64_MAX);
    pl_ranger ranger = pl_ranger_for(ir, loop);
    pl_value *used = *slab, *small = pl_bool(ir, true);
    for (int k = 0; k < allocs.count; k++) {
        pl_value *alloc = allocs.items[k], *bytes = pl_arg(alloc, 0);
        bool fixed = has_fixed_size(ir, alloc);
        bytes = fixed ? bytes : most_bytes(&ranger, bytes);
        small = pl_and(ir, small, pl_binary(ir, PL_OP_LE, bytes, pl_int(ir, fixed ? MAX_AVOIDABLE : MAX_BOUND)));
        used = move_to_slab(ir, alloc, bytes, used);
    }
    small = pl_and(ir, small, ranger.valid);
    *slab = pl_select(ir, small, used, *slab);
    return small;
}
