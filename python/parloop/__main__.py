"""The command line: python -m parloop info."""

import argparse

from . import _engine, _settings


def info() -> str:
    _, threads, layer = _engine.threads()
    found = _engine.open_device()
    compiler, no_compiler = _engine.device_compiler()
    gpu = f"none: {found}" if isinstance(found, str) else f"{found[0]}, sm_{found[1]}, {found[4] / 2**30:.0f} GiB"
    rows = {
        "parloop": _engine.version,
        "CPU": _engine.host_description().partition("\n")[0],
        "threads": f"{threads} ({layer})",
        "GPU": gpu,
        "libNVVM": compiler or f"none: {no_compiler}",
        "target": _settings.default_target(),
        "cache": _settings.cache_folder() or "off",
    }
    return "\n".join(f"{name:9}{value}" for name, value in rows.items())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m parloop")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show what parloop found on this machine, and why not")
    parser.parse_args()
    print(info())


if __name__ == "__main__":
    main()
