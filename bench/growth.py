"""How the first call's processor time grows when one dimension of a function becomes ten times as large.

python bench/growth.py [--scale FACTOR] [WORDS OF A ROW ...]
"""

import argparse
import linecache
import os
import time
import warnings

os.environ["PARLOOP_CACHE"] = "0"

import numpy as np

from parloop import njit, prange

LOOP = "    for i in prange(len(a)):\n"


def each(text, count, between=""):
    """The text for each k below the count. `j` is the k before it."""
    return between.join(text.format(k=k, j=max(k - 1, 0)) for k in range(count))


def function(body, before=""):
    return f"{before}\ndef f(a, m):\n{body}"


def over_constants(items, kind="[{}]"):
    def write(n):
        body = f"{LOOP}        for w in W:\n            a[i] += w * m[i, 0]\n"
        return function(body, "W = " + kind.format(each(items, n, ", ")))

    return write


def in_one_loop(statement, before="", after=""):
    return lambda n: function(
        f"{each(before, n)}{LOOP}        x = a[i]\n{each('        ' + statement + chr(10), n)}        a[i] = x\n"
        f"    return 0{''.join(f' + {after}'.format(k=k) for k in range(0, n, 10)) if after else ''}\n"
    )


def in_turn(statement):
    return lambda n: function(f"    x, t = a, 0.0\n{each('    ' + statement + chr(10), n)}    return x, t\n")


# By name: the usual size, and what writes a function of a given size.
DIMENSIONS = {
    "floats in a global list": (400, over_constants("{k}.5")),
    "ints in a global tuple": (400, over_constants("{k} * 7 % 11", "({})")),
    "pairs in a global tuple": (
        200,
        lambda n: function(
            f"{LOOP}        for k, w in W:\n            a[i] += w * m[i, k]\n", f"W = ({each('({k}, {k}.5)', n, ', ')})"
        ),
    ),
    "floats in a tuple in the source": (
        400,
        lambda n: function(f"{LOOP}        a[i] = ({each('{k}.5', n, ', ')})[i]\n"),
    ),
    "floats in a list in the source": (
        400,
        lambda n: function(f"    w = [{each('{k}.5', n, ', ')}]\n{LOOP}        a[i] = w[i]\n"),
    ),
    "floats in np.array([...])": (400, lambda n: function(f"    return np.array([{each('{k}.5', n, ', ')}]) * a[0]\n")),
    "np.array of a global list": (
        400,
        lambda n: function("    return np.array(W) * a[0]\n", f"W = [{each('{k}.5', n, ', ')}]"),
    ),
    "sum and `in` of a global tuple": (
        400,
        lambda n: function("    return sum(W) + max(W) + (a[0] in W)\n", f"W = ({each('{k}.5', n, ', ')})"),
    ),
    "terms of one expression": (100, lambda n: function(f"{LOOP}        a[i] = {each('{k} * m[i, {k}]', n, ' + ')}\n")),
    "scalar statements in a loop": (150, in_one_loop("x = x * 0.5 + {k} if x < {k} else x - 1")),
    "branches in a loop": (150, in_one_loop("if x > {k}: m[i, 0] += x")),
    "stores in a loop": (150, in_one_loop("m[i, {k}] = x + {k}")),
    "loads and stores in a loop": (150, in_one_loop("m[i, {k}] += m[i, {j}] * x")),
    "sums in a loop": (150, in_one_loop("t{k} += x * {k}", "    t{k} = 0.0\n", "t{k}")),
    "sums into elements in a loop": (150, in_one_loop("m[0, {k}] += x * {k}")),
    "stores outside a loop": (150, in_turn("m[0, {k}] = a[0] * {k}")),
    "array expressions": (50, in_turn("x = x * 0.5 + a * {k}")),
    "assignments to slices": (30, in_turn("m[:, {k}] = a * {k}")),
    "whole-array sums": (30, in_turn("t += (a * {k}).sum()")),
    "pranges": (30, in_turn("for i in prange(1, a.size): a[i] += a[0] * {k}")),
    "range loops": (30, in_turn("for i in range(1, a.size): a[i] += a[i - 1] * {k}")),
    "arrays": (
        20,
        lambda n: function(
            each("    b{k} = np.zeros(len(a))\n", n)
            + LOOP
            + each("        b{k}[i] = a[i] + b{j}[i]\n", n)
            + f"    return {each('b{k}', n, ', ')}\n"
        ),
    ),
    "helpers": (
        100,
        lambda n: function(
            LOOP + each("        a[i] = g{k}(a[i])\n", n), each("def g{k}(x):\n    return x * 0.5 + {k}\n", n)
        ),
    ),
    "global numbers": (100, lambda n: function(LOOP + each("        a[i] += G{k}\n", n), each("G{k} = {k}.5\n", n))),
}


def seconds(source, size):
    file, names = f"<{hash(source)}>", {"np": np, "prange": prange}
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), names)
    arguments = np.zeros(10), np.zeros((10, size))
    start = time.process_time()
    njit(parallel=True, target="cpu")(names["f"])(*arguments)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Dimension | Size | First call, ms | At ten times the size | Ratio |\n|---|--:|--:|--:|--:|")
    for name, (size, write) in DIMENSIONS.items():
        if not options.words or any(word in name for word in options.words):
            size = round(size * options.scale)
            _, small, large = (seconds(write(n), n) for n in (10, size, 10 * size))
            print(f"| {name} | {size} | {small * 1e3:.0f} | {large * 1e3:.0f} | {large / small:.0f} |", flush=True)


if __name__ == "__main__":
    main()
