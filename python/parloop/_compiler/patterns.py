"""Writes a `match` statement as a chain of `if`s."""

import ast

from .syntax import assign, call, library, name

# The tests that a value must pass, in order, and what each name then gets.
Match = tuple[list[ast.expr], dict[str, ast.expr]]


def _all(tests: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), [*tests, ast.Constant(True)]) if tests else ast.Constant(True)


def _parts(tests: list[ast.expr], parts: list[tuple[ast.pattern, ast.expr]]) -> Match:
    bindings: dict[str, ast.expr] = {}
    for more, bound in (_match(pattern, value) for pattern, value in parts):
        tests, bindings = tests + more, bindings | bound
    return tests, bindings


def _sequence(patterns: list[ast.pattern], value: ast.expr) -> Match:
    count = len(patterns)
    star = next((k for k, pattern in enumerate(patterns) if isinstance(pattern, ast.MatchStar)), count)
    parts: list[tuple[ast.pattern, ast.expr]] = []
    for k, pattern in enumerate(patterns):
        if isinstance(pattern, ast.MatchStar):
            rest = ast.Subscript(value, ast.Slice(ast.Constant(k), ast.Constant(k + 1 - count or None)))
            parts.append((ast.MatchAs(None, pattern.name), call(library("builtin_list"), rest)))
        else:
            parts.append((pattern, ast.Subscript(value, ast.Constant(k if k < star else k - count))))
    least, exact = ast.Constant(count - (star < count)), ast.Constant(star == count)
    return _parts([call(library("fits_sequence"), value, least, exact)], parts)


def _alternatives(patterns: list[ast.pattern], value: ast.expr) -> Match:
    matches = [_match(pattern, value) for pattern in patterns]
    bindings = matches[-1][1]
    for tests, own in reversed(matches[:-1]):
        bindings = {key: ast.IfExp(_all(tests), own[key], other) for key, other in bindings.items()}
    return [ast.BoolOp(ast.Or(), [_all(tests) for tests, _ in matches])], bindings


def _match(pattern: ast.pattern, value: ast.expr) -> Match:
    match pattern:
        case ast.MatchValue(wanted):
            return [ast.Compare(value, [ast.Eq()], [wanted])], {}
        case ast.MatchSingleton(constant):
            return [ast.Compare(value, [ast.Is()], [ast.Constant(constant)])], {}
        case ast.MatchAs(inner, variable):
            tests, bindings = _match(inner, value) if inner else ([], {})
            return tests, bindings | ({variable: value} if variable else {})
        case ast.MatchOr(patterns):
            return _alternatives(patterns, value)
        case ast.MatchSequence(patterns):
            return _sequence(patterns, value)
        case ast.MatchMapping(keys, patterns, None):
            tests = [call(library("builtin_isinstance"), value, ast.Constant(dict))]  # type: ignore[arg-type]
            tests += [ast.Compare(key, [ast.In()], [value]) for key in keys]
            return _parts(tests, [(p, ast.Subscript(value, key)) for p, key in zip(patterns, keys, strict=True)])
        case ast.MatchClass(kind, patterns, names, named):
            part = library("matched_part")
            parts: list[tuple[ast.pattern, ast.expr]] = [
                (p, call(part, value, kind, ast.Constant(k))) for k, p in enumerate(patterns)
            ]
            parts += [(p, ast.Attribute(value, attribute)) for p, attribute in zip(named, names, strict=True)]
            return _parts([call(library("builtin_isinstance"), value, kind)], parts)
    return [call(library("refuse"), ast.Constant("** in a pattern is not supported: name the keys"))], {}


def as_branches(node: ast.Match) -> list[ast.stmt]:
    subject = f"<match {node.lineno}>"
    rest: list[ast.stmt] = []
    for case in reversed(node.cases):
        tests, bindings = _match(case.pattern, name(subject))
        body: list[ast.stmt] = [assign(variable, value) for variable, value in bindings.items()]
        if case.guard:  # the names are bound even if it fails
            binders = [ast.NamedExpr(ast.Name(variable, ast.Store()), value) for variable, value in bindings.items()]
            tests, body = [*tests, ast.Tuple([*binders, ast.Constant(None)]), case.guard], []
        rest = [ast.copy_location(ast.If(_all(tests), body + case.body, rest), case.pattern)]
    return [ast.copy_location(assign(subject, node.subject), node), *rest]
