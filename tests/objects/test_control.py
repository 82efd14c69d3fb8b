"""try, generators, iterators, match, nonlocal, and functions as values."""

import functools
import itertools
import math
import operator
import warnings

import numpy as np
import pytest

from language.support import Programs, check_parallel, floats, integers
from oracle import check
from parloop import FallbackWarning, UnsupportedError, njit, prange

program = Programs()


class Stop(LookupError):
    pass


def risky(a, k):
    if k == 3:
        raise Stop(k, "three")
    return a[k] // (int(k) - 1) + {0: 1, 2: 2}[int(k)] if k < 5 else int(math.sqrt(5 - k))


@program(np.arange(5))
def clauses_match_as_in_python(a):
    log = []
    for k in range(7):
        try:
            try:
                value = risky(a[:4], k) + 10 // (k - 2)
            except (ZeroDivisionError, Stop) as error:
                log.append("stop" if isinstance(error, Stop) else "zero")
                if k == 3:
                    raise
                continue
            else:
                log.append(f"got {value}")
            finally:
                log.append("finally")
        except KeyError as error:
            log.append("key " + str(error))
        except LookupError as error:
            log.append(str(error))
        except Exception:
            log.append("other")
    return log


@program(np.zeros(3), 5)
def finally_runs_on_the_way_out(a, k):
    try:
        a[0] = 1
        a[k] = 2
    finally:
        a[1] = 3


@program(4)
def finally_with_jumps(n):
    trail = []
    for k in range(n):
        try:
            if k == 1:
                continue
            if k == 3:
                return trail
        finally:
            trail.append(k)
    return trail


@program(floats(50, 4), integers(60, 50))
def local_arrays_hold_what_python_leaves(a, picks):
    out, total, k = np.zeros((50, 4)), 0.0, -1
    try:
        for k in range(len(picks)):
            out[k] = 1
            total += a[picks[k], 0]
            out[k] += a[picks[k]]
    except IndexError:
        out[0] -= 5
    return out, total, k


@program(floats(6), floats(4), np.array([1, 9]))
def errors_of_array_code(a, b, picks):
    caught = 0
    for k in range(4):
        try:
            a = a + b if k == 0 else a[picks] if k == 1 else a.reshape(4, -1)[0] if k == 2 else a * int(a[0] * math.nan)
        except ValueError:
            caught += 1
        except IndexError:
            caught += 10
    try:
        np.linalg.inv(np.zeros((2, 2)))
    except np.linalg.LinAlgError:
        caught += 100
    return a, caught


@program(["12", "x", "-4", "1.5"])
def parsing(words):
    total = 0
    for word in words:
        try:
            total += int(word)
        except ValueError:
            total += 100
    return total


def evens(limit):
    n = 0
    while n < limit:
        if n % 4:
            yield n
        else:
            yield -n
            yield n
        n += 2
    else:
        yield 99


def chunks(items, size):
    chunk = []
    for item in items:
        chunk.append(item)
        if len(chunk) == size:
            yield np.array(chunk)
            chunk = []
            if item > 7:
                return


def framed(items):
    yield np.zeros(2, np.int64)
    yield from chunks(items, 2)


@program(13)
def generators_in_generators(n):
    source = evens(n)
    first = next(source)
    rest = list(framed(source))
    return first, rest, list(source), list(source), next(source, -1), list(zip(evens(5), "abc")), max(evens(n))


@program(floats(5))
def iterators_run_once_and_late(a):
    pairs, doubled, later = zip(a, a[2:]), map(lambda x: 2 * x, a), (x + 1 for x in a if x != 0)
    numbered, kept = enumerate(a), filter(None, a)
    head = next(numbered)
    a[0] = 77
    return (
        list(pairs),
        list(pairs),
        list(doubled),
        list(doubled),
        sum(later),
        sum(later),
        head,
        list(numbered),
        list(kept),
    )


@program([3, 0, 2])
def any_and_all_stop_early(items):
    return any(6 // x for x in items), all(6 // x > 2 for x in items), next(k for k, x in enumerate(items) if not x)


@program([1])
def the_end_of_an_iterator(items):
    source = iter(items)
    return next(source) + next(source)


@program(integers(9, 6))
def closures_with_state(steps):
    total, last = 0, None

    def add(step):
        nonlocal total, last
        total += step / 2
        last = step

    for step in steps:
        add(step)
    return total, last


@program([(0, 0), (1, 5), (2, 2), (7, 1)], [1, 2, 3])
def patterns(points, items):
    words = []
    for point in points:
        match point:
            case (0, 0):
                words.append("origin")
            case (x, y) if x == y:
                words.append(f"diagonal {x}")
            case (1 | 2, y) | (y, 1):
                words.append(f"edge {y}")
    match items:
        case []:
            return words
        case [int(first), *rest]:
            words.append(f"{first} {rest}")
    match {"op": 1}:
        case {"op": 1 as code}:
            words.append(str(code))
    return words


@program(floats(4), 1)
def functions_as_values(a, which):
    steps = [math.fabs, lambda x: x * 2, functools.partial(operator.add, 1.0)(0) and math.cos]
    table = {"sin": math.sin, "exp": math.exp}
    chosen = np.sum if which else np.max
    return [step(float(a[0])) for step in steps], table["exp" if which else "sin"](1.0), chosen(a), chosen is np.sum


@program([3, 1, 2], "ab")
def tools_that_combine(items, letters):
    return (
        list(itertools.product(items, letters)),
        list(itertools.combinations(items, 2)),
        list(itertools.starmap(operator.add, zip(items, items, strict=True))),
        list(itertools.combinations_with_replacement(letters, 2)),
        list(itertools.permutations(items, 2)),
        list(itertools.zip_longest(items, letters)),
        list(itertools.chain(items, range(2), [9])),
        list(itertools.chain.from_iterable([items, items])),
    )


@program([3, 1, 2])
def tools_that_stream(items):
    return (
        list(itertools.islice(itertools.count(2, 3), 1, 6, 2)),
        list(itertools.islice(itertools.cycle(items), 5)),
        list(itertools.accumulate(items)),
        list(itertools.accumulate(items, max, initial=2)),
        list(itertools.pairwise(items)),
        list(itertools.takewhile(lambda x: x > 2, items)),
        list(itertools.dropwhile(lambda x: x > 2, items)),
        list(itertools.compress(items, [1, 0, 1])),
        list(itertools.filterfalse(lambda x: x % 2, items)),
        list(map(operator.mul, items, itertools.repeat(2))),
        functools.reduce(operator.sub, items),
        sorted(enumerate(items), key=operator.itemgetter(1)),
    )


@program(7, [1, 2, 3], floats(2, 2))
def more_operators(n, items, a):
    operator.setitem(items, 0, operator.getitem(items, 2))
    operator.delitem(items, operator.index(1))
    updated = (
        operator.iadd(n, 1),
        operator.isub(n, 1),
        operator.imul(n, 2),
        operator.itruediv(n, 2),
        operator.ipow(n, 2),
    )
    bits = operator.iand(n, 1), operator.ior(n, 8), operator.ixor(n, 1), operator.ilshift(n, 1), operator.irshift(n, 1)
    tests = (
        operator.truth(n),
        operator.contains(items, 3),
        operator.is_(n, None),
        operator.is_not(n, None),
        callable(abs),
    )
    rest = operator.abs(-n), operator.ifloordiv(n, 2), operator.imod(n, 2), operator.matmul(a, a)
    return updated, bits, tests, rest, operator.attrgetter("ndim")(a), getattr(a, "size")  # noqa: B009


@program(2.0)
def imports_and_quiet_errors(x):
    import math as m
    from math import floor

    with np.errstate(divide="ignore"):
        return m.sqrt(x), floor(x), np.float64(x) / 0


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments)


def test_a_try_within_an_iteration_leaves_the_loop_parallel():
    def roots(a):
        out, failures = np.zeros(len(a)), 0
        for i in prange(len(a)):
            try:
                out[i] = math.sqrt(a[i])
            except ValueError:
                failures += 1
        return out, failures

    check_parallel(roots, floats(500))


def test_the_overflow_of_an_int_cannot_be_caught():
    def power(n):
        try:
            return n * n * n
        except Exception:
            return 0

    with pytest.raises(OverflowError):
        njit(power)(2**40)


def test_python_runs_a_call_whose_floating_point_errors_count():
    ratio = njit(lambda a: 1 / a)
    with (
        np.errstate(divide="raise"),
        pytest.warns(FallbackWarning, match="errstate"),
        pytest.raises(FloatingPointError),
    ):
        ratio(np.zeros(2))
    with warnings.catch_warnings(action="error"):
        assert np.isinf(ratio(np.zeros(2))).all() and ratio.last_run


def guarded():
    try:
        yield 1
    finally:
        pass


def buried():
    print((yield 1))


@pytest.mark.parametrize("function", [lambda: list(buried()), lambda: list(guarded())])
def test_generators_that_are_refused(function):
    with pytest.raises(UnsupportedError, match="'yield' must be"):
        njit(function)()
