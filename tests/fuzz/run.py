"""Compares many generated programs with plain Python, in worker processes that may crash or hang.

python tests/fuzz/run.py --programs 20000 --seed 1 --jobs 16 --target cpu
python tests/fuzz/run.py --reduce FILE...    # shrinks programs that were saved with --save
"""

import argparse
import collections
import gc
import multiprocessing
import os
import queue
import sys
import threading
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])
for _name, _value in {"MIN_WORK": "0", "CACHE": "0", "NUM_THREADS": "4"}.items():
    os.environ.setdefault(f"PARLOOP_{_name}", _value)
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from fuzz import compare  # noqa: E402

SECONDS_FOR_ONE = 120
PROGRAMS_FOR_ONE_WORKER = 500


def serve(connection, target):
    gc.set_threshold(100_000)  # syntax trees would make the collector an eighth of the run
    while (source := connection.recv()) is not None:
        connection.send(compare.examine(source, target))


class Worker:
    def __init__(self, target):
        self.target, self.process, self.served = target, None, 0

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, self.target), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
        self.process, self.served = None, 0

    def examine(self, source):
        if self.served == PROGRAMS_FOR_ONE_WORKER:
            self.stop()
        if not self.process:
            self.start()
        self.served += 1
        try:
            self.connection.send(source)
            if self.connection.poll(SECONDS_FOR_ONE):
                return self.connection.recv()
            found = "hangs"
        except (EOFError, OSError):
            self.process.join()
            found = f"crashes with exit code {self.process.exitcode}"
        self.stop()
        return found, set()


def generate(options, deadline, pending):
    """Queues distinct programs. Hypothesis runs in batches, so that the deadline can end it."""
    from hypothesis import HealthCheck, Phase, given, seed, settings

    from fuzz.programs import programs

    seen, batch = set(), 0

    @settings(
        max_examples=200, database=None, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(programs())
    def offer(source):
        if wanted() and hash(source) not in seen:
            seen.add(hash(source))
            pending.put((len(seen), source))

    def wanted():
        return len(seen) < options.programs and time.monotonic() < deadline

    while wanted():
        seed(f"{options.seed}/{batch}")(offer)()
        batch += 1


def work(options, pending, counts, lock):
    worker = Worker(options.target)
    for number, source in iter(pending.get, None):
        found, places = worker.examine(source)
        with lock:
            counts.update(["programs", *places] + ["failed"] * bool(found))
            if found:
                report(options, number, f"# program {number} of seed {options.seed}: {found}", source)
    worker.stop()


def report(options, number, title, source):
    text = title.replace("\n", "\n# ") + "\n"
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        (options.save / f"{options.target}_{options.seed}_{number}.py").write_text(text + source)
    print(text if options.save else text + source, flush=True)


def reduce(path, target):
    worker = Worker(target)
    source = path.read_text()
    if worker.examine(source)[0]:
        source = compare.reduce(source, lambda shorter: worker.examine(shorter)[0])
        print(f"# {path}: {worker.examine(source)[0]}".replace("\n", "\n# "), source, sep="\n", flush=True)
    else:
        print(f"# {path}: passes")
    worker.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no program after this long")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write failing programs here, not to the screen")
    parser.add_argument("--reduce", type=Path, nargs="+", metavar="FILE")
    options = parser.parse_args()
    if options.reduce:
        for path in options.reduce:
            reduce(path, options.target)
        return 0
    pending, counts, lock = queue.Queue(options.jobs), collections.Counter(), threading.Lock()
    threads = [
        threading.Thread(target=work, args=(options, pending, counts, lock), daemon=True) for _ in range(options.jobs)
    ]
    for thread in threads:
        thread.start()
    generate(options, time.monotonic() + options.seconds, pending)
    for _ in threads:
        pending.put(None)
    for thread in threads:
        thread.join()
    print(
        f"{counts['programs']} programs, {counts['failed']} failed; {counts['cpu']} ran loops on CPU threads, "
        f"{counts['cuda']} on the GPU, {counts['serial']} in order, and {counts['error']} raised as Python does"
    )
    return int(counts["failed"] > 0 or counts["programs"] == 0)


if __name__ == "__main__":
    sys.exit(main())
