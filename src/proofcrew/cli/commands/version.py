"""`crew version` and `crew completion`."""

import platform

import click

from proofcrew import __version__
from proofcrew.cli.output import json_option, print_json


@click.command()
@json_option
def version(as_json: bool) -> None:
    """Print crew's version."""
    facts = {"version": __version__, "python": platform.python_version(), "system": platform.system()}
    print_json(facts) if as_json else click.echo("crew {version} (Python {python}, {system})".format(**facts))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script. In your shell's start-up file: eval "$(crew completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "crew", "_CREW_COMPLETE", f"{shell}_source")
