"""The counter-based generator of parallel code.

A stream is a key and a counter, and its n-th word is a hash of the two. Each draw takes one word, and is a pure
function of it: one that needs more bits derives them from that word. So an array of draws is a map over positions,
and no result depends on which thread or device computes it.
"""

import numpy as np

from .intrinsics import Value, allocate, convert, peek, poke

# The increment and the multipliers of SplitMix64.
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


def _mix(bits: Value) -> Value:
    bits = (bits ^ (bits >> 30)) * FIRST_MULTIPLIER
    bits = (bits ^ (bits >> 27)) * SECOND_MULTIPLIER
    return bits ^ (bits >> 31)


def derived(word: Value, n: Value = 1) -> Value:
    """The n-th further word for the draw that `word` began, counting from 1."""
    return _mix(word + convert(n, np.uint64) * GOLDEN)


def word_at(key: Value, counter: Value) -> Value:
    """The key enters twice. After one round alone, all streams would be stretches of a single sequence."""
    return _mix(derived(key, counter + 1) ^ key)


def new_stream(key: Value) -> Value:
    stream = allocate((2,), np.uint64, False)
    poke(stream, (0,), key)
    poke(stream, (1,), 0)
    return stream


def next_word(stream: Value) -> Value:
    counter = peek(stream, (1,))
    poke(stream, (1,), counter + 1)
    return word_at(peek(stream, (0,)), counter)


def unit(word: Value) -> Value:
    """Uniform on [0, 1)."""
    return convert(convert(word >> 11, int), float) * 2.0**-53


def open_unit(word: Value) -> Value:
    """Uniform on (0, 1), for taking logarithms."""
    return convert(convert(word >> 11, int) | 1, float) * 2.0**-53


def up_to(word: Value, highest: Value) -> Value:
    """Uniform from 0 to `highest`, a uint64. Scaling is off by under 2**-32 of each chance, and has no loop."""
    if highest >> 32 == 0:
        count = highest + 1
        return ((word >> 32) * count + ((word & 0xFFFFFFFF) * count >> 32)) >> 32
    mask = highest
    for shift in (1, 2, 4, 8, 16, 32):
        mask |= mask >> shift
    bits, tries = word, 0
    while bits & mask > highest:
        tries += 1
        bits = derived(word, tries)
    return bits & mask
