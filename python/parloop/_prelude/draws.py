"""Draws from whichever source of random numbers serves at a place in the code.

There are three kinds of source:
- A generator of the host: NumPy's, Python's, or one like Numba's. It serves outside parallel loops.
- A stream (see streams.py). An iteration of a parallel loop has one, and so has an array under parallel=True.
- A generator in a buffer. An iteration has one in place of a stream if the loop's body sets a seed.

Generators are drawn from in order, by the samplers in python/extension/random.
"""

import os
from typing import NamedTuple

import numpy as np

from .. import _engine
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    asks_parallel,
    broadcast_shapes,
    convert,
    follows_numba,
    foreign,
    kind_of,
    poke,
    present,
    random_source,
    reject,
    sample,
    tabulate,
)
from .operators import kind
from .streams import derived, new_stream, next_word, word_at
from .ufunc_rules import stretched_peek

NUMPY, PYTHON = 0, 1
GENERATOR_BYTES = _engine.generator_bytes
START, SEED, SEED_BY_ARRAY, WORD, DROP_LEFTOVER = map(
    _engine.samplers.index, ("start", "seed", "seed_by_array", "word", "drop_leftover")
)


class Law(NamedTuple):
    """A distribution, with a way to draw from it for each kind of source."""

    module: int
    from_word: Value
    sampler: int
    numbas_sampler: int
    result: type
    numba_threads_it: bool  # Numba gives up the seeded sequence for an array of these under parallel=True


def law(
    module: int, from_word: Value, sampler: str, numbas: str = "", result: type = float, numba_threads_it: bool = False
) -> Law:
    numbers = (_engine.samplers.index(name) for name in (sampler, numbas or sampler))
    return Law(module, from_word, next(numbers), next(numbers), result, numba_threads_it)


def _source(module: Value, seeding: Value = False) -> Value:
    """A stream, a generator's buffer, or the number of one of the host's generators."""
    own = random_source(module, seeding)
    return module + 2 * follows_numba() if own is None else own


def _is_stream(source: Value) -> Value:
    return kind_of(source) == "array" and source.dtype == np.uint64


def _key(module: Value) -> Value:
    """For new streams. The two modules get different keys even where their generators have the same state."""
    source = _source(module)
    return next_word(source) if _is_stream(source) else derived(sample(source, WORD, np.uint64), module + 1)


def loop_keys(for_numpy: Value, for_python: Value) -> Value:
    """The front end calls this before a prange that draws."""
    return _key(NUMPY) if for_numpy else None, _key(PYTHON) if for_python else None


def _iteration_source(key: Value, seeded: Value, index: Value) -> Value:
    if key is None:
        return None
    for position in index if kind_of(index) == "tuple" else (index,):
        key = word_at(key, position)
    if not seeded:
        return new_stream(key)
    generator = allocate((GENERATOR_BYTES,), np.uint8, False)
    sample(generator, START, int, key)
    return generator


def iteration_sources(keys: Value, seeded: Value, index: Value) -> Value:
    """The front end calls this at the top of each iteration of such a loop."""
    return tuple(_iteration_source(keys[module], seeded[module], index) for module in (NUMPY, PYTHON))


def drop_leftover(module: Value) -> None:
    """Narrow integers share the words of a generator, but only within one call of randint."""
    source = _source(module)
    if not _is_stream(source):
        sample(source, DROP_LEFTOVER, int)


def _one(law: Value, source: Value, parameters: Value) -> Value:
    if _is_stream(source):
        return convert(law.from_word(next_word(source), *parameters), law.result)
    return sample(source, law.numbas_sampler if follows_numba() else law.sampler, law.result, *parameters)


def draw_one(law: Value, *parameters: Value) -> Value:
    """The parameters are 64-bit numbers of the kinds that the sampler reads."""
    return _one(law, _source(law.module), parameters)


def _from_stream(law: Value, shape: Value, element: Value) -> Value:
    key = _key(law.module)

    def at(index: Value) -> Value:
        position = 0
        for axis in range(len(shape)):
            position = position * shape[axis] + index[axis]
        return element(index, lambda *values: convert(law.from_word(word_at(key, position), *values), law.result))

    return tabulate(shape, at)


def _in_order(law: Value, shape: Value, dtype: Value, element: Value) -> Value:
    draws = allocate(shape, dtype, False)
    for index in np.ndindex(draws.shape):
        poke(draws, index, element(index, lambda *values: draw_one(law, *values)))
    return draws


def draw(law: Value, size: Value, dtype: Value, use: Value, *parameters: Value) -> Value:
    """`use(sampler, *parameters)` as `dtype`, once or for each element of an array. Parameters may be arrays."""

    def element(index: Value, sampler: Value) -> Value:
        return convert(use(sampler, *(stretched_peek(x, index) for x in parameters)), dtype)

    arrays = tuple(k for k in range(len(parameters)) if kind_of(parameters[k]) == "array")
    common = broadcast_shapes(*(parameters[k].shape for k in arrays))
    if size is None and len(common) == 0:
        return element((), lambda *values: draw_one(law, *values))
    shape = common if size is None else (size,) if kind_of(size) == "scalar" else tuple(size)
    if broadcast_shapes(common, shape) != shape:
        raise ValueError("shape mismatch: the parameters cannot be broadcast to the size")
    source = _source(law.module)
    threaded = asks_parallel() and (law.numba_threads_it or not follows_numba())
    if _is_stream(source) or (threaded and kind_of(source) == "scalar"):
        return _from_stream(law, shape, element)
    return _in_order(law, shape, dtype, element)


def is_seeded_by_host(module: Value) -> Value:
    """NumPy and Python seed their own generators, from anything that they accept."""
    return random_source(module, True) is None and not follows_numba()


@OnHost
def _entropy(word: Value) -> int:
    word[0] = int.from_bytes(os.urandom(8))
    return 0


def reseed(module: Value, seed: Value) -> None:
    source = _source(module, True)
    if _is_stream(source):  # the loop is about to be translated again, with a generator in its place
        return
    if seed is None:
        word = allocate((1,), np.uint64, True)
        foreign(_entropy, word)
        sample(source, SEED_BY_ARRAY, int, word[0])
    elif kind_of(present(seed)) != "scalar" or kind(seed) in ("f", "c"):
        reject("here a seed must be an integer or None, not ", seed)
    elif module == PYTHON and not follows_numba():
        sample(source, SEED_BY_ARRAY, int, abs(convert(seed, np.int64)))
    else:
        sample(source, SEED, int, convert(seed, np.int64))
