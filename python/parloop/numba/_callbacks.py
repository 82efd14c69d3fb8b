"""`cfunc`: a compiled function that C code can call. The call passes through ctypes, and so takes the GIL."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._compiler.decorators import njit
from .._prelude import foreign
from .._typing.signatures import CPointer, Type, none, parse, voidptr

_ENDLESS = 1 << 40  # bytes


def _c_type(kind: Type | None) -> Any:
    if isinstance(kind, CPointer):
        return ctypes.c_void_p if kind == voidptr else ctypes.POINTER(_c_type(kind.element))
    return None if kind in (None, none) else np.ctypeslib.as_ctypes_type(foreign.from_type(kind))  # type: ignore[call-overload]


def _array_at(pointer: Any, dtype: Any) -> np.ndarray[Any, Any]:
    address = ctypes.cast(pointer, ctypes.c_void_p).value
    if not address:
        return np.empty(0, dtype)
    return np.frombuffer(memoryview((ctypes.c_char * _ENDLESS).from_address(address)), dtype)


class CFunc:
    def __init__(self, function: Callable[..., Any], signature: Any, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self._signature = parse(signature)
        kinds = self._signature.arguments
        declared = (self._signature.result or none)(*(k.element[:] if isinstance(k, CPointer) else k for k in kinds))
        self._compiled = njit(declared, **options | {"target": "cpu"}, _numba_rules=True)(function)
        self._parloop_definition = self._compiled._parloop_definition
        self.ctypes = ctypes.CFUNCTYPE(_c_type(self._signature.result), *map(_c_type, kinds))(self)
        self.address = ctypes.cast(self.ctypes, ctypes.c_void_p).value
        self._compiled.explain(*(np.empty(0, k.element.dtype) if isinstance(k, CPointer) else k.sample for k in kinds))

    def __call__(self, *given: Any) -> Any:
        result = self._compiled(
            *(
                _array_at(x, kind.element.dtype) if isinstance(kind, CPointer) and not isinstance(x, np.ndarray) else x
                for x, kind in zip(given, self._signature.arguments, strict=True)
            )
        )
        return result.item() if isinstance(result, np.generic) else result


def cfunc(sig: Any, **options: Any) -> Callable[[Callable[..., Any]], CFunc]:
    """Compiles a function for one C signature. Its `address` and `ctypes` are for C code and for SciPy."""
    return lambda function: CFunc(function, sig, options)


def carray(pointer: Any, shape: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """The array in C order at a pointer."""
    flat = pointer if isinstance(pointer, np.ndarray) else _array_at(pointer, dtype or pointer._type_)
    return np.reshape(flat.view(dtype or flat.dtype)[: np.prod(shape)], shape)


def farray(pointer: Any, shape: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """The array in Fortran order at a pointer."""
    return carray(pointer, np.flip(shape), dtype).T


vars(carray)["_parloop_stand_in"], vars(farray)["_parloop_stand_in"] = foreign.carray, foreign.farray
