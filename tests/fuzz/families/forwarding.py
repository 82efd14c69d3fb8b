"""Loads and stores that repeat, at indices that may or may not be the same element, with branches and loops between.

In a prange each iteration works on a row of its own.
"""

from fuzz.families.draft import WRAPPING

WIDTH = 4  # so short a row that two indices are often one element


class Row:
    def __init__(self, d, row):
        self.d, dtype = d, d.pick(*WRAPPING)
        shape = f"n, {WIDTH}" if row else str(WIDTH)
        a = d.array(dtype, shape)
        b = d.argument("b", d.pick(a, f"{a}[..., ::-1]", *[f"make.numbers({dtype}, ({shape}))"] * 2))
        self.places = [f"{a}[{row}{{}}]"] * 3 + [f"{b}[{row}{{}}]", f"{a}[{row}::-1][{{}}]"]
        p, q = (d.argument("p", f"make.between(-{WIDTH - 1}, {WIDTH - 1})") for _ in range(2))
        loaded = d.argument("at", f"make.indices(n, {WIDTH})") + ("[i]" if row else "[0]")
        indices = [p, p, q, f"{p} - 1", f"-{p}", "0", "1", "-1", f"{WIDTH - 1}", f"-{WIDTH}", loaded]
        self.elements = [d.pick(*self.places).format(d.pick(*indices)) for _ in range(3)]
        self.seen, self.loads = d.array(dtype, "n, 12" if row else "12", prefix="seen") + f"[{row}{{}}]", 0
        self.conditions = [f"{self.elements[0]} > 0", f"{p} < {q}", f"{self.elements[1]} % 2 == 0"]
        self.choice = f"({self.elements[2]} if {d.pick(*self.conditions)} else {self.elements[1]})"
        self.largest = f"{self.places[0].format(':')}.max()"

    def load(self, value):
        self.d.emit(f"v = v * 3 + {value}")
        if self.loads < 12 and self.d.chance(0.3):
            self.d.emit(f"{self.seen.format(self.loads)} = v")
            self.loads += 1

    def store(self):
        d = self.d
        element, other = d.pick(*self.elements), d.pick(*self.elements)
        whole = d.pick(*self.places).format(d.pick(":", "1:3"))
        stores = [f"{element} = v", f"{element} = 7", f"{element} += 1", f"{element} = {other} + 1"]
        d.emit(d.pick(*stores, *stores, f"{element}, {other} = {other}, {element}", f"{whole} = v"))

    def statement(self, depth):
        d, element = self.d, self.d.pick(*self.elements)
        form = d.pick("load", "load", "load", "store", "store", "store", *["twice", "if", "loop"] * depth)
        if form == "load":
            self.load(element)
        elif form == "store":
            self.store()
        elif form == "twice":
            value = d.pick(element, self.choice, self.choice, self.largest)
            self.load(value)
            self.store()
            self.load(value)
        elif form == "if":
            for head in [f"if {d.pick(*self.conditions)}", "else"][: d.pick(1, 2)]:
                with d.block(head):
                    self.statements(depth - 1, 1, 2)
        else:
            index = d.name("j")
            with d.loop(index, d.small(0, WIDTH), 0):
                self.elements.append(d.pick(*self.places).format(index))
                self.statements(depth - 1, 2, 3)
                self.elements.pop()

    def statements(self, depth, least, most):
        for _ in self.d.times(least, most):
            self.statement(depth)


def write(d):
    d.least, in_loop = 1, d.chance(0.5)
    row = Row(d, "i, " * in_loop)
    d.sizes = [(n, 1) for n in d.random.sample(range(1, 40), 10)] + [(4000, 1)] * (in_loop and d.chance(0.15))
    d.declare(DEPENDENCES="none")
    with d.loop("i", "n") if in_loop else d.block(None):
        d.emit(f"v = {row.elements[0]}")
        row.statements(1, 3, 6)
        d.emit(f"{row.seen.format(-1)} = v + {row.elements[0]} * 5 + {row.elements[1]}")
