"""Values with no one type or length: objects of several classes, mixed lists, and tuples made of lists."""

import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import typing

import numpy as np
import pytest

from language.support import Programs
from oracle import check
from parloop import TypingError, UnsupportedError, njit

program = Programs()


class Number:
    def __init__(self, value):
        self.value = value

    def evaluate(self):
        return self.value


class Sum:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def evaluate(self):
        return self.left.evaluate() + self.right.evaluate()


class Negative:
    def __init__(self, operand):
        self.operand = operand

    def evaluate(self):
        return -self.operand.evaluate()


def build(depth):
    if depth <= 1:
        return Number(depth)
    return Negative(build(depth - 1)) if depth % 2 else Sum(build(depth - 1), build(depth - 2))


def show(node):
    match node:
        case Number(value=value):
            return str(value)
        case Negative():
            return "-" + show(node.operand)
    return f"({show(node.left)}+{show(node.right)})"


@program(5)
def a_tree_of_several_classes(depth):
    tree = build(depth)
    return tree.evaluate(), show(tree), tree


@program([Number(1), Negative(Number(2.5))])
def a_list_of_several_classes_is_passed_in(nodes):
    return [(node.evaluate(), isinstance(node, Number), hasattr(node, "operand")) for node in nodes]


@program([0, 0.5, 1], [(0, 1), (0.5, 2)], {1: 1, 2: 2.5})
def ints_and_floats_are_passed_in_together(items, heap, table):
    items.append(2)
    items[0] += 1
    heapq.heappush(heap, (0.25, 3))
    table[1] += 1
    return items, heapq.heappop(heap)


@program([1, None, 3], [np.ones(2), np.arange(2)])
def other_mixed_lists(gappy, arrays):
    for a in arrays:
        a[0] = 7
    return [x for x in gappy if x is not None]


@program(np.arange(3.0))
def a_dict_of_results(a):
    results = {}
    results["mean"], results["count"], results["twice"] = a.mean(), len(a), a * 2
    return results, [{"id": k, "name": f"n{k}"} for k in range(2)]


@program(5)
def results_of_different_types(n):
    if n > 3:
        return "big"
    return [n]


@program([[1, 2], [3, 4]])
def tuples_of_any_length(grid):
    state = tuple(tuple(row) for row in grid)
    turned = tuple(zip(*state))
    return {state: 0, turned: 1}, state < turned, (1, 2) in state, (*state[0], 5), state[1][::-1] + (0,)


@program(3)
def a_path_grows_in_a_search(goal):
    waiting, found, seen = collections.deque([(0, (0,))]), [], {(): 0}
    while waiting:
        node, path = waiting.popleft()
        seen[path] = len(seen)
        if node >= goal:
            found.append(path)
            continue
        for step in (1, 2):
            waiting.append((node + step, (*path, node + step)))
    return found, seen, seen[0, 1]


@program(3)
def a_tuple_grows_in_a_loop(n):
    numbers, words = (), ("a",)
    for k in range(n):
        numbers += (k, k / 2)
        words = (str(k), *words) if k % 2 else words
    return numbers, words


def codes(n, prefix):
    return [prefix] if n == 0 else codes(n - 1, (*prefix, 0)) + codes(n - 1, (*prefix, 1))


def digits(n):
    return (*digits(n // 10), n % 10) if n else ()


@program(2)
def a_tuple_grows_in_recursion(n):
    return codes(n, ()), digits(1000 + n)


@program(3)
def combinations_of_any_length(n):
    picks = [sum(c) for k in range(n) for c in itertools.combinations(range(n), k)]
    return picks, list(itertools.product((0, 1), repeat=n))


@program("aaabccdd", [1, 4], [2, 3])
def groups_branches_and_merges(text, first, second):
    ahead, behind = itertools.tee(first)
    next(ahead)
    runs = [(key, len(list(group))) for key, group in itertools.groupby(text)]
    return runs, list(zip(behind, ahead)), list(heapq.merge(first, second))


@program("aab", "abb")
def counters_combine(first, second):
    a, b = collections.Counter(first), collections.Counter(second)
    b.update(c=2)
    return a - b, a & b, list(a.elements())


class Pair(typing.NamedTuple):
    x: float
    y: float = 0.0

    @property
    def total(self):
        return self.x + self.y

    def __add__(self, other):
        return Pair(self.x + other.x, self.y + other.y)


@program(Pair(1.0, 2.0))
def a_named_tuple_has_methods(pair):
    return (pair + pair).total, pair._replace(x=5.0), pair._asdict()


@dataclasses.dataclass
class Cell:
    value: int
    next: object = None

    @functools.cached_property
    def square(self):
        return self.value**2


@program(3)
def objects_are_copied(n):
    first = Cell(n)
    second = copy.copy(first)
    second.value += 1
    second.next = first
    square = first.square
    first.value = 0
    return (
        copy.deepcopy([n]),
        first.next is None,
        second.value,
        square,
        first.square,
        dataclasses.replace(first, value=9).value,
    )


@program(3)
def none_has_no_attributes(n):
    return Cell(n).next.value


class Speed(str, enum.Enum):  # noqa: UP042
    FAST = "fast"
    SLOW = "slow"


@program(Speed.FAST, {"fast": 1})
def members_that_are_strings(speed, table):
    tests = speed is Speed.FAST, speed == "slow", speed in ("fast", "slow"), speed != Speed.SLOW
    return tests, table[speed], f"{speed} {Speed.SLOW.value}", Speed("slow"), speed.name


class Failure(Exception):
    def __init__(self, message, *, code=0):
        super().__init__(message)
        self.code = code


@program(3)
def an_exception_takes_keywords(n):
    try:
        raise Failure("first", code=n)
    except Failure as error:
        return error.code, str(error)


@program(np.arange(12).reshape(3, 4), [1, 2], np.array([[0, 2], [1, 3]]))
def a_long_tuple_is_an_index(a, point, rows):
    a[tuple(point)] += 100
    return a[tuple(point)], a[tuple(rows)]


class Context:
    def __init__(self, log, swallows):
        self.log, self.swallows = log, swallows

    def __enter__(self):
        self.log.append("in")
        return 5

    def __exit__(self, kind, error, traceback):
        self.log.append("ok" if kind is None else kind.__name__)
        return self.swallows and kind is not None and issubclass(kind, LookupError)


@program(3)
def contexts_see_every_way_out(n):
    log = []
    for k in range(4):
        with contextlib.suppress(IndexError, ZeroDivisionError), Context(log, k < 2) as five:
            if k == 0:
                continue
            n = [five][n] if k % 2 else 1 // (k - 2)
    with Context(log, True):
        return log


@program({1: [2, 3]}, [{1}, {1, 2}])
def an_empty_tuple_stands_for_no_items(links, groups):
    return (
        [x for k in range(2) for x in links.get(k, ())],
        set().union(*groups),
        groups[1].intersection(*groups),
        int(*[1]),
    )


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments)


def halves(n):
    return (n, halves(n - 1), halves(n - 2)) if n > 0 else None


@pytest.mark.parametrize(
    ("function", "advice"),
    [(halves, "instances of a class"), (lambda n: copy.deepcopy([[n]]), "each level")],
)
def test_what_has_no_fixed_type_is_refused_with_advice(function, advice):
    with pytest.raises(TypingError, match=advice):
        njit(function)(3)


def test_a_cycle_cannot_cross_the_boundary():
    def ring():
        cell = Cell(1)
        cell.next = cell
        return cell

    with pytest.raises(RecursionError, match="cycle"):
        njit(ring)()
    with pytest.raises(UnsupportedError, match="cycle"):
        njit(lambda cell: cell.next.value)(ring())


@pytest.mark.parametrize(("base", "value"), [(list, [1]), (tuple, (1,)), (str, "a"), (int, 1)])
def test_a_subclass_that_redefines_a_method_is_refused(base, value):
    with pytest.raises(UnsupportedError, match="its own __mul__"):
        njit(lambda x: x * 2)(type("Own", (base,), {"__mul__": lambda *_: 0})(value))
