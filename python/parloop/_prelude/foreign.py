"""Calls of C functions: through ctypes, cffi or Numba's WrapperAddressProtocol, and those of scipy.special."""

import ctypes
import importlib
import re
import sys
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .intrinsics import (
    Static,
    Value,
    bound,
    call_c,
    call_math,
    class_of,
    convert,
    elementwise,
    follows_numba,
    is_weak,
    kind_of,
    peek,
    present,
    reject,
    restride,
    result_type,
)
from .operators import as_dtype, kind
from .structs import Struct

POINTER = "pointer"
# A function's result and parameters. Each is a dtype or POINTER, and the result may be None.
Types = tuple[object, tuple[object, ...]]
_C_NAMES = {"int": "i", "long": "l", "Py_ssize_t": "l", "long long": "q", "short": "h", "double": "d", "float": "f"}
_C_NAMES |= {f"unsigned {name}": code.upper() for name, code in _C_NAMES.items() if code in "ilqh"}
_C_NAMES |= {"size_t": "L", "_Bool": "?", "signed char": "b", "unsigned char": "B"}


def _from_ctypes(kind: Any, is_parameter: bool = True) -> object:
    if kind is None:
        return None
    if issubclass(kind, ctypes._Pointer | ctypes.c_void_p) or (kind is ctypes.c_char_p and is_parameter):
        return POINTER
    if getattr(kind, "_type_", None) not in tuple("?bBhHiIlLqQfd"):
        raise UnsupportedError(f"a C function can take and return numbers and pointers, but not {kind.__name__}")
    return np.dtype(kind)


def _from_name(name: str) -> object:
    if name == "void" or name.endswith("*"):
        return None if name == "void" else POINTER
    if name not in _C_NAMES and not re.fullmatch(r"u?int(8|16|32|64)_t", name):
        raise UnsupportedError(f"a C function can take and return numbers and pointers, but not {name}")
    return np.dtype(_C_NAMES.get(name, name.removesuffix("_t")))


def from_type(kind: Any) -> object:
    """For one of Numba's type objects, or ours."""
    name = str(kind)
    if name in ("none", "void") or name.endswith("*"):
        return POINTER if name.endswith("*") else None
    if not re.fullmatch(r"bool|u?int\d+|float(32|64)", name):
        raise UnsupportedError(f"a C function can take and return numbers and pointers, but not {name}")
    return np.dtype(name)


def _of_ctypes(function: Any) -> tuple[int, Types]:
    if function.argtypes is None or function.errcheck or function._flags_ & ctypes._FUNCFLAG_PYTHONAPI:  # type: ignore[attr-defined]
        raise UnsupportedError("a ctypes function must have argtypes, and neither errcheck nor a need for the GIL")
    types = _from_ctypes(function.restype, False), tuple(map(_from_ctypes, function.argtypes))
    return ctypes.cast(function, ctypes.c_void_p).value or 0, types


def _of_cffi(function: Any) -> tuple[int, Types]:
    ffi = importlib.import_module("_cffi_backend").FFI()
    pointer = function if isinstance(function, ffi.CData) else ffi.addressof(function.__self__, function.__name__)
    described = ffi.typeof(pointer)
    if described.ellipsis:
        raise UnsupportedError("a C function with a variable number of arguments is not supported")
    types = _from_name(described.result.cname), tuple(_from_name(kind.cname) for kind in described.args)
    return int(ffi.cast("uintptr_t", pointer)), types


def cython_function(capsule: object) -> tuple[str, int]:
    """Its C signature and its address."""
    api = ctypes.PyDLL(None)
    api.PyCapsule_GetName.argtypes, api.PyCapsule_GetName.restype = [ctypes.py_object], ctypes.c_char_p
    api.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    text = api.PyCapsule_GetName(capsule)
    return text.decode(), api.PyCapsule_GetPointer(capsule, text)


def _of_scipy(name: str) -> tuple[int, Types] | None:
    """Of the versions of a special function, the one with the most doubles among those that take real numbers."""
    found = []
    for key, capsule in importlib.import_module("scipy.special.cython_special").__pyx_capi__.items():
        if re.fullmatch(rf"(__pyx_fuse_[0-9_]*\d)?{name}", key):
            text, address = cython_function(capsule)
            if match := re.fullmatch(r"double \(((?:(?:double|long|Py_ssize_t), )+)int __pyx_skip_dispatch\)", text):
                found.append((match[1].count("double"), match[1].split(", ")[:-1], address))
    if not found:
        return None
    _, parameters, address = max(found)
    return address, (np.dtype("d"), tuple(map(_from_name, parameters)))


def _is_special(x: Any, module: str) -> bool:
    return getattr(sys.modules.get(module), getattr(x, "__name__", ""), None) is x


@Static
def _c_function(_: object, x: Any) -> object:
    """How to call it, an array that holds its address, and its types; or None. An address would spoil the cache."""
    modules = {type(x).__module__, type(getattr(x, "__self__", None)).__module__}
    found: tuple[int, Types] | None = None
    how = "plain"
    if getattr(x, "__name__", None) == "from_buffer" and modules & {"_cffi_backend", "cffi.api"}:
        return "buffer", None, None, None
    if isinstance(x, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        found = _of_ctypes(x)
    elif "_cffi_backend" in modules:
        found = _of_cffi(x)
    elif hasattr(x, "__wrapper_address__"):
        signature = x.signature()
        found = x.__wrapper_address__(), (from_type(signature.return_type), tuple(map(from_type, signature.args)))
    elif _is_special(x, "scipy.special.cython_special") or (
        isinstance(x, np.ufunc) and _is_special(x, "scipy.special")
    ):
        found, how = _of_scipy(x.__name__), "ufunc" if isinstance(x, np.ufunc) else "special"
    return found and (how, np.array([found[0]], np.uint64), *found[1])


class Address(Struct):
    """`a.ctypes`, and the pointers that it gives. It serves only as an argument of a C function."""

    _title = "address of an array"
    array: Value

    def get_data(self) -> Value:
        return self

    def __add__(self, count: Value) -> Value:
        return Address(restride(self.array, np.uint8, (self.array.nbytes - count,), None, count))

    def data_as(self, _: Value) -> Value:
        return self


def get_array_ctypes(a: Value) -> Value:
    return Address(a)


def _argument(x: Value, wanted: Value) -> Value:
    if kind_of(wanted) == "string":
        if x is None:
            return np.uint64(0)
        if kind_of(x) == "bytes object":
            return (x + bytes(1)).codes
        if class_of(x) is Address or kind_of(x) == "array":
            return x.array if class_of(x) is Address else x
        wanted = np.uint64
    x = present(x)
    if kind_of(x) != "scalar" or kind(x) == "c" or (kind(x) == "f" and wanted.kind != "f" and not follows_numba()):
        reject("this C function needs ", wanted, " here, not ", x)
    return convert(x, wanted) if wanted.kind == "f" else convert(convert(x, wanted), np.int64)


def _arguments(parameters: Value, given: Value) -> Value:
    if len(given) != len(parameters):
        reject("this C function is given the wrong number of arguments")
    return tuple(_argument(given[k], parameters[k]) for k in tuple(range(len(given))))


def _call(found: Value, *given: Value) -> Value:
    _, address, result, parameters = found
    arguments = _arguments(parameters, given)
    if result is None:
        return call_c(None, peek(address, (0,)), *arguments)
    result = np.dtype(np.uint64) if kind_of(result) == "string" else result
    value = call_c(np.uint8 if result.kind == "b" else result, peek(address, (0,)), *arguments)
    if follows_numba():
        return convert(value, result)
    return value.item() if result.kind != "b" else convert(value, bool)


def _call_special(found: Value, *given: Value) -> Value:
    return convert(call_math(np.float64, peek(found[1], (0,)), *_arguments(found[3], given), 0), float)


def _apply_special(found: Value, *given: Value) -> Value:
    operands = tuple(x if kind_of(x) == "scalar" else np.asarray(x) for x in given)
    dtype = np.float64 if is_weak(result_type(*operands)) else result_type(np.float32, *operands)
    return elementwise(lambda *values: convert(_call_special(found, *values), dtype), *operands)


def foreign_function(x: Value) -> Value:
    """What compiled code calls for `x`, if that is a C function. Otherwise None."""
    found = _c_function(x)
    if found is None or found[0] == "buffer":
        return None if found is None else get_array_ctypes
    return bound(_call if found[0] == "plain" else _call_special if found[0] == "special" else _apply_special, found)


def carray(pointer: Value, shape: Value, dtype: Value = None) -> Value:
    """In a cfunc, a pointer is an array without an end."""
    pointer = pointer.array if class_of(pointer) is Address else pointer
    if kind_of(pointer) != "array":
        reject("carray() takes a pointer that a cfunc was given, or an array's, not ", pointer)
    shape = (shape,) if kind_of(shape) == "scalar" else shape
    return restride(pointer, pointer.dtype if dtype is None else as_dtype(dtype), shape, None, 0)


def farray(pointer: Value, shape: Value, dtype: Value = None) -> Value:
    return carray(pointer, shape if kind_of(shape) == "scalar" else shape[::-1], dtype).T
