"""Variables that hold Python's and NumPy's numbers of several types, on different paths or in different iterations.

Such a variable may come back in a wider type, so results go through a store or a conversion that shows the value alone.
"""

import itertools

import numpy as np

NUMPY = (np.bool_, np.uint8, np.uint8, np.int8, np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float32)
LITERALS = {bool: ("True", "False"), int: ("0", "1", "(-1)", "100", "200", "70000"), float: ("0.1", "0.0", "1e10")}
USES = ("{0}", "{0} * 2", "{0} + 100", "{0} - 1", "{0} * {0}", "{0} + {0}", "{0} / 3", "{0} // 2", "{0} % 7", "-{0}")
USES += ("{0} * 0.1", "{0} == 0.1", "{0} < 0", "abs({0})", "{0} >> 1", "{0} + {1}", "{0} + {1}", "{0} * {1}")
USES += ("{0} - {1}", "{0} < {1}", "{0} == {1}", "{0} & {1}", "max({0}, {1}) * 2")


def source(d, kind):
    """An expression of this type, for use in a loop over i."""
    if kind not in LITERALS:
        return d.argument("x", f"make.wide(np.{kind.__name__}, n)") + "[i]"
    if d.chance(0.7):
        return d.pick(*LITERALS[kind])
    return d.argument("c", f"make.pick({', '.join(LITERALS[kind])})")


def is_defined(form, *kinds):
    """Whether NumPy has the operation for every combination of the operands' types."""
    try:
        for first, second in itertools.product(*kinds):
            eval(form.format("a", "b"), {"a": first(1), "b": second(1)})
    except TypeError:
        return False
    return True


def define(d, name):
    """Gives a variable one of two types by a path that the data choose, and returns the types."""
    kinds = [d.pick(*NUMPY), d.pick(int, int, int, float, float, bool, d.pick(*NUMPY))]
    kinds = [d.pick(bool, int), d.pick(int, float)] if d.chance(0.1) else kinds
    d.random.shuffle(kinds)
    first, second = (source(d, kind) for kind in kinds)
    flag = d.pick(d.argument("flags", "make.flags(n)") + "[i]", "i > 0", "i % 3 == 1")
    d.emit(
        *d.pick(
            [f"{name} = {first} if {flag} else {second}"],
            [f"{name} = {first}", f"if {flag}:", f"    {name} = {second}"],
            [f"if {flag}:", f"    {name} = {first}", "else:", f"    {name} = {second}"],
            [f"{name} = {d.pick('max', 'min')}({first}, {second})"],
            [f"{name} = {first} {d.pick('or', 'and')} {second}"],
            [f"{name} = {first}", "for _ in range(i % 3):", f"    {name} = {second}"],
        )
    )
    return kinds


def show(d, value):
    """Stores a value so that both its size and its lowest digits are seen."""
    d.emit(f"shown = {value}", f"{d.array('np.float64', prefix='out')}[i] = shown")
    if d.chance(0.4):
        d.emit(f"{d.array('np.float64', prefix='out')}[i] = shown % 61")


def on_paths(d):
    d.declare(DEPENDENCES="none")
    with d.loop("i", "n", 0.6):
        first = define(d, "u")
        second, other = (define(d, "v"), "v") if d.chance(0.4) else (first, "u")
        with np.errstate(all="ignore"):
            uses = [form for form in d.random.sample(USES, 6) if is_defined(form, first, second)]
        show(d, (uses or USES)[0].format("u", other))


def over_iterations(d):
    """A variable that starts as a Python number and takes a NumPy type when the loop first updates it."""
    kind = d.pick(*NUMPY)
    d.emit(f"u = {d.pick(*LITERALS[d.pick(int, int, float, bool)])}")
    x, flag = source(d, kind), d.argument("flags", "make.flags(n)")
    updates = [f"u = {x}", f"u = max(u, {x})", f"u = min({x}, u)"]
    if kind is not np.float32 and not any(text in d.lines[-1] for text in LITERALS[float]):
        updates += [f"u += {x}"] * 3
    with d.loop("i", "n", 0.5):
        if d.chance(0.5):
            show(d, d.pick("u", "u * 2", "u + 100", "u + u", "u / 3"))
        with d.guard(d.chance(0.6) and f"{flag}[i]"):
            d.emit(d.pick(*updates))
    d.exact += ["float(u)", d.pick("float(u * 2)", "float(u % 61)", "float(u + u)")]


def write(d):
    d.pick(on_paths, on_paths, over_iterations)(d)
