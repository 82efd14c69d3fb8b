"""Instances and enumerations."""

import dataclasses
import enum
import types

import numpy as np
import pytest

from language.support import Programs, check_parallel, floats, integers
from oracle import check
from parloop import TypingError, njit, prange

program = Programs()


@dataclasses.dataclass(frozen=True, order=True)
class Vector:
    x: float
    y: float = 0.0

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)

    def __abs__(self):
        return (self.x**2 + self.y**2) ** 0.5


@dataclasses.dataclass
class Basket:
    name: str
    items: list = dataclasses.field(default_factory=list)
    count: int = dataclasses.field(default=0, kw_only=True)

    def __post_init__(self):
        self.count += len(self.items)


class Account:
    rate = 0.5

    def __init__(self, balance):
        self.__history = [balance]
        self._balance = balance
        if balance > 10:
            self.bonus = 1
        else:
            self.bonus = 0

    @property
    def balance(self):
        return self._balance

    @balance.setter
    def balance(self, value):
        self.__history.append(value)
        self._balance = value

    @classmethod
    def empty(cls):
        return cls(0.0)

    @staticmethod
    def fee(amount):
        return amount / 8

    def pay(self, amount):
        self.balance += amount * self.rate - self.fee(amount) + self.bonus

    def __len__(self):
        return len(self.__history)

    def __iter__(self):
        yield from self.__history


class Savings(Account):
    def __init__(self, balance, rate):
        super().__init__(balance)
        self.rate = rate

    def pay(self, amount):
        super().pay(2 * amount)


class Node:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None

    def insert(self, key):
        node = self
        while True:
            child = node.left if key < node.key else node.right
            if child is None:
                break
            node = child
        if key < node.key:
            node.left = Node(key)
        else:
            node.right = Node(key)


def depth(node):
    return 0 if node is None else 1 + max(depth(node.left), depth(node.right))


class Countdown:
    __slots__ = ("left",)

    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left

    def __call__(self, x):
        return x * self.left


class Colour(enum.Enum):
    RED, GREEN = "r", "g"

    def other(self):
        return Colour.RED if self is Colour.GREEN else Colour.GREEN


class Level(enum.IntEnum):
    LOW, HIGH = 1, 5


@program(floats(6, 2))
def operators_and_value_classes(rows):
    total, seen = Vector(0.0), {}
    for x, y in rows:
        total += 0.5 * Vector(y=y, x=x)
        seen[Vector(x // 5)] = total
    return total, abs(total), seen, sorted(seen), total == Vector(1.0), total != total, isinstance(total, Vector)


@program(Vector(1.0))
def frozen(vector):
    vector.x = 2.0


@program(Basket("old", [1]))
def dataclass_fields(given):
    made = Basket("new", count=2)
    made.items.append(3)
    given.items.append(4)
    given.name += "er"
    given.count += 0.5
    match made:
        case Basket(name, count=2):
            return made, given, name


@program(floats(5), Savings(20.0, 0.25))
def methods_properties_and_bases(amounts, given):
    made = Account.empty()
    for amount in amounts:
        made.pay(amount)
        given.pay(amount)
    return made.balance, list(made), len(given), isinstance(given, Account), type(made) is Account, bool(made)


@program(integers(100, 40))
def linked(keys):
    root = Node(50)
    for key in keys:
        root.insert(int(key))
    return depth(root)


@program([Basket("a"), Basket("b", [5])])
def lists_of_instances(baskets):
    for basket in baskets:
        basket.count += 1
        basket.items.append(basket.count)
    alias = baskets[0]
    baskets.append(Basket("c", [7]))
    return alias is baskets[0], alias is baskets[1], alias in baskets


@program(3)
def protocols(n):
    return [k for k in Countdown(n)], Countdown(n)(2)


@program(types.SimpleNamespace(scale=2, unused=object, best=None), floats(4))
def attributes_come_and_change(state, a):
    for x in a:
        if state.best is None or x > state.best:
            state.best = x
    state.fresh = a * state.scale


@program(Colour.RED, Level.HIGH, "g")
def enumerations(colour, level, code):
    members = [c.other() for c in Colour], Colour(code), Colour["RED"], Level(level - 4), len(Level)
    return members, colour.name, colour.other().value, level.name, level + 1, {colour: 1}, colour == Colour.GREEN, level


@program(2)
def no_such_member(code):
    return Level(code)


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments, parallel=False)


class Field:
    def __init__(self, size):
        self.values = np.zeros(size)


def test_instances_in_parallel_loops():
    def fill(field, rows):
        for i in prange(len(rows)):
            field.values[i] = abs(Vector(rows[i, 0]) + Vector(0.0, rows[i, 1]))

    check_parallel(fill, Field(300), floats(300, 2))


def test_an_instance_that_does_not_escape_needs_no_memory():
    def lengths(rows):
        out = np.zeros(len(rows))
        for i in prange(len(rows)):
            counter = Countdown(3)
            out[i] = abs(2.0 * Vector(rows[i, 0], rows[i, 1])) + next(counter) + counter.left
        return out

    code = check_parallel(lengths, floats(300, 2)).inspect("ptx", floats(300, 2), arch="sm_90")
    assert ".entry" in code


def test_a_global_instance_can_be_changed():
    account = Savings(1.0, 0.5)
    pay = njit(lambda amount: account.pay(amount))
    pay(8.0)
    account.rate = 1.0
    pay(8.0)
    assert list(account) == [1, 7, 21]


def test_a_call_sees_a_method_that_was_replaced():
    class Scale:
        def apply(self, x):
            return 2 * x

    apply, scale = njit(lambda scale: scale.apply(1)), Scale()
    assert apply(scale) == 2
    Scale.apply = lambda self, x: 3 * x
    assert apply(scale) == 3
    scale.apply = lambda x: 4 * x
    assert apply(scale) == 4


def test_a_long_chain_is_freed_without_recursion():
    def chain(n):
        head = Node(0)
        for k in range(n):
            node = Node(k)
            node.left, head = head, node
        return head.key

    assert njit(chain)(300_000) == 299_999


def test_a_missing_attribute_is_named():
    with pytest.raises(TypingError, match="Vector object has no attribute 'z'"):
        njit(lambda vector: vector.z)(Vector(1.0))
