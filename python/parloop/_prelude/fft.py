"""np.fft. NumPy computes the transforms."""

from collections.abc import Callable

import numpy as np

from .axes import as_tuple, axis_last, checked_axis
from .dtypes import real_dtype
from .intrinsics import OnHost, Value, allocate, choose, foreign, result_type, tabulate
from .operators import kind
from .reductions import mean_dtype

NORMS = ("backward", "ortho", "forward")


def _routine(transform: Callable[..., Value]) -> OnHost:
    def routine(lanes: Value, out: Value, options: Value) -> None:
        with np.errstate(all="ignore"):
            transform(lanes, int(options[0]), norm=NORMS[options[1]], out=out)

    return OnHost(routine)


_FFT, _IFFT, _RFFT, _IRFFT = _routine(np.fft.fft), _routine(np.fft.ifft), _routine(np.fft.rfft), _routine(np.fft.irfft)


def _transform(routine: Value, a: Value, n: Value, length: Value, axis: Value, norm: Value, real: Value) -> Value:
    """A transform of `n` points that leaves `length` on the axis."""
    if n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    if norm is not None and norm not in NORMS:
        raise ValueError('Invalid norm value; should be "backward", "ortho" or "forward".')
    dtype, k = result_type(mean_dtype(a, None), np.complex64), checked_axis(axis, a.ndim)
    shape = tuple(choose(j == k, int(length), a.shape[j]) for j in range(a.ndim))
    out = allocate(shape, real_dtype(dtype) if real else dtype, False)
    foreign(routine, axis_last(a, k), axis_last(out, k), np.array((int(n), 0 if norm is None else NORMS.index(norm))))
    return out


def fft_fft(a: Value, n: Value = None, axis: Value = -1, norm: Value = None) -> Value:
    points = np.size(a, axis) if n is None else n
    return _transform(_FFT, np.asarray(a), points, points, axis, norm, False)


def fft_ifft(a: Value, n: Value = None, axis: Value = -1, norm: Value = None) -> Value:
    points = np.size(a, axis) if n is None else n
    return _transform(_IFFT, np.asarray(a), points, points, axis, norm, False)


def fft_rfft(a: Value, n: Value = None, axis: Value = -1, norm: Value = None) -> Value:
    if kind(np.asarray(a)) == "c":
        raise TypeError("rfft needs real numbers")
    points = np.size(a, axis) if n is None else n
    return _transform(_RFFT, np.asarray(a), points, points // 2 + 1, axis, norm, False)


def fft_irfft(a: Value, n: Value = None, axis: Value = -1, norm: Value = None) -> Value:
    points = 2 * (np.size(a, axis) - 1) if n is None else n
    return _transform(_IRFFT, np.asarray(a), points, points, axis, norm, True)


def _plan(a: Value, s: Value, axes: Value) -> Value:
    """The lengths, with None for each that is not given, and the axes."""
    along = tuple(axes) if axes is not None else tuple(range(-(np.ndim(a) if s is None else len(s)), 0))
    if s is not None and len(s) != len(along):
        raise ValueError("Shape and axes have different lengths.")
    if s is None:
        return (None,) * len(along), along
    return tuple(np.size(a, along[k]) if s[k] == -1 else s[k] for k in range(len(along))), along


def _along_each(transform: Value, a: Value, lengths: Value, axes: Value, norm: Value) -> Value:
    """From the last of the axes to the first."""
    if len(axes) == 0:
        return np.asarray(a)
    return _along_each(transform, transform(a, lengths[-1], axes[-1], norm), lengths[:-1], axes[:-1], norm)


def fft_fftn(a: Value, s: Value = None, axes: Value = None, norm: Value = None) -> Value:
    lengths, along = _plan(a, s, axes)
    return _along_each(fft_fft, a, lengths, along, norm)


def fft_ifftn(a: Value, s: Value = None, axes: Value = None, norm: Value = None) -> Value:
    lengths, along = _plan(a, s, axes)
    return _along_each(fft_ifft, a, lengths, along, norm)


def fft_rfftn(a: Value, s: Value = None, axes: Value = None, norm: Value = None) -> Value:
    lengths, along = _plan(a, s, axes)
    return _along_each(fft_fft, fft_rfft(a, lengths[-1], along[-1], norm), lengths[:-1], along[:-1], norm)


def fft_irfftn(a: Value, s: Value = None, axes: Value = None, norm: Value = None) -> Value:
    lengths, along = _plan(a, s, axes)
    return fft_irfft(_along_each(fft_ifft, a, lengths[-2::-1], along[-2::-1], norm), lengths[-1], along[-1], norm)


def fft_fft2(a: Value, s: Value = None, axes: Value = (-2, -1), norm: Value = None) -> Value:
    return fft_fftn(a, s, axes, norm)


def fft_ifft2(a: Value, s: Value = None, axes: Value = (-2, -1), norm: Value = None) -> Value:
    return fft_ifftn(a, s, axes, norm)


def fft_rfft2(a: Value, s: Value = None, axes: Value = (-2, -1), norm: Value = None) -> Value:
    return fft_rfftn(a, s, axes, norm)


def fft_irfft2(a: Value, s: Value = None, axes: Value = (-2, -1), norm: Value = None) -> Value:
    return fft_irfftn(a, s, axes, norm)


def _swapped(norm: Value) -> Value:
    return "forward" if norm is None or norm == "backward" else "backward" if norm == "forward" else norm


def fft_hfft(a: Value, n: Value = None, axis: Value = -1, norm: Value = None) -> Value:
    return fft_irfft(np.conj(a), n, axis, _swapped(norm))


def fft_ihfft(a: Value, n: Value = None, axis: Value = -1, norm: Value = None) -> Value:
    return np.conj(fft_rfft(a, n, axis, _swapped(norm)))


def fft_fftfreq(n: Value, d: Value = 1.0) -> Value:
    step = 1.0 / (n * d)
    return tabulate((n,), lambda k: np.int64(k[0] - choose(2 * k[0] >= n, int(n), 0)) * step)


def fft_rfftfreq(n: Value, d: Value = 1.0) -> Value:
    return np.arange(n // 2 + 1) * (1.0 / (n * d))


def _shifted(x: Value, axes: Value, sign: Value) -> Value:
    along = tuple(range(np.ndim(x))) if axes is None else as_tuple(axes)
    return np.roll(x, tuple(sign * (np.size(x, k) // 2) for k in along), along)


def fft_fftshift(x: Value, axes: Value = None) -> Value:
    return _shifted(x, axes, 1)


def fft_ifftshift(x: Value, axes: Value = None) -> Value:
    return _shifted(x, axes, -1)
