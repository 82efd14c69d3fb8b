"""What to write instead, for the hints whose advice depends on how the user's code is written.

These only read the source to choose their words. Where it is missing or has another form, they give None.
"""

import ast
import functools
import linecache
import re
from collections.abc import Iterator

from .._compiler import source
from .._errors import Chain

_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_REDUCTIONS = re.compile(r"(nan)?(sum|prod|mean|median|std|var|a?min|a?max|ptp|norm)")

# The cure for a loop that runs in order, by words of the compiler's reason.
_BY_REASON = {
    "overlap": "Pass arrays that do not overlap, or a copy of the one that is read.",
    "break or return": "If the loop seldom ends early, let it finish, and keep the answer with min, max or a flag.",
    "carries a value": "Compute it from the loop's index, or only add to it and read it after the loop.",
    "list": "Store into an array that is made before the loop, and pick out the items afterwards.",
    "another one writes": "If each iteration needs only the old values, read one array and write another.",
}


@functools.lru_cache(maxsize=4)
def _statements(text: str, file: str) -> list[ast.stmt]:
    try:
        return source.parse(text, file).body
    except (SyntaxError, ValueError, RecursionError):  # the file has been edited since
        return []


def _statements_from(chain: Chain) -> list[ast.stmt]:
    """The innermost statement that holds a place, and those after it in its block."""
    file, _, line, column = chain[0]
    found: list[ast.stmt] = []
    blocks = [_statements("".join(linecache.getlines(file)), file)]
    while blocks:
        block = blocks.pop()
        for k, each in enumerate(block):
            if (each.lineno, each.col_offset) <= (line, column) < (each.end_lineno or 0, each.end_col_offset or 0):
                found, blocks = block[k:], [getattr(each, part, []) for part in ("body", "orelse", "finalbody")]
    return found


def _names(*trees: ast.AST) -> list[str]:
    return [node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)]


def _subscripts(tree: ast.AST) -> Iterator[ast.Subscript]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.Subscript))


def _is_work_array(loop: ast.For, name: str) -> bool:
    """Whether the loop stores into an array before it reads it, at indices that are the same in each iteration."""
    indexed = [node for node in _subscripts(loop) if isinstance(node.value, ast.Name) and node.value.id == name]
    stores = [node.targets[0] for node in ast.walk(loop) if isinstance(node, ast.Assign)]
    if min(indexed, key=lambda node: (node.lineno, node.col_offset), default=None) not in stores:
        return False
    varying = _names(loop.target, *(node for node in stores if not isinstance(node, ast.Subscript)))
    return set(varying).isdisjoint(_names(*(node.slice for node in indexed)))


def _is_cursor(loop: ast.For, name: str) -> bool:
    """Whether a variable says where to store, and advances only under a condition."""
    branches = (branch for branch in ast.walk(loop) if isinstance(branch, ast.If))
    advanced = (node.target for branch in branches for node in ast.walk(branch) if isinstance(node, ast.AugAssign))
    stored_at = (node.slice for node in _subscripts(loop) if isinstance(node.ctx, ast.Store))
    return name in [node.id for node in advanced if isinstance(node, ast.Name)] and name in _names(*stored_at)


def for_dependence(chain: Chain, reason: str) -> str | None:
    match _statements_from(chain), re.findall(r"'(\w+)'", reason):
        case [ast.For() as loop, *_], [name]:
            if "another one writes" in reason and _is_work_array(loop, name):
                return f"If each iteration fills '{name}' anew, make that array inside the loop."
            if "carries a value" in reason and _is_cursor(loop, name):
                return "Store each result at the loop's own index, and pick out those you want with a mask afterwards."
    return next((cure for words, cure in _BY_REASON.items() if words in reason), None)


def for_overwritten(chain: Chain) -> str | None:
    """For a statement such as `u[1:] = f(u[:-1])`."""
    match _statements_from(chain):
        case [ast.Assign(targets=[ast.Subscript()]) | ast.AugAssign(target=ast.Subscript()), *_]:
            return "Assign the new values to a second array instead, and swap the two names."
    return None


def _is_only_reduced(tree: ast.AST, name: str) -> bool:
    """Whether each use of a name is like `name.sum()` or `np.sum(name)`."""
    reduced = [
        operand
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and _REDUCTIONS.fullmatch(call.func.attr)
        for operand in (call.func.value, *call.args[:1])
    ]
    return all(node in reduced for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name)


def for_read_twice(chain: Chain) -> str | None:
    """For `w = ...` whose last use makes a new array of its size, as `w / w.sum()` does."""
    match _statements_from(chain):
        case [ast.Assign(targets=[ast.Name(name)]), *rest]:
            last = next((each for each in reversed(rest) if name in _names(each)), None)
        case _:
            return None
    match last:
        case ast.Return(ast.BinOp(ast.Name(left), op, right)) | ast.Assign(value=ast.BinOp(ast.Name(left), op, right)):
            if left == name and type(op) in _SIGNS and _is_only_reduced(right, name):
                update = f"{name} {_SIGNS[type(op)]}= ..."
                return f"On line {last.lineno}, update it in place with {update}, if the result has its dtype."
    return None
