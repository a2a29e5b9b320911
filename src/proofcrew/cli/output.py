"""Writing to the terminal. Whatever agents or files said stays text."""

import contextlib
import os
import sys
import unicodedata
from collections.abc import Sequence

import click
import msgspec

from proofcrew.model.text import printable

COLOURS = {
    **dict.fromkeys(("verified", "answered", "done", "passed"), "green"),
    **dict.fromkeys(("failed", "error", "critical", "fail"), "red"),
    **dict.fromkeys(("waiting", "unchecked", "interrupted", "cancelled", "warning", "ask"), "yellow"),
    **dict.fromkeys(("running", "checking", "merging"), "cyan"),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
run_argument = click.argument("name", metavar="[RUN]", required=False)


def styled(text: str, like: str = "", *, bold: bool = False, dim: bool = False) -> str:
    """In the colour of the status or level `like`."""
    text = printable(text)
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=COLOURS.get(like), bold=bold or None, dim=dim or None)


def say(text: str, like: str = "") -> None:
    """Progress. A reader that has gone away must not stop a run."""
    with contextlib.suppress(OSError):
        click.echo(styled(text, like), err=True)


def print_json(document: object) -> None:
    import json

    click.echo(json.dumps(msgspec.to_builtins(document), indent=2))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def money(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}" if 0 < cost < 0.01 else f"${cost:.2f}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Aligned columns. A cell that is a status gets its colour."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [*(max(map(_width, column)) for column in list(zip(*rows, strict=True))[:-1]), 0]

    def padded(cell: str, width: int) -> str:
        return styled(cell + " " * (width - _width(cell)), cell)

    return [indent + "  ".join(map(padded, row, widths)).rstrip() for row in rows]
