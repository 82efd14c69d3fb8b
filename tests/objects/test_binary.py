"""bytearray, integers as bytes, and flags."""

import enum
import itertools

import numpy as np
import pytest

from language.support import Programs
from oracle import check
from parloop import UnsupportedError, njit

program = Programs()


@program([1, 300, 70000])
def variable_lengths(numbers):
    out = bytearray()
    for n in numbers:
        while n > 127:
            out.append(n & 127 | 128)
            n >>= 7
        out.append(n)
    return out, bytes(out), out.hex(), sum(out), 1 in out, bytearray(2) * 2, isinstance(out, bytearray)


@program(bytearray(b"hello"), bytearray())
def changes_reach_the_caller(text, empty):
    text[0] = 72
    text[1:3] = b"E"
    text += b"!"
    empty.extend(text[::-1])
    del empty[0]
    return text.pop(), text.decode(), text == b"HElo", b"lo" in text, bytearray(np.ones(1, np.uint16))


@program(256)
def a_byte_is_too_large(n):
    bytearray(1)[0] = n


class Access(enum.Flag):
    READ = 4
    WRITE = 2
    RUN = 1
    EDIT = READ | WRITE

    def is_harmless(self):
        return not self & Access.WRITE


@program(Access.READ | Access.RUN, 3)
def flags_combine(given, bits):
    made = Access(bits)
    tests = Access.READ in given, Access.EDIT in given, given.is_harmless(), given == made, ~given is Access.WRITE
    return (
        tests,
        given ^ made,
        {given & made: given.value},
        [flag in given for flag in Access],
        list(given),
        len(Access(-1)),
    )


@program(8)
def a_bit_is_no_flag(bits):
    return Access(bits)


class Quality(enum.IntFlag):
    HOT = 1
    DEAD = 2
    EDGE = 8


@program(Quality.HOT | Quality.EDGE, 6)
def int_flags_keep_their_class(given, bits):
    made = Quality(bits) | 32
    flags = ~given, given & ~Quality.HOT, 3 ^ given, made, Quality(-2), given | Quality.DEAD
    numbers = given + 1, 2 * given, int(made), given << 2, -given, float(given), [5, 6][Quality.HOT]
    return flags, numbers, (given == 9, 9 == given, given < made, bool(given & 2), Quality.HOT in given), f"{given}"  # noqa: SIM300


@program(np.arange(12, dtype=np.uint8))
def int_flags_meet_arrays(masks):
    masks[0] = Quality.EDGE
    masks[1] |= Quality.DEAD
    return masks & ~Quality.HOT, Quality.DEAD | masks, masks == Quality.DEAD, sum(1 for m in masks if m & Quality.EDGE)


@program(np.arange(12, dtype=np.uint8))
def int_flags_become_arrays(masks):
    masks[masks > 9] = Quality.HOT
    return np.array([Quality.HOT, Quality.EDGE]), np.bitwise_and(masks, Quality.EDGE), np.full(2, Quality.DEAD)


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments)


def test_integers_as_bytes():
    @njit
    def there_and_back(n, length, order, signed):
        data = n.to_bytes(length, order, signed=signed)
        return data, int.from_bytes(data, order, signed=signed)

    numbers = (0, 1, 127, 128, 255, 256, -1, -128, -129, 2**63 - 1, -(2**63))
    for arguments in itertools.product(numbers, (1, 2, 8, 9), ("big", "little"), (False, True)):
        check(there_and_back, *arguments)
    with pytest.raises(OverflowError):
        njit(lambda data: int.from_bytes(data))(b"\xff" * 8)


def test_a_flag_with_operators_of_its_own_is_refused():
    class Odd(enum.Flag):
        ONE = 1

        def __or__(self, other):
            return 0

    with pytest.raises(UnsupportedError, match="its own __or__"):
        njit(lambda flag: flag | flag)(Odd.ONE)
