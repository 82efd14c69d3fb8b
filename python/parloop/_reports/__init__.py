"""Where the time goes: the times and hints of a report, its view in a notebook, and profiles."""

from collections.abc import Callable

# Each is told of a compilation: the function, the record of its program, and the times of the start and the end.
compile_listeners: list[Callable[..., None]] = []
