"""Pickles are a stored format: those of earlier releases load, and new ones name only what will stay."""

import pickle
import re
import sys
import textwrap
from pathlib import Path

import pytest

import parloop
from parloop import _stored

HERE = Path(__file__).parent
# Each release with pickles here, and the Python that wrote them. A function's bytecode loads only in that version.
RELEASES = {"b383c9f": (3, 11)}
NEEDS = {"cloudpickle": ["cloudpickle"], "installed": ["cloudpickle", "numba"]}
STABLE = {"parloop._stored", "parloop._errors", "parloop._prelude.typed"}

# What must hold of the `value` of each program in write.py. `a` is np.arange(4.0).
CHECKS = {
    "function": """
        same(value(a), 546.0)
        assert value.targetoptions == {"parallel": True, "fastmath": True}
        assert "result += helper" in str(value.last_run)
        with pytest.raises(ValueError, match="below zero") as caught:
            value(-a)
        assert caught.type.__name__ == "Negative"
    """,
    "signatures": """
        same(value(a, 2.5, None, (True, False)), np.float32(4))
        assert str(value.signatures[0]) == "(float64[::1], int8, optional(complex128), tuple(bool, bool))"
    """,
    "modules": "same(value(a), 3210.0)",
    "vectorize": """
        add, reduce, double = value
        same(add(a.astype("f4"), 1), np.float32([1, 2, 3, 4]))
        same(reduce(a), 6.0)
        same(double(np.arange(3)), [0, 2, 4])
        assert (add.types, add.identity) == (["ff->f", "dd->d"], 0)
    """,
    "guvectorize": """
        same(value(a.reshape(2, 2), [10, 20]), [[10.0, 11.0], [22.0, 23.0]])
        same(a, [-1.0, 1.0, -1.0, 3.0])
    """,
    "stencil": "same(value(a, np.array([1.0, 10.0])), [-1.0, 20.0, 29.0, -1.0])",
    "device_array": """
        import parloop

        assert type(value) is type(parloop.to_device([0]))
        same(np.asarray(value), np.float32([[1, 2, 3], [9, 10, 11]]))
    """,
    "numba": """
        total, halve, backwards, neighbours = value
        assert type(total(a)) is float and total(a) == 10
        same(halve(a), np.float32([0, 0.5, 1, 1.5]))
        same(backwards(a), a[::-1])
        same(neighbours(a), [0.0, 2.0, 4.0, 0.0])
    """,
    "cloudpickle": """
        assert value(3) == [3, 4, 5]
        assert value.__globals__["shift"].py_func.__globals__["Settings"]().indices() == [(0,), (1,)]
    """,
    "globals": """
        import parloop.numba

        held = value.py_func()
        assert {parloop.njit, parloop.stencil, parloop.numba.njit, parloop.numba.float32} <= set(held["public"])
        assert held["report"].loops[0].target == "cpu" and "doubled = " in str(held["report"])
        assert isinstance(held["error"], parloop.TypingError) and "No matching" in str(held["error"])
        assert all(device.architecture.startswith("sm_") for device in held["devices"])
        assert held["list"] == [1.5] and held["list"].item_type == parloop.numba.float64
        assert held["intrinsic"].__name__ == "len"
    """,
    "installed": """
        import parloop.numba

        parloop.numba.install()
        compiled, refused, use_one_thread = value
        assert compiled(3) == 1.5 and refused.py_func(3) == 1.5
        use_one_thread.py_func()
        assert parloop.get_num_threads() == 1
    """,
}
# Every private module that pickles of b383c9f can name, with the names in it.
NAMES_OF_B383C9F = {
    "_decorators": "njit",
    "_device": "Device devices to_device",
    "_dispatcher": "Dispatcher",
    "_errors": "NoMatchError",
    "_pickling": "_fill_class _fill_function _fill_module _import _new_class _new_function _unpack",
    "_prelude.typed": "unchanged",
    "_report": "Loop",
    "_signatures": "Array BaseTuple Boolean Complex Float Integer List NoneType Number Optional Scalar Signature "
    "Tuple Type UniTuple",
    "_stencil": "Stencil stencil",
    "_threads": "get_num_threads get_thread_id pndindex prange set_num_threads threading_layer",
    "_ufuncs": "guvectorize vectorize",
    "_ufuncs.elementwise": "ElementwiseUFunc",
    "_ufuncs.generalized": "GeneralizedUFunc",
    "_ufuncs.layout": "Layout",
    "_ufuncs.loops": "Row",
    "numba._decorators": "guvectorize jit njit stencil vectorize",
    "numba._fallback": "Request",
    "numba._install": "install",
    "numba._served": "Served _restore",
    "numba._typeof": "as_dtype from_dtype typeof",
    "numba.extending": "_Intrinsic",
}


def check(python, name, path):
    """Loads in a new process, where the pickle itself has to import all that it needs."""
    start = f"""
        import functools, pickle
        import numpy as np
        import pytest

        same = functools.partial(np.testing.assert_array_equal, strict=True)
        a = np.arange(4.0)
        with open({str(path)!r}, "rb") as file:
            value = pickle.load(file)
    """
    python(textwrap.dedent(start) + textwrap.dedent(CHECKS[name]))


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("release", RELEASES)
def test_a_pickle_of_an_earlier_release_works(python, release, name):
    if sys.version_info[:2] != RELEASES[release] and name != "device_array":
        pytest.skip("holds the bytecode of another version of Python")
    for library in NEEDS.get(name, ()):
        pytest.importorskip(library)
    check(python, name, HERE / release / f"{name}.pickle")


@pytest.mark.parametrize("module", NAMES_OF_B383C9F)
def test_every_name_of_b383c9f_is_found(module):
    """If this fails because a file moved, add the file to _FORMER_MODULES in _stored.py."""
    for name in NAMES_OF_B383C9F[module].split():
        assert pickle.loads(f"cparloop.{module}\n{name}\n.".encode()).__name__ == name


@pytest.mark.parametrize("name", CHECKS)
def test_a_new_pickle_works_and_names_only_stable_modules(python, tmp_path, name):
    if name == "device_array" and type(parloop.to_device([0])) is not parloop.DeviceArray:
        pytest.skip("needs a real GPU")
    for library in ("cloudpickle", *NEEDS.get(name, ())):
        pytest.importorskip(library)
    python(f"""
        import pathlib, runpy

        pathlib.Path("new").write_bytes(runpy.run_path({str(HERE / "write.py")!r})["pickled"]({name!r}))
    """)
    private = re.findall(rb"parloop(?:\.\w+)*?\._[\w.]+", (tmp_path / "new").read_bytes())
    labels = {"parloop.numba._install"}  # the __module__ of a closure that goes by value: it is never imported
    assert {module.decode() for module in private} <= STABLE | labels
    check(python, name, tmp_path / "new")


@pytest.mark.parametrize("name", _stored._HOMES)
def test_a_stored_name_is_written_as_it_is_found(name):
    assert pickle.dumps(getattr(_stored, name), 0).startswith(f"cparloop._stored\n{name}\n".encode())
