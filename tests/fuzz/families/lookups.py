"""Indices that come from data, under tests that cover them fully, in part or not at all."""


def write(d):
    table, out = d.array("np.float64", prefix="table"), d.array("np.float64", prefix="out")
    keys = d.array(d.pick("np.int64", "np.int64", "np.int32", "np.float32", "np.float64"), "n", -4, 12, prefix="keys")
    extent = d.pick("n", f"len({table})", f"len({table})")

    def near(name):
        return name + d.pick("", "", " + 1", " - 1", " + 2")

    lower = d.pick(f"{near('k')} >= 0", f"{near('k')} > 0", f"not {near('k')} < 0", f"-1 < {near('k')}", "k != -1")
    upper = d.pick(f"{near('k')} < {near(extent)}", f"{near('k')} <= {near(extent)}", f"not {near('k')} >= {extent}")
    with d.loop("i", "n"):
        d.emit(f"k = int({keys}[i])")
        if d.chance(0.4):
            d.emit(f"if not ({lower}) or not ({upper}):", "    continue")
            test = None
        else:
            test = d.pick(f"{lower} and {upper}", f"({lower}) & ({upper})", f"{lower} or {upper}", lower, upper)
        with d.guard(test):
            d.emit(f"{out}[i] = " + " + ".join(f"{table}[{near('k')}]" for _ in d.times(1, 3)))
        d.emit(*[f"if k < {extent}:", f"    {out}[i] += {table}[k]"] * d.chance(0.3))
