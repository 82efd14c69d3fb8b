"""`jitclass`, which leaves a class to the interpreter."""

from typing import Any

from .._errors import UnsupportedError
from . import _ledger


def jitclass(cls_or_spec: Any = None, spec: Any = None) -> Any:
    if not isinstance(cls_or_spec, type):
        return jitclass
    _ledger.entry_for(cls_or_spec, "jitclass").fall_back(
        UnsupportedError("classes are not compiled"), _ledger.INTERPRETER
    )
    return cls_or_spec
