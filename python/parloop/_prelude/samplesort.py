"""Sorts large arrays on all threads.

Each element goes to one of many buckets, between splitters that are taken from a sample. NumPy then sorts the buckets
side by side. Elements keep their order on the way, and equal ones share a bucket, so a stable sort stays stable.

These functions are compiled by themselves at the first large sort, so a function that sorts pays nothing for them.
"""

import functools
from collections.abc import Callable

import numpy as np

from .._runtime.threads import prange
from .intrinsics import OnHost, Value, allocate, convert, foreign, peek, poke, tabulate
from .sorting import precedes

LEVELS = 7  # of the search for an element's bucket
BUCKETS = 1 << LEVELS
SAMPLES_PER_BUCKET = 16
BLOCKS = 64  # parts of the input, or groups of rows, for the threads to claim
FEW_ROWS = 8  # too few to share out, so each is sorted on all threads


@OnHost
def _sort(keys: Value) -> None:
    keys.sort()


@OnHost
def _sort_positions(keys: Value, positions: Value, stable: Value) -> None:
    positions[...] = positions[keys.argsort(stable=bool(stable))]


@OnHost
def _argsort(keys: Value, order: Value, stable: Value) -> None:
    order[...] = keys.argsort(stable=bool(stable))


def _buckets_of(keys: Value, splitters: Value) -> Value:
    def bucket(index: Value) -> Value:
        key, below = peek(keys, index), 0
        for level in range(LEVELS):
            step = BUCKETS >> level + 1
            below += step * int(precedes(peek(splitters, (below + step - 1,)), key))
        return convert(below, np.uint8)

    return tabulate(keys.shape, bucket)


def _deal(keys: Value, splitters: Value, dealt: Value, positions: Value) -> Value:
    """Copies the keys, and their positions, to their buckets. Returns where each bucket starts, and the last ends."""
    n, buckets = keys.size, _buckets_of(keys, splitters)
    places, starts = allocate((BLOCKS, BUCKETS), np.int64, True), allocate((BUCKETS + 1,), np.int64, True)
    for block in prange(BLOCKS):
        for k in range(n * block // BLOCKS, n * (block + 1) // BLOCKS):
            cell = (block, int(peek(buckets, (k,))))
            poke(places, cell, peek(places, cell) + 1)
    total = np.int64(0)
    for bucket, block in np.ndindex(BUCKETS, BLOCKS):
        count = peek(places, (block, bucket))
        poke(places, (block, bucket), total)
        total += count
        poke(starts, (bucket + 1,), total)
    for block in prange(BLOCKS):
        for k in range(n * block // BLOCKS, n * (block + 1) // BLOCKS):
            cell = (block, int(peek(buckets, (k,))))
            place = peek(places, cell)
            poke(places, cell, place + 1)
            poke(dealt, (place,), peek(keys, (k,)))
            if positions is not None:
                poke(positions, (place,), k)
    return starts


def _sort_vector(keys: Value, splitters: Value, order: Value, stable: Value) -> None:
    dealt = allocate(keys.shape, keys.dtype, False)
    starts = _deal(keys, splitters, dealt, order)
    for bucket in prange(BUCKETS):
        part = slice(peek(starts, (bucket,)), peek(starts, (bucket + 1,)))
        if order is None:
            foreign(_sort, dealt[part])
            for k in range(part.start, part.stop):
                poke(keys, (k,), peek(dealt, (k,)))
        else:
            foreign(_sort_positions, dealt[part], order[part], stable)


def _sort_rows(keys: Value, order: Value, stable: Value) -> None:
    for block in prange(BLOCKS):
        rows = slice(len(keys) * block // BLOCKS, len(keys) * (block + 1) // BLOCKS)
        if order is None:
            foreign(_sort, keys[rows])
        else:
            foreign(_argsort, keys[rows], order[rows], stable)


@functools.cache
def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    from .._compiler.decorators import njit

    return njit(parallel=True, target="cpu")(function)


def sort(keys: Value, order: Value = None, stable: Value = None) -> None:
    """Sorts along the last axis: in place, or else by filling `order` with positions. Python runs this."""
    if keys.ndim > 1 and len(keys) < FEW_ROWS:
        for k, row in enumerate(keys):
            sort(row, None if order is None else order[k], stable)
        return
    if keys.ndim > 1:
        _compiled(_sort_rows)(keys, order, stable)
        return
    # Steps of the golden ratio, unlike even ones, do not fall into step with a pattern in the data.
    places = np.arange(BUCKETS * SAMPLES_PER_BUCKET) * (5**0.5 - 1) / 2 % 1 * keys.size
    splitters = np.sort(keys[places.astype(np.int64)])[SAMPLES_PER_BUCKET::SAMPLES_PER_BUCKET].copy()
    _compiled(_sort_vector)(keys, splitters, order, stable)
