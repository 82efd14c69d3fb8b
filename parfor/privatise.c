/* Privatisation: frees a prange from a variable that only seems to carry a value between iterations.
 *
 *     if flag: t = f(i)           t = f(i) if flag else t       (kept for the code after the loop)
 *     if flag: use(t)       ->    u = f(i) if flag else 0
 *                                 if flag: use(u)
 *
 * Needs:  simplified IR.
 * Safe because the two variables are equal wherever the flag is known to hold. */
#include "parfor/passes.h"

typedef struct {
    pl_ir *ir;
    pl_value *fresh; /* the condition under which the variable has just been assigned */
    pl_cloner when_fresh, anywhere;
} rewriter;

static bool implies(pl_ir *ir, pl_value *known, const pl_value *wanted, int reach)
{
    if (known == wanted || !reach)
        return known == wanted;
    bool negated = known->op == PL_OP_XOR && pl_is(pl_arg(known, 1), 1);
    pl_value *pair = negated ? pl_arg(known, 0) : known;
    for (int k = 0; k < 2 && pair->op == (negated ? PL_OP_OR : PL_OP_AND); k++)
        if (implies(ir, negated ? pl_not(ir, pl_arg(pair, k)) : pl_arg(pair, k), wanted, reach - 1))
            return true;
    return false;
}

static bool is_fresh_under(const rewriter *r, pl_value *condition, bool holds)
{
    enum { REACH = 4 };
    return implies(r->ir, holds ? condition : pl_not(r->ir, condition), r->fresh, REACH);
}

/* Whether an operand of a pure value matters only where the variable is fresh. */
static bool is_fresh_operand(const rewriter *r, const pl_value *v, int k)
{
    if (v->op == PL_OP_SELECT)
        return k && is_fresh_under(r, pl_arg(v, 0), k == 1);
    bool connective = v->type == PL_BOOL && (v->op == PL_OP_AND || v->op == PL_OP_OR);
    return connective && is_fresh_under(r, pl_arg(v, !k), v->op == PL_OP_AND);
}

static pl_value *rewrite(rewriter *r, pl_value *v)
{
    pl_value *known = pl_map_get(&r->anywhere.map, v);
    if (known || !pl_is_pure(v) || !v->args.count)
        return known ? known : v;
    pl_guard_stack(r->ir->cx);
    pl_value **args = PL_NEW(r->ir->cx, pl_value *, v->args.count);
    for (int k = 0; k < v->args.count; k++)
        args[k] = is_fresh_operand(r, v, k) ? pl_clone_value(&r->when_fresh, pl_arg(v, k)) : rewrite(r, pl_arg(v, k));
    known = pl_pure(r->ir, v->op, v->type, v->lanes, v->imm, v->args.count, args);
    pl_clone_bind(&r->anywhere, v, known);
    return known;
}

static void rewrite_region(rewriter *r, const pl_region *region, bool fresh)
{
    pl_guard_stack(r->ir->cx);
    PL_EACH (inst, region) {
        for (int k = 0; k < pl_ops[inst->op].regions; k++)
            rewrite_region(r, inst->regions[k],
                           fresh || (inst->op == PL_OP_IF && is_fresh_under(r, pl_arg(inst, 0), !k)));
        for (int k = 0; k < inst->args.count; k++)
            inst->args.items[k] = fresh ? pl_clone_value(&r->when_fresh, pl_arg(inst, k)) : rewrite(r, pl_arg(inst, k));
    }
}

static void replace_where_fresh(pl_ir *ir, pl_value *loop, pl_value *variable, pl_value *private, pl_value *fresh)
{
    rewriter r = {ir, fresh, {.ir = ir}, {.ir = ir}};
    pl_clone_bind(&r.when_fresh, variable, private);
    rewrite_region(&r, loop->regions[0], false);
}

static void split_select(pl_ir *ir, pl_value *loop, const pl_value *old, pl_value *select)
{
    pl_value *condition = pl_arg(select, 0);
    if (condition != old && pl_arg(select, 1) != pl_arg(select, 2)) {
        bool kept_if_true = pl_arg(select, 1) == old;
        replace_where_fresh(ir, loop, select, pl_arg(select, kept_if_true ? 2 : 1),
                            kept_if_true ? pl_not(ir, condition) : condition);
    }
}

/* `keeping` is the exit of an if's arm that passes the old value on. */
static void split_result(pl_ir *ir, pl_value *loop, const pl_value *old, pl_value *keeping)
{
    pl_value *choice = keeping->owner;
    if (choice->op != PL_OP_IF || choice->exits.count != 2 || pl_enclosing(keeping) != choice)
        return;
    pl_value *assigning = choice->exits.items[choice->exits.items[0] == keeping];
    int k = pl_values_find(&keeping->args, old);
    if (pl_ancestor_in(assigning, keeping->parent) || pl_arg(assigning, k) == old)
        return;
    PL_PUSH(ir->cx, keeping->args, pl_constant(ir, old->type, 0));
    PL_PUSH(ir->cx, assigning->args, pl_arg(assigning, k));
    pl_value *private = pl_add_result(ir, choice, old->type), *condition = pl_arg(choice, 0);
    private->flags = choice->results.items[k]->flags;
    replace_where_fresh(ir, loop, choice->results.items[k], private,
                        keeping->parent == choice->regions[0] ? pl_not(ir, condition) : condition);
}

static void privatise_in(pl_ir *ir, pl_value *loop)
{
    for (int k = 0; k < pl_carried_count(loop); k++) {
        pl_index_exits(ir, loop);
        pl_uses uses = pl_uses_within(ir, loop);
        pl_value *old = pl_carried(loop, k);
        pl_values web, users = pl_users(&uses, old);
        if (users.count != 1 || (old->type != PL_BUF && pl_carried_combiner(&uses, loop, k, &web)))
            continue;
        if (users.items[0]->op == PL_OP_SELECT)
            split_select(ir, loop, old, users.items[0]);
        else if (users.items[0]->op == PL_OP_EXIT)
            split_result(ir, loop, old, users.items[0]);
    }
}

void pl_pass_privatise(pl_ir *ir, pl_value *func)
{
    enum { MOST_CARRIED = 64 }; /* each one walks the loop */
    PL_WALK (inst, func)
        if (pl_is_users_prange(inst) && pl_carried_count(inst) <= MOST_CARRIED)
            privatise_in(ir, inst);
}
