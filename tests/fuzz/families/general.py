"""Programs that mix the whole language at random: helpers, every kind of loop, array statements and all dtypes.

A prange gives every shared name one role (read, own element, total, last value or a dependence that can be proved), so
there is no race that the compiler would have to trust.
"""

import itertools

import numpy as np

from fuzz.families.expressions import (
    DTYPES,
    FLOATS,
    INTEGERS,
    SCALARS,
    SHAPES,
    Expressions,
    Scope,
    Term,
    cast,
    is_float,
    name_of,
    summable,
    whole,
)

SIZES = ((1, 1), (2, 3), (5, 1), (1, 9), (8, 8), (17, 5), (37, 19), (8, 33), (67, 4), (33, 16), (600, 3))
LARGE_SIZES = ((3000, 4), (400, 24))  # a float32 sum of this many whole numbers is still exact
LAYOUTS = ("C",) * 6 + ("F", "reversed", "strided", "shared", "shared", "shifted")
HELPERS = """\
def whole(x, one):
    return abs(x) // 1 if abs(x) < 64 else one


def wholes(x):
    return np.where(np.abs(x) < 64, np.floor(np.abs(x)), 1)
"""


def indent(lines):
    return [f"    {line}" for line in lines or ["pass"]]


class Writer(Expressions):
    def __init__(self, random):
        super().__init__(random)
        self.numbers = itertools.count()
        self.helpers = []
        self.helpers_left = 3
        self.faulty = self.chance(0.15)

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def call(self, scope, shape, depth):
        if not self.helpers_left:
            return None
        self.helpers_left -= 1
        given = [self.value(scope, (), 0) for _ in range(2)]
        given += [array for array in scope.arrays if self.chance(0.3)][:2]
        taken = [Term(self.name("p"), term.type, term.shape) for term in given]
        kind, name = self.pick(SCALARS), self.name("helper")
        inner = Scope(taken[:2], taken[2:], variables=taken[:2], loops=max(scope.loops, 1), exits=(kind,))
        body = [*self.block(inner, 2), f"return {cast(self.value(inner), kind).text}"]
        self.helpers += ["", f"def {name}({', '.join(t.text for t in taken)}, order, n, m):", *indent(body), ""]
        return Term(f"{name}({', '.join(t.text for t in given)}, order, n, m)", kind)

    def block(self, scope, depth, most=3):
        return [line for _ in range(self.random.randint(1, most)) for line in self.statement(scope, depth)]

    def statement(self, scope, depth):
        forms = [self.define, self.assign, self.store, self.store, self.store_slice, self.leave]
        forms += [self.accumulate] * 4 * bool(scope.totals) + [self.fail] * self.faulty
        forms += [self.define_array] * (scope.loops < 2)
        if depth:
            forms += [self.branch] * 2 + [self.for_loop, self.for_loop, self.while_loop] * (scope.loops < 3)
        if not scope.loops:
            forms += [self.define_array, self.store_slice, self.store_masked] * 2
            forms += [self.parallel_loop] * 8 + [self.time_loop, self.parallel_nest] * bool(depth)
        return self.pick(forms)(scope, max(depth - 1, 0)) or self.statement(scope, depth)

    def declare(self, scope, term):
        variable = Term(self.name("t" if term.shape else "v"), term.type, term.shape)
        for names in (scope.arrays, scope.targets) if term.shape else (scope.scalars, scope.variables):
            names.append(variable)
        return [f"{variable.text} = {term.text}"]

    def define(self, scope, depth):
        return self.declare(scope, self.value(scope))

    def define_array(self, scope, depth):
        term = self.filled(scope, ("m",) if scope.loops else self.pick(SHAPES), 3 - scope.loops)
        is_view = not term.text.startswith(("(", "np."))
        return self.declare(scope, Term(f"{term.text}.copy()", term.type, term.shape) if is_view else term)

    def assign(self, scope, depth):
        if not scope.variables:
            return None
        variable = self.pick(scope.variables)
        value = cast(self.value(scope), variable.type).text
        if variable in scope.scalars and variable.type in INTEGERS and self.chance(0.5):
            return [f"{variable.text} {self.pick('+-*')}= {value}"]
        return [f"{variable.text} = {value}"]

    def write(self, scope, target, shape):
        value = cast(self.value(scope, shape), target.type).text
        operators = ["", "", "+", "-", "*", "^"] if target.type in INTEGERS else [""]
        if shape and is_float(target.type):
            operators = ["", "+", "*"]
        return [f"{target.text} {self.pick(operators)}= {value}"]

    def store(self, scope, depth):
        if not scope.targets:
            return None
        target = self.pick(scope.targets)
        return self.write(scope, self.part(scope, target, (), reading=False) if target.shape else target, ())

    def store_slice(self, scope, depth):
        arrays = [a for a in scope.targets if a.shape and (not scope.loops or "m" in a.shape)]
        if not arrays or scope.loops > 1:
            return None
        array = self.pick(arrays)
        shape = ("m",) if scope.loops else array.shape if self.chance(0.8) else (self.pick(array.shape),)
        shape = tuple(f"{extent} - 1" if self.chance(0.4) else extent for extent in shape)
        return self.write(scope, self.part(scope, array, shape, reading=False), shape)

    def store_masked(self, scope, depth):
        array = self.pick(scope.targets)
        mask = f"{self.filled(scope, array.shape, 1).text} > {self.random.randrange(4)}"
        return [f"{array.text}[{mask}] = {cast(self.value(scope, (), 0), array.type).text}"]

    def accumulate(self, scope, depth):
        total, family = self.pick(scope.totals)
        shape = ("m",) if "m" in total.shape and scope.loops == 1 and self.chance(0.3) else ()
        target = self.part(scope, total, shape, reading=False).text if total.shape else total.text
        term = self.value(scope, shape)
        if family in ("min", "max"):
            operands = [target, cast(term, total.type).text]
            function = f"np.{family}imum" if shape else family
            self.random.shuffle(operands)
            return [f"{target} = {function}({', '.join(operands)})"]
        operator, value = self.pick(family), summable(term, total.type).text
        if not shape and self.chance(0.2):
            return [f"{target} = {target} {operator} {value}"]
        return [f"{target} {operator}= {value}"]

    def leave(self, scope, depth):
        if not scope.exits:
            return None
        way = self.pick(scope.exits)
        line = way if isinstance(way, str) else f"return {cast(self.value(scope, (), 1), way).text}"
        return [f"if {self.condition(scope)}:", *indent([line])]

    def fail(self, scope, depth):
        number = cast(self.value(scope, (), 1), int).text
        fault = self.pick(["index", "raise", "assert", "divide"])
        if fault == "index":
            return self.declare(scope, Term(f"order[{number} % (n + 1)]", np.int64))
        if fault == "divide":
            return self.declare(scope, Term(f"(100 // ({number} - 7))", int))
        if fault == "assert":
            return [f"assert {number} != 7, 'seven'"]
        return [f"if {number} == 7:", "    raise KeyError('seven')"]

    def branch(self, scope, depth):
        lines = [f"if {self.condition(scope)}:", *indent(self.block(scope.inner(), depth, 2))]
        if self.chance(0.2):
            lines += [f"elif {self.condition(scope)}:", *indent(self.block(scope.inner(), depth, 2))]
        return lines + (["else:", *indent(self.block(scope.inner(), depth, 2))] if self.chance(0.5) else [])

    def looping(self, scope, weight=1):
        returns = tuple(way for way in scope.exits if not isinstance(way, str))
        return scope.inner(loops=scope.loops + weight, exits=("break", "continue", *returns))

    def for_loop(self, scope, depth):
        index, extent = self.name("j"), "m" if scope.loops else "n"
        limit = f"{cast(self.value(scope, (), 0), int).text} % {extent}"
        forms = ["{0}"] * 4 + ["1, {0}", "{0} - 1, -1, -1", "0, {0}, 2", "{1}", "{1}, {0}", "min({0}, 3)"]
        inner = self.looping(scope)
        inner.indices.append((index, extent))
        lines = [f"for {index} in range({self.pick(forms).format(extent, limit)}):", *indent(self.block(inner, depth))]
        return lines + (["else:", *indent(self.block(scope.inner(), 0, 1))] if self.chance(0.1) else [])

    def while_loop(self, scope, depth):
        counter, inner = self.name("k"), self.looping(scope)
        inner.scalars.append(Term(counter, int))
        head = f"while {counter} < 5 and ({self.condition(inner)}):"
        return [f"{counter} = 0", head, *indent([f"{counter} += 1", *self.block(inner, depth)])]

    def time_loop(self, scope, depth):
        old = self.pick(scope.targets)
        lines = self.declare(scope, Term(f"np.zeros_like({old.text})", old.type, old.shape))
        new = scope.targets[-1]
        swap = self.pick(
            [f"{old.text}, {new.text} = {new.text}, {old.text}"] * 2
            + [f"{old.text} = {cast(self.filled(scope, old.shape), old.type).text}.copy()"]
        )
        return [*lines, "for _ in range(min(m, 3)):", *indent([*self.block(scope.inner(), 0, 2), swap])]

    def new_total(self, scope, inner):
        """A total starts afresh, since sums are exact only from a whole number."""
        shape = self.pick([(), (), (), ("m",), ("n",), ("n", "m")])
        kind = self.pick((*INTEGERS, *FLOATS * 2) + (int, float) * (not shape))
        families = ["+", "+-", "min", "max"] + ["*", "&", "|", "^"] * (kind in INTEGERS)
        start = f"np.full(({', '.join(shape)},), 3, {name_of(kind)})" if shape else f"{name_of(kind)}(3)"
        lines = self.declare(scope, Term(start, kind, shape))
        inner.totals.append(((scope.arrays if shape else scope.scalars)[-1], self.pick(families)))
        return lines

    def share_scalars(self, scope, inner):
        for variable in scope.variables:
            if self.chance(0.25):
                inner.variables.append(variable)
                if self.chance(0.85):  # else it is a running value
                    inner.scalars.remove(variable)

    def share_arrays(self, scope, inner, index):
        """Hands rows and elements to their iterations, and returns lines that make dependences."""
        lines = []
        for array in self.random.sample(scope.targets, min(len(scope.targets), self.random.randint(1, 2))):
            inner.arrays.remove(array)
            if "n" in array.shape:
                place = ", ".join(index if extent == "n" else ":" for extent in array.shape)
                own = Term(f"{array.text}[{place}]", array.type, ("m",) * (len(array.shape) - 1))
                inner.targets.append(own)
                (inner.arrays if own.shape else inner.scalars).append(own)
                if not own.shape and self.chance(0.1):
                    lines += [f"{own.text} = {array.text}[{index} - 1]"]
            elif array.type in INTEGERS and self.chance(0.6):
                inner.totals.append((array, self.pick(["+-", "^", "max"])))
            elif self.chance(0.3):
                lines += [f"{array.text}[:] = {cast(Term(index, int), array.type).text}"]
                inner.arrays.append(array)
        return lines

    def parallel_loop(self, scope, depth):
        index = self.name("i")
        inner = scope.inner(variables=[], targets=[], loops=1, exits=("continue",) * 9 + ("break",))
        inner.indices.append((index, "n"))
        self.share_scalars(scope, inner)
        dependences = self.share_arrays(scope, inner, index)
        lines = [line for _ in range(self.pick([0, 1, 1, 2])) for line in self.new_total(scope, inner)]
        bounds = "n" if dependences else self.pick(["n"] * 6 + ["1, n", "n - 1", "0, n, 2", "n - 1, -1, -1"])
        body = dependences + self.block(inner, 2, 4) + (self.store(inner, 0) or [])
        return [*lines, f"for {index} in prange({bounds}):", *indent(body)]

    def parallel_nest(self, scope, depth):
        row, column, kind = self.name("i"), self.name("j"), self.pick(DTYPES)
        inner = scope.inner(variables=[], targets=[], loops=2, exits=("continue",))
        inner.indices += [(row, "n"), (column, "m")]
        lines = self.declare(scope, Term(f"np.ones((n, m), {name_of(kind)})", kind, ("n", "m")))
        inner.targets.append(Term(f"{scope.arrays[-1].text}[{row}, {column}]", kind))
        lines += self.new_total(scope, inner) if self.chance(0.5) else []
        body = indent(self.block(inner, 2) + self.store(inner, 0))
        if self.chance(0.4):
            return [*lines, f"for {row}, {column} in pndindex(n, m):", *body]
        inner_loop = f"for {column} in {self.pick(['range', 'prange'])}(m):"
        return [*lines, f"for {row} in prange(n):", *indent([inner_loop, *body])]

    def rounded_results(self, scope):
        """Results that may differ by rounding. Nothing else reads them, and their terms cannot cancel."""
        forms = ["np.abs({} * 0.1).sum()", "np.exp({} * -0.1)", "np.sin({} * 0.1)", "np.log1p({} * 0.3).mean()"]
        terms = [cast(self.filled(scope, self.pick(SHAPES), 1), self.pick(FLOATS)) for _ in range(self.chance(0.3))]
        return [self.pick(forms).format(whole(term).text) for term in terms]

    def program(self):
        """The kernel's parameters, its statements, and its exact and rounded results."""
        kinds = [self.pick(DTYPES) for _ in range(2)]
        arrays = [Term(name, self.pick(kinds), self.pick(SHAPES)) for name in "abcd"[: self.random.randint(2, 4)]]
        scalars = [Term(name, self.pick(SCALARS)) for name in "xy"]
        scope = Scope(list(scalars), list(arrays), variables=list(scalars), targets=list(arrays))
        body = ["n = order.size", *self.block(scope, 2, 4)]
        kept = [t.text for t in scope.scalars + scope.arrays[len(arrays) :] if self.chance(0.75)]
        return arrays + scalars, body, kept, self.rounded_results(scope)


def write(d):
    """Most programs are kept short, since the time to compile them is what limits a run."""
    longest = d.pick(1200, 1200, 1800, 2500, 5000)
    while True:
        writer = Writer(d.random)
        parameters, body, d.exact, d.rounded = writer.program()
        if sum(map(len, body + writer.helpers)) <= longest:
            break
    for term in parameters:
        kind, shape = name_of(term.type), ", ".join(term.shape)
        array = f"make.array({kind}, ({shape},), {d.pick(*LAYOUTS)!r})"
        d.arguments[term.text] = array if shape else f"{kind}({d.random.randrange(6)})"
    d.arguments["order"] = "make.order()"
    d.helpers = [HELPERS, *writer.helpers]
    d.emit(*body)
    d.sizes = d.random.sample(SIZES, 2) + [d.pick((0, 3), (4, 0))] * d.chance(0.1)
    d.sizes += [d.pick(*LARGE_SIZES)] * (d.policy == "default" and d.chance(0.2))
