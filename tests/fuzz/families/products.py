"""Products and quotients with zeros and with huge and tiny factors.

Every running product in Python's order is a normal number until a zero, an infinity or NaN decides it. Products of
other groups of the same factors overflow and underflow.
"""

FLOATS = ("np.float64", "np.float64", "np.float32")


def scalar(d):
    dtype, exact, divides = d.pick(*FLOATS), d.chance(0.5), d.chance(0.35)
    made = f"make.factors({dtype}, (n,), exact={exact})"
    x = d.argument("x", f"1 / {made}" if divides else made)
    if not divides and d.chance(0.3):
        d.emit(f"product = {d.pick('np.prod({})', '{}.prod()', '(-{}).prod()', 'np.cumprod({})').format(x)}")
    else:
        d.emit(f"product = {dtype}({d.pick(1, 1, 3, 0)})")
        with d.loop("i", "n"):
            forms = ["product /= {}"] if divides else ["product *= {}", "product = {} * product"]
            d.emit(d.pick(*forms).format(f"{x}[i]"))
    (d.exact if exact else d.rounded).append("product")


def columns(d):
    """A product down each column, into a shared row or in an inner loop."""
    d.rank, dtype = 2, d.pick(*FLOATS)
    x, out = d.argument("x", f"make.factors({dtype}, (n, m))"), d.array(dtype, "m", 0, 3, "out")
    d.emit(
        *d.pick(
            ["for i in prange(n):", f"    {out} *= {x}[i]"],
            ["for i in prange(n):", "    for j in range(m):", f"        {out}[j] *= {x}[i, j]"],
            ["for j in prange(m):", "    for i in range(n):", f"        {out}[j] *= {x}[i, j]"],
            ["for i in prange(n):", "    for j in range(m):", f"        {out}[j] /= 1 / {x}[i, j]"],
            [f"{out}[:] = {x}.prod(axis=0)"],
            ["for j in prange(m):", f"    {out}[j] = {x}[:, j].prod()"],
        )
    )


def once_each(d):
    """Elements at computed indices that are each updated once, so that nothing can be re-associated."""
    dtype, operator = d.pick(*FLOATS), d.pick("/=", "/=", "*=")
    size = d.pick("1", "1", f"np.finfo({dtype}).tiny / 64", f"np.finfo({dtype}).max / 128")
    data = d.argument("data", f"make.numbers({dtype}, 3 * n, 0, 99) * {dtype}({size})")
    scale = d.argument("scale", f"make.numbers({dtype}, n, {d.pick(0, 1)}, 99) * {dtype}({size})")
    d.declare(DEPENDENCES="none")
    with d.loop("i", "n", 0.9):
        if d.chance(0.4):
            d.emit(f"{data}[{d.argument('order', 'make.permutation(3 * n)')}[i]] {operator} {scale}[i]")
            return
        starts = d.argument("starts", "make.starts(n, 3 * n)")
        if d.chance(0.3):
            d.emit(f"{data}[{starts}[i] : {starts}[i + 1]] {operator} {scale}[i]")
        else:
            d.emit(f"for j in range({starts}[i], {starts}[i + 1]):", f"    {data}[j] {operator} {scale}[i]")


def whole_numbers(d):
    """Python ints, whose product may be zero before it meets huge factors; and floor division, which is no family."""
    x = d.argument("x", f"make.spoiled(make.numbers(np.int64, n, 1, {d.pick(1, 2, 3)}), 0.5, 0, -1, 2**40)")
    d.sizes = [(n, 1) for n in d.random.sample(range(1, 70), 6)] + [(3000, 1)]
    start, update = d.pick(
        (d.pick("0", "1"), "product *= int({})"),
        ("np.int64(1)", "product *= {}"),
        (str(2**62), "product //= int({})"),
        ("2.0**80", "product /= float({}) if i < 20 and {} != 3 else 1.0"),
    )
    d.emit(f"product = {start}")
    with d.loop("i", "n"):
        d.emit(update.format(f"{x}[i]", f"{x}[i]"))
    d.exact.append("product")


def write(d):
    d.pick(scalar, scalar, scalar, columns, columns, once_each, once_each, whole_numbers)(d)
