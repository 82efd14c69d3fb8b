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

The body's first parameter is the value that `send` has given it, or None.
"""

import ast
import itertools
from collections.abc import Iterator
from typing import TypeGuard

from .syntax import assign, call, library, name, own_nodes, refusal

_START = 1
_LOCAL = "\N{WORD JOINER}"  # ends the name of a variable's stand-in, and does not show in a message
_MISPLACED = (
    "'yield' must be a statement or the whole value of an assignment, outside except, with, and a try that has "
    "finally or catches GeneratorExit"
)


class Move(ast.stmt):
    """An assignment of one name to another that also passes on its being unbound."""

    _fields = ("target", "value")

    def __init__(self, target: ast.Name | None = None, value: ast.Name | None = None) -> None:
        self.target, self.value = target, value


def _yields_in(*nodes: ast.AST) -> list[ast.AST]:
    return [inner for node in nodes for inner in own_nodes(node) if isinstance(inner, ast.Yield | ast.YieldFrom)]


def _is_lone_yield(node: ast.AST | None) -> TypeGuard[ast.Yield | ast.YieldFrom]:
    return isinstance(node, ast.Yield | ast.YieldFrom) and len(_yields_in(node)) == 1


def _mentions(node: ast.AST, *names: str) -> bool:
    return any(getattr(inner, "id", getattr(inner, "attr", None)) in names for inner in ast.walk(node))


def _needs_the_close(handler: ast.ExceptHandler) -> bool:
    """Python closes a generator when it drops it, which compiled code does not notice."""
    return bool(_yields_in(handler)) or _mentions(handler.type or ast.Pass(), "GeneratorExit")


def is_generator(function: ast.FunctionDef) -> bool:
    return bool(_yields_in(*function.body))


def _resumes(operator: ast.cmpop, number: int) -> ast.expr:
    return ast.Compare(name("<resume>"), [operator], [ast.Constant(number)])


def _running() -> ast.expr:
    return _resumes(ast.Eq(), 0)


class _Resumable:
    """Yields are numbered in the order of the text, so those in any statement have consecutive numbers."""

    def __init__(self, constant: set[str], movable: set[str], is_library: bool) -> None:
        self._movable = movable  # the variables in cells that no inner function uses
        self._is_library = is_library  # nothing is sent to the prelude's generators
        self.receives = False  # whether it needs what was sent
        self.listens = False  # whether that, or an exception thrown in, can change what it does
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
                result.append(ast.If(_running(), [part for node in group for part in self._with_locals(node)], []))
            for node in group if has_yield else ():
                inner = [ast.copy_location(part, node) for part in self._statement(node)]
                result.append(ast.copy_location(ast.If(self._up_to_here(), inner, []), node))
        return result

    def _with_locals(self, node: ast.stmt) -> list[ast.stmt]:
        """A loop without a yield works on ordinary variables, which can stay in registers or be private to a thread."""
        if isinstance(node, ast.If):
            node.body, node.orelse = (
                [p for n in arm for p in self._with_locals(n)] for arm in (node.body, node.orelse)
            )
        if not isinstance(node, ast.For | ast.While) or node.orelse:
            return [node]
        uses = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name) and inner.id in self._movable]
        used = dict.fromkeys(use.id for use in uses)
        assigned = dict.fromkeys(use.id for use in uses if not isinstance(use.ctx, ast.Load))
        for use in uses:
            use.id += _LOCAL
        before = [ast.copy_location(Move(name(variable + _LOCAL), name(variable)), node) for variable in used]
        after = [ast.copy_location(Move(name(variable), name(variable + _LOCAL)), node) for variable in assigned]
        return [*before, node, *after]

    def _yield(self, value: ast.expr | None) -> list[ast.stmt]:
        self._last += 1
        pause = [assign("<item>", value or ast.Constant(None)), assign("<state>", ast.Constant(self._last))]
        leave = ast.Return(ast.Tuple([name("<item>")]))
        return [ast.If(_running(), [*pause, leave], []), assign("<resume>", ast.Constant(0))]

    def _for(self, node: ast.For, delegates: bool = False) -> list[ast.stmt]:
        self.iterators.append(iterator := next(self._names))
        start = ast.If(_running(), [assign(iterator, call(library("builtin_iter"), node.iter))], [])
        advance = call(ast.Attribute(name(iterator), "__step__"))
        if delegates:
            self.receives = True
            start.body.append(assign("<received>", ast.Constant(None)))
            advance = call(library("step_with"), name(iterator), name("<received>"))
        step = ast.NamedExpr(name(f"<step of {iterator}>"), advance)
        test = ast.Compare(step, [ast.IsNot()], [ast.Constant(None)])
        take = ast.Assign([node.target], call(library("item_of_step"), step.target))
        return [start, *self._statement(ast.While(test, [ast.copy_location(take, node), *node.body], node.orelse))]

    def _pause(self, node: ast.Yield | ast.YieldFrom, is_used: bool) -> tuple[list[ast.stmt], ast.expr]:
        """The statements for a yield, and then its value."""
        if isinstance(node, ast.Yield):
            self.receives |= is_used
            self.listens |= is_used
            return self._yield(node.value), name("<received>")
        loop = ast.For(name("<each>"), node.value, [ast.Expr(ast.Yield(name("<each>")))], [])
        statements = self._for(ast.copy_location(loop, node), not self._is_library)
        return statements, call(library("result_of"), name(self.iterators[-1]))

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.Expr(value) if _is_lone_yield(value):
                return self._pause(value, False)[0]
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.AugAssign(ast.Name(), _, value) if (
                _is_lone_yield(value) and len(_yields_in(node)) == 1
            ):
                statements, node.value = self._pause(value, True)
                return [*statements, node]
            case ast.For() if not _yields_in(node.iter, node.target):
                return self._for(node)
            case ast.If(ast.Compare(ast.Name(variable), [ast.Is() | ast.IsNot()], [ast.Constant()]), body, orelse) if (
                variable in self._constant
            ):
                return [ast.If(node.test, self.block(body), self.block(orelse))]  # the front end may then drop an arm
            case ast.If(test, body, orelse) | ast.While(test, body, orelse) if not _yields_in(test):
                body = self.block(body)
                enters = ast.IfExp(_running(), call(library("truth_of"), test), self._up_to_here())
                return [type(node)(enters, body, self.block(orelse))]
            case ast.Try(body, handlers, orelse, []) if not any(map(_needs_the_close, handlers)):
                self.listens, self._movable = True, set()  # an exception would skip the way back into the cells
                return [ast.Try(self.block(body), handlers, self.block(orelse), [])]
        return [refusal(_MISPLACED)]


class _Ends(ast.NodeTransformer):
    """Keeps a generator's result in a variable."""

    has_result = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        self.has_result |= node.value is not None
        parts: list[ast.stmt] = [assign("<result>", node.value)] if node.value else []
        return [ast.copy_location(part, node) for part in (*parts, ast.Return(None))]


def _assigned(function: ast.FunctionDef) -> Iterator[str]:
    for node in (inner for statement in function.body for inner in own_nodes(statement)):
        if isinstance(node, ast.Name) and isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node.name:
            yield node.name


def _without_stop(statements: list[ast.stmt]) -> ast.Try:
    """A StopIteration must not pass for the generator's own end."""
    error = call(ast.Constant(RuntimeError), ast.Constant("generator raised StopIteration"))  # type: ignore[arg-type]
    return ast.Try(statements, [ast.ExceptHandler(ast.Constant(StopIteration), None, [ast.Raise(error, None)])], [], [])  # type: ignore[arg-type]


def _entry(receives: bool) -> list[ast.stmt]:
    return [
        assign("<resume>", name("<state>")),
        assign("<state>", ast.Constant(0)),
        ast.If(_running(), [ast.Return(None)], []),
        ast.If(_resumes(ast.Eq(), _START), [assign("<resume>", ast.Constant(0))], []),
        *[assign("<received>", name("<sent>"))] * receives,
    ]


def as_plain_function(function: ast.FunctionDef, is_library: bool = False) -> None:
    """Changes a generator function in place."""
    nodes = [node for statement in function.body for node in own_nodes(statement)]
    given = function.args
    parameters = [a.arg for a in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg) if a]
    declarations = [node for node in nodes if isinstance(node, ast.Nonlocal)]
    outer = {variable for node in declarations for variable in node.names}
    changed = [
        variable for variable in dict.fromkeys(_assigned(function)) if variable not in outer and variable[0] != "<"
    ]
    changed += [node.id for node in nodes if isinstance(node, ast.Name) and node.id.startswith("<match")]
    may_stop = any(_mentions(node, "next", "__next__", "send", "StopIteration") for node in function.body)
    inner = (n for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda) for n in ast.walk(node))
    pinned = {node.id for node in inner if isinstance(node, ast.Name)}
    pinned |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node.name}
    movable = set() if is_library else set(changed) - pinned
    resumable, ends = _Resumable(set(parameters) - set(changed), movable, is_library), _Ends()
    statements = resumable.block(ends.visit(ast.Module(function.body, [])).body)
    variables = {variable: name(variable) for variable in parameters} | {
        variable: call(library("new_variable"), *[name(variable)] * (variable in parameters))
        for variable in [*changed, *resumable.iterators]
    }
    for variable in ["<received>"] * resumable.receives + ["<result>"] * ends.has_result:
        variables[variable] = call(library("new_variable"), ast.Constant(None))
    variables["<state>"] = call(library("new_variable"), ast.Constant(_START))
    arguments = ast.arguments([], [ast.arg(variable) for variable in ("<sent>", *variables)], None, [], [], None, [])
    statements = [
        *declarations,
        *_entry(resumable.receives),
        *([_without_stop(statements)] if may_stop else statements),
    ]
    body = ast.FunctionDef(name=f"<{function.name}>", args=arguments, body=statements, decorator_list=[])
    kind = library("GeneratorWithResult" if ends.has_result else "Generator")
    function.body = [ast.Return(call(kind, body, ast.Tuple(list(variables.values()))))]  # type: ignore[arg-type]
    function.body[:0] = [ast.Expr(call(library("note_listening")))] * resumable.listens
