"""`crew import`."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click

from proofcrew.cli.changes import carry_out, change_options
from proofcrew.cli.output import say, styled, table
from proofcrew.git.repo import project_root
from proofcrew.hosts.moving import sources
from proofcrew.hosts.moving.plan import Item, Plan, Recipient
from proofcrew.model.text import counted

_OUTCOMES = {"imported": "import", "present": "have", "left": "leave"}


def _lines(items: list[Item]) -> Iterator[str]:
    for source, group in groupby(items, lambda item: item.source):
        found = sorted(group, key=lambda item: item.outcome)
        notes = Counter(item.outcome for item in found if item.what == "note" and item.outcome != "left")
        rows = [[_OUTCOMES[outcome], counted(number, "note"), ""] for outcome, number in notes.items()]
        others = (item for item in dict.fromkeys(found) if item.what != "note" or item.outcome == "left")
        rows += [[_OUTCOMES[item.outcome], item.what, item.detail] for item in others]
        yield from (styled(source, bold=True), *table(rows, "  "), "")


def _consent(recipient: Recipient) -> str:
    vendor = "the providers it is set up with" if recipient.vendor == recipient.backend else recipient.vendor
    code = "the code of all your projects" if recipient.everywhere else "this project's code"
    missing = "" if recipient.installed else " It is not installed, and a role pinned to it cannot work until it is."
    return f"These settings let {recipient.backend} send {code} to {vendor}, without asking again.{missing}"


@click.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@change_options
def import_(paths: tuple[Path, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Bring in the settings and notes of omcsa, omo, oh-my-openclaw and oh-my-braincrew, and list what is left.

    It looks where those tools keep their files, or else reads each PATH. Their files and your settings are kept.
    """
    root = project_root()
    found = [source for path in paths for source in sources.named(path.resolve())] or sources.usual(root)
    plan = Plan(root, found)
    proposal, recipients = plan.proposal(), plan.recipients()
    if not as_json:
        click.echo("\n".join(_lines(plan.items)) or "found nothing of another tool's to import")
    for recipient in recipients:
        say(_consent(recipient), "warning")
    facts = {outcome: [item for item in plan.items if item.outcome == outcome] for outcome in _OUTCOMES}
    carry_out(proposal, plan.apply, {**facts, "recipients": recipients}, dry_run=dry_run, yes=yes, as_json=as_json)
