"""The ufunc that guvectorize makes."""

import ast
import functools
import types
from typing import Any, NamedTuple

import numpy as np

from .._compiler import source
from .._stored import stored
from .._typing.signatures import none, parse
from . import loops, operands
from .kernel import Call
from .layout import Axes, Layout, core_axes, core_last
from .loops import Given, Loop, Question, Row
from .protocol import KEYWORDS, UFunc

_PLACING = frozenset({"axis", "axes", "keepdims"})
_KEYWORDS = KEYWORDS | _PLACING


class Core(NamedTuple):
    """What the compiled driver knows of the operands."""

    text: str
    dims: tuple[Axes, ...]
    sizes: tuple[int | None, ...]
    labels: tuple[str, ...]
    as_array: tuple[bool, ...]  # whether one without core dimensions is passed as an array of one element
    written: tuple[bool, ...]  # whether the kernel is known to write an input
    kept: tuple[bool, ...]  # and whether the caller must see those writes
    units: tuple[Axes, ...]  # the loop axes of an input that are known to be 1 long


@functools.cache
def _routines() -> Any:
    from .._prelude import kernels

    return kernels


def _stored_into(tree: ast.AST) -> set[str]:
    """The names that stand before a subscript that is assigned to."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            base: ast.expr = node
            while isinstance(base, ast.Subscript | ast.Attribute):
                base = base.value
            names |= {base.id} if isinstance(base, ast.Name) else set()
    return names


def _updated(tree: ast.AST) -> set[str]:
    targets = (node.target for node in ast.walk(tree) if isinstance(node, ast.AugAssign))
    return {target.id for target in targets if isinstance(target, ast.Name)}


def _unit_axes(x: Any, core_count: int) -> Axes:
    shape = getattr(x, "shape", ())
    return tuple(k for k in range(len(shape) - core_count) if shape[k] == 1) if 1 in shape else ()


@stored
class GeneralizedUFunc(UFunc):
    """A function of slices that broadcasts over the other axes."""

    def __init__(
        self,
        function: Any,
        signatures: tuple[Any, ...],
        layout: Layout,
        identity: Any,
        writable: tuple[int | str, ...],
        options: dict[str, Any],
    ) -> None:
        super().__init__(function, options)
        self._layout, self.signature, self.identity = layout, layout.text, identity
        self.nin, self.nout = layout.input_count, len(layout.dims) - layout.input_count
        code = self.py_func.__code__
        if not code.co_argcount - len(self.py_func.__defaults__ or ()) <= self.nargs <= code.co_argcount:
            raise TypeError(
                f"the layout {layout.text} has {self.nargs} operands, but {self.__name__}() has {code.co_argcount}"
            )
        self._names = code.co_varnames[: self.nargs]
        if strangers := [x for x in writable if x not in self._names and x not in range(self.nargs)]:
            raise ValueError(f"writable_args holds {strangers[0]!r}, which is no parameter of {self.__name__}()")
        self._writable = tuple(x if isinstance(x, str) else self._names[x] for x in writable)
        self._rows = tuple(item if isinstance(item, Row) else self._row(item) for item in signatures)
        if self._rows:
            self._kernel._freeze_globals()
        self._cores: dict[object, Core] = {}

    def _row(self, given: Any) -> Row:
        signature = parse(given)
        if len(signature.arguments) != self.nargs or signature.result not in (None, none):
            raise TypeError(
                f"the signature {signature} must give {self.__name__}() {self.nargs} operands and no result"
            )
        for k, (kind, dims) in enumerate(zip(signature.arguments, self._layout.dims, strict=True)):
            ranks = (len(dims),) if dims else (None, 0, 1) if k < self.nin else (1,)
            if kind.dtype is None or kind.ndim not in ranks:
                raise TypeError(
                    f"{self._layout.label(k)} of {self.__name__}() cannot be {kind} under the layout {self.signature}"
                )
        kinds = tuple(loops.scalar_class(kind.dtype) for kind in signature.arguments)
        return Row(kinds[: self.nin], kinds[self.nin :], tuple(bool(t.ndim) for t in signature.arguments[: self.nin]))

    def _recipe(self) -> tuple[Any, ...]:
        return self.py_func, self._rows, self._layout, self.identity, self._writable, self.targetoptions

    @functools.cached_property
    def _stored(self) -> tuple[bool, ...]:
        """For each input, whether the kernel is seen or said to write it."""
        tree = source.tree_of(self.py_func)
        arrays = {name for name, dims in zip(self._names, self._layout.dims, strict=True) if dims}
        names = _stored_into(tree).union(self._writable, _updated(tree) & arrays)
        stored = tuple(name in names for name in self._names[: self.nin])
        return stored if self.nout or any(stored) else (*stored[:-1], True)  # it must write something

    def _core(self, row: Row, units: tuple[Axes, ...]) -> Core:
        if (core := self._cores.get((row, units))) is None:
            layout, labels = self._layout, tuple(map(self._layout.label, range(self.nargs)))
            as_array = (row.as_array or self._stored) + (True,) * self.nout
            # An input of a kernel with outputs may be mere scratch, for which a converted copy will do.
            kept = tuple(
                stored and (not self.nout or name in self._writable)
                for stored, name in zip(self._stored, self._names, strict=False)
            )
            core = Core(layout.text, layout.dims, layout.sizes, labels, as_array, self._stored, kept, units)
            self._cores[row, units] = core
        return core

    def _answer(self, given: tuple[Given, ...]) -> tuple[Loop, Core]:
        loop, row = self._choose(given[: self.nin], given[self.nin :])
        return loop, self._core(row, ((),) * self.nin)

    def _inline(self) -> types.FunctionType:
        constants = (self.__name__, Question(self._answer), self.nin, self.nout)
        function: types.FunctionType = _routines().inline_generalized(*constants)
        return function

    def _turned(self, k: int, x: Any, axes: Axes) -> Any:
        """A view with the core dimensions last, and without those that `keepdims` added."""
        count = len(self._layout.dims[k])
        if x is None or not axes or np.ndim(x) < count:
            return x
        x = x.transpose(core_last(axes, x.ndim))
        if len(axes) == count:
            return x
        if any(extent != 1 for extent in x.shape[-len(axes) :]):
            raise ValueError(f"{self.__name__}: {self._layout.label(k)} must be 1 long on the axes that keepdims keeps")
        return x[(..., *(0,) * len(axes))]

    def _turned_back(self, k: int, x: Any, axes: Axes) -> Any:
        if not axes:
            return x
        x = x[(..., *(None,) * (len(axes) - len(self._layout.dims[k])))]
        order = core_last(axes, x.ndim)
        return x.transpose(tuple(map(order.index, range(x.ndim))))

    def _views(self, values: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[list[Any], list[Axes] | None]:
        views = [*map(operands.as_operand, values[: self.nin]), *map(operands.as_output, values[self.nin :])]
        if _PLACING.isdisjoint(keywords):
            return views, None
        axes = core_axes(self.__name__, self._layout, keywords)
        return [self._turned(k, x, axes[k]) for k, x in enumerate(views)], axes

    def _arrange(self, views: list[Any], keywords: dict[str, Any]) -> Call:
        inputs, outputs = views[: self.nin], views[self.nin :]
        loop, row = self._choose_for(inputs, outputs, keywords)
        core = self._core(row, tuple(map(_unit_axes, inputs, map(len, self._layout.dims))))
        hosts = [x for x in outputs if type(x) is np.ndarray]
        for k, x in enumerate(inputs):
            inputs[k] = operands.readable(x, loop.inputs[k])
            if core.kept[k] and inputs[k] is not x:
                raise TypeError(f"{self.__name__}() writes to its {core.labels[k]}, which must be native and aligned")
            if (
                hosts
                and type(x) is np.ndarray
                and not core.written[k]
                and any(np.may_share_memory(x, y) for y in hosts)
            ):
                inputs[k] = inputs[k].copy()
        ready = (tuple(inputs), tuple(map(operands.readable, outputs, loop.outputs)))
        return self._plan(_routines().generalized, (loop, core), ready)

    def _prepare(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        inputs, outputs = self._split(args, keywords, _KEYWORDS)
        return self._arrange(self._views(inputs + outputs, keywords)[0], keywords)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        inputs, outputs = self._split(args, keywords, _KEYWORDS)
        if (answer := self._delegate("__call__", inputs, outputs, keywords)) is not NotImplemented:
            return answer
        views, axes = self._views(inputs + outputs, keywords)
        driver, ready = self._arrange(views, keywords)
        results = list(self._run(driver, ready))
        for k, (view, used) in enumerate(zip(views[self.nin :], ready[1], strict=True)):
            if view is None:
                made = self._turned_back(self.nin + k, results[k], axes[self.nin + k]) if axes else results[k]
                results[k] = self._finish(made, k, inputs, keywords)
            else:
                if used is not view:
                    np.copyto(view, used, keywords.get("casting", "same_kind"))
                results[k] = outputs[k]
        self._note_types(ready[0], results)
        return tuple(results) if self.nout > 1 else results[0] if results else None
