"""Hashes: a quick one for dicts and sets, and Python's own for hash()."""

import math

import numpy as np

from .intrinsics import (
    OnHost,
    Value,
    as_text,
    bitcast,
    choose,
    convert,
    fields_of,
    identity_of,
    is_list,
    is_textual,
    kind_of,
    prelude,
    present,
    primitive,
    reject,
)
from .operators import kind
from .structs import has

GOLDEN, SCRAMBLER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
# The constants of Python's hash.
MODULUS, INFINITE, IMAGINARY, OF_NONE = (1 << 61) - 1, 314159, 1000003, hash(None)
XX_1, XX_2, XX_5 = np.uint64(11400714785074694791), np.uint64(14029467366897019727), np.uint64(2870177450012600261)


def _unhashable(key: Value) -> Value:
    return reject(key, " cannot be hashed: use a number, a string, a tuple, or an object whose class has __hash__")


def _word_of_real(x: Value) -> Value:
    """A whole number has the word of the integer that it equals."""
    whole = (primitive("floor", x) == x) & (x >= -(2.0**63)) & (x < 2.0**64)
    as_integer = choose(x < 0, convert(convert(x, np.int64), np.uint64), convert(x, np.uint64))
    return choose(whole, as_integer, bitcast(x, np.uint64))


def mixed(word: Value, other: Value) -> Value:
    word = (word ^ other) * GOLDEN
    return word ^ word >> 32


def word_of(key: Value) -> Value:
    """64 bits that are the same for keys that are equal."""
    if key is None:
        return SCRAMBLER
    key = present(key)
    if is_textual(key):
        return as_text(key).__word__()
    if kind_of(key) == "scalar" and kind(key) in ("f", "c"):
        word = _word_of_real(convert(key.real, np.float64))
        return word + GOLDEN * _word_of_real(convert(key.imag, np.float64)) if kind(key) == "c" else word
    if kind_of(key) == "scalar":
        return convert(key, np.uint64)
    if kind_of(key) == "tuple" and not is_list(key) and not has(key, "__hash__"):
        word = SCRAMBLER
        for item in key:
            word = mixed(word, word_of(item))
        return word
    if has(key, "__word__"):
        return key.__word__()
    if has(key, "__hash__"):
        return convert(key.__hash__(), np.uint64)
    is_only_itself = has(key, "__has_attribute__") and not has(key, "__eq__")
    return convert(identity_of(fields_of(key)[0]), np.uint64) if is_only_itself else _unhashable(key)


def tag_of(key: Value) -> Value:
    """31 well-mixed bits of a key's word."""
    word = word_of(key)
    word = mixed(word, word >> 32) * SCRAMBLER
    return convert(word >> 33, int)


def _with_sign(size: Value, negative: Value) -> Value:
    value = choose(negative, -convert(size, int), convert(size, int))
    return choose(value == -1, -2, value)


def _hash_of_real(x: Value) -> Value:
    """The number modulo MODULUS, in which doubling rotates 61 bits."""
    if x != x:
        raise ValueError("Python hashes a NaN by its identity, which compiled code does not have")
    if abs(x) == math.inf:
        return _with_sign(INFINITE, x < 0)
    fraction, exponent = math.frexp(abs(x))
    bits, turn = convert(fraction * 2.0**53, np.uint64), convert((exponent - 53) % 61, np.uint64)
    return _with_sign((bits << turn) & MODULUS | bits >> (61 - turn), x < 0)


def _hash_of_number(x: Value) -> Value:
    if kind(x) == "c":
        total = _hash_of_real(convert(x.real, float)) + IMAGINARY * _hash_of_real(convert(x.imag, float))
        return choose(total == -1, -2, total)
    if kind(x) == "f":
        return _hash_of_real(convert(x, float))
    bits = convert(x, np.uint64)
    return _with_sign(choose(x < 0, ~bits + 1, bits) % MODULUS, x < 0)


@OnHost
def _hashed(value: object) -> int:
    return hash(value)


def builtin_hash(value: Value, /) -> Value:
    if value is None:
        return OF_NONE
    value = present(value)
    if kind_of(value) == "scalar":
        return _hash_of_number(value)
    if kind_of(value) == "tuple" and not is_list(value) and not has(value, "__hash__"):
        total = XX_5
        for item in value:
            total += convert(builtin_hash(item), np.uint64) * XX_2
            total = (total << 31 | total >> 33) * XX_1
        result = convert(total + (convert(len(value), np.uint64) ^ (XX_5 ^ 3527539)), int)
        return choose(result == -1, 1546275796, result)
    if is_textual(value) or has(value, "__word__"):
        return prelude.asked_number(_hashed(value), int)
    if not has(value, "__hash__"):
        _unhashable(value)
    result = convert(value.__hash__(), int)
    return choose(result == -1, -2, result)
