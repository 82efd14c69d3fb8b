/* The IR: SSA values in nested regions.
 *
 * Pure values float. They belong to no region, are folded as they are built and exist once, so two of them are
 * equal exactly if their pointers are, and an unused one needs no removal. pl_schedule places them at the end.
 * Everything else is an instruction, pinned in order in a region whose last instruction ends it.
 *
 * A construct (if, block, loop, function) receives values from the exits that target it. Those values are its phis:
 * its results and, for a loop, the parameters that follow its indices. */
#pragma once
#include "base/containers.h"
#include "ir/types.h"

enum {
    PL_FX_NONE = 0,
    PL_FX_READ = 1,
    PL_FX_WRITE = 2,
    PL_FX_RAISE = 4,
    PL_FX_ENDS = 8,
    PL_FX_LOOP = 16,
    PL_FX_PURE = 32,
    PL_FX_COMMUTES = 64,
    PL_FX_COMPARES = 128,
    PL_FX_ESCAPE = 256, /* only from pl_effects: control may leave for a construct further out */
};

typedef enum {
#define PL_OP(id, text, operands, regions, effects) PL_OP_##id,
#include "ir/ops.def"
#undef PL_OP
} pl_op;

typedef enum {
#define PL_MATH(id, name, operands, cost) PL_MATH_##id,
#include "ir/math.def"
#undef PL_MATH
} pl_math;

typedef enum {
#define PL_SERVICE(id, text, effects, host_only) PL_SERVICE_##id,
#include "ir/services.def"
#undef PL_SERVICE
} pl_service;

enum { PL_POLL_INTERVAL = 1 << 14 };
enum { PL_ADDRESS_WRITES = 1, PL_ADDRESS_OF_LIST = 2 };
typedef enum { PL_GRID_THREAD, PL_GRID_GROUP, PL_GRID_GROUPS } pl_grid_query;
typedef enum { PL_OVERLAP_NONE, PL_OVERLAP_SAME, PL_OVERLAP_PARTIAL } pl_overlap;
/* How far another iteration may use the memory of an array: as it likes unless it writes, as the very same view, or not
 * at all. */
typedef enum { PL_SHARING_ANY, PL_SHARING_SAME_VIEW, PL_SHARING_NONE } pl_sharing;

typedef struct {
    const char *spelling;
    int operands, regions, effects;
} pl_op_info;

typedef struct {
    const char *name;
    int operands, cost;
} pl_math_info;

typedef struct {
    const char *spelling;
    int effects;
    const char *host_only;
} pl_service_info;

extern const pl_op_info pl_ops[];
extern const pl_math_info pl_maths[];
extern const pl_service_info pl_services[];
extern const int pl_op_count, pl_math_count, pl_service_count;

enum {
#define PL_FLAG(id, text) PL_FLAG_BIT_##id,
#include "ir/flags.def"
#undef PL_FLAG
    PL_FLAG_COUNT,
};

enum {
#define PL_FLAG(id, text) PL_FLAG_##id = 1 << PL_FLAG_BIT_##id,
#include "ir/flags.def"
#undef PL_FLAG
};

typedef struct pl_value pl_value;
typedef struct pl_region pl_region;
typedef PL_VEC(pl_value *) pl_values;

/* What the report says about a loop. */
typedef struct {
    PL_VEC(const pl_loc *) places;
    pl_strings notes;
} pl_story;

struct pl_region {
    pl_value *owner, *first, *last;
};

struct pl_value {
    pl_op op;
    pl_type type;
    int lanes; /* 1 for a scalar */
    int id;    /* unique, and greater for values that were made later */
    int flags;
    int64_t imm; /* the immediate that ops.def describes; for a parameter or result, its position */
    pl_values args;
    pl_value *forward; /* what replaces this value; see pl_resolve */
    int epoch;         /* when a pure value's `forward` was last worked out */
    pl_value *owner;   /* the construct that a parameter, result or exit belongs to */

    /* Instructions. */
    pl_region *parent;
    pl_value *prev, *next;

    /* Constructs. */
    pl_region *regions[2];
    int rank; /* the number of a loop's indices */
    pl_values params, results;
    pl_values exits; /* valid after pl_index_exits */

    /* Accums, and the carried parameters of a parfor. */
    pl_op combine; /* how partial results merge, or CONST */
    /* How many parameters further on the value is that this one needs for that. SELECT keeps the value whose partner,
     * its stamp, is the greatest. SCALED multiplies, and moves the exponent to its partner. */
    int partner;

    int magnitude; /* of an integer parameter or result: it is within 2 ** magnitude of zero. 0 is unknown */

    /* Parameters of a function. */
    int alias_class;   /* of a buffer: buffers of different classes are distinct, and 0 is unknown */
    int expected_size; /* of an integer: what estimates should assume, or 0 */

    /* For messages and reports. */
    const pl_loc *loc;
    const char *name;   /* the user's name for an accessed array or a carried value */
    const char *reason; /* why a loop does or may run in order, or why an expression needed this allocation */
    pl_story *story;
};

/* A module under construction, and the place where the next instruction goes. */
typedef struct {
    pl_ctx *cx;
    pl_values funcs;
    pl_value **table;
    int table_count, table_capacity;
    int next_id, epoch;
    pl_region *region;
    pl_value *before; /* NULL: at the region's end */
    const pl_loc *loc;
    bool views_overlap; /* an array that is not dense may overlap itself */
    pl_strings raised;  /* by site: the name of its exception, or NULL if that is not known */
} pl_ir;

pl_ir *pl_ir_new(pl_ctx *cx);

/* Pure values (pure.c). */
pl_value *pl_pure(pl_ir *ir, pl_op op, pl_type type, int lanes, int64_t imm, int count, pl_value *const *args);
pl_value *pl_constant(pl_ir *ir, pl_type type, int64_t value);
pl_value *pl_real(pl_ir *ir, pl_type type, double value);
pl_value *pl_unary(pl_ir *ir, pl_op op, pl_value *a);
pl_value *pl_binary(pl_ir *ir, pl_op op, pl_value *a, pl_value *b);
pl_value *pl_select(pl_ir *ir, pl_value *condition, pl_value *a, pl_value *b);
pl_value *pl_convert(pl_ir *ir, pl_value *a, pl_type type);
pl_value *pl_bitcast(pl_ir *ir, pl_value *a, pl_type type);
pl_value *pl_fits(pl_ir *ir, pl_op op, pl_value *a, pl_value *b);
pl_value *pl_any(pl_ir *ir, pl_type type);
pl_value *pl_not(pl_ir *ir, pl_value *a);
pl_value *pl_splat(pl_ir *ir, pl_value *a, int lanes);
pl_value *pl_array(pl_ir *ir, pl_type type, pl_value *buffer, pl_value *offset, int rank, pl_value *const *extents,
                   pl_value *const *strides); /* no strides: C order */
/* The size of a dense array; too large to allocate, rather than wrapped, if it overflows. */
pl_value *pl_dense_bytes(pl_ir *ir, pl_type type, int rank, pl_value *const *extents);
pl_value *pl_product(pl_ir *ir, int count, pl_value *const *factors);
/* The value that leaves the other operand of a combining operation as it is. */
pl_value *pl_identity(pl_ir *ir, pl_op op, pl_type type);
double pl_real_value(const pl_value *constant);

/* Constant bounds on integers and booleans (interval.c). Both ends belong to an interval. */
typedef struct {
    int64_t low, high;
} pl_interval;
pl_interval pl_interval_of(const pl_value *v);
/* Those of a binary operation on i64, from those of its operands. */
pl_interval pl_interval_of_operation(pl_op op, pl_interval a, pl_interval b);
/* The bounds of a sum, difference or product. False if it may wrap. */
bool pl_exact_interval(pl_op op, pl_interval a, pl_interval b, pl_interval *result);
/* Whether a value is never negative. */
bool pl_is_natural(const pl_value *v);
/* A number of bits, from 1 to 63, such that |v| <= 2 ** bits. */
int pl_magnitude_of(const pl_value *v);
/* Gives a parameter that will hold `v` the bounds that are known of it. */
void pl_declare_like(pl_value *member, const pl_value *v);

/* Whether a service gives a length or a number of threads. */
static inline bool pl_service_counts(int64_t service)
{
    return service == PL_SERVICE_THREAD_ID || service == PL_SERVICE_THREAD_COUNT || service == PL_SERVICE_LIST_LENGTH;
}

static inline bool pl_resizes_list(const pl_value *inst)
{
    return inst->op == PL_OP_SERVICE && inst->imm >= PL_SERVICE_LIST_RESIZE && inst->imm <= PL_SERVICE_TABLE_REMOVE;
}

static inline pl_value *pl_int(pl_ir *ir, int64_t value)
{
    return pl_constant(ir, PL_I64, value);
}

static inline pl_value *pl_bool(pl_ir *ir, bool value)
{
    return pl_constant(ir, PL_BOOL, value);
}

static inline pl_value *pl_add(pl_ir *ir, pl_value *a, pl_value *b)
{
    return pl_binary(ir, PL_OP_ADD, a, b);
}

static inline pl_value *pl_sub(pl_ir *ir, pl_value *a, pl_value *b)
{
    return pl_binary(ir, PL_OP_SUB, a, b);
}

static inline pl_value *pl_mul(pl_ir *ir, pl_value *a, pl_value *b)
{
    return pl_binary(ir, PL_OP_MUL, a, b);
}

static inline pl_value *pl_and(pl_ir *ir, pl_value *a, pl_value *b)
{
    return pl_binary(ir, PL_OP_AND, a, b);
}

static inline pl_value *pl_or(pl_ir *ir, pl_value *a, pl_value *b)
{
    return pl_binary(ir, PL_OP_OR, a, b);
}

/* For a positive divisor, and numbers whose sum does not wrap. */
static inline pl_value *pl_divide_up(pl_ir *ir, pl_value *a, pl_value *divisor)
{
    return pl_binary(ir, PL_OP_DIV, pl_add(ir, a, pl_sub(ir, divisor, pl_int(ir, 1))), divisor);
}

static inline bool pl_is_const(const pl_value *v)
{
    return v->op == PL_OP_CONST;
}

/* Whether v is this integer or boolean constant. */
static inline bool pl_is(const pl_value *v, int64_t value)
{
    return v->op == PL_OP_CONST && v->type <= PL_U64 && v->imm == value;
}

static inline bool pl_is_pure(const pl_value *v)
{
    return pl_ops[v->op].effects & PL_FX_PURE;
}

static inline bool pl_is_loop(const pl_value *v)
{
    return pl_ops[v->op].effects & PL_FX_LOOP;
}

static inline pl_value *pl_arg(const pl_value *v, int k)
{
    return v->args.items[k];
}

static inline pl_value *pl_last_arg(const pl_value *v)
{
    return v->args.items[v->args.count - 1];
}

/* The parts of an array value. */
static inline int pl_array_rank(const pl_value *array)
{
    return (array->args.count - 2) / 2;
}

static inline pl_value *pl_array_extent(const pl_value *array, int axis)
{
    return pl_arg(array, 2 + axis);
}

static inline pl_value *pl_array_stride(const pl_value *array, int axis)
{
    return pl_arg(array, 2 + pl_array_rank(array) + axis);
}

/* Whether different indices may reach the same element, as in a writable sliding window. */
static inline bool pl_may_overlap_itself(const pl_value *array)
{
    return array->imm;
}

/* The parts of a loop. */
static inline pl_value *pl_loop_low(const pl_value *loop, int axis)
{
    return pl_arg(loop, axis);
}

static inline pl_value *pl_loop_high(const pl_value *loop, int axis)
{
    return pl_arg(loop, loop->rank + axis);
}

static inline int pl_carried_count(const pl_value *loop)
{
    return loop->params.count - loop->rank;
}

static inline pl_value *pl_carried(const pl_value *loop, int k)
{
    return loop->params.items[loop->rank + k];
}

static inline pl_value *pl_carried_start(const pl_value *loop, int k)
{
    return pl_arg(loop, 2 * loop->rank + k);
}

static inline bool pl_is_users_prange(const pl_value *v)
{
    return (v->flags & (PL_FLAG_PROMISED | PL_FLAG_LIBRARY)) == PL_FLAG_PROMISED;
}

/* A parfor ends with two conditions that are tested at its launch. */
enum { PL_PARFOR_TESTS = 2 };

static inline int pl_loop_test_count(const pl_value *loop)
{
    return loop->op == PL_OP_PARFOR ? PL_PARFOR_TESTS : 0;
}

/* Whether iterations may really meet at the accums that are flagged as contended. */
static inline pl_value **pl_parfor_contended(const pl_value *loop)
{
    return &loop->args.items[loop->args.count - 2];
}

/* Whether the iterations must run in order after all. */
static inline pl_value **pl_parfor_ordered(const pl_value *loop)
{
    return &loop->args.items[loop->args.count - 1];
}

static inline bool pl_is_index(const pl_value *v)
{
    return v->op == PL_OP_PARAM && pl_is_loop(v->owner) && v->imm < v->owner->rank;
}

/* The construct that an instruction stands in. */
static inline pl_value *pl_enclosing(const pl_value *inst)
{
    return inst->parent ? inst->parent->owner : NULL;
}

pl_value *pl_loop_trips(pl_ir *ir, const pl_value *loop, int axis);

/* combine.c */
/* Scales a float or complex number to about 1, and adds the power of two that it lost to an i64. */
pl_value *pl_take_exponent(pl_ir *ir, pl_value *x, pl_value **exponent);
pl_value *pl_apply_exponent(pl_ir *ir, pl_value *x, pl_value *exponent);
/* Combines two sets of a parfor's carried values into `into`. */
void pl_combine_carried(pl_ir *ir, const pl_value *loop, pl_value **into, pl_value *const *other);
pl_value *pl_carried_identity(pl_ir *ir, const pl_value *loop, int k);

/* Instructions (ir.c). They go in at the module's place. */
pl_value *pl_new_value(pl_ir *ir, pl_op op, pl_type type);
pl_value *pl_emit(pl_ir *ir, pl_op op, pl_type type, int64_t imm, int count, pl_value *const *args);
#define PL_ARGS(...)                                                                                                   \
    (int)(sizeof((pl_value *[]){__VA_ARGS__}) / sizeof(pl_value *)), (pl_value *[])                                    \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
pl_value *pl_emit_exit(pl_ir *ir, pl_value *target, int count, pl_value *const *args);
/* A loop over [lows, highs), or from zero without lows. It does not move the module's place. */
pl_value *pl_emit_loop(pl_ir *ir, pl_op op, int rank, pl_value *const *lows, pl_value *const *highs);
pl_value *pl_new_func(pl_ir *ir);
pl_value *pl_add_param(pl_ir *ir, pl_value *owner, pl_type type);
pl_value *pl_add_result(pl_ir *ir, pl_value *owner, pl_type type);
/* Adds a carried value that combines as `like` does, and returns its parameter. */
pl_value *pl_add_carried_like(pl_ir *ir, pl_value *loop, pl_value *start, const pl_value *like);
/* Adds a carried value, and returns its parameter. The caller extends the loop's exits. */
pl_value *pl_add_carried(pl_ir *ir, pl_value *loop, pl_value *start);
/* Appends an array in the form that services take. */
void pl_add_array_operands(pl_ir *ir, pl_values *operands, const pl_value *array);
/* Exchanges the results of two constructs, so that each takes over the other's users. */
void pl_swap_results(pl_value *a, pl_value *b);
void pl_remove_phi(pl_value *construct, int k);
void pl_set_args(pl_ir *ir, pl_value *inst, int count, pl_value *const *args);

/* An if without results whose second arm is empty. The module's place moves to the end of the first. */
pl_value *pl_open_if(pl_ir *ir, pl_value *condition);
/* Ends the current region with an exit to `construct`, and moves the module's place after that. */
void pl_close(pl_ir *ir, pl_value *construct, int count, pl_value *const *args);
/* Puts an instruction inside the first arm of a new if, which takes over its results; `otherwise` are the values
 * of the second arm. Returns the if. */
pl_value *pl_wrap_in_if(pl_ir *ir, pl_value *inst, pl_value *condition, pl_value *const *otherwise);

void pl_at_end(pl_ir *ir, pl_region *region);
void pl_at(pl_ir *ir, pl_value *before);
void pl_after(pl_ir *ir, pl_value *inst);
void pl_insert(pl_ir *ir, pl_value *inst);
void pl_unlink(pl_value *inst);
/* Moves a region's instructions, but for the one that ends it, to the module's place. */
void pl_move_body(pl_ir *ir, pl_region *from);

/* Walking (walk.c). pl_walk_next visits all instructions inside `root`, each construct before its contents. */
pl_value *pl_walk_next(const pl_value *root, const pl_value *inst);
pl_value *pl_walk_skip(const pl_value *root, const pl_value *inst);
#define PL_WALK(inst, root) for (pl_value *inst = pl_walk_next(root, root); inst; (inst) = pl_walk_next(root, inst))
#define PL_EACH(inst, region) for (pl_value *inst = (region)->first; inst; (inst) = (inst)->next)
#define PL_EACH_SAFE(inst, region)                                                                                     \
    for (pl_value *inst = (region)->first, *next_ = inst ? (inst)->next : NULL; inst;                                  \
         (inst) = next_, next_ = inst ? (inst)->next : NULL)
pl_values pl_collect(pl_ir *ir, const pl_value *root, pl_op op);
bool pl_contains_op(const pl_value *root, pl_op op);
bool pl_contains_loop(const pl_value *root);
/* Whether a pinned value is defined strictly inside `root`; a construct's parameters are. */
bool pl_is_within(const pl_value *v, const pl_value *root);
/* The instruction of `region` that is or holds `inst`, or NULL. */
pl_value *pl_ancestor_in(pl_value *inst, const pl_region *region);
pl_value *pl_enclosing_op(const pl_value *inst, pl_op op);
void pl_index_exits(pl_ir *ir, pl_value *root);
/* The values that flow into a phi, a loop's start first. Needs pl_index_exits. */
pl_values pl_incoming(pl_ir *ir, const pl_value *phi);
bool pl_is_phi(const pl_value *v);
/* The phi that an operand of an exit or a loop flows into, or NULL. */
pl_value *pl_receiver(const pl_value *inst, int k);
int pl_own_effects(const pl_value *inst);
/* The effects of an instruction and all inside it. */
int pl_effects(const pl_value *inst);
int pl_values_find(const pl_values *values, const pl_value *v);

/* Whether values depend on anything defined inside `root`; remembers its answers. */
typedef struct {
    pl_ir *ir;
    const pl_value *root;
    pl_map known;
} pl_scope;
bool pl_varies(pl_scope *scope, const pl_value *v);

/* story.c */
void pl_story_add_place(pl_ir *ir, pl_value *loop, const pl_loc *place);
void pl_story_merge(pl_ir *ir, pl_value *loop, const pl_value *from);
void pl_story_note(pl_ir *ir, pl_value *loop, const char *note);

/* Rewriting (clone.c). */
typedef struct {
    pl_ir *ir;
    pl_map map;
} pl_cloner;
void pl_clone_bind(pl_cloner *cloner, const pl_value *from, pl_value *to);
pl_value *pl_clone_value(pl_cloner *cloner, pl_value *v);
pl_value *pl_clone_inst(pl_cloner *cloner, pl_value *inst);
/* Copies a construct's body, whose exits then leave a block, and returns the values that they carry. */
pl_values pl_clone_body(pl_cloner *cloner, pl_value *construct);
/* Applies the cloner's bindings to the operands of everything inside `root`, in place. */
void pl_substitute(pl_cloner *cloner, pl_value *root);
/* A value with all replacements (`forward`) applied. Answers are remembered until the module's epoch changes. */
pl_value *pl_resolve(pl_ir *ir, pl_value *v);
void pl_resolve_args(pl_ir *ir, pl_value *inst);
void pl_resolve_all(pl_ir *ir, pl_value *root);

/* Where the pure values go: for each instruction, those to compute just before it (schedule.c). */
typedef struct {
    pl_map before;
} pl_schedule;
pl_schedule pl_schedule_func(pl_ir *ir, pl_value *func);
pl_values pl_scheduled_before(const pl_schedule *schedule, const pl_value *inst);

/* The text form (print.c, parse.c), and the rules that every pass must leave intact (verify.c). */
extern const char *const pl_flag_names[PL_FLAG_COUNT];
void pl_print_func(pl_ir *ir, pl_value *func, pl_text *out);
const char *pl_print_module(pl_ir *ir);
void pl_parse_module(pl_ir *ir, const char *text);
void pl_verify(pl_ir *ir, pl_value *func, const char *after);
