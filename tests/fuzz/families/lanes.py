"""Independent iterations that take different paths, so that in vector lanes each statement runs under a mask.

What a lane skips would do harm: a store, a division by zero, an index outside its array, or a term of a total.
"""

from fuzz.families.draft import DTYPES


class Body:
    def __init__(self, d):
        self.d, self.dtype = d, d.pick(*DTYPES)
        self.shape, self.own = ("n, m", "i, j") if d.rank == 2 else ("n", "i")
        self.x, self.out = self.array("x"), self.array("out")
        self.trips = d.array("np.int64", self.shape, 0, 5, "trips") + f"[{self.own}]"
        self.total = d.pick(None, None, "total += {}", "total = max(total, {})", "total = {}")

    def array(self, prefix):
        return self.d.array(self.dtype, self.shape, -9, 9, prefix) + f"[{self.own}]"

    def condition(self):
        d = self.d
        tests = [f"{self.x} > {d.pick(-7, 0, 3, 8)}", f"v < {d.pick(0, 4)}", f"{self.trips} == {d.pick(0, 2)}"]
        tests += [f"{self.trips} > 1", f"{self.own[-1]} % {d.pick(2, 3, 5)} == 0", f"v > {self.x}"]
        return d.pick("{}", "{}", "{}", "{} and {}", "{} or {}", "not {}").format(*d.random.sample(tests, 2))

    def simple(self):
        d = self.d
        lines = [f"v += {self.x}", "v += 1", f"v = {self.x}", "v, w = w, v", "w += 2", f"w = v - {self.x}"]
        lines += [f"{self.out} = v", f"{self.out} += w", f"{self.out} += 1"]
        lines += [self.total.format(d.pick("v", self.x))] * 3 if self.total else []
        d.emit(d.pick(*lines))

    def hazard(self):
        d = self.d
        if d.chance(0.5):
            table, at = d.array(self.dtype, "7", -9, 9, "table"), d.array("np.int64", self.shape, -7, 12, "at")
            d.emit(f"if {at}[{self.own}] < 7:", f"    v += {table}[{at}[{self.own}]]")
        else:
            d.emit(f"if {self.trips} != 0:", f"    w += 12 {d.pick('//', '%')} int({self.trips})")

    def statements(self, depth, exits):
        for _ in self.d.times(1, 2):
            self.statement(depth, exits)

    def statement(self, depth, exits):
        d = self.d
        form = d.pick("simple", "simple", "simple", "exit", "hazard", *["if", "if", "if", "for", "while"] * depth)
        if form == "if":
            with d.guard(self.condition()):
                self.statements(depth - 1, exits)
            if d.chance(0.5):
                with d.block(d.pick("else", "else", f"elif {self.condition()}")):
                    self.statements(depth - 1, exits)
        elif form == "for":
            with d.loop(d.name("t"), d.pick(self.trips, f"{self.trips}, 4", "3"), 0):
                self.statements(depth - 1, ("break", "continue"))
        elif form == "while":
            counter = d.name("k")
            d.emit(f"{counter} = 0")
            with d.block(f"while {counter} < {self.trips}" + d.pick("", f" and ({self.condition()})")):
                d.emit(f"{counter} += 1")
                self.statements(depth - 1, ("break", "continue"))
            d.emit(f"w += {counter}")
        elif form == "exit":
            d.emit(f"if {self.condition()}:", f"    {d.pick(*exits)}")
        elif form == "hazard":
            self.hazard()
        else:
            self.simple()


def write(d):
    d.rank = d.pick(1, 1, 2)
    body = Body(d)
    if body.total and "+=" in body.total and body.dtype == "np.float32":
        body.total = None  # the sum could pass the whole numbers that single precision holds
    if body.total != "total = {}":
        d.declare(DEPENDENCES="none")
    if body.total:
        d.emit(f"total = {body.dtype}(1)")
        d.exact.append("total")
    with d.loop("i", d.pick("n", "n", "n", "1, n", "n - 1", "0, n, 2"), 0.95):
        with d.loop("j", "m", 0.5) if d.rank == 2 else d.block(None):
            d.emit(f"v = {body.x}", f"w = {body.dtype}(2)")
            body.statement(2, ("continue",))
            body.statements(1, ("continue",))
            with d.guard(d.chance(0.4) and body.condition()):
                d.emit(f"{body.out} += v + w + w")
