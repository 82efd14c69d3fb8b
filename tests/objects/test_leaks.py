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


class Leaf:
    def __init__(self, word):
        self.word = word

    def __enter__(self):
        return [self.word]

    def __exit__(self, *_):
        self.word += "!"

    def words(self):
        yield self.word


class Branch:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def words(self):
        yield from self.left.words()
        yield from self.right.words()


def grow(words, known):
    if len(words) == 1:
        return Leaf(words[0] * known[words[0][0].upper()])
    return Branch(grow(words[:1], known), grow(words[1:], known))


def linked(text, known, fail):
    """Recursion under `try`, choices among classes, stored closures, long tuples and `with`."""
    words = text.split()[:3]
    try:
        tree = grow([*words, "z"], known)
    except KeyError:
        tree = grow(words, known)
    getters = [lambda word=word: (word, *words) for word in tree.words()]
    with Leaf(text) as held:
        if fail:
            raise ValueError(held[0] + getters[1]()[0])
    return {get(): len(held) for get in getters}


def mixed(text, known, fail):
    for item in known:
        if isinstance(item, np.ndarray) and fail:
            raise ValueError(text)
    known.append(text.upper())
    return len(known)


LETTERS = dict.fromkeys("ABCDEFGHIJ", 1)


@pytest.mark.parametrize("fail", [False, True])
@pytest.mark.parametrize(
    ("plain", "known", "least"), [(busy, LETTERS, 20), (linked, LETTERS, 20), (mixed, [1, "a", np.ones(2), [2.5]], 5)]
)
def test_each_failed_allocation_gives_memory_error_and_leaks_nothing(plain, known, least, fail):
    def outcome(function):
        try:
            return function("a bb a c dd e f g h i j bb", known.copy(), fail)
        except ValueError as error:
            return str(error)

    function, expected, failures = njit(plain), outcome(plain), 0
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
    assert failures >= least
