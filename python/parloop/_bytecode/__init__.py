"""Recovers a function's syntax tree from its bytecode, for one whose source is gone or never was in a file.

| Step | Module |
|---|---|
| The instructions become a graph, in a form that is the same for all versions of Python | steps.py |
| Runs of them become statements and tests | decoding.py |
| The graph of those becomes nested loops and branches | nesting.py |

None of that is trusted. The tree is compiled again, and is used only if the two graphs do the same on every path.
"""

import ast
import types

from .decoding import function_of
from .steps import Undecodable, are_equivalent

__all__ = ["Undecodable", "recovered"]


def _compiled(tree: ast.FunctionDef, free: tuple[str, ...]) -> types.CodeType:
    """Inside a function that has its free variables."""
    outer = ast.parse(f"def outer({', '.join(free)}): pass")
    # Its own name is a global, unless it is free.
    outer.body[0].body = [tree] if tree.name in free else [ast.Global([tree.name]), tree]  # type: ignore[attr-defined]
    code = compile(ast.fix_missing_locations(outer), "<recovered>", "exec", dont_inherit=True)
    for _ in range(2):
        code = next(constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return code


def recovered(code: types.CodeType) -> ast.FunctionDef:
    """Raises Undecodable, which says why."""
    try:
        tree = function_of(code)
        fresh = _compiled(tree, code.co_freevars)
    except (IndexError, AttributeError, SyntaxError, TypeError, ValueError, RecursionError):
        raise Undecodable("it has a form that parloop cannot read") from None
    if not are_equivalent(code, fresh):
        raise Undecodable("what parloop read from it compiles to something else")
    return tree
