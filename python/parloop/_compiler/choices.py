"""Which values from outside a function are compiled in as constants, and which are passed at each call."""

from collections.abc import Hashable
from typing import NamedTuple

# Names a place from one compilation to the next, such as ("global", "__main__", "config", "rate"). It holds no object,
# so a helper that is defined again has the same keys. Two places that share a key only share a choice.
Key = tuple[Hashable, ...]


class Choices(NamedTuple):
    """The settings of one attempt at a compilation."""

    constant: frozenset[Key] = frozenset()  # the numbers, shapes and lists that compile only as constants
    only: frozenset[Key] | None = None  # if given, nothing else becomes an input for having changed
    pass_lists: bool | None = None  # whether lists are inputs. None: once the code turns out to need that
    ordered: bool = False  # whether ufuncs and stencils must compute their elements in order


class Retry(Exception):
    """Ends an attempt, and asks for another with these choices."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices


class History:
    """What the earlier compilations of one function have read and learnt."""

    def __init__(self) -> None:
        self.choices = Choices()
        self.places: set[Key] = set()  # all that have held a value
        self._first: dict[Key, set[Hashable]] = {}
        self._changed: set[Key] = set()

    def has_changed(self, key: Key, summary: Hashable) -> bool:
        """Whether a place holds, or has held, something else than at first. `summary` is a value or a shape."""
        return key in self._changed or (key in self._first and summary not in self._first[key])

    def add(self, places: set[Key], summaries: dict[Key, set[Hashable]], choices: Choices) -> None:
        self.places |= places
        self._changed |= {key for key, seen in summaries.items() if not seen <= self._first.get(key, seen)}
        self._first = summaries | self._first
        self.choices = Choices(self.choices.constant | choices.constant, pass_lists=choices.pass_lists)
