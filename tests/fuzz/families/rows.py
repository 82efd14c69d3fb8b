"""Accumulations of whole rows that are spelled out: `s = s + row` and `o[idx] = o[idx] + w`."""

from fuzz.families.draft import DTYPES


def spelled_out(d, dtype, target, term):
    forms = ["{0} = {0} + {1}"] * 3 + ["{0} = {1} + {0}", "{0} = {0} - {1}", "{0} = np.maximum({0}, {1})", "{0} += {1}"]
    return d.pick(*forms, *["{0} = {0} ^ {1}"] * ("int" in dtype)).format(target, term)


def rebinding(d, dtype, x):
    """Each step makes a new array, so the one that the name started as must not change."""
    start = d.array(dtype, "m", prefix="start")
    d.emit(f"s = {d.pick(start, start, f'{start}.copy()', f'np.zeros(m, {dtype})')}", "first = s")
    with d.loop("i", "n", 0.9):
        with d.guard(d.chance(0.25) and "i % 3 != 0"):
            d.emit(spelled_out(d, dtype, "s", d.pick(f"{x}[i]", f"{x}[i] * 2", f"{x}[i, ::-1]")))
        if d.chance(0.15):
            d.emit(f"{d.array(dtype, 'n, m', prefix='out')}[i] = s")
    d.exact += ["s", "first"]


def indexed(d, dtype, x):
    """The index is a row number, a slice, a mask, or an array whose repeated entries count once."""
    way = d.pick("array", "array", "row", "slice", "mask")
    if way == "array":
        size = d.pick("m + 2", "3 * n + m")
        target = d.array(dtype, size, prefix="o") + f"[{d.argument('idx', f'make.indices((n, m), {size})')}[i]]"
    elif way == "row":
        target = d.array(dtype, "3, m", prefix="o") + f"[{d.argument('idx', 'make.indices(n, 3)')}[i]]"
    elif way == "slice":
        target = d.array(dtype, "m + 3", prefix="o") + "[i % 4 : i % 4 + m]"
    else:
        target = d.array(dtype, "m", prefix="o") + f"[{x}[i] > 0]"
    weight = d.array(dtype, prefix="w") + "[i]"
    with d.loop("i", "n", 0.9):
        d.emit(spelled_out(d, dtype, target, weight if way == "mask" or d.chance(0.4) else f"{x}[i]"))


def write(d):
    d.rank, dtype = 2, d.pick(*DTYPES)
    d.pick(rebinding, indexed)(d, dtype, d.array(dtype, "n, m", prefix="x"))
