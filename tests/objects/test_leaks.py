"""Containers, instances and strings are freed on every path."""

import itertools
from collections import deque

import numpy as np
import pytest

from parloop import _engine, njit
from support import allocator


class Node:
    def __init__(self, name, weights):
        self.name, self.weights, self.links = name, weights, {}


def pieces(text):
    for word in text.split():
        yield word.upper(), np.ones(len(word))


def busy(text, known, fail):
    nodes, queue = {}, deque()
    for name, weights in pieces(text):
        try:
            nodes[name].links[len(queue)] = [weights * 2]
        except KeyError:
            nodes[name] = Node(f"{name}:{known[name[0]]}", weights)
        finally:
            queue.append({name, name + "s"})
    if fail:
        raise ValueError(f"{len(nodes)} nodes in {text}")
    return {node.name: sorted(node.links) for node in nodes.values()}, len(queue.popleft())


@pytest.mark.parametrize("fail", [False, True])
def test_each_failed_allocation_gives_memory_error_and_leaks_nothing(fail):
    def outcome(function):
        try:
            return function("a bb a c dd e f g h i j bb", dict.fromkeys("ABCDEFGHIJ", 1), fail)
        except ValueError as error:
            return str(error)

    function, expected, failures = njit(busy), outcome(busy), 0
    assert outcome(function) == expected
    before = _engine.live_counts()
    for countdown in itertools.count():
        allocator.fail_after(countdown)
        try:
            result = outcome(function)
        except MemoryError:
            result, failures = expected, failures + 1
        finally:
            all_succeeded = allocator.fail_after(-1) >= 0
        assert result == expected and _engine.live_counts() == before
        if all_succeeded:
            break
    assert failures >= 20
