"""`with objmode(...)`: the block becomes a Python function, which compiled code asks the host to run.

It gets copies of the arrays that it reads. Those that it visibly writes to are copied back, and the rest are read-only.
"""

import ast
import contextlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._errors import TypingError
from .._prelude.intrinsics import OnHost
from .source import Tree
from .syntax import call, library, name, own_nodes, refusal

_WRITING_METHODS = ("fill", "sort", "partition", "put")


@contextlib.contextmanager
def objmode(**types: Any) -> Iterator[None]:
    """In compiled code, runs a block in the interpreter. The keywords give the types of the names that it assigns."""
    yield


def _inputs(body: list[ast.stmt], variables: set[str]) -> list[str]:
    """The variables that the block may read before it has assigned them."""
    inputs: dict[str, None] = {}
    known: set[str] = set()
    for statement in body:
        nodes = list(ast.walk(statement))
        for node in nodes:  # a loop's own variable is assigned before its body reads it
            if isinstance(node, ast.For | ast.comprehension | ast.withitem):
                target = node.optional_vars if isinstance(node, ast.withitem) else node.target
                known |= {n.id for n in ast.walk(target or ast.Pass()) if isinstance(n, ast.Name)}
        read = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
        read += [n.target.id for n in nodes if isinstance(n, ast.AugAssign) and isinstance(n.target, ast.Name)]
        inputs |= dict.fromkeys(variable for variable in read if variable in variables and variable not in known)
        if isinstance(statement, ast.Assign):
            known |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return list(inputs)


def _written(block: ast.With) -> Iterator[str]:
    for node in ast.walk(block):
        target: Any = None
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            target = node
        elif isinstance(node, ast.AugAssign):
            target = node.target
        elif getattr(node, "attr", None) in _WRITING_METHODS or (isinstance(node, ast.keyword) and node.arg == "out"):
            target = getattr(node, "value", None)
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id


def _kind(function: types.FunctionType, keyword: ast.keyword) -> tuple[Any, int]:
    """The dtype and number of axes of a result. A string has -1 axes."""
    from .._typing import signatures

    cells = dict(zip(function.__code__.co_freevars, (c.cell_contents for c in function.__closure__ or ()), strict=True))
    try:
        kind = signatures.as_type(eval(compile(ast.Expression(keyword.value), "", "eval"), function.__globals__, cells))
    except (TypeError, NameError) as error:
        raise TypingError(f"objmode cannot tell the type of '{keyword.arg}': {error}") from None
    if kind != signatures.string and not isinstance(kind, signatures.Scalar | signatures.Array):
        raise TypingError(f"an objmode block can give numbers, arrays and strings, but '{keyword.arg}' is {kind}")
    return (np.dtype(np.uint32), -1) if kind == signatures.string else (kind.dtype, kind.ndim or 0)


def _conformed(variable: str, value: Any, dtype: Any, ndim: int) -> Any:
    if ndim < 0:
        return np.frombuffer(value.encode("utf-32-le", "surrogatepass"), np.uint32)
    array = np.asarray(value)
    if array.ndim != ndim or (array.dtype != dtype if ndim else array.dtype.kind not in "biufc"):
        raise TypeError(
            f"objmode declares '{variable}' with {ndim} axes of {dtype}, but it has {array.ndim} of {array.dtype}"
        )
    return array.astype(dtype, copy=False)


def _own_copy(value: Any, writable: bool) -> Any:
    if isinstance(value, np.ndarray):
        value = value.copy("K")
        value.flags.writeable = writable
    return tuple(_own_copy(item, False) for item in value) if type(value) is tuple else value


def _routine(
    block: ast.With, function: types.FunctionType, inputs: list[str], written: set[str], outputs: dict[str, Any]
) -> OnHost:
    from .._prelude.asking import pack

    free = function.__code__.co_freevars
    arguments = ast.arguments([], [ast.arg(variable) for variable in (*inputs, *free)], None, [], [], None, [])
    body = [*block.body, ast.Return(ast.Tuple([name(variable) for variable in outputs], ast.Load()))]
    tree = ast.copy_location(
        ast.FunctionDef(name=function.__name__, args=arguments, body=body, decorator_list=[]), block
    )
    names: dict[str, Any] = {}
    exec(
        compile(ast.fix_missing_locations(ast.Module([tree], [])), function.__code__.co_filename, "exec"),
        function.__globals__,
        names,
    )

    def run_block(*given: Any) -> bytes:
        values = [_own_copy(value, variable in written) for variable, value in zip(inputs, given, strict=True)]
        results = names[function.__name__](*values, *(cell.cell_contents for cell in function.__closure__ or ()))
        changed = [
            x for variable, x in zip(inputs, values, strict=True) if variable in written and isinstance(x, np.ndarray)
        ]
        return pack(*(_conformed(v, x, *outputs[v]) for v, x in zip(outputs, results, strict=True)), *changed)

    return OnHost(run_block)


def as_call(block: ast.With, keywords: list[ast.keyword], function: types.FunctionType, tree: Tree) -> ast.stmt:
    nodes = [node for statement in block.body for node in own_nodes(statement)]
    if any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom | ast.Nonlocal) for node in nodes):
        return refusal("an objmode block cannot return or yield: assign a name, and give its type")
    outputs = {keyword.arg or "": _kind(function, keyword) for keyword in keywords}
    inside = set(map(id, ast.walk(block)))
    outside = [node for node in ast.walk(tree) if id(node) not in inside]
    variables = {node.arg for node in outside if isinstance(node, ast.arg)}
    variables |= {n.id for n in outside if isinstance(n, ast.Name) and isinstance(getattr(n, "ctx", None), ast.Store)}
    assigned = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)} - set(outputs)
    for node in outside:
        if isinstance(node, ast.Name) and node.id in assigned and isinstance(getattr(node, "ctx", None), ast.Load):
            return refusal(f"the objmode block assigns '{node.id}', which is used outside it: give its type")
    inputs, written = _inputs(block.body, variables), set(_written(block))
    try:
        routine = _routine(block, function, inputs, written, outputs)
    except SyntaxError:
        return refusal("an objmode block cannot leave a loop around it: assign a flag, and give its type")
    constants: list[Any] = [routine, tuple(outputs.values()), tuple(variable in written for variable in inputs)]
    results = call(library("run_in_python"), *map(ast.Constant, constants), *map(name, inputs))
    return ast.Assign([ast.Tuple([ast.Name(variable, ast.Store()) for variable in outputs])], results)
