"""Indices that come close to the ends of an array, from either side and under guards that may be off by one.

A check that is wrongly removed shows as a missed IndexError, and a wrap that is wrongly removed as a wrong value.
"""

from fuzz.families.draft import DTYPES

OUTER_BOUNDS = ("n", "n", "n", "1, n", "n - 1", "0, n, 2", "1, n, 3", "n - 1, -1, -1", "n - 1, 0, -2")


def index(d, i, extent):
    """An index, and the length that an array needs for it when the offsets are zero."""
    c, k = d.pick(2, 3, 4), d.pick(1, 1, 2, 3)
    forms = [
        ("{i}", "{e}"),
        ("{i} + {s}", "{e}"),
        ("{i} - {s}", "{e}"),
        (f"{{i}} + {k}", f"{{e}} + {k}"),
        (f"{{i}} - {k}", "{e}"),
        ("{e} - {i}", "{e} + 1"),
        ("{e} - 1 - {i} + {s}", "{e}"),
        ("-{i} - 1", "{e}"),
        ("{s} - {i}", "{e}"),
        ("{i} - {e}", "{e}"),
        ("2 * {i} - {e}", "{e}"),
        (f"{c} * {{i}} + {k}", f"{c} * {{e}} + {k + 1 - c}"),
        ("{i} * {s}", "2 * {e}"),
        (f"({{i}} + {k}) // {c}", f"({{e}} + {k - 1}) // {c} + 1"),
        (f"({{i}} - {k}) // {c}", f"{{e}} // {c} + 1"),
        (f"{{i}} // -{c}", f"({{e}} + {c - 2}) // {c}"),
        (f"({{i}} + {{s}}) % {c}", f"{c}"),
        (f"{{i}} % -{c}", f"{c - 1}"),
        ("({i} + {s}) % ({e} + 1)", "{e} + 1"),
        (f"{{i}} & {2**k - 1}", f"{2**k}"),
        (f"{{i}} >> {k}", f"(({{e}} - 1) >> {k}) + 1"),
        ("{i} ^ 1", "{e} + {e} % 2"),
        ("min({i} + {s}, {e})", "{e} + 1"),
        ("max({i} - {s}, 0)", "{e}"),
        (f"max({{i}} - {k}, -1)", "{e}"),
        ("abs({i} - {s})", "{e}"),
        ("({i} + 1 if {i} % 2 else {i} - 1)", "{e} + 1"),
        ("{i} * {i} % 7 + {i} // 2", "{e} // 2 + 4"),
    ]
    form, length = d.pick(*forms)
    return form.format(i=i, e=extent, s=d.small(-2, 2) if "{s}" in form else None), length.format(e=extent)


def joint_index(d):
    """An index that depends on both loops of a nest, and the length that it needs."""
    return d.pick(
        ("i + j", "n + m - 1"),
        ("i - j", "max(n, m - 1)"),
        ("j - i + n - 1", "n + m - 1"),
        ("i * m + j", "n * m"),
        ("j * n + i", "n * m"),
        ("i * j", "(n - 1) * (m - 1) + 1"),
        ("(i - 1) * j", "max((n - 2) * (m - 1) + 1, m - 1)"),
        ("min(i, j)", "min(n, m)"),
        ("max(i, j)", "max(n, m)"),
    )


def tight(length):
    """The length, which in some calls is one too short."""
    return f"max({length} + make.pick(-1, 0, 0, 0, 1, 2), 0)"


def access(d, dtype, total):
    """Reads an element into `total`, or adds to an element that other iterations may add to."""
    if d.rank == 2 and d.chance(0.3):
        (row, rows), (column, columns) = index(d, "i", "n"), index(d, "j", "m")
        a = d.array(dtype, f"{tight(rows)}, {tight(columns)}")
        at, length, element = column, f"{a}.shape[1]", f"{a}[{row}, {column}]"
    else:
        choices = [lambda: index(d, "i", "n")] + [lambda: index(d, "j", "m"), lambda: joint_index(d)] * (d.rank - 1)
        at, needed = d.pick(*choices)()
        a = d.array(dtype, tight(needed))
        length, element = f"len({a})", f"{a}[{at}]"
    guards = [f"({at}) {d.pick('<', '<=')} {length}", f"0 <= ({at}) {d.pick('<', '<=')} {length}", f"({at}) >= 0"]
    guards += [f"i {d.pick('<', '!=')} n - 1", "i > 0", "i % 2 == 0"]
    condition = d.pick(*guards) if d.chance(0.35) else None
    if d.chance(0.08):
        condition = d.argument("on", "make.chance(0.5)")
    if condition and d.chance(0.15):
        d.emit(f"{total} += {element} if {condition} else 1")
        return
    if condition and d.chance(0.2):
        d.emit(f"if not ({condition}):", "    continue")
        condition = None
    with d.guard(condition):
        d.emit(f"{element} += 1" if d.chance(0.2) else f"{total} += {element}")


def write(d):
    d.rank, dtype = d.pick(1, 1, 2), d.pick(*DTYPES)
    d.declare(DEPENDENCES="none")
    out = d.array(dtype, prefix="out")
    columns = d.pick("m", "m", "m", "1, m", "min(i, m)", "i % 3, m", "m - 1, -1, -1", "0, m, 2")
    with d.loop("i", d.pick(*OUTER_BOUNDS), 0.7), d.block(d.rank == 2 and f"for j in range({columns})"):
        for _ in range(d.pick(1, 1, 2)):
            access(d, dtype, f"{out}[i]")
    d.keeps_order()
