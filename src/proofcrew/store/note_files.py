"""Notes as Markdown: a `# kind` heading, then `## time · source · #number` above each note, or plain bullets."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from proofcrew.model.notes import NOTE_KINDS, USER, Note

_HEADING = re.compile(r"^(##?) +(.*)$", re.MULTILINE)
_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d)?")


def when(note: Note) -> str:
    return f"{datetime.fromtimestamp(note.at, UTC):%Y-%m-%d %H:%M}"


def entry(note: Note, *, numbered: bool) -> str:
    text = re.sub(r"(?m)^(\\*#)", r"\\\1", note.text)  # a note's own text never becomes a heading
    return f"## {when(note)} · {note.source}{f' · #{note.id}' if numbered else ''}\n\n{text}\n"


def render(notes: Iterable[Note], kinds: Iterable[str] = NOTE_KINDS, *, numbered: bool) -> str:
    listed = list(notes)
    sections = ([f"# {kind}\n", *(entry(n, numbered=numbered) for n in listed if n.kind == kind)] for kind in kinds)
    return "\n".join(part for section in sections for part in section)


def _stamp(heading: str) -> float:
    try:
        found = _TIME.search(heading)
        return datetime.fromisoformat(found[0]).replace(tzinfo=UTC).timestamp() if found else 0
    except ValueError:
        return 0


def parse(text: str, kind: str = "learnings") -> list[Note]:
    notes: list[Note] = []
    parts = ["#", "", *_HEADING.split(text)]
    for level, heading, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        body = re.sub(r"(?m)^\\(\\*#)", r"\1", body).strip()
        if level == "#":
            kind = next((known for known in NOTE_KINDS if known == heading.strip().lower()), kind)
            notes += [Note(item.strip(), kind) for item in re.split(r"(?m)^[-*] +", body) if item.strip()]
            continue
        at, (_, source, number, *_) = _stamp(heading), [*map(str.strip, heading.split("·")), "", ""]
        if said := (body if at else f"{heading}\n{body}".strip()):  # a title of the writer's own is part of the note
            number = number.removeprefix("#")
            notes.append(
                Note(said, kind, (source if at else "") or USER, at=at, id=int(number) if number.isdecimal() else 0)
            )
    return notes
