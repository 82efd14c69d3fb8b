/* Reference counts.
 *
 * Whatever defines a buffer owns one reference to it: an allocation, a call, a phi. Parameters of a function,
 * arrays and selects only borrow. An owner releases after its last use, or at any exit that comes before; an exit
 * or a loop's start retains what it passes on. Errors need nothing, as a failed call frees all that it made. */
#include "opt/passes.h"

typedef struct {
    pl_ir *ir;
    pl_uses uses;
    pl_aliases aliases;
} counter;

static void emit_count(pl_ir *ir, pl_op op, pl_value *buffer)
{
    if (!pl_is_const(buffer))
        pl_emit(ir, op, PL_VOID, 0, 1, &buffer);
}

static void mark_users(counter *c, const pl_value *v, const pl_region *region, pl_map *users)
{
    pl_guard_stack(c->ir->cx);
    pl_values list = pl_users(&c->uses, v);
    for (int k = 0; k < list.count; k++) {
        pl_value *user = pl_is_pure(list.items[k]) ? list.items[k] : pl_ancestor_in(list.items[k], region);
        if (!user || pl_map_get(users, user))
            continue;
        pl_map_put(c->ir->cx, users, user, user);
        if (pl_is_pure(user))
            mark_users(c, user, region, users);
    }
}

static void release_at_exits(pl_ir *ir, pl_value *construct, pl_value *buffer)
{
    pl_values exits = pl_collect(ir, construct, PL_OP_EXIT);
    for (int k = 0; k < exits.count; k++) {
        const pl_value *target = exits.items[k]->owner;
        if (target != construct && !pl_is_within(target, construct)) {
            pl_at(ir, exits.items[k]);
            emit_count(ir, PL_OP_RELEASE, buffer);
        }
    }
}

/* The buffer is defined just before `first`. */
static void release_after_last_use(counter *c, pl_value *buffer, pl_value *first)
{
    pl_map users = {0};
    mark_users(c, buffer, first->parent, &users);
    pl_value *last = NULL;
    for (pl_value *inst = first; inst; inst = inst->next)
        if (pl_map_get(&users, inst))
            last = inst;
    pl_value *end = !last ? first : last->next ? last->next : last;
    for (pl_value *inst = first; inst != end; inst = inst->next)
        if (inst->regions[0])
            release_at_exits(c->ir, inst, buffer);
    pl_at(c->ir, end);
    emit_count(c->ir, PL_OP_RELEASE, buffer);
}

static void release_members(counter *c, const pl_values *members, pl_value *first)
{
    for (int k = 0; k < members->count; k++)
        if (members->items[k]->type == PL_BUF && !pl_is_off_heap(&c->aliases, members->items[k]))
            release_after_last_use(c, members->items[k], first);
}

void pl_pass_count_references(pl_ir *ir, pl_value *func)
{
    pl_values all = {0};
    PL_WALK (inst, func)
        PL_PUSH(ir->cx, all, inst);
    counter c = {ir, pl_uses_within(ir, func), pl_aliases_of(ir, func)};
    for (int i = 0; i < all.count; i++) {
        pl_value *inst = all.items[i];
        pl_at(ir, inst);
        for (int k = 0; (inst->op == PL_OP_EXIT || pl_is_loop(inst)) && k < inst->args.count; k++)
            if (pl_arg(inst, k)->type == PL_BUF && !pl_is_off_heap(&c.aliases, pl_receiver(inst, k)))
                emit_count(ir, PL_OP_RETAIN, pl_arg(inst, k));
    }
    for (int i = 0; i < all.count; i++) {
        pl_value *inst = all.items[i];
        if (inst->type == PL_BUF && inst->op != PL_OP_STACK && inst->op != PL_OP_SCRATCH)
            release_after_last_use(&c, inst, inst->next);
        release_members(&c, &inst->results, inst->next);
        if (pl_is_loop(inst))
            release_members(&c, &inst->params, inst->regions[0]->first);
    }
}
