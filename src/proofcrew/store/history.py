"""What a run went through on its way, read from its steps and events. Nothing here writes."""

import msgspec
from msgspec import Struct

from proofcrew.model.evidence import Evidence
from proofcrew.model.results import Option
from proofcrew.store.database import rows
from proofcrew.store.record import Record
from proofcrew.store.rows import Event


class Check(Struct, frozen=True):
    """One time that the checks ran."""

    key: str
    started: float
    ended: float
    verdict: str | None  # None on the base, where nothing is judged
    commit: str | None


def checks(record: Record) -> list[Check]:
    query = """
        SELECT key, started, ended, json_extract(result, '$.verdict') AS verdict,
        json_extract(result, '$.commit') AS "commit"
        FROM steps WHERE run = ? AND kind IN ('Judge', 'Survey') ORDER BY ended
    """
    return rows(record.database.execute(query, (record.id,)), Check)


def evidence(record: Record, check: Check) -> Evidence:
    return msgspec.json.decode(record.result(check.key) or "", type=Evidence)


def stages(record: Record) -> list[Event]:
    """The start of each stage so far."""
    query = "SELECT * FROM events WHERE run = ? AND level != 'activity' AND kind = 'stage' ORDER BY number"
    return rows(record.database.execute(query, (record.id,)), Event)


def latest_events(record: Record, limit: int) -> list[Event]:
    """The newest first."""
    query = "SELECT * FROM events WHERE run = ? ORDER BY number DESC LIMIT ?"
    return rows(record.database.execute(query, (record.id, limit)), Event)


def _answered(record: Record, field: str) -> dict[str, str]:
    """By step key, one field of every agent's result that has it."""
    query = """
        SELECT key, json_extract(result, ?) AS value FROM steps
        WHERE run = ? AND kind = 'Consult' AND value IS NOT NULL ORDER BY key
    """
    return dict(map(tuple, record.database.execute(query, (f"$.reply.data.{field}", record.id))))


def routed_to(record: Record) -> str | None:
    """The recipe that the router chose."""
    return next(iter(_answered(record, "recipe").values()), None)


def options(record: Record) -> dict[str, list[Option]]:
    """By step key, what each agent of a brainstorm proposed and each round of a council weighed."""
    return {key: msgspec.json.decode(value, type=list[Option]) for key, value in _answered(record, "options").items()}
