"""Tracking codes, and how far each run was published."""

import sqlite3

import msgspec

from proofcrew.model.shipping import Publication
from proofcrew.store.record import Record, dumps

CODE_KINDS = ("PLAN", "PR")


def next_code(database: sqlite3.Connection, prefix: str, kind: str) -> str:
    """One statement, in the journal that all worktrees share, so no two callers get the same code."""
    statement = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value"
    return f"{prefix}-{kind}-{database.execute(statement, (kind,)).fetchall()[0][0]:06}"


def save_publication(record: Record, published: Publication) -> None:
    record.database.execute("INSERT OR REPLACE INTO publications VALUES (?, ?)", (record.id, dumps(published)))


def publication(record: Record) -> Publication | None:
    found = record.database.execute("SELECT publication FROM publications WHERE run = ?", (record.id,)).fetchone()
    return found and msgspec.json.decode(found[0], type=Publication)


def beside(record: Record, run: str) -> Record:
    """Another run of the same journal."""
    return Record(record.database, run, record.folder.with_name(run))


def fix_rounds(lead: Record) -> list[Record]:
    """The runs that `crew pr --watch` started for this one, in order."""
    query = "SELECT id FROM runs WHERE id GLOB ? ORDER BY number"
    return [beside(lead, row["id"]) for row in lead.database.execute(query, (round_id(lead.id, "*"),))]


def round_id(lead: str, number: object) -> str:
    return f"fix{number}.{lead}"  # no other id has a dot
