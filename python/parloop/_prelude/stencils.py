"""The loop around a stencil's kernel."""

from typing import NamedTuple

from .._runtime.threads import pndindex
from .axes import replaced
from .intrinsics import (
    Value,
    allocate,
    checked_convert,
    choose,
    convert,
    kind_of,
    peek,
    poke,
    present,
    reject,
    result_type,
    tabulate,
)
from .kernels import check_cast, fill, raise_misfit
from .operators import kind


class Relative(NamedTuple):
    """An array as the kernel sees it. The neighborhood of `centre` is within the array, so only offsets are checked."""

    array: Value
    centre: Value
    neighborhood: Value
    shape: Value
    ndim: Value
    size: Value
    dtype: Value

    def _position(self, axis: Value, offset: Value) -> Value:
        low, high = self.neighborhood[axis]
        if kind_of(offset) == "slice":
            start = low if offset.start is None else offset.start
            stop = high + 1 if offset.stop is None else offset.stop
            if offset.step is not None and offset.step <= 0:
                raise ValueError("a relative slice must have a positive step")
            if start < low or stop > high + 1:
                raise IndexError(f"the slice {start}:{stop} leaves the neighborhood ({low}, {high}) on axis {axis}")
            return slice(self.centre[axis] + start, self.centre[axis] + max(stop, start), offset.step)
        if kind_of(offset) != "scalar" or kind(offset) not in ("i", "u"):
            reject("a relative index must be an integer or a slice, not ", offset)
        if not low <= int(offset) <= high:
            raise IndexError(f"the offset {offset} is outside the neighborhood ({low}, {high}) on axis {axis}")
        return self.centre[axis] + int(offset)

    def __getitem__(self, offsets: Value) -> Value:
        offsets = offsets if kind_of(offsets) == "tuple" else (offsets,)
        if len(offsets) != self.ndim:
            raise ValueError(f"a stencil's index has {len(offsets)} dimensions, but the array has {self.ndim}")
        index = tuple(self._position(axis, offsets[axis]) for axis in range(self.ndim))
        return self.array[index] if any(kind_of(item) == "slice" for item in index) else peek(self.array, index)

    def __setitem__(self, offsets: Value, value: Value) -> None:
        reject("a stencil's kernel cannot assign to its arrays: return the value")

    def __len__(self) -> int:
        return len(self.array)

    def __item__(self, k: Value) -> Value:
        return reject("a stencil's array can only be indexed, unless it is named in standard_indexing")


def _relative_positions(stencil: Value, operands: Value) -> Value:
    arrays = tuple(k for k in range(len(operands)) if kind_of(operands[k]) == "array" and operands[k].ndim > 0)
    positions = tuple(k for k in arrays if k not in stencil.standard)
    if not len(positions) or positions[0] != 0:
        reject("the first argument of the stencil ", stencil.name, "() must be an array that is indexed relatively")
    first = operands[0]
    for k in positions:
        if operands[k].ndim != first.ndim or any(operands[k].shape[d] < first.shape[d] for d in range(first.ndim)):
            raise_misfit(stencil.name, "an array that is not in standard_indexing", operands[k].shape, first.shape)
    return positions


def _neighborhood(stencil: Value, positions: Value, ndim: Value) -> Value:
    """With the centre included, which is always within the array."""
    reaches = (
        (stencil.neighborhood,) if stencil.neighborhood is not None else tuple(stencil.reach[k] for k in positions)
    )
    spans = ((0, 0),) * ndim
    for reach in reaches:
        if reach is None:
            raise ValueError(f"{stencil.name}: the relative indices are not all constants, so give a neighborhood")
        if len(reach) not in (0, ndim):
            raise ValueError(f"{stencil.name}: the neighborhood has {len(reach)} dimensions, but the array has {ndim}")
        if len(reach):
            spans = tuple((min(spans[d][0], reach[d][0]), max(spans[d][1], reach[d][1])) for d in range(ndim))
    return spans


def _border(stencil: Value, dtype: Value) -> Value:
    if stencil.cval is None:
        return convert(0, dtype)
    if (kind(stencil.cval) == "c" and dtype.kind != "c") or (
        dtype.kind in ("b", "i", "u") and checked_convert(stencil.cval, dtype) != stencil.cval
    ):
        raise ValueError(f"{stencil.name}: cval does not fit the result, which holds {dtype.name}")
    return checked_convert(stencil.cval, dtype)


def _bound(stencil: Value, operands: Value) -> Value:
    """The neighborhood, the kernel as a function of the centre, and the type of its values."""
    positions = _relative_positions(stencil, operands)
    spans = _neighborhood(stencil, positions, operands[0].ndim)

    def value_at(centre: Value) -> Value:
        def seen(x: Value) -> Value:
            return Relative(x, centre, spans, x.shape, x.ndim, x.size, x.dtype)

        value = stencil.kernel(*(seen(operands[k]) if k in positions else operands[k] for k in range(len(operands))))
        if kind_of(value) not in ("scalar", "optional"):
            reject("the stencil ", stencil.name, "() must return a number, not ", value)
        return convert(value, result_type(value).type)

    return spans, value_at, tabulate((0,) * len(spans), value_at).dtype


def _store_border(out: Value, spans: Value, axis: Value, value: Value) -> None:
    """Both ends of one axis."""
    before, after = -spans[axis][0], spans[axis][1]
    thickness = min(before + after, out.shape[axis])
    for index in pndindex(replaced(out.shape, axis, thickness)):
        k = index[axis]
        poke(out, replaced(index, axis, choose(k < before, k, k + out.shape[axis] - thickness)), value)


def _store(stencil: Value, out: Value, spans: Value, value_at: Value, dtype: Value, with_border: Value) -> None:
    """The interior has a loop of its own, which needs no test of where it is."""
    border = _border(stencil, out.dtype)
    axes = range(out.ndim)
    inner = tuple(max(out.shape[d] - spans[d][1] + spans[d][0], 0) for d in axes)
    values = fill(stencil, inner, dtype, lambda index: value_at(tuple(index[d] - spans[d][0] for d in axes)))
    out[tuple(slice(-spans[d][0], inner[d] - spans[d][0]) for d in axes)] = values
    for axis in axes:
        if with_border and spans[axis] != (0, 0):
            _store_border(out, spans, axis, border)


def apply(stencil: Value, operands: Value, out: Value) -> Value:
    spans, value_at, dtype = _bound(stencil, operands)
    if out is None:
        result = allocate(operands[0].shape, dtype, False)
        _store(stencil, result, spans, value_at, dtype, True)
        return result
    if out.shape != operands[0].shape:
        raise_misfit(stencil.name, "out", out.shape, operands[0].shape)
    check_cast(stencil, dtype, out.dtype, "same_kind")
    _store(stencil, out, spans, value_at, dtype, stencil.cval is not None)
    return out


def _as_map(stencil: Value, operands: Value) -> Value:
    """One expression for interior and border, so that it fuses with the code that uses it."""
    spans, value_at, dtype = _bound(stencil, operands)
    shape, border = operands[0].shape, _border(stencil, dtype)

    def value_or_border(centre: Value) -> Value:
        inside = True
        for d in range(len(shape)):
            inside &= (centre[d] >= -spans[d][0]) & (centre[d] < shape[d] - spans[d][1])
        return value_at(centre) if inside else border

    return fill(stencil, shape, dtype, value_or_border)


def inline_apply(stencil: Value) -> Value:
    def call(*operands: Value, out: Value = None) -> Value:
        if len(operands) > len(stencil.reach):
            reject(stencil.name, "() is given too many arguments")
        if out is not None and kind_of(present(out)) != "array":
            reject("out must be an array, not ", out)
        return _as_map(stencil, operands) if out is None else apply(stencil, operands, present(out))

    return call


class InnerStencil(NamedTuple):
    """As the Constants of _ufuncs/stencil.py."""

    name: Value
    kernel: Value
    ordered: Value
    neighborhood: Value
    reach: Value
    standard: Value
    cval: Value


def inner_stencil(
    kernel: Value,
    ordered: Value,
    reach: Value,
    names: Value,
    *,
    neighborhood: Value = None,
    cval: Value = None,
    standard_indexing: Value = (),
) -> Value:
    """Stands for a call of `stencil` in compiled code. _compiler/rewriter.py reads the kernel's reach."""
    standard = tuple(k for k in tuple(range(len(names))) if names[k] in standard_indexing)
    return inline_apply(InnerStencil("stencil", kernel, ordered, neighborhood, reach, standard, cval))
