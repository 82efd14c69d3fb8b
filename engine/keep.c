/* What a program keeps of its compilation: enough to launch, to raise and to report. */
#include <string.h>

#include "engine/internal.h"

#define KEEP_VEC(cx, vec)                                                                                              \
    ((vec).items = pl_copy(cx, (vec).items, sizeof *(vec).items * (size_t)(vec).count), (vec).capacity = (vec).count)

typedef struct {
    pl_ctx *cx;
    pl_map copies;
} keeper;

static const char *keep_text(keeper *k, const char *text)
{
    return text ? pl_copy(k->cx, text, strlen(text) + 1) : NULL;
}

static void keep_strings(keeper *k, pl_strings *strings)
{
    KEEP_VEC(k->cx, *strings);
    for (int i = 0; i < strings->count; i++)
        strings->items[i] = keep_text(k, strings->items[i]);
}

static const pl_source *keep_source(keeper *k, const pl_source *source)
{
    pl_source *copy = pl_map_get(&k->copies, source);
    if (!copy) {
        copy = PL_NEW(k->cx, pl_source, 1);
        *copy = (pl_source){keep_text(k, source->file), keep_text(k, source->name), source->library};
        pl_map_put(k->cx, &k->copies, source, copy);
    }
    return copy;
}

/* The prelude's frames mean nothing to users, and are left out. */
static const pl_loc *keep_loc(keeper *k, const pl_loc *loc)
{
    loc = pl_loc_user(loc);
    pl_loc *copy = loc ? pl_map_get(&k->copies, loc) : NULL;
    if (loc && !copy) {
        copy = PL_NEW(k->cx, pl_loc, 1);
        *copy = (pl_loc){keep_source(k, loc->source), loc->line, loc->column, keep_loc(k, loc->caller)};
        pl_map_put(k->cx, &k->copies, loc, copy);
    }
    return copy;
}

static void keep_unit(keeper *k, pl_unit *unit)
{
    unit->ir = NULL;
    KEEP_VEC(k->cx, unit->result);
    KEEP_VEC(k->cx, unit->lists);
    KEEP_VEC(k->cx, unit->sites);
    KEEP_VEC(k->cx, unit->inputs);
    KEEP_VEC(k->cx, unit->routines);
    keep_strings(k, &unit->strings);
    KEEP_VEC(k->cx, unit->warnings);
    for (int i = 0; i < unit->warnings.count; i++)
        unit->warnings.items[i] =
            (pl_remark){keep_text(k, unit->warnings.items[i].text), keep_loc(k, unit->warnings.items[i].loc)};
    for (pl_site *site = unit->sites.items; site < unit->sites.items + unit->sites.count; site++) {
        KEEP_VEC(k->cx, site->values);
        site->format = keep_text(k, site->format);
        site->loc = keep_loc(k, site->loc);
    }
}

static void keep_host_loops(keeper *k, pl_host_loops *loops)
{
    KEEP_VEC(k->cx, *loops);
    for (pl_host_loop *loop = loops->items; loop < loops->items + loops->count; loop++) {
        loop->loc = keep_loc(k, loop->loc);
        KEEP_VEC(k->cx, loop->places);
        for (int i = 0; i < loop->places.count; i++)
            loop->places.items[i] = keep_loc(k, loop->places.items[i]);
    }
}

void pl_keep_descriptions(pl_ctx *kept, pl_unit *unit, pl_plan *plan, pl_host_loops *loops)
{
    keeper k = {kept};
    keep_unit(&k, unit);
    keep_host_loops(&k, loops);
    KEEP_VEC(kept, plan->kernels);
    KEEP_VEC(kept, plan->loops);
    keep_strings(&k, &plan->notes);
    for (pl_kernel_plan *kernel = plan->kernels.items; kernel < plan->kernels.items + plan->kernels.count; kernel++) {
        KEEP_VEC(kept, kernel->carried);
        KEEP_VEC(kept, kernel->buffers);
        KEEP_VEC(kept, kernel->sized);
        kernel->ir = keep_text(&k, kernel->ir);
        kernel->host_only = keep_text(&k, kernel->host_only);
        kernel->host_only_unless_fast = keep_text(&k, kernel->host_only_unless_fast);
        kernel->why_ordered = keep_text(&k, kernel->why_ordered);
    }
    for (pl_loop_plan *loop = plan->loops.items; loop < plan->loops.items + plan->loops.count; loop++) {
        loop->serial = keep_text(&k, loop->serial);
        loop->loc = keep_loc(&k, loop->loc);
        keep_strings(&k, &loop->story.notes);
        KEEP_VEC(kept, loop->story.places);
        for (int i = 0; i < loop->story.places.count; i++)
            loop->story.places.items[i] = keep_loc(&k, loop->story.places.items[i]);
    }
}
