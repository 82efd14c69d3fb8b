"""Several statements that can each raise, in one loop or in neighbouring loops and array statements.

The first error in Python's order is the one that counts, even from a statement whose value nothing uses. A call's data
hold each fault about one time in three, so most calls that raise could have raised something else too.
"""


def faulty(d, good, *faults, prefix="x"):
    return d.argument(prefix, f"make.spoiled({good}, 0.35, {', '.join(faults)})")


def picks(d):
    """Indices into an axis of length n. Each bad one is different, so that the message tells which was met."""
    base = 100 * next(d.numbers)
    return faulty(d, "make.indices(n, n)", f"n + {base}", f"n + {base + 1}", f"-n - {base + 2}", prefix="picks")


def scalar_hazard(d, a):
    """Lines for a loop over i that may raise, and then the name of a value."""
    name, kind = d.name("v"), d.pick("index", "index", "length", "divide", "raise", "assert", "store", "domain", "int")
    if kind == "index":
        return [f"{name} = {a}[{picks(d)}[i]]"], name
    if kind == "length":
        return [f"{name} = {d.array('np.float64', 'max(n - make.pick(0, 0, 1, 4), 0)')}[i]"], name
    if kind == "int":
        return [f"{name} = int({faulty(d, 'make.numbers(np.float64, n)', 'np.nan', 'np.inf')}[i])"], name
    x = faulty(d, "make.numbers(np.int64, n, 1, 99)", "0", "-200") + "[i]"
    if kind == "store":
        return [f"{d.array('np.int8', prefix='narrow')}[i] = {x}"], x
    return {
        "divide": ([f"{name} = 100 {d.pick('//', '%')} int({x})"], name),
        "raise": ([f"if {x} <= 0:", f"    raise KeyError('{name}')"], x),
        "assert": ([f"assert {x} > 0, '{name}'"], x),
        "domain": ([f"{name} = math.floor(math.sqrt({x}))"], name),
    }[kind]


def loop(d, a, hazards):
    out, operator = d.array("np.float64", prefix="out"), d.pick("=", "+=")
    with d.loop("i", d.pick("n", "n", "n", "n", "n - 1, -1, -1"), 0.75):
        for _ in range(hazards):
            lines, value = scalar_hazard(d, a)
            with d.block(d.pick(*[None] * 6, "if i % 4 != 1", "for _ in range(i % 3)")):
                d.emit(*lines, *[f"{out}[i] {operator} {value}"] * d.chance(0.8))


def array_statement(d, a, values):
    name, earlier = d.name("t"), d.pick(*values)
    kind = d.pick("gather", "gather", "shapes", "shapes", "scatter", "empty", "power", "element", "divide")
    if kind == "scatter":
        return d.emit(f"{d.array('np.float64', prefix='out')}[{picks(d)}] = 2.0")
    if kind == "gather":
        value = f"{earlier}[{picks(d)}]"
    elif kind == "shapes":
        value = f"{earlier} + {d.array('np.float64', 'n + make.pick(0, 0, 2)')}"
    elif kind == "empty":
        value = f"{a} + {earlier}[: {d.argument('stop', 'make.pick(0, n, n)')}].max()"
    elif kind == "power":
        value = f"{earlier} + 2 ** {faulty(d, 'make.numbers(np.int64, n, 0, 5)', '-1')}"
    elif kind == "element":
        value = f"{earlier} + {a}[{d.argument('p', 'make.pick(0, -1, n + 7)')}]"
    else:
        value = f"{earlier} + 6 // {d.argument('c', 'make.pick(0, 1, 2)')}"
    d.emit(f"{name} = {value}")
    values.append(name)
    d.exact += [d.pick(name, f"{name}.sum()")] * d.chance(0.5)


def single_statement(d, a):
    """A check between two loops, which the earlier one must not move past."""
    name, c = d.name("v"), d.argument("c", "make.pick(0, 1, 1)")
    d.emit(d.pick(f"assert {c} > 0, '{name}'", f"{name} = 6 // {c}", f"{name} = {a}[n - {c}]"))


def write(d):
    d.least = 2
    a = d.array("np.float64")
    if d.chance(0.3):
        loop(d, a, d.pick(2, 3))
        return d.keeps_order()
    # Stores between the statements show how far the call came.
    values, log = [a], d.chance(0.3) and d.array("np.int64", "4", prefix="log")
    loops = d.pick(0.1, 0.5, 1)
    for step in d.times(2, 3):
        if step and d.chance(0.4):
            single_statement(d, a)
        if d.chance(loops):
            loop(d, a, d.pick(1, 1, 2))
        else:
            array_statement(d, a, values)
        d.emit(*[f"{log}[{step}] = 1000"] * bool(log))
    d.kept_after_error = [log]
    d.declare(MAY_FUSE=sum(line.startswith("    for ") for line in d.lines) > 1)
