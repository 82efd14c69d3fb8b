"""Values as Numba would return them, and as the real Numba must be given them."""

import sys
from typing import Any

import numpy as np

from .. import _engine
from .._typing.numba_objects import BorrowedList, is_typed_list
from .typed import Dict, List


def _as_typed(value: Any) -> Any:
    if type(value) is dict:
        entries: Dict[Any, Any] = Dict()
        dict.update(entries, {key: _as_typed(item) for key, item in value.items()})
        return entries
    if type(value) is not list:
        return value
    items: List[Any] = List()
    list.extend(items, map(_as_typed, value))
    return items


def returned(value: Any, arguments: tuple[Any, ...]) -> Any:
    """Numbers become Python's, and new lists typed ones, which serve wherever either kind of list would."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mMV":
        return float(value) if type(value) is np.float64 else value.item()  # the first is several times faster
    if isinstance(value, tuple):
        items = [returned(item, arguments) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if isinstance(value, _engine.Generator):
        return value._convert_with(lambda item: returned(item, ()))
    if type(value) is BorrowedList:
        return value.give_back()
    return value if any(value is given for given in arguments) else _as_typed(value)


def for_numba(value: Any, lent: list[tuple[Any, Any]]) -> Any:
    """Notes in `lent` each list of ours with its copy, for the caller to bring up to date."""
    if type(value) is tuple:
        return tuple(for_numba(item, lent) for item in value)
    if isinstance(value, Dict):
        return _dict_for_numba(value, lent)
    if not isinstance(value, List):
        return value._twin() if hasattr(type(value), "_twin") else value
    from .._typing.numba_objects import as_numbas

    theirs = sys.modules["numba.typed"].List
    copy = theirs.empty_list(as_numbas(value.item_type)) if value.item_type else theirs()
    for item in value:
        copy.append(for_numba(item, lent))
    lent.append((value, copy))
    return copy


def _dict_for_numba(value: Dict[Any, Any], lent: list[tuple[Any, Any]]) -> Any:
    from .._typing.numba_objects import as_numbas

    theirs, types = sys.modules["numba.typed"].Dict, value._parloop_types
    is_known = all(kind and kind.sample is not None for kind in types)
    copy = theirs.empty(*(as_numbas(kind) for kind in types if kind)) if is_known else theirs()
    for key, item in value.items():
        copy[key] = for_numba(item, lent)
    lent.append((value, copy))
    return copy


def take_back(lent: list[tuple[Any, Any]]) -> None:
    for ours, copy in lent:
        if isinstance(ours, Dict):
            items = {key: List(item) if is_typed_list(item) else item for key, item in copy.items()}
            ours.update(items)
            for key in ours.keys() - items.keys():
                del ours[key]
        elif not (
            ours and isinstance(ours[0], List) and len(ours) == len(copy)
        ):  # inner lists are in `lent` themselves
            ours[:] = [List(item) if type(item) is type(copy) else item for item in copy]
