"""The Python side of compiling a function.

`decorators` wraps a function in a `dispatcher.Dispatcher`. At a call with new argument types the engine compiles it,
asking `resolver` for syntax trees and globals. `hooks` converts what the extension cannot, `report` explains the
result, and `pickling` sends the function to another process.

A call must see the globals of that moment. `places` reads them, `values` makes each a constant or an input, and
`watches` says what every call checks. `choices` remembers what has changed, and `attempts` compiles again when a
choice does not work.
"""
