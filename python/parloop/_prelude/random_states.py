"""np.random.RandomState. Its methods are the functions of random.py, drawing from a generator in a buffer."""

import ast
import copy
import functools
from typing import Any

import numpy as np

from .. import _engine
from .._compiler.definition import Definition
from .._compiler.source import Tree
from .._errors import UnsupportedError
from .._runtime import codes, generators
from . import random as functions
from .draws import GENERATOR_BYTES, NUMPY, START, reseed
from .intrinsics import (
    Static,
    Value,
    allocate,
    bound,
    draw_from,
    follows_numba,
    kind_of,
    new_cell,
    present,
    refuse,
    sample,
)
from .structs import Copy, Part, Struct, original_of

ATTACH = _engine.samplers.index("attach")
# The end of a pl_own_generator: see python/extension/random/random.h.
_OWN_STATE = np.dtype([("words", "u4", generators.WORDS), ("position", "i4"), ("has_gauss", "i4"), ("gauss", "f8")])


def _with_generator(tree: Tree) -> Tree:
    """`def f(x): ...` becomes `def f(generator, /, x): draw_from(generator); ...`."""
    assert isinstance(tree, ast.FunctionDef)
    tree = copy.deepcopy(tree)
    tree.args.posonlyargs.insert(0, ast.arg("<generator>"))
    tree.body.insert(
        0, ast.Expr(ast.Call(ast.Name("<draw_from>", ast.Load()), [ast.Name("<generator>", ast.Load())], []))
    )
    return ast.fix_missing_locations(tree)


@functools.cache
class _Method:
    def __init__(self, name: str) -> None:
        function = getattr(functions, f"random_{name}", None)
        if function is None or not hasattr(np.random.RandomState, name):
            raise UnsupportedError(f"RandomState.{name} is not supported: use np.random.{name}, or a Generator")
        self._parloop_definition = Definition(function, codes.LIBRARY, name=f"RandomState.{name}")
        self._parloop_definition.rewrite = _with_generator
        self._parloop_definition.names = {"<draw_from>": draw_from}

    def __call__(self) -> None:
        raise RuntimeError("this exists only in compiled code")


@Static
def _method(_: object, name: str) -> object:
    return _Method(name)


def _check_rules() -> None:
    if follows_numba():
        refuse("Numba's rules have no RandomState: use a Generator")


class LegacyGenerator(Struct):
    _title, python_class = "RandomState", np.random.RandomState
    identity: Value
    buffer: Value
    addresses: Value  # of one that was passed in: its table of functions, its words, and its waiting normal draw

    @classmethod
    def to_python(cls, identity: object, buffer: Any, _: object) -> object:
        if (original := original_of(identity)) is not None:
            return original
        made = np.random.RandomState(0)
        state: Any = ("MT19937", *buffer[-_OWN_STATE.itemsize :].view(_OWN_STATE)[0].item())
        made.set_state(state)
        return made

    @classmethod
    def from_python(cls, given: Any) -> Copy:
        place = generators.place_in(given._bit_generator, given)
        buffer = np.zeros(GENERATOR_BYTES, np.uint8)
        return Copy(cls, (Part(given, [0]), buffer, (place.bitgen, place.words, place.has_gauss)))

    def __prepare_fields__(self) -> None:
        sample(self.buffer, ATTACH, int, *self.addresses)

    def __is__(self, other: Value) -> Value:
        return self.identity is other.identity

    def seed(self, seed: Value = None) -> None:
        _check_rules()
        if self.addresses[0]:
            raise TypeError("can only re-seed a MT19937 BitGenerator")
        if seed is not None and kind_of(present(seed)) == "scalar":
            functions.forbid((seed < 0) | (seed > 0xFFFFFFFF), "Seed must be between 0 and 2**32 - 1")
        draw_from(self.buffer)
        reseed(NUMPY, seed)

    def __get_attribute__(self, name: Value) -> Value:
        _check_rules()
        return bound(_method(name), self.buffer)


def random_RandomState(seed: Value = None) -> Value:
    made = LegacyGenerator(new_cell(), allocate((GENERATOR_BYTES,), np.uint8, False), (0, 0, 0))
    sample(made.buffer, START, int, 0)
    made.seed(seed)
    return made
