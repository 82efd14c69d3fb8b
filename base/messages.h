/* Messages that outlive whoever made them. */
#pragma once
#include "base/context.h"

/* Equal texts are kept once, so a failure that repeats takes no more memory. Never NULL. */
const char *pl_lasting_message(const char *format, ...) PL_PRINTF(1, 2);
