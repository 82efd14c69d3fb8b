"""Explicit signatures, `locals=` and the call forms of njit."""

import collections

import numpy as np
import pytest

from parloop import TypingError, jit, njit, prange
from parloop._typing.signatures import parse
from parloop.numba import float32, float64, int32, int64, types, void


@pytest.mark.parametrize(
    ("text", "built"),
    [
        ("f4(f4[:, ::1], i8)", float32(float32[:, ::1], int64)),
        ("void(float64[::1, :])", void(types.Array(float64, 2, "F"))),
        ("(int32, double)", (int32, float64)),
        ("int32, b1", (int32, types.boolean)),
        ("Tuple((f4, i4))(UniTuple(i8, 2))", types.Tuple((float32, int32))(types.UniTuple(int64, 2))),
        ("types.intp(optional(f8), ListType(i4[:]))", int64(types.optional(float64), types.ListType(int32[:]))),
    ],
)
def test_strings_and_objects_agree(text, built):
    assert parse(text) == parse(built)
    assert parse(text) != parse("f8(f8)")


@pytest.mark.parametrize("text", ["f9(f8)", "f8(", "f8(f8[3])", "__import__('os').getpid()", "f8(f8 + 1)", "3"])
def test_a_bad_signature_is_an_error_at_once(text):
    with pytest.raises(TypeError, match="signature"):
        njit(text)


def test_a_signature_must_cover_the_parameters():
    with pytest.raises(TypeError, match="2 parameters"):
        njit("f8(f8)")(lambda a, b: a)


@njit("i4(i4, f4)")
def scaled(n, x=2.5):
    return n * x


def test_arguments_and_result_are_cast():
    assert (result := scaled(3.9, 1.5)) == 4 and result.dtype == np.int32
    assert scaled(2**32 + 2) == 5
    assert scaled(x=1, n=True) == 1
    assert scaled.signatures == [(int32, float32)]


def test_casts_hold_in_compiled_callers():
    @njit(parallel=True)
    def apply(a):
        out = np.empty(a.size)
        for i in prange(a.size):
            out[i] = scaled(a[i], 1.5)
        return out

    assert apply(np.array([3.9, 1.2, -3.9])).tolist() == [4, 1, -4]


def test_the_closest_signature_wins():
    identity = njit(["i8(i8)", "f4(f4)", "f8(f8)", "c16(c16)"])(lambda x: x)
    given = (np.int8(1), np.float32(1), 1.0, np.complex64(1), 1)
    assert [identity(x).dtype.name for x in given] == ["int64", "float32", "float64", "complex128", "int64"]


def test_no_match_is_a_type_error():
    first = njit("f8(f8[::1])")(lambda a: a[0])
    assert first(np.ones(4)) == first(np.ones(4)[::2][:1]) == 1
    for wrong in (np.ones(4, np.float32), np.ones((2, 2)), np.ones(4)[::2], 1.0, None, "text"):
        with pytest.raises(TypeError, match="No matching definition"):
            first(wrong)
    with pytest.raises(TypeError, match="No matching definition"):
        scaled(1j)
    with pytest.raises(TypingError, match="No matching definition"):
        njit(lambda a: first(a))(np.ones(3, int))


def test_a_result_that_cannot_be_cast_is_an_error():
    with pytest.raises(TypingError, match="signature says float32"):
        njit("f4[:](f8[:])")(lambda a: a)(np.ones(2))


def test_tuples_optionals_and_lists():
    @njit("Tuple((i4, f4))(UniTuple(i8, 2), optional(f8), List(f8[:]))")
    def mixed(pair, extra, rows):
        if extra is None:
            return pair[0] / 2, rows[0][0]
        return pair[1] + extra, extra

    assert mixed((5.5, 2), None, [np.ones(1)]) == (2, 1)
    assert [x.dtype.name for x in mixed((5, 2), 3, [np.ones(1)])] == ["int32", "float32"]


def test_a_named_tuple_keeps_its_fields():
    point = collections.namedtuple("point", "x y")
    assert njit("f8(Tuple((i8, f8)))")(lambda p: p.x + p.y)(point(1.9, 2)) == 3


@njit("u1(i8)")
def wrapped_factorial(n):
    return 1 if n < 2 else n * wrapped_factorial(n - 1)


def test_recursion():
    assert wrapped_factorial(6) == 720 % 256


def test_the_report_shows_the_function_itself():
    @njit(void(float64[:]), parallel=True, target="cpu")
    def clear(a):
        for i in prange(a.size):
            a[i] = 0

    assert clear(a := np.ones(9)) is None and not a.any()
    assert [loop.target for loop in clear.last_run.loops] == ["cpu"] and "a[i] = 0" in str(clear.last_run)


@pytest.mark.parametrize("kind", [float32, "f4", np.float32])
def test_locals_fix_a_type(kind):
    @njit(locals={"total": kind})
    def add(a):
        total = 0.0
        for x in a:
            total += x
        return total

    assert add(np.array([1e8, 1.0, -1e8])) == 0


def test_other_call_forms():
    def double(x):
        return 2 * x

    assert jit(signature_or_function="i8(i8)", nopython=True, nogil=True, cache=True, looplift=False)(double)(2.5) == 4
    assert jit(forceobj=True)(double)("ab") == "abab"
    assert njit(njit("i8(i8)")(double), fastmath=True)(2.5) == 4
    assert njit(lambda x: int32(x) + float32(0.5))(2.9) == 2.5
