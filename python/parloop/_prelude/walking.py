"""np.nditer, which by default visits elements in the order in which they lie in memory."""

from typing import NamedTuple

import numpy as np

from .intrinsics import (
    Value,
    broadcast_shapes,
    check_writable,
    choose,
    element_strides,
    follows_numba,
    item_at,
    kind_of,
    layout_of,
    read_only,
    refuse,
    restride,
)

ACCESS = ("readonly", "readwrite", "writeonly")


class _Elements(NamedTuple):
    arrays: Value  # of one shape, to be visited in C order

    def __len__(self) -> int:
        return int(self.arrays[0].size)

    def __item__(self, k: Value) -> Value:
        index = item_at(np.ndindex(self.arrays[0].shape), k)
        views = tuple(a[(*index, ...)] for a in self.arrays)
        return views if len(views) > 1 else views[0]


def _steps(a: Value, shape: Value) -> Value:
    """The strides of `a` when it is broadcast to the shape. An axis of length 1 has none."""
    own = tuple(choose(a.shape[k] == 1, 0, element_strides(a)[k]) for k in range(a.ndim))
    return (0,) * (len(shape) - a.ndim) + own


def _axes_by_stride(steps: Value) -> Value:
    """From the slowest axis to the fastest. An axis moves only if all the arrays that have a say agree."""
    order = np.arange(len(steps[0]))
    for first in range(len(order) - 2, -1, -1):
        axis, place = order[first], first
        for later in range(first + 1, len(order)):
            heard, agreed = False, True
            for own in steps:
                if own[axis] != 0 and own[order[later]] != 0:
                    heard, agreed = True, agreed and abs(own[order[later]]) > abs(own[axis])
            if not agreed:
                break
            place = later if heard else place
        for k in range(first, place):
            order[k] = order[k + 1]
        order[place] = axis
    return tuple(int(order[k]) for k in range(len(steps[0])))


def _in_memory_order(views: Value, steps: Value) -> Value:
    ndim = views[0].ndim
    falls = tuple(min(own[k] for own in steps) < 0 and max(own[k] for own in steps) <= 0 for k in range(ndim))
    views = tuple(a[tuple(slice(None, None, choose(falls[k], -1, 1)) for k in range(ndim))] for a in views)
    axes = _axes_by_stride(steps) if ndim > 1 else (0,)
    return tuple(
        restride(a, a.dtype, tuple(a.shape[k] for k in axes), tuple(element_strides(a)[k] for k in axes), 0)
        for a in views
    )


def _numbas_order(arrays: Value) -> Value:
    layouts = tuple(layout_of(a) for a in arrays if a.ndim > 1)
    return "F" if layouts.count("F") > layouts.count("C") else "C"


def _access(op_flags: Value, k: Value) -> Value:
    if op_flags is None:
        return "readwrite" if follows_numba() else "readonly"
    own = op_flags if kind_of(op_flags[0]) == "string" else op_flags[k]
    if len(own) != 1 or own[0] not in ACCESS:
        refuse("each operand of np.nditer takes one flag in compiled code: readonly, readwrite or writeonly")
    return own[0]


def _operand(a: Value, shape: Value, access: Value) -> Value:
    view = restride(a, a.dtype, shape, _steps(a, shape), 0)
    if access == "readonly":
        return read_only(view)
    if not follows_numba():
        check_writable(a)
        if a.size != view.size:
            raise ValueError("an operand of np.nditer that is written cannot be broadcast")
    return view


def np_nditer(op: Value, flags: Value = None, op_flags: Value = None, *, order: Value = "K") -> Value:
    if order not in ("C", "F", "K") or not (flags is None or len(flags) == 0 or tuple(flags) == ("zerosize_ok",)):
        refuse("np.nditer takes the order 'C', 'F' or 'K', and no flag but 'zerosize_ok', in compiled code")
    if kind_of(op) == "list":
        refuse("np.nditer takes an array or a tuple of them in compiled code")
    arrays = tuple(np.asarray(x) for x in (op if kind_of(op) == "tuple" else (op,)))
    shape = broadcast_shapes(*(a.shape for a in arrays))
    if 0 in shape and not follows_numba() and (flags is None or len(flags) == 0):
        raise ValueError("Iteration of zero-sized operands is not enabled")
    views = tuple(_operand(arrays[k], shape, _access(op_flags, k)) for k in tuple(range(len(arrays))))
    order = _numbas_order(arrays) if follows_numba() and order == "K" else order
    if order == "K" and len(shape) > 0:
        views = _in_memory_order(views, tuple(_steps(a, shape) for a in arrays))
    return iter(_Elements(tuple(a.T for a in views) if order == "F" else views))
