"""What crew puts in a file that it does not own, said as two pure functions on the file's text."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct


class Edit(Struct, frozen=True):
    """A missing file is an empty text. Both functions raise ValueError on a text that they cannot understand."""

    path: Path
    add: Callable[[str], str]  # brings crew's part up to date, in place
    remove: Callable[[str], str]  # takes crew's part out, whichever version wrote it


def markers(comment: str) -> tuple[str, str]:
    return comment.format("crew:start"), comment.format("crew:end")


def block_span(text: str, comment: str) -> tuple[int, int] | None:
    """From the start of the first marker to the end of the second. A marker counts only on a line of its own."""
    starts, ends = (list(re.finditer(rf"(?m)^{re.escape(mark)}(?=[ \t]*\r?$)", text)) for mark in markers(comment))
    if not starts and not ends:
        return None
    if len(starts) != 1 or len(ends) != 1 or starts[0].start() > ends[0].start():
        raise ValueError("it must have one line {} and then one line {}".format(*markers(comment)))
    return starts[0].start(), ends[0].end()


def block(path: Path, content: str | None, comment: str = "<!-- {} -->") -> Edit:
    """Lines between two markers, at the end of the file until the user moves them. None stands for no block."""

    def remove(text: str) -> str:
        if (span := block_span(text, comment)) is None:
            return text
        before, after = text[: span[0]], re.sub(r"\A[ \t]*\r?\n", "", text[span[1] :])
        return re.sub(r"(?<=\n)\r?\n\Z", "", before) + after

    def add(text: str) -> str:
        if content is None:
            return remove(text)
        newline = "\r\n" if "\r\n" in text else "\n"
        start, end = markers(comment)
        ours = f"{start}\n{content.strip()}\n{end}".replace("\n", newline)
        if span := block_span(text, comment):
            return text[: span[0]] + ours + text[span[1] :]
        gap = "" if not text else newline if text.endswith("\n") else newline * 2
        return text + gap + ours + newline

    return Edit(path, add, remove)


def _signed(content: str, comment: str) -> str:
    digest = hashlib.sha256(content.encode()).hexdigest()[:8]
    return content + comment.format(f"Written by `crew init`, and yours once you edit it. {digest}") + "\n"


def whole_file(path: Path, content: str | None, comment: str = "<!-- {} -->", *, force: bool = False) -> Edit:
    """A file that is crew's for as long as its last line matches the rest. Only `force` replaces any other."""

    def remove(text: str) -> str:
        lines = text.replace("\r\n", "\n").splitlines(keepends=True)
        return "" if "".join(lines) == _signed("".join(lines[:-1]), comment) else text

    def add(text: str) -> str:
        ours = "" if content is None else _signed(content, comment)
        return text if (remove(text) and not force) or text.replace("\r\n", "\n") == ours else ours

    return Edit(path, add, remove)
