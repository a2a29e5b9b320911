"""Showing what crew would do to other tools' files, and asking before it does."""

import os
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from proofcrew.cli.options import F
from proofcrew.cli.output import at_terminal, json_option, print_json, say, styled
from proofcrew.hosts.ledger import Change, Proposal
from proofcrew.model.errors import CrewError


def change_options(command: F) -> F:
    command = click.option("--yes", "-y", is_flag=True, help="Do not ask.")(json_option(command))
    return click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")(command)


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _lines(changes: list[Change]) -> list[str]:
    def kind(change: Change) -> tuple[str, Path]:
        return change.verb, change.path.parent

    lines: list[str] = []
    for (verb, folder), group in groupby(sorted(changes, key=kind), kind):
        names = [_short(change.path) for change in group]
        lines += [f"{verb:7}{name}" for name in ([f"{_short(folder)}/ ({len(names)} files)"] if names[3:] else names)]
    return lines


def confirm(question: str) -> None:
    try:
        agreed = click.confirm(question, default=False, err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        raise CrewError("nothing was changed; answer yes, or pass --yes")


def carry_out(
    proposal: Proposal,
    apply: Callable[[Proposal], None],
    facts: dict[str, Any],
    *,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    question: str = "",
) -> bool:
    """Whether it was done. A `question` is always put; without one, only a person at a terminal is asked."""
    if not as_json:
        click.echo(styled("\n".join(_lines(proposal.changes)) or "no file needs to change"))
    if dry_run:
        say("this was a dry run, so nothing was changed")
    else:
        if proposal.changes and not yes and (question or at_terminal()):
            confirm(question or "Go on?")
        apply(proposal)
    if as_json:
        changes = [{"path": str(change.path), "action": change.verb} for change in proposal.changes]
        print_json({"applied": not dry_run, "changes": changes, **facts})
    return not dry_run
