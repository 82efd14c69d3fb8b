"""A program of another family, with every prange written as range. Whatever is threaded must have been proved."""

import importlib

SOURCES = ("affine", "affine", "affine", "accumulations", "edges", "errors", "forwarding", "fusion", "guarded")
SOURCES += ("indices", "indices", "lanes", "nests", "nests", "overlaps", "rows", "scratch", "integers", "mixed_types")


def write(d):
    d.marks_loops = False
    importlib.import_module(f"fuzz.families.{d.pick(*SOURCES)}").write(d)
    for lines in (d.lines, d.helpers):
        lines[:] = [line.replace("prange(", "range(").replace("pndindex(", "np.ndindex(") for line in lines]
    d.declare(DEPENDENCES=None, PARALLEL=d.chance(0.9))
