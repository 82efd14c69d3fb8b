"""Lists, tuples, slices and ranges."""

from .intrinsics import (
    Value,
    append,
    choose,
    item_at,
    iterable,
    keep_items,
    kind_of,
    present,
    reject,
    resolve_slice,
    truncate_list,
)
from .operators import is_same_item, kind
from .structs import has


def as_index(n: Value) -> Value:
    n = present(n)
    n = n.__index__() if has(n, "__index__") else n
    if kind_of(n) != "scalar" or kind(n) in ("f", "c"):
        reject("an integer is needed here, not ", n)
    return int(n)


def _clamped(position: Value, length: Value) -> Value:
    position = as_index(position)
    return min(max(choose(position < 0, position + length, position), 0), length)


def existing_position(position: Value, length: Value, message: Value) -> Value:
    position = as_index(position)
    if not -length <= position < length:
        raise IndexError(message)
    return choose(position < 0, position + length, position)


def _close_gap(items: Value, start: Value, count: Value) -> None:
    if start == 0:
        keep_items(items, count, len(items) - count)
        return
    for k in range(start + count, len(items)):
        items[k - count] = item_at(items, k)
    truncate_list(items, len(items) - count)


def builtin_list(iterable: Value = ()) -> Value:
    if kind_of(iterable) == "range":
        items = [item_at(iterable, 0)] * len(iterable)
        for k in range(len(items)):
            items[k] = item_at(iterable, k)
        return items
    return [item for item in iterable]  # noqa: C416


def split_around_star(items: Value, before: Value, after: Value) -> Value:
    """The values for `first, *rest, last = items`."""
    items = builtin_list(items)
    if len(items) < before + after:
        raise ValueError(f"not enough values to unpack (expected at least {before + after}, got {len(items)})")
    end = len(items) - after
    head = tuple(item_at(items, k) for k in tuple(range(before)))
    return (*head, items[before:end], *(item_at(items, end + k) for k in tuple(range(after))))


def list_copy(items: Value) -> Value:
    return builtin_list(items)


def list_append(items: Value, item: Value) -> None:
    append(items, item)


def list_extend(items: Value, more: Value) -> None:
    more = iterable(more)
    if has(more, "__step__"):  # it may look at the list as that grows
        for item in more:
            append(items, item)
        return
    for k in range(len(more)):
        append(items, item_at(more, k))


def list_insert(items: Value, index: Value, item: Value) -> None:
    place = _clamped(index, len(items))
    append(items, item)
    for k in range(len(items) - 1, place, -1):
        items[k] = item_at(items, k - 1)
    items[place] = item


def list_pop(items: Value, index: Value = None) -> Value:
    if len(items) == 0:
        raise IndexError("pop from empty list")
    if index is None:
        item = item_at(items, len(items) - 1)
        keep_items(items, 0, len(items) - 1)
        return item
    place = existing_position(index, len(items), "pop index out of range")
    item = item_at(items, place)
    _close_gap(items, place, 1)
    return item


def list_remove(items: Value, item: Value) -> None:
    _close_gap(items, list_index(items, item), 1)


def list_clear(items: Value) -> None:
    truncate_list(items, 0)


def list_reverse(items: Value) -> None:
    last = len(items) - 1
    for k in range(len(items) // 2):
        items[k], items[last - k] = item_at(items, last - k), item_at(items, k)


def list_index(items: Value, item: Value, start: Value = 0, stop: Value = None) -> Value:
    for k in range(_clamped(start, len(items)), len(items) if stop is None else _clamped(stop, len(items))):
        if is_same_item(item_at(items, k), item):
            return k
    raise ValueError("the item is not in the sequence")


def list_count(items: Value, item: Value) -> Value:
    count = 0
    for member in items:
        if is_same_item(member, item):
            count += 1
    return count


tuple_index = range_index = list_index
tuple_count = range_count = list_count


def _stable_order(keys: Value, reverse: Value) -> Value:
    """The positions of the keys once sorted, by merging runs of doubling length."""
    n = len(keys)
    order = [k for k in range(n)] * 2  # noqa: C416
    width, source = 1, 0
    while width < n:
        for start in range(source, source + n, 2 * width):
            middle, end = min(start + width, source + n), min(start + 2 * width, source + n)
            left, right = start, middle
            for k in range(start, end):
                overtakes = left == middle or (right < end and _precedes(keys, order[right], order[left], reverse))
                order[k + n - 2 * source] = order[right if overtakes else left]
                left, right = left + (not overtakes), right + overtakes
        width, source = 2 * width, n - source
    return order, source


def _precedes(keys: Value, a: Value, b: Value, reverse: Value) -> Value:
    return bool(item_at(keys, b if reverse else a) < item_at(keys, a if reverse else b))


def builtin_sorted(iterable: Value, /, *, key: Value = None, reverse: Value = False) -> Value:
    items = builtin_list(iterable)
    order, first = _stable_order(items if key is None else [key(item) for item in items], reverse)
    return [item_at(items, order[first + k]) for k in range(len(items))]


def list_sort(items: Value, *, key: Value = None, reverse: Value = False) -> None:
    ordered = builtin_sorted(items, key=key, reverse=reverse)
    list_clear(items)
    list_extend(items, ordered)


def repeat_in_place(items: Value, times: Value) -> None:
    length, times = len(items), as_index(times)
    if times <= 0:
        list_clear(items)
    elif length > (1 << 62) // times:
        raise MemoryError
    else:
        truncate_list(items, length * times)  # at once, so that too many fail before they fill the memory
        for k in range(length, length * times):
            items[k] = item_at(items, k - length)


def slice_indices(part: Value, length: Value) -> Value:
    length = as_index(length)
    if length < 0:
        raise ValueError("length should not be negative")
    step = 1 if part.step is None else as_index(part.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    lowest = -int(step < 0)

    def end(given: Value, at_top: Value) -> Value:
        if given is None:
            return choose(at_top, lowest + length, lowest)
        position = as_index(given)
        return min(max(choose(position < 0, position + length, position), lowest), lowest + length)

    return end(part.start, step < 0), end(part.stop, step > 0), step


def items_in_slice(items: Value, part: Value) -> Value:
    start, step, count = resolve_slice(part, len(items))
    return [item_at(items, start + k * step) for k in range(count)]


def range_in_slice(whole: Value, part: Value) -> Value:
    start, stop, step = slice_indices(part, len(whole))
    return range(whole.start + start * whole.step, whole.start + stop * whole.step, step * whole.step)


def assign_slice(items: Value, part: Value, values: Value) -> None:
    start, _, step = slice_indices(part, len(items))
    count, fresh = resolve_slice(part, len(items))[2], builtin_list(values)
    if step == 1:
        tail = items_in_slice(items, slice(start + count, None))
        truncate_list(items, start)
        list_extend(items, fresh)
        list_extend(items, tail)
        return
    if len(fresh) != count:
        raise ValueError(f"attempt to assign sequence of size {len(fresh)} to extended slice of size {count}")
    for k in range(count):
        items[start + k * step] = item_at(fresh, k)


def delete_item(items: Value, index: Value) -> None:
    items = present(items)
    if has(items, "__delitem__"):
        items.__delitem__(index)
        return
    if kind_of(items) != "list":
        reject("cannot delete an item of ", items, ": only lists and dicts shrink")
    if kind_of(index) != "slice":
        _close_gap(items, existing_position(index, len(items), "list assignment index out of range"), 1)
        return
    doomed = range(*slice_indices(index, len(items)))
    kept = 0
    for k in range(len(items)):
        if k not in doomed:
            items[kept] = item_at(items, k)
            kept += 1
    truncate_list(items, kept)
