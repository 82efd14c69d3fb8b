/* What a host settles about a unit's inputs once they are all known, before any pass runs. */
#include "analysis/analysis.h"
#include "engine/parloop.h"

void pl_unit_set_groups(pl_unit *unit, const pl_sig *sigs, int count)
{
    pl_value **param = unit->ir->funcs.items[0]->params.items;
    for (const pl_sig *sig = sigs; sig < sigs + count; sig = pl_sig_next_with_slots(sig)) {
        if (sig->kind == PL_SIG_ARRAY)
            (*param)->alias_class = sig->group + 1;
        param += pl_sig_slots(sig);
    }
}

static bool stores_into(pl_ir *ir, pl_value *func, pl_value *buffer)
{
    pl_aliases aliases = pl_aliases_of(ir, func);
    PL_WALK (inst, func)
        if (inst->op == PL_OP_STORE && pl_may_ever_alias(&aliases, pl_arg(pl_arg(inst, 0), 0), buffer))
            return true;
    return false;
}

bool pl_unit_may_write(pl_unit *unit, const pl_input *input)
{
    pl_ir *ir = unit->ir;
    pl_value *param = ir->funcs.items[0]->params.items[input->first_param];
    if (param->type != PL_BUF)
        return false;
    bool written = !param->alias_class && unit->changes_lists; /* only a list has no class */
    for (int k = 0; k < ir->funcs.count && !written; k++)
        written = stores_into(ir, ir->funcs.items[k], param);
    return written;
}
