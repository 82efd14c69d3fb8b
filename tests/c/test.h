/* Unit tests. Each gets a fresh context and module, and a failed check ends the program. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/ir.h"

typedef void test_body(pl_ctx *cx, pl_ir *ir);
void test_register(const char *name, test_body *body);

#define TEST(name)                                                                                                     \
    static test_body name;                                                                                             \
    __attribute__((constructor)) static void register_##name(void)                                                     \
    {                                                                                                                  \
        test_register(#name, name);                                                                                    \
    }                                                                                                                  \
    static void name(__attribute__((unused)) pl_ctx *cx, __attribute__((unused)) pl_ir *ir)

#define CHECK(condition)                                                                                               \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Runs work in a context of its own. The result holds its error, if any; its arena is gone. */
pl_ctx test_attempt(void (*work)(pl_ctx *, void *), void *data);
/* The same numbers from 0 to below `limit` on every run. */
int64_t test_random(int64_t limit);
