"""Which runs are out with Temporal's workers. While one is, its rows here are a copy that may lag."""

from pathlib import Path

from msgspec import Struct

from proofcrew.store.database import rows
from proofcrew.store.record import Record


class Loan(Struct, frozen=True):
    run: str
    id: str  # a run is lent anew each time that it is resumed
    checkout: str
    copied: int = 0  # batches of its ledger


def loan_of(record: Record) -> Loan | None:
    return next(iter(rows(record.database.execute("SELECT * FROM loans WHERE run = ?", (record.id,)), Loan)), None)


def save_loan(record: Record, loan: Loan) -> None:
    statement = "INSERT OR REPLACE INTO loans VALUES (?, ?, ?, ?)"
    record.database.execute(statement, (record.id, loan.id, loan.checkout, loan.copied))


def end_loan(record: Record) -> None:
    record.database.execute("DELETE FROM loans WHERE run = ?", (record.id,))


def caught_up_mark(record: Record) -> Path:
    """Made by the process that copies the run, once the journal is as fresh as it can make it."""
    return record.folder / "caught-up"
