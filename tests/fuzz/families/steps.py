"""Sequential loops of short steps, which may become solo kernels; loops that call the host's routines; and loops that
share a workspace, which sometimes carries a value from one iteration to the next. All values are integers."""

INTEGERS = ("np.int64", "np.int64", "np.int32", "np.uint32")
SIZES = [(3, 2), (4, 5), (7, 7), (8, 3), (11, 33), (12, 12), (19, 4), (20, 70), (35, 9), (36, 36), (131, 17)]


def fill(d, work, x, dtype):
    """Writes some or all of a workspace."""
    form = d.pick("loop", "loop", "slice", "recurrence", "halves")
    if form == "slice":
        d.emit(f"{work}[{d.pick(':', ':', ':', '1:', ':-1', '::2')}] = {d.pick(f'{x}[i, 0]', f'{dtype}(3)')}")
    elif form == "recurrence":
        with d.guard(d.pick(None, None, None, "i % 3")):
            d.emit(f"{work}[0] = {x}[i, 0]")
        with d.loop("j", "1, m", 0):
            d.emit(f"{work}[j] = {work}[{d.pick('j - 1', 'j - 1', 'j - 1', 'j // 2', 'j', 'j - 2')}] * 3 + {x}[i, j]")
    elif form == "halves":
        for bounds in ("0, m, 2", d.pick("1, m, 2", "1, m, 2", "1, m - 1, 2", "3, m, 2")):
            with d.loop("j", bounds, 0):
                d.emit(f"{work}[j] = {x}[i, j]")
    else:
        with d.loop("j", d.pick("m", "m", "m - 1, -1, -1", "1, m", "min(i + 1, m)", "i % 2, m"), 0):
            d.emit(*d.pick([], [], [], [], [f"if {x}[i, j] > 80: continue"], [f"if {x}[i, j] > 90: break"]))
            with d.guard(d.pick(None, None, None, None, f"{x}[i, j] > -80", "j != 2", "i + j != 5")):
                d.emit(f"{work}[j] {d.pick('=', '=', '=', '=', '+=')} {x}[i, j]")


def workspace(d, dtype):
    x, out = d.array(dtype, "n, m", prefix="x"), d.array(dtype, "n, m", prefix="out")
    d.emit(f"work = np.{d.pick('zeros', 'ones')}(m, {dtype})")
    with d.loop("i", d.pick("n", "1, n"), 0):
        d.emit(*d.pick([], [], [], [], [], [f"{out}[i, 0] += work[m - 1]"]))
        for _ in d.times(1, 2):
            fill(d, "work", x, dtype)
        if d.chance(0.3):
            d.emit(f"{out}[i] += {d.pick('work', 'work[::-1]', 'work.max()')}")
        else:
            with d.loop("j", d.pick("m", "m", "1, m", "min(i + 1, m)"), 0):
                d.emit(f"{out}[i, j] += work[{d.pick('j', 'j', 'j - 1', 'm - 1 - j', f'abs({x}[i, j]) % m')}]")
    if d.chance(0.15):
        d.exact.append(d.pick("work", "work[0]"))


def triangle(d, dtype):
    a, v = d.array(dtype, "n, m"), d.array(dtype, "n", prefix="v")
    d.emit(f"s = {dtype}(0)")
    with d.loop("i", d.pick("min(n, m)", "min(n, m) - 1, -1, -1", "n"), 0):
        low, high = d.pick(("0", "i"), ("i + 1", "min(n, m)"), ("0", "m"))
        if d.chance(0.5):
            d.emit(f"{v}[i] -= {a}[i, {low}:{high}] @ {v}[{low}:{high}]")
        else:
            with d.loop("k", f"{low}, {high}", 0):
                d.emit(f"{v}[{d.pick('i', 'i', 'k')}] -= {a}[i, k] * {v}[{d.pick('k', 'k', 'i')}]")
        d.emit(*d.pick([], [f"s = s * 3 + {v}[i]"]))
    d.exact.append("s")


def trellis(d, dtype):
    """Each row of a table needs all of the row before, and an element that the data picks."""
    moves, picks = d.array(dtype, "m, m"), d.argument("p", "make.numbers(np.int64, n, -m, m - make.chance(0.8))")
    table = d.array(dtype, "n, m") if d.chance(0.5) else None
    d.emit(f"t = {table or f'np.ones((n, m), {dtype})'}")
    with d.loop("i", "1, n", 0), d.loop("j", "m", 0):
        d.emit(f"best, at = {dtype}(0), 0")
        with d.loop("k", "m", 0), d.guard(f"t[i - 1, k] + {moves}[k, j] > best"):
            d.emit(f"best, at = t[i - 1, k] + {moves}[k, j], k")
        d.emit(f"t[i, j] = (best + {moves}[at, {d.pick(f'{picks}[i]', f'{picks}[j % n]', 'j')}]) & 255")
    d.exact.append("t + 0")
    d.keeps_order()


def state(d, dtype):
    """A small array passes from step to step."""
    x, moves, y = d.array(dtype, "n, m", prefix="x"), d.array(dtype, "m, m"), d.array(dtype, "m", prefix="y")
    d.emit(f"u = {d.pick(y, f'{y}.copy()')}", f"old, s = u, {dtype}(0)")
    with d.loop("i", "n", 0):
        d.emit(*d.pick([], ["old = u"], ["old, u = u, old"]))
        with d.guard(d.pick(None, None, f"{x}[i, 0] > 0")):
            d.emit(f"u = {d.pick(f'u @ {moves}', f'{moves} @ u', 'u * 3', 'old - u', 'u[::-1]')} + {x}[i]")
        d.emit(*d.pick([], ["u += 1"], [f"s += {dtype}(u.sum())"], [f"{x}[i] = u"], [f"u = {x}[i]"]))
    d.exact += d.pick(["s"], ["s", "u"], ["u", "old"])


def routines(d, dtype):
    """Each iteration calls what may be a routine of the host's, for an array whose size decides that."""
    x = d.array(dtype, "n, m", prefix="x")
    out = d.array("np.int64", "n", prefix="out") if d.chance(0.3) else "np.zeros(n, np.int64)"
    d.emit(f"o, s = {out}, np.int64(0)")
    with d.loop("i", d.pick("n", "1, n"), 0):
        row = d.pick(f"{x}[i]", f"{x}[i]", f"{x}[i, : i % m + 1]", f"{x}[i - 1]")
        found = d.pick(f"np.sort({row})[0]", f"np.partition({row}, 0)[0]", f"np.argsort({row}, stable=True)[-1]")
        d.emit(f"t = np.int64({found})")
        if d.chance(0.7):  # triangular, with a diagonal of powers of two or zeros, so that the results are exact
            diagonal = d.pick("2.0", f"2.0 * ({x}[i, 0] % {d.pick(2, 16, 64)} != 1)", "2.0 * (i != 10)")
            d.emit(f"q = np.array([[1.0, float({x}[i, 0] % 8)], [0.0, {diagonal}]])")
            result = d.pick("np.linalg.inv(q).sum()", "np.linalg.solve(q, q[0]).sum()", "np.linalg.det(q @ q)")
            with d.guard(d.pick(None, None, "i % 3")):
                d.emit(f"t += np.int64(np.rint(2 * {result}))")
        d.emit(d.pick("o[i] = t", "o[i] = t", "o[i] += t", "s += t", "o[i] = o[i - 1] + t", "s = s * 3 + t"))
    d.exact += ["o", "s"]
    d.keeps_order()


def write(d):
    d.rank = 2
    d.declare(PARALLEL=d.chance(0.85))
    d.pick(workspace, workspace, workspace, triangle, trellis, state, state, routines, routines)(d, d.pick(*INTEGERS))
    d.sizes = d.random.sample(SIZES, 7)
    if d.policy == "default" and d.chance(0.3):
        d.sizes.append(d.pick((4000, 24), (2500, 33)))
