"""np.einsum and np.apply_along_axis: operations that the user describes for some axes, repeated over the others."""

import string
from typing import Any

import numpy as np

from .._errors import TypingError
from .axes import axis_last, checked_axis
from .intrinsics import (
    Static,
    Value,
    allocate,
    broadcast_shapes,
    convert,
    element_strides,
    is_constant,
    peek,
    refuse,
    reject,
    restride,
    result_type,
    stretch,
    tabulate,
)
from .operators import as_dtype


def _spelt_out(term: str, ndim: int, spare: str) -> str:
    """With letters in place of an ellipsis. They are lined up from the right, as in broadcasting."""
    missing = ndim - len(term.replace("...", ""))
    if (
        missing < 0
        or (missing and "..." not in term)
        or not set(term.replace("...", "", 1)) <= set(string.ascii_letters)
    ):
        raise TypingError(f"the subscripts '{term}' of np.einsum do not fit an operand with {ndim} axes")
    return term.replace("...", spare[len(spare) - missing :])


@Static
def _parsed(_: object, subscripts: str, *ndims: int) -> Any:
    """For each operand, the number of each axis's letter; how many the result has, which come first; and all."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    if len(terms := given.split(",")) != len(ndims):
        raise TypingError(f"'{subscripts}' does not describe {len(ndims)} operands")
    spare = "".join(chr(0x100 + k) for k in range(max(ndims)))
    terms = [_spelt_out(term, ndim, spare) for term, ndim in zip(terms, ndims, strict=True)]
    letters = "".join(terms)
    broadcast = "".join(letter for letter in spare if letter in letters)
    single = "".join(sorted(letter for letter in letters if letters.count(letter) == 1 and letter not in spare))
    wanted = wanted.replace("...", broadcast, 1) if arrow else broadcast + single
    if len(set(wanted)) != len(wanted) or not set(broadcast) <= set(wanted) <= set(letters):
        raise TypingError(f"the result in '{subscripts}' must name axes of the operands, each once")
    order = "".join(dict.fromkeys(wanted + letters))
    return tuple(tuple(map(order.index, term)) for term in terms), len(wanted), len(order)


def _extent(arrays: Value, terms: Value, letter: Value) -> Value:
    extent = (1,)
    for k in tuple(range(len(arrays))):
        own = tuple(arrays[k].shape[axis] for axis in range(arrays[k].ndim) if terms[k][axis] == letter)
        for other in own:
            if other != own[0]:
                raise ValueError("the axes of one operand that share a letter in np.einsum must have one length")
            extent = broadcast_shapes(extent, (other,))
    return extent[0]


def np_einsum(subscripts: Value, *operands: Value, dtype: Value = None, optimize: Value = False) -> Value:
    arrays = tuple(np.asarray(x) for x in operands)
    terms, kept, count = _parsed(subscripts, *(a.ndim for a in arrays))
    extents = tuple(_extent(arrays, terms, letter) for letter in range(count))
    if len(arrays) == 1 and kept == count and kept > 0:  # a view, whatever the dtype
        a, steps = arrays[0], element_strides(arrays[0])
        strides = tuple(sum(tuple(steps[k] for k in range(a.ndim) if terms[0][k] == j)) for j in range(count))
        return restride(a, a.dtype, extents, strides, 0)
    if dtype is not None and result_type(*arrays, as_dtype(dtype)) != as_dtype(dtype):
        reject("np.einsum cannot cast its operands safely to ", dtype)
    dtype = result_type(*arrays) if dtype is None else as_dtype(dtype)

    def product(index: Value) -> Value:
        value = convert(1, dtype)
        for k in tuple(range(len(arrays))):
            own = tuple(stretch(index[terms[k][axis]], arrays[k].shape[axis]) for axis in range(arrays[k].ndim))
            value = convert(peek(arrays[k], own), dtype) * value if k else convert(peek(arrays[k], own), dtype)
        return value

    def element(index: Value) -> Value:
        total = convert(0, dtype)
        for rest in np.ndindex(extents[kept:]):
            total += product(index + rest)
        return total

    if kept == 0:
        return element(())
    return tabulate(extents[:kept], product if kept == count else element)


def np_apply_along_axis(func1d: Value, axis: Value, arr: Value, *args: Value) -> Value:
    a = np.asarray(arr)
    if not is_constant(axis):
        refuse("the axis of np.apply_along_axis must be a constant")
    lanes, k = axis_last(a, axis), checked_axis(axis, a.ndim)
    outer = lanes.shape[:-1]
    if 0 in outer:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    first = np.asarray(func1d(lanes[(0,) * len(outer)], *args))
    result = allocate(outer + first.shape, first.dtype, False)
    result[(0,) * len(outer)] = first
    for index in np.ndindex(outer):
        if index != (0,) * len(outer):
            result[index] = np.asarray(func1d(lanes[index], *args))
    own = tuple(range(len(outer), result.ndim))
    return result.transpose(tuple(range(k)) + own + tuple(range(k, len(outer))))
