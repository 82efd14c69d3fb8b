"""Loops whose own arrays are swapped, rebound or of varying size, and yet need no heap."""

import numpy as np

from language.support import Programs, floats, integers
from parloop import prange

scratch_programs = Programs()


@scratch_programs(integers(4, 200, 9), integers(4, 40))
def swapped_rows(words, query):
    out = np.empty(len(words), np.int64)
    for w in prange(len(words)):
        above, row = np.arange(len(query) + 1), np.empty(len(query) + 1, np.int64)
        for i in range(words.shape[1]):
            row[0] = i + 1
            for j in range(len(query)):
                row[j + 1] = min(above[j + 1] + 1, row[j] + 1, above[j] + (words[w, i] != query[j]))
            above, row = row, above
        out[w] = above[-1]
    return out


@scratch_programs(floats(200, 2))
def rebound_vector_that_starts_as_a_view(starts):
    out = np.empty_like(starts)
    for i in prange(len(starts)):
        y = starts[i]
        for step in range(i % 4):
            for _ in range(3):
                if step != 1:
                    y = y + 0.25 * np.array([y[1], -y[0]])
        out[i] = y
    return out


@scratch_programs(floats(200, 150))
def two_earlier_values(m):
    out = np.empty_like(m)
    for i in prange(len(m)):
        older, newer = np.zeros(m.shape[1]), m[i].copy()
        for _ in range(5):
            step = np.zeros(m.shape[1])
            step += newer[::-1]
            older, newer = newer, step - older[::-1]
        out[i] = older + newer
    return out


@scratch_programs(floats(200, 12))
def window_cut_by_the_border(m):
    out = np.empty_like(m)
    for i in prange(len(m)):
        for j in range(m.shape[1]):
            out[i, j] = np.median(m[i : i + 3, j : j + 3])
    return out
