"""Conversions between type objects and dtypes."""

from .._typeof import as_dtype, from_dtype

__all__ = ["as_dtype", "from_dtype"]
