/* Inner functions, and the variables that they capture.
 *
 * A closure starts *open*: it points to the frame that made it, and a call reads the variables there as they are then.
 * That costs nothing, but works only while the frame is being translated. A closure that is returned, stored or handed
 * to a recursive function is *sealed* first. It then has one more item, a scope, with the values of the variables that
 * it needs, and is a value like any tuple. A variable that may still be assigned moves into a cell beforehand.
 *
 * A scope has an item for each slot of its function, and then the scope around it or None. An inner function in one of
 * those slots is only *detached* from its frame, since it may be the closure itself, and gets a frame back when the
 * scope is opened. */
#include "frontend/internal.h"

enum { MAX_SEALING_DEPTH = 32 };

/* A frame that has only options. It outlasts the attempt, so a closure with it can be part of a list's type. */
static pl_activation *bare_frame(pl_fe *fe, pl_function *function, int options)
{
    const void *key = pl_int(fe->keys, options);
    pl_activation *frame = pl_map_get(&function->bare_frames, key);
    if (!frame) {
        frame = PL_NEW(fe->cx, pl_activation, 1);
        frame->options = options;
        pl_map_put(fe->cx, &function->bare_frames, key, frame);
    }
    return frame;
}

pl_val *pl_fe_closure(pl_fe *fe, pl_node *node)
{
    pl_function *function = node->function;
    pl_val *closure = pl_val_new(fe, PL_VAL_CLOSURE, function->positional + function->keyword_only, NULL);
    closure->function = function;
    closure->frame = function->captures.count ? fe->frame : bare_frame(fe, function, fe->frame->options);
    const pl_node *defaults = node->kids[0]->kids[5], *keyword_defaults = node->kids[0]->kids[6];
    for (int k = 0; k < defaults->count; k++)
        closure->items[function->positional - defaults->count + k] = pl_fe_eval(fe, defaults->kids[k]);
    for (int k = 0; k < keyword_defaults->count; k++)
        if (keyword_defaults->kids[k])
            closure->items[function->positional + k] = pl_fe_eval(fe, keyword_defaults->kids[k]);
    return closure;
}

static bool is_open(const pl_val *v)
{
    return v->kind == PL_VAL_CLOSURE && v->frame->function;
}

static bool is_sealed(const pl_val *v)
{
    return v->kind == PL_VAL_CLOSURE && v->count > v->function->positional + v->function->keyword_only;
}

static pl_activation *frame_of(pl_activation *frame, const pl_function *function)
{
    while (frame && frame->function != function)
        frame = frame->lexical;
    return frame;
}

typedef pl_val *closure_change(pl_fe *fe, pl_val *closure, void *data);

/* A value with each closure in it changed, except those in scopes. */
static pl_val *map_closures(pl_fe *fe, pl_val *v, closure_change *change, void *data)
{
    if (v->kind == PL_VAL_ARRAY || v->kind == PL_VAL_SCOPE || v->kind == PL_VAL_CONFLICT)
        return v;
    pl_guard_stack(fe->cx);
    pl_val *result = v;
    for (int k = 0; k < v->count; k++) {
        pl_val *item = v->items[k] ? map_closures(fe, v->items[k], change, data) : NULL;
        if (item != v->items[k] && result == v)
            result = pl_val_copy(fe, v);
        result->items[k] = item;
    }
    return v->kind == PL_VAL_CLOSURE ? change(fe, result, data) : result;
}

static pl_val *with_frame(pl_fe *fe, const pl_val *closure, pl_activation *frame)
{
    pl_val *copy = pl_val_copy(fe, closure);
    copy->frame = frame;
    return copy;
}

static pl_val *reattach(pl_fe *fe, pl_val *closure, void *frame)
{
    bool is_detached = closure->function->captures.count && !is_sealed(closure);
    return is_detached ? with_frame(fe, closure, frame_of(frame, closure->function->outer)) : closure;
}

static pl_activation *open_scope(pl_fe *fe, const pl_val *scope, int options)
{
    pl_activation *frame = PL_NEW(fe->cx, pl_activation, 1);
    const pl_val *outer = scope->items[scope->count - 1];
    *frame = (pl_activation){scope->function, pl_val_copy(fe, scope)->items, .options = options};
    frame->lexical = outer->kind == PL_VAL_SCOPE ? open_scope(fe, outer, options) : NULL;
    for (int slot = 0; slot < scope->count - 1; slot++)
        frame->slots[slot] = map_closures(fe, frame->slots[slot], reattach, frame);
    return frame;
}

pl_activation *pl_fe_open_closure(pl_fe *fe, const pl_val *closure)
{
    return is_sealed(closure) ? open_scope(fe, closure->items[closure->count - 1], closure->frame->options)
                              : closure->frame;
}

/* A statement in a loop counts twice. */
static int assignments_in(pl_fe *fe, const pl_node *node, int slot, bool in_loop)
{
    if (!node)
        return 0;
    pl_guard_stack(fe->cx);
    in_loop |= node->kind == PL_NODE_FOR || node->kind == PL_NODE_WHILE || node->expansion;
    int count = pl_fe_assigns_itself(fe, node, slot) ? 1 + in_loop : 0;
    for (int k = 0; k < node->count && !node->function; k++)
        count += assignments_in(fe, node->kids[k], slot, in_loop);
    return count;
}

static bool may_be_assigned_later(pl_fe *fe, pl_activation *frame, int slot)
{
    pl_activation *current = fe->frame, *running = current;
    while (running && running != frame)
        running = running->caller;
    if (!running)
        return false;
    fe->frame = frame;
    int count = assignments_in(fe, frame->function->tree->kids[1], slot, false);
    fe->frame = current;
    pl_val_kind kind = frame->slots[slot]->kind;
    return count != (slot >= pl_parameter_count(frame->function)) || kind == PL_VAL_UNBOUND || kind == PL_VAL_MAYBE;
}

typedef struct {
    pl_sealing why;
    int depth;
    pl_activation *frame;  /* that of the closure being sealed */
    pl_val *scope;         /* and its scope so far */
    pl_activation *holder; /* the frame whose variable is being taken */
} sealing;

static closure_change detach_or_seal;

static pl_val *empty_scope(pl_fe *fe, const pl_activation *frame)
{
    if (!frame || !frame->function)
        return pl_val_new(fe, PL_VAL_NONE, 0, NULL);
    pl_val *scope = pl_val_new(fe, PL_VAL_SCOPE, frame->function->names.count + 1, NULL);
    scope->function = frame->function;
    scope->items[scope->count - 1] = empty_scope(fe, frame->lexical);
    return scope;
}

static void take_variables(pl_fe *fe, const pl_function *function, sealing s)
{
    for (int k = 0; k < function->captures.count; k++) {
        pl_variable variable = function->captures.items[k];
        pl_activation *frame = frame_of(s.frame, variable.owner);
        pl_val *scope = s.scope, *v = frame->slots[variable.slot];
        while (scope->function != variable.owner)
            scope = scope->items[scope->count - 1];
        if (scope->items[variable.slot])
            continue;
        bool is_ending = s.why == PL_SEAL_TO_RETURN && frame == fe->frame;
        if (s.why != PL_SEAL_TO_CALL && !is_ending && !pl_is_variable_cell(v) &&
            may_be_assigned_later(fe, frame, variable.slot)) {
            PL_PUSH(fe->cx, frame->function->in_cells, variable.slot);
            fe->again = fe->afresh = true;
        }
        if (v->kind == PL_VAL_CONFLICT)
            PL_TYPE_ERROR(fe, "'%s' is %s: give it one type, or use two names",
                          frame->function->names.items[variable.slot], pl_val_describe(fe, v));
        s.holder = frame;
        scope->items[variable.slot] = v; /* so that a function that calls itself is taken only once */
        scope->items[variable.slot] = map_closures(fe, pl_fe_observe(fe, v), detach_or_seal, &s);
    }
}

static pl_val *seal_closure(pl_fe *fe, const pl_val *closure, sealing s)
{
    if (++s.depth == MAX_SEALING_DEPTH)
        PL_UNSUPPORTED(fe, "an inner function that is kept in a value that it uses itself cannot be stored or "
                           "returned: pass that value to it as an argument");
    s.frame = closure->frame;
    s.scope = empty_scope(fe, s.frame);
    take_variables(fe, closure->function, s);
    for (pl_val *scope = s.scope; scope->count; scope = scope->items[scope->count - 1])
        for (int slot = 0; slot < scope->count; slot++)
            scope->items[slot] = scope->items[slot] ?: pl_val_new(fe, PL_VAL_UNBOUND, 0, NULL);
    pl_val *sealed = pl_val_new(fe, PL_VAL_CLOSURE, closure->count + 1, NULL);
    sealed->function = closure->function;
    sealed->frame = bare_frame(fe, closure->function, closure->frame->options);
    for (int k = 0; k < sealed->count; k++)
        sealed->items[k] = k < closure->count ? closure->items[k] : s.scope;
    return sealed;
}

static pl_val *detach_or_seal(pl_fe *fe, pl_val *closure, void *data)
{
    const sealing *s = data;
    if (!is_open(closure))
        return closure;
    if (closure->frame != frame_of(s->holder, closure->function->outer))
        return seal_closure(fe, closure, *s);
    take_variables(fe, closure->function, *s);
    return with_frame(fe, closure, bare_frame(fe, closure->function, closure->frame->options));
}

static pl_val *seal_if_needed(pl_fe *fe, pl_val *closure, void *data)
{
    pl_sealing why = *(pl_sealing *)data;
    bool is_needed = is_open(closure) && (why != PL_SEAL_TO_RETURN || closure->frame == fe->frame);
    return is_needed ? seal_closure(fe, closure, (sealing){why}) : closure;
}

pl_val *pl_fe_seal(pl_fe *fe, pl_val *v, pl_sealing why)
{
    if (why == PL_SEAL_TO_RETURN && !fe->frame->function->has_inner_functions)
        return v;
    return map_closures(fe, v, seal_if_needed, &why);
}
