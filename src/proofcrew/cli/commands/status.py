"""`crew status`."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from proofcrew.cli.output import json_option, money, print_json, styled, table
from proofcrew.engines.listing import recent_runs
from proofcrew.git.repo import Repo, find_repo, project_root
from proofcrew.hosts.claude.wire import claude_state
from proofcrew.model.text import counted
from proofcrew.store.ideas import STALE_DAYS, Ideas
from proofcrew.store.journal import Journal, existing, no_run

if TYPE_CHECKING:
    from proofcrew.engines.loops.control import LoopReport

_MOST_DELEGATIONS = 200


def _age(seconds: float) -> str:
    size, unit = next(
        (size, unit) for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if max(seconds, 1) >= size
    )
    return f"{int(seconds // size)} {unit} ago"


def _run_lines(runs: list[dict[str, Any]]) -> list[str]:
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
    return table([["RUN", "STATUS", "STAGE", "STARTED", "COST", "REQUEST"], *rows]) if rows else [str(no_run(None))]


def _loops(repo: Repo, journal: Journal | None) -> "list[LoopReport]":
    if journal is None or not journal.database.execute("SELECT 1 FROM loops").fetchone():
        return []
    from proofcrew.engines.loops.control import overview

    return overview(repo, journal)


def _loop_lines(loops: "list[LoopReport]") -> list[str]:
    if not loops:
        return []
    from proofcrew.cli.commands.loop import loop_rows

    return ["", *loop_rows(loops)]


def _conversations(root: Path) -> list[dict[str, Any]]:
    if not os.path.exists(claude_state()):
        return []
    from proofcrew.hosts.claude.activity import activities

    return [asdict(activity) for activity in activities(root)]


def _delegations(root: Path, clean: int | None, as_json: bool) -> None:
    from proofcrew.hosts.claude.delegations import clean_log, read_log

    if clean is not None:
        removed = clean_log(root, clean)
        return print_json({"removed_days": removed}) if as_json else click.echo(f"days of logs removed: {removed}")
    entries = read_log(root, _MOST_DELEGATIONS)
    if as_json:
        return print_json({"delegations": entries})
    rows = [
        [time.strftime("%Y-%m-%d %H:%M", time.localtime(one.at)), one.agent, one.model, one.description]
        for one in entries
    ]
    return click.echo("\n".join(table([["WHEN", "AGENT", "MODEL", "FOR"], *rows])) if rows else "no delegation yet")


@click.command()
@click.option("--limit", type=click.IntRange(1), default=10, metavar="N", help="How many of the latest runs.")
@click.option("--logs", is_flag=True, help="List instead the subagents that Claude Code has called here.")
@click.option("--clean-logs", type=click.IntRange(0, 36500), metavar="DAYS", help="Keep only that many days of those.")
@json_option
def status(limit: int, logs: bool, clean_logs: int | None, as_json: bool) -> None:
    """List the latest runs in this repository, any older one that is still open, and modes in Claude Code."""
    if logs or clean_logs is not None:
        return _delegations(project_root(), clean_logs, as_json)
    repo = find_repo()
    journal = existing(repo.state)
    runs, conversations, loops = recent_runs(journal, limit), _conversations(repo.root), _loops(repo, journal)
    stale = Ideas(journal.database).stale() if journal else 0
    if as_json:
        others = {"loops": loops, "conversations": conversations, "stale_ideas": stale}
        return print_json({"runs": runs} | {name: value for name, value in others.items() if value})
    nudge = [f"{counted(stale, 'idea')} unmoved for {STALE_DAYS} days; see `crew idea list`"] if stale else []
    modes = [styled(f"conversation {one['conversation'][:8]}: {one['progress']}") for one in conversations]
    return click.echo("\n".join([*_run_lines(runs), *_loop_lines(loops), *modes, *nudge]))
