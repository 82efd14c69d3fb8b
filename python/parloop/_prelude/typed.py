"""What needs a value's type as a type object: explicit signatures, overloads and typed lists."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._errors import LiteralNeeded
from .._runtime import codes
from .intrinsics import (
    OnHost,
    Static,
    Value,
    class_of,
    convert,
    declare_items,
    element_strides,
    fields_of,
    host_value,
    is_constant,
    is_struct,
    is_textual,
    is_weak,
    kind_of,
    layout_of,
    prelude,
    present,
    sample_item,
)

RANKS = tuple(str(rank) for rank in range(33))


def _spell(question: Value, x: Value) -> Value:
    """Tells a `Question` the type of `x`, word by word."""
    question = host_value(question, "string" if is_textual(x) else kind_of(x))
    if kind_of(x) == "scalar":
        return host_value(question, x.dtype.name)
    if kind_of(x) == "array":
        return host_value(host_value(host_value(question, x.dtype.name), RANKS[x.ndim]), layout_of(x))
    if kind_of(x) == "list":
        return _spell(question, sample_item(x))
    if kind_of(x) == "tuple":
        for item in x:
            question = _spell(question, item)
        return host_value(question, "end")
    return question


def ask(question: Value, values: Value) -> Value:
    return host_value(_spell(question, values), "answer")


class Description:
    """The words that describe a call of an overloaded function, so far. _typing/descriptions.py reads them."""

    def __init__(self, choose: Callable[[tuple[object, ...]], object], words: tuple[object, ...] = ()) -> None:
        self.choose, self.words = choose, words


class Constant:
    """An argument that is known by its identity, so that compiled code has its value as a constant."""

    _parloop_kind = codes.OTHER

    def __init__(self, value: object) -> None:
        self.value = value


ABSENT = Constant(None)  # a keyword that a call does not give


@Static
def _add(_: object, description: Description, *words: object) -> Description:
    return Description(description.choose, description.words + words)


@Static
def _chosen(_: object, description: Description) -> object:
    return description.choose(description.words)


def _describe_struct(description: Value, x: Value) -> Value:
    if prelude.is_wrapped_value(x):
        if kind_of(x.data) != "array":
            return _add(description, "scalar", x.dtype)
        return _add(description, "array", x.dtype, x.ndim, layout_of(x.data))
    if kind_of(x) == "dict" and kind_of(fields_of(x)[0]) == "list":
        keys = describe_for_overload(_add(description, "dict"), sample_item(x.key_list))
        return describe_for_overload(keys, sample_item(x.value_list))
    if kind_of(x) == "set":
        return describe_for_overload(_add(description, "set"), sample_item(x.key_list))
    return _add(description, "instance")


def describe_for_overload(description: Value, x: Value) -> Value:
    kind = kind_of(x)
    if kind == "string" and is_constant(x):
        return _add(description, "constant string", x)
    if is_textual(x):
        return _add(description, "string")
    if is_struct(x):
        return _describe_struct(description, x)
    if kind == "scalar" and is_constant(x) and is_weak(x) and x.dtype.kind in ("b", "i"):
        return _add(description, "constant bool" if x.dtype.kind == "b" else "constant int", int(x))
    if kind == "scalar":
        return _add(description, kind, x.dtype)
    if kind == "array":
        return _add(description, kind, x.dtype, x.ndim, layout_of(x))
    if kind == "dtype" or kind == "object":
        return _add(description, kind, x)
    if kind == "slice":
        return _add(description, kind, int(x.step is not None))
    if kind == "list" or kind == "optional":
        return describe_for_overload(_add(description, kind), sample_item(x) if kind == "list" else fields_of(x)[0])
    if kind != "tuple":
        return _add(description, kind)
    description = _add(description, kind, class_of(x), len(x))
    for k in tuple(range(len(x))):
        description = describe_for_overload(description, x[k])
    return description


def choose_overload(description: Value, positional: Value, named: Value) -> Value:
    description = _add(description, len(positional))
    for k in tuple(range(len(positional))):
        description = describe_for_overload(description, positional[k])
    for k in tuple(range(len(named))):
        given = kind_of(named[k]) != "object" or named[k] is not ABSENT
        description = describe_for_overload(_add(description, 1), named[k]) if given else _add(description, 0)
    return _chosen(description)


@Static
def _demand_literal(_: object) -> None:
    raise LiteralNeeded("literally() needs a constant, or an integer or a string that the caller passed in")


def literally(x: Value) -> Value:
    """If `x` is an argument, numba/_served.py calls again with a Constant in its place."""
    if not is_constant(x):
        _demand_literal()
    return x


@Static
def _is_constant_object(_: object, value: Any) -> bool:
    return isinstance(value, Constant)


def revealed(x: Value) -> Value:
    return host_value(x, "value") if kind_of(x) == "object" and _is_constant_object(x) else x


def _check_contiguous(a: Value) -> None:
    expected = 1
    for k in range(a.ndim):
        if a.size and a.shape[-1 - k] != 1 and element_strides(a)[-1 - k] != expected:
            raise TypeError("No matching definition: the signature asks for a contiguous array")
        expected *= a.shape[-1 - k]


def _cast(x: Value, plan: Value) -> Value:
    """Follows one of the plans that _typing/matching.py makes."""
    if plan is None:
        return x
    if kind_of(plan) == "dtype":
        return convert(x, plan)
    if kind_of(plan) == "tuple":
        items = tuple(_cast(x[k], plan[k]) for k in tuple(range(len(plan))))
        return items if class_of(x) is None else class_of(x)(*items)
    _check_contiguous(x if plan == "C" else x.T)
    return x


def conform(question: Value, values: Value) -> Value:
    """The values as the best signature has them, and the question to ask about the result."""
    required = host_value(question, "required")
    values = tuple(present(values[k]) if required[k] else values[k] for k in tuple(range(len(values))))
    plan, next_question = ask(question, values)
    return _cast(values, plan), next_question


def typed_list(iterable: Value = ()) -> Value:
    return list(iterable)


def empty_list(item_type: Value, allocated: Value = 0) -> Value:
    items: list[Value] = []
    declare(items, item_type)
    return items


def declare(items: Value, item_type: Value) -> None:
    """Makes a list cast its numbers to a type. Other types are left to inference."""
    sample = convert(0, item_type) if kind_of(item_type) == "dtype" else host_value(item_type, "sample")
    if sample is not None:
        declare_items(items, sample)


def typed_dict(items: Value = ()) -> Value:
    return dict(items)


def empty_dict(key_type: Value, value_type: Value, n_keys: Value = 0) -> Value:
    return prelude.empty_typed_dict(key_type, value_type)


def asking_python(function: Callable[..., int]) -> Callable[..., int]:
    """A stand-in that has Python run a function of integers."""
    routine = OnHost(function)

    def asked(*values: Value) -> Value:
        return prelude.asked_number(routine(*values), int)

    return asked


T = TypeVar("T")


def unchanged(x: T) -> T:
    # Pickles name this function where it stands, as `literal_unroll`: see _stored.py before moving it.
    return x
