"""The ufunc that vectorize makes."""

import contextlib
import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._devices.array import DeviceArray, is_on_device
from .._errors import TypingError, UnsupportedError
from .._stored import stored
from .._typing.signatures import parse
from . import loops, operands
from .kernel import Call, Driver
from .loops import Given, Loop, Question, Row
from .protocol import KEYWORDS, UFunc

_KEYWORDS = KEYWORDS | {"where"}
_UNSET: Any = object()


@functools.cache
def _routines() -> Any:
    from .._prelude import kernels

    return kernels


def _named(**given: Any) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not _UNSET}


def _index_item(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    array = operands.readable(operands.as_array(item), None)
    if isinstance(item, list | tuple) and not array.size:
        return array.astype(np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return array if array.ndim else operator.index(array[()])


def _only_axis(method: str, a: Any, keywords: dict[str, Any]) -> int:
    if not a.ndim:
        raise TypeError(f"cannot {method} on a scalar")
    axis = keywords.get("axis", 0)
    axes = tuple(range(a.ndim)) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if len(axes) != 1:
        raise ValueError(f"{method} does not allow multiple axes")
    return normalize_axis_index(axes[0], a.ndim)


class Method:
    """A method that compiled code can call too."""

    def __init__(self, owner: "ElementwiseUFunc", method: Callable[..., Any], inline: Callable[[], Any]) -> None:
        self._owner, self._method, self._inline = owner, method, inline
        self.__name__, self.__doc__ = method.__name__.removeprefix("_"), method.__doc__
        self.py_func = owner.py_func

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._method(*args, **keywords)

    @functools.cached_property
    def _parloop_definition(self) -> object:
        return self._owner._define(self._inline(), self)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._owner, self.__name__)


@stored
class ElementwiseUFunc(UFunc):
    """A function of numbers that broadcasts over arrays."""

    def __init__(self, function: Any, signatures: tuple[Any, ...], identity: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self.nin, self.nout = self.py_func.__code__.co_argcount, 1
        self._rows = tuple(item if isinstance(item, Row) else self._row(item) for item in signatures)
        if self._rows:
            self._kernel._freeze_globals()
        if not (
            identity in (None, "reorderable") or isinstance(identity, int | float | complex | np.number | np.bool_)
        ):
            raise ValueError(f"identity must be a number, None or 'reorderable', not {identity!r}")
        self._reorderable = identity is not None
        self.identity = None if identity == "reorderable" else identity
        self._direct: dict[tuple[object, ...], Driver] = {}

    def _row(self, given: Any) -> Row:
        signature = parse(given)
        kinds = (*signature.arguments, *([signature.result] if signature.result else []))
        if len(signature.arguments) != self.nin or any(t.dtype is None or t.ndim is not None for t in kinds):
            raise TypeError(f"the signature {signature} must give {self.__name__}() {self.nin} numbers and return one")
        result = loops.scalar_class(signature.result.dtype) if signature.result else None
        return Row(tuple(loops.scalar_class(t.dtype) for t in signature.arguments), (result,))

    def _recipe(self) -> tuple[Any, ...]:
        identity = "reorderable" if self._reorderable and self.identity is None else self.identity
        return self.py_func, self._rows, identity, self.targetoptions

    def _question(self) -> Question:
        return Question(lambda inputs: self._choose(inputs)[0])

    def _inline(self) -> types.FunctionType:
        function: types.FunctionType = _routines().inline_apply(self.__name__, self._question(), self.nin)
        return function

    def _arrange(self, inputs: tuple[Any, ...], out: Any, keywords: dict[str, Any]) -> Call:
        values = [operands.as_operand(x) for x in inputs]
        loop, _ = self._choose_for(values, (out,), keywords)
        ready = tuple(map(operands.readable, values, loop.inputs))
        mask = operands.as_mask(keywords.get("where", True))
        return self._plan(_routines().apply, (loop,), (ready, out if operands.is_usable(out) else None, mask))

    def _prepare(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        inputs, outputs = self._split(args, keywords, _KEYWORDS)
        return self._arrange(inputs, operands.as_output(outputs[0]), keywords)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        key = tuple([x.dtype.num if type(x) is np.ndarray else type(x) for x in args])
        if not keywords and (driver := self._direct.get(key)):
            self._thread.driver = driver
            try:
                return driver((args, None, None))
            except UnsupportedError:
                if all(map(operands.is_usable, args)):
                    raise
        inputs, outputs = self._split(args, keywords, _KEYWORDS)
        if (answer := self._delegate("__call__", inputs, outputs, keywords)) is not NotImplemented:
            return answer
        out = operands.as_output(outputs[0])
        driver, ready = self._arrange(inputs, out, keywords)
        result = self._run(driver, ready)
        if out is not None:
            if ready[1] is None:
                where = True if ready[2] is None else ready[2]
                np.copyto(out, result, keywords.get("casting", "same_kind"), where)
            return outputs[0]
        self._note_types(ready[0], (result,))
        untouched = len(args) == self.nin and all(map(operator.is_, args, ready[0]))
        if untouched and not keywords and DeviceArray not in key:
            self._direct[key] = driver
        return self._finish(result, 0, inputs, keywords)

    def _require_two_inputs(self, method: str) -> None:
        if self.nin != 2:
            raise ValueError(f"{method} only supported for binary functions")

    def _folding_loop(self, given: Given, dtype: Any = None) -> Loop:
        """A loop whose result can be its first input again."""
        if self.nin != 2:
            raise TypingError(f"{self.__name__}() cannot reduce or accumulate: it does not take two numbers")
        if dtype is not None:
            total = loops.scalar_class(dtype)
            return self._choose((np.dtype(total), given), (), (total, None, total), "unsafe")[0]
        loop, _ = self._choose((given, given))
        if loop.outputs[0] not in (None, loop.inputs[0]):
            with contextlib.suppress(TypingError):
                loop, _ = self._choose((np.dtype(loop.outputs[0]), given))
        if loop.outputs[0] not in (None, loop.inputs[0]):
            raise TypingError(f"{self.__name__}() cannot reduce or accumulate {given}: its result has another type")
        return loop

    def _folding_question(self) -> Question:
        return Question(lambda inputs: self._folding_loop(inputs[0]))

    def _folded(self, array: Any, dtype: Any, out: Any) -> tuple[Loop, Any]:
        a = operands.as_array(array)
        if dtype is None and out is not None and operands.is_usable(out) and np.can_cast(a.dtype, out.dtype):
            with contextlib.suppress(TypingError):
                return self._folding_loop(a.dtype, out.dtype), operands.readable(a, loops.scalar_class(out.dtype))
        loop = self._folding_loop(a.dtype, dtype)
        return loop, operands.readable(a, loop.inputs[1])

    def _deliver(self, result: Any, array: Any, given: Any) -> Any:
        if given is None:
            return operands.wrapped(result, None, (array,))
        out = operands.as_output(given)
        if out.shape != result.shape:
            raise ValueError(f"the output of {self.__name__} has shape {out.shape}, but the result {result.shape}")
        if isinstance(out, np.ndarray):
            np.copyto(out, result, "unsafe")
        else:
            driver, ready = self._plan(_routines().assign, (), (out, result))
            driver(ready)
        return given

    def _reduce(
        self,
        array: Any,
        axis: Any = _UNSET,
        dtype: Any = _UNSET,
        out: Any = None,
        keepdims: Any = _UNSET,
        initial: Any = _UNSET,
        where: Any = _UNSET,
    ) -> Any:
        """Folds an array from the left along some axes."""
        self._require_two_inputs("reduce")
        keywords, (out,) = (
            _named(axis=axis, dtype=dtype, keepdims=keepdims, initial=initial, where=where),
            self._outputs(out),
        )
        if (answer := self._delegate("reduce", (array,), (out,), keywords)) is not NotImplemented:
            return answer
        loop, a = self._folded(array, keywords.get("dtype"), operands.as_output(out))
        axis, initial = keywords.get("axis", 0), keywords.get("initial", self.identity)
        every = axis is None or (not a.ndim and axis in (0, -1))
        axes = tuple(range(a.ndim)) if every else tuple(sorted(normalize_axis_tuple(axis, a.ndim)))
        if len(axes) > 1 and not self._reorderable:
            raise ValueError(f"reduction operation '{self.__name__}' is not reorderable, so it takes at most one axis")
        mask = operands.as_mask(keywords.get("where", True))
        if mask is not None and initial is None:
            raise ValueError(f"reduction operation '{self.__name__}' has no identity, so where= needs initial=")
        initial = initial[()] if isinstance(initial, np.ndarray) else initial
        result = self._run(*self._plan(_routines().reduce, (loop, axes), (a, initial, mask)))
        if keywords.get("keepdims") and a.ndim:
            result = result[tuple(None if k in axes else slice(None) for k in range(a.ndim))]
        return self._deliver(result, array, out)

    def _accumulate(self, array: Any, axis: Any = _UNSET, dtype: Any = _UNSET, out: Any = None) -> Any:
        """The running results of folding an array along one axis."""
        self._require_two_inputs("accumulate")
        keywords, (out,) = _named(axis=axis, dtype=dtype), self._outputs(out)
        if (answer := self._delegate("accumulate", (array,), (out,), keywords)) is not NotImplemented:
            return answer
        loop, a = self._folded(array, keywords.get("dtype"), operands.as_output(out))
        call = self._plan(_routines().accumulate, (loop, _only_axis("accumulate", a, keywords)), (a,))
        return self._deliver(self._run(*call), array, out)

    def _reduceat(self, array: Any, indices: Any, axis: Any = _UNSET, dtype: Any = _UNSET, out: Any = None) -> Any:
        """Folds each segment of one axis, from an index up to the next."""
        self._require_two_inputs("reduceat")
        keywords, (out,) = _named(axis=axis, dtype=dtype), self._outputs(out)
        if (answer := self._delegate("reduceat", (array, indices), (out,), keywords)) is not NotImplemented:
            return answer
        loop, a = self._folded(array, keywords.get("dtype"), operands.as_output(out))
        starts = operands.readable(operands.as_array(indices), None)
        if isinstance(indices, list | tuple) and not starts.size:
            starts = starts.astype(np.intp)
        if starts.ndim != 1:
            raise ValueError("the indices of reduceat must be a vector")
        call = self._plan(_routines().reduceat, (loop, _only_axis("reduceat", a, keywords)), (a, starts))
        return self._deliver(self._run(*call), array, out)

    def _outer(self, a: Any, b: Any, /, **keywords: Any) -> Any:
        """The function of every pair of an element of `a` and one of `b`."""
        self._require_two_inputs("outer product")
        outputs = self._outputs(keywords.pop("out", None))
        if (answer := self._delegate("outer", (a, b), outputs, keywords)) is not NotImplemented:
            return answer
        a, b = (x if isinstance(x, np.ndarray) else operands.as_array(x) for x in (a, b))
        return self(a[(..., *(None,) * b.ndim)], b, out=outputs, **keywords)

    def _at(self, array: Any, indices: Any, /, *others: Any) -> Any:
        """Updates `array[indices]` in place, once for each time that an index occurs."""
        if self.nin > 2:
            raise ValueError("Only unary and binary ufuncs supported at this time")
        if 1 + len(others) != self.nin:
            raise ValueError(f"second operand {'provided when ufunc is unary' if others else 'needed for ufunc'}")
        if (answer := self._delegate("at", (array, indices, *others), (), {})) is not NotImplemented:
            return answer
        if not isinstance(array, np.ndarray) and not is_on_device(array):
            raise TypeError("first operand must be array")
        a, *values = map(operands.as_operand, (array, *others))
        loop, _ = self._choose(tuple(map(operands.type_of, (a, *values))))
        items = tuple(map(_index_item, indices if isinstance(indices, tuple) else (indices,)))
        taken = sum(x.ndim if getattr(x, "dtype", None) == np.bool_ else x is not None and x is not ... for x in items)
        if taken > a.ndim:
            raise IndexError(f"too many indices for array: array is {a.ndim}-dimensional, but {taken} were indexed")
        target, *ready = map(operands.readable, (a, *values), loop.inputs)
        self._run(*self._plan(_routines().at, (loop,), (target, items, tuple(ready))))
        if target is not a:
            np.copyto(a, target, "unsafe")
        return None

    @functools.cached_property
    def reduce(self) -> Method:
        constants = (self.__name__, self._folding_question(), self.identity, self._reorderable)
        return Method(self, self._reduce, lambda: _routines().inline_reduce(*constants))

    @functools.cached_property
    def accumulate(self) -> Method:
        return Method(self, self._accumulate, lambda: _routines().inline_accumulate(self._folding_question()))

    @functools.cached_property
    def reduceat(self) -> Method:
        return Method(self, self._reduceat, lambda: _routines().inline_reduceat(self._folding_question()))

    @functools.cached_property
    def outer(self) -> Method:
        return Method(self, self._outer, lambda: _routines().inline_outer(self.__name__, self._question(), self.nin))

    @functools.cached_property
    def at(self) -> Method:
        return Method(self, self._at, lambda: _routines().inline_at(self.__name__, self._question(), self.nin))
