"""The part of `numba.np` that programs use."""

from . import numpy_support

__all__ = ["numpy_support"]
