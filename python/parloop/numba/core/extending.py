"""For type checkers only: see __init__.py."""

from ..extending import *  # noqa: F403
