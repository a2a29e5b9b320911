"""What a person does with notes: add, edit, share and promote them."""

import itertools
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from proofcrew.config.files import read_text
from proofcrew.git.repo import find_repo
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import LONGEST_NOTE, USER, Note
from proofcrew.steps.memory import SHARED, Memory, gist_digest, lessons_file
from proofcrew.store import note_files
from proofcrew.store.database import transaction
from proofcrew.store.journal import Journal
from proofcrew.store.notes import Notes

RULES_FILE = "CLAUDE.md"
_RULES_HEADING = "## Lessons learned"
_LOOKED_AT = 1000  # latest notes, when looking for lessons that other projects share


class Proposal(Struct, frozen=True):
    note: Note
    to: str  # `global` or `claude-md`
    why: str


def open_memory(folder: Path | None = None) -> Memory:
    repo = find_repo(folder)
    memory = Memory(repo, Journal(repo.state).database)
    memory.stores()
    return memory


def _checked(text: str) -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_NOTE:
        raise CrewError(f"a note has 1 to {LONGEST_NOTE:,} characters; say what was learned in a sentence or two")
    return text


def add(memory: Memory, note: Note) -> Note:
    with transaction(memory.notes.database):
        return memory.keep([replace(note, text=_checked(note.text))])[0]


def recall(memory: Memory, query: str, limit: int) -> list[Note]:
    """The project's results, with the user's global lessons dealt in among them."""
    own, *others = (store.search(query, limit) for store in memory.stores())
    lessons = [replace(note, file="global") for found in others for note in found]
    return [note for pair in itertools.zip_longest(own, lessons) for note in pair if note][:limit]


def change(store: Notes, before: list[Note], after: list[Note]) -> None:
    """Applies an edit of `before`. Notes that others added meanwhile are untouched."""
    if shared := next((note for note in before if note.file), None):
        raise CrewError(f"note {shared.id} lives in {shared.file}; change it there")
    old = {note.id: note for note in before}
    with transaction(store.database):
        for note in after:
            if (was := old.pop(note.id, None)) is None:
                store.add(replace(note, text=_checked(note.text)))
            elif (note.text, note.kind) != (was.text, was.kind):  # whoever rewrites a note vouches for it
                store.update(replace(was, text=_checked(note.text), kind=note.kind, source=USER))
        store.remove(old.values())


def edit(store: Notes, notes: list[Note], editor: Callable[[str], str | None]) -> None:
    edited = editor(note_files.render(notes, numbered=True))
    if edited and edited.strip():  # as in git, saving nothing means "never mind"
        change(store, notes, note_files.parse(edited.removeprefix("\ufeff")))


def _append(path: Path, heading: str, text: str) -> None:
    """At the end of the file, in its own line endings, under `heading` unless that is its last one already."""
    old = path.read_bytes() if path.exists() else b""
    headings = (
        [line for line in read_text(path).splitlines() if line.startswith(heading.split()[0] + " ")] if old else []
    )
    lead = "" if headings[-1:] == [heading] else ("\n" if old else "") + f"{heading}\n\n"
    added = ("" if not old or old.endswith(b"\n") else "\n") + lead + text
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in old else "\n") as file:
        file.write(added)


def share(memory: Memory, notes: list[Note]) -> None:
    """Moves notes into the project's files, for the team to commit."""
    own = [note for note in notes if not note.file]
    for kind in dict.fromkeys(note.kind for note in own):
        entries = "".join(f"{note_files.entry(note, numbered=False)}\n" for note in own if note.kind == kind)
        _append(memory.repo.root / SHARED / f"{kind}.md", f"# {kind}", entries)
    change(memory.notes, own, [])
    memory.stores()


def _rule(note: Note) -> str:
    return f"- {' '.join(note.text.split())}\n"


def proposals(memory: Memory) -> list[Proposal]:
    path = memory.repo.root / RULES_FILE
    rules = read_text(path) if path.exists() else ""
    found = [
        Proposal(note, "claude-md", f"it came up {times} times")
        for note, times in memory.notes.recurring(20)
        if _rule(note) not in rules
    ]
    if lessons_file().exists():
        lessons = memory.global_notes()
        query = "SELECT digest, count(*) FROM sightings GROUP BY digest HAVING count(*) > 1"
        shared: dict[str, int] = dict(map(tuple, lessons.database.execute(query)))
        for note in lessons.latest():
            shared.pop(gist_digest(note), None)
        for note in memory.notes.latest(limit=_LOOKED_AT) if shared else ():
            if projects := shared.pop(gist_digest(note), None):
                found.append(Proposal(note, "global", f"it came up in {projects} projects"))
    return found


def promote(memory: Memory, note: Note, to: str) -> None:
    if to == "global":
        change(memory.global_notes(), [], [Note(note.text, note.kind, note.source, at=note.at)])
    else:
        _append(memory.repo.root / RULES_FILE, _RULES_HEADING, _rule(note))
