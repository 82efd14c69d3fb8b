"""A program as it is being written: what the families share."""

import contextlib
import itertools
import re

HEADER = """\
import math

import numpy as np
from fuzz.inputs import Inputs
from parloop import get_num_threads, get_thread_id, pndindex, prange
"""

WRAPPING = ("np.int64", "np.int64", "np.int64", "np.int32", "np.uint32", "np.int16")  # exact however values grow
DTYPES = (*WRAPPING, "np.float64", "np.float64", "np.float64", "np.float32")
LAYOUTS = ("C",) * 9 + ("F", "reversed", "strided")

# Sizes by the number of axes that a program loops over; with one axis, m is 1. Compiling costs far more than a small
# call, so each program gets several. Medium ones reach the specialised variants under the eager policy. Large ones
# reach those and the threads under the default policy, with inner extents that are compiled in (up to 32), medium
# (up to 128) and long.
SMALL = {
    1: [(n, 1) for n in (1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 31, 33, 47, 64, 65, 100, 129)],
    2: [(1, 1), (1, 9), (2, 2), (2, 35), (3, 4), (4, 17), (5, 1), (5, 5), (8, 8), (9, 3), (12, 12), (17, 5), (35, 2)],
}
SMALL_CALLS = {1: 12, 2: 7}
MEDIUM = {1: [(1000, 1), (1537, 1), (2500, 1)], 2: [(300, 3), (37, 19), (33, 33), (8, 130), (70, 16), (130, 8)]}
LARGE = {1: [(24_001, 1), (36_000, 1)], 2: [(8200, 3), (3000, 8), (770, 32), (260, 97), (160, 160), (12, 2051)]}
CHANCE_OF_LARGE = {"default": 0.4, "eager": 0.03}


def tuple_text(texts):
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


class Draft:
    """A family's `write` adds arguments, statements and results. The kernel's own n and m are the call's sizes."""

    def __init__(self, random, policy):
        self.random, self.policy = random, policy
        self.numbers = itertools.count()
        self.arguments = {}  # the name of each, and the expression that makes it
        self.preparation = []  # statements that those expressions need
        self.helpers, self.lines, self.depth = [], [], 1
        self.exact, self.rounded = [], []
        self.rank, self.sizes = 1, None
        self.least = 0  # the smallest n that the program suits
        self.marks_loops = True
        self.kept_after_error = []
        self.declarations = {"POLICY": policy} | ({"PARALLEL": False} if self.chance(0.04) else {})

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def times(self, least, most):
        return range(self.random.randint(least, most))

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def argument(self, prefix, made):
        """Adds an argument and returns its name. In `made`, `make` is an `Inputs`."""
        name = self.name(prefix)
        self.arguments[name] = made
        return name

    def array(self, dtype, shape="n", low=-99, high=99, prefix="a"):
        """An argument that holds whole numbers."""
        layout = self.pick(*LAYOUTS)
        layout = "" if layout == "C" else f", {layout!r}"
        return self.argument(prefix, f"make.numbers({dtype}, ({shape}), {low}, {high}{layout})")

    def small(self, low, high):
        """An integer from low to high: a literal, or an argument that changes from call to call."""
        if self.chance(0.5):
            return self.argument("c", f"make.between({low}, {high})")
        value = self.random.randint(low, high)
        return f"({value})" if value < 0 else str(value)

    def position(self, extent):
        return self.argument("p", f"make.position({extent})")

    def emit(self, *lines):
        self.lines += ["    " * self.depth + line for line in lines]

    @contextlib.contextmanager
    def block(self, head):
        """Indents what is emitted inside it. A head of None adds nothing, which suits an optional guard."""
        if head:
            self.emit(f"{head}:")
        self.depth += bool(head)
        yield
        self.depth -= bool(head)

    def guard(self, condition):
        return self.block(condition and f"if {condition}")

    def loop(self, index, bounds, parallel=0.75):
        """A loop that is a prange with this probability."""
        return self.block(
            f"for {index} in {'prange' if self.chance(parallel) and self.marks_loops else 'range'}({bounds})"
        )

    def declare(self, **declarations):
        """Sets names of the module: see `fuzz.program`."""
        self.declarations |= declarations

    def keeps_order(self):
        """Says that without a prange the kernel stores only single elements, whose order an error must not change."""
        if not any("prange" in line or "pndindex" in line for line in self.lines):
            self.kept_after_error = list(self.arguments)

    def choose_sizes(self):
        sizes = self.random.sample([size for size in SMALL[self.rank] if size[0] >= self.least], SMALL_CALLS[self.rank])
        if self.least == 0 and self.chance(0.1):
            sizes.append(self.pick((0, 1), (0, 3), (4, 0)) if self.rank == 2 else (0, 1))
        if self.chance(CHANCE_OF_LARGE[self.policy]):
            sizes.append(self.pick(*LARGE[self.rank]))
        elif self.chance(0.6):
            sizes.append(self.pick(*MEDIUM[self.rank]))
        self.random.shuffle(sizes)
        return sizes

    def extents(self):
        """Lines that take n and m from an array, as the compiler then knows more of them than of an argument."""
        for name, made in self.arguments.items():
            if made.startswith("make.numbers") and (", (n, m)," in made or ", (n)," in made) and self.chance(0.6):
                return [f"    n, m = {name}.shape" if ", (n, m)," in made else f"    n = len({name})"]
        return []

    def drop_unused_arguments(self):
        """A family makes the arguments for all the forms that it picks from."""
        texts = [*self.lines, *self.exact, *self.rounded, *self.arguments.values()]
        used = set(re.findall(r"\w+", " ".join(texts)))
        self.arguments = {name: made for name, made in self.arguments.items() if name in used}

    def source(self):
        self.drop_unused_arguments()
        kept = [k for k, name in enumerate(self.arguments) if name in self.kept_after_error]
        declarations = {"SIZES": self.sizes or self.choose_sizes()} | self.declarations
        declarations |= {"KEPT_AFTER_ERROR": kept} if kept else {}
        lines = [
            HEADER,
            *self.helpers,
            f"def kernel({', '.join([*self.arguments, 'n', 'm'])}):",
            *self.extents(),
            *self.lines,
            f"    return {tuple_text(self.exact)}, {tuple_text(self.rounded)}",
            "",
            "def arguments(n, m):",
            f"    make = Inputs({self.random.randrange(10_000)}, n, m)",
            *(f"    {line}" for line in self.preparation),
            *(f"    {name} = {made}" for name, made in self.arguments.items()),
            f"    return {', '.join([*self.arguments, 'n', 'm'])}",
            "",
            *(f"{name} = {value!r}" for name, value in declarations.items()),
        ]
        return "\n".join(lines) + "\n"
