/* A loop's story: the places that it was made from and the notes on it, which the report shows. */
#include <string.h>

#include "ir/ir.h"

static pl_story *story_of(pl_ir *ir, pl_value *loop)
{
    if (!loop->story)
        loop->story = PL_NEW(ir->cx, pl_story, 1);
    return loop->story;
}

void pl_story_add_place(pl_ir *ir, pl_value *loop, const pl_loc *place)
{
    pl_story *story = story_of(ir, loop);
    if (place && (!story->places.count || story->places.items[story->places.count - 1] != place))
        PL_PUSH(ir->cx, story->places, place);
}

void pl_story_note(pl_ir *ir, pl_value *loop, const char *note)
{
    pl_story *story = story_of(ir, loop);
    for (int k = 0; k < story->notes.count; k++)
        if (!strcmp(story->notes.items[k], note))
            return;
    PL_PUSH(ir->cx, story->notes, note);
}

void pl_story_merge(pl_ir *ir, pl_value *loop, const pl_value *from)
{
    pl_story_add_place(ir, loop, from->loc);
    for (int k = 0; from->story && k < from->story->places.count; k++)
        pl_story_add_place(ir, loop, from->story->places.items[k]);
    for (int k = 0; from->story && k < from->story->notes.count; k++)
        pl_story_note(ir, loop, from->story->notes.items[k]);
}
