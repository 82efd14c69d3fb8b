/* Compiling a program, its kernels' variants on demand, and the text of each stage. */
#include <string.h>

#include "base/memory.h"
#include "base/messages.h"
#include "engine/internal.h"
#include "threading/threads.h"

static void export_runtime(void)
{
#define EXPORT(name) pl_host_export(#name, (void *)(name))
    EXPORT(pl_rt_alloc);
    EXPORT(pl_rt_retain);
    EXPORT(pl_rt_release);
    EXPORT(pl_rt_address);
    EXPORT(pl_rt_poll);
    EXPORT(pl_rt_launch);
    for (int k = 0; k < pl_service_count; k++) {
        pl_service_fn *service = k == PL_SERVICE_FOREIGN ? pl_rt_launch_foreign : pl_rt_services[k];
        pl_host_export(pl_services[k].spelling, (void *)service);
    }
}

const char *pl_engine_configure(const pl_settings *settings)
{
    static bool exported;
    if (settings->cpu && !pl_host_choose_level(settings->cpu))
        return pl_lasting_message("this processor cannot run code for %s", settings->cpu);
    pl_code_lock();
    if (!exported)
        export_runtime();
    exported = true;
    pl_cache_configure(settings->cache_folder, settings->version);
    pl_device_set_search_path(settings->device_search);
    pl_code_unlock();
    if (settings->min_work >= 0)
        pl_min_parallel_work = settings->min_work;
    return pl_threads_configure(settings->threads, settings->tbb_library);
}

const char *pl_engine_cpu_level(int number)
{
    return pl_host_level(number);
}

const char *pl_engine_host_description(void)
{
    return pl_host_description();
}

const char *pl_engine_device_compiler(const char **description)
{
    pl_code_lock();
    const char *why = pl_device_compiler_open(description);
    pl_code_unlock();
    return why;
}

static const char *variant_text(pl_ctx *cx, const pl_kernel_plan *plan, int fastmath, pl_variant *variant,
                                pl_effort *effort)
{
    pl_ir *ir = pl_ir_new(cx);
    pl_value *entry = pl_pipeline_lower_kernel(ir, plan, variant, effort);
    return (variant->key.device ? pl_emit_for_device : pl_emit_for_host)(ir, entry, fastmath);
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
        job->variant->device_code = pl_code_for_device(cx, text, job->kernel->fastmath);
    else
        job->variant->entry = pl_code_for_host(cx, text, effort);
}

static const pl_variant *add_variant(pl_kernel *kernel, pl_variant_key key)
{
    pl_variant *variant = pl_memory_alloc(sizeof *variant);
    if (!variant)
        return NULL;
    *variant = (pl_variant){.key = key, .next = kernel->variants};
    pl_ctx cx;
    pl_ctx_init(&cx);
    if (!pl_protect(&cx, build_variant, &(variant_job){kernel, variant}))
        variant->failure = pl_lasting_message("%s", cx.message);
    pl_ctx_free(&cx);
    if (cx.error == PL_ERR_MEMORY) {
        pl_memory_free(variant);
        return NULL;
    }
    atomic_store_explicit(&kernel->variants, variant, memory_order_release);
    return variant;
}

static const pl_variant *compile_variant(pl_kernel *kernel, pl_variant_key key)
{
    pl_code_lock();
    const pl_variant *variant = pl_kernel_find(kernel, key);
    variant = variant ? variant : add_variant(kernel, key);
    pl_code_unlock();
    return variant;
}

typedef struct {
    const pl_request *request;
    pl_unit unit;
    pl_plan plan;
    int fastmath;
    const char *text;
    pl_effort effort;
    uint64_t products;
    pl_program *program;
    pl_stage stage;
    int architecture;
} job;

static void analyse(pl_ctx *cx, void *data)
{
    job *j = data;
    j->unit = pl_frontend_translate(cx, j->request->host, j->request->function, j->request->arguments);
    j->plan = pl_pipeline_analyse(j->unit.ir);
    j->fastmath = j->unit.strict_math ? 0 : j->request->fastmath;
    pl_host *host = j->request->host;
    for (int k = 0; k < PL_MIN(j->unit.routines.count, PL_MAX_PRODUCT_ROUTINES); k++)
        j->products |=
            (uint64_t)(host->find(host, cx, PL_FIND_ATTRIBUTE, j->unit.routines.items[k], "is_matrix_product") != NULL)
            << k;
}

static void lower(__attribute__((unused)) pl_ctx *cx, void *data)
{
    job *j = data;
    j->effort = pl_pipeline_lower_host(j->unit.ir);
    j->text = pl_emit_for_host(j->unit.ir, j->unit.ir->funcs.items[0], j->fastmath);
}

static void load(pl_ctx *cx, void *data)
{
    job *j = data;
    j->program->entry = pl_code_for_host(cx, j->text, j->effort);
}

static void fill_program(pl_ctx *kept, void *data)
{
    job *j = data;
    pl_program *p = j->program;
    const pl_value *entry = j->unit.ir->funcs.items[0];
    p->unit = j->unit;
    p->plan = j->plan;
    p->products = j->products;
    pl_keep_descriptions(kept, &p->unit, &p->plan);
    p->kernels = PL_NEW(kept, pl_kernel, p->plan.kernels.count);
    for (int k = 0; k < p->plan.kernels.count; k++)
        p->kernels[k] = (pl_kernel){p->plan.kernels.items[k], NULL, compile_variant, j->fastmath};
    p->result_slots = entry->results.count;
    for (int k = 0; k < entry->results.count; k++)
        if (entry->results.items[k]->type == PL_BUF)
            PL_PUSH(kept, p->result_buffers, k);
    for (int k = 0; k < PL_MIN(entry->params.count, PL_HISTORY_SLOTS); k++)
        if (entry->params.items[k]->type == PL_I64)
            p->history.size_slots[p->history.size_count++] = (uint8_t)k;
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
    for (int k = 0; program->kernels && k < program->plan.kernels.count; k++) {
        for (pl_variant *variant = program->kernels[k].variants, *next; variant; variant = next) {
            next = variant->next;
            pl_memory_free(variant);
        }
    }
    pl_ctx_free(&program->memory);
    pl_memory_free(program);
}

static const char *host_stage(pl_ctx *cx, pl_stage stage, const char *text, pl_effort effort)
{
    return stage == PL_STAGE_LLVM ? pl_host_optimised_text(cx, text, effort)
                                  : pl_host_compile(cx, text, PL_ENTRY_NAME, effort, true).data;
}

static const char *kernel_stage(pl_ctx *cx, const job *j, const pl_kernel_plan *plan)
{
    bool device = j->stage >= PL_STAGE_NVVM;
    if (j->stage == PL_STAGE_IR)
        return plan->ir;
    if (device && (plan->host_only || !plan->threaded))
        return "";
    pl_variant variant = {.key = {.device = device, .fast = true, .atomic = device && plan->contended, .trips = 16}};
    pl_effort effort;
    const char *text = variant_text(cx, plan, j->fastmath, &variant, &effort);
    if (!device)
        return host_stage(cx, j->stage, text, effort);
    return j->stage == PL_STAGE_PTX ? pl_device_compile(cx, text, j->architecture, j->fastmath) : text;
}

static void write_stage(pl_ctx *cx, void *data)
{
    static const char *const comments[] = {";", ";", "#", ";", "//"};
    job *j = data;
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
            pl_text_add(cx, &text, "%s kernel %d\n%s", comments[j->stage], k, kernel);
    }
    j->text = pl_text_string(&text);
}

const char *pl_program_inspect(pl_ctx *cx, const pl_request *request, pl_stage stage, int architecture)
{
    job j = {.request = request, .stage = stage, .architecture = architecture};
    return pl_protect(cx, analyse, &j) && with_lock(cx, write_stage, &j) ? j.text : NULL;
}
