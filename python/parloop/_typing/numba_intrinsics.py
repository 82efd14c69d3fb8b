"""Supports Numba's `intrinsic` functions that only do arithmetic on numbers or prefetch memory.

Numba is asked to generate the intrinsic's LLVM instructions, but not to compile them. They are translated to a list of
steps, which _prelude/instructions.py carries out in compiled code. So the intrinsic is inlined like any helper.
"""

import functools
import importlib
from typing import Any

import numpy as np

from .._errors import TypingError, UnsupportedError
from .._prelude import instructions
from .numba_objects import as_numbas
from .questions import Question
from .signatures import Type, as_type

# The dtype that holds each LLVM type. LLVM's integers have no sign, and we have no float16, so a half is held as bits.
_DTYPES = {"i1": "?", "i8": "u1", "i16": "u2", "i32": "u4", "i64": "u8", "half": "u2", "float": "f4", "double": "f8"}
_HARMLESS = ("alloca", "load", "getelementptr", "extractvalue", "insertvalue", "icmp", "select", "ptrtoint", "inttoptr")


def _emit(intrinsic: Any, given: tuple[Type, ...]) -> tuple[Any, Any, Any]:
    """The intrinsic's signature, an LLVM function of its instructions, and the value that they give."""
    ir, target = importlib.import_module("llvmlite.ir"), importlib.import_module("numba.core.registry").cpu_target
    if any(type(kind) is Type and kind.name != "none" for kind in given):
        raise UnsupportedError(f"the intrinsic {intrinsic.__name__}() does more than arithmetic on numbers")
    typed = intrinsic._defn(target.typing_context, *map(as_numbas, given))
    if typed is None:
        raise TypingError(f"{intrinsic.__name__}() does not take ({', '.join(map(repr, given))})")
    (signature, write), context = typed, target.target_context
    context.refresh()
    kind = ir.FunctionType(ir.VoidType(), [context.get_value_type(argument) for argument in signature.args])
    function = ir.Function(ir.Module(), kind, "intrinsic")
    return signature, function, write(context, ir.IRBuilder(function.append_basic_block()), signature, function.args)


def _operation(instruction: Any) -> tuple[str, list[Any]]:
    if instruction.opname == "call":
        return ".".join(instruction.callee.name.split(".")[:2]), instruction.args
    from_half = instruction.opname == "fpext" and str(instruction.operands[0].type) == "half"
    return "from_half" if from_half else instruction.opname, instruction.operands


def _has_no_effect(instruction: Any) -> bool:
    name, operands = _operation(instruction)
    if name != "store":
        return name in (*_HARMLESS, *instructions.OPERATIONS, "llvm.prefetch")
    pointer = operands[1]
    while getattr(pointer, "opname", None) in ("getelementptr", "bitcast"):
        pointer = pointer.operands[0]
    return getattr(pointer, "opname", None) == "alloca"


class _Steps:
    """Translates LLVM values to steps. Raises LookupError for an instruction that has no translation.

    A step is (operation, dtype, constant, positions of the operands). Positions number the arguments, then the steps.
    """

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self._positions = {id(argument): k for k, argument in enumerate(arguments)}
        self.steps: list[tuple[object, ...]] = []

    def position(self, value: Any) -> int:
        if id(value) not in self._positions:
            dtype = np.dtype(_DTYPES[str(value.type)])
            name, operands = _operation(value) if hasattr(value, "opname") else ("constant", [])
            halves = "half" in (str(value.type), *(str(operand.type) for operand in operands))
            if name not in instructions.OPERATIONS or (halves and name not in ("bitcast", "from_half")):
                raise LookupError(name)
            constant = np.array(value.constant or 0).astype(dtype)[()] if name == "constant" else None
            self.steps.append((name, dtype, constant, tuple(map(self.position, operands))))
            self._positions[id(value)] = len(self._positions)
        return self._positions[id(value)]


def _program(intrinsic: Any, given: tuple[Type, ...]) -> object:
    """Translates an intrinsic for the given argument types. Gives None if it returns nothing.

    Otherwise gives (the arguments' dtypes, the dtypes that hold their bits, the steps, the result's position, its
    dtype).
    """
    signature, function, value = _emit(intrinsic, given)
    result, steps = as_type(signature.return_type), _Steps(function.args)
    try:
        if len(function.blocks) > 1 or not all(map(_has_no_effect, function.blocks[0].instructions)):
            raise LookupError
        if result.name == "none":
            return None
        held = tuple(np.dtype(_DTYPES[str(argument.type)]) for argument in function.args)
        position = steps.position(value)
    except (LookupError, AttributeError, TypeError, ValueError):
        raise UnsupportedError(f"the intrinsic {intrinsic.__name__}() does more than arithmetic on numbers") from None
    return tuple(as_type(kind).dtype for kind in signature.args), held, tuple(steps.steps), position, result.dtype


def translated(intrinsic: Any) -> object:
    function = instructions.following(Question(functools.cache(functools.partial(_program, intrinsic))))
    function.__name__ = intrinsic.__name__
    return function
