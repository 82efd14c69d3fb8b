"""For type checkers only: see __init__.py."""

from ..config import *  # noqa: F403
