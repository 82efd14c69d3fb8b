"""Finds the state of each random number generator that compiled code shares with the rest of the program.

NumPy and Python offer only to copy a state, which takes far longer than a small call does. So the engine works on it
in place. No layout is assumed: a spare generator is given a known state, and its memory is searched for that.
"""

import functools
import os
import struct
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._errors import UnsupportedError

WORDS = 624  # of a Mersenne Twister
_KNOWN_WORDS = tuple(range(0x5EED0000, 0x5EED0000 + WORDS))
_KNOWN_POSITION, _KNOWN_GAUSS = 317, 0.123456789

# Numba's state: the position, the words, whether a normal draw is waiting, and that draw.
_NUMBAS_STATE = np.dtype([("position", "i4"), ("words", "u4", WORDS), ("has_gauss", "i4"), ("gauss", "f8")], align=True)
# Set once the real Numba runs the functions that parloop cannot. It gives the address of a module's state.
real_numbas_state: Callable[[str], int] | None = None
_thread = threading.local()


class Place(NamedTuple):
    """Addresses, as python/extension/random/generators.c reads them; 0 for what a generator does not have."""

    owner: object  # keeps the memory alive
    lock: object
    bitgen: int  # NumPy's table of functions, which serves if there are no words
    words: int
    position: int
    has_gauss: int
    gauss: int


def _offset(address: int, size: int, known: bytes, library: str) -> int:
    import ctypes

    memory = ctypes.string_at(address, size)
    if memory.count(known) != 1:
        raise UnsupportedError(f"this version of {library} keeps its random state in a form that parloop does not know")
    return memory.index(known)


@functools.cache
def _numpys_offsets() -> tuple[int, int, int]:
    """Of the words in an MT19937, which its position follows, and of the waiting normal draw in a RandomState."""
    twister = np.random.MT19937(0)
    spare = np.random.RandomState(twister)
    spare.set_state(("MT19937", np.array(_KNOWN_WORDS, np.uint32), _KNOWN_POSITION, 1, _KNOWN_GAUSS))
    known = struct.pack(f"{WORDS}Ii", *_KNOWN_WORDS, _KNOWN_POSITION)
    words = _offset(id(twister), type(twister).__basicsize__, known, "NumPy")
    has_gauss = _offset(id(spare), type(spare).__basicsize__, struct.pack("id", 1, _KNOWN_GAUSS), "NumPy")
    return words, has_gauss, has_gauss + 8


def place_in(bits: Any, state: object) -> Place:
    """Of a RandomState and its bit generator."""
    words, has_gauss, gauss = _numpys_offsets()
    shared = id(state)
    if type(bits) is not np.random.MT19937:
        return Place(bits, bits.lock, bits.ctypes.bit_generator.value, 0, 0, shared + has_gauss, shared + gauss)
    words += id(bits)
    return Place(bits, bits.lock, 0, words, words + 4 * WORDS, shared + has_gauss, shared + gauss)


@functools.lru_cache(maxsize=1)
def _place_in_numpy(bits: Any) -> Place:
    return place_in(bits, np.random.random_sample.__self__)  # type: ignore[attr-defined]


def _numpys() -> Place:
    return _place_in_numpy(np.random.get_bit_generator())  # type: ignore[attr-defined]


@functools.cache
def _pythons() -> Place:
    import random

    spare = random.Random(0)
    spare.setstate((spare.VERSION, (*_KNOWN_WORDS, _KNOWN_POSITION), None))
    known = struct.pack(f"i{WORDS}I", _KNOWN_POSITION, *_KNOWN_WORDS)
    shared = random.random.__self__  # type: ignore[attr-defined]
    position = id(shared) + _offset(id(spare), type(spare).__basicsize__, known, "Python")
    return Place(shared, None, 0, position + 4, position, 0, 0)


def _place_like_numbas(owner: object, address: int) -> Place:
    words, position, has_gauss, gauss = (
        address + _NUMBAS_STATE.fields[name][1]  # type: ignore[index]
        for name in Place._fields[3:]
    )
    return Place(owner, None, 0, words, position, has_gauss, gauss)


_place_in_numba = functools.lru_cache(maxsize=16)(functools.partial(_place_like_numbas, None))


def _numbas(module: str) -> Place:
    """Numba has a generator for each module and thread. It starts from entropy, and does so again after a fork."""
    if real_numbas_state:
        return _place_in_numba(real_numbas_state(module))
    places: dict[str, Place] = vars(_thread)
    if module not in places:
        state = np.zeros(1, _NUMBAS_STATE)
        state["position"], state["words"] = WORDS, np.frombuffer(os.urandom(4 * WORDS), np.uint32)
        places[module] = _place_like_numbas(state, state.ctypes.data)
    return places[module]


def _after_fork() -> None:
    """The thread of a long call may have held NumPy's lock, and the child has no such thread to release it."""
    vars(_thread).clear()
    if _place_in_numpy.cache_info().currsize:
        _numpys().lock._at_fork_reinit()  # type: ignore[attr-defined]


os.register_at_fork(after_in_child=_after_fork)

# By the numbers of python/extension/random/random.h.
FINDERS = (_numpys, _pythons, functools.partial(_numbas, "np"), functools.partial(_numbas, "py"))
