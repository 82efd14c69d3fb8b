"""Stores under a guard on the data.

Such a store may or may not carry a dependence, and the compiler cannot know which. So in a prange the data are made
to keep the iterations apart, and only a range loop gets data that do not.
"""

from fuzz.families.draft import DTYPES


def neighbours(d):
    """Flagged iterations read a neighbour. In a prange no two neighbours are both flagged."""
    dtype, parallel = d.pick(*DTYPES), d.chance(0.5)
    at, apart = d.pick(
        ("i - 1", "(np.arange(n) % 2 == 1)"),
        ("n - 1 - i", "(np.arange(n) < n // 2)"),
        ("i // 2", "(np.arange(n) >= (n + 1) // 2)"),
        ("0", "(np.arange(n) > 0)"),
    )
    a, flags = d.array(dtype), d.argument("flags", f"make.flags(n) & {apart}" if parallel else "make.flags(n)")
    with d.loop("i", "n", parallel):
        if not parallel and d.chance(0.4):
            d.emit(f"if {a}[{at}] {d.pick('<', '>')} {a}[i]:", f"    {a}[i] = {a}[{at}]")
        else:
            d.emit(f"if {flags}[i]:", f"    {a}[i] = {a}[{at}] + 1")


def pivots(d):
    """Rows improve on a pivot row. With no negative entries, the pivot row itself never passes the guard."""
    dtype, parallel = d.pick("np.int64", "np.int32", "np.float64", "np.float32"), d.chance(0.6)
    d.sizes = [(n, n) for n in d.random.sample(range(1, 20), 4)] + [(d.pick(40, 130), 130)] * d.chance(0.3)
    a = d.array(dtype, "n, m", 0 if parallel else -3, 99)
    through = d.pick("{a}[i, p] + {a}[p, j]", "max({a}[i, p], {a}[p, j])", "{a}[p, j] + 1").format(a=a)
    with d.loop("p", d.pick("min(n, 3)", "n // 2, n // 2 + 1", "n - 1, max(n - 3, -1), -1"), 0):
        with d.loop("i", "n", parallel), d.loop("j", "m", 0.3 * parallel):
            d.emit(f"better = {through}", f"if better < {a}[i, j]:", f"    {a}[i, j] = better")


def one_finder(d):
    """Iterations that find something store to one element: the same value, or only one of them does."""
    x, found = d.argument("x", "make.permutation(n) % max(n, 1)"), d.array("np.int64", "2", prefix="found")
    wanted, out = d.position("n"), d.array("np.int64", prefix="out")
    with d.loop("i", "n"):
        d.emit(
            *d.pick(
                [f"if {x}[i] == {wanted}:", f"    {found}[0] = i"], [f"if {x}[i] > {wanted}:", f"    {found}[1] = 1"]
            )
        )
        d.emit(*[f"{out}[i] = {x}[i] + 1"] * d.chance(0.5))


def flagged_name(d):
    """A name that is set under one test and read under another. Unless they agree, it carries a value along."""
    dtype = d.pick(*DTYPES)
    x, out = d.array(dtype, prefix="x"), d.array(dtype, prefix="out")
    tests = [d.argument("on", "make.chance(0.6)"), d.argument("flags", "make.flags(n)") + "[i]", f"{x}[i] > 0", "i % 4"]
    first = d.pick(*tests)
    d.emit(f"held = {dtype}(1)")
    with d.loop("i", "n", 0.9):
        d.emit(f"if {first}:", f"    held = {x}[i] + 2", f"{out}[i] += 1")
        d.emit(f"if {d.pick(first, first, f'not ({first})', *tests)}:", f"    {out}[i] += held")
    d.exact += ["held"] * d.chance(0.4)


def write(d):
    shape = d.pick(neighbours, neighbours, pivots, pivots, one_finder, flagged_name, flagged_name)
    if shape is not flagged_name:
        d.declare(DEPENDENCES="none")
    shape(d)
