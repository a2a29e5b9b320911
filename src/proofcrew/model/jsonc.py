"""JSON with the comments and trailing commas that coding CLIs allow. Both are blanked, so that nothing else moves."""

import re

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'


def _blanked(text: str, pattern: str) -> str:
    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[0]) if found["extra"] else found[0]

    # A string or comment that is never closed is matched to its end, or each one would be searched again.
    return re.sub(rf"{_STRING}|(?P<extra>{pattern})|/\*.*", blank, text, flags=re.S)


def uncommented(text: str) -> str:
    return _blanked(text, r"//[^\n]*|/\*.*?\*/")


def plain(text: str) -> str:
    return _blanked(uncommented(text), r",(?=\s*[\]}])")
