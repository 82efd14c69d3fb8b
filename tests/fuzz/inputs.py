"""Arguments for generated programs. They depend on the seed and the sizes alone, so a call can be repeated."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

MARGIN = 16  # elements on each side of an array, which show a store that strays outside it
LARGEST = 2**63 - 1


class Inputs:
    def __init__(self, seed, n, m):
        self.random = np.random.default_rng([seed, n, m])
        self.n, self.room = n, (n + 1) * (m + 1) + 1
        self.bases = {}

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        """A Python int from low to high, both included."""
        return int(self.random.integers(low, max(low, high) + 1))

    def position(self, extent):
        """An index that is not negative, most often near an end or the middle."""
        near = self.pick(0, extent // 2, extent - 1, self.between(0, extent - 1))
        return max(min(near + self.between(-2, 2), extent - 1), 0)

    def extreme(self):
        """A Python int that fits in 64 bits, near a size at which arithmetic of some width wraps."""
        size = 2 ** self.pick(31, 32, 40, 53, 62, 62, 63, 63, 63, 63)
        return max(min(self.pick(size, size, -size) + self.between(-5, 4), LARGEST), -LARGEST - 1)

    def laid_out(self, values, layout="C"):
        """A copy of the values that lies inside a larger buffer."""
        step = 2 if layout == "strided" else 1
        inside = np.full(values.size * step + 2 * MARGIN, 77, values.dtype)[MARGIN:-MARGIN:step]
        view = inside.reshape(values.shape, order="F" if layout == "F" else "C")
        view = view[::-1] if layout == "reversed" else view
        view[...] = values
        return view

    def numbers(self, dtype, shape, low=-99, high=99, layout="C"):
        """Whole numbers from low to high, whose sums are exact in any order."""
        low = max(low, 0) if np.dtype(dtype).kind in "ub" else low
        return self.laid_out(self.random.integers(low, max(low, high) + 1, shape).astype(dtype), layout)

    def fractions(self, dtype, shape):
        """Positive floats that use all their digits, so that the order of a sum shows in its bits."""
        return self.laid_out((self.random.random(shape) + 0.1).astype(dtype))

    def wide(self, dtype, shape):
        """Small numbers among others that another dtype could not hold."""
        kind, values = np.dtype(dtype).kind, self.numbers(dtype, shape, -9, 9)
        if kind == "b":
            return self.flags(shape)
        if kind == "f":
            return values * dtype(0.37)
        limits, places = np.iinfo(dtype), self.random.random(shape) < 0.4
        values[places] = self.random.integers(limits.min, limits.max, places.sum(), dtype, endpoint=True)
        return values

    def flags(self, shape):
        """Booleans: none set, few, half, most or all."""
        return self.laid_out(self.random.random(shape) < self.pick(0, 0.05, 0.5, 0.5, 0.5, 0.95, 1))

    def indices(self, shape, extent):
        """Indices into an axis, with repeats and negative ones."""
        return self.numbers(np.int64, shape, -extent, extent - 1)

    def permutation(self, extent):
        """Every position of an axis once, some of them counted from the end."""
        return self.random.permutation(extent) - extent * self.random.integers(0, 2, extent)

    def starts(self, n, length):
        """Where each of n rows starts in a flat array, and where the last ends."""
        return np.sort(self.random.integers(0, length + 1, n + 1))

    def spoiled(self, values, probability, *faults):
        """The values, perhaps with a few replaced by faults. These lie close together, as lanes do."""
        if values.size and self.chance(probability):
            first = self.pick(0, values.size - 3, self.between(0, values.size - 1))
            for _ in range(self.between(1, 3)):
                values.flat[(first + self.pick(0, 1, 2, 5, values.size // 2)) % values.size] = self.pick(*faults)
        return values

    def factors(self, dtype, shape, exact=True, special=True):
        """Factors whose running products along the first axis stay normal, though other groupings do not.

        Exact ones are powers of two. After a special one (zero, an infinity or NaN) the rest are all huge or all tiny.
        """
        most = self.pick(0.05, 0.4, 0.85) * np.finfo(dtype).maxexp
        steps = np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1)) + np.zeros(shape, int)
        swing = self.pick(steps % 2, np.sin(steps * self.pick(0.01, 0.3, 1.0)), self.random.random(shape))
        running = np.round(most * swing) + (0 if exact else self.random.random(shape))
        values = np.exp2(np.diff(running, axis=0, prepend=0)) * self.random.choice([1, 1, -1], shape)
        if special and len(values) and self.chance(0.35):
            at = self.position(len(values))
            values[at:] = 2.0 ** (round(most) * self.pick(1, -1))
            values[at] = self.pick(0, 0, 0, np.inf, np.nan)
        return self.laid_out(values.astype(dtype))

    def overlapping(self, base, n):
        """A view of n elements of a base of 3 * n + 8."""
        start = self.pick(0, 0, 1, 2, 7, n // 2, max(n - 1, 0), n)
        return base[start : start + n]

    def folded(self, base, n, m):
        """An n by m view of a base of (n + 1) * (m + 1), in which two positions may be one element."""
        steps = self.pick((1, 1), (0, 1), (1, 0), (max(m - 1, 0), 1), (2, 1), (m, 1), (m + 1, 1))
        return as_strided(base, (n, m), tuple(step * base.itemsize for step in steps))

    def values(self, dtype, count):
        """Small numbers, now and then with the dtype's limits, infinities or NaN among them."""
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
        """An array of `values`. The "shared" and "shifted" arrays of one dtype are views of one buffer."""
        size = math.prod(shape)
        if layout in ("shared", "shifted"):
            start = int(layout == "shifted")
            return self.bases.setdefault(dtype, self.values(dtype, self.room))[start : start + size].reshape(shape)
        return self.laid_out(self.values(dtype, size).reshape(shape), layout)

    def order(self):
        """Indices into an axis of length n, with repeats and negative ones."""
        return self.indices(self.n, self.n)
