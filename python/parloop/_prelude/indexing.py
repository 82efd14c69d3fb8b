"""Subscripts with masks and index arrays."""

import math

import numpy as np

from .._threads import pndindex, prange
from .intrinsics import (
    Value,
    allocate,
    broadcast_shapes,
    checked_convert,
    checked_index,
    in_parallel_loop,
    kind_of,
    peek,
    poke,
    reject,
    stretch,
    tabulate,
)
from .operators import kind
from .shapes import unravel

SCAN_CHUNK = 4096


def np_flatnonzero(a: Value) -> Value:
    """Counts the hits in each chunk, sums the counts in order, then lets each chunk write its own."""
    a = np.asarray(a)
    flags = (a if kind(a) == "b" else np.asarray(a != 0)).ravel()
    n = flags.size
    chunk = max(n, 1) if in_parallel_loop() else SCAN_CHUNK
    starts = allocate(((n + chunk - 1) // chunk,), np.int64, False)
    for c in prange(starts.size):
        hits = 0
        for k in prange(c * chunk, min(c * chunk + chunk, n)):
            hits += int(peek(flags, (k,)))
        poke(starts, (c,), hits)
    total = 0
    for c in range(starts.size):
        hits = int(peek(starts, (c,)))
        poke(starts, (c,), total)
        total += hits
    positions = allocate((total,), np.int64, False)
    for c in prange(starts.size):
        at = peek(starts, (c,))
        for k in range(c * chunk, min(c * chunk + chunk, n)):
            if peek(flags, (k,)):
                poke(positions, (at,), k)
                at += 1
    return positions


def np_nonzero(a: Value) -> Value:
    a = np.asarray(a)
    if a.ndim == 0:
        reject("nonzero is not defined for a 0-d array")
    positions = np_flatnonzero(a)
    if a.ndim == 1:
        return (positions,)

    def along(axis: Value) -> Value:
        return tabulate(positions.shape, lambda k: unravel(peek(positions, k), a.shape)[axis])

    return tuple(along(axis) for axis in range(a.ndim))


array_nonzero = np_nonzero


def _as_item(item: Value) -> Value:
    if kind_of(item) in ("tuple", "list", "range"):
        item = np.asarray(item) if kind_of(item) != "tuple" or len(item) else np.empty(0, np.int64)
    if kind_of(item) in ("array", "scalar") and kind(item) in ("f", "c"):
        reject("an index must hold integers or booleans, not ", item)
    return item


def _is_mask(item: Value) -> Value:
    return kind_of(item) == "array" and kind(item) == "b"


def _axes_taken(item: Value) -> Value:
    return item.ndim if _is_mask(item) else 0 if item is None or item is ... else 1


def _expand(a: Value, items: Value) -> Value:
    """One item for each axis of a view of `a`: a whole slice, or integers to look up."""
    spare = a.ndim - sum(_axes_taken(item) for item in items)
    if spare < 0:
        reject("too many indices for ", a)
    basic, lookups, axis = (), (), 0
    for item in items:
        if _is_mask(item):
            if item.shape != a.shape[axis : axis + item.ndim]:
                raise IndexError(f"boolean index of shape {item.shape} did not match indexed array along axis {axis}")
            basic, lookups = basic + (slice(None),) * item.ndim, lookups + np_nonzero(item)
        elif item is ...:
            basic, lookups, axis = (*basic, ...), lookups + (None,) * spare, axis + spare
        elif item is None or kind_of(item) == "slice":
            basic, lookups = (*basic, item), (*lookups, None)
        else:
            basic, lookups = (*basic, slice(None)), (*lookups, item)
        axis += _axes_taken(item)
    view = a[basic]
    return view, lookups + (None,) * (view.ndim - len(lookups))


def broadcast_peek(a: Value, index: Value) -> Value:
    if kind_of(a) == "scalar":
        return a
    return peek(a, tuple(stretch(index[len(index) - a.ndim + k], a.shape[k]) for k in range(a.ndim)))


def _plan(a: Value, items: Value) -> Value:
    """A view, the shape of the selection, and a function from the selection's indices to the view's."""
    items = tuple(_as_item(item) for item in items)
    view, lookups = _expand(a, items)
    looked_up = tuple(k for k in range(view.ndim) if lookups[k] is not None)
    others = tuple(k for k in range(view.ndim) if lookups[k] is None)
    common = broadcast_shapes(*(lookups[k].shape for k in looked_up if kind_of(lookups[k]) == "array"))
    written = tuple(k for k in range(len(items)) if kind_of(items[k]) in ("array", "scalar"))
    at = looked_up[0] if written[-1] - written[0] == len(written) - 1 else 0  # as NumPy places the looked-up axes
    rest = tuple(view.shape[k] for k in others)

    def locate(index: Value) -> Value:
        picked, plain = index[at : at + len(common)], index[:at] + index[at + len(common) :]
        return tuple(
            plain[others.index(k)]
            if k in others
            else checked_index(broadcast_peek(lookups[k], picked), view.shape[k], k)
            for k in range(view.ndim)
        )

    return view, rest[:at] + common + rest[at:], locate


def gather(a: Value, items: Value) -> Value:
    if len(items) == 1 and _is_mask(items[0]) and items[0].ndim == a.ndim:
        _check_mask(a, items[0])
        positions = np_flatnonzero(items[0])
        return tabulate(positions.shape, lambda k: peek(a, unravel(peek(positions, k), a.shape)))
    view, shape, locate = _plan(a, items)
    return tabulate(shape, lambda index: peek(view, locate(index)))


def _check_mask(a: Value, mask: Value) -> None:
    if mask.shape != a.shape[: mask.ndim]:
        raise IndexError(f"boolean index of shape {mask.shape} did not match indexed array of shape {a.shape}")


def _fill_where(a: Value, mask: Value, value: Value) -> None:
    _check_mask(a, mask)
    snapshot = mask.copy()
    for index in pndindex(a.shape):
        if peek(snapshot, index[: mask.ndim]):
            poke(a, index, value)


def scatter(a: Value, items: Value, value: Value) -> None:
    """Stores in order unless all store one value, since of repeated indices the last must win."""
    value = checked_convert(value, a.dtype) if kind_of(value) == "scalar" else np.array(value, a.dtype)
    if len(items) == 1 and _is_mask(items[0]) and items[0].ndim <= a.ndim and kind_of(value) == "scalar":
        _fill_where(a, items[0], value)
        return
    view, shape, locate = _plan(a, tuple(item.copy() if kind_of(item) == "array" else item for item in items))
    extra = max(value.ndim - len(shape), 0)
    if math.prod(value.shape[:extra]) != 1 or broadcast_shapes(value.shape[extra:], shape) != shape:
        raise ValueError(f"shape mismatch: value array of shape {value.shape} could not be broadcast to {shape}")
    source = value[(0,) * extra] if extra else value
    distinct = not any(kind_of(_as_item(item)) == "array" and not _is_mask(_as_item(item)) for item in items)
    if not distinct:  # NumPy stores nothing if any index is out of bounds
        for index in pndindex(shape):
            locate(index)
    for index in pndindex(shape) if distinct or kind_of(value) == "scalar" else np.ndindex(shape):
        poke(view, locate(index), broadcast_peek(source, index))


def other_get_item(x: Value, index: Value) -> Value:
    if kind_of(x) == "list":
        return [x[k] for k in range(*index.indices(len(x)))]
    return reject(x, " cannot be indexed")


def other_set_item(x: Value, index: Value, value: Value) -> None:
    reject("cannot assign to an item of ", x, ": use an array or a list")
