"""The object that `njit` returns.

Its base class is in the extension (dispatcher.c), which looks up the argument types and runs the compiled code. This
half holds the options, issues warnings and builds reports. The extension calls `_call_slowly`, `_resolver`, `_compiled`
and `_warn_of_last_run` by name.
"""

import functools
import inspect
import re
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from .. import _engine, _errors
from .._errors import AccumulatorWarning, Chain, FallbackWarning, SerialLoopWarning
from .._runtime import codes, settings
from .._stored import stored
from . import report
from .report import Report
from .resolver import Definition, Resolver

P = ParamSpec("P")
R = TypeVar("R")
STAGES = ("ir", "llvm", "asm", "nvvm", "ptx")


def _fastmath_bits(fastmath: Any) -> int:
    fastmath = getattr(fastmath, "flags", fastmath)  # Numba's FastMathOptions
    names = ["fast"] if fastmath is True else [] if not fastmath else fastmath
    if isinstance(names, dict):
        names = [name for name, on in names.items() if on]
    if not isinstance(names, set | frozenset | list | tuple) or not set(names) <= set(codes.FASTMATH):
        raise ValueError(f"fastmath must be a bool or a set of {', '.join(codes.FASTMATH)}, not {fastmath!r}")
    return functools.reduce(int.__or__, (codes.FASTMATH[name] for name in names), 0)


def _option_bits(options: dict[str, Any]) -> int:
    flags = {
        codes.DECORATED: True,
        codes.PARALLEL: options.get("parallel"),
        codes.UNCHECKED: options.get("boundscheck") is False,
        codes.NUMPY_ERRORS: options.get("error_model") == "numpy",
        codes.PYTHON_ERRORS: options.get("error_model") == "python",
        codes.STRICT_MATH: options.get("fastmath") is False,
        codes.NUMBA_RULES: options.get("_numba_rules"),
    }
    return sum(bit for bit, on in flags.items() if on)


def _type_name(nodes: Iterator[tuple[int, int, int, int, int, object]]) -> str:
    """Spells one argument type, such as `float64[:, ::1]`. `nodes` lists each type followed by those of its items."""
    kind, number, layout, flag, count, value = next(nodes)
    if kind == codes.SIG_ARRAY:
        axes = ["::1" if (layout, k) in ((1, count - 1), (2, 0)) else ":" for k in range(count)]
        return f"{'readonly ' * flag}{codes.DTYPES[number]}[{', '.join(axes) or '()'}]"
    if kind == codes.SIG_SCALAR:
        return (
            next(t.__name__ for t, n in codes.WEAK_NUMBERS.items() if n == number)
            if flag
            else str(codes.DTYPES[number])
        )
    if kind in (codes.SIG_NONE, codes.SIG_OBJECT):
        return repr(value)
    name = {codes.SIG_LIST: "list", codes.SIG_SLICE: "slice", codes.SIG_RANGE: "range"}.get(kind, "tuple")
    return f"{getattr(value, '__name__', name)}({', '.join(_type_name(nodes) for _ in range(count))})"


@stored
class Dispatcher(_engine.Dispatcher, Generic[P, R]):
    """A function that is compiled for each set of argument types at its first call with them."""

    if TYPE_CHECKING:
        __name__: str
        __qualname__: str

        def __call__(self, *args: P.args, **keywords: P.kwargs) -> R: ...

    def __init__(self, function: types.FunctionType, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self.targetoptions = options
        self._target = options.get("target") or settings.default_target()
        self._parloop_definition = Definition(function, _option_bits(options), options.get("locals"))
        self._parloop_definition.original = self
        self._declared = self._declare(options["_signatures"]) if options.get("_signatures") else []
        self._plans: dict[int, report.Plan] = {}
        self._signatures: dict[int, tuple[str, ...]] = {}
        self._warned: set[tuple[object, ...]] = set()
        self.recompile()

    def _declare(self, signatures: list[Any]) -> list[Any]:
        from .._typing import matching

        matching.impose(self._parloop_definition, signatures)
        return [signature.arguments for signature in signatures]

    def recompile(self) -> None:
        """Forgets the compiled code, so that the next call reads the globals again."""
        code = self.py_func.__code__
        plain = not code.co_kwonlyargcount and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        target = settings.TARGETS.index(self._target)
        self._configure(code.co_argcount if plain else -1, target, _fastmath_bits(self.targetoptions.get("fastmath")))
        self._signatures.clear()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        from . import pickling

        return pickling.reduce_dispatcher(self)

    def __repr__(self) -> str:
        return f"<compiled function {self.__qualname__}>"

    @property
    def signatures(self) -> list[Any]:
        """The argument types that were declared, or else those compiled for so far."""
        return list(self._declared or dict.fromkeys(self._signatures.values()))

    @functools.cached_property
    def _binder(self) -> Any:
        """A function with the same parameters that returns them as a tuple.

        Calling it lets Python itself match keywords, fill in defaults and raise the usual errors.
        """
        code = self.py_func.__code__
        named = code.co_argcount + code.co_kwonlyargcount
        names = list(code.co_varnames[: named + bool(code.co_flags & inspect.CO_VARARGS)])
        heads = names[: code.co_argcount]
        heads[code.co_posonlyargcount : code.co_posonlyargcount] = ["/"] * bool(code.co_posonlyargcount)
        heads += [f"*{name}" for name in names[named:]] or ["*"] * bool(code.co_kwonlyargcount)
        heads += names[code.co_argcount : named] + ["**_"] * bool(code.co_flags & inspect.CO_VARKEYWORDS)
        binder = eval(f"lambda {', '.join(heads)}: ({''.join(f'{name}, ' for name in names)})")
        binder.__defaults__, binder.__kwdefaults__ = self.py_func.__defaults__, self.py_func.__kwdefaults__
        binder.__qualname__ = self.__qualname__
        return binder

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> tuple[Any, ...]:
        bound: tuple[Any, ...] = self._binder(*args, **keywords) if keywords else self._binder(*args)
        return bound

    def _call_slowly(self, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        """Handles a call whose arguments are not simply one positional value for each parameter."""
        return self._call_bound(self._bind(args, keywords))

    def _resolver(self) -> tuple[Resolver, Definition]:
        return Resolver(), self._parloop_definition

    def _warn(self, message: str, category: type[Warning], chain: Chain, key: object) -> None:
        if (category, key) not in self._warned:
            self._warned.add((category, key))
            _errors.warn(message, category, chain)

    def _warn_of_order(self, loop: report.LoopPlan, cause: str | None) -> None:
        message = f"the prange loop on line {loop.chain[0][2]} of {loop.chain[0][1]}() runs in order: {cause}"
        self._warn(message, SerialLoopWarning, loop.chain, loop.chain[0])

    def _compiled(self, number: int, description: tuple[Any, ...]) -> None:
        """Records the engine's description of a newly compiled signature, and issues its warnings."""
        loops, temporaries, notes, remarks, nodes = description
        plan = self._plans[number] = report.Plan([report.LoopPlan(*loop) for loop in loops], temporaries, notes)
        types_left = iter(nodes[1:])
        self._signatures[number] = tuple(_type_name(types_left) for _ in range(nodes[0][4]))
        for loop in plan.loops:
            if loop.serial:
                self._warn_of_order(loop, loop.serial)
        for text, chain in remarks:
            self._warn(text, AccumulatorWarning, chain, text)

    def _warn_of_last_run(self) -> None:
        number, run = self._last_run() or (-1, ())
        for loop in self._plans[number].loops if run else ():
            outcome = report.Outcome(*run[0][loop.kernel]) if loop.kernel >= 0 else None
            if outcome and outcome.ran == codes.RAN_IN_ORDER and not loop.library:
                self._warn_of_order(loop, loop.why_ordered)
            if outcome and outcome.fallback and self._target == "cuda":
                message = f"{self.__name__}() ran a loop on the CPU instead of the GPU: {outcome.fallback}"
                self._warn(message, FallbackWarning, loop.chain[-1:], outcome.fallback)

    def _report(self, number: int, run: report.Run | None) -> Report:
        source = report.numbered_source(self.py_func.__code__, self._parloop_definition.lines)
        return Report(self.__name__, source, self._plans[number], run, self._target)

    @property
    def last_run(self) -> Report | None:
        """The report of this thread's latest call, with what really happened; None before the first."""
        last = self._last_run()
        return self._report(last[0], report.Run(*last[1])) if last else None

    def explain(self, *args: Any, **keywords: Any) -> Report:
        """Compiles for these arguments without running, and reports the loops."""
        return self._report(self._specialise(self._bind(args, keywords)), None)

    def parallel_diagnostics(self, signature: object = None, level: int = 1) -> None:
        """Prints the report for each signature compiled so far, or for one of them."""
        for number, types_given in self._signatures.items():
            if signature in (None, types_given, *self._declared):
                print(f"({', '.join(types_given)})\n{self._report(number, None)}")

    def inspect(self, stage: str, *args: Any, arch: str | None = None, **keywords: Any) -> str:
        """The code at one stage. For "ptx", `arch` such as "sm_90" stands in for a GPU."""
        if stage not in STAGES:
            raise ValueError(f"stage must be one of {', '.join(STAGES)}, not {stage!r}")
        if arch is not None and not re.fullmatch(r"sm_\d{2,3}", arch):
            raise ValueError(f"arch must look like 'sm_90', not {arch!r}")
        architecture = int(arch[3:]) if arch else 0
        if stage == "ptx" and not arch:
            found = _engine.open_device()
            if isinstance(found, str):
                raise RuntimeError(f"{found}; name an architecture, such as arch='sm_90'")
            architecture = found[1]
        return self._inspect(STAGES.index(stage), architecture, self._bind(args, keywords))
