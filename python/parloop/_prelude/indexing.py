"""Subscripts with masks and index arrays."""

import math

import numpy as np

from .._runtime.threads import pndindex, prange
from .axes import along, broadcast_peek, checked_axis, replaced, with_axis
from .creation import as_shape
from .grids import grid_item, joined_items
from .intrinsics import (
    Value,
    allocate,
    broadcast_shapes,
    check_writable,
    checked_convert,
    checked_index,
    convert,
    in_parallel_loop,
    is_weak,
    kind_of,
    layout_of,
    mark_selection,
    peek,
    poke,
    prelude,
    primitive,
    refuse,
    reject,
    sample_item,
    tabulate,
)
from .lists import assign_slice, items_in_slice, range_in_slice
from .operators import kind
from .reductions import flat_position
from .shapes import unravel
from .ufunc_rules import deliver

SCAN_CHUNK = 1024


def _compacted(flags: Value, dtype: Value, value: Value) -> Value:
    """`value(k)` for each true flag. Counts the hits in each chunk, sums the counts, then lets each chunk write."""
    n = flags.size
    chunk = max(n, 1) if in_parallel_loop() else SCAN_CHUNK
    chunks = 1 if in_parallel_loop() else (n + chunk - 1) // chunk
    starts = allocate((chunks + 1,), np.int64, True)
    for c in prange(chunks):
        hits = 0
        for k in prange(c * chunk, min(c * chunk + chunk, n)):
            hits += int(peek(flags, (k,)))
        poke(starts, (c + 1,), hits)
    for (c,) in np.ndindex(chunks):
        poke(starts, (c + 1,), peek(starts, (c,)) + peek(starts, (c + 1,)))
    out = allocate((primitive("max", peek(starts, (chunks,)), 0),), dtype, False)
    for c in prange(chunks):
        at, end = peek(starts, (c,)), peek(starts, (c + 1,))
        for k in range(c * chunk, min(c * chunk + chunk, n) if at < end else 0):
            if at < end:  # a miss is overwritten by the next hit, which saves a branch on the flag
                poke(out, (at,), value(k))
            at += int(peek(flags, (k,)))
    return out


def _selected(mask: Value, dtype: Value, element: Value, flat_element: Value) -> Value:
    """`element(index)` wherever the mask is true. Loops over the result may become loops over the mask."""
    flags, source = tabulate(mask.shape, lambda index: peek(mask, index)), tabulate(mask.shape, element)
    out = _compacted(mask if mask.ndim == 1 else mask.ravel(), dtype, flat_element)
    mark_selection(flags, source, out)
    return out


def np_flatnonzero(a: Value) -> Value:
    a = np.asarray(a)
    return _compacted((a if kind(a) == "b" else np.asarray(a != 0)).ravel(), np.int64, lambda k: k)


def np_nonzero(a: Value) -> Value:
    a = np.asarray(a)
    if a.ndim == 0:
        reject("nonzero is not defined for a 0-d array")
    positions = np_flatnonzero(a)
    if a.ndim == 1:
        return (positions,)

    def coordinates(axis: Value) -> Value:
        return tabulate(positions.shape, lambda k: unravel(peek(positions, k), a.shape)[axis])

    return tuple(coordinates(axis) for axis in range(a.ndim))


def np_argwhere(a: Value) -> Value:
    a = np.asarray(a)
    positions = np_flatnonzero(a)
    if a.ndim == 0:
        return allocate((positions.size, 0), np.int64, False)
    return tabulate((positions.size, a.ndim), lambda at: unravel(peek(positions, at[:1]), a.shape)[at[1]])


def _holds_nothing(items: Value) -> Value:
    return len(items) == 0 if kind_of(items) == "tuple" else kind_of(items) == "list" and sample_item(items) is None


def _as_item(item: Value) -> Value:
    if kind_of(item) in ("tuple", "list", "range"):
        item = np.asarray(item) if not _holds_nothing(item) else np.empty(0, np.int64)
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
            if item.ndim == 0:
                refuse("a single boolean as an index adds an axis in NumPy: use an if statement")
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


def _common_shape(shapes: Value) -> Value:
    """Broadcasting, with the exception that indexing raises."""
    for first in range(len(shapes)):
        for other in shapes[:first]:
            for k in range(1, min(len(other), len(shapes[first])) + 1):
                if (other[-k] != shapes[first][-k]) & (other[-k] != 1) & (shapes[first][-k] != 1):
                    raise IndexError(f"shape mismatch: indexing arrays of shapes {shapes} cannot be broadcast together")
    return broadcast_shapes(*shapes)


def _check_lookups(view: Value, lookups: Value) -> None:
    for k in range(view.ndim):
        if kind_of(lookups[k]) == "array":
            for index in pndindex(lookups[k].shape):
                checked_index(peek(lookups[k], index), view.shape[k], k)


def _plan(a: Value, items: Value, check_first: Value = False) -> Value:
    """A view, the shape of the selection, and a function from the selection's indices to the view's."""
    items = tuple(_as_item(item) for item in items)
    view, lookups = _expand(a, items)
    looked_up = tuple(k for k in range(view.ndim) if lookups[k] is not None)
    others = tuple(k for k in range(view.ndim) if lookups[k] is None)
    common = _common_shape(tuple(lookups[k].shape for k in looked_up if kind_of(lookups[k]) == "array"))
    written = tuple(k for k in range(len(items)) if kind_of(items[k]) in ("array", "scalar"))
    at = looked_up[0] if written[-1] - written[0] == len(written) - 1 else 0  # as NumPy places the looked-up axes
    rest = tuple(view.shape[k] for k in others)
    for k in looked_up:
        if kind_of(lookups[k]) == "scalar":
            checked_index(lookups[k], view.shape[k], k)
    if (check_first or 0 in rest) and 0 not in common:  # an empty selection would look at no index
        _check_lookups(view, lookups)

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
    if len(items) == 1 and _is_mask(items[0]) and items[0].ndim == a.ndim > 0:
        _check_mask(a, items[0])
        flat = a.ravel() if a.ndim > 1 and layout_of(a) == "C" else a
        return _selected(items[0], a.dtype, lambda index: peek(a, index), lambda k: peek(flat, unravel(k, flat.shape)))
    view, shape, locate = _plan(a, items)
    return tabulate(shape, lambda index: peek(view, locate(index)))


def _check_mask(a: Value, mask: Value) -> None:
    if mask.shape != a.shape[: mask.ndim]:
        raise IndexError(f"boolean index of shape {mask.shape} did not match indexed array of shape {a.shape}")


def _fill_where(a: Value, mask: Value, value: Value) -> None:
    _check_mask(a, mask)
    snapshot = mask.copy()
    for index in pndindex(mask.shape + a.shape[mask.ndim :]):
        if peek(snapshot, index[: mask.ndim]):
            poke(a, index, value)


def _assign_where(a: Value, mask: Value, values: Value) -> None:
    _check_mask(a, mask)

    def coordinates(axis: Value) -> Value:
        return _selected(mask, np.int64, lambda index: index[axis], lambda k: unravel(k, mask.shape)[axis])

    places = tuple(coordinates(axis) for axis in range(a.ndim))
    count = places[0].size
    if values.ndim and values.size != count and values.size != 1:
        raise ValueError(
            f"cannot assign {values.size} input values to the {count} output values where the mask is true"
        )
    for index in pndindex(count):
        poke(a, tuple(peek(place, index) for place in places), broadcast_peek(values, index))


def scatter(a: Value, items: Value, value: Value) -> None:
    """Stores in order unless all store one value, since of repeated indices the last must win."""
    items = tuple(_as_item(item) for item in items)
    value = checked_convert(value, a.dtype) if kind_of(value) == "scalar" else np.array(value, a.dtype)
    if len(items) == 1 and _is_mask(items[0]) and items[0].ndim <= a.ndim:
        if kind_of(value) == "scalar":
            _fill_where(a, items[0], value)
            return
        if items[0].ndim == a.ndim and value.ndim > 1:
            raise TypeError("NumPy boolean array indexing assignment requires a 0 or 1-dimensional input")
        if items[0].ndim == a.ndim > 0:
            _assign_where(a, items[0], value)
            return
    distinct = not any(kind_of(item) == "array" and not _is_mask(item) for item in items)
    snapshots = tuple(item.copy() if kind_of(item) == "array" and not _is_mask(item) else item for item in items)
    view, shape, locate = _plan(a, snapshots, not distinct)  # NumPy stores nothing if any index is out of bounds
    extra = max(value.ndim - len(shape), 0)
    if math.prod(value.shape[:extra]) != 1 or broadcast_shapes(value.shape[extra:], shape) != shape:
        raise ValueError(f"shape mismatch: value array of shape {value.shape} could not be broadcast to {shape}")
    source = value[(0,) * extra] if extra else value
    for index in pndindex(shape) if distinct or kind_of(value) == "scalar" else np.ndindex(shape):
        poke(view, locate(index), broadcast_peek(source, index))


def _update_cell(cell: Value, operator: Value, operand: Value) -> None:
    if operator == "+":
        cell += operand
    elif operator == "-":
        cell -= operand
    elif operator == "*":
        cell *= operand
    elif operator == "/":
        cell /= operand
    elif operator == "&":
        cell &= operand
    elif operator == "|":
        cell |= operand
    else:
        cell ^= operand


def _is_new(table: Value, key: Value) -> Value:
    """Adds a positive key to a hash table that has room for it."""
    at = (key * 2654435761 >> 12) % table.size
    while (peek(table, (at,)) != 0) & (peek(table, (at,)) != key):
        at = (at + 1) % table.size
    new = peek(table, (at,)) == 0
    poke(table, (at,), key)
    return new


def update_selection(a: Value, items: Value, operator: Value, value: Value) -> None:
    """`a[items] += value` in a parallel loop, one element at a time, so that each is an accumulation."""
    items = tuple(_as_item(item) for item in items)
    value = value if kind_of(value) == "scalar" else np.array(value)
    snapshots = tuple(item.copy() if kind_of(item) == "array" else item for item in items)
    check_writable(a)
    if len(items) == 1 and _is_mask(items[0]) and items[0].ndim <= a.ndim and kind_of(value) == "scalar":
        _check_mask(a, items[0])
        for index in np.ndindex(a.shape):
            if peek(snapshots[0], index[: items[0].ndim]):
                _update_cell(a[(*index, ...)], operator, value)
        return
    view, shape, locate = _plan(a, snapshots, True)
    if np.ndim(value) > len(shape) or broadcast_shapes(np.shape(value), shape) != shape:
        raise ValueError(f"an operand of shape {np.shape(value)} could not be broadcast to {shape}")
    count = math.prod(shape)
    seen = allocate((2 * count,), np.int64, True)
    for (k,) in np.ndindex(count):
        index = unravel(count - 1 - k, shape)
        place = locate(index)
        if _is_new(seen, flat_position(place, view.shape) + 1):  # of repeated indices only the last counts
            _update_cell(view[(*place, ...)], operator, broadcast_peek(value, index))


def _positions(indices: Value, n: Value, mode: Value) -> Value:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError("clipmode must be one of 'clip', 'raise', or 'wrap'")
    given = np.asarray(_as_item(indices))
    if mode == "raise":
        return given.astype(np.int64, copy=False)

    def position(index: Value) -> Value:
        k = convert(peek(given, index), np.int64)
        return k % max(n, 1) if mode == "wrap" else max(min(k, n - 1), 0)

    return tabulate(given.shape, position)


def np_take(a: Value, indices: Value, axis: Value = None, out: Value = None, mode: Value = "raise") -> Value:
    a = np.ravel(a) if axis is None else np.asarray(a)

    def take(k: Value) -> Value:
        positions = _positions(indices, a.shape[k], mode)
        return along(a, k, positions).copy() if positions.ndim == 0 else along(a, k, positions)

    return deliver(with_axis(0 if axis is None else axis, a.ndim, take), out)


def np_put(a: Value, ind: Value, v: Value, mode: Value = "raise") -> None:
    a.flat[np.ravel(_positions(ind, a.size, mode))] = v


def _along_axis(a: Value, indices: Value, axis: Value) -> Value:
    """The subscript that pairs `indices` on one axis with every position on the others."""
    if kind(indices) not in ("i", "u"):
        raise IndexError("`indices` must be an integer array")
    if a.ndim != indices.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return replaced(np_ix_(*(np.arange(extent) for extent in a.shape)), axis, indices)


def np_take_along_axis(arr: Value, indices: Value, axis: Value = -1) -> Value:
    a = np.ravel(arr) if axis is None else arr
    return with_axis(0 if axis is None else axis, a.ndim, lambda k: a[_along_axis(a, indices, k)])


def np_put_along_axis(arr: Value, indices: Value, values: Value, axis: Value) -> None:
    check_writable(arr)
    with_axis(axis, arr.ndim, lambda k: scatter(arr, _along_axis(arr, indices, k), values))


def np_ix_(*args: Value) -> Value:
    def open_axis(k: Value) -> Value:
        vector = np.asarray(_as_item(args[k]))
        if vector.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
        vector = np_flatnonzero(vector) if kind(vector) == "b" else vector
        return vector[replaced((None,) * len(args), k, slice(None))]

    return tuple(open_axis(k) for k in range(len(args)))


def np_compress(condition: Value, a: Value, axis: Value = None) -> Value:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return np_take(a, np_flatnonzero(condition), axis)


def array_compress(a: Value, condition: Value, axis: Value = None) -> Value:
    return np_compress(condition, a, axis)


def np_extract(condition: Value, arr: Value) -> Value:
    return np_take(arr, np_flatnonzero(condition))


def np_putmask(a: Value, mask: Value, values: Value) -> None:
    flags, source = np.array(mask, np.bool_).ravel(), np.array(values, a.dtype).ravel()
    if flags.size != a.size:
        raise ValueError("putmask: mask and data must be the same size")
    check_writable(a)
    if source.size:
        for index in pndindex(a.shape):
            k = flat_position(index, a.shape)
            if peek(flags, (k,)):
                poke(a, index, peek(source, (k % source.size,)))


def np_delete(arr: Value, obj: Value, axis: Value = None) -> Value:
    a = np.ravel(arr) if axis is None else np.asarray(arr)
    k = checked_axis(0 if axis is None else axis, a.ndim)
    kept, item = np.ones(a.shape[k], np.bool_), _as_item(obj)
    if _is_mask(item) and item.shape != kept.shape:
        raise ValueError("boolean array argument obj to delete must be one dimensional and match the axis length")
    kept[item] = False
    return np_take(a, np_flatnonzero(kept), k)


def _is_reversed(order: Value) -> Value:
    if order not in ("C", "F"):
        reject("order must be the constant 'C' or 'F'")
    return order == "F"


def np_unravel_index(indices: Value, shape: Value, order: Value = "C") -> Value:
    if _is_reversed(order):
        return np_unravel_index(indices, as_shape(shape)[::-1])[::-1]
    positions, shape = np.asarray(_as_item(indices)), tuple(int(extent) for extent in as_shape(shape))
    if len(shape) == 0 and positions.ndim:
        raise ValueError("multiple indices are not supported for 0d arrays")
    if any(extent < 0 for extent in shape) or np.any((positions < 0) | (positions >= math.prod(shape))):
        raise ValueError(f"an index is out of bounds for an array with shape {shape}")

    def coordinate(k: Value) -> Value:
        return positions.astype(np.int64) // math.prod(shape[k + 1 :]) % shape[k]

    return tuple(coordinate(k) for k in range(len(shape)))


def np_ravel_multi_index(multi_index: Value, dims: Value, *, order: Value = "C") -> Value:
    shape = as_shape(dims)
    if len(multi_index) != len(shape):
        raise ValueError(f"parameter multi_index must be a sequence of length {len(shape)}")
    coordinates = tuple(np.asarray(_as_item(multi_index[k])).astype(np.int64) for k in range(len(shape)))
    for k in range(len(shape)):
        if np.any((coordinates[k] < 0) | (coordinates[k] >= shape[k])):
            raise ValueError("invalid entry in coordinates array")
    return flat_position(coordinates[::-1], shape[::-1]) if _is_reversed(order) else flat_position(coordinates, shape)


def other_get_item(x: Value, index: Value) -> Value:
    if kind_of(x) == "list":
        return items_in_slice(x, index)
    if kind_of(x) == "range":
        return range_in_slice(x, index)
    if kind_of(x) == "object" and (x is np.mgrid or x is np.ogrid):
        return grid_item(index, x is np.ogrid)
    if kind_of(x) == "object" and (x is np.r_ or x is np.c_):
        return joined_items(index, x is np.c_)
    if kind_of(x) == "object" and x is np.s_:
        return index
    if kind_of(x) == "scalar" and not is_weak(x):
        return np.asarray(x)[index]
    if kind_of(x) == "object":
        return prelude.item_of_object(x, index)
    return reject(x, " cannot be indexed")


def other_set_item(x: Value, index: Value, value: Value) -> None:
    if kind_of(x) == "object":
        prelude.pass_as_instance(x, "__setitem__")
    if kind_of(x) != "list":
        reject("cannot assign to an item of ", x, ": use an array or a list")
    assign_slice(x, index, value)


array_nonzero, array_take, array_put = np_nonzero, np_take, np_put
