"""Records, times, float16, fixed-width strings, and arrays that must be converted."""

import numpy as np
import pytest

from language.support import Programs, check_parallel, floats
from oracle import check
from parloop import njit, prange, stencil
from tables import agree

program = Programs()
POINT = np.dtype([("x", "f4"), ("y", "f4")])
FIELDS = [
    ("id", "i1"),
    ("mass", "f8"),
    ("at", POINT),
    ("path", "i2", (2, 3)),
    ("name", "U3"),
    ("day", "M8[D]"),
    ("z", "c16"),
]
DAYS = np.array(["1900-02-28", "1969-12-31", "NaT", "2000-02-29", "2024-12-31"], "M8[D]")
WAITS = np.array([5, -7, 36, "NaT", 0], "m8[h]")
HALVES = np.array([0.1, -2.5, 6e-8, 65504, np.inf, 0.0, np.nan, 1 / 3], np.float16)


def table(dtype):
    rows = np.zeros(6, dtype)
    rows["id"], rows["mass"], rows["at"]["x"], rows["name"] = range(6), floats(6), floats(6), list("abcdef")
    return rows


def fields(rows):
    for row in rows:
        row["mass"] += row["id"] * row["at"]["x"]
        row["path"][1, 2] = len(row["name"])
        row["name"] += "xyz"
    rows["day"] = np.datetime64("2020-01-01") + rows["id"]
    rows["at"][1] = (1.5, 2)
    rows[0] = rows[-1]
    fresh = np.zeros((2, 2), rows.dtype)
    fresh[1] = rows[2:4]
    fresh[0, 0]["z"] = 2j
    picked = rows[rows["mass"] > 0], rows[np.array([2, 1])]
    return fresh.T, picked, rows["at"][::2], rows["path"].sum(), rows[1].copy(), rows.shape, rows.dtype == fresh.dtype


@pytest.mark.parametrize("dtype", [np.dtype(FIELDS), np.dtype(FIELDS, align=True)])
def test_records(dtype):
    check(fields, table(dtype))


@program(np.rec.fromarrays([floats(4), floats(4)], names="a,b"), np.ones(1, POINT)[0])
def record_attributes(rows, point):
    rows.a = rows.b + point["x"]
    rows[1].b = 7
    x, y = point
    return rows.a.sum() + x * y, np.concatenate((rows[:1], rows[3:]))["a"]


@program(DAYS, WAITS)
def arithmetic_of_times(days, waits):
    sums = days + waits, days - days[0], waits * 2, 2.5 * waits, waits / 4, waits // 4, -waits, abs(waits), 1 + days
    hour = np.timedelta64(2, "h")
    return (
        sums,
        waits / hour,
        waits // hour,
        waits % hour,
        days > np.datetime64("1999-01"),
        days != days,
        np.isnat(days),
    )


@program(DAYS, WAITS, 3)
def units_and_order_of_times(days, waits, n):
    units = days.astype("M8[M]"), days.astype("M8[Y]").astype("M8[s]"), days.astype("M8[W]"), waits.astype("m8[D]")
    order = np.sort(days), days.max(), days[:2].min(), np.argsort(waits), days.argmax(), np.diff(days), waits[:3].sum()
    days[0] = "2001-02-03"
    days += np.timedelta64(n, "W")
    made = (
        np.full(2, days[1]),
        np.array([waits[0], waits[1]]),
        np.arange(2).astype("m8[s]"),
        np.maximum(waits, waits[0]),
    )
    return units, order, made, days.view(np.int64), np.where(waits > waits[4], waits, -waits)


@program(HALVES, floats(8))
def halves(a, b):
    rounded = (b * 1.001e-5).astype(np.float16), np.float16(b[0] * 7000), np.ones(2, np.float16)
    results = (
        a * a,
        a + 0.1,
        1 - a,
        a / b,
        a * np.int8(3),
        -a,
        a > 0.1,
        np.sqrt(a),
        a[:3].sum(),
        float(a[0]),
        np.isnan(a),
    )
    a[1] += 0.3
    a *= 2
    b[:] = a
    return rounded, results, a.astype(np.float32), a.dtype == np.float16, a.dtype == "float16"


@program(np.array(["buy", "", "sell"]), np.array([b"ab", b"c"]))
def fixed_strings(words, codes):
    lengths = [len(word) for word in words]
    words[1] = words[0].upper() + "ING"
    codes[1] = codes[0][::-1]
    return lengths, words == "sell", words != words[::-1], codes[1][0], np.array(["x", "yz"], "U2")


@program(table(np.dtype(FIELDS).newbyteorder()))
def swapped_records(rows):
    rows[2]["mass"] += rows["at"]["x"].sum()


@program(floats(5).astype(">f8"), np.frombuffer(bytearray(41), np.float64, 5, 1))
def swapped_and_unaligned(swapped, unaligned):
    swapped[1:] *= 2
    unaligned[:] = swapped
    return swapped.sum()


@pytest.mark.parametrize(("function", "arguments"), program)
def test_as_in_python(function, arguments):
    check(function, *arguments)


def test_every_half_is_widened_and_rounded_as_by_numpy():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide = every[np.isfinite(every)].astype(np.float64)
    check(lambda a, b: (a.astype(np.float64), b.astype(np.float16)), every, (wide[1:] + wide[:-1]) / 2, rtol=0)


def test_fields_in_a_parallel_loop():
    def move(rows):
        for i in prange(len(rows)):
            row = rows[i]
            row["x"] += row["y"]

    rows = np.ones(500, POINT)
    assert ".entry" in check_parallel(move, rows).inspect("ptx", rows, arch="sm_90")
    assert njit(lambda rows: rows)(rows) is rows


def test_a_stencil_made_inside():
    @njit(parallel=True)
    def slope(a, scale):
        def mean(s):
            return s[-1:2].sum() / 3

        return stencil(lambda s: (s[1] - s[-1]) * scale)(a), stencil(mean, cval=1.0)(a)

    assert [part.tolist() for part in slope(np.arange(4.0) * 3, 0.5)] == [[0, 3, 3, 0], [1, 3, 6, 1]]


REARRANGING = """
    np.ascontiguousarray(a), np.ascontiguousarray(a.T), np.asarray(a, a.dtype), np.ravel(a), np.reshape(a, (3, 2))
    a.transpose(1, 0), np.transpose(a), a.swapaxes(0, -1), np.moveaxis(a, 0, -1), np.flip(a), np.flip(a, -1)
    np.expand_dims(a, -1), np.squeeze(a[:1], 0), np.concatenate((a, a), -1), np.concatenate((a, a), None)
    a.take([4, 0]), np.take(a, [2, 1], -1), np.repeat(a, 2), np.roll(a, 1, -1), np.tile(a, 2), np.delete(a, 1, 1)
    np.take(a, [6])
    np.concatenate((a, a), 2)
    np.ascontiguousarray(a).view(np.uint8), np.ascontiguousarray(a)[::-1].view(np.uint32), a.view(np.uint64)
    a.T.view(np.uint8)
"""


@pytest.mark.parametrize("dtype", ["U2", "m8[s]", [("x", "f4"), ("n", "i4")]], ids=["strings", "times", "records"])
def test_rearranging_and_viewing_as_numbers(dtype):
    a = np.arange(8, 20).reshape(2, 6).astype(dtype)
    agree(REARRANGING, {"a": a[::-1, ::2]})


def test_rearranged_strings_share_their_memory():
    @njit
    def write(a):
        np.flip(a.transpose(), 0)[0, 1] = "x"
        np.ascontiguousarray(a).view(np.uint32)[0, 0] = ord("y")

    a = np.array([["ab", "c"], ["d", "ef"]])
    write(a)
    assert a.tolist() == [["yb", "c"], ["d", "x"]]


@pytest.mark.parametrize(
    "values", [np.array(["b", "ab", "b"]), np.array([3, "NaT", 3, "NaT", 1], "m8[s]"), np.zeros(0, "M8[D]")]
)
def test_unique(values):
    check(lambda a: np.unique(a, return_counts=True), values)


@pytest.mark.parametrize("dtype", ["i4,i4,f8", "M8[s]", "U3", "f2"])
def test_every_call_hands_the_same_array_back(dtype):
    both, whole = njit(lambda a: (a, a[::-1])), np.arange(6).astype(dtype).reshape(2, 3).copy("F")
    frozen = whole.copy()
    frozen.flags.writeable = False
    for a in (whole, whole, whole[:], whole[1], frozen):
        same, turned = both(a)
        assert same is a and turned.tobytes() == a[::-1].tobytes() and turned.flags.writeable == a.flags.writeable
