"""The examples run as a user would run them."""

import re
import struct
import zlib

import numpy as np
import pytest

from processes import ROOT, run_python

# The cluster's example has a test of its own, which also kills a worker.
EXAMPLES = sorted({path.stem for path in ROOT.glob("examples/[a-z]*.py")} - {"dask_cluster"})


def read_png(path):
    data = path.read_bytes()
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    chunks, at = {}, 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        assert zlib.crc32(data[at + 4 : end]) == int.from_bytes(data[end : end + 4])
        chunks[data[at + 4 : at + 8]], at = data[at + 8 : end], end + 4
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 3)


def check_mandelbrot(output, folder):
    black = ~read_png(folder / "mandelbrot.png").any(axis=2)
    assert black.sum() * 0.0025**2 == pytest.approx(1.5066, rel=0.02)  # the set's area
    assert re.search(r"Second call: \d+ ms", output)


def check_life(output, folder):
    brightest = (read_png(folder / "life.png") == (245, 250, 200)).all(axis=2)
    assert f"\n{brightest.sum() // 9} cells are alive" in output and 0.02 < brightest.mean() < 0.1


def check_reaction_diffusion(output, folder):
    covered = [int(share) for share in re.findall(r"covers (\d+)%", output)]
    assert covered == sorted(covered) and 0 < covered[0] < covered[-1] < 100
    assert read_png(folder / "reaction_diffusion.png").std() > 30


def check_attractor(output, folder):
    assert "20,000,000 points" in output
    assert read_png(folder / "attractor.png").std() > 20


def check_option_price(output, folder):
    european, exact, asian = map(float, re.findall(r"(?:call:|exactly) ([\d.]+)", output))
    assert european == pytest.approx(exact, abs=0.12) and 0 < asian < european  # 0.12 is over four standard errors


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path):
    script = ROOT / "examples" / f"{name}.py"
    output = run_python("-W", "error::UserWarning", script, cwd=tmp_path, PARLOOP_MIN_WORK=None)
    assert re.search(r"(?m)^#1 (cpu|cuda|hip|opencl): \w", output)
    globals()[f"check_{name}"](output, tmp_path)
