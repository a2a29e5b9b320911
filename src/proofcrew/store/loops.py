"""Loops, their iterations, and the findings that they have acted on."""

import sqlite3
import time
from typing import Any, Literal

import msgspec
from msgspec import Struct

from proofcrew.model.errors import CrewError, unknown
from proofcrew.store.database import rows, transaction
from proofcrew.store.record import dumps

State = Literal["active", "paused", "finished", "failed", "cancelled"]
OPEN = ("active", "paused")
DAY = 86400


class Job(Struct, frozen=True):
    """What the user asked for."""

    task: str
    interval: float
    max_iterations: int = 0  # 0 is no limit
    recipe: str = ""  # of the runs that it opens; without one it only reports
    pr: bool | None = None
    yes: bool = False
    flags: dict[str, Any] = {}


class Loop(Struct, frozen=True):
    id: int
    name: str
    job: Job
    state: State
    reason: str
    iterations: int
    failures: int  # in a row
    due: float


class Iteration(Struct, frozen=True):
    number: int
    started: float
    status: str  # started, quiet, found, failed or stopped
    summary: str
    cost_usd: float | None


class Seen(Struct, frozen=True):
    key: str
    title: str
    loop: int
    run: str  # empty if it was only reported
    at: float


class Spent(Struct, frozen=True):
    calls: int
    cost_usd: float


class Loops:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def _select(self, where: str, *values: object) -> list[Loop]:
        found = self.database.execute(f"SELECT * FROM loops WHERE {where} ORDER BY id", values)
        return [msgspec.convert({**row, "job": msgspec.json.decode(row["job"])}, Loop) for row in found]

    def add(self, name: str, job: Job) -> Loop:
        statement = "INSERT INTO loops (name, job, due) VALUES (?, ?, ?)"
        try:
            return self.get(self.database.execute(statement, (name, dumps(job), time.time())).lastrowid or 0)
        except sqlite3.IntegrityError:
            raise CrewError(
                f"the loop {name!r} is still open; end it with `crew loop cancel {name}`, or give this one a --name"
            ) from None

    def get(self, number: int) -> Loop:
        return self._select("id = ?", number)[0]

    def listed(self) -> list[Loop]:
        """The latest loop of each name."""
        return self._select("id IN (SELECT max(id) FROM loops GROUP BY name)")

    def find(self, name: str | None) -> Loop:
        """With no name: the one that is open, or else the latest."""
        known = {loop.name: loop for loop in self.listed()}
        if not known:
            raise CrewError('there is no loop here; start one with `crew loop 10m "what to look at"`')
        if name and name.lower() not in known:
            raise unknown("loop", name, known)
        if not name and (still_open := [loop for loop in known.values() if loop.state in OPEN]):
            if still_open[1:]:
                raise CrewError(f"several loops are open; name one of {', '.join(loop.name for loop in still_open)}")
            return still_open[0]
        return known[name.lower()] if name else list(known.values())[-1]

    def move(self, loop: Loop, state: State, reason: str = "", *, among: tuple[State, ...] = OPEN) -> Loop:
        """Only from one of the states `among`, so that nothing brings a cancelled loop back."""
        statement = f"""
            UPDATE loops SET state = ?, reason = ?, failures = iif(state = 'failed', 0, failures)
            WHERE id = ? AND state IN ({", ".join("?" * len(among))})
        """
        self.database.execute(statement, (state, reason, loop.id, *among))
        return self.get(loop.id)

    def put_off(self, loop: Loop, due: float) -> None:
        self.database.execute("UPDATE loops SET due = ? WHERE id = ?", (due, loop.id))

    def begin(self, loop: Loop) -> Loop:
        """Counted, and as a failure, before the call is made, so that the bounds hold however the process ends."""
        with transaction(self.database):
            statement = "UPDATE loops SET iterations = iterations + 1, failures = failures + 1, due = ? WHERE id = ?"
            self.database.execute(statement, (time.time() + loop.job.interval, loop.id))
            statement = (
                "INSERT INTO iterations (loop, number, started) SELECT id, iterations, ? FROM loops WHERE id = ?"
            )
            self.database.execute(statement, (time.time(), loop.id))
        return self.get(loop.id)

    def charge(self, loop: Loop, cost: float | None) -> None:
        statement = "UPDATE iterations SET cost_usd = ? WHERE loop = ? AND number = ?"
        self.database.execute(statement, (cost, loop.id, loop.iterations))

    def end(self, loop: Loop, status: str, summary: str) -> None:
        failures = {"failed": loop.failures, "stopped": loop.failures - 1}.get(status, 0)
        with transaction(self.database):
            statement = "UPDATE iterations SET status = ?, summary = ? WHERE loop = ? AND number = ?"
            self.database.execute(statement, (status, summary, loop.id, loop.iterations))
            self.database.execute("UPDATE loops SET failures = ? WHERE id = ?", (failures, loop.id))

    def history(self, loop: Loop, limit: int = 10) -> list[Iteration]:
        query = "SELECT * FROM iterations WHERE loop = ? ORDER BY number DESC LIMIT ?"
        return rows(self.database.execute(query, (loop.id, limit)), Iteration)[::-1]

    def spent(self) -> Spent:
        """In the last 24 hours, by every loop and the runs that they opened, so starting a loop anew resets nothing."""
        query = """
            SELECT count(*), total(cost_usd) FROM (
                SELECT cost_usd FROM iterations WHERE started > :since
                UNION ALL SELECT cost_usd FROM calls WHERE started > :since AND run IN (SELECT run FROM leads)
            )
        """
        calls, cost = self.database.execute(query, {"since": time.time() - DAY}).fetchone()
        return Spent(calls, round(cost, 6))

    def seen(self) -> list[Seen]:
        """Without any whose run never came to exist."""
        query = "SELECT * FROM leads WHERE run = '' OR run IN (SELECT id FROM runs) ORDER BY at"
        return rows(self.database.execute(query), Seen)

    def see(self, key: str, title: str, loop: Loop, run: str) -> None:
        statement = "INSERT OR REPLACE INTO leads VALUES (?, ?, ?, ?, ?)"
        self.database.execute(statement, (key, title, loop.id, run, time.time()))
