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


PEERS = {"workloads": ["numba"], "everyday": ["numba", "numba-serial", "numpy"]}
TITLES = {
    "workloads": "Times as fast as Numba's parallel=True",
    "everyday": "Times as fast as the best of Numba and NumPy",
}


def timed(folder, *arguments):
    """Seconds, by program and engine. A peer that refuses a program, or gets it wrong, is left out."""
    with tempfile.NamedTemporaryFile("r") as table:
        command = [sys.executable, HERE / "speed.py", HERE / folder, "--json", table.name, *arguments]
        subprocess.run(command, check=False, stdout=sys.stderr)
        rows = json.load(table)
    if not all(isinstance(row["parloop-cpu"], float) for row in rows.values()):
        sys.exit("parloop failed on a program")
    return {name: {engine: t for engine, t in row.items() if isinstance(t, float)} for name, row in rows.items()}


def best_peer(row):
    return min((engine for engine in row if engine != "parloop-cpu"), key=row.get, default=None)


def ratios(theirs, ours):
    """The best peer's time divided by parloop's, for the programs that some peer runs."""
    return {name: row[best_peer(row)] / ours[name]["parloop-cpu"] for name, row in theirs.items() if best_peer(row)}


def draw(speed_ups, path):
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "parloop"})
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    for axes, (folder, column) in zip(figure.subplots(1, len(speed_ups)), speed_ups.items()):
        names = sorted(column, key=column.get)
        axes.bar_label(axes.barh(names, [column[name] for name in names], color="#3b82f6"), fmt="%.1f", padding=3)
        axes.axvline(1, color="#444444", linewidth=1)
        axes.set_xlabel(TITLES[folder])
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def print_table(folder):
    """Returns the speed-ups."""
    times = timed(folder, *PEERS[folder], "parloop-cpu")
    first = timed(folder, "--first-call", "numba", "parloop-cpu")
    cached = timed(folder, "--first-call", "--cached", "parloop-cpu")
    columns = {
        "Speed-up": ratios(times, times),
        "First call": ratios(first, first),
        "First call, cached": ratios(first, cached),
    }
    print(
        "| Program | Best peer | Its ms | parloop, ms |",
        " | ".join(columns),
        "|\n|---|---|" + "--:|" * (2 + len(columns)),
    )
    for name, row in times.items():
        cells = [best_peer(row), *(f"{row[engine] * 1e3:.1f}" for engine in (best_peer(row), "parloop-cpu"))]
        cells += [f"{column[name]:.3g}" if name in column else "" for column in columns.values()]
        print(f"| {name} |", " | ".join(cells), "|")
    means = (f"**{statistics.geometric_mean(column.values()):.3g}**" for column in columns.values())
    print("| **Geometric mean** | | | |", " | ".join(means), "|\n", flush=True)
    return columns["Speed-up"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chart", type=Path, default=HERE.parent / "build" / "performance.svg")
    parser.add_argument("--speed-only", action="store_true", help="leave out memory, calls and compile time")
    options = parser.parse_args()
    draw({folder: print_table(folder) for folder in PEERS}, options.chart)
    others = [["resources.py", "workloads"], ["resources.py", "everyday"], ["latency.py"], ["growth.py"]]
    for script, *arguments in [] if options.speed_only else others:
        subprocess.run([sys.executable, HERE / script, *arguments], check=True)
        print(flush=True)
    print(f"The chart is in {options.chart}")


if __name__ == "__main__":
    main()
