"""Strings and bytes as data."""

import numpy as np
import pytest

from oracle import check
from parloop import njit

TEXTS = ["", "a", "  the Fox, the  dog\t\n", "Straße é𝄞\u2003x", "12", "aaa", "one\r\ntwo\x0bthree\n", "A\0B"]


def slices(s):
    return s[1:], s[::-1], s[-3:-1], s[1::2], [c for c in s], s * 2, "<" + s + ">", len(s), bool(s), s[:1] * -1


def searches(s):
    found = s.find("the"), s.rfind("the"), s.find("", 3), s.find("a", -2, 9), s.count("aa"), s.count(""), "e" in s
    return found, s.startswith(("a", "1")), s.endswith("a", 0, 2), s < "b", s >= "a", s == "a", s in ("a", "12")


def splits(s):
    parts = (
        s.split(),
        s.split(None, 1),
        s.split("the"),
        s.rsplit(None, 1),
        s.rsplit("aa"),
        s.splitlines(),
        s.splitlines(True),
    )
    return parts, s.partition(","), s.rpartition("e"), "-".join(s.split()), s.replace("a", "bb", 2), s.replace("", "|")


def trims(s):
    return s.strip(), s.lstrip(" t"), s.rstrip(), s.removeprefix("a"), s.removesuffix("2"), s.center(5, "*"), s.title()


def cases(s):
    tests = s.isdigit(), s.isalpha(), s.isalnum(), s.isspace(), s.isupper(), s.islower(), s.isascii(), s.istitle()
    return s.upper(), s.lower(), s.swapcase(), tests, s.isdecimal(), s.isnumeric()


def codes(s):
    shifted = ""
    for c in s:
        shifted += chr(ord(c) + 1)
    data = s.encode()
    return shifted, data, data.decode(), data[1:] + b"!", list(data), bytes([1, 2]), np.frombuffer(data, np.uint8).sum()


def numbers(s):
    n = -len(s)
    texts = [str(n), f"{n}:{s}", f"{n / 3:.2f}", "%s!" % s, "{}{}".format(n, s), repr(s), hex(n), bin(n), oct(n)]  # noqa: UP031, UP032
    return texts, int(texts[0]), float(texts[2]), int(texts[6], 16), sorted(texts), {t: len(t) for t in texts}


@pytest.mark.parametrize("function", [slices, searches, splits, trims, cases, codes, numbers])
def test_as_in_python(function):
    compiled = njit(function)
    for text in TEXTS:
        check(compiled, text)


@pytest.mark.parametrize(
    "function", [lambda s: s[9], lambda s: s.index("z"), lambda s: ord(s), lambda s: s.rindex("z")]
)
def test_errors(function):
    check(function, "ab")


def test_a_new_string_does_not_compile_again():
    first = njit(lambda s: s[0])
    assert [first(s) for s in ("ab", "cd", "é")] == ["a", "c", "é"] and len(first.signatures) == 1
    is_sum = njit(lambda mode: mode == "sum")
    assert not any(is_sum(f"mode {k}") for k in range(20)) and is_sum("sum") and len(is_sum.signatures) == 5


def test_a_string_that_decides_a_type_stays_a_constant():
    zeros = njit(lambda name: np.zeros(len(name), name))
    for name in ("int8", "int16", "int32", "int64", "float32", "float64"):
        check(zeros, name)


def test_text_is_made_from_the_values_of_its_moment():
    def noted(a, items):
        text = f"{a} {items}"
        a[0] = 5
        items.append(2)
        return text, a.tobytes()

    check(noted, np.arange(2), [1])
