"""Joining, splitting, repeating and padding arrays."""

import numpy as np

from .._runtime.threads import pndindex, prange
from .axes import along, as_tuple, checked_axis, replaced, with_axis
from .creation import check_dtype_is_known
from .intrinsics import (
    Value,
    allocate,
    choose,
    convert,
    is_constant,
    kind_of,
    layout_of,
    peek,
    poke,
    prelude,
    refuse,
    reject,
    result_type,
    sample_item,
    tabulate,
)
from .operators import as_dtype, kind
from .reductions import flat_position
from .ufunc_rules import KINDS, deliver


def _each(function: Value, arrays: Value) -> Value:
    """A tuple for a tuple, whose arrays may differ in type; a list for a list or for the rows of an array."""
    if kind_of(arrays) not in ("tuple", "list", "array"):
        reject("the arrays to join must be in a tuple or a list, not ", arrays)
    if len(arrays) == 0 or (kind_of(arrays) == "list" and sample_item(arrays) is None):
        raise ValueError("need at least one array to concatenate")
    if kind_of(arrays) == "tuple":
        return tuple(function(a) for a in arrays)
    return [function(a) for a in arrays]


def _joined(parts: Value, k: Value, dtype: Value) -> Value:
    first, length = parts[0], 0
    for part in parts:
        if part.ndim != first.ndim:
            raise ValueError("all the input arrays must have same number of dimensions")
        if replaced(part.shape, k, 0) != replaced(first.shape, k, 0):
            raise ValueError(f"the shapes {first.shape} and {part.shape} must match except along axis {k}")
        length += part.shape[k]
    shape, at = replaced(first.shape, k, length), 0
    layouts = tuple(layout_of(part) for part in (parts if kind_of(parts) == "tuple" else (first,)))
    by_columns = first.ndim > 1 and len(tuple(0 for layout in layouts if layout not in ("F", "columns"))) == 0
    out = allocate(shape[::-1], dtype, False).T if by_columns else allocate(shape, dtype, False)
    for part in parts:
        _copy_to(out, part, k, at)
        at += part.shape[k]
    return out


def _copy_to(out: Value, part: Value, k: Value, at: Value) -> None:
    for index in pndindex(part.shape):
        poke(out, replaced(index, k, index[k] + at), peek(part, index))


def np_concatenate(arrays: Value, axis: Value = 0, out: Value = None, *, dtype: Value = None) -> Value:
    for part in arrays if kind_of(arrays) == "tuple" else ():
        check_dtype_is_known(part, dtype)
    parts = _each(np.ravel if axis is None else np.asarray, arrays)
    if parts[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    common = result_type(*parts) if kind_of(parts) == "tuple" else parts[0].dtype
    if dtype is not None:
        if KINDS.index(common.kind) > KINDS.index(as_dtype(dtype).kind):
            raise TypeError(f"Cannot cast {common.name} to {as_dtype(dtype).name} according to the rule 'same_kind'")
        common = as_dtype(dtype)
    return deliver(with_axis(0 if axis is None else axis, parts[0].ndim, lambda k: _joined(parts, k, common)), out)


def np_stack(arrays: Value, axis: Value = 0, out: Value = None, *, dtype: Value = None) -> Value:
    parts = _each(np.asarray, arrays)
    for part in parts:
        if part.shape != parts[0].shape:
            raise ValueError("all input arrays must have the same shape")

    def stacked(k: Value) -> Value:
        return np_concatenate(_each(lambda part: np.expand_dims(part, k), parts), k, out, dtype=dtype)

    return with_axis(axis, parts[0].ndim + 1, stacked)


def np_vstack(tup: Value, *, dtype: Value = None) -> Value:
    return np_concatenate(_each(np.atleast_2d, tup), 0, dtype=dtype)


def np_hstack(tup: Value, *, dtype: Value = None) -> Value:
    for part in tup if kind_of(tup) == "tuple" else ():
        check_dtype_is_known(part, dtype)
    parts = _each(np.atleast_1d, tup)
    return np_concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


def np_dstack(tup: Value) -> Value:
    return np_concatenate(_each(np.atleast_3d, tup), 2)


def np_column_stack(tup: Value) -> Value:
    return np_concatenate(_each(lambda a: np.atleast_2d(a).T if np.ndim(a) < 2 else np.asarray(a), tup), 1)


def np_append(arr: Value, values: Value, axis: Value = None) -> Value:
    check_dtype_is_known(arr)
    check_dtype_is_known(values)
    return np_concatenate((arr, values), axis)


def _pieces(a: Value, sections: Value, k: Value) -> Value:
    n = a.shape[k]
    if kind_of(sections) == "scalar":
        if sections <= 0:
            raise ValueError("number sections must be larger than 0.")
        count = int(sections)
        each, longer = divmod(n, count)
    else:
        cuts = np.asarray(sections, np.int64)
        count = len(cuts) + 1

    def bound(j: Value) -> Value:
        if kind_of(sections) == "scalar":
            return j * each + min(j, longer)
        return 0 if j == 0 else n if j == count else int(cuts[j - 1])

    return [along(a, k, slice(bound(j), bound(j + 1))) for (j,) in np.ndindex(count)]


def np_array_split(ary: Value, indices_or_sections: Value, axis: Value = 0) -> Value:
    a = np.asarray(ary)
    return with_axis(axis, a.ndim, lambda k: _pieces(a, indices_or_sections, k))


def np_split(ary: Value, indices_or_sections: Value, axis: Value = 0) -> Value:
    if kind_of(indices_or_sections) == "scalar" and np.size(ary, axis) % int(indices_or_sections):
        raise ValueError("array split does not result in an equal division")
    return np_array_split(ary, indices_or_sections, axis)


def np_hsplit(ary: Value, indices_or_sections: Value) -> Value:
    return np_split(ary, indices_or_sections, 1 if np.ndim(ary) > 1 else 0)


def np_vsplit(ary: Value, indices_or_sections: Value) -> Value:
    if np.ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return np_split(ary, indices_or_sections, 0)


def _remapped(a: Value, shape: Value, source: Value) -> Value:
    """An array of `shape` whose position `i` on axis `k` comes from position `source(k, i)` of `a`."""
    return tabulate(shape, lambda index: peek(a, tuple(source(k, index[k]) for k in range(a.ndim))))


def np_roll(a: Value, shift: Value, axis: Value = None) -> Value:
    a = np.asarray(a)
    if axis is None:
        return np_roll(a, shift, 0) if a.ndim == 1 else np_roll(a.ravel(), shift, 0).reshape(a.shape)
    shifts, axes = as_tuple(shift), tuple(checked_axis(k, a.ndim) for k in as_tuple(axis))
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences of one length")

    def distance(k: Value) -> Value:
        n, total = max(a.shape[k], 1), 0
        for j in range(max(len(shifts), len(axes))):
            if axes[j % len(axes)] == k:
                total = (total + int(shifts[j % len(shifts)]) % n) % n
        return total

    by = tuple(distance(k) for k in range(a.ndim))
    return _remapped(a, a.shape, lambda k, i: i - by[k] + choose(i < by[k], a.shape[k], 0) if k in axes else i)


def _checked_length(count: Value, times: Value) -> Value:
    if times < 0:
        raise ValueError("negative dimensions are not allowed")
    if float(count) * times >= 2.0**63:
        raise ValueError("array is too big")
    return count * int(times)


def _repeated(a: Value, repeats: Value, axis: Value) -> Value:
    n = a.shape[axis]
    if kind_of(repeats) == "scalar":
        times = int(repeats)
        shape = replaced(a.shape, axis, _checked_length(n, times))
        return _remapped(a, shape, lambda k, i: i // max(times, 1) if k == axis else i)
    if kind(np.asarray(repeats)) in ("f", "c"):
        reject("repeats must be integers, not ", repeats)
    counts = np.broadcast_to(np.asarray(repeats, np.int64), (n,))
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    _checked_length(n, counts.max(initial=0))
    ends = np.cumsum(counts)
    origins = allocate((ends[-1] if n else 0,), np.int64, False)
    for i in prange(n):
        for at in range(ends[i] - counts[i], ends[i]):
            poke(origins, (at,), i)
    return _remapped(a, replaced(a.shape, axis, origins.size), lambda k, i: peek(origins, (i,)) if k == axis else i)


def np_repeat(a: Value, repeats: Value, axis: Value = None) -> Value:
    a = np.ravel(a) if axis is None else np.atleast_1d(a)
    return with_axis(0 if axis is None else axis, a.ndim, lambda k: _repeated(a, repeats, k))


def np_tile(A: Value, reps: Value) -> Value:
    a = np.array(A, copy=False, ndmin=len(as_tuple(reps)))
    times = (1,) * (a.ndim - len(as_tuple(reps))) + as_tuple(reps)
    shape = tuple(_checked_length(a.shape[k], times[k]) for k in range(a.ndim))
    pairs = tuple(a.shape[k // 2] if k % 2 else times[k // 2] for k in range(2 * a.ndim))
    return tabulate(pairs, lambda index: peek(a, index[1::2])).reshape(shape)


def np_resize(a: Value, new_shape: Value) -> Value:
    flat, shape = np.ravel(a), as_tuple(new_shape)
    if flat.size == 0:
        return np.zeros(shape, flat.dtype)
    return tabulate(shape, lambda index: peek(flat, (flat_position(index, shape) % flat.size,)))


def _inserted(a: Value, at: Value, values: Value, k: Value) -> Value:
    n = a.shape[k]
    if not -n <= at <= n:
        raise IndexError(f"index {at} is out of bounds for axis {k} with size {n}")
    block = np.moveaxis(np.array(values, a.dtype, ndmin=a.ndim), 0, k)
    block = np.broadcast_to(block, replaced(a.shape, k, block.shape[k]))
    return np_concatenate((along(a, k, slice(None, at)), block, along(a, k, slice(at, None))), k)


def np_insert(arr: Value, obj: Value, values: Value, axis: Value = None) -> Value:
    a = np.ravel(arr) if axis is None else np.asarray(arr)
    if kind_of(obj) != "scalar":
        return prelude.by_numpy("numpy.insert", a.dtype, a.ndim, a, obj, values, axis)
    return with_axis(0 if axis is None else axis, a.ndim, lambda k: _inserted(a, obj, values, k))


def _pairs(values: Value, ndim: Value, dtype: Value) -> Value:
    """A value for before and one for after each axis."""
    if kind_of(values) == "scalar":
        return ((convert(values, dtype),) * 2,) * ndim
    table = np.broadcast_to(np.asarray(values), (ndim, 2))
    return tuple((convert(table[k, 0], dtype), convert(table[k, 1], dtype)) for k in range(ndim))


def _folded(i: Value, n: Value, mode: Value) -> Value:
    """The position within 0..n-1 that stands for `i`, which may lie outside."""
    if 0 <= i < n:
        return i
    if mode == "edge":
        return 0 if i < 0 else n - 1
    if mode == "wrap":
        return i % max(n, 1)
    repeats_edge = int(mode == "symmetric")
    period = max(2 * (n - 1 + repeats_edge), 1)
    return min(i % period, period - repeats_edge - i % period)


def np_pad(
    array: Value,
    pad_width: Value,
    mode: Value = "constant",
    *,
    constant_values: Value = None,
    stat_length: Value = None,
    end_values: Value = None,
    reflect_type: Value = None,
) -> Value:
    a = np.asarray(array)
    options = (("stat_length", stat_length), ("end_values", end_values), ("reflect_type", reflect_type))
    given = tuple(pair for pair in (*options, ("constant_values", constant_values)) if pair[1] is not None)
    if kind_of(mode) != "string" or not is_constant(mode):
        refuse("the mode of np.pad must be a constant string")
    is_plain = len(given) == int(mode == "constant" and constant_values is not None)
    if not is_plain or mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        return np.asarray(prelude.by_numpy("numpy.pad", a.dtype, a.ndim, a, pad_width, mode, keywords=given))
    return _padded(a, pad_width, mode, 0 if constant_values is None else constant_values)


def _padded(a: Value, pad_width: Value, mode: Value, constant_values: Value) -> Value:
    if kind(np.asarray(pad_width)) not in ("i", "u"):
        raise TypeError("`pad_width` must be of integral type.")
    widths, fills = _pairs(pad_width, a.ndim, int), _pairs(constant_values, a.ndim, a.dtype)
    for k in range(a.ndim):
        if min(widths[k]) < 0 or max(widths[k]) >= 1 << 61:
            raise ValueError("pad widths must be neither negative nor too big")
        if mode != "constant" and a.shape[k] == 0 and max(widths[k]) > 0:
            raise ValueError(f"can't extend empty axis {k} using modes other than 'constant' or 'empty'")
    shape = tuple(a.shape[k] + sum(widths[k]) for k in range(a.ndim))
    if mode != "constant":
        return _remapped(a, shape, lambda k, i: _folded(i - widths[k][0], a.shape[k], mode))

    def element(index: Value) -> Value:
        inner = tuple(index[k] - widths[k][0] for k in range(a.ndim))
        for k in range(a.ndim - 1, -1, -1):  # later axes are padded last, so they own the corners
            if not 0 <= inner[k] < a.shape[k]:
                return choose(inner[k] < 0, fills[k][0], fills[k][1])
        return peek(a, inner)

    return tabulate(shape, element)


array_repeat = np_repeat


def np_dsplit(ary: Value, indices_or_sections: Value) -> Value:
    if ary.ndim < 3:
        raise ValueError("dsplit only works on arrays of 3 or more dimensions")
    return np.split(ary, indices_or_sections, 2)


def np_row_stack(tup: Value) -> Value:
    return np.vstack(tup)


def np_trim_zeros(filt: Value, trim: Value = "fb") -> Value:
    if kind_of(filt) != "array" or filt.ndim != 1 or trim not in ("fb", "bf", "f", "b"):
        reject("np.trim_zeros takes a vector, and 'f', 'b' or 'fb', in compiled code")
    first, end = 0, len(filt)
    while trim != "b" and first < end and filt[first] == 0:
        first += 1
    while trim != "f" and first < end and filt[end - 1] == 0:
        end -= 1
    return filt[first:end]
