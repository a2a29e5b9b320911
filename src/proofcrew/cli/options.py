"""Options that several commands share."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from proofcrew.config.files import MAX_BYTES, decode

F = TypeVar("F", bound=Callable[..., Any])

_GATE = (
    click.option("--check", "checks", multiple=True, metavar="CMD", help="A check, in place of the project's."),
    click.option("--may-change-tests", multiple=True, metavar="TEST", help="A test or file that is meant to change."),
    click.option(
        "--known-failure", "--known-failures", "known_failures", multiple=True, metavar="TEST", help="May stay red."
    ),
    click.option("--may-touch", multiple=True, metavar="PATH", help="A protected path that is meant to change."),
    click.option("--sandbox", type=click.Choice(["auto", "require", "off"]), help="Whether to confine writes."),
)
approve_option = click.option(
    "--approve", "approved", multiple=True, metavar="ID", help="Accept the finding that was shown with this id."
)


def gate_options(command: F) -> F:
    for option in reversed(_GATE):
        command = option(command)
    return command


def as_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    commands: tuple[str, ...] = flags.get("checks", ())
    checks = {f"given-{number}" if number > 1 else "given": command for number, command in enumerate(commands, 1)}
    return {**flags, "checks": checks}


def text_or_stdin(text: str | None) -> str:
    if text == "-":
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input")
    return (text or "").encode(errors="replace").decode()
