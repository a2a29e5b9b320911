"""Keeping and finding notes."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import asdict, replace

from proofcrew.model.errors import CrewError
from proofcrew.model.notes import NOTE_KINDS, USER, Note
from proofcrew.store.database import rows
from proofcrew.store.terms import is_cjk, telling, terms

ALIKE = 0.6  # the share of their terms that two notes have in common if one repeats the other
MOST_TERMS = 200  # of one query
COMMON = 2000  # a term in this many notes says little, and ranking all its notes would be slow
_ARE_NOTES = f"kind IN {NOTE_KINDS}"
# Any request could hold these, so they do not make a note relevant to it.
_GENERIC = "add adds make fix use new change update code file files test tests check checks fail fails task work py src"


def _phrase(term: str) -> str:
    """Terms hold only word characters, so inside quotes a query is never syntax."""
    return f'"{term}"*' if len(term) == 1 and is_cjk(term) else f'"{term}"'


class Notes:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def _select(self, rest: str, *values: object) -> list[Note]:
        return rows(self.database.execute(f"SELECT notes.* FROM notes {rest}", values), Note)

    def _kin(self, note: Note) -> int:
        own = set(telling(note.text))
        for other in self.search(note.text, 3, notes_only=True) if note.kind in NOTE_KINDS else ():
            theirs = set(telling(other.text))
            if len(own & theirs) >= ALIKE * len(own | theirs):
                return other.kin
        return 0

    def add(self, note: Note, *, compare: bool = True) -> Note:
        """The caller holds a transaction."""
        note = replace(note, at=note.at or time.time(), kin=self._kin(note) if compare else 0)
        statement = """
            INSERT INTO notes (text, kind, source, about, run, at, file, kin)
            VALUES (:text, :kind, :source, :about, :run, :at, :file, :kin)
        """
        number = self.database.execute(statement, asdict(note)).lastrowid or 0
        note = replace(note, id=number, kin=note.kin or number)
        self.update(note)
        return note

    def update(self, note: Note) -> None:
        statement = "UPDATE notes SET text = :text, kind = :kind, source = :source, kin = :kin WHERE id = :id"
        self.database.execute(statement, asdict(note))
        words = (" ".join(terms(text)) for text in (note.text, note.about))
        self.database.execute("INSERT OR REPLACE INTO search (rowid, text, about) VALUES (?, ?, ?)", (note.id, *words))

    def remove(self, notes: Iterable[Note]) -> None:
        for note in notes:
            self.database.execute("DELETE FROM notes WHERE id = ?", (note.id,))
            self.database.execute("DELETE FROM search WHERE rowid = ?", (note.id,))

    def get(self, number: int) -> Note:
        if found := self._select("WHERE id = ?", number):
            return found[0]
        raise CrewError(f"there is no note {number}; `crew notes list` shows their numbers")

    def latest(self, kind: str | None = None, limit: int = -1) -> list[Note]:
        where = "kind = ?1" if kind else _ARE_NOTES
        return self._select(f"NOT INDEXED WHERE {where} ORDER BY id DESC LIMIT ?2", kind, limit)[::-1]

    def in_file(self, file: str) -> list[Note]:
        return self._select("WHERE file = ? AND file != '' ORDER BY id", file)

    def preferences(self, limit: int) -> list[Note]:
        return self._select("WHERE kind = 'preferences' AND source = ? ORDER BY id DESC LIMIT ?", USER, limit)

    def recurring(self, limit: int) -> list[tuple[Note, int]]:
        """The latest wording of each lesson that was learned more than once, and how often."""
        query = """
            SELECT max(id), count(DISTINCT iif(run = '', id, run)) AS times FROM notes
            WHERE kin IN (SELECT kin FROM notes WHERE kin != id) GROUP BY kin HAVING times > 1
            ORDER BY times DESC, max(id) DESC LIMIT ?
        """
        return [(self.get(number), times) for number, times in self.database.execute(query, (limit,)).fetchall()]

    def _holding(self, query: str) -> list[int]:
        statement = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
        return [row[0] for row in self.database.execute(statement, (query, COMMON))]

    def search(self, query: str, limit: int, *, notes_only: bool = False) -> list[Note]:
        """Best first, among the notes that hold a rare term of the query or, failing that, the latest that hold any."""
        phrases = [_phrase(term) for term in telling(query)[:MOST_TERMS]]
        if not phrases:
            return []
        held = [self._holding(phrase) for phrase in phrases]
        candidates = Counter(number for numbers in held if len(numbers) < COMMON for number in numbers)
        if len(candidates) < limit:
            candidates.update(self._holding(" AND ".join(phrases)) or [n for numbers in held for n in numbers])
        among = ",".join(str(number) for number, _ in candidates.most_common(COMMON))
        return self._select(
            f"JOIN search ON search.rowid = id WHERE search MATCH ? AND +search.rowid IN ({among})"
            f" AND {_ARE_NOTES if notes_only else 1} ORDER BY bm25(search, 1, 0.5), id DESC LIMIT ?",
            " OR ".join(phrases),
            limit,
        )

    def relevant(self, task: str, limit: int) -> list[Note]:
        """Notes that share two telling terms with a task, or its only one; of those that repeat each other, one."""
        wanted = [term for term in telling(task) if term not in _GENERIC.split() and not term.isdigit()][:MOST_TERMS]
        found = self.search(" ".join(wanted), 10 * limit, notes_only=True)
        query = f"SELECT rowid FROM search WHERE search MATCH ? AND rowid IN ({','.join(str(n.id) for n in found)})"
        shared = Counter(row[0] for term in wanted for row in self.database.execute(query, (_phrase(term),)))
        best: dict[int, Note] = {}
        for note in found:
            if shared[note.id] >= min(2, len(wanted)):
                best.setdefault(note.kin, note)
        return list(best.values())[:limit]
