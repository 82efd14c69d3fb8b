"""`with objmode(...)`: the block becomes a Python function, which compiled code asks the host to run.

It gets copies of the arrays that it reads, and those that it changes are copied back. In a parallel loop, only those
that it visibly writes to can be changed.
"""

import ast
import contextlib
import itertools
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


def _form_of(kind: Any) -> Any:
    """See _prelude/asking.py."""
    from .._typing import signatures

    match kind:
        case signatures.Scalar():
            return "number", kind.dtype
        case signatures.Array():
            return "array", kind.dtype, kind.ndim
        case signatures.BaseTuple():
            return "tuple", None, *map(_form_of, kind.types)
        case signatures.List():
            return "list", _form_of(kind.item_type)
        case signatures.Optional():
            return "optional", _form_of(kind.type)
        case signatures.DictType():
            return "dict", ("list", ("tuple", None, _form_of(kind.key_type), _form_of(kind.value_type)))
    if kind not in (signatures.string, signatures.none):
        raise TypeError(f"a block can give numbers, arrays, strings and containers of them, but not {kind}")
    return ("text",) if kind == signatures.string else ("none",)


def _kind(function: types.FunctionType, keyword: ast.keyword) -> tuple[object, Any]:
    """The type of a result, and its form."""
    from .._typing import signatures

    cells = dict(zip(function.__code__.co_freevars, (c.cell_contents for c in function.__closure__ or ()), strict=True))
    try:
        kind = signatures.as_type(eval(compile(ast.Expression(keyword.value), "", "eval"), function.__globals__, cells))
        return kind, _form_of(kind)
    except (TypeError, NameError) as error:
        raise TypingError(f"objmode cannot use the type of '{keyword.arg}': {error}") from None


def _conformed(variable: str, value: Any, kind: object, form: Any) -> list[Any]:
    from .._prelude.asking import parts_of

    try:
        return parts_of(value, form)
    except TypeError as error:
        raise TypeError(f"objmode declares '{variable}' as {kind}, but it has {error}") from None


def _own_copy(value: Any, writable: bool) -> Any:
    if isinstance(value, np.ndarray):
        value = value.copy("K")
        value.flags.writeable = writable
    elif isinstance(value, dict):
        value = {key: _own_copy(item, False) for key, item in value.items()}
    elif isinstance(value, list | set) or type(value) is tuple:
        kind = next(kind for kind in (list, set, tuple) if isinstance(value, kind))
        value = kind(_own_copy(item, False) for item in value)
    return value


def _contents(value: Any) -> object:
    """What tells whether a container has changed."""
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return list(map(_contents, items)) if isinstance(value, dict | list | set | tuple) else id(value)


def _changes(variable: str, given: Any, own: Any, before: object) -> list[Any]:
    """For an array that may be written: whether it was, and if so its new contents."""
    if _contents(own) != before:
        raise TypeError(f"an objmode block cannot change '{variable}': assign a new value, and give its type")
    if not (isinstance(own, np.ndarray) and own.flags.writeable):
        return []
    return [np.False_] if own.tobytes() == given.tobytes() else [np.True_, own]


def _routine(block: ast.With, function: types.FunctionType, inputs: list[str], outputs: dict[str, Any]) -> OnHost:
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

    def run_block(writable: tuple[bool, ...], *given: Any) -> bytes:
        values = list(map(_own_copy, given, writable))
        before = list(map(_contents, values))
        results = names[function.__name__](*values, *(cell.cell_contents for cell in function.__closure__ or ()))
        parts = [_conformed(v, x, *outputs[v]) for v, x in zip(outputs, results, strict=True)]
        return pack(*itertools.chain(*parts, *map(_changes, inputs, given, values, before)))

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
        routine = _routine(block, function, inputs, outputs)
    except SyntaxError:
        return refusal("an objmode block cannot leave a loop around it: assign a flag, and give its type")
    constants: list[Any] = [
        routine,
        tuple(form for _, form in outputs.values()),
        tuple(variable in written for variable in inputs),
    ]
    results = call(library("run_in_python"), *map(ast.Constant, constants), *map(name, inputs))
    return ast.Assign([ast.Tuple([ast.Name(variable, ast.Store()) for variable in outputs])], results)
