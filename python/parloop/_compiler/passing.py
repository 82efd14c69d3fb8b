"""How one compiled function takes strings and instances. Its compilations learn that, and its calls then follow it."""

from typing import Any

# A function is compiled for this many different sets of strings as constants. After that they are passed as data.
MOST_CONSTANT_STRINGS = 4


class Passing:
    def __init__(self, follows_numba: bool, keeps_constants: bool) -> None:
        self.follows_numba = follows_numba
        self.strings_as_data = False
        self.keeps_constants = keeps_constants  # it does not compile with strings as data
        self.strings_met: set[str] | None = None  # during a compilation, those that it was passed
        self._constant_strings: set[frozenset[str]] = set()
        self.layouts: dict[type, dict[str, int]] = {}  # for a class, its attributes in use: see classes.py
        self.struct_classes: dict[type, Any] = {}  # for the present layouts

    def note_compiled(self) -> None:
        if self.strings_met and not self.strings_as_data:
            self._constant_strings.add(frozenset(self.strings_met))

    def has_too_many_strings(self) -> bool:
        return len(self._constant_strings) >= MOST_CONSTANT_STRINGS and not self.keeps_constants
