/* What the engine's files share. */
#pragma once
#include "engine/parloop.h"
#include "lower/lower.h"

/* pipeline.c: the lists of passes. */
void pl_pipeline_optimise(pl_ir *ir);
/* The same, and then outlines the kernels. */
pl_plan pl_pipeline_analyse(pl_ir *ir);
/* Returns how much optimisation the result deserves. */
pl_effort pl_pipeline_lower_host(pl_ir *ir, const pl_plan *plan, pl_host_loops *loops);
/* Parses a kernel and fills in what a launcher needs to know of the variant. Returns its entry point. */
pl_value *pl_pipeline_lower_kernel(pl_ir *ir, const pl_kernel_plan *plan, pl_variant *variant, pl_effort *effort);

/* host_loops.c */
pl_host_loops pl_pass_time_host_loops(pl_ir *ir, pl_value *func, int first_account);

/* code.c: machine code for a text, from this process's table, the disk cache or a compiler. Needs the lock. */
void pl_code_lock(void);
void pl_code_unlock(void);
extern bool pl_code_is_named; /* whether perf is told each piece's title */
/* The code stays loaded until `held` is released. */
pl_entry *pl_code_for_host(pl_ctx *cx, const char *text, pl_effort effort, const char *title, pl_code **held);
void pl_code_release(pl_code *code); /* it may be NULL */
/* This lets go of the lock for a while. */
void *pl_code_for_device(pl_ctx *cx, pl_device *device, const char *text, int fastmath);

/* cache.c */
enum { PL_DIGEST_BYTES = 20 };
typedef struct {
    char hex[2 * PL_DIGEST_BYTES + 1];
} pl_key;

void pl_cache_configure(const char *folder, const char *version);
pl_key pl_cache_key(int count, const char *const *parts);
pl_bytes pl_cache_read(pl_ctx *cx, const pl_key *key); /* empty unless a whole entry is there */
void pl_cache_write(const pl_key *key, pl_bytes bytes);

/* keep.c: copies all that a program's descriptions point to into an arena that outlives the compilation's. */
void pl_keep_descriptions(pl_ctx *kept, pl_unit *unit, pl_plan *plan, pl_host_loops *loops);
