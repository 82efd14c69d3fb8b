"""The Dask example, on worker processes that this test starts on loopback."""

import pytest

from processes import ROOT

pytest.importorskip("distributed")

SCRIPT = """
import os
import runpy
import signal
import time

import dask.array as da
import numpy as np
from distributed import Client

import parloop


def hold(block, block_id=None):
    '''The first attempt at one chunk tells where it runs, and waits there to be killed.'''
    if block_id == (5, 0) and not os.path.exists("victim"):
        with open("pid", "w") as file:
            file.write(str(os.getpid()))
        os.rename("pid", "victim")
        time.sleep(200)
    return block


if __name__ == "__main__":
    example = runpy.run_path(EXAMPLE)  # under a name that no worker can import
    image = example["make_image"](512, 256)
    with example["local_cluster"]() as cluster, Client(cluster) as client:
        assert cluster.scheduler_address.startswith("tcp://127.0.0.1:")
        workers = set(client.run(os.getpid).values())
        chunks = da.from_array(image, chunks=(64, 128)).map_blocks(hold, dtype=float)
        pending = client.compute(example["in_chunks"](chunks))

        def is_midway():
            '''One chunk is held up, and the workers hold some of the others' results.'''
            held = [key for keys in client.has_what().values() for key in keys]
            return os.path.exists("victim") and any("brightest" in str(key) or "transpose" in str(key) for key in held)

        deadline = time.monotonic() + 120
        while not is_midway():
            assert time.monotonic() < deadline and not pending.done(), pending.result(1)
            time.sleep(0.05)
        victim = int(open("victim").read())
        assert victim in workers and not pending.done()
        os.kill(victim, signal.SIGKILL)
        np.testing.assert_allclose(pending.result(120), example["in_one_process"](image), rtol=1e-12)
        print(client.submit(parloop.njit(lambda: parloop.get_num_threads())).result(120))
"""


def test_a_killed_worker_changes_nothing(python):
    script = f"EXAMPLE = {str(ROOT / 'examples' / 'dask_cluster.py')!r}\n{SCRIPT}"
    assert python(script, PARLOOP_NUM_THREADS=4) == "2\n"  # a worker's two task threads have half each
