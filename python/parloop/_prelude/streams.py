"""The counter-based generator under np.random and the random module.

A stream is a key and a counter, and its n-th word is a hash of the two. Each draw takes one word, and is a pure
function of it: one that needs more bits derives them from that word. So an array of draws is a map over positions,
and no result depends on which thread or device computes it.
"""

import os

import numpy as np

from .intrinsics import (
    OnHost,
    Value,
    allocate,
    broadcast_shapes,
    convert,
    foreign,
    kind_of,
    peek,
    poke,
    present,
    random_state,
    reject,
    tabulate,
)
from .operators import kind
from .ufunc_rules import stretched_peek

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


def next_word() -> Value:
    state = random_state()
    counter = peek(state, (1,))
    poke(state, (1,), counter + 1)
    return word_at(peek(state, (0,)), counter)


def _start(state: Value, key: Value) -> None:
    poke(state, (0,), key)
    poke(state, (1,), 0)


def fork_stream() -> Value:
    """The front end calls this before a prange that draws."""
    return next_word()


def iteration_stream(base: Value, index: Value) -> Value:
    """The front end calls this at the top of each iteration of such a loop."""
    for position in index if kind_of(index) == "tuple" else (index,):
        base = word_at(base, position)
    state = allocate((2,), np.uint64, False)
    _start(state, base)
    return state


@OnHost
def _entropy(word: Value) -> int:
    word[0] = int.from_bytes(os.urandom(8))
    return 0


def reseed(seed: Value) -> None:
    if seed is None:
        word = allocate((1,), np.uint64, True)
        foreign(_entropy, word)
        _start(random_state(), word[0])
    elif kind_of(present(seed)) != "scalar" or kind(seed) in ("f", "c"):
        reject("a seed must be an integer or None, not ", seed)
    else:
        _start(random_state(), derived(convert(seed, np.uint64), 2))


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


def below(word: Value, count: Value) -> Value:
    return convert(up_to(word, convert(count - 1, np.uint64)), int)


def draw(sample: Value, size: Value, *parameters: Value) -> Value:
    """`sample(word, *parameters)`, once or for each element of an array. Parameters are numbers or arrays."""
    arrays = tuple(k for k in range(len(parameters)) if kind_of(parameters[k]) == "array")
    common = broadcast_shapes(*(parameters[k].shape for k in arrays))
    if size is None and len(common) == 0:
        return sample(next_word(), *(stretched_peek(x, ()) for x in parameters))
    shape = common if size is None else (size,) if kind_of(size) == "scalar" else tuple(size)
    if len(common) and broadcast_shapes(common, shape) != shape:
        raise ValueError("shape mismatch: the parameters cannot be broadcast to the size")
    base = next_word()

    def element(index: Value) -> Value:
        position = 0
        for axis in range(len(shape)):
            position = position * shape[axis] + index[axis]
        return sample(word_at(base, position), *(stretched_peek(x, index) for x in parameters))

    return tabulate(shape, element)
