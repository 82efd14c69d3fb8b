"""Plain nests that invite a schedule, with offsets that sometimes forbid it: interchange, wavefronts, time tiles,
distribution, register tiles and merged channels. All sums are of integers, so every order gives the same."""

import re

INTEGERS = ("np.int64", "np.int64", "np.int32", "np.uint32")


def offset(d, index, *choices):
    step = d.pick(*choices)
    return f"{index} + {step}" if step else index


def table(d, dtype):
    """A table in which each cell needs some neighbours. Its cells may be floats, which are then not summed."""
    dtype, factor, sums = d.pick((dtype, 3, "+="), ("np.float64", 0.25, "="))
    a, x = d.array(dtype, "n, m"), d.array(dtype, "n, m", prefix="x")
    first, second = d.pick(("i", "j"), ("i", "j"), ("j", "i"))
    bounds = {"i": d.pick("2, n - 1", "1, n - 1", "n - 2, 1, -1"), "j": d.pick("2, m - 2", "2, m - 2", "m - 3, 1, -1")}
    if first == "i" and d.chance(0.25):
        bounds["j"] = d.pick("2, min(i + 1, m - 2)", "max(2, i), m - 2", "max(2, i - 3), min(i + 4, m - 2)")
    terms = [f"{a}[{offset(d, 'i', 0, 0, -1, -1, 1)}, {offset(d, 'j', 0, 0, -1, -1, 1, 2, -2)}]" for _ in d.times(1, 3)]
    cell = f"{a}[i, j]"
    if d.chance(0.25):  # the same table as a vector
        flat = d.array(dtype, "n * m")
        cell, *terms = (re.sub(r"\w+\[(.*), (.*)\]", rf"{flat}[(\1) * m + \2]", text) for text in (cell, *terms))
    d.emit(f"best = {dtype}(0)")
    with d.loop(first, bounds[first], 0), d.loop(second, bounds[second], 0):
        d.emit(f"{cell} = ({' + '.join(terms)}) * {factor} + {x}[i, j]")
        d.emit(*d.pick([], [], [f"best = max(best, {cell})"], [f"best {sums} {cell}"], [f"best = {cell}"]))
    d.exact.append("best")


def sweeps(d, dtype):
    """A loop of slice statements along either axis."""
    arrays = [d.array(dtype, "n, m") for _ in range(3)]
    at, extent = d.pick((":, {}", "m"), ("{}, :", "n"), ("1:, {}", "m"), ("{}, :-1", "n"))

    def line(step):
        shifted = at.replace("1:", ":-1") if d.chance(0.15) else at
        return f"{d.pick(*arrays)}[{shifted.format(offset(d, 'k', *step))}]"

    with d.loop("k", d.pick(f"1, {extent} - 1", f"{extent} - 2, 0, -1"), 0):
        d.emit(f"t = {line((0, -1))} * 3 + {line((0, 1))}")
        for _ in d.times(1, 2):
            d.emit(f"{d.pick(*arrays)}[{at.format('k')}] {d.pick('=', '+=', '-=')} t + {line((0, -1, 1))}")


def stage(d, target, source, form):
    up, down = d.pick(1, 1, 2), d.pick(0, 1, 1, 2)
    if form == "slices":
        d.emit(
            f"{target}[2:-2, 1:] = {source}[{2 - up}:n - {2 + up}, 1:] + 3 * {source}[{2 + down}:n - {2 - down}, :-1]"
        )
        return
    with d.loop("i", "2, n - 2", form == "prange"), d.loop("j", "1, m", 0):
        d.emit(f"{target}[i, j] = {source}[i - {up}, j] + 3 * {source}[i + {down}, j - 1] + {d.pick('1', 't')}")


def time_steps(d, dtype):
    d.least = 4
    u, v, form = d.array(dtype, "n, m"), d.array(dtype, "n, m"), d.pick("slices", "range", "prange")
    swaps = d.chance(0.5)
    with d.loop("t", d.pick("7", "20", d.argument("c", "make.between(0, 19)")), 0):
        stage(d, v, u, form)
        if d.chance(0.4):
            d.emit(d.pick(f"{v}[0] = {v}[2]", f"{v}[:, 0] = t", f"{v}[1, 0] = {u}[2, 0]", f"{v}[0] = {v}[n - 3]"))
        if swaps:
            d.emit(f"{u}, {v} = {v}, {u}")
        else:
            stage(d, u, v, form)
    d.exact.append(f"{u} + 0")
    d.sizes = [*d.random.sample([(4, 3), (9, 2), (33, 5), (70, 3), (131, 4), (200, 2), (310, 3)], 4)]


def recurrence(d, dtype):
    """A running value beside a costly part that needs none of it."""
    x, out = d.array(dtype, "n, m", prefix="x"), d.array(dtype, prefix="out")
    d.emit(f"s = {dtype}(1)")
    with d.loop("i", d.pick("n", "1, n"), 0):
        d.emit(f"row = {dtype}(0)")
        with d.loop("j", "m", 0):
            d.emit(f"row += {x}[i, j] * {d.pick(f'{x}[i - 1, j]', '5', f'{out}[i - 1]', 's')}")
        with d.guard(d.pick(None, None, "row > 0")):
            d.emit("s = s * 3 + row")
        d.emit(f"{out}[i] = s")
    d.exact.append("s")


def product(d, dtype):
    depth = d.pick("m", "m", "40")
    a, b, c = d.array(dtype, f"n, {depth}"), d.array(dtype, f"{depth}, m"), d.array(dtype, "n, m")
    if d.chance(0.25):
        d.emit(f"{c}[:] {d.pick('=', '+=')} {a} @ {b}")
        return
    bounds, order = (
        {"i": d.pick("n", "1, n"), "j": d.pick("m", "m", "min(i, m)"), "k": depth},
        d.pick("ijk", "ijk", "ikj"),
    )
    term = d.pick(f"{c}[i, j] + {a}[i, k] * {b}[k, j]", f"min({c}[i, j], {a}[i, k] + {b}[k, j])")
    term = f"{c}[i, j] * 3 + {a}[i, k] - {b}[k, j]" if d.chance(0.25) else term
    with d.loop("i", bounds["i"], 0.3), d.loop(order[1], bounds[order[1]], 0), d.loop(order[2], bounds[order[2]], 0):
        with d.guard(d.pick(None, None, None, f"{a}[i, k] > 0")):
            d.emit(f"{c}[i, j] = {term}")
    d.sizes = d.random.sample([(1, 2), (5, 7), (9, 33), (17, 3), (20, 20), (35, 9), (67, 12), (19, 35)], 4)


def pixels(d, _):
    dtype, channels = d.pick("np.uint8", "np.uint8", "np.int8", "np.int16"), d.pick(2, 3, 4)
    image, out = d.array(dtype, f"n, m, {channels}", -120, 120), d.array(dtype, f"n, m, {channels}")
    channel, scale = d.pick("c", "c", "c", "0"), d.pick(1, 1, -3, 200)
    with d.loop("y", "1, n", 0.5), d.loop("x", "1, m - 1", 0), d.loop("c", f"{image}.shape[2]", 0):
        d.emit("total = 0")
        with d.loop("dx", "-1, 2", 0):
            d.emit(f"total += int({image}[y - 1, x + dx, {channel}]) * {scale}")
        value = d.pick(
            "total // 3", "total >> 2", "total % 7", "min(total, 300) // 5", "abs(total) // 9", "total * total"
        )
        d.emit(f"{out}[y, x, c] = {d.pick(f'({value}) & 127', f'max(min({value}, 127), 0)')}")
    d.sizes = d.random.sample([(2, 3), (3, 40), (5, 70), (9, 140), (30, 35)], 3)


def write(d):
    d.rank = 2
    d.declare(PARALLEL=d.chance(0.9))
    d.pick(table, table, sweeps, sweeps, time_steps, time_steps, recurrence, product, pixels)(d, d.pick(*INTEGERS))
