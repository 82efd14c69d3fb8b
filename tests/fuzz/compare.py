"""Runs a generated program compiled and as plain Python."""

import ast
import copy
import linecache
import warnings

import numpy as np

import parloop
from parloop import _engine

FILE = "<generated program>"


def load(source):
    linecache.cache[FILE] = (len(source), None, source.splitlines(keepends=True), FILE)
    module = {"__name__": "generated"}
    exec(compile(source, FILE, "exec"), module)
    return module


def outcome(function, arguments):
    try:
        exact, rounded = function(*arguments)
    except Exception as error:
        return error.with_traceback(None)
    return {"result": exact, "rounded result": rounded, "argument": arguments}


def value_difference(got, want, rounded):
    got, want = np.asarray(got), np.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    if rounded:
        same = np.isclose(got, want, rtol=1000 * np.finfo(want.dtype).eps, atol=0, equal_nan=True)
    else:
        same = (got == want) | ((got != got) & (want != want))
    if same.all():
        return None
    place = tuple(int(k) for k in np.argwhere(~same)[0])
    return f"at {place} is {got[place]}, not {want[place]}"


def outcome_difference(got, want, several_errors):
    if isinstance(got, parloop.TypingError):
        return f"does not compile: {got}"
    if isinstance(want, Exception):
        fine = type(got) is type(want) or (several_errors and isinstance(got, Exception))
        return None if fine else f"gives {got if isinstance(got, Exception) else 'a result'!r}, not {want!r}"
    if isinstance(got, Exception):
        return f"raises {got!r}"
    for part, values in want.items():
        for position, (a, b) in enumerate(zip(got[part], values, strict=True)):
            if found := value_difference(a, b, part == "rounded result"):
                return f"{part} {position} {found}"
    return None


def examine(source, target=None):
    """How compiled code differs from Python, or None; and the places where its loops ran."""
    module, places, live = load(source), set(), _engine.live_counts()
    compiled = parloop.njit(parallel=True, **{"target": target} if target else {})(module["kernel"])
    for n, m in module["SIZES"]:
        with warnings.catch_warnings(action="ignore"):
            want, got = (outcome(f, module["arguments"](n, m)) for f in (module["kernel"], compiled))
        # An empty axis makes errors of several kinds, and fusion may change which comes first.
        if found := outcome_difference(got, want, several_errors=n * m == 0):
            return f"for n={n}, m={m}: {found}", places
        places |= {"error"} if isinstance(got, Exception) else {loop.target for loop in compiled.last_run.loops}
        del got
    leaked = any(now > then for now, then in zip(_engine.live_counts(), live, strict=True))
    return "leaks a buffer" if leaked else None, places


def _blocks(tree):
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.name.startswith(("kernel", "helper")):
            for node in ast.walk(function):
                blocks = (getattr(node, field, None) for field in ("body", "orelse"))
                yield from (block for block in blocks if isinstance(block, list) and block)
                if isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
                    yield from (part.elts for part in node.value.elts)


def _is_valid(source):
    try:
        module = load(source)
    except SyntaxError:
        return False
    with warnings.catch_warnings(action="ignore"):
        outcomes = [outcome(module["kernel"], module["arguments"](n, m)) for n, m in module["SIZES"]]
    return not any(isinstance(found, NameError | TypeError) for found in outcomes)


def reduce(source, fails):
    """Drops the results and statements without which `fails(source)` still holds."""
    tree, before = ast.parse(source), None
    while source != before:
        before = source
        for block in list(_blocks(tree)):
            for item in block[::-1]:
                if isinstance(item, ast.Return) or (isinstance(item, ast.AugAssign) and _counts(item)):
                    continue
                kept = copy.copy(block)
                block.remove(item)
                shorter = ast.unparse(tree) + "\n"
                if shorter != source and _is_valid(shorter) and fails(shorter):
                    source = shorter
                else:
                    block[:] = kept
    return source


def _counts(statement):
    """Whether a statement is the one that makes a while loop end."""
    return isinstance(statement.target, ast.Name) and statement.target.id.startswith("k")
