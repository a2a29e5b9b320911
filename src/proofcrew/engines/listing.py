"""The latest runs, a line's worth each."""

from typing import Any

from msgspec.structs import asdict

from proofcrew.engines import control
from proofcrew.store.journal import Journal


def recent_runs(journal: Journal | None, limit: int) -> list[dict[str, Any]]:
    records = [(journal.record(row.id), row) for row in journal.recent(limit)] if journal else []
    return [
        {"run": row.id, "status": control.status(record, row), "cost_usd": record.usage().cost_usd}
        | {name: value for name, value in asdict(row).items() if name in ("title", "recipe", "stage", "created")}
        for record, row in records
    ]
