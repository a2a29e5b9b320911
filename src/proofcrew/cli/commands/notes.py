"""`crew notes`."""

import click
from msgspec.structs import replace

from proofcrew.cli.options import text_or_stdin
from proofcrew.cli.output import json_option, print_json, say, styled, table
from proofcrew.engines import notebook
from proofcrew.model.errors import CrewError
from proofcrew.model.notes import NOTE_KINDS, Note
from proofcrew.model.text import counted, headline
from proofcrew.steps.memory import SHARED
from proofcrew.store import note_files
from proofcrew.store.notes import Notes

_KIND = click.Choice(NOTE_KINDS, case_sensitive=False)
_NUMBER = click.IntRange(1, 2**62)
_global_option = click.option("--global", "everywhere", is_flag=True, help="Your lessons for all projects instead.")


def _store(everywhere: bool) -> Notes:
    memory = notebook.open_memory()
    return memory.global_notes() if everywhere else memory.notes


def listing(found: list[Note]) -> str:
    rows = [
        ["global" if n.file == "global" else str(n.id), note_files.when(n), n.kind, n.source, " ".join(n.text.split())]
        for n in found
    ]
    return "\n".join(table([[*row[:-1], headline(row[-1], 300)] for row in rows]))


@click.group()
def notes() -> None:
    """Keep what the crew should know about this project. Planners and executors get the few that are relevant."""


@notes.command()
@click.argument("words", metavar="(TEXT | -)", nargs=-1, required=True)
@click.option("--kind", type=_KIND, default="learnings", help="Your latest preferences reach every task.")
@json_option
def add(words: tuple[str, ...], kind: str, as_json: bool) -> None:
    """Add a note."""
    note = notebook.add(notebook.open_memory(), Note(text_or_stdin(" ".join(words)), kind))
    print_json(note) if as_json else click.echo(f"added note {note.id}")


@notes.command("list")
@click.option("--kind", type=_KIND, help="Only this kind.")
@click.option("--limit", type=_NUMBER, default=50, metavar="N", help="How many of the latest.")
@click.option("--markdown", is_flag=True, help="Print them whole, as Markdown.")
@_global_option
@json_option
def list_notes(kind: str | None, limit: int, markdown: bool, everywhere: bool, as_json: bool) -> None:
    """List the latest notes."""
    found = _store(everywhere).latest(kind, limit)
    if as_json:
        print_json({"notes": found})
    elif markdown:
        click.echo(styled(note_files.render(found, numbered=True)))
    else:
        click.echo(listing(found) or 'there is no note yet; add one with `crew notes add "..."`')


@notes.command()
@click.argument("number", type=_NUMBER, required=False)
@click.argument("text", required=False)
@_global_option
@json_option
def edit(number: int | None, text: str | None, everywhere: bool, as_json: bool) -> None:
    """Give a note a new TEXT, or edit it, or all of them, as Markdown in your editor."""
    store = _store(everywhere)
    chosen = [store.get(number)] if number else [note for note in store.latest() if not note.file]
    if text is None:
        notebook.edit(store, chosen, lambda document: click.edit(document, extension=".md"))
    else:
        notebook.change(store, chosen, [replace(chosen[0], text=text_or_stdin(text))])
    if as_json:
        print_json({"notes": [note for note in store.latest() if number in (None, note.id)]})


@notes.command()
@click.argument("numbers", metavar="NUMBER...", type=_NUMBER, nargs=-1, required=True)
@_global_option
@json_option
def rm(numbers: tuple[int, ...], everywhere: bool, as_json: bool) -> None:
    """Delete notes."""
    store = _store(everywhere)
    notebook.change(store, chosen := [store.get(number) for number in dict.fromkeys(numbers)], [])
    print_json({"removed": chosen}) if as_json else click.echo(f"deleted {counted(len(chosen), 'note')}")


@notes.command()
@click.argument("numbers", metavar="[NUMBER]...", type=_NUMBER, nargs=-1)
@json_option
def share(numbers: tuple[int, ...], as_json: bool) -> None:
    """Move notes, by default all, into .crew/notes/ for the team to commit."""
    memory = notebook.open_memory()
    chosen = [note for note in [*map(memory.notes.get, numbers)] or memory.notes.latest() if not note.file]
    notebook.share(memory, chosen)
    said = f"moved {counted(len(chosen), 'note')} to {SHARED}/; edit or delete shared notes there, not by number"
    print_json({"shared": chosen, "folder": SHARED}) if as_json else click.echo(said)


@notes.command()
@click.argument("number", type=_NUMBER, required=False)
@click.option("--to", type=click.Choice(["global", "claude-md"]), help="All your projects, or this one's CLAUDE.md.")
@json_option
def promote(number: int | None, to: str | None, as_json: bool) -> None:
    """Make a note a lesson for all your projects, or a rule in CLAUDE.md. With no NUMBER, list what is proposed."""
    memory = notebook.open_memory()
    proposals = notebook.proposals(memory)
    if number is None:
        rows = [[f"crew notes promote {p.note.id} --to {p.to}", p.why, headline(p.note.text)] for p in proposals]
        return (
            print_json({"proposals": proposals})
            if as_json
            else click.echo("\n".join(table(rows)) or "nothing recurs yet")
        )
    note = memory.notes.get(number)
    proposed = [proposal.to for proposal in proposals if proposal.note.kin == note.kin]
    if not to and len(proposed) != 1:
        raise CrewError(f"say where note {number} should go, with --to global or --to claude-md")
    notebook.promote(memory, note, to := to or proposed[0])
    print_json({"note": note, "to": to}) if as_json else say(f"promoted to {to}: {headline(note.text)}")
