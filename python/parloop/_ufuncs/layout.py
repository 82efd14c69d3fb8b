"""Layouts such as "(m,n),(n)->(m)", and the `axis`, `axes` and `keepdims` that say where core dimensions lie."""

import operator
import re
from typing import Any, NamedTuple

from numpy.exceptions import AxisError
from numpy.lib.array_utils import normalize_axis_index

from .._errors import UnsupportedError
from .._stored import stored

Axes = tuple[int, ...]


@stored
class Layout(NamedTuple):
    text: str
    input_count: int
    dims: tuple[Axes, ...]  # each operand's core dimensions, as positions in `sizes`
    sizes: tuple[int | None, ...]  # None unless the layout fixes it

    def label(self, k: int) -> str:
        return f"Input operand {k}" if k < self.input_count else f"Output operand {k - self.input_count}"


def _operands(side: str, layout: str) -> list[list[str]]:
    if not re.fullmatch(r"\s*(\([^()]*\)\s*(,\s*\([^()]*\)\s*)*)?", side):
        raise ValueError(f"the layout {layout!r} must list operands in parentheses, as in '(m,n),(n)->(m)'")
    groups = re.findall(r"\(([^()]*)\)", side)
    operands = [
        [name.strip() for name in group.removesuffix(",").split(",")] if group.strip() else [] for group in groups
    ]
    for group, names in zip(groups, operands, strict=True):
        for name in names:
            if name.endswith("?"):
                raise UnsupportedError(
                    f"the layout {layout!r} has the optional dimension {name}: a kernel has one rank"
                )
            if not (name.isidentifier() or re.fullmatch(r"[1-9][0-9]{0,17}", name)):
                raise ValueError(f"in the layout {layout!r}, the operand ({group}) needs names or positive sizes")
    return operands


def parse_layout(layout: object) -> Layout:
    if not isinstance(layout, str):
        raise TypeError(f"a layout is a string such as '(n)->(n)', not {layout!r}")
    left, _, right = layout.partition("->")
    inputs, outputs = _operands(left, layout), _operands(right, layout)
    if not inputs:
        raise ValueError(f"the layout {layout!r} has no inputs")
    names = list(dict.fromkeys(name for operand in inputs + outputs for name in operand))
    sides = (",".join(f"({','.join(operand)})" for operand in side) for side in (inputs, outputs) if side)
    dims = tuple(tuple(map(names.index, operand)) for operand in inputs + outputs)
    return Layout("->".join(sides), len(inputs), dims, tuple(int(name) if name.isdigit() else None for name in names))


def _listed_axes(name: str, layout: Layout, counts: list[int], axes: Any) -> list[Axes]:
    if not isinstance(axes, list):
        raise TypeError("axes should be a list.")
    if len(axes) == layout.input_count and not any(layout.dims[layout.input_count :]):
        axes = axes + [tuple(range(-count, 0)) for count in counts[layout.input_count :]]
    if len(axes) != len(counts):
        raise ValueError(
            "axes should be a list with an entry for all inputs and outputs; "
            "entries for outputs can only be omitted if none of them has core axes."
        )
    listed = [tuple(map(operator.index, item if isinstance(item, tuple) else (item,))) for item in axes]
    for k, (item, count) in enumerate(zip(listed, counts, strict=True)):
        if len(item) != count:
            raise AxisError(f"{name}: operand {k} has {count} core dimensions, but {len(item)} are specified by axes")
    return listed


def core_axes(name: str, layout: Layout, keywords: dict[str, Any]) -> list[Axes]:
    """Where each operand's core dimensions lie. With `keepdims`, outputs have as many as the inputs."""
    counts = [len(dims) for dims in layout.dims]
    if "axis" in keywords and "axes" in keywords:
        raise TypeError("cannot specify both 'axis' and 'axes'")
    if "keepdims" in keywords:
        if not isinstance(keywords["keepdims"], bool):
            raise TypeError("'keepdims' must be a boolean")
        if len(set(counts[: layout.input_count])) > 1 or any(counts[layout.input_count :]):
            raise TypeError(
                f"{name} does not support keepdims: with the signature {layout.text}, its inputs differ in their "
                "number of core dimensions or an output has some"
            )
        counts = [counts[0]] * len(counts) if keywords["keepdims"] else counts
    if "axes" in keywords:
        return _listed_axes(name, layout, counts, keywords["axes"])
    if "axis" not in keywords:
        return [tuple(range(-count, 0)) for count in counts]
    if len(layout.sizes) != 1 or max(counts) > 1:
        raise TypeError(f"{name}: axis can only be used with a single shared core dimension, not with {layout.text}")
    return [(operator.index(keywords["axis"]),) * count for count in counts]


def core_last(axes: Axes, ndim: int) -> Axes:
    """The order of an array's axes that puts these at the end."""
    core = tuple(normalize_axis_index(axis, ndim) for axis in axes)
    if len(set(core)) != len(core):
        raise ValueError(f"the item {axes} of axes has a repeated value")
    return tuple(axis for axis in range(ndim) if axis not in core) + core
