"""A note: something learned, kept for later runs."""

from typing import Literal, get_args

from msgspec import Struct

NoteKind = Literal["learnings", "decisions", "issues", "preferences"]
NOTE_KINDS: tuple[NoteKind, ...] = get_args(NoteKind)
USER = "user"  # as a source; any other is a role, or the gate
LONGEST_NOTE = 20_000  # characters


class Jotting(Struct, frozen=True):
    """A note as an agent gives it."""

    text: str
    kind: NoteKind = "learnings"


class Note(Struct, frozen=True):
    text: str
    kind: str = "learnings"  # a NoteKind; or `plan` or `hand-off`, which are only for searching
    source: str = USER
    about: str = ""  # the task that it came from, which helps to find it
    run: str = ""
    at: float = 0
    id: int = 0
    file: str = ""  # if it lives in one of the project's shared files
    kin: int = 0  # the first note that said much the same
