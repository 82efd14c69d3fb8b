/* Whether two instructions are the same code. */
#include "analysis/analysis.h"

bool pl_same_code(pl_cloner *pairs, pl_value *a, pl_value *b)
{
    pl_guard_stack(pairs->ir->cx);
    bool raises = a->op == PL_OP_CHECK || a->op == PL_OP_RAISE;
    if (a->op != b->op || (a->imm != b->imm && !raises) || a->combine != b->combine || a->type != b->type ||
        a->args.count != b->args.count || a->params.count != b->params.count || a->results.count != b->results.count ||
        (a->op == PL_OP_EXIT && pl_clone_value(pairs, b->owner) != a->owner))
        return false;
    for (int k = 0; k < a->args.count; k++)
        if (pl_clone_value(pairs, pl_arg(b, k)) != pl_clone_value(pairs, pl_arg(a, k)))
            return false;
    pl_clone_bind(pairs, b, a);
    for (int k = 0; k < a->params.count + a->results.count; k++) {
        pl_value *x = k < a->params.count ? a->params.items[k] : a->results.items[k - a->params.count];
        pl_value *y = k < a->params.count ? b->params.items[k] : b->results.items[k - a->params.count];
        if (x->type != y->type)
            return false;
        pl_clone_bind(pairs, y, x);
    }
    for (int k = 0; k < pl_ops[a->op].regions; k++)
        for (pl_value *x = a->regions[k]->first, *y = b->regions[k]->first; x || y; x = x->next, y = y->next)
            if (!x || !y || !pl_same_code(pairs, x, y))
                return false;
    return true;
}
