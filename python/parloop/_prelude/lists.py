"""Lists and tuples."""

from .intrinsics import Value, append, item_at


def builtin_list(iterable: Value = ()) -> Value:
    return [item for item in iterable]  # noqa: C416


def list_append(items: Value, item: Value) -> None:
    append(items, item)


def list_extend(items: Value, more: Value) -> None:
    for k in range(len(more)):
        append(items, item_at(more, k))


def list_index(items: Value, item: Value) -> Value:
    for k in range(len(items)):
        if item_at(items, k) == item:
            return k
    raise ValueError("the item is not in the sequence")


tuple_index = list_index
