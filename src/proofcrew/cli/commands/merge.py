"""`crew merge`."""

from typing import Any

import click

from proofcrew.cli.attend import attend, detach_option
from proofcrew.cli.commands.run import announce
from proofcrew.cli.options import as_settings, gate_options
from proofcrew.cli.output import json_option
from proofcrew.engines import control
from proofcrew.engines.continuity import prepare_merge
from proofcrew.git.repo import find_repo


@click.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@gate_options
@detach_option
@json_option
def merge(names: tuple[str, ...], detach: bool, as_json: bool, **flags: Any) -> int:
    """Combine finished runs on one new branch. An agent is called only for what conflicts, or fails together."""
    repo = find_repo()
    prepared = prepare_merge(repo, list(names), as_settings(flags))
    announce(prepared)
    return attend(control.create(repo, prepared.spec), detach=detach, as_json=as_json)
