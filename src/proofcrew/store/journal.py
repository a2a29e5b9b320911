"""The runs of one repository."""

import time
from pathlib import Path

from msgspec.structs import replace

from proofcrew.model.errors import CrewError
from proofcrew.model.runs import Spec
from proofcrew.store.database import connect, rows, transaction
from proofcrew.store.record import Record, dumps
from proofcrew.store.rows import RunRow

FILE = "journal.db"


class Journal:
    def __init__(self, folder: Path, *, durable: bool = True) -> None:
        self.folder = folder
        self.database = connect(folder / FILE, durable=durable)

    def create(self, spec: Spec) -> Record:
        import hashlib

        roles = dumps(spec.roles)  # the bulk of a spec, and the same from run to run
        digest = hashlib.sha256(roles.encode()).hexdigest()
        now = time.time()
        with transaction(self.database):
            self.database.execute("INSERT OR IGNORE INTO rosters VALUES (?, ?)", (digest, roles))
            self.database.execute(
                "INSERT INTO specs VALUES (?, ?, ?)", (spec.id, dumps(replace(spec, roles={})), digest)
            )
            self.database.execute(
                "INSERT INTO runs (id, title, recipe, created, updated, status) VALUES (?, ?, ?, ?, ?, 'running')",
                (spec.id, spec.title, spec.recipe.name, now, now),
            )
        return self.record(spec.id)

    def record(self, run: str) -> Record:
        return Record(self.database, run, self.folder / "runs" / run)

    def find(self, name: str | None) -> Record:
        """By its id, its branch or the start of its id; the latest run if there is no name."""
        wanted = (name or "").removeprefix("crew/").lower()
        query = "SELECT id FROM runs WHERE id >= ? AND id < ? ORDER BY id LIMIT 2"
        found = (
            self.database.execute(query, (wanted, f"{wanted}\x7f"))
            if wanted
            else self.database.execute("SELECT id FROM runs ORDER BY number DESC LIMIT 1")
        )
        ids = [row["id"] for row in found]
        if not ids:
            raise no_run(name)
        if len(ids) > 1 and ids[0] != wanted:
            raise CrewError(f"several runs start with {wanted!r}; give more of the id, as `crew status` shows it")
        return self.record(ids[0])

    def recent(self, limit: int) -> list[RunRow]:
        """The latest runs, and any older one that is still open."""
        query = """
            SELECT * FROM (SELECT * FROM runs ORDER BY number DESC LIMIT ?)
            UNION
            SELECT * FROM (SELECT * FROM runs WHERE status IN ('running', 'waiting') ORDER BY number DESC LIMIT 50)
            ORDER BY number DESC
        """
        return rows(self.database.execute(query, (limit,)), RunRow)


def existing(folder: Path) -> Journal | None:
    """For commands that only read, and so create nothing."""
    return Journal(folder) if (folder / FILE).exists() else None


def unusable(error: Exception) -> str:
    return (
        f"the journal (crew/{FILE} in the git folder) cannot be used: {error}; free some disk or, if it is damaged,"
        " move it away. `git for-each-ref refs/crew` lists every finished attempt"
    )


def no_run(name: str | None) -> CrewError:
    if name:
        return CrewError(f"there is no run {name!r} here; `crew status` lists them")
    return CrewError('there is no run here yet; start one with `crew run "what to do"`')
