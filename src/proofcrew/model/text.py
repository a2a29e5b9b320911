"""Bounding and neutralising text that comes from agents and users."""

import re

_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b\][^\x07\x1b\n]{0,500}(\x07|\x1b\\)"  # OSC
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    """Without anything that a terminal would act on. Line feeds and tabs stay."""
    return _CONTROL.sub("", text)


def headline(text: str, limit: int = 72) -> str:
    """The first line that says something, cut to `limit` characters."""
    line = " ".join(printable(text.lstrip()[: limit * 4]).partition("\n")[0].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """About `limit` characters: the start, and more of the end, where tools put their verdict."""
    if len(text) <= limit:
        return text
    start = limit // 4
    return f"{text[:start]}\n[… {len(text) - limit} characters left out …]\n{text[start - limit :]}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
