"""Inner functions as values: returned, stored, decorated and cached. Calls with stars, and recursion inside `try`."""

import functools
import math
import operator

import numpy as np
import pytest

from language.support import Programs, check_parallel, floats
from oracle import check
from parloop import UnsupportedError, njit, prange

program = Programs()


def adder(k):
    return lambda x: x + k


def counter():
    count = 0

    def advance():
        nonlocal count
        count += 1

    return advance, lambda: count


@program(3)
def each_closure_keeps_its_own_variables(n):
    counters = [counter() for _ in range(n)]
    for k in (1, 1, 0):
        counters[k][0]()
    chosen = adder(1) if n > 2 else adder(2)
    return [read() for _, read in counters], [f(1) for f in [adder(k) for k in range(n)]], chosen(n)


@program(3)
def a_stored_closure_sees_later_assignments(n):
    late, early, scaled = [lambda: k for k in range(n)], [lambda k=k: k for k in range(n)], []
    for j in range(n):
        scaled.append(lambda: j * n)
    n += 1
    return [f() for f in late], [f() for f in early], [f() for f in scaled]


@program(1)
def a_recursive_closure_sees_them_too(n):
    def descend(k):
        return n if k == 0 else descend(k - 1) + 1

    before = descend(3)
    n += 5
    return before, descend(3)


class Signal:
    def __init__(self, factor):
        self.factor, self.listeners = factor, []

    def scale(self, x):
        return x * self.factor


@program(3)
def callbacks_of_several_kinds(n):
    signal = Signal(2)
    signal.listeners.append(lambda x: x + n)
    signal.listeners.append(abs)
    signal.listeners.append(signal.scale)
    signal.factor = 5
    return [signal.listeners.pop()(-1) for _ in range(3)]


@program([math.sin, math.cos], 1.0)
def functions_in_a_list_that_is_passed_in(functions, x):
    return [f(x) for f in functions]


def remembering(function):
    known = {}

    def wrapper(n):
        if n not in known:
            known[n] = function(n)
        return known[n]

    return wrapper


@functools.lru_cache(4)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@program(50)
def memoised_recursion(n):
    @remembering
    def own(k):
        return k if k < 2 else own(k - 1) + own(k - 2)

    square = functools.cache(lambda k: k * k)
    return own(n), fibonacci(n), square(n) + square(n)


def affine(a, b=1, c=2):
    return a + b * c


def doubled(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return 2 * function(*arguments, **keywords) + len(keywords)

    return wrapper


twice_affine, four_times, second = doubled(affine), functools.partial(affine, 1, c=4), operator.itemgetter(1)


@program(3)
def keywords_pass_through(n):
    return twice_affine(n, c=1), affine(n, **{"b": 2}), functools.partial(affine, c=n)(1), four_times(n), second((n, 2))


@program(["b", "C", "a"])
def keys_made_from_functions(words):
    backwards = functools.cmp_to_key(lambda a, b: ord(b) - ord(a))
    return sorted(words, key=operator.methodcaller("upper")), sorted(words, key=backwards), max(words, key=str.lower)


def three(a, b, c):
    return a * b + c


@program([1, 2, 3])
def a_list_is_starred(items):
    first, *rest = items
    return three(*items), max(*items), first, rest, [0, *items, *rest]


@program([1, 2])
def a_starred_list_is_too_short(items):
    return three(*items)


class Found(Exception):
    def __init__(self, position, message):
        super().__init__(message)
        self.position = position


def search(a, k, log):
    try:
        if a[k] == 5:
            raise Found(k, f"at {k}")
        return 1 // (int(a[k]) - 9) + search(a, k + 1, log)
    finally:
        log.append(k)


@program(np.array([3, 1, 5, 9, 2]))
def exceptions_cross_recursive_calls(a):
    log, outcomes = [], []
    for start in (0, 3, 4):
        try:
            search(a, start, log)
        except Found as error:
            outcomes.append(error.position)
        except IndexError:
            outcomes.append(-1)
        except ZeroDivisionError:
            outcomes.append(-2)
    return outcomes, log


@program(np.array([3, 1]))
def one_that_no_clause_takes_goes_on(a):
    try:
        return search(a, 0, [0])
    except KeyError:
        return 0


def quicksort(items):
    if len(items) < 2:
        return items
    pivot, *rest = items
    return [*quicksort([x for x in rest if x < pivot]), pivot, *quicksort([x for x in rest if x >= pivot])]


@program([3, 1, 2, 5, 4])
def recursion_on_new_lists(items):
    return quicksort(items)


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments)


def test_keywords_from_python():
    function = njit(lambda a, *rest, k=1, **more: a + k + len(rest) + sum(more.values()) + more.get("z", 0))
    assert function(1, 2, k=3, z=4, y=0.5) == 13.5 and function(1) == 2


def test_closures_in_a_parallel_loop():
    def shifted(a):
        out, shift = np.empty(len(a)), adder(2.0) if a[0] > 0 else adder(3.0)
        for i in prange(len(a)):
            out[i] = shift(a[i]) + adder(i)(1.0) + sum(x for x in a[:i])
        return out

    check_parallel(shifted, floats(40))


def test_stored_closures_have_no_identity():
    with pytest.raises(UnsupportedError, match="no identity"):
        njit(lambda n: adder(n) is adder(n + 1))(1)
