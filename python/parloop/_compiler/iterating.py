"""What Python gets when compiled code gives it a generator. extension/generator.c runs it."""

from typing import Any, NoReturn

from .. import _engine
from .adapting import Adapted


class Generator(_engine.Generator):
    """Only a generator that takes no notice of what it is sent or thrown is compiled in this way."""

    def send(self, value: object) -> Any:
        if value is not None and self._is_fresh():
            raise TypeError("can't send non-None value to a just-started generator")
        return next(self)

    def throw(self, error: Any, value: object = None, traceback: object = None) -> NoReturn:
        self.close()
        raise error if value is None else value if isinstance(value, BaseException) else error(value)

    def __repr__(self) -> str:
        return f"<compiled generator at {id(self):#x}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle a generator")


def _has_shared_list(value: object) -> bool:
    """Numba copies a plain list, but shares a typed one with Python."""
    if type(value) is list or isinstance(value, tuple):
        return any(map(_has_shared_list, value))
    return hasattr(value, "append")


def obstacle(arguments: object, lists: int, adapted: Adapted | None, on_device: bool, is_live: bool) -> str | None:
    """Why a call cannot stay open: it has copies of what Python may change between two items."""
    if on_device:
        return "a generator that Python holds cannot use arrays on a device"
    has_copies = any(update for _, _, update in (adapted or {}).values())
    if has_copies or (lists and (is_live or _has_shared_list(arguments))):
        return "a generator that Python holds would work on a copy of a container or an object: give it arrays"
    return None
