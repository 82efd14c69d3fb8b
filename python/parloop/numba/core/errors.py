"""For type checkers only: see __init__.py."""

from ..errors import *  # noqa: F403
