"""`crew switch` and `crew omc`."""

from typing import Any, get_args

import click

from proofcrew.cli.changes import carry_out, change_options
from proofcrew.cli.commands.init import update, user_option
from proofcrew.cli.output import say
from proofcrew.hosts import ledger
from proofcrew.hosts.claude.omc import NAME, propose_switch
from proofcrew.model.host_settings import Coexistence


@click.command()
@click.argument("mode", type=click.Choice(get_args(Coexistence), case_sensitive=False))
@user_option
@change_options
def switch(**options: Any) -> None:
    """Choose how to work beside oh-my-claudecode. The hooks follow at once.

    In `standalone` crew's modes act. In `omc-only` they yield to it, and crew only adds your agents. In `integrated`
    they yield too, and work goes to your agents first and to its agents for the rest.
    """
    update(options)


@click.command()
@click.argument("action", type=click.Choice(["disable", "enable"], case_sensitive=False))
@change_options
def omc(action: str, **options: Any) -> None:
    """Switch the oh-my-claudecode plugin off or on, in your global Claude Code settings."""
    on = action == "enable"
    question = f"This {action}s {NAME} in all your projects. Go on?"
    if carry_out(propose_switch(on=on), ledger.apply, {"enabled": on}, question=question, **options):
        say(f"`crew omc {'disable' if on else 'enable'}` undoes this, and `crew refresh` updates crew's prompt")
