/* Hands formulas to isl, and turns its answers into IR.
 *
 * isl's objects live on the heap, so nothing may jump to the compilation's error handler while one is held. A question
 * is therefore asked without touching the arena, and only the finished answer is read under a handler of its own.
 * When isl fails or runs out of its budget it returns NULL, which every later call passes on. */
#include "analysis/presburger.h"

#include <isl/aff.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/local_space.h>
#include <isl/map.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <math.h>

enum {
    MAX_OPERATIONS = 150000, /* as isl counts them: about 20 ms */
    MAX_FORMULA_SIZE = 1500,
    MAX_PARAMETERS = 24,
    MAX_ANSWER_SIZE = 600, /* an answer is evaluated at every launch */
    LEAST_PARAMETER_BITS = 30,
};

typedef struct {
    pl_problem *problem;
    isl_ctx *isl;
    isl_space *space;
} solver;

static isl_set *set_of(const solver *s, pl_formula f);

static isl_pw_aff *number_of(const solver *s, pl_formula f)
{
    pl_formula const *operands = f->operands;
    switch (f->kind) {
    case PL_FORMULA_CONSTANT:
        return isl_pw_aff_val_on_domain(isl_set_universe(isl_space_copy(s->space)),
                                        isl_val_int_from_si(s->isl, f->number));
    case PL_FORMULA_VARIABLE:
    case PL_FORMULA_PARAMETER:
        return isl_pw_aff_var_on_domain(isl_local_space_from_space(isl_space_copy(s->space)),
                                        f->kind == PL_FORMULA_VARIABLE ? isl_dim_set : isl_dim_param,
                                        (unsigned)f->number);
    case PL_FORMULA_SUM:
        return isl_pw_aff_add(number_of(s, operands[0]), number_of(s, operands[1]));
    case PL_FORMULA_MULTIPLE:
        return isl_pw_aff_scale_val(number_of(s, operands[0]), isl_val_int_from_si(s->isl, f->number));
    case PL_FORMULA_QUOTIENT:
        return isl_pw_aff_floor(
            isl_pw_aff_scale_down_val(number_of(s, operands[0]), isl_val_int_from_si(s->isl, f->number)));
    case PL_FORMULA_MIN:
        return isl_pw_aff_min(number_of(s, operands[0]), number_of(s, operands[1]));
    case PL_FORMULA_MAX:
        return isl_pw_aff_max(number_of(s, operands[0]), number_of(s, operands[1]));
    default: {
        isl_set *chosen = set_of(s, operands[0]);
        isl_pw_aff *yes = isl_pw_aff_intersect_domain(number_of(s, operands[1]), isl_set_copy(chosen));
        return isl_pw_aff_union_add(yes, isl_pw_aff_subtract_domain(number_of(s, operands[2]), chosen));
    }
    }
}

static isl_set *set_of(const solver *s, pl_formula f)
{
    pl_formula a = f->operands[0], b = f->operands[1];
    switch (f->kind) {
    case PL_FORMULA_TRUTH:
        return (f->number ? isl_set_universe : isl_set_empty)(isl_space_copy(s->space));
    case PL_FORMULA_EQUAL:
        return isl_pw_aff_eq_set(number_of(s, a), number_of(s, b));
    case PL_FORMULA_UNEQUAL:
        return isl_pw_aff_ne_set(number_of(s, a), number_of(s, b));
    case PL_FORMULA_AT_MOST:
        return isl_pw_aff_le_set(number_of(s, a), number_of(s, b));
    case PL_FORMULA_AND:
        return isl_set_intersect(set_of(s, a), set_of(s, b));
    default:
        return isl_set_union(set_of(s, a), set_of(s, b));
    }
}

static bool open_solver(solver *s, pl_problem *p, pl_formula formula)
{
    *s = (solver){p};
    pl_guard_stack(p->ir->cx);
    if (formula->size > MAX_FORMULA_SIZE || p->variable_count > PL_MAX_VARIABLES ||
        p->parameters.count > MAX_PARAMETERS)
        return false;
    s->isl = isl_ctx_alloc();
    if (!s->isl)
        pl_fail_memory(p->ir->cx);
    isl_options_set_on_error(s->isl, ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(s->isl, MAX_OPERATIONS);
    s->space = isl_space_set_alloc(s->isl, (unsigned)p->parameters.count, (unsigned)p->variable_count);
    for (int k = 0; k < p->parameters.count; k++)
        s->space = isl_space_set_dim_id(s->space, isl_dim_param, (unsigned)k,
                                        isl_id_alloc(s->isl, "p", p->parameters.items[k]));
    return true;
}

/* What is known of the parameters. Huge bounds would only make the answers longer. */
static isl_set *known_facts(const solver *s)
{
    isl_set *facts = isl_set_universe(isl_space_params(isl_space_copy(s->space)));
    for (int k = 0; k < s->problem->parameters.count; k++) {
        pl_interval bounds = pl_interval_of(s->problem->parameters.items[k]);
        if (bounds.low > INT32_MIN && bounds.low < INT32_MAX)
            facts = isl_set_lower_bound_si(facts, isl_dim_param, (unsigned)k, (int)bounds.low);
        if (bounds.high > INT32_MIN && bounds.high < INT32_MAX)
            facts = isl_set_upper_bound_si(facts, isl_dim_param, (unsigned)k, (int)bounds.high);
    }
    return facts;
}

/* Reads isl's expression as IR. A number's weight times the largest parameter bounds its size. */
typedef struct {
    pl_ir *ir;
    isl_ast_expr *root;
    pl_values parameters;
    double heaviest;
    int size;
    pl_answer answer;
} reader;

typedef struct {
    pl_value *value;
    double weight;
} reading;

static reading read_leaf(reader *r, isl_ast_expr *e)
{
    if (isl_ast_expr_get_type(e) == isl_ast_expr_id) {
        isl_id *id = isl_ast_expr_id_get_id(e);
        pl_value *parameter = isl_id_get_user(id);
        isl_id_free(id);
        PL_PUSH(r->ir->cx, r->parameters, parameter);
        return (reading){parameter, 1};
    }
    isl_val *val = isl_ast_expr_int_get_val(e);
    double size = val ? fabs(isl_val_get_d(val)) : INFINITY;
    int64_t number = size < 0x1p61 ? isl_val_get_num_si(val) : 0;
    isl_val_free(val);
    return (reading){pl_int(r->ir, number), size < 0x1p61 ? ldexp(size, -LEAST_PARAMETER_BITS) : INFINITY};
}

static reading read_operation(pl_ir *ir, enum isl_ast_expr_op_type type, reading a, reading b)
{
    static const pl_op ops[] = {
        [isl_ast_expr_op_and] = PL_OP_AND,    [isl_ast_expr_op_and_then] = PL_OP_AND,
        [isl_ast_expr_op_or] = PL_OP_OR,      [isl_ast_expr_op_or_else] = PL_OP_OR,
        [isl_ast_expr_op_max] = PL_OP_MAX,    [isl_ast_expr_op_min] = PL_OP_MIN,
        [isl_ast_expr_op_add] = PL_OP_ADD,    [isl_ast_expr_op_sub] = PL_OP_SUB,
        [isl_ast_expr_op_mul] = PL_OP_MUL,    [isl_ast_expr_op_div] = PL_OP_DIV,
        [isl_ast_expr_op_fdiv_q] = PL_OP_DIV, [isl_ast_expr_op_pdiv_q] = PL_OP_DIV,
        [isl_ast_expr_op_pdiv_r] = PL_OP_MOD, [isl_ast_expr_op_zdiv_r] = PL_OP_MOD, /* only ever compared with 0 */
        [isl_ast_expr_op_eq] = PL_OP_EQ,      [isl_ast_expr_op_le] = PL_OP_LE,
        [isl_ast_expr_op_lt] = PL_OP_LT,      [isl_ast_expr_op_ge] = PL_OP_LE,
        [isl_ast_expr_op_gt] = PL_OP_LT};
    PL_ASSERT(ir->cx, type >= 0 && type < PL_COUNT(ops) && ops[type]);
    bool swapped = type == isl_ast_expr_op_ge || type == isl_ast_expr_op_gt;
    pl_type operands = ops[type] == PL_OP_AND || ops[type] == PL_OP_OR ? PL_BOOL : PL_I64;
    pl_value *x = pl_convert(ir, (swapped ? b : a).value, operands),
             *y = pl_convert(ir, (swapped ? a : b).value, operands);
    double weight = operands == PL_BOOL || pl_ops[ops[type]].effects & PL_FX_COMPARES ? 0 : a.weight + b.weight;
    if (ops[type] == PL_OP_MUL) /* one factor is a constant */
        weight = pl_is_const(x) ? fabs((double)x->imm) * b.weight : fabs((double)y->imm) * a.weight;
    return (reading){pl_binary(ir, ops[type], x, y), weight};
}

static reading read_expression(reader *r, isl_ast_expr *e);

static reading read_operand(reader *r, isl_ast_expr *e, int k)
{
    isl_ast_expr *operand = isl_ast_expr_op_get_arg(e, k);
    isl_ast_expr_free(operand); /* its parent keeps it alive */
    return read_expression(r, operand);
}

static reading read_expression(reader *r, isl_ast_expr *e)
{
    pl_ir *ir = r->ir;
    pl_guard_stack(ir->cx);
    r->size++;
    bool leaf = isl_ast_expr_get_type(e) != isl_ast_expr_op;
    reading result = leaf ? read_leaf(r, e) : read_operand(r, e, 0);
    enum isl_ast_expr_op_type type = leaf ? isl_ast_expr_op_error : isl_ast_expr_op_get_type(e);
    if (type == isl_ast_expr_op_minus) {
        result.value = pl_unary(ir, PL_OP_NEG, result.value);
    } else if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select) {
        reading yes = read_operand(r, e, 1), no = read_operand(r, e, 2);
        result = (reading){pl_select(ir, pl_convert(ir, result.value, PL_BOOL), yes.value, no.value),
                           yes.weight + no.weight};
    } else if (!leaf) {
        for (int k = 1; k < isl_ast_expr_op_get_n_arg(e); k++)
            result = read_operation(ir, type, result, read_operand(r, e, k));
    }
    r->heaviest = fmax(r->heaviest, result.weight);
    return result;
}

static void read_answer(__attribute__((unused)) pl_ctx *cx, void *data)
{
    reader *r = data;
    pl_value *value = read_expression(r, r->root).value;
    if (r->size > MAX_ANSWER_SIZE || r->heaviest >= 0x1p30)
        return;
    pl_ranger sizes = pl_ranger_for(r->ir, NULL);
    for (int k = 0; k < r->parameters.count; k++)
        if (!pl_require_value_size(&sizes, r->parameters.items[k], 61 - ilogb(r->heaviest + 1)))
            return;
    r->answer = (pl_answer){value, sizes.valid};
}

/* Frees the expression and the solver. */
static pl_answer finish(solver *s, isl_ast_expr *expression)
{
    pl_ctx *cx = s->problem->ir->cx;
    reader r = {s->problem->ir, expression};
    bool read = !expression || pl_protect(cx, read_answer, &r);
    isl_ast_expr_free(expression);
    isl_space_free(s->space);
    isl_ctx_free(s->isl);
    if (!read)
        pl_fail_again(cx);
    return r.answer;
}

static isl_ast_expr *condition_for(const solver *s, isl_set *when, pl_formula usual)
{
    isl_set *facts = known_facts(s);
    when = isl_set_intersect(when, isl_set_copy(facts));
    isl_bool never = isl_set_is_empty(when), always = isl_bool_false;
    if (usual && never == isl_bool_false) {
        isl_set *expected = isl_set_intersect(isl_set_params(set_of(s, usual)), isl_set_copy(facts));
        always = isl_set_is_empty(expected) == isl_bool_false ? isl_set_is_subset(expected, when) : isl_bool_false;
        isl_set_free(expected);
    }
    if (never == isl_bool_true || always == isl_bool_true) {
        isl_set_free(when);
        isl_set_free(facts);
        return isl_ast_expr_from_val(isl_val_int_from_si(s->isl, always == isl_bool_true));
    }
    isl_ast_build *build = isl_ast_build_from_context(facts);
    isl_ast_expr *expression = isl_ast_build_expr_from_set(build, isl_set_coalesce(isl_set_compute_divs(when)));
    isl_ast_build_free(build);
    return expression;
}

pl_answer pl_solve_exists(pl_problem *p, pl_formula formula, pl_formula usual)
{
    solver s;
    if (formula->kind == PL_FORMULA_TRUTH)
        return (pl_answer){pl_bool(p->ir, formula->number), pl_bool(p->ir, true)};
    if (!open_solver(&s, p, formula))
        return (pl_answer){0};
    usual = usual && usual->size <= MAX_FORMULA_SIZE ? usual : NULL;
    pl_answer answer = finish(&s, condition_for(&s, isl_set_params(set_of(&s, formula)), usual));
    answer.value = answer.value ? pl_convert(p->ir, answer.value, PL_BOOL) : NULL;
    return answer;
}

pl_answer pl_solve_exists_without(pl_problem *p, pl_formula formula, pl_formula excuse, int first_free,
                                  pl_formula usual)
{
    solver s;
    if (excuse->size > MAX_FORMULA_SIZE || !open_solver(&s, p, formula))
        return (pl_answer){0};
    usual = usual && usual->size <= MAX_FORMULA_SIZE ? usual : NULL;
    unsigned count = (unsigned)(p->variable_count - first_free);
    isl_set *excused = isl_set_project_out(set_of(&s, excuse), isl_dim_set, (unsigned)first_free, count);
    excused = isl_set_add_dims(excused, isl_dim_set, count);
    pl_answer answer =
        finish(&s, condition_for(&s, isl_set_params(isl_set_subtract(set_of(&s, formula), excused)), usual));
    answer.value = answer.value ? pl_convert(p->ir, answer.value, PL_BOOL) : NULL;
    return answer;
}

pl_answer pl_solve_unique(pl_problem *p, pl_formula formula, pl_formula variable)
{
    solver s;
    PL_ASSERT(p->ir->cx, variable->kind == PL_FORMULA_VARIABLE);
    if (!open_solver(&s, p, formula))
        return (pl_answer){0};
    unsigned before = (unsigned)variable->number, after = (unsigned)p->variable_count - before - 1;
    isl_set *values = isl_set_intersect_params(set_of(&s, formula), known_facts(&s));
    values = isl_set_project_out(isl_set_project_out(values, isl_dim_set, before + 1, after), isl_dim_set, 0, before);
    if (isl_set_is_singleton(values) != isl_bool_true || isl_set_is_empty(values) != isl_bool_false) {
        isl_set_free(values);
        return finish(&s, NULL);
    }
    isl_pw_aff *only = isl_pw_aff_coalesce(isl_set_dim_min(values, 0));
    isl_ast_build *build = isl_ast_build_from_context(isl_pw_aff_domain(isl_pw_aff_copy(only)));
    isl_ast_expr *expression = isl_ast_build_expr_from_pw_aff(build, only);
    isl_ast_build_free(build);
    return finish(&s, expression);
}
