"""What needs a value's type as a type object: explicit signatures, overloads and typed lists."""

from collections.abc import Callable
from typing import TypeVar

from .intrinsics import (
    OnHost,
    Value,
    class_of,
    convert,
    declare_items,
    element_strides,
    host_value,
    is_textual,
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
