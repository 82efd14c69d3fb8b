"""Times random draws outside parallel code, in nanoseconds each, under plain Python, Numba and parloop."""

import random
import timeit
from collections.abc import Callable

import numba
import numpy as np

import parloop

COUNT = 1_000_000


def summed(draw: Callable[..., float], *parameters: float) -> Callable[[int], float]:
    def loop(count: int) -> float:
        total = 0.0
        for _ in range(count):
            total += draw(*parameters)
        return total

    return loop


CASES: dict[str, Callable[[int], object]] = {
    "np.random.random()": summed(np.random.random),
    "np.random.normal()": summed(np.random.normal),
    "np.random.randint(100)": summed(np.random.randint, 100),
    "random.random()": summed(random.random),
    "random.gauss(0, 1)": summed(random.gauss, 0.0, 1.0),
    "np.random.random(n)": lambda count: np.random.random(count),
    "np.random.permutation(n)": lambda count: np.random.permutation(count),
}


def nanoseconds(function: Callable[[int], object], count: int, calls: int = 1) -> float:
    function(count)
    return 1e9 * min(timeit.repeat(lambda: function(count), number=calls, repeat=7)) / (count * calls)


def main() -> None:
    print("| Draw | Python, ns | Numba, ns | parloop, ns |\n|---|--:|--:|--:|")
    rows = [(f"`{name}`", case, COUNT, 1) for name, case in CASES.items()]
    for name, case, count, calls in [*rows, ("a whole call with one draw", CASES["np.random.random()"], 1, 20_000)]:
        times = (nanoseconds(version, count, calls) for version in (case, numba.njit(case), parloop.njit(case)))
        print(f"| {name} | {' | '.join(f'{time:.1f}' for time in times)} |")


if __name__ == "__main__":
    main()
