"""A report's times and hints. Each slow function gets its hint, and the function that follows the hint does not."""

import re

import numpy as np
import pytest

import parloop
from parloop import njit, prange
from parloop._reports import hints

cpu = njit(parallel=True, target="cpu")
rng = np.random.default_rng(0)
V, M = rng.random(5000), rng.random((200, 200))
CUBE = rng.random((40, 40, 40))
ORDER = rng.permutation(V.size)

pytestmark = pytest.mark.filterwarnings("ignore::parloop.SerialLoopWarning")


@pytest.fixture(autouse=True)
def _hint_however_brief(monkeypatch):
    monkeypatch.setattr(hints, "LEAST_SECONDS", 0)
    monkeypatch.setattr(hints, "LEAST_SHARE", 0)


def with_prange(a, out):
    for i in prange(a.size):
        out[i] = np.sin(a[i])


def with_range(a, out):
    for i in range(a.size):
        out[i] = np.sin(a[i])


def with_arrays(a, out):
    for _ in range(3):
        out[:] += np.sin(a)


def scattered(a, out):
    for i in range(a.size):
        out[ORDER[i]] = a[i]


@njit
def serial_helper(a, out):
    for i in prange(a.size):
        out[ORDER[i]] = a[i]


def with_helper(a, out):
    serial_helper(a, out)


def shifted(a, out):
    for i in prange(1, a.size):
        out[i] = out[i - 1] * a[i]


def shifted_range(a, out):
    for i in range(1, a.size):
        out[i] = out[i - 1] * a[i]


def smoothed_in_place(u, other):
    for _ in range(3):
        u[1:-1] = u[2:] + u[:-2]


def smoothed_by_swapping(u, other):
    for _ in range(3):
        other[1:-1] = u[2:] + u[:-2]
        u, other = other, u


def with_list(a, out):
    for i in prange(a.size):
        items = [a[i]]
        items.append(1.0)
        out[i] = sum(items)


def by_columns(a, out):
    for j in prange(a.shape[1]):
        for i in range(a.shape[0]):
            out[i, j] = a[i, j] * 2


def along_rows(a, out):
    for i in prange(a.shape[0]):
        for j in range(1, a.shape[1]):
            out[i, j] = out[i, j - 1] * 0.5 + a[i, j]


def down_columns(a, out):
    for j in prange(a.shape[1]):
        for i in range(1, a.shape[0]):
            out[i, j] = out[i - 1, j] * 0.5 + a[i, j]


def product(a, out):
    for i in prange(len(a)):
        for j in range(len(a)):
            total = 0.0
            for k in range(len(a)):
                total += a[i, k] * M[k, j]
            out[i, j] = total


def column_sums(a, out):
    out[0] = a.sum(axis=0)


def by_numpy(a, out):
    out[0, 0] = (a @ a).sum()


def coordinates(a, out):
    for i in prange(len(a)):
        out[i, 0] = a[i, 0] + a[i, 1]
        out[i, 1] = a[i, 0] - a[i, 1]


def normalised(a, out):
    weights = np.exp(a)
    return weights / weights.sum()


def normalised_in_place(a, out):
    weights = np.exp(a)
    weights /= weights.sum()
    return weights


def rolled(a, out):
    waves = np.sin(a)
    return waves + np.roll(waves, 1, axis=0)


def table(a, out):
    for i in range(1, len(a)):
        for j in range(1, len(a)):
            out[i, j] = max(out[i - 1, j], out[i, j - 1]) + a[i, j]


def advected(u, other):
    for _ in range(3):
        u[1:] -= 0.3 * (u[1:] - u[:-1])


def centred(a, out):
    # fmt: off
    waves=np.sin(
        a)
    return waves-np.mean(waves)
    # fmt: on


def with_shared_row(a, out):
    row = np.empty(a.shape[1])
    for i in prange(len(a)):
        for j in range(row.size):
            row[j] = np.exp(a[i, j])
        out[i, 0] = row[::2].sum()


def with_own_row(a, out):
    for i in prange(len(a)):
        row = np.empty(a.shape[1])
        for j in range(row.size):
            row[j] = np.exp(a[i, j])
        out[i, 0] = row[::2].sum()


def with_cursor(a, out):
    count = 0
    for i in prange(a.size):
        if a[i] > 0.5:
            out[count] = a[i]
            count += 1


def fibonacci(n):
    return 1 if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def with_recursion(a, out):
    for i in prange(a.size):
        out[i] = a[i] * fibonacci(a.size % 7)


def volume(a, out):
    total = 0.0
    for k in prange(a.shape[2]):
        for j in range(a.shape[1]):
            for i in range(a.shape[0]):
                total += a[i, j, k]
    return total


def swapped_for_us(a, out):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            out[i, j] = a[i, j] * 2


def hints_of(decorate, function, a):
    compiled = decorate(function)
    compiled(a.copy("K"), np.ones_like(a))
    return compiled.last_run.hints


# A decorator, a function and its argument; the hint, with {k} for its line k; and the same three once it is followed.
CASES = {
    "prange": (njit, with_prange, V, r"line {1} .*: add parallel=True to the decorator of with_prange\(\)", cpu),
    "array code": (njit, with_arrays, V, "line {2} .*: add parallel=True", cpu),
    "range": (njit, with_range, V, "line {1} .*write it with prange, and add parallel=True", cpu, with_prange),
    "unproved": (njit, scattered, V, "line {1} .*If no iteration uses what another writes", cpu, with_prange),
    "helper": (cpu, with_helper, V, r"parallel=True to the decorator of serial_helper\(\)", cpu, with_prange),
    "dependence": (
        cpu,
        shifted,
        V,
        r"line {1} cannot use threads: .*'out'.*\(line {2}\).* write another",
        cpu,
        with_prange,
    ),
    "in a range": (cpu, shifted_range, V, "line {1} cannot use threads: .*'out'", cpu, with_prange),
    "temporary": (cpu, smoothed_in_place, V, "line {2} needs a temporary.*swap", cpu, smoothed_by_swapping),
    "read twice": (cpu, normalised, V, r"line {1} needs a .*On line {2}, .* weights /= ", cpu, normalised_in_place),
    "augmented": (cpu, advected, V, "line {2} needs a temporary.*swap", cpu, smoothed_by_swapping),
    "any spacing": (cpu, centred, V, r"line {2} needs a .*On line {4}, .* waves -= ", cpu, normalised_in_place),
    "work array": (cpu, with_shared_row, M, "line {2} cannot use threads: .* inside the loop", cpu, with_own_row),
    "cursor": (cpu, with_cursor, V, "line {2} cannot use threads: 'count' .* with a mask", cpu, with_prange),
    "recursion": (cpu, with_recursion, V, "vector lanes: on line {2}, it calls a recursive", cpu, with_prange),
    "volume": (cpu, volume, CUBE, "memory of 'a' on line {5}. Swap", cpu, volume, np.asfortranarray(CUBE)),
    "list": (cpu, with_list, V, "vector lanes: on line {2}, it uses a list", cpu, with_prange),
    "stride": (cpu, by_columns, M, "memory of 'a' on line {3}. Swap", cpu, by_columns, np.asfortranarray(M)),
    "recurrence": (cpu, along_rows, M, "line {2} cannot use vector lanes: .*'out'", cpu, down_columns),
}


@pytest.mark.parametrize("name", CASES)
def test_a_hint_goes_once_it_is_followed(name):
    *slow, pattern = CASES[name][:4]
    cured = CASES[name][4:]
    first = slow[1].__code__.co_firstlineno
    (hint,) = hints_of(*slow)
    assert re.search(pattern.format(*range(first, first + 6)), hint), hint
    assert hints_of(*cured, *slow[len(cured) :]) == []


@pytest.mark.parametrize("function", [product, column_sums, by_numpy, coordinates, rolled, table, swapped_for_us])
def test_what_does_no_harm_or_has_no_cure_gets_no_hint(function):
    assert hints_of(cpu, function, M) == []


def test_a_hint_is_on_its_loop_and_in_the_text():
    report = njit(with_prange).explain(V, V.copy())
    (loop,) = report.loops
    assert loop.seconds is report.seconds is None and list(loop.hints) == report.hints != []
    assert "Hint: The loop on line" in str(report) and "<b>Hint:</b> The loop on line" in report._repr_html_()


def test_a_nest_that_was_reordered_is_listed_once():
    function = njit(swapped_for_us)
    function(M, M.copy())
    (loop,) = function.last_run.loops
    assert "interchanged" in loop.notes[0]


def test_a_version_for_the_gpu_is_not_counted_again():
    @njit(parallel=True)
    def steps(u, count):
        for _ in range(count):
            u[1:-1] = u[2:] + u[:-2]

    report = steps.explain(V, 3)
    assert len(report.loops) == 2 and report.temporaries == 1


def test_a_brief_call_gets_no_hint(monkeypatch):
    monkeypatch.setattr(hints, "LEAST_SECONDS", 1e6)
    assert hints_of(njit, with_prange, V) == []


def test_a_ufunc_is_told_of_its_target():
    serial, threaded = (parloop.vectorize(target=target)(lambda x: x * 2) for target in ("cpu", "parallel"))
    assert 'target="parallel"' in serial.explain(V).hints[0] and threaded.explain(V).hints == []


def test_a_type_that_keeps_changing():
    total = njit(lambda scale, items: scale * sum(items))
    for count in range(1, 6):
        assert not total.last_run or total.last_run.hints == []
        total(2, (1,) * count)
    assert re.search("compiled 5 times.*the type of 'items'", total.last_run.hints[0])


def test_a_constant_that_keeps_changing():
    function = njit(lambda: len(word))
    for word in ("a" * k for k in range(5)):
        assert function() == len(word)
    assert "'word' keeps changing" in function.last_run.hints[0]


def test_a_function_that_is_defined_again_and_again():
    for k in range(10):
        function = njit(lambda x: x - k)
        function(1)
    assert "defined and compiled 10 times" in function.last_run.hints[0]


def test_omp_num_threads(python):
    script = """
        import numpy as np, parloop, parloop._reports.hints

        parloop._reports.hints.LEAST_SECONDS = 0
        function = parloop.njit(parallel=True)(lambda a: a + 1)
        function(np.ones(5000))
        print(parloop._engine.threads()[1] == 1 or "Set PARLOOP_NUM_THREADS" in function.last_run.hints[0])
    """
    assert python(script, OMP_NUM_THREADS=1, PARLOOP_NUM_THREADS=None) == "True\n"


def test_copies_that_outweigh_the_kernels():
    function = hints.Function("f", True, False, list, None)
    (hint,) = hints.for_call(function, threaded=0, on_device=0.001, copying=0.02)
    assert "took 20 ms, and the loops there 1 ms" in hint and "to_device" in hint
    assert not list(hints.for_call(function, threaded=0, on_device=0.02, copying=0.001))


def test_every_part_of_a_call_has_its_own_time():
    @cpu
    def parts(a, m):
        for _ in range(3):
            a[:] = np.sin(a)
        for i in range(1, a.size):
            a[i] += a[i - 1] * a[i]
        for i in prange(1, a.size):
            a[i] -= a[i - 1]
        return m @ m

    parts(V.copy(), M)
    report, first = parts.last_run, parts.py_func.__code__.co_firstlineno
    timed = {loop.lines[0] - first: loop.seconds for loop in [*report.loops, *report.other_loops]}
    assert sorted(timed) == [2, 3, 4, 6, 8] and all(seconds > 0 for seconds in timed.values())
    assert sum(timed.values()) <= report.seconds * (1 + 1e-9) and report.compile_seconds > 0
    parts(V.copy(), M)
    assert parts.last_run.compile_seconds == 0


def test_brief_calls_are_not_timed_but_many_brief_launches_are(python):
    script = """
        import numpy as np
        from parloop import njit

        @njit(parallel=True)
        def steps(a, count):
            for _ in range(count):
                a[:] = a * 0.5 + 1

        for count in (1, 1, 10_000):
            steps(np.ones(10), count)
            report = steps.last_run
            print(report.loops[0].seconds > 0, report.loops[0].seconds <= report.seconds)
    """
    assert python(script, PARLOOP_MIN_WORK=None).splitlines()[1:] == ["False True", "True True"]
