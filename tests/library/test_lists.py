"""Lists, slices, heaps and bisection against Python's."""

import bisect
import heapq
import itertools

import numpy as np
import pytest

from oracle import check
from parloop import TypingError, njit, prange

BOUNDS = [-9, -5, -2, 0, 1, 4, 5, 9]
SLICES = list(itertools.product(BOUNDS, BOUNDS, [1, 2, -1, -3, 0]))


def inserting(items, k):
    items.insert(k, 7)


def popping(items, k):
    return items.pop(k)


def deleting(items, k):
    del items[k]


def removing(items, k):
    items.remove(k)


def repeating(items, k):
    items *= k


def searching(items, k):
    return items.count(k), items.index(1, k), (3, 1, 1).count(k), (0, 1, 2, 1).index(1, k, 4)


@pytest.mark.parametrize("action", [inserting, popping, deleting, removing, repeating, searching])
def test_methods_with_a_position(action):
    def f(n, k):
        items = [i % 3 for i in range(n)]
        return action(items, k), items

    compiled = njit(f)
    for n, k in itertools.product([0, 1, 5], BOUNDS):
        check(compiled, n, k)


def test_copy_reverse_clear_and_pop():
    def f(n):
        items = [(i, np.full(i, 0.5)) for i in range(n)]
        copied = items.copy()
        items.reverse()
        items += items
        last = copied.pop()
        copied.clear()
        return items, copied, last

    compiled = njit(f)
    for n in range(5):
        check(compiled, n)


def test_items_widen():
    def f():
        items = [1, 2]
        items.insert(0, 0.5)
        other = [1, 2]
        other[1:] = [2.5]
        return items, other

    assert njit(f)() == ([0.5, 1, 2], [1, 2.5])


def reading(items, part):
    return items[part], part.indices(len(items)), list(range(3, 13, 2)[part])


def assigning(items, part):
    items[part] = (7, 8)


def assigning_itself(items, part):
    items[part] = items


@pytest.mark.parametrize("action", [reading, assigning, assigning_itself, deleting])
def test_slices(action):
    def f(start, stop, step):
        first, second, third = list(range(5)), list(range(5)), list(range(5))
        closed = action(first, slice(start, stop, step))
        return (
            closed,
            first,
            action(second, slice(None, stop)),
            second,
            action(third, slice(start, None, -1 if action is reading else 1)),
            third,
        )

    compiled = njit(f)
    for case in SLICES:
        check(compiled, *case)


def test_sorting_is_stable():
    def f(a, reverse):
        pairs = [(x, -k) for k, x in enumerate(a)]
        by_first = sorted(pairs, key=lambda pair: pair[0], reverse=reverse)
        pairs.sort(reverse=reverse)
        return sorted(a), by_first, pairs, sorted((3, 1, 2))

    compiled = njit(f)
    for n, reverse in itertools.product([0, 1, 2, 3, 8, 37], [False, True]):
        check(compiled, np.random.default_rng(n).integers(0, 5, n), reverse)


def test_lists_in_a_parallel_loop():
    def f(a):
        medians = np.empty(len(a))
        for i in prange(len(a)):
            row = sorted(a[i])
            del row[0]
            medians[i] = row.pop(len(row) // 2)
        return medians

    check(f, np.random.default_rng(1).random((40, 9)))


def test_heaps():
    def f(a):
        heap = [(x, k) for k, x in enumerate(a)]
        heapq.heapify(heap)
        heapq.heappush(heap, (a[0], -1))
        taken = [heapq.heappushpop(heap, (a[-1], 99)), heapq.heapreplace(heap, (a[0], 50)), heapq.heappop(heap)]
        layout = heap.copy()
        while heap:
            taken.append(heapq.heappop(heap))
        return taken, layout, heapq.nlargest(3, a), heapq.nsmallest(2, a, key=lambda x: x % 4)

    compiled = njit(f)
    for n in 1, 2, 7, 30:
        check(compiled, np.random.default_rng(n).integers(0, 9, n))
    check(lambda n: heapq.heappop([1] * n), 0)


def test_bisection():
    def f(a, x):
        items = list(a)
        bisect.insort(items, x)
        bisect.insort_left(items, x + 1)
        return items, bisect.bisect_left(a, x), bisect.bisect(a, x, 1, 4), bisect.bisect(items, x, key=lambda v: v - 1)

    compiled = njit(f)
    for x in range(-1, 7):
        check(compiled, np.array([0, 1, 1, 3, 5]), x)


@pytest.mark.parametrize(
    "function, text", [(lambda a: deleting(a, 0), "only lists"), (lambda a: [1].pop(a[0]), "integer")]
)
def test_refusals(function, text):
    with pytest.raises(TypingError, match=text):
        njit(function)(np.ones(2))


@pytest.mark.parametrize("item", [lambda k: k, lambda k: (k, 0.5 * k), lambda k: np.full(2, k)])
def test_a_list_as_a_queue(item):
    def churn(queue, steps):
        taken = []
        for k, step in enumerate(steps):
            if step > 1 or not queue:
                queue.append(item(k))
            elif step == -1:
                del queue[0]
            else:
                taken.append(queue.pop(-step))
        return taken

    rng = np.random.default_rng(0)
    for low, high in [(0, 6), (-1, 5), (-1, 3)]:
        check(churn, [item(7), item(8)], rng.integers(low, high, 2000))


def test_a_python_float_stays_one_beside_numpys():
    check(lambda a, k: 1 / [0.0, a[0]][k], np.ones(1), 0)
