"""docs/supported.md lists exactly what the prelude provides, and the tests name all of it.

Set UPDATE_SUPPORTED=1 to rewrite the page's list from the code.
"""

import importlib
import os
import re
import textwrap
import types
from pathlib import Path

import numpy as np
import pytest

from parloop import _prelude

TESTS = Path(__file__).parents[1]
PAGE = TESTS.parent / "docs" / "supported.md"
HEADING = "## Every function, method and attribute\n"
# A title, the prefix in the prelude, a Python object that has the members, and those that the front end has itself.
OWNERS = (
    ("Arrays and NumPy scalars", "array", np.ndarray, ("T", "dtype", "ndim", "shape", "size")),
    ("Ufuncs", "ufunc", np.ufunc, ()),
    ("Integers", "scalar", int, ("real", "imag")),
    ("Floats", "scalar", float, ("real", "imag")),
    ("Lists", "list", list, ()),
    ("Tuples", "tuple", tuple, ()),
    ("Strings", "string", str, ()),
    ("Slices", "slice", slice, ("start", "stop", "step")),
)
INDEXED = {"numpy": ("mgrid", "ogrid", "r_", "c_", "s_")}
REMOVED = {"numpy": ("row_stack",)}  # from the newest releases


def is_compiled(value):
    return callable(value) and bool(_prelude.intrinsic_name(value) or _prelude.stand_in(value))


def functions_of(module):
    found = {name for name, value in vars(importlib.import_module(module)).items() if is_compiled(value)}
    return {name for name in found if not name.startswith("_")} | {*INDEXED.get(module, ()), *REMOVED.get(module, ())}


def members_of(prefix, owner):
    names = set(dir(owner)) - ({"is_integer"} if owner is int else set())  # new in Python 3.12
    return {name for name in names if _prelude.find(f"{prefix}_{name}") or _prelude.find(f"get_{prefix}_{name}")}


def provided():
    """The names under each of the list's headings."""
    sections = {}
    for _, module, written in _prelude.NAMESPACES:
        sections[f"`{written.rstrip('.')}`" if written else "Builtins"] = functions_of(module)
    for title, prefix, owner, own in OWNERS:
        sections[title] = members_of(prefix, owner) | set(own)
    return sections


def listed():
    parts = PAGE.read_text().partition(HEADING)[2].split("### ")[1:]
    return {part.partition("\n")[0]: set(re.findall(r"`(\w+)`", part.partition("\n")[2])) for part in parts}


def rewrite_page():
    text = PAGE.read_text().partition(HEADING)[0] + HEADING
    for title, names in provided().items():
        text += f"\n### {title}\n\n{textwrap.fill(' '.join(f'`{name}`' for name in sorted(names)), 118)}\n"
    PAGE.write_text(text)


def test_the_page_lists_what_the_prelude_provides():
    if os.environ.get("UPDATE_SUPPORTED"):
        rewrite_page()
    assert listed() == provided(), "run this test with UPDATE_SUPPORTED=1"


def test_the_list_of_what_is_missing_is_current():
    pytest.importorskip("numba")
    import missing

    written = missing.SECTION.search(PAGE.read_text())[0]
    if missing.VERSIONS not in written:
        pytest.skip("the list was written for other versions")
    assert written == missing.section(), "run tests/missing.py"


def test_every_stand_in_can_be_reached():
    """A misspelt one would be dead code."""
    defined = {
        name
        for module in _prelude.MODULES
        for name, value in vars(importlib.import_module(f"parloop._prelude.{module}")).items()
        if isinstance(value, types.FunctionType)
    }
    for prefix, module, _ in _prelude.NAMESPACES:
        assert {name.removeprefix(prefix) for name in defined if name.startswith(prefix)} <= functions_of(module)


def test_every_listed_name_appears_in_a_test():
    sources = (path.read_text() for path in TESTS.rglob("*.py") if path != Path(__file__))
    words = {word for source in sources for word in re.findall(r"\w+", source)}
    for _, module, _ in _prelude.NAMESPACES:  # one name is enough for a function that has several
        members = vars(importlib.import_module(module))
        present = functions_of(module) & set(members)
        named = {id(members[name]) for name in present & words}
        assert not {name for name in present if id(members[name]) not in named}, module
    for title, prefix, owner, _ in OWNERS:
        assert not members_of(prefix, owner) - words, title
