"""Figures about past runs, read straight from the journal."""

import sqlite3

from msgspec import Struct

from proofcrew.store.database import rows

USUAL_RUNS = 500
NEAR_DEADLINE = 0.8
_RECENT = "WITH recent AS MATERIALIZED (SELECT id, recipe, status, created FROM runs ORDER BY number DESC LIMIT :runs)"


class Slice(Struct, frozen=True):
    """The agent calls of one recipe, role or model."""

    by: str
    name: str
    calls: int
    retries: int
    faults: int
    seconds: float
    tokens: int
    cost_usd: float | None
    of_deadline: float  # the longest call, as a share of its deadline


class Pattern(Struct, frozen=True):
    level: str
    kind: str
    stage: str
    role: str
    times: int
    runs: int


class Day(Struct, frozen=True):
    day: str
    runs: int
    verified: int


class Stats(Struct, frozen=True):
    runs: dict[str, int] = {}  # by status
    tasks: int = 0
    first_attempt: int = 0  # tasks that were done at their first attempt
    retries: int = 0
    gate_catches: dict[str, int] = {}  # attempts that the gate turned back, by kind of finding
    events: dict[str, int] = {}  # by level
    slices: list[Slice] = []
    patterns: list[Pattern] = []  # troubles that came up more than once
    days: list[Day] = []
    near_deadline: list[str] = []  # roles


def _slices(database: sqlite3.Connection, by: str, name: str, runs: int) -> list[Slice]:
    query = f"""{_RECENT}
        SELECT '{by}' AS by, {name} AS name, count(*) AS calls, sum(attempt > 1) AS retries, count(fault) AS faults,
        round(total(ended - started), 2) AS seconds, sum(input_tokens + output_tokens) AS tokens,
        round(sum(cost_usd), 6) AS cost_usd, round(max((ended - started) / deadline), 3) AS of_deadline
        FROM recent CROSS JOIN calls ON run = id WHERE ended GROUP BY name ORDER BY seconds DESC
    """
    return rows(database.execute(query, {"runs": runs}), Slice)


def stats(database: sqlite3.Connection, runs: int = USUAL_RUNS) -> Stats:
    """Of the latest `runs` runs; of all, if that is -1."""

    def ask(query: str) -> sqlite3.Cursor:
        return database.execute(f"{_RECENT} {query}", {"runs": runs})

    groups = {"recipe": "recipe", "role": "role", "model": "backend || iif(model = '', '', '/' || model)"}
    slices = [one for by, name in groups.items() for one in _slices(database, by, name, runs)]
    tasks, first, retries = ask("""
        SELECT count(*), total(tasks.status = 'done' AND attempts = 1), total(max(attempts - 1, 0))
        FROM recent CROSS JOIN tasks ON run = recent.id WHERE tasks.status IN ('done', 'failed', 'dropped')
    """).fetchone()
    query = """
        SELECT level, kind, stage, role, count(*) AS times, count(DISTINCT run) AS runs
        FROM recent CROSS JOIN events INDEXED BY news_by_run ON run = id
        WHERE level != 'activity' GROUP BY 1, 2, 3, 4 ORDER BY times DESC
    """
    levels: dict[str, int] = dict.fromkeys(("critical", "error", "warning", "info"), 0)
    catches: dict[str, int] = {}
    for pattern in (patterns := rows(ask(query), Pattern)):
        levels[pattern.level] += pattern.times
        if (kind := pattern.kind.removeprefix("gate:")) != pattern.kind:
            catches[kind] = catches.get(kind, 0) + pattern.times
    days = ask("""
        SELECT date(created, 'unixepoch', 'localtime') AS day, count(*) AS runs, sum(status = 'verified') AS verified
        FROM recent GROUP BY day ORDER BY day DESC LIMIT 30
    """)
    return Stats(
        runs=dict(map(tuple, ask("SELECT status, count(*) FROM recent GROUP BY status ORDER BY 2 DESC"))),
        tasks=tasks,
        first_attempt=int(first),
        retries=int(retries),
        gate_catches=catches,
        events=levels,
        slices=slices,
        patterns=[pattern for pattern in patterns if pattern.level != "info" and pattern.times > 1][:20],
        days=rows(days, Day)[::-1],
        near_deadline=[one.name for one in slices if one.by == "role" and one.of_deadline >= NEAR_DEADLINE],
    )
