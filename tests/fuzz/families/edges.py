"""Stencils that clamp, wrap or test their neighbours' positions, which matters only near the ends of a row."""

from fuzz.families.draft import DTYPES


def offset(d):
    return d.pick("1", "1", "2", "(-1)", "(-1)", "(-2)", "(-3)", "5") if d.chance(0.7) else d.small(-4, 4)


def neighbour(d, j, extent, step):
    """An index that stays inside the axis, or wraps as a negative one does."""
    at, last = f"{j} + {step}", f"{extent} - 1"
    return d.pick(
        f"min(max({at}, 0), {last})",
        f"max(min({at}, {last}), 0)",
        f"({at}) % {extent}",
        f"({at} + {extent}) % {extent}",
        f"min({j} + {d.pick(1, 2, 3)}, {last})",
        f"max({j} - {d.pick(1, 2, 3)}, 0)",
        f"max({j}, min(2, {last}))",
        f"{j} - 1",
        f"({j} + 1 if {j} < {last} else 0)",
        f"({last} if {j} == 0 else {j} - 1)",
        f"min(abs({at}), {last})",
        f"max({last} - {j} - 1, 0)",
    )


def border_test(d, j, extent):
    width = d.pick("0", "1", "1", "2", "3", "33") if d.chance(0.7) else d.small(-1, 5)
    near_start = f"{j} {d.pick('<', '<=', '==', '!=', '>', '>=')} {width}"
    near_end = f"{j} {d.pick('<', '<=', '==', '!=', '>', '>=')} {extent} - {d.pick('1', '1', '2', width)}"
    inside = f"{width} {d.pick('<', '<=')} {j} {d.pick('<', '<=')} {extent} - 1 - {width}"
    both = f"{near_start} {d.pick('and', 'or')} {near_end}"
    return d.pick(near_start, near_end, inside, both, f"not ({both})", f"{j} + {width} >= {extent}")


def write(d):
    d.rank, dtype = d.pick(1, 2), d.pick(*DTYPES)
    d.declare(DEPENDENCES="none")
    shape, extent, own = ("n, m", "m", "i, j") if d.rank == 2 else ("n", "n", "j")
    x, out = d.array(dtype, shape, prefix="x"), d.array(dtype, shape, prefix="out")

    def element(column):
        row = neighbour(d, "i", "n", offset(d)) if d.chance(0.3) else "i"
        return f"{x}[{row}, {column}]" if d.rank == 2 else f"{x}[{column}]"

    def add_term():
        style, step = d.pick("clamp", "clamp", "inside", "test", "window"), "w"
        radius = style == "window" and d.small(0, 2)
        with d.block(radius and f"for w in range(-{radius}, {radius} + 1)"):
            step = step if radius else offset(d)
            if style == "inside" or (radius and d.chance(0.4)):
                with d.guard(d.pick(f"0 <= j + {step} < {extent}", f"j + {step} >= 0 and j + {step} <= {extent} - 1")):
                    d.emit(f"total += {element(f'j + {step}')}")
            else:
                with d.guard(style == "test" and border_test(d, "j", extent)):
                    d.emit(f"total += {element(neighbour(d, 'j', extent, step))} * {d.pick(1, 2, 3)}")

    columns = d.pick(*[extent] * 5, f"1, {extent}", f"{extent} - 1", f"{d.pick(2, 40)}, {extent}")
    with d.block(d.rank == 2 and "for i in prange(n)"), d.loop("j", columns, 0.9 if d.rank == 1 else 0.4):
        if d.chance(0.25):
            d.emit(f"if {border_test(d, 'j', extent)}:", f"    {out}[{own}] += 1", "    continue")
        d.emit(f"total = {x}[{own}]")
        for _ in d.times(1, 3):
            add_term()
        d.emit(f"{out}[{own}] {d.pick('=', '+=')} total")
