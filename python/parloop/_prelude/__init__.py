"""NumPy, math and the builtins, written in the compiled language itself.

A function stands in for the one that its name spells: `np_sum` for `np.sum`, `linalg_norm` for `np.linalg.norm`,
`array_sum` for the method and `get_array_flat` for the attribute. The front end also calls some by name, for operators.
None of this is ever run by Python. It is inlined, so it fuses with its callers and runs wherever they do.
"""

import builtins
import functools
import importlib
import os
import sys
import types
from typing import Any

import numpy as np

from .._runtime import threads
from . import intrinsics
from .structs import Struct

# Searched in this order.
MODULES = (
    "operators",
    "python",
    "iterators",
    "ufuncs",
    "elementwise",
    "creation",
    "reductions",
    "shapes",
    "products",
    "indexing",
    "grids",
    "dtypes",
    "scans",
    "histograms",
    "scalar_math",
    "lists",
    "wide",
    "ufunc_methods",
    "operator_functions",
    "classes",
    "cmath",
    "heaps",
    "statistics",
    "joining",
    "sorting",
    "linalg",
    "draws",
    "random",
    "python_random",
    "fft",
    "along",
    "rare",
    "derived",
    "walking",
    "structs",
    "exceptions",
    "hashing",
    "dicts",
    "fixed_dicts",
    "tuples",
    "mixed_lists",
    "callables",
    "resuming",
    "binary",
    "sets",
    "deques",
    "asking",
    "texts",
    "instances",
    "iteration_tools",
    "generator_objects",
    "random_states",
    "mixtures",
    "foreign",
    "wrapped",
    "records",
    "times",
    "halves",
    "stencils",
    "typed",
    "intrinsics",
)
# A prefix, the module whose functions it names, and how users write that module.
NAMESPACES = (
    ("np_", "numpy", "np."),
    ("builtin_", "builtins", ""),
    ("math_", "math", "math."),
    ("cmath_", "cmath", "cmath."),
    ("linalg_", "numpy.linalg", "np.linalg."),
    ("random_", "numpy.random", "np.random."),
    ("pyrandom_", "random", "random."),
    ("operator_", "operator", "operator."),
    ("heapq_", "heapq", "heapq."),
    ("bisect_", "bisect", "bisect."),
    ("collections_", "collections", "collections."),
    ("itertools_", "itertools", "itertools."),
    ("functools_", "functools", "functools."),
    ("tricks_", "numpy.lib.stride_tricks", "np.lib.stride_tricks."),
    ("fft_", "numpy.fft", "np.fft."),
    ("polynomial_", "numpy.polynomial.polynomial", "np.polynomial.polynomial."),
    ("polyutils_", "numpy.polynomial.polyutils", "np.polynomial.polyutils."),
    ("threads_", "parloop._runtime.threads", "parloop."),
)
_FUNCTIONS = (types.FunctionType, intrinsics.OnHost, intrinsics.Static, intrinsics.Intrinsic)
_CLASS_METHODS = {("dict", "fromkeys"): "dict_fromkeys", ("chain", "from_iterable"): "chained"}
# Single functions of other modules.
_OTHERS = {
    ("None", "maketrans"): "text_table",
    ("copy", "copy"): "shallow_copy",
    ("copy", "deepcopy"): "deep_copy",
    ("dataclasses", "replace"): "replaced_fields",
    ("dataclasses", "astuple"): "field_values",
    ("dataclasses", "asdict"): "fields_by_name",
    ("_warnings", "warn"): "issue_warning",
    **{("time", name): f"read_{name}" for name in ("time", "perf_counter", "monotonic", "process_time")},
}
_INTRINSICS = {
    id(builtins.len): "len",
    id(builtins.range): "range",
    id(builtins.slice): "slice",
    id(builtins.tuple): "tuple",
    id(np.ndindex): "ndindex",
    id(threads.prange): "prange",
    id(threads.pndindex): "pndindex",
}


def _module(name: str) -> types.ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


@functools.cache
def _text(module: str) -> bytes:
    with open(os.path.join(__path__[0], f"{module}.py"), "rb") as file:
        return file.read()


@functools.cache
def find(name: str) -> Any:
    """A function or a struct's class, or None.

    Reading a module costs far less than importing it, so only those that spell out the name are imported.
    """
    for module in MODULES:
        found = getattr(_module(module), name, None) if name.encode() in _text(module) else None
        if isinstance(found, _FUNCTIONS) or (isinstance(found, type) and issubclass(found, Struct)):
            return found
    return None


def holds(function: types.FunctionType) -> bool:
    return (function.__module__ or "").startswith(__name__)


def display_name(function: types.FunctionType) -> str:
    for prefix, _, written in NAMESPACES:
        if function.__name__.startswith(prefix):
            return written + function.__name__.removeprefix(prefix)
    return function.__name__.removeprefix("array_").removeprefix("list_")


def intrinsic_name(value: Any) -> str | None:
    return value.name if isinstance(value, intrinsics.Intrinsic) else _INTRINSICS.get(id(value))


def is_run_by_host(value: Any) -> bool:
    return isinstance(value, intrinsics.OnHost) or (isinstance(value, type) and issubclass(value, BaseException))


def stand_in(value: Any) -> types.FunctionType | None:
    """Our version of a function of NumPy or the standard library."""
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or (isinstance(value, types.FunctionType) and holds(value)):
        return None
    owner = getattr(value, "__self__", None)
    if isinstance(owner, np.ufunc):
        method = find(f"ufunc_{name}") if owner.signature is None else None
        return method(owner) if method else None
    spellings = [
        prefix + name
        for prefix, module, _ in NAMESPACES
        if module in sys.modules and vars(sys.modules[module]).get(name) is value
    ]
    if isinstance(owner, type) and owner.__module__ in ("builtins", "itertools"):
        spellings += filter(None, [_CLASS_METHODS.get((owner.__name__, name))])
    spellings += filter(None, [_OTHERS.get((str(getattr(value, "__module__", None)), name))])
    function: types.FunctionType | None = find(spellings[0]) if spellings else None
    return function
