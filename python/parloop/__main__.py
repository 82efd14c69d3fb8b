"""The command line: python -m parloop info, and python -m parloop run."""

import argparse
import atexit
import os
import runpy
import sys

from . import _engine
from ._runtime import settings


def info() -> str:
    threads, _, layer = _engine.threads()
    found = _engine.open_device()
    compiler, no_compiler = _engine.device_compiler()
    gpu = f"none: {found}" if isinstance(found, str) else f"{found[0]}, sm_{found[1]}, {found[4] / 2**30:.0f} GiB"
    rows = {
        "parloop": _engine.version,
        "CPU": _engine.host_description().partition("\n")[0],
        "threads": f"{threads} ({layer})",
        "GPU": gpu,
        "libNVVM": compiler or f"none: {no_compiler}",
        "target": settings.default_target(),
        "cache": settings.cache_folder() or "off",
    }
    return "\n".join(f"{name:9}{value}" for name, value in rows.items())


def run(program: list[str], is_module: bool, strict: bool, report: bool) -> None:
    from .numba import _ledger, install

    if not is_module and not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(program[0]))
    install(strict)
    if report:
        atexit.register(lambda: print(_ledger.report(), file=sys.stderr))
    sys.argv = program
    if is_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m parloop")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show what parloop found on this machine, and why not")
    runner = commands.add_parser("run", help="run a program with its Numba decorators served by parloop")
    runner.add_argument("--strict", action="store_true", help="fail where a function would fall back")
    runner.add_argument("--report", action="store_true", help="at exit, list each function, where it ran and its time")
    runner.add_argument("-m", dest="is_module", action="store_true", help="the program is a module, not a file")
    runner.add_argument("program", nargs=argparse.REMAINDER, help="a script or module, and its arguments")
    given = parser.parse_args()
    if given.command == "info":
        print(info())
    elif not given.program:
        runner.error("name a script, or a module after -m")
    elif not given.is_module and not os.path.exists(given.program[0]):
        runner.error(f"there is no file {given.program[0]!r}")
    else:
        run(given.program, given.is_module, given.strict, given.report)


if __name__ == "__main__":
    main()
