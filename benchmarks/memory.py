"""How often `recall` finds the right note, and how `recall`, `status` and `stats` fare on a large store."""

import random
import statistics
import sys
import time
from pathlib import Path

from stage import CREW, Stage, show, stage

from proofcrew.model.notes import Note
from proofcrew.store.database import connect, transaction
from proofcrew.store.notes import Notes

NOTES, RUNS = 100_000, 10_000
LINES = Path(__file__).with_name("recall_queries.txt").read_text(encoding="utf-8").splitlines()
LABELLED = [line.partition(" <= ")[::2] for line in LINES if not line.startswith("#")]
AGENT = 'echo "$CREW_ATTEMPT" > "$CREW_TASK.txt"'


def journal(place: Stage):
    return connect(place.root / ".git/crew/journal.db")


def in_top_five() -> tuple[int, int]:
    with stage() as place:
        notes = Notes(journal(place))
        queries = {query: note.id for text, query in LABELLED if (note := notes.add(Note(text))) and query}
        return sum(number in [note.id for note in notes.search(query, 5)] for query, number in queries.items()), len(
            queries
        )


def fill(place: Stage) -> None:
    """Copies one real run of three tasks with a retry, and adds notes drawn from the sample's words."""
    place.configure(AGENT, "test ! -f a.txt || grep -q 2 a.txt")
    place.run(CREW, "run", "--recipe", "quick", "--plan", place.plan({"a": [], "b": [], "c": ["a"]}))
    database, chance = journal(place), random.Random(1)
    words = " ".join(text for text, _ in LABELLED).split()
    with transaction(database):
        for table, key in {"steps": "run", "calls": "run", "tasks": "run", "events": "run", "runs": "id"}.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})") if row[1] != "number"]
            values = ", ".join(f"{column} || '-' || n" if column == key else column for column in columns)
            numbers = f"WITH copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {RUNS})"
            database.execute(
                f"{numbers} INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM copies, {table}"
            )
        for _ in range(NOTES):
            Notes(database).add(Note(" ".join(chance.choices(words, k=20)), at=time.time()), compare=False)
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def at_scale() -> list[bool]:
    commands = [
        ("recall", "redis", "tests"),
        ("recall", "how do I start the database for parallel tests"),
        ("status",),
        ("stats",),
    ]
    with stage() as empty, stage() as full:
        journal(empty)
        fill(full)
        met = []
        for command in commands:
            rounds = [[place.seconds(CREW, *command) for place in (empty, full)] for _ in range(9)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            met.append(show(f"{' '.join(command)[:24]}: 100,000 notes / empty", large, small, max(2, 0.3 / small)))
    return met


if __name__ == "__main__":
    found, asked = in_top_five()
    print(f"recall: the right note is in the top five for {found} of {asked} model-labelled queries (target 90%)")
    sys.exit(not all([found >= 0.9 * asked, *at_scale()]))
