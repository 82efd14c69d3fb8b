"""Turns a graph of statements and tests into nested loops and branches. Code that fits no nesting is repeated."""

import ast
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from .steps import Undecodable

_MOST_STATEMENTS = 20_000


class Node:
    """A statement, a test (an expression), or a `for` without its body. `ways` are as `next` and `other` of a Step."""

    def __init__(self, order: int) -> None:
        self.order = order
        self.syntax: Any = None
        self.ways: list[Node] = []

    @property
    def is_test(self) -> bool:
        return isinstance(self.syntax, ast.expr)


def _reach(starts: Iterable[Node], stops: Iterable[Node | None] = ()) -> set[Node]:
    """Includes the stops that it meets."""
    found, pending, ends = set(), list(starts), set(stops)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += () if node in ends else node.ways
    return found


def _negated(test: ast.expr) -> ast.expr:
    return ast.copy_location(ast.UnaryOp(ast.Not(), test), test)


def _join_tests(node: Node, entries: Counter[Node]) -> bool:
    """Makes one test of two, as `and` and `or` do."""
    for side, inner in enumerate(node.ways if node.is_test else ()):
        shared = node.ways[1 - side]
        if (
            inner.is_test
            and inner is not node
            and entries[inner] == 1
            and shared in inner.ways
            and inner.order > node.order
        ):
            agrees = inner.ways[1 - side] is shared
            second = inner.syntax if agrees else _negated(inner.syntax)
            node.syntax = ast.copy_location(
                ast.BoolOp(ast.Or() if side else ast.And(), [node.syntax, second]), node.syntax
            )
            node.ways = list(inner.ways if agrees else inner.ways[::-1])
            entries[shared] -= 1
            return True
    return False


def _simplify(first: Node) -> None:
    """Python repeats a while loop's test at its end. The copies are merged before tests are joined."""
    nodes = sorted(_reach([first]), key=lambda node: node.order)
    texts = {node: ast.dump(node.syntax) for node in nodes if node.is_test}
    while True:
        known: dict[object, Node] = {}
        same = {node: known.setdefault((text, *node.ways), node) for node, text in texts.items()}
        texts = {node: text for node, text in texts.items() if same[node] is node}
        if len(texts) == len(same):
            break
        for node in nodes:
            node.ways = [same.get(way, way) for way in node.ways]
    entries = Counter([first, *(way for node in _reach([first]) for way in node.ways)])
    for node in sorted(_reach([first]), key=lambda node: -node.order):
        while _join_tests(node, entries):
            pass


class _Place(NamedTuple):
    """Where control goes at the end of the present block, at `continue`, and at `break`."""

    end: Node | None = None
    head: Node | None = None
    after: Node | None = None


class _Nester:
    def __init__(self, first: Node) -> None:
        self._heads: set[Node] = set()
        self._count = 0
        path: set[object] = set()
        done, pending = set(), [(first, True)]
        while pending:  # a way back to a node on the path from the start makes that the head of a loop
            node, entering = pending.pop()
            if not entering:
                path.remove(node)
            elif node in path:
                self._heads.add(node)
            elif node not in done:
                path.add(node)
                done.add(node)
                pending += [(node, False), *((way, True) for way in node.ways)]

    @staticmethod
    def _earliest(nodes: set[Node], place: _Place) -> Node | None:
        return min(nodes, key=lambda node: (node in place, node is not place.end, node.order), default=None)

    def _branch(self, node: Node, place: _Place) -> tuple[list[ast.stmt], Node | None]:
        common = _reach(node.ways[:1], place) & _reach(node.ways[1:], place)
        join = self._earliest(common - ({place.head, place.after} - {place.end}), place)
        if join is None and (ending := [place.end not in _reach([way], place) for way in node.ways]) != [False] * 2:
            side = min((k for k in (0, 1) if ending[k]), key=lambda k: node.ways[k].order)
            body = self.block(node.ways[side], place._replace(end=None))
            return [ast.If(_negated(node.syntax) if side else node.syntax, body, [])], node.ways[1 - side]
        if join is None or (place.end not in (join, *place[1:]) and place.end in _reach(node.ways, (join, *place))):
            join = place.end
        body, orelse = (self.block(way, place._replace(end=join)) for way in node.ways)
        return [
            ast.If(node.syntax, body or [ast.Pass()], orelse)
            if body or not orelse
            else ast.If(_negated(node.syntax), orelse, [])
        ], join

    def _after_loop(self, head: Node, exits: set[Node], usual: Node | None, place: _Place) -> Node | None:
        """Where `break` leads. A way out that only returns or raises can stay inside the loop."""
        onward = _reach([usual], (*place, head)) if usual else set()
        reaches = [_reach([way], (*place, head)) for way in exits - {usual}]
        breaks = [reach for reach in reaches if reach & (onward | set(place))] or ([] if usual else reaches)
        common = set.intersection(*breaks) if breaks else set()
        return self._earliest(common & onward or common, place) or usual

    def _loop(self, head: Node, place: _Place) -> tuple[list[ast.stmt], Node | None]:
        reached = _reach(head.ways, (head, *place))
        inside = {head}
        while more := {node for node in reached - inside - set(place) if not inside.isdisjoint(node.ways)}:
            inside |= more
        is_for = isinstance(head.syntax, ast.For)
        side = 1 if is_for else next((k for k, way in enumerate(head.ways) if head.is_test and way not in inside), None)
        usual = None if side is None else head.ways[side]
        after = self._after_loop(head, {way for node in inside for way in node.ways} - inside, usual, place)
        if side is None:
            return [ast.While(ast.Constant(True), self.block(head, _Place(head, head, after), True), [])], after
        body = self.block(head.ways[1 - side], _Place(head, head, after)) or [ast.Pass()]
        orelse = self.block(usual, place._replace(end=after))
        if is_for:
            return [ast.For(head.syntax.target, head.syntax.iter, body, orelse)], after
        return [ast.While(head.syntax if side else _negated(head.syntax), body, orelse)], after

    def block(self, node: Node | None, place: _Place, is_entering: bool = False) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        while node is not None and (is_entering or node is not place.end):
            self._count += 1
            if self._count > _MOST_STATEMENTS:
                raise Undecodable("its branches are too tangled")
            if node in place[1:] and not is_entering:
                return [*statements, ast.Continue() if node is place.head else ast.Break()]
            if (node in self._heads or isinstance(node.syntax, ast.For)) and not is_entering:
                more, following = self._loop(node, place)
            elif node.is_test:
                more, following = self._branch(node, place)
            else:
                more, following = [node.syntax], next(iter(node.ways), None)
            statements += [ast.copy_location(statement, node.syntax) for statement in more]
            node, is_entering = following, False
        return statements


def nested(first: Node) -> list[ast.stmt]:
    _simplify(first)
    return _Nester(first).block(first, _Place())
