"""The command line: python -m parloop info, run and profile."""

import argparse
import atexit
import os
import platform
import runpy
import sys
from collections.abc import Iterator

import numpy as np

from . import _engine
from ._devices.listing import Device, default_device, place_of, vendor_devices
from ._reports.profiles import Profile
from ._runtime import codes, settings


def _device_rows(device: Device, check: bool) -> Iterator[tuple[str, str, bool]]:
    kind = "" if device.is_gpu else ", a CPU that is used only by name"
    yield str(device), f"{device.name}, {device.architecture}, {device.memory / 2**30:.0f} GiB{kind}", True
    compiler, no_compiler = _engine.device_compiler(place_of(device))
    yield "", f"compiler: {compiler or f'none: {no_compiler}'}", True
    if check:
        from ._devices import selftest

        for name, passed, remark in selftest.outcomes(device):
            verdict = f"FAILED: {remark}" if not passed else f"left out: {remark}" if remark else "ok"
            yield "", f"{name}: {verdict}", passed


def _rows(check: bool) -> Iterator[tuple[str, str, bool]]:
    """A name, a value, and whether all is well."""
    threads, _, layer = _engine.threads()
    yield "parloop", _engine.version, True
    if check:
        yield "system", f"{platform.platform()}, Python {platform.python_version()}, NumPy {np.__version__}", True
    yield "CPU", _engine.host_description().partition("\n")[0], True
    yield "threads", f"{threads} ({layer})", True
    yield "target", settings.default_target(), True
    yield "cache", settings.cache_folder() or "off", True
    for vendor, target in enumerate(codes.VENDORS):
        for device in vendor_devices(vendor):
            yield from [(target, f"none: {device}", True)] if isinstance(device, str) else _device_rows(device, check)
    gpu = default_device("gpu")
    yield "GPU", "none" if isinstance(gpu, str) else f"{gpu} by default", True


def info(check: bool) -> bool:
    """Prints each row as soon as it is known, so that it shows where a driver hangs. False if a check failed."""
    all_well = True
    for name, value, well in _rows(check):
        print(f"{name:8} {value}", flush=True)
        all_well &= well
    return all_well


def _run_as_main(program: list[str], is_module: bool) -> None:
    sys.argv = program
    if is_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


def run(program: list[str], is_module: bool, strict: bool, report: bool) -> None:
    from .numba import _ledger, install

    install(strict)
    if report:
        _ledger.is_reported = True
        atexit.register(lambda: print(_ledger.report(), file=sys.stderr))
    _run_as_main(program, is_module)


def profile(program: list[str], is_module: bool, trace: str | None) -> None:
    """The tables are printed even if the program fails or exits."""
    times = Profile()
    try:
        with times:
            _run_as_main(program, is_module)
    finally:
        print(times)
        if trace:
            times.save_trace(trace)


def _writable(path: str) -> str:
    """Fails before the program runs, and not after. The path is made absolute, as the program may change directory."""
    try:
        open(path, "a").close()
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot write {path!r}: {error.strerror}") from None
    return os.path.abspath(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m parloop")
    commands = parser.add_subparsers(dest="command", required=True)
    informer = commands.add_parser("info", help="show what parloop found on this machine, and why not")
    informer.add_argument("--check", action="store_true", help="test that each device computes what the CPU does")
    runner = commands.add_parser("run", help="run a program with its Numba decorators served by parloop")
    runner.add_argument("--strict", action="store_true", help="fail where a function would fall back")
    runner.add_argument("--report", action="store_true", help="at exit, list each function, where it ran and its time")
    profiler = commands.add_parser("profile", help="run a program, and show its time by function, loop and line")
    profiler.add_argument("--trace", metavar="FILE", type=_writable, help="also write a trace that Perfetto opens")
    for command in (runner, profiler):
        command.add_argument("-m", dest="is_module", action="store_true", help="the program is a module, not a file")
        command.add_argument("program", nargs=argparse.REMAINDER, help="a script or module, and its arguments")
    given = parser.parse_args()
    if given.command == "info":
        sys.exit(0 if info(given.check) else 1)
    if not given.program:
        commands.choices[given.command].error("name a script, or a module after -m")
    if not given.is_module and not os.path.exists(given.program[0]):
        commands.choices[given.command].error(f"there is no file {given.program[0]!r}")
    if not given.is_module and not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(given.program[0]))
    if given.command == "run":
        run(given.program, given.is_module, given.strict, given.report)
    else:
        profile(given.program, given.is_module, given.trace)


if __name__ == "__main__":
    main()
