"""Compiles a function, trying again until its constants and inputs suit the way that it uses them.

Usually the first attempt works. But a number that has changed is first tried as an input, and the function may need it
as a constant: as an index into a mixed tuple, say. And a global list is first tried as a tuple of its items, but the
function may append to it. The front end then fails, and this module searches for choices that do work. The search
runs only the front end, which takes milliseconds, and the function's history keeps what it finds.
"""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from .._errors import TypingError
from .choices import Choices, History, Key, Retry
from .passing import Passing
from .resolver import Resolver, Translated

T = TypeVar("T")


class Attempts(Generic[T]):
    """`build` compiles with a given resolver. `live` is false under Numba's rules."""

    def __init__(self, history: History, passing: Passing, live: bool, build: Callable[[Resolver], T]) -> None:
        self._history, self._passing, self._live, self._build = history, passing, live, build
        self._failures: list[tuple[int, TypingError]] = []  # each with how far its attempt came
        self.resolver: Resolver  # that of the latest attempt

    def run(self) -> T:
        """Strings that are passed as data may turn out to be needed as constants."""
        passing = self._passing
        met: set[Any] = set()
        passing.strings_met = met
        passing.strings_as_data |= passing.has_too_many_strings()
        try:
            return self._search()
        except TypingError:
            if not (passing.strings_as_data and met):
                raise
            return self._search_with_constant_strings()
        finally:
            passing.note_compiled()
            passing.strings_met = None

    def _search_with_constant_strings(self) -> T:
        self._passing.strings_as_data, self._passing.keeps_constants = False, True
        self._failures.clear()
        try:
            return self._search()
        except TypingError:  # the strings were not at fault
            self._passing.keeps_constants = False
            raise

    def _search(self) -> T:
        try:
            return self._attempt(self._history.choices)
        except TypingError:
            values = self.resolver.values
            if not (values.changed or values.has_constant_lists or values.passed_lists):
                raise
        plain = self._find_plain()
        try:
            return self._attempt(self._with_inputs(plain))
        except TypingError:  # another thread may have changed a global during the search
            return self._attempt(plain)

    def _attempt(self, choices: Choices, trial: bool = False) -> T:
        while True:
            self.resolver = Resolver(self._history, choices, self._passing, self._live, trial)
            try:
                return self._build(self.resolver)
            except Retry as retry:
                choices = retry.choices
            finally:
                self.resolver.places.forget_values()

    def _works(self, choices: Choices) -> bool:
        try:
            self._attempt(choices, trial=True)
        except Translated:
            return True
        except TypingError as error:
            self._failures.append((self.resolver.progress, error))
        return False

    def _plain_choices(self) -> Iterator[Choices]:
        """The ways to treat lists, with every number and shape a constant."""
        plain = Choices(self._history.choices.constant, only=frozenset())
        yield plain
        yield plain._replace(pass_lists=True)
        for key in self.resolver.values.passed_lists:
            yield plain._replace(pass_lists=True, constant=plain.constant | {key})
        yield plain._replace(pass_lists=False)

    def _find_plain(self) -> Choices:
        """If nothing works, the mistake is the user's, and the attempt that came furthest describes it best."""
        if not any(map(self._works, self._plain_choices())):
            raise max(self._failures, key=lambda failure: failure[0])[1]
        return self.resolver.values.choices

    def _with_inputs(self, plain: Choices) -> Choices:
        """Makes inputs of all that has changed and need not be constant. The latest attempt must be that of `plain`."""
        changed = list(dict.fromkeys(self.resolver.values.changed))
        only = self._widen(plain, frozenset(), changed)
        return plain._replace(only=only, constant=plain.constant | (set(changed) - only))

    def _widen(self, plain: Choices, only: frozenset[Key], keys: list[Key]) -> frozenset[Key]:
        """Adds to `only` those keys that can be inputs too, by bisection."""
        if not keys or self._works(plain._replace(only=only.union(keys))):
            return only.union(keys)
        half = len(keys) // 2
        return self._widen(plain, self._widen(plain, only, keys[:half]), keys[half:]) if half else only
