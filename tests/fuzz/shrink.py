"""Makes a failing program shorter."""

import ast
import copy


def _lists(tree):
    """The lists whose items may be dropped: statements, results and sizes."""
    for top in tree.body:
        if isinstance(top, ast.Assign) and top.targets[0].id == "SIZES":
            yield top.value.elts
    for top in tree.body:
        if isinstance(top, ast.FunctionDef) and top.name.startswith(("kernel", "helper")):
            for node in ast.walk(top):
                blocks = (getattr(node, field, None) for field in ("body", "orelse"))
                yield from (block for block in blocks if isinstance(block, list) and block)
                if isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
                    yield from (part.elts for part in node.value.elts)


def _must_stay(item):
    """A return, or the step of the counter that ends a while loop. Those counters' names start with k."""
    counts = isinstance(item, ast.AugAssign) and isinstance(item.target, ast.Name) and item.target.id.startswith("k")
    return counts or isinstance(item, ast.Return)


def _parses(source):
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def shrink(source, examine):
    """Drops the calls, results and statements without which `examine` gives the same kind of verdict.

    Read what is left: without one of its statements, a prange may have a race that the compiler need not find.
    """
    kind, tree, before = examine(source).kind, ast.parse(source), None
    while source != before:
        before = source
        for items in list(_lists(tree)):
            for item in [item for item in items[::-1] if not _must_stay(item)]:
                kept = copy.copy(items)
                items.remove(item)
                shorter = ast.unparse(tree) + "\n"
                if shorter != source and _parses(shorter) and examine(shorter).kind == kind:
                    source = shorter
                else:
                    items[:] = kept
    return source
