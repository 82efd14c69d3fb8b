"""Numba's names for exceptions and warnings."""

from .._errors import TypingError, UnsupportedError

NumbaError = NumbaTypeError = NumbaValueError = TypingError


class NumbaWarning(Warning):
    """Never issued: it and its subclasses are here for the filters that programs set."""


class NumbaPerformanceWarning(NumbaWarning):
    pass


class NumbaDeprecationWarning(NumbaWarning, DeprecationWarning):
    pass


class NumbaPendingDeprecationWarning(NumbaWarning, PendingDeprecationWarning):
    pass


class NumbaExperimentalFeatureWarning(NumbaWarning):
    pass


class NumbaTypeSafetyWarning(NumbaWarning):
    pass


__all__ = [
    "NumbaDeprecationWarning",
    "NumbaError",
    "NumbaExperimentalFeatureWarning",
    "NumbaPendingDeprecationWarning",
    "NumbaPerformanceWarning",
    "NumbaTypeError",
    "NumbaTypeSafetyWarning",
    "NumbaValueError",
    "NumbaWarning",
    "TypingError",
    "UnsupportedError",
]
