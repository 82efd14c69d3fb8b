/* The state of one compilation: its arena, and the one place that a failure jumps to. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PL_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define PL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PL_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Bytes that may hold zeros, such as machine code. */
typedef struct {
    const void *data;
    size_t size;
} pl_bytes;

typedef struct {
    const char *file, *name;
    bool library; /* part of the prelude: messages point at its caller instead */
} pl_source;

/* A place in the source, with the chain of inlined calls that led there. */
typedef struct pl_loc {
    const pl_source *source;
    int line, column;
    const struct pl_loc *caller;
} pl_loc;

typedef enum {
    PL_ERR_NONE,
    PL_ERR_TYPING,
    PL_ERR_UNSUPPORTED,
    PL_ERR_MEMORY,
    PL_ERR_HOST,     /* a callback failed, and the host holds the details */
    PL_ERR_INTERNAL, /* our own mistake, reported because nothing may abort the process */
} pl_error_kind;

typedef struct pl_arena_block pl_arena_block;

typedef struct {
    pl_arena_block *blocks;
    char *next, *end;
    uintptr_t stack_floor;
    jmp_buf *escape;
    pl_error_kind error;
    const pl_loc *where;
    char message[640];
} pl_ctx;

void pl_ctx_init(pl_ctx *cx);
void pl_ctx_free(pl_ctx *cx);
/* Runs work(cx, data), and returns false if it called pl_fail. The arena stays valid either way. */
bool pl_protect(pl_ctx *cx, void (*work)(pl_ctx *, void *), void *data);
_Noreturn void pl_fail(pl_ctx *cx, const pl_loc *where, pl_error_kind kind, const char *format, ...) PL_PRINTF(4, 5);
/* Passes on a failure that an inner pl_protect has caught. */
_Noreturn void pl_fail_again(pl_ctx *cx);
_Noreturn void pl_fail_memory(pl_ctx *cx);
/* LLVM and GMP end the process if they run out of memory. So this fails first, unless there is room for their work. */
void pl_need_room(pl_ctx *cx, size_t bytes);
/* Recursive walks call this, so that deep input is refused before the stack runs out. */
void pl_guard_stack(pl_ctx *cx);
/* The lowest address that this thread's stack may grow to, with room left for library calls. */
uintptr_t pl_stack_floor(void);

#define PL_ASSERT(cx, condition)                                                                                       \
    ((condition) ? (void)0 : pl_fail(cx, NULL, PL_ERR_INTERNAL, "%s: %s does not hold", __func__, #condition))

/* Zeroed memory that lives until pl_ctx_free. */
void *pl_alloc(pl_ctx *cx, size_t bytes) __attribute__((returns_nonnull));
void *pl_copy(pl_ctx *cx, const void *from, size_t bytes) __attribute__((returns_nonnull));
/* For callers that hold something which a jump would lose: NULL if out of memory. A zero byte follows the copy. */
void *pl_try_copy(pl_ctx *cx, const void *from, size_t bytes);
char *pl_format(pl_ctx *cx, const char *format, ...) PL_PRINTF(2, 3);
#define PL_NEW(cx, type, count) ((type *)pl_alloc(cx, sizeof(type) * (size_t)(count)))

/* The innermost place of the chain that the user wrote. */
const pl_loc *pl_loc_user(const pl_loc *loc);
