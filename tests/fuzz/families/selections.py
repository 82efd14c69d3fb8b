"""Selections by masks: reduced, named, written back, and with the mask or the source changed in between."""

from fuzz.families.draft import WRAPPING


def write(d):
    d.rank = d.pick(1, 1, 2)
    shape, dtype = ("n", "n, m")[d.rank - 1], d.pick(*WRAPPING)
    arrays = [d.array(dtype, shape, -9, 9) for _ in range(3)]
    given = d.argument("f", f"make.flags(({shape},))")
    d.emit(f"keep = {d.pick(given, f'{arrays[0]} > 2', f'{given} & ({arrays[1]} < 5)')}")
    masks = ["keep", "keep", "keep", "~keep", f"{arrays[0]} > 2"]
    named = {mask: [] for mask in masks}

    def selection(mask, depth=0):
        if depth < 2 and d.chance(0.4):
            return f"({selection(mask, depth + 1)} {d.pick('+', '-', '*')} {d.pick('3', selection(mask, depth + 1))})"
        return d.pick(f"{d.pick(*arrays)}[{mask}]", f"{d.pick(*arrays)}[{mask}]", *named[mask])

    def statement(top):
        mask, name, array = d.pick(*masks), d.name("r"), d.pick(*arrays)
        forms = [
            f"{array}[{mask}] {d.pick('=', '=', '+=')} {selection(mask)}",
            f"{array}[{mask}] {d.pick('=', '*=')} 2",
            f"{array}[{mask}] = {selection(mask)}[::-1]",
            d.pick(f"{array} += 1", f"keep = {array} < 3", f"keep[...] = {array} > 0"),
        ]
        results = [
            f"{selection(mask)}.{d.pick('sum', 'sum', 'max', 'min', 'any', 'argmax')}()",
            f"len({selection(mask)})",
            f"np.cumsum({selection(mask)})",
            f"sum({dtype}(v) * 2 for v in {selection(mask)}[:50]) + {dtype}(0)",
            selection(mask),
        ]
        if not top or d.chance(0.5):
            d.emit(d.pick(*forms))
        elif d.chance(0.35):
            d.emit(f"{name} = {selection(mask)}")
            named[mask].append(name)
        else:
            d.emit(f"{name} = {d.pick(*results)}")
            d.exact.append(name)

    for _ in d.times(2, 5):
        if d.chance(0.15):
            with d.loop("t", d.pick("3", "17"), 0):
                for _ in d.times(1, 2):
                    statement(top=False)
        else:
            statement(top=True)
