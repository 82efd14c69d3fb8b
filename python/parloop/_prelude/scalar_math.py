"""The math and cmath modules."""

from .intrinsics import Value


def math_prod(iterable: Value, *, start: Value = 1) -> Value:
    for item in iterable:
        start = start * item
    return start
