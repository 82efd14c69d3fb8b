"""Turns the values that a function reads from outside into constants and inputs, and sets the test that guards each.

| Value | At first | Once it has changed |
|---|---|---|
| a number | a constant | an input |
| an array | an input whose shape is a constant | an input of any shape |
| a tuple or a list | its items, each by this table | its numbers are inputs; a list that changes length is one |
| a dict, a set, a Generator, or an instance that is changed | an input | an input |
| anything else | a constant | a constant again |

Under Numba's rules, and in the prelude, values are *frozen*: all are constants, and arrays are copied.
"""

import collections
import enum
import functools
import types
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .._runtime import codes
from . import adapting, watches
from .adapting import ListItems, Opaque
from .choices import Choices, History, Key
from .passing import Passing
from .watches import Watch

# A tuple or a list with more numbers than this does not pass each as a parameter.
MAX_NUMBERS = 64
# A longer list is passed at each call, however seldom it changes: as constants, its items would be slow to compile.
MAX_CONSTANT_ITEMS = 20_000
_NUMBER_TYPES = frozenset({int, float, complex, np.longlong, np.ulonglong, *(d.type for d in codes.DTYPES[1:])})
_BOUND_METHODS = (types.MethodType, types.BuiltinMethodType)


class Input:
    """A value that each call passes after its arguments. `key` names the choice that would make more of it constant."""

    def __init__(self, watch: Watch, value: object, key: Key | None = None, frozen: bool = False) -> None:
        self.watch, self.value, self.key, self.frozen = watch, value, key, frozen


def _is_number(value: object) -> bool:
    """Whether a value could be an input. Booleans are not: each of their two values gets its own program."""
    return -(2**63) <= value < 2**63 if type(value) is int else type(value) in _NUMBER_TYPES


def _numbers_in(value: object) -> Iterator[object]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _numbers_in(item)
    elif _is_number(value):
        yield value


def _item_type(value: object) -> object:
    """A description that is equal for values that one list in compiled code can hold, or None if it can hold none."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    if not isinstance(value, tuple | list):
        return type(value) if _is_number(value) or isinstance(value, bool | np.bool_ | str) else None
    kinds = tuple(map(_item_type, value))
    if isinstance(value, tuple):
        return None if None in kinds else (type(value), kinds)
    distinct = set(kinds) - {(list,)} or set(kinds)  # an empty list takes the type of its neighbours
    return None if None in distinct or len(distinct) > 1 else (list, *distinct)


def _native_copy(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    copy = np.array(adapting.plain_array(array), dtype=array.dtype.newbyteorder("="), order="C")
    copy.flags.writeable = False
    return copy


def _as_usable(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A plain view of an array, or a read-only copy if it is byte-swapped or unaligned."""
    plain = adapting.plain_array(array)
    return plain if adapting.is_usable(plain) or adapting.is_wrapped(plain.dtype) else _native_copy(plain)


@functools.cache
def _named_like(kind: Any) -> Any:
    names = [*kind.__match_args__, *["_"] * kind.n_sequence_fields][: kind.n_sequence_fields]
    return collections.namedtuple(kind.__name__, names, rename=True)


def _rebuilt(sequence: Any, items: list[object]) -> tuple[object, ...]:
    if hasattr(sequence, "n_sequence_fields"):  # such as sys.float_info
        return _named_like(type(sequence))(*items)  # type: ignore[no-any-return, arg-type]
    if not hasattr(sequence, "_make"):
        adapting.check_subclass(sequence)
    rebuilt: tuple[object, ...] = sequence._make(items) if hasattr(sequence, "_make") else tuple(items)
    return rebuilt


class Values:
    """The constants, inputs and watches of one attempt at a compilation."""

    def __init__(self, history: History, choices: Choices, passing: Passing) -> None:
        self.history, self.choices, self._passing = history, choices, passing
        self.watches: list[Watch] = []
        self.inputs: list[Input] = []
        self.summaries: dict[Key, set[Hashable]] = collections.defaultdict(set)
        self.changed: list[Key] = []  # what would be an input for having changed, unless the choices forbid it
        self.passed_lists: list[Key] = []
        self.has_constant_lists = False  # of those that could be inputs
        self.object_counts: collections.Counter[type] = collections.Counter()
        self.object_watches: dict[int, tuple[Watch, Key]] = {}  # by the object's id
        self.constants: dict[str, Hashable] = {}  # by name, a summary of each, to tell why a function compiles again

    def watch(self, access: int, holder: object, key: object, parent: Watch | None = None) -> Watch:
        self.watches.append(Watch(access, holder, key, parent))
        return self.watches[-1]

    def input(self, watch: Watch, value: object, key: Key | None = None, frozen: bool = False) -> Opaque:
        self.inputs.append(Input(watch, value, key, frozen))
        return Opaque(self.inputs[-1])

    def keep_constant(self, key: Key) -> None:
        self.choices = self.choices._replace(constant=self.choices.constant | {key})

    def _has_changed(self, key: Key, summary: Hashable) -> bool:
        self.summaries[key].add(summary)
        return self.history.has_changed(key, summary)

    def _may_vary(self, key: Key) -> bool:
        if key in self.choices.constant:
            return False
        self.changed.append(key)
        return self.choices.only is None or key in self.choices.only

    def _constant(self, value: object) -> object:
        value = str(value) if isinstance(value, np.str_) else value
        if isinstance(value, enum.Enum | np.generic | int | float | complex | slice | range | None):
            return value
        self.object_counts[type(value)] += 1
        return Opaque(value)

    def frozen(self, value: Any) -> object:
        """What the front end sees of a value whose later changes must not reach the compiled code."""
        if isinstance(value, np.ndarray):
            copy = _native_copy(value)
            watch = self.watch(watches.ITSELF, copy, None)
            watch.expect(watches.SIZES, np.ndarray, copy.shape)
            return self.input(watch, copy, frozen=True)
        if adapting.is_passed(value, self._passing):
            watch = self.watch(watches.ITSELF, value, None)
            watch.expect(watches.TYPE, type(value))
            return self.input(watch, value)
        if isinstance(value, tuple | list):
            return _rebuilt(value, [self.frozen(item) for item in value])
        return self._constant(value)

    def live(self, watch: Watch, key: Key, value: Any, varies: bool | None = None) -> object:
        """What the front end sees of the value that a watch found. For an item, `varies` is that of its sequence."""
        if isinstance(value, np.ndarray):
            return self._array(watch, key, value)
        if adapting.is_passed(value, self._passing):
            watch.expect(watches.TYPE, type(value))
            return self.input(watch, value)
        if varies is None and (numbers := tuple(_numbers_in(value))):
            varies = self._has_changed(key, repr(numbers))
            if len(numbers) > MAX_NUMBERS:
                return self._sequence(watch, key, value, False, is_changed=varies)
        if isinstance(value, tuple | list):
            return self._sequence(watch, key, value, bool(varies))
        if varies and _is_number(value) and self._may_vary(key):
            watch.expect(watches.TYPE, type(value))
            return self.input(watch, value, key)
        # A bound method is a new object at each lookup.
        watch.expect(watches.EQUAL if isinstance(value, _BOUND_METHODS) else watches.SAME, value)
        self.object_watches[id(value)] = (watch, key)
        name = next(part for part in reversed(key) if isinstance(part, str))
        if not isinstance(value, _BOUND_METHODS):
            self.constants[name] = repr(value) if _is_number(value) or type(value) is str else id(value)
        return self._constant(value)

    def _array(self, watch: Watch, key: Key, array: np.ndarray[Any, Any]) -> object:
        if type(array) is not np.ndarray or not adapting.is_usable(array):
            watch.expect(watches.TYPE, type(array))
            watch, array = self.watch(watches.RESULT, None, _as_usable, watch), _as_usable(array)
        key = (*key, "<shape>")
        if self._has_changed(key, array.shape) and self._may_vary(key):
            watch.expect(watches.TYPE, np.ndarray)
            return self.input(watch, array, key)
        watch.expect(watches.SIZES, np.ndarray, array.shape)
        return self.input(watch, array)

    def _passes_list(self, key: Key, items: list[object], is_changed: bool) -> bool:
        is_changed |= self._has_changed(key, len(items))
        if key in self.choices.constant or _item_type(items) is None:
            return False
        if self.choices.pass_lists or len(items) > MAX_CONSTANT_ITEMS or (is_changed and self._may_vary(key)):
            self.passed_lists.append(key)
            return True
        self.has_constant_lists = True
        return False

    def _sequence(self, watch: Watch, key: Key, value: Any, varies: bool, is_changed: bool = False) -> object:
        items = list(value)
        if isinstance(value, list) and self._passes_list((*key, "<list>"), items, is_changed):
            watch.expect(watches.TYPE, type(value))
            return self.input(watch, value)
        first = len(self.watches)
        seen = [self.live(self.watch(watches.ITEM, None, k, watch), (*key, k), x, varies) for k, x in enumerate(items)]
        self._guard_items(watch, value, items, first)
        return ListItems(seen) if isinstance(value, list) else _rebuilt(value, seen)

    def _guard_items(self, watch: Watch, value: object, items: list[object], first: int) -> None:
        """Sets a sequence's test. If its items are all constants, that one test replaces their watches."""
        parts = self.watches[first:]
        expected = [part.expected for part in parts]
        all_same = all(part.test == watches.SAME for part in parts)
        if all_same and type(value) is list:
            watch.expect(watches.SAME, expected)
        elif all_same and isinstance(value, tuple) and list(map(id, expected)) == list(map(id, items)):
            watch.expect(watches.SAME, value)
        else:
            watch.expect(watches.SIZES, type(value), (len(items),))
            return
        del self.watches[first:]
        for item in items:
            self.object_watches.pop(id(item), None)
