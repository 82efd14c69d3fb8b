"""Calls into Python whose results compiled code needs.

The host answers with bytes: for each result its extents, and then its elements, each part padded to 16 bytes.
"""

from typing import Any

import numpy as np

from .intrinsics import OnHost, Value, answer_bytes, convert, in_try, kind_of, peek, prelude, refuse, restride
from .operators import cannot_change


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 16)


def pack(*results: Any) -> bytes:
    """The results must be arrays or NumPy's numbers."""
    return b"".join(_padded(np.array(x.shape, np.int64).tobytes()) + _padded(x.tobytes()) for x in results) or bytes(16)


def unpack(raw: Value, kinds: Value) -> Value:
    """`kinds` has a dtype and a number of axes for each result. One without axes is a number."""
    offset, results = 0, ()
    for dtype, ndim in kinds:
        extents = restride(raw, np.int64, (ndim,), None, offset)
        offset += (8 * ndim + 15) & -16
        array = restride(raw, dtype, tuple(peek(extents, (k,)) for k in range(ndim)), None, offset)
        offset += (array.size * dtype.itemsize + 15) & -16
        results += (array if ndim else peek(array, ()),)
    return results


@OnHost
def _packed_number(value: Any, dtype: Any) -> bytes:
    return pack(np.array(value, dtype))


def asked_number(call: Value, dtype: Value) -> Value:
    return convert(unpack(answer_bytes(_packed_number(call, dtype)), ((dtype.type, 0),))[0], dtype)


@OnHost
def _packed_codes(text: str | bytes) -> bytes:
    is_text = isinstance(text, str)
    data = text.encode("utf-32-le", "surrogatepass") if isinstance(text, str) else text
    return pack(np.frombuffer(data, np.uint32 if is_text else np.uint8))


def asked_codes(call: Value, dtype: Value) -> Value:
    """The code points of a string, or the numbers in a bytes object."""
    return unpack(answer_bytes(_packed_codes(call)), ((dtype, 1),))[0]


def run_in_python(block: Value, outputs: Value, written: Value, *inputs: Value) -> Value:
    """An objmode block: see _compiler/objmode.py."""
    if in_try():
        refuse("a try statement cannot catch what an objmode block raises: put the try inside the block")
    for x in inputs:
        if kind_of(x) != "array" and not cannot_change(x):
            refuse("an objmode block can read numbers, arrays, strings and tuples, but not ", x)
    changed = tuple(inputs[k] for k in tuple(range(len(inputs))) if written[k] and kind_of(inputs[k]) == "array")
    kinds = tuple((dtype, abs(ndim)) for dtype, ndim in outputs) + tuple((a.dtype, a.ndim) for a in changed)
    results = unpack(answer_bytes(block(*inputs)), kinds)
    for k in tuple(range(len(changed))):
        changed[k][...] = results[len(outputs) + k]
    return tuple(prelude.Text(results[k]) if outputs[k][1] < 0 else results[k] for k in tuple(range(len(outputs))))
