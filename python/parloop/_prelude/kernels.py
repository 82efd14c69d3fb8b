"""The loops around the kernels of vectorize and guvectorize.

Each takes a `Loop`, which is known at compile time. They serve calls from Python and from compiled code alike.
"""

import math

import numpy as np

from .._runtime.threads import pndindex
from .axes import broadcast_peek, constant, other_axes, replaced, unboxed, with_axes, with_axis
from .indexing import _plan
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    broadcast_shapes,
    check_writable,
    checked_convert,
    convert,
    elementwise,
    follows_numba,
    host_value,
    is_weak,
    kind_of,
    overlaps,
    parallel_if_proved,
    peek,
    permute,
    poke,
    present,
    reject,
    result_type,
    stretch,
    tabulate,
)
from .operators import kind

MAX_REPORTED_EXTENTS = 12  # an exception has room for few numbers


def _operands(values: Value) -> Value:
    return tuple(present(x) if kind_of(present(x)) in ("scalar", "array") else np.asarray(x) for x in values)


def _loop_for(question: Value, operands: Value) -> Value:
    """Python chooses the loop, once it has been told each operand's type."""
    for x in operands:
        question = host_value(host_value(question, "weak" if is_weak(x) else "strong"), result_type(x).name)
    return question.loop


def _can_cast(source: Value, target: Value, casting: Value) -> Value:
    if casting == "same_kind":
        order = ("b", "u", "i", "f", "c")
        return order.index(source.kind) <= order.index(target.kind)
    return casting == "unsafe" or (result_type(source, target) if casting == "safe" else source) == target


def check_cast(loop: Value, source: Value, target: Value, casting: Value) -> None:
    if not _can_cast(source.type, target.type, casting):
        reject("Cannot cast ufunc '", loop.name, "' output from ", source.name, " to ", target.name, " under ", casting)


@OnHost
def _shape_error(name: str, what: str, shape: object, needed: object) -> ValueError:
    detail = "the wrong shape" if shape is None else f"shape {shape}, which does not fit {needed}"
    return ValueError(f"{name}: {what} has {detail}")


def raise_misfit(name: Value, what: Value, shape: Value, needed: Value) -> None:
    if len(shape) + len(needed) > MAX_REPORTED_EXTENTS:
        raise _shape_error(name, what, None, None)
    raise _shape_error(name, what, shape, needed)


def _as_inputs(loop: Value, inputs: Value) -> Value:
    """A Python number takes its type before the loop, so that it raises even for an empty array."""
    return tuple(
        checked_convert(inputs[k], loop.inputs[k]) if is_weak(inputs[k]) and loop.inputs[k] is not None else inputs[k]
        for k in range(len(inputs))
    )


def _as_declared(x: Value, dtype: Value) -> Value:
    return x if dtype is None else convert(x, dtype)


def _indices(loop: Value, shape: Value) -> Value:
    return np.ndindex(shape) if loop.ordered else pndindex(shape)


# Element-wise kernels.


def _element(loop: Value, xs: Value) -> Value:
    value = loop.kernel(*(_as_declared(xs[k], loop.inputs[k]) for k in range(len(xs))))
    if kind_of(value) not in ("scalar", "optional"):
        reject(loop.name, "() must return a number, not ", value)
    dtype = loop.outputs[0]
    if dtype is None:
        return convert(value, result_type(value).type)
    if kind(value) == "c" and dtype.kind != "c":
        reject(loop.name, "() returns a complex number, which cannot be stored as ", dtype.name)
    check_cast(loop, result_type(value), dtype, loop.narrowing)
    return convert(value, dtype)


def _dtype_of(function: Value, operands: Value) -> Value:
    """The type of a function's values, from a loop that never runs."""
    empty = tuple(x if is_weak(x) else allocate((0,), result_type(x), False) for x in operands)
    return elementwise(lambda _, *xs: function(*xs), allocate((0,), np.int64, False), *empty).dtype


def fill(loop: Value, shape: Value, dtype: Value, value_at: Value) -> Value:
    """A map may be fused, repeated or dropped, so a kernel that prints or draws gets a plain loop."""
    if not loop.ordered:
        return tabulate(shape, value_at)
    result = allocate(shape, dtype, False)
    for index in np.ndindex(shape):
        poke(result, index, value_at(index))
    return result


def _map(loop: Value, function: Value, operands: Value) -> Value:
    if not loop.ordered:
        return elementwise(function, *operands)
    shape = broadcast_shapes(*(x.shape for x in operands if kind_of(x) == "array"))
    dtype = _dtype_of(function, operands)
    result = fill(loop, shape, dtype, lambda index: function(*(broadcast_peek(x, index) for x in operands)))
    return unboxed(result)


def apply(loop: Value, inputs: Value, out: Value, where: Value) -> Value:
    inputs = _as_inputs(loop, inputs)

    def element(*xs: Value) -> Value:
        value = _element(loop, xs)
        if out is None:
            return value
        check_cast(loop, value.dtype, out.dtype, loop.casting)
        return convert(value, out.dtype)

    if where is None:
        result = _map(loop, element, inputs)
    else:
        others = False if out is None else out
        result = _map(loop, lambda chosen, other, *xs: element(*xs) if chosen else other, (where, others, *inputs))
    if out is None:
        return result
    if result.ndim > out.ndim:
        raise_misfit(loop.name, "the output", out.shape, result.shape)
    out[...] = result
    return out


def _split(name: Value, count: Value, operands: Value, out: Value) -> Value:
    """The inputs and the outputs, which may follow them or be given by name."""
    if len(operands) < count or (len(operands) > count and out is not None):
        reject(name, "() is given too few inputs, or its outputs twice")
    outputs = operands[count:] if out is None else out if kind_of(out) == "tuple" else (out,)
    for output in outputs:
        if output is not None and kind_of(present(output)) != "array":
            reject("an output of ", name, "() must be an array, not ", output)
    return _operands(operands[:count]), outputs


def inline_apply(name: Value, question: Value, count: Value) -> Value:
    def call(*operands: Value, out: Value = None, where: Value = None) -> Value:
        inputs, outputs = _split(name, count, operands, out)
        if len(outputs) > 1:
            reject(name, "() is given too many arguments")
        if where is not None and kind(where) != "b":
            reject("where must hold booleans, not ", where)
        return apply(_loop_for(question, inputs), inputs, outputs[0] if len(outputs) else None, where)

    return call


def assign(out: Value, result: Value) -> None:
    out[...] = result


def inline_outer(name: Value, question: Value, count: Value) -> Value:
    def outer(a: Value, b: Value) -> Value:
        if count != 2:
            reject(name, ".outer() needs a kernel with two parameters")
        a, b = np.asarray(a), np.asarray(b)
        return apply(_loop_for(question, (a, b)), (a[(..., *((None,) * b.ndim))], b), None, None)

    return outer


def _total_dtype(loop: Value, a: Value) -> Value:
    if loop.outputs[0] is not None:
        return loop.outputs[0]
    dtype = _dtype_of(lambda x, y: _element(loop, (x, y)), (a, a))
    return result_type(dtype, a.dtype)


def _step(loop: Value, total: Value, x: Value) -> Value:
    return convert(_element(loop, (total, convert(x, total.dtype) if loop.inputs[1] is None else x)), total.dtype)


def reduce(loop: Value, axes: Value, a: Value, initial: Value, where: Value) -> Value:
    """Each result is folded from the left, in order, so the kernel need not be associative."""
    kept = other_axes(axes, a.ndim)
    moved = permute(a, kept + axes)
    outer, inner = moved.shape[: len(kept)], moved.shape[len(kept) :]
    dtype = _total_dtype(loop, a)
    if initial is None and math.prod(inner) == 0:
        raise ValueError(f"zero-size array to reduction operation {loop.name} which has no identity")
    if where is not None and broadcast_shapes(where.shape, a.shape) != a.shape:
        raise_misfit(loop.name, "where", where.shape, a.shape)
    start = convert(0, dtype) if initial is None else checked_convert(initial, dtype)

    def chosen(index: Value) -> Value:
        return where is None or broadcast_peek(where, tuple(index[(kept + axes).index(k)] for k in range(a.ndim)))

    def fold(index: Value) -> Value:
        total, fresh = start, initial is None
        for position in np.ndindex(inner):
            if chosen(index + position):
                x = peek(moved, index + position)
                total = convert(x, dtype) if fresh else _step(loop, total, x)
                fresh = False
        return total

    return fill(loop, outer, dtype, fold) if len(kept) else fold(())


def inline_reduce(name: Value, question: Value, identity: Value, reorderable: Value) -> Value:
    def call(a: Value, axis: Value = 0, *, keepdims: Value = False, initial: Value = identity) -> Value:
        a = np.asarray(a)

        def over(given: Value) -> Value:
            axes = tuple(k for k in range(a.ndim) if k in given)
            if len(axes) > 1 and not reorderable:
                raise ValueError(f"reduction operation '{name}' is not reorderable, so it takes at most one axis")
            result = reduce(_loop_for(question, (a,)), axes, a, initial, None)
            if not constant(keepdims, "keepdims"):
                return result
            return np.asarray(result)[tuple(None if k in axes else slice(None) for k in range(a.ndim))]

        return with_axes(axis, a.ndim, over)

    return call


def accumulate(loop: Value, axis: Value, a: Value) -> Value:
    result = allocate(a.shape, _total_dtype(loop, a), False)
    order = (*other_axes((axis,), a.ndim), axis)
    source, target = permute(a, order), permute(result, order)
    if a.shape[axis] > 0:
        for index in _indices(loop, source.shape[:-1]):
            total = convert(peek(source, (*index, 0)), result.dtype)
            poke(target, (*index, 0), total)
            for k in range(1, a.shape[axis]):
                total = _step(loop, total, peek(source, (*index, k)))
                poke(target, (*index, k), total)
    return result


def inline_accumulate(question: Value) -> Value:
    def call(a: Value, axis: Value = 0) -> Value:
        a = np.asarray(a)
        return with_axis(axis, a.ndim, lambda k: accumulate(_loop_for(question, (a,)), k, a))

    return call


def reduceat(loop: Value, axis: Value, a: Value, starts: Value) -> Value:
    """Each segment is folded from the left. One that would run backwards is its first element alone."""
    if starts.ndim != 1 or kind(starts) not in ("i", "u"):
        reject("reduceat takes a vector of integers, not ", starts)
    length, dtype = a.shape[axis], _total_dtype(loop, a)
    for start in starts:
        if not 0 <= start < length:
            raise IndexError(f"index {start} out-of-bounds in {loop.name}.reduceat [0, {length})")

    def segment(index: Value) -> Value:
        k = index[axis]
        first, stop = int(starts[k]), int(starts[k + 1]) if k + 1 < len(starts) else length
        total = convert(peek(a, replaced(index, axis, first)), dtype)
        for j in range(first + 1, stop):
            total = _step(loop, total, peek(a, replaced(index, axis, j)))
        return total

    return fill(loop, replaced(a.shape, axis, len(starts)), dtype, segment)


def inline_reduceat(question: Value) -> Value:
    def call(a: Value, indices: Value, axis: Value = 0) -> Value:
        a, starts = np.asarray(a), np.asarray(indices)
        return with_axis(axis, a.ndim, lambda k: reduceat(_loop_for(question, (a,)), k, a, starts))

    return call


def at(loop: Value, a: Value, items: Value, others: Value) -> None:
    """In order, since indices may repeat and each update reads the one before."""
    check_writable(a)
    others = tuple(x.copy() if kind_of(x) == "array" else x for x in _as_inputs(loop, (a, *others))[1:])
    if not any(kind_of(item) in ("array", "tuple", "list", "range") for item in items):
        view = a[items] if any(item is ... for item in items) else a[(*items, ...)]
        view[...] = _map(loop, lambda *xs: convert(_element(loop, xs), a.dtype), (view, *others))
        return
    view, shape, locate = _plan(a, tuple(item.copy() if kind_of(item) == "array" else item for item in items), True)
    for x in others:
        if kind_of(x) == "array" and broadcast_shapes(x.shape, shape) != shape:
            raise_misfit(loop.name, "the second operand", x.shape, shape)
    for index in np.ndindex(shape):
        place = locate(index)
        poke(view, place, _element(loop, (peek(view, place), *(broadcast_peek(x, index) for x in others))))


def inline_at(name: Value, question: Value, count: Value) -> Value:
    def call(a: Value, indices: Value, *others: Value) -> None:
        if 1 + len(others) != count:
            reject(name, ".at() takes an array, indices, and a value if the kernel has two parameters")
        others = _operands(others)
        at(_loop_for(question, (a, *others)), a, indices if kind_of(indices) == "tuple" else (indices,), others)

    return call


# Kernels with core dimensions. `core.dims` gives each operand's as positions in `core.sizes`.


def _shape(x: Value) -> Value:
    return x.shape if kind_of(x) == "array" else ()


def _loop_shape(x: Value, dims: Value) -> Value:
    return _shape(x)[: len(_shape(x)) - len(dims)]


@OnHost
def _too_few_axes(name: str, operand: str, layout: str, ndim: int, needed: int) -> ValueError:
    detail = f"has {ndim}, gufunc core with signature {layout} requires {needed}"
    return ValueError(f"{name}: {operand} does not have enough dimensions ({detail})")


@OnHost
def _mismatch(name: str, operand: str, layout: str, axis: int, size: int, expected: int) -> ValueError:
    detail = f"with gufunc signature {layout} (size {size} is different from {expected})"
    return ValueError(f"{name}: {operand} has a mismatch in its core dimension {axis}, {detail}")


def _core_sizes(loop: Value, core: Value, operands: Value) -> Value:
    sizes = core.sizes
    for k in range(len(operands)):
        dims, shape = core.dims[k], _shape(operands[k])
        if operands[k] is not None and len(shape) < len(dims):
            raise _too_few_axes(loop.name, core.labels[k], core.text, len(shape), len(dims))
        for axis in range(0 if operands[k] is None else len(dims)):
            dim, extent = dims[axis], shape[axis - len(dims)]
            if sizes[dim] is None:
                sizes = (*sizes[:dim], extent, *sizes[dim + 1 :])
            elif sizes[dim] != extent:
                raise _mismatch(loop.name, core.labels[k], core.text, axis, extent, sizes[dim])
    return sizes


def _output(loop: Value, core: Value, k: Value, given: Value, shape: Value, sizes: Value) -> Value:
    """The array that the kernel writes, which has the loop's dtype and what the caller's array held."""
    label, dtype = core.labels[k], loop.outputs[k - len(loop.inputs)]
    if given is None:
        if dtype is None:
            reject(loop.name, "() has no signatures to tell the type of its outputs: pass them as arguments")
        for dim in core.dims[k]:
            if sizes[dim] is None:
                raise ValueError(f"{loop.name}: {label} has a core dimension that no input sizes, so it must be passed")
        return allocate(shape + tuple(sizes[dim] for dim in core.dims[k]), dtype, False)
    if _loop_shape(given, core.dims[k]) != shape:
        raise_misfit(loop.name, label, given.shape, shape + tuple(sizes[dim] for dim in core.dims[k]))
    check_writable(given)
    if dtype is None:
        return given
    check_cast(loop, dtype, given.dtype, loop.casting)
    return given.astype(dtype, copy=False)


def _input(loop: Value, core: Value, k: Value, x: Value) -> Value:
    dtype = loop.inputs[k]
    if core.kept[k] and dtype is not None and result_type(x) != dtype:
        reject(loop.name, "() writes to its ", core.labels[k], ", which must therefore hold ", dtype.name)
    if not len(core.dims[k]) and not core.as_array[k]:
        return x
    return np.asarray(x) if dtype is None else np.asarray(x, dtype)


def _slice(loop: Value, core: Value, k: Value, x: Value, index: Value) -> Value:
    """What the kernel sees of one operand."""
    extents = _loop_shape(x, core.dims[k])
    own = index[len(index) - len(extents) :]
    if k < len(loop.inputs):
        own = tuple(0 if axis in core.units[k] else stretch(own[axis], extents[axis]) for axis in range(len(own)))
    if len(core.dims[k]):
        return x[own]
    return x[(*own, None)] if core.as_array[k] else _as_declared(peek(x, own), loop.inputs[k])


def _apart_from(outputs: Value, x: Value, is_written: Value) -> Value:
    """As in NumPy, the kernel reads a copy of an input that overlaps an output. Numba's compiled calls make none."""
    if kind_of(x) != "array" or is_written or follows_numba():
        return x
    shared = False
    for output in outputs:
        if output is not None:
            shared |= overlaps(x, present(output))
    return x.copy() if shared else x


def generalized(loop: Value, core: Value, inputs: Value, given: Value) -> Value:
    """Returns the outputs that it had to allocate, with None in place of those that were given."""
    count, inputs = len(inputs), _as_inputs(loop, inputs)
    inputs = tuple(_apart_from(given, inputs[k], core.written[k]) for k in range(count))
    passed = inputs + given
    sizes = _core_sizes(loop, core, passed)
    shape = broadcast_shapes(*(_loop_shape(passed[k], core.dims[k]) for k in range(len(passed))))
    outputs = tuple(_output(loop, core, count + k, given[k], shape, sizes) for k in range(len(given)))
    operands = tuple(_input(loop, core, k, inputs[k]) for k in range(count)) + outputs

    def run(index: Value) -> None:
        loop.kernel(*(_slice(loop, core, k, operands[k], index) for k in range(len(operands))))

    # The kernel may write to an input that its calls share, so nothing is promised.
    if len(shape):
        for index in parallel_if_proved(np.ndindex(shape)):
            run(index)
    else:
        run(())
    for k in range(len(given)):
        if given[k] is not None and given[k].dtype != outputs[k].dtype:
            given[k][...] = outputs[k]
    return tuple(unboxed(outputs[k]) if given[k] is None else None for k in range(len(given)))


def inline_generalized(name: Value, question: Value, count: Value, output_count: Value) -> Value:
    def call(*operands: Value, out: Value = None) -> Value:
        inputs, given = _split(name, count, operands, out)
        if len(given) > output_count:
            reject(name, "() is given too many arguments")
        loop, core = _loop_for(question, inputs + (given if all(x is not None for x in given) else ()))
        given = given + (None,) * (output_count - len(given))
        made = generalized(loop, core, inputs, given)
        results = tuple(made[k] if given[k] is None else given[k] for k in range(output_count))
        return results if output_count > 1 else results[0] if output_count else None

    return call
