"""Times programs that use containers, classes and records, under Numba and parloop, in processor time."""

import functools
import heapq
import time
import timeit
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import parloop

COUNT = 300_000


def dict_count(keys: np.ndarray) -> int:
    counts: dict[int, int] = {}
    for key in keys:
        if key in counts:
            counts[key] += 1
        else:
            counts[key] = 1
    return len(counts)


def set_repeats(keys: np.ndarray) -> int:
    seen, repeats = set(), 0
    for key in keys:
        if key in seen:
            repeats += 1
        seen.add(key)
    return repeats


def heap_search(costs: np.ndarray) -> float:
    best = np.full(costs.shape, np.inf)
    heap = [(0.0, 0, 0)]
    while heap:
        distance, i, j = heapq.heappop(heap)
        if distance < best[i, j]:
            best[i, j] = distance
            for y, x in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)):
                if 0 <= y < len(costs) and 0 <= x < len(costs) and best[y, x] == np.inf:
                    heapq.heappush(heap, (distance + costs[y, x], y, x))
    return float(best[-1, -1])


class Mean:
    count: int
    value: float

    def __init__(self) -> None:
        self.count, self.value = 0, 0.0

    def add(self, x: float) -> None:
        self.count += 1
        self.value += (x - self.value) / self.count


def calling(kind: Any) -> Callable[[np.ndarray], float]:
    def class_method(values: np.ndarray) -> float:
        mean = kind()
        for x in values:
            mean.add(x)
        return float(mean.value)

    return class_method


def record_loop(bodies: np.ndarray) -> float:
    energy = 0.0
    for i in range(len(bodies)):
        body = bodies[i]
        body["x"] += body["v"]
        energy += body["mass"] * body["v"] ** 2
    return energy


def milliseconds(functions: tuple[Any, ...], argument: np.ndarray) -> list[float]:
    """Each one's best time. They take turns, so that a busy moment slows them alike."""
    calls = [functools.partial(function, argument) for function in functions]
    rounds = [
        [min(timeit.repeat(call, number=1, repeat=4, timer=time.thread_time)) for call in calls] for _ in range(10)
    ]
    return [1e3 * min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    generator = np.random.default_rng(0)
    keys, values = generator.integers(COUNT // 4, size=COUNT) * 7919, generator.random(COUNT)
    bodies = np.ones(COUNT, [("x", "f8"), ("v", "f8"), ("mass", "f8")])
    cases: list[tuple[Any, Any, np.ndarray]] = [
        (dict_count, dict_count, keys),
        (set_repeats, set_repeats, keys),
        (heap_search, heap_search, generator.random((200, 200))),
        (calling(numba.experimental.jitclass(Mean)), calling(Mean), values),
        (record_loop, record_loop, bodies),
    ]
    print("| Program | Numba, ms | parloop, ms |\n|---|--:|--:|")
    for theirs, ours, argument in cases:
        times = milliseconds((numba.njit(theirs), parloop.njit(ours)), argument)
        print(f"| {ours.__name__} | {times[0]:.3f} | {times[1]:.3f} |")


if __name__ == "__main__":
    main()
