"""Scratch arrays that an iteration fills, wholly or in part, and then reads.

Shared scratch is a dependence. Scratch that is made in the body, or that belongs to a thread, is none.
"""

from fuzz.families.draft import DTYPES, WRAPPING


def fill(d, x, whole, shared):
    """Writes `work`. What a partial write leaves there must be what Python would."""
    if whole:
        return d.emit(*d.pick([f"work[:] = {x}[i]"], ["for j in range(m):", f"    work[j] = {x}[i, j] + 1"]))
    start = d.pick("i % 3", "i % (m + 1)", "min(i, m)", d.array("np.int64", "n", 0, 3, "starts") + "[i]")
    forms = [
        [f"work[{start} :] = {x}[i, {start} :]"],
        [f"for j in range({start}, m):", f"    work[j] = {x}[i, j]"],
        [f"for j in range(min({start}, m)):", f"    work[j] = {x}[i, j]"],
        [f"work[{x}[i] > 0] = i % 5"],
        [f"mask = {x}[i] > 0", f"work[mask] = {x}[i][mask]"],
    ]
    if not shared:  # in shared scratch, this is a dependence that only the data could show
        forms += [["for j in range(m):", f"    if {x}[i, j] > 0:", f"        work[j] += {x}[i, j]"]]
    d.emit(*d.pick(*forms))


def use(d, dtype):
    out = d.array(dtype, prefix="out")
    d.emit(
        *d.pick(
            [f"{out}[i] = work.sum(dtype={dtype})"],
            ["for j in range(m):", f"    {out}[i] += work[m - 1 - j]"],
            [f"{d.array(dtype, 'n, m', prefix='copy')}[i] = work"],
            ["if m > 0:", f"    {out}[i] = work[-1] + work[m // 2]"],
        )
    )


def thread_slots(d):
    """Totals for each thread, some of them in a neighbour's slot. Only their sum is the same as in Python."""
    x = d.array("np.int64", prefix="x")
    d.emit("slots = np.zeros(2 * get_num_threads() + 2, np.int64)")
    with d.loop("i", "n", 1):
        d.emit("t = get_thread_id()")
        for _ in d.times(1, 2):
            d.emit(
                f"slots[{d.pick('t', 't', 't + 1', '2 * t', '2 * t + 1', 't // 2', 't - 1', 't + i % 2')}] += {x}[i]"
            )
    d.exact.append("slots.sum()")


def recurrences(d):
    """Rows of an iteration's own, in which each element needs the one before. Only the iterations can share lanes."""
    d.rank, dtype, length = 2, d.pick(*WRAPPING), d.pick("m + 2", "m + 2", "7")
    d.sizes = [(n, m) for n, m in d.choose_sizes() if m < 1000]  # plain Python would take minutes over n * m * m steps
    x, out = d.array(dtype, "n, m", prefix="x"), d.array(dtype, prefix="out")
    with d.loop("i", "n", 0.8):
        d.emit(f"old, new = np.zeros({length}, {dtype}), np.ones({length}, {d.pick(dtype, dtype, 'np.int16')})")
        swaps = d.lines[-1].count(dtype) == 2
        with d.loop("t", d.pick("m", "m", "min(m, i % 9)"), 0):
            d.emit(*d.pick([], [], [f"if {x}[i, t] > 70:", f"    {d.pick('continue', 'break')}"]))
            with d.loop("j", "1, len(old)", 0), d.guard(d.pick(None, None, f"old[j] > {x}[i, t]")):
                d.emit(f"new[j] = (new[j - 1] * 3 + {d.pick('old[j]', 'old[1:][j - 1]', 'old[-j]')} + {x}[i, t]) & 255")
            d.emit(d.pick(f"old[{x}[i, t] % len(old)] += 1", "old[t % 2] = new[-1]", "old[:] = new"))
            d.emit(*["old, new = new, old"] * (swaps and d.chance(0.5)))
        d.emit(f"{out}[i] = {d.pick('new[-1] + old[1]', f'new.sum(dtype={dtype})', 'new[old[0] % 2]')}")


def write(d):
    if d.chance(0.3):
        return recurrences(d)
    owner = d.pick("shared", "shared", "shared", "iteration", "iteration", "thread", "slots")
    d.declare(DEPENDENCES="provable" if owner == "shared" else "none")
    if owner == "slots":
        return thread_slots(d)
    d.rank, dtype = 2, d.pick(*DTYPES)
    x = d.array(dtype, "n, m", prefix="x")
    if owner == "shared":
        d.emit(f"work = {d.array(dtype, 'm') if d.chance(0.5) else f'np.zeros(m, {dtype})'}")
    elif owner == "thread":
        d.emit(f"rows = np.empty((get_num_threads(), m), {dtype})")
    with d.loop("i", "n", 0.9):
        if owner == "iteration":
            d.emit(f"work = {d.pick(f'np.zeros(m, {dtype})', f'np.full(m, 3, {dtype})', f'{x}[i - 1].copy()')}")
        elif owner == "thread":
            d.emit("work = rows[get_thread_id()]")
        if owner == "thread" or d.chance(0.2):
            fill(d, x, True, False)
        fill(d, x, False, owner == "shared")
        use(d, dtype)
