"""A function to compile, as the front end knows it."""

import types
from collections.abc import Callable
from typing import Any

from .._runtime import codes
from . import source


class Definition:
    """A function to compile, with its options as bits from codes.py.

    Compiled code can call any object whose `_parloop_definition` attribute is a Definition.
    """

    def __init__(
        self,
        function: types.FunctionType,
        options: int = 0,
        local_types: dict[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        self.function = function
        self.options = options
        self.local_types = local_types or {}
        self.name = name or function.__name__
        self.original: object = function
        self.rewrite: Callable[[source.Tree], source.Tree] | None = None
        self.is_pasted = False  # as by Numba's inline="always": its callers ignore its signatures
        self.names: dict[str, object] = {}  # extra globals, for the code that `rewrite` adds
        self.snapshot: dict[tuple[object, str], object] = {}  # see snapshot.py
        if options & codes.DECORATED:
            source.keep_lines(function)


def defaults_of(function: types.FunctionType) -> dict[str, object]:
    code, values = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
    return dict(zip(names, values, strict=True)) | (function.__kwdefaults__ or {})
