"""Runs steps on a stack of syntax trees, until they add up to a statement or a test."""

import ast
import inspect
import types
from typing import Any

from .nesting import Node, nested
from .steps import Step, Undecodable, graph_of

_BINARY = {
    sign: type(ast.parse(f"a {sign} b", mode="eval").body.op)  # type: ignore[attr-defined]
    for sign in "+ - * / // % ** << >> | ^ & @".split()
}
_COMPARE = {"<": ast.Lt, "<=": ast.LtE, "==": ast.Eq, "!=": ast.NotEq, ">": ast.Gt, ">=": ast.GtE}
_UNARY = {"UNARY_NEGATIVE": ast.USub, "UNARY_POSITIVE": ast.UAdd, "UNARY_NOT": ast.Not, "UNARY_INVERT": ast.Invert}
_DISPLAYS = {"BUILD_TUPLE": ast.Tuple, "BUILD_LIST": ast.List}
_NAMES = ("FAST", "GLOBAL", "DEREF")
_ITERATOR = ast.Constant("the iterator of a loop around")
_MOST_STEPS = 1_000_000


class _Part(ast.expr):
    """Stands on the stack for something that is no expression. `kind` says what, and `parts` hold the rest."""

    def __init__(self, kind: str = "", *parts: Any) -> None:
        self.kind, self.parts = kind, parts


class _IsStatement(Exception):
    """The arms of a test do more than compute a value."""


def _is(value: object, kind: str) -> bool:
    return isinstance(value, _Part) and value.kind == kind


def _placed(node: Any, step: Step) -> Any:
    if not hasattr(node, "lineno"):
        node.lineno, node.col_offset = step.position.lineno or 1, step.position.col_offset or step.order
        node.end_lineno, node.end_col_offset = node.lineno, node.col_offset
    return node


def _pop(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _items(value: Any) -> list[Any]:
    """Of a tuple, a list or a set that is written out."""
    return list(value.elts) if hasattr(value, "elts") else [ast.Constant(item) for item in value.value]


def _comparison(step: Step, left: Any, right: Any) -> ast.Compare:
    kinds = {"IS_OP": (ast.Is, ast.IsNot), "CONTAINS_OP": (ast.In, ast.NotIn)}.get(step.op, _COMPARE)
    operator = kinds[step.argument]()
    if _is(left, "chain"):
        return ast.Compare(left.parts[0].left, [*left.parts[0].ops, operator], [*left.parts[0].comparators, right])
    return ast.Compare(left, [operator], [right])


def _chains(step: Step) -> Any:
    """The step after the first comparison of `a < b < c`, if `step` begins that."""
    ops = []
    for _ in range(6):
        ops.append((step.op, step.argument if step.op in ("SWAP", "COPY") else None))
        if ops[:2] == [("SWAP", 2), ("COPY", 2)] and step.op == "TEST":
            return step.next.next if ops[3] == ("COPY", 1) else step.next
        step = step.next
        if step is None or ops[0] != ("SWAP", 2):
            break
    return None


def _meeting(test: Step) -> Step | None:
    """The first step that all ways from a test pass, if they meet before a loop or an end."""
    front = {test.next, test.other}
    while len(front) > 1:
        step = min(front, key=lambda step: step.order)
        ways = {_chains(step)} if _chains(step) else {step.next, step.other} - {None}
        if not ways or step.op == "FOR_ITER" or any(way.order <= step.order for way in ways):
            return None
        front = (front - {step}) | ways
    meeting: Step = front.pop()
    return meeting


def _comprehension(code: types.CodeType, source: ast.expr) -> ast.expr:
    clauses: list[ast.comprehension] = []
    node: Any = function_of(code).body[0]
    while not isinstance(node, ast.Expr):
        if isinstance(node, ast.For):
            clauses.append(ast.comprehension(node.target, node.iter if clauses else source, [], 0))
        else:
            clauses[-1].ifs.append(node.test)
        node = node.body[0]
    item: Any = node.value
    if isinstance(item, ast.Yield):
        return ast.GeneratorExp(item.value or ast.Constant(None), clauses)
    kinds: dict[str, Any] = {"<listcomp>": ast.ListComp, "<setcomp>": ast.SetComp, "<dictcomp>": ast.DictComp}
    return kinds[code.co_name](*item.parts, clauses)  # type: ignore[no-any-return]


def _returned(body: list[ast.stmt]) -> Any:
    """The expression of a lambda."""
    first: Any = body[0]
    if isinstance(first, ast.Return):
        return first.value
    return ast.IfExp(first.test, _returned(first.body), _returned(first.orelse or body[1:]))


def _made_function(step: Step, stack: list[Any]) -> Any:
    code = stack.pop().value
    extras = {bit: stack.pop() for bit in (8, 4, 2, 1) if step.argument & bit}
    if code.co_name.endswith("comp>") or code.co_name == "<genexpr>":
        return _Part("comprehension", code)
    function = function_of(code)
    function.args.defaults = _items(extras[1]) if 1 in extras else []
    written = _items(extras[4]) if 4 in extras else []
    annotations = {ast.literal_eval(name): value for name, value in zip(written[::2], written[1::2], strict=True)}
    function.returns = annotations.get("return")
    for parameter in function.args.posonlyargs + function.args.args:
        parameter.annotation = annotations.get(parameter.arg)
    return ast.Lambda(function.args, _returned(function.body)) if code.co_name == "<lambda>" else _Part("def", function)


def _call(step: Step, stack: list[Any]) -> Any:
    names = stack.pop().value if step.op == "CALL_KW" else stack.pop().parts if _is(stack[-1], "keywords") else ()
    if _is(stack[-1], "iterator"):
        maker, source = _pop(stack, 2)
        return _comprehension(maker.parts[0], source.parts[0])
    if len(stack) > 1 and _is(stack[-2], "assertion") and not step.argument:
        return _Part("assertion", _pop(stack, 2)[1])
    callee, *values = _pop(stack, step.argument + 1)
    given = len(values) - len(names)
    return ast.Call(callee, values[:given], [ast.keyword(*pair) for pair in zip(names, values[given:], strict=True)])


def _extended(step: Step, display: Any, more: Any) -> Any:
    is_constant = step.op != "LIST_APPEND" and isinstance(more, ast.Constant) and not display.elts
    is_constant = is_constant and len(more.value) > 2  # Python builds shorter displays item by item
    display.elts += (
        [more] if step.op == "LIST_APPEND" else _items(more) if is_constant else [ast.Starred(more, ast.Load())]
    )
    return display


def _computed(step: Step, stack: list[Any]) -> Any:
    """Pops a step's operands, and gives what it pushes. None if it is no such step."""
    op, argument, load = step.op, step.argument, ast.Load()
    match op:
        case "LOAD_CONST":
            return ast.Constant(argument)
        case "LOAD_FAST" | "LOAD_GLOBAL" | "LOAD_DEREF" | "LOAD_CLOSURE":
            return ast.Name(argument, load)
        case "LOAD_ATTR":
            return ast.Attribute(stack.pop(), argument, load)
        case "BINARY_SUBSCR":
            return ast.Subscript(*_pop(stack, 2), ctx=load)  # type: ignore[misc]
        case "BINARY_OP":
            left, right = _pop(stack, 2)
            operator = _BINARY[argument.rstrip("=")]()
            return _Part("update", operator, right) if argument.endswith("=") else ast.BinOp(left, operator, right)
        case "COMPARE_OP" | "IS_OP" | "CONTAINS_OP":
            return _comparison(step, *_pop(stack, 2))
        case "BUILD_SLICE":
            return ast.Slice(*(None if getattr(x, "value", 0) is None else x for x in _pop(stack, argument)))
        case "BUILD_SET":
            return ast.Set(_pop(stack, argument))
        case "BUILD_MAP":
            pairs = _pop(stack, 2 * argument)
            return ast.Dict(pairs[::2], pairs[1::2])
        case "BUILD_CONST_KEY_MAP":
            return ast.Dict(_items(stack.pop()), _pop(stack, argument))
        case "LIST_EXTEND" | "SET_UPDATE" | "LIST_APPEND" if argument == 1:
            return _extended(step, *_pop(stack, 2))
        case "LIST_TO_TUPLE":
            return ast.Tuple(stack.pop().elts, load)
        case "FORMAT_VALUE":
            spec = stack.pop() if argument & 4 else None
            spec = ast.JoinedStr([spec]) if isinstance(spec, ast.Constant) else spec
            return ast.JoinedStr([ast.FormattedValue(stack.pop(), (-1, *b"sra")[argument & 3], spec)])
        case "BUILD_STRING":
            return ast.JoinedStr([part for x in _pop(stack, argument) for part in getattr(x, "values", [x])])
        case "KW_NAMES":
            return _Part("keywords", *argument)
        case "CALL" | "CALL_KW":
            return _call(step, stack)
        case "CALL_FUNCTION_EX" if not argument:
            callee, given = _pop(stack, 2)
            return ast.Call(callee, given.elts if isinstance(given, ast.Tuple) else [ast.Starred(given, load)], [])
        case "MAKE_FUNCTION":
            return _made_function(step, stack)
        case "GET_ITER":
            return _Part("iterator", stack.pop())
        case "LOAD_ASSERTION_ERROR":
            return _Part("assertion", None)
        case "YIELD_VALUE":
            return ast.Yield(stack.pop())
        case "RETURN_GENERATOR":
            return _ITERATOR
    if op in _UNARY:
        return ast.UnaryOp(_UNARY[op](), stack.pop())
    return _DISPLAYS[op](_pop(stack, argument), load) if op in _DISPLAYS else None


class _Decoder:
    def __init__(self) -> None:
        self._nodes: dict[Step, Node] = {}
        self._pending: list[tuple[Step, Node]] = []
        self._steps = 0

    def graph(self, first: Step) -> Node:
        start = self._node_at(first)
        while self._pending:
            self._decode(*self._pending.pop())
        return start

    def _node_at(self, step: Step) -> Node:
        while step.op == "POP_TOP":  # of the iterator of a loop that is left
            step = step.next
        if step not in self._nodes:
            self._nodes[step] = Node(step.order)
            self._pending.append((step, self._nodes[step]))
        return self._nodes[step]

    def _choice(self, test: Step, stack: list[Any], meeting: Step) -> Any:
        """The value of a conditional expression, or of `and` or `or`."""
        condition = stack[-1]
        is_kept = len(stack) > 1 and stack[-2] is condition
        below = stack[: -1 - is_kept]
        values = []
        for way in (test.next, test.other):
            drops = is_kept and way.op == "POP_TOP" and way is not meeting
            own = list(below if drops else stack[:-1])
            if self._run(way.next if drops else way, own, meeting) is not meeting or own[:-1] != below or not own:
                raise _IsStatement
            values.append(own[-1])
        if is_kept and condition in values:
            is_or = values[0] is condition
            return [*below, ast.BoolOp(ast.Or() if is_or else ast.And(), [condition, values[is_or]])]
        return [*below, ast.IfExp(condition, *values)]

    def _run(self, step: Step, stack: list[Any], stop: Step | None = None) -> Step:
        """Goes on for as long as the steps only compute, and returns the first that does not."""
        while step is not stop:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise Undecodable("its expressions are too tangled")
            following = step.next
            if _chains(step):
                following = _chains(step)
                stack.append(_Part("chain", _comparison(step.next.next, *_pop(stack, 2))))
            elif step.op == "COPY" and step.argument == 1 and following.op in ("STORE_FAST", "STORE_DEREF"):
                stack[-1] = _placed(ast.NamedExpr(ast.Name(following.argument, ast.Store()), stack[-1]), step)
                following = following.next
            elif step.op == "COPY":
                stack.append(stack[-step.argument])
            elif step.op == "SWAP":
                stack[:0] = [_ITERATOR] * (step.argument - len(stack))
                stack[-1], stack[-step.argument] = stack[-step.argument], stack[-1]
            elif step.op == "POP_TOP" and stack[-1:] in ([], [_ITERATOR]):
                del stack[-1:]
            elif step.op == "TEST" and (meeting := _meeting(step)):
                try:
                    stack[:], following = self._choice(step, stack, meeting), meeting
                except _IsStatement:
                    return step
                _placed(stack[-1], step).made = step.order
            elif (value := _computed(step, stack)) is not None:
                stack.append(_placed(value, step))
                value.made = step.order
            else:
                break
            step = following
        return step

    def _target(self, step: Step, stack: list[Any]) -> tuple[Any, Step]:
        """What the value on top of the stack is assigned to, and the next step. The value is left there."""
        depth, store = len(stack), ast.Store()
        operands = stack[:]
        step = step if step.op.startswith(("STORE", "UNPACK")) else self._run(step, operands)
        if step.op.startswith("UNPACK"):
            before, after = (step.argument, -1) if step.op == "UNPACK_SEQUENCE" else divmod(step.argument, 256)[::-1]
            targets, step = [], step.next
            for k in range(before + after + 1):
                target, step = self._target(step, [_Part("item")])
                targets.append(ast.Starred(target, store) if k == before else target)
            return ast.Tuple(targets, store), step
        count = {"STORE_SUBSCR": 2, "STORE_ATTR": 1}.get(step.op, 0)
        if len(operands) == depth:
            del stack[depth - count :]
        if step.op == "STORE_SUBSCR":
            return _placed(ast.Subscript(*operands[-2:], ctx=store), step), step.next  # type: ignore[misc]
        if step.op == "STORE_ATTR":
            return _placed(ast.Attribute(operands[-1], step.argument, store), step), step.next
        if step.op.removeprefix("STORE_") not in _NAMES:
            raise Undecodable(f"it has the instruction {step.op}")
        return _placed(ast.Name(step.argument, store), step), step.next

    def _assignment(self, step: Step, stack: list[Any]) -> tuple[ast.stmt, Step]:
        """Several values on the stack are those of `a, b = b, a`; one that is there twice has two targets."""
        pairs = []
        while stack:
            target, step = self._target(step, stack)
            pairs.append((target, stack.pop()))
        target, value = pairs[0]
        if _is(value, "update"):
            return ast.AugAssign(target, *value.parts), step
        if _is(value, "def"):
            return value.parts[0], step
        if all(other is value for _, other in pairs):
            return ast.Assign([target for target, _ in pairs], value), step
        targets, values = zip(*sorted(pairs, key=lambda pair: getattr(pair[1], "made", 0)), strict=True)
        return ast.Assign([ast.Tuple(list(targets), ast.Store())], ast.Tuple(list(values), ast.Load())), step

    def _decode(self, start: Step, node: Node) -> None:
        stack: list[Any] = []
        step = self._run(start, stack)
        op, ways = step.op, [step.next]
        syntax: Any
        if op == "TEST":
            syntax, ways = stack.pop(), [step.next, step.other]
        elif op == "FOR_ITER":
            source = stack.pop()
            target, body = self._target(step.next, [_Part("item")])
            syntax, ways = (
                ast.For(target, source.parts[0] if _is(source, "iterator") else source, [], []),
                [body, step.other],
            )
            self._nodes.setdefault(step, node)
        elif op == "RETURN_VALUE":
            syntax, ways = ast.Return(stack.pop() if stack else None), []
        elif op == "RAISE_VARARGS" and step.argument == 1:
            error = stack.pop()
            syntax, ways = (
                ast.Assert(ast.Constant(False), error.parts[0]) if _is(error, "assertion") else ast.Raise(error),
                [],
            )
        elif op in ("POP_TOP", "LIST_APPEND", "SET_ADD", "MAP_ADD"):
            syntax = ast.Expr(stack.pop() if op == "POP_TOP" else _Part("element", *_pop(stack, 1 + (op == "MAP_ADD"))))
        elif op in ("DELETE_FAST", "DELETE_SUBSCR"):
            doomed = ast.Subscript(*_pop(stack, 2), ctx=ast.Del()) if stack else ast.Name(step.argument, ast.Del())  # type: ignore[misc]
            syntax = ast.Delete([doomed])
        elif op.startswith(("STORE", "UNPACK")):
            syntax, ways[0] = self._assignment(step, stack)
        else:
            raise Undecodable(f"it has the instruction {op}")
        node.syntax, node.ways = _placed(syntax, start), [self._node_at(way) for way in ways]


def _arguments(code: types.CodeType) -> ast.arguments:
    names = [ast.arg(name) for name in code.co_varnames]
    count, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    rest = iter(names[named:])
    star, stars = (
        next(rest) if code.co_flags & flag else None for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS)
    )
    only = code.co_posonlyargcount
    return ast.arguments(names[:only], names[only:count], star, names[count:named], [None] * (named - count), stars, [])


def function_of(code: types.CodeType) -> ast.FunctionDef:
    body = nested(_Decoder().graph(graph_of(code)))
    stored = (
        node.id
        for statement in body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    if outer := sorted(set(stored) & set(code.co_freevars)):
        body.insert(0, ast.Nonlocal(outer))
    function = ast.FunctionDef(name=code.co_name, args=_arguments(code), body=body, decorator_list=[])
    function.lineno = function.end_lineno = code.co_firstlineno
    function.col_offset = function.end_col_offset = 0
    return function
