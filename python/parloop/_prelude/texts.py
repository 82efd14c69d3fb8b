"""Strings and bytes as data. frontend/texts.c says when a string becomes a Text.

What depends on Unicode's tables is done here for ASCII, and by Python for other text.
"""

import itertools
from typing import Any

import numpy as np

from .asking import asked_codes, asked_number, pack, unpack
from .hashing import GOLDEN, mixed
from .intrinsics import (
    OnHost,
    Static,
    Value,
    allocate,
    answer_bytes,
    as_text,
    checked_convert,
    choose,
    class_of,
    convert,
    fields_of,
    is_constant,
    is_plain_number,
    is_textual,
    item_at,
    kind_of,
    peek,
    poke,
    present,
    reject,
    resolve_slice,
    sequence,
)
from .lists import as_index, existing_position, slice_indices
from .operators import format_field, formatted, joined_texts, kind
from .python import string_format, text_of
from .structs import Struct

LAST_CODE = 0x10FFFF


def codes_in(text: str) -> np.ndarray[Any, Any]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


@Static
def constant_codes(compiler: Any, text: str) -> object:
    compiler.needs_characters(text)
    return codes_in(text)


@Static
def table_of_codes(compiler: Any, *texts: str) -> object:
    for text in texts:
        compiler.needs_characters(text)
    return codes_in("".join(texts)), np.array([0, *itertools.accumulate(map(len, texts))])


@Static
def _constant_code(_: object, text: str) -> int:
    return ord(text) if len(text) == 1 else -1


@OnHost
def _method(text: Any, name: str, *arguments: object) -> Value:
    return getattr(text, name)(*arguments)


def _at(codes: Value, k: Value) -> Value:
    return peek(codes, (k,))


def _copy(source: Value, target: Value, start: Value) -> Value:
    for k in range(len(source)):
        poke(target, (start + k,), _at(source, k))
    return start + len(source)


def _matches(codes: Value, start: Value, part: Value) -> Value:
    for k in range(len(part)):  # noqa: SIM110
        if _at(codes, start + k) != _at(part, k):
            return False
    return True


def _is_within(code: Value, first: Value, last: Value) -> Value:
    return (code >= builtin_ord(first)) & (code <= builtin_ord(last))


def _is_digit(code: Value) -> Value:
    return _is_within(code, "0", "9")


def _is_letter(code: Value) -> Value:
    return _is_within(code | 32, "a", "z")


class Characters(Struct):
    """What strings and bytes have in common."""

    codes: Value

    def _accepts(self, other: Value) -> Value:
        return is_textual(other) if is_textual(self) else class_of(other) is Bytes

    def _codes_of(self, other: Value) -> Value:
        other = present(other)
        if not self._accepts(other):
            reject(self, " is needed here, not ", other)
        return (as_text(other) if is_textual(other) else other).codes

    def _with(self, codes: Value) -> Value:
        return class_of(self)(codes)

    def _part(self, start: Value, stop: Value) -> Value:
        return self._with(self.codes[start:stop])

    def _by_python(self, name: Value, *arguments: Value) -> Value:
        return self._with(asked_codes(_method(self, name, *arguments), self.codes.dtype))

    def _is_space(self, code: Value) -> Value:
        plain = (code == 32) | (code >= 9) & (code <= 13)
        if not is_textual(self):
            return plain
        low = (code >= 28) & (code <= 31) | (code == 0x85) | (code == 0xA0) | (code == 0x1680)
        high = (code >= 0x2000) & (code <= 0x200A) | (code >> 1 == 0x1014) | (code == 0x202F) | (code == 0x205F)
        return plain | low | high | (code == 0x3000)

    def __len__(self) -> Value:
        return len(self.codes)

    def __getitem__(self, index: Value) -> Value:
        if kind_of(index) != "slice":
            return item_at(self, existing_position(index, len(self), "string index out of range"))
        if index.step is None:
            return self._with(self.codes[index])
        start, step, count = resolve_slice(index, len(self))
        codes = allocate((count,), self.codes.dtype, False)
        for k in range(count):
            poke(codes, (k,), _at(self.codes, start + k * step))
        return self._with(codes)

    def __word__(self) -> Value:
        word = GOLDEN
        for k in range(len(self)):
            word = mixed(word, convert(_at(self.codes, k), np.uint64))
        return word

    def __eq__(self, other: Value) -> Value:
        if kind_of(other) in ("dtype", "object"):
            reject("only a constant string can be compared with ", other)
        if not self._accepts(other):
            return NotImplemented
        a, b = self.codes, self._codes_of(other)
        return len(a) == len(b) and (_matches(b, 0, a) if is_constant(len(a)) else _matches(a, 0, b))

    def _order(self, other: Value) -> Value:
        a, b = self.codes, self._codes_of(other)
        for k in range(min(len(a), len(b))):
            if _at(a, k) != _at(b, k):
                return int(_at(a, k)) - int(_at(b, k))
        return len(a) - len(b)

    def __lt__(self, other: Value) -> Value:
        return self._order(other) < 0

    def __le__(self, other: Value) -> Value:
        return self._order(other) <= 0

    def __gt__(self, other: Value) -> Value:
        return self._order(other) > 0

    def __ge__(self, other: Value) -> Value:
        return self._order(other) >= 0

    def __add__(self, other: Value) -> Value:
        return self._with(_concatenated((self.codes, self._codes_of(other)), self.codes.dtype))

    def __radd__(self, other: Value) -> Value:
        return self._with(_concatenated((self._codes_of(other), self.codes), self.codes.dtype))

    def __mul__(self, times: Value) -> Value:
        count = max(as_index(times), 0) if len(self) else 0
        if count > (1 << 60) // max(len(self), 1):
            raise MemoryError
        codes = allocate((count * len(self),), self.codes.dtype, False)
        for k in range(count):
            _copy(self.codes, codes, k * len(self))
        return self._with(codes)

    __rmul__ = __mul__

    def __contains__(self, part: Value) -> Value:
        if kind_of(part) == "scalar" and not is_textual(self):
            return bool(np.any(self.codes == part))
        return self.find(part) >= 0

    def _window(self, start: Value, end: Value) -> Value:
        """A start past the end stays there, so that not even an empty string is found."""
        low, high, _ = slice_indices(slice(start, end), len(self))
        return (low if start is None else max(low, as_index(start))), high

    def find(self, sub: Value, start: Value = None, end: Value = None) -> Value:
        part = self._codes_of(sub)
        low, high = self._window(start, end)
        for k in range(low, high - len(part) + 1):
            if _matches(self.codes, k, part):
                return k
        return -1

    def rfind(self, sub: Value, start: Value = None, end: Value = None) -> Value:
        part = self._codes_of(sub)
        low, high = self._window(start, end)
        for k in range(high - len(part), low - 1, -1):
            if _matches(self.codes, k, part):
                return k
        return -1

    def index(self, sub: Value, start: Value = None, end: Value = None) -> Value:
        return _found(self.find(sub, start, end))

    def rindex(self, sub: Value, start: Value = None, end: Value = None) -> Value:
        return _found(self.rfind(sub, start, end))

    def count(self, sub: Value, start: Value = None, end: Value = None) -> Value:
        part, total = self._codes_of(sub), 0
        k, high = self._window(start, end)
        while k <= high - len(part):
            found = _matches(self.codes, k, part)
            total, k = total + found, k + choose(found, max(len(part), 1), 1)
        return total

    def _has_end(self, ends: Value, start: Value, end: Value, first: Value) -> Value:
        low, high = self._window(start, end)
        for wanted in ends if kind_of(ends) == "tuple" else (ends,):
            part = self._codes_of(wanted)
            if len(part) <= high - low and _matches(self.codes, low if first else high - len(part), part):
                return True
        return False

    def startswith(self, prefix: Value, start: Value = None, end: Value = None) -> Value:
        return self._has_end(prefix, start, end, True)

    def endswith(self, suffix: Value, start: Value = None, end: Value = None) -> Value:
        return self._has_end(suffix, start, end, False)

    def removeprefix(self, prefix: Value) -> Value:
        return self._part(len(prefix) if self.startswith(prefix) else 0, None)

    def removesuffix(self, suffix: Value) -> Value:
        return self._part(0, len(self) - (len(suffix) if self.endswith(suffix) else 0))

    def _stripped(self, chars: Value, left: Value, right: Value) -> Value:
        unwanted = None if chars is None else self._codes_of(chars)

        def goes(k: Value) -> Value:
            if unwanted is None:
                return self._is_space(_at(self.codes, k))
            return any([code == _at(self.codes, k) for code in unwanted])

        low, high = 0, len(self)
        while left and low < high and goes(low):
            low += 1
        while right and low < high and goes(high - 1):
            high -= 1
        return self._part(low, high)

    def strip(self, chars: Value = None) -> Value:
        return self._stripped(chars, True, True)

    def lstrip(self, chars: Value = None) -> Value:
        return self._stripped(chars, True, False)

    def rstrip(self, chars: Value = None) -> Value:
        return self._stripped(chars, False, True)

    def _words(self, most: Value) -> Value:
        words, k = [self][:0], 0
        while True:
            while k < len(self) and self._is_space(_at(self.codes, k)):
                k += 1
            if k == len(self):
                return words
            start = k
            while k < len(self) and (len(words) == most or not self._is_space(_at(self.codes, k))):
                k += 1
            words.append(self._part(start, k))

    def split(self, sep: Value = None, maxsplit: Value = -1) -> Value:
        if sep is None:
            return self._words(maxsplit)
        sep = self._with(self._codes_of(sep))
        if len(sep) == 0:
            raise ValueError("empty separator")
        parts, start = [self][:0], 0
        while len(parts) != maxsplit and (k := self.find(sep, start)) >= 0:
            parts.append(self._part(start, k))
            start = k + len(sep)
        parts.append(self._part(start, None))
        return parts

    def rsplit(self, sep: Value = None, maxsplit: Value = -1) -> Value:
        backwards = self[::-1].split(None if sep is None else self._with(self._codes_of(sep))[::-1], maxsplit)
        return [part[::-1] for part in reversed(backwards)]

    def splitlines(self, keepends: Value = False) -> Value:
        lines, start, k = [self][:0], 0, 0
        while k < len(self):
            code, end = _at(self.codes, k), k
            k += 1
            others = (code == 11) | (code == 12) | (code >= 28) & (code <= 30) | (code == 0x85) | (code >> 1 == 0x1014)
            if (code == 10) | (code == 13) | others & is_textual(self):
                k += code == 13 and k < len(self) and bool(_at(self.codes, k) == 10)
                k = int(k)
                lines.append(self._part(start, k if keepends else end))
                start = k
        if start < len(self):
            lines.append(self._part(start, None))
        return lines

    def _around(self, sep: Value, k: Value, missing: Value) -> Value:
        if len(sep) == 0:
            raise ValueError("empty separator")
        low, high = choose(k < 0, missing, k), choose(k < 0, missing, k + len(sep))
        return self._part(0, low), self._part(low, high), self._part(high, None)

    def partition(self, sep: Value) -> Value:
        return self._around(sep, self.find(sep), len(self))

    def rpartition(self, sep: Value) -> Value:
        return self._around(sep, self.rfind(sep), 0)

    def join(self, parts: Value) -> Value:
        all_codes, size = [self._codes_of(part) for part in sequence(parts)], 0
        for part in all_codes:
            size += len(part) + len(self)
        codes, end = allocate((max(size - len(self), 0),), self.codes.dtype, False), 0
        for k in range(len(all_codes)):
            end = _copy(item_at(all_codes, k), codes, _copy(self.codes, codes, end) if k else 0)
        return self._with(codes)

    def replace(self, old: Value, new: Value, count: Value = -1) -> Value:
        if len(old) == 0:
            return self._by_python("replace", old, new, count)
        return self._with(self._codes_of(new)).join(self.split(old, count))

    def isascii(self) -> Value:
        return self._all(lambda code: code < 128)

    def _all(self, test: Value) -> Value:
        for k in range(len(self)):  # noqa: SIM110
            if not test(_at(self.codes, k)):
                return False
        return True

    def _needs_python(self) -> Value:
        return is_textual(self) and not self.isascii()

    def _all_are(self, name: Value, test: Value) -> Value:
        return asked_number(_method(self, name), bool) if self._needs_python() else len(self) > 0 and self._all(test)

    def isdigit(self) -> Value:
        return self._all_are("isdigit", _is_digit)

    def isdecimal(self) -> Value:
        return self._all_are("isdecimal", _is_digit)

    def isnumeric(self) -> Value:
        return self._all_are("isnumeric", _is_digit)

    def isalpha(self) -> Value:
        return self._all_are("isalpha", _is_letter)

    def isalnum(self) -> Value:
        return self._all_are("isalnum", lambda code: _is_letter(code) | _is_digit(code))

    def isspace(self) -> Value:
        return len(self) > 0 and self._all(self._is_space)

    def _has_case(self, name: Value, first: Value, last: Value) -> Value:
        if self._needs_python():
            return asked_number(_method(self, name), bool)
        cased = not self._all(lambda code: not _is_letter(code))
        return cased and self._all(lambda code: _is_within(code, first, last) or not _is_letter(code))

    def isupper(self) -> Value:
        return self._has_case("isupper", "A", "Z")

    def islower(self) -> Value:
        return self._has_case("islower", "a", "z")

    def _recased(self, name: Value, changes: Value) -> Value:
        if self._needs_python():
            return self._by_python(name)
        codes = allocate((len(self),), self.codes.dtype, False)
        for k in range(len(self)):
            code = _at(self.codes, k)
            poke(codes, (k,), choose(changes(code), code ^ 32, code))
        return self._with(codes)

    def upper(self) -> Value:
        return self._recased("upper", lambda code: _is_within(code, "a", "z"))

    def lower(self) -> Value:
        return self._recased("lower", lambda code: _is_within(code, "A", "Z"))

    def swapcase(self) -> Value:
        return self._recased("swapcase", _is_letter)

    def __get_attribute__(self, name: Value) -> Value:
        if name in ("capitalize", "casefold", "center", "expandtabs", "ljust", "rjust", "title", "zfill"):
            return lambda *arguments: self._by_python(name, *arguments)
        if name in ("isidentifier", "isprintable", "istitle"):
            return lambda: asked_number(_method(self, name), bool)
        return reject(self, " has no attribute '", name, "' in compiled code")


class Text(Characters):
    _title, python_class = "text", str

    @classmethod
    def to_python(cls, codes: np.ndarray[Any, Any]) -> str:
        return codes.tobytes().decode("utf-32-le", "surrogatepass")

    def __item__(self, k: Value) -> Value:
        return Text(item_at(self.codes[:, None], k))

    def format(self, /, *values: Value, **named: Value) -> Value:
        return string_format(self, *values, **named)

    def translate(self, table: Value) -> Value:
        return self._by_python("translate", table)

    def encode(self, encoding: Value = "utf-8", errors: Value = "strict") -> Value:
        return Bytes(asked_codes(_method(self, "encode", encoding, errors), np.uint8))


class Bytes(Characters):
    _title, python_class = "bytes object", bytes

    @classmethod
    def to_python(cls, codes: np.ndarray[Any, Any]) -> bytes:
        return codes.tobytes()

    def __item__(self, k: Value) -> Value:
        return int(_at(self.codes, k))

    def np_frombuffer(buffer: Value, dtype: Value = np.float64, count: Value = -1, offset: Value = 0) -> Value:
        return np_frombuffer(buffer.codes, dtype, count, offset)

    def hex(self) -> Value:
        return Text(asked_codes(_method(self, "hex"), np.uint32))

    def decode(self, encoding: Value = "utf-8", errors: Value = "strict") -> Value:
        return Text(asked_codes(_method(self, "decode", encoding, errors), np.uint32))


def _found(position: Value) -> Value:
    if position < 0:
        raise ValueError("substring not found")
    return position


def _concatenated(parts: Value, dtype: Value) -> Value:
    codes, end = allocate((sum(tuple(len(part) for part in parts)),), dtype, False), 0
    for part in parts:
        end = _copy(part, codes, end)
    return codes


def _decimal(n: Value) -> Value:
    codes, k = allocate((20,), np.uint32, False), 20
    rest = choose(n < 0, ~convert(n, np.uint64) + 1, convert(n, np.uint64))
    while rest > 0 or k == 20:
        k -= 1
        poke(codes, (k,), builtin_ord("0") + rest % 10)
        rest //= 10
    if n < 0:
        k -= 1
        poke(codes, (k,), builtin_ord("-"))
    return Text(codes[k:])


def ask_for_text(call: Value) -> Value:
    """The characters of a string that is still only a call. The simplest calls need no help from Python."""
    parts = fields_of(call)
    if class_of(call) is joined_texts:
        return Text(_concatenated(tuple(as_text(part).codes for part in parts), np.uint32))
    if class_of(call) is text_of or (class_of(call) is formatted and parts[1] < 0 and parts[2] is None):
        if is_textual(parts[0]):
            return as_text(parts[0])
        if is_plain_number(parts[0]) and kind(parts[0]) in ("i", "u"):
            return _decimal(parts[0])
    return Text(asked_codes(call, np.uint32))


def builtin_ord(character: Value, /) -> Value:
    if kind_of(character) == "string" and is_constant(character) and _constant_code(character) >= 0:
        return _constant_code(character)
    codes = (character if class_of(character) is Bytes else as_text(character)).codes
    if len(codes) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(codes)} found")
    return int(_at(codes, 0))


def builtin_chr(code: Value, /) -> Value:
    if not 0 <= as_index(code) <= LAST_CODE:
        raise ValueError("chr() arg not in range(0x110000)")
    codes = allocate((1,), np.uint32, False)
    poke(codes, (0,), code)
    return Text(codes)


def builtin_bytes(source: Value = (), /) -> Value:
    if kind_of(source) == "scalar":
        return Bytes(allocate((source,), np.uint8, True))
    if kind_of(source) == "array":
        return array_tobytes(source)
    numbers = list(source)
    codes = allocate((len(numbers),), np.uint8, False)
    for k in range(len(numbers)):
        if not 0 <= as_index(numbers[k]) < 256:
            raise ValueError("bytes must be in range(0, 256)")
        poke(codes, (k,), numbers[k])
    return Bytes(codes)


def array_tobytes(a: Value) -> Value:
    return Bytes(np.asarray(a).flatten().view(np.uint8))


def np_frombuffer(buffer: Value, dtype: Value = np.float64, count: Value = -1, offset: Value = 0) -> Value:
    if not buffer.flags.c_contiguous:
        raise ValueError("ndarray is not C-contiguous")
    data = buffer.reshape(-1).view(np.uint8)
    end = len(data) if count < 0 else offset + count * np.dtype(dtype).itemsize
    if not 0 <= offset <= end <= len(data):
        raise ValueError("the offset and the count must lie within the buffer")
    return data[offset:end].view(dtype)


def text_table(old: Value, new: Value, /) -> Value:
    """Stands for str.maketrans."""
    if len(old) != len(new):
        raise ValueError("the first two maketrans arguments must have equal length")
    return dict([(ord(old[k]), ord(new[k])) for k in range(len(old))])  # noqa: C404


def builtin_bin(number: Value, /) -> Value:
    return format_field(as_index(number), -1, "#b")


def builtin_oct(number: Value, /) -> Value:
    return format_field(as_index(number), -1, "#o")


def builtin_hex(number: Value, /) -> Value:
    return format_field(as_index(number), -1, "#x")


@OnHost
def _parsed(text: str, kind: Any, *base: int) -> bytes:
    try:
        return pack(np.True_, np.array(kind(text, *base), kind))
    except ValueError:
        return pack(np.False_, np.array(0, kind))


def number_in(text: Value, dtype: Value, base: Value) -> Value:
    """int(text), float(text) and the like."""
    codes = (text if class_of(text) is Bytes else as_text(text)).codes
    wide: Value = int if dtype.kind in ("i", "u") else float if dtype.kind == "f" else complex
    if wide is int and base is None and 0 < len(codes) <= 18 and Text(codes)._all(_is_digit):
        number = 0
        for k in range(len(codes)):
            number = 10 * number + int(_at(codes, k)) - builtin_ord("0")
        return checked_convert(number, dtype)
    call = _parsed(text, wide) if base is None else _parsed(text, wide, base)
    understood, value = unpack(answer_bytes(call), ((np.bool_, 0), (wide.type, 0)))
    if not understood:
        if wide is int:
            raise ValueError(f"invalid literal for int() with base {10 if base is None else base}: {text!r}")
        raise ValueError(f"could not convert string to float: {text!r}")
    return checked_convert(convert(value, wide), dtype)
