"""The `axis` argument, constant or not."""

import numpy as np

from .._runtime.threads import pndindex
from .intrinsics import Value, is_constant, kind_of, peek, permute, refuse, reject, result_type, stretch


def as_tuple(x: Value) -> Value:
    return (x,) if kind_of(x) == "scalar" else tuple(x)


def constant(value: Value, name: Value) -> Value:
    """An option that decides the type of the result."""
    if not is_constant(value):
        refuse(name, " must be a constant: write it as a literal or a global")
    return value


def checked_axis(axis: Value, ndim: Value) -> Value:
    if kind_of(axis) != "scalar" or result_type(axis).kind not in ("i", "u"):
        reject("an axis must be an integer, not ", axis)
    if not -ndim <= int(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return int(axis) % ndim


def with_axis(axis: Value, ndim: Value, action: Value) -> Value:
    """Calls `action` with the axis as a constant from 0. One known only at run time gets a branch for each value."""
    axis = checked_axis(axis, ndim)
    for k in range(ndim - 1):
        if axis == k:
            return action(k)
    return action(ndim - 1)


def with_axes(axes: Value, ndim: Value, action: Value, known: Value = ()) -> Value:
    """The same for None, one axis or several; `action` gets a tuple."""
    if axes is None:
        return action(tuple(range(ndim)))
    rest = as_tuple(axes)
    if len(rest) == 0:
        return action(known)

    def with_next(k: Value) -> Value:
        if k in known:
            raise ValueError("duplicate value in 'axis'")
        return with_axes(rest[1:], ndim, action, (*known, k))

    return with_axis(rest[0], ndim, with_next)


def other_axes(axes: Value, ndim: Value) -> Value:
    return tuple(k for k in range(ndim) if k not in axes)


def axis_last(a: Value, axis: Value) -> Value:
    return with_axis(axis, a.ndim, lambda k: permute(a, (*other_axes((k,), a.ndim), k)))


def replaced(items: Value, k: Value, item: Value) -> Value:
    return (*items[:k], item, *items[k + 1 :])


def along(a: Value, k: Value, item: Value) -> Value:
    """`a` subscripted on the constant axis `k` alone."""
    return a[(*(slice(None),) * k, item)]


def for_each_index(shape: Value, action: Value) -> None:
    """In parallel, unless there is just the empty index."""
    if len(shape) == 0:
        action(())
    else:
        for index in pndindex(shape):
            action(index)


def broadcast_peek(a: Value, index: Value) -> Value:
    if kind_of(a) == "scalar":
        return a
    return peek(a, tuple(stretch(index[len(index) - a.ndim + k], a.shape[k]) for k in range(a.ndim)))


def unboxed(a: Value) -> Value:
    """NumPy's functions give a scalar where an array would have no axes."""
    return a[()] if kind_of(a) == "array" and a.ndim == 0 else a
