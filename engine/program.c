/* Compiling a program, its kernels' variants on demand, and the text of each stage. */
#include "base/memory.h"
#include "base/messages.h"
#include "engine/internal.h"

static const char *variant_text(pl_ctx *cx, const pl_kernel_plan *plan, int fastmath, pl_variant *variant,
                                pl_effort *effort)
{
    pl_ir *ir = pl_ir_new(cx);
    pl_value *entry = pl_pipeline_lower_kernel(ir, plan, variant, effort);
    const pl_device *device = variant->key.device;
    return device ? pl_backend_for(device)->emit(ir, entry, device, fastmath) : pl_emit_for_host(ir, entry, fastmath);
}

typedef struct {
    const pl_kernel *kernel;
    pl_variant *variant;
} variant_job;

static void build_variant(pl_ctx *cx, void *data)
{
    const variant_job *job = data;
    pl_effort effort;
    const char *text = variant_text(cx, &job->kernel->plan, job->kernel->fastmath, job->variant, &effort);
    if (job->variant->key.device)
        job->variant->device_code = pl_code_for_device(cx, job->variant->key.device, text, job->kernel->fastmath);
    else
        job->variant->entry = pl_code_for_host(cx, text, effort, job->kernel->title, &job->variant->code);
}

/* A variant that fails to compile is kept with its reason, so that it is not tried again. Lack of memory may pass. */
static const pl_variant *add_variant(pl_kernel *kernel, pl_variant_key key)
{
    pl_variant *variant = pl_memory_alloc(sizeof *variant);
    if (!variant)
        return NULL;
    *variant = (pl_variant){.key = key};
    pl_ctx cx;
    pl_ctx_init(&cx);
    if (!pl_protect(&cx, build_variant, &(variant_job){kernel, variant}))
        variant->failure = pl_lasting_message("%s", cx.message);
    pl_ctx_free(&cx);
    if (cx.error == PL_ERR_MEMORY) {
        pl_memory_free(variant);
        return NULL;
    }
    variant->next = kernel->variants; /* only now, as others may have been added while a driver loaded the code */
    atomic_store_explicit(&kernel->variants, variant, memory_order_release);
    return variant;
}

/* Another thread may have compiled it while this one waited for the lock. */
static const pl_variant *compile_variant(pl_kernel *kernel, pl_variant_key key)
{
    pl_code_lock();
    const pl_variant *variant = pl_kernel_find(kernel, key) ?: add_variant(kernel, key);
    pl_code_unlock();
    return variant;
}

/* What the steps of one compilation hand on. Each step runs under pl_protect. */
typedef struct {
    const pl_request *request;
    pl_unit unit;
    pl_plan plan;
    pl_host_loops host_loops;
    int fastmath;
    const char *text;
    pl_effort effort;
    pl_routine_kind *routines;
    pl_program *program;
    pl_stage stage; /* for inspection, like the next */
    pl_device *device;
} job;

/* An attribute of each routine marks its kind. */
static pl_routine_kind *classify_routines(pl_ctx *cx, pl_host *host, const pl_unit *unit)
{
    static const char *const marks[] = {
        [PL_ROUTINE_PRODUCT] = "is_product", [PL_ROUTINE_SORT] = "is_sort", [PL_ROUTINE_SOLVER] = "is_solver"};
    pl_routine_kind *kinds = PL_NEW(cx, pl_routine_kind, unit->routines.count);
    for (int k = 0; k < unit->routines.count; k++)
        for (int kind = PL_ROUTINE_PRODUCT; kind < PL_COUNT(marks); kind++)
            if (host->find(host, cx, PL_FIND_ATTRIBUTE, unit->routines.items[k], marks[kind]))
                kinds[k] = (pl_routine_kind)kind;
    return kinds;
}

static void analyse(pl_ctx *cx, void *data)
{
    job *j = data;
    j->unit = pl_frontend_translate(cx, j->request->host, j->request->function, j->request->arguments);
    j->request->review(j->request, &j->unit);
    j->plan = pl_pipeline_analyse(j->unit.ir);
    j->fastmath = j->unit.strict_math ? 0 : j->request->fastmath;
    for (int k = 0; k < j->plan.kernels.count; k++)
        j->plan.kernels.items[k].is_unchecked = j->unit.is_unchecked;
    j->routines = classify_routines(cx, j->request->host, &j->unit);
}

static void lower(__attribute__((unused)) pl_ctx *cx, void *data)
{
    job *j = data;
    j->effort = pl_pipeline_lower_host(j->unit.ir, &j->plan, &j->host_loops);
    j->text = pl_emit_for_host(j->unit.ir, j->unit.ir->funcs.items[0], j->fastmath);
}

static void load(pl_ctx *cx, void *data)
{
    job *j = data;
    j->program->entry = pl_code_for_host(cx, j->text, j->effort, j->request->title, &j->program->code);
}

static void describe_slots(pl_ctx *kept, pl_program *p, const pl_value *entry)
{
    p->result_slots = entry->results.count;
    for (int k = 0; k < entry->results.count; k++)
        if (entry->results.items[k]->type == PL_BUF)
            PL_PUSH(kept, p->result_buffers, k);
    for (int k = 0; k < PL_MIN(entry->params.count, PL_HISTORY_SLOTS); k++)
        if (entry->params.items[k]->type == PL_I64)
            p->history.size_slots[p->history.size_count++] = (uint8_t)k;
}

static void name_kernels(pl_ctx *kept, pl_program *p, const char *title)
{
    for (const pl_loop_plan *loop = p->plan.loops.items; loop < p->plan.loops.items + p->plan.loops.count; loop++) {
        const pl_loc *outermost = loop->loc;
        while (outermost && outermost->caller)
            outermost = outermost->caller;
        if (loop->kernel >= 0)
            p->kernels[loop->kernel].title =
                pl_format(kept, "%s:loop on line %d", title, outermost ? outermost->line : 0);
    }
}

static void fill_program(pl_ctx *kept, void *data)
{
    job *j = data;
    pl_program *p = j->program;
    p->unit = j->unit;
    p->plan = j->plan;
    p->host_loops = j->host_loops;
    p->routines = pl_copy(kept, j->routines, sizeof *p->routines * (size_t)j->unit.routines.count);
    pl_keep_descriptions(kept, &p->unit, &p->plan, &p->host_loops);
    p->kernels = PL_NEW(kept, pl_kernel, p->plan.kernels.count);
    for (int k = 0; k < p->plan.kernels.count; k++)
        p->kernels[k] = (pl_kernel){p->plan.kernels.items[k], NULL, compile_variant, j->fastmath};
    name_kernels(kept, p, j->request->title);
    describe_slots(kept, p, j->unit.ir->funcs.items[0]);
}

static bool with_lock(pl_ctx *cx, void (*work)(pl_ctx *, void *), job *j)
{
    pl_code_lock();
    bool done = pl_protect(cx, work, j);
    pl_code_unlock();
    return done;
}

pl_program *pl_program_compile(pl_ctx *cx, const pl_request *request)
{
    job j = {.request = request};
    if (!pl_protect(cx, analyse, &j) || !pl_protect(cx, lower, &j))
        return NULL;
    j.program = pl_memory_zeroed(sizeof *j.program);
    if (j.program)
        pl_ctx_init(&j.program->memory);
    if (!j.program || !pl_protect(&j.program->memory, fill_program, &j))
        cx->error = PL_ERR_MEMORY;
    else if (with_lock(cx, load, &j))
        return j.program;
    pl_program_free(j.program);
    return NULL;
}

void pl_program_free(pl_program *program)
{
    if (!program)
        return;
    pl_code_lock();
    pl_code_release(program->code);
    for (int k = 0; program->kernels && k < program->plan.kernels.count; k++) {
        for (pl_variant *variant = program->kernels[k].variants, *next; variant; variant = next) {
            next = variant->next;
            pl_code_release(variant->code);
            pl_memory_free(variant);
        }
    }
    pl_code_unlock();
    pl_ctx_free(&program->memory);
    pl_memory_free(program);
}

static const char *host_stage(pl_ctx *cx, pl_stage stage, const char *text, pl_effort effort)
{
    return stage == PL_STAGE_LLVM ? pl_host_optimised_text(cx, text, effort)
                                  : pl_host_compile(cx, text, PL_ENTRY_NAME, effort, true).data;
}

/* The text of the variant that a launch with many iterations gets once its range test has passed. */
static const char *kernel_stage(pl_ctx *cx, const job *j, const pl_kernel_plan *plan)
{
    bool on_device = j->stage >= PL_STAGE_DEVICE_LLVM;
    if (j->stage == PL_STAGE_IR)
        return plan->ir;
    if (on_device && (plan->host_only || !plan->threaded))
        return "";
    pl_variant variant = {.key = {.device = on_device ? j->device : NULL,
                                  .fast = true,
                                  .atomic = on_device && plan->contended,
                                  .trips = PL_TRIPS_MANY}};
    pl_effort effort;
    const char *text = variant_text(cx, plan, j->fastmath, &variant, &effort);
    if (!on_device)
        return host_stage(cx, j->stage, text, effort);
    if (j->stage == PL_STAGE_DEVICE_LLVM)
        return text;
    return pl_backend_for(j->device)->compile(cx, text, j->device, j->fastmath, true).data;
}

static void write_stage(pl_ctx *cx, void *data)
{
    job *j = data;
    const char *comment = j->stage == PL_STAGE_DEVICE_ASM ? pl_backend_for(j->device)->comment
                          : j->stage == PL_STAGE_ASM      ? "#"
                                                          : ";";
    pl_text text = {0};
    if (j->stage == PL_STAGE_IR) {
        pl_text_add(cx, &text, "%s", pl_print_module(j->unit.ir));
    } else if (j->stage <= PL_STAGE_ASM) {
        lower(cx, j);
        pl_text_add(cx, &text, "%s", host_stage(cx, j->stage, j->text, j->effort));
    }
    for (int k = 0; k < j->plan.kernels.count; k++) {
        const char *kernel = kernel_stage(cx, j, &j->plan.kernels.items[k]);
        if (*kernel)
            pl_text_add(cx, &text, "%s kernel %d\n%s", comment, k, kernel);
    }
    j->text = pl_text_string(&text);
}

const char *pl_program_inspect(pl_ctx *cx, const pl_request *request, pl_stage stage, pl_device *device)
{
    job j = {.request = request, .stage = stage, .device = device};
    return pl_protect(cx, analyse, &j) && with_lock(cx, write_stage, &j) ? j.text : NULL;
}
