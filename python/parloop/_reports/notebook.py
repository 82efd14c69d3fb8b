"""A report as HTML: the source, with a bar for each loop beside its first line.

Colours are translucent and text inherits its own, so that it suits a light or a dark notebook.
"""

from html import escape
from typing import TYPE_CHECKING

from .times import duration

if TYPE_CHECKING:
    from .._compiler.report import Loop

_COLOURS = {"cpu": "59,130,246", "serial": "249,115,22"}
_GPU_COLOUR = "34,197,94"
_ROW = "display:grid;grid-template-columns:3em 19em max-content;column-gap:.8em;min-width:max-content"


def _colour(loop: "Loop", opacity: float) -> str:
    return f"rgba({_COLOURS.get(loop.target, _GPU_COLOUR)},{opacity})"


def _bar(label: str, loop: "Loop", total: float | None) -> str:
    """Its length is the loop's share of the call. Without a time, only the label shows."""
    share = min((loop.seconds or 0) / total, 1) if total else 0
    fill = f"{_colour(loop, 0.55)} {share:.1%},rgba(128,128,128,.12) {share:.1%}"
    time = f" {duration(loop.seconds or 0)}, {share:.0%}" if total else ""
    return (
        f'<div title="{escape(loop.reason)}" style="background:linear-gradient(to right,{fill});padding:0 .4em;'
        f'border-left:3px solid {_colour(loop, 1)};margin-bottom:1px">{escape(f"{label} {loop.target}{time}")}</div>'
    )


def _source(source: dict[int, str], loops: dict[str, "Loop"], total: float | None) -> str:
    rows = []
    for line, text in source.items():
        bars = "".join(_bar(label, loop, total) for label, loop in loops.items() if loop.lines[:1] == (line,))
        shade = next((_colour(loop, 0.12) for loop in loops.values() if line in loop.lines), "none")
        rows.append(
            f'<div style="{_ROW}"><div style="text-align:right;opacity:.6">{line}</div><div>{bars}</div>'
            f'<div style="white-space:pre;background:{shade}">{escape(text)}</div></div>'
        )
    return f'<div style="font-family:monospace;line-height:1.45;overflow-x:auto;margin:.6em 0">{"".join(rows)}</div>'


def _hint(text: str) -> str:
    return f"<div><b>Hint:</b> {escape(text)}</div>"


def _details(label: str, loop: "Loop", notes: list[str]) -> str:
    return (
        f'<div style="border-left:3px solid {_colour(loop, 1)};padding-left:.6em;margin:.5em 0">'
        f"<div><b>{escape(f'{label} {loop.target}')}</b>: {escape(loop.reason)}</div>"
        f'<div style="opacity:.75">{escape("; ".join(notes))}</div>{"".join(map(_hint, loop.hints))}</div>'
    )


def html(
    summary: str,
    source: dict[int, str],
    loops: dict[str, "Loop"],
    details: dict[str, list[str]],
    notes: list[str],
    total: float | None,
) -> str:
    """`loops` and their `details` are by label."""
    parts = [f"<b>{escape(summary)}</b>", _source(source, loops, total)]
    parts += [_details(label, loop, details[label]) for label, loop in loops.items()]
    parts += [f"<div>{escape(note)}</div>" for note in notes]
    return f"<div>{''.join(parts)}</div>"
