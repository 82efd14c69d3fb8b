/* Looks for what may keep a function's loops slow, for the hints of a report.
 *
 * It runs only when a report is asked for, on a translation of its own that is never compiled. There it may try things
 * out: every loop is offered to the threads, which shows those that could use them and why the others cannot. The
 * package decides, from the times measured, which findings are worth a hint (_reports/hints.py). */
#include "engine/internal.h"
#include "parfor/passes.h"

/* A constant stride of this many elements puts each on a cache line of its own. */
enum { FAR_STRIDE = 8 };
/* A body that costs more than this for each strided access hides the time that the access takes. */
enum { HEAVY_BODY = 16 };

typedef struct {
    pl_ir *ir;
    pl_findings findings;
} examiner;

static void add_places(pl_ctx *cx, pl_places *places, const pl_value *inst)
{
    if (inst->loc)
        PL_PUSH(cx, *places, inst->loc);
    for (int k = 0; inst->story && k < inst->story->places.count; k++)
        PL_PUSH(cx, *places, inst->story->places.items[k]);
}

/* `subject` is the loop or the allocation that the finding is about, and `at` the instruction to point to. */
static void add(examiner *e, pl_finding_kind kind, const pl_value *subject, const pl_value *at, const char *text)
{
    pl_finding finding = {kind, at->loc ?: subject->loc, text};
    add_places(e->ir->cx, &finding.places, subject);
    for (const pl_value *around = pl_enclosing(subject); around; around = pl_enclosing(around)) {
        if (pl_is_loop(around)) {
            finding.depth++;
            add_places(e->ir->cx, &finding.around, around);
        }
    }
    if (finding.loc)
        PL_PUSH(e->ir->cx, e->findings, finding);
}

static void offer_to_threads(pl_value *func)
{
    PL_WALK (inst, func)
        if (inst->op == PL_OP_MAP || (inst->op == PL_OP_FOR && !(inst->flags & PL_FLAG_COLD) &&
                                      (inst->flags & (PL_FLAG_LIBRARY | PL_FLAG_PROMISED)) != PL_FLAG_LIBRARY))
            inst->flags |= PL_FLAG_THREADED;
}

/* A time loop that only adds to its arrays could be parallel too, but the array code inside it is the better choice. */
static bool suits_threads(const pl_value *inst)
{
    return inst->op == PL_OP_PARFOR && !pl_is(*pl_parfor_ordered(inst), 1) &&
           (pl_is(*pl_parfor_contended(inst), 0) || !pl_contains_op(inst, PL_OP_PARFOR));
}

static void find_threads(examiner *e, const pl_value *func)
{
    for (const pl_value *inst = pl_walk_next(func, func); inst;) {
        bool suits = suits_threads(inst);
        if (suits)
            add(e, PL_FOUND_PARALLEL, inst, inst, NULL);
        inst = suits ? pl_walk_skip(func, inst) : pl_walk_next(func, inst);
    }
}

static void find_temporaries(examiner *e, const pl_value *func)
{
    PL_WALK (inst, func)
        if (inst->op == PL_OP_ALLOC && inst->reason)
            add(e, PL_FOUND_TEMPORARY, inst, inst, inst->reason);
}

static bool varies(void *scope, pl_value *v)
{
    return pl_varies(scope, v);
}

/* Whether an index steps by one, up or down, as a loop's last index does. */
static bool follows(pl_ir *ir, pl_value *index, const pl_value *loop)
{
    pl_scope scope = {.ir = ir, .root = loop};
    while (index->op == PL_OP_WRAP || index->op == PL_OP_STRETCH)
        index = pl_arg(index, 0);
    const pl_value *slope = pl_slope(ir, index, loop->params.items[loop->rank - 1], varies, &scope);
    return slope && (pl_is(slope, 1) || pl_is(slope, -1));
}

typedef enum { STEP_UNKNOWN, STEP_NEAR, STEP_FAR } step;

/* How far an access moves through memory from one iteration of a loop to the next. */
static step step_of(pl_ir *ir, const pl_value *access, const pl_value *loop)
{
    const pl_value *array = pl_arg(access, 0);
    step found = STEP_UNKNOWN;
    for (int axis = 0; axis < pl_array_rank(array) && !pl_is_list_item(access); axis++) {
        if (!follows(ir, pl_arg(access, 1 + axis), loop))
            continue;
        if (found != STEP_UNKNOWN) /* a diagonal, which no layout helps */
            return STEP_UNKNOWN;
        const pl_value *stride = pl_array_stride(array, axis);
        found = pl_is_const(stride) && stride->imm > -FAR_STRIDE && stride->imm < FAR_STRIDE ? STEP_NEAR : STEP_FAR;
    }
    return found;
}

/* Whether a loop reaches the same array at another fixed index, as in `p[i, 0] + p[i, 1]`, and so uses whole rows. */
static bool has_neighbours(const pl_value *access, const pl_value *loop)
{
    PL_WALK (other, loop) {
        if (!pl_is_access(other) || pl_arg(other, 0) != pl_arg(access, 0))
            continue;
        for (int k = 1; k <= pl_array_rank(pl_arg(access, 0)); k++)
            if (pl_is_const(pl_arg(other, k)) && pl_arg(other, k) != pl_arg(access, k))
                return true;
    }
    return false;
}

/* Whether a loop around moves an access to the next element. Lanes over that loop then read whole vectors. */
static bool is_contiguous_across(pl_ir *ir, const pl_value *access, const pl_value *loop)
{
    for (const pl_value *around = pl_enclosing(loop); around; around = pl_enclosing(around))
        if (pl_is_loop(around) && around->rank && step_of(ir, access, around) == STEP_NEAR)
            return true;
    return false;
}

/* The prelude chooses among its loops as it runs, and lays out its own arrays. So only an argument that one of its
 * loops is sure to reach is the user's to change. */
static bool is_users_access(const pl_value *access)
{
    return pl_loc_user(access->loc) == access->loc ||
           (pl_arg(pl_arg(access, 0), 0)->op == PL_OP_PARAM && !pl_enclosing_op(access, PL_OP_IF));
}

static void find_stride(examiner *e, pl_value *loop)
{
    const pl_value *first = NULL;
    int near = 0, far = 0;
    bool only_reads_columns = true;
    PL_WALK (inst, loop) {
        step own = pl_is_access(inst) ? step_of(e->ir, inst, loop) : STEP_UNKNOWN;
        near += own == STEP_NEAR;
        if (own != STEP_FAR || !is_users_access(inst) || has_neighbours(inst, loop))
            continue;
        first = far++ ? first : inst;
        only_reads_columns &= inst->op == PL_OP_LOAD && is_contiguous_across(e->ir, inst, loop);
    }
    if (!first || pl_body_cost(e->ir, loop) >= HEAVY_BODY * far)
        return;
    if (near)
        add(e, PL_FOUND_MIXED_STRIDES, loop, first, first->name);
    else if (!only_reads_columns)
        add(e, PL_FOUND_STRIDE, loop, first, first->name);
    else if (pl_loc_user(first->loc) == first->loc) /* the prelude's reductions read columns in lanes */
        add(e, PL_FOUND_COLUMNS, loop, first, first->name);
}

static void find_strides(examiner *e, const pl_value *func)
{
    PL_WALK (inst, func)
        if (pl_is_loop(inst) && inst->rank && !pl_contains_loop(inst))
            find_stride(e, inst);
}

/* What vector lanes cannot do: see can_widen in parfor/cpu/vectorize.c. */
static void find_calls(examiner *e, const pl_value *func)
{
    PL_WALK (inst, func) {
        const pl_value *loop = pl_enclosing_op(inst, PL_OP_PARFOR);
        if (loop && inst->op == PL_OP_CALL)
            add(e, PL_FOUND_CALL, loop, inst, "it calls a recursive function");
        else if (loop && inst->op == PL_OP_SERVICE)
            add(e, PL_FOUND_CALL, loop, inst, pl_services[inst->imm].host_only);
    }
}

static bool is_users_loop(const pl_value *inst)
{
    return inst->op == PL_OP_FOR && inst->flags & PL_FLAG_THREADED && !(inst->flags & PL_FLAG_LIBRARY);
}

/* Makes pranges of some loops, and forms parfors again. One that still refuses then names its dependence. */
static void promise(pl_ir *ir, pl_value *func, const pl_values *loops)
{
    for (int k = 0; k < loops->count; k++) {
        loops->items[k]->flags |= PL_FLAG_PROMISED;
        loops->items[k]->reason = NULL;
    }
    pl_pass_form_parfors(ir, func);
}

/* For the loops that have no parallel one around them or inside them. */
static void find_dependences(examiner *e, pl_value *func)
{
    pl_values loops = {0};
    PL_WALK (inst, func)
        if (is_users_loop(inst) && inst->reason && !pl_contains_op(inst, PL_OP_PARFOR))
            PL_PUSH(e->ir->cx, loops, inst);
    promise(e->ir, func, &loops);
    for (int k = 0; k < loops.count; k++) {
        const pl_value *loop = loops.items[k];
        if (loop->op == PL_OP_PARFOR && !pl_is(*pl_parfor_ordered(loop), 1))
            add(e, PL_FOUND_UNPROVED, loop, loop, NULL);
        else if (loop->reason)
            add(e, PL_FOUND_DEPENDENCE, loop, loop, loop->reason);
    }
}

/* An inner loop is judged only if no parfor is around it, so all but the innermost loops become plain ones first. */
static void find_recurrences(examiner *e, pl_value *func)
{
    pl_values loops = {0};
    PL_WALK (inst, func) {
        if (pl_is_loop(inst) && pl_contains_loop(inst)) {
            inst->args.count -= pl_loop_test_count(inst);
            inst->op = inst->op == PL_OP_PARFOR ? PL_OP_FOR : inst->op;
            inst->flags &= ~(PL_FLAG_THREADED | PL_FLAG_PROMISED);
        } else if (is_users_loop(inst) && pl_enclosing_op(inst, PL_OP_FOR)) {
            PL_PUSH(e->ir->cx, loops, inst);
        }
    }
    promise(e->ir, func, &loops);
    for (int k = 0; k < loops.count; k++)
        if (loops.items[k]->op == PL_OP_FOR && loops.items[k]->reason)
            add(e, PL_FOUND_RECURRENCE, loops.items[k], loops.items[k], loops.items[k]->reason);
}

typedef struct {
    const pl_request *request;
    int argument_types;
    pl_findings findings;
} job;

/* There is no call to show which inputs overlap, so they are taken to be apart. */
static void separate_inputs(pl_unit *unit)
{
    pl_value **params = unit->ir->funcs.items[0]->params.items;
    for (int k = 0; k < unit->inputs.count; k++) {
        int first = unit->inputs.items[k].first_param;
        if (params[first]->type == PL_BUF)
            params[first]->alias_class = INT16_MAX + k;
    }
}

static void examine(pl_ctx *cx, void *data)
{
    job *j = data;
    pl_unit unit = pl_frontend_translate(cx, j->request->host, j->request->function, j->request->arguments);
    pl_unit_set_groups(&unit, j->request->arguments, j->argument_types);
    separate_inputs(&unit);
    examiner e = {unit.ir};
    pl_value *func = unit.ir->funcs.items[0];
    offer_to_threads(func);
    pl_pipeline_optimise(unit.ir);
    find_threads(&e, func);
    find_temporaries(&e, func);
    find_strides(&e, func);
    find_calls(&e, func);
    find_dependences(&e, func); /* these two change the function */
    find_recurrences(&e, func);
    j->findings = e.findings;
}

bool pl_program_examine(pl_ctx *cx, const pl_request *request, int argument_types, pl_findings *findings)
{
    job j = {request, argument_types};
    bool done = pl_protect(cx, examine, &j);
    *findings = j.findings;
    return done;
}
