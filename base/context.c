#include "base/context.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/os.h"

enum {
    BLOCK_BYTES = 64 << 10,
    ALIGNMENT = 2 * sizeof(void *),
    LEAST_ROOM = 8 << 20,
    STACK_RESERVE = 192 << 10, /* left for LLVM, Python and the C library, which do not check */
};

struct pl_arena_block {
    pl_arena_block *previous;
    max_align_t data[];
};

uintptr_t pl_stack_floor(void)
{
    static _Thread_local uintptr_t floor;
    uintptr_t low;
    size_t bytes;
    if (!floor && pl_os_stack(&low, &bytes))
        floor = low + PL_MIN((size_t)STACK_RESERVE, bytes / 2);
    return floor;
}

void pl_ctx_init(pl_ctx *cx)
{
    *cx = (pl_ctx){.stack_floor = pl_stack_floor()};
}

void pl_ctx_free(pl_ctx *cx)
{
    while (cx->blocks) {
        pl_arena_block *block = cx->blocks;
        cx->blocks = block->previous;
        pl_memory_free(block);
    }
    cx->next = cx->end = NULL;
}

bool pl_protect(pl_ctx *cx, void (*work)(pl_ctx *, void *), void *data)
{
    jmp_buf escape;
    jmp_buf *outer = cx->escape;
    cx->escape = &escape;
    cx->error = PL_ERR_NONE;
    if (!setjmp(escape))
        work(cx, data);
    cx->escape = outer;
    return cx->error == PL_ERR_NONE;
}

void pl_fail(pl_ctx *cx, const pl_loc *where, pl_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(cx->message, sizeof cx->message, format, args);
    va_end(args);
    cx->error = kind;
    cx->where = where;
    longjmp(*cx->escape, 1);
}

void pl_fail_again(pl_ctx *cx)
{
    longjmp(*cx->escape, 1);
}

void pl_need_room(pl_ctx *cx, size_t bytes)
{
    if (!pl_os_has_room(LEAST_ROOM + bytes))
        pl_fail_memory(cx);
}

void pl_guard_stack(pl_ctx *cx)
{
    if ((uintptr_t)__builtin_frame_address(0) < cx->stack_floor)
        pl_fail(cx, NULL, PL_ERR_UNSUPPORTED, "the function is too long or too deeply nested for this thread's stack");
}

/* Always rounds up, so that at least one zero byte follows. */
static void *try_alloc(pl_ctx *cx, size_t bytes)
{
    bytes = (bytes + ALIGNMENT) & -(size_t)ALIGNMENT;
    if (!cx->next || bytes > (size_t)(cx->end - cx->next)) {
        size_t room = PL_MAX(bytes, (size_t)BLOCK_BYTES);
        pl_arena_block *block = pl_memory_zeroed(sizeof *block + room);
        if (!block)
            return NULL;
        block->previous = cx->blocks;
        cx->blocks = block;
        cx->next = (char *)block->data;
        cx->end = cx->next + room;
    }
    cx->next += bytes;
    return cx->next - bytes;
}

void *pl_alloc(pl_ctx *cx, size_t bytes)
{
    void *memory = try_alloc(cx, bytes);
    if (!memory)
        pl_fail_memory(cx);
    return memory;
}

void pl_fail_memory(pl_ctx *cx)
{
    pl_fail(cx, NULL, PL_ERR_MEMORY, "out of memory while compiling");
}

void *pl_try_copy(pl_ctx *cx, const void *from, size_t bytes)
{
    void *copy = try_alloc(cx, bytes);
    return copy && bytes ? memcpy(copy, from, bytes) : copy;
}

void *pl_copy(pl_ctx *cx, const void *from, size_t bytes)
{
    void *copy = pl_alloc(cx, bytes);
    return bytes ? memcpy(copy, from, bytes) : copy;
}

char *pl_format(pl_ctx *cx, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = pl_alloc(cx, bytes);
    va_start(args, format);
    vsnprintf(text, bytes, format, args);
    va_end(args);
    return text;
}

const pl_loc *pl_loc_user(const pl_loc *loc)
{
    while (loc && loc->source->library && loc->caller)
        loc = loc->caller;
    return loc;
}
