"""Finds what Numba and NumPy have and compiled code lacks. Run as a script, it rewrites that list in the manual."""

import importlib
import re
import sys
import textwrap
import weakref
from pathlib import Path

import numba
import numpy as np
from numba.core.registry import cpu_target

from parloop import _prelude
from parloop._runtime import codes

PAGE = Path(__file__).parents[1] / "docs" / "supported.md"
SECTION = re.compile(r"## What is missing\n.*?(?=\n## )", re.DOTALL)
NUMPYS = ("numpy", "numpy.linalg", "numpy.fft", "numpy.random")
VERSIONS = "Numba {}.{} and NumPy {}.{}".format(*numba.__version__.split(".")[:2], *np.__version__.split(".")[:2])


def is_compiled(value):
    """Classes of numbers and exceptions belong to the language itself."""
    if isinstance(value, type) and (value in codes.WEAK_NUMBERS or issubclass(value, BaseException | np.generic)):
        return True
    return bool(_prelude.intrinsic_name(value) or _prelude.stand_in(value))


def absent_from(module):
    members = vars(importlib.import_module(module)).items()
    return {name: value for name, value in members if callable(value) and name[0] != "_" and not is_compiled(value)}


def absent_members():
    """For each class, how to name its members, a value, and those that compiled code lacks."""
    generator = _prelude.find("RandomGenerator")
    array = {n for n in dir(np.ndarray) if not (_prelude.find(f"array_{n}") or _prelude.find(f"get_array_{n}"))}
    yield "ndarray.", np.ones((2, 2)), array - {"T", "dtype", "ndim", "shape", "size"}
    yield "Generator.", np.random.default_rng(0), {n for n in dir(np.random.Generator) if not hasattr(generator, n)}


def numba_has(context, value, name):
    try:
        return context.resolve_getattr(numba.typeof(value), name) is not None
    except (KeyError, numba.TypingError):
        return False


def of_numbas():
    """Numba's registries are asked, since its manual is not installed with it."""
    context = cpu_target.typing_context
    cpu_target.target_context.refresh()
    context.refresh()
    known = {id(key() if isinstance(key, weakref.ref) else key) for key in (*context._globals, *context._functions)}
    names = [
        written + name
        for _, module, written in _prelude.NAMESPACES
        for name, value in absent_from(module).items()
        if id(value) in known
    ]
    for written, value, members in absent_members():
        names += [written + name for name in members if name[0] != "_" and numba_has(context, value, name)]
    return names


def of_numpys():
    names = [
        f"np{module.removeprefix('numpy')}.{name}"
        for module in NUMPYS
        for name, value in absent_from(module).items()
        if name in sys.modules[module].__all__ and not isinstance(value, type)
    ]
    return names + [written + name for written, _, members in absent_members() for name in members if name[0] != "_"]


def paragraph(names):
    return textwrap.fill(" ".join(f"`{name}`" for name in sorted(names)), 118)


def section():
    numbas = of_numbas()
    return (
        f"## What is missing\n\n`python tests/missing.py` writes these lists from {VERSIONS}.\n\n"
        f"Numba compiles these, and parloop does not:\n\n{paragraph(numbas)}\n\n"
        f"Neither compiles these. Call them outside, or in `objmode`:\n\n{paragraph(set(of_numpys()) - set(numbas))}\n"
    )


if __name__ == "__main__":
    PAGE.write_text(SECTION.sub(lambda _: section(), PAGE.read_text()))
