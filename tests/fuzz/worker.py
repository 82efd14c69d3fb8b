"""Examines programs in another process, which may crash or hang."""

import gc
import multiprocessing

from fuzz.compare import Verdict, examine

PROGRAMS_FOR_ONE_PROCESS = 500  # compiled code piles up

# A fork server that has done the imports starts a process in milliseconds.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["numpy", "parloop", "unittest.mock"])


def _serve(connection, target):
    gc.set_threshold(100_000)  # syntax trees would make the collector an eighth of the run
    while True:
        connection.send(examine(connection.recv(), target))


class Worker:
    def __init__(self, target="cpu", timeout=60):
        self.target, self.timeout = target, timeout
        self.process, self.served = None, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.connection, theirs = _context.Pipe()
        self.process = _context.Process(target=_serve, args=(theirs, self.target), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
        self.process, self.served = None, 0

    def examine(self, source):
        """The verdict. A failure may have damaged the process's memory, so the next program gets a new one."""
        if not self.process:
            self.start()
        self.served += 1
        try:
            self.connection.send(source)
            answered = self.connection.poll(self.timeout)
            verdict = self.connection.recv() if answered else Verdict("hang", f"no answer in {self.timeout} seconds")
        except (EOFError, OSError):
            self.process.join()
            verdict = Verdict("crash", f"exit code {self.process.exitcode}")
        if verdict.status == "failed" or self.served == PROGRAMS_FOR_ONE_PROCESS:
            self.stop()
        return verdict
