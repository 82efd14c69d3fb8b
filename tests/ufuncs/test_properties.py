"""Random shapes, layouts and dtypes, beside np.vectorize over the plain kernels."""

import functools

import numpy as np
import pytest

from offload import ONLY_CUDA, TARGET
from oracle import assert_same
from parloop import DeviceArray, guvectorize, stencil, to_device, vectorize

PLACES = ["parallel", *(pytest.param(place, marks=pytest.mark.gpu) for place in (TARGET, "resident"))]
TRIALS = 12


def weighted(a, b, out):
    out[0] = 0
    for k in range(a.size):
        out[0] += a[k] * b[k] * (k + 1)


def transform(matrix, vector, out):
    for i in range(matrix.shape[0]):
        out[i] = np.sum(matrix[i] * vector)


def diagonal_and_trace(matrix, shift, diagonal, trace):
    for k in range(diagonal.size):
        diagonal[k] = matrix[k, k] + shift
    trace[0] = diagonal.sum()


def pairs(a, b, out):
    out[:] = a[:, None] - b


def ramp(x, low, high):
    return 0 if x < low else x - low if x < high else high


# A kernel, and the core dimensions of its inputs and of its outputs.
LAYOUTS = [
    (weighted, ("n", "n"), ("",)),
    (transform, ("mn", "n"), ("m",)),
    (diagonal_and_trace, ("nn", ""), ("n", "")),
    (pairs, ("m", "n"), ("mn",)),
]


def operand(rng, loop_shape, core_shape, place):
    """An array that broadcasts to the loop shape, in any memory order."""
    own = [1 if rng.random() < 0.3 else extent for extent in loop_shape[rng.integers(len(loop_shape) + 1) :]]
    shape, dtype = (*own, *core_shape), rng.choice(["f8", "f8", "f4", "i4"])
    style = rng.integers(3) if shape else 0
    base = rng.integers(-9, 9, shape[::-1] if style == 1 else (*shape[:-1], 2 * shape[-1]) if style else shape)
    base = np.asarray(base, dtype)
    views = [
        (a, a.T, a[..., ::-2])[style] if style else a for a in (base, to_device(base) if place == "resident" else base)
    ]
    return tuple(views)


def build(decorator, place):
    return functools.partial(decorator, target="parallel" if place == "resident" else place)


def fetched(result, place, f, looped):
    """Checks where the call ran, and gives its results on the host."""
    results = result if isinstance(result, tuple) else (result,)
    if place == "resident":
        assert all(isinstance(x, DeviceArray) for x in results if x.ndim)
    if place != "parallel" and looped and all(x.size for x in results):
        assert {loop.target for loop in f.last_run.loops} == {TARGET}
        assert place == TARGET or not f.last_run.bytes_to_device
    return tuple(np.asarray(x) for x in results)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kernel, inputs, outputs", LAYOUTS)
def test_gufuncs_agree_with_numpy(kernel, inputs, outputs, place):
    layout = "->".join(",".join(f"({','.join(dims)})" for dims in side) for side in (inputs, outputs))
    types = [f"f8[{', '.join(':' * len(dims))}]" if dims else "f8" for dims in inputs]
    types += [f"f8[{', '.join(':' * max(len(dims), 1))}]" for dims in outputs]
    f = build(guvectorize, place)([", ".join(types)], layout)(kernel)
    rng = np.random.default_rng(len(kernel.__name__))
    for _ in range(TRIALS):
        sizes, loop_shape = dict(zip("mn", rng.integers(1, 40, 2))), tuple(rng.integers(1, 7, rng.integers(4)))
        plain, given = zip(*(operand(rng, loop_shape, [sizes[d] for d in dims], place) for dims in inputs))

        def returning(*slices):
            made = [np.empty([sizes[d] for d in dims] or 1) for dims in outputs]
            kernel(*(x.astype(float) for x in slices), *made)
            made = tuple(x if dims else x[0] for x, dims in zip(made, outputs))
            return made if len(made) > 1 else made[0]

        want = np.vectorize(returning, signature=layout)(*plain)
        looped = any(x.ndim > len(dims) for x, dims in zip(plain, inputs))
        assert_same(fetched(f(*given), place, f, looped), want if isinstance(want, tuple) else (want,))


@pytest.mark.parametrize("place", PLACES)
def test_ufuncs_agree_with_numpy(place):
    f, rng = build(vectorize, place)(["f8(f8, f8, f8)"])(ramp), np.random.default_rng(0)
    for _ in range(2 * TRIALS):
        shape = tuple(rng.integers(0, 12, rng.integers(4)))
        plain, given = zip(*(operand(rng, shape, (), place) for _ in range(3)))
        assert_same(fetched(f(*given), place, f, any(x.ndim for x in plain)), (np.vectorize(ramp, [float])(*plain),))


@pytest.mark.gpu
def test_device_arrays_stay_on_the_gpu():
    a = np.random.default_rng(0).random((300, 200))
    resident, out = to_device(a), to_device(np.zeros(200))
    larger = vectorize(lambda x, y: x if x > y else y)
    dot = guvectorize(["f8[:], f8[:], f8[:]"], "(n),(n)->()")(weighted)
    slope = stencil(lambda a: a[1, 0] - a[0, 0])
    for f, call, want in (
        (larger, lambda: larger(resident, 0.5), np.maximum(a, 0.5)),
        (larger, lambda: larger.reduce(resident, out=out), a.max(0)),
        (larger, lambda: larger.accumulate(resident), np.maximum.accumulate(a)),
        (dot, lambda: dot(resident, resident, out, axis=0), np.arange(1, 301) @ a**2),
        (slope, lambda: slope(resident), np.pad(np.diff(a, axis=0), ((0, 1), (0, 0)))),
    ):
        result = call()
        assert isinstance(result, DeviceArray) and {loop.target for loop in f.last_run.loops} == {TARGET}
        assert f.last_run.bytes_to_device == f.last_run.bytes_to_host == 0
        assert_same(np.asarray(result), want)


@pytest.mark.gpu
@ONLY_CUDA
def test_cupy_arrays_are_read_where_they_lie():
    cupy = pytest.importorskip("cupy")
    f, out = vectorize(ramp), cupy.zeros(1000)
    assert f(cupy.arange(1000.0), 10, 500, out=out) is out
    assert_same(out.get(), np.vectorize(ramp, [float])(np.arange(1000.0), 10, 500))
    assert f.last_run.bytes_to_device == f.last_run.bytes_to_host == 0
