"""Builds pieces of syntax trees. A name that starts with `<` cannot clash with one of the user's."""

import ast
from collections.abc import Iterator

LIBRARY = "<prelude>"


def name(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


def library(text: str) -> ast.Name:
    """A name in the prelude."""
    return name(LIBRARY + text)


def call(function: ast.expr, *arguments: ast.expr) -> ast.Call:
    return ast.Call(function, list(arguments), [])


def assign(variable: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(variable, ast.Store())], value)


def refusal(message: str) -> ast.Expr:
    """A statement that is an error if the front end reaches it."""
    return ast.Expr(call(library("refuse"), ast.Constant(message)))


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A node and those in it, without the insides of functions and the targets of comprehensions."""
    yield node
    if not isinstance(node, ast.FunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.comprehension) and child is node.target):
                yield from own_nodes(child)
