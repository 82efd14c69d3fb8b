"""Random expressions whose value the contract fixes to the bit.

So Python ints stay small, a float is cast to an integer or summed only after `whole` has made it a small whole number,
and nothing depends on the sign of a zero. A type is found by evaluating the operation on samples with NumPy.
"""

from dataclasses import dataclass, field, replace

import numpy as np

INTEGERS = (np.int64, np.int64, np.int32, np.int16, np.int8, np.uint8, np.uint16, np.uint32, np.uint64)
FLOATS = (np.float64, np.float64, np.float32)
DTYPES = (*INTEGERS, *FLOATS * 3, np.bool_)
SCALARS = (*DTYPES, int, int, float, float)
SHAPES = (("n",), ("n",), ("m",), ("n", "m"), ("n", "m"), ("m", "n"))


@dataclass(frozen=True)
class Term:
    text: str
    type: type
    shape: tuple = ()  # of "n", "m", either with " - 1", and "1"


@dataclass
class Scope:
    """What the code at one place may read and write."""

    scalars: list = field(default_factory=list)
    arrays: list = field(default_factory=list)
    indices: list = field(default_factory=list)  # (name, the extent that it stays below)
    variables: list = field(default_factory=list)
    targets: list = field(default_factory=list)
    totals: list = field(default_factory=list)  # (term, family): only ever accumulated into
    loops: int = 0
    exits: tuple = ()

    def inner(self, **changes):
        return replace(self, **{k: list(v) for k, v in vars(self).items() if isinstance(v, list)} | changes)


def name_of(kind):
    return kind.__name__ if kind in (int, float, bool) else f"np.{kind.__name__}"


def is_float(kind):
    return kind in (float, *FLOATS)


def common_shape(terms):
    rank = max(len(term.shape) for term in terms)
    padded = [("1",) * (rank - len(term.shape)) + term.shape for term in terms]
    return tuple(next((extent for extent in axis if extent != "1"), "1") for axis in zip(*padded, strict=True))


def apply(template, *terms):
    """The operation on these terms, or None if NumPy refuses it or gives a type outside the language."""
    if any(term.type in INTEGERS for term in terms):
        terms = [Term(f"({t.text} & 63)", int) if t.type is int and not t.text.isdigit() else t for t in terms]
    samples = {f"x{k}": np.ones(1, t.type) if t.shape else t.type(1) for k, t in enumerate(terms)}
    try:
        with np.errstate(all="ignore"):
            value = eval(template.format(*samples), {"np": np}, samples)
    except TypeError:
        return None
    kind = value.dtype.type if isinstance(value, np.ndarray) else type(value)
    text = template.format(*(term.text for term in terms))
    if kind is int:
        text = f"({text} % 1009)"
    return Term(text, kind, common_shape(terms)) if kind in (*SCALARS, bool) else None


def whole(term):
    if not is_float(term.type):
        return term
    return replace(term, text=f"wholes({term.text})" if term.shape else f"whole({term.text}, {name_of(term.type)}(1))")


def cast(term, kind):
    if term.type is kind:
        return term
    if kind in (int, *INTEGERS):
        if is_float(term.type):
            term = whole(term)
        elif term.type is int or (kind is int and term.type in INTEGERS):
            term = replace(term, text=f"({term.text} & 63)")
    text = f"{term.text}.astype({name_of(kind)})" if term.shape else f"{name_of(kind)}({term.text})"
    return Term(text, kind, term.shape)


def summable(term, kind):
    return whole(cast(term, kind))


ANY_BINARY = ("({} + {})", "({} - {})", "({} * {})") * 3 + (
    "({} / (abs({}) + 1.5))",
    "({} // (abs({}) + 1.5))",
    "np.minimum({}, {})",
    "np.maximum({}, {})",
    "({} & {})",
    "({} | {})",
    "({} ^ {})",
    "({} >> ({} & 7))",
    "({} << ({} & 3))",
)
NUMPY_BINARY = ("({} // abs({}))", "({} % {})", "({} / abs({}))")
UNARY = ("(-{})", "abs({})", "({} % 5)", "({} // 3)", "({} * 0.5)", "({} + 1)", "np.sqrt(np.abs({}))")
COMPARISONS = ("({} < {})", "({} <= {})", "({} > {})", "({} >= {})", "({} == {})", "({} != {})")


class Expressions:
    """A subclass supplies `call`, since a helper is made of statements."""

    def __init__(self, random):
        self.random = random
        self.pick = random.choice

    def chance(self, probability):
        return self.random.random() < probability

    def index(self, scope, extent, depth=1):
        near = [name for name, bound in scope.indices if bound == extent]
        if near and self.chance(0.8):
            forms = ["{0}"] * 6 + ["{1} - 1 - {0}", "-1 - {0}", "{0} - 1", "max({0} - 1, 0)", "({0} + 1) % {1}"]
            return self.pick(forms + ["order[{0}]"] * (extent == "n")).format(self.pick(near), extent)
        if depth and self.chance(0.6):
            return f"{cast(self.value(scope, (), 0), int).text} % {extent}"
        return self.pick(["0", "-1", f"{extent} // 2"])

    def span(self, extent, reading):
        if extent.endswith("- 1"):
            return self.pick(["1:", ":-1", ":0:-1", f":{extent}"])
        return self.pick([":", ":", ":", "::-1"] + ["order"] * (reading and extent == "n" and self.chance(0.3)))

    def part(self, scope, array, shape, depth=1, reading=True):
        """A view or element of an array, which broadcasts to the shape."""
        wanted = [extent[0] for extent in shape]
        if len(array.shape) == 2 and list(array.shape[::-1]) == wanted:
            array = Term(f"{array.text}.T", array.type, array.shape[::-1])
        subscripts, kept = [], []
        for extent in array.shape:
            if extent in wanted:
                kept.append(shape[wanted.index(extent)])
                subscripts.append(self.span(kept[-1], reading and len(array.shape) == 1))
            else:
                subscripts.append(self.index(scope, extent, depth))
        if len(kept) == 1 and len(shape) == 2 and kept[0] == shape[0]:
            subscripts.append("None")
            kept.append("1")
        text = array.text if set(subscripts) == {":"} and reading else f"{array.text}[{', '.join(subscripts)}]"
        return Term(text, array.type, tuple(kept))

    def leaf(self, scope, shape, depth):
        if scope.arrays and self.chance(0.85 if shape else 0.55):
            return self.part(scope, self.pick(scope.arrays), shape, depth)
        if self.chance(0.75):
            return self.pick(scope.scalars + [Term(name, int) for name, _ in scope.indices])
        return self.pick([Term(str(self.random.randrange(9)), int), Term(self.pick(["0.5", "2.0", "1.25"]), float)])

    def value(self, scope, shape=(), depth=2):
        """A term that broadcasts to the shape."""
        if depth == 0 or self.chance(0.15):
            return self.leaf(scope, shape, min(depth, 1) or self.chance(0.2))
        forms = [self.binary] * 8 + [self.unary] * 2 + [self.choice] * 2 + [self.conversion, self.reduction]
        forms += [self.comparison] + [self.call] * (not shape)
        return self.pick(forms)(scope, shape, depth - 1) or self.value(scope, shape, depth)

    def filled(self, scope, shape, depth=2):
        """A term of exactly the shape."""
        term = self.value(scope, shape, depth)
        if term.shape == shape:
            return term
        kind = {int: np.int64, float: np.float64, bool: np.bool_}.get(term.type, term.type)
        return Term(f"(np.zeros(({', '.join(shape)},), {name_of(kind)}) + {term.text})", kind, shape)

    def binary(self, scope, shape, depth):
        a, b = self.value(scope, shape, depth), self.value(scope, shape, depth)
        if b.type in DTYPES and self.chance(0.15):
            return apply(self.pick(NUMPY_BINARY), a, b)
        if not a.shape and not b.shape and self.chance(0.1):
            return apply(self.pick(["min({}, {})", "max({}, {})"]), a, cast(b, a.type))
        return apply(self.pick(ANY_BINARY), a, b)

    def unary(self, scope, shape, depth):
        a = self.value(scope, shape, depth)
        return apply(self.pick(UNARY + ("(~{})",) * (a.type is not bool)), a)

    def comparison(self, scope, shape, depth):
        return apply(self.pick(COMPARISONS), self.value(scope, shape, depth), self.value(scope, shape, 0))

    def condition(self, scope):
        first = self.comparison(scope, (), 1).text
        form = self.pick(["{}"] * 4 + ["not {}", "{} and {}", "{} or {}"])
        return form.format(first, self.comparison(scope, (), 0).text)

    def choice(self, scope, shape, depth):
        a, b = self.value(scope, shape, depth), self.value(scope, shape, depth)
        if a.shape or b.shape:
            return apply("np.where({}, {}, {})", self.comparison(scope, shape, 0), a, b)
        return Term(f"({a.text} if {self.condition(scope)} else {cast(b, a.type).text})", a.type)

    def conversion(self, scope, shape, depth):
        return cast(self.value(scope, shape, depth), self.pick(DTYPES))

    def reduction(self, scope, shape, depth):
        if scope.loops > 1 or shape not in ((), ("n",), ("m",)) or (scope.loops and shape):
            return None
        over = ("m",) if scope.loops else self.pick(SHAPES[3:] if shape else SHAPES)
        axis = f"axis={1 - over.index(shape[0])}" if shape else ""
        operand = self.filled(scope, over, depth)
        method = self.pick(["sum", "sum", "sum", "min", "max", "any", "all", "argmin", "argmax"])
        operand = whole(operand) if method == "sum" else operand
        kind = type(getattr(np.ones(1, operand.type), method)())
        return Term(f"{operand.text}.{method}({axis})", kind, shape)
