"""Conversions between type objects and dtypes."""

from ... import _stored
from .._typeof import as_dtype, from_dtype

__all__ = ["as_dtype", "from_dtype"]
_stored.publish(__name__, ["as_dtype"])
