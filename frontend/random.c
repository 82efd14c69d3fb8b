/* Where random numbers come from.
 *
 * Outside parallel loops they come from the host's generators, one after another. Each iteration of a parallel loop
 * has a source of its own instead, which the prelude makes from a key and the index. A loop learns what its body needs
 * by translating it: if the body asks for more than was prepared, the loop is translated again. */
#include "frontend/internal.h"

void pl_fe_need_random(pl_fe *fe, int needs)
{
    for (const pl_parallel_state *loop = fe->parallel; loop; loop = loop->outer) {
        if (!loop->memo)
            continue;
        loop->memo->draws |= needs;
        needs &= ~PL_SEEDS(0) & ~PL_SEEDS(1); /* a seed belongs to the innermost iteration */
    }
    if (fe->recursion)
        fe->recursion->draws |= needs;
}

pl_val *pl_fe_random_sources(pl_fe *fe)
{
    for (const pl_parallel_state *loop = fe->parallel; loop; loop = loop->outer)
        if (loop->memo)
            return loop->random;
    return fe->random;
}

bool pl_fe_continues_seeded(const pl_fe *fe, int needs)
{
    const pl_parallel_state *loop = fe->parallel;
    while (loop && !loop->memo)
        loop = loop->outer;
    for (int module = 0; loop && module < 2; module++)
        if (needs & PL_DRAWS(module) && !(needs & PL_SEEDS(module)) && loop->memo->draws & PL_SEEDS(module))
            return true;
    return false;
}

pl_val *pl_fe_random_keys(pl_fe *fe, int needs)
{
    pl_val *first = pl_val_bool(fe, needs & PL_DRAWS(0)), *second = pl_val_bool(fe, needs & PL_DRAWS(1));
    return pl_fe_library(fe, "loop_keys", PL_VALS(first, second));
}

pl_val *pl_fe_iteration_sources(pl_fe *fe, int needs, pl_val *keys, pl_val *index)
{
    pl_val *seeded = pl_val_new(fe, PL_VAL_TUPLE,
                                PL_VALS(pl_val_bool(fe, needs & PL_SEEDS(0)), pl_val_bool(fe, needs & PL_SEEDS(1))));
    return pl_fe_library(fe, "iteration_sources", PL_VALS(keys, seeded, index));
}

pl_val *pl_fe_random_source(pl_fe *fe, __attribute__((unused)) int count, pl_val **args)
{
    for (const pl_activation *frame = fe->frame; frame; frame = frame->caller)
        if (frame->generator)
            return frame->generator;
    int module = (int)pl_val_static_int(fe, args[0], "a module");
    pl_fe_need_random(fe, PL_DRAWS(module) | (pl_val_static_int(fe, args[1], "seeding") ? PL_SEEDS(module) : 0));
    const pl_val *sources = pl_fe_random_sources(fe);
    return sources ? sources->items[module] : pl_val_new(fe, PL_VAL_NONE, 0, NULL);
}

pl_val *pl_fe_sample(pl_fe *fe, int count, pl_val **args)
{
    bool own = args[0]->kind == PL_VAL_ARRAY;
    pl_value *zero = pl_int(fe->ir, 0);
    pl_value *operands[] = {own ? pl_arg(pl_fe_descriptor(fe, args[0]), 0) : args[0]->ir, args[1]->ir, zero, zero,
                            zero};
    for (int k = 3; k < count; k++)
        operands[k - 1] = args[k]->ir;
    pl_service service = own ? PL_SERVICE_DRAW_OWN : PL_SERVICE_DRAW;
    return pl_val_scalar(fe, pl_emit(fe->ir, PL_OP_SERVICE, args[2]->type, service, PL_COUNT(operands), operands),
                         args[2]->weak);
}

pl_val *pl_fe_asks_parallel(pl_fe *fe, __attribute__((unused)) int count, __attribute__((unused)) pl_val **args)
{
    const pl_activation *frame = fe->frame;
    while (frame->options & PL_OPTION_LIBRARY && frame->caller)
        frame = frame->caller;
    return pl_val_bool(fe, frame->options & PL_OPTION_PARALLEL);
}
