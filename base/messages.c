#include "base/messages.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MESSAGE_BYTES = 768 };

typedef struct message {
    struct message *next;
    char text[];
} message;

const char *pl_lasting_message(const char *format, ...)
{
    static message *_Atomic messages;
    char text[MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (const message *m = messages; m; m = m->next)
        if (!strcmp(m->text, text))
            return m->text;
    size_t bytes = strlen(text) + 1;
    message *added = malloc(sizeof *added + bytes); /* it may have to tell of the allocator's own failure */
    if (!added)
        return "out of memory";
    memcpy(added->text, text, bytes);
    added->next = messages;
    while (!atomic_compare_exchange_weak(&messages, &added->next, added))
        continue;
    return added->text;
}
