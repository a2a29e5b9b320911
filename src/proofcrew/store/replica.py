"""Copying one run's rows from journal to journal. Only values travel, never SQL, and only into that run."""

import sqlite3

from msgspec import Struct

from proofcrew.store.record import Record

# For each table that is copied, what an arriving row does to one that is there already.
_ON_CONFLICT = {
    "steps": "DO NOTHING",
    "calls": "DO UPDATE SET {columns} WHERE calls.ended IS NULL OR excluded.ended IS NOT NULL",
    "tasks": "DO UPDATE SET {columns}",
    "events": "DO NOTHING",
    "questions": "DO UPDATE SET question = coalesce(question, excluded.question),"
    " answer = coalesce(answer, excluded.answer)",
}
_OWN = ("run", "number")  # columns that each journal fills in for itself


class Row(Struct, frozen=True, array_like=True):
    table: str
    values: dict[str, str | int | float | None]


def _row(table: str, found: sqlite3.Row) -> Row:
    if table == "runs":
        return Row(table, {"stage": found["stage"], "updated": found["updated"]})
    return Row(table, {name: value for name, value in dict(found).items() if name not in _OWN})


def _select(record: Record, table: str, condition: str = "1") -> list[Row]:
    query = f"SELECT * FROM {table} WHERE {'id' if table == 'runs' else 'run'} = ? AND {condition} ORDER BY rowid"
    return [_row(table, found) for found in record.database.execute(query, (record.id,))]


def snapshot(record: Record) -> list[Row]:
    """All that another journal needs to go on with the run."""
    tables = ("runs", "steps", "calls", "tasks", "questions")
    troubles = _select(record, "events", "level NOT IN ('activity', 'info')")  # for the retrospective
    return [*(row for table in tables for row in _select(record, table)), *troubles]


def answers(record: Record) -> dict[str, Row]:
    return {str(row.values["key"]): row for row in _select(record, "questions", "answer IS NOT NULL")}


def track_changes(record: Record) -> None:
    """From now on `take_changes` gives what this connection writes."""
    record.database.execute("CREATE TEMP TABLE changed (name TEXT, row INTEGER)")
    for table in ("runs", *_ON_CONFLICT):
        for action in ("INSERT", "UPDATE"):
            record.database.execute(f"""
                CREATE TEMP TRIGGER {table}_{action} AFTER {action} ON {table}
                BEGIN INSERT INTO changed VALUES ('{table}', new.rowid); END
            """)


def take_changes(record: Record) -> list[Row]:
    tables = [found[0] for found in record.database.execute("SELECT DISTINCT name FROM changed")]
    changed = "rowid IN (SELECT row FROM changed WHERE name = '{}')"
    taken = [row for table in tables for row in _select(record, table, changed.format(table))]
    record.database.execute("DELETE FROM changed")
    return taken


def apply(record: Record, arrived: list[Row]) -> None:
    """Tables and columns that only a later release has are left out."""
    database = record.database
    for row in arrived:
        if row.table == "runs":
            statement = "UPDATE runs SET stage = :stage, updated = :updated WHERE id = :run"
        elif row.table in _ON_CONFLICT:
            known = (column["name"] for column in database.execute(f"PRAGMA table_info({row.table})"))
            names = [name for name in known if name in row.values and name not in _OWN]
            on_conflict = _ON_CONFLICT[row.table].format(columns=", ".join(f"{n} = excluded.{n}" for n in names))
            statement = f"""
                INSERT INTO {row.table} (run, {", ".join(names)}) VALUES (:run, :{", :".join(names)})
                ON CONFLICT {on_conflict}
            """
        else:
            continue
        database.execute(statement, row.values | {"run": record.id})
