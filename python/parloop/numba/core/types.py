"""For type checkers only: see __init__.py."""

from ..types import *  # noqa: F403
