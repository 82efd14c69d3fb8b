"""Python ints near 2**31, 2**62 and 2**63: as offsets, limits, range bounds, slice bounds and operands.

Many calls stay just inside 64 bits, and then an OverflowError is as wrong as a value that wrapped.
"""

from fuzz.inputs import LARGEST

LITERALS = [sign * 2**bits + step for bits in (31, 32, 62) for sign in (1, -1) for step in (-1, 0, 1)]
LITERALS += [LARGEST, LARGEST - 1, LARGEST - 7, -LARGEST, -LARGEST - 1, 3_037_000_500, 6_364_136_223_846_793_005]
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def extreme(d, tame=0.3):
    """A literal, or an argument that is small in this share of the calls."""
    if d.chance(0.3):
        return f"({d.pick(*LITERALS)})"
    return d.argument("big", f"make.between(-3, 9) if make.chance({tame}) else make.extreme()")


def offsets(d):
    """An index that adds a huge number, which another may cancel."""
    a, out, k = d.array("np.float64", "n + 16"), d.array("np.float64", prefix="out"), extreme(d, 0.4)
    if d.chance(0.3):
        d.emit(f"start = {d.pick('max({}, 0)', 'min({}, 5)', 'abs({})', '{} // 2', '{} % 8').format(k)}")
        k = "start"
    inner = d.chance(0.5)
    i = d.pick("j", "i + j") if inner else "i"
    near = d.argument("near", f"max(min({k if k != 'start' else 0} - make.between(0, 3), {LARGEST}), -{LARGEST})")
    forms = ["{i} + {k}", "{i} - {k}", "{k} - ({i})", "{i} + {k} - {near}", "{i} + ({k} - {near})", "({i}) * {k}"]
    forms += ["({i} + {k}) % 16", "({i} + {k}) & 7", "min({i} + {k}, n)", "max({i} - {k}, 0)", "({i}) // ({k} | 1)"]
    forms += ["{i} + {k} + {k}", "{i} + 4 * {k}", "({i} + {k}) >> 60"]
    at = d.pick(*forms, *forms[:2] * 4).format(i=i, k=k, near=near)
    with d.loop("i", "n"), d.block(inner and f"for j in range({d.pick(2, 3, 8)})"):
        with d.guard(d.chance(0.3) and d.pick(f"({at}) < len({a})", f"0 <= ({at}) < len({a})", f"({at}) >= 0")):
            d.emit(f"{out}[i] += {a}[{at}]")


def limits(d):
    """A guard, a clamp or a slice with a bound that is far outside the loop's range."""
    a, out, k = d.array("np.float64"), d.array("np.float64", prefix="out"), extreme(d)
    left = d.pick("i", "i", "i", "i + 1", "i - 2", "-i", "2 * i", "n - i", f"i - {k}")
    test = f"{left} {d.pick(*COMPARISONS)} {d.pick(k, k, k, f'{k} - 1', f'{k} + 1', f'-{k}')}"
    bodies = [
        [f"if {test}:", f"    {out}[i] = {a}[i]"],
        [f"if {test}:", f"    {out}[i] = {a}[i]", "else:", f"    {out}[i] = -{a}[i - 1]"],
        [f"if {test}:", "    continue", f"{out}[i] += 1"],
        [f"if {test}:", f"    {out}[i] = {a}[i + 1]"],
        [f"{out}[i] = {a}[{d.pick('min', 'max')}(i, {k})]"],
        [f"{out}[i] = {a}[max(min(i + 1, {k}, n - 1), 0)]"],
        [f"{out}[i] = {a}[i : {k}][:3].sum() + len({a}[{k} : i])"],
        [f"{out}[i] = {a}[i :: {k} | 1][:3].sum()"],
    ]
    with d.loop("i", "n"):
        d.emit(*d.pick(*bodies))


def ranges(d):
    """A short range that lies far from zero, or that takes huge steps."""
    out, step = d.array("np.int64", "n + 16", prefix="out"), d.pick(1, 1, 2, 3, -1, -2)
    if d.chance(0.7):
        low = d.argument("low", f"min(make.extreme(), {LARGEST} - n)")
        high = d.argument("high", f"{low} + n")
        bounds = f"{low}, {high}, {step}" if step > 0 else f"{high}, {low}, {step}"
        place = f"i - {low}"
    else:
        low, high = d.argument("low", "make.extreme()"), d.argument("high", "make.extreme()")
        stride = d.argument("step", f"make.pick(1, 1, -1) * make.pick(2**61, 2**62 + 1, {LARGEST})")
        bounds, place = f"{low}, {high}, {stride}", "i >> 61"
    d.emit("count = 0", "total = 0")
    with d.loop("i", bounds):
        d.emit(f"{out}[{place}] {d.pick('+=', '^=')} {d.pick('i', 'i // 3', 'i % 1000', 'i >> 1', 'i + 1', '-i')}")
        d.emit("count += 1", f"total += {d.pick('i & 255', 'i % 7', 'i > 0', 'i >> 20', 'i')}")
    d.exact += ["count", "total"] + [f"len(range({bounds}))"] * d.chance(0.3)


def expression(d, leaves, depth):
    if depth == 0 or d.chance(0.15):
        return d.pick(*leaves, *leaves, str(d.pick(1, 2, 3, 7, 1000)))
    forms = ["({} + {})", "({} - {})", "({} * {})"] * 2 + ["({} // ({} | 1))", "({} % ({} | 1))", "min({}, {})"]
    forms += ["max({}, {})", "({} ^ {})", "({} & {})", "({} << ({} & 63))", "({} >> ({} & 127))", "(-{})", "abs({})"]
    forms += ["(~{})", "({} ** 2)", "({} * {} % 1000000000039)", "({} * {} >> 64)", "({} * {} & 4294967295)"]
    forms += ["({} * {} // 4611686018427387904)", "(({} + {}) // 2)", "divmod({}, -1)[0]", "int({} < {})"]
    return d.pick(*forms).format(expression(d, leaves, depth - 1), expression(d, leaves, depth - 1))


def arithmetic(d):
    """Expressions of huge operands, stored or compared."""
    out, leaves = d.array("np.int64", prefix="out"), ["i", extreme(d), extreme(d, 0.6)]
    value = expression(d, leaves, d.pick(1, 2, 2))
    stored = d.pick(value, value, f"{value} % 1009", f"{value} & 65535", f"{value} > {expression(d, leaves, 1)}")
    with d.loop("i", "n"):
        if d.chance(0.15):
            d.emit(f"{out}[i] = {value} {d.pick(*COMPARISONS)} float({leaves[1]})")
        else:
            d.emit(f"{out}[i] = {stored}")


def numpy_arithmetic(d):
    """NumPy's integers wrap, and refuse a Python int that their dtype cannot hold."""
    dtype = d.pick("np.int64", "np.int64", "np.uint64", "np.int32", "np.uint32")
    x, out = d.argument("x", f"make.wide({dtype}, n)"), d.array(dtype, prefix="out")
    k = extreme(d) if d.chance(0.5) else d.argument("big", f"np.int64(make.extreme()).astype({dtype})")
    forms = ["{0} + {1}", "{1} - {0}", "{0} * {1}", "{0} // ({1} | 1)", "{0} % ({1} | 1)", "{0} + 1 > {0}"]
    forms += ["{0} < {1}", "{0} * 2 // 2", "abs({0}) >= 0", "({0} + {1}) // 2", "{0} == {1}"]
    form = d.pick(*forms)
    if d.chance(0.25):
        d.emit(f"{out}[:] = {form.format(x, k)}")
        return
    with d.loop("i", "n"):
        d.emit(f"{out}[i] = {form.format(f'{x}[i]', k)}")


def running(d):
    """A Python int that a loop carries. Its partial sums in another order may not fit where Python's do."""
    k, signs = extreme(d, 0.2), d.pick("1 - 2 * (i % 2)", "1 - 2 * (i // 2 % 2)", "(i == 3)", "i", "1")
    updates = [f"total += {k} * ({signs})"] * 4 + [f"total -= {k} // (n + 1)", f"total = max(total, {k} - i)"]
    updates += [f"total = (total * {k} + i) % {d.pick(1000000007, 999999999989, 2**61 - 1, 2**32)}"]
    updates += [f"total = (total * 31 + i + {k}) & {d.pick(2**32 - 1, LARGEST)}", "total += i * i * i * i * i"]
    updates += ["total *= i + 1 if i < 25 else 1", "total += total if i < 70 else 0"]
    d.emit(f"total = {d.pick('0', '1', '1', extreme(d))}")
    with d.loop("i", "n"):
        d.emit(d.pick(*updates))
    d.exact.append(d.pick("total", "total", "total % 1000"))


def write(d):
    d.pick(offsets, offsets, offsets, limits, limits, ranges, arithmetic, arithmetic, numpy_arithmetic, running)(d)
    if not any("[:]" in line for line in d.lines):
        d.keeps_order()
