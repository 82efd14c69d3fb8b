"""Float sums whose bits depend on their order, called with many shapes.

The shapes are enough to use up the variants that a loop is specialised into. A sum must still give the same bits,
whichever calls came before.
"""

WIDTHS = (2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 31, 32, 40, 100, 300)
ELEMENTS = {"eager": 3000, "default": 40_000}  # enough for a specialised variant


def write(d):
    dtype = d.pick("np.float64", "np.float32")
    x, y = (d.argument(name, f"make.fractions({dtype}, (n, m))") for name in "xy")
    by_rows = [f"total = np.zeros(n, {dtype})", "for i in prange(n):"]
    in_all = [f"total = {dtype}(0)", "for i in prange(n):"]
    fast_in_python = [
        [f"total = ({x} * {y}).sum({d.pick('', 'axis=0', 'axis=1')})"],
        [f"total = {d.pick(f'{x}[:, 1:]', f'{x}.T', f'np.sqrt({x})')}.{d.pick('sum', 'mean')}()"],
        [*in_all, f"    total += ({x}[i] * {y}[i]).sum()"],
        [*by_rows, f"    total[i] = {d.pick(f'{x}[i].sum()', f'{x}[i] @ {y}[i]')}"],
    ]
    scalar = [
        [*in_all, "    for j in range(m):", f"        total += {x}[i, j]"],
        [*by_rows, "    for j in range(m):", f"        total[i] += {x}[i, j] * {y}[i, j]"],
    ]
    d.emit(*d.pick(*fast_in_python, *scalar))
    d.rounded.append("total")
    d.sizes = [(ELEMENTS[d.policy] // m + 1, m) for m in d.random.sample(WIDTHS, 5)] + [(d.pick(3, 40), 9)]
    d.random.shuffle(d.sizes)
    d.declare(FORGETS=True)
