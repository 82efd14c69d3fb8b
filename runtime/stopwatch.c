#include "runtime/stopwatch.h"

#include <string.h>

#include "base/os.h"

void pl_stopwatch_start(pl_stopwatch *watch)
{
    if (watch->is_running || !watch->accounts)
        return;
    memset(watch->accounts, 0, sizeof *watch->accounts * (size_t)watch->account_count);
    watch->is_running = true;
    watch->since = pl_os_seconds();
}

void pl_stopwatch_read(pl_stopwatch *watch)
{
    double now = pl_os_seconds();
    watch->accounts[watch->current].seconds += now - watch->since;
    if (watch->spans && watch->span_count < PL_MAX_SPANS && watch->current != PL_ACCOUNT_OTHER)
        watch->spans[watch->span_count++] = (pl_span){watch->since, now, watch->current};
    watch->since = now;
}
