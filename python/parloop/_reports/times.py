"""A call's times, from the accounts of its stopwatch: see runtime/stopwatch.h."""

import struct

OTHER, COMPILING, COPYING, WAITING, FIRST_KERNEL = range(5)


class Times:
    """The seconds of each account, and its count of launches or iterations. All are zero for a brief call."""

    def __init__(self, packed: bytes, kernel_count: int, host_loop_count: int) -> None:
        self.first_host_loop = FIRST_KERNEL + kernel_count
        rows = list(struct.iter_unpack("ddq", packed)) or [(0.0, 0.0, 0)] * (self.first_host_loop + host_loop_count)
        self.seconds: list[float] = [row[0] for row in rows]
        self.counts: list[int] = [row[2] for row in rows]
        self.used_device = [row[1] > 0 for row in rows]
        self.total = sum(self.seconds)
        if queued := sum(row[1] for row in rows):  # the wait for a device is its kernels' time
            waited, self.seconds[WAITING] = self.seconds[WAITING], 0.0
            self.seconds = [own + waited * row[1] / queued for own, row in zip(self.seconds, rows, strict=True)]


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}" if seconds < 999 else f"{seconds:.0f} s"
    return f"{seconds * 1e6:.3g} us"
