"""Renders the Mandelbrot set to mandelbrot.png, and says where the loop ran and why."""

import time

import numpy as np
from _png import colour, write_png

from parloop import njit, prange

LIMIT = 500


def escape_time(c: complex, limit: int) -> int:
    z = 0j
    for n in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag > 4.0:
            return n
    return limit


@njit(parallel=True)
def mandelbrot(counts: np.ndarray, left: float, top: float, step: float) -> None:
    height, width = counts.shape
    for row in prange(height):
        for col in range(width):
            counts[row, col] = escape_time(complex(left + col * step, top - row * step), LIMIT)


def main() -> None:
    counts = np.empty((960, 1280), np.int32)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        mandelbrot(counts, -2.25, 1.2, 0.0025)
        times.append((time.perf_counter() - start) * 1e3)
    print(mandelbrot.last_run)
    print(f"\nFirst call, with compiling: {times[0]:.0f} ms. Second call: {times[1]:.0f} ms.")
    stops = [(4, 8, 40), (20, 60, 150), (110, 190, 235), (255, 250, 225), (250, 160, 30), (110, 30, 10), (0, 0, 0)]
    write_png("mandelbrot.png", colour((np.log1p(counts) / np.log1p(LIMIT)) ** 1.4, stops))


if __name__ == "__main__":
    main()
