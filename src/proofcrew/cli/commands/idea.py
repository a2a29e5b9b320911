"""`crew idea`."""

import time

import click
from msgspec.structs import asdict

from proofcrew.cli.options import text_or_stdin
from proofcrew.cli.output import json_option, print_json, styled, table
from proofcrew.git.repo import find_repo
from proofcrew.model.errors import CrewError
from proofcrew.model.plans import LONGEST_REQUEST
from proofcrew.model.text import headline
from proofcrew.store.database import transaction
from proofcrew.store.ideas import STAGES, Idea, Ideas
from proofcrew.store.journal import Journal

_NUMBER = click.IntRange(1, 2**62)


def _ideas() -> Ideas:
    return Ideas(Journal(find_repo().state).database)


def _day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def _show(ideas: Ideas, one: Idea, as_json: bool) -> None:
    history = ideas.history(one.id)
    if as_json:
        return print_json(asdict(one) | {"history": history})
    rows = [[_day(move.at), move.stage, move.why] for move in history]
    click.echo("\n".join([styled(f"idea {one.id}: {one.text}"), *table(rows, "  ")]))


@click.group()
def idea() -> None:
    """Follow ideas from spark, through validate, elaborate and decide, to project or archive.

    `crew run --idea N` builds one.
    """


@idea.command()
@click.argument("words", metavar="(TEXT | -)", nargs=-1, required=True)
@json_option
def add(words: tuple[str, ...], as_json: bool) -> None:
    """File an idea, as a spark."""
    if not 0 < len(text := text_or_stdin(" ".join(words)).strip()) <= LONGEST_REQUEST:
        raise CrewError(f"an idea has 1 to {LONGEST_REQUEST:,} characters; say it in a few sentences")
    with transaction((ideas := _ideas()).database):
        added = ideas.add(text)
    _show(ideas, added, as_json)


@idea.command("list")
@click.option("--all", "closed_too", is_flag=True, help="Projects and archived ones too.")
@json_option
def list_ideas(closed_too: bool, as_json: bool) -> None:
    """List the open ideas."""
    found = _ideas().listed(closed_too=closed_too)
    rows = [[str(one.id), one.stage, _day(one.updated), headline(one.text, 100)] for one in found]
    print_json({"ideas": found}) if as_json else click.echo("\n".join(table(rows)) or "there is no open idea")


@idea.command()
@click.argument("number", type=_NUMBER)
@json_option
def show(number: int, as_json: bool) -> None:
    """Show an idea with its history."""
    _show(ideas := _ideas(), ideas.get(number), as_json)


@idea.command()
@click.argument("number", type=_NUMBER)
@click.argument("stage", type=click.Choice(STAGES, case_sensitive=False))
@click.option("--why", default="", metavar="TEXT", help="Kept in its history.")
@json_option
def move(number: int, stage: str, why: str, as_json: bool) -> None:
    """Move an idea to another stage."""
    with transaction((ideas := _ideas()).database):
        moved = ideas.move(number, stage, text_or_stdin(why))
    _show(ideas, moved, as_json)
