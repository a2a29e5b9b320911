"""`crew recall`."""

import click

from proofcrew.cli.commands.notes import listing
from proofcrew.cli.options import text_or_stdin
from proofcrew.cli.output import json_option, print_json
from proofcrew.engines import notebook


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, metavar="N", help="How many results.")
@json_option
def recall(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search notes, decisions, plans and hand-offs, best first. The query is only ever text."""
    found = notebook.recall(notebook.open_memory(), text_or_stdin(" ".join(words)), limit)
    print_json({"results": found}) if as_json else click.echo(listing(found) or "nothing matches")
