/* What the devices' dialects share: a kernel's parameters, and how its threads raise errors and end. A buffer is simply
 * the address of its device memory. */
#include "lower/emitter.h"

enum { GLOBAL_SPACE = 1 }; /* every vendor gives the device's main memory this address space */

const char *pl_emit_math_call(pl_emitter *e, const char *convention, const char *name, pl_math which, pl_type real,
                              const char **operands)
{
    const char *type = pl_emit_type(e, PL_SCALAR(real));
    bool binary = pl_maths[which].operands > 1;
    const char *second = binary ? pl_format(e->cx, ", %s", type) : "";
    pl_emit_declare(e, "declare %s%s @%s(%s%s)", convention, type, name, type, second);
    return pl_emit_value(e, "call %s%s @%s(%s %s%s %s)", convention, type, name, type, operands[0], second,
                         binary ? operands[1] : "");
}

/* Only the first thread to raise fills in the record. It takes it by 32 bits, which every device can exchange. */
void pl_emit_kernel_raise(pl_emitter *e, const pl_value *inst, int first)
{
    const char *taken = pl_emit_field(e, "%error", offsetof(pl_error, taken), "i32"), *record = pl_emit_label(e);
    const char *before = pl_emit_atomic(e, "xchg", "i32", taken, "1"), *next = e->after_raise ?: "done";
    pl_emit_line(e, "br i1 %s, label %%%s, label %%%s", pl_emit_value(e, "icmp eq i32 %s, 0", before), record, next);
    pl_emit_block(e, record);
    for (int k = first; k < inst->args.count; k++)
        pl_emit_store_slot(e, "%error", offsetof(pl_error, values) + sizeof(pl_slot) * (size_t)(k - first),
                           pl_arg(inst, k));
    pl_emit_store_slot(e, "%error", offsetof(pl_error, site), pl_int(e->ir, inst->imm));
    pl_emit_line(e, "br label %%%s", next);
}

void pl_emit_kernel_finish(pl_emitter *e, __attribute__((unused)) const pl_value *exit)
{
    pl_emit_line(e, "br label %%done");
}

/* A parameter's value from its 64-bit word. Saying that an address is in global memory gives cheaper accesses. */
static const char *from_word(pl_emitter *e, const char *word, pl_type type)
{
    if (type >= PL_BUF)
        return pl_emit_from_space(e, "i8", GLOBAL_SPACE,
                                  pl_emit_value(e, "inttoptr i64 %s to i8 addrspace(%d)*", word, GLOBAL_SPACE));
    if (!pl_is_float(type))
        return pl_emit_resize(e, PL_SCALAR(PL_I64), word, type);
    const char *bits = pl_emit_resize(e, PL_SCALAR(PL_I64), word, type == PL_F32 ? PL_I32 : PL_I64);
    return pl_emit_value(e, "bitcast i%d %s to %s", 8 * pl_type_size(type), bits, pl_emit_type(e, PL_SCALAR(type)));
}

/* Unused ones are left out, since the mere mention of a float64 would bar a device that has none. */
static void bind_parameters(pl_emitter *e, pl_value *entry)
{
    const char *bytes = pl_emit_pointer(e, "i8");
    pl_emit_line(e, "%%error = bitcast %s %s to %s", bytes, from_word(e, "%record", PL_PTR), bytes);
    pl_uses uses = pl_uses_within(e->ir, entry);
    for (int k = 0; k < entry->params.count; k++) {
        pl_value *param = entry->params.items[k];
        /* A complex one can only be a carried value's start, which the host applies. */
        if (!pl_is_complex(param->type) && pl_users(&uses, param).count)
            pl_emit_bind(e, param, from_word(e, pl_format(e->cx, "%%word%d", k), param->type));
    }
}

void pl_emit_kernel(pl_emitter *e, pl_value *entry, const char *before, const char *after)
{
    pl_text_add(e->cx, e->out, "%s @" PL_ENTRY_NAME "(i64 %%record", before);
    for (int k = 0; k < entry->params.count; k++)
        pl_text_add(e->cx, e->out, ", i64 %%word%d", k);
    pl_text_add(e->cx, e->out, "%s {\n", after);
    pl_emit_start(e, entry);
    bind_parameters(e, entry);
    pl_emit_line(e, "br label %%body");
    pl_emit_block(e, "done");
    pl_emit_line(e, "ret void");
    pl_emit_block(e, "body");
    pl_emit_body(e, entry);
}
