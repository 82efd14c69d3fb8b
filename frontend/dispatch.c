/* Runs an operation once for each combination of its operands' cases (cases.c), and joins the results. */
#include "frontend/internal.h"

enum { MAX_COMBINATIONS = 64 };

typedef struct {
    int count;
    pl_val **operands;
    pl_on_case *operation;
    void *data;
    int position, next; /* the operand that is being taken apart, and its first case that is still open */
} dispatch;

/* The same, with the first operand that has cases chosen; its position is `count` if there is none. */
static dispatch next_operand(pl_fe *fe, dispatch d)
{
    d.operands = pl_copy(fe->cx, d.operands, sizeof *d.operands * (size_t)d.count);
    d.position = d.next = 0;
    while (d.position < d.count && !d.operands[d.position]->cases.count)
        d.position++;
    return d;
}

/* An operand that occurs twice, as in x * x, has the same case in both places. */
static dispatch with_case(pl_fe *fe, dispatch d, int k)
{
    const pl_val *whole = d.operands[d.position];
    d.operands = pl_copy(fe->cx, d.operands, sizeof *d.operands * (size_t)d.count);
    for (int n = 0; n < d.count; n++)
        d.operands[n] = d.operands[n] == whole ? whole->cases.items[k] : d.operands[n];
    return next_operand(fe, d);
}

static pl_val *compute_cases(pl_fe *fe, dispatch d)
{
    if (d.position == d.count)
        return d.operation(fe, d.data, d.operands);
    const pl_vals *cases = &d.operands[d.position]->cases;
    pl_value *outer = fe->assumed;
    pl_val *result = NULL;
    for (int k = 0; k < cases->count; k++) {
        pl_value *holds = cases->items[k]->holds;
        if (pl_is(holds, 0))
            continue;
        fe->assumed = outer ? pl_and(fe->ir, outer, holds) : holds;
        pl_val *value = compute_cases(fe, with_case(fe, d, k));
        fe->assumed = outer;
        result = result ? pl_fe_either(fe, holds, value, result) : value;
    }
    return result;
}

pl_val *pl_fe_for_cases(pl_fe *fe, int count, pl_val *const *operands, pl_on_case *operation, void *data)
{
    return compute_cases(fe, next_operand(fe, (dispatch){count, (pl_val **)operands, operation, data}));
}

static pl_val *branch_on(pl_fe *fe, dispatch d);

static pl_val *run_case(pl_fe *fe, void *data, bool taken)
{
    dispatch d = *(dispatch *)data;
    fe->keeps_cases = false;
    fe->memo = pl_fe_memo(fe, fe->memo, pl_int(fe->keys, -1 - taken));
    d.next++;
    pl_val *value = branch_on(fe, taken ? with_case(fe, d, d.next - 1) : d);
    fe->keeps_cases = true;
    return value;
}

static pl_val *branch_on(pl_fe *fe, dispatch d)
{
    if (d.position == d.count)
        return d.operation(fe, d.data, d.operands);
    const pl_vals *cases = &d.operands[d.position]->cases;
    if (d.next == cases->count - 1)
        return branch_on(fe, with_case(fe, d, d.next));
    const pl_value *last = fe->ir->region->last;
    pl_region *region = fe->ir->region;
    pl_memo *memo = fe->memo;
    pl_val *value = pl_fe_branch(fe, cases->items[d.next]->holds, run_case, &d, NULL);
    fe->keeps_cases = false;
    fe->memo = memo;
    pl_value *choice = last ? last->next : region->first;
    if (choice && choice->op == PL_OP_IF && !pl_is_const(cases->items[d.next]->holds))
        choice->flags |= PL_FLAG_BY_TYPE;
    return value;
}

pl_val *pl_fe_branch_on_cases(pl_fe *fe, int count, pl_val *const *operands, pl_on_case *operation, void *data)
{
    return branch_on(fe, next_operand(fe, (dispatch){count, (pl_val **)operands, operation, data}));
}

static bool is_only_numbers(const pl_val *v)
{
    for (int k = 0; v->kind == PL_VAL_TUPLE && k < v->count; k++)
        if (!is_only_numbers(v->items[k]))
            return false;
    return v->kind == PL_VAL_SCALAR || v->kind == PL_VAL_TUPLE;
}

typedef struct {
    dispatch call;
    pl_merge *merge;
} trial;

static void run_trial(pl_fe *fe, void *data)
{
    trial *t = data;
    pl_merge_edge(fe, t->merge, t->call.operation(fe, t->call.data, t->call.operands));
}

pl_val *pl_fe_call_on_cases(pl_fe *fe, int count, pl_val *const *operands, pl_on_case *operation, void *data)
{
    trial t = {{count, (pl_val **)operands, operation, data}};
    int combinations = 1;
    for (int k = 0; k < count && combinations <= MAX_COMBINATIONS; k++)
        combinations *= operands[k]->kind == PL_VAL_ARRAY || operands[k]->kind == PL_VAL_LIST
                            ? 0
                            : PL_MAX(operands[k]->cases.count, 1);
    if (combinations <= 1 || combinations > MAX_COMBINATIONS)
        return operation(fe, data, t.call.operands);
    /* What kind of value the call gives is found by making it once, with the cases left to the prelude. */
    t.merge = pl_merge_open(fe, false);
    if (pl_fe_try(fe, run_trial, &t) && !is_only_numbers(t.merge->edges.items[0].value))
        return pl_merge_close(fe, t.merge, NULL);
    pl_at_end(fe->ir, t.merge->construct->parent);
    pl_unlink(t.merge->construct);
    return pl_fe_branch_on_cases(fe, count, operands, operation, data);
}
