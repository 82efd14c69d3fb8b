"""Peak memory beside Numba's, time at ten times the work, and the share of the memory's bandwidth.

python bench/resources.py [workloads|everyday] [--only NAME]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import load

# The power of its first size that a program's work grows with, where that is not 1.
POWERS = dict.fromkeys(["nbody", "triangular_work", "alignment_table", "back_substitution", "conjugate_gradient"], 2)
POWERS |= {"life_with_roll": 2, "smoothed_density": 2, "elimination": 3, "textbook_product": 3}

# The fewest bytes that a call must move, from its arguments, where memory sets the pace.
TRAFFIC = {
    "heat3d": lambda temp, work, alpha, steps: 2 * temp.nbytes * steps,
    "histogram": lambda x, *_: x.nbytes,
    "jacobi2d": lambda u, v, source, h, steps: 6 * u.nbytes * steps,
    "logistic_regression": lambda X, y, rate, l2, iterations: (X.nbytes + y.nbytes) * iterations,
    "moments": lambda x: 2 * x.nbytes,
    "spmv_csr": lambda indptr, indices, data, x: indptr.nbytes + indices.nbytes + data.nbytes + 2 * x.nbytes,
    "triad": lambda out, a, b, s: 3 * out.nbytes,
}


def best_seconds(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def bandwidth():
    """Bytes read and written each second while every core copies its part of 1 GB."""
    cores = len(os.sched_getaffinity(0))
    source, target = (np.array_split(np.ones(1 << 27), cores) for _ in range(2))
    with ThreadPoolExecutor(cores) as pool:
        return 2 * 2**30 / best_seconds(lambda: list(pool.map(np.copyto, target, source)), 7)


def peak_megabytes():
    """Not getrusage's figure, which a child inherits from its parent."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(path, engine, work):
    module = load(path, engine)
    size = module.SIZES["cpu"]
    first, *rest = size if isinstance(size, tuple) else (size,)
    first = round(first * work ** (1 / POWERS.get(path.stem, 1)))
    arguments = module.arguments((first, *rest) if rest else first, np.random.default_rng(7))
    seconds = best_seconds(lambda: module.run(*arguments), 4)
    traffic = TRAFFIC[path.stem](*arguments) if path.stem in TRAFFIC else None
    return {"seconds": seconds, "peak": peak_megabytes(), "bytes": traffic}


def in_child(path, engine, work):
    command = [sys.executable, __file__, "--child", str(path), engine, str(work)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def numbas_peak(path):
    skipped = getattr(load(path, "python"), "SKIP", ())
    engine = next((name for name in ("numba", "numba-serial") if name not in skipped), None)
    return f"{in_child(path, engine, 1)['peak']:.0f}" if engine else ""


def report(folder, only):
    limit = bandwidth()
    print(f"Copying reaches {limit / 1e9:.1f} GB/s.\n")
    print("| Program | Numba's peak, MB | parloop's | Time per unit of work, at ten times | Share of bandwidth |")
    print("|---|--:|--:|--:|--:|")
    for path in sorted(Path(__file__).with_name(folder).glob("*.py")):
        if only not in path.stem:
            continue
        ours, large = (in_child(path, "parloop-cpu", work) for work in (1, 10))
        share = f"{large['bytes'] / large['seconds'] / limit:.0%}" if large["bytes"] else ""
        growth = large["seconds"] / ours["seconds"] / 10
        print(f"| {path.stem} | {numbas_peak(path)} | {ours['peak']:.0f} | {growth:.2f} | {share} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", default="workloads", choices=("workloads", "everyday"))
    parser.add_argument("--only", default="")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        path, engine, work = options.child
        print(json.dumps(measure(Path(path), engine, int(work))))
    else:
        report(options.folder, options.only)


if __name__ == "__main__":
    main()
