"""Accumulations into scalars, elements and rows: plain ones, and ones with a cast or an overflow check at each step."""

from fuzz.families.draft import DTYPES, WRAPPING

NARROW = ("np.int8", "np.uint8", "np.int16", "np.uint16", "np.int32")
PLACES = ("scalar", "scalar", "keyed", "keyed", "keyed", "affine", "affine", "own")


def target(d, dtype, places=PLACES):
    """Something to accumulate into, and whether the compiler can see which iterations share it."""
    place = d.pick(*places)
    if place == "scalar":
        name = d.name("total")
        d.emit(f"{name} = {dtype}({d.pick(0, 1, 3)})")
        d.exact.append(name)
        return name, True
    if place == "keyed":
        size = d.pick("3", "17", "n + 1", "20 * n + 1")
        keys = d.argument("keys", f"make.indices({'(n, m)' if d.rank == 2 else 'n'}, {size})")
        if d.rank == 2 and d.chance(0.4):
            bins = d.array(dtype, "n // 2 + 1, 3", 0, 9, "bins")
            return f"{bins}[{d.pick('i // 2', 'i - (n + 1) // 2', '-(i // 2)')}, {keys}[i, j] % 3]", False
        return f"{d.array(dtype, size, 0, 9, 'bins')}[{keys}[{'i, j' if d.rank == 2 else 'i'}]]", False
    bins = d.array(dtype, "n + m + 3", 0, 9, "bins")
    shared = ["0", "i % 3", "i // 2", "-1 - i // 4", "2 * i - n"] + ["j", "i + j", "j - i"] * (d.rank == 2)
    return f"{bins}[{'i' if place == 'own' else d.pick(*shared)}]", True


def term(d, dtype, low, high):
    return d.array(dtype, "n, m" if d.rank == 2 else "n", low, high, "x") + ("[i, j]" if d.rank == 2 else "[i]")


def plain(d):
    """One family of operators in one dtype."""
    dtype = d.pick(*DTYPES, "np.uint8", "np.uint64")
    (t, _), x = target(d, dtype), term(d, dtype, -99, 99)
    families = [["{t} += {x}", "{t} -= {x}", "{t} = {x} + {t}", "{t} = {t} - {x} + 1"]] * 3
    families += [["{t} = max({t}, {x})", "{t} = np.maximum({x}, {t})"], ["{t} = min({x}, {t})"]]
    if "int" in dtype:
        families += [["{t} ^= {x}"], ["{t} |= {x}"], ["{t} &= {x} | 65"], ["{t} *= {x} | 1"]]
    family = d.pick(*families)
    return [d.pick(*family).format(t=t, x=x) for _ in range(d.pick(1, 1, 2))]


def near_miss(d):
    """Updates that look like an accumulation, but whose order matters."""
    dtype = d.pick(*WRAPPING)
    (t, _), x = target(d, dtype, ("scalar", "scalar", "affine")), term(d, dtype, -99, 99)
    forms = d.pick(
        ["{t} = {x} - {t}"],
        ["{t} = {t} * 3 + {x}"],
        ["{t} = {t} + {x} + {t}"],
        ["{t} = max({t} + {x}, {x})"],
        ["{t} = {t} + {x} if {x} < 90 else {x}"],
        ["{t} += {x} if {t} > 0 else 1"],
        ["{t} += {x}", "{t} = min({t}, {x} + 200)"],
        ["{t} += {x}", "{t} ^= {x} + 1"],
    )
    return [form.format(t=t, x=x) for form in forms]


def with_cast(d):
    """Each step narrows or rounds the running value, so the steps cannot be regrouped."""
    dtype, narrow = d.pick("np.int64", "np.int64", "np.int32", "np.float64"), d.pick(*NARROW)
    (t, visible), x = target(d, dtype), term(d, dtype, d.pick(-99, 0), 99)
    if dtype == "np.float64":
        forms = ["{t} = np.float64(np.int64({t} + {x} / 4))", "{t} = np.float64(np.float32({t} + {x} * 1234567.1))"]
        forms += ["{t} = np.floor({t} + {x} / 4)"] * visible
    else:
        forms = ["{t} = {wide}({narrow}({t} + {x}))"] * 3 + ["{t} = {wide}({narrow}({t})) + {x}"]
        forms += ["{t} = {wide}({t} + {x} / 4)", "{t} = {wide}({narrow}(max({t}, {x} * 3)))"]
        forms += ["{t} = {wide}(np.bool_({t} + {x}))", "{t} += {wide}({narrow}({x} * 5))"]
        forms += ["{t} = ({t} + {x}) % 251", "{t} = ({t} + {x}) & 255"] * visible
        forms += ["{t} = {narrow}({t} + {x})", "{t} += {x} / 4"] * 2 * ("[" in t)
    return [d.pick(*forms).format(t=t, x=x, wide=dtype, narrow=narrow)]


def with_check(d):
    """A wider sum is stored into a narrow element, which raises if any step's result does not fit."""
    dtype = d.pick(*NARROW)
    t, _ = target(d, dtype)
    most = {"np.int8": 40, "np.uint8": 60, "np.int32": 2**29}.get(dtype, 9000) // d.pick(1, 4, 30)
    x = term(d, "np.int64", d.pick(-most, -most, 0), most)
    if "[" not in t:
        return [f"{t} = {dtype}(int({t}) + int({x}))"]
    return [d.pick(f"{t} += {x}", f"{t} -= {x}", f"{t} = int({t}) + int({x})", f"{t} = max({t}, {x} * 4)")]


def write(d):
    d.rank = d.pick(1, 1, 2)
    kinds = (plain, plain, plain, near_miss, near_miss, with_cast, with_cast, with_check, with_check)
    updates = [line for _ in range(d.pick(1, 1, 1, 2)) for line in d.pick(*kinds)(d)]
    with d.loop("i", d.pick("n", "n", "n", "1, n", "0, n, 2"), 0.85):
        with d.loop("j", "m", 0.3) if d.rank == 2 else d.block(None):
            for update in updates:
                with d.guard(d.chance(0.2) and d.pick("i % 3 != 1", f"{term(d, 'np.int64', -9, 9)} > 0")):
                    d.emit(update)
    d.keeps_order()
