/* Who uses each value inside a construct. */
#include "analysis/analysis.h"

static void add_operands(pl_uses *uses, pl_value *user)
{
    pl_ctx *cx = uses->ir->cx;
    pl_guard_stack(cx);
    for (int k = 0; k < user->args.count; k++) {
        pl_value *v = pl_arg(user, k);
        if (pl_is_const(v))
            continue;
        pl_values *users = pl_map_get(&uses->users, v);
        if (!users) {
            users = PL_NEW(cx, pl_values, 1);
            pl_map_put(cx, &uses->users, v, users);
            if (pl_is_pure(v))
                add_operands(uses, v);
        }
        PL_PUSH(cx, *users, user);
    }
}

pl_uses pl_uses_within(pl_ir *ir, const pl_value *root)
{
    pl_uses uses = {.ir = ir};
    PL_WALK (inst, root)
        add_operands(&uses, inst);
    return uses;
}

pl_uses pl_unchecked_uses_within(pl_ir *ir, const pl_value *root)
{
    pl_uses uses = {.ir = ir};
    PL_WALK (inst, root)
        if (!(inst->flags & PL_FLAG_OVERFLOW))
            add_operands(&uses, inst);
    return uses;
}

pl_values pl_users(const pl_uses *uses, const pl_value *v)
{
    const pl_values *users = pl_map_get(&uses->users, v);
    return users ? *users : (pl_values){0};
}
