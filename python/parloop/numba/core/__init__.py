"""Numba's second spelling of some modules, as in `from numba.core.errors import TypingError`.

Both spellings give one module. The files beside this one are never run: they tell type checkers the same.
"""

import sys

from .. import config, errors, extending, types

__all__ = ["config", "errors", "extending", "types"]
sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
