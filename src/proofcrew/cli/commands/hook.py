"""`crew hook`."""

import shlex
import sys

import click

from proofcrew.cli.output import json_option, print_json
from proofcrew.hosts.claude.hook import main
from proofcrew.model.errors import CrewError
from proofcrew.process.hook_command import hook_command


@click.command()
@click.argument("arguments", metavar="[status-line [default | full]]", nargs=-1)
@click.option("--print-command", is_flag=True, help="Print the faster command that `crew init` registers.")
@json_option
def hook(arguments: tuple[str, ...], print_command: bool, as_json: bool) -> None:
    """Answer one of Claude Code's hook events, given on stdin."""
    if print_command:
        command = [*hook_command(), *arguments]
        return print_json(command) if as_json else click.echo(shlex.join(command))
    if sys.stdin.isatty():
        raise CrewError("this is for Claude Code to call; `crew init` registers it")
    try:
        return main(list(arguments))
    except CrewError as error:
        sys.exit(f"crew: {error}")  # not the usual 2, which would block the user's work
