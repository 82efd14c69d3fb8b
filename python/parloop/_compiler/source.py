"""Finds a function's syntax tree by parsing the file or notebook cell that defined it.

The file may have been edited since Python loaded it. So the text is compiled again, and the tree is used only if the
new bytecode agrees with the function's.
"""

import ast
import contextlib
import dis
import functools
import linecache
import os
import threading
import types
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, cast

from .._errors import TypingError, UnsupportedError

Tree = ast.FunctionDef | ast.Lambda
_OPERATIONS = ("BINARY_OP", "COMPARE_OP", "UNARY_", "CONTAINS_OP", "IS_OP", "LOAD_CONST", "LOAD_SMALL", "RETURN_CONST")
_PARSE_ATTEMPTS = 5
_kept: weakref.WeakKeyDictionary[types.FunctionType, tuple[types.CodeType, list[str]]] = weakref.WeakKeyDictionary()
_parsing = threading.RLock()
os.register_at_fork(before=_parsing.acquire, after_in_parent=_parsing.release, after_in_child=_parsing.release)


def parse(text: str, file: str) -> ast.Module:
    """Parses text, working around a race in Python 3.11.

    That version counts a tree's depth in one variable for all threads, and raises SystemError when two parses overlap.
    The lock keeps our own parses apart, and the retries get past those of other libraries.
    """
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT | ast.PyCF_ONLY_AST
    with _parsing:
        for _ in range(_PARSE_ATTEMPTS - 1):
            with contextlib.suppress(SystemError):
                return cast(ast.Module, compile(text, file, "exec", flags, dont_inherit=True))
        return cast(ast.Module, compile(text, file, "exec", flags, dont_inherit=True))


def _lines_now(function: types.FunctionType) -> list[str]:
    lines: list[str] | None = getattr(function, "_parloop_source", None)
    return lines or linecache.getlines(function.__code__.co_filename, function.__globals__)


def lines_of(function: types.FunctionType) -> list[str]:
    """The lines of the function's file: those that were kept for its present code, if there are any."""
    code, lines = _kept.get(function, (None, []))
    return lines if code is function.__code__ and lines else _lines_now(function)


def keep_lines(function: types.FunctionType) -> None:
    """Keeps the lines as they are now, so that the function can be compiled again after its file is edited."""
    _kept[function] = (function.__code__, lines_of(function))


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from nested_code(constant)


@functools.lru_cache(maxsize=8)
def _parse_file(text: str, file: str) -> tuple[dict[tuple[str, int], list[Tree]], list[types.CodeType]]:
    """The trees of a file's functions by (name, first line), and the code objects that the file compiles to."""
    with _parsing, warnings.catch_warnings(action="ignore"):
        module = parse(text, file)
        code = compile(text, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    trees: dict[tuple[str, int], list[Tree]] = {}
    pending: list[ast.AST] = [module]
    has_lambda = "lambda" in text
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            trees.setdefault((node.name, min([node.lineno, *(n.lineno for n in node.decorator_list)])), []).append(node)
        elif isinstance(node, ast.Lambda):
            trees.setdefault(("<lambda>", node.lineno), []).append(node)
        if has_lambda:
            pending.extend(ast.iter_child_nodes(node))
        else:  # only statements can hold a definition, and expressions are most of a file
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                pending.extend(getattr(node, field, ()))
    return trees, list(nested_code(code))


def _essence(code: types.CodeType) -> list[Any]:
    """The operators, constants and names in the bytecode.

    An edit changes these, but they do not depend on how a notebook happened to compile the cell.
    """
    return [
        _essence(i.argval) if isinstance(i.argval, types.CodeType) else repr(i.argval)
        for i in dis.get_instructions(code)
        if i.opname.startswith(_OPERATIONS) or (isinstance(i.argval, str) and i.arg is not None)
    ]


def _is_rewritten(code: types.CodeType) -> bool:
    """Whether pytest rewrote the function's assertions, which leaves names that start with `@`."""
    return any(name.startswith("@") for c in (code, *nested_code(code)) for name in c.co_names + c.co_varnames)


def _matches(fresh: types.CodeType, code: types.CodeType) -> bool:
    if (fresh.co_name, fresh.co_firstlineno) != (code.co_name, code.co_firstlineno):
        return False
    return fresh == code or _is_rewritten(code) or _essence(fresh) == _essence(code)


def _holds(tree: Tree, code: types.CodeType) -> bool:
    """Whether all of the code's positions lie inside the tree. This tells apart lambdas that start on one line."""
    body = tree.body if isinstance(tree, ast.Lambda) else tree
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return all(start <= (a, c) and (b, d) <= end for a, b, c, d in code.co_positions() if c is not None and d)


def _find(code: types.CodeType, lines: list[str]) -> Tree | None:
    try:
        trees, compiled = _parse_file("".join(lines), code.co_filename)
    except (SyntaxError, ValueError):
        return None
    except RecursionError:
        raise UnsupportedError(f"an expression in {code.co_filename} is nested too deeply: split it up") from None
    candidates = trees.get((code.co_name, code.co_firstlineno), [])
    if len(candidates) > 1:
        candidates = sorted((t for t in candidates if _holds(t, code)), key=lambda t: -t.col_offset)
    return candidates[0] if candidates and any(_matches(fresh, code) for fresh in compiled) else None


def tree_of(function: types.FunctionType) -> Tree:
    code = function.__code__
    tree = _find(code, lines := lines_of(function))
    if tree is None:
        linecache.checkcache(code.co_filename)
        tree = _find(code, lines := _lines_now(function))
    if tree is not None:
        _kept[function] = (code, lines)
        return tree
    from .. import _bytecode

    try:
        return _bytecode.recovered(code)
    except _bytecode.Undecodable as error:
        why = f", and its bytecode does not serve, as {error}"
    if lines:
        raise TypingError(
            f"{code.co_filename} no longer matches {function.__qualname__}() as it was loaded{why}: "
            "reload the module or restart Python"
        )
    raise TypingError(
        f"the source of {function.__qualname__}() is not available ({code.co_filename}){why}: "
        "define it in a file or a notebook cell"
    )


def library_tree(function: types.FunctionType) -> Tree:
    """The tree of a prelude function. Those files are not edited, so only its own lines are parsed, with no check."""
    lines, first = lines_of(function), function.__code__.co_firstlineno - 1
    margin = len(lines[first]) - len(lines[first].lstrip())
    end = first + 1
    while end < len(lines) and (lines[end][: margin + 1].isspace() or lines[end][margin] == ")"):
        end += 1
    tree = parse("\n" * first + "".join(line[margin:] or "\n" for line in lines[first:end]), "<prelude>").body[0]
    assert isinstance(tree, ast.FunctionDef)
    return tree
