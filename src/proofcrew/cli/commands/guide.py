"""`crew guide`."""

import click
import msgspec

from proofcrew.cli.output import json_option, print_json, say, styled, table
from proofcrew.config.guides import Guide, load_guides, require_guide
from proofcrew.git.repo import project_root


def _summary(one: Guide) -> dict[str, object]:
    return {"name": one.name, **msgspec.structs.asdict(one.header), "source": one.source}


@click.command()
@click.argument("name", required=False)
@json_option
def guide(name: str | None, as_json: bool) -> None:
    """List the guides, or print one. Your own go in .crew/guides/, or in guides/ beside your settings."""
    shelf = load_guides(project_root())
    for problem in shelf.problems:
        say(problem, "warning")
    if name:
        found = require_guide(shelf.guides, name)
        return print_json(_summary(found) | {"text": found.text}) if as_json else click.echo(styled(found.text))
    if as_json:
        return print_json({"guides": [_summary(one) for one in shelf.guides.values()], "problems": shelf.problems})
    rows = [[one.name, one.header.description] for one in shelf.guides.values()]
    return click.echo("\n".join(table([["GUIDE", "ABOUT"], *rows])))
