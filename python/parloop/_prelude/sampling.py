"""A stable sort of one long lane for devices, which moves each element only three times.

One key in every few is a sample. Once sorted, the samples are the borders of buckets, and each element is dealt to its
bucket, where it finds its place by counting. Equal keys are told apart by their positions, so they do not crowd into
one bucket, and the order in which a bucket is filled does not matter.
"""

import numpy as np

from .._runtime.threads import prange
from .intrinsics import Value, allocate, choose, peek, poke, tabulate, take_number

SPACING_BITS = 4
SPACING = 1 << SPACING_BITS
# Elements are first dealt among this many buckets, so that those which are then dealt together share the cache.
COARSE_BUCKETS = 4096
# Counting takes a bucket's size squared. By chance, a bucket is this large with odds of less than 1 in 10 ** 20.
LARGEST_BUCKET = 80 * SPACING


def _sampled_position(k: Value) -> Value:
    """Somewhere in the k-th stretch, and in no rhythm that the data might share."""
    mixed = np.uint32(k) * np.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B)
    return (k << SPACING_BITS) + int(mixed >> np.uint32(32 - SPACING_BITS))


def samples_of(keys: Value) -> Value:
    return tabulate((len(keys) >> SPACING_BITS,), lambda k: peek(keys, (_sampled_position(k[0]),)))


def _goes_first(items: Value, k: Value, key: Value, position: Value) -> Value:
    """Items are an array of keys and one of their first positions."""
    other = peek(items[0], (int(k),))
    if other == key:
        return peek(items[1], (int(k),)) < position
    return other < key


def _bucket(borders: Value, key: Value, position: Value) -> Value:
    low, high = np.uint32(0), np.uint32(len(borders[0]))
    while low < high:
        middle = (low + high) >> np.uint32(1)
        beyond = _goes_first(borders, middle, key, position)
        low, high = choose(beyond, middle + np.uint32(1), low), choose(beyond, high, middle)
    return int(low)


def _deal(items: Value, borders: Value) -> Value:
    """The items bucket by bucket, and where each bucket starts and the last ends."""
    keys, positions = items
    buckets, turns = allocate(keys.shape, np.int32, False), allocate(keys.shape, np.int32, False)
    sizes = allocate((len(borders[0]) + 2,), np.int32, True)
    for i in prange(len(keys)):
        bucket = _bucket(borders, peek(keys, (i,)), peek(positions, (i,)))
        poke(buckets, (i,), bucket)
        poke(turns, (i,), take_number(sizes, bucket + 1))
    starts = np.cumsum(sizes, dtype=np.int32)
    new_keys, new_positions = allocate(keys.shape, keys.dtype, False), allocate(keys.shape, np.int32, False)
    for i in prange(len(keys)):
        place = int(peek(starts, (int(peek(buckets, (i,))),)) + peek(turns, (i,)))
        poke(new_keys, (place,), peek(keys, (i,)))
        poke(new_positions, (place,), peek(positions, (i,)))
    return (new_keys, new_positions), starts


def _borders(samples: Value, order: Value) -> Value:
    keys = tabulate(order.shape, lambda k: peek(samples, (int(peek(order, k)),)))
    return keys.copy(), tabulate(order.shape, lambda k: np.int32(_sampled_position(int(peek(order, k))))).copy()


def order_by_samples(keys: Value, samples: Value, sample_order: Value, order: Value) -> bool:
    """Fills in the order that sorts the keys, unless the samples are so unlucky that it would take too long."""
    items = keys, tabulate(keys.shape, lambda i: np.int32(i[0]))
    items, _ = _deal(items, _borders(samples, sample_order[:: len(samples) // COARSE_BUCKETS + 1]))
    borders = _borders(samples, sample_order)
    items, starts = _deal(items, borders)
    if (starts[1:] - starts[:-1]).max() > LARGEST_BUCKET:
        return False
    for i in prange(len(keys)):
        key, position = peek(items[0], (i,)), peek(items[1], (i,))
        bucket = _bucket(borders, key, position)
        k = place = peek(starts, (bucket,))
        end = peek(starts, (bucket + 1,))
        while k < end:
            place += np.int32(_goes_first(items, k, key, position))
            k += np.int32(1)
        poke(order, (int(place),), position)
    return True
