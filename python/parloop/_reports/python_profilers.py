"""Lets cProfile and its like show a compiled function by name.

They see only calls of functions, and a compiled one is another kind of object. So while one of them is at work, the
extension makes each call through an *entry*: a Python function with the compiled one's name, file and line.
"""

import functools
import sys
import types
from typing import Any

from .. import _engine
from .._errors import without_columns

# A profiler would see a call of the builtin method, and give it the time. It does not see a call of a partial.
_run = functools.partial(_engine.Dispatcher._call_bound)


def _entry(dispatcher: Any, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
    return _run(dispatcher, dispatcher._bind(args, keywords))


def entry_for(function: types.FunctionType) -> types.FunctionType:
    code = function.__code__
    named = _entry.__code__.replace(co_name=code.co_name, co_qualname=code.co_qualname, co_filename=code.co_filename)
    return types.FunctionType(without_columns(named, code.co_firstlineno), globals())


_engine.add_profiler_question(sys.getprofile)
if sys.version_info >= (3, 12):  # cProfile then uses sys.monitoring
    _engine.add_profiler_question(sys.monitoring.get_tool, sys.monitoring.PROFILER_ID)
