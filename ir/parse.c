/* Reads the text form that print.c describes. A semicolon starts a comment. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ir/ir.h"

enum { MAX_NUMBER = 1 << 24, MAX_MAGNITUDE = 62 };

typedef struct {
    pl_ir *ir;
    const char *at;
    int line;
    pl_values values, labels; /* by number */
} parser;

typedef struct {
    int number;
    pl_value like;
} definition;

typedef PL_VEC(definition) definitions;

static _Noreturn void reject(parser *p, const char *wanted)
{
    pl_fail(p->ir->cx, NULL, PL_ERR_INTERNAL, "IR line %d: expected %s at '%.20s'", p->line, wanted, p->at);
}

/* The next character after spaces and a comment. A line break counts as one. */
static char peek(parser *p)
{
    p->at += strspn(p->at, " ");
    if (*p->at == ';')
        p->at += strcspn(p->at, "\n");
    return *p->at;
}

static bool accept(parser *p, char c)
{
    bool found = peek(p) == c;
    p->at += found;
    p->line += found && c == '\n';
    return found;
}

static void expect(parser *p, char c)
{
    if (!accept(p, c))
        reject(p, pl_format(p->ir->cx, "'%c'", c));
}

static int64_t parse_integer(parser *p)
{
    char *end;
    peek(p);
    int64_t value = (int64_t)strtoull(p->at, &end, 0);
    if (end == p->at)
        reject(p, "a number");
    p->at = end;
    return value;
}

static int parse_number(parser *p)
{
    int64_t number = parse_integer(p);
    if (number < 0 || number > MAX_NUMBER)
        reject(p, "a smaller number");
    return (int)number;
}

/* A word must end there, except that a type may go on with `x` and its lanes. */
static bool accept_word(parser *p, const char *word, bool before_lanes)
{
    peek(p);
    size_t length = strlen(word);
    if (strncmp(p->at, word, length) != 0)
        return false;
    char next = p->at[length];
    if ((isalnum((unsigned char)next) || next == '_') && !(before_lanes && next == 'x'))
        return false;
    p->at += length;
    return true;
}

/* Reads one of the names that stand `stride` bytes apart in a table. */
static int parse_name(parser *p, const char *const *first, size_t stride, int count, const char *what)
{
    for (int k = 0; k < count; k++)
        if (accept_word(p, *(const char *const *)((const char *)first + stride * (size_t)k), false))
            return k;
    reject(p, what);
}

static pl_op parse_op(parser *p)
{
    return (pl_op)parse_name(p, &pl_ops->spelling, sizeof *pl_ops, pl_op_count, "an operation");
}

static pl_type parse_type(parser *p)
{
    for (pl_type type = PL_BOOL; type < PL_VOID; type++)
        if (accept_word(p, pl_type_spelling(type), true))
            return type;
    reject(p, "a type");
}

static void parse_attributes(parser *p, pl_value *v)
{
    if (accept(p, '<')) {
        v->combine = parse_op(p);
        v->partner = accept(p, '+') ? parse_number(p) : 0;
        expect(p, '>');
    }
    while (accept(p, '.'))
        v->flags |= 1 << parse_name(p, pl_flag_names, sizeof *pl_flag_names, PL_FLAG_COUNT, "a flag");
}

/* %1:f64x8#48[2]<add>.natural, and so on: a list of values, each with all that print_definition writes. */
static definitions parse_definitions(parser *p)
{
    definitions list = {0};
    while (accept(p, '%')) {
        definition d = {.number = parse_number(p)};
        expect(p, ':');
        d.like.type = parse_type(p);
        d.like.lanes = *p->at == 'x' && accept(p, 'x') ? parse_number(p) : 1;
        d.like.magnitude = accept(p, '#') ? parse_number(p) : 0;
        if (d.like.magnitude > MAX_MAGNITUDE)
            reject(p, "a smaller magnitude");
        if (accept(p, '[')) {
            d.like.alias_class = parse_number(p);
            expect(p, ']');
        }
        parse_attributes(p, &d.like);
        PL_PUSH(p->ir->cx, list, d);
        accept(p, ',');
    }
    return list;
}

static void define(parser *p, pl_values *table, int number, pl_value *v)
{
    while (table->count <= number)
        PL_PUSH(p->ir->cx, *table, NULL);
    table->items[number] = v;
}

static pl_value *look_up(parser *p, const pl_values *table)
{
    int number = parse_number(p);
    if (number >= table->count || !table->items[number])
        reject(p, "something already defined");
    return table->items[number];
}

/* A value's number, or a constant. A float is a whole number, or else its bits in hexadecimal. */
static pl_value *parse_operand(parser *p)
{
    if (accept(p, '%'))
        return look_up(p, &p->values);
    bool bits = !strncmp(p->at, "0x", 2), negative = *p->at == '-';
    int64_t value = parse_integer(p);
    pl_type type = accept(p, ':') ? parse_type(p) : PL_I64;
    if (pl_is_float(type) && bits)
        return pl_pure(p->ir, PL_OP_CONST, type, 1, value, 0, NULL);
    return pl_is_float(type) && negative && !value ? pl_real(p->ir, type, -0.0) : pl_constant(p->ir, type, value);
}

/* From the operation's name to its last operand. */
static void parse_operation(parser *p, pl_value *head)
{
    head->op = parse_op(p);
    if (accept(p, '[')) {
        if (head->op == PL_OP_MATH)
            head->imm = parse_name(p, &pl_maths->name, sizeof *pl_maths, pl_math_count, "a function");
        else if (head->op == PL_OP_SERVICE)
            head->imm = parse_name(p, &pl_services->spelling, sizeof *pl_services, pl_service_count, "a service");
        else
            head->imm = head->op == PL_OP_FITS ? parse_op(p) : parse_integer(p);
        expect(p, ']');
    }
    parse_attributes(p, head);
    while (peek(p) == '%' || peek(p) == '-' || isdigit((unsigned char)peek(p))) {
        PL_PUSH(p->ir->cx, head->args, parse_operand(p));
        accept(p, ',');
    }
    if (pl_ops[head->op].operands >= 0 && pl_ops[head->op].operands != head->args.count)
        reject(p, "another number of operands");
}

static void define_members(parser *p, pl_value *owner, definitions list, pl_value *(*add)(pl_ir *, pl_value *, pl_type))
{
    for (int k = 0; k < list.count; k++) {
        const pl_value *like = &list.items[k].like;
        pl_value *member = add(p->ir, owner, like->type);
        member->lanes = like->lanes;
        member->flags = like->flags;
        member->alias_class = like->alias_class;
        member->magnitude = like->magnitude;
        member->partner = like->partner;
        member->combine = like->combine;
        define(p, &p->values, list.items[k].number, member);
    }
}

static void parse_lines(parser *p);

/* From the label on. */
static void parse_construct(parser *p, pl_value *inst)
{
    expect(p, '@');
    define(p, &p->labels, parse_number(p), inst);
    if (accept(p, '(')) {
        define_members(p, inst, parse_definitions(p), pl_add_param);
        expect(p, ')');
    }
    if (pl_is_loop(inst)) /* two operands an index, and one a carried value */
        inst->rank = inst->args.count - pl_loop_test_count(inst) - inst->params.count;
    if (inst->rank < 0 || inst->rank > inst->params.count)
        reject(p, "as many parameters as the loop's operands need");
    for (int k = 0; k < pl_ops[inst->op].regions; k++) {
        expect(p, '{');
        pl_at_end(p->ir, inst->regions[k]);
        parse_lines(p);
        expect(p, '}');
    }
    pl_at_end(p->ir, inst->parent);
}

static void parse_inst(parser *p)
{
    pl_guard_stack(p->ir->cx);
    definitions defined = parse_definitions(p);
    if (defined.count)
        expect(p, '=');
    pl_value head = {.type = PL_VOID, .lanes = 1};
    parse_operation(p, &head);
    bool has_results =
        (pl_ops[head.op].regions && head.op != PL_OP_MAP) || head.op == PL_OP_CALL || head.op == PL_OP_LAUNCH;
    if (!has_results && defined.count) {
        head.type = defined.items[0].like.type;
        head.lanes = defined.items[0].like.lanes;
    }
    if ((head.op == PL_OP_FUNC) != !p->ir->region)
        reject(p, "functions at the top level, and nothing else");
    pl_value *v;
    if (pl_is_pure(&head)) {
        v = pl_pure(p->ir, head.op, head.type, head.lanes, head.imm, head.args.count, head.args.items);
    } else {
        v = head.op == PL_OP_FUNC ? pl_new_func(p->ir)
                                  : pl_emit(p->ir, head.op, head.type, head.imm, head.args.count, head.args.items);
        v->lanes = head.lanes;
        v->flags = head.flags;
        v->combine = head.combine;
    }
    if (has_results)
        define_members(p, v, defined, pl_add_result);
    else if (defined.count)
        define(p, &p->values, defined.items[0].number, v);
    if (head.op == PL_OP_EXIT) {
        expect(p, '@');
        v->owner = look_up(p, &p->labels);
    } else if (pl_ops[head.op].regions) {
        parse_construct(p, v);
    }
}

static void parse_lines(parser *p)
{
    while (peek(p) && peek(p) != '}')
        if (!accept(p, '\n'))
            parse_inst(p);
}

void pl_parse_module(pl_ir *ir, const char *text)
{
    parser p = {.ir = ir, .at = text, .line = 1};
    pl_at_end(ir, NULL);
    parse_lines(&p);
    if (peek(&p))
        reject(&p, "the end");
}
