"""Conway's Game of Life in plain NumPy slices, with no prange. Writes the cells' trails to life.png."""

import numpy as np
from _png import colour, write_png

from parloop import njit


@njit(parallel=True)
def evolve(cells: np.ndarray, steps: int) -> np.ndarray:
    trails = np.zeros(cells.shape, np.float32)
    for _ in range(steps):
        columns = cells[:-2] + cells[1:-1] + cells[2:]
        block = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
        cells[1:-1, 1:-1] = (block == 3) | ((block == 4) & (cells[1:-1, 1:-1] == 1))
        trails[:] = np.maximum(trails * 0.97, cells)
    return trails


def main() -> None:
    cells = np.zeros((240, 320), np.uint8)
    cells[1:-1, 1:-1] = np.random.default_rng(1).random((238, 318)) < 0.3
    trails = evolve(cells, 600)
    print(evolve.last_run)
    print(f"\n{cells.sum()} cells are alive.")
    image = colour(trails, [(8, 10, 25), (20, 70, 110), (30, 160, 150), (245, 250, 200)])
    write_png("life.png", image.repeat(3, 0).repeat(3, 1))


if __name__ == "__main__":
    main()
