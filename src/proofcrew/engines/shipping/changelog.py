"""A release's entry in the changelog."""

import re

from proofcrew.model.commit_style import CONVENTIONAL, type_of
from proofcrew.model.text import printable

_ORDER = ("Breaking", "Added", "Changed", "Fixed")
_UNRELEASED = re.compile(r"^## \[?unreleased\]?[^\n]*\n?(?P<text>.*?)(?=^## |^\[[^]\n]+\]: |\Z)", re.I | re.M | re.S)


def _placed(subject: str) -> tuple[str, str]:
    stated = CONVENTIONAL.match(subject)
    if stated and stated["breaking"]:
        return "Breaking", stated["text"]
    kind = type_of(subject, "" if re.match(r"(?i)(add|fix)\b", subject) else "chore")
    return {"feat": "Added", "fix": "Fixed"}.get(kind, "Changed"), stated["text"] if stated else subject


def notes(old: str, subjects: list[str]) -> str:
    """What the changelog has under "Unreleased" if someone wrote that; otherwise the commits, by kind."""
    if (unreleased := _UNRELEASED.search(old)) and re.search(r"^[^#\s]", unreleased["text"], re.MULTILINE):
        return unreleased["text"].strip()
    placed = [_placed(printable(subject)) for subject in dict.fromkeys(subjects)]
    sections = {name: [f"- {text}" for kind, text in placed if kind == name] for name in _ORDER}
    return "\n\n".join(f"### {name}\n\n" + "\n".join(lines) for name, lines in sections.items() if lines)


def with_entry(old: str, version: str, day: str, text: str) -> str:
    """Above the newest release. An "Unreleased" heading stays, with nothing under it."""
    named = f"[{version}]" if re.search(r"^## \[\d", old, re.MULTILINE) else version
    if unreleased := _UNRELEASED.search(old):
        start, end = unreleased.span("text")
    else:
        newest = re.search(r"^(## |# \[?v?\d)", old, re.MULTILINE)
        start = end = newest.start() if newest else len(old)
    before = old[:start].rstrip() if old.strip() else "# Changelog"
    return "\n\n".join(filter(None, [before, f"## {named} - {day}", text, old[end:].rstrip()])) + "\n"
