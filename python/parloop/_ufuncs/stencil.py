"""`stencil`: applies a kernel whose indices are offsets from the element that it computes."""

import ast
import functools
import inspect
import operator
import types
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, overload

import numpy as np

from .._compiler import source
from .._compiler.places import NOTHING, Places, value_of_name
from .._compiler.resolver import Computed, Resolver
from .._stored import stored
from . import operands
from .kernel import Call, Kernel, check_kernel_options

# The lowest and the highest offset on each axis.
Neighborhood = tuple[tuple[int, int], ...]
_FARTHEST = 2**60
_OPERATORS: dict[type, Callable[..., int]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class Constants(NamedTuple):
    """What the compiled loop knows of a stencil."""

    name: str
    kernel: object
    ordered: Computed  # a bool
    neighborhood: Neighborhood | None
    reach: Computed  # for each parameter, the offsets used on it: a Neighborhood, or None unless all are constant
    standard: tuple[int, ...]  # the positions of the parameters whose indices are absolute
    cval: Any


@functools.cache
def _routines() -> Any:
    from .._prelude import stencils

    return stencils


def _offset(value: Any) -> int:
    """An offset as an int, clamped so that 64-bit arithmetic on shapes cannot overflow."""
    return max(-_FARTHEST, min(operator.index(value), _FARTHEST))


class _Offsets:
    """Reads a kernel's constant indices from its syntax tree. With `places`, the globals among them are watched."""

    def __init__(self, function: types.FunctionType | None, places: Places | None, tree: ast.AST | None = None) -> None:
        """A kernel inside a compiled function has only a tree, and its offsets can use no outer name."""
        self._function, self._places = function, places
        self._nodes = list(ast.walk(source.tree_of(function) if function else tree or ast.Pass()))
        self._bindings = Counter(n.id for n in self._nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        self._bindings.update(n.arg for n in self._nodes if isinstance(n, ast.arg))
        self._assigned = {
            n.targets[0].id: n.value
            for n in self._nodes
            if isinstance(n, ast.Assign) and isinstance(n.targets[0], ast.Name)
        }

    def _outer(self, name: str) -> Any:
        if not self._function:
            raise LookupError
        if self._places:
            return self._places.constant(self._places.name(self._function, name))
        if (value := value_of_name(self._function, name)) is NOTHING:
            raise LookupError
        return value

    def _attribute(self, owner: object, name: str) -> Any:
        return self._places.constant(self._places.attribute(owner, name)) if self._places else getattr(owner, name)

    def _value(self, node: ast.expr | None, within: tuple[str, ...] = ()) -> Any:
        """Evaluates a constant expression, or raises LookupError. `within` holds the names being evaluated."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if not self._bindings[name]:
                return self._outer(name)
            case ast.Name(name) if self._bindings[name] == 1 and name not in within:
                return self._value(self._assigned[name], (*within, name))
            case ast.Attribute(owner, name):
                return self._attribute(self._value(owner, within), name)
            case ast.Tuple(items):
                return tuple(self._value(item, within) for item in items)
            case ast.Slice(start, stop):
                return slice(self._value(start, within), self._value(stop, within))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](self._value(operand, within))
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](self._value(left, within), self._value(right, within))
        raise LookupError

    def _spans(self, node: ast.expr) -> list[tuple[int, int]]:
        index = self._value(node)
        items = index if isinstance(index, tuple) else (index,)
        ends = ((item.start, item.stop - 1) if isinstance(item, slice) else (item, item) for item in items)
        return [(_offset(low), _offset(high)) for low, high in ends]

    def reach(self, name: str) -> Neighborhood | None:
        """The lowest and highest offsets at which a parameter is indexed, or None if they are not all constant."""

        def is_it(node: ast.AST) -> bool:
            return isinstance(node, ast.Name) and node.id == name

        subscripts = [n for n in self._nodes if isinstance(n, ast.Subscript) and is_it(n.value)]
        harmless = sum(isinstance(n, ast.Attribute) and is_it(n.value) for n in self._nodes)
        if len(subscripts) + harmless != sum(map(is_it, self._nodes)):
            return None
        try:
            spans = [self._spans(node.slice) for node in subscripts]
        except (LookupError, TypeError, AttributeError, ZeroDivisionError):
            return None
        return tuple((min(s[0] for s in axis), max(s[1] for s in axis)) for axis in zip(*spans, strict=False))


def reach_in(kernel: ast.FunctionDef | ast.Lambda) -> tuple[Neighborhood | None, ...]:
    return tuple(_Offsets(None, None, kernel).reach(parameter.arg) for parameter in kernel.args.args)


def _checked_neighborhood(given: Any) -> Neighborhood:
    try:
        spans = tuple((_offset(low), _offset(high)) for low, high in given)
    except (TypeError, ValueError):
        spans = ()
    if not spans or any(low > high for low, high in spans):
        raise ValueError(f"neighborhood must hold a (lowest, highest) offset for each axis, not {given!r}")
    return spans


@stored
class Stencil(Kernel):
    """A kernel that is applied around each element whose neighborhood lies within the array."""

    def __init__(self, function: Any, neighborhood: Any, cval: Any, standard: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options)
        code = self.py_func.__code__
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or not code.co_argcount:
            raise TypeError(f"{self.__name__}() must name each of its parameters, and have at least one")
        self._names = code.co_varnames[: code.co_argcount]
        self._neighborhood = None if neighborhood is None else _checked_neighborhood(neighborhood)
        self._cval, self._standard = cval, (standard,) if isinstance(standard, str) else tuple(standard)
        if not isinstance(cval, int | float | complex | np.number | np.bool_ | None):
            raise ValueError(f"cval must be a number, not {cval!r}")
        if "out" in self._names:
            raise ValueError("a stencil's parameter cannot be named 'out', which is the keyword for its result")
        for name in self._standard:
            if name not in self._names[1:]:
                raise ValueError(f"standard_indexing holds {name!r}, which is no later parameter of {self.__name__}()")

    def __repr__(self) -> str:
        return f"<compiled stencil {self.__qualname__}>"

    def _recipe(self) -> tuple[Any, ...]:
        return self.py_func, self._neighborhood, self._cval, self._standard, self.targetoptions

    def _reach(self, resolver: Resolver) -> tuple[Neighborhood | None, ...]:
        """Offsets that do not decide the border are left unread, so that the globals among them can be inputs."""
        if self._neighborhood:
            return (None,) * len(self._names)
        offsets = _Offsets(
            self.py_func, resolver.places if resolver.is_live(self._kernel._parloop_definition) else None
        )
        return tuple(None if name in self._standard else offsets.reach(name) for name in self._names)

    @functools.cached_property
    def _constants(self) -> Constants:
        reach, standard = Computed(self._reach), tuple(map(self._names.index, self._standard))
        return Constants(self.__name__, self._kernel, self._ordered, self._neighborhood, reach, standard, self._cval)

    @property
    def neighborhood(self) -> Neighborhood | None:
        """As given, or else the reach of the constant indices into the first parameter."""
        return self._neighborhood or _Offsets(self.py_func, None).reach(self._names[0])

    def _inline(self) -> types.FunctionType:
        function: types.FunctionType = _routines().inline_apply(self._constants)
        return function

    def _prepare(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        out = operands.as_output(keywords.pop("out", None))
        if keywords or len(args) != len(self._names):
            args = self._kernel._bind(args, keywords)[: len(self._names)]
        return self._plan(_routines().apply, (self._constants,), (args, out))

    def __call__(self, *args: Any, out: Any = None, **keywords: Any) -> Any:
        result = self._run(*self._prepare(args, keywords | {"out": out}))
        return result if out is None else out


@overload
def stencil(func_or_mode: Callable[..., Any], **options: Any) -> Stencil: ...
@overload
def stencil(func_or_mode: str = "constant", **options: Any) -> Callable[[Callable[..., Any]], Stencil]: ...
def stencil(
    func_or_mode: Any = "constant",
    *,
    neighborhood: Any = None,
    cval: Any = None,
    standard_indexing: Any = (),
    **options: Any,
) -> Any:
    """Makes a function of whole arrays from a kernel with relative indices. The border holds `cval`, or zero."""
    mode = func_or_mode if isinstance(func_or_mode, str) else options.pop("mode", "constant")
    if options.pop("mode", mode) != "constant" or mode != "constant":
        raise ValueError("the only border mode is 'constant': pad the array with np.pad for another")
    check_kernel_options(options)

    def decorate(function: Any) -> Stencil:
        return Stencil(function, neighborhood, cval, standard_indexing, options)

    return decorate if isinstance(func_or_mode, str) else decorate(func_or_mode)
