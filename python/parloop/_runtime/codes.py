"""Python's copies of the engine's enums and flags. Each group must match the C header named above it."""

import numpy as np

# ir/types.h
DTYPES = tuple(
    np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")
)
DTYPE_NUMBERS = {dtype: number for number, dtype in enumerate(DTYPES)}
# Python's own number types, with their dtypes' numbers. They are "weak": in arithmetic they adopt the other
# operand's precision, as in NumPy 2.
WEAK_NUMBERS: dict[type, int] = {bool: 0, int: 4, float: 10, complex: 12}
MAX_EXTENT = 1 << 48
MAX_RANK = 32

# frontend/host.h
OTHER, FUNCTION, INTRINSIC, DTYPE, STRING, DEFERRED, TUPLE_CLASS, ELLIPSIS, INPUT, MISSING = range(10)
STRUCT_CLASS, CLASS, STATIC, UNSET = range(10, 14)
FIND_GLOBAL, FIND_ATTRIBUTE, FIND_LIBRARY, FIND_DEFAULT, FIND_LOCAL_TYPE, FIND_LIVE_ATTRIBUTE, FIND_TABLE = range(7)
PREFER_CONSTANT, PREFER_LISTS = range(2)
SIG_NONE, SIG_SCALAR, SIG_ARRAY, SIG_TUPLE, SIG_LIST, SIG_OBJECT, SIG_SLICE, SIG_RANGE = range(8)
SIG_STRING, SIG_DTYPE, SIG_OPTIONAL, SIG_DEFERRED = range(8, 12)
DECORATED, PARALLEL, LIBRARY, UNCHECKED, NUMPY_ERRORS, PYTHON_ERRORS, STRICT_MATH, NUMBA_RULES = (
    1 << k for k in range(8)
)

# base/context.h
ERROR_TYPING, ERROR_UNSUPPORTED, ERROR_MEMORY, ERROR_HOST, ERROR_INTERNAL = range(1, 6)

# lower/lower.h. "nnan" and "ninf" are accepted but ignored: a NaN or infinity would then give wrong results silently.
FASTMATH = {"nsz": 1, "arcp": 2, "contract": 4, "afn": 8, "reassoc": 16, "fast": 31, "nnan": 0, "ninf": 0}

# runtime/runtime.h
RAN_NOT, RAN_CPU, RAN_DEVICE, RAN_IN_ORDER = range(4)
BY_TARGET, SMALL, NO_DEVICE, BY_DATA, NOT_YET, BY_ESTIMATE, BY_TIMES = range(7)

# device/drivers.c
VENDORS = ("cuda", "hip", "opencl")
CUDA, HIP, OPENCL = range(3)

# engine/parloop.h
STAGE_IR, STAGE_LLVM, STAGE_ASM, STAGE_DEVICE_LLVM, STAGE_DEVICE_ASM = range(5)
