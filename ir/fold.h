/* Between pure.c and fold.c. */
#pragma once
#include "ir/ir.h"

/* A simpler value that equals `v`, or NULL. `v` has operands, and may live on the caller's stack. */
pl_value *pl_fold(pl_ir *ir, const pl_value *v);
/* The module's one value with this operation, type, immediate and operands. */
pl_value *pl_intern(pl_ir *ir, const pl_value *like);
