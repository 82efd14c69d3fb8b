"""The itertools and functools modules."""

from typing import NamedTuple

from .intrinsics import Value, bound, item_at, iterable, kind_of, python_numbers, sequence
from .iterators import NO_DEFAULT, Filtering, builtin_iter, mapped
from .lists import as_index


def itertools_count(start: Value = 0, step: Value = 1) -> Value:
    while True:
        yield start
        start = _sum(start, step)


def _sum(a: Value, b: Value) -> Value:
    python_numbers()
    return a + b


def itertools_repeat(object: Value, times: Value = None) -> Value:
    done = 0
    while times is None or done < times:
        yield object
        done += 1


def itertools_cycle(items: Value, /) -> Value:
    saved = []
    for item in items:
        saved.append(item)
        yield item
    while saved:
        yield from saved


def _one_then_another(first: Value, second: Value) -> Value:
    yield from first
    yield from second


def itertools_chain(*parts: Value) -> Value:
    if len(parts) < 2:
        return builtin_iter(parts[0] if len(parts) else ())
    return _one_then_another(parts[0], itertools_chain(*parts[1:]))


def chained(parts: Value, /) -> Value:
    """Stands for itertools.chain.from_iterable."""
    for part in parts:
        yield from part


def _islice(items: Value, start: Value, stop: Value, step: Value) -> Value:
    position = 0
    while stop is None or position < max(start, stop):
        item = items.__step__()
        if item is None:
            return
        position += 1
        if position > start and (position - 1 - start) % step == 0:
            yield item[0]


def itertools_islice(items: Value, *bounds: Value) -> Value:
    part = slice(*bounds)
    start, step = 0 if part.start is None else as_index(part.start), 1 if part.step is None else as_index(part.step)
    if start < 0 or step < 1 or (part.stop is not None and part.stop < 0):
        raise ValueError("the bounds of islice() must not be negative, and its step must be positive")
    return _islice(builtin_iter(items), start, part.stop, step)


def itertools_accumulate(iterable: Value, func: Value = None, *, initial: Value = None) -> Value:
    started = initial is not None
    if initial is not None:
        total = initial
        yield total
    for item in iterable:
        if started:
            total = _sum(total, item) if func is None else func(total, item)
        else:
            total = item
        started = True
        yield total


def itertools_pairwise(items: Value, /) -> Value:
    started = False
    for item in items:
        if started:
            yield previous, item  # type: ignore[has-type]  # noqa: F821
        previous, started = item, True  # noqa: F841


def itertools_takewhile(predicate: Value, items: Value, /) -> Value:
    for item in items:
        if not predicate(item):
            return
        yield item


def itertools_dropwhile(predicate: Value, items: Value, /) -> Value:
    dropping = True
    for item in items:
        dropping = dropping and bool(predicate(item))
        if not dropping:
            yield item


def itertools_compress(data: Value, selectors: Value) -> Value:
    for item, wanted in zip(data, selectors, strict=False):
        if wanted:
            yield item


def itertools_filterfalse(predicate: Value, items: Value, /) -> Value:
    return Filtering(predicate, builtin_iter(items), False)


def itertools_starmap(function: Value, items: Value, /) -> Value:
    return mapped(function, iterable(items))


def _filled(step: Value, fill: Value) -> Value:
    python_numbers()
    return fill if step is None else step[0]


def _zip_longest(sources: Value, fill: Value) -> Value:
    while True:
        steps = tuple(source.__step__() for source in sources)
        if all(tuple(step is None for step in steps)):
            return
        yield tuple(_filled(step, fill) for step in steps)


def itertools_zip_longest(*iterables: Value, fillvalue: Value = None) -> Value:
    return _zip_longest(tuple(builtin_iter(items) for items in iterables), fillvalue)


def _pool(items: Value) -> Value:
    """The items as they are now."""
    items = sequence(items)
    return items if kind_of(items) in ("range", "tuple", "text") else list(items)


class Product(NamedTuple):
    pools: Value

    def __len__(self) -> Value:
        python_numbers()
        count = 1
        for pool in self.pools:
            count *= len(pool)
        return count

    def __item__(self, k: Value) -> Value:
        items = ()
        for pool in self.pools[::-1]:
            items, k = (item_at(pool, k % max(len(pool), 1)), *items), k // max(len(pool), 1)
        return items

    def __kept__(self) -> Value:
        return builtin_iter(self)


def itertools_product(*iterables: Value, repeat: Value = 1) -> Value:
    return Product(tuple(_pool(items) for items in iterables) * repeat)


def _picked(pool: Value, picks: Value, count: Value) -> Value:
    return tuple(item_at(pool, item_at(picks, k)) for k in tuple(range(count)))


def _combinations(pool: Value, count: Value, gap: Value) -> Value:
    """Each pick lies at least `gap` after the one before."""
    picks = [k * gap for k in range(count)]
    if count > 0 and len(pool) <= (count - 1) * gap:
        return
    while True:
        yield _picked(pool, picks, count)
        k = count - 1
        while k >= 0 and picks[k] == len(pool) - 1 - (count - 1 - k) * gap:
            k -= 1
        if k < 0:
            return
        picks[k] += 1
        for later in range(k + 1, count):
            picks[later] = picks[later - 1] + gap


def _checked_count(r: Value) -> Value:
    if r < 0:
        raise ValueError("r must be non-negative")
    return as_index(r)


def itertools_combinations(iterable: Value, r: Value) -> Value:
    return _combinations(_pool(iterable), _checked_count(r), 1)


def itertools_combinations_with_replacement(iterable: Value, r: Value) -> Value:
    return _combinations(_pool(iterable), _checked_count(r), 0)


def _permutations(pool: Value, count: Value) -> Value:
    """The next order in the lexical one, once the picks that are not shown have been put in their last."""
    picks = list(range(len(pool)))
    while count <= len(pool):
        yield _picked(pool, picks, count)
        picks[count:] = picks[count:][::-1]
        k = len(picks) - 2
        while k >= 0 and picks[k] > picks[k + 1]:
            k -= 1
        if k < 0:
            return
        other = len(picks) - 1
        while picks[other] < picks[k]:
            other -= 1
        picks[k], picks[other] = picks[other], picks[k]
        picks[k + 1 :] = picks[k + 1 :][::-1]


def itertools_permutations(iterable: Value, r: Value = None) -> Value:
    return _permutations(_pool(iterable), len(iterable) if r is None else _checked_count(r))


def functools_reduce(function: Value, items: Value, initial: Value = NO_DEFAULT, /) -> Value:
    python_numbers()
    if initial is NO_DEFAULT:
        items = builtin_iter(items)
        first = items.__step__()
        if first is None:
            raise TypeError("reduce() of empty iterable with no initial value")
        initial = first[0]
    for item in items:
        initial = function(initial, item)
    return initial


def functools_partial(function: Value, /, *arguments: Value) -> Value:
    for argument in arguments:
        function = bound(function, argument)
    return function
