"""Views that share memory: two arguments, the items of a list, and one view that overlaps itself."""

from fuzz.families.draft import WRAPPING


def views(d, dtype, count):
    """Expressions for views of n elements of one buffer. Whether they overlap changes from call to call."""
    d.preparation.append(f"base = make.numbers({dtype}, 3 * n + 8)")
    forms = ["make.overlapping(base, n)"] * 5 + ["make.overlapping(base, n)[::-1]", "base[make.between(0, 1) :: 2][:n]"]
    return [d.pick(*forms) for _ in range(count)]


def transfer(d, a, b):
    """Code that writes `a` and reads or writes `b`."""
    form = d.pick("loop", "loop", "loop", "two loops", "statement", "elements")
    if form == "statement":
        d.emit(
            d.pick(f"{a}[:] = {b} + 1", f"{a}[:] += {b}", f"{a}[1:] = {b}[:-1] * 2", f"{a}[:] = {a} * 3 + {b}[::-1]")
        )
    elif form == "elements":
        d.emit(f"before = {b}[{d.pick('0', '-1')}]", f"{a}[{d.pick('0', '1', '-1', 'n // 2')}] = 111")
        d.exact += ["before", f"{b}[0]", f"{b}[-1]"]
    elif form == "two loops":
        d.emit("for i in prange(n):", f"    {a}[i] += 1", "for i in prange(n):", f"    {b}[i] *= 3")
    else:
        at = d.pick("i", "i", "i", "i", "n - 1 - i", "i - 1", "0")
        bodies = [[f"{a}[i] = {b}[{at}] + 1"], [f"{a}[i] += {b}[{at}]"], [f"{a}[i] = 5", f"{b}[i] += 2"]]
        bodies += [[f"v = {b}[i]", f"{a}[i] = v + 1", f"{a}[i] += {b}[i]"], [f"{a}[0] += {b}[i]"]]
        with d.loop("i", "n", 0.8):
            d.emit(*d.pick(*bodies))


def arguments(d, dtype):
    transfer(d, *(d.argument("a", made) for made in views(d, dtype, 2)))


def through_a_list(d, dtype):
    first, second = views(d, dtype, 2)
    way = d.pick("both", "one", "made inside")
    if way == "both":
        items = d.argument("items", f"[{first}, {second}]")
        names = [f"{items}[0]", f"{items}[1]"]
    elif way == "one":
        names = [d.argument("items", f"[{first}]") + "[0]", d.argument("a", second)]
    else:
        a, b = d.argument("a", first), d.argument("a", second)
        d.emit(f"items = [{a}, {b}]")
        names = [f"items[{d.argument('which', 'make.between(0, 1)')}]", b]
    if d.chance(0.5):
        d.emit(f"item = {names[0]}")
        names[0] = "item"
    d.random.shuffle(names)
    transfer(d, *names)


def itself(d, dtype):
    d.rank = 2
    d.preparation.append(f"base = make.numbers({dtype}, (n + 1) * (m + 1) + n)")
    if d.chance(0.75):
        w = d.argument("w", "make.folded(base, n, m)")
    else:
        a, w = d.argument("a", "base"), "w"
        d.emit(f"w = np.lib.stride_tricks.as_strided({a}, (n, m), ({a}.itemsize * {d.small(0, 2)}, {a}.itemsize))")
    x = d.array(dtype, "n, m", prefix="x")
    if d.chance(0.3):
        read = f"{w}[{d.pick('1, 0', '-1, 0', '1, -1')}]"
        d.emit(f"before = {read}", f"{w}[0, {d.pick('-1', '0', 'min(1, m - 1)')}] = 111")
        d.exact += ["before", read]
        return
    own = f"{w}[i, j]"
    bodies = [[f"{own} += {x}[i, j]"], [f"{own} = {x}[i, j]"], [f"{own} = {own} * 3 + 1"]]
    bodies += [[f"v = {w}[i, 0]", f"{own} = {x}[i, j]", f"{x}[i, j] = v + {w}[i, 0]"]]
    with d.loop("i", "n", 0.7), d.loop("j", "m", 0.3):
        d.emit(*d.pick(*bodies))


def write(d):
    d.least = 2
    d.declare(DEPENDENCES="provable")
    d.pick(arguments, arguments, through_a_list, itself)(d, d.pick(*WRAPPING))
