"""What the programs in cases/ import."""

from typing import NamedTuple


class Case(NamedTuple):
    function: object
    make_arguments: object
    may_be_serial: bool


def case(make_arguments, may_be_serial=False):
    """Marks a function as a case; make_arguments(rng) builds fresh arguments for it."""
    return lambda function: Case(function, make_arguments, may_be_serial)
