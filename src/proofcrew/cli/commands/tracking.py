"""`crew tracking`."""

import click

from proofcrew.cli.output import json_option, print_json
from proofcrew.config.settings import project_settings
from proofcrew.git.repo import find_repo
from proofcrew.store.journal import Journal
from proofcrew.store.shipping import CODE_KINDS, next_code


@click.group()
def tracking() -> None:
    """Codes that tie plans, commits and pull requests together."""


@tracking.command("next")
@click.argument("kind", metavar="PLAN|PR", type=click.Choice(CODE_KINDS, case_sensitive=False))
@json_option
def next_(kind: str, as_json: bool) -> None:
    """Give out a code that nobody in this clone, in any of its worktrees, has had."""
    repo = find_repo()
    code = next_code(Journal(repo.state).database, project_settings(repo.root).pr.tracking_prefix, kind)
    return print_json({"code": code}) if as_json else click.echo(code)
