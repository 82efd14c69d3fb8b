"""Numba's second spelling of some modules, as in `from numba.core.errors import TypingError`."""

import sys

from . import config, errors, extending, types

__all__ = ["config", "errors", "extending", "types"]
__path__: list[str] = []
sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
