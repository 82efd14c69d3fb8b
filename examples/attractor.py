"""Plots 20 million points of a Clifford attractor to attractor.png.

Many orbits add to one image at once. parloop sees the accumulation, and loses no update.
"""

import numpy as np
from _png import colour, write_png

from parloop import njit, prange

A, B, C, D = -1.4, 1.6, 1.0, 0.7
SETTLING_STEPS = 20


@njit(parallel=True)
def visits(starts: np.ndarray, steps: int, height: int, width: int) -> np.ndarray:
    counts = np.zeros((height, width), np.int32)
    for orbit in prange(len(starts)):
        x, y = starts[orbit]
        for step in range(SETTLING_STEPS + steps):
            x, y = np.sin(A * y) + C * np.cos(A * x), np.sin(B * x) + D * np.cos(B * y)
            if step >= SETTLING_STEPS:
                counts[int((y + 1.8) / 3.6 * height), int((x + 2.1) / 4.2 * width)] += 1
    return counts


def main() -> None:
    counts = visits(np.random.default_rng(3).uniform(-1, 1, (20_000, 2)), 1000, 720, 960)
    print(visits.last_run)
    print(f"\nThe image holds {counts.sum():,} points.")
    levels = np.log1p(counts / 20) / np.log1p(counts.max() / 40)
    write_png("attractor.png", colour(levels, [(5, 5, 15), (90, 30, 120), (230, 90, 80), (255, 210, 110), (255,) * 3]))


if __name__ == "__main__":
    main()
