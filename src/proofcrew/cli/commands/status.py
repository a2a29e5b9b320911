"""`crew status`."""

import time
from typing import Any

import click
from msgspec.structs import asdict

from proofcrew.cli.output import json_option, money, print_json, table
from proofcrew.engines import control
from proofcrew.git.repo import find_repo
from proofcrew.store.journal import Journal, existing, no_run


def _age(seconds: float) -> str:
    size, unit = next(
        (size, unit) for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if max(seconds, 1) >= size
    )
    return f"{int(seconds // size)} {unit} ago"


def recent_runs(journal: Journal | None, limit: int) -> list[dict[str, Any]]:
    records = [(journal.record(row.id), row) for row in journal.recent(limit)] if journal else []
    return [
        {"run": row.id, "status": control.status(record, row), "cost_usd": record.usage().cost_usd}
        | {name: value for name, value in asdict(row).items() if name in ("title", "recipe", "stage", "created")}
        for record, row in records
    ]


@click.command()
@click.option("--limit", type=click.IntRange(1), default=10, metavar="N", help="How many of the latest runs.")
@json_option
def status(limit: int, as_json: bool) -> None:
    """List the latest runs in this repository, and any older one that is still open."""
    runs = recent_runs(existing(find_repo().state), limit)
    if as_json:
        return print_json({"runs": runs})
    rows = [
        [
            run["run"],
            run["status"],
            run["stage"],
            _age(time.time() - run["created"]),
            money(run["cost_usd"]),
            run["title"],
        ]
        for run in runs
    ]
    return click.echo(
        "\n".join(table([["RUN", "STATUS", "STAGE", "STARTED", "COST", "REQUEST"], *rows])) if rows else no_run(None)
    )
