"""A prange inside a prange, written out or in a helper. The inner one may accumulate or have a dependence."""

from fuzz.families.draft import DTYPES


def inner_loop(d, x, a, has_total):
    """A prange over row i. Only `total` is shared with other rows."""
    bounds = d.pick("m", "m", "m", "1, m", "min(i + 1, m)", "m - 1, -1, -1", "0, m, 2")
    behind = d.pick("j - 1", "(j - 1) % m", "(j + 1) % m", "m - 1 - j", "j // 2", "0", "max(j - 2, 0)", "j - m")
    bodies = [
        [f"{a}[i, j] = {a}[i, {behind}] + {x}[i, j]"],
        [f"{a}[i, j] = {a}[i, {behind}] + 1"],
        [f"{a}[i, j] += {x}[i - 1, {behind}]"],
        [f"{a}[i, {d.pick('0', 'j // 2', 'j % 2')}] {d.pick('+=', '=')} {x}[i, j]"],
        [f"row += {x}[i, j]"],
        [f"row = max(row, {x}[i, j])"],
        [f"row += {x}[i, j]", f"{a}[i, j] = row"],
        [f"if {x}[i, j] > 0:", f"    row = {x}[i, j]"],
        [f"{a}[i, j] = row", f"row = {x}[i, j]"],
        [f"if {x}[i, j] > 7:", "    break", f"{a}[i, j] += 1"],
        ["for t in prange(3):", f"    {a}[i, j] += {x}[i, (j + t) % m]"],
    ]
    bodies += [[f"total += {x}[i, j]"], [f"total += {x}[i, j]", f"row -= {x}[i, j]"]] * has_total
    with d.loop("j", bounds, 0.95):
        d.emit(*d.pick(*bodies))


def write(d):
    d.rank, dtype = 2, d.pick(*[dtype for dtype in DTYPES if dtype != "np.float32"])
    parallel = d.chance(0.9)
    d.declare(DEPENDENCES="none" if parallel else None)
    x, a, out = d.array(dtype, "n, m", -9, 9, "x"), d.array(dtype, "n, m", -9, 9), d.array(dtype, prefix="out")
    in_helper = d.chance(0.25)
    if in_helper:
        d.emit(f"row = {dtype}(1)")
        inner_loop(d, x, a, has_total=False)
        d.helpers, d.lines = [f"def helper({x}, {a}, i, m):", *d.lines, "    return row", ""], []
    d.emit(f"total = {dtype}(0)")
    with d.loop("i", d.pick("n", "n", "1, n"), parallel):
        d.emit(f"row = helper({x}, {a}, i, m)" if in_helper else f"row = {dtype}(1)")
        for _ in range(d.pick(1, 1, 2) - in_helper):
            inner_loop(d, x, a, has_total=True)
        d.emit(f"{out}[i] = row")
    d.exact.append("total")
