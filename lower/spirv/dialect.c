/* The dialect of LLVM's SPIR-V back end, which knows OpenCL's built-in functions by their mangled C++ names. A warp is
 * a sub-group, and a group's shared memory is the kernel's last parameter. */
#include <string.h>

#include "device/opencl/opencl.h"
#include "lower/emitter.h"
#include "lower/spirv/spirv.h"

enum { LOCAL_SPACE = 3, GENERIC_SPACE = 4 };
/* From the SPIR-V specification: scopes, and the bits of a barrier's memory semantics. */
enum { WORKGROUP = 2, SUBGROUP = 3 };
enum { SEQUENTIALLY_CONSISTENT = 0x10, LOCAL_MEMORY = 0x100, GLOBAL_MEMORY = 0x200 };

/* `parameters` has a letter for each: d for double, f for float, i for int, j for unsigned and l for long. */
static const char *mangled(pl_emitter *e, const char *name, const char *parameters)
{
    return pl_format(e->cx, "_Z%zu%s%s", strlen(name), name, parameters);
}

static const char *emit_math(pl_emitter *e, pl_math which, pl_shape shape, const char **operands)
{
    const char *letters = pl_format(e->cx, "%.*s", pl_maths[which].operands, shape.type == PL_F32 ? "ff" : "dd");
    const char *name = mangled(e, pl_format(e->cx, "__spirv_ocl_%s", pl_maths[which].name), letters);
    return pl_emit_math_call(e, "spir_func ", name, which, shape.type, operands);
}

/* A product fits if its upper half only repeats the sign of its lower half. */
static const char *product_fits(pl_emitter *e, const char *a, const char *b, const char *product)
{
    const char *name = mangled(e, "__spirv_ocl_s_mul_hi", "ll");
    pl_emit_declare(e, "declare spir_func i64 @%s(i64, i64)", name);
    const char *high = pl_emit_value(e, "call spir_func i64 @%s(i64 %s, i64 %s)", name, a, b);
    return pl_emit_value(e, "icmp eq i64 %s, %s", high, pl_emit_value(e, "ashr i64 %s, 63", product));
}

/* A sum has wrapped if its sign differs from both operands'. A difference has if the operands' signs differ, and its
 * own differs from the first's. */
static const char *fits(pl_emitter *e, pl_op op, pl_shape s, const char **x)
{
    PL_ASSERT(e->cx, s.type == PL_I64);
    const char *result = pl_emit_binary(e, op, s, x[0], x[1]);
    if (op == PL_OP_MUL)
        return product_fits(e, x[0], x[1], result);
    const char *first = pl_emit_binary(e, PL_OP_XOR, s, x[0], result);
    const char *second = pl_emit_binary(e, PL_OP_XOR, s, x[1], op == PL_OP_ADD ? result : x[0]);
    return pl_emit_value(e, "icmp sge i64 %s, 0", pl_emit_binary(e, PL_OP_AND, s, first, second));
}

static const char *grid_query(pl_emitter *e, pl_grid_query query)
{
    static const char *const names[] = {
        [PL_GRID_THREAD] = "get_local_id", [PL_GRID_GROUP] = "get_group_id", [PL_GRID_GROUPS] = "get_num_groups"};
    const char *name = mangled(e, names[query], "j");
    pl_emit_declare(e, "declare spir_func i64 @%s(i32)", name);
    return pl_emit_value(e, "call spir_func i64 @%s(i32 0)", name);
}

/* A team is a whole sub-group here, so its mask is not needed. */
static const char *shuffle(pl_emitter *e, const pl_value *inst)
{
    const char *name = mangled(e, "intel_sub_group_shuffle_xor", "jj");
    pl_emit_declare(e, "declare spir_func i32 @%s(i32, i32) convergent", name);
    return pl_emit_value(e, "call spir_func i32 @%s(%s, %s)", name, pl_emit_typed(e, pl_arg(inst, 0)),
                         pl_emit_typed(e, pl_arg(inst, 1)));
}

static void barrier(pl_emitter *e, int scope)
{
    const char *name = mangled(e, "__spirv_ControlBarrier", "iii");
    pl_emit_declare(e, "declare spir_func void @%s(i32, i32, i32) convergent", name);
    pl_emit_line(e, "call spir_func void @%s(i32 %d, i32 %d, i32 %d)", name, scope, scope,
                 SEQUENTIALLY_CONSISTENT | LOCAL_MEMORY | GLOBAL_MEMORY);
}

static const char *emit_special(pl_emitter *e, const pl_value *inst)
{
    switch (inst->op) {
    case PL_OP_ADDRESS:
        return pl_emit_name(e, pl_arg(inst, 0));
    case PL_OP_GRID:
        return grid_query(e, (pl_grid_query)inst->imm);
    case PL_OP_SHARED:
        return pl_emit_from_space(e, "i8", LOCAL_SPACE, "%shared");
    case PL_OP_SHUFFLE:
        return shuffle(e, inst);
    default:
        PL_ASSERT(e->cx, inst->op == PL_OP_BARRIER);
        barrier(e, inst->args.count ? SUBGROUP : WORKGROUP);
        return NULL;
    }
}

const char *pl_spirv_emit(pl_ir *ir, pl_value *entry, __attribute__((unused)) const pl_device *device, int fastmath)
{
    static const pl_dialect dialect = {.is_current = true,
                                       .stable_read = "",
                                       .math = emit_math,
                                       .add_atomically = pl_emit_add_by_swapping,
                                       .raise = pl_emit_kernel_raise,
                                       .finish = pl_emit_kernel_finish,
                                       .special = emit_special,
                                       .is_device = true,
                                       .fits = fits,
                                       .pointer_space = GENERIC_SPACE,
                                       .atomic_scope = "device",
                                       .complex_is_vector = true,
                                       .raise_leaves_loop = true,
                                       .hides_truncation = true};
    pl_emitter e = pl_emitter_new(ir, &dialect, fastmath);
    pl_emit_kernel(&e, entry, "define spir_kernel void",
                   ", ptr addrspace(3) align 16 %shared) !reqd_work_group_size !7 !intel_reqd_sub_group_size !8");
    pl_emit_declare(&e, "!7 = !{i32 %d, i32 1, i32 1}\n!8 = !{i32 %d}", PL_GROUP_SIZE, PL_OPENCL_LANES);
    if (fastmath & PL_FAST_CONTRACT) /* without this, the module forbids the driver to fuse a product and a sum */
        pl_emit_declare(&e, "!opencl.enable.FP_CONTRACT = !{}");
    return pl_emit_module(&e);
}
