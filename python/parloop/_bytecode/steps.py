"""Bytecode as a graph of steps, without jumps and without what only serves the interpreter."""

import copy
import dis
import inspect
import types
from collections.abc import Iterator
from typing import Any

_IDLE = frozenset(
    "NOP RESUME PUSH_NULL PRECALL EXTENDED_ARG MAKE_CELL COPY_FREE_VARS TO_BOOL END_FOR NOT_TAKEN".split()
)
_RENAMED = {
    "LOAD_METHOD": "LOAD_ATTR",
    "LOAD_FAST_CHECK": "LOAD_FAST",
    "LOAD_FAST_BORROW": "LOAD_FAST",
    "LOAD_SMALL_INT": "LOAD_CONST",
    "POP_ITER": "POP_TOP",
}
_COMPOUND = {
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
_CALLING = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


class Undecodable(Exception):
    pass


class Step:
    """An instruction. `next` follows it, but `other` follows a TEST that fails or a FOR_ITER with no item."""

    def __init__(self, op: str, argument: Any, position: Any) -> None:
        self.op, self.argument, self.position = op, argument, position
        self.order = 0
        self.next: Any = None
        self.other: Any = None


def _constant(value: object) -> Iterator[tuple[str, Any]]:
    """Python 3.14 makes constants of slices, which a syntax tree cannot hold."""
    if isinstance(value, slice):
        yield from (("LOAD_CONST", bound) for bound in (value.start, value.stop, value.step))
        yield "BUILD_SLICE", 3
    elif isinstance(value, tuple) and any(isinstance(item, slice) for item in value):
        yield from (part for item in value for part in _constant(item))
        yield "BUILD_TUPLE", len(value)
    else:
        yield "LOAD_CONST", value


def _parts(i: dis.Instruction, code: types.CodeType) -> Iterator[tuple[str, Any]]:
    """What an instruction does. A JUMP's argument is an offset; a TEST's is (offset, whether it jumps if true)."""
    name = i.opname
    if name in ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"):
        yield "JUMP", i.argval
    elif name.endswith("_OR_POP"):
        yield from (("COPY", 1), ("TEST", (i.argval, "TRUE" in name)), ("POP_TOP", None))
    elif name.startswith("POP_JUMP") and name.endswith("NONE"):
        yield from (("LOAD_CONST", None), ("IS_OP", 0), ("TEST", (i.argval, "NOT" not in name)))
    elif name.startswith("POP_JUMP"):
        yield "TEST", (i.argval, "TRUE" in name)
    elif name == "RETURN_CONST":
        yield from (("LOAD_CONST", i.argval), ("RETURN_VALUE", None))
    elif name in ("BINARY_SLICE", "STORE_SLICE"):
        yield from (("BUILD_SLICE", 2), (name.replace("SLICE", "SUBSCR"), None))
    elif name == "BINARY_OP" and i.argrepr == "[]":
        yield "BINARY_SUBSCR", None
    elif name == "LOAD_CONST":
        yield from _constant(i.argval)
    elif name == "LOAD_COMMON_CONSTANT" and i.argrepr == "AssertionError":
        yield "LOAD_ASSERTION_ERROR", None
    elif name in _COMPOUND:
        yield from zip(_COMPOUND[name], i.argval, strict=True)
    elif name == "KW_NAMES":
        yield name, code.co_consts[i.arg or 0]
    elif name in ("BINARY_OP", "CALL_INTRINSIC_1"):
        yield name, i.argrepr
    elif name in ("FORMAT_VALUE", "MAKE_FUNCTION"):
        yield name, i.arg or 0
    else:
        yield ("JUMP", None) if name in _IDLE else (_RENAMED.get(name, name), i.argval)


def _landing(step: Any) -> Any:
    for _ in range(10_000):
        if step is None or step.op != "JUMP":
            return step
        step = step.next
    raise Undecodable("it has an endless loop that does nothing")


def _key(argument: object) -> object:
    return argument if isinstance(argument, types.CodeType) else (type(argument), repr(argument))


def _make_positive(step: Step) -> None:
    """A test of `not in` or `is not` becomes one of `in` or `is`, since Python turns either into the other."""
    if step.op in ("IS_OP", "CONTAINS_OP") and step.argument and step.next.op == "TEST":
        test = copy.copy(step.next)
        test.next, test.other = test.other, test.next
        step.argument, step.next = 0, test


def _merge_endings(steps: list[Step]) -> None:
    """Python copies a short way out into each branch that leads to it, even in the middle of an expression."""
    known: dict[object, Step] = {}
    same: dict[Step, Step] = {}
    for step in reversed(steps):
        if step.op == "RETURN_VALUE" or (step.other is None and step.next in same):
            same[step] = known.setdefault((step.op, _key(step.argument), step.position, same.get(step.next)), step)
    for step in steps:
        step.next, step.other = same.get(step.next, step.next), same.get(step.other, step.other)


def graph_of(code: types.CodeType) -> Step:
    """The first step."""
    if code.co_exceptiontable:
        raise Undecodable("it has try or with, or under Python 3.12 and later a comprehension or a yield")
    steps: list[Step] = []
    at: dict[int, int] = {}
    for instruction in dis.get_instructions(code):
        at[instruction.offset] = len(steps)
        if instruction.opname == "SET_FUNCTION_ATTRIBUTE":  # before Python 3.13, a flag of the MAKE_FUNCTION before it
            steps[-1].argument |= instruction.arg
            continue
        steps += [Step(op, argument, instruction.positions) for op, argument in _parts(instruction, code)]
    for k, step in enumerate(steps):
        step.order = k
        step.next = None if step.op in ("RETURN_VALUE", "RAISE_VARARGS") or k + 1 == len(steps) else steps[k + 1]
        if step.op == "JUMP" and step.argument is not None:
            step.next = steps[at[step.argument]]
        elif step.op in ("TEST", "FOR_ITER"):
            offset, if_true = step.argument if step.op == "TEST" else (step.argument, False)
            step.next, step.other = (steps[at[offset]], step.next) if if_true else (step.next, steps[at[offset]])
            step.argument = None
    for step in steps:
        step.next, step.other = _landing(step.next), _landing(step.other)
    _merge_endings(steps)
    for step in steps:
        _make_positive(step)
    first: Step = _landing(steps[0])
    return first


def _interface(code: types.CodeType) -> tuple[object, ...]:
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    return (
        *counts,
        code.co_flags & _CALLING,
        code.co_varnames[: code.co_argcount + code.co_kwonlyargcount],
        set(code.co_freevars),
    )


def are_equivalent(a: types.CodeType, b: types.CodeType) -> bool:
    """Whether two pieces of code take the same steps on every path."""
    pending, seen = [(graph_of(a), graph_of(b))], set()
    while pending:
        x, y = pair = pending.pop()
        if pair in seen or x is y:
            continue
        seen.add(pair)
        if x is None or y is None or x.op != y.op:
            return False
        are_code = isinstance(x.argument, types.CodeType) and isinstance(y.argument, types.CodeType)
        if not (are_equivalent(x.argument, y.argument) if are_code else _key(x.argument) == _key(y.argument)):
            return False
        pending += [(x.next, y.next), (x.other, y.other)]
    return _interface(a) == _interface(b)
