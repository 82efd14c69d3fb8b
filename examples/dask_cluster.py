"""Sharpens an image with a stencil and scores its rows with a gufunc, on a cluster of worker processes.

    python examples/dask_cluster.py [SCHEDULER_ADDRESS]

Without an address it starts two workers on this machine. Workers need parloop, but not this file:
the kernels travel with their source, and each worker compiles them for its own CPU or GPU.
"""

import sys

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from parloop import guvectorize, stencil


@stencil
def sharpen(image):
    return 5 * image[0, 0] - image[-1, 0] - image[1, 0] - image[0, -1] - image[0, 1]


@guvectorize(["void(float64[:], int64, float64[:])"], "(n),()->()")
def brightest_run(row, width, best):
    """The highest mean of `width` neighbouring pixels."""
    total = row[:width].sum()
    highest = total
    for k in range(width, row.size):
        total += row[k] - row[k - width]
        highest = max(highest, total)
    best[0] = highest / width


def make_image(rows=1024, columns=1024):
    return np.random.default_rng(0).random((rows, columns))


def in_one_process(image, width=16):
    return brightest_run(sharpen(image), width)


def in_chunks(image, width=16):
    """The same for a Dask array. Each chunk borrows a border from its neighbours; a row must lie in one chunk."""
    sharp = image.map_overlap(sharpen, depth=1, boundary="none", dtype=image.dtype)
    return brightest_run(sharp.rechunk({1: -1}), width)


def local_cluster():
    return LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def run(cluster):
    image = make_image()
    with Client(cluster) as client:
        chunks = da.from_array(image, chunks=(256, 512))
        result = in_chunks(chunks).compute()
        np.testing.assert_allclose(result, in_one_process(image), rtol=1e-12)
        print(f"{len(client.nthreads())} workers, {chunks.npartitions} chunks: row {result.argmax()} is the brightest")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run(sys.argv[1])
    else:
        with local_cluster() as cluster:
            run(cluster)
