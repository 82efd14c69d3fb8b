"""Neighbouring loops and array statements over the same few arrays, which may or may not be fused.

A loop writes one array, each element from one iteration, and reads the others anywhere. Values are only added, so
floats stay exact.
"""

STREAMED = (2**23 + 5, 1)  # 64 MB of doubles, from which stores bypass the cache


class Sequence:
    def __init__(self, d):
        self.d, self.dtype = d, d.pick("np.int64", "np.int64", "np.float64", "np.float64", "np.int32")
        self.shape = "n, m" if d.rank == 2 else "n"
        self.arrays = [d.array(self.dtype, self.shape) for _ in d.times(2, 3)]
        self.scalars = ["1", "2"]
        self.bounds = d.pick("n", "n", "n", "1, n", "n - 1")

    def index(self, i, extent):
        shifted = [f"{i} - 1", f"{extent} - 1 - {i}", f"({i} + 1) % {extent}", f"min({i} + 1, {extent} - 1)"]
        return i if self.d.chance(0.6) else self.d.pick(*shifted, *shifted, f"{i} // 2", "0", "-1")

    def element(self, array):
        return f"{array}[{self.index('i', 'n')}{', ' + self.index('j', 'm') if self.d.rank == 2 else ''}]"

    def view(self, array):
        """A view with the array's own shape, or one that broadcasts to it."""
        views = ["", "", "", "", "[::-1]"] + ["[:, ::-1]", "[0]", "[:, :1]"] * (self.d.rank == 2)
        return array + self.d.pick(*views)

    def combine(self, a, b):
        form = self.d.pick("{} + {}", "{} - {}", "{} * 2 + {}", "np.maximum({}, {})", "{} + {} + {s}", "{} + {s}")
        return form.format(a, b, s=self.d.pick(*self.scalars, self.scalars[-1]))

    def loops(self):
        d = self.d
        bounds = self.bounds if d.chance(0.85) else d.pick("n", "1, n", "n - 1", "n - 1, -1, -1")
        return d.loop("i", bounds, 0.85), d.loop("j", "m", 0.5) if d.rank == 2 else d.block(None)

    def loop(self):
        d, target = self.d, self.d.pick(*self.arrays)
        others = [array for array in self.arrays if array != target]
        own = f"{target}[{d.pick('i', 'i', 'i', 'i', 'n - 1 - i', 'i - 1')}{', j' * (d.rank == 2)}]"
        value = self.combine(self.element(d.pick(*others)), d.pick(own, self.element(d.pick(*others))))
        outer, inner = self.loops()
        with outer, inner, d.guard(d.chance(0.12) and f"{self.element(d.pick(*others))} > 0"):
            d.emit(f"{own} = {value}")

    def total(self):
        d, name = self.d, self.d.name("s")
        if d.chance(0.5):
            d.emit(f"{name} = {self.dtype}(0)")
            outer, inner = self.loops()
            with outer, inner:
                d.emit(f"{name} += {self.element(d.pick(*self.arrays))}")
        else:
            d.emit(f"{name} = {self.dtype}(({d.pick(*self.arrays)} + 1).{d.pick('sum', 'max')}())")
        d.exact.append(name)
        self.scalars += [f"{name} % 7"] * d.chance(0.5)

    def value(self):
        return self.combine(
            self.d.pick(*self.arrays) + self.d.pick("", "", "[::-1]"), self.view(self.d.pick(*self.arrays))
        )

    def temporary(self):
        name = self.d.name("t")
        self.d.emit(f"{name} = {self.value()}")
        self.arrays.append(name)
        self.d.exact += [name] * self.d.chance(0.5)

    def update(self):
        d, target, source = self.d, self.d.pick(*self.arrays), self.d.pick(*self.arrays)
        spans = d.pick(["1:", ":-1", ":0:-1"], [":", "::-1"], [": n // 2", "n - n // 2 :", "1::2"])
        written, first, second = (d.pick(*spans) for _ in range(3))
        shifted = self.combine(f"{source}[{first}]", f"{d.pick(*self.arrays)}[{second}]")
        lines = [f"{target}[:] = {self.value()}", f"{target} += {self.view(source)}", f"{target}[{source} > 0] = 3"]
        d.emit(d.pick(*lines, *[f"{target}[{written}] {d.pick('=', '+=')} {shifted}"] * 2))

    def one_element(self):
        """A statement between two loops, which the earlier would have to pass."""
        d, name = self.d, self.d.name("e")
        element = f"{d.pick(*self.arrays)}[{d.pick('0', '-1', 'n // 2')}{', 0' * (d.rank == 2)}]"
        if d.chance(0.5):
            d.emit(f"{element} = 5")
        else:
            d.emit(f"{name} = {element}")
            self.scalars.append(name)
            d.exact.append(name)


def write(d):
    streams = d.chance(0.004)
    d.rank, d.least = 1 if streams else d.pick(1, 1, 1, 2), 1
    d.declare(DEPENDENCES="none")
    steps = Sequence(d)
    if streams:
        d.sizes = [(9, 1), STREAMED]
        first, second = steps.arrays[:2]
        d.emit(f"{first}[{d.pick(':', '1:', '3:')}] = {second}[0]" if d.chance(0.3) else f"{first}[:] = {second} + 1")
        return
    forms = [steps.loop] * d.pick(1, 5, 12) + [steps.temporary, steps.update] * 2 + [steps.total, steps.one_element]
    for _ in d.times(2, 4 if d.rank == 1 else 3):
        d.pick(*forms)()
    if steps.arrays[-1].startswith("t"):
        d.exact.append(f"{steps.arrays[-1]} + {steps.arrays[0]}")
