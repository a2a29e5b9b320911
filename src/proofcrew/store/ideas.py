"""Ideas, and the stages that each has been through."""

import sqlite3
import time

from msgspec import Struct

from proofcrew.model.errors import CrewError
from proofcrew.store.database import rows

STAGES = ("spark", "validate", "elaborate", "decide", "project", "archive")
STALE_DAYS = 14
_OPEN = f"stage IN {STAGES[:4]}"


class Idea(Struct, frozen=True):
    id: int
    text: str
    stage: str
    updated: float


class Move(Struct, frozen=True):
    at: float
    stage: str
    why: str


class Ideas:
    """The caller of a method that writes holds a transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def add(self, text: str, why: str = "") -> Idea:
        number = self.database.execute("INSERT INTO ideas (text, stage, updated) VALUES (?, '', 0)", (text,)).lastrowid
        return self.move(number or 0, STAGES[0], why)

    def move(self, number: int, stage: str, why: str = "") -> Idea:
        self.get(number)
        self.database.execute("UPDATE ideas SET stage = ?, updated = ? WHERE id = ?", (stage, time.time(), number))
        self.database.execute("INSERT INTO idea_moves VALUES (?, ?, ?, ?)", (number, time.time(), stage, why))
        return self.get(number)

    def get(self, number: int) -> Idea:
        if found := rows(self.database.execute("SELECT * FROM ideas WHERE id = ?", (number,)), Idea):
            return found[0]
        raise CrewError(f"there is no idea {number}; `crew idea list --all` shows their numbers")

    def listed(self, *, closed_too: bool = False) -> list[Idea]:
        return rows(self.database.execute(f"SELECT * FROM ideas WHERE {closed_too or _OPEN} ORDER BY id"), Idea)

    def history(self, number: int) -> list[Move]:
        return rows(self.database.execute("SELECT * FROM idea_moves WHERE idea = ? ORDER BY rowid", (number,)), Move)

    def stale(self) -> int:
        query = f"SELECT count(*) FROM ideas WHERE {_OPEN} AND updated < ?"
        return self.database.execute(query, (time.time() - STALE_DAYS * 86400,)).fetchone()[0]
