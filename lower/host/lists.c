/* These do to a list's header what runtime/list.c and runtime/address.c would. A list never leaves the host. */
#include "lower/host/lists.h"

#include <inttypes.h>

#include "runtime/list.h"

#define GET(list, member) pl_emit_load_slot(e, list, offsetof(pl_buffer, member), PL_I64)
#define SET(list, member, value) set_word(e, list, offsetof(pl_buffer, member), value)

static void set_word(pl_emitter *e, const char *list, size_t offset, const char *value)
{
    pl_emit_line(e, "store i64 %s, ptr %s", value, pl_emit_field(e, list, offset, "i64"));
}

static const char *items_of(pl_emitter *e, const char *list)
{
    return pl_emit_load_slot(e, list, offsetof(pl_buffer, host), PL_PTR);
}

static void mark_written(pl_emitter *e, const char *list)
{
    pl_emit_line(e, "store i8 1, ptr %s", pl_emit_field(e, list, offsetof(pl_buffer, written), "i8"));
}

/* The address may be asked for before a test shows that the list is not there. A blank header then stands in. */
const char *pl_emit_list_address(pl_emitter *e, const pl_value *address)
{
    const char *list = pl_emit_name(e, pl_arg(address, 0));
    const char *blank = pl_emit_stack(e, pl_format(e->cx, "[%zu x i64]", sizeof(pl_buffer) / sizeof(int64_t)));
    const char *is_absent = pl_emit_value(e, "icmp eq ptr %s, null", list);
    list = pl_emit_value(e, "select i1 %s, ptr %s, ptr %s", is_absent, blank, list);
    if (address->imm & PL_ADDRESS_WRITES)
        mark_written(e, list);
    return items_of(e, list);
}

static void set_length(pl_emitter *e, const char *list, const char *length, int64_t item_bytes)
{
    SET(list, length, length);
    SET(list, bytes, pl_emit_value(e, "mul i64 %s, %" PRId64, length, item_bytes));
    mark_written(e, list);
}

static void drop_first(pl_emitter *e, const char *list, const char *count, int64_t item_bytes)
{
    const char *bytes = pl_emit_value(e, "mul i64 %s, %" PRId64, count, item_bytes);
    const char *rest = pl_emit_value(e, "getelementptr i8, ptr %s, i64 %s", items_of(e, list), bytes);
    pl_emit_line(e, "store ptr %s, ptr %s", rest, pl_emit_field(e, list, offsetof(pl_buffer, host), "ptr"));
    SET(list, capacity, pl_emit_value(e, "sub i64 %s, %s", GET(list, capacity), bytes));
    SET(list, dropped, pl_emit_value(e, "add i64 %s, %s", GET(list, dropped), bytes));
}

/* A list that has room has been resized before, so it has its format. */
static void add_one(pl_emitter *e, const pl_value *service, int64_t item_bytes,
                    const char *(*call)(pl_emitter *, const pl_value *))
{
    const char *list = pl_emit_name(e, pl_arg(service, 0)), *length = pl_emit_name(e, pl_arg(service, 1));
    const char *used = GET(list, bytes), *room = pl_emit_value(e, "sub i64 %s, %s", GET(list, capacity), used);
    const char *fits = pl_emit_value(e, "icmp sge i64 %s, %" PRId64, room, item_bytes);
    const char *next = pl_emit_value(e, "add i64 %s, 1", GET(list, length)), *done = pl_emit_label(e);
    const char *is_next = pl_emit_value(e, "icmp eq i64 %s, %s", length, next);
    const char *usual = pl_emit_unlikely(e, pl_emit_value(e, "and i1 %s, %s", fits, is_next), true);
    call(e, service);
    pl_emit_line(e, "br label %%%s", done);
    pl_emit_block(e, usual);
    pl_emit_line(e, "store [%" PRId64 " x i64] zeroinitializer, ptr %s", item_bytes / (int64_t)sizeof(int64_t),
                 pl_emit_value(e, "getelementptr i8, ptr %s, i64 %s", items_of(e, list), used));
    set_length(e, list, length, item_bytes);
    pl_emit_line(e, "br label %%%s", done);
    pl_emit_block(e, done);
}

void pl_emit_list_resize(pl_emitter *e, const pl_value *service, const char *(*call)(pl_emitter *, const pl_value *))
{
    const pl_value *format = pl_arg(service, 2);
    const char *list = pl_emit_name(e, pl_arg(service, 0));
    int64_t item_bytes = pl_is_const(format) ? pl_list_item_bytes(format->imm) : 0;
    bool repeats = pl_enclosing_op(service, PL_OP_FOR) || pl_enclosing_op(service, PL_OP_LOOP);
    if (!repeats || !item_bytes || (service->imm == PL_SERVICE_LIST_KEEP && pl_list_buffer_words(format->imm))) {
        call(e, service);
    } else if (service->imm == PL_SERVICE_LIST_RESIZE) {
        add_one(e, service, item_bytes, call);
    } else {
        if (!pl_is(pl_arg(service, 3), 0))
            drop_first(e, list, pl_emit_name(e, pl_arg(service, 3)), item_bytes);
        set_length(e, list, pl_emit_name(e, pl_arg(service, 1)), item_bytes);
    }
}
