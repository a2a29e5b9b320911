"""oh-my-openclaw's categories and notepads."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from proofcrew.config.files import read_text
from proofcrew.gate import secrets
from proofcrew.hosts.moving.found import Found, JsonFile, Left, Scene, Setting
from proofcrew.model.notes import LONGEST_NOTE, NOTE_KINDS, USER, Note
from proofcrew.model.settings import Category
from proofcrew.process.keys import redacted

_CATEGORY = re.compile(rb'"(quick|deep|ultrabrain|visual-engineering)"\s*:', re.IGNORECASE)
# What its installer puts in a new notepad: a title, one sentence, and a pattern for entries.
_TEMPLATE = re.compile(r"\A\s*# .*\n+\w.*\n+## Format\n+- \*\*\[DATE\].*")
_OPENING = re.compile(r"(#{1,6}|[-*]) +")
_STAMP = re.compile(r"[*\[]*(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:\d\d)?)?)[*\]]*[ :|·—-]*")


def has_categories(path: Path) -> bool:
    """Plenty of projects have a `config/categories.json` that is their own."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_CATEGORY.search(file.read(100_000)))


def read_categories(path: Path, scene: Scene) -> Iterator[Found]:
    """The models are named as OpenClaw knows them, so they stay on OpenClaw."""
    file = JsonFile(path)
    top = ("categories",) if file.names("categories") else ()
    for name in file.names(*top):
        if name.lower() not in get_args(Category):
            continue
        keys = (*top, name)
        file.text(*keys, "description")
        models = [file.text(*keys) or file.text(*keys, "model"), *(file.texts(*keys, "alternatives") or ())]
        if routes := [{"backend": "openclaw", "model": model} for model in models if model]:
            yield Setting(".".join(keys), ("categories",), {name.lower(): routes}, not path.is_relative_to(scene.root))
    yield from file.rest()


def _entries(text: str) -> list[str]:
    """An entry opens with a heading or a bullet. Bullets with no date belong to the heading above them."""
    entries: list[list[str]] = [[]]
    fenced = headed = False
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    for line in _TEMPLATE.sub("", text).split("\n"):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if fenced or not (opening := _OPENING.match(line)):
            entries[-1].append(line)
            continue
        mark, said = opening[1], line[opening.end() :]
        dated = bool(_STAMP.match(said))
        if mark == "#" and not dated:  # the file's title
            entries.append([])
            headed = False
        elif dated or mark == "##" or not headed:
            entries.append([said])
            headed = mark.startswith("#")
        else:
            entries[-1].append(line)
    return [entry for lines in entries if (entry := "\n".join(lines).strip())]


def _note(entry: str, kind: str, saved_at: float) -> Note:
    source = USER if kind == "preferences" else "notepad"
    stamp = _STAMP.match(entry)
    try:
        when = datetime.fromisoformat(stamp[1] if stamp else "")
    except ValueError:
        return Note(entry, kind, source, at=saved_at)
    at = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    return Note(_STAMP.sub("", entry, count=1).strip(), kind, source, at=at)


def _with_keys(notes: list[Note]) -> set[int]:
    lines = [("note.md", number, line) for number, note in enumerate(notes) for line in note.text.split("\n")]
    hits = secrets.scan([line for line in lines if secrets.may_hold_one(line[2])])
    return {hit.line for hit in hits} | {n for n, note in enumerate(notes) if redacted(note.text) != note.text}


def read_notepad(path: Path, scene: Scene) -> Iterator[Found]:
    if (kind := path.stem.lower()) not in NOTE_KINDS:
        yield Left("this notepad", f"crew's notes are {', '.join(NOTE_KINDS)}; move its entries to one of those")
        return
    saved_at = path.stat().st_mtime
    notes = [note for entry in _entries(read_text(path)) if (note := _note(entry, kind, saved_at)).text]
    with_keys = _with_keys(notes)
    for number, note in enumerate(notes):
        if number in with_keys:
            yield Left(f"entry {number + 1}", "it seems to hold a key; take that out, and import again")
        elif len(note.text) > LONGEST_NOTE:
            yield Left(f"entry {number + 1}", f"it is longer than {LONGEST_NOTE:,} characters; split it")
        else:
            yield note
