/* The dialect of LLVM's AMDGPU back end. Mathematics comes from ocml, AMD's library.
 *
 * A warp is 32 threads, which is a whole wavefront or half of one. A wavefront's threads run in step, and a shuffle
 * stays within its team, so neither needs the team's mask or the width of the wavefront. */
#include "lower/amdgpu/amdgpu.h"
#include "lower/amdgpu/cxx.h"
#include "lower/emitter.h"

enum { LOCAL_SPACE = 3, PRIVATE_SPACE = 5 };
enum { GRID_SIZE_OFFSET = 12 }; /* of the number of threads along x, in HSA's dispatch packet */
/* Version 4 is read by every ROCm from 4.1 on. The later ones add only hidden parameters, which we do not use. */
enum { CODE_OBJECT_VERSION = 400 };

static const char *emit_math(pl_emitter *e, pl_math which, pl_shape shape, const char **operands)
{
    const char *base = pl_maths[which].name, *suffix = pl_emit_suffix(e, shape);
    const char *name = which <= PL_MATH_SQRT ? pl_format(e->cx, "llvm.%s.%s", base, suffix)
                                             : pl_format(e->cx, "__ocml_%s_%s", base, suffix);
    return pl_emit_math_call(e, "", name, which, shape.type, operands);
}

/* LLVM uses the GPU's instruction where that is right for all kinds of memory, and otherwise a loop. */
static void add_atomically(pl_emitter *e, pl_type real, const char *pointer, const char *value)
{
    pl_emit_atomic(e, "fadd", pl_emit_type(e, PL_SCALAR(real)), pointer, value);
}

static const char *group_count(pl_emitter *e)
{
    pl_emit_declare(e, "declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()");
    const char *packet = pl_emit_value(e, "call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()");
    const char *field = pl_emit_value(e, "getelementptr i8, ptr addrspace(4) %s, i64 %d", packet, GRID_SIZE_OFFSET);
    const char *threads = pl_emit_value(e, "load i32, ptr addrspace(4) %s, align 4, !invariant.load !6", field);
    return pl_emit_value(e, "udiv i32 %s, %d", threads, PL_GROUP_SIZE);
}

static const char *grid_query(pl_emitter *e, pl_grid_query query)
{
    if (query == PL_GRID_GROUPS)
        return group_count(e);
    const char *name = query == PL_GRID_THREAD ? "workitem" : "workgroup";
    pl_emit_declare(e, "declare i32 @llvm.amdgcn.%s.id.x()", name);
    return pl_emit_value(e, "call i32 @llvm.amdgcn.%s.id.x()", name);
}

/* `mbcnt` counts the lanes below this one, and `bpermute` reads from the lane whose number, times four, it is given. */
static const char *shuffle(pl_emitter *e, const pl_value *inst)
{
    pl_emit_declare(e, "declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)\ndeclare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)\n"
                       "declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)");
    const char *lane = pl_emit_value(e, "call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)");
    lane = pl_emit_value(e, "call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %s)", lane);
    const char *other = pl_emit_value(e, "xor i32 %s, %s", lane, pl_emit_name(e, pl_arg(inst, 1)));
    const char *place = pl_emit_value(e, "shl i32 %s, 2", other);
    return pl_emit_value(e, "call i32 @llvm.amdgcn.ds.bpermute(i32 %s, %s)", place, pl_emit_typed(e, pl_arg(inst, 0)));
}

/* A barrier only waits. The fences around it make what was written before it visible after it. */
static void barrier(pl_emitter *e, const char *intrinsic, const char *scope)
{
    pl_emit_declare(e, "declare void @llvm.amdgcn.%s()", intrinsic);
    pl_emit_line(e, "fence syncscope(\"%s\") release", scope);
    pl_emit_line(e, "call void @llvm.amdgcn.%s()", intrinsic);
    pl_emit_line(e, "fence syncscope(\"%s\") acquire", scope);
}

static const char *emit_special(pl_emitter *e, const pl_value *inst)
{
    switch (inst->op) {
    case PL_OP_ADDRESS:
        return pl_emit_name(e, pl_arg(inst, 0));
    case PL_OP_GRID:
        return pl_emit_value(e, "zext i32 %s to i64", grid_query(e, (pl_grid_query)inst->imm));
    case PL_OP_SHARED: /* an array of no length stands for the memory that the launch asks for */
        pl_emit_declare(e, "@shared = external addrspace(3) global [0 x i8], align 16");
        return pl_emit_from_space(e, "i8", LOCAL_SPACE, "@shared");
    case PL_OP_SHUFFLE:
        return shuffle(e, inst);
    default:
        PL_ASSERT(e->cx, inst->op == PL_OP_BARRIER);
        if (inst->args.count)
            barrier(e, "wave.barrier", "wavefront");
        else
            barrier(e, "s.barrier", "workgroup");
        return NULL;
    }
}

/* ocml reads its settings from constants that the program defines. Ours keep NaNs, infinities and denormals. */
static void configure_ocml(pl_emitter *e, const pl_device *device)
{
    static const char *const settings[][2] = {
        {"finite_only_opt", "0"}, {"unsafe_math_opt", "0"}, {"daz_opt", "0"}, {"correctly_rounded_sqrt32", "1"}};
    for (int k = 0; k < PL_COUNT(settings); k++)
        pl_emit_declare(e, "@__oclc_%s = linkonce_odr hidden addrspace(4) constant i8 %s", settings[k][0],
                        settings[k][1]);
    pl_emit_declare(e, "@__oclc_ISA_version = linkonce_odr hidden addrspace(4) constant i32 %d",
                    pl_amdgpu_version(device->architecture));
}

const char *pl_amdgpu_emit(pl_ir *ir, pl_value *entry, const pl_device *device, int fastmath)
{
    static const pl_dialect dialect = {.is_current = true,
                                       .stable_read = ", !invariant.load !6",
                                       .math = emit_math,
                                       .add_atomically = add_atomically,
                                       .raise = pl_emit_kernel_raise,
                                       .finish = pl_emit_kernel_finish,
                                       .special = emit_special,
                                       .is_device = true,
                                       .stack_space = PRIVATE_SPACE,
                                       .atomic_scope = "agent",
                                       .raise_leaves_loop = true};
    pl_emitter e = pl_emitter_new(ir, &dialect, fastmath);
    pl_emit_kernel(&e, entry, "define protected amdgpu_kernel void", ") #0");
    configure_ocml(&e, device);
    pl_emit_declare(&e,
                    "attributes #0 = { nounwind convergent \"uniform-work-group-size\"=\"true\" "
                    "\"amdgpu-flat-work-group-size\"=\"%d,%d\" }",
                    PL_GROUP_SIZE, PL_GROUP_SIZE);
    pl_emit_declare(&e, "!llvm.module.flags = !{!7}\n!7 = !{i32 1, !\"amdhsa_code_object_version\", i32 %d}",
                    CODE_OBJECT_VERSION);
    return pl_emit_module(&e);
}
