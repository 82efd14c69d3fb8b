"""Dicts, sets and the collections module."""

import collections
import heapq
import math
from collections import Counter, OrderedDict, defaultdict, deque

import numpy as np
import pytest

from language.support import Programs, check_in_order, check_parallel, floats, integers
from oracle import check
from parloop import TypingError, UnsupportedError, njit, prange

program = Programs()
PRICES = {"tea": 2.5, "jam": 4.0}
SETTINGS = {"rate": 0.5, "steps": 3, "table": np.arange(4)}


@program(integers(40, 3000), integers(4, 3000))
def churn(keys, actions):
    table, seen = {}, 0
    for k in range(len(keys)):
        key = int(keys[k]) * 1024
        if actions[k] == 0:
            seen += table.pop(key, -1)
        elif actions[k] == 1 and key in table:
            del table[key]
        elif actions[k] == 2 and len(table) > 20:
            seen += table.popitem()[1] + next(iter(table))
        else:
            table[key] = table.get(key, 0) + k
    return table, seen, list(reversed(table))


@program(floats(30))
def keys_that_are_equal_across_types(values):
    table = {k: 2 * k for k in range(-10, 10)}
    return (
        [table.get(value, -1) for value in values],
        True in table,
        (1, 2.0) in {(1.0, 2)},
        "1" in table,
        -0.0 in table,
    )


@program(integers(5, 40, 2))
def nested(pairs):
    graph, groups = {}, {}
    for a, b in pairs:
        graph.setdefault(a, {})[b] = np.full(2, a * b)
        groups.setdefault((a % 2, "odd" if b % 2 else "even"), []).append(a)
    return graph, groups, sum(len(inner) for inner in graph.values())


@program({1: [1.5], 2: []}, {"a": {3: 4}, "b": {}}, set(), {})
def changes_reach_the_caller(lists, dicts, members, empty):
    lists[2].append(2.5)
    lists[7] = lists.pop(1)
    dicts["b"][5] = dicts["a"].pop(3)
    members.add((1, 2))
    empty["x"] = 1
    return lists


@program({1: 2, 3: 4})
def changes_before_an_error_too(table):
    table[5] = 6
    return table[9]


@program({1: 2, 3: 4})
def growing_while_looping(table):
    for key in table:
        table[key + 10] = 0


@program({1: 2, 3: 4})
def methods_of_dicts(a):
    b = a | {3: 5} | dict(zip([7], [8]))
    b.update([(9, 9)])
    c = {**b, 0: 0}
    b.clear()
    views = list(c.items()), 5 in c.values(), a.keys() & {1, 2}, a.keys() - c, len(c.keys())
    return c, b, views, a == a.copy(), a != c, a is a, bool(b), dict.fromkeys("ab", 0), max(c, key=c.get), dict(x=1)


@program(floats(5), {"rate": 2.0, "steps": 2, "name": "n"})
def mixed_values(a, options):
    totals = {"count": 0, "sum": 0.0, "all": a}
    for _ in range(options["steps"] + SETTINGS["steps"]):
        totals["count"] += 1
        totals["sum"] += options.get("rate", 1.0) * SETTINGS["rate"] + options.get("other", 1)
    return totals, "name" in options, PRICES["tea"] + SETTINGS["table"][2]


@program({1, 2, 3, 4}, frozenset({3, 4, 5}))
def operators_of_sets(a, b):
    c = {n * n for n in a}
    c |= b
    c -= {25, 16}
    c ^= {1, 7}
    c &= a | b
    tests = (
        a <= b,
        a > {1},
        a == set(range(1, 5)),
        a.isdisjoint([9]),
        b.issubset(range(9)),
        2 in {1, 2},
        a.issuperset(b),
    )
    return c, a & b, b - a, a ^ b, a.union([0], (8,)), tests, {b: 1}[frozenset([5, 4, 3])]


@program({1, 2, 3})
def methods_of_sets(a):
    a.discard(9)
    a.update([4, 5], [6])
    a.difference_update([1])
    a.intersection_update(range(6))
    a.symmetric_difference_update([2, 0])
    drained, b = 0, a.copy()
    while b:
        drained += b.pop()
    a.remove(0)
    return drained, sorted(a), a.intersection([3]), a.difference([3]), a.symmetric_difference([3, 9])


@program(integers(6, 50), defaultdict(list), Counter("aab"))
def relatives(codes, places, letters):
    totals, recent = collections.defaultdict(float), OrderedDict()
    for k, code in enumerate(codes):
        places[code].append(k)
        totals[code] += k
        recent[code] = k
        recent.move_to_end(code)
        if len(recent) > 3:
            recent.popitem(last=False)
    counts = Counter(codes)
    letters.update("bcc")
    letters.subtract({"a": 1})
    letters["z"] += 1
    return totals, recent, counts.most_common(3), counts[99], counts.total()


@program(integers(6, 400), deque([1, 2], 5))
def double_ended(actions, window):
    queue, total = deque(), 0
    for k in range(len(actions)):
        if actions[k] < 2:
            queue.append(k)
        elif actions[k] == 2:
            queue.appendleft(k)
        elif actions[k] == 3:
            queue.rotate(k - 200)
        elif queue:
            total += queue[-1] + (queue.popleft() if actions[k] == 4 else queue.pop())
    window.extend(queue)
    window.extendleft([7])
    window.reverse()
    return queue, total, 7 in window, window.maxlen


@program({0: [(1, 2.5), (2, 1.0)], 1: [(3, 1.0)], 2: [(1, 0.5)], 3: []})
def shortest_paths(edges):
    best, heap = {}, [(0.0, 0)]
    while heap:
        distance, node = heapq.heappop(heap)
        if node not in best:
            best[node] = distance
            for other, length in edges[node]:
                heapq.heappush(heap, (distance + length, other))
    return best


@program(-1, 2**62, -0.3, "é")
def hashes(a, b, x, text):
    numbers = hash(a), hash(b), hash(x), hash(x * 1e300), hash(math.inf), hash(~np.uint64(1)), hash(x + 2j)
    return numbers, hash((a, (x, True))), hash(text), hash(())


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments, parallel=False)


def test_an_argument_keeps_its_identity():
    table = {1: 2}
    both = njit(lambda a, b: (a.setdefault(5, 6), b[5], a is b, b))(table, table)
    assert both[:3] == (6, 6, True) and both[3] is table and table == {1: 2, 5: 6}
    made = njit(lambda: [{1: 2}] * 2)()
    assert made[0] is made[1]


def test_an_empty_container_that_is_passed_twice_is_refused():
    for empty in ({}, []):
        with pytest.raises(UnsupportedError, match="twice"):
            njit(lambda a, b: (a.clear(), len(b)))(empty, empty)


def test_a_global_dict_is_read_and_written_at_each_call():
    memory = {0: 0}

    @njit
    def remember(key):
        memory[key] = len(memory)
        return sum(memory.values())

    assert remember(5) == 1
    memory[6] = 10
    assert remember(7) == 14 and memory == {0: 0, 5: 1, 6: 10, 7: 3} and len(remember._records()) == 1


def test_a_dict_that_is_passed_in_keeps_its_type():
    def halve(table):
        table[1] /= 2

    with pytest.raises(TypingError, match="keeps its type"):
        njit(halve)({1: 3})


def test_two_nans_cannot_be_told_apart():
    for function in (lambda x: x in [1.0, x], lambda x: len({x, x}), lambda x: [x].index(x), lambda x: (x,) == (x,)):
        with pytest.raises(ValueError, match="identity"):
            check(function, 1.5)(math.nan)


def test_private_and_read_only_tables_are_parallel():
    def distinct(rows, weights):
        out = np.zeros(len(rows))
        for i in prange(len(rows)):
            for key in set(rows[i]):
                out[i] += weights.get(key, 0.0)
        return out

    check_parallel(distinct, integers(9, 200, 12), {1: 0.5, 4: 2.0})


def test_writes_to_a_shared_table_keep_the_order():
    def tally(codes):
        counts = {}
        for i in prange(len(codes)):
            counts[codes[i]] = counts.get(codes[i], 0) + 1
        return counts

    assert "dict" in str(check_in_order(tally, integers(50, 2000)).message)
