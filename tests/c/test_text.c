/* The printer, the parser and the verifier. */
#include "tests/c/test.h"

static const char sample[] =
    "%0:f64 = func @0 (%1:buf[2], %2:i64.natural) {\n"
    "  %3:f64 = array %1, 0, %2, 1\n"
    "  %4:f64 = parfor.promised.threaded 0, %2, -0:f64, 0:bool, 0:bool @1 (%5:i64, %6:f64<add>) {\n"
    "    %7:f64 = load %3, %5\n"
    "    %8:bool = lt %7, 0x3fb999999999999a:f64\n"
    "    if %8 @2 {\n"
    "      exit %6 @1\n"
    "    } {\n"
    "      exit @2\n"
    "    }\n"
    "    %9:f64 = math[exp] %7\n"
    "    accum<max>.contended %3, 0, %9\n"
    "    exit %9 @1\n"
    "  }\n"
    "  exit %4 @0\n"
    "}\n";

static void parse_and_verify(pl_ctx *cx, void *text)
{
    pl_ir *ir = pl_ir_new(cx);
    pl_parse_module(ir, text);
    for (int k = 0; k < ir->funcs.count; k++)
        pl_verify(ir, ir->funcs.items[k], "parsing");
}

/* Whether the body of a function of an array %3, an integer %2 and a float %9 is refused with this message. */
static bool refuses(pl_ctx *cx, const char *body, const char *message)
{
    char *text = pl_format(cx, "func @0 (%%1:buf, %%2:i64, %%9:f64) {\n%%3:f64 = array %%1, 0, %%2, 1\n%s\n}", body);
    pl_ctx outcome = test_attempt(parse_and_verify, text);
    return outcome.error && strstr(outcome.message, message);
}

TEST(printing_gives_back_what_was_parsed)
{
    pl_parse_module(ir, sample);
    pl_verify(ir, ir->funcs.items[0], "parsing");
    CHECK(!strcmp(pl_print_module(ir), sample));
}

TEST(truncated_text_is_refused)
{
    for (int length = 1; length < (int)sizeof sample - 2; length++)
        CHECK(test_attempt(parse_and_verify, pl_format(cx, "%.*s", length, sample)).error);
}

TEST(the_parser_names_the_line_and_the_fault)
{
    CHECK(refuses(cx, "frobnicate %2", "line 3: expected an operation"));
    CHECK(refuses(cx, "exit %77 @0", "something already defined"));
    CHECK(refuses(cx, "%4:i65 = neg %2", "a type"));
    CHECK(refuses(cx, "%4:i64 = add %2", "another number of operands"));
    CHECK(refuses(cx, "func @1 {\nexit @1\n}", "top level"));
}

TEST(the_verifier_refuses_bad_control_flow)
{
    CHECK(!refuses(cx, "exit @0", ""));
    CHECK(refuses(cx, "", "an empty region"));
    CHECK(refuses(cx, "store %3, 0, %9", "ends once"));
    CHECK(refuses(cx, "exit @0\nexit @0", "ends once"));
    CHECK(refuses(cx, "exit %2 @0", "wrong number of values"));
    CHECK(refuses(cx, "block @1 {\nexit @1\n}\nexit @1", "not around it"));
    CHECK(refuses(cx, "parfor 0, %2, 0:bool, 0:bool @1 (%4:i64) {\nexit @0\n}\nexit @0", "leaves a parallel loop"));
    CHECK(refuses(cx, "%6:f64 = parfor 0, %2, %9, 0:bool, 0:bool @1 (%4:i64, %5:f64) {\nexit %5 @1\n}\nexit @0",
                  "combine"));
    CHECK(refuses(cx, "for 0, %2 @1 (%4:i64) {\nexit @1\n}\nstore %3, %4, %9\nexit @0", "not defined here"));
}

TEST(the_verifier_refuses_bad_types)
{
    CHECK(refuses(cx, "store %3, 0, %2\nexit @0", "not the array's type"));
    CHECK(refuses(cx, "store %3, 0, 0, %9\nexit @0", "one index an axis"));
    CHECK(refuses(cx, "store %1, 0, %9\nexit @0", "needs an array"));
    CHECK(refuses(cx, "check %2\nexit @0", "needs a condition"));
    CHECK(refuses(cx, "%4:f64 = add %9, %2\nstore %3, 0, %4\nexit @0", "mixed types"));
    CHECK(refuses(cx, "%4:f64 = block @1 {\nexit %2 @1\n}\nexit @0", "wrong type"));
}
