"""The base of vectorize, guvectorize and stencil.

A *kernel* is the user's function of one element or slice. A *driver* is a loop from the prelude that applies it to
whole arrays, compiled with the kernel inlined.
"""

import abc
import functools
import threading
import types
from collections.abc import Callable, Hashable
from typing import Any

from .._compiler import references
from .._compiler.decorators import check_options
from .._compiler.definition import Definition
from .._compiler.dispatcher import Dispatcher
from .._compiler.report import Report
from .._compiler.resolver import Computed, Resolver
from .._devices.array import is_on_device
from .._runtime import codes, settings

TARGETS = ("parallel", *settings.TARGETS)
_ENTRY = "def entry(operands): return routine(*constants, *operands)\n"


def check_kernel_options(options: dict[str, Any]) -> None:
    if options.get("target") not in (None, *TARGETS):
        raise ValueError(f"target is {options['target']!r}; it must be one of {', '.join(TARGETS)}")
    check_options({name: value for name, value in options.items() if name != "target"})


def _entry(kernel: types.FunctionType, routine: Callable[..., Any], constants: tuple[Any, ...]) -> types.FunctionType:
    """Makes the function that a driver compiles: it calls `routine` with the constants and the operands.

    It claims the kernel's file and first line, so that reports and messages point there.
    """
    lines = ["\n"] * (kernel.__code__.co_firstlineno - 1) + [_ENTRY]
    namespace: dict[str, Any] = {"routine": routine, "constants": constants}
    exec(compile("".join(lines), kernel.__code__.co_filename, "exec"), namespace)
    entry: types.FunctionType = namespace["entry"]
    entry.__name__ = entry.__qualname__ = kernel.__name__
    vars(entry)["_parloop_source"] = lines
    return entry


class Driver(Dispatcher[..., Any]):
    """A compiled prelude loop with its constants fixed, for calls from Python. It takes the operands as one tuple."""

    def __init__(self, owner: "Kernel", routine: Callable[..., Any], constants: tuple[Any, ...], target: Any) -> None:
        entry = _entry(owner.py_func, routine, constants)
        options = {name: value for name, value in owner.targetoptions.items() if name in ("fastmath", "_numba_rules")}
        super().__init__(entry, options | {"target": target})
        self._parloop_definition = Definition(entry, codes.LIBRARY | codes.PARALLEL * owner._threaded)
        self._kernel_function = owner.py_func

    def _call_plainly(self, args: tuple[Any, ...], keywords: dict[str, Any] | None, why: str = "") -> Any:
        """A driver cannot run as plain Python, so it says that np.errstate is not heeded."""
        place = [(self._code.co_filename, self.__name__, self._code.co_firstlineno, 0)]
        why = (
            "np.errstate or np.seterr asks for floating-point errors to be acted on, which a compiled kernel cannot do"
        )
        self._warn(f"{self.__name__}(): {why}", RuntimeWarning, place, why)
        return self._call_bound(args)

    def _shown_function(self) -> types.FunctionType:
        return self._kernel_function


# A driver and its operands.
Call = tuple[Driver, tuple[Any, ...]]


def _holds_device_array(values: tuple[Any, ...]) -> bool:
    for value in values:
        if _holds_device_array(value) if type(value) is tuple else is_on_device(value):
            return True
    return False


class Kernel(abc.ABC):
    """A function of one element or one slice, which is called on whole arrays."""

    __name__: str
    __qualname__: str

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        inherited = dict(function.targetoptions) if isinstance(function, Dispatcher) else {}
        function = function.py_func if isinstance(function, Dispatcher | Kernel) else function
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"only Python functions can be compiled, not {type(function).__name__}")
        functools.update_wrapper(self, function)  # type: ignore[arg-type]
        self.py_func: types.FunctionType = function
        self.targetoptions = {
            name: on for name, on in inherited.items() if name not in ("parallel", "target")
        } | options
        numbas = options.get("_numba_rules")
        self._target: str | None = options.get("target") or ("cpu" if numbas else None)
        self._threaded = bool(options.get("parallel", self._target != "cpu"))
        own = {name: value for name, value in self.targetoptions.items() if name not in ("parallel", "target")}
        self._kernel: Dispatcher[..., Any] = Dispatcher(function, own)
        self._ordered = Computed(self._is_ordered)
        self._drivers: dict[Hashable, Driver] = {}
        self._thread = threading.local()

    @abc.abstractmethod
    def _inline(self) -> types.FunctionType:
        """The function to inline where compiled code calls this object."""

    @abc.abstractmethod
    def _prepare(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        """The driver that a call would run, and its operands."""

    @abc.abstractmethod
    def _recipe(self) -> tuple[Any, ...]:
        """The constructor's arguments that rebuild this object. Pickles hold them, so they are a stored format."""

    def _define(self, function: types.FunctionType, original: object) -> Definition:
        """In compiled code a kernel is threaded if its caller is, or if its own target says so."""
        threaded = self._threaded and self._target is not None
        definition = Definition(function, codes.LIBRARY | codes.PARALLEL * threaded, name=self.__name__)
        definition.original = original
        return definition

    @functools.cached_property
    def _parloop_definition(self) -> Definition:
        return self._define(self._inline(), self)

    def _is_ordered(self, resolver: Resolver) -> bool:
        """Whether the elements must be computed in order: the kernel may print, draw numbers or write to a global."""
        return references.has_effects(self.py_func) or resolver.orders_kernel()

    def _plan(self, routine: Callable[..., Any], constants: tuple[Hashable, ...], operands: tuple[Any, ...]) -> Call:
        """Finds or makes the driver for a routine and its constants."""
        target = self._target
        if target == "parallel":  # this means CPU threads, unless the arrays are already on the GPU
            target = "auto" if _holds_device_array(operands) else "cpu"
        key = (routine, constants, target)
        driver = self._drivers.get(key) or self._drivers.setdefault(key, Driver(self, routine, constants, target))
        return driver, operands

    def _run(self, driver: Driver, operands: tuple[Any, ...]) -> Any:
        self._thread.driver = driver
        return driver(operands)

    @property
    def last_run(self) -> Report | None:
        """The report of this thread's latest call, with what really happened; None before the first."""
        driver: Driver | None = getattr(self._thread, "driver", None)
        return driver.last_run if driver else None

    def explain(self, *args: Any, **keywords: Any) -> Report:
        """Compiles for these arguments without running, and reports the loops."""
        driver, operands = self._prepare(args, keywords)
        return driver.explain(operands)

    def inspect(self, stage: str, *args: Any, arch: str | None = None, **keywords: Any) -> str:
        """The code at one stage. For a device's, `arch` such as "sm_90" or "gfx90a" stands in for a GPU."""
        driver, operands = self._prepare(args, keywords)
        return driver.inspect(stage, operands, arch=arch)

    def __reduce__(self) -> str | tuple[Any, ...]:
        from .._compiler import pickling

        return pickling.reduce_dispatcher(self)
