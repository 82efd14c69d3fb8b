"""The object that `njit` returns.

Its base class is in the extension (dispatcher.c), which looks up the argument types and runs the compiled code. This
half holds the options, issues warnings and builds reports. The extension calls `_call_slowly`, `_call_plainly`,
`_compile`, `_compiled`, `_new_generator`, `_profiled_entry` and `_warn_of_last_run` by name.
"""

import copy
import functools
import inspect
import itertools
import time
import types
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, ParamSpec, Self, TypeVar, overload

from .. import _engine, _errors, _prelude, _reports
from .._errors import (
    AccumulatorWarning,
    Chain,
    FallbackWarning,
    OnlyPythonCanResume,
    SerialLoopWarning,
    TypingError,
    UnsupportedError,
)
from .._reports import python_profilers
from .._reports.recompiling import Compilations
from .._reports.times import Times
from .._runtime import codes, settings
from .._stored import stored
from . import plans, snapshot, source
from .adapting import Keywords
from .attempts import Attempts
from .choices import History
from .definition import Definition
from .passing import Passing
from .resolver import Resolver

# Reports and the like are imported where they are used, since most programs ask for none.
if TYPE_CHECKING:
    from .._reports.hints import Finding
    from .report import Report

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
_numbers = itertools.count()
_ERRSTATE_ACTS = "np.errstate or np.seterr asks for floating-point errors to be acted on, which compiled code cannot do"


class Record(NamedTuple):
    """What reports need of one compiled program. The extension keeps it with the program."""

    number: int  # in the order of compiling
    signature: tuple[str, ...]
    plan: plans.Plan
    findings: list[list["Finding"]]  # empty until a report needs them, and then holds their list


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
    if hasattr(value, "python_class"):
        for _ in range(count):
            _type_name(nodes)
        return str(getattr(value, "type_name", value.python_class.__name__))
    return f"{getattr(value, '__name__', name)}({', '.join(_type_name(nodes) for _ in range(count))})"


def _binder_for(code: types.CodeType, qualified_name: str) -> Any:
    """A function with the same parameters that returns them as a tuple.

    Calling it lets Python itself match keywords, fill in defaults and raise the usual errors.
    """
    named = code.co_argcount + code.co_kwonlyargcount
    names = list(code.co_varnames[: named + bool(code.co_flags & inspect.CO_VARARGS)])
    heads = names[: code.co_argcount]
    heads[code.co_posonlyargcount : code.co_posonlyargcount] = ["/"] * bool(code.co_posonlyargcount)
    heads += [f"*{name}" for name in names[named:]] or ["*"] * bool(code.co_kwonlyargcount)
    heads += names[code.co_argcount : named]
    if code.co_flags & inspect.CO_VARKEYWORDS:
        heads.append(f"**{code.co_varnames[len(names)]}")
        names.append(f"_parloop_keywords({heads[-1][2:]})")
    text = f"lambda {', '.join(heads)}: ({''.join(f'{name}, ' for name in names)})"
    binder = eval(text, {"_parloop_keywords": Keywords})
    binder.__qualname__ = qualified_name
    return binder


def _unbound(code: types.CodeType, bound: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Arguments that the binder would turn into this tuple."""
    count, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    keywords = dict(zip(code.co_varnames[count:named], bound[count:named], strict=True))
    rest = bound[named] if code.co_flags & inspect.CO_VARARGS else ()
    return (*bound[:count], *rest), keywords | (bound[-1] if code.co_flags & inspect.CO_VARKEYWORDS else {})


def _forwarded(name: str) -> Any:
    """A property that reads and sets an attribute of the plain function."""
    return property(
        lambda self: getattr(self._function, name), lambda self, value: setattr(self._function, name, value)
    )


@stored
class Dispatcher(_engine.Dispatcher, Generic[P, R]):
    """A function that is compiled for each set of argument types at its first call with them."""

    if TYPE_CHECKING:
        __name__: str
        __qualname__: str

        def __call__(self, /, *args: P.args, **keywords: P.kwargs) -> R: ...

    __code__, __defaults__, __kwdefaults__ = map(_forwarded, ("__code__", "__defaults__", "__kwdefaults__"))

    def __new__(cls, *args: Any) -> Self:
        """PARLOOP_DISABLE_JIT applies here, and not in the decorator, so that it also holds after unpickling."""
        if cls is Dispatcher and settings.jit_is_disabled():
            from .interpreted import Interpreted

            return super().__new__(Interpreted)  # type: ignore[return-value]
        return super().__new__(cls)

    def __init__(self, function: types.FunctionType, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func: Callable[P, R] = function
        self._function = function
        self.targetoptions = options
        self._target = options.get("target") or settings.default_target()
        self._parloop_definition = Definition(function, _option_bits(options), options.get("locals"))
        self._parloop_definition.original = self
        self._parloop_definition.is_pasted = options.get("inline") == "always" and bool(options.get("_numba_rules"))
        self._declared = self._declare(options["_signatures"]) if options.get("_signatures") else []
        self._live = not options.get("_numba_rules")  # whether calls see changes to globals
        self._warned: set[tuple[object, ...]] = set()
        self.recompile()

    def _declare(self, signatures: list[Any]) -> list[Any]:
        from .._typing import matching

        matching.impose(self._parloop_definition, signatures)
        return [signature.arguments for signature in signatures]

    def recompile(self) -> None:
        """Forgets the compiled code, and which globals have changed: all are constants again at the next call."""
        code = self._code = self._function.__code__
        self._binder: Any = None
        self._why_plain: str | None = None
        self._history = History()
        self._compilations: Compilations | None = None
        is_users = not _prelude.holds(self._function)
        self._passing = Passing(not self._live, keeps_constants=not is_users)
        if self._declared:
            self._freeze_globals()
        plain = not code.co_kwonlyargcount and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        target = settings.TARGETS.index(self._target)
        fastmath = _fastmath_bits(self.targetoptions.get("fastmath"))
        self._configure(code.co_argcount if plain else -1, target, fastmath, self._live and is_users)

    def _freeze_globals(self) -> None:
        """Under Numba's rules, explicit signatures make a function keep the globals of this moment."""
        if not self._live:
            self._parloop_definition.snapshot = snapshot.take(self._parloop_definition.function)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> "Dispatcher[..., R]": ...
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
        return list(self._declared or dict.fromkeys(record.signature for record in sorted(self._records())))

    def _update_binder(self) -> Any:
        function = self._function
        if self._live and function.__code__ is not self._code:
            self.recompile()
        binder = self._binder or _binder_for(self._code, self.__qualname__)
        binder.__defaults__, binder.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        self._binder = binder
        return binder

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> tuple[Any, ...]:
        function, binder = self._function, self._binder
        is_current = (
            binder
            and function.__code__ is self._code
            and function.__defaults__ is binder.__defaults__
            and function.__kwdefaults__ is binder.__kwdefaults__
        )
        if not (is_current or (binder and not self._live)):
            binder = self._update_binder()
        bound: tuple[Any, ...] = binder(*args, **keywords) if keywords else binder(*args)
        return bound

    def _call_slowly(self, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        """Handles a call that needs compiling, or whose arguments are not one positional value for each parameter."""
        if not self._why_plain:
            try:
                return self._call_bound(self._bind(args, keywords))
            except OnlyPythonCanResume as error:
                if not self._live:
                    raise
                self._why_plain = str(error).partition("\n")[0]
        return self._call_plainly(args, keywords, self._why_plain)

    def _new_generator(self, arguments: tuple[Any, ...], lists: int, adapted: Any, on_device: bool) -> Any:
        """The class for a program's generator, or else the plain function's own."""
        from . import iterating

        if not (why := iterating.obstacle(arguments, lists, adapted, on_device, self._live)):
            return iterating.Generator
        if not self._live:
            raise UnsupportedError(why)
        return self._call_plainly(*_unbound(self._code, arguments), why)

    def _call_plainly(self, args: tuple[Any, ...], keywords: dict[str, Any] | None, why: str = _ERRSTATE_ACTS) -> Any:
        place = [(self._code.co_filename, self.__name__, self._code.co_firstlineno, 0)]
        self._warn(f"{self.__name__}() runs as plain Python: {why}", FallbackWarning, place, why)
        return self._function(*args, **(keywords or {}))

    def _attempts(self, build: Callable[[Resolver], T]) -> Attempts[T]:
        return Attempts(self._history, self._passing, self._live, build)

    def _compile(self, arguments: tuple[Any, ...]) -> tuple[object, tuple[object, ...]]:
        """Returns a new program for these arguments and the present globals, and the values of its inputs."""
        start = time.monotonic()
        attempts = self._attempts(functools.partial(self._build, self._title(), self._parloop_definition, arguments))
        program, resolver = attempts.run(), attempts.resolver
        self._history.add(resolver.places.keys, resolver.values.summaries, resolver.values.choices)
        self._note_compiling(program.record(), resolver, start)
        return program, resolver.inputs

    def _note_compiling(self, record: Record, resolver: Resolver, start: float) -> None:
        end = time.monotonic()
        compilations = self._compilations = self._compilations or Compilations(self._shown_function())
        compilations.add(record.signature, resolver.values.constants, end - start)
        for listener in _reports.compile_listeners:
            listener(self, record, start, end)

    def _title(self) -> bytes:
        """What perf calls its code. Python's -X perf names its own functions in the same way."""
        code = self._shown_function().__code__
        return f"parloop::{code.co_qualname}:{code.co_filename}".replace("\0", "?").encode(errors="replace")

    def _profiled_entry(self) -> types.FunctionType:
        return python_profilers.entry_for(self._shown_function())

    def _warn(self, message: str, category: type[Warning], chain: Chain, key: object) -> None:
        if (category, key) not in self._warned:
            self._warned.add((category, key))
            _errors.warn(message, category, chain)

    def _warn_of_order(self, loop: plans.LoopPlan, cause: str | None) -> None:
        message = f"the prange loop on line {loop.chain[0][2]} of {loop.chain[0][1]}() runs in order: {cause}"
        self._warn(message, SerialLoopWarning, loop.chain, loop.chain[0])

    def _compiled(self, description: tuple[Any, ...]) -> Record:
        """Records the engine's description of a new program, and issues its warnings."""
        loops, temporaries, notes, host_loops, remarks, nodes = description
        plan = plans.Plan(
            [plans.LoopPlan(*loop) for loop in loops],
            temporaries,
            notes,
            [plans.HostLoop(*loop) for loop in host_loops],
        )
        types_left = iter(nodes[1:])
        signature = tuple(_type_name(types_left) for _ in range(nodes[0][4]))
        for loop in plan.loops:
            if loop.serial:
                self._warn_of_order(loop, loop.serial)
        for text, chain in remarks:
            self._warn(text, AccumulatorWarning, chain, text)
        return Record(next(_numbers), signature, plan, [])

    def _warn_of_last_run(self) -> None:
        record, run, _ = self._last_run() or (None, (), b"")
        for loop in record.plan.loops if record else ():
            outcome = plans.Outcome(*run[0][loop.kernel]) if loop.kernel >= 0 else None
            if outcome and outcome.ran == codes.RAN_IN_ORDER and not loop.unmarked:
                self._warn_of_order(loop, loop.why_ordered)
            if outcome and outcome.fallback and self._target in settings.DEVICE_TARGETS:
                message = f"{self.__name__}() ran a loop on the CPU instead of the GPU: {outcome.fallback}"
                self._warn(message, FallbackWarning, loop.chain[-1:], outcome.fallback)

    def _shown_function(self) -> types.FunctionType:
        """The function whose source the reports show."""
        return self._function

    def _findings(self, record: Record) -> list["Finding"]:
        """They are found with parallel=True, to show what that would give."""
        from .._reports import hints

        if not record.findings:
            definition = copy.copy(self._parloop_definition)
            definition.options |= codes.PARALLEL
            try:
                rows = self._attempts(functools.partial(self._examine, record, definition)).run()
            except TypingError:  # a global has changed since, or the code is valid only without parallel=True
                rows = []
            record.findings.append([hints.Finding(*row) for row in rows])
        return record.findings[0]

    def _report(self, record: Record, run: plans.Run | None = None, times: Times | None = None) -> "Report":
        from .._reports import hints
        from . import report

        function = self._shown_function()
        lines = report.numbered_source(function.__code__, source.lines_of(function))
        about = hints.Function(
            self.__name__,
            is_parallel=bool(self._parloop_definition.options & codes.PARALLEL),
            is_kernel=function is not self._function,
            findings=functools.partial(self._findings, record),
            recompiling=self._compilations.hint() if self._compilations else None,
        )
        return report.Report(about, lines, record.plan, run, times, self._target)

    def _last_times(self) -> tuple[Record, plans.Run, Times] | None:
        if not (last := self._last_run()):
            return None
        record, run, accounts = last
        return record, plans.Run(*run), Times(accounts, len(run[0]), len(record.plan.host_loops))

    @property
    def last_run(self) -> "Report | None":
        """The report of this thread's latest call, with what really happened; None before the first."""
        last = self._last_times()
        return self._report(*last) if last else None

    def explain(self, *args: Any, **keywords: Any) -> "Report":
        """Compiles for these arguments without running, and reports the loops."""
        return self._report(self._specialise(self._bind(args, keywords)))

    def parallel_diagnostics(self, signature: object = None, level: int = 1) -> None:
        """Prints the report for each signature compiled so far, or for one of them."""
        for record in sorted(self._records()):
            if signature in (None, record.signature, *self._declared):
                print(f"({', '.join(record.signature)})\n{self._report(record)}")

    def inspect(self, stage: str, *args: Any, arch: str | None = None, **keywords: Any) -> str:
        """The code at one stage. For a device's, `arch` such as "sm_90" or "gfx90a" stands in for a GPU."""
        from .._devices import stages

        job = (*stages.resolve(stage, arch), self._parloop_definition, self._bind(args, keywords))
        return self._attempts(functools.partial(self._inspect, *job)).run()
