"""Functions, tuples, lists, optional values, strings and control flow."""

import math
from collections import namedtuple
from typing import NamedTuple

import numpy as np
import pytest

from language.support import Programs, floats, integers
from oracle import check
from parloop import njit, prange

programs = Programs()
Point = namedtuple("Point", "x y")
TABLE = np.arange(5.0)


class Grid(NamedTuple):
    values: np.ndarray
    step: float = 0.5


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def quicksort(a):
    if a.size < 2:
        return
    place = 0
    for i in range(a.size - 1):
        if a[i] < a[-1]:
            a[i], a[place] = a[place], a[i]
            place += 1
    a[place], a[-1] = a[-1], a[place]
    quicksort(a[:place])
    quicksort(a[place + 1 :])


def halves(a):
    return a.copy() if a.size < 2 else halves(a[::2] + a[1::2])


@programs(floats(40, 16))
def recursion_under_a_prange(m):
    out = np.zeros((m.shape[0], 3))
    for i in prange(m.shape[0]):
        quicksort(m[i])
        out[i] = fibonacci(i % 12), is_even(i), halves(m[i])[0]
    return out


@programs(floats(50), 3)
def inner_functions_see_later_assignments(a, scale):
    def scaled(x, offset=scale):
        return x * scale + offset

    first = scaled(a[0])
    scale = 5
    for i in prange(a.size):
        a[i] = scaled(a[i], offset=i)
    return first, scaled(a)


def adder(amount):
    return lambda x: x + amount


def twice(function, x):
    return function(function(x))


add_three = adder(3)


@programs(floats(5))
def functions_as_values(a):
    chosen = math.sqrt
    return twice(adder(2), a), twice(add_three, 1), twice(lambda x: x * x, a[0]), chosen(4.0), twice(np.abs, a)


def every_kind_of_parameter(a, /, b=2, *rest, c, d=4.5):
    return a + b + len(rest) + c + d


@programs((1, 2))
def calls_with_keywords_and_stars(pair):
    f = every_kind_of_parameter
    return f(1, c=3), f(*pair, c=0, d=1), f(*pair, *pair, c=1), f(1, d=2, c=3, b=0)


@programs(Point(1, 2.5), Grid(floats(30)))
def named_tuples(p, grid):
    for i in prange(grid.values.size):
        grid.values[i] *= grid.step + Point(y=i, x=p.y).x
    x, y = p
    return Point(y, x), Grid(grid.values + 1), p[-1], len(p)


@programs((1, 2.5, (3, floats(3))), 1)
def tuples(t, k):
    first, *middle, (number, array) = t
    return (*t[:2], first), t[::-1][1], middle[0], (4, 5, 6)[k], t[:1] + (number,), 2.5 in t[:2], (1, k) < (1, 2), array


@programs((1, 2.5, np.float32(3)))
def loop_over_a_mixed_tuple(t):
    out = np.zeros(3)
    for k, item in enumerate(t):
        out[k] = item * 2
    return out


@programs([3, 1, 2], 7)
def lists(items, x):
    items.append(x)
    items.extend([x + 1, 0])
    items[0] += items.pop()
    items.insert(1, 9)
    del items[2]
    alias = items
    alias[-1] = -1
    return items[1:3], items.index(x), x in items, len(items), sum(items), max(items), np.array(items), [0] * 2 + items


@programs(6)
def comprehensions(n):
    i = -1
    squares = [i * i for i in range(n) if i % 2]
    return squares, [(i, j) for i in range(3) for j in range(i)], [[0] * k for k in range(3)], i


@programs([floats(3), floats(5)])
def lists_of_arrays(arrays):
    for i in prange(len(arrays)):
        arrays[i] *= 2
        arrays[i][0] = i
    return [a.sum() for a in arrays], [a[1:] + 1 for a in arrays]


@programs(integers(9, 200))
def lists_made_in_a_prange(a):
    out = np.zeros(a.size, np.int64)
    for i in prange(a.size):
        stack = [a[i]]
        while stack:
            top = stack.pop()
            out[i] += 1
            if top > 1:
                stack.extend([top // 2, top // 3])
    return out


@programs((np.zeros(2), np.ones(3)), np.array([1, 0, 1]))
def array_chosen_by_a_loaded_index(pair, choices):
    for k in choices:
        pair[k][0] += pair[1 - k][1] + 1


@programs(5)
def list_that_grows_while_it_is_walked(n):
    queue = [n]
    for item in queue:
        if item:
            queue.append(item - 1)
    return queue


def find(a, x):
    for i in range(a.size):
        if a[i] == x:
            return i
    return None


def weighted(a, weights=None):
    if weights is None:
        weights = np.ones(a.size)
    return (a * weights).sum()


@programs(np.arange(5.0))
def optional_values(a):
    best = None
    for x in a:
        if best is None or x > best:
            best = x
    place = find(a, 3)
    return best, find(a, 9), place + 1 if place is not None else -1, weighted(a), weighted(a, a), find(a, 9) or 7


@programs("mean", floats(8))
def strings(mode, a):
    label = "positive" if a[0] > 0 else "other"
    value = a.mean() if mode == "mean" else a.sum()
    return value, label, mode, mode != label, mode in ("sum", "mean"), "é\"'\\\n"


@programs(integers(9, 20))
def loops_with_else(a):
    count = 0
    for x in a:
        if x > 100:
            break
    else:
        count += 1
    while (count := count + 1) < 9:
        if count == 5:
            break
    else:
        count = -1
    return count, x


@programs(floats(6), floats(4, 2))
def iteration(a, m):
    total = 0.0
    for k, (x, row) in enumerate(zip(a, m), 1):
        total += k * x * row[1]
    for k in reversed(range(1, 6, 2)):
        total = total * 2 + a[k]
    for i, j in np.ndindex(m.shape):
        total += m[i, j] * j
    return total


@programs(-7, 2, 0.0)
def python_arithmetic(a, b, zero):
    logic = (a and b, zero or 1.5, not a, a < b < 3, a < 0 > b)
    return a // b, a % b, a / b, a**2, 2.0**a, a >> 1, ~a, -7.5 // b, -7.5 % b, round(2.5), divmod(a, b), logic


@programs(np.array([9, 4], np.uint16))
def division_of_narrow_unsigned_integers(a):
    return a[0] // a[1], a[0] % a[1], 4 // a


@programs(integers(5, 30))
def global_array(index):
    return TABLE[index] + TABLE.sum()


@programs(5)
def inner_list_outlives_its_list(n):
    table = [[float(i), 1.0] for i in range(n)]
    other = [[i, 2 * i] for i in range(n)]
    return table[1], other[n - 1][1]


@programs(np.zeros((3, 3)))
def update_through_flat(a):
    a.flat[:: len(a) + 1] += 1.0
    a.flat[np.array([1, 4])] -= 3.0


@programs(np.zeros((2, 2)))
def index_without_axes_copies(a):
    row = a[np.array(1)]
    row += 1
    a[np.array(0)] += 2


@programs(integers(9, 5), floats(4))
def first_iteration_changes_the_type(counts, coefficients):
    value, halved, step = 0, counts, 0
    for c in coefficients:
        value = value * counts + c
    while step < 3:
        halved, step = halved / 2, step + 1
    return value, halved, sum(np.roll(counts, k) for k in (-1, 0, 1))


def integrate(f, low, high, depth):
    middle = (low + high) / 2
    if depth == 0:
        return f(middle) * (high - low)
    return integrate(f, low, middle, depth - 1) + integrate(f, middle, high, depth - 1)


@programs(2.0)
def recursion_given_a_closure(scale):
    return integrate(lambda x: scale * x * x, 0, 1, 4)


@programs([np.arange(100_000.0), np.ones(3)], [[1, 2], [3, 4]])
def items_outlive_their_place_in_an_argument(arrays, lists):
    first = arrays[0]
    arrays.clear()
    return first, lists.pop()


@programs([[1.0]] * 3, [[]] * 2)
def one_list_held_several_times(full, empty):
    full[0].append(2.0)
    empty[0].append(1)
    return len(full[2]), len(empty[1])


def test_a_returned_number_keeps_its_value():
    add = njit(lambda a, k: a[0] + k)
    assert [add(np.ones(1), k) for k in range(5)] == [1, 2, 3, 4, 5]


def test_a_loop_that_changes_a_type_must_run():
    with pytest.raises(ValueError, match="changes the type of 'value'"):
        njit(first_iteration_changes_the_type)(np.arange(3), np.zeros(0))


@pytest.mark.parametrize(("function", "arguments"), programs)
def test_does_what_python_does(function, arguments):
    check(function, *arguments)
    function(*arguments)


def test_a_result_keeps_the_type_of_its_path():
    assert repr(njit(lambda flag: 1 if flag else 2.5)(True)) == "1"


def depth_of(n):
    return 0 if n == 0 else 1 + depth_of(n - 1) * fibonacci(n % 2 + 1)


def deep_in_a_prange(depths):
    for i in prange(depths.size):
        depths[i] = depth_of(depths[i])


def test_endless_recursion_raises():
    compiled = njit(parallel=True)(deep_in_a_prange)
    check(compiled, np.arange(200))
    with pytest.raises(RecursionError):
        compiled(np.arange(64) - 1)
    with pytest.raises(RecursionError):
        njit(depth_of)(-1)


def test_print(capsys):
    def talk(a, n):
        print("n is", n, 1.5, True, None, a[0], (n, 2.0))
        for i in range(2):
            print(f"{i:>3} {a[i]:.2f} {{}} %s", a + i, sep="|", end="!\n")
        print()

    talk(floats(3), 4)
    want = capsys.readouterr().out
    njit(talk)(floats(3), 4)
    assert capsys.readouterr().out == want
