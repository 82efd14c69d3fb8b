"""LLVM's instructions on numbers, for Numba's intrinsics. Integers are held as unsigned."""

import numpy as np

from .intrinsics import Value, bitcast, choose, convert
from .typed import ask

CASTS = ("trunc", "zext", "uitofp", "fpext", "fptrunc", "fptoui")
OPERATIONS = (
    *CASTS,
    *("constant", "bitcast", "sext", "sitofp", "fptosi", "from_half", "llvm.ctpop", "llvm.expect"),
    *("add", "fadd", "sub", "fsub", "mul", "fmul", "fdiv", "and", "or", "xor", "shl", "lshr", "ashr"),
)


def _signed(x: Value) -> Value:
    if x.dtype == np.bool_:
        return -convert(x, np.int8)
    return convert(x, (np.int8, np.int16, None, np.int32, None, None, None, np.int64)[x.dtype.itemsize - 1])


def _from_half(bits: Value) -> Value:
    """With its exponent and fraction moved to a float's places, a half is too small by 2**112, even if subnormal."""
    wide = convert(bits, np.uint32)
    moved = (wide & 0x7FFF) << 13
    finite = bitcast(bitcast(moved, np.float32) * 2.0**112, np.uint32)
    return bitcast(choose(moved >= 0x0F800000, moved | 0x7F800000, finite) | (wide & 0x8000) << 16, np.float32)


def _unary(name: Value, dtype: Value, x: Value) -> Value:
    if name in CASTS:
        return x & 1 if dtype == np.bool_ else x
    if name == "bitcast":
        return bitcast(x, dtype)
    if name == "fptosi":
        return convert(x, np.int64)
    if name == "from_half":
        return _from_half(x)
    return np.bitwise_count(x) if name == "llvm.ctpop" else _signed(x)


def _binary(name: Value, a: Value, b: Value) -> Value:
    if name == "llvm.expect":
        return a
    if name in ("add", "fadd"):
        return a ^ b if a.dtype == np.bool_ else a + b
    if name in ("sub", "fsub"):
        return a - b
    if name in ("mul", "fmul"):
        return a * b
    if name == "fdiv":
        return a / b
    if name in ("and", "or", "xor"):
        return a & b if name == "and" else a | b if name == "or" else a ^ b
    return a << b if name == "shl" else a >> b if name == "lshr" else _signed(a) >> _signed(b)


def _step(step: Value, values: Value) -> Value:
    name, dtype, constant, operands = step
    if name == "constant":
        return constant
    if len(operands) == 1:
        return convert(_unary(name, dtype, values[operands[0]]), dtype)
    return convert(_binary(name, values[operands[0]], values[operands[1]]), dtype)


def following(question: Value) -> Value:
    """Run by Python: the function that follows the program with which `question` answers."""

    def intrinsic(*args: Value) -> Value:
        program = ask(question, args)
        if program is None:
            return None
        declared, held, steps, position, dtype = program
        values = tuple(convert(convert(args[k], declared[k]), held[k]) for k in tuple(range(len(args))))
        for step in steps:
            values = (*values, _step(step, values))
        return convert(values[position], dtype)

    return intrinsic
