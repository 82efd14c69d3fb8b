/* The commonest operations on lists, as inline code. */
#pragma once
#include "lower/emitter.h"

const char *pl_emit_list_address(pl_emitter *e, const pl_value *address);
/* For a service that resizes a list. `call` emits it as a call, for the cases that are not inline. */
void pl_emit_list_resize(pl_emitter *e, const pl_value *service, const char *(*call)(pl_emitter *, const pl_value *));
