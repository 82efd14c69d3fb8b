"""A short test that a device computes what the CPU does.

Each check runs one small kernel that leans on one thing which a driver or our code for it could get wrong. They keep to
what every device has, except the last, which a device without float64 may leave out.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._runtime.threads import prange
from .array import to_device
from .listing import Device
from .routines import QuietDispatcher

Array = np.ndarray[Any, Any]


class _Mismatch(Exception):
    """The device gave something else than the CPU, or could not run the kernel."""


def _run(kernel: Any, device: Device, *arrays: Array) -> Any:
    compiled = QuietDispatcher(kernel, {"parallel": True, "target": device.target})
    result = compiled(*(to_device(array, device) for array in arrays))
    assert compiled.last_run
    for loop in compiled.last_run.loops:
        if loop.target != device.target:
            raise _Mismatch(loop.reason.removeprefix("fell back to the CPU: "))
    return result


def _compare(got: Any, want: Any, tolerance: float = 0) -> None:
    got, want = np.ravel(got), np.ravel(want)
    wrong = np.flatnonzero(~np.isclose(got, want, tolerance, 0, equal_nan=True) if tolerance else got != want)
    if wrong.size:
        k = wrong[0]
        raise _Mismatch(f"{wrong.size} of {want.size} values differ: value {k} is {got[k]}, and should be {want[k]}")


def _arithmetic(device: Device, rng: np.random.Generator) -> None:
    def kernel(a: Array, b: Array, x: Array, y: Array) -> tuple[Array, Array, Array]:
        return a // b + a % b, np.sqrt(x) / y, x * y - x

    a, b = rng.integers(-(2**40), 2**40, 1000), rng.integers(-99, 99, 1000) | 1
    x, y = rng.random((2, 1000), np.float32) + 1
    for got, want in zip(_run(kernel, device, a, b, x, y), kernel(a, b, x, y), strict=True):
        _compare(got, want)


def _atomics(device: Device, rng: np.random.Generator) -> None:
    def kernel(bins: Array, counts: Array, sums: Array, tops: Array, values: Array) -> tuple[Array, Array, Array]:
        for i in prange(bins.size):
            counts[bins[i]] += 1
            sums[bins[i]] += values[i]
            tops[bins[i]] = max(tops[bins[i]], values[i])
        return counts, sums, tops

    for size in (7, 20_001):  # within a group's shared memory, and beyond it
        bins, values = rng.integers(0, size, 30_000), rng.integers(0, 99, 30_000, np.int8)
        totals = np.zeros(size, np.int32), np.zeros(size, np.float32), np.zeros(size, np.int8)
        counts, sums, tops = _run(kernel, device, bins, *totals, values)
        np.maximum.at(totals[2], bins, values)
        _compare(counts, np.bincount(bins, minlength=size))
        _compare(sums, np.bincount(bins, values, size))
        _compare(tops, totals[2])


def _shuffles(device: Device, rng: np.random.Generator) -> None:
    def kernel(a: Array) -> Any:
        return a.sum()

    a = rng.integers(-(2**40), 2**40, 10_001)
    _compare(_run(kernel, device, a), a.sum())


def _barriers(device: Device, rng: np.random.Generator) -> None:
    def kernel(a: Array, between: Array, out: Array) -> Array:
        width = a.shape[1]
        for i in prange(a.shape[0]):
            for j in prange(width):
                between[i, j] = a[i, j] + a[i, j]
            for j in prange(width):
                out[i, j] = between[i, width - 1 - j]
        return out

    a = rng.integers(0, 999, (40, 1001), np.int32)
    _compare(_run(kernel, device, a, np.zeros_like(a), np.zeros_like(a)), 2 * a[:, ::-1])


def _errors(device: Device, rng: np.random.Generator) -> None:
    def kernel(a: Array, where: Array) -> Any:
        total = np.int64(0)
        for i in prange(where.size):
            where[i] = a[where[i]]  # with its input gone, the CPU cannot find the error in the device's place
            total += where[i]
        return total

    a, where = np.arange(100), rng.integers(0, 100, 5000)
    _compare(_run(kernel, device, a, where), where.sum())
    where[4321] = 987654321
    try:
        _run(kernel, device, a, where)
    except IndexError as error:
        if "987654321" not in str(error):
            raise _Mismatch(f"the error names the wrong index: {error}") from None
    else:
        raise _Mismatch("an index out of bounds raised no error")


def _float64(device: Device, rng: np.random.Generator) -> None:
    def kernel(x: Array) -> Any:
        return np.exp(x) + np.log(x) * np.sin(x) ** 2 + np.sqrt(x)

    x = rng.uniform(1, 20, 1000)
    _compare(_run(kernel, device, x), kernel(x), 1e-13)


_CHECKS: tuple[Callable[[Device, np.random.Generator], None], ...] = (
    _arithmetic,
    _atomics,
    _shuffles,
    _barriers,
    _errors,
    _float64,
)


def outcomes(device: Device) -> Iterator[tuple[str, bool, str]]:
    """Runs the checks. For each: its name, whether it passed, and a remark."""
    for check in _CHECKS:
        name = check.__name__.lstrip("_")
        try:
            check(device, np.random.default_rng(0))
        except _Mismatch as mismatch:
            yield name, check is _float64 and "which the device lacks" in str(mismatch), str(mismatch)
        except Exception as error:
            yield name, False, f"{type(error).__name__}: {error}"
        else:
            yield name, True, ""


def fault(device: Device) -> str | None:
    """How the first check that fails does so, or None."""
    failures = (f"{name}: {remark}" for name, passed, remark in outcomes(device) if not passed)
    return next((f"{device} failed its self-test ({failure})" for failure in failures), None)
