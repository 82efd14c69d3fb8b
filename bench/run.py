"""Prints the tables of docs/performance.md, and draws its chart.

python bench/run.py [--chart FILE]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

HERE = Path(__file__).parent


def timed(*arguments):
    """Seconds, by workload and engine."""
    with tempfile.NamedTemporaryFile("r") as table:
        command = [sys.executable, HERE / "speed.py", HERE / "workloads", "--json", table.name, *arguments]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return json.load(table)


def ratios(theirs, base, ours, engine):
    return {name: row[base] / ours[name][engine] for name, row in theirs.items()}


def draw(speed_ups, path):
    names = sorted(speed_ups, key=speed_ups.get)
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "parloop"})
    figure = Figure(figsize=(7, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, [speed_ups[name] for name in names], color="#3b82f6"), fmt="%.1f", padding=3)
    axes.axvline(1, color="#444444", linewidth=1)
    axes.set_xlabel("Times as fast as Numba's parallel=True")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chart", type=Path, default=HERE.parent / "build" / "performance.svg")
    chart = parser.parse_args().chart
    plain, fast = timed("numba", "parloop-cpu"), timed("numba-fastmath", "parloop-cpu-fastmath")
    first, cached = timed("--first-call", "numba", "parloop-cpu"), timed("--first-call", "--cached", "parloop-cpu")
    columns = {
        "Speed-up": ratios(plain, "numba", plain, "parloop-cpu"),
        "Both with `fastmath`": ratios(fast, "numba-fastmath", fast, "parloop-cpu-fastmath"),
        "First call": ratios(first, "numba", first, "parloop-cpu"),
        "First call, cached": ratios(first, "numba", cached, "parloop-cpu"),
    }
    print("| Workload | Numba, ms | parloop, ms |", " | ".join(columns), "|\n|---|" + "--:|" * (2 + len(columns)))
    for name, row in plain.items():
        cells = [f"{seconds * 1e3:.1f}" for seconds in (row["numba"], row["parloop-cpu"])]
        print(f"| {name} |", " | ".join(cells + [f"{column[name]:.3g}" for column in columns.values()]), "|")
    means = (f"**{statistics.geometric_mean(column.values()):.3g}**" for column in columns.values())
    print("| **Geometric mean** | | |", " | ".join(means), "|\n", flush=True)
    draw(columns["Speed-up"], chart)
    for script in ("resources.py", "latency.py", "growth.py"):
        subprocess.run([sys.executable, HERE / script], check=True)
        print(flush=True)
    print(f"The chart is in {chart}")


if __name__ == "__main__":
    main()
