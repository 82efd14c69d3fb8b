"""Compares many generated programs with plain Python. Exits with 1 if any fails.

python tests/fuzz/run.py --programs 50000 --jobs 16           # seeds 0 to 49999, odd ones at the default policy
python tests/fuzz/run.py --programs 5000 --jobs 16 --stop     # until the first failure
python tests/fuzz/run.py --family affine --seed 7 --programs 1 --shrink    # one program again, made shorter
python tests/fuzz/run.py --files FILE...                      # programs that were saved with --save, or edited
"""

import argparse
import collections
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
os.environ.setdefault("PARLOOP_CACHE", "0")
os.environ.setdefault("PARLOOP_NUM_THREADS", "4")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from fuzz import families
from fuzz.shrink import shrink
from fuzz.worker import Worker
from oracle import POLICIES

STATUSES = ("agreed", "refused", "failed")
SEEN = ("threads", "lanes", "serial", "device", "raised")


def programs(options):
    """The family, a name and the source of each program to run."""
    for path in options.files:
        yield "files", path.stem, path.read_text()
    for seed in range(options.seed, options.seed + (0 if options.files else options.programs)):
        family, policy = families.family_of(seed, options.family), options.policy or families.policy_of(seed)
        yield family, f"--family {family} --seed {seed} --policy {policy}", families.write(family, seed, policy)


class Run:
    """What the threads share. Each thread feeds one worker process."""

    def __init__(self, options):
        self.options, self.programs, self.lock = options, programs(options), threading.Lock()
        self.deadline = time.monotonic() + options.seconds
        self.counts = collections.defaultdict(collections.Counter)  # by family
        self.kinds = collections.Counter()  # of failures, by family and kind

    def take(self):
        with self.lock:
            return next(self.programs, None) if time.monotonic() < self.deadline else None

    def stop(self):
        self.deadline = 0

    def work(self):
        with Worker(self.options.target, self.options.timeout) as worker:
            for family, name, source in iter(self.take, None):
                start = time.monotonic()
                verdict = worker.examine(source)
                self.count(family, verdict, time.monotonic() - start)
                if verdict.status == "failed" or (verdict.status == "refused" and self.options.refusals):
                    self.report(name, shrink(source, worker.examine) if self.options.shrink else source, verdict)

    def count(self, family, verdict, seconds):
        with self.lock:
            self.counts[family].update(["programs", verdict.status, *verdict.seen], seconds=seconds)
            if verdict.status == "failed":
                self.kinds[family, verdict.kind] += 1
                if self.options.stop:
                    self.stop()

    def report(self, name, source, verdict):
        title = f"# {name}: {verdict.kind}: {verdict.detail}".replace("\n", "\n# ")
        if folder := self.options.save:
            folder.mkdir(parents=True, exist_ok=True)
            stem = "_".join(word for word in name.split() if not word.startswith("--"))
            (folder / f"{stem}.py").write_text(f"{title}\n{source}")
        with self.lock:
            print(title if folder else f"{title}\n{source}", flush=True)

    def summarise(self):
        """A row for each family. The columns after "failed" count the programs in which some call did that."""
        columns = ("programs", *STATUSES, *SEEN)
        total = sum(self.counts.values(), collections.Counter())
        print(f"{'family':14}", *(f"{column:>8}" for column in (*columns, "ms each")), " failures")
        for family, counts in [*sorted(self.counts.items()), ("all", total)]:
            kinds = ", ".join(f"{count} {kind}" for (of, kind), count in self.kinds.most_common() if of == family)
            each = 1000 * counts["seconds"] / max(counts["programs"], 1)
            print(f"{family:14}", *(f"{counts[column]:8}" for column in columns), f"{each:8.0f}  {kinds}".rstrip())
        return total


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    option = parser.add_argument
    option("--programs", type=int, default=1000)
    option("--seed", type=int, default=0, help="the first program's; each next program has the next seed")
    option("--family", nargs="+", choices=families.FAMILIES, default=list(families.FAMILIES), metavar="NAME")
    option("--policy", choices=POLICIES, help="launch every program by this policy, and not half by each")
    option("--target", choices=["cpu", "cuda", "hip", "opencl"], default="cpu")
    option("--jobs", type=int, default=1, help="worker processes")
    option("--seconds", type=float, default=float("inf"), help="start no program after this long")
    option("--timeout", type=float, default=60, help="the seconds after which a program counts as hanging")
    option("--stop", action="store_true", help="start no program after the first failure")
    option("--refusals", action="store_true", help="show the programs that do not compile too")
    option("--shrink", action="store_true", help="drop what a failure does not need before showing it")
    option("--save", type=Path, metavar="FOLDER", help="write failing programs here, not to the screen")
    option("--files", type=Path, nargs="+", default=[], metavar="FILE", help="run these, and generate nothing")
    return parser.parse_args()


def main():
    run = Run(parse_options())
    with ThreadPoolExecutor(run.options.jobs) as pool:
        try:
            for job in [pool.submit(run.work) for _ in range(run.options.jobs)]:
                job.result()
        finally:
            run.stop()
    total = run.summarise()
    return int(total["failed"] > 0 or total["agreed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
