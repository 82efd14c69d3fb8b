"""Writes some of Python's syntax in terms of the rest, so that the front end need not know it.

Displays of dicts and sets become calls into the prelude. See also generators.py, patterns.py and objmode.py.
"""

import ast
import builtins
import contextlib
import copy
import importlib
import types
from typing import Any

import numpy as np

from . import classes, generators, patterns
from .places import NOTHING, value_of_name
from .source import Tree, tree_of
from .syntax import assign, call, library, name, own_nodes, refusal

# These take all the items of a generator expression at once, so a list or a tuple serves, and is faster.
_DRAINING_BUILTINS = frozenset(("sum", "min", "max", "list", "tuple", "sorted", "set", "frozenset", "dict"))
_DRAINING_METHODS = frozenset(("join", "prod", "fsum"))


def _function(parameter: str, body: list[ast.stmt]) -> Any:
    """A function that stands where an expression would."""
    arguments = ast.arguments([], [ast.arg(parameter)], None, [], [], None, [])
    return ast.FunctionDef(name="<genexpr>", args=arguments, body=body, decorator_list=[])


def _as_loops(node: ast.GeneratorExp, innermost: ast.stmt) -> ast.stmt:
    """The first iterable is named `<items>`."""
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            innermost = ast.If(test, [innermost], [])
        items = name("<items>") if clause is node.generators[0] else clause.iter
        innermost = ast.copy_location(ast.For(clause.target, items, [innermost], []), node)
    return innermost


def _binds_outside(node: ast.GeneratorExp) -> bool:
    return any(isinstance(inner, ast.NamedExpr) for inner in own_nodes(node))


def _is_ours(callee: Any, *names: str) -> bool:
    return getattr(callee, "__name__", None) in names and callee.__module__.startswith(("parloop", "numba"))


def _spelt_out(keyword: ast.keyword) -> list[ast.keyword]:
    """`**{"a": x}` is `a=x`."""
    display = keyword.value
    if keyword.arg or not isinstance(display, ast.Dict):
        return [keyword]
    names = [key.value for key in display.keys if isinstance(key, ast.Constant) and isinstance(key.value, str)]
    return list(map(ast.keyword, names, display.values)) if len(set(names)) == len(display.keys) else [keyword]


def _managed(item: ast.withitem, body: list[ast.stmt]) -> list[ast.stmt]:
    """A `with` statement as Python defines it. `__exit__` gets no traceback."""
    manager, is_normal, error = (
        f"<{part} {item.context_expr.lineno}:{item.context_expr.col_offset}>" for part in ("manager", "normal", "error")
    )
    entered, leave = call(ast.Attribute(name(manager), "__enter__")), ast.Attribute(name(manager), "__exit__")
    swallows = call(leave, call(library("builtin_type"), name(error)), name(error), ast.Constant(None))
    failed = [assign(is_normal, ast.Constant(False)), ast.If(swallows, [], [ast.Raise(None, None)])]
    ended = ast.If(name(is_normal), [ast.Expr(call(copy.deepcopy(leave), *(ast.Constant(None) for _ in range(3))))], [])
    return [
        assign(manager, item.context_expr),
        ast.Assign([item.optional_vars], entered) if item.optional_vars else ast.Expr(entered),
        assign(is_normal, ast.Constant(True)),
        ast.Try(body, [ast.ExceptHandler(None, error, failed)], [], [ended]),
    ]


class Rewriter(ast.NodeTransformer):
    def __init__(self, function: types.FunctionType, tree: Tree) -> None:
        self._function, self._tree = function, tree
        self._locals = {*function.__code__.co_varnames, *function.__code__.co_cellvars}

    def _value_of(self, node: ast.expr) -> Any:
        """What a dotted name that is not local means now."""
        if isinstance(node, ast.Attribute):
            return getattr(self._value_of(node.value), node.attr, NOTHING)
        is_outer = isinstance(node, ast.Name) and node.id not in self._locals
        return value_of_name(self._function, node.id) if isinstance(node, ast.Name) and is_outer else NOTHING

    def _eager(self, node: Any) -> Any:
        return self.generic_visit(node) if isinstance(node, ast.GeneratorExp) else self.visit(node)

    def visit(self, node: ast.AST) -> Any:
        result = super().visit(node)
        for part in result if isinstance(result, list) else [result]:
            if part is not node and not hasattr(part, "lineno"):
                ast.copy_location(part, node)
        return result

    def _matters(self, decorator: ast.expr) -> bool:
        """An inner function is compiled with its parent, so `njit` adds nothing unless it has a signature."""
        is_bare = not (isinstance(decorator, ast.Call) and decorator.args)
        callee = self._value_of(decorator.func if isinstance(decorator, ast.Call) else decorator)
        return not (is_bare and _is_ours(callee, "jit", "njit", "register_jitable"))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        declared = {variable for inner in node.body if isinstance(inner, ast.Global) for variable in inner.names}
        stored = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
        if not declared & stored:
            node.body = [
                ast.copy_location(ast.Pass(), inner) if isinstance(inner, ast.Global) else inner for inner in node.body
            ]
        node.decorator_list = [] if node is self._tree else list(filter(self._matters, node.decorator_list))
        self.generic_visit(node)
        if generators.is_generator(node):
            generators.as_plain_function(node)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        self.generic_visit(node)
        if _binds_outside(node):
            return refusal(":= in a generator expression that is kept is not supported: write a loop").value
        function = _function("<items>", [_as_loops(node, ast.Expr(ast.Yield(node.elt)))])
        generators.as_plain_function(function)
        return call(function, node.generators[0].iter)

    def _search(self, node: ast.GeneratorExp, wanted: bool) -> ast.expr:
        """any() and all() stop at the first item that decides."""
        self.generic_visit(node)
        test = node.elt if wanted else ast.UnaryOp(ast.Not(), node.elt)
        loops = _as_loops(node, ast.If(test, [ast.Return(ast.Constant(wanted))], []))
        return call(_function("<items>", [loops, ast.Return(ast.Constant(not wanted))]), node.generators[0].iter)

    def _sum(self, node: ast.GeneratorExp) -> ast.expr:
        """A loop, so that the items need no memory."""
        self.generic_visit(node)
        loops = _as_loops(node, assign("sum()", ast.BinOp(name("sum()"), ast.Add(), node.elt)))
        body = [assign("sum()", ast.Constant(0)), loops, ast.Return(name("sum()"))]
        return call(_function("<items>", body), node.generators[0].iter)

    def _inner_stencil(self, node: ast.Call) -> ast.expr:
        from .._ufuncs.stencil import reach_in

        given = node.args[0]
        inner = (
            n for n in ast.walk(self._tree) if isinstance(n, ast.FunctionDef) and n.name == getattr(given, "id", None)
        )
        outer = getattr(self._value_of(given), "py_func", self._value_of(given))
        kernel = tree_of(outer) if isinstance(outer, types.FunctionType) else next(inner, given)
        if not isinstance(kernel, ast.Lambda | ast.FunctionDef):
            return refusal("here stencil() takes a lambda, or the name of a function").value
        acts = any(
            isinstance(n, ast.Nonlocal | ast.Subscript) and not isinstance(getattr(n, "ctx", None), ast.Load)
            for n in ast.walk(kernel)
        )
        facts: list[Any] = [acts, reach_in(kernel), tuple(parameter.arg for parameter in kernel.args.args)]
        self.generic_visit(node)
        return ast.Call(library("inner_stencil"), [node.args[0], *map(ast.Constant, facts)], node.keywords)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee, first = self._value_of(node.func), node.args[0] if node.args else None
        if callee is super and not node.args and self._tree.args.args:
            node.args = [name("__class__"), name(self._tree.args.args[0].arg)]
        if first and _is_ours(callee, "stencil"):
            return self._inner_stencil(node)
        node.keywords = [part for keyword in node.keywords for part in _spelt_out(keyword)]
        if callee is dict and node.keywords:
            keys = [ast.Constant(keyword.arg) if keyword.arg else None for keyword in node.keywords]
            values = [*node.args, *(keyword.value for keyword in node.keywords)]
            return self.visit_Dict(ast.Dict([*(None for _ in node.args), *keys], values))
        if not isinstance(first, ast.GeneratorExp):
            return self.generic_visit(node)
        if (callee is any or callee is all) and len(node.args) == 1 and not _binds_outside(first):
            return self._search(first, callee is any)
        if callee is sum and len(node.args) == 1 and not node.keywords and not _binds_outside(first):
            return self._sum(first)
        drains = any(callee is getattr(builtins, known) for known in _DRAINING_BUILTINS)
        if not drains and getattr(node.func, "attr", None) not in _DRAINING_METHODS:
            return self.generic_visit(node)
        del node.args[0]
        self.generic_visit(node)
        node.args.insert(0, self._eager(first))
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        node.value = self._eager(node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        unpacks = all(isinstance(target, ast.Tuple | ast.List) for target in node.targets)
        node.targets = [self.visit(target) for target in node.targets]
        node.value = (self._eager if unpacks else self.visit)(node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """Within a class, Python puts the class's name before that of a private attribute."""
        if node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = next((n for n in self._function.__code__.co_names if n.endswith(node.attr)), node.attr)
        return self.generic_visit(node)

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        values = [self.visit(value) for value in node.values]
        pairs = [
            ast.Tuple([self.visit(key), value]) if key else None for key, value in zip(node.keys, values, strict=True)
        ]
        if all(pairs):
            return call(library("dict_display"), *filter(None, pairs))
        parts = (ast.Tuple([pair]) if pair else value for pair, value in zip(pairs, values, strict=True))
        return call(library("dict_of_parts"), *parts)

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        self.generic_visit(node)
        return call(library("builtin_dict"), ast.ListComp(ast.Tuple([node.key, node.value]), node.generators))

    def visit_Set(self, node: ast.Set) -> ast.AST:
        return call(library("builtin_set"), ast.List([self.visit(item) for item in node.elts]))

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        self.generic_visit(node)
        return call(library("builtin_set"), ast.ListComp(node.elt, node.generators))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`x in {1, 2}` needs no set."""
        last = node.comparators[-1]
        if isinstance(node.ops[-1], ast.In | ast.NotIn) and isinstance(last, ast.Set) and len(last.elts) <= 8:
            if all(isinstance(item, ast.Constant) and not isinstance(item.value, float) for item in last.elts):
                node.comparators[-1] = ast.copy_location(ast.Tuple(last.elts, ast.Load()), last)
        return self.generic_visit(node)

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        self.generic_visit(node)
        return patterns.as_branches(node)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        """Modules are imported when the function is compiled."""
        modules = [
            (alias, importlib.import_module(alias.name) if alias.asname else __import__(alias.name))
            for alias in node.names
        ]
        return [assign(alias.asname or alias.name.partition(".")[0], ast.Constant(module)) for alias, module in modules]  # type: ignore[arg-type]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        names = [alias.name for alias in node.names]
        module: Any = __import__(node.module or "", self._function.__globals__, None, names, node.level)
        return [
            assign(alias.asname or alias.name, ast.Attribute(ast.Constant(module), alias.name)) for alias in node.names
        ]

    def visit_With(self, node: ast.With) -> Any:
        if len(node.items) > 1:
            node.items, node.body = node.items[:1], [ast.copy_location(ast.With(node.items[1:], node.body), node)]
        context = node.items[0].context_expr
        manager = self._value_of(context.func if isinstance(context, ast.Call) else context)
        keywords = context.keywords if isinstance(context, ast.Call) else []
        if manager is NOTHING or classes.is_plain(manager if isinstance(manager, type) else type(manager)):
            self.generic_visit(node)
            return _managed(node.items[0], node.body)
        if node.items[0].optional_vars:
            return node
        if manager is contextlib.suppress and isinstance(context, ast.Call):
            self.generic_visit(node)
            return ast.Try(node.body, [ast.ExceptHandler(ast.Tuple(context.args), None, [ast.Pass()])], [], [])
        title = getattr(manager, "__name__", type(manager).__name__)
        is_quiet = manager is np.errstate and all(
            getattr(k.value, "value", None) in ("ignore", "warn") for k in keywords
        )
        if is_quiet or title in ("parallel_chunksize", "_ParallelChunksize"):
            self.generic_visit(node)
            return node.body
        if title in ("objmode", "_ObjModeContextType"):
            from . import objmode

            return objmode.as_call(node, keywords, self._function, self._tree)
        return node
