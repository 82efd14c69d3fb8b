"""Hints: what the user could change to make a loop faster.

The engine's *findings* (engine/findings.c) say what is so in a function's code. A finding becomes a hint only if the
loop, as it ran, would gain from the change. Without a run, every finding does.
"""

import linecache
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .. import _engine
from .._errors import Chain
from . import cures
from .times import duration

# pl_finding_kind
PARALLEL, UNPROVED, DEPENDENCE, RECURRENCE, CALL, TEMPORARY, STRIDE, MIXED_STRIDES, COLUMNS = range(9)
# A loop that takes less than this gets no hint. Threads need this much for each time that they are woken.
LEAST_SECONDS = 1e-4
# Nor does one with less than this share of the call: a change that suits it may well slow the others.
LEAST_SHARE = 0.1
_PRODUCT = r"@|\b(dot|matmul|einsum|tensordot)\("
_PRANGE = r"\bp(range|ndindex)\b"


class Finding(NamedTuple):
    """describe.c fills in the fields, in this order."""

    kind: int
    chain: Chain
    text: str | None
    depth: int
    places: list[Chain]
    around: list[Chain]


class Function(NamedTuple):
    """What hints need to know of the reported function."""

    name: str
    is_parallel: bool
    is_kernel: bool  # of a ufunc or a stencil
    findings: Callable[[], list[Finding]]  # slow, so it is called only if there may be a hint
    recompiling: str | None  # a hint of its own
    seconds: float = 0.0  # of the call


class Facts(NamedTuple):
    """What is known of one loop. `seconds` is None if there was no run."""

    places: list[Chain]
    seconds: float | None
    is_kernel: bool = False
    is_threaded: bool = False  # it may use threads
    on_device: bool = False
    rounds: int = 0  # a kernel's launches, or else the loop's iterations, if they are known
    lanes: int | None = None  # only a kernel's are known
    serial: tuple[Chain, str] | None = None  # a prange that runs in order, and why
    has_free_axis: bool = True  # false for a wavefront, in which every axis has a dependence
    is_interchanged: bool = False  # the compiler has swapped its loops


def line_of(chain: Chain) -> tuple[tuple[str, int], ...]:
    """A place without its columns, which is equal for all that stands on one line."""
    return tuple((file, line) for file, _, line, _ in chain)


def _where(chain: Chain) -> str:
    return f"line {chain[0][2]}" + (f" of {chain[0][1]}()" if len(chain) > 1 else "")


def _in_order(chain: Chain, reason: str) -> str:
    cure = cures.for_dependence(chain, reason) or ""
    return f"The loop on {_where(chain)} cannot use threads: {reason}. {cure}".rstrip()


def _repays_threads(loop: Facts, found: Finding) -> bool:
    """Whether each run of the loop that was found is long enough. Deep in a nest, that is unknown."""
    if loop.seconds is None:
        return True
    runs = max(loop.rounds, 1) if loop.is_kernel else {0: 1, 1: loop.rounds}.get(found.depth, 0)
    return runs > 0 and loop.seconds / runs >= LEAST_SECONDS


def _says(pattern: str, chain: Chain) -> bool:
    return bool(re.search(pattern, linecache.getline(chain[0][0], chain[0][2])))


def _threads(function: Function, loop: Facts, found: Finding) -> str | None:
    """With threads, the loop may be fused with others, so only the places that both share are about this one."""
    if function.is_kernel:
        return f'{function.name}() runs on one thread. Give its decorator target="parallel".'
    own = set(map(line_of, loop.places))
    if not (shared := [chain for chain in found.places if chain and line_of(chain) in own]):
        return None
    plain = [chain for chain in shared if _says(r"^\s*for\b", chain) and not _says(_PRANGE, chain)]
    chain = min(plain or shared, key=lambda chain: chain[-1][2])
    if not plain:
        cure = f"add parallel=True to the decorator of {chain[0][1] if function.is_parallel else function.name}()"
    elif function.is_parallel:
        cure = "write it with prange, in a function with parallel=True"
    else:
        cure = f"write it with prange, and add parallel=True to the decorator of {function.name}()"
    if found.kind == UNPROVED:
        return f"The loop on {_where(chain)} runs on one thread. If no iteration uses what another writes, {cure}."
    return f"The loop on {_where(chain)} runs on one thread, but could use several: {cure}."


def _temporary(found: Finding) -> str | None:
    reason, cure = (found.text or "").partition(": ")[2], None
    if "overwritten" in reason:
        cure = cures.for_overwritten(found.chain)
    elif "more than once" in reason:
        cure = cures.for_read_twice(found.chain)
    return cure and f"The value on {_where(found.chain)} needs a temporary array: {reason}. {cure}"


def _stride(found: Finding) -> str:
    is_indexed = found.text and _says(rf"\b{re.escape(found.text)}\s*\[", found.chain)  # else it may be `np`
    name = f"'{found.text}'" if is_indexed else "an array"
    swap = "Swap the loops, or store" if found.kind != MIXED_STRIDES and found.depth else "Store"
    return (
        f"The innermost loop jumps through the memory of {name} on {_where(found.chain)}. {swap} the array so that the "
        "axis of that loop is contiguous: np.ascontiguousarray does so for the last, np.asfortranarray for the first."
    )


def _stride_hurts(function: Function, loop: Facts, found: Finding) -> bool:
    has_outer_lanes = loop.is_threaded and (loop.lanes is None or loop.lanes > 1)
    if loop.on_device:  # there, neighbouring threads should reach neighbouring elements, whichever loop that takes
        return False
    if loop.is_interchanged or _says(_PRODUCT, found.chain):  # the order of these loops is parloop's own choice
        return False
    if found.kind == MIXED_STRIDES:  # a deeper nest, such as a matrix product, reads the elements again from the cache
        return found.depth < 2
    if found.kind == STRIDE:  # a recurrence down the columns is the way that it can have lanes at all
        recurs = any(other.kind == RECURRENCE and other.places == found.places for other in function.findings())
        return not (has_outer_lanes and recurs)
    # Lanes across the columns of a matrix use the cache well enough, but not those across the planes of a volume.
    return found.kind == COLUMNS and (not has_outer_lanes or found.depth > 1)


def _from_finding(function: Function, loop: Facts, found: Finding) -> str | None:
    where, has_threads = _where(found.chain), _engine.threads()[0] > 1
    lacks_lanes = loop.lanes is not None and loop.lanes <= 1
    if found.kind in (PARALLEL, UNPROVED):
        wanted = has_threads and not loop.is_threaded and not loop.serial and _repays_threads(loop, found)
        return _threads(function, loop, found) if wanted else None
    if found.kind == DEPENDENCE and found.text and has_threads and not loop.is_kernel and not loop.serial:
        wanted = (function.is_parallel or _says(_PRANGE, found.chain)) and _repays_threads(loop, found)
        return _in_order(found.chain, found.text) if wanted else None
    if found.kind == RECURRENCE and lacks_lanes and "another one writes" in (found.text or "") and loop.has_free_axis:
        cure = "Put that axis first in the arrays, so that the lanes can take the independent axis."
        return f"The loop on {where} cannot use vector lanes: {found.text}. {cure}"
    if found.kind == CALL and lacks_lanes:
        if "recursive" in (found.text or "") and found.places:  # the loop's own call, and not one inside that function
            where = _where(found.chain[-len(found.places[0]) :])
        return f"The loop cannot use vector lanes: on {where}, {found.text}. Move that out of the loop."
    if found.kind == TEMPORARY:
        return _temporary(found)
    return _stride(found) if _stride_hurts(function, loop, found) else None


def for_loop(function: Function, loop: Facts) -> tuple[str, ...]:
    hints = [_in_order(*loop.serial)] if loop.serial else []
    if loop.seconds is None or loop.seconds >= max(LEAST_SECONDS, LEAST_SHARE * function.seconds):
        lines, kinds = set(map(line_of, loop.places)), set()
        for found in function.findings():
            is_here = not lines.isdisjoint(map(line_of, found.places + found.around))
            if is_here and found.kind not in kinds and (hint := _from_finding(function, loop, found)):
                hints.append(hint)
                kinds.add(found.kind)  # one of a kind is enough
    return tuple(hints)


def for_call(function: Function, threaded: float, on_device: float, copying: float) -> Iterator[str]:
    """The hints that belong to no loop. The arguments are the seconds that the call spent in each way."""
    if copying > max(on_device, LEAST_SECONDS):
        yield (
            f"Copying to and from the GPU took {duration(copying)}, and the loops there {duration(on_device)}. "
            'Keep the arrays there between calls with parloop.to_device, or use target="cpu".'
        )
    count, limit, _ = _engine.threads()
    if threaded >= LEAST_SECONDS and count == 1 < limit and os.environ.get("OMP_NUM_THREADS") == "1":
        yield f"OMP_NUM_THREADS=1 keeps loops on one thread. Set PARLOOP_NUM_THREADS={limit} if the cores are free."
    if function.recompiling:
        yield function.recompiling
