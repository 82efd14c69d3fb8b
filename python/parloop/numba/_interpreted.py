"""vectorize, guvectorize and stencil in plain Python, for kernels that nothing here can compile."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._typing.signatures import Signature, parse

Function = Callable[..., Any]


def _signature_for(signatures: Any, inputs: tuple[Any, ...]) -> Signature | None:
    """The first that the inputs cast to safely; None if the function declares none."""
    listed = signatures if isinstance(signatures, list | tuple) and not hasattr(signatures, "args") else [signatures]
    for signature in map(parse, listed if signatures else ()):
        if all(np.result_type(x, kind.dtype) == kind.dtype for x, kind in zip(inputs, signature.args, strict=False)):
            return signature
    if signatures:
        raise TypeError("the inputs cannot be cast safely to any of the function's signatures")
    return None


def _operands(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x if isinstance(x, int | float | complex) else np.asarray(x) for x in values)


def _cast(inputs: tuple[Any, ...], signature: Signature | None) -> list[Any]:
    return [np.asarray(x, signature.args[k].dtype if signature else None) for k, x in enumerate(inputs)]


def vectorize(function: Function, signatures: Any = None) -> Function:
    def ufunc(*args: Any, out: Any = None) -> Any:
        count = function.__code__.co_argcount
        inputs, out = _operands(args[:count]), args[count] if len(args) > count else out
        signature = _signature_for(signatures, inputs)
        elements = np.broadcast(*_cast(inputs, signature))
        dtype = signature.result.dtype if signature and signature.result else None
        result = np.array([function(*row) for row in elements], dtype).reshape(elements.shape)
        if out is None:
            return result[()]
        np.copyto(out, result)
        return out

    return ufunc


def guvectorize(function: Function, *declaration: Any) -> Function:
    layout = declaration[-1].replace(" ", "")
    cores = [[name for name in group.split(",") if name] for group in re.findall(r"\((.*?)\)", layout)]
    count = layout.partition("->")[0].count("(")

    def gufunc(*args: Any, out: Any = ()) -> Any:
        inputs = _operands(args[:count])
        signature = _signature_for(declaration[0] if len(declaration) > 1 else None, inputs)
        arrays = [*_cast(inputs, signature), *args[count:], *(out if isinstance(out, tuple) else (out,))]
        splits = [(a.shape[: a.ndim - len(c)], a.shape[a.ndim - len(c) :]) for a, c in zip(arrays, cores, strict=False)]
        outer = np.broadcast_shapes(*(shape for shape, _ in splits))
        sizes: dict[str, int] = {}
        for core, (_, shape) in zip(cores, splits, strict=False):
            if [sizes.setdefault(name, n) for name, n in zip(core, shape, strict=True)] != list(shape):
                raise ValueError(f"the core dimensions of the operands do not fit {layout}")
        for k in range(len(arrays), len(cores)):
            if signature is None:
                raise TypeError("a function without signatures must be given its outputs")
            arrays.append(np.zeros(outer + tuple(sizes[name] for name in cores[k]), signature.args[k].dtype))
        for k, (shape, core_shape) in enumerate(splits[:count]):
            arrays[k] = arrays[k] if shape == outer else np.broadcast_to(arrays[k], outer + core_shape)
        # A scalar that is an output, or is declared as an array, is passed as an array of one element.
        boxed = [
            not core and (k >= count or bool(signature and signature.args[k].ndim)) for k, core in enumerate(cores)
        ]
        for index in np.ndindex(outer):
            function(*(a[(*index, None)] if box else a[index] for a, box in zip(arrays, boxed, strict=True)))
        results = tuple(a if a.ndim else a[()] for a in arrays[count:])
        return results[0] if len(results) == 1 else results or None

    return gufunc


class _Around:
    """An array whose indices are relative to one element."""

    def __init__(self, array: Any, centre: tuple[int, ...]) -> None:
        self._array, self._centre = array, centre

    def __getitem__(self, offsets: Any) -> Any:
        pairs = zip(self._centre, offsets if isinstance(offsets, tuple) else (offsets,), strict=True)
        return self._array[tuple(slice(c + k.start, c + k.stop) if isinstance(k, slice) else c + k for c, k in pairs)]


def stencil(function: Function, neighborhood: Any, cval: Any, standard: Any) -> Function:
    def apply(*args: Any, out: Any = None) -> Any:
        names, shape = function.__code__.co_varnames, args[0].shape
        relative = [isinstance(a, np.ndarray) and name not in standard for name, a in zip(names, args, strict=False)]
        inside = [range(max(-low, 0), n - max(high, 0)) for n, (low, high) in zip(shape, neighborhood, strict=True)]
        centres = [tuple(map(range.__getitem__, inside, index)) for index in np.ndindex(*map(len, inside))]
        values = [function(*(_Around(a, c) if r else a for a, r in zip(args, relative, strict=True))) for c in centres]
        out = np.full(shape, cval, np.array(values).dtype) if out is None else out
        for centre, value in zip(centres, values, strict=True):
            out[centre] = value
        return out

    return apply
