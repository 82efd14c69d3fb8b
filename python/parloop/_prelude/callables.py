"""Functions that are made from others, and single functions of modules that have no more in compiled code."""

import collections
import dataclasses
import functools
import operator
import sys
import time
import types
import warnings
from typing import Any

from .._compiler.adapting import Scratch
from .asking import asked_number
from .fixed_dicts import dict_display, keyword_dict
from .intrinsics import (
    OnHost,
    Static,
    Value,
    attribute,
    bound,
    class_of,
    host_value,
    keep_internal,
    kind_of,
    perform,
    present,
    refuse,
    sample_item,
)
from .operators import cannot_change
from .structs import Struct, has


def _overridden(old: Value, new: Value) -> Value:
    """`old | new`, for tuples of names and values."""
    return keyword_dict(*(item for item in old if item[0] not in tuple(name for name, _ in new)), *new)


def _call_with(function: Value, fixed: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return function(*arguments, **_overridden(fixed.items(), keywords.items()))


def functools_partial(function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    if len(keywords):
        function = bound(bound(_call_with, function), keywords)
    for argument in arguments:
        function = bound(function, argument)
    return function


def _unchanged(x: Value) -> Value:
    return x


def functools_wraps(wrapped: Value) -> Value:
    return _unchanged


class Cached(Struct):
    """A function with a table of its results. The one that was used last comes last."""

    _title = "cached function"
    results: Value
    function: Value
    most: Value

    def __call__(self, *arguments: Value) -> Value:
        if arguments in self.results:
            if self.most is not None:
                self.results.move_to_end(arguments)
            return self.results[arguments]
        result = self.results[arguments] = self.function(*arguments)
        if self.most is not None and len(self.results) > self.most:
            self.results.popitem(False)
        return result

    def cache_clear(self) -> None:
        self.results.clear()


def _cached(most: Value, function: Value) -> Value:
    return Cached(collections.OrderedDict(), function, most)


def functools_cache(user_function: Value, /) -> Value:
    return _cached(None, user_function)


def functools_lru_cache(maxsize: Value = 128) -> Value:
    return _cached(128, maxsize) if kind_of(maxsize) in ("function", "object") else bound(_cached, maxsize)


def _call_cached_global(wrapper: Value, *arguments: Value) -> Value:
    """Its table lasts for one call from Python, so a result must have no identity that could be missed."""
    results, most = _table_for(wrapper)
    keep_internal(results.key_list)
    keep_internal(results.value_list)
    result = Cached(results, host_value(wrapper, "__wrapped__", True), most)(*arguments)
    if not cannot_change(result):
        refuse("a cached function that returns ", result, " must be called outside compiled code")
    return result


@Static
def _table_for(_: object, wrapper: Any) -> tuple[object, int | None]:
    settings = wrapper.cache_parameters()
    return Scratch(), 0 if settings["typed"] else settings["maxsize"]


class Compared(Struct):
    _title = "result of cmp_to_key()"
    value: Value
    compare: Value

    def __lt__(self, other: Value) -> Value:
        return self.compare(self.value, other.value) < 0

    def __gt__(self, other: Value) -> Value:
        return self.compare(self.value, other.value) > 0

    def __eq__(self, other: Value) -> Value:
        return self.compare(self.value, other.value) == 0


def _compared(compare: Value, value: Value) -> Value:
    return Compared(value, compare)


def functools_cmp_to_key(mycmp: Value) -> Value:
    return bound(_compared, mycmp)


@Static
def _name_in(_: object, holder: Any) -> str:
    return str(holder.__name__)


@Static
def _holder_of(_: object, name: str) -> object:
    """A constant that stays one when it is stored, as a string does not."""
    return _named(name)


@functools.cache
def _named(name: str) -> type:
    return type(name, (), {})


def _call_method(holder: Value, arguments: Value, x: Value, /, *more: Value, **keywords: Value) -> Value:
    return attribute(x, _name_in(holder))(*arguments, *more, **keywords)


def operator_methodcaller(name: Value, /, *arguments: Value) -> Value:
    return bound(bound(_call_method, _holder_of(name)), arguments)


def _make(kind: Value, items: Value) -> Value:
    return kind(*items)


@Static
def is_class(_: object, x: object) -> bool:
    return isinstance(x, type)


@Static
def _origin_of(_: object, x: Any) -> tuple[object, ...]:
    """What made a callable object, and from which constants."""
    if isinstance(x, types.MethodDescriptorType | types.WrapperDescriptorType):
        return "call", operator.methodcaller, (x.__name__,)
    if type(x) in (operator.itemgetter, operator.attrgetter, operator.methodcaller) and x.__reduce__()[0] is type(x):
        return "call", *x.__reduce__()
    if getattr(x, "__name__", None) == "_make" and hasattr(getattr(x, "__self__", None), "_fields"):
        return "call", bound, (_make, x.__self__)
    if x is getattr(sys.modules.get("ctypes"), "POINTER", None):  # pointers have no types here
        return "call", _unchanged, (_unchanged,)
    if type(x) is functools.partial:
        return "partial", tuple(x.keywords)
    return ("cached",) if type(x).__name__ == "_lru_cache_wrapper" else ("other",)


def callable_like(x: Value) -> Value:
    """What a call of an object from Python runs, if that was made by one of the functions here. Otherwise None."""
    origin = _origin_of(x)
    if origin[0] == "call":
        return origin[1](*origin[2])
    if origin[0] == "partial":
        keywords = keyword_dict(*((name, host_value(x, "keywords", True)[name]) for name in origin[1]))
        return functools_partial(host_value(x, "func", True), *host_value(x, "args", True), **keywords)
    return bound(_call_cached_global, x) if origin[0] == "cached" else None


def shallow_copy(x: Value) -> Value:
    if x is None or cannot_change(x):
        return x
    x = present(x)
    if has(x, "__copied__"):
        return x.__copy__() if has(x, "__copy__") else x.__copied__()
    return x if kind_of(x) == "tuple" else x.copy("K") if kind_of(x) == "array" else x.copy()


def deep_copy(x: Value) -> Value:
    if kind_of(x) != "array" and not cannot_change(sample_item(x) if kind_of(x) == "list" else x):
        refuse("compiled code cannot make a deep copy of ", x, ": copy each level, as [row[:] for row in rows] does")
    return shallow_copy(x)


@Static
def _field_names(_: object, kind: Any, only_given: int) -> tuple[str, ...] | None:
    owner = getattr(kind, "python_class", None)
    if not dataclasses.is_dataclass(owner):
        return None
    return tuple(field.name for field in dataclasses.fields(owner) if field.init or not only_given)


def _fields(x: Value, only_given: Value) -> Value:
    names = _field_names(class_of(x), only_given)
    if names is None:
        refuse("an instance of a dataclass is needed here, not ", x)
    return tuple((name, attribute(x, name)) for name in names)


def replaced_fields(x: Value, /, **changes: Value) -> Value:
    return type(x)(**_overridden(_fields(x, True), changes.items()))


def _plain_fields(x: Value) -> Value:
    for _, value in _fields(x, False):
        if not cannot_change(value):
            refuse("compiled code cannot make a deep copy of ", value, ": read the fields one by one")
    return _fields(x, False)


def field_values(x: Value) -> Value:
    return tuple(value for _, value in _plain_fields(x))


def fields_by_name(x: Value) -> Value:
    return dict_display(*_plain_fields(x))


@OnHost
def _warn(message: Any, category: Any) -> None:
    warnings.warn(message, category, stacklevel=3)


def issue_warning(message: Value, category: Value = None, stacklevel: Value = 1) -> None:
    perform(_warn(message, category))


@OnHost
def _clock(name: str) -> object:
    return getattr(time, name)()


def read_time() -> Value:
    return asked_number(_clock("time"), float)


def read_perf_counter() -> Value:
    return asked_number(_clock("perf_counter"), float)


def read_monotonic() -> Value:
    return asked_number(_clock("monotonic"), float)


def read_process_time() -> Value:
    return asked_number(_clock("process_time"), float)
