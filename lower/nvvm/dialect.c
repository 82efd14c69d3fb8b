/* libNVVM's dialect. A buffer is simply the address of its device memory, and an error ends the thread. */
#include "lower/emitter.h"
#include "lower/nvvm/nvvm.h"

/* Told of no minimum, the assembler saves registers at the price of having few reads under way. */
enum { LEAST_RESIDENT_GROUPS = 2 };

static const char *emit_math(pl_emitter *e, pl_math which, pl_shape shape, const char **operands)
{
    const pl_math_info *info = &pl_maths[which];
    const char *type = pl_emit_type(e, shape), *second = info->operands > 1 ? pl_format(e->cx, ", %s", type) : "";
    const char *name = pl_format(e->cx, "__nv_%s%s", info->name, shape.type == PL_F32 ? "f" : "");
    pl_emit_declare(e, "declare %s @%s(%s%s)", type, name, type, second);
    return pl_emit_value(e, "call %s @%s(%s %s%s %s)", type, name, type, operands[0], second,
                         info->operands > 1 ? operands[1] : "");
}

static void add_atomically(pl_emitter *e, pl_type real, const char *pointer, const char *value)
{
    const char *type = pl_emit_type(e, PL_SCALAR(real)), *suffix = pl_emit_suffix(e, PL_SCALAR(real));
    pl_emit_declare(e, "declare %s @llvm.nvvm.atomic.load.add.%s.p0%s(%s*, %s)", type, suffix, suffix, type, type);
    pl_emit_value(e, "call %s @llvm.nvvm.atomic.load.add.%s.p0%s(%s* %s, %s %s)", type, suffix, suffix, type, pointer,
                  type, value);
}

/* Only the first thread to raise fills in the record. */
static void emit_raise(pl_emitter *e, const pl_value *inst, int first)
{
    const char *taken = pl_emit_field(e, "%error", offsetof(pl_error, taken), "i64"), *record = pl_emit_label(e);
    const char *before = pl_emit_value(e, "atomicrmw xchg i64* %s, i64 1 monotonic", taken);
    pl_emit_line(e, "br i1 %s, label %%%s, label %%done", pl_emit_value(e, "icmp eq i64 %s, 0", before), record);
    pl_emit_block(e, record);
    for (int k = first; k < inst->args.count; k++)
        pl_emit_store_slot(e, "%error", offsetof(pl_error, values) + sizeof(pl_slot) * (size_t)(k - first),
                           pl_arg(inst, k));
    pl_emit_store_slot(e, "%error", offsetof(pl_error, site), pl_int(e->ir, inst->imm));
    pl_emit_line(e, "br label %%done");
}

static void finish(pl_emitter *e, __attribute__((unused)) const pl_value *exit)
{
    pl_emit_line(e, "br label %%done");
}

static const char *grid_register(pl_emitter *e, pl_grid_query query)
{
    static const char *const names[] = {
        [PL_GRID_THREAD] = "tid", [PL_GRID_GROUP] = "ctaid", [PL_GRID_GROUPS] = "nctaid"};
    pl_emit_declare(e, "declare i32 @llvm.nvvm.read.ptx.sreg.%s.x()", names[query]);
    return pl_emit_value(e, "zext i32 %s to i64",
                         pl_emit_value(e, "call i32 @llvm.nvvm.read.ptx.sreg.%s.x()", names[query]));
}

/* Shuffles and barriers are PTX, which unlike the intrinsics is the same in every libNVVM. */
static const char *emit_special(pl_emitter *e, const pl_value *inst)
{
    switch (inst->op) {
    case PL_OP_ADDRESS:
        return pl_emit_name(e, pl_arg(inst, 0));
    case PL_OP_GRID:
        return grid_register(e, (pl_grid_query)inst->imm);
    case PL_OP_SHARED:
        pl_emit_declare(e, "@shared = external addrspace(3) global [0 x i8], align 16");
        return pl_emit_value(e, "addrspacecast i8 addrspace(3)* %s to i8*",
                             pl_emit_value(e, "bitcast [0 x i8] addrspace(3)* @shared to i8 addrspace(3)*"));
    case PL_OP_SHUFFLE:
        return pl_emit_value(
            e,
            "call i32 asm sideeffect \"shfl.sync.bfly.b32 $0, $1, $2, 31, $3;\", \"=r,r,r,r\"(%s, %s, %s) convergent",
            pl_emit_typed(e, pl_arg(inst, 0)), pl_emit_typed(e, pl_arg(inst, 1)), pl_emit_typed(e, pl_arg(inst, 2)));
    default:
        PL_ASSERT(e->cx, inst->op == PL_OP_BARRIER);
        if (inst->args.count)
            pl_emit_line(e, "call void asm sideeffect \"bar.warp.sync $0;\", \"r,~{memory}\"(%s) convergent",
                         pl_emit_typed(e, pl_arg(inst, 0)));
        else
            pl_emit_line(e, "call void asm sideeffect \"barrier.sync 0;\", \"~{memory}\"() convergent");
        return NULL;
    }
}

/* A parameter's value from its 64-bit word. Saying that an address is in global memory gives cheaper accesses. */
static const char *from_word(pl_emitter *e, const char *word, pl_type type)
{
    if (type >= PL_BUF)
        return pl_emit_value(e, "addrspacecast i8 addrspace(1)* %s to i8*",
                             pl_emit_value(e, "inttoptr i64 %s to i8 addrspace(1)*", word));
    int bits = type == PL_BOOL ? 1 : 8 * pl_type_size(type);
    const char *value = bits < 64 ? pl_emit_value(e, "trunc i64 %s to i%d", word, bits) : word;
    return pl_is_float(type) ? pl_emit_value(e, "bitcast i%d %s to %s", bits, value, pl_emit_type(e, PL_SCALAR(type)))
                             : value;
}

/* The kernel takes the address of the error record, then a word for each of the function's parameters. */
static void open_kernel(pl_emitter *e, pl_value *entry)
{
    static const char header[] =
        "target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-"
        "f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n"
        "target triple = \"nvptx64-nvidia-cuda\"\n";
    pl_text_add(e->cx, e->out, "%s\ndefine void @" PL_ENTRY_NAME "(i64 %%record", header);
    for (int k = 0; k < entry->params.count; k++)
        pl_text_add(e->cx, e->out, ", i64 %%word%d", k);
    pl_text_add(e->cx, e->out, ") {\n");
    pl_emit_start(e, entry);
    pl_emit_line(e, "%%error = bitcast i8* %s to i8*", from_word(e, "%record", PL_PTR));
    for (int k = 0; k < entry->params.count; k++) {
        const pl_value *param = entry->params.items[k];
        if (!pl_is_complex(param->type)) /* that can only be a carried value's start, which the host applies */
            pl_emit_bind(e, param, from_word(e, pl_format(e->cx, "%%word%d", k), param->type));
    }
}

/* Marks the function as a kernel, with the size of its groups. */
static void annotate_kernel(pl_emitter *e, const pl_value *entry)
{
    pl_text types = {0};
    for (int k = 0; k < entry->params.count; k++)
        pl_text_add(e->cx, &types, ", i64");
    pl_emit_declare(e,
                    "!nvvm.annotations = !{!7}\n!nvvmir.version = !{!8}\n!8 = !{i32 2, i32 0}\n"
                    "!7 = !{void (i64%s)* @" PL_ENTRY_NAME
                    ", !\"kernel\", i32 1, !\"maxntidx\", i32 %d, !\"minctasm\", i32 %d}",
                    pl_text_string(&types), PL_GROUP_SIZE, LEAST_RESIDENT_GROUPS);
}

const char *pl_nvvm_emit(pl_ir *ir, pl_value *entry, int fastmath)
{
    static const pl_dialect dialect = {
        false, ", !invariant.load !6", emit_math, add_atomically, emit_raise, finish, emit_special};
    pl_emitter e = pl_emitter_new(ir, &dialect, fastmath);
    open_kernel(&e, entry);
    pl_emit_line(&e, "br label %%body");
    pl_emit_block(&e, "done");
    pl_emit_line(&e, "ret void");
    pl_emit_block(&e, "body");
    pl_emit_body(&e, entry);
    annotate_kernel(&e, entry);
    return pl_emit_module(&e);
}
