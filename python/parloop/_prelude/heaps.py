"""The heapq and bisect modules. A heap holds its items in the same order as Python's does."""

from .intrinsics import Value, item_at
from .lists import as_index, builtin_sorted, items_in_slice


def _rise(heap: Value, top: Value, place: Value, item: Value) -> None:
    while place > top and item < item_at(heap, (place - 1) >> 1):
        heap[place] = item_at(heap, (place - 1) >> 1)
        place = (place - 1) >> 1
    heap[place] = item


def _sink(heap: Value, top: Value, item: Value) -> None:
    """The hole goes all the way down before the item rises, which takes fewer comparisons."""
    place = top
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and not item_at(heap, child) < item_at(heap, child + 1):
            child += 1
        heap[place] = item_at(heap, child)
        place = child
    _rise(heap, top, place, item)


def heapq_heappush(heap: Value, item: Value, /) -> None:
    heap.append(item)
    _rise(heap, 0, len(heap) - 1, item)


def heapq_heapreplace(heap: Value, item: Value, /) -> Value:
    least = heap[0]
    _sink(heap, 0, item)
    return least


def heapq_heappop(heap: Value, /) -> Value:
    last = heap.pop()
    return heapq_heapreplace(heap, last) if heap else last


def heapq_heappushpop(heap: Value, item: Value, /) -> Value:
    return heapq_heapreplace(heap, item) if heap and heap[0] < item else item


def heapq_heapify(heap: Value, /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top, item_at(heap, top))


def heapq_nsmallest(n: Value, iterable: Value, key: Value = None) -> Value:
    return items_in_slice(builtin_sorted(iterable, key=key), slice(max(n, 0)))


def heapq_nlargest(n: Value, iterable: Value, key: Value = None) -> Value:
    return items_in_slice(builtin_sorted(iterable, key=key, reverse=True), slice(max(n, 0)))


def _first_where(found: Value, a: Value, lo: Value, hi: Value, key: Value) -> Value:
    low, high = as_index(lo), len(a) if hi is None else as_index(hi)
    if low < 0:
        raise ValueError("lo must be non-negative")
    while low < high:
        middle = low + (high - low) // 2
        if found(a[middle] if key is None else key(a[middle])):
            high = middle
        else:
            low = middle + 1
    return low


def bisect_bisect_left(a: Value, x: Value, lo: Value = 0, hi: Value = None, *, key: Value = None) -> Value:
    return _first_where(lambda item: not item < x, a, lo, hi, key)


def bisect_bisect_right(a: Value, x: Value, lo: Value = 0, hi: Value = None, *, key: Value = None) -> Value:
    return _first_where(lambda item: x < item, a, lo, hi, key)


def bisect_insort_right(a: Value, x: Value, lo: Value = 0, hi: Value = None, *, key: Value = None) -> None:
    a.insert(bisect_bisect_right(a, x if key is None else key(x), lo, hi, key=key), x)


def bisect_insort_left(a: Value, x: Value, lo: Value = 0, hi: Value = None, *, key: Value = None) -> None:
    a.insert(bisect_bisect_left(a, x if key is None else key(x), lo, hi, key=key), x)
