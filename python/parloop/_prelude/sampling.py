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
# Up to this length, all the elements share the cache anyway.
CACHED_LENGTH = 1 << 21
# The counters of so few buckets are kept this far apart, as a device updates neighbouring ones in turn.
COARSE_SPREAD = 8
# Counting takes a bucket's size squared. By chance, a bucket is this large with odds of less than 1 in 10 ** 20.
LARGEST_BUCKET = 80 * SPACING


def _sampled_position(k: Value) -> Value:
    """Somewhere in the k-th stretch, and in no rhythm that the data might share."""
    mixed = np.uint32(k) * np.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA6B)
    return (k << SPACING_BITS) + int(mixed >> np.uint32(32 - SPACING_BITS))


def samples_of(keys: Value) -> Value:
    return tabulate((len(keys) >> SPACING_BITS,), lambda k: peek(keys, (_sampled_position(k[0]),)))


def _tag(position: Value, bucket: Value) -> Value:
    return (np.int64(position) << 32) | np.int64(bucket)


def _position_in(tag: Value) -> Value:
    return np.int32(tag >> 32)


def _bucket_in(tag: Value) -> Value:
    return int(np.int32(tag))


def _goes_first(items: Value, k: Value, key: Value, tag: Value) -> Value:
    """Items are an array of keys and one of tags. A tag holds an element's first position, and its bucket so far."""
    other = peek(items[0], (int(k),))
    if other == key:
        return _position_in(peek(items[1], (int(k),))) < _position_in(tag)
    return other < key


def _bucket(borders: Value, stride: Value, key: Value, tag: Value) -> Value:
    """The element's bucket, which is one of the `stride` into which its bucket so far is cut."""
    first = _bucket_in(tag) * stride
    low, high = np.uint32(first), np.uint32(min(first + stride - 1, len(borders[0])))
    while low < high:
        middle = (low + high) >> np.uint32(1)
        beyond = _goes_first(borders, middle, key, tag)
        low, high = choose(beyond, middle + np.uint32(1), low), choose(beyond, high, middle)
    return int(low)


def _deal(items: Value, borders: Value, stride: Value, spread: Value) -> Value:
    """The items bucket by bucket, and at every `spread` places, where a bucket starts or the last ends."""
    keys, tags = items
    buckets, turns = allocate(keys.shape, np.int32, False), allocate(keys.shape, np.int32, False)
    sizes = allocate(((len(borders[0]) + 2) * spread,), np.int32, True)
    for i in prange(len(keys)):
        bucket = _bucket(borders, stride, peek(keys, (i,)), peek(tags, (i,)))
        poke(buckets, (i,), bucket)
        poke(turns, (i,), take_number(sizes, bucket * spread + 1))
    starts = np.cumsum(sizes, dtype=np.int32)
    new_keys, new_tags = allocate(keys.shape, keys.dtype, False), allocate(keys.shape, np.int64, False)
    for i in prange(len(keys)):
        bucket = int(peek(buckets, (i,)))
        place = int(peek(starts, (bucket * spread,)) + peek(turns, (i,)))
        poke(new_keys, (place,), peek(keys, (i,)))
        poke(new_tags, (place,), _tag(_position_in(peek(tags, (i,))), bucket))
    return (new_keys, new_tags), starts


def _borders(samples: Value, order: Value) -> Value:
    keys = tabulate(order.shape, lambda k: peek(samples, (int(peek(order, k)),)))
    return keys.copy(), tabulate(order.shape, lambda k: _tag(_sampled_position(int(peek(order, k))), 0)).copy()


def order_by_samples(keys: Value, samples: Value, sample_order: Value, order: Value) -> bool:
    """Fills in the order that sorts the keys, unless the samples are so unlucky that it would take too long."""
    given = keys, tabulate(keys.shape, lambda i: _tag(i[0], 0))
    borders = _borders(samples, sample_order)
    if len(keys) <= CACHED_LENGTH:
        items, starts = _deal(given, borders, len(samples) + 1, 1)
    else:
        stride = len(samples) // COARSE_BUCKETS + 1
        coarse_borders = _borders(samples, sample_order[stride - 1 :: stride])
        items, _ = _deal(given, coarse_borders, COARSE_BUCKETS + 1, COARSE_SPREAD)
        items, starts = _deal(items, borders, stride, 1)
    if (starts[1:] - starts[:-1]).max() > LARGEST_BUCKET:
        return False
    for i in prange(len(keys)):
        key, tag = peek(items[0], (i,)), peek(items[1], (i,))
        k = place = peek(starts, (_bucket_in(tag),))
        end = peek(starts, (_bucket_in(tag) + 1,))
        while k < end:
            place += np.int32(_goes_first(items, k, key, tag))
            k += np.int32(1)
        poke(order, (int(place),), _position_in(tag))
    return True
