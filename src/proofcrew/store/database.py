"""Opening the SQLite file and bringing it up to date."""

import contextlib
import fcntl
import sqlite3
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from proofcrew.model.errors import CrewError

T = TypeVar("T")

# Only ever append: `user_version` counts how many of these a file has had.
MIGRATIONS = [
    """
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, title TEXT NOT NULL, recipe TEXT NOT NULL,
        created REAL NOT NULL, updated REAL NOT NULL, status TEXT NOT NULL, stage TEXT NOT NULL DEFAULT '',
        round INTEGER NOT NULL DEFAULT 1, cancel INTEGER NOT NULL DEFAULT 0, outcome TEXT
    );
    CREATE INDEX runs_by_status ON runs (status);
    CREATE TABLE specs (run TEXT PRIMARY KEY, spec TEXT NOT NULL, roles TEXT NOT NULL);
    CREATE TABLE rosters (digest TEXT PRIMARY KEY, roles TEXT NOT NULL);
    CREATE TABLE steps (
        run TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, started REAL NOT NULL, ended REAL NOT NULL,
        result TEXT NOT NULL, PRIMARY KEY (run, key)
    );
    CREATE TABLE calls (
        run TEXT NOT NULL, key TEXT NOT NULL, task TEXT NOT NULL, role TEXT NOT NULL, attempt INTEGER NOT NULL,
        backend TEXT NOT NULL, model TEXT NOT NULL, started REAL NOT NULL, ended REAL,
        input_tokens INTEGER NOT NULL DEFAULT 0, cached_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL, fault TEXT, activity TEXT NOT NULL DEFAULT '',
        PRIMARY KEY (run, key)
    );
    CREATE TABLE tasks (
        run TEXT NOT NULL, id TEXT NOT NULL, goal TEXT NOT NULL, role TEXT NOT NULL, needs TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'pending', attempts INTEGER NOT NULL DEFAULT 0, detail TEXT NOT NULL DEFAULT '',
        started REAL, updated REAL, PRIMARY KEY (run, id)
    );
    CREATE TABLE events (
        number INTEGER PRIMARY KEY, run TEXT NOT NULL, at REAL NOT NULL, level TEXT NOT NULL, kind TEXT NOT NULL,
        stage TEXT NOT NULL, task TEXT NOT NULL, role TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX events_by_run ON events (run, number);
    CREATE TABLE questions (run TEXT NOT NULL, key TEXT NOT NULL, question TEXT, answer TEXT, PRIMARY KEY (run, key));
    """,
    """
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, kind TEXT NOT NULL, source TEXT NOT NULL,
        about TEXT NOT NULL, run TEXT NOT NULL, at REAL NOT NULL, file TEXT NOT NULL, kin INTEGER NOT NULL
    );
    CREATE INDEX notes_by_kind ON notes (kind, source);
    CREATE INDEX notes_by_kin ON notes (kin);
    CREATE INDEX shared_notes ON notes (file) WHERE file != '';
    CREATE VIRTUAL TABLE search USING fts5(text, about, tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE note_files (file TEXT PRIMARY KEY, digest TEXT NOT NULL);
    CREATE TABLE sightings (digest TEXT, project TEXT, PRIMARY KEY (digest, project)) WITHOUT ROWID;
    CREATE TABLE ideas (id INTEGER PRIMARY KEY, text TEXT NOT NULL, stage TEXT NOT NULL, updated REAL NOT NULL);
    CREATE TABLE idea_moves (idea INTEGER NOT NULL, at REAL NOT NULL, stage TEXT NOT NULL, why TEXT NOT NULL);
    CREATE INDEX news_by_run ON events (run, level, kind, stage, role) WHERE level != 'activity';
    ALTER TABLE calls ADD COLUMN deadline REAL NOT NULL DEFAULT 7200;
    """,
    """
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    CREATE TABLE publications (run TEXT PRIMARY KEY, publication TEXT NOT NULL);
    CREATE TABLE loops (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, job TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'active',
        reason TEXT NOT NULL DEFAULT '', iterations INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0,
        due REAL NOT NULL
    );
    CREATE UNIQUE INDEX open_loops ON loops (name) WHERE state IN ('active', 'paused');
    CREATE TABLE iterations (
        loop INTEGER NOT NULL, number INTEGER NOT NULL, started REAL NOT NULL, status TEXT NOT NULL DEFAULT 'started',
        summary TEXT NOT NULL DEFAULT '', cost_usd REAL, PRIMARY KEY (loop, number)
    );
    CREATE INDEX iterations_by_time ON iterations (started);
    CREATE TABLE leads (
        key TEXT PRIMARY KEY, title TEXT NOT NULL, loop INTEGER NOT NULL, run TEXT NOT NULL, at REAL NOT NULL
    );
    """,
    """
    CREATE TABLE loans (
        run TEXT PRIMARY KEY, id TEXT NOT NULL, checkout TEXT NOT NULL, copied INTEGER NOT NULL DEFAULT 0
    );
    """,
]


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def connect(path: Path, *, durable: bool = True) -> sqlite3.Connection:
    """One that is not `durable` starts empty, and stays in memory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path if durable else ":memory:", timeout=60, isolation_level=None)
    database.row_factory = sqlite3.Row
    if _version(database) > len(MIGRATIONS):
        raise CrewError(f"{path} was written by a newer crew; upgrade proofcrew")
    if _version(database) < len(MIGRATIONS):
        # SQLite does not wait for a busy file when it switches to WAL, so first starts take turns here.
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            database.execute("PRAGMA journal_mode = WAL")
            for number in range(_version(database), len(MIGRATIONS)):
                database.executescript(f"BEGIN; {MIGRATIONS[number]}; PRAGMA user_version = {number + 1}; COMMIT;")
    database.execute("PRAGMA synchronous = NORMAL")  # a killed process loses nothing; a power cut, the last steps
    return database


@contextlib.contextmanager
def transaction(database: sqlite3.Connection) -> Generator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def rows(found: Iterable[sqlite3.Row], kind: type[T]) -> list[T]:
    return [msgspec.convert(dict(row), kind, strict=False) for row in found]
