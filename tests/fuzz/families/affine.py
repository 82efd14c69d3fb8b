"""Loop nests whose bounds, guards and indices are affine, with and without dependences.

The compiler has to find every dependence here, so nothing is arranged to avoid one. Positions that are arguments
change from call to call, which gives one program a dependence in some calls and none in others.
"""

from fuzz.families.draft import DTYPES, WRAPPING

# In these, {i} is an index below the extent {e} and {c} is a small constant. {p} and {q} are arguments below the
# extent, and {s} is one near zero.
NEVER_NEGATIVE = (
    "{i}",
    "{i}",
    "{e} - 1 - {i}",
    "{i} // {c}",
    "{i} % {c}",
    "{i} - {i} % {c}",
    "({i} + {e}) // 2",
    "max({i} - {c}, 0)",
    "min({i} + {c}, {e} - 1)",
    "min({i}, {p})",
    "{e} // 2",
    "{p}",
    "0",
)
ANY_SIGN = (*NEVER_NEGATIVE, "{i} - 1", "{i} - 1", "{i} - {p}", "-1 - {i}", "-{i}", "{i} - {e}", "-1")
# For an axis of 4 * {e} + 16.
SPREAD = (
    "{c} * {i}",
    "{c} * {i} + 1",
    "2 * {i} + {p}",
    "{i} + {c}",
    "{i} + {p}",
    "{i} + {e}",
    "{i} + {e} - 1",
    "2 * {e} - {i}",
    "2 * ({e} - 1 - {i})",
    "{i} // 2 * 4 + {i} % 2",
    "-1 - 3 * {i}",
    "{i} - {c}",
    "{i}",
)
# A written and a read index of such an axis that only just meet, or only just miss each other.
NEAR_MISSES = (
    ("2 * {i}", "2 * {i} + 1"),
    ("2 * {i}", "2 * {i} + {c}"),
    ("2 * {i}", "4 * {i} + 1"),
    ("3 * {i} + 1", "3 * {i} + {p}"),
    ("{i}", "{i} + {e}"),
    ("{i} + 1", "{i} + {e}"),
    ("{i}", "2 * {e} - 1 - {i}"),
    ("{i}", "2 * {e} - 2 - {i}"),
    ("{i} + {p}", "{i} + {c}"),
    ("{i}", "{i} + {p}"),
    ("{i} + {q}", "{i} + {p}"),
    ("{i}", "{i} + {e} + {s}"),
    ("{i}", "{i} + {e} + {s}"),
    ("2 * {i}", "2 * {i} + 2 * {e} + {s}"),
    ("{i}", "{e} + {s}"),
    ("{i} + 2", "2 * {e} + {s} - {i}"),
    ("{i}", "{i} - 4 * {e} - 16"),
    ("{i} + 1", "{i} - 4 * {e} - 16"),
)
GUARDS = (
    "{p} <= {i} < {q}",
    "{p} <= {i} < {p} + {c}",
    "{i} < {p}",
    "{i} > {p}",
    "{i} != {p}",
    "{i} == {p}",
    "{i} % 2 == 0",
    "{i} % {c} == 1",
    "{i} < {e} // 2",
    "2 * {i} >= {e}",
    "{i} < {p} or {i} > {q}",
    "0 < {i} < {e} - 1",
)
PAIR_GUARDS = ("j < i", "j <= i", "i != j", "(i + j) % 2 == 0", "i + j < m")
BOUNDS = ("{e}",) * 6 + (
    "1, {e}",
    "{e} - 1",
    "{e} // 2",
    "({e} + 1) // 2",
    "0, {e}, {c}",
    "1, {e}, 2",
    "{e} - 1, -1, -1",
    "{e} - 1, 0, -2",
    "{p}, {e}",
    "{p}, {q}",
)
TRIANGLES = ("min(i, m)", "min(i + 1, m)", "i, m", "i + 1, m", "i % 2, m, 2", "max(i - 2, 0), min(i + 3, m)")


class Nest:
    def __init__(self, d):
        self.d, self.dtype = d, d.pick(*DTYPES)
        self.positions = {}

    def position(self, letter, extent):
        if (letter, extent) not in self.positions:
            self.positions[letter, extent] = self.d.position(extent)
        return self.positions[letter, extent]

    def fill(self, form, index="i", extent="n"):
        positions = {letter: self.position(letter, extent) for letter in "pq" if f"{{{letter}}}" in form}
        slack = "{s}" in form and self.d.argument("s", "make.between(-2, 1)")
        return form.format(i=index, e=extent, c=self.d.pick(2, 2, 3, 4), s=slack, **positions)

    def choose(self, forms, index="i", extent="n"):
        return self.fill(self.d.pick(*forms), index, extent)

    def condition(self, rank):
        d = self.d
        if d.chance(0.1):
            limit = d.argument("limit", "make.pick(make.extreme(), make.position(n))")
            return f"i {d.pick('<', '<=', '>', '>=')} {limit}"
        if rank == 2 and d.chance(0.6):
            return self.choose(GUARDS, "j", "m") if d.chance(0.5) else d.pick(*PAIR_GUARDS)
        return self.choose(GUARDS)

    def store(self, written, read, term):
        """Floats take only forms whose values grow slowly, so that they stay exact."""
        forms = ["{0} = {1} + {2}"] * 3 + ["{0} = {1}", "{0} = {2}", "{0} += {2}", "{0}, {1} = {1}, {0}"]
        forms += ["{0} += {1}", "{0} = {1} * 3 + {0}"] * (self.dtype in WRAPPING)
        self.d.emit(self.d.pick(*forms).format(written, read, term))

    def body(self, rank, pair, term):
        """One or two stores. `pair` gives a written and a read element."""
        d, style = self.d, self.d.pick("plain", "plain", "plain", "if", "if", "else", "continue")
        if style == "continue":
            d.emit(f"if {self.condition(rank)}:", "    continue")
        with d.guard(style in ("if", "else") and self.condition(rank)):
            self.store(*pair(), term)
        if style == "else" or d.chance(0.15):
            with d.block(style == "else" and "else"):
                self.store(*pair(), term)


def line(d, nest):
    spread = d.chance(0.5)
    a, x = d.array(nest.dtype, "4 * n + 16" if spread else "n"), d.array(nest.dtype, prefix="x")

    def pair():
        if spread:
            forms = d.pick(*NEAR_MISSES) if d.chance(0.6) else (d.pick(*SPREAD), d.pick(*SPREAD))
        else:
            forms = "{i}" if d.chance(0.6) else d.pick(*ANY_SIGN), d.pick(*ANY_SIGN, "({i} + {c}) % {e}")
        return [f"{a}[{nest.fill(form)}]" for form in forms[:: d.pick(1, 1, 1, -1)]]

    if d.chance(0.3):  # nothing but the indices decides
        with d.loop("i", "n", 0.9):
            d.emit("{} = {} + 1".format(*pair()))
        return
    with d.loop("i", nest.choose(BOUNDS), 0.8):
        nest.body(1, pair, f"{x}[i]")


def grid(d, nest):
    """Rows and columns, in a matrix or in a flat array."""
    d.rank, storage = 2, d.pick("matrix", "matrix", "matrix", "square", "flat")
    shape = {"matrix": "n, m", "square": "max(n, m), max(n, m)", "flat": "n * m"}[storage]
    if storage == "square":
        d.sizes = d.random.sample([(1, 1), (2, 2), (3, 5), (5, 3), (8, 8), (9, 17), (33, 33), (40, 21)], 5)
        d.sizes += [(160, 160)] * d.chance(0.3 * (d.policy == "default"))
    a, x = d.array(nest.dtype, shape), d.array(nest.dtype, "n, m", prefix="x")

    def element(own):
        forms = NEVER_NEGATIVE if storage == "flat" else ANY_SIGN
        row = "i" if d.chance(own) else nest.choose(forms)
        column = "j" if d.chance(own) else nest.choose(forms, "j", "m")
        if storage == "flat":
            return f"{a}[({row}) * m + {column}]"
        return f"{a}[{column}, {row}]" if storage == "square" and d.chance(1 - own) else f"{a}[{row}, {column}]"

    def body():
        nest.body(2, lambda: (element(0.85), element(0.5)), f"{x}[i, j]")

    if d.chance(0.12):
        with d.block("for i, j in pndindex(n, m)"):
            return body()
    columns = d.pick(*TRIANGLES) if d.chance(0.3) else nest.choose(BOUNDS, "j", "m")
    with d.loop("i", nest.choose(BOUNDS), 0.65), d.loop("j", columns, 0.4):
        body()


def blocks(d, nest):
    """Each iteration takes a block of a flat array. Blocks may be wider than the step between them."""
    step, width = d.pick(2, 3, 4, 8), d.small(1, 5)
    a, x = d.array(nest.dtype, "8 * n + 24"), d.array(nest.dtype, prefix="x")
    shift = d.pick("0", "1", "-1", str(step), d.small(0, 8), "n")
    with d.loop("i", nest.choose(BOUNDS), 0.8):
        if d.chance(0.3):
            d.emit(f"{a}[{step} * i : {step} * i + {width}] {d.pick('=', '+=')} {x}[i]")
            return
        with d.loop("j", width, 0.2):
            nest.store(f"{a}[{step} * i + j]", f"{a}[{d.pick(step, step, 1)} * i + j + {shift}]", f"{x}[i]")


def write(d):
    d.declare(DEPENDENCES="provable")
    shape = d.pick(line, line, line, line, grid, grid, grid, blocks)
    with d.block(d.chance(0.08) and "for _ in range(2)"):
        shape(d, Nest(d))
    if shape is not blocks:
        d.keeps_order()
