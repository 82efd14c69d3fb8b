"""Arguments for generated programs."""

import math

import numpy as np


class Inputs:
    def __init__(self, seed, n, m):
        self.random = np.random.default_rng(seed)
        self.n, self.room = n, (n + 1) * (m + 1) + 1
        self.bases = {}

    def values(self, dtype, count):
        kind = np.dtype(dtype).kind
        values = self.random.integers(0 if kind in "ub" else -9, 2 if kind == "b" else 10, count).astype(dtype)
        if kind == "f":
            values *= self.random.choice([1, 0.25, 0.37])
        if kind != "b" and self.random.random() < 0.25:
            edges = [np.nan, np.inf, -np.inf] if kind == "f" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
            places = self.random.random(count) < 0.05
            values[places] = self.random.choice(np.array(edges, dtype), places.sum())
        return values

    def array(self, dtype, shape, layout):
        """The "shared" and "shifted" arrays of one dtype are views of one buffer."""
        size = math.prod(shape)
        if layout in ("shared", "shifted"):
            start = int(layout == "shifted")
            return self.bases.setdefault(dtype, self.values(dtype, self.room))[start : start + size].reshape(shape)
        if layout == "strided":
            return self.values(dtype, 2 * size)[::2].reshape(shape)
        dense = self.values(dtype, size).reshape(shape, order="F" if layout == "F" else "C")
        return dense[::-1] if layout == "reversed" else dense

    def order(self):
        """Indices into an axis of length n, with repeats and negative ones."""
        return self.random.integers(-self.n, max(self.n, 1), self.n)
