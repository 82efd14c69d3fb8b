/* From flattened IR to LLVM text, and from that to machine code for the host or a device. */
#pragma once
#include "analysis/cost/cost.h"
#include "ir/kernel.h"
#include "runtime/buffer.h"

enum { PL_FAST_NSZ = 1, PL_FAST_ARCP = 2, PL_FAST_CONTRACT = 4, PL_FAST_AFN = 8, PL_FAST_REASSOC = 16 };
typedef enum { PL_EFFORT_NONE, PL_EFFORT_LIGHT, PL_EFFORT_FULL } pl_effort;

typedef struct {
    const void *data;
    size_t size;
} pl_bytes;

/* The entry point is named PL_ENTRY_NAME; recursive helpers are the module's other functions that it calls. */
#define PL_ENTRY_NAME "parloop_entry"
const char *pl_emit_for_host(pl_ir *ir, pl_value *entry, int fastmath);
const char *pl_emit_for_device(pl_ir *ir, pl_value *entry, int fastmath);

/* llvm.c. Callers hold one lock around these. Failures go through pl_fail, once LLVM has been left. */
const pl_machine *pl_host_machine(void);
const char *pl_host_description(void);
bool pl_host_has_symbol(const char *name);
/* Gives the entry point `name`. With `assembly`, the result is text. */
pl_bytes pl_host_compile(pl_ctx *cx, const char *text, const char *name, pl_effort effort, bool assembly);
const char *pl_host_optimised_text(pl_ctx *cx, const char *text, pl_effort effort);
pl_entry *pl_host_load(pl_ctx *cx, pl_bytes object, const char *name);
/* Lets compiled code call a function of the engine. */
void pl_host_export(const char *name, void *function);

/* nvvm.c */
extern const pl_machine pl_device_machine;
/* NULL, or why there is none. `description` names its file and version. */
const char *pl_device_compiler_open(const char **description);
const char *pl_device_compile(pl_ctx *cx, const char *text, int architecture, int fastmath);
