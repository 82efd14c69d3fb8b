"""Where NumPy's releases differ, compiled code follows the one that is installed."""

import numpy as np

_INSTALLED = tuple(map(int, np.__version__.split(".")[:2]))

FLOOR_KEEPS_INTEGERS = _INSTALLED >= (2, 1)  # as do ceil and trunc
CLIP_TAKES_ANY_INT = _INSTALLED >= (2, 1)  # as a bound, even one outside the array's type
CROSS_LENGTHS = (3,) if _INSTALLED >= (2, 5) else (2, 3)
EIG_IS_COMPLEX = _INSTALLED >= (2, 5)
DIGITIZE_REFUSES_NAN = _INSTALLED >= (2, 6)  # among its edges
OUTER_KEEPS_NUMBERS_WEAK = _INSTALLED >= (2, 6)  # so that a Python number takes the other operand's type
POSITIVE_KINDS = "buifc" if _INSTALLED >= (2, 6) else "uifc"
