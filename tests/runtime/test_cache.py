"""The disk cache. A write gives an entry a new inode, so unchanged inodes mean that nothing was compiled."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

PROGRAM = """
    import os
    import numpy as np
    from parloop import njit
    from helper import shift

    SCALE = int(os.environ.get("SCALE", 2))

    @njit(parallel=True, fastmath="FAST" in os.environ)
    def total(a):
        return shift(a * SCALE).sum()

    print(total(np.arange(100.0)))
"""

# One write in 64 sweeps the folder, so that none of this many should do so is out of the question.
WRITE_UNTIL_SWEPT = """
    import os
    from parloop import njit

    for k in range(2000):
        if not os.path.exists(OLDEST):
            break
        assert njit(lambda x: x + k)(1) == k + 1
"""


class Cache:
    def __init__(self, python, folder):
        self.python, self.helper, self.folder = python, folder / "helper.py", folder / "new" / "cache"
        self.set_shift(1)

    def set_shift(self, amount):
        self.helper.write_text(f"def shift(a):\n    return a + {amount}\n")

    def run(self, before="", **variables):
        settings = {"PARLOOP_CACHE": None, "PARLOOP_CACHE_DIR": self.folder, "PYTHONDONTWRITEBYTECODE": 1}
        return float(self.python(f"    {before}{PROGRAM}", **settings | variables))

    def inodes(self):
        return {path: path.stat().st_ino for path in self.folder.glob("*")}


@pytest.fixture
def cache(python, tmp_path):
    return Cache(python, tmp_path)


@pytest.fixture
def warm(cache):
    assert cache.run() == 10_000 and cache.inodes()
    return cache


def test_a_second_process_compiles_nothing(warm):
    before = warm.inodes()
    for path in before:
        os.utime(path, (0, 0))
    assert warm.run() == 10_000
    assert warm.inodes() == before
    assert all(path.stat().st_mtime for path in before), "a hit marks its entry as used"


def test_the_folder_is_private(warm):
    for path in [warm.folder, *warm.inodes()]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_an_edited_helper_or_global_is_noticed(warm):
    stamp = warm.helper.stat().st_mtime_ns
    warm.set_shift(3)
    os.utime(warm.helper, ns=(stamp, stamp))
    assert warm.run() == 10_200
    assert warm.run(SCALE=4) == 20_100


@pytest.mark.parametrize("change", [{"FAST": 1}, {"PARLOOP_CPU": "x86-64"}], ids=["options", "processor"])
def test_other_settings_get_other_entries(warm, change):
    before = warm.inodes()
    assert warm.run(**change) == 10_000
    assert before.items() < warm.inodes().items()


DAMAGE = {
    "empty": lambda own, other: b"",
    "truncated": lambda own, other: own[: len(own) // 2],
    "one bit flipped": lambda own, other: own[:-99] + bytes([own[-99] ^ 1]) + own[-98:],
    "another entry": lambda own, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_bad_entry_is_replaced(warm, damage):
    good = {path: path.read_bytes() for path in warm.inodes()}
    assert len(good) > 1
    for (path, own), other in zip(good.items(), [*list(good.values())[1:], *good.values()], strict=False):
        path.write_bytes(damage(own, other))
    assert warm.run() == 10_000
    assert {path: path.read_bytes() for path in warm.inodes()} == good


def test_entries_that_are_not_files_do_no_harm(warm):
    for path, make in zip(warm.inodes(), (os.mkfifo, os.mkdir), strict=False):
        path.unlink()
        make(path)
    assert warm.run() == 10_000


def test_a_folder_that_others_can_write_is_not_used(warm):
    before = warm.inodes()
    for path in before:
        os.utime(path, (0, 0))
    warm.folder.chmod(0o777)
    assert (warm.run(), warm.run(SCALE=4)) == (10_000, 19_900)
    assert warm.inodes() == before and not any(path.stat().st_mtime for path in before)


def test_a_read_only_folder_is_no_error(warm):
    warm.folder.chmod(0o500)
    assert (warm.run(), warm.run(SCALE=4)) == (10_000, 19_900)


def test_a_folder_that_cannot_be_made_is_no_error(cache):
    assert cache.run(PARLOOP_CACHE_DIR=cache.helper / "cache") == 10_000


def test_a_full_disk_leaves_no_partial_entry(cache):
    assert cache.run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == 10_000
    assert cache.folder.exists() and not cache.inodes()


def test_it_can_be_turned_off(cache):
    assert cache.run(PARLOOP_CACHE=0) == 10_000
    assert not cache.folder.exists()


def test_the_oldest_entries_go_when_it_is_too_large(cache):
    cache.folder.mkdir(0o700, parents=True)
    cache.run(SCALE=3)
    width = len(next(iter(cache.inodes())).name)
    old = [cache.folder / f"{k:0{width}x}" for k in range(8)]
    for age, path in enumerate([*old, cache.folder / "notes.txt"], 1):
        with path.open("wb") as file:
            file.truncate(50 << 20)
        os.utime(path, (0, path.stat().st_mtime - age * 86_400))
    assert cache.run(f"OLDEST = {str(old[-1])!r}{WRITE_UNTIL_SWEPT}") == 10_000
    left = [path for path in old if path.exists()]
    assert 0 < len(left) <= 5 and left == old[: len(left)]
    assert (cache.folder / "notes.txt").exists()


def test_many_processes_at_once(cache):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: cache.run(), range(6))) == {10_000}
    before = cache.inodes()
    assert cache.run() == 10_000 and cache.inodes() == before
    assert not list(cache.folder.glob("*.part*"))
