"""Other libraries' arrays come back as they went in."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oracle import assert_same
from parloop import get_num_threads, guvectorize, njit, stencil, vectorize

A = np.random.default_rng(0).random((12, 10))


@vectorize(["f8(f8, f8)"], identity=0)
def mix(a, b):
    return a + 2 * b


@guvectorize(["f8[:], f8[:], f8[:]"], "(n)->(),(n)")
def centre(row, mean, rest):
    mean[0] = row.mean()
    rest[:] = row - mean[0]


@guvectorize(["f8[:], f8[:]"], "(n)->()")
def spread(row, out):
    out[0] = row.max() - row.min()


class Recording:
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return type(self), ufunc, method, len(inputs), keywords


class Special(Recording):
    pass


def test_overrides_are_called_as_numpy_calls_them():
    one, special = Recording(), Special()
    for call in (
        lambda f: f(1, one, dtype=float),
        lambda f: f(one, special),
        lambda f: f(1, 2, one),
        lambda f: f(1, 2, out=None, where=one),
        lambda f: f.reduce(one, 1, keepdims=True),
        lambda f: f.accumulate(A, out=one),
        lambda f: f.outer(A, one),
        lambda f: f.at(one, 0, 1),
    ):
        ours, numpys = call(mix), call(np.add)
        assert ours[1] is mix and (ours[0], *ours[2:]) == (numpys[0], *numpys[2:])
    for answer in (None, lambda *args, **keywords: NotImplemented):
        with pytest.raises(TypeError, match="Refusing"):
            mix(A, type("Refusing", (), {"__array_ufunc__": answer})())


def test_masked_arrays_keep_their_masks():
    masked = np.ma.masked_greater(A, 0.5)
    result = mix(masked, masked[0])
    assert_same(result.filled(-1), (masked + 2 * masked[0]).filled(-1))
    assert type(mix(masked, 1, subok=False)) is np.ndarray


def test_pandas():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(A, index=list("abcdefghijkl"))
    pd.testing.assert_series_equal(mix(frame[0], frame[0][::-1]), 3 * frame[0])
    pd.testing.assert_frame_equal(mix(frame, 1.0), frame + 2)


def test_xarray():
    xr = pytest.importorskip("xarray")
    pytest.importorskip("dask.array")
    labelled = xr.DataArray(A, dims=("x", "time"))
    xr.testing.assert_allclose(mix(labelled, labelled.T), 3 * labelled)
    lazy = xr.apply_ufunc(spread, labelled.chunk(x=4), input_core_dims=[["time"]], dask="parallelized")
    assert lazy.chunks
    xr.testing.assert_allclose(lazy.compute(), labelled.max("time") - labelled.min("time"))


def test_dask_arrays():
    da = pytest.importorskip("dask.array")
    rows, tiles = da.from_array(A, chunks=(4, -1)), da.from_array(A, chunks=5)
    slope = stencil(lambda a: a[1, 0] - a[0, -1])
    lazy = (
        mix(tiles, A[0]),
        *centre(rows),
        spread(rows.T, axis=0),
        da.apply_gufunc(spread, spread.signature, rows),
        tiles.map_blocks(njit(parallel=True)(lambda a: a * a)),
        tiles.map_overlap(slope, depth=1, boundary="none"),
    )
    assert all(isinstance(x, da.Array) for x in lazy)
    want = A + 2 * A[0], A.mean(1), A - A.mean(1)[:, None], np.ptp(A, 1), np.ptp(A, 1), A * A, slope(A)
    assert_same(da.compute(*lazy), want)
    assert tiles.map_blocks(slope).name == tiles.map_blocks(slope).name


def test_dasks_threads_share_the_cores():
    dask = pytest.importorskip("dask")
    count, limit = njit(lambda: get_num_threads()), get_num_threads()
    for threads in (1, 2, 2 * limit):
        with ThreadPoolExecutor(threads) as pool:
            counts = dask.compute(
                *(dask.delayed(count, pure=False)() for _ in range(6)), scheduler="threads", pool=pool
            )
        assert set(counts) == {max(limit // threads, 1)}
    with ThreadPoolExecutor(2) as pool:
        assert pool.submit(count).result() == count() == limit


def test_threads_may_compile_while_the_collector_switches_between_them():
    def pause(phase, info):
        time.sleep(0.0005)

    functions = [vectorize(lambda x, k: x.real * k) for _ in range(8)]
    gc.callbacks.append(pause)
    thresholds = gc.get_threshold()
    gc.set_threshold(50, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda f, k: f(A, k), functions, range(8)))
    finally:
        gc.callbacks.remove(pause)
        gc.set_threshold(*thresholds)
    assert_same(results, [A * k for k in range(8)])
