"""Sorting, selecting and searching.

Outside parallel loops all but small arrays go to NumPy, whose sorts use vector instructions. The rest are sorted
here, without recursion, so that it can happen in a loop on a GPU.
"""

import numpy as np

from .._runtime.threads import get_num_threads
from .axes import axis_last, constant, for_each_index
from .creation import check_dtype_is_known
from .intrinsics import (
    OnHost,
    Value,
    allocate,
    check_writable,
    choose,
    convert,
    elementwise,
    foreign,
    in_parallel_loop,
    is_threaded,
    kind_of,
    peek,
    poke,
    prelude,
    reject,
    result_type,
    tabulate,
)
from .operators import kind as kind_letter
from .releases import DIGITIZE_REFUSES_NAN
from .ufunc_rules import operand

WORTH_A_CALL = 128
WORTH_THREADS = 1 << 18
SHORT_RUN = 10
# The shorter side of each split is sorted first, so the sides that wait are fewer than the bits of a length.
MOST_WAITING = 48


def precedes(x: Value, y: Value) -> Value:
    """NumPy's order for sorting: NaNs last, and complex numbers by real part, then imaginary."""
    if kind_letter(x) == "c":
        x_nans, y_nans = 2 * (x.real != x.real) + (x.imag != x.imag), 2 * (y.real != y.real) + (y.imag != y.imag)
        by_parts = precedes(x.real, y.real) | (~precedes(y.real, x.real) & precedes(x.imag, y.imag))
        return choose(x_nans == y_nans, by_parts, x_nans < y_nans)
    return (x < y) | ((y != y) & (x == x)) if kind_letter(x) == "f" else x < y


def _swap(v: Value, i: Value, j: Value) -> None:
    x, y = peek(v, (i,)), peek(v, (j,))
    poke(v, (i,), y)
    poke(v, (j,), x)


def _insertion_sort(v: Value, low: Value, high: Value, less: Value) -> None:
    for i in range(low + 1, high + 1):
        x, j = peek(v, (i,)), i
        while j > low and less(x, peek(v, (j - 1,))):
            poke(v, (j,), peek(v, (j - 1,)))
            j -= 1
        poke(v, (j,), x)


def _heap_sort(v: Value, low: Value, high: Value, less: Value) -> None:
    size = high - low + 1
    unbuilt = size >> 1
    while size > 1:
        if unbuilt > 0:
            unbuilt -= 1
        else:
            size -= 1
            _swap(v, low, low + size)
        parent = unbuilt
        while 2 * parent + 1 < size:
            child = 2 * parent + 1
            child += int(child + 1 < size and less(peek(v, (low + child,)), peek(v, (low + child + 1,))))
            if not less(peek(v, (low + parent,)), peek(v, (low + child,))):
                break
            _swap(v, low + parent, low + child)
            parent = child


def _middle_of_three(v: Value, low: Value, high: Value, less: Value) -> Value:
    quarter = (high - low) >> 2
    i, j, k = low + quarter, (low + high) >> 1, high - quarter
    a, b, c = peek(v, (i,)), peek(v, (j,)), peek(v, (k,))
    rises = less(a, b)
    return choose(rises == less(b, c), j, choose(rises == less(a, c), k, i))


def _split(v: Value, low: Value, high: Value, less: Value) -> Value:
    """Lomuto's partition, without a branch on the data. Returns where the lower side ends and the upper one starts.

    A pivot equal to the item before the range is the smallest in it. Then all its equals go left and are done, so
    that many repeats cost little.
    """
    _swap(v, _middle_of_three(v, low, high, less), high)
    pivot, edge = peek(v, (high,)), low
    is_smallest = low > 0 and not less(peek(v, (low - 1,)), pivot)
    for i in range(low, high):
        x = peek(v, (i,))
        _swap(v, i, edge)
        edge += int(not less(pivot, x) if is_smallest else less(x, pivot))
    _swap(v, edge, high)
    return choose(is_smallest, low, edge) - 1, edge + 1


def _arrange(v: Value, first: Value, last: Value, less: Value) -> None:
    """Puts in positions `first` to `last` what a sort would. Quicksort, until it has used up a budget of n log n."""
    waiting, count = allocate((MOST_WAITING, 2), np.int64, False), 0
    low, high, budget, rest = 0, v.size - 1, 0, v.size
    while rest > 1:
        budget, rest = budget + 3 * v.size, rest >> 1
    while True:
        if low <= last and high >= first:
            if high - low < SHORT_RUN:
                _insertion_sort(v, low, high, less)
            elif budget < 0:
                _heap_sort(v, low, high, less)
            else:
                budget -= high - low
                end, start = _split(v, low, high, less)
                lower_first = end - low < high - start
                poke(waiting, (count, 0), choose(lower_first, start, low))
                poke(waiting, (count, 1), choose(lower_first, high, end))
                low, high, count = choose(lower_first, low, start), choose(lower_first, end, high), count + 1
                continue
        if count == 0:
            return
        count -= 1
        low, high = int(peek(waiting, (count, 0))), int(peek(waiting, (count, 1)))


@OnHost
def _numpy_sort(lanes: Value) -> None:
    lanes.sort()


@OnHost
def _threaded_sort(lanes: Value) -> None:
    if lanes.size < WORTH_THREADS or get_num_threads() == 1:
        lanes.sort()
    else:
        _sample_sort()(lanes)


@OnHost
def _threaded_argsort(lanes: Value, order: Value, stable: Value) -> None:
    """The number of threads does not choose the method, as it must not change the order of equal keys."""
    if lanes.size < WORTH_THREADS:
        _numpy_argsort(lanes, order, stable)
    else:
        _sample_sort()(lanes, order, stable)


def _sample_sort() -> Value:
    from .samplesort import sort

    return sort


@OnHost
def _numpy_partition(lanes: Value, kth: Value) -> None:
    lanes.partition(kth)


@OnHost
def _numpy_argsort(lanes: Value, order: Value, stable: Value) -> None:
    order[...] = lanes.argsort(stable=bool(stable))


@OnHost
def _numpy_argpartition(lanes: Value, order: Value, kth: Value) -> None:
    order[...] = lanes.argpartition(kth)


_numpy_sort.offload("sort", "sort")
_threaded_sort.offload("sort", "sort")
_threaded_argsort.offload("sort", "argsort")
_numpy_partition.offload("sort", "sort")  # a sorted array is partitioned too
_numpy_argsort.offload("sort", "argsort")
_numpy_argpartition.offload("sort", "argsort")


def _suits_numpy(lanes: Value) -> Value:
    return not in_parallel_loop() and lanes.size >= WORTH_A_CALL and lanes.shape[-1] > SHORT_RUN


def _wanted(kth: Value, n: Value) -> Value:
    return (0, n - 1) if kth is None else (int(kth.min(initial=n)), int(kth.max(initial=-1)))


def sort_lanes(lanes: Value, kth: Value = None) -> None:
    """Sorts an array of our own along its last axis, or only so far that the positions in `kth` are right."""
    if not _suits_numpy(lanes):
        first, last = _wanted(kth, lanes.shape[-1])
        for_each_index(lanes.shape[:-1], lambda lane: _arrange(lanes[lane], first, last, precedes))
    elif kth is None:
        foreign(_threaded_sort if is_threaded() else _numpy_sort, lanes)
    else:
        foreign(_numpy_partition, lanes, kth)


def _order_lane(keys: Value, order: Value, first: Value, last: Value) -> None:
    def less(i: Value, j: Value) -> Value:  # ties go by position, which makes any sort stable
        x, y = peek(keys, (i,)), peek(keys, (j,))
        return choose(i < j, ~precedes(y, x), precedes(x, y))

    for k in np.ndindex(order.size):
        poke(order, k, k[0])
    _arrange(order, first, last, less)


def _order(a: Value, axis: Value, stable: Value, kth: Value) -> Value:
    a = np.ravel(a) if axis is None else np.atleast_1d(a)
    result = allocate(a.shape, np.int64, False)
    lanes, order = axis_last(a, 0 if axis is None else axis), axis_last(result, 0 if axis is None else axis)
    kth = None if kth is None else _checked_kth(kth, lanes)
    if not _suits_numpy(lanes):
        first, last = _wanted(kth, lanes.shape[-1])
        for_each_index(lanes.shape[:-1], lambda lane: _order_lane(lanes[lane], order[lane], first, last))
    elif kth is None:
        foreign(_threaded_argsort if is_threaded() else _numpy_argsort, lanes, order, np.asarray(stable))
    else:
        foreign(_numpy_argpartition, lanes, order, kth)
    return result


def _is_stable(kind: Value, stable: Value) -> Value:
    if kind is None:
        return bool(stable)
    if stable is not None:
        raise ValueError("`kind` and `stable` parameters can't be provided at the same time. Use only one of them.")
    if kind not in ("quicksort", "heapsort", "mergesort", "stable"):
        raise ValueError("sort kind must be one of 'quicksort', 'heapsort', 'mergesort' or 'stable'")
    return kind in ("mergesort", "stable")


def _checked_kth(kth: Value, lanes: Value) -> Value:
    given, n = np.ravel(kth), lanes.shape[-1]
    if kind_letter(given) not in ("i", "u"):
        raise TypeError("Partition index must be integer")
    positions = allocate(given.shape, np.int64, False)
    for k in np.ndindex(given.size):
        position = int(peek(given, k))
        if lanes.size and not -n <= position < n:
            raise ValueError(f"kth(={position}) out of bounds ({n})")
        poke(positions, k, position % max(n, 1))
    return positions


def np_argsort(a: Value, axis: Value = -1, kind: Value = None, *, stable: Value = None) -> Value:
    return _order(a, axis, _is_stable(kind, stable), None)


def np_argpartition(a: Value, kth: Value, axis: Value = -1) -> Value:
    return _order(a, axis, False, kth)


def np_sort(a: Value, axis: Value = -1, kind: Value = None, *, stable: Value = None) -> Value:
    check_dtype_is_known(a)
    a, k = (np.ravel(a), 0) if axis is None else (np.asarray(a), axis)
    if _is_stable(kind, stable) and kind_letter(a) in ("f", "c"):  # 0.0 and -0.0 are equal, yet can be told apart
        result = np.empty_like(a)
        result[...] = np.take_along_axis(a, _order(a, k, True, None), k)
        return result
    result = a.copy("K")
    sort_lanes(axis_last(result, k))
    return result


def np_partition(a: Value, kth: Value, axis: Value = -1) -> Value:
    result = np.asarray(a).flatten() if axis is None else np.asarray(a).copy("K")
    lanes = axis_last(result, 0 if axis is None else axis)
    sort_lanes(lanes, _checked_kth(kth, lanes))
    return result


def array_sort(a: Value, axis: Value = -1, kind: Value = None, *, stable: Value = None) -> None:
    check_writable(a)
    lanes = axis_last(a, axis)
    if in_parallel_loop() and not _is_stable(kind, stable):
        sort_lanes(lanes)
    else:
        lanes[...] = np_sort(lanes, -1, kind, stable=stable)


def array_partition(a: Value, kth: Value, axis: Value = -1) -> None:
    lanes = axis_last(a, axis)
    lanes[...] = np_partition(lanes, kth)


def np_lexsort(keys: Value) -> Value:
    order = np.arange(len(keys[0]))
    for key in keys:
        if np.shape(key) != order.shape:
            raise ValueError("all keys need to be vectors of the same length")
        order = order[np_argsort(np.asarray(key)[order], stable=True)]
    return order


def insertion_point(a: Value, x: Value, right: Value) -> Value:
    """Every search of `a` takes as many steps as the longest, so that several can run in lanes. It looks at the
    elements that NumPy would, which shows in an array that is not sorted."""
    dtype = result_type(a, result_type(x).type)
    key, low, high = convert(x, dtype), 0, a.size
    for _ in range(a.size.bit_length()):
        middle = (low + high) >> 1
        item = convert(peek(a, (min(middle, a.size - 1),)), dtype)
        beyond = choose(right, ~precedes(key, item), precedes(item, key)) & (low < high)
        low, high = choose(beyond, middle + 1, low), choose(beyond, high, middle)
    return np.int64(low)


def np_searchsorted(a: Value, v: Value, side: Value = "left", sorter: Value = None) -> Value:
    items = np.asarray(a)
    if items.ndim != 1:
        raise ValueError("np.searchsorted needs an array of one dimension")
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    if sorter is not None:
        if np.shape(sorter) != items.shape:
            raise ValueError("sorter.size must equal a.size")
        items = items[sorter]
    right = side == "right"
    return elementwise(lambda x: insertion_point(items, x, right), operand(v))


def np_digitize(x: Value, bins: Value, right: Value = False) -> Value:
    edges = np.asarray(bins)
    if kind_letter(operand(x)) == "c" or kind_letter(edges) == "c":
        raise TypeError("x may not be complex")
    if edges.ndim != 1:
        raise ValueError("bins must have one dimension")
    # As in NumPy, the first edge that differs sets the direction, and a NaN there counts as falling.
    decided = falls = turns = False
    for (k,) in np.ndindex(max(edges.size - 1, 0)):
        this, following = peek(edges, (k,)), peek(edges, (k + 1,))
        falls = falls if decided else bool(this != following) and not this < following
        decided |= bool(this != following)
        turns |= bool(this < following) if falls else bool(this > following)
        turns |= DIGITIZE_REFUSES_NAN and bool((this != this) | (following != following))
    if turns:
        raise ValueError("bins must be monotonically increasing or decreasing")
    rising = edges[:: -1 if falls else 1]

    def place(value: Value) -> Value:
        k = insertion_point(rising, value, not right)
        return choose(falls, edges.size - k, k)

    return elementwise(place, operand(x))


def _starts_of_runs(ordered: Value) -> Value:
    if kind_of(ordered) != "array":  # of times, strings or float16
        later, earlier = ordered[1:], ordered[:-1]
        return np.concatenate((np.ones(min(len(ordered), 1), bool), (later != earlier) & (earlier == earlier)))

    def starts(index: Value) -> Value:
        x, before = peek(ordered, index), peek(ordered, (max(index[0] - 1, 0),))
        return (index[0] == 0) | ((x != before) & (before == before))

    return tabulate(ordered.shape, starts)


def np_unique(
    ar: Value,
    return_index: Value = False,
    return_inverse: Value = False,
    return_counts: Value = False,
    axis: Value = None,
    *,
    equal_nan: Value = True,
) -> Value:
    check_dtype_is_known(ar)
    if axis is not None:
        return prelude.unique_along(np.asarray(ar), (return_index, return_inverse, return_counts), axis, equal_nan)
    flat = np.ravel(ar)
    needs_order = constant(return_index, "return_index") | constant(return_inverse, "return_inverse")
    order: Value = np_argsort(flat, stable=True) if needs_order else None
    ordered = flat[order] if needs_order else np_sort(flat)
    is_start = _starts_of_runs(ordered)
    if not constant(equal_nan, "equal_nan"):
        is_start = is_start | (ordered != ordered)
    starts = np.flatnonzero(is_start)
    results: Value = (ordered[starts],)
    if return_index:
        results += (order[starts],)
    if return_inverse:
        inverse = allocate(flat.shape, np.int64, False)
        inverse[order] = np.cumsum(is_start) - 1
        results += (inverse.reshape(np.shape(ar)),)
    if constant(return_counts, "return_counts"):
        results += (np.diff(starts, append=flat.size),)
    return results if len(results) > 1 else results[0]


def np_isin(element: Value, test_elements: Value, assume_unique: Value = False, invert: Value = False) -> Value:
    if kind_of(test_elements) not in ("array", "tuple", "list", "range", "scalar"):
        reject("np.isin cannot search ", test_elements)
    values, members = np.asarray(element), np_sort(test_elements, None)

    def found(index: Value) -> Value:
        x = peek(values, index)
        k = insertion_point(members, x, False)
        return np.bool_(k < members.size and peek(members, (k,)) == x) != bool(invert)

    return tabulate(values.shape, found)


def np_union1d(ar1: Value, ar2: Value) -> Value:
    return np_unique(np.concatenate((ar1, ar2), None))


def np_intersect1d(ar1: Value, ar2: Value, assume_unique: Value = False) -> Value:
    if assume_unique:  # repeats are then kept, as in NumPy
        both = np_sort(np.concatenate((ar1, ar2), None))
        return both[:-1][both[1:] == both[:-1]]
    values = np_unique(ar1).astype(result_type(np.asarray(ar1), np.asarray(ar2)), copy=False)
    return values[np_isin(values, ar2)]


def np_setdiff1d(ar1: Value, ar2: Value, assume_unique: Value = False) -> Value:
    values = np.ravel(ar1) if assume_unique else np_unique(ar1)
    return values[np_isin(values, ar2, invert=True)]


array_argsort, array_argpartition, array_searchsorted = np_argsort, np_argpartition, np_searchsorted


def np_setxor1d(ar1: Value, ar2: Value, assume_unique: Value = False) -> Value:
    parts = (np.ravel(ar1), np.ravel(ar2)) if assume_unique else (np_unique(ar1), np_unique(ar2))
    both = np_sort(np.concatenate(parts))
    is_alone = np.ones(both.size, np.bool_)
    is_alone[1:] = both[1:] != both[:-1]
    is_alone[:-1] &= both[1:] != both[:-1]
    return both[is_alone]
