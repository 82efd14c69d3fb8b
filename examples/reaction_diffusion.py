"""Grows a Gray-Scott pattern and writes it to reaction_diffusion.png.

With a GPU, `to_device` keeps both fields there from one call to the next. Without one, the program is the same.
"""

import numpy as np
from _png import colour, write_png

from parloop import njit, to_device

FEED, KILL = 0.0545, 0.062
TRACE = 1e-9  # keeps v from decaying into subnormal numbers, on which CPUs are slow


def laplacian(a: np.ndarray) -> np.ndarray:
    return a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] - 4 * a[1:-1, 1:-1]


@njit(parallel=True)
def advance(u: np.ndarray, v: np.ndarray, steps: int) -> float:
    food, life = u[1:-1, 1:-1], v[1:-1, 1:-1]
    for _ in range(steps):
        eaten = food * life * life
        food += 0.2 * laplacian(u) - eaten + FEED * (1 - food)
        life += 0.1 * laplacian(v) + eaten - (FEED + KILL) * life + TRACE
    return (life > 0.2).mean()


def main() -> None:
    u, v = np.ones((300, 400), np.float32), np.zeros((300, 400), np.float32)
    for row, col in np.random.default_rng(2).integers(20, (270, 370), (14, 2)):
        v[row : row + 7, col : col + 5] = 0.6
    u, v = to_device(u), to_device(v)
    for step in range(1000, 6001, 1000):
        print(f"After {step} steps the pattern covers {advance(u, v, 1000):.0%}.")
    print(f"\n{advance.last_run}\n")
    image = colour(np.asarray(v) / 0.4, [(250, 245, 230), (240, 190, 120), (190, 70, 70), (50, 20, 60)])
    write_png("reaction_diffusion.png", image.repeat(2, 0).repeat(2, 1))


if __name__ == "__main__":
    main()
