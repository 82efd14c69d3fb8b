"""NumPy's element-wise functions against NumPy, over dtypes and edge values."""

import warnings

import numpy as np
import pytest

from oracle import check
from parloop import TypingError, UnsupportedError, njit, prange

DTYPES = "? i1 u1 i2 u4 i8 u8 f4 f8 c8 c16".split()
REALS = [0.0, -0.0, 0.3, -0.5, 1.0, -1.0, 1.5, 2.5, -3.75, 40.0, 1e-30, -1e30, np.inf, -np.inf, np.nan]
UNARY = """negative positive abs fabs sign square reciprocal conj sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan
arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh cbrt radians deg2rad degrees rad2deg floor ceil trunc rint
signbit isnan isinf isfinite logical_not invert bitwise_count modf frexp round around fix real imag angle isposinf
isneginf isreal iscomplex nan_to_num sinc spacing""".split()
BINARY = """add subtract multiply true_divide floor_divide mod fmod power float_power gcd lcm minimum maximum fmin fmax
arctan2 hypot logaddexp logaddexp2 heaviside copysign nextafter ldexp equal not_equal less less_equal greater
greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor left_shift right_shift divmod
isclose""".split()
# What these give at infinities and NaNs is an accident of NumPy's formulas, or of the processor.
ORDINARY_COMPLEX_ONLY = "exp2 square reciprocal sinc multiply true_divide power float_power".split()


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        return np.array([complex(x, y) for x in REALS for y in REALS], dtype)
    if dtype.kind == "f":
        return np.array([*REALS, np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal], dtype)
    info = np.iinfo(dtype)
    return np.array([v for v in (0, 1, 2, 3, 12, 70, -1, -7, info.min, info.max) if v >= info.min], dtype)


def agree(got, want):
    """Elements that are equal within a few units in the last place, or both NaN."""
    if want.dtype.kind == "c":
        eps = np.finfo(want.dtype).eps
        return agree(got.real, want.real) & agree(got.imag, want.imag) | (abs(got - want) < 8 * eps * abs(want))
    if want.dtype.kind != "f":
        return got == want
    info = np.finfo(want.dtype)
    near = abs(got - want) <= 4 * info.eps * abs(want) + info.smallest_subnormal
    return (got == want) | (near & np.isfinite(want)) | (np.isnan(got) & np.isnan(want))


def defined_by_numpy(names, *operands):
    """The results of the functions that NumPy has for these operands, in dtypes that compiled code has."""
    results = {}
    for name in names:
        try:
            result = getattr(np, name)(*operands)
        except (TypeError, ValueError, OverflowError):
            continue
        if np.asarray(result[0] if isinstance(result, tuple) else result).dtype != np.float16:
            results[name] = result
    return results


def mismatches(name, got, want, operands):
    if isinstance(want, tuple):
        return [line for a, b in zip(got, want, strict=True) for line in mismatches(name, a, b, operands)]
    assert isinstance(got, np.ndarray) == isinstance(want, np.ndarray), name
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), name
    operands = np.broadcast_arrays(*operands)
    wrong = ~agree(got, want)
    if name in ORDINARY_COMPLEX_ONLY and want.dtype.kind == "c":
        wrong &= np.all([(abs(x) < 4) & (abs(x) > 0.1) for x in operands], axis=0)
        wrong &= abs(got - want) > 64 * np.finfo(want.dtype).eps * abs(want)
    if name == "reciprocal" and want.dtype.kind in "iu":
        wrong &= operands[0] != 0
    if name in ("abs", "fabs", "negative", "floor", "ceil", "trunc", "rint", "sqrt", "mod") and want.dtype.kind == "f":
        wrong |= (want == 0) & (np.signbit(got) != np.signbit(want))
    places = list(map(tuple, np.argwhere(wrong)))[:3]
    return [f"{name}{tuple(x[k].item() for x in operands)} is {got[k]}, not {want[k]}" for k in places]


def compare_all(names, *operands):
    with warnings.catch_warnings(action="ignore"):
        wanted = defined_by_numpy(names, *operands)
        functions = tuple(getattr(np, name) for name in wanted)
        results = njit(apply_each(functions))(*operands)
        pairs = zip(wanted.items(), results, strict=True)
        wrong = [line for (name, want), got in pairs for line in mismatches(name, got, want, operands)]
    assert wanted
    assert len(wrong) == 0, "\n".join(wrong)


def apply_each(functions):
    """A function that gives the tuple of the results of all of these."""
    if len(functions) == 1:
        (function,) = functions
        return lambda x, y=None: (function(x) if y is None else function(x, y),)
    first, rest = apply_each(functions[: len(functions) // 2]), apply_each(functions[len(functions) // 2 :])

    def both(x, y=None):
        return first(x, y) + rest(x, y)

    return both


@pytest.mark.parametrize("dtype", DTYPES)
def test_unary_functions(dtype):
    # Older builds of NumPy have their own versions of these, which differ from C's where one part is NaN.
    is_older = dtype in ("c8", "c16") and np.lib.NumpyVersion(np.__version__) < "2.3.0"
    left_out = ("arcsin", "arcsinh", "arccosh") if is_older else ()
    compare_all([name for name in UNARY if name not in left_out], edge_values(dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_accuracy_at_many_sizes(dtype):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 5000)) * 10 ** rng.uniform(-4, 2, (2, 5000))
    # NumPy's own formulas for these lose digits to cancellation.
    inexact = ("sinc", "expm1", "log1p", "exp2") if "c" in dtype else ("sinc",)
    compare_all([name for name in UNARY if name not in inexact], (x + 1j * y if "c" in dtype else x).astype(dtype))


@pytest.mark.parametrize("x", [True, 3, -0.75, 0.5 - 2j, np.float32(0.5), np.int16(-4), np.array(2.0)], ids=repr)
def test_unary_functions_of_scalars(x):
    compare_all([name for name in UNARY if not (x is True and name in ("real", "imag", "angle"))], x)


@pytest.mark.parametrize(
    "types",
    [(t, t) for t in ("?", "i1", "u1", "i8", "u8", "f4", "f8", "c16")]
    + [("i2", "u2"), ("i8", "u8"), ("f4", "i4"), ("f8", "i2"), ("c8", "f4")],
    ids="-".join,
)
def test_binary_functions(types):
    compare_all(
        BINARY,
        np.repeat(edge_values(types[0]), len(edge_values(types[1]))),
        np.tile(edge_values(types[1]), len(edge_values(types[0]))),
    )


@pytest.mark.parametrize(
    "x, y",
    [
        (edge_values("u1"), 3),
        (edge_values("i2"), 2.5),
        (edge_values("f4"), 3),
        (-7, 2),
        (1.5, 0.0),
        (1j, 2.0),
        (edge_values("u1"), -300),
    ],
)
def test_binary_functions_of_python_numbers(x, y):
    compare_all(BINARY, x, y)


def test_integer_powers():
    check(lambda a, n: np.power(a, n), edge_values("i8")[:, None], np.array([0, 1, 2, 5, 64]))
    check(lambda a, n: np.power(a, n), np.arange(3), -1)


def test_empty_and_broadcast_operands():
    def f(a, b):
        return np.add(a, b), np.hypot(a, b), np.less(a, b), np.where(a, b, 1), np.clip(a, b, 2), np.sqrt([1.0, 4.0])

    compiled = check(f, np.ones((3, 1)), np.arange(4.0))
    check(compiled, np.ones((0, 1)), np.arange(4.0))
    check(compiled, np.ones((2, 3)), np.arange(4.0))


def test_a_python_int_must_fit():
    check(lambda a, n: np.add(a, n), np.zeros(0, np.uint8), 300)


def test_output_arguments():
    def f(a, b, out):
        np.add(a[:-1], a[1:], a[1:])
        np.sqrt(a, out=out[0])
        np.multiply(a, 2, out=(out[1],))
        np.divide(a, b, out=out[2], where=b != 0)
        np.less(a, b, out[3])
        np.clip(a, 1, 4, out=out[4])
        np.round(a / 3, 1, out[5])
        np.exp(1.0, out[6])
        return np.negative(b, b)

    compiled = check(f, np.arange(5.0), np.array([0, 1, 2, 0, 9]), np.full((7, 5), 7, np.float32))
    check(compiled, np.arange(5.0), np.arange(5), np.full((7, 4), 7, np.float32))


def test_dtype_argument():
    def f(a):
        return np.add(a, a, dtype=np.int32), np.sqrt(a, dtype=np.float32), np.multiply(a, 2.5, dtype="f4")

    check(f, edge_values("u1"))


@pytest.mark.parametrize(
    "function, error, text",
    [
        (lambda a: np.modf(a.astype(np.uint8)), UnsupportedError, "float16"),
        (lambda a: np.floor(a * 1j), TypingError, "not defined for complex128"),
        (lambda a: np.bitwise_and(a, 1), TypingError, "not defined for float64"),
        (lambda a: np.add(a, 1, dtype=np.int64), TypingError, "cannot convert"),
        (lambda a: np.add(a, 1, a.astype(np.int64)), TypingError, "cannot store"),
        (lambda a: np.add(a, 1, 2), TypingError, "must be an array"),
        (lambda a: np.add(a, 1, where=a > 0), UnsupportedError, "needs out="),
        (lambda a: np.where(a, 1), TypingError, "both or neither"),
    ],
)
def test_refusals(function, error, text):
    with pytest.raises(error, match=text):
        njit(function)(np.ones(2))


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4", "f8"])
def test_clip_round_and_where(dtype):
    def f(a, n):
        clipped = np.clip(a, -5, 300), a.clip(1), a.clip(max=2.5), np.clip(a, 3, 1), np.clip(a, a[::-1], None)
        small = np.clip(a, 0, 100)
        rounded = np.round(small, 1), small.round(-1), np.around(small, decimals=n), np.round(2.675, 2)
        chosen = np.where(a > 1, a, 0), np.where(a, 1.5, a), np.where(n, 1, 2), np.select([a < 1, a < 3], [a, a + 2], 9)
        return clipped, rounded, chosen, np.clip(n, 0, 1), np.clip(a[2], 0.0, np.nan)

    check(check(f, edge_values(dtype), 2), edge_values(dtype), -1)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_real_and_imaginary_parts_are_views(dtype):
    def f(z):
        z.real[0] = 5
        z.T[::-1].imag[1:] += z.real.T[1:]
        z[:] = z.imag + z.conj()
        for i in prange(len(z)):
            z.imag[i, 0] = z[i, 1].real
        return (
            z.real * 2,
            np.imag(z),
            z.real.imag,
            z.real.conjugate(),
            np.angle(z, deg=True),
            z.round(1),
            z[0, 0].conj(),
        )

    check(f, (np.arange(12).reshape(3, 4) * (1.26 - 2j)).astype(dtype))


def test_the_imaginary_part_of_reals_is_read_only():
    def f(a):
        a.imag[0] = 1

    check(f, np.ones(2))


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_choose(mode):
    def f(k, a):
        return np.choose(k, [a[0], 7, a[1]], mode=mode), np.choose(k, a, mode=mode), np.choose(k[0], a[0], mode=mode)

    a = np.arange(9, dtype=np.float32).reshape(3, 3)
    check(check(f, np.array([2, 0, 1]), a), np.array([2, -1, 4]), a)


def test_copyto():
    def f(a, b):
        np.copyto(a[0], b, casting="unsafe")
        np.copyto(a[1], 5, where=b > 1)
        np.copyto(b[1:], b[:-1])

    check(f, np.zeros((2, 3), np.uint8), np.array([0.5, 1.5, 2.5]))


def test_kinds_of_objects():
    check(lambda a: (np.iscomplexobj(a), np.isrealobj(a), np.iscomplexobj(a[0] * 1j), np.isrealobj([1j])), np.ones(1))


def test_isclose_and_nan_to_num_options():
    def f(a):
        close = np.isclose(a, a + 0.01, atol=0.02), np.isclose(a, a * 1.01, 0.1, 0, True), np.isclose(1, 1 + 1e-9)
        return close, np.nan_to_num(a, nan=1, posinf=2, neginf=3), np.nan_to_num(a, copy=False), np.isscalar(a)

    check(f, edge_values("f8"))


@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_ufunc_methods(dtype):
    def f(a):
        outer = np.add.outer(a[0], a), np.less.outer(a[0], a[1]), np.multiply.outer(a[0], 2), np.add.outer(1, a)
        usual = np.add.reduce(a), np.multiply.reduce(a, 1), np.maximum.reduce(a, None), np.logical_or.reduce(a)
        others = np.subtract.reduce(a, -1, keepdims=True), np.hypot.reduce(a[0]), np.add.reduce(a[0], initial=3)
        bits = np.bitwise_and.reduce(a[:0] > 0), np.fmax.reduce(a, axis=None), np.logical_xor.reduce(a > 0)
        return outer, usual, others, bits, np.add.accumulate(a), np.maximum.accumulate(a, axis=1)

    check(f, np.array([[3, -1, 4], [1, 5, -9]], dtype))


def test_a_reduction_of_nothing_needs_an_identity():
    check(lambda a: np.subtract.reduce(a), np.ones(0))


def test_ufunc_at():
    def f(a, rows):
        np.add.at(a, rows, 1)
        np.maximum.at(a, (rows, rows), rows * 10)
        np.negative.at(a[1], [0, 0, 2])
        np.multiply.at(a, rows, [0.0, 1.0, 2.0])

    compiled = check(f, np.arange(9.0).reshape(3, 3), np.array([0, 2, 0, -1]))
    check(compiled, np.ones((3, 3)), np.array([0, 3]))
