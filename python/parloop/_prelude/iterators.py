"""Iterators, and the builtins that make them.

A loop takes its items from a *sequence*, which has a length and gives the item at any position, or from an *iterator*,
which has `__step__`. `enumerate`, `zip`, `map` and `reversed` of sequences are sequences, so their loops are counted
ones. Such a value becomes an iterator when it gets a name (`__kept__`), since it can then be used a second time.
"""

from typing import NamedTuple

from .intrinsics import (
    Value,
    cell_get,
    cell_set,
    is_struct,
    item_at,
    iterable,
    kind_of,
    new_cell,
    present,
    python_numbers,
    reject,
)
from .structs import Struct, has

NO_DEFAULT = object()
EXHAUSTED = 1 << 62


class Iterator(Struct):
    _title = "iterator"
    is_choosable = True

    def __iter__(self) -> Value:
        return self

    def __next__(self) -> Value:
        return builtin_next(self)


class Counting(Iterator):
    source: Value
    position: Value

    def __step__(self) -> Value:
        k = cell_get(self.position)
        if k >= len(self.source):
            cell_set(self.position, EXHAUSTED)
            return None
        cell_set(self.position, k + 1)
        return (item_at(self.source, k),)


class Advancing(Iterator):
    """Over an instance that has `__next__`."""

    source: Value

    def __step__(self) -> Value:
        try:
            return (self.source.__next__(),)
        except StopIteration:
            return None


class Indexing(Iterator):
    """Over an instance that has only `__getitem__`."""

    source: Value
    position: Value

    def __step__(self) -> Value:
        k = cell_get(self.position)
        cell_set(self.position, k + 1)
        try:
            return (self.source[k],)
        except IndexError:
            return None


class Generator(Iterator):
    """`body` runs up to the next yield: see _compiler/generators.py."""

    _title = "generator"
    body: Value
    variables: Value

    def __step__(self) -> Value:
        return self.body(None, *self.variables)

    def _step_with(self, value: Value) -> Value:
        if value is not None and cell_get(self.variables[-1]) == 1:
            raise TypeError("can't send non-None value to a just-started generator")
        return self.body(value, *self.variables)

    def send(self, value: Value) -> Value:
        step = self._step_with(value)
        return _stop(self) if step is None else step[0]

    def close(self) -> None:
        cell_set(self.variables[-1], 0)


class GeneratorWithResult(Generator):
    def _result(self) -> Value:
        """It is given only once."""
        result = cell_get(self.variables[-2])
        cell_set(self.variables[-2], None)
        return result


def result_of(iterator: Value) -> Value:
    return iterator._result() if has(iterator, "_result") else None


def _stop(iterator: Value) -> Value:
    result = result_of(iterator)
    if result is None:
        raise StopIteration
    raise StopIteration(present(result))


def item_of_step(step: Value) -> Value:
    if step is None:  # for an iterator that is not yet known to give anything
        raise RuntimeError("the iterator has ended")
    return step[0]


def step_with(iterator: Value, sent: Value) -> Value:
    """For `yield from`."""
    if has(iterator, "_step_with"):
        return iterator._step_with(sent)
    if sent is not None:
        raise AttributeError("this iterator has no attribute 'send'")
    return iterator.__step__()


class Alternating(Iterator):
    """Over a choice among iterators."""

    source: Value

    def __step__(self) -> Value:
        return self.source.__step__()

    def _step_with(self, value: Value) -> Value:
        return step_with(self.source, value)

    def _result(self) -> Value:
        return result_of(self.source)


class NoItems(Iterator):
    def __step__(self) -> Value:
        return None


def _iterator_of_alternative(x: Value) -> Value:
    return NoItems() if kind_of(x) == "tuple" and len(x) == 0 else builtin_iter(x)


def iterator_of_choice(x: Value) -> Value:
    return Alternating(_iterator_of_alternative(x))


def iterator_of(x: Value) -> Value:
    """What a loop runs over, for a struct that is no sequence."""
    if has(x, "__step__"):
        return x
    if has(x, "__iter__"):
        inner = x.__iter__()
        return Advancing(inner) if has(inner, "__next__") and not has(inner, "__step__") else iterable(inner)
    return Indexing(x, new_cell(0)) if has(x, "__getitem__") else reject(x, " cannot be looped over")


def steps(x: Value) -> Value:
    return has(x, "__step__")


def _until(function: Value, sentinel: Value) -> Value:
    while (item := function()) != sentinel:
        yield item


def builtin_iter(items: Value, sentinel: Value = NO_DEFAULT, /) -> Value:
    if sentinel is not NO_DEFAULT:
        return _until(items, sentinel)
    source = iterable(items)
    if steps(source):
        return source
    len(source)  # refuses what is no sequence
    return Counting(source, new_cell(0))


def builtin_next(iterator: Value, default: Value = NO_DEFAULT, /) -> Value:
    python_numbers()
    iterator = present(iterator)
    if has(iterator, "__kept__"):
        iterator = iterator.__kept__()
    if not has(iterator, "__next__"):
        reject(iterator, " is not an iterator: call iter() on it first")
    step = (iterator if steps(iterator) else Advancing(iterator)).__step__()
    if step is not None:
        return step[0]
    if default is NO_DEFAULT:
        _stop(iterator)
    return default


class Enumerated(NamedTuple):
    source: Value
    start: Value

    def __len__(self) -> int:
        return len(self.source)

    def __item__(self, k: Value) -> Value:
        python_numbers()
        return self.start + k, item_at(self.source, k)

    def __kept__(self) -> Value:
        return builtin_iter(self)


class Enumerating(Iterator):
    source: Value
    number: Value

    def __step__(self) -> Value:
        python_numbers()
        step = self.source.__step__()
        if step is None:
            return None
        k = cell_get(self.number)
        cell_set(self.number, k + 1)
        return ((k, step[0]),)


def builtin_enumerate(iterable: Value, start: Value = 0) -> Value:
    source = _source(iterable)
    return Enumerating(source, new_cell(int(start))) if steps(source) else Enumerated(source, start)


def _source(x: Value) -> Value:
    return iterable(x)


class Zipped(NamedTuple):
    sources: Value

    def __len__(self) -> int:
        return min(tuple(len(source) for source in self.sources), default=0)

    def __item__(self, k: Value) -> Value:
        return tuple(item_at(source, k) for source in self.sources)

    def __kept__(self) -> Value:
        return builtin_iter(self)


class Zipping(Iterator):
    sources: Value
    strict: Value

    def _from(self, k: Value, items: Value) -> Value:
        if k == len(self.sources):
            return (items,)
        step = self.sources[k].__step__()
        if step is not None:
            return self._from(k + 1, (*items, step[0]))
        for other in self.sources[1:]:
            if self.strict and (k > 0 or other.__step__() is not None):
                raise ValueError("zip() arguments have different lengths")
        return None

    def __step__(self) -> Value:
        return self._from(0, ())


def builtin_zip(*iterables: Value, strict: Value = False) -> Value:
    sources = tuple(iterable(x) for x in iterables)
    if len(tuple(0 for source in sources if steps(source))):
        return Zipping(tuple(builtin_iter(source) for source in sources), strict)
    for other in sources:
        if strict and len(other) != len(sources[0]):
            raise ValueError("zip() arguments have different lengths")
    return Zipped(sources)


class Mapped(NamedTuple):
    function: Value
    source: Value

    def __len__(self) -> int:
        return len(self.source)

    def __item__(self, k: Value) -> Value:
        return self.function(*item_at(self.source, k))

    def __kept__(self) -> Value:
        return builtin_iter(self)


class Mapping(Iterator):
    function: Value
    source: Value

    def __step__(self) -> Value:
        step = self.source.__step__()
        return None if step is None else (self.function(*step[0]),)


def mapped(function: Value, arguments: Value) -> Value:
    return Mapping(function, arguments) if steps(arguments) else Mapped(function, arguments)


def builtin_map(function: Value, *iterables: Value) -> Value:
    return mapped(function, builtin_zip(*iterables))


class Filtering(Iterator):
    function: Value
    source: Value
    wanted: Value

    def __step__(self) -> Value:
        for item in self.source:
            if bool(item if self.function is None else self.function(item)) == self.wanted:
                return (item,)
        return None


def builtin_filter(function: Value, iterable: Value, /) -> Value:
    return Filtering(function, builtin_iter(iterable), True)


class Reversed(NamedTuple):
    source: Value
    last: Value

    def __len__(self) -> int:
        return int(self.last + 1)

    def __item__(self, k: Value) -> Value:
        if kind_of(self.source) == "list" and self.last - k >= len(self.source):
            raise RuntimeError("the list became shorter than the position of reversed() in it")
        return item_at(self.source, self.last - k) if not is_struct(self.source) else self.source[self.last - k]

    def __kept__(self) -> Value:
        return builtin_iter(self)


def builtin_reversed(sequence: Value) -> Value:
    if has(sequence, "__reversed__"):
        return sequence.__reversed__()
    source = sequence if is_struct(sequence) else iterable(sequence)
    return Reversed(source, len(source) - 1)
