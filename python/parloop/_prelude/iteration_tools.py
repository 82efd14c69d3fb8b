"""The itertools and functools modules."""

from typing import NamedTuple

from .intrinsics import (
    Value,
    cell_get,
    cell_set,
    is_constant,
    item_at,
    iterable,
    kind_of,
    new_cell,
    prelude,
    python_numbers,
    sequence,
)
from .iterators import NO_DEFAULT, Filtering, Iterator, builtin_iter, mapped
from .lists import as_index
from .operators import is_same_item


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


def _long_product(pools: Value) -> Value:
    picks = [0] * len(pools)
    k = 0 if all([len(pool) for pool in pools]) else -1
    while k >= 0:
        yield prelude.LongTuple([pools[n][picks[n]] for n in range(len(pools))])
        k = len(pools) - 1
        while k >= 0 and picks[k] == len(pools[k]) - 1:
            picks[k] = 0
            k -= 1
        if k >= 0:
            picks[k] += 1


def starred_itertools_product(*iterables: Value, repeat: Value = 1) -> Value:
    pools = [list(items) for items in iterables[:-1]] + [list(items) for items in iterables[-1]]
    return _long_product(pools * _checked_count(repeat))


def starred_itertools_chain(parts: Value, /) -> Value:
    return chained(list(parts))


def itertools_product(*iterables: Value, repeat: Value = 1) -> Value:
    if not is_constant(repeat):
        return starred_itertools_product(*iterables, (), repeat=repeat)
    return Product(tuple(_pool(items) for items in iterables) * repeat)


def _picked(pool: Value, picks: Value, count: Value) -> Value:
    if not is_constant(count):
        return prelude.LongTuple([item_at(pool, item_at(picks, k)) for k in range(count)])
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
    pool = _pool(iterable)
    return _permutations(pool, len(pool) if r is None else _checked_count(r))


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


class Groups(Iterator):
    source: Value
    key: Value
    current: Value  # the key and the item that were read last, unless a group has taken them
    target: Value  # the latest group's key, in a tuple
    number: Value  # of that group

    def _fill(self) -> Value:
        if cell_get(self.current) is None:
            step = self.source.__step__()
            if step is None:
                return False
            cell_set(self.current, (step[0] if self.key is None else self.key(step[0]), step[0]))
        return True

    def __step__(self) -> Value:
        cell_set(self.number, cell_get(self.number) + 1)
        while self._fill():
            key, target = cell_get(self.current)[0], cell_get(self.target)
            if target is None or not is_same_item(target[0], key):
                cell_set(self.target, (key,))
                return ((key, Group(self, key, cell_get(self.number))),)
            cell_set(self.current, None)
        return None


class Group(Iterator):
    groups: Value
    key: Value
    number: Value

    def __step__(self) -> Value:
        if self.number != cell_get(self.groups.number) or not self.groups._fill():
            return None
        key, item = cell_get(self.groups.current)
        if not is_same_item(self.key, key):
            return None
        cell_set(self.groups.current, None)
        return (item,)


def itertools_groupby(iterable: Value, key: Value = None) -> Value:
    return Groups(builtin_iter(iterable), key, new_cell(None), new_cell(None), new_cell(0))


def _branch(source: Value, seen: Value) -> Value:
    position = 0
    while True:
        if position == len(seen):
            step = source.__step__()
            if step is None:
                return
            seen.append(step[0])
        yield seen[position]
        position += 1


def itertools_tee(items: Value, n: Value = 2, /) -> Value:
    source, seen = builtin_iter(items), []  # type: ignore[var-annotated]
    return tuple(_branch(source, seen) for _ in tuple(range(n)))


def _merged(first: Value, second: Value, key: Value, reverse: Value) -> Value:
    a, b = first.__step__(), second.__step__()
    while a is not None or b is not None:
        if a is None or (b is not None and _overtakes(b[0], a[0], key, reverse)):
            yield b[0]
            b = second.__step__()
        else:
            yield a[0]
            a = first.__step__()


def _overtakes(x: Value, y: Value, key: Value, reverse: Value) -> Value:
    x, y = (x, y) if key is None else (key(x), key(y))
    return bool(y < x if reverse else x < y)


def heapq_merge(*parts: Value, key: Value = None, reverse: Value = False) -> Value:
    if len(parts) < 2:
        return itertools_chain(*parts)
    return _merged(builtin_iter(parts[0]), heapq_merge(*parts[1:], key=key, reverse=reverse), key, reverse)
