"""What a compiled program checks at each call. The extension does the checking, in watches.c.

A *watch* reads one place, such as a name in a module, and tests what it finds. For a function that computes
`x * RATE + TABLE[0]` they are:

    the function's __code__   SAME as the one that was compiled
    globals()["RATE"]         SAME as 1.0; or, once it has changed, of TYPE float
    globals()["TABLE"]        an ndarray with the SIZES (3,)

If one fails, the program does not fit the call. Some of the objects found are *inputs*: the call passes them after its
arguments, and their types must fit as those of arguments must. Here TABLE is one, and so is a RATE that has changed.
"""

import struct
from collections.abc import Sequence

# How to read from a holder: the holder itself; a dictionary's entry; an attribute of a function or a cell; any other
# attribute; an item of a tuple or a list; the result of calling the key with the holder.
ITSELF, ENTRY, FIELD, ATTRIBUTE, ITEM, RESULT = range(6)
# What must be found: the expected object, or one that compiled code cannot tell from it; one that is `==` to it;
# nothing; an object of the expected type; one of that type with the given length or shape.
SAME, EQUAL, ABSENT, TYPE, SIZES = range(5)

Row = tuple[int, int, int, int, object, object, object, bytes]


class Watch:
    """A place and its test. With a `parent`, the holder is whatever that watch found."""

    def __init__(self, access: int, holder: object, key: object, parent: "Watch | None" = None) -> None:
        self.access, self.holder, self.key, self.parent = access, holder, key, parent
        self.expect(ABSENT, None)

    def expect(self, test: int, expected: object, sizes: Sequence[int] = ()) -> None:
        self.test, self.expected, self.sizes = test, expected, sizes


def rows_of(watches: list[Watch], inputs: list[Watch]) -> tuple[Row, ...]:
    """The watches as the extension reads them. A parent must come before the watches that read from it.

    A call keeps what it finds in numbered slots: first the inputs, then the parents.
    """
    kept = dict.fromkeys([*inputs, *(watch.parent for watch in watches if watch.parent)])
    slots: dict[Watch | None, int] = {watch: k for k, watch in enumerate(kept)}

    def row(w: Watch) -> Row:
        sizes = struct.pack(f"{len(w.sizes)}n", *w.sizes)
        return (w.access, w.test, slots.get(w.parent, -1), slots.get(w, -1), w.holder, w.key, w.expected, sizes)

    return tuple(map(row, watches))
