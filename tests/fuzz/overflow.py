"""Finds out whether a Python int leaves the signed 64-bit range in a plain run of a program.

Only then may compiled code raise an OverflowError that Python does not. The program is run again with every
operation watched: `s += a * b` becomes `s += watch(a * b); watch(s)`.
"""

import ast

from fuzz.program import call, load


def _watched(expression):
    return ast.Call(ast.Name("_watch", ast.Load()), [expression], [])


class _Watcher(ast.NodeTransformer):
    def _watch(self, node):
        return _watched(self.generic_visit(node))

    visit_BinOp = visit_Call = _watch

    def visit_Constant(self, node):
        return _watched(node) if is_too_wide(node.value) else node

    def visit_UnaryOp(self, node):
        """A negative literal is one value: the 2**63 inside the smallest integer does not count."""
        return _watched(node) if isinstance(node.operand, ast.Constant) else self._watch(node)

    def visit_AugAssign(self, node):
        stored = ast.parse(ast.unparse(node.target), mode="eval").body
        return [self.generic_visit(node), ast.Expr(_watched(stored))]


def is_too_wide(value):
    return type(value) is int and not -(2**63) <= value < 2**63


def passes_64_bits(source, n, m):
    """Whether an argument, or a value computed before the call returns or raises, is such an int."""
    passed = False

    def watch(value):
        nonlocal passed
        passed = passed or any(map(is_too_wide, value if type(value) is tuple else [value]))
        return value

    tree = ast.parse(source)
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.name != "arguments":
            _Watcher().visit(function)
    module = load(source, ast.fix_missing_locations(tree), _watch=watch)
    call(module.kernel, [watch(argument) for argument in module.arguments(n, m)])
    return passed
