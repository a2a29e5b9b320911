"""`crew land`."""

import click

from proofcrew.cli.options import approve_option
from proofcrew.cli.output import json_option, run_argument, say, styled
from proofcrew.cli.summary import present
from proofcrew.engines import control, landing


@click.command()
@run_argument
@approve_option
@json_option
def land(name: str | None, approved: tuple[str, ...], as_json: bool) -> int:
    """Bring a run into the branch that it started from. If that has moved, the merge has to pass the gate."""
    result = landing.land(control.find(name), list(approved), say)
    if as_json or result.exit_code:
        if result.exit_code:
            say("nothing was landed" + ("; `--approve ID` accepts a finding" if result.status == "waiting" else ""))
        return present(result, as_json, with_next=False)
    click.echo(f"{styled('landed', 'verified', bold=True)}  {styled(result.branch or 'HEAD')} is at {result.commit}")
    return 0
