"""`crew pr`."""

from typing import Any

import click

from proofcrew.cli.options import approve_option
from proofcrew.cli.output import json_option, print_json, run_argument, say, styled
from proofcrew.cli.progress import progress
from proofcrew.cli.summary import publication_lines, summary
from proofcrew.engines import control, notify
from proofcrew.engines.report import report
from proofcrew.engines.shipping import pulls, watching
from proofcrew.engines.start import refuse_nesting
from proofcrew.model.ship_settings import PrSettings


def _drive(handle: control.Handle) -> None:
    with progress(handle.record) as tick:
        control.advance(handle, tick)


def _watch(lead: control.Handle, wishes: PrSettings, approved: list[str], as_json: bool) -> int:
    watched = watching.watch(lead, wishes, approved, say, _drive)
    state = watched.report
    news = f"{lead.repo.root.name}: {lead.record.row().title}: {watched.ending}\n{state.pr or ''}"
    if state.commit and (problem := notify.send("waiting" if watched.exit_code else "finished", news)):
        say(problem, "warning")
    if as_json:
        print_json(state.document() | {"watch": watched.ending})
    else:
        click.echo(
            "\n".join([*(publication_lines(state.pr) if state.pr else [summary(state)]), styled(watched.ending)])
        )
    return watched.exit_code


@click.command()
@run_argument
@click.option("--watch", is_flag=True, help="Then answer red CI and review comments with fixes, through the gate.")
@click.option("--base", metavar="BRANCH", help="The branch to merge into.")
@click.option("--remote", metavar="NAME", help="The remote to push to.")
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@approve_option
@json_option
def pr(name: str | None, watch: bool, approved: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Push exactly the commit that was verified, and open its pull request or bring that up to date."""
    refuse_nesting()
    lead = pulls.lead_of(control.find(name))
    wishes = pulls.wishes_for(lead, flags)
    if watch:
        return _watch(lead, wishes, list(approved), as_json)
    latest = pulls.newest(lead)
    published = pulls.publish(latest, wishes, list(approved))
    if as_json:
        print_json(report(latest.record).document())
    else:
        click.echo("\n".join(publication_lines(published)))
    return 1 if published.problem else 0
