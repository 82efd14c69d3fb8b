"""Writes a generator function as a plain one, which makes a Generator of the prelude.

The variables move into cells, and the body becomes a function that runs up to the next `yield`. To go on from there,
it passes over the statements before it, and enters the loops and branches around it without testing them:

    def count(n):            def body(state, n, k):
        k = 0                    resume, state = state, 0      # 0 also means that the generator has ended
        while k < n:             if resume == 0: return None
            yield k      ->      if resume == 1: resume = 0; k = 0
            k += 1               while resume != 0 or k < n:
                                     if resume == 0: state = 2; return (k,)
                                     resume = 0; k += 1
"""

import ast
import itertools
from collections.abc import Iterator

from .syntax import assign, call, library, name, own_nodes, refusal

_START = 1


def _yields_in(*nodes: ast.AST) -> list[ast.AST]:
    return [inner for node in nodes for inner in own_nodes(node) if isinstance(inner, ast.Yield | ast.YieldFrom)]


def is_generator(function: ast.FunctionDef) -> bool:
    return bool(_yields_in(*function.body))


def _resumes(operator: ast.cmpop, number: int) -> ast.expr:
    return ast.Compare(name("<resume>"), [operator], [ast.Constant(number)])


def _running() -> ast.expr:
    return _resumes(ast.Eq(), 0)


class _Resumable:
    """Yields are numbered in the order of the text, so those in any statement have consecutive numbers."""

    def __init__(self, constant: set[str]) -> None:
        self._constant = constant  # the parameters that are never assigned
        self._last = _START
        self._names = (f"<iterator {k}>" for k in itertools.count())
        self.iterators: list[str] = []

    def _up_to_here(self) -> ast.expr:
        """Whether the body is running, or is to resume at a yield that has been numbered so far."""
        return _resumes(ast.LtE(), self._last)

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for has_yield, group in itertools.groupby(statements, lambda node: bool(_yields_in(node))):
            if not has_yield:
                result.append(ast.If(_running(), list(group), []))
            for node in group if has_yield else ():
                inner = [ast.copy_location(part, node) for part in self._statement(node)]
                result.append(ast.copy_location(ast.If(self._up_to_here(), inner, []), node))
        return result

    def _yield(self, value: ast.expr | None) -> list[ast.stmt]:
        self._last += 1
        pause = [assign("<item>", value or ast.Constant(None)), assign("<state>", ast.Constant(self._last))]
        leave = ast.Return(ast.Tuple([name("<item>")]))
        return [ast.If(_running(), [*pause, leave], []), assign("<resume>", ast.Constant(0))]

    def _for(self, node: ast.For) -> list[ast.stmt]:
        self.iterators.append(iterator := next(self._names))
        start = ast.If(_running(), [assign(iterator, call(library("builtin_iter"), node.iter))], [])
        step = ast.NamedExpr(name(f"<step of {iterator}>"), call(ast.Attribute(name(iterator), "__step__")))
        test = ast.Compare(step, [ast.IsNot()], [ast.Constant(None)])
        take = ast.Assign([node.target], ast.Subscript(step.target, ast.Constant(0)))
        return [start, *self._statement(ast.While(test, [ast.copy_location(take, node), *node.body], node.orelse))]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.Expr(ast.Yield(value)) if not (value and _yields_in(value)):
                return self._yield(value)
            case ast.Expr(ast.YieldFrom(value)):
                return self._for(
                    ast.copy_location(ast.For(name("<each>"), value, [ast.Expr(ast.Yield(name("<each>")))], []), node)
                )
            case ast.For():
                return self._for(node)
            case ast.If(ast.Compare(ast.Name(variable), [ast.Is() | ast.IsNot()], [ast.Constant()]), body, orelse) if (
                variable in self._constant
            ):
                return [ast.If(node.test, self.block(body), self.block(orelse))]  # the front end may then drop an arm
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                body = self.block(body)
                enters = ast.IfExp(_running(), call(library("truth_of"), test), self._up_to_here())
                return [type(node)(enters, body, self.block(orelse))]
            case ast.Try(body, handlers, orelse, []) if not _yields_in(*handlers):
                return [ast.Try(self.block(body), handlers, self.block(orelse), [])]
        return [refusal("'yield' must be a statement of its own, outside except, finally and a try that has finally")]


class _Ends(ast.NodeTransformer):
    """A generator's result is seen only by `yield from` as a value, which is refused."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        return [
            ast.copy_location(part, node) for part in (ast.Expr(node.value or ast.Constant(None)), ast.Return(None))
        ]


def _assigned(function: ast.FunctionDef) -> Iterator[str]:
    for node in (inner for statement in function.body for inner in own_nodes(statement)):
        if isinstance(node, ast.Name) and isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node.name:
            yield node.name


def as_plain_function(function: ast.FunctionDef) -> None:
    """Changes a generator function in place."""
    nodes = [node for statement in function.body for node in own_nodes(statement)]
    if any(isinstance(node, ast.Name) and node.id == function.name for node in nodes):
        function.body = [refusal("a generator cannot call itself in compiled code: keep a stack in a list")]
        return
    given = function.args
    parameters = [a.arg for a in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg) if a]
    declarations = [node for node in nodes if isinstance(node, ast.Nonlocal)]
    outer = {variable for node in declarations for variable in node.names}
    changed = [
        variable for variable in dict.fromkeys(_assigned(function)) if variable not in outer and variable[0] != "<"
    ]
    changed += [node.id for node in nodes if isinstance(node, ast.Name) and node.id.startswith("<match")]
    resumable = _Resumable(set(parameters) - set(changed))
    statements = resumable.block(_Ends().visit(ast.Module(function.body, [])).body)
    variables = {variable: name(variable) for variable in parameters} | {
        variable: call(library("new_variable"), *[name(variable)] * (variable in parameters))
        for variable in [*changed, *resumable.iterators]
    }
    variables["<state>"] = call(library("new_variable"), ast.Constant(_START))
    start = [
        assign("<resume>", name("<state>")),
        assign("<state>", ast.Constant(0)),
        ast.If(_running(), [ast.Return(None)], []),
        ast.If(_resumes(ast.Eq(), _START), [assign("<resume>", ast.Constant(0))], []),
    ]
    arguments = ast.arguments([], [ast.arg(variable) for variable in variables], None, [], [], None, [])
    body = ast.FunctionDef(
        name=function.name, args=arguments, body=[*declarations, *start, *statements], decorator_list=[]
    )
    function.body = [ast.Return(call(library("Generator"), body, ast.Tuple(list(variables.values()))))]  # type: ignore[arg-type]
