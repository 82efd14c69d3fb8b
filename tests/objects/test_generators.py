"""Generators that Python holds or passes in, and those that are sent values or call themselves."""

import itertools
import threading
import warnings

import numpy as np
import pytest

from language.support import Programs, define
from oracle import assert_same, check
from parloop import FallbackWarning, UnsupportedError, _engine, njit, prange
from parloop import numba as nb
from support import allocator

pytestmark = pytest.mark.filterwarnings("error")
program, held = Programs(), Programs()


def averager():
    total = count = 0
    mean = None
    while count < 3:
        value = yield mean
        total, count = total + value, count + 1
        mean = total / count
    return mean


def twice_over(log):
    while True:
        result = yield from averager()
        log.append(result)


@program([1, 2.5, 3, 4, 5])
def sending_reaches_the_innermost(values):
    log = []
    source = twice_over(log)
    next(source)
    return [source.send(x) for x in values], log


@program(2.0)
def the_result_is_in_the_stop(x):
    source = averager()
    try:
        source.send(x)
    except TypeError:
        next(source)
    try:
        while True:
            source.send(x)
    except StopIteration as stop:
        return stop.value, next(source, -1)


def orders(items):
    if len(items) <= 1:
        yield items
        return
    for k in range(len(items)):
        for rest in orders(items[:k] + items[k + 1 :]):
            yield [items[k], *rest]


@program([1, 2, 3])
def a_generator_calls_itself(items):
    return list(orders(items))


def pairs(table):
    for key, value in table.items():
        yield key + value


def stopping(items):
    yield next(items)


@program({1: 2, 3: 4})
def generators_of_several_kinds_take_turns(table):
    waiting, out = [pairs(table), iter([7]), (k * k for k in table)], []
    while waiting:
        source = waiting.pop(0)
        for item in source:
            out.append(item)
            waiting.append(source)
            break
    closed = pairs(table)
    closed.close()
    return out, list(closed)


@program([1])
def a_stop_inside_is_an_error(items):
    return list(stopping(iter(items[1:])))


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments)


@held(30)
def primes(limit):
    crossed = {}
    for n in range(2, limit):
        if n not in crossed:
            yield n, f"{n}!", n / 2 if n % 3 else None
            crossed[n * n] = [n]
        for p in crossed.pop(n, []):
            crossed.setdefault(n + p, []).append(p)


@held(np.arange(6.0), 2)
def windows(a, size):
    total = np.zeros(size)
    for k in range(0, len(a), size):
        total += a[k : k + size]
        yield a[k : k + size], total, total * 2


@held(np.arange(4))
def an_expression(a):
    return (x * len(a) for x in a if x)


@held(np.arange(3))
def an_iterator(a):
    return zip(a, itertools.count(5))


@held(np.arange(100.0))
def with_threads(a):
    for power in range(3):
        out = np.empty_like(a)
        for i in prange(len(a)):
            out[i] = a[i] ** power
        yield out.sum()


@pytest.mark.parametrize(("function", "arguments"), held)
def test_python_gets_each_item(function, arguments):
    assert_same(list(njit(function, parallel=True)(*arguments)), list(function(*arguments)))


@njit
def counting(a):
    own = np.zeros(1)
    while True:
        a[0] += a[1]
        yield own
        a[2] = 1 // int(a[1]) + own[0]


def test_it_runs_only_as_far_as_it_is_asked_and_shares_its_arrays():
    a = np.array([0.0, 1, 0])
    first, second = counting(a), counting(a)
    assert a[0] == 0
    own = next(first)
    own[0], a[1] = 7, 2
    thread = threading.Thread(target=next, args=(first,))
    thread.start()
    thread.join()
    next(second)
    assert a.tolist() == [5, 2, 7]
    a[1] = 0
    with pytest.raises(ZeroDivisionError):
        next(first)
    assert list(first) == [] and own[0] == 7
    with pytest.raises(KeyError):
        second.throw(KeyError("k"))
    assert list(second) == []


def test_it_can_be_passed_in_and_taken_up_again():
    @njit
    def watch(source, a, count):
        seen = 0.0
        for _ in range(count):
            a[1] += 1
            seen += next(source)[0] + a[0]
        return seen

    def outcome(make, use):
        a = np.array([0.0, 1, 0])
        source = make(a)
        return next(source).copy(), use(source, a, 3), next(source), a

    assert_same(outcome(counting, watch), outcome(counting.py_func, watch.py_func))
    assert njit(lambda items: list(items))(njit(primes)(9)) == list(primes(9))


def test_yielded_arrays_are_freed_as_it_goes():
    source, before = njit(lambda: (np.ones(9) for _ in range(99)))(), _engine.live_counts()[0]
    assert max(_engine.live_counts()[0] for _ in source) < before + 5


def test_each_failed_allocation_ends_it_and_leaks_nothing():
    function, expected = njit(windows), list(windows(np.arange(6.0), 2))
    list(function(np.arange(6.0), 2))
    before = _engine.live_counts()
    for countdown in itertools.count():
        allocator.fail_after(countdown)
        try:
            assert_same(list(function(np.arange(6.0), 2)), expected)
        except MemoryError:
            pass
        finally:
            all_succeeded = allocator.fail_after(-1) >= 0
        assert _engine.live_counts() == before
        if all_succeeded:
            break
    assert countdown > 5


def test_a_global_cannot_be_assigned_while_it_is_paused():
    names = define("STEP = 1\n@njit\ndef steps():\n    yield STEP\n    yield STEP\n")
    source = names["steps"]()
    assert next(source) == 1
    names["STEP"] = 2
    with pytest.raises(RuntimeError, match="global"):
        next(source)
    assert list(names["steps"]()) == [2, 2]


def growing(n):
    items = []
    for k in range(n):
        items.append(k)
        yield items


@pytest.mark.parametrize(("function", "arguments"), [(pairs, ({1: 2},)), (growing, (2,)), (averager, ())])
def test_python_runs_one_whose_state_it_could_change(function, arguments):
    with pytest.warns(FallbackWarning, match="generator"):
        source = njit(function)(*arguments)
    assert type(source) is type(function(*arguments)) and next(source) == next(function(*arguments))


def test_under_numbas_rules_lists_are_copies():
    assert list(nb.njit(growing)(2)) == [[0], [0, 1]]
    assert repr(list(nb.njit(an_expression)([1, 2]))) == "[2, 4]"
    with pytest.raises(UnsupportedError, match="copy"), warnings.catch_warnings():
        nb.njit(an_expression)(nb.typed.List([1]))
